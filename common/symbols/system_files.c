/* Which modules are the C library or the dynamic loader, by their names. */
#include "common/symbols/system_files.h"

#include "common/base/macros.h"

#include <fnmatch.h>
#include <stddef.h>

enum trait {
	C_LIBRARY = 1,
	LOADER = 2,
};

static const struct {
	const char *pattern;
	unsigned traits;
} system_files[] = {
	{ "libc.so.[0-9]*", C_LIBRARY },
	{ "libm.so.[0-9]*", C_LIBRARY },
	{ "libmvec.so.[0-9]*", C_LIBRARY },
	{ "libpthread.so.[0-9]*", C_LIBRARY },
	{ "libdl.so.[0-9]*", C_LIBRARY },
	{ "librt.so.[0-9]*", C_LIBRARY },
	{ "ld-linux*.so*", LOADER },
	{ "ld-2.*.so", LOADER },
	{ "ld.so*", LOADER },
	/* musl is one file, under several names. */
	{ "libc.so", C_LIBRARY | LOADER },
	{ "libc.musl-*", C_LIBRARY | LOADER },
	{ "ld-musl-*", C_LIBRARY | LOADER },
};

static bool has_trait(const char *name, enum trait trait)
{
	for (size_t i = 0; i < COUNT_OF(system_files); i++)
		if ((system_files[i].traits & trait) &&
		    fnmatch(system_files[i].pattern, name, 0) == 0)
			return true;
	return false;
}

bool system_file_is_c_library(const char *name)
{
	return has_trait(name, C_LIBRARY);
}

bool system_file_is_loader(const char *name)
{
	return has_trait(name, LOADER);
}

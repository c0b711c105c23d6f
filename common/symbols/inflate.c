/* Inflates sections. libdeflate is faster than the zlib that libelf would use. It
 * is loaded on first need, so it costs other runs nothing and need not be installed. */
#include "common/symbols/inflate.h"

#include <dlfcn.h>
#include <elf.h>
#include <zstd.h>

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

static struct {
	bool tried;
	void *decompressor;
	int (*decompress)(void *decompressor, const void *from, size_t from_size, void *to,
			  size_t to_size, size_t *written);
} libdeflate;

static bool load_libdeflate(void)
{
	void *library = libdeflate.tried ? NULL : dlopen("libdeflate.so.0", RTLD_LAZY);

	libdeflate.tried = true;
	if (library) {
		void *(*allocate)(void) = dlsym(library, "libdeflate_alloc_decompressor");

		libdeflate.decompress = dlsym(library, "libdeflate_zlib_decompress");
		libdeflate.decompressor = allocate && libdeflate.decompress ? allocate() : NULL;
	}
	return libdeflate.decompressor != NULL;
}

bool inflate_knows(uint32_t compression)
{
	return compression == ELFCOMPRESS_ZSTD ||
	       (compression == ELFCOMPRESS_ZLIB && load_libdeflate());
}

bool inflate_exactly(uint32_t compression, struct cursor packed, void *to, size_t size)
{
	if (compression == ELFCOMPRESS_ZSTD)
		return ZSTD_decompress(to, size, packed.at, packed.left) == size;
	return inflate_knows(compression) &&
	       libdeflate.decompress(libdeflate.decompressor, packed.at, packed.left, to, size,
				     NULL) == 0;
}

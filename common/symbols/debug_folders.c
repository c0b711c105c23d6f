/* The folders in which separate debug files are looked for. */
#include "common/symbols/debug_folders.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/alloc.h"
#include "common/base/diag.h"

#define SYSTEM_FOLDER "/usr/lib/debug"

static VEC(char *) folders;
static bool has_defaults;

void debug_folders_add(const char *folder)
{
	struct stat status;

	if (stat(folder, &status) != 0)
		diag_fail("--debug-dir %s: %s", folder, strerror(errno));
	if (!S_ISDIR(status.st_mode))
		diag_fail("--debug-dir needs a folder, and %s is not one", folder);
	vec_push(&folders, xstrdup(folder));
}

static void add_defaults(void)
{
	const char *listed = getenv("NIX_DEBUG_INFO_DIRS");
	AUTO_FREE char *copy = xstrdup(listed ? listed : "");

	has_defaults = true;
	for (char *rest = copy; rest;) {
		const char *folder = strsep(&rest, ":");

		if (*folder)
			vec_push(&folders, xstrdup(folder));
	}
	vec_push(&folders, xstrdup(SYSTEM_FOLDER));
}

const char *debug_folders_get(size_t index)
{
	if (!has_defaults)
		add_defaults();
	return index < folders.count ? folders.items[index] : NULL;
}

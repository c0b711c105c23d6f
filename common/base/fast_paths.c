/* The names of the fast paths, and the variable that switches them off. */
#include "common/base/fast_paths.h"

#include "common/base/alloc.h"
#include "common/base/diag.h"
#include "common/base/macros.h"

#include <string.h>

static const char *const names[] = {
	[FAST_PATH_SHORTCUTS] = "shortcuts", [FAST_PATH_XSAVE] = "xsave",
	[FAST_PATH_FOCUS] = "focus",	     [FAST_PATH_HAND_OVER] = "hand-over",
	[FAST_PATH_CLOCKS] = "clocks",	     [FAST_PATH_PAGES] = "pages",
	[FAST_PATH_SWITCHES] = "switches",   [FAST_PATH_READ_AHEAD] = "read-ahead",
	[FAST_PATH_LINKS] = "links",	     [FAST_PATH_HOTLINE] = "hotline",
	[FAST_PATH_BINDINGS] = "bindings",   [FAST_PATH_INLINING] = "inlining",
};

_Static_assert(COUNT_OF(names) == FAST_PATH_COUNT, "each fast path needs a name");

static _Noreturn void refuse(const char *name)
{
	char *known = xstrdup("all");

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		AUTO_FREE char *before = known;

		known = xasprintf("%s, %s", before, names[i]);
	}
	diag_fail("CALLTRACE_PLAIN: no fast path is named '%s'; choose from %s", name, known);
}

static enum fast_path path_named(const char *name)
{
	for (enum fast_path path = 0; path < FAST_PATH_COUNT; path++)
		if (strcmp(names[path], name) == 0)
			return path;
	refuse(name);
}

bool fast_path_is_on(enum fast_path path)
{
	const char *chosen = getenv("CALLTRACE_PLAIN");
	AUTO_FREE char *list = xstrdup(chosen ? chosen : "");
	char *rest;
	bool is_on = true;

	for (char *name = strtok_r(list, ",", &rest); name; name = strtok_r(NULL, ",", &rest))
		if (strcmp(name, "all") == 0 || path_named(name) == path)
			is_on = false;
	return is_on;
}

/* The fast paths that can be switched off, so that tests can compare each with the plain way. */
#pragma once

#include <stdbool.h>

/* Each has a row in fast_paths.c, and a line in tests/README.md. */
enum fast_path {
	FAST_PATH_SHORTCUTS, /* the builder's, for ordinary calls, jumps and returns */
	FAST_PATH_XSAVE,     /* replay runs xsave and xrstor themselves, where their layout is as
				recorded */
	FAST_PATH_FOCUS, /* lines and values are sought only under the calls that --root chooses, or
			    that a diff shows */
	FAST_PATH_HAND_OVER, /* a thread that spins or is sure to block gives up its turn at once */
	FAST_PATH_CLOCKS, /* the recorder reads clocks with no system call, and logs them in runs */
	FAST_PATH_PAGES,  /* of shared memory, only the pages that a turn touched are compared */
	FAST_PATH_SWITCHES,   /* replay changes threads with no stop */
	FAST_PATH_READ_AHEAD, /* replay reads and observes chunks while the process runs */
	FAST_PATH_LINKS,      /* generated code jumps straight to the translations of files */
	FAST_PATH_HOTLINE,    /* translations are asked for with no stop */
	FAST_PATH_BINDINGS,   /* a library's calls of its own functions pass its PLT by */
	FAST_PATH_INLINING,   /* short functions are copied into their callers */
	FAST_PATH_COUNT,
};

/* False if CALLTRACE_PLAIN, a list of names divided by commas, has the path's name or "all". Fails
 * with a message if it has any unknown name. It reads the variable each time, so keep the answer.
 */
bool fast_path_is_on(enum fast_path path);

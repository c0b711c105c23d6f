/* The choices between translations that do the same. They hold for a whole run of calltrace, and
 * saved units are kept apart by them. */
#pragma once

#include <stdbool.h>

enum translation_manner {
	TRANSLATION_QUICK_LOOP = 1 << 0, /* this processor runs `loop` as one operation */
	TRANSLATION_BINDINGS = 1 << 1,	 /* FAST_PATH_BINDINGS */
	TRANSLATION_INLINING = 1 << 2,	 /* FAST_PATH_INLINING */
};

/* A set of those. */
unsigned translation_manners(void);

static inline bool translation_has(enum translation_manner manner)
{
	return translation_manners() & manner;
}

/* Makes those choices, from the processor and the environment. */
#include "common/translate/manner.h"

#include "common/base/fast_paths.h"

#include <stdlib.h>
#include <sys/platform/x86.h>

/* Only AMD's processors have SSE4a. The variable lets tests run both ways on any. */
static bool has_quick_loop(void)
{
	const char *chosen = getenv("CALLTRACE_QUICK_LOOP");

	return chosen ? *chosen == '1' : CPU_FEATURE_ACTIVE(SSE4A);
}

unsigned translation_manners(void)
{
	static unsigned manners;
	static bool are_chosen;

	if (!are_chosen)
		manners = (has_quick_loop() ? TRANSLATION_QUICK_LOOP : 0) |
			  (fast_path_is_on(FAST_PATH_BINDINGS) ? TRANSLATION_BINDINGS : 0) |
			  (fast_path_is_on(FAST_PATH_INLINING) ? TRANSLATION_INLINING : 0);
	are_chosen = true;
	return manners;
}

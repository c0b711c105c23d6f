/* Ends a run that outlasts --timeout, and what outlives the program by more than --linger.
 *
 * The signal is SIGKILL. It needs no cooperation, and no handler runs, so the trace ends with every
 * thread where it was stuck. */
#include "recorder/recorder.h"

static bool has_passed(uint64_t since, uint64_t limit)
{
	return limit && recorder_now() - since >= limit;
}

void deadline_enforce(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;

	if (!has_passed(recorder->started, options->timeout) &&
	    !(recorder->root_ended && has_passed(recorder->root_ended, options->linger)))
		return;
	/* The program goes first, so that it does not see its children die. */
	if (recorder->root) {
		recorder->timed_out = true;
		kill(recorder->root, SIGKILL);
	}
	/* A child that is born meanwhile is caught at the next call. */
	vec_each(image, &recorder->images)
		vec_each(thread, &(*image)->threads)
			kill((*thread)->process_id, SIGKILL);
}

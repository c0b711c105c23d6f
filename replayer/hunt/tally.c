/* How a hunt's runs have ended so far, and telling the user about it on standard error. */
#include "replayer/hunt/tally.h"

#include "common/base/diag.h"
#include "common/base/progress.h"

#include <inttypes.h>
#include <string.h>

enum {
	SECONDS_BETWEEN_LINES = 30,
	HANG_FACTOR = 10,
	WARNINGS_MAX = 10, /* one that names a pid is new in every run */
};

static time_t seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec;
}

void tally_init(struct tally *tally)
{
	*tally = (struct tally){ .last_ended = seconds_now() };
	tally->line_due = tally->last_ended + SECONDS_BETWEEN_LINES;
	progress_enable();
}

void tally_deinit(struct tally *tally)
{
	progress_disable();
	vec_each(counted, &tally->endings)
		free(counted->ending);
	vec_free(&tally->endings);
	vec_each(warning, &tally->warnings)
		free(*warning);
	vec_free(&tally->warnings);
}

static void pass_on_warning(struct tally *tally, const char *warning)
{
	vec_each(earlier, &tally->warnings)
		if (!strcmp(*earlier, warning))
			return;
	if (tally->warnings.count == WARNINGS_MAX)
		return;
	diag_warn("%s", warning);
	vec_push(&tally->warnings, xstrdup(warning));
}

static struct ending_count *count_of(struct tally *tally, const char *ending)
{
	vec_each(counted, &tally->endings)
		if (!strcmp(counted->ending, ending))
			return counted;
	vec_push(&tally->endings, (struct ending_count){ .ending = xstrdup(ending) });
	return vec_last(&tally->endings);
}

void tally_add(struct tally *tally, const struct attempt *attempt)
{
	const time_t now = seconds_now();

	vec_each(warning, &attempt->manifest.warnings)
		pass_on_warning(tally, *warning);
	count_of(tally, attempt->ending)->count++;
	tally->runs++;
	if (now - tally->last_ended > tally->longest)
		tally->longest = now - tally->last_ended;
	tally->last_ended = now;
}

char *tally_text(const struct tally *tally)
{
	char *text = NULL;

	vec_each(counted, &tally->endings) {
		AUTO_FREE char *before = text;

		text = xasprintf("%s%s%" PRIu64 " %s", before ?: "", before ? ", " : "",
				 counted->count, counted->ending);
	}
	return text ?: xstrdup("none has ended");
}

void tally_show(struct tally *tally, const char *stage)
{
	if (progress_is_enabled()) {
		progress_show(stage, 0);
	} else if (seconds_now() >= tally->line_due) {
		AUTO_FREE char *text = tally_text(tally);

		diag_warn("%s: %s", stage, text);
		tally->line_due = seconds_now() + SECONDS_BETWEEN_LINES;
	}
}

void tally_mention_hang(struct tally *tally, uint64_t number)
{
	if (tally->has_mentioned_hang || !tally->runs ||
	    seconds_now() - tally->last_ended < HANG_FACTOR * (tally->longest + 1))
		return;
	tally->has_mentioned_hang = true;
	diag_warn("run %" PRIu64 " seems to hang; with --timeout, that would count as a failure",
		  number);
}

/* Records a program until one run has passed and one has failed, and then makes the two alike. */
#include "replayer/hunt/hunt.h"

#include "common/base/diag.h"
#include "common/base/macros.h"
#include "common/base/text.h"
#include "replayer/hunt/pack.h"
#include "replayer/hunt/tally.h"

#include <inttypes.h>
#include <string.h>

enum {
	PLAIN_EVERY = 5, /* one run in so many has no chaos, and so the timing nearest to native */
	CLOSER_RUNS = 6,
};

struct kept_run {
	char *ending; /* NULL until there is such a run */
	uint64_t number;
	struct variation variation;
};

struct hunt {
	const struct hunt_plan *plan;
	struct hunt_folder *folder;
	struct pack pack;
	struct tally tally;
	struct kept_run kept[OUTCOMES];
	uint64_t started;
};

static bool has_pair(const struct hunt *hunt)
{
	return hunt->kept[OUTCOME_GOOD].ending && hunt->kept[OUTCOME_BAD].ending;
}

/* A run that fails in another way may have met another bug. */
static bool ends_as_kept(const struct hunt *hunt, const struct attempt *attempt)
{
	return !strcmp(hunt->kept[attempt->outcome].ending, attempt->ending);
}

static void keep(struct hunt *hunt, const struct attempt *attempt)
{
	struct kept_run *kept = &hunt->kept[attempt->outcome];

	hunt_folder_keep(hunt->folder, attempt->trace, attempt->outcome);
	free(kept->ending);
	*kept = (struct kept_run){ xstrdup(attempt->ending), attempt->number, attempt->variation };
}

static uint64_t unused_seed(const struct hunt *hunt)
{
	return hunt->plan->first_seed + hunt->started;
}

static void start(struct hunt *hunt, struct variation variation)
{
	const uint64_t number = ++hunt->started;

	pack_start(&hunt->pack,
		   (struct attempt){ number, variation,
				     .trace = hunt_folder_scratch(hunt->folder, number) });
}

static void show_progress(struct hunt *hunt)
{
	const uint64_t number = hunt->pack.running.items->number;
	AUTO_FREE char *stage =
		has_pair(hunt)
			? xstrdup("trying for a closer pair")
			: xasprintf("run %" PRIu64 " of %" PRIu64 ", looking for one that %s",
				    number, hunt->plan->runs,
				    hunt->kept[OUTCOME_BAD].ending ? "passes" : "fails");

	tally_show(&hunt->tally, stage);
	if (!hunt->plan->quarry.timeout)
		tally_mention_hang(&hunt->tally, number);
}

/* False if no attempt will end. Otherwise the caller owns it. */
static bool await(struct hunt *hunt, struct attempt *ended)
{
	while (hunt->pack.running.count && !pack_must_stop(&hunt->pack)) {
		show_progress(hunt);
		if (pack_wait(&hunt->pack, ended)) {
			tally_add(&hunt->tally, ended);
			return true;
		}
	}
	return false;
}

static void start_more(struct hunt *hunt)
{
	while (hunt->pack.running.count < hunt->plan->jobs && hunt->started < hunt->plan->runs &&
	       !pack_must_stop(&hunt->pack)) {
		const uint64_t seed = unused_seed(hunt);

		start(hunt, (struct variation){ seed, hunt->started % PLAIN_EVERY ? seed : 0 });
	}
}

static void find_pair(struct hunt *hunt)
{
	struct attempt ended;

	while (!has_pair(hunt) && (start_more(hunt), await(hunt, &ended))) {
		const struct kept_run *kept = &hunt->kept[ended.outcome];

		if (!kept->ending && ended.outcome == OUTCOME_BAD)
			diag_warn("run %" PRIu64 " failed: it %s", ended.number, ended.ending);
		/* The first run fills caches that the others only read, which would be noise. */
		if (!kept->ending || (kept->number == 1 && ends_as_kept(hunt, &ended)))
			keep(hunt, &ended);
		attempt_deinit(&ended);
	}
	pack_cancel(&hunt->pack);
}

static bool pair_shares_seed(const struct hunt *hunt)
{
	return hunt->kept[OUTCOME_GOOD].variation.seed == hunt->kept[OUTCOME_BAD].variation.seed;
}

/* The two runs' seeds take turns, first with each other's schedules and then with new ones. If a
 * seed gives the other outcome, only the schedule is left to differ. If the first run fails again,
 * only the seed is. They go one at a time, since one seed gives the same temporary names. */
static void bring_closer(struct hunt *hunt)
{
	const struct kept_run *good = &hunt->kept[OUTCOME_GOOD], *bad = &hunt->kept[OUTCOME_BAD];
	const uint64_t swapped[] = { good->variation.schedule, bad->variation.schedule };
	struct attempt ended;

	for (size_t i = 0; i < CLOSER_RUNS && !pair_shares_seed(hunt); i++) {
		const enum outcome usual = i % 2 ? OUTCOME_GOOD : OUTCOME_BAD;

		if (pack_must_stop(&hunt->pack))
			return;
		start(hunt,
		      (struct variation){ hunt->kept[usual].variation.seed,
					  i < COUNT_OF(swapped) ? swapped[i] : unused_seed(hunt) });
		if (!await(hunt, &ended))
			return;
		if ((ended.outcome != usual || !i) && ends_as_kept(hunt, &ended))
			keep(hunt, &ended);
		attempt_deinit(&ended);
	}
}

static const char *likeness(const struct hunt *hunt)
{
	const bool shares_schedule = hunt->kept[OUTCOME_GOOD].variation.schedule ==
				     hunt->kept[OUTCOME_BAD].variation.schedule;

	if (pair_shares_seed(hunt))
		return shares_schedule ? ", with the same seed and options"
				       : ", with the same seed and another schedule";
	return shares_schedule ? ", whose options differ only in the seed" : "";
}

static void tell_kept(const struct hunt *hunt)
{
	char *const *paths = hunt->folder->kept;
	const struct kept_run *bad = &hunt->kept[OUTCOME_BAD];

	if (has_pair(hunt))
		diag_warn("kept %s and %s%s", paths[OUTCOME_GOOD], paths[OUTCOME_BAD],
			  likeness(hunt));
	else if (hunt->tally.runs)
		diag_warn("found no run that %s; kept %s", bad->ending ? "passes" : "fails",
			  paths[bad->ending ? OUTCOME_BAD : OUTCOME_GOOD]);
	if (!bad->ending)
		return;

	AUTO_FREE char *trace = text_shell_word(paths[OUTCOME_BAD]);
	AUTO_FREE char *command = attempt_command_line(&hunt->plan->quarry, bad->variation);

	diag_warn("to see what the bad run printed: calltrace replay %s", trace);
	diag_warn("it was recorded by: %s", command);
}

static enum hunt_result conclude(const struct hunt *hunt)
{
	const uint64_t runs = hunt->tally.runs;
	AUTO_FREE char *endings = tally_text(&hunt->tally);

	if (runs || hunt->pack.interruption)
		diag_warn("%s%" PRIu64 " run%s%s%s",
			  hunt->pack.interruption ? "stopped after " : "", runs,
			  runs == 1 ? "" : "s", runs ? ": " : "", runs ? endings : "");
	tell_kept(hunt);
	if (hunt->pack.interruption)
		return HUNT_INTERRUPTED;
	if (failure_is_set(&hunt->pack.failure))
		diag_warn("%s", hunt->pack.failure.message);
	if (has_pair(hunt))
		return HUNT_FOUND_PAIR;
	return failure_is_set(&hunt->pack.failure) ? HUNT_TROUBLE : HUNT_FOUND_NO_PAIR;
}

enum hunt_result hunt_run(const struct hunt_plan *plan, struct hunt_folder *folder, int *signal)
{
	struct hunt hunt = { .plan = plan, .folder = folder };

	pack_init(&hunt.pack, &plan->quarry);
	tally_init(&hunt.tally);
	find_pair(&hunt);
	if (has_pair(&hunt))
		bring_closer(&hunt);

	const enum hunt_result result = conclude(&hunt);

	*signal = hunt.pack.interruption;
	for (enum outcome outcome = 0; outcome < OUTCOMES; outcome++)
		free(hunt.kept[outcome].ending);
	tally_deinit(&hunt.tally);
	pack_deinit(&hunt.pack);
	return result;
}

/* Finds a write that fell between another thread's read of a cell and its next use of it. */
#include "common/tracee/tracee.h"
#include "replayer/cause/race/private.h"

#include <string.h>

enum {
	TRIALS_MAX = 6,
	TRIAL_STEPS = 24,
	TRIAL_TICKS = 32,
};

struct interleaving {
	const struct cell *cell;
	const struct burst *before, *intruder, *after;
};

/* Completes it from `after`. False unless that thread read, and then another wrote. */
static bool find_gap(struct interleaving *found)
{
	const struct burst *first = found->cell->bursts.items;

	found->intruder = NULL;
	for (found->before = found->after; found->before-- != first;) {
		if (found->before->thread == found->after->thread)
			return found->intruder && found->before->last_read.pc;
		if (!found->intruder && found->before->last_write.pc)
			found->intruder = found->before;
	}
	return false;
}

static bool peek_cell(struct replay *replay, const struct cell *cell, uint64_t *bits)
{
	*bits = 0;
	return tracee_read(replay_view(replay)->tracee, GUEST(cell->address), bits, cell->size);
}

/* A copy that is loose from the trace, and has just made the read and got these bits. */
static struct replay *read_instead(struct replay *at_read, const struct cell *cell, uint64_t bits,
				   struct failure *failure)
{
	struct replay *copy = replay_copy(at_read, failure);
	uint64_t own;

	if (!copy || !peek_cell(copy, cell, &own))
		return copy;
	replay_detach(copy);
	replay_write(copy, cell->address, &bits, cell->size);
	if (replay_step(copy) == ARRIVED)
		replay_write(copy, cell->address, &own, cell->size);
	return copy;
}

/* The first instructions are compared one by one, as both ways may soon call the same function. */
static bool go_apart(struct replay *const copies[2])
{
	for (size_t step = 0; step < TRIAL_STEPS + TRIAL_TICKS; step++) {
		const struct moment now = replay_now(copies[0]);
		const struct moment next = { now.image, .ticks = now.ticks + 1 };

		for (size_t i = 0; i < 2; i++)
			if ((step < TRIAL_STEPS ? replay_step(copies[i])
						: replay_run_to(copies[i], next)) != ARRIVED ||
			    replay_fault(copies[i]))
				return false;
		if (replay_regs(copies[0]).pc != replay_regs(copies[1]).pc)
			return true;
	}
	return false;
}

/* Tries it out: would the reader have gone another way, had it seen what was written since? */
static bool would_decide_otherwise(struct run *run, const struct interleaving *found)
{
	const struct moment read = found->before->last_read;
	const struct moment moments[] = { found->after->first_read.pc ? found->after->first_read
								      : found->after->first_write,
					  read };
	struct replay *replay = NULL, *copies[2] = { NULL };
	struct failure failure = { 0 };
	uint64_t bits[2] = { 0 };

	for (size_t i = 0; i < 2; i++) {
		if (replay)
			replay_close(replay);
		replay = timeline_visit(run->flow.timeline, moments[i]);
		if (!replay)
			return false;
		peek_cell(replay, found->cell, &bits[i]);
	}
	for (size_t i = 0; i < 2 && bits[0] != bits[1]; i++)
		copies[i] = read_instead(replay, found->cell, bits[i], &failure);

	const bool differs = copies[0] && copies[1] && !failure.message && go_apart(copies);

	for (size_t i = 0; i < 2; i++)
		if (copies[i])
			replay_close(copies[i]);
	replay_close(replay);
	failure_deinit(&failure);
	return differs;
}

static void tell_deed(struct race *race, const struct trail *trail, const struct cell *cell,
		      struct moment moment, enum deed deed)
{
	const struct step *step = tell_access(race, trail->run, cell, moment, deed);

	tell_order(race, SIDE_B, step->site.thread, deed == DEED_READS ? "reads" : "writes");
}

static void tell_gap(struct race *race, const struct trail *trail, const struct interleaving *found)
{
	const struct cell *cell = found->cell;
	const struct burst *after = found->after;

	tell_deed(race, trail, cell, found->before->last_read, DEED_READS);
	tell_deed(race, trail, cell, found->intruder->last_write, DEED_WRITES);
	if (after->first_read.pc)
		tell_deed(race, trail, cell, after->first_read, DEED_READS);
	if (after->first_write.pc)
		tell_deed(race, trail, cell, after->first_write, DEED_WRITES);
	tell_title(race, "threads", NULL);
}

/* The write was made from the read, as far as the trail shows. */
static bool is_update(const struct trail *trail, const struct interleaving *found)
{
	const struct moment read = found->before->last_read, write = found->after->first_write;

	if (found->cell->name)
		return !found->cell->container && moment_compare(write, trail->start) < 0;
	return trail_passes(trail, write)
		       ? trail_passes(trail, read) || trail_may_reach(trail, found->cell, read)
		       : trail_may_reach(trail, found->cell, write);
}

/* Of several it takes the latest, whose loss is the least likely to have been made good. */
bool find_lost_update(const struct trail *trail, struct race *race)
{
	vec_each(cell, &trail->cells)
		for (size_t i = cell->bursts.count; i--;) {
			struct interleaving found = { cell, .after = &cell->bursts.items[i] };

			if (found.after->first_read.pc || !find_gap(&found) ||
			    !is_update(trail, &found))
				continue;
			tell_gap(race, trail, &found);
			race->is_traced = true;
			return true;
		}
	return false;
}

static bool is_condition(const char *line)
{
	static const char *const starts[] = { "if ", "elif ", "while ", "return " };

	for (size_t i = 0; line && i < COUNT_OF(starts); i++)
		if (!strncmp(line + strspn(line, " \t"), starts[i], strlen(starts[i])))
			return true;
	return false;
}

/* A Python object cannot be tried out before it was made, so the source has to tell. */
static bool is_python_check(struct run *run, const struct interleaving *found)
{
	const struct burst *after = found->after;
	struct flow_site check = { 0 }, act = { 0 };
	const bool is_check =
		site_at(&run->flow, found->before->last_read, &check) &&
		site_at(&run->flow, after->first_read.pc ? after->first_read : after->first_write,
			&act) &&
		is_condition(check.text) && !site_equals(&check, &act);

	site_deinit(&check);
	site_deinit(&act);
	return is_check;
}

/* A thread that comes back to the same instruction has only looked again. */
static bool may_be_stale(const struct trail *trail, const struct interleaving *found)
{
	const struct burst *after = found->after;
	const struct moment read = found->before->last_read;

	if (found->cell->name)
		return moment_compare(found->intruder->last_write, trail->start) < 0;
	return read.pc != after->first_read.pc &&
	       (trail_passes(trail, read) || trail_passes(trail, after->first_read) ||
		trail_passes(trail, after->first_write));
}

bool find_stale_check(const struct trail *trail, struct race *race)
{
	vec_each(cell, &trail->cells)
		for (size_t i = cell->bursts.count, trials = 0; i-- && trials < TRIALS_MAX;) {
			struct interleaving found = { cell, .after = &cell->bursts.items[i] };

			if (!find_gap(&found) || !may_be_stale(trail, &found))
				continue;
			trials += cell->name ? TRIALS_MAX / 2 : 1;
			if (!(cell->name ? is_python_check : would_decide_otherwise)(trail->run,
										     &found))
				continue;
			tell_gap(race, trail, &found);
			race->is_traced = true;
			return true;
		}
	return false;
}

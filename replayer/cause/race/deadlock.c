/* Finds threads that wait for each other's locks, and where each took its own. */
#include "replayer/cause/race/private.h"
#include "replayer/flow/seeds/operands.h"

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

/* A thread that waits on a futex. */
struct sleeper {
	struct memory_access wait;
	uint64_t futex;
	struct sleeper *holder;
	struct moment taken; /* by the holder */
	bool is_in_circle;
	char *lock; /* its name, or NULL */
};

typedef VEC(struct sleeper) sleeper_list;

/* False if some thread of the image was doing anything else. */
static bool list_sleepers(struct run *run, const struct symptom *symptom, const turn_list *turns,
			  sleeper_list *sleepers)
{
	bool is_all = true;

	vec_each(sign, &symptom->signs) {
		const struct moment moment = sign->at[SIDE_B].moment;

		if (sign->kind != SIGN_WAIT || moment.image != turns->items->start.image)
			continue;

		struct replay *replay = timeline_visit(run->flow.timeline, moment);
		const struct guest_regs regs =
			replay ? replay_regs(replay) : (struct guest_regs){ 0 };

		if (regs.gpr[GPR_RAX] == SYS_futex)
			vec_push(sleepers,
				 (struct sleeper){ { moment, turn_at(turns, moment)->thread },
						   .futex = regs.gpr[GPR_RDI] });
		else
			is_all = false;
		if (replay)
			replay_close(replay);
	}
	return is_all;
}

static struct sleeper *sleeper_of(const sleeper_list *sleepers, const char *thread)
{
	vec_each(sleeper, sleepers)
		if (sleeper->wait.thread == thread)
			return sleeper;
	return NULL;
}

/* Those that wait for a lock write to it too, so its holder is the last other thread to do so. That
 * holds for any kind of lock, whether or not it records an owner. */
static void find_holder(const sleeper_list *sleepers, struct sleeper *sleeper,
			const struct cell *cell)
{
	for (size_t i = cell ? cell->bursts.count : 0; i--;) {
		const struct burst *burst = &cell->bursts.items[i];
		struct sleeper *writer = sleeper_of(sleepers, burst->thread);

		if (!burst->last_write.pc || (writer && writer->futex == sleeper->futex))
			continue;
		sleeper->holder = writer;
		sleeper->taken = burst->last_write;
		return;
	}
}

static bool find_circle(struct run *run, const turn_list *turns, sleeper_list *sleepers)
{
	cell_list cells = { 0 };
	bool has_circle = false;

	vec_each(sleeper, sleepers)
		cells_add(&cells, sleeper->futex, sizeof(uint32_t));
	history_take(run, turns, &cells);
	vec_each(sleeper, sleepers)
		find_holder(sleepers, sleeper, cells_add(&cells, sleeper->futex, sizeof(uint32_t)));
	cells_free(&cells);
	vec_each(sleeper, sleepers) {
		const struct sleeper *next = sleeper->holder;

		for (size_t i = 0; next && next != sleeper && i < sleepers->count; i++)
			next = next->holder;
		sleeper->is_in_circle = next == sleeper;
		has_circle |= sleeper->is_in_circle;
	}
	return has_circle;
}

/* Python's locks lie outside its objects, so the line has to name them. */
static char *name_lock(struct run *run, const struct sleeper *sleeper)
{
	struct flow_site site = { 0 };
	char *name = tell_name(run, sleeper->wait.moment, sleeper->futex, sizeof(uint32_t));

	if (!name && site_at(&run->flow, sleeper->wait.moment, &site) && site.is_python &&
	    site.text) {
		operand_list operands = operands_of_line(site.text, true);

		name = operands.count ? xstrdup(vec_last(&operands)->text) : NULL;
		operands_free(&operands);
	}
	site_deinit(&site);

	char *method = name ? strstr(name, ".acquire") : NULL;

	if (method)
		*method = '\0';
	return name;
}

static int compare_steps(const void *a, const void *b)
{
	return moment_compare(((const struct step *)a)->moment, ((const struct step *)b)->moment);
}

static void tell_lock(struct race *race, struct run *run, const struct sleeper *sleeper,
		      struct moment moment, char *deed)
{
	struct step *step = tell_place(race, run, moment);

	step->name = sleeper->lock ? xstrdup(sleeper->lock) : NULL;
	step->values[SIDE_B] = deed;
}

static void tell_sleepers(struct race *race, struct run *run, const sleeper_list *sleepers,
			  bool has_circle)
{
	AUTO_FREE char *locks = NULL;

	vec_each(sleeper, sleepers) {
		if (!has_circle)
			tell_lock(race, run, sleeper, sleeper->wait.moment, xstrdup("waits"));
		if (!sleeper->is_in_circle)
			continue;

		AUTO_FREE char *before = locks;

		sleeper->lock = name_lock(run, sleeper);
		locks = xasprintf("%s%s%s", before ?: "", before ? " and " : "",
				  sleeper->lock ?: "a lock");
		tell_lock(race, run, sleeper, sleeper->taken, xstrdup("takes it"));
		tell_lock(race, run, sleeper, sleeper->wait.moment,
			  xasprintf("waits for %s", sleeper->holder->wait.thread));
	}
	qsort(race->steps.items, race->steps.count, sizeof(struct step), compare_steps);
	vec_each(step, &race->steps) {
		const bool takes = *step->values[SIDE_B] == 't';
		AUTO_FREE char *deed = has_circle
					       ? xasprintf("%s %s", takes ? "takes" : "waits for",
							   step->name ?: "a lock")
					       : xstrdup("waits");

		tell_order(race, SIDE_B, step->site.thread, deed);
	}
	tell_title(race, "threads", locks);
	race->is_traced = has_circle;
}

bool find_deadlock(struct pair *pair, const struct symptom *symptom, struct race *race)
{
	struct run *run = &pair->runs[SIDE_B];
	const struct census_image *image =
		census_image(&run->images, symptom->signs.items->at[SIDE_B].moment.image);

	if (symptom->kind != SYMPTOM_HANG || !image || !image_has_threads(image))
		return false;

	turn_list turns = turns_read(run, image);
	sleeper_list sleepers = { 0 };
	const bool is_all = list_sleepers(run, symptom, &turns, &sleepers);
	const bool has_circle = sleepers.count > 1 && find_circle(run, &turns, &sleepers);
	const bool is_found = has_circle || (is_all && sleepers.count);

	if (is_found)
		tell_sleepers(race, run, &sleepers, has_circle);
	vec_each(sleeper, &sleepers)
		free(sleeper->lock);
	vec_free(&sleepers);
	vec_free(&turns);
	return is_found;
}

/* Finds threads that wait for each other's locks, and where each took its own. */
#include "replayer/cause/race/private.h"
#include "replayer/flow/seeds/operands.h"

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#define NUMBERED_LOCK "lock " /* for one that has no name of its own */

/* A thread that waits on a futex. */
struct sleeper {
	struct memory_access wait;
	uint64_t futex;
	struct sleeper *holder;
	struct moment taken; /* by the holder */
	bool is_in_circle;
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
static char *name_lock(struct run *run, struct moment moment, uint64_t futex)
{
	struct flow_site site = { 0 };
	char *name = tell_name(run, moment, futex, sizeof(uint32_t));

	if (!name && site_at(&run->flow, moment, &site) && site.is_python && site.text) {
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

/* The taking of a lock, or the wait for one. */
struct lock_event {
	struct moment moment;
	const struct sleeper *sleeper; /* that waits for the lock */
	bool takes;
	bool is_renamed; /* its line has another name for the lock */
	char *name;	 /* of the lock, or NULL; its step takes that over */
};

static int compare_events(const void *a, const void *b)
{
	return moment_compare(((const struct lock_event *)a)->moment,
			      ((const struct lock_event *)b)->moment);
}

static bool has_ambiguous_name(const struct lock_event *events, size_t count)
{
	for (const struct lock_event *event = events; event < events + count; event++)
		for (const struct lock_event *other = events; other < event; other++)
			if (event->sleeper != other->sleeper && event->name && other->name &&
			    !strcmp(event->name, other->name))
				return true;
	return false;
}

/* Where one function takes both locks, the names on its lines do not tell them apart. */
static void name_events(struct run *run, struct lock_event *events, size_t count,
			const sleeper_list *sleepers)
{
	for (size_t i = 0; i < count; i++)
		events[i].name = name_lock(run, events[i].moment, events[i].sleeper->futex);
	if (!has_ambiguous_name(events, count))
		return;
	for (struct lock_event *event = events; event < events + count; event++) {
		size_t number = 0;

		vec_each(sleeper, sleepers)
			number += sleeper->is_in_circle && sleeper >= event->sleeper;
		free(event->name);
		event->name = tell_global_name(run, event->moment, event->sleeper->futex,
					       sizeof(uint32_t))
				      ?: xasprintf(NUMBERED_LOCK "%zu", number);
		event->is_renamed = true;
	}
}

static void tell_event(struct race *race, struct run *run, const struct lock_event *event)
{
	const struct sleeper *sleeper = event->sleeper;
	char *name = event->name;
	struct step *step = tell_place(race, run, event->moment);
	AUTO_FREE char *deed =
		xasprintf("%s %s", event->takes ? "takes" : "waits for", name ?: "a lock");

	step->name = name;
	step->values[SIDE_B] = event->takes
				       ? xasprintf("takes %s", event->is_renamed ? name : "it")
				       : xasprintf("waits for %s", sleeper->holder->wait.thread);
	tell_order(race, SIDE_B, step->site.thread, deed);
}

/* Those of the first thread, if it has two names for them. */
static char *name_locks(const struct race *race)
{
	const char *first = race->steps.items->name, *second = NULL;

	vec_each(step, &race->steps)
		if (!second && first && step->name && strcmp(step->name, first) != 0 &&
		    strcmp(step->site.thread, race->steps.items->site.thread) == 0)
			second = step->name;
	if (!second || !strncmp(first, NUMBERED_LOCK, strlen(NUMBERED_LOCK)))
		return xstrdup("their locks");
	return xasprintf("the locks %s and %s", first, second);
}

static void tell_circle(struct race *race, struct run *run, const sleeper_list *sleepers)
{
	AUTO_FREE struct lock_event *events = xcalloc(2 * sleepers->count, sizeof *events);
	size_t count = 0;

	vec_each(sleeper, sleepers)
		if (sleeper->is_in_circle) {
			events[count++] =
				(struct lock_event){ sleeper->taken, sleeper, .takes = true };
			events[count++] = (struct lock_event){ sleeper->wait.moment, sleeper,
							       .takes = false };
		}
	qsort(events, count, sizeof *events, compare_events);
	name_events(run, events, count, sleepers);
	for (size_t i = 0; i < count; i++)
		tell_event(race, run, &events[i]);

	AUTO_FREE char *locks = name_locks(race);

	tell_title(race, "threads", locks);
	race->is_traced = true;
}

/* With no circle it may be a wake-up that came too early, but nothing shows that. */
static void tell_waits(struct race *race, struct run *run, const sleeper_list *sleepers)
{
	for (size_t i = sleepers->count; i--;) {
		const struct memory_access wait = sleepers->items[i].wait;

		tell_place(race, run, wait.moment)->values[SIDE_B] = xstrdup("waits");
		tell_order(race, SIDE_B, wait.thread, "waits");
	}
	tell_title(race, "threads", NULL);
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

	if (has_circle)
		tell_circle(race, run, &sleepers);
	else if (is_found)
		tell_waits(race, run, &sleepers);
	vec_free(&sleepers);
	vec_free(&turns);
	return is_found;
}

/* Compares how the calls about each path ended, and finds the paths that only one run asked about.
 * Calls that concern no path count as being about an empty one. */
#include "common/base/diag.h"
#include "common/base/hash.h"
#include "common/base/names.h"
#include "common/syscalls/syscalls.h"
#include "replayer/cause/changes/private.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>

enum {
	RESTART_CODES_FROM =
		512 /* errors of the kernel's own, for a call that a signal cut short */
};

/* The first call about a path with some number, topic and error. */
struct outcome {
	struct input_call call;
	struct entry *entry;
};

struct asked_path {
	const char *path;
	VEC(struct outcome) outcomes;
	bool was_written;
	struct entry *failure; /* the first change in how its calls ended */
	struct entry *status[STATUS_FIELDS];
	size_t lone; /* an index, plus 1 */
};

struct path_changes {
	twin_list asked[SIDES];	   /* each item is an asked_path */
	struct map by_path[SIDES]; /* from a path's address to that */
	VEC(struct lone_path) lone[SIDES];
	struct map failed_names[SIDES]; /* from a last part's hash to a failure of only that run */
};

static struct asked_path *find(const struct changes *changes, enum side side, const char *path)
{
	return map_get_pointer(&changes->paths->by_path[side], (uintptr_t)path);
}

static bool is_same_kind(const struct input_call *a, const struct input_call *b)
{
	return a->number == b->number && facts_topic(a) == facts_topic(b);
}

/* The first outcome of a call's kind; if `is_exact`, with its error too. */
static struct outcome *outcome_like(const struct asked_path *asked, const struct input_call *call,
				    bool is_exact)
{
	vec_each(outcome, &asked->outcomes)
		if (is_same_kind(&outcome->call, call) &&
		    (!is_exact || outcome->call.origin.error == call->origin.error))
			return outcome;
	return NULL;
}

static void note_call(struct changes *changes, enum side side, const struct input_call *call)
{
	struct path_changes *paths = changes->paths;
	const struct syscall_row *row = syscall_row(call->number);
	const char *path = call->origin.path;

	if (!row || call->number == SYS_futex)
		return;

	struct asked_path *asked = find(changes, side, path);

	if (!asked) {
		asked = xmemdup(&(struct asked_path){ .path = path ?: "" }, sizeof *asked);
		vec_push(&paths->asked[side], (struct twin){ .path = asked->path, .item = asked });
		map_set_pointer(&paths->by_path[side], (uintptr_t)path, asked);
	}
	asked->was_written |= row->flags & SYSCALL_WRITES_FILE && !call->origin.error;
	if (!outcome_like(asked, call, true))
		vec_push(&asked->outcomes, (struct outcome){ .call = *call });
}

void paths_gather(struct changes *changes)
{
	struct input_call call;

	changes->paths = xcalloc(1, sizeof *changes->paths);
	for (enum side side = 0; side < SIDES; side++)
		vec_each(image, &changes->pair->runs[side].images)
			for (size_t i = 0;
			     inputs_call(inputs_of(changes, side), image->number, i, &call); i++)
				note_call(changes, side, &call);
}

bool paths_has(const struct changes *changes, enum side side, const char *path)
{
	return find(changes, side, path);
}

static const struct input_call *status_call(const struct asked_path *asked)
{
	vec_each(outcome, &asked->outcomes)
		if (status_is_asked_by(&outcome->call) && !outcome->call.origin.error)
			return &outcome->call;
	return NULL;
}

const struct input_call *paths_status_call(const struct changes *changes, enum side side,
					   const char *path)
{
	const struct asked_path *asked = find(changes, side, path);

	return asked ? status_call(asked) : NULL;
}

static uint64_t name_key(const char *path)
{
	return hash_string(path_last_part(path), 0);
}

/* Whether it says only that something had not happened yet. */
static bool is_passing(int error)
{
	return error == EINTR || error == EAGAIN || error == ECHILD || error == EINPROGRESS ||
	       error >= RESTART_CODES_FROM;
}

static enum change_weight weight_of_failure(const struct input_change *change, const char *path,
					    bool is_first)
{
	const int in_a = change->origins[SIDE_A].error, in_b = change->origins[SIDE_B].error;

	if (is_passing(in_a) || is_passing(in_b) || python_is_cache(path))
		return WEIGHT_NOISE;
	/* What exists already is mostly left over from the run before. */
	return is_first && in_a != EEXIST && in_b != EEXIST ? WEIGHT_STRONG : WEIGHT_USUAL;
}

static struct entry *add_failure(struct changes *changes, struct outcome *const outcomes[SIDES],
				 bool is_first)
{
	const struct origin *shown = &outcomes[SIDE_B]->call.origin;
	const char *path = shown->path ? start_short_path(changes, SIDE_B, shown->path) : NULL;
	struct input_change change = { .kind = ORIGIN_SYSCALL, .is_in = { true, true } };

	for (enum side side = 0; side < SIDES; side++) {
		const struct origin *origin = &outcomes[side]->call.origin;

		change.origins[side] = *origin;
		change.origins[side].kind = ORIGIN_SYSCALL;
		change.values[side] =
			xstrdup(origin->error ? errno_name(origin->error).text : "succeeds");
	}
	change.weight = weight_of_failure(&change, shown->path ?: "", is_first);
	change.name = path ? xasprintf("%s of %s", shown->name, path) : xstrdup(shown->name);
	change.title =
		xasprintf("the result of %s%s%s", shown->name, path ? " on " : "", path ?: "");
	return entry_add(changes, change);
}

/* All the calls that fail for want of one file are one change. */
static void note_failure(struct changes *changes, struct asked_path *const asked[SIDES],
			 struct outcome *const outcomes[SIDES], bool is_first)
{
	const bool is_by_name = outcomes[SIDE_B]->call.path_size;
	struct entry *entry = is_by_name ? asked[SIDE_B]->failure : NULL;

	entry = entry ?: add_failure(changes, outcomes, is_first);
	for (enum side side = 0; side < SIDES; side++) {
		if (is_first || !outcome_like(asked[other_side(side)], &outcomes[side]->call, true))
			outcomes[side]->entry = entry;
		if (is_by_name)
			asked[side]->failure = entry;
		if (is_by_name && is_first && !outcomes[other_side(side)]->call.origin.error)
			map_set_pointer(&changes->paths->failed_names[side],
					name_key(asked[side]->path), entry);
	}
}

/* Compares an outcome with the other run's first of its kind. */
static void compare_outcome(struct changes *changes, struct asked_path *const asked[SIDES],
			    enum side side, struct outcome *own)
{
	const enum side other = other_side(side);
	struct outcome *pair[SIDES], *equal = outcome_like(asked[other], &own->call, true);

	pair[side] = own;
	pair[other] = outcome_like(asked[other], &own->call, false);
	if (!pair[other] || own->entry)
		return;

	const bool is_first = own == outcome_like(asked[side], &own->call, false);

	if (!equal || (is_first && equal != pair[other]))
		note_failure(changes, asked, pair, is_first);
	else if (side == SIDE_A && !own->call.origin.error)
		own->entry = equal->entry = facts_compare(
			changes, (const struct input_call *[]){ &own->call, &equal->call });
}

/* The runs may first look for a file with different calls. */
static void compare_existence(struct changes *changes, struct asked_path *const asked[SIDES])
{
	struct outcome *const first[SIDES] = { asked[SIDE_A]->outcomes.items,
					       asked[SIDE_B]->outcomes.items };

	ENSURE(first[SIDE_A] && first[SIDE_B]);

	const int in_a = first[SIDE_A]->call.origin.error, in_b = first[SIDE_B]->call.origin.error;

	if (!asked[SIDE_B]->failure && !asked[SIDE_A]->was_written && !asked[SIDE_B]->was_written &&
	    ((in_a == ENOENT && !in_b) || (in_b == ENOENT && !in_a)))
		note_failure(changes, asked, first, true);
}

static void compare_twins(struct changes *changes, struct asked_path *const asked[SIDES])
{
	const struct input_call *const calls[SIDES] = { status_call(asked[SIDE_A]),
							status_call(asked[SIDE_B]) };

	for (enum side side = 0; side < SIDES; side++)
		vec_each(outcome, &asked[side]->outcomes)
			compare_outcome(changes, asked, side, outcome);
	if (*asked[SIDE_B]->path)
		compare_existence(changes, asked);
	if (!calls[SIDE_A] || !calls[SIDE_B])
		return;
	status_compare(changes, calls, asked[SIDE_A]->was_written || asked[SIDE_B]->was_written,
		       asked[SIDE_A]->status);
	memcpy(asked[SIDE_B]->status, asked[SIDE_A]->status, sizeof asked[SIDE_A]->status);
}

static const char *thread_of(const struct run *run, const struct input_call *call)
{
	vec_each(thread, &census_image(&run->images, call->origin.moment.image)->threads)
		if (thread->serial == call->serial)
			return thread->id;
	return NULL;
}

static enum change_weight weight_of_lone(const struct asked_path *asked)
{
	if (asked->was_written || python_is_cache(asked->path))
		return WEIGHT_NOISE;
	vec_each(outcome, &asked->outcomes)
		if (!outcome->call.origin.error &&
		    (outcome->call.number == SYS_execve ||
		     syscall_row(outcome->call.number)->flags & SYSCALL_OPENS))
			return WEIGHT_STRONG;
	return WEIGHT_USUAL;
}

static void add_lone(struct changes *changes, enum side side, struct asked_path *asked)
{
	vec_each(outcome, &asked->outcomes) {
		const struct input_call *call = &outcome->call;

		if (!call->path_size)
			continue;
		vec_push(&changes->paths->lone[side],
			 (struct lone_path){ asked->path, weight_of_lone(asked), call->origin,
					     thread_of(&changes->pair->runs[side], call),
					     call->path_address, call->path_size });
		asked->lone = changes->paths->lone[side].count;
		return;
	}
}

/* Where an argument names another file, the argument is the change, and not that file's absence. */
void paths_compare(struct changes *changes)
{
	twin_list *lists = changes->paths->asked;

	twins_find(changes->twins, lists, false);
	for (enum side side = 0; side < SIDES; side++)
		vec_each(twin, &lists[side])
			if (twin->twinship != TWIN_SAME)
				add_lone(changes, side, twin->item);
	vec_each(twin, &lists[SIDE_B])
		if (twin->other && twin->twinship != TWIN_NAMED)
			compare_twins(changes,
				      (struct asked_path *[]){ twin->other->item, twin->item });
}

void paths_free(struct path_changes *paths)
{
	for (enum side side = 0; side < SIDES; side++) {
		vec_each(twin, &paths->asked[side]) {
			struct asked_path *asked = twin->item;

			vec_free(&asked->outcomes);
		}
		vec_free(&paths->asked[side]);
		vec_free(&paths->lone[side]);
		map_deinit_with_values(&paths->by_path[side]);
		map_deinit(&paths->failed_names[side]);
	}
	free(paths);
}

/* A search that misses a file where the other run found it goes on to fail in other folders. */
struct contact paths_contact(const struct changes *changes, enum side side,
			     const struct origin *origin)
{
	struct input_call call;

	if (!inputs_call_at(inputs_of(changes, side), origin->moment, &call) ||
	    call.origin.name != origin->name)
		return (struct contact){ 0 };

	const struct asked_path *asked = find(changes, side, call.origin.path);
	const struct outcome *outcome = asked ? outcome_like(asked, &call, true) : NULL;

	if (!outcome)
		return (struct contact){ 0 };
	if (outcome->entry)
		return (struct contact){ TOUCH_BYTES, outcome->entry };
	if (call.origin.error && asked->lone)
		return (struct contact){ TOUCH_NEAR,
					 map_get_pointer(&changes->paths->failed_names[side],
							 name_key(asked->path)) };
	if (!call.origin.error && status_is_asked_by(&call))
		return status_contact(asked->status, &call, origin);
	return (struct contact){ 0 };
}

const struct lone_path *changes_lone_path(const struct changes *changes, enum side side,
					  const struct origin *origin)
{
	const struct asked_path *asked =
		find(changes, side, files_opened_as(changes, side, origin));

	return asked && asked->lone ? &changes->paths->lone[side].items[asked->lone - 1] : NULL;
}

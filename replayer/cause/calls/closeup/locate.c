/* Finds a difference again in the whole tree, where the noise is, as a probe needs it. */
#include "replayer/cause/calls/closeup/locate.h"

#include <string.h>

enum {
	PATH_SEARCH_STEPS = 1000000
};

struct open_call {
	struct call_extent extent;
	struct call_extent finished[PROBE_FINISHED_MAX]; /* a ring of its last children */
	uint64_t finished_count;
	enum role role;
	bool is_hidden;
	struct child next; /* with the repeats that are left; none at the end of the list */
};

/* A gap between calls, which only moves forward. */
struct cursor {
	struct view *view;
	struct store_walk walk;
	VEC(struct open_call) open;
	uint64_t passed; /* calls of the thread that have begun */
};

static struct open_call *innermost(const struct cursor *cursor)
{
	return vec_last(&cursor->open);
}

static void load_next(struct cursor *cursor)
{
	struct child *next = &innermost(cursor)->next;

	if (!store_walk_next(cursor->view->tree->store, &cursor->walk, next))
		*next = (struct child){ 0 };
}

static const struct summary *next_summary(const struct cursor *cursor)
{
	return view_summary(cursor->view, innermost(cursor)->next.node);
}

static enum noise next_noise(const struct cursor *cursor)
{
	return noise_of_call(innermost(cursor)->role, next_summary(cursor)->role);
}

/* How many shown calls of the list the next call stands for. */
static uint64_t next_width(const struct cursor *cursor)
{
	enum noise noise = next_noise(cursor);

	if (noise_takes_children(noise))
		return 0;
	return noise == NOISE_NONE ? 1 : next_summary(cursor)->children.length;
}

/* Whether the closer look passes over the next call. */
static bool next_is_unwanted(const struct cursor *cursor)
{
	const enum noise noise = next_noise(cursor);

	return noise_takes_children(noise) || noise == NOISE_CUT || noise == NOISE_TIMING;
}

static struct call_extent next_extent(const struct cursor *cursor)
{
	return (struct call_extent){ cursor->passed + 1,
				     store_weight(cursor->view->tree->store,
						  innermost(cursor)->next.node) };
}

/* So many rounds of the next call have just been passed. */
static void count_children(struct cursor *cursor, uint64_t count)
{
	struct open_call *call = innermost(cursor);
	const uint64_t weight = next_extent(cursor).weight;

	for (uint64_t back = MIN(count, PROBE_FINISHED_MAX); back && !next_is_unwanted(cursor);
	     back--)
		call->finished[call->finished_count++ % PROBE_FINISHED_MAX] =
			(struct call_extent){ cursor->passed + 1 - back * weight, weight };
	call->next.repeat -= count;
	if (!call->next.repeat)
		load_next(cursor);
}

static void skip(struct cursor *cursor, uint64_t count)
{
	cursor->passed = count_add(cursor->passed, count_times(next_extent(cursor).weight, count));
	count_children(cursor, count);
}

static void open_list(struct cursor *cursor, node_id node, struct open_call call)
{
	vec_push(&cursor->open, call);
	store_walk_enter(&cursor->walk, node);
	load_next(cursor);
}

static void enter(struct cursor *cursor)
{
	const struct open_call call = { .extent = next_extent(cursor),
					.is_hidden = next_noise(cursor) != NOISE_NONE,
					.role = next_summary(cursor)->role };

	cursor->passed++;
	open_list(cursor, innermost(cursor)->next.node, call);
}

static bool at_end(const struct cursor *cursor)
{
	return !innermost(cursor)->next.repeat;
}

/* From the end of a call's list. */
static void leave(struct cursor *cursor)
{
	cursor->open.count--;
	count_children(cursor, 1);
}

/* Stops before the next shown call of the list. False if there is none. */
static bool seek_shown(struct cursor *cursor)
{
	for (;;) {
		if (at_end(cursor) && !innermost(cursor)->is_hidden)
			return false;
		if (at_end(cursor))
			leave(cursor);
		else if (next_noise(cursor) == NOISE_NONE)
			return true;
		else if (next_width(cursor))
			enter(cursor);
		else
			skip(cursor, innermost(cursor)->next.repeat);
	}
}

/* Stops right after the last of them. */
static void skip_shown(struct cursor *cursor, uint64_t count)
{
	while (count && seek_shown(cursor)) {
		uint64_t step = MIN(count, innermost(cursor)->next.repeat);

		skip(cursor, step);
		count -= step;
	}
}

static bool enter_shown(struct cursor *cursor, uint64_t index)
{
	skip_shown(cursor, index);
	if (!seek_shown(cursor))
		return false;
	enter(cursor);
	return true;
}

static bool seek_difference(struct cursor *cursor, const struct difference *difference,
			    enum side side)
{
	const struct tree_thread *thread = difference->threads[side];
	uint64_t index = difference->at.index[side];

	if (!thread)
		return false;
	open_list(cursor, thread->calls, (struct open_call){ .role = ROLE_PROGRAM });
	for (size_t i = 0; i < difference->depth; i++)
		if (!enter_shown(cursor, difference->steps[i].index[side]))
			return false;
	if (difference->change != CHANGE_RESULT) {
		skip_shown(cursor, index);
	} else if (view_function(cursor->view, difference->calls[side].node)->kind ==
		   KIND_SYSCALL) {
		skip_shown(cursor, index + 1);
	} else {
		/* It may never finish, so there may be no gap after it. */
		if (!enter_shown(cursor, index))
			return false;
		skip_shown(cursor, UINT64_MAX);
	}
	return true;
}

/* The loader binds a function after the program has chosen to call it. */
static bool next_may_be_binding(const struct cursor *cursor)
{
	return next_noise(cursor) == NOISE_LOADER && innermost(cursor)->role & ROLE_PROGRAM;
}

static bool next_is_common_noise(struct cursor cursors[SIDES])
{
	for (enum side side = 0; side < SIDES; side++)
		if (at_end(&cursors[side]) || next_noise(&cursors[side]) == NOISE_NONE ||
		    next_may_be_binding(&cursors[side]))
			return false;
	return next_summary(&cursors[SIDE_A])->label == next_summary(&cursors[SIDE_B])->label;
}

static void skip_unwanted(struct cursor *cursor)
{
	while (!at_end(cursor) && next_is_unwanted(cursor) && !next_width(cursor))
		skip(cursor, innermost(cursor)->next.repeat);
}

/* The runs parted somewhere between the last shown call that they share and the next. */
static void pass_common_noise(struct cursor cursors[SIDES])
{
	struct cursor *a = &cursors[SIDE_A], *b = &cursors[SIDE_B];

	for (;;) {
		skip_unwanted(a);
		skip_unwanted(b);
		if (at_end(a) && at_end(b) && innermost(a)->is_hidden && innermost(b)->is_hidden) {
			leave(a);
			leave(b);
		} else if (!next_is_common_noise(cursors)) {
			return;
		} else if (next_width(a) || next_width(b)) {
			enter(a);
			enter(b);
		} else {
			uint64_t count = MIN(innermost(a)->next.repeat, innermost(b)->next.repeat);

			skip(a, count);
			skip(b, count);
		}
	}
}

static void note_path(struct location *location, struct call call)
{
	const char *path = call.detail ? call.detail->path : NULL;

	if (!path || call_error(&call) || location->paths.count == LOCATION_PATHS_MAX)
		return;
	vec_each(known, &location->paths)
		if (strcmp(*known, path) == 0)
			return;
	vec_push(&location->paths, xstrdup(path));
}

static void collect_paths(struct location *location, struct cursor *cursor, uint64_t calls)
{
	struct node_store *store = cursor->view->tree->store;
	struct store_walk walk = { 0 };
	size_t steps = 0;

	while (calls && steps++ < PATH_SEARCH_STEPS && seek_shown(cursor)) {
		struct child child = innermost(cursor)->next;
		uint64_t count = MIN(calls, child.repeat);

		note_path(location, store_call(store, child.node));
		store_walk_enter(&walk, child.node);
		while (walk.count && steps++ < PATH_SEARCH_STEPS) {
			if (!store_walk_next(store, &walk, &child) ||
			    view_summary(cursor->view, child.node)->role & ROLE_IGNORED)
				continue;
			note_path(location, store_call(store, child.node));
			store_walk_enter(&walk, child.node);
		}
		skip(cursor, count);
		calls -= count;
	}
	vec_free(&walk);
}

static struct probe_position position_of(const struct cursor *cursor,
					 const struct tree_thread *thread)
{
	const struct open_call *parent = innermost(cursor);
	const size_t depth = cursor->open.count - 1;
	struct probe_position position = {
		.thread = thread,
		.passed = cursor->passed,
		.depth = depth,
		.enclosing_count = MIN(depth, PROBE_ENCLOSING_MAX),
		.finished_count = MIN(parent->finished_count, PROBE_FINISHED_MAX),
	};

	for (size_t i = 0; i < position.enclosing_count; i++)
		position.enclosing[i] =
			cursor->open.items[depth + 1 - position.enclosing_count + i].extent;
	for (size_t i = 0; i < position.finished_count; i++)
		position.finished[i] =
			parent->finished[(parent->finished_count - position.finished_count + i) %
					 PROBE_FINISHED_MAX];
	if (!at_end(cursor))
		position.next = next_extent(cursor);
	return position;
}

bool locate_difference(struct location locations[SIDES], struct view views[SIDES],
		       const struct difference *difference)
{
	struct cursor cursors[SIDES] = { { .view = &views[SIDE_A] }, { .view = &views[SIDE_B] } };
	bool found = seek_difference(&cursors[SIDE_A], difference, SIDE_A) &&
		     seek_difference(&cursors[SIDE_B], difference, SIDE_B);

	if (found && difference->change != CHANGE_RESULT)
		pass_common_noise(cursors);
	for (enum side side = 0; side < SIDES; side++) {
		struct cursor *cursor = &cursors[side];

		locations[side] = (struct location){ 0 };
		if (found) {
			locations[side].gap = position_of(cursor, difference->threads[side]);
			collect_paths(&locations[side], cursor, difference->block[side]);
		}
		vec_free(&cursor->walk);
		vec_free(&cursor->open);
	}
	return found;
}

void location_deinit(struct location *location)
{
	vec_each(path, &location->paths)
		free(*path);
	vec_free(&location->paths);
}

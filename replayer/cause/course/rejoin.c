/* Finds where two runs of one call are together again after they have parted.
 *
 * The nearest equal symbols may belong to different turns of a loop. So the two lists are made into
 * a graph of what followed what, and a branch's arms end no later than at its post-dominator: the
 * first node that every way from it to the call's end has. */
#include "common/base/macros.h"
#include "common/base/map.h"
#include "replayer/cause/course/align.h"

#include <stdlib.h>

#define NONE UINT32_MAX

enum {
	EXIT = 0,
	SCANS_MAX = 32, /* of each item, on average */
};

typedef VEC(uint32_t) number_list;

struct vertex {
	number_list successors, predecessors;
	uint32_t latest_successor;
	uint32_t order; /* the exit's is the highest; 0 if the exit cannot be reached */
	uint32_t dominator;
	uint32_t seen_in[SIDES],
		seen_at[SIDES]; /* the latest search that met it, and where first */
};

struct rejoiner {
	VEC(struct vertex) vertices;
	uint32_t *paths[SIDES]; /* the vertex of each item */
	uint32_t searches;
	uint64_t scans_left;
};

static uint32_t add_vertex(struct rejoiner *rejoiner)
{
	vec_push(&rejoiner->vertices,
		 (struct vertex){ .latest_successor = NONE, .dominator = NONE });
	return (uint32_t)rejoiner->vertices.count - 1;
}

static void add_edge(struct rejoiner *rejoiner, struct map *edges, uint32_t from, uint32_t to)
{
	struct vertex *vertices = rejoiner->vertices.items;
	const uint64_t key = (uint64_t)from << 32 | to;

	if (vertices[from].latest_successor == to)
		return;
	vertices[from].latest_successor = to;
	if (map_get(edges, key))
		return;
	map_set(edges, key, true);
	vec_push(&vertices[from].successors, to);
	vec_push(&vertices[to].predecessors, from);
}

/* Where a run crashed or a course was cut is no way out of the call, if the other run shows one. */
static void build_graph(struct rejoiner *rejoiner, const struct item_list lists[SIDES])
{
	struct map numbers = { 0 }, edges = { 0 };

	add_vertex(rejoiner);
	for (enum side side = 0; side < SIDES; side++) {
		const struct item_list *list = &lists[side];
		uint32_t *path = rejoiner->paths[side] = xcalloc(list->count + 1, sizeof *path);

		for (uint32_t i = 0; i < list->count; i++) {
			path[i] = (uint32_t)map_get(&numbers, list->items[i].symbol);
			if (!path[i])
				map_set(&numbers, list->items[i].symbol,
					path[i] = add_vertex(rejoiner));
			if (i)
				add_edge(rejoiner, &edges, path[i - 1], path[i]);
		}
		if (list->count && (list->is_whole || !lists[!side].is_whole))
			add_edge(rejoiner, &edges, path[list->count - 1], EXIT);
	}
	map_deinit(&numbers);
	map_deinit(&edges);
}

/* In the order in which a search back from the exit is done with them. It uses up the lists of
 * predecessors. */
static number_list order_vertices(struct vertex *vertices)
{
	number_list ordered = { 0 }, stack = { 0 };

	vec_push(&stack, EXIT);
	vertices[EXIT].order = NONE;
	while (stack.count) {
		struct vertex *vertex = &vertices[*vec_last(&stack)];

		if (!vertex->predecessors.count) {
			vec_push(&ordered, stack.items[--stack.count]);
			vertex->order = (uint32_t)ordered.count;
			continue;
		}

		const uint32_t next = vertex->predecessors.items[--vertex->predecessors.count];

		if (!vertices[next].order) {
			vertices[next].order = NONE;
			vec_push(&stack, next);
		}
	}
	vec_free(&stack);
	return ordered;
}

static uint32_t common_dominator(const struct vertex *vertices, const number_list *successors)
{
	uint32_t common = NONE;

	vec_each(successor, successors) {
		uint32_t other = *successor;

		if (vertices[other].dominator == NONE)
			continue;
		while (common != NONE && common != other) {
			if (vertices[common].order < vertices[other].order)
				common = vertices[common].dominator;
			else
				other = vertices[other].dominator;
		}
		common = other;
	}
	return common;
}

/* By the method of Cooper, Harvey and Kennedy. */
static void find_dominators(struct vertex *vertices)
{
	number_list ordered = order_vertices(vertices);

	vertices[EXIT].dominator = EXIT;
	for (bool has_changed = ordered.items; has_changed;) {
		has_changed = false;
		for (size_t i = ordered.count - 1; i--;) {
			struct vertex *vertex = &vertices[ordered.items[i]];
			const uint32_t dominator = common_dominator(vertices, &vertex->successors);

			has_changed |= dominator != vertex->dominator;
			vertex->dominator = dominator;
		}
	}
	vec_free(&ordered);
}

struct rejoiner *rejoiner_create(const struct item_list lists[SIDES])
{
	struct rejoiner *rejoiner = xcalloc(1, sizeof *rejoiner);

	rejoiner->scans_left = SCANS_MAX * ((uint64_t)lists[SIDE_A].count + lists[SIDE_B].count);
	build_graph(rejoiner, lists);
	find_dominators(rejoiner->vertices.items);
	return rejoiner;
}

void rejoiner_destroy(struct rejoiner *rejoiner)
{
	if (!rejoiner)
		return;
	vec_each(vertex, &rejoiner->vertices) {
		vec_free(&vertex->successors);
		vec_free(&vertex->predecessors);
	}
	vec_free(&rejoiner->vertices);
	free(rejoiner->paths[SIDE_A]);
	free(rejoiner->paths[SIDE_B]);
	free(rejoiner);
}

/* A run is followed no further than to one of the `stops`. Only `wanted` counts, unless it is
 * NONE. */
struct aim {
	uint32_t stops[2], wanted;
};

/* Follows both runs at one pace, until one comes to where the other has been. */
static bool search(struct rejoiner *rejoiner, uint32_t at[SIDES], const uint32_t end[SIDES],
		   struct aim aim)
{
	const uint32_t serial = ++rejoiner->searches;
	uint32_t next[SIDES] = { at[SIDE_A], at[SIDE_B] };

	for (enum side side = 0;
	     rejoiner->scans_left && (next[SIDE_A] < end[SIDE_A] || next[SIDE_B] < end[SIDE_B]);
	     side = !side) {
		if (next[side] >= end[side])
			continue;

		const uint32_t here = next[side], number = rejoiner->paths[side][here];
		struct vertex *vertex = &rejoiner->vertices.items[number];

		rejoiner->scans_left--;
		next[side] =
			number == aim.stops[0] || number == aim.stops[1] ? end[side] : here + 1;
		if (vertex->seen_in[side] == serial || (aim.wanted != NONE && number != aim.wanted))
			continue;
		vertex->seen_in[side] = serial;
		vertex->seen_at[side] = here;
		if (vertex->seen_in[!side] == serial) {
			at[side] = here;
			at[!side] = vertex->seen_at[!side];
			return true;
		}
	}
	return false;
}

bool rejoiner_find(struct rejoiner *rejoiner, uint32_t at[SIDES], const uint32_t end[SIDES],
		   bool has_parted)
{
	const uint32_t branch = has_parted ? rejoiner->paths[SIDE_B][at[SIDE_B] - 1] : NONE;
	const uint32_t join = has_parted ? rejoiner->vertices.items[branch].dominator : NONE;

	if (has_parted && search(rejoiner, at, end, (struct aim){ { branch, join }, NONE }))
		return true;
	if (join != NONE && join != EXIT &&
	    search(rejoiner, at, end, (struct aim){ { join, join }, join }))
		return true;
	return search(rejoiner, at, end, (struct aim){ { NONE, NONE }, NONE });
}

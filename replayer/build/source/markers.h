/* Markers: leaves that stand for what is not known when a call is stored.
 *
 * The builder's frames are the machine's. So inlined calls and lines are added flat, among the real
 * calls of the function that has them, and a pass over the finished tree puts them in their places.
 */
#pragma once

#include "replayer/calls/tree.h"

enum marker_role {
	MARKER_NONE,
	MARKER_BEGINS,	 /* a new call of the instance, with the marker's keys; and as the next */
	MARKER_SELECTS,	 /* what follows belongs to the latest call of the instance */
	MARKER_INHERITS, /* as MARKER_BEGINS, for a call that has all that came before it */
	MARKER_AMENDS,	 /* its keys are for the latest line of what is selected */
	MARKER_SPLICES,	 /* the next call is no call, but the rest of what is selected */
	MARKER_ROLES,
};

struct marker {
	enum marker_role role;
	uint32_t instance;
};

/* Instance 0 is the real call itself. */
struct marked_instance {
	function_id function; /* 0 if it is to have no node, and only keeps its lines apart */
	uint32_t parent;
};

struct markers {
	VEC(struct marker) by_function; /* any function past the end is no marker */
	VEC(struct marked_instance) instances;
};

/* Replaces the tree's markers by what they stand for. */
void markers_resolve(const struct markers *markers, struct tree *tree);

/* Visits the nodes of a slice, to learn each one's line, name and value. */
#pragma once

#include "replayer/flow/seeds/seeds.h"

/* From the least to the most telling. */
enum label_rank {
	LABEL_NONE,
	LABEL_VALUE,
	LABEL_LOADED, /* from memory that has a name */
	LABEL_STORED,
	LABEL_SEED,
};

struct sample {
	struct flow_site site;
	struct label label;
	enum label_rank rank;
	bool is_saving;		   /* a callee only keeps a register or an argument safe */
	bool is_loading;	   /* as scene_is_loading */
	bool is_allocator;	   /* it is in malloc or the like */
	struct open_callee getenv; /* the call of that which it is in */
	struct open_callee parser; /* likewise of Python's int() or float() on a string */
	char *environ_key;	   /* as scene_environ_key */
};

typedef VEC(uint32_t) node_list;

struct survey {
	const struct flow_run *run;
	const struct subject *subject; /* whose seeds the slice has */
	const struct slice *slice;
	struct map samples; /* by node */
	node_list wanted;
};

/* The nodes from a seed to this one, which the caller frees. */
node_list slice_path(const struct slice *slice, uint32_t node);

/* Asks for a path's nodes, or for about `most` of them if it has more: both its ends, the first and
 * the last run of each instruction, and those around the longest gaps in time. */
void survey_want(struct survey *survey, const node_list *path, size_t most);

/* Visits those that are wanted, in one sweep of each image. False if the timeline has failed. */
bool survey_take(struct survey *survey);

/* NULL if the node has not been visited. */
const struct sample *survey_sample(const struct survey *survey, uint32_t node);

/* Reads a native value as a label would give it, at a node of any run: that of the name, once the
 * instruction has run if it stores; or with no name, the instruction's result in its register. It
 * moves the replay, which is at the node. The caller frees the result, which may be NULL. */
char *survey_value(const struct flow_run *run, struct replay *replay, const struct flow_node *node,
		   const char *name);

void survey_deinit(struct survey *survey);

/* Values as a label has them, which the caller frees. */

/* Nothing tells the type, so a number that is far from 0 is left in hex. */
char *survey_number_text(uint64_t value);

/* NULL if the scope has no such variable. */
char *survey_value_of_name(const struct native_scope *scope, const char *name);

/* What two runs were given differently: it may explain a difference, but is not one. */
#pragma once

#include "replayer/diff/view.h"

struct input {
	char *path;	    /* as B has it */
	const char *module; /* the name of a module that changed; NULL for bytes that were read */
	uint64_t position;  /* as in struct difference; 0 for a module */
};

/* Modules come first, then paths in the order in which B read them differently. */
struct inputs {
	struct input *items;
	size_t count, capacity;
	bool gave_up; /* on reads that repeat too often to go through */
};

/* The Nth read of a path is compared with the other tree's Nth, where both have one. */
void inputs_init(struct inputs *inputs, struct view views[SIDES]);
void inputs_deinit(struct inputs *inputs);

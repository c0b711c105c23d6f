/* What two runs were given differently: it may explain a difference, but is not one. */
#pragma once

#include "replayer/diff/view.h"

struct changed_read {
	char *path;	    /* as B has it */
	const char *module; /* the name of a module that changed; NULL for bytes that were read */
	uint64_t position;  /* as in struct difference; 0 for a module */
};

/* Modules come first, then paths in the order in which B read them differently. */
struct reads {
	struct changed_read *items;
	size_t count, capacity;
	bool gave_up; /* on reads that repeat too often to go through */
};

/* The Nth read of a path is compared with the other tree's Nth, where both have one. */
void reads_init(struct reads *inputs, struct view views[SIDES]);
void reads_deinit(struct reads *inputs);

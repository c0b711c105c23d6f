/* The listener that gives Python's calls their values and their lines. */
#pragma once

#include "replayer/build/builder.h"

struct lines;

struct python_listener {
	struct listener listener; /* for builder_listen */
	struct lines *lines;	  /* NULL if they are not wanted */
	bool has_warned;
};

/* `python` must stay where it is, and needs no freeing. */
void python_listener_init(struct python_listener *python, struct lines *lines, bool values);

/* What the threads of an image did to a few places in memory, from one replay with a watch. */
#pragma once

#include "replayer/cause/race/turns.h"

/* A read or a write. Its `thread` is as in a turn, and NULL if there was none. */
struct memory_access {
	struct moment moment;
	const char *thread;
};

/* What one thread did to a cell while no other touched it. A moment's pc is 0 if there was none. */
struct burst {
	const char *thread; /* NULL for other processes, whose writes have moments with no pc */
	struct moment first_read; /* before any write */
	struct moment first_write, last_write;
	struct moment last_read; /* after any write */
	bool ends_update; /* its first write is by an instruction that had read before it paused */
};

/* A read, and the write that it got its value from. */
struct handover {
	struct memory_access write, read;
};

/* A place in memory of at most a word. It owns its lists and its name. */
struct cell {
	uint64_t address, size;
	struct memory_access use; /* where the symptom's value was taken from it */
	unsigned loads, stores;	  /* on the way to the symptom */

	bool is_shared;	    /* the writes of other processes count */
	char *name;	    /* of a Python variable; else NULL */
	uint64_t container; /* the Python object whose length it is, or 0 */

	VEC(struct burst) bursts;
	uint64_t writes;
	struct memory_access source;	   /* the last write before the use... */
	bool is_source_blind;		   /* ...which its thread made without reading first */
	struct memory_access later_write;  /* the first after the use, by another thread */
	VEC(struct memory_access) writers; /* the first of each instruction in each thread */
	VEC(struct handover) handovers;	   /* those unlike each other, to the use's instruction */
};

/* They do not overlap. */
typedef VEC(struct cell) cell_list;

/* The cell that has some of these bytes, which is added if there is none. NULL if it is too full.
 */
struct cell *cells_add(cell_list *cells, uint64_t address, uint64_t size);
void cells_free(cell_list *cells);

/* Fills in what happened to the cells. It stops early if they are touched very often. */
void history_take(struct run *run, const turn_list *turns, cell_list *cells);

/* Moves each cell that its use's instruction never read to what that instruction first reads while
 * there are threads. Returns whether any has moved. */
bool cells_relocate(struct run *run, const turn_list *turns, cell_list *cells);

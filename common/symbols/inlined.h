/* The calls that a compiler has inlined into one function. spots.h gives a module's. */
#pragma once

#include "common/symbols/source_names.h"

enum {
	MAX_INLINED_DEPTH = 256
};

struct inlined_piece {
	struct span code;
	const struct inlined_piece *original; /* the first of those that are copies, or NULL */
};

/* An instance: the code that stands for one call in the source. */
struct inlined {
	const struct inlined *parent; /* NULL if the function itself makes the call */
	unsigned depth;		      /* 1 with no parent; at most MAX_INLINED_DEPTH */
	const char *name;
	struct position definition, call;
	Dwarf_Die die;
	struct dwarf_unit *unit;
	uint64_t function;   /* the start of the function that it lies in */
	uint64_t entry;	     /* where a call begins; an unrolled loop has other such places */
	bool marks_entry;    /* the compiler stated `entry`; else it is only the lowest address */
	bool keeps_order;    /* its statements come in the order of the source, as gcc's do */
	uint32_t entry_view; /* how many rows of the line table come before it at that address */
	VEC(struct inlined_piece) pieces; /* by address, and apart; there may be none */
};

struct inlined_tree {
	VEC(struct inlined *) all; /* each after its parent */
	/* Where pieces begin and end, even empty ones, and the entries. The value is an index in
	 * `all`. */
	address_list edges;
	address_list innermost; /* from each edge on: such an index plus 1, or 0 */
};

void inlined_tree_init(struct inlined_tree *tree, struct source_names *names,
		       struct dwarf_unit *unit, Dwarf_Die *function, uint64_t start);
void inlined_tree_deinit(struct inlined_tree *tree);

/* The innermost instance that has the instruction at an address, or NULL. */
const struct inlined *inlined_tree_at(const struct inlined_tree *tree, uint64_t address);

/* The instance's piece that has the address, or NULL. */
const struct inlined_piece *inlined_piece_at(const struct inlined *inlined, uint64_t address);

/* Whether `inner` is `outer` or lies in it. NULL is the function, in which all lie. */
bool inlined_is_within(const struct inlined *inner, const struct inlined *outer);

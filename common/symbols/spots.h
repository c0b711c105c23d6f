/* The spots of a module: the addresses at which the position in the source may change.
 *
 * A function's spots are read from DWARF on first need, and all that these functions point to lives
 * as long as the module. Addresses are the file's own. arrivals.h says what passing a spot means.
 */
#pragma once

#include "common/symbols/inlined.h"

struct module;

/* A statement that starts at a spot, or the entry of an inlined call. */
struct spot_row {
	struct position at;
	const struct inlined *inlined; /* whose statement it is; NULL for the function's own */
	bool enters;		       /* it is no statement: a call of `inlined` begins here */
};

struct spot {
	uint64_t address;
	const struct spot_row *rows; /* in the order in which they count; a prologue has none */
	size_t row_count;
	const struct inlined *inlined; /* the innermost that has the instruction, or NULL */
	bool starts_function;
	bool calls;	 /* the instruction is a real call, in a function that has instances */
	bool calls_rest; /* and goes to the rest of `inlined` itself, which gcc has split off */
	bool is_unowned; /* the compiler gave the instruction no line */
};

bool module_has_spot(struct module *module, uint64_t address);

/* NULL if there is none at exactly the address. */
const struct spot *module_spot_at(struct module *module, uint64_t address);

/* The innermost inlined instance that has the instruction at any address, or NULL. */
const struct inlined *module_inlined_at(struct module *module, uint64_t address);

/* The position of the instruction at any address. */
struct position module_position_at(struct module *module, uint64_t address);

/* All that is known of one function, with its fragments. */
struct function_spots {
	uint64_t start;
	VEC(struct spot) spots; /* by address */
	VEC(struct spot_row) rows;
	struct inlined_tree inlined;
};

/* Of the function that has the address. Never NULL. */
const struct function_spots *module_function_spots(struct module *module, uint64_t address);

typedef VEC(const struct spot *) spot_list;

struct line_search {
	spot_list spots; /* where control may arrive at the line, by address; the caller frees it */
	bool knows_file;
	uint32_t before, after; /* the nearest other lines of the file that have spots, or 0 */
};

/* `file` is a whole path, or the end of one from just after a slash. */
void module_find_line(struct module *module, const char *file, uint32_t line,
		      struct line_search *found);

typedef VEC(const struct inlined *) inlined_list;

/* Adds the instances whose names are wanted. It reads the DWARF of every function. */
void module_find_inlined(struct module *module, bool (*is_wanted)(void *context, const char *name),
			 void *context, inlined_list *found);

/* What a module keeps for the functions above. All zeros is an empty one. */
struct spot_cache {
	struct source_names names;
	struct map by_range, by_entry; /* from the start of a range of code, and from a DIE */
	VEC(struct function_spots *) functions;
	struct span latest_range;
	const struct function_spots *latest;
};

struct spot_cache *module_spot_cache(struct module *module);
void spot_cache_deinit(struct spot_cache *cache);

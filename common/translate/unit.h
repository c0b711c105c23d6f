/* A unit: the translations of one mapping of a file, or of all the other code of one process.
 *
 * Its code is relocatable, both within the cache and to another base address of the file. Offsets
 * count from the start of its code, and the program's addresses are kept relative to its base. */
#pragma once

#include "common/base/map.h"
#include "common/runtime/control.h"
#include "common/runtime/events.h"
#include "common/runtime/index.h"
#include "common/translate/cache.h"

struct bindings;
struct code_origin;

enum relocation_kind {
	RELOCATE_REGION,	/* 32 bits, relative, to the runtime or its data */
	RELOCATE_GUEST,		/* 64 bits: an address in the file */
	RELOCATE_GUEST_NEGATED, /* 64 bits */
	RELOCATE_GUEST_LOW,	/* its low 32 bits */
	RELOCATE_GUEST_LOW_NEGATED,
	RELOCATE_SITE, /* 32 bits: the id of a site */
	RELOCATION_KIND_BITS = 3,
};

/* How to get the program's state back from a fault at or after a mark. */
enum mark_fix {
	FIX_NOTHING,
	FIX_COPIED,  /* instructions are copied as they are, so pc moves along */
	FIX_R11_RCX, /* both are in their spill slots */
	FIX_OTHER,   /* the register whose number is in the upper bits is in spill_other */
	FIX_R11,
	FIX_R11_TICK, /* and a tick has yet to be counted */
	FIX_REGISTER_SHIFT = 4,
};

struct __attribute__((packed)) mark {
	uint32_t code;
	uint64_t guest : 56, fix : 8;
};

/* A jump that waits for its target to be translated, and meanwhile leads to `stub`. */
struct link {
	uint32_t displacement_at;
	uint32_t stub;
	uint32_t next; /* to the same target; an index plus one */
};

/* A jump from code that is in no file, to beyond the mapping that holds it. */
struct far_jump {
	uint64_t target;
	uint32_t displacement_at;
};

/* Of code that can change: what was translated, and the patch point where it starts. */
struct block {
	uint64_t start, end;
	uint32_t code;
};

/* What a unit translates, and how. */
struct unit_mapping {
	enum flavour flavour;
	uint32_t spots; /* the serial of those that it has, or 0 */

	/* A mapping of code that is as in its file; or zeros, for all other code. */
	const struct code_origin *origin;
	uint64_t base, offset, size;
	uint64_t bias; /* an address, less the module's own address for it */
};

struct unit {
	struct code_cache *cache;
	bool of_file;
	struct unit_mapping mapping;

	struct placement placement;
	uint8_t *code; /* the supervisor's view of `placement` */
	uint32_t size;

	struct index_slot *index; /* likewise */
	uint32_t locator_at, index_at, index_bits, index_count;

	/* By index_key: an offset times two plus one, or for a direct arrival that is only awaited,
	 * its first link's index plus one, times two. */
	struct map labels;
	VEC(struct link) links;
	VEC(uint32_t) relocations; /* an offset, then RELOCATION_KIND_BITS of kind */
	VEC(struct mark) marks;
	VEC(struct site) sites;
	bool borrows; /* those five lie in a saved unit, and can only be read */

	/* Of a file's, once code is added: a bit for each address that is in `labels`. Most that
	 * are asked for are not, and this says so with no cache miss. */
	uint8_t *labelled;

	struct bindings *bindings; /* of a file's; NULL until it is needed */
	struct map not_inlined;	   /* by address: callees that are known to have no short way */

	VEC(struct block) blocks;
	VEC(struct far_jump) far_jumps; /* of the last batch */
	VEC(uint8_t) originals; /* of the blocks that are counted, as they were translated */
	VEC(uint64_t) asked; /* of a file's: the index_keys that it lacked when they were needed */
};

/* Returns NULL if the cache is full. */
struct unit *unit_create(struct code_cache *cache, const struct unit_mapping *mapping,
			 uint32_t capacity);

/* The same, starting with all that `model` has: a unit of the same code at any placement and base.
 */
struct unit *unit_copy(struct code_cache *cache, const struct unit_mapping *mapping,
		       uint32_t capacity, const struct unit *model);
void unit_destroy(struct unit *unit);

/* Must come before any code is added. */
void unit_prepare(struct unit *unit);

/* Whether about this much more code fits. */
bool unit_has_room(const struct unit *unit, uint32_t size);

/* Copies the unit to a larger placement. Returns false if the cache is full. */
bool unit_grow(struct unit *unit);

/* The offset at which this arrival at pc is translated, or 0. */
uint32_t unit_label(const struct unit *unit, uint64_t pc, enum runtime_entry arrival);

/* Whether a jump is waiting for pc. If so, `stub` is where it leads meanwhile. */
bool unit_awaits(const struct unit *unit, uint64_t pc, uint32_t *stub);

/* Notes a jump that waits for pc. */
void unit_await(struct unit *unit, uint64_t pc, uint32_t displacement_at, uint32_t stub);

/* Gives a finished translation its label, and sends the jumps that wait for it there. */
void unit_define(struct unit *unit, uint64_t pc, enum runtime_entry arrival, uint32_t code);

/* Lets the runtime find a label by itself. Returns false if the cache is full. */
bool unit_publish(struct unit *unit, uint64_t pc, enum runtime_entry arrival, uint32_t code);

bool unit_is_published(const struct unit *unit, uint64_t pc, enum runtime_entry arrival);

/* Points the 32-bit displacement of a jump at an offset, in one store. */
void unit_patch(struct unit *unit, uint32_t displacement_at, int64_t target);

/* The last mark at or before an offset, or NULL. */
const struct mark *unit_mark_at(const struct unit *unit, uint32_t offset);

static inline cache_addr unit_address(const struct unit *unit, uint32_t offset)
{
	return (cache_addr){ CACHE_BASE + unit->placement.code_at + offset };
}

/* Code below 2 GiB is reached with 32-bit constants, so its unit cannot change its base. */
static inline bool mapping_is_low(const struct unit_mapping *mapping)
{
	return mapping->base + mapping->size <= INT32_MAX;
}

static inline bool unit_is_low(const struct unit *unit)
{
	return unit->of_file && mapping_is_low(&unit->mapping);
}

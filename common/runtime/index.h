/* A unit's index: the table in the cache through which the runtime finds translations by itself.
 * The supervisor adds to it while other processes read it. */
#pragma once

#include "common/base/macros.h"

#include <stdint.h>

struct index_slot {
	uint64_t key;
	uint64_t code; /* an offset in the unit's code; 0 in a free slot */
};

/* The first bytes of the cache. */
struct cache_header {
	uint32_t moves; /* how often a unit has outgrown its placement */
};

/* Where a unit's code and index are, in one word so that it changes at once. */
union unit_locator {
	uint64_t word;
	struct {
		uint64_t code_page : 24, index_page : 24, index_bits : 16;
	};
};

enum {
	INDEX_ARRIVAL_BITS = 2
};

/* `arrival` is ENTRY_DIRECT, ENTRY_JUMP or ENTRY_RETURN. */
static inline uint64_t index_key(uint64_t offset, unsigned arrival)
{
	return offset << INDEX_ARRIVAL_BITS | arrival;
}

/* The position of the key, or of the free slot where it belongs. */
static inline uint64_t index_find(const struct index_slot *slots, unsigned bits, uint64_t key)
{
	uint64_t at = key * HASH_MULTIPLIER >> (64 - bits);

	while (__atomic_load_n(&slots[at].code, __ATOMIC_ACQUIRE) && slots[at].key != key)
		at = (at + 1) & ((1UL << bits) - 1);
	return at;
}

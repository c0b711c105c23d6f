/* The code cache: one piece of shared memory that every process of a run maps at the same address,
 * so that they share the translations of the files they have in common. */
#pragma once

#include "common/base/address.h"
#include "common/base/alloc.h"
#include "common/base/shared_memory.h"
#include "common/runtime/layout.h"

#include <stdbool.h>

/* What translated code does besides counting ticks: a set of these. */
enum flavour {
	FLAVOUR_REPLAY = 0,	   /* it skips input instructions */
	FLAVOUR_RECORD = 1 << 0,   /* it runs them */
	FLAVOUR_TREE = 1 << 1,	   /* it logs call events, and with them perhaps... */
	FLAVOUR_VALUES = 1 << 2,   /* ...arguments and results */
	FLAVOUR_BRANCHES = 1 << 3, /* ...which way each branch goes */
	FLAVOUR_BLOCKS = 1 << 4,   /* ...each block that runs */
	FLAVOUR_FOREIGN = 1 << 5,  /* it leaves xsave and xrstor to the runtime */
	FLAVOUR_PYTHON_LINES =
		1 << 6,		 /* with FLAVOUR_TREE, it follows the instructions of Python */
	FLAVOUR_STORES = 1 << 7, /* it checks the address of each store */
	FLAVOUR_LOADS = 1 << 8,	 /* and of each load */
	FLAVOUR_FLOW =
		1 << 9, /* without FLAVOUR_TREE, it logs blocks and their operands' addresses */
	FLAVOUR_PAUSES = 1 << 10, /* a thread may lose its turn before it uses memory */
};

struct code_hooks;
struct saved_unit;
struct unit;

/* Cache memory that holds a unit's code. A unit that has moved keeps its old placements, where
 * other processes may still be running. */
struct placement {
	struct unit *unit;
	uint32_t code_at, code_capacity;
	uint32_t first_site, site_capacity;
};

struct cache_extent {
	uint32_t at, size;
};

struct code_cache {
	struct shared_memory memory;
	enum flavour flavour;		/* in which its processes start */
	const struct code_hooks *hooks; /* for code that has FLAVOUR_TREE; or NULL */
	uint32_t used, sites_used;
	uint32_t users;
	uint32_t serial; /* differs between all the caches of a run */
	VEC(struct cache_extent) free;
	VEC(struct placement) placements; /* in the order of their sites */
	VEC(struct unit *) file_units;
	VEC(struct saved_unit *) saved; /* which those may borrow from */
};

/* The largest cache that the limits on our address space and files leave room for. */
size_t cache_default_size(void);

/* The caller is its one user. Saved translations are found by flavour, so a flavour must always
 * come with the same hooks. Returns NULL on failure. */
struct code_cache *cache_create(enum flavour flavour, const struct code_hooks *hooks, size_t size,
				struct failure *failure);
struct code_cache *cache_hold(struct code_cache *cache);

/* When the last user goes, new translations of files are saved for later runs. */
void cache_release(struct code_cache *cache);

static inline bool cache_is_crowded(const struct code_cache *cache)
{
	return cache->used > cache->memory.size / 2;
}

/* For a program that is about to start: swaps the caller's hold for one on an empty cache if this
 * one is crowded. Processes that are running keep the old. */
bool cache_renew_if_crowded(struct code_cache **cache, struct failure *failure);

/* The offset of `size` zeroed bytes, in whole pages, and aligned to huge pages if it is that large;
 * 0 if the cache is full. */
uint32_t cache_allocate(struct code_cache *cache, uint32_t size);
void cache_free(struct code_cache *cache, uint32_t at, uint32_t size);

/* NULL if there is none. The pointer holds until the next translation. */
const struct placement *cache_placement_at(const struct code_cache *cache, cache_addr address);
const struct placement *cache_placement_of_site(const struct code_cache *cache, uint32_t site);

static inline bool cache_contains(uint64_t address)
{
	return address - CACHE_BASE < CACHE_SIZE_MAX;
}

/* A hash map from 64-bit keys to 64-bit values. All zeros is an empty map. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct map_slot {
	uint64_t key;
	uint64_t value; /* 0 in a free slot */
};

struct map {
	struct map_slot *slots;
	size_t count, capacity;
};

/* The key's value, or 0 if it has none. */
uint64_t map_get(const struct map *map, uint64_t key);

/* Sets the key's value. A value of 0 removes the key. */
void map_set(struct map *map, uint64_t key, uint64_t value);

/* Makes `to`, which owns nothing yet, a copy of `from`. */
void map_copy(struct map *to, const struct map *from);

/* Frees the slots and leaves an empty map. */
void map_deinit(struct map *map);

/* The same for one whose values point to allocated memory, which it frees too. */
void map_deinit_with_values(struct map *map);

/* The same for one whose values point to allocated maps, which it frees too. */
void map_deinit_with_maps(struct map *map);

static inline void *map_get_pointer(const struct map *map, uint64_t key)
{
	return (void *)(uintptr_t)map_get(map, key);
}

static inline void map_set_pointer(struct map *map, uint64_t key, const void *value)
{
	map_set(map, key, (uintptr_t)value);
}

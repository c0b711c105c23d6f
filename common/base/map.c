/* A hash map from 64-bit keys to 64-bit values, with linear probing. */
#include "common/base/map.h"

#include "common/base/alloc.h"
#include "common/base/macros.h"

enum {
	FIRST_CAPACITY = 16
};

static size_t home_of(const struct map *map, uint64_t key)
{
	return (key * HASH_MULTIPLIER) >> (__builtin_clzl(map->capacity) + 1);
}

static size_t find_slot(const struct map *map, uint64_t key)
{
	size_t at = home_of(map, key);

	while (map->slots[at].value && map->slots[at].key != key)
		at = (at + 1) & (map->capacity - 1);
	return at;
}

uint64_t map_get(const struct map *map, uint64_t key)
{
	return map->count ? map->slots[find_slot(map, key)].value : 0;
}

static void grow(struct map *map)
{
	struct map old = *map;

	map->capacity = old.capacity ? old.capacity * 2 : FIRST_CAPACITY;
	map->slots = xcalloc(map->capacity, sizeof *map->slots);
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].value)
			map->slots[find_slot(map, old.slots[i].key)] = old.slots[i];
	free(old.slots);
}

/* Moves later members of the probe run back, so that no tombstone is needed. */
static void remove_slot(struct map *map, size_t hole)
{
	size_t mask = map->capacity - 1;

	for (size_t at = (hole + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
		if (((at - home_of(map, map->slots[at].key)) & mask) >= ((at - hole) & mask)) {
			map->slots[hole] = map->slots[at];
			hole = at;
		}
	}
	map->slots[hole].value = 0;
	map->count--;
}

void map_set(struct map *map, uint64_t key, uint64_t value)
{
	if (map->count * 2 >= map->capacity)
		grow(map);

	size_t at = find_slot(map, key);

	if (value) {
		map->count += !map->slots[at].value;
		map->slots[at] = (struct map_slot){ key, value };
	} else if (map->slots[at].value) {
		remove_slot(map, at);
	}
}

void map_copy(struct map *to, const struct map *from)
{
	*to = *from;
	to->slots = xmemdup(from->slots, from->capacity * sizeof *from->slots);
}

void map_deinit(struct map *map)
{
	free(map->slots);
	*map = (struct map){ 0 };
}

void map_deinit_with_values(struct map *map)
{
	for (size_t i = 0; i < map->capacity; i++)
		free((void *)(uintptr_t)map->slots[i].value);
	map_deinit(map);
}

void map_deinit_with_maps(struct map *map)
{
	for (size_t i = 0; i < map->capacity; i++)
		if (map->slots[i].value)
			map_deinit((struct map *)(uintptr_t)map->slots[i].value);
	map_deinit_with_values(map);
}

/* A unit's place in the cache, its labels, and its relocation. */
#include "common/translate/unit.h"

#include "common/runtime/index.h"

#include <string.h>

enum {
	FIRST_CODE = 16, /* so that no offset is 0 */
	CODE_PER_SITE = 64,
	FIRST_INDEX_BITS = 10,
	GROWTH = 4,
	CAPACITY_MAX = 256 << 20,
};

typedef uint32_t unaligned_u32 __attribute__((aligned(1), may_alias));
typedef uint64_t unaligned_u64 __attribute__((aligned(1), may_alias));

static uint32_t index_size(uint32_t bits)
{
	return (uint32_t)sizeof(struct index_slot) << bits;
}

static struct index_slot *index_slots(const struct unit *unit, uint32_t at)
{
	return (struct index_slot *)(unit->cache->memory.view + at);
}

static void publish_locator(const struct unit *unit)
{
	union unit_locator locator = { 0 };

	locator.code_page = unit->place.code_at / PAGE_BYTES & 0xffffff;
	locator.index_page = unit->index_at / PAGE_BYTES & 0xffffff;
	locator.index_bits = (uint16_t)unit->index_bits;
	__atomic_store_n((uint64_t *)(unit->cache->memory.view + unit->locator_at), locator.word,
			 __ATOMIC_RELEASE);
}

static bool take_place(struct unit *unit, uint32_t capacity)
{
	struct code_cache *cache = unit->cache;
	uint32_t sites = cache->flavour & FLAVOUR_TREE ? capacity / CODE_PER_SITE : 0;
	uint32_t at = sites < INT32_MAX - cache->sites_used ? cache_allocate(cache, capacity) : 0;

	if (!at)
		return false;
	unit->place = (struct placement){ unit, at, capacity, cache->sites_used, sites };
	unit->code = cache->memory.view + at;
	cache->sites_used += sites;
	vec_push(&cache->placements, unit->place);
	return true;
}

struct unit *unit_create(struct code_cache *cache, const struct unit_identity *identity,
			 uint64_t base, uint32_t capacity)
{
	struct unit *unit = xmalloc(sizeof *unit);

	*unit = (struct unit){ .cache = cache,
			       .of_file = identity,
			       .base = base,
			       .size = FIRST_CODE,
			       .index_bits = FIRST_INDEX_BITS };
	if (identity)
		unit->identity = *identity;
	unit->locator_at = cache_allocate(cache, PAGE_BYTES);
	unit->index_at = cache_allocate(cache, index_size(unit->index_bits));
	if (!unit->locator_at || !unit->index_at || !take_place(unit, capacity)) {
		unit_destroy(unit);
		return NULL;
	}
	publish_locator(unit);
	return unit;
}

void unit_destroy(struct unit *unit)
{
	struct code_cache *cache = unit->cache;
	size_t kept = 0;

	vec_each(place, &cache->placements) {
		if (place->unit == unit)
			cache_free(cache, place->code_at, place->code_capacity);
		else
			cache->placements.items[kept++] = *place;
	}
	cache->placements.count = kept;
	cache_free(cache, unit->locator_at, PAGE_BYTES);
	cache_free(cache, unit->index_at, index_size(unit->index_bits));
	map_deinit(&unit->labels);
	vec_free(&unit->links);
	vec_free(&unit->relocations);
	vec_free(&unit->marks);
	vec_free(&unit->sites);
	vec_free(&unit->blocks);
	free(unit);
}

bool unit_has_room(const struct unit *unit, uint32_t size)
{
	if (unit->place.site_capacity &&
	    unit->sites.count + size / CODE_PER_SITE * 2 > unit->place.site_capacity)
		return false;
	return unit->size + size <= unit->place.code_capacity;
}

void unit_relocate(const struct unit *unit, uint8_t *code, int64_t code_shift, int64_t guest_shift,
		   int64_t site_shift)
{
	const int64_t shifts[] = {
		[RELOCATE_REGION] = -code_shift,
		[RELOCATE_GUEST] = guest_shift,
		[RELOCATE_GUEST_NEGATED] = -guest_shift,
		[RELOCATE_GUEST_LOW] = guest_shift,
		[RELOCATE_GUEST_LOW_NEGATED] = -guest_shift,
		[RELOCATE_SITE] = site_shift,
	};

	vec_each(relocation, &unit->relocations) {
		unsigned kind = *relocation % (1 << RELOCATION_KIND_BITS);
		uint8_t *field = code + (*relocation >> RELOCATION_KIND_BITS);

		if (kind == RELOCATE_GUEST || kind == RELOCATE_GUEST_NEGATED)
			*(unaligned_u64 *)field += (uint64_t)shifts[kind];
		else
			*(unaligned_u32 *)field += (uint32_t)shifts[kind];
	}
}

bool unit_grow(struct unit *unit)
{
	struct cache_header *header = (struct cache_header *)unit->cache->memory.view;
	const struct placement old = unit->place;
	const uint8_t *old_code = unit->code;

	if (old.code_capacity >= CAPACITY_MAX ||
	    !take_place(unit, MIN(old.code_capacity * GROWTH, CAPACITY_MAX)))
		return false;
	memcpy(unit->code, old_code, unit->size);
	unit_relocate(unit, unit->code, (int64_t)unit->place.code_at - old.code_at, 0,
		      (int64_t)unit->place.first_site - old.first_site);
	publish_locator(unit);
	__atomic_add_fetch(&header->moves, 1, __ATOMIC_RELEASE);
	return true;
}

uint32_t unit_label(const struct unit *unit, uint64_t pc, enum runtime_entry arrival)
{
	uint64_t label = map_get(&unit->labels, index_key(pc - unit->base, arrival));

	return label & 1 ? (uint32_t)(label >> 1) : 0;
}

static uint32_t first_link(const struct unit *unit, uint64_t pc)
{
	uint64_t label = map_get(&unit->labels, index_key(pc - unit->base, ENTRY_DIRECT));

	return label & 1 ? 0 : (uint32_t)(label >> 1);
}

bool unit_awaits(const struct unit *unit, uint64_t pc, uint32_t *stub)
{
	uint32_t link = first_link(unit, pc);

	if (link)
		*stub = unit->links.items[link - 1].stub;
	return link;
}

void unit_await(struct unit *unit, uint64_t pc, uint32_t displacement_at, uint32_t stub)
{
	vec_push(&unit->links, (struct link){ displacement_at, stub, first_link(unit, pc) });
	map_set(&unit->labels, index_key(pc - unit->base, ENTRY_DIRECT), unit->links.count << 1);
	unit_patch(unit, displacement_at, stub);
}

void unit_define(struct unit *unit, uint64_t pc, enum runtime_entry arrival, uint32_t code)
{
	uint32_t link = arrival == ENTRY_DIRECT ? first_link(unit, pc) : 0;

	for (; link; link = unit->links.items[link - 1].next)
		unit_patch(unit, unit->links.items[link - 1].displacement_at, code);
	map_set(&unit->labels, index_key(pc - unit->base, arrival), (uint64_t)code << 1 | 1);
}

static bool insert(struct index_slot *slots, uint32_t bits, uint64_t key, uint64_t code)
{
	struct index_slot *slot = &slots[index_find(slots, bits, key)];
	bool is_new = !slot->code;

	slot->key = key;
	__atomic_store_n(&slot->code, code, __ATOMIC_RELEASE);
	return is_new;
}

/* A file's old index stays as it is, since another process may be in the middle of a search. */
static bool grow_index(struct unit *unit)
{
	uint32_t bits = unit->index_bits + 1, at = cache_allocate(unit->cache, index_size(bits));
	const struct index_slot *old = index_slots(unit, unit->index_at);

	if (!at)
		return false;
	for (uint32_t i = 0; i < 1U << unit->index_bits; i++)
		if (old[i].code)
			insert(index_slots(unit, at), bits, old[i].key, old[i].code);
	if (!unit->of_file)
		cache_free(unit->cache, unit->index_at, index_size(unit->index_bits));
	unit->index_at = at;
	unit->index_bits = bits;
	publish_locator(unit);
	return true;
}

bool unit_publish(struct unit *unit, uint64_t pc, enum runtime_entry arrival, uint32_t code)
{
	if (unit->index_count >= (2U << unit->index_bits) / 3 && !grow_index(unit))
		return false;
	unit->index_count += insert(index_slots(unit, unit->index_at), unit->index_bits,
				    index_key(pc - unit->base, arrival), code);
	return true;
}

void unit_patch(struct unit *unit, uint32_t displacement_at, int64_t target)
{
	__atomic_thread_fence(__ATOMIC_RELEASE);
	*(volatile unaligned_u32 *)(unit->code + displacement_at) =
		(uint32_t)(target - displacement_at - (int64_t)sizeof(uint32_t));
}

const struct mark *unit_mark_at(const struct unit *unit, uint32_t offset)
{
	size_t low = 0, high = unit->marks.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (unit->marks.items[middle].code <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &unit->marks.items[low - 1] : NULL;
}

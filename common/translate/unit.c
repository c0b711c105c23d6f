/* A unit's placement in the cache, its labels, and its relocation. */
#include "common/translate/unit.h"

#include <limits.h>
#include <string.h>

enum {
	FIRST_CODE = 16, /* so that no offset is 0 */
	CODE_PER_SITE = 64,
	FIRST_INDEX_BITS = 10,
	GROWTH = 4,
	CAPACITY_MAX = 256 << 20,
	SPARE_FRACTION = 4,
	COPY_PIECE = 64 << 10,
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

	locator.code_page = unit->placement.code_at / PAGE_BYTES & 0xffffff;
	locator.index_page = unit->index_at / PAGE_BYTES & 0xffffff;
	locator.index_bits = (uint16_t)unit->index_bits;
	__atomic_store_n((uint64_t *)(unit->cache->memory.view + unit->locator_at), locator.word,
			 __ATOMIC_RELEASE);
}

static bool take_placement(struct unit *unit, uint32_t capacity)
{
	struct code_cache *cache = unit->cache;
	uint32_t sites = unit->mapping.flavour & (FLAVOUR_TREE | FLAVOUR_FLOW)
				 ? capacity / CODE_PER_SITE
				 : 0;
	uint32_t at = sites < INT32_MAX - cache->sites_used ? cache_allocate(cache, capacity) : 0;

	if (!at)
		return false;
	unit->placement = (struct placement){ unit, at, capacity, cache->sites_used, sites };
	unit->code = cache->memory.view + at;
	cache->sites_used += sites;
	vec_push(&cache->placements, unit->placement);
	return true;
}

static struct unit *make_unit(struct code_cache *cache, const struct unit_mapping *mapping,
			      uint32_t capacity, uint32_t index_bits)
{
	struct unit *unit = xmalloc(sizeof *unit);

	*unit = (struct unit){ .cache = cache,
			       .of_file = mapping->origin,
			       .mapping = *mapping,
			       .size = FIRST_CODE,
			       .index_bits = index_bits };
	unit->locator_at = cache_allocate(cache, PAGE_BYTES);
	unit->index_at = cache_allocate(cache, index_size(index_bits));
	unit->index = index_slots(unit, unit->index_at);
	if (!unit->locator_at || !unit->index_at || !take_placement(unit, capacity)) {
		unit_destroy(unit);
		return NULL;
	}
	publish_locator(unit);
	return unit;
}

struct unit *unit_create(struct code_cache *cache, const struct unit_mapping *mapping,
			 uint32_t capacity)
{
	return make_unit(cache, mapping, capacity, FIRST_INDEX_BITS);
}

static void relocate(uint8_t *field, unsigned kind, const int64_t *shifts)
{
	if (kind == RELOCATE_GUEST || kind == RELOCATE_GUEST_NEGATED)
		*(unaligned_u64 *)field += (uint64_t)shifts[kind];
	else
		*(unaligned_u32 *)field += (uint32_t)shifts[kind];
}

/* Fills the unit's placement with the model's code, adjusted piece by piece. Writing to the cache
 * as a file spares a page fault for each page. */
static void copy_code(struct unit *unit, const struct unit *model)
{
	const int64_t guest_shift = (int64_t)(unit->mapping.base - model->mapping.base);
	const int64_t shifts[] = {
		[RELOCATE_REGION] = (int64_t)model->placement.code_at - unit->placement.code_at,
		[RELOCATE_GUEST] = guest_shift,
		[RELOCATE_GUEST_NEGATED] = -guest_shift,
		[RELOCATE_GUEST_LOW] = guest_shift,
		[RELOCATE_GUEST_LOW_NEGATED] = -guest_shift,
		[RELOCATE_SITE] = (int64_t)unit->placement.first_site - model->placement.first_site,
	};
	const uint32_t *relocations = model->relocations.items;
	uint8_t piece[COPY_PIECE + sizeof(uint64_t)];
	const size_t huge =
		ALIGN_DOWN(MIN(model->size + HUGE_PAGE_BYTES / 2, unit->placement.code_capacity),
			   HUGE_PAGE_BYTES);
	size_t next = 0;

	shared_memory_use_huge_pages(&unit->cache->memory, unit->placement.code_at, huge);
	for (uint32_t start = 0; start < model->size; start += COPY_PIECE) {
		/* A field may reach past the end of a piece, into the start of the next. */
		const uint32_t carried = start ? MIN(sizeof(uint64_t), model->size - start) : 0;

		memcpy(piece, piece + COPY_PIECE, carried);
		memcpy(piece + carried, model->code + start + carried,
		       MIN(model->size - start, sizeof piece) - carried);
		for (; next < model->relocations.count; next++) {
			const uint32_t at = (relocations[next] >> RELOCATION_KIND_BITS) - start;

			if (at >= COPY_PIECE)
				break;
			relocate(piece + at, relocations[next] % (1 << RELOCATION_KIND_BITS),
				 shifts);
		}
		shared_memory_write(&unit->cache->memory, unit->placement.code_at + start, piece,
				    MIN(model->size - start, COPY_PIECE));
	}
}

static void stop_borrowing(struct unit *unit)
{
	map_copy(&unit->labels, &unit->labels);
	vec_copy(&unit->links, &unit->links);
	vec_copy(&unit->relocations, &unit->relocations);
	vec_copy(&unit->marks, &unit->marks);
	vec_copy(&unit->sites, &unit->sites);
	unit->borrows = false;
}

struct unit *unit_copy(struct code_cache *cache, const struct unit_mapping *mapping,
		       uint32_t capacity, const struct unit *model)
{
	const uint64_t needed = MAX(model->size, model->sites.count * CODE_PER_SITE);

	while (capacity < needed + needed / SPARE_FRACTION && capacity < CAPACITY_MAX)
		capacity *= 2;

	struct unit *unit =
		capacity < needed ? NULL : make_unit(cache, mapping, capacity, model->index_bits);

	if (!unit)
		return NULL;
	copy_code(unit, model);
	shared_memory_write(&cache->memory, unit->index_at, model->index,
			    index_size(model->index_bits));
	unit->size = model->size;
	unit->index_count = model->index_count;
	unit->labels = model->labels;
	vec_borrow(&unit->links, &model->links);
	vec_borrow(&unit->relocations, &model->relocations);
	vec_borrow(&unit->marks, &model->marks);
	vec_borrow(&unit->sites, &model->sites);
	unit->borrows = true;
	if (!model->borrows)
		stop_borrowing(unit);
	return unit;
}

static void note_labelled(struct unit *unit, uint64_t offset)
{
	if (offset < unit->mapping.size)
		unit->labelled[offset / CHAR_BIT] |= (uint8_t)(1 << offset % CHAR_BIT);
}

void unit_prepare(struct unit *unit)
{
	if (!unit->of_file || unit->labelled)
		return;
	if (unit->borrows)
		stop_borrowing(unit);
	unit->labelled = xcalloc(unit->mapping.size / CHAR_BIT + 1, 1);
	for (size_t i = 0; i < unit->labels.capacity; i++)
		if (unit->labels.slots[i].value)
			note_labelled(unit, unit->labels.slots[i].key >> INDEX_ARRIVAL_BITS);
}

void unit_destroy(struct unit *unit)
{
	struct code_cache *cache = unit->cache;
	size_t kept = 0;

	vec_each(placement, &cache->placements) {
		if (placement->unit == unit)
			cache_free(cache, placement->code_at, placement->code_capacity);
		else
			cache->placements.items[kept++] = *placement;
	}
	cache->placements.count = kept;
	cache_free(cache, unit->locator_at, PAGE_BYTES);
	cache_free(cache, unit->index_at, index_size(unit->index_bits));
	if (!unit->borrows) {
		map_deinit(&unit->labels);
		vec_free(&unit->links);
		vec_free(&unit->relocations);
		vec_free(&unit->marks);
		vec_free(&unit->sites);
	}
	free(unit->labelled);
	free(unit->bindings);
	map_deinit(&unit->not_inlined);
	vec_free(&unit->far_jumps);
	vec_free(&unit->blocks);
	vec_free(&unit->originals);
	vec_free(&unit->asked);
	free(unit);
}

bool unit_has_room(const struct unit *unit, uint32_t size)
{
	if (unit->placement.site_capacity &&
	    unit->sites.count + size / CODE_PER_SITE * 2 > unit->placement.site_capacity)
		return false;
	return unit->size + size <= unit->placement.code_capacity;
}

bool unit_grow(struct unit *unit)
{
	struct cache_header *header = (struct cache_header *)unit->cache->memory.view;
	const struct unit old = *unit;

	if (old.placement.code_capacity >= CAPACITY_MAX ||
	    !take_placement(unit, MIN(old.placement.code_capacity * GROWTH, CAPACITY_MAX)))
		return false;
	copy_code(unit, &old);
	publish_locator(unit);
	__atomic_add_fetch(&header->moves, 1, __ATOMIC_RELEASE);
	return true;
}

static uint64_t get_label(const struct unit *unit, uint64_t pc, enum runtime_entry arrival)
{
	const uint64_t offset = pc - unit->mapping.base;

	if (unit->labelled && offset < unit->mapping.size &&
	    !(unit->labelled[offset / CHAR_BIT] >> offset % CHAR_BIT & 1))
		return 0;
	return map_get(&unit->labels, index_key(offset, arrival));
}

static void set_label(struct unit *unit, uint64_t pc, enum runtime_entry arrival, uint64_t label)
{
	note_labelled(unit, pc - unit->mapping.base);
	map_set(&unit->labels, index_key(pc - unit->mapping.base, arrival), label);
}

uint32_t unit_label(const struct unit *unit, uint64_t pc, enum runtime_entry arrival)
{
	uint64_t label = get_label(unit, pc, arrival);

	return label & 1 ? (uint32_t)(label >> 1) : 0;
}

static uint32_t first_link(const struct unit *unit, uint64_t pc)
{
	uint64_t label = get_label(unit, pc, ENTRY_DIRECT);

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
	set_label(unit, pc, ENTRY_DIRECT, unit->links.count << 1);
	unit_patch(unit, displacement_at, stub);
}

void unit_define(struct unit *unit, uint64_t pc, enum runtime_entry arrival, uint32_t code)
{
	uint32_t link = arrival == ENTRY_DIRECT ? first_link(unit, pc) : 0;

	for (; link; link = unit->links.items[link - 1].next)
		unit_patch(unit, unit->links.items[link - 1].displacement_at, code);
	set_label(unit, pc, arrival, (uint64_t)code << 1 | 1);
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
	const struct index_slot *old = unit->index;

	if (!at)
		return false;
	for (uint32_t i = 0; i < 1U << unit->index_bits; i++)
		if (old[i].code)
			insert(index_slots(unit, at), bits, old[i].key, old[i].code);
	if (!unit->of_file)
		cache_free(unit->cache, unit->index_at, index_size(unit->index_bits));
	unit->index_at = at;
	unit->index = index_slots(unit, at);
	unit->index_bits = bits;
	publish_locator(unit);
	return true;
}

bool unit_publish(struct unit *unit, uint64_t pc, enum runtime_entry arrival, uint32_t code)
{
	if (unit->index_count >= (2U << unit->index_bits) / 3 && !grow_index(unit))
		return false;
	unit->index_count += insert(unit->index, unit->index_bits,
				    index_key(pc - unit->mapping.base, arrival), code);
	return true;
}

bool unit_is_published(const struct unit *unit, uint64_t pc, enum runtime_entry arrival)
{
	const uint64_t key = index_key(pc - unit->mapping.base, arrival);

	return unit->index[index_find(unit->index, unit->index_bits, key)].code;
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

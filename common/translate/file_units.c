/* Finds, copies and merges the units of files. */
#include "common/translate/file_units.h"

#include "common/translate/saved.h"

enum {
	CAPACITY_MIN = 256 << 10,
	FIRST_CAPACITY_MAX = 16 << 20,
	EXPANSION = 3,
	FIRST_SHARE_OF_CACHE = 16,
	MODEL_SHARE_OF_CACHE = 8,
};

/* Whether a translation of one can be relocated to serve the other. */
static bool are_akin(const struct unit_mapping *a, const struct unit_mapping *b)
{
	return a->origin->file == b->origin->file && a->offset == b->offset && a->size == b->size &&
	       a->flavour == b->flavour && a->spots == b->spots &&
	       (!a->spots || a->origin == b->origin) &&
	       (a->base == b->base || !(mapping_is_low(a) || mapping_is_low(b)));
}

static struct unit *largest_akin(const struct code_cache *cache, const struct unit_mapping *mapping)
{
	struct unit *largest = NULL;

	vec_each(unit, &cache->file_units)
		if (are_akin(&(*unit)->mapping, mapping) &&
		    (!largest || (*unit)->size > largest->size))
			largest = *unit;
	return largest;
}

static const struct unit *find_model(struct code_cache *cache, const struct unit_mapping *mapping)
{
	const struct unit *model = largest_akin(cache, mapping);
	struct saved_unit *saved = model ? NULL : saved_unit_open(mapping);

	if (!saved)
		return model;
	vec_push(&cache->saved, saved);
	return &saved->unit;
}

static struct unit *create(struct code_cache *cache, const struct unit_mapping *mapping)
{
	const uint32_t capacity =
		(uint32_t)MIN(ALIGN_UP(mapping->size * EXPANSION, CAPACITY_MIN),
			      MIN(FIRST_CAPACITY_MAX, cache->memory.size / FIRST_SHARE_OF_CACHE));
	const struct unit *model = find_model(cache, mapping);

	if (model && model->size <= cache->memory.size / MODEL_SHARE_OF_CACHE)
		return unit_copy(cache, mapping, capacity, model);
	return unit_create(cache, mapping, capacity);
}

/* One file under two names has two units, since what a site means includes the module's name. */
struct unit *file_units_get(struct code_cache *cache, const struct unit_mapping *mapping)
{
	vec_each(unit, &cache->file_units) {
		const struct unit_mapping *its = &(*unit)->mapping;

		if (its->origin == mapping->origin && its->base == mapping->base &&
		    are_akin(its, mapping))
			return *unit;
	}

	struct unit *unit = create(cache, mapping);

	if (unit)
		vec_push(&cache->file_units, unit);
	return unit;
}

bool file_unit_make_room(struct unit *unit)
{
	return unit_has_room(unit, TRANSLATION_ROOM) || unit_grow(unit);
}

struct code_source file_unit_source(const struct unit *unit)
{
	const struct unit_mapping *mapping = &unit->mapping;

	return (struct code_source){ .start = mapping->base,
				     .end = mapping->base + mapping->size,
				     .bytes = mapping->origin->file->bytes + mapping->offset,
				     .origin = mapping->origin,
				     .bias = mapping->bias };
}

/* Translates what another unit was asked for. Returns false if the cache is full. */
static bool learn_from(struct unit *unit, const struct unit *other)
{
	const struct code_source source = file_unit_source(unit);
	uint32_t code;

	vec_each(key, &other->asked)
		if (!file_unit_make_room(unit) ||
		    translate(unit, &source, source.start + (*key >> INDEX_ARRIVAL_BITS),
			      *key % (1 << INDEX_ARRIVAL_BITS), &code) == TRANSLATE_CACHE_FULL)
			return false;
	return true;
}

/* Programs load one library at different bases, and each uses its own part of it. */
static bool learn_from_kin(const struct code_cache *cache, struct unit *unit)
{
	vec_each(other, &cache->file_units)
		if (*other != unit && are_akin(&(*other)->mapping, &unit->mapping) &&
		    !learn_from(unit, *other))
			return false;
	return true;
}

static void save_additions(const struct code_cache *cache)
{
	bool has_saved = false;

	vec_each(unit, &cache->file_units) {
		struct unit *largest = largest_akin(cache, &(*unit)->mapping);

		if (largest && largest == *unit && !largest->mapping.spots &&
		    learn_from_kin(cache, largest) && largest->asked.count) {
			saved_unit_write(largest);
			has_saved = true;
		}
	}
	if (has_saved)
		saved_units_trim();
}

void file_units_forget_spots(struct code_cache *cache, const struct code_spots *spots)
{
	size_t kept = 0;

	vec_each(unit, &cache->file_units) {
		if ((*unit)->mapping.spots == spots->serial)
			unit_destroy(*unit);
		else
			cache->file_units.items[kept++] = *unit;
	}
	cache->file_units.count = kept;
}

void file_units_finish(struct code_cache *cache)
{
	if (saved_units_are_kept())
		save_additions(cache);
	vec_each(unit, &cache->file_units)
		unit_destroy(*unit);
	vec_each(saved, &cache->saved)
		saved_unit_close(*saved);
	vec_free(&cache->file_units);
	vec_free(&cache->saved);
}

/* Which of a JIT's entries held an address at a given time. */
#include "common/symbols/jit_map.h"

#include <string.h>

enum {
	BUCKET_BITS = 14,
	ALTERNATIVES_MAX = 4,
};

typedef VEC(const struct jit_code *) bucket;

static void add_to_bucket(struct jit_map *map, uint64_t key, const struct jit_code *code)
{
	bucket *codes = map_get_pointer(&map->buckets, key);

	if (!codes) {
		codes = xcalloc(1, sizeof *codes);
		map_set_pointer(&map->buckets, key, codes);
	}
	vec_push(codes, code);
}

void jit_map_finish(struct jit_map *map)
{
	const struct jit_text *perf = &map->texts[JIT_LOG_PERF_MAP];
	const bool is_prompt = perf->writes > 1 && !perf->is_buffered;

	vec_each(code, &map->codes) {
		if (is_prompt && code->kind == JIT_FUNCTION)
			code->since = code->until;
		for (uint64_t key = code->start >> BUCKET_BITS;
		     key <= (code->end - 1) >> BUCKET_BITS; key++)
			add_to_bucket(map, key, code);
	}
}

void jit_map_deinit(struct jit_map *map)
{
	for (size_t i = 0; i < map->buckets.capacity; i++) {
		bucket *codes = (void *)(uintptr_t)map->buckets.slots[i].value;

		if (codes)
			vec_free(codes);
		free(codes);
	}
	map_deinit(&map->buckets);
	vec_each(code, &map->codes) {
		free(code->name);
		free(code->src);
	}
	vec_free(&map->codes);
	vec_each(position, &map->positions)
		free(*position);
	vec_free(&map->positions);
	map_deinit(&map->guards);
	for (size_t i = 0; i < COUNT_OF(map->texts); i++)
		vec_free(&map->texts[i].line);
}

static bool overlap(const struct jit_code *a, const struct jit_code *b)
{
	return a->start < b->end && b->start < a->end;
}

/* What the entries say of one address at one time. */
struct candidates {
	const struct jit_code *present[ALTERNATIVES_MAX], *later;
	size_t count;
	bool has_more;
	uint64_t expiry;
};

static void add_candidate(struct candidates *found, const struct jit_code *code)
{
	for (size_t i = 0; i < found->count; i++)
		if (!strcmp(found->present[i]->name, code->name))
			return;
	if (found->count < ALTERNATIVES_MAX)
		found->present[found->count++] = code;
	else
		found->has_more = true;
}

static void consider(struct candidates *found, const struct jit_code *code, uint64_t address,
		     uint64_t when)
{
	const bool covers = code->start <= address && address < code->end;

	/* Code of which any part was overwritten is gone. */
	if (!covers && !(found->count && overlap(found->present[0], code)))
		return;
	if (code->until <= when) {
		found->count = 0;
		found->has_more = false;
	} else {
		found->expiry = MIN(found->expiry, code->since > when ? code->since : code->until);
	}
	if (covers && code->since <= when)
		add_candidate(found, code);
	else if (covers && !found->later)
		found->later = code;
}

static char *join_names(const struct candidates *found)
{
	char *joined = xstrdup(found->present[0]->name);

	for (size_t i = 1; i < found->count + found->has_more; i++) {
		AUTO_FREE char *before = joined;

		joined = xasprintf("%s or %s", before,
				   i < found->count ? found->present[i]->name : "others");
	}
	return joined;
}

struct jit_name jit_map_name(const struct jit_map *map, uint64_t address, uint64_t when)
{
	const bucket *codes = map_get_pointer(&map->buckets, address >> BUCKET_BITS);
	struct candidates found = { .expiry = UINT64_MAX };

	for (size_t i = 0; codes && i < codes->count; i++)
		consider(&found, codes->items[i], address, when);

	struct jit_name name = { .expiry = found.expiry };

	if (found.count) {
		name.name = join_names(&found);
		name.start = found.present[0]->start;
		name.src = found.count == 1 ? found.present[0]->src : NULL;
	} else if (found.later) {
		name.name = xasprintf("%s?", found.later->name);
		name.start = found.later->start;
		name.src = found.later->src;
		name.is_early = true;
	}
	return name;
}

/* Finds the parts in which two runs' Python objects differ. */
#include "common/base/hash.h"
#include "common/python/attributes.h"
#include "common/python/types.h"
#include "replayer/cause/trail/private.h"
#include "replayer/state/python/values.h"

#include <stdlib.h>
#include <string.h>

enum {
	PARTS_MAX = 3,
	ITEMS_MAX = 1 << 16,   /* of one container */
	DIGESTS_MAX = 1 << 17, /* of all */
	PAIRS_MAX = 64,
	PAYLOAD_MAX = 1 << 24,
};

enum shape {
	SHAPE_WHOLE,
	SHAPE_SEQUENCE,
	SHAPE_SET,
	SHAPE_MAPPING,
	SHAPE_INSTANCE,
};

struct comparer {
	const struct python_process *const *pythons;
	object_pair_list waiting;
	size_t digests;
};

static enum shape shape_of(const struct python_process *python, uint64_t object)
{
	const enum python_kind kind = python_kind_of(&python->reader, object);

	if (kind == PYTHON_IS_LIST || kind == PYTHON_IS_TUPLE || kind == PYTHON_IS_DEQUE)
		return SHAPE_SEQUENCE;
	if (kind == PYTHON_IS_SET || kind == PYTHON_IS_FROZEN_SET)
		return SHAPE_SET;
	if (kind >= PYTHON_IS_ORDERED_DICT && kind <= PYTHON_IS_FROZEN_DICT)
		return SHAPE_MAPPING;
	return kind == PYTHON_IS_OTHER ? SHAPE_INSTANCE : SHAPE_WHOLE;
}

/* A hash of all of a number or a text, and of what the repr shows of anything else. */
static uint64_t digest(struct comparer *comparer, enum side side, uint64_t object)
{
	const struct python_process *python = comparer->pythons[side];
	AUTO_FREE char *text = python_value_repr(python, object);
	const uint64_t shown = hash_64(text, strlen(text), 0);
	uint64_t address, size;

	comparer->digests++;
	if (!python_object_payload(python, object, &address, &size) ||
	    size < PYTHON_VALUE_WIDTH / 2)
		return shown;

	AUTO_FREE char *bytes = xmalloc(size = MIN(size, PAYLOAD_MAX));

	python_read(&python->reader, address, bytes, size);
	return hash_64(bytes, size, shown);
}

static bool are_alike(struct comparer *comparer, const struct python_item *a,
		      const struct python_item *b)
{
	return comparer->digests > DIGESTS_MAX ||
	       digest(comparer, SIDE_A, a->object) == digest(comparer, SIDE_B, b->object);
}

/* Either may be NULL. */
static void add_pair(struct comparer *comparer, const struct python_item *a,
		     const struct python_item *b, unsigned doubt)
{
	if (comparer->waiting.count < PAIRS_MAX)
		vec_push(&comparer->waiting,
			 (struct object_pair){ { a ? a->object : 0, b ? b->object : 0 },
					       { a ? a->slot : 0, b ? b->slot : 0 },
					       doubt });
}

static void compare_in_order(struct comparer *comparer, const struct python_items items[SIDES],
			     unsigned doubt)
{
	const struct python_item *a = items[SIDE_A].items, *b = items[SIDE_B].items;
	size_t first = 0, in_a = items[SIDE_A].count, in_b = items[SIDE_B].count;

	while (first < MIN(in_a, in_b) && are_alike(comparer, &a[first], &b[first]))
		first++;
	while (first < MIN(in_a, in_b) && are_alike(comparer, &a[in_a - 1], &b[in_b - 1])) {
		in_a--;
		in_b--;
	}
	if (first < MAX(in_a, in_b))
		add_pair(comparer, first < in_a ? &a[first] : NULL, first < in_b ? &b[first] : NULL,
			 doubt);
	for (size_t i = first + 1; in_a == in_b && i < in_a && comparer->waiting.count < PAIRS_MAX;
	     i++)
		if (!are_alike(comparer, &a[i], &b[i]))
			add_pair(comparer, &a[i], &b[i], doubt);
}

/* The members of a set are their own keys. */
static void compare_by_key(struct comparer *comparer, const struct python_items items[SIDES],
			   unsigned doubt)
{
	struct map in_a = { 0 };

	vec_each(a, &items[SIDE_A])
		map_set_pointer(&in_a, digest(comparer, SIDE_A, a->key ? a->key : a->object), a);
	vec_each(b, &items[SIDE_B]) {
		const uint64_t key = digest(comparer, SIDE_B, b->key ? b->key : b->object);
		const struct python_item *a = map_get_pointer(&in_a, key);

		map_set(&in_a, key, 0);
		if (!a || (b->key && !are_alike(comparer, a, b)))
			add_pair(comparer, a, b, doubt);
	}
	vec_each(a, &items[SIDE_A])
		if (in_a.count &&
		    map_get(&in_a, digest(comparer, SIDE_A, a->key ? a->key : a->object)))
			add_pair(comparer, a, NULL, doubt);
	map_deinit(&in_a);
}

/* Returns whether it has found parts that differ. */
static bool open_pair(struct comparer *comparer, struct object_pair pair, enum shape shape)
{
	const size_t before = comparer->waiting.count;
	struct python_items items[SIDES];

	for (enum side side = 0; side < SIDES; side++) {
		const struct python_process *python = comparer->pythons[side];

		items[side] = shape == SHAPE_INSTANCE
				      ? python_instance_items(&python->reader, pair.objects[side],
							      ITEMS_MAX)
				      : python_object_items(python, pair.objects[side], ITEMS_MAX);
	}
	if (shape != SHAPE_SEQUENCE)
		compare_by_key(comparer, items,
			       pair.doubt + (shape == SHAPE_INSTANCE ? DOUBT_OPERAND : 0));
	if (comparer->waiting.count == before && shape != SHAPE_INSTANCE)
		compare_in_order(comparer, items, pair.doubt);
	vec_free(&items[SIDE_A]);
	vec_free(&items[SIDE_B]);
	return comparer->waiting.count > before;
}

void objects_compare(const struct python_process *const pythons[SIDES], struct object_pair whole,
		     object_pair_list *parts)
{
	struct comparer comparer = { .pythons = pythons };
	const size_t limit = parts->count + PARTS_MAX;

	vec_push(&comparer.waiting, whole);
	for (size_t i = 0; i < comparer.waiting.count && parts->count < limit; i++) {
		const struct object_pair pair = comparer.waiting.items[i];
		const uint64_t a = pair.objects[SIDE_A], b = pair.objects[SIDE_B];
		const enum shape shape = a && b ? shape_of(pythons[SIDE_A], a) : SHAPE_WHOLE;

		if (shape != SHAPE_WHOLE && shape == shape_of(pythons[SIDE_B], b) &&
		    open_pair(&comparer, pair, shape))
			continue;
		if (!a || !b || digest(&comparer, SIDE_A, a) != digest(&comparer, SIDE_B, b))
			vec_push(parts, pair);
	}
	vec_free(&comparer.waiting);
}

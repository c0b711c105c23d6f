/* Reads the items of CPython's lists, tuples, deques, sets and dicts. */
#include "common/python/containers.h"

#include "common/base/macros.h"
#include "common/python/scalars.h"

enum {
	GAP_MAX = 1 << 16, /* empty entries that a walk passes beyond four for each item */
	PROBES_MAX = 256,

	SET_ENTRY_SIZE = 16, /* a key, and its hash */

	/* After a deque's header. Each block has a link, its items, and the link to the next. */
	DEQUE_FIRST_BLOCK = 8,
	DEQUE_FIRST_INDEX = 24,
	DEQUE_BLOCK_ITEMS = 64,

	/* In a node of an OrderedDict, after its key. */
	NODE_HASH_AT = 8,
	NODE_NEXT_AT = 16,

	/* In a dict's keys. */
	KEYS_SIZE_AT = 8, /* from 3.11, its logarithm */
	KEYS_KIND_AT = 10,
	KEYS_COUNT_AT = 24, /* a word later before 3.11. The indices follow it. */
	KEYS_SIZE_BITS = 63,
	INDEX_EMPTY = -1,
	PERTURB_SHIFT = 5,

	/* In split values, from 3.13. Before, the count and the order lie in front of them. */
	VALUES_COUNT_AT = 1,
	VALUES_ITEMS_AT = 8,
	VALUES_COUNT_BEFORE = 2,
};

struct walk {
	const struct python_reader *reader;
	size_t limit;
	struct python_items items;
};

/* A hash table of indices into an array of entries, each of which ends with a key and a value. */
struct table {
	uint64_t indices, size;
	uint8_t index_width;
	uint64_t first_key, entry_count;
	uint8_t entry_size;
	uint64_t split; /* the PyDictValues of a dict that shares its keys; else 0 */
};

/* False once the walk has enough. */
static bool add(struct walk *walk, uint64_t key, uint64_t slot)
{
	if (walk->items.count >= walk->limit) {
		walk->items.is_cut = true;
		return false;
	}
	vec_push(&walk->items,
		 (struct python_item){ key, python_read_word(walk->reader, slot), slot });
	return true;
}

/* Whether to look at one more entry of a table that has `total` items. */
static bool goes_on(struct walk *walk, uint64_t entry, uint64_t total)
{
	if (walk->items.count >= total)
		return false;
	walk->items.is_cut =
		walk->items.count >= walk->limit || entry > GAP_MAX + 4 * walk->items.count;
	return !walk->items.is_cut;
}

uint64_t python_sequence_slot(const struct python_reader *reader, uint64_t object, uint64_t index)
{
	if (index >= python_object_size(reader, object))
		return 0;
	if (python_has_flag(reader, object, PYTHON_TYPE_TUPLE))
		return object + python_value_layout_of(reader->layout)->tuple_items +
		       index * PYTHON_WORD;
	if (python_has_flag(reader, object, PYTHON_TYPE_LIST))
		return python_field(reader, object, PYTHON_LIST_ITEMS) + index * PYTHON_WORD;
	return 0;
}

static void walk_sequence(struct walk *walk, uint64_t object)
{
	const uint64_t first = python_sequence_slot(walk->reader, object, 0);
	const uint64_t count = python_object_size(walk->reader, object);

	for (uint64_t i = 0; first && i < count && add(walk, 0, first + i * PYTHON_WORD); i++)
		continue;
}

static void walk_deque(struct walk *walk, uint64_t deque)
{
	uint64_t block = python_field(walk->reader, deque, DEQUE_FIRST_BLOCK);
	uint64_t index = python_field(walk->reader, deque, DEQUE_FIRST_INDEX);

	for (uint64_t left = python_object_size(walk->reader, deque); left; left--) {
		if (index >= DEQUE_BLOCK_ITEMS) {
			block = python_read_word(walk->reader,
						 block + (DEQUE_BLOCK_ITEMS + 1) * PYTHON_WORD);
			index = 0;
		}
		if (!add(walk, 0, block + ++index * PYTHON_WORD))
			break;
	}
}

/* An entry whose item was removed has the hash -1. */
static void walk_set(struct walk *walk, uint64_t set)
{
	const struct python_reader *reader = walk->reader;
	const uint64_t table = python_field(reader, set, PYTHON_SET_TABLE);
	const uint64_t mask = python_field(reader, set, PYTHON_SET_MASK);
	const uint64_t total = python_field(reader, set, PYTHON_SET_USED);

	for (uint64_t i = 0; i <= mask && goes_on(walk, i, total); i++) {
		const uint64_t entry = table + i * SET_ENTRY_SIZE;

		if (python_read_word(reader, entry) &&
		    python_read_word(reader, entry + PYTHON_WORD) != UINT64_MAX)
			add(walk, 0, entry);
	}
}

/* From 3.11, entries whose keys are all strs have no hashes. */
static struct table table_of_keys(const struct python_reader *reader, uint64_t keys, uint64_t split)
{
	const bool is_old = reader->layout->minor < 11;
	const uint64_t count_at = keys + KEYS_COUNT_AT + (is_old ? PYTHON_WORD : 0);
	const uint64_t field = python_read_word(reader, keys + KEYS_SIZE_AT);
	const uint64_t size = is_old ? field : 1UL << (field & KEYS_SIZE_BITS);
	const uint8_t width = size <= UINT8_MAX	   ? 1
			      : size <= UINT16_MAX ? 2
			      : size <= UINT32_MAX ? 4
						   : 8;
	const uint8_t hash_size =
		is_old || !python_read_byte(reader, keys + KEYS_KIND_AT) ? PYTHON_WORD : 0;

	return (struct table){
		.indices = count_at + PYTHON_WORD,
		.size = size,
		.index_width = width,
		.first_key = count_at + PYTHON_WORD + size * width + hash_size,
		.entry_count = python_read_word(reader, count_at),
		.entry_size = hash_size + 2 * PYTHON_WORD,
		.split = split,
	};
}

static struct table table_of(const struct python_reader *reader, uint64_t dict)
{
	return table_of_keys(reader, python_field(reader, dict, PYTHON_DICT_KEYS),
			     python_field(reader, dict, PYTHON_DICT_VALUES));
}

static uint64_t key_at(const struct python_reader *reader, const struct table *table,
		       uint64_t index)
{
	return python_read_word(reader, table->first_key + index * table->entry_size);
}

/* 0 if the entry has no value. Keys that are shared may outnumber an instance's values. */
static uint64_t value_slot(const struct python_reader *reader, const struct table *table,
			   uint64_t index)
{
	uint64_t slot = table->split + index * PYTHON_WORD;

	if (!table->split)
		slot = table->first_key + index * table->entry_size + PYTHON_WORD;
	else if (reader->layout->minor >= 13 && index >= python_read_byte(reader, table->split))
		return 0;
	else if (reader->layout->minor >= 13)
		slot += VALUES_ITEMS_AT;
	return python_read_word(reader, slot) ? slot : 0;
}

static void add_entry(struct walk *walk, const struct table *table, uint64_t index)
{
	const uint64_t slot = value_slot(walk->reader, table, index);

	if (slot)
		add(walk, key_at(walk->reader, table, index), slot);
}

/* From 3.11 split values have a byte for each item, which give the order of insertion. */
static void walk_split(struct walk *walk, const struct table *table)
{
	const struct python_reader *reader = walk->reader;
	const bool has_header = reader->layout->minor >= 13;
	const uint64_t count_at =
		has_header ? table->split + VALUES_COUNT_AT : table->split - VALUES_COUNT_BEFORE;
	const uint64_t order = table->split + VALUES_ITEMS_AT +
			       python_read_byte(reader, table->split) * PYTHON_WORD;
	const uint8_t count = python_read_byte(reader, count_at);

	for (uint64_t i = 0; i < count; i++)
		add_entry(walk, table,
			  python_read_byte(reader, has_header ? order + i : count_at - 1 - i));
}

static void walk_dict(struct walk *walk, uint64_t dict)
{
	const struct table table = table_of(walk->reader, dict);
	const uint64_t total = python_object_size(walk->reader, dict);

	if (table.split && walk->reader->layout->minor >= 11) {
		walk_split(walk, &table);
		return;
	}
	for (uint64_t i = 0; i < table.entry_count && goes_on(walk, i, total); i++)
		add_entry(walk, &table, i);
}

static int64_t index_at(const struct python_reader *reader, const struct table *table, uint64_t at)
{
	const struct python_units indices = { table->indices, table->size, table->index_width };
	const unsigned spare_bits = (PYTHON_WORD - table->index_width) * 8U;

	return (int64_t)(python_unit(reader, indices, at) << spare_bits) >> spare_bits;
}

/* Follows the interpreter's own sequence of probes. */
static uint64_t look_up(const struct python_reader *reader, const struct table *table, uint64_t key,
			uint64_t hash)
{
	uint64_t at = hash, perturb = hash;

	for (size_t i = 0; i < PROBES_MAX; i++) {
		const int64_t index = index_at(reader, table, at & (table->size - 1));

		if (index == INDEX_EMPTY)
			break;
		if (index >= 0 &&
		    python_strings_equal(reader, key_at(reader, table, (uint64_t)index), key))
			return value_slot(reader, table, (uint64_t)index);
		perturb >>= PERTURB_SHIFT;
		at = at * 5 + perturb + 1;
	}
	return 0;
}

/* Its order is that of a list of nodes, which lack a key that was added as to a plain dict. */
static void walk_ordered_dict(struct walk *walk, uint64_t dict)
{
	const struct python_reader *reader = walk->reader;
	const struct table table = table_of(reader, dict);
	uint64_t node = python_field(reader, dict, PYTHON_DICT_END);

	for (; node; node = python_read_word(reader, node + NODE_NEXT_AT)) {
		const uint64_t key = python_read_word(reader, node);
		const uint64_t slot =
			look_up(reader, &table, key, python_read_word(reader, node + NODE_HASH_AT));

		if (!slot || !add(walk, key, slot))
			break;
	}
	walk->items.is_cut = walk->items.count < python_object_size(reader, dict);
}

struct python_items python_items_read(const struct python_reader *reader, uint64_t object,
				      size_t limit)
{
	static void (*const walkers[PYTHON_KINDS])(struct walk *, uint64_t) = {
		[PYTHON_IS_LIST] = walk_sequence,
		[PYTHON_IS_TUPLE] = walk_sequence,
		[PYTHON_IS_DEQUE] = walk_deque,
		[PYTHON_IS_SET] = walk_set,
		[PYTHON_IS_FROZEN_SET] = walk_set,
		[PYTHON_IS_DICT] = walk_dict,
		[PYTHON_IS_DEFAULT_DICT] = walk_dict,
		[PYTHON_IS_FROZEN_DICT] = walk_dict,
		[PYTHON_IS_ORDERED_DICT] = walk_ordered_dict,
	};
	const enum python_kind kind = python_kind_of(reader, object);
	struct walk walk = { .reader = reader, .limit = limit };

	if (walkers[kind])
		walkers[kind](&walk, object);
	return walk.items;
}

struct python_items python_split_items_read(const struct python_reader *reader, uint64_t keys,
					    uint64_t values, size_t limit)
{
	const struct table table = table_of_keys(reader, keys, values);
	struct walk walk = { .reader = reader, .limit = limit };

	walk_split(&walk, &table);
	return walk.items;
}

uint64_t python_dict_slot(const struct python_reader *reader, uint64_t dict, uint64_t name)
{
	if (!python_has_flag(reader, dict, PYTHON_TYPE_DICT))
		return 0;

	const struct table table = table_of(reader, dict);

	return look_up(reader, &table, name, python_field(reader, name, PYTHON_STRING_HASH));
}

uint64_t python_dict_slot_named(const struct python_reader *reader, uint64_t dict, const char *name,
				size_t limit)
{
	const struct table table = table_of(reader, dict);

	for (uint64_t i = 0; i < MIN(table.entry_count, limit); i++) {
		const uint64_t key = key_at(reader, &table, i);

		if (key && python_string_is(reader, key, name))
			return value_slot(reader, &table, i);
	}
	return 0;
}

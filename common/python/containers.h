/* Reads the items of CPython's containers. An address may be anything, so the reader needs a
 * `copy`. */
#pragma once

#include "common/base/alloc.h"
#include "common/python/reader.h"

struct python_item {
	uint64_t key; /* an object; 0 outside a dict */
	uint64_t object;
	uint64_t slot; /* the address of the pointer to `object` */
};

enum {
	PYTHON_ATTRIBUTES_MAX = 1 << 12 /* that are searched, in a class or an instance */
};

/* The caller frees it with vec_free. */
struct python_items {
	struct python_item *items;
	size_t count, capacity;
	bool is_cut; /* there are more */
};

/* Up to `limit` items of a list, tuple, deque, set or dict, or of a subclass, in the order of
 * Python's iteration. Anything else has none. */
struct python_items python_items_read(const struct python_reader *reader, uint64_t object,
				      size_t limit);

/* The same for the attributes that an instance holds with no dict, given their PyDictValues and
 * the keys that its class shares. */
struct python_items python_split_items_read(const struct python_reader *reader, uint64_t keys,
					    uint64_t values, size_t limit);

/* Where a list or a tuple has the pointer to an item, or 0 if it has none at that index. */
uint64_t python_sequence_slot(const struct python_reader *reader, uint64_t object, uint64_t index);

/* Where a dict has the pointer to a key's value, or 0. The key is a string object whose hash has
 * been computed, as that of every name in code has. */
uint64_t python_dict_slot(const struct python_reader *reader, uint64_t dict, uint64_t name);

/* The same for a key in UTF-8. It compares up to `limit` keys, and trusts that it has a dict. */
uint64_t python_dict_slot_named(const struct python_reader *reader, uint64_t dict, const char *name,
				size_t limit);

/* The item of a tuple or a list, or 0. */
static inline uint64_t python_sequence_item(const struct python_reader *reader, uint64_t object,
					    uint64_t index)
{
	const uint64_t slot = python_sequence_slot(reader, object, index);

	return slot ? python_read_word(reader, slot) : 0;
}

/* What a node's id holds. It is private to the store, whose inline functions need it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Equal nodes often have one id, but only store_equal can tell. 0 is the empty list. Ids depend on
 * the order in which nodes and functions were made, so no output may depend on them. */
typedef uint64_t node_id;

/* An id is, from its low bits up: a form, a tag and a locator.
 *
 * The locator of a node that has a record is the record's offset in words. Its tag is a part of its
 * content hash, so most unequal nodes are told apart without reading either. */
enum {
	FORM_BITS = 4,
	TAG_BITS = 24,
	LOCATOR_SHIFT = FORM_BITS + TAG_BITS,
	FORM_MASK = (1 << FORM_BITS) - 1,
	TAG_MASK = ((1 << TAG_BITS) - 1) << FORM_BITS,
	WORD_BYTES = 8,
};

enum node_form {
	FORM_LIST,
	FORM_PROMISE, /* no record: the locator is an index of `promises` */
	FORM_LEAF,    /* no record: the locator is the function, and the tag its marks */
	FORM_CALL,
	FORM_PIECE, /* PIECE_LENGTH members of a long list; each higher form holds pieces */
};

enum {
	PIECE_LENGTH = 64
};

enum node_mark {
	MARK_END = 3, /* holds an enum call_end */
	MARK_TAIL = 1 << 2,
	MARK_INHERITED = 1 << 3,
	MARK_DETAIL = 1 << 4,
};

static inline unsigned node_form(node_id node)
{
	return node & FORM_MASK;
}

static inline uint64_t node_locator(node_id node)
{
	return node >> LOCATOR_SHIFT;
}

static inline node_id node_of_leaf(uint32_t function, unsigned marks)
{
	return (node_id)function << LOCATOR_SHIFT | marks << FORM_BITS | FORM_LEAF;
}

static inline bool node_has_record(node_id node)
{
	return node && node_form(node) != FORM_LEAF && node_form(node) != FORM_PROMISE;
}

/* False if two different ids are certain to be unequal nodes. */
static inline bool node_may_equal(node_id a, node_id b)
{
	/* Leaves with different ids are never equal. They are ruled out without a branch. */
	return !(((a ^ b) & (TAG_MASK | FORM_MASK)) | (node_form(a) == FORM_LEAF));
}

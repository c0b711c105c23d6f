/* How the node store lays out its ids and records. Private to the store's own files. */
#pragma once

#include "replayer/tree/spool.h"
#include "replayer/tree/store.h"

/* An id is, from its low bits up: a form, a tag and a place.
 *
 * The place of a node that has a record is the record's offset in words. Its tag is a part of its
 * content hash, so most unequal nodes are told apart without reading either. */
enum {
	FORM_BITS = 4,
	TAG_BITS = 20,
	PLACE_SHIFT = FORM_BITS + TAG_BITS,
	FORM_MASK = (1 << FORM_BITS) - 1,
	TAG_MASK = ((1 << TAG_BITS) - 1) << FORM_BITS,
	WORD_BYTES = 8,
};

enum node_form {
	FORM_LIST,
	FORM_PROMISE, /* no record: the place is an index of `promises` */
	FORM_LEAF,    /* no record: the place is the function, and the tag its marks */
	FORM_CALL,
	FORM_PIECE, /* PIECE_LENGTH members of a long list; FORM_PIECE + 1 holds pieces, and so on
		     */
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

struct content_hash {
	uint64_t low, high;
};

struct node_head {
	function_id function;
	uint8_t form, marks;
	uint16_t count;
};

/* With MARK_DETAIL, a struct detail_record follows the children. */
struct node_record {
	struct content_hash hash;
	uint64_t weight;
	uint64_t note;
	struct node_head head;
	struct child children[];
};

struct detail_record {
	int64_t ret;
	uint64_t data, omitted;
	uint32_t size; /* with the path, its NUL, and zeros up to a whole word */
	bool has_ret, has_data, has_path;
	bool has_values; /* they take the place of the path, which only system calls have */
	char path[];
};

enum {
	BUCKET_WAYS = 4
};

/* The newest entry is first, and a full bucket forgets its oldest. */
struct share_bucket {
	struct share_entry {
		uint64_t key;
		node_id node; /* 0 if free */
	} entries[BUCKET_WAYS];
};

struct node_store {
	struct spool spool;
	struct share_bucket *buckets; /* recent nodes, by their head and their children's ids */
	size_t bucket_count, bucket_limit, added;
	VEC(node_id) promises;
	struct detail_record *staged; /* the detail of the node that is being made */
	VEC(uint64_t) hashed;	      /* the words that its content hash is taken of */
	struct call_detail detail;    /* what store_call gave last */
	char path[STORE_PATH_MAX + 1];
};

static inline unsigned node_form(node_id node)
{
	return node & FORM_MASK;
}

static inline uint64_t node_place(node_id node)
{
	return node >> PLACE_SHIFT;
}

static inline bool node_has_record(node_id node)
{
	return node && node_form(node) != FORM_LEAF && node_form(node) != FORM_PROMISE;
}

/* False if two different ids are certain to be unequal nodes. */
static inline bool node_may_equal(node_id a, node_id b)
{
	/* A leaf's tag is not a hash, so it is ruled out with no branch of its own. */
	return !(((a ^ b) & (TAG_MASK | FORM_MASK)) | (node_form(a) == FORM_LEAF));
}

/* The pointer lasts until another record is read or made. */
static inline const struct node_record *node_record(struct node_store *store, node_id node)
{
	return spool_at(&store->spool, node_place(node) * WORD_BYTES);
}

static inline struct content_hash node_hash(struct node_store *store, node_id node)
{
	return node_has_record(node) ? node_record(store, node)->hash
				     : (struct content_hash){ node, 0 };
}

static inline const struct detail_record *node_detail(const struct node_record *record)
{
	return (const void *)&record->children[record->head.count];
}

/* How the node store lays out its ids and records. Private to the store's own files. */
#pragma once

#include "replayer/calls/spool.h"
#include "replayer/calls/store.h"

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
	uint64_t weight;
	uint64_t note;
	struct content_hash hash;
	struct node_head head;
	struct child children[];
};

enum detail_text {
	DETAIL_NO_TEXT,
	DETAIL_PATH,
	DETAIL_VALUES, /* they are stored instead of the path, which only system calls have */
};

struct detail_record {
	int64_t ret;
	uint64_t data, omitted;
	uint32_t size; /* with the path, its NUL, and zeros up to a whole word */
	bool has_ret, has_data;
	bool is_fresh;
	uint8_t text; /* enum detail_text */
	char path[];
};

enum {
	BUCKET_WAYS = 8,
	GUESS_BITS = 12,
};

/* One cache line. An entry is the id of a record, with a key of LOCATOR_SHIFT bits for its form and
 * tag; or 0. The newest is first, and a full bucket forgets its oldest. */
struct share_bucket {
	uint64_t entries[BUCKET_WAYS];
};

/* The latest call with this outline, which is a hash of its head and its first and last child. */
struct guess {
	uint64_t outline;
	node_id node;
};

struct node_store {
	struct spool spool;
	struct share_bucket *buckets; /* recent nodes, by their head and their children's ids */
	size_t bucket_count, bucket_limit, added;
	node_id newest; /* of the records */
	VEC(node_id) promises;
	struct detail_record *staged; /* the detail of the node that is being made */
	VEC(uint64_t) hashed;	      /* the words that its content hash is taken of */
	struct call_detail detail;    /* what store_call gave last */
	char path[STORE_PATH_MAX + 1];
	struct guess guesses[1 << GUESS_BITS];
};

/* The pointer lasts until another record is read or made. */
static inline const struct node_record *node_record(struct node_store *store, node_id node)
{
	return spool_at(&store->spool, node_locator(node) * WORD_BYTES);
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

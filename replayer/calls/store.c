/* The node store: making nodes, and sharing equal ones.
 *
 * A node that was made lately is found again by its children's ids, which is quick but may miss.
 * Only a new record pays for a content hash, and that hash alone decides what is equal. */
#include "common/base/diag.h"
#include "common/base/text.h"
#include "replayer/calls/store_layout.h"

#include <limits.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#define KEY_MASK ((UINT64_C(1) << LOCATOR_SHIFT) - 1)

enum {
	FIRST_BUCKETS = 256,
	BUCKET_LOAD = 3, /* entries on average, past which the table grows */
	KEY_ROTATION = 23,
	WINDOW_PER_TABLE = 8, /* the window's size over the sharing table's largest */
	DETAIL_MAX = sizeof(struct detail_record) + STORE_PATH_MAX + WORD_BYTES,
};

_Static_assert(sizeof(struct node_record) + DETAIL_MAX +
			       sizeof(struct child) * PIECE_LENGTH * (FORM_MASK - FORM_PIECE + 2) <=
		       SPOOL_BLOCK,
	       "the largest record fits in a block");

struct node_store *store_create(size_t memory_budget)
{
	struct node_store *store = xcalloc(1, sizeof *store);
	size_t window = SPOOL_BLOCK;

	while (window * 2 + window * 2 / WINDOW_PER_TABLE <= memory_budget)
		window *= 2;
	spool_init(&store->spool, window);
	store->bucket_limit = window / WINDOW_PER_TABLE / sizeof(struct share_bucket);
	store->bucket_count = MIN(FIRST_BUCKETS, store->bucket_limit);
	store->buckets = spool_map(store->bucket_count * sizeof *store->buckets);
	store->staged = xmalloc(DETAIL_MAX);
	return store;
}

void store_destroy(struct node_store *store)
{
	if (!store)
		return;
	spool_deinit(&store->spool);
	spool_unmap(store->buckets, store->bucket_count * sizeof *store->buckets);
	free(store->staged);
	vec_free(&store->promises);
	vec_free(&store->hashed);
	free(store);
}

static struct share_bucket *bucket_of(const struct node_store *store, uint64_t key)
{
	return &store->buckets[key & (store->bucket_count - 1)];
}

static void put_entry(struct node_store *store, uint64_t entry)
{
	struct share_bucket *bucket = bucket_of(store, entry);
	struct share_bucket old = *bucket;

	bucket->entries[0] = entry;
	memcpy(bucket->entries + 1, old.entries, sizeof old - sizeof entry);
}

/* The table starts small so that a program with few distinct calls keeps it in the cache. */
static NOINLINE void grow_table(struct node_store *store)
{
	struct share_bucket *old = store->buckets;
	size_t old_count = store->bucket_count;

	store->bucket_count *= 2;
	store->buckets = spool_map(store->bucket_count * sizeof *old);
	for (size_t i = 0; i < old_count; i++) {
		size_t used[2] = { 0 };

		for (size_t way = 0; way < BUCKET_WAYS && old[i].entries[way]; way++) {
			uint64_t entry = old[i].entries[way];

			bucket_of(store, entry)->entries[used[!(entry & old_count)]++] = entry;
		}
	}
	spool_unmap(old, old_count * sizeof *old);
}

static void remember(struct node_store *store, uint64_t key, node_id node)
{
	if (++store->added > store->bucket_count * BUCKET_LOAD &&
	    store->bucket_count < store->bucket_limit)
		grow_table(store);
	put_entry(store, (node & ~KEY_MASK) | key);
}

static uint64_t head_word(struct node_head head)
{
	uint64_t word;

	memcpy(&word, &head, sizeof word);
	return word;
}

/* A quick, weak hash whose multiplications can overlap. A collision only costs some sharing. */
static inline uint64_t share_key(const struct node_store *store, struct node_head head,
				 const struct child *children)
{
	uint64_t key = head_word(head);

	for (size_t i = 0; i < head.count; i++)
		key = (key << KEY_ROTATION | key >> (64 - KEY_ROTATION)) +
		      (children[i].node + (children[i].repeat << FORM_BITS)) * HASH_MULTIPLIER;
	if (UNLIKELY(head.marks & MARK_DETAIL))
		key = XXH3_64bits_withSeed(store->staged, store->staged->size, key);
	return (key ^ key >> 32) * HASH_MULTIPLIER >> (64 - LOCATOR_SHIFT);
}

static size_t staged_size(const struct node_store *store, struct node_head head)
{
	return head.marks & MARK_DETAIL ? store->staged->size : 0;
}

static struct content_hash hash_content(struct node_store *store, struct node_head head,
					const struct child *children)
{
	size_t detail_size = staged_size(store, head);

	vec_reserve(&store->hashed, 1 + (size_t)head.count * 3 + detail_size / WORD_BYTES);

	uint64_t *word = store->hashed.items;

	*word++ = head_word(head);
	for (size_t i = 0; i < head.count; i++) {
		struct content_hash hash = node_hash(store, children[i].node);

		*word++ = hash.low;
		*word++ = hash.high;
		*word++ = children[i].repeat;
	}

	const char *end = mempcpy(word, store->staged, detail_size);
	const char *start = (const char *)store->hashed.items;
	XXH128_hash_t hash = XXH3_128bits(start, (size_t)(end - start));

	return (struct content_hash){ hash.low64, hash.high64 };
}

static uint64_t weigh(struct node_store *store, struct node_head head, const struct child *children)
{
	uint64_t total = head.form == FORM_CALL;

	for (size_t i = 0; i < head.count; i++)
		total = count_add(total, count_times(store_weight(store, children[i].node),
						     children[i].repeat));
	return total;
}

static node_id id_of(uint64_t locator, const struct node_record *record)
{
	return locator << LOCATOR_SHIFT | (record->hash.low & TAG_MASK) | record->head.form;
}

static node_id add_record(struct node_store *store, struct node_head head,
			  const struct child *children)
{
	struct content_hash hash = hash_content(store, head, children);
	uint64_t weight = weigh(store, head, children);
	size_t detail_size = staged_size(store, head);
	uint64_t offset;
	struct node_record *record =
		spool_append(&store->spool,
			     sizeof *record + head.count * sizeof *children + detail_size, &offset);

	*record = (struct node_record){ .weight = weight, .hash = hash, .head = head };
	for (size_t i = 0; i < head.count; i++)
		record->children[i] = children[i];
	if (detail_size)
		memcpy(record->children + head.count, store->staged, detail_size);
	store->newest = id_of(offset / WORD_BYTES, record);
	ENSURE(node_locator(store->newest) * WORD_BYTES == offset);
	return store->newest;
}

/* The record at this id's locator, if it has this head and these children; or NULL. One that has
 * left memory does not count: making it again costs less than reading it. */
static ALWAYS_INLINE const struct node_record *record_with(struct node_store *store, node_id node,
							   uint64_t head,
							   const struct child *children,
							   size_t count)
{
	if (!node || !spool_in_memory(&store->spool, node_locator(node) * WORD_BYTES))
		return NULL;

	const struct node_record *record = node_record(store, node);
	uint64_t unlike = 0;

	if (head_word(record->head) != head)
		return NULL;
	for (size_t i = 0; i < count; i++)
		unlike |= (record->children[i].node ^ children[i].node) |
			  (record->children[i].repeat ^ children[i].repeat);
	return unlike ? NULL : record;
}

static bool has_staged_detail(const struct node_store *store, const struct node_record *record)
{
	return !(record->head.marks & MARK_DETAIL) ||
	       (node_detail(record)->size == store->staged->size &&
		memcmp(node_detail(record), store->staged, store->staged->size) == 0);
}

static NOINLINE node_id find_or_add(struct node_store *store, struct node_head head,
				    const struct child *children)
{
	uint64_t key = share_key(store, head, children);
	const uint64_t *entries = bucket_of(store, key)->entries;

	/* No record has the newest node as a child yet, so a parent of it is new too, and need not
	 * be looked up. */
	if (head.count && children[head.count - 1].node == store->newest) {
		__builtin_prefetch(entries);
	} else {
		for (size_t way = 0; way < BUCKET_WAYS; way++) {
			if ((entries[way] & KEY_MASK) != key)
				continue;

			const struct node_record *record = record_with(
				store, entries[way], head_word(head), children, head.count);

			if (record && has_staged_detail(store, record))
				return id_of(node_locator(entries[way]), record);
		}
	}

	node_id node = add_record(store, head, children);

	remember(store, key, node);
	return node;
}

/* Takes the children from `base` up off the stack, and gives the head of a node that has them. */
static inline struct node_head take_children(struct child_stack *stack, size_t base,
					     function_id function, unsigned form, unsigned marks)
{
	size_t count = stack->count - base;

	ENSURE(count <= (size_t)PIECE_LENGTH * FORM_MASK);
	stack->count = base;
	return (struct node_head){ function, (uint8_t)form, (uint8_t)marks, (uint16_t)count };
}

static node_id make_node(struct node_store *store, struct child_stack *stack, size_t base,
			 function_id function, unsigned form, unsigned marks)
{
	struct node_head head = take_children(stack, base, function, form, marks);

	return find_or_add(store, head, head.count ? stack->items + base : NULL);
}

static bool is_ascii(const char *text, size_t length)
{
	unsigned char bits = 0;

	for (size_t i = 0; i < length; i++)
		bits |= (unsigned char)text[i];
	return bits <= SCHAR_MAX;
}

static size_t stage_path(char *to, const char *path)
{
	size_t plain = strnlen(path, STORE_PATH_MAX);

	if (is_ascii(path, plain)) {
		memcpy(to, path, plain);
		return plain;
	}

	AUTO_FREE char *valid = text_to_utf8(path);
	size_t length = strnlen(valid, STORE_PATH_MAX);

	while (valid[length] && !text_sequence_length(valid + length))
		length--;
	memcpy(to, valid, length);
	return length;
}

static void stage_detail(struct node_store *store, const struct call_detail *detail)
{
	struct detail_record *staged = store->staged;
	const char *text = detail->path ? detail->path : detail->values;
	size_t length = text ? stage_path(staged->path, text) : 0;
	size_t padded = ALIGN_UP(length + 1, WORD_BYTES);

	*staged = (struct detail_record){
		.ret = detail->has_ret ? detail->ret : 0,
		.data = detail->has_data ? detail->data : 0,
		.omitted = detail->omitted,
		.size = (uint32_t)(sizeof *staged + padded),
		.has_ret = detail->has_ret,
		.has_data = detail->has_data,
		.is_fresh = detail->is_fresh,
		.text = detail->path ? DETAIL_PATH
			: text	     ? DETAIL_VALUES
				     : DETAIL_NO_TEXT,
	};
	memset(staged->path + length, 0, padded - length);
}

/* Most calls are like the last one that began and ended as they do. Checking that guess takes no
 * key, and seldom misses the cache. */
node_id store_make_call(struct node_store *store, struct child_stack *stack, size_t base,
			function_id function, unsigned marks)
{
	const struct child *children = stack->items + base;
	struct node_head head = take_children(stack, base, function, FORM_CALL, marks);
	uint64_t word = head_word(head);
	uint64_t outline =
		(word + children[0].node * 2 + children[head.count - 1].node) * HASH_MULTIPLIER;
	struct guess *guess = &store->guesses[outline >> (64 - GUESS_BITS)];

	if (guess->outline != outline ||
	    !record_with(store, guess->node, word, children, head.count))
		*guess = (struct guess){ outline, find_or_add(store, head, children) };
	return guess->node;
}

/* Likewise, most system calls are like the last one that gave their result. */
static node_id make_detailed_leaf(struct node_store *store, struct node_head head)
{
	const uint64_t word = head_word(head);
	const uint64_t outline =
		(word + (uint64_t)store->staged->ret * HASH_MULTIPLIER + store->staged->data) *
		HASH_MULTIPLIER;
	struct guess *guess = &store->guesses[outline >> (64 - GUESS_BITS)];
	const struct node_record *record =
		guess->outline == outline ? record_with(store, guess->node, word, NULL, 0) : NULL;

	if (!record || !has_staged_detail(store, record))
		*guess = (struct guess){ outline, find_or_add(store, head, NULL) };
	return guess->node;
}

node_id store_make_detailed(struct node_store *store, struct child_stack *stack, size_t base,
			    function_id function, unsigned marks, const struct call_detail *detail)
{
	if (detail->path || detail->has_ret || detail->has_data || detail->omitted ||
	    detail->values) {
		stage_detail(store, detail);
		marks |= MARK_DETAIL;
	}
	if (stack->count == base && marks & MARK_DETAIL)
		return make_detailed_leaf(store,
					  take_children(stack, base, function, FORM_CALL, marks));
	if (stack->count == base)
		return node_of_leaf(function, marks);
	return make_node(store, stack, base, function, FORM_CALL, marks);
}

node_id store_close_list(struct node_store *store, struct child_stack *stack, size_t base)
{
	return stack->count == base ? 0 : make_node(store, stack, base, 0, FORM_LIST, 0);
}

void store_append_slowly(struct node_store *store, struct child_stack *stack, size_t base,
			 struct child child)
{
	if (stack->count > base && store_equal(store, vec_last(stack)->node, child.node)) {
		vec_last(stack)->repeat = count_add(vec_last(stack)->repeat, child.repeat);
		return;
	}
	for (unsigned form = FORM_PIECE; store_piece_is_full(stack, base, form); form++) {
		node_id piece = make_node(store, stack, stack->count - PIECE_LENGTH, 0, form, 0);

		vec_push(stack, (struct child){ piece, 1 });
	}
	vec_push(stack, child);
}

node_id store_promise(struct node_store *store)
{
	vec_push(&store->promises, 0);
	return (store->promises.count - 1) << LOCATOR_SHIFT | FORM_PROMISE;
}

void store_fulfil(struct node_store *store, node_id promise, node_id list)
{
	ENSURE(node_form(promise) == FORM_PROMISE && node_form(list) == FORM_LIST);
	store->promises.items[node_locator(promise)] = list;
}

/* The node store: making nodes, and sharing equal ones.
 *
 * A node that was made lately is found again by its children's ids, which is quick but may miss.
 * Only a new record pays for a content hash, and that hash alone decides what is equal. */
#include "common/base/diag.h"
#include "common/base/text.h"
#include "replayer/tree/store_layout.h"

#include <string.h>
#include <xxhash.h>

#define NOINLINE __attribute__((noinline))
#define KEY_MULTIPLIER 0x9e3779b97f4a7c15U

enum {
	FIRST_BUCKETS = 256,
	KEY_ROTATION = 23,
	WINDOW_PER_TABLE = 4, /* the sharing table's limit is this many times under the window */
	DETAIL_MAX = sizeof(struct detail_record) + STORE_PATH_MAX + WORD_BYTES,
};

_Static_assert(sizeof(struct node_record) + DETAIL_MAX +
			       sizeof(struct child) * PIECE_LENGTH * (FORM_MASK - FORM_PIECE + 2) <=
		       SPOOL_BLOCK,
	       "the largest record fits in a block");

static struct share_bucket *create_buckets(size_t count)
{
	size_t size = count * sizeof(struct share_bucket);
	struct share_bucket *buckets = aligned_alloc(sizeof *buckets, size);

	if (!buckets)
		diag_fail("out of memory");
	return memset(buckets, 0, size);
}

struct node_store *store_create(struct function_table *functions, size_t memory_budget)
{
	struct node_store *store = xcalloc(1, sizeof *store);
	size_t window = SPOOL_BLOCK;

	(void)functions; /* ids are all that the store needs of it */
	while (window * 2 + window * 2 / WINDOW_PER_TABLE <= memory_budget)
		window *= 2;
	spool_init(&store->spool, window);
	store->bucket_limit = window / WINDOW_PER_TABLE / sizeof(struct share_bucket);
	store->bucket_count = MIN(FIRST_BUCKETS, store->bucket_limit);
	store->buckets = create_buckets(store->bucket_count);
	store->staged = xmalloc(DETAIL_MAX);
	return store;
}

void store_destroy(struct node_store *store)
{
	if (!store)
		return;
	spool_deinit(&store->spool);
	free(store->buckets);
	free(store->staged);
	vec_free(&store->promises);
	vec_free(&store->hashed);
	free(store);
}

static struct share_bucket *bucket_of(const struct node_store *store, uint64_t key)
{
	return &store->buckets[key & (store->bucket_count - 1)];
}

static void put_entry(struct node_store *store, struct share_entry entry)
{
	struct share_entry *entries = bucket_of(store, entry.key)->entries;

	for (size_t way = BUCKET_WAYS - 1; way > 0; way--)
		entries[way] = entries[way - 1];
	entries[0] = entry;
}

/* The table starts small so that a program with few distinct calls keeps it in the cache. */
static void grow_table(struct node_store *store)
{
	AUTO_FREE struct share_bucket *old = store->buckets;
	size_t old_count = store->bucket_count;

	store->bucket_count *= 2;
	store->buckets = create_buckets(store->bucket_count);
	for (size_t i = 0; i < old_count; i++)
		for (size_t way = BUCKET_WAYS; way-- > 0;)
			if (old[i].entries[way].node)
				put_entry(store, old[i].entries[way]);
}

static void remember(struct node_store *store, uint64_t key, node_id node)
{
	if (++store->added > store->bucket_count && store->bucket_count < store->bucket_limit)
		grow_table(store);
	put_entry(store, (struct share_entry){ key, node });
}

static uint64_t head_word(struct node_head head)
{
	uint64_t word;

	memcpy(&word, &head, sizeof word);
	return word;
}

/* Made for speed, with no step waiting on a product: a poor key can only cost some sharing. */
static inline uint64_t share_key(struct node_head head, const struct child *children)
{
	uint64_t key = head_word(head);

	for (size_t i = 0; i < head.count; i++)
		key = (key << KEY_ROTATION | key >> (64 - KEY_ROTATION)) +
		      (children[i].node + (children[i].repeat << FORM_BITS)) * KEY_MULTIPLIER;
	key = (key ^ key >> 32) * KEY_MULTIPLIER;
	return key ^ key >> 32;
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

static NOINLINE node_id add_record(struct node_store *store, struct node_head head,
				   const struct child *children, uint64_t key)
{
	struct node_record fixed = {
		.hash = hash_content(store, head, children),
		.weight = weigh(store, head, children),
		.head = head,
	};
	size_t children_size = head.count * sizeof *children;
	size_t detail_size = staged_size(store, head);
	uint64_t offset;
	void *to = spool_append(&store->spool, sizeof fixed + children_size + detail_size, &offset);
	node_id node = offset / WORD_BYTES << PLACE_SHIFT | (fixed.hash.low & TAG_MASK) | head.form;

	ENSURE(node_place(node) * WORD_BYTES == offset);
	to = mempcpy(to, &fixed, sizeof fixed);
	if (children_size)
		to = mempcpy(to, children, children_size);
	memcpy(to, store->staged, detail_size);
	remember(store, key, node);
	return node;
}

/* A record that has left memory does not count: making it again costs less than reading it. */
static inline bool is_record_of(struct node_store *store, node_id node, struct node_head head,
				const struct child *children)
{
	if (!node || !spool_in_memory(&store->spool, node_place(node) * WORD_BYTES))
		return false;

	const struct node_record *record = node_record(store, node);
	uint64_t unlike = 0;

	if (head_word(record->head) != head_word(head))
		return false;
	for (size_t i = 0; i < head.count; i++)
		unlike |= (record->children[i].node ^ children[i].node) |
			  (record->children[i].repeat ^ children[i].repeat);
	if (LIKELY(!(head.marks & MARK_DETAIL)))
		return !unlike;
	return !unlike && node_detail(record)->size == store->staged->size &&
	       memcmp(node_detail(record), store->staged, store->staged->size) == 0;
}

/* Makes a node of the children from `base` up, and takes them off the stack. */
static NOINLINE node_id make_node(struct node_store *store, struct child_stack *stack, size_t base,
				  function_id function, unsigned form, unsigned marks)
{
	struct node_head head = { function, (uint8_t)form, (uint8_t)marks,
				  (uint16_t)(stack->count - base) };
	const struct child *children = head.count ? stack->items + base : NULL;
	uint64_t key = share_key(head, children);

	ENSURE(stack->count - base <= (size_t)PIECE_LENGTH * FORM_MASK);
	stack->count = base;
	if (UNLIKELY(marks & MARK_DETAIL))
		key = XXH3_64bits_withSeed(store->staged, store->staged->size, key);

	const struct share_entry *entries = bucket_of(store, key)->entries;

	for (size_t way = 0; way < BUCKET_WAYS; way++)
		if (entries[way].key == key &&
		    is_record_of(store, entries[way].node, head, children))
			return entries[way].node;
	return add_record(store, head, children, key);
}

static size_t stage_path(char *to, const char *path)
{
	AUTO_FREE char *valid = text_to_utf8(path);
	size_t length = strnlen(valid, STORE_PATH_MAX);

	while (valid[length] && !text_sequence_length(valid + length))
		length--;
	memcpy(to, valid, length);
	return length;
}

static NOINLINE void stage_detail(struct node_store *store, const struct call_detail *detail)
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
		.has_path = detail->path != NULL,
		.has_values = !detail->path && detail->values,
	};
	memset(staged->path + length, 0, padded - length);
}

node_id store_close(struct node_store *store, struct child_stack *stack, size_t base,
		    const struct call *call)
{
	const struct call_detail *detail = call->detail;
	unsigned marks = call->end | call->tail * MARK_TAIL | call->inherited * MARK_INHERITED;

	if (UNLIKELY(detail) && (detail->path || detail->has_ret || detail->has_data ||
				 detail->omitted || detail->values)) {
		stage_detail(store, detail);
		marks |= MARK_DETAIL;
	} else if (stack->count == base) {
		return (node_id)call->function << PLACE_SHIFT | marks << FORM_BITS | FORM_LEAF;
	}
	return make_node(store, stack, base, call->function, FORM_CALL, marks);
}

node_id store_close_list(struct node_store *store, struct child_stack *stack, size_t base)
{
	return stack->count == base ? 0 : make_node(store, stack, base, 0, FORM_LIST, 0);
}

/* Pieces are cut like the digits of a counter, so their bounds depend on the list alone, and the
 * larger ones lie deeper in the stack. */
static bool piece_is_full(const struct child_stack *stack, size_t base, unsigned form)
{
	return stack->count - base >= PIECE_LENGTH &&
	       node_form(stack->items[stack->count - PIECE_LENGTH].node) < form;
}

static NOINLINE void append_slowly(struct node_store *store, struct child_stack *stack, size_t base,
				   struct child child)
{
	if (stack->count > base && store_equal(store, vec_last(stack)->node, child.node)) {
		vec_last(stack)->repeat = count_add(vec_last(stack)->repeat, child.repeat);
		return;
	}
	for (unsigned form = FORM_PIECE; piece_is_full(stack, base, form); form++) {
		node_id piece = make_node(store, stack, stack->count - PIECE_LENGTH, 0, form, 0);

		vec_push(stack, (struct child){ piece, 1 });
	}
	vec_push(stack, child);
}

void store_append(struct node_store *store, struct child_stack *stack, size_t base, node_id node,
		  uint64_t repeat)
{
	bool slow = stack->count == stack->capacity;

	if (stack->count > base) {
		struct child *last = vec_last(stack);

		if (last->node == node) {
			last->repeat = count_add(last->repeat, repeat);
			return;
		}
		slow |= node_may_equal(last->node, node) || piece_is_full(stack, base, FORM_PIECE);
	}
	if (UNLIKELY(slow))
		append_slowly(store, stack, base, (struct child){ node, repeat });
	else
		stack->items[stack->count++] = (struct child){ node, repeat };
}

node_id store_promise(struct node_store *store)
{
	vec_push(&store->promises, 0);
	return (store->promises.count - 1) << PLACE_SHIFT | FORM_PROMISE;
}

void store_fulfil(struct node_store *store, node_id promise, node_id list)
{
	ENSURE(node_form(promise) == FORM_PROMISE && node_form(list) == FORM_LIST);
	store->promises.items[node_place(promise)] = list;
}

/* Reads the calls of a tree file into the node store.
 *
 * A file has the same few thousand runs of keys over and over, however it is laid out. So the
 * reader remembers what each run meant, and parses it only once. */
#include "replayer/formats/read_calls.h"

#include "replayer/calls/spool.h"
#include "replayer/formats/scan.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
	KNOWN_BITS = 16,
	RUN_MAX_BYTES = 8192, /* a longer run is parsed each time */
};

/* The keys before a call's children, in one word. It is 0 at the start of a call. */
union key_state {
	uint64_t word;
	struct {
		function_id function;
		uint16_t repeat;
		uint8_t end;
		bool tail : 1, inherited : 1, has_name : 1, has_whole_name : 1;
		uint8_t spare : 4;
	};
};

/* The text with this hash, read in this state, gives these keys. */
struct known_run {
	XXH128_hash_t hash;
	uint64_t state;
	struct call_keys keys;
} __attribute__((aligned(64)));

struct open_call {
	struct call_keys keys; /* it owns the detail */
	size_t base;
};

struct call_reader {
	struct lexer *lexer;
	struct node_store *store;
	struct child_stack stack;
	VEC(struct open_call) open;
	struct known_run *known;
	struct key_reader parser;
};

struct call_reader *call_reader_create(struct lexer *lexer, const struct tree *tree)
{
	struct call_reader *reader = xcalloc(1, sizeof *reader);

	reader->lexer = lexer;
	reader->store = tree->store;
	reader->known = spool_map(sizeof *reader->known << KNOWN_BITS);
	reader->parser = (struct key_reader){ .lexer = lexer, .functions = tree->functions };
	return reader;
}

void call_reader_destroy(struct call_reader *reader)
{
	vec_free(&reader->stack);
	vec_free(&reader->open);
	key_reader_deinit(&reader->parser);
	spool_unmap(reader->known, sizeof *reader->known << KNOWN_BITS);
	free(reader);
}

/* Like key_reader_read, where `state` says all that `before` does. */
static ALWAYS_INLINE const struct call_keys *
recall_keys(struct call_reader *reader, const struct call_keys *before, uint64_t state)
{
	struct lexer *lexer = reader->lexer;
	const char *start = lexer->source.at;
	uint64_t refills = lexer->refills;
	size_t length = scan_keys(start, start + MIN(lexer->source.end - start, RUN_MAX_BYTES));
	XXH128_hash_t hash = XXH3_128bits(start, length);
	struct known_run *known =
		&reader->known[(hash.low64 + state * HASH_MULTIPLIER) >> (64 - KNOWN_BITS)];

	if (LIKELY(XXH128_isEqual(known->hash, hash) && known->state == state)) {
		lexer->source.at += length;
		return &known->keys;
	}

	const struct call_keys *keys = key_reader_read(&reader->parser, before);

	if (lexer->source.at == start + length && lexer->refills == refills && !lexer->error &&
	    !keys->call.detail)
		*known = (struct known_run){ hash, state, *keys };
	return keys;
}

static const struct call_keys *read_first_keys(struct call_reader *reader)
{
	lexer_expect(reader->lexer, '{', "a call");
	return recall_keys(reader, NULL, 0);
}

static const struct call_keys *read_later_keys(struct call_reader *reader,
					       const struct call_keys *before)
{
	const union key_state state = {
		.function = before->call.function,
		.end = before->call.end,
		.tail = before->call.tail,
		.inherited = before->call.inherited,
		.has_name = before->has_name,
		.has_whole_name = before->has_whole_name,
		.repeat = (uint16_t)before->repeat,
	};

	if (before->call.detail || state.repeat != before->repeat)
		return key_reader_read(&reader->parser, before);
	return recall_keys(reader, before, state.word);
}

static struct call_detail *copy_detail(const struct call_detail *detail)
{
	size_t path_size = detail->path ? strlen(detail->path) + 1 : 0;
	struct call_detail *copy = xmalloc(sizeof *copy + path_size);

	*copy = *detail;
	if (detail->path)
		copy->path = memcpy(copy + 1, detail->path, path_size);
	return copy;
}

/* Opens or finishes the call whose children start at `base`. Returns whether it opened. */
static ALWAYS_INLINE bool open_or_finish(struct call_reader *reader, const struct call_keys *keys,
					 size_t base)
{
	if (keys->at_calls) {
		vec_push(&reader->open, (struct open_call){ *keys, base });
		if (UNLIKELY(keys->call.detail))
			vec_last(&reader->open)->keys.call.detail = copy_detail(keys->call.detail);
		return true;
	}
	if (UNLIKELY(!keys->has_name))
		lexer_fail(reader->lexer, "a call has no \"fn\"");

	node_id node = store_close(reader->store, &reader->stack, base, &keys->call);

	store_append(reader->store, &reader->stack,
		     reader->open.count ? vec_last(&reader->open)->base : 0, node, keys->repeat);
	return false;
}

/* After a call's children. Returns whether more of them follow, under a second "calls". */
static bool resume_call(struct call_reader *reader)
{
	struct open_call *open = &reader->open.items[--reader->open.count];

	if (LIKELY(!open->keys.call.detail && lexer_accept(reader->lexer, '}'))) {
		open->keys.at_calls = false;
		return open_or_finish(reader, &open->keys, open->base);
	}

	const struct call_keys *keys = read_later_keys(reader, &open->keys);

	free((void *)open->keys.call.detail);
	return open_or_finish(reader, keys, open->base);
}

node_id call_reader_read(struct call_reader *reader)
{
	bool first = lexer_expect(reader->lexer, '[', "an array of calls");

	for (;;) {
		if (lexer_next_item(reader->lexer, first))
			first = open_or_finish(reader, read_first_keys(reader),
					       reader->stack.count);
		else if (reader->open.count)
			first = resume_call(reader);
		else
			return store_close_list(reader->store, &reader->stack, 0);
	}
}

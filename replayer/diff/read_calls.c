/* Reads the calls of a tree file into the node store.
 *
 * A file as calltrace wrote it has the same few thousand lines over and over, so the reader
 * remembers what each line meant, and parses it only once. */
#include "replayer/diff/read_calls.h"

#include "common/base/names.h"
#include "replayer/tree/call_json.h"

#include <string.h>
#include <xxhash.h>

enum {
	KNOWN_LINES = 1 << 16,
	LINE_MAX_BYTES = 2048, /* a longer line is parsed each time */
};

/* What the keys of a call have said so far. More may come after its "calls". */
struct call_keys {
	struct call call;
	uint64_t repeat;
	bool has_name, has_whole_name;
	bool at_calls; /* reading stopped at the start of its children, not at its end */
};

struct known_line {
	XXH128_hash_t hash;
	struct call_keys keys;
};

struct open_call {
	struct call_keys keys; /* it owns the detail */
	size_t base;
};

struct text_value {
	VEC(char) bytes;
	const char *text; /* or NULL */
};

struct call_reader {
	struct lexer *lexer;
	struct function_table *functions;
	struct node_store *store;
	struct child_stack stack;
	VEC(struct open_call) open;
	struct known_line *known;

	/* The call whose keys are being read. */
	struct call_keys keys;
	struct text_value name, in, src, path;
	enum call_kind kind;
	struct call_detail detail;
};

struct call_reader *call_reader_create(struct lexer *lexer, const struct tree *tree)
{
	struct call_reader *reader = xcalloc(1, sizeof *reader);

	reader->lexer = lexer;
	reader->functions = tree->functions;
	reader->store = tree->store;
	reader->known = xcalloc(KNOWN_LINES, sizeof *reader->known);
	return reader;
}

void call_reader_destroy(struct call_reader *reader)
{
	vec_free(&reader->stack);
	vec_free(&reader->open);
	vec_free(&reader->name.bytes);
	vec_free(&reader->in.bytes);
	vec_free(&reader->src.bytes);
	vec_free(&reader->path.bytes);
	free(reader->known);
	free(reader);
}

static void set_text(struct text_value *value, const char *text)
{
	size_t size = text ? strlen(text) + 1 : 0;

	vec_reserve(&value->bytes, size);
	value->text = text ? memcpy(value->bytes.items, text, size) : NULL;
}

static uint64_t read_count(struct call_reader *reader, const char *key, uint64_t least)
{
	bool negative;
	uint64_t count;

	if (lexer_integer(reader->lexer, &negative, &count) && !negative && count >= least)
		return count;
	lexer_fail(reader->lexer, "\"%s\" must be a whole number from %d to 2^64-1", key,
		   (int)least);
	return least;
}

static void read_fn(struct call_reader *reader)
{
	const char *name = lexer_string(reader->lexer);

	if (!reader->keys.has_whole_name)
		set_text(&reader->name, name);
	reader->keys.has_name = true;
}

static void read_sym(struct call_reader *reader)
{
	set_text(&reader->name, lexer_string(reader->lexer));
	reader->keys.has_whole_name = true;
}

static void read_in(struct call_reader *reader)
{
	set_text(&reader->in, lexer_string(reader->lexer));
}

static void read_src(struct call_reader *reader)
{
	set_text(&reader->src, lexer_string(reader->lexer));
}

static void read_kind(struct call_reader *reader)
{
	const char *name = lexer_string(reader->lexer);

	for (reader->kind = KIND_GAP; reader->kind != KIND_NATIVE; reader->kind--)
		if (strcmp(name, call_kind_name(reader->kind)) == 0)
			return;
	lexer_fail(reader->lexer, "unknown kind of call \"%s\"", name);
}

static void read_end(struct call_reader *reader)
{
	const char *name = lexer_string(reader->lexer);
	uint8_t *end = &reader->keys.call.end;

	for (*end = END_OPEN; *end != END_RETURNED; --*end)
		if (strcmp(name, call_end_name(*end)) == 0)
			return;
	lexer_fail(reader->lexer, "unknown end of a call \"%s\"", name);
}

static void read_repeat(struct call_reader *reader)
{
	reader->keys.repeat = read_count(reader, "repeat", 1);
}

static void read_omitted(struct call_reader *reader)
{
	reader->detail.omitted = read_count(reader, "omitted", 0);
}

static void read_tail(struct call_reader *reader)
{
	reader->keys.call.tail = lexer_boolean(reader->lexer);
}

static void read_inherited(struct call_reader *reader)
{
	reader->keys.call.inherited = lexer_boolean(reader->lexer);
}

static void read_path(struct call_reader *reader)
{
	const char *path = lexer_string(reader->lexer);

	set_text(&reader->path, path);
	if (strlen(path) > STORE_PATH_MAX)
		lexer_fail(reader->lexer, "a path is longer than %d bytes", STORE_PATH_MAX);
}

/* Only a system call's result is kept, but a function's may be a value of any type. */
static void read_ret(struct call_reader *reader)
{
	int byte = lexer_peek(reader->lexer);
	bool negative;
	uint64_t magnitude;

	if (byte != '-' && (byte < '0' || byte > '9')) {
		lexer_skip_value(reader->lexer);
	} else if (lexer_integer(reader->lexer, &negative, &magnitude) && !reader->detail.has_ret) {
		reader->detail.has_ret = true;
		reader->detail.ret = (int64_t)(negative ? -magnitude : magnitude);
	}
}

/* The store derives the error from the result, which the file may lack. */
static void read_error(struct call_reader *reader)
{
	const char *name = lexer_string(reader->lexer);
	int error = call_error(&(struct call){ .detail = &reader->detail });

	if (error && strcmp(errno_name(error).text, name) == 0)
		return;
	for (int number = 1; number <= STORE_ERRNO_MAX; number++) {
		if (strcmp(errno_name(number).text, name) == 0) {
			reader->detail.has_ret = true;
			reader->detail.ret = -number;
			return;
		}
	}
	if (!error)
		lexer_fail(reader->lexer, "unknown error \"%s\"", name);
}

static void read_data(struct call_reader *reader)
{
	const char *text = lexer_string(reader->lexer);
	size_t length = strlen(text);
	bool is_word = length <= 2 * sizeof(uint64_t) && strspn(text, "0123456789abcdef") == length;

	reader->detail.has_data = true;
	reader->detail.data = is_word ? strtoull(text, NULL, 16) : XXH3_64bits(text, length);
}

static const struct {
	const char *key;
	void (*read)(struct call_reader *reader);
} key_readers[] = {
	{ "fn", read_fn },	     { "in", read_in },
	{ "src", read_src },	     { "sym", read_sym },
	{ "kind", read_kind },	     { "repeat", read_repeat },
	{ "tail", read_tail },	     { "path", read_path },
	{ "ret", read_ret },	     { "data", read_data },
	{ "error", read_error },     { "end", read_end },
	{ "omitted", read_omitted }, { "inherited", read_inherited },
};

/* A key of a later release is passed over. */
static void read_value(struct call_reader *reader, const char *key)
{
	size_t row = 0;

	if (strcmp(key, "calls") == 0) {
		reader->keys.at_calls = !lexer_null(reader->lexer) &&
					lexer_expect(reader->lexer, '[', "an array of calls");
		return;
	}
	while (row < COUNT_OF(key_readers) && strcmp(key, key_readers[row].key) != 0)
		row++;
	if (row == COUNT_OF(key_readers))
		lexer_skip_value(reader->lexer);
	else if (!lexer_null(reader->lexer))
		key_readers[row].read(reader);
}

static void load_keys(struct call_reader *reader, const struct call_keys *keys)
{
	struct function function = { .name = "" };

	if (keys->call.function)
		function = *functions_get(reader->functions, keys->call.function);
	reader->keys = *keys;
	reader->keys.at_calls = false;
	reader->detail = keys->call.detail ? *keys->call.detail : (struct call_detail){ 0 };
	reader->kind = function.kind;
	set_text(&reader->name, function.name);
	set_text(&reader->in, function.in);
	set_text(&reader->src, function.src);
	set_text(&reader->path, reader->detail.path);
}

/* Adds to the loaded keys, up to the call's children or its end. */
static void read_keys(struct call_reader *reader, bool first)
{
	struct call_keys *keys = &reader->keys;
	struct call_detail *detail = &reader->detail;

	for (const char *key; !keys->at_calls && (key = lexer_next_key(reader->lexer, first));
	     first = false)
		read_value(reader, key);
	keys->call.function = functions_intern(
		reader->functions, &(struct function){ reader->name.text, reader->in.text,
						       reader->src.text, reader->kind });
	detail->path = reader->path.text;
	if (!keys->at_calls && reader->kind != KIND_SYSCALL)
		detail->has_ret = false;
	keys->call.detail = detail->path || detail->has_ret || detail->has_data || detail->omitted
				    ? detail
				    : NULL;
}

/* The length of what the line holds of its first call, if it is laid out as calltrace does. */
static size_t line_length(const struct source *source)
{
	const char *start = source->at;
	const char *end = memchr(start, '\n', MIN((size_t)(source->end - start), LINE_MAX_BYTES));

	if (!end)
		return 0;
	while (end > start && (end[-1] == '\r' || end[-1] == ','))
		end--;
	while (end - start > 2 && end[-1] == '}' && end[-2] == ']')
		end -= 2;
	return (size_t)(end - start);
}

/* The result lasts until the next call's keys are read. */
static const struct call_keys *read_first_keys(struct call_reader *reader)
{
	struct lexer *lexer = reader->lexer;

	lexer_expect(lexer, '{', "a call");

	const char *start = lexer->source.at;
	uint64_t refills = lexer->refills;
	size_t length = line_length(&lexer->source);
	XXH128_hash_t hash = XXH3_128bits(start, length);
	struct known_line *known = &reader->known[hash.low64 % KNOWN_LINES];

	if (LIKELY(known->hash.low64 == hash.low64 && known->hash.high64 == hash.high64)) {
		lexer->source.at += length;
		return &known->keys;
	}
	load_keys(reader, &(struct call_keys){ .repeat = 1 });
	read_keys(reader, true);
	if (lexer->source.at == start + length && lexer->refills == refills && !lexer->error &&
	    !reader->keys.call.detail)
		*known = (struct known_line){ hash, reader->keys };
	return &reader->keys;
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
static inline bool place_call(struct call_reader *reader, const struct call_keys *keys, size_t base)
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
		return place_call(reader, &open->keys, open->base);
	}
	load_keys(reader, &open->keys);
	free((void *)open->keys.call.detail);
	read_keys(reader, false);
	return place_call(reader, &reader->keys, open->base);
}

node_id call_reader_read(struct call_reader *reader)
{
	bool first = lexer_expect(reader->lexer, '[', "an array of calls");

	for (;;) {
		if (lexer_next_item(reader->lexer, first))
			first = place_call(reader, read_first_keys(reader), reader->stack.count);
		else if (reader->open.count)
			first = resume_call(reader);
		else
			return store_close_list(reader->store, &reader->stack, 0);
	}
}

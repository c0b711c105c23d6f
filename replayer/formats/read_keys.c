/* Parses the keys of one call, in any order. */
#include "replayer/formats/read_calls.h"

#include "common/base/names.h"
#include "replayer/formats/call_json.h"

#include <limits.h>
#include <string.h>
#include <xxhash.h>

void key_reader_deinit(struct key_reader *reader)
{
	vec_free(&reader->name.bytes);
	vec_free(&reader->in.bytes);
	vec_free(&reader->src.bytes);
	vec_free(&reader->also.bytes);
	vec_free(&reader->path.bytes);
}

/* Quicker than strcmp alone where most words that are tried are wrong. */
static bool is_word(const char *text, const char *word)
{
	return text[0] == word[0] && text[1] == word[1] && strcmp(text, word) == 0;
}

static void set_text(struct text_value *value, const char *text)
{
	size_t size = text ? strlen(text) + 1 : 0;

	vec_reserve(&value->bytes, size);
	value->text = text ? memcpy(value->bytes.items, text, size) : NULL;
}

static void read_fn(struct key_reader *reader)
{
	const char *name = lexer_string(reader->lexer);

	if (!reader->keys.has_whole_name)
		set_text(&reader->name, name);
	reader->keys.has_name = true;
}

static void read_sym(struct key_reader *reader)
{
	set_text(&reader->name, lexer_string(reader->lexer));
	reader->keys.has_whole_name = true;
}

static void read_in(struct key_reader *reader)
{
	set_text(&reader->in, lexer_string(reader->lexer));
}

static void read_src(struct key_reader *reader)
{
	set_text(&reader->src, lexer_string(reader->lexer));
}

static void read_also(struct key_reader *reader)
{
	struct text_value *also = &reader->also;

	also->bytes.count = 0;
	lexer_expect(reader->lexer, '[', "an array of names");
	while (lexer_next_item(reader->lexer, !also->bytes.count)) {
		for (const char *at = lexer_string(reader->lexer); *at; at++)
			vec_push(&also->bytes, *at);
		vec_push(&also->bytes, '\n');
	}
	if (also->bytes.count)
		*vec_last(&also->bytes) = '\0';
	also->text = also->bytes.count ? also->bytes.items : NULL;
}

static void read_kind(struct key_reader *reader)
{
	const char *name = lexer_string(reader->lexer);

	for (reader->kind = KIND_LINE; reader->kind != KIND_NATIVE; reader->kind--)
		if (is_word(name, call_kind_name(reader->kind)))
			return;
	lexer_fail(reader->lexer, "unknown kind of call \"%s\"", name);
}

static void read_inlined(struct key_reader *reader)
{
	if (lexer_boolean(reader->lexer) && reader->kind == KIND_NATIVE)
		reader->kind = KIND_INLINED;
}

static void read_end(struct key_reader *reader)
{
	const char *name = lexer_string(reader->lexer);
	uint8_t *end = &reader->keys.call.end;

	for (*end = END_OPEN; *end != END_RETURNED; --*end)
		if (strcmp(name, call_end_name(*end)) == 0)
			return;
	lexer_fail(reader->lexer, "unknown end of a call \"%s\"", name);
}

static void read_repeat(struct key_reader *reader)
{
	reader->keys.repeat = lexer_count(reader->lexer, "repeat", 1);
}

static void read_omitted(struct key_reader *reader)
{
	reader->detail.omitted = lexer_count(reader->lexer, "omitted", 0);
}

static void read_tail(struct key_reader *reader)
{
	reader->keys.call.tail = lexer_boolean(reader->lexer);
}

static void read_inherited(struct key_reader *reader)
{
	reader->keys.call.inherited = lexer_boolean(reader->lexer);
}

static void read_path(struct key_reader *reader)
{
	const char *path = lexer_string(reader->lexer);

	set_text(&reader->path, path);
	if (strlen(path) > STORE_PATH_MAX)
		lexer_fail(reader->lexer, "a path is longer than %d bytes", STORE_PATH_MAX);
}

/* Only a system call's result is kept, but a function's may be a value of any type. */
static void read_ret(struct key_reader *reader)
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
static void read_error(struct key_reader *reader)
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

static void read_data(struct key_reader *reader)
{
	/* One more than each digit's value. */
	static const uint8_t digits[UCHAR_MAX + 1] = {
		['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, ['a'] = 11, 12, 13, 14, 15, 16
	};
	const char *text = lexer_string(reader->lexer);
	uint64_t word = 0;
	size_t length = 0;

	for (; length < 2 * sizeof word && digits[(unsigned char)text[length]]; length++)
		word = word * 16 + digits[(unsigned char)text[length]] - 1;
	reader->detail.has_data = true;
	reader->detail.data = text[length] ? XXH3_64bits(text, strlen(text)) : word;
}

static void read_fresh(struct key_reader *reader)
{
	reader->detail.is_fresh = lexer_boolean(reader->lexer);
}

static const struct {
	const char *key;
	void (*read)(struct key_reader *reader);
} key_readers[] = {
	{ "fn", read_fn },	     { "in", read_in },
	{ "src", read_src },	     { "sym", read_sym },
	{ "kind", read_kind },	     { "repeat", read_repeat },
	{ "tail", read_tail },	     { "path", read_path },
	{ "ret", read_ret },	     { "data", read_data },
	{ "error", read_error },     { "end", read_end },
	{ "omitted", read_omitted }, { "inherited", read_inherited },
	{ "also", read_also },	     { "inlined", read_inlined },
	{ "fresh", read_fresh },
};

/* A key of a later release is passed over. */
static void read_value(struct key_reader *reader, const char *key)
{
	size_t row = 0;

	if (is_word(key, "calls")) {
		reader->keys.at_calls = !lexer_null(reader->lexer) &&
					lexer_expect(reader->lexer, '[', "an array of calls");
		return;
	}
	while (row < COUNT_OF(key_readers) && !is_word(key, key_readers[row].key))
		row++;
	if (row == COUNT_OF(key_readers))
		lexer_skip_value(reader->lexer);
	else if (!lexer_null(reader->lexer))
		key_readers[row].read(reader);
}

static void load_keys(struct key_reader *reader, const struct call_keys *keys)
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
	set_text(&reader->also, function.also);
	set_text(&reader->path, reader->detail.path);
}

const struct call_keys *key_reader_read(struct key_reader *reader, const struct call_keys *before)
{
	struct call_keys *keys = &reader->keys;
	struct call_detail *detail = &reader->detail;
	bool first = !before;

	load_keys(reader, before ? before : &(struct call_keys){ .repeat = 1 });
	for (const char *key; !keys->at_calls && (key = lexer_next_key(reader->lexer, first));
	     first = false)
		read_value(reader, key);
	keys->call.function = functions_intern(
		reader->functions,
		&(struct function){ reader->name.text, reader->in.text, reader->src.text,
				    reader->kind, reader->also.text });
	detail->path = reader->path.text;
	if (!keys->at_calls && reader->kind != KIND_SYSCALL)
		detail->has_ret = false;
	keys->call.detail = detail->path || detail->has_ret || detail->has_data || detail->omitted
				    ? detail
				    : NULL;
	return keys;
}

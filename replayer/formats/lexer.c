/* JSON as a stream of tokens. */
#include "replayer/formats/lexer.h"

#include "common/base/text.h"
#include "replayer/formats/scan.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <json-c/json.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define DIGITS "0123456789"

enum {
	MESSAGE_MAX = 200,
	SHORT_STRING = 64,
	SAFE_DIGITS = 19, /* so many always fit 64 bits */
	WORD_MAX = 400,	  /* a double, written out in full, is shorter */
};

void lexer_init(struct lexer *lexer, int fd)
{
	*lexer = (struct lexer){ 0 };
	source_init(&lexer->source, fd);
	vec_reserve(&lexer->text, WORD_MAX + 1);
}

void lexer_deinit(struct lexer *lexer)
{
	source_deinit(&lexer->source);
	free(lexer->error);
	vec_free(&lexer->text);
	vec_free(&lexer->brackets);
	vec_free(&lexer->kept);
}

void lexer_fail(struct lexer *lexer, const char *format, ...)
{
	char message[MESSAGE_MAX];
	va_list args;

	if (lexer->error)
		return;
	va_start(args, format);
	vsnprintf(message, sizeof message, format, args);
	va_end(args);
	lexer->error = xasprintf("offset %" PRIu64 ": %s", source_offset(&lexer->source), message);
	lexer->source.at = lexer->source.end;
}

static void keep_consumed(struct lexer *lexer)
{
	size_t size = (size_t)(lexer->source.at - lexer->kept_from);

	vec_reserve(&lexer->kept, lexer->kept.count + size + 1);
	memcpy(lexer->kept.items + lexer->kept.count, lexer->kept_from, size);
	lexer->kept.count += size;
	lexer->kept.items[lexer->kept.count] = '\0';
	if (lexer->kept.count > LEXER_VALUE_MAX)
		lexer_fail(lexer, "a value is longer than %lu bytes", LEXER_VALUE_MAX);
}

/* The next byte, which is not consumed, or LEXER_END. */
static int peek_byte(struct lexer *lexer)
{
	struct source *source = &lexer->source;

	if (LIKELY(source->at < source->end))
		return (unsigned char)*source->at;
	if (lexer->kept_from)
		keep_consumed(lexer);

	bool more = !lexer->error && source_refill(source);

	if (!more && source->error)
		lexer_fail(lexer, "%s", strerror(source->error));
	lexer->refills++;
	if (lexer->kept_from)
		lexer->kept_from = source->at;
	return more ? (unsigned char)*source->at : LEXER_END;
}

int lexer_skip_space(struct lexer *lexer)
{
	struct source *source = &lexer->source;

	do {
		source->at = scan_space(source->at, source->end);
		if (source->at < source->end)
			return (unsigned char)*source->at;
	} while (peek_byte(lexer) != LEXER_END);
	return LEXER_END;
}

void lexer_unexpected(struct lexer *lexer, const char *what)
{
	if (peek_byte(lexer) == LEXER_END)
		lexer_fail(lexer, "the file ends too early; expected %s", what);
	else
		lexer_fail(lexer, "expected %s", what);
}

static void add_text(struct lexer *lexer, const char *bytes, size_t size)
{
	vec_reserve(&lexer->text, lexer->text.count + size + 1);
	memcpy(lexer->text.items + lexer->text.count, bytes, size);
	lexer->text.count += size;
	if (lexer->text.count > LEXER_VALUE_MAX)
		lexer_fail(lexer, "a string is longer than %lu bytes", LEXER_VALUE_MAX);
}

static void add_character(struct lexer *lexer, uint32_t code)
{
	char bytes[UTF8_MAX];

	add_text(lexer, bytes,
		 (size_t)(text_put_utf8(bytes, code ? code : REPLACEMENT_CHARACTER) - bytes));
}

/* What follows a backslash, as a UTF-16 unit. */
static uint32_t read_escape(struct lexer *lexer)
{
	static const char letters[] = "\"\\/bfnrtu";
	static const char meanings[] = "\"\\/\b\f\n\r\t";
	int byte = peek_byte(lexer);
	const char *letter = byte > 0 ? strchr(letters, byte) : NULL;
	char digits[sizeof "ffff"] = "";

	if (!letter) {
		lexer_unexpected(lexer, "an escape sequence");
		return 0;
	}
	lexer->source.at++;
	if (byte != 'u')
		return (uint32_t)meanings[letter - letters];
	for (size_t i = 0; i < sizeof digits - 1; i++) {
		byte = peek_byte(lexer);
		if (!isxdigit(byte)) {
			lexer_unexpected(lexer, "a hexadecimal digit");
			return 0;
		}
		digits[i] = *lexer->source.at++;
	}
	return (uint32_t)strtoul(digits, NULL, 16);
}

/* Reads a run of escapes as one, since a character may take two. */
static void read_escapes(struct lexer *lexer)
{
	uint32_t high = 0;

	while (peek_byte(lexer) == '\\') {
		lexer->source.at++;

		uint32_t code = read_escape(lexer);

		if (high && utf16_is_low(code))
			code = utf16_join(high, code);
		else if (high)
			add_character(lexer, high);
		high = utf16_is_high(code) ? code : 0;
		if (!high)
			add_character(lexer, code);
	}
	if (high)
		add_character(lexer, high);
}

static void read_plain_bytes(struct lexer *lexer)
{
	const char *start = lexer->source.at;

	lexer->source.at = scan_plain(start, lexer->source.end);
	add_text(lexer, start, (size_t)(lexer->source.at - start));
}

/* Reads the rest of a string in one step, if it is short, unescaped and all in the buffer. */
static bool read_short_string(struct lexer *lexer)
{
	struct source *source = &lexer->source;

	if (source->end - source->at < SHORT_STRING)
		return false;

	size_t length = (size_t)(scan_plain(source->at, source->at + SHORT_STRING) - source->at);

	if (length == SHORT_STRING || source->at[length] != '"')
		return false;
	memcpy(lexer->text.items, source->at, SHORT_STRING);
	lexer->text.items[length] = '\0';
	lexer->text.count = length;
	source->at += length + 1;
	return true;
}

const char *lexer_string(struct lexer *lexer)
{
	lexer_expect(lexer, '"', "a string");
	if (LIKELY(read_short_string(lexer)))
		return lexer->text.items;
	lexer->text.count = 0;
	for (int byte; (byte = peek_byte(lexer)) != '"';) {
		if (byte < ' ') {
			lexer_unexpected(lexer, "the end of the string");
			return "";
		}
		if (byte == '\\')
			read_escapes(lexer);
		else
			read_plain_bytes(lexer);
	}
	lexer->source.at++;
	lexer->text.items[lexer->text.count] = '\0';
	return lexer->text.items;
}

const char *lexer_next_key(struct lexer *lexer, bool first)
{
	if (lexer_accept(lexer, '}') || (!first && !lexer_expect(lexer, ',', "',' or '}'")))
		return NULL;

	const char *key = lexer_string(lexer);

	return lexer_expect(lexer, ':', "':'") ? key : NULL;
}

/* A number, `true`, `false` or `null`, not yet checked. */
static const char *read_word(struct lexer *lexer)
{
	size_t length = 0;

	for (int byte = lexer_peek(lexer);
	     length < WORD_MAX && (isalnum(byte) || byte == '-' || byte == '+' || byte == '.');
	     byte = peek_byte(lexer))
		lexer->text.items[length++] = *lexer->source.at++;
	lexer->text.items[length] = '\0';
	return lexer->text.items;
}

static const char *after_digits(const char *text)
{
	size_t count = strspn(text, DIGITS);

	return count ? text + count : NULL;
}

static bool is_number(const char *word)
{
	word += *word == '-';
	word = *word == '0' ? word + 1 : after_digits(word);
	if (word && *word == '.')
		word = after_digits(word + 1);
	if (word && (*word == 'e' || *word == 'E'))
		word = after_digits(word + 1 + (word[1] == '+' || word[1] == '-'));
	return word && !*word;
}

bool lexer_boolean(struct lexer *lexer)
{
	const char *word = read_word(lexer);
	bool value = strcmp(word, "true") == 0;

	if (!value && strcmp(word, "false") != 0)
		lexer_unexpected(lexer, "true or false");
	return value;
}

bool lexer_null(struct lexer *lexer)
{
	if (lexer_peek(lexer) != 'n')
		return false;
	if (strcmp(read_word(lexer), "null") != 0)
		lexer_unexpected(lexer, "a value");
	return true;
}

/* Reads a number in one step, if it is digits alone and ends its value. */
static bool read_digits(struct lexer *lexer, uint64_t *number)
{
	int first = lexer_peek(lexer);
	const char *at = lexer->source.at;

	if (first < '1' || first > '9' || lexer->source.end - at <= SAFE_DIGITS)
		return false;
	for (*number = 0; *at >= '0' && *at <= '9' && at - lexer->source.at < SAFE_DIGITS; at++)
		*number = *number * 10 + (uint64_t)(*at - '0');
	if (*at != ',' && *at != '}' && *at != '\n')
		return false;
	lexer->source.at = at;
	return true;
}

bool lexer_integer(struct lexer *lexer, bool *negative, uint64_t *magnitude)
{
	*negative = false;
	if (read_digits(lexer, magnitude))
		return true;

	const char *word = read_word(lexer);

	*negative = *word == '-';
	*magnitude = 0;
	if (!is_number(word)) {
		lexer_unexpected(lexer, "a number");
		return false;
	}
	word += *negative;
	if (!*after_digits(word)) {
		errno = 0;
		*magnitude = strtoull(word, NULL, 10);
		return errno == 0;
	}

	/* Tools that keep every number as a double write 3.0, or 1e+17. */
	double value = strtod(word, NULL);

	if (value >= 0x1p64)
		return false;
	*magnitude = (uint64_t)value;
	return (double)*magnitude == value;
}

static void skip_scalar(struct lexer *lexer)
{
	int byte = lexer_peek(lexer);

	if (byte == '"')
		lexer_string(lexer);
	else if (byte == 't' || byte == 'f')
		lexer_boolean(lexer);
	else if (!lexer_null(lexer) && !is_number(read_word(lexer)))
		lexer_unexpected(lexer, "a value");
}

void lexer_skip_value(struct lexer *lexer)
{
	do {
		int byte = lexer_peek(lexer);
		bool first = byte == '[' || byte == '{';

		if (first)
			vec_push(&lexer->brackets, *lexer->source.at++);
		else
			skip_scalar(lexer);
		while (lexer->brackets.count && !(*vec_last(&lexer->brackets) == '['
							  ? lexer_next_item(lexer, first)
							  : lexer_next_key(lexer, first) != NULL)) {
			lexer->brackets.count--;
			first = false;
		}
	} while (lexer->brackets.count);
}

struct json_object *lexer_document(struct lexer *lexer)
{
	enum json_tokener_error error = json_tokener_success;

	lexer_peek(lexer);
	lexer->kept.count = 0;
	lexer->kept_from = lexer->source.at;
	lexer_skip_value(lexer);
	keep_consumed(lexer);
	lexer->kept_from = NULL;

	struct json_object *value =
		lexer->error ? NULL : json_tokener_parse_verbose(lexer->kept.items, &error);

	if (error != json_tokener_success)
		lexer_fail(lexer, "%s", json_tokener_error_desc(error));
	return value;
}

uint64_t lexer_count(struct lexer *lexer, const char *key, uint64_t least)
{
	bool negative;
	uint64_t count;

	if (lexer_integer(lexer, &negative, &count) && !negative && count >= least)
		return count;
	lexer_fail(lexer, "\"%s\" must be a whole number from %d to 2^64-1", key, (int)least);
	return least;
}

/* JSON as a stream of tokens, for documents too large and too deep for json-c.
 *
 * The first error sticks. From then on the text seems to be at its end and every function returns
 * something harmless, so callers need look at `error` only when they are done. */
#pragma once

#include "common/base/alloc.h"
#include "common/base/macros.h"
#include "replayer/formats/text_file.h"

#define LEXER_VALUE_MAX MIB(16) /* for one string, or one value that goes to json-c */

enum {
	LEXER_END = -1
};

struct lexer {
	struct source source;
	uint64_t refills;
	char *error; /* "offset N: what is wrong", or NULL */
	VEC(char) text;
	VEC(char) brackets;    /* open in the value that is being skipped */
	VEC(char) kept;	       /* the text of that value, for lexer_document */
	const char *kept_from; /* where the rest of it starts in the buffer; NULL if none is kept */
};

void lexer_init(struct lexer *lexer, int fd);
void lexer_deinit(struct lexer *lexer);

/* Records an error at the current offset, unless there is one already. */
void lexer_fail(struct lexer *lexer, const char *format, ...) __attribute__((format(printf, 2, 3)));

int lexer_skip_space(struct lexer *lexer);

/* The first byte of the next token, which is not consumed, or LEXER_END. */
static inline int lexer_peek(struct lexer *lexer)
{
	struct source *source = &lexer->source;

	if (LIKELY(source->end - source->at >= 2)) {
		if (LIKELY(*source->at > ' '))
			return *source->at;
		if ((*source->at == '\n' || *source->at == ' ') && source->at[1] > ' ')
			return *++source->at;
	}
	return lexer_skip_space(lexer);
}

static inline bool lexer_accept(struct lexer *lexer, char token)
{
	if (lexer_peek(lexer) != token)
		return false;
	lexer->source.at++;
	return true;
}

/* Fails with "expected WHAT". */
void lexer_unexpected(struct lexer *lexer, const char *what);

static inline bool lexer_expect(struct lexer *lexer, char token, const char *what)
{
	if (LIKELY(lexer_accept(lexer, token)))
		return true;
	lexer_unexpected(lexer, what);
	return false;
}

/* Inside an array: true if another item follows. Otherwise consumes the closing bracket. */
static inline bool lexer_next_item(struct lexer *lexer, bool first)
{
	if (lexer_accept(lexer, ']'))
		return false;
	return first ? !lexer->error : lexer_expect(lexer, ',', "',' or ']'");
}

/* Inside an object: the next key, with its colon consumed. Otherwise consumes the closing brace
 * and returns NULL. The key lasts as lexer_string's result does. */
const char *lexer_next_key(struct lexer *lexer, bool first);

/* A string, with U+FFFD for an escaped NUL. It lasts until the next token is read. */
const char *lexer_string(struct lexer *lexer);

bool lexer_boolean(struct lexer *lexer);

/* Consumes `null` if that is next. */
bool lexer_null(struct lexer *lexer);

/* A number. Returns false if it is not whole, or its magnitude does not fit. */
bool lexer_integer(struct lexer *lexer, bool *negative, uint64_t *magnitude);

/* The value of `key`, which must be a whole number from `least` up. */
uint64_t lexer_count(struct lexer *lexer, const char *key, uint64_t least);

/* Checks and passes over one value of any size and depth. */
void lexer_skip_value(struct lexer *lexer);

struct json_object;

/* One small value, which the caller owns. NULL for `null`, and after an error. */
struct json_object *lexer_document(struct lexer *lexer);

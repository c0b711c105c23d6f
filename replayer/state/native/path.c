/* Parses the expressions that name a value. */
#include "replayer/state/native/path.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <string.h>

enum {
	TEXT_MAX = 4096,
	DECIMAL = 10,
	HEXADECIMAL = 16,
};

struct parser {
	const char *text, *at;
	struct failure *failure;
};

static void skip_spaces(struct parser *parser)
{
	parser->at += strspn(parser->at, " \t");
}

static bool take(struct parser *parser, const char *token)
{
	skip_spaces(parser);
	if (strncmp(parser->at, token, strlen(token)) != 0)
		return false;
	parser->at += strlen(token);
	skip_spaces(parser);
	return true;
}

static bool expected(const struct parser *parser, const char *what)
{
	if (!*parser->at)
		return failure_set(parser->failure, "'%s' ends where %s should be", parser->text,
				   what);
	return failure_set(parser->failure, "'%s' has '%s' where %s should be", parser->text,
			   parser->at, what);
}

static bool is_digit(char character)
{
	return isdigit((unsigned char)character);
}

static bool is_in_name(char character)
{
	return isalnum((unsigned char)character) || character == '_' ||
	       (unsigned char)character > SCHAR_MAX;
}

/* A name may have scopes, and `#2` is a parameter with none of its own. NULL if there is none. */
static char *take_name(struct parser *parser)
{
	const char *start = parser->at;
	const char *end = start + (*start == '#');

	for (;;) {
		const size_t colons = strncmp(end, "::", 2) == 0 ? 2 : 0;

		if (!is_in_name(end[colons]))
			break;
		end += colons + 1;
	}
	if (end == start + (*start == '#'))
		return NULL;
	parser->at = end;
	return xasprintf("%.*s", (int)(end - start), start);
}

static bool take_number(struct parser *parser, uint64_t *number)
{
	const bool is_hex = strncmp(parser->at, "0x", 2) == 0 || strncmp(parser->at, "0X", 2) == 0;
	char *end;

	if (!is_digit(*parser->at))
		return expected(parser, "a number");
	errno = 0;
	*number = strtoull(parser->at, &end, is_hex ? HEXADECIMAL : DECIMAL);
	if (errno)
		return expected(parser, "a smaller number");
	parser->at = end;
	return true;
}

static bool take_index(struct parser *parser, struct path_step *step)
{
	const bool is_negative = take(parser, "-");
	uint64_t number = 0;

	if (is_negative || is_digit(*parser->at)) {
		if (!take_number(parser, &number))
			return false;
		step->index = (int64_t)(is_negative ? -number : number);
	} else {
		step->name = take_name(parser);
		if (!step->name)
			return expected(parser, "a number or a variable");
	}
	return take(parser, "]") || expected(parser, "']'");
}

static bool take_step(struct parser *parser, struct path *path)
{
	vec_push(&path->steps, (struct path_step){ .start = (size_t)(parser->at - parser->text) });

	struct path_step *step = vec_last(&path->steps);

	if (take(parser, "[")) {
		step->kind = PATH_INDEX;
		return take_index(parser, step);
	}
	if (!take(parser, ".") && !take(parser, "->"))
		return expected(parser, "'.', '->', '[' or the end");
	step->kind = PATH_FIELD;
	step->name = take_name(parser);
	return step->name || expected(parser, "the name of a field");
}

static bool is_at_end(const struct parser *parser)
{
	return !parser->at[strspn(parser->at, " \t")];
}

static bool take_root(struct parser *parser, struct path *path)
{
	if (path->stars && is_digit(*parser->at)) {
		path->root = PATH_ADDRESS;
		return take_number(parser, &path->address);
	}
	path->root = take(parser, "$") ? PATH_REGISTER : PATH_VARIABLE;
	path->name = is_digit(*parser->at) ? NULL : take_name(parser);
	return path->name || expected(parser, path->root == PATH_REGISTER
						      ? "the name of a register"
						      : "a variable, a $register or *0xADDRESS");
}

bool path_parse(struct path *path, const char *text, struct failure *failure)
{
	struct parser parser = { text, text, failure };

	*path = (struct path){ 0 };
	if (strlen(text) > TEXT_MAX)
		return failure_set(failure, "an expression may have at most %d bytes", TEXT_MAX);
	while (take(&parser, "*"))
		path->stars++;
	path->root_start = (size_t)(parser.at - text);
	if (!take_root(&parser, path))
		return false;
	while (path->root == PATH_VARIABLE && !is_at_end(&parser))
		if (!take_step(&parser, path))
			return false;
	skip_spaces(&parser);
	return !*parser.at || expected(&parser, "the end");
}

void path_deinit(struct path *path)
{
	vec_each(step, &path->steps)
		free(step->name);
	vec_free(&path->steps);
	free(path->name);
}

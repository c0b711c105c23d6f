/* Picks names out of a line of source, and follows them through Python's objects. */
#include "replayer/flow/seeds/operands.h"

#include "common/python/scalars.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

#define QUOTES "'\""

enum {
	DECIMAL = 10
};

static size_t name_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) || text[length] == '_' ||
	       (unsigned char)text[length] > SCHAR_MAX)
		length++;
	return length;
}

static bool is_quote(char character)
{
	return character && strchr(QUOTES, character);
}

/* With both its quotes; 0 if it is not closed. */
static size_t string_length(const char *text)
{
	size_t length = 1;

	while (text[length] && text[length] != *text)
		length += text[length] == '\\' && text[length + 1] ? 2 : 1;
	return text[length] ? length + 1 : 0;
}

/* Of a field or a plain index; 0 if the text begins with neither. */
static size_t link_length(const char *text)
{
	const size_t dot = *text == '.' ? 1 : strncmp(text, "->", 2) == 0 ? 2 : 0;

	if (dot)
		return name_length(text + dot) ? dot + name_length(text + dot) : 0;
	if (*text != '[')
		return 0;

	const size_t sign = text[1] == '-';
	const size_t inside =
		is_quote(text[1]) ? string_length(text + 1) : sign + name_length(text + 1 + sign);

	return inside > sign && text[1 + inside] == ']' ? inside + 2 : 0;
}

static bool is_assigned(const char *after)
{
	after += strspn(after, " ");
	return after[0] == '=' && after[1] != '=' && after[1] != '}';
}

struct scan {
	const char *line, *at;
	bool is_python;
	unsigned brackets;
	char format_quote; /* of the f-string that it is in, or 0 */
	unsigned braces;   /* that are open in that */
	operand_list found;
};

static char character_before(const struct scan *scan)
{
	const char *at = scan->at;

	while (at > scan->line && at[-1] == ' ')
		at--;
	return at > scan->line ? at[-1] : '\0';
}

static void scan_name(struct scan *scan)
{
	const size_t name = name_length(scan->at);
	const char before = character_before(scan);
	const bool is_field =
		before == '.' || (scan->at - scan->line >= 2 && !strncmp(scan->at - 2, "->", 2));
	size_t length = name;

	if (scan->is_python && name <= 2 && is_quote(scan->at[name]) && !scan->format_quote) {
		scan->format_quote = memchr(scan->at, 'f', name) ? scan->at[name] : '\0';
		scan->at += name + !!scan->format_quote;
		return;
	}
	for (size_t link; (link = link_length(scan->at + length));)
		length += link;
	if (!is_field && !isdigit((unsigned char)*scan->at) && !is_assigned(scan->at + length))
		vec_push(&scan->found, (struct operand){ xasprintf("%.*s", (int)length, scan->at),
							 before, scan->brackets > 0 });
	scan->at += name;
}

static bool is_comment(const struct scan *scan)
{
	return scan->is_python ? *scan->at == '#' && !scan->format_quote
			       : !strncmp(scan->at, "//", 2) || !strncmp(scan->at, "/*", 2);
}

static void scan_mark(struct scan *scan)
{
	const char mark = *scan->at++;

	if (mark == scan->format_quote && !scan->braces)
		scan->format_quote = '\0';
	if (scan->format_quote)
		scan->braces += (unsigned)((mark == '{') - (mark == '}' && scan->braces));
	scan->brackets += (unsigned)((mark == '[') - (mark == ']' && scan->brackets));
}

operand_list operands_of_line(const char *line, bool is_python)
{
	struct scan scan = { line, line, is_python, .found = { 0 } };

	while (*scan.at && !is_comment(&scan)) {
		const bool is_code = !scan.format_quote || scan.braces;

		if (is_code && name_length(scan.at))
			scan_name(&scan);
		else if (is_code && is_quote(*scan.at) && string_length(scan.at))
			scan.at += string_length(scan.at);
		else
			scan_mark(&scan);
	}
	return scan.found;
}

void operands_free(operand_list *operands)
{
	vec_each(operand, operands)
		free(operand->text);
	vec_free(operands);
}

static struct python_place find_variable(const struct python_variables *variables, const char *text)
{
	const size_t length = name_length(text);

	vec_each(variable, variables)
		if (strlen(variable->name) == length && !strncmp(variable->name, text, length))
			return (struct python_place){ variable->object, variable->slot, length };
	return (struct python_place){ 0 };
}

static uint64_t item_by_object(const struct python_process *python, uint64_t object, uint64_t key,
			       uint64_t *slot)
{
	int64_t index;

	if (key && python_int_read(&python->reader, key, &index))
		return python_object_item(python, object, index, slot);
	if (!key || python_kind_of(&python->reader, key) != PYTHON_IS_STR)
		return 0;

	AUTO_FREE char *text = python_process_text(python, key);

	return python_object_item_named(python, object, text, slot);
}

static uint64_t follow_link(const struct python_process *python,
			    const struct python_variables *variables, uint64_t object,
			    const char *link, uint64_t *slot)
{
	const size_t length = link_length(link);
	const size_t opening = *link == '[' && is_quote(link[1]) ? 2 : 1;
	AUTO_FREE char *word =
		xasprintf("%.*s", (int)(length - opening * (*link == '[' ? 2 : 1)), link + opening);
	char *end;
	const int64_t index = strtoll(word, &end, DECIMAL);

	if (*link != '[')
		return python_object_attribute(python, object, word, slot);
	if (is_quote(link[1]))
		return python_object_item_named(python, object, word, slot);
	if (!*end)
		return python_object_item(python, object, index, slot);
	return item_by_object(python, object, find_variable(variables, word).object, slot);
}

struct python_place python_place_of(const struct python_process *python,
				    const struct python_variables *variables,
				    const char *expression)
{
	struct python_place place = find_variable(variables, expression);

	while (place.object && link_length(expression + place.length)) {
		const char *link = expression + place.length;
		uint64_t slot = 0;
		const uint64_t object = follow_link(python, variables, place.object, link, &slot);

		if (!object || !slot)
			break;
		place = (struct python_place){ object, slot, place.length + link_length(link) };
	}
	return place;
}

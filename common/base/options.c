/* Parses a command line by a command's table of options. */
#include "common/base/options.h"

#include "common/base/diag.h"
#include "common/base/options_describe.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <string.h>

/* getopt returns this plus an entry's index for a long option, and its letter for a short one. */
enum {
	FIRST_LONG_CODE = UCHAR_MAX + 1
};

static const struct option_row help_row = { "--help", .letter = 'h', .help = "print this help" };

static void add_rows(option_list *list, const struct option_row *table, size_t offset,
		     const char *title)
{
	for (const struct option_row *row = table; row->name || row->group; row++) {
		if (row->group)
			add_rows(list, row->group, offset + row->offset,
				 title ? title : row->title);
		else
			vec_push(list, (struct option_entry){ row, offset + row->offset, title });
	}
}

static void ensure_distinct(const option_list *list)
{
	vec_each(entry, list) {
		for (const struct option_entry *other = list->items; other < entry; other++) {
			ENSURE(strcmp(entry->row->name, other->row->name) != 0);
			ENSURE(!entry->row->letter || entry->row->letter != other->row->letter);
		}
	}
}

option_list options_list(const struct command *command)
{
	option_list all = { 0 }, ordered = { 0 };

	add_rows(&all, command->options, 0, NULL);
	vec_each(entry, &all)
		if (!entry->title)
			vec_push(&ordered, *entry);
	vec_push(&ordered, (struct option_entry){ .row = &help_row });
	vec_each(entry, &all)
		if (entry->title)
			vec_push(&ordered, *entry);
	vec_free(&all);
	ensure_distinct(&ordered);
	return ordered;
}

/* A command's options in the form that getopt_long takes. */
struct parser {
	option_list entries;
	VEC(struct option) words; /* it owns their names */
	VEC(char) letters;
};

/* Whether the first `length` characters of a row's name mean that row only by its generation. */
static bool wins_abbreviation(const option_list *list, const struct option_row *row, size_t length)
{
	bool is_contested = false;

	vec_each(entry, list) {
		const struct option_row *other = entry->row;

		if (other == row || strncmp(other->name, row->name, length) != 0)
			continue;
		if (other->generation <= row->generation || !other->name[length])
			return false;
		is_contested = true;
	}
	return is_contested;
}

/* getopt refuses an abbreviation that fits two names, unless it is a name itself. */
static void add_words(struct parser *parser, size_t index)
{
	const struct option_row *row = parser->entries.items[index].row;
	const size_t dashes = strlen("--"), whole = strlen(row->name);

	for (size_t length = dashes + 1; length <= whole; length++) {
		if (length < whole && !wins_abbreviation(&parser->entries, row, length))
			continue;

		const struct option word = {
			.name = xasprintf("%.*s", (int)(length - dashes), row->name + dashes),
			.has_arg = row->value ? required_argument : no_argument,
			.val = FIRST_LONG_CODE + (int)index,
		};

		vec_push(&parser->words, word);
	}
}

static void parser_init(struct parser *parser, const struct command *command)
{
	*parser = (struct parser){ .entries = options_list(command) };
	if (command->operands == OPERANDS_PROGRAM)
		vec_push(&parser->letters, '+');
	vec_push(&parser->letters, ':');
	for (size_t i = 0; i < parser->entries.count; i++) {
		const struct option_row *row = parser->entries.items[i].row;

		add_words(parser, i);
		if (row->letter)
			vec_push(&parser->letters, row->letter);
		if (row->letter && row->value)
			vec_push(&parser->letters, ':');
	}
	vec_push(&parser->words, (struct option){ 0 });
	vec_push(&parser->letters, '\0');
}

static void parser_deinit(struct parser *parser)
{
	vec_each(word, &parser->words)
		free((char *)word->name);
	vec_free(&parser->words);
	vec_free(&parser->letters);
	vec_free(&parser->entries);
}

/* The next option, whose value is then in optarg, or NULL after the last. */
static const struct option_entry *next_option(const struct parser *parser, int argc, char **argv)
{
	const int before = optind;
	const int code = getopt_long(argc, argv, parser->letters.items, parser->words.items, NULL);

	if (code < 0)
		return NULL;
	if (code >= FIRST_LONG_CODE)
		return &parser->entries.items[code - FIRST_LONG_CODE];
	vec_each(entry, &parser->entries)
		if (entry->row->letter == code)
			return entry;
	if (code == ':')
		diag_fail("%s needs a value; see calltrace %s --help", argv[optind - 1], argv[0]);
	/* Within a group of letters, such as -xy, getopt has not yet moved past the word. */
	if (optind > before && !strncmp(argv[optind - 1], "--", strlen("--")))
		diag_fail("unknown option %s; see calltrace %s --help", argv[optind - 1], argv[0]);
	diag_fail("unknown option -%c; see calltrace %s --help", optopt, argv[0]);
}

static _Noreturn void exit_with_help(const struct command *command)
{
	options_print_help(stdout, command);
	if ((fflush(stdout) || ferror(stdout)) && errno != EPIPE)
		diag_fail("cannot write to standard output: %s", diag_write_reason(errno).text);
	exit(EXIT_SUCCESS);
}

static struct operands check_operands(const struct command *command, struct operands given)
{
	static char *default_trace[] = { DEFAULT_TRACE, NULL };

	if (command->operands == OPERANDS_PROGRAM && !given.count)
		diag_fail("%s needs a program to run; see calltrace %s --help", command->name,
			  command->name);
	if (command->operands == OPERANDS_TRACE && given.count > 1)
		diag_fail("%s takes one trace, but was also given %s", command->name,
			  given.words[1]);
	if (command->operands == OPERANDS_TRACE && !given.count)
		return (struct operands){ default_trace, 1 };
	return given;
}

struct operands options_parse(const struct command *command, int argc, char **argv, void *settings)
{
	struct parser parser;

	parser_init(&parser, command);
	optind = 0; /* which makes getopt start afresh */
	for (const struct option_entry *entry; (entry = next_option(&parser, argc, argv));) {
		if (entry->row == &help_row)
			exit_with_help(command);
		entry->row->take((char *)settings + entry->offset, entry->row, optarg);
	}
	parser_deinit(&parser);
	return check_operands(command, (struct operands){ argv + optind, (size_t)(argc - optind) });
}

/* A command and its table of options. Parsing, --help, the manual page and the completions all come
 * from these tables, so a new option is one row and, unless one below suits it, one handler. */
#pragma once

#include "common/base/alloc.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DEFAULT_TRACE "trace.dir"

struct option_row;

/* Takes one use of an option, or fails with a message. `field` lies at the row's offset in the
 * struct that its table fills. `value` is NULL for a flag, and otherwise a part of argv. */
typedef void option_handler(void *field, const struct option_row *row, const char *value);

/* A word that an option's value may be. A list of them ends with zeros. */
struct option_choice {
	const char *word;
	const char *remark;  /* for help, or NULL */
	const void *meaning; /* the command's own */
};

/* What a shell offers for a value that has no choices. */
enum option_completion {
	COMPLETE_NOTHING,
	COMPLETE_FOLDER,
	COMPLETE_FILE,
};

/* An option, or else a group of them. A table is an array of rows that ends with zeros. */
struct option_row {
	const char *name;  /* such as "--output" */
	const char *value; /* such as "DIR", or NULL for a flag */
	const char *help;  /* a phrase, to which the choices and `repeats` are added */
	option_handler *take;
	size_t offset;
	const struct option_choice *choices; /* or NULL */
	enum option_completion completes;
	char letter;  /* of the short form, or 0 */
	bool repeats; /* each use adds to the earlier ones */

	/* Options may be abbreviated. Where several start alike, the one of the lowest generation
	 * is meant, if it is the only one. So a new --inlined of generation 1 leaves --in to
	 * --internals, whose users already type that. */
	unsigned generation;

	/* A group is another table, which fills a struct at `offset`. With a title, such as
	 * "SELECT", help lists it apart, and the usage line has only that word for it. */
	const struct option_row *group;
	const char *title;
};

/* What follows the options. */
enum operand_kind {
	OPERANDS_TRACE,	  /* one trace, or none for DEFAULT_TRACE */
	OPERANDS_FILES,	  /* traces or trees, which the command counts itself */
	OPERANDS_PROGRAM, /* a program and its arguments; the first word ends the options */
};

struct command {
	const char *name;
	const char *summary;	     /* a phrase for the list of commands */
	const char *description;     /* sentences, which are wrapped when they are printed */
	const char *statuses;	     /* a sentence about the exit status */
	const char *const *examples; /* lines for a shell, and then NULL */
	const struct option_row *options;
	enum operand_kind operands;
	const char *operand_usage; /* such as "[TRACE]" */

	/* Takes the command's name as argv[0], and returns the exit status. */
	int (*run)(int argc, char **argv);
};

/* They are followed by NULL. There is at least one, except for OPERANDS_FILES. */
struct operands {
	char **words;
	size_t count;
};

/* Hands each option in argv to its handler, to fill `settings`. Prints help and exits for --help.
 * Fails with a message for an option that is unknown or lacks its value, and for operands that do
 * not suit their kind. It reorders argv, and the result points into it. */
struct operands options_parse(const struct command *command, int argc, char **argv, void *settings);

/* An option as one command has it. */
struct option_entry {
	const struct option_row *row;
	size_t offset;	   /* in the command's settings */
	const char *title; /* of its group, or NULL */
};

typedef VEC(struct option_entry) option_list;

/* All of a command's options: those with no title, --help, and the rest. The caller frees it. */
option_list options_list(const struct command *command);

/* These fill in a row's handler and offset. A member of another type does not compile. */
#define OPTION_FLAG(type, member) OPTION_INTO(options_take_flag, bool, type, member)
#define OPTION_TEXT(type, member) OPTION_INTO(options_take_text, const char *, type, member)
#define OPTION_TIME(type, member) OPTION_INTO(options_take_time, uint64_t, type, member)
#define OPTION_SIZE(type, member) OPTION_INTO(options_take_size, uint64_t, type, member)
#define OPTION_LIMIT(type, member) OPTION_INTO(options_take_limit, uint64_t, type, member)
#define OPTION_CHOICE(list, type, member)                                                          \
	.choices = (list),                                                                         \
	OPTION_INTO(options_take_choice, const struct option_choice *, type, member)
#define OPTION_GROUP(table, member_type, type, member)                                             \
	.group = (table), .offset = OPTION_OFFSET(member_type, type, member)
#define OPTION_INTO(handler, member_type, type, member)                                            \
	.take = (handler), .offset = OPTION_OFFSET(member_type, type, member)

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define OPTION_OFFSET(member_type, type, member)                                                   \
	_Generic(((type *)NULL)->member, member_type : offsetof(type, member))
/* NOLINTEND(bugprone-macro-parentheses) */

option_handler options_take_flag, options_take_text, options_take_choice;
option_handler options_take_time;  /* "100ms" or "2s", as nanoseconds; never 0 */
option_handler options_take_size;  /* "500M", as bytes; never 0 */
option_handler options_take_limit; /* a whole number from 1 up, so that 0 can mean no limit */

/* For other handlers: a whole number, or a failure that names the option. */
uint64_t options_number(const char *option, const char *text);

/* The handlers for the usual kinds of option: flags, texts, choices, numbers, times and sizes. */
#include "common/base/diag.h"
#include "common/base/options_describe.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <strings.h>

void options_take_flag(void *field, const struct option_row *row, const char *value)
{
	(void)row, (void)value;
	*(bool *)field = true;
}

void options_take_text(void *field, const struct option_row *row, const char *value)
{
	(void)row;
	*(const char **)field = value;
}

void options_take_choice(void *field, const struct option_row *row, const char *value)
{
	const struct option_choice *choice = row->choices;

	while (choice->word && strcmp(choice->word, value) != 0)
		choice++;
	if (!choice->word)
		diag_fail("%s needs %s, not \"%s\"", row->name,
			  options_list_choices(row->choices, false), value);
	*(const struct option_choice **)field = choice;
}

uint64_t options_number(const char *option, const char *text)
{
	char *end;

	errno = 0;

	uint64_t number = strtoull(text, &end, 10);

	if (!isdigit((unsigned char)*text) || *end || errno)
		diag_fail("%s needs a whole number, not \"%s\"", option, text);
	return number;
}

void options_take_limit(void *field, const struct option_row *row, const char *value)
{
	const uint64_t limit = options_number(row->name, value);

	if (!limit)
		diag_fail("%s needs at least 1; leave it out for no limit", row->name);
	*(uint64_t *)field = limit;
}

struct quantity_unit {
	const char *suffix;
	double factor;
};

static uint64_t read_quantity(const char *option, const char *text,
			      const struct quantity_unit *units, const char *example)
{
	char *suffix;
	double number = strtod(text, &suffix);

	for (; units->suffix && isdigit((unsigned char)*text); units++) {
		double value = number * units->factor;

		if (!strcasecmp(suffix, units->suffix) && value >= 1 && value < (double)INT64_MAX)
			return (uint64_t)value;
	}
	diag_fail("%s needs %s, not \"%s\"", option, example, text);
}

void options_take_time(void *field, const struct option_row *row, const char *value)
{
	static const struct quantity_unit units[] = {
		{ "us", 1e3 },	 { "ms", 1e6 },	  { "s", 1e9 }, { "m", 60e9 },
		{ "min", 60e9 }, { "h", 3600e9 }, { 0 }
	};

	*(uint64_t *)field = read_quantity(row->name, value, units, "a time such as 100ms or 2s");
}

void options_take_size(void *field, const struct option_row *row, const char *value)
{
	static const struct quantity_unit units[] = {
		{ "", 1 },	  { "K", 0x1p10 },  { "KB", 0x1p10 },
		{ "M", 0x1p20 },  { "MB", 0x1p20 }, { "G", 0x1p30 },
		{ "GB", 0x1p30 }, { "T", 0x1p40 },  { 0 }
	};

	*(uint64_t *)field = read_quantity(row->name, value, units, "a size such as 500M or 2G");
}

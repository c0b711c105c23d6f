/* Command-line options, handled alike by every subcommand. */
#include "common/base/options.h"

#include "common/base/diag.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static _Noreturn void print_help(const char *help)
{
	if ((fputs(help, stdout) < 0 || fflush(stdout)) && errno != EPIPE)
		diag_fail("cannot write to standard output: %s", strerror(errno));
	exit(EXIT_SUCCESS);
}

int options_next(int argc, char **argv, const char *letters, const struct option *known,
		 const char *help)
{
	const int before = optind;
	const int option = getopt_long(argc, argv, letters, known, NULL);

	if (option == 'h')
		print_help(help);
	if (option == ':')
		diag_fail("%s needs a value; see calltrace %s --help", argv[optind - 1], argv[0]);
	if (option != '?')
		return option;
	/* Within a group of letters, such as -xy, getopt has not yet moved past the word. */
	if (optind > before && !strncmp(argv[optind - 1], "--", strlen("--")))
		diag_fail("unknown option %s; see calltrace %s --help", argv[optind - 1], argv[0]);
	diag_fail("unknown option -%c; see calltrace %s --help", optopt, argv[0]);
}

const char *options_trace(int argc, char **argv)
{
	if (argc - optind > 1)
		diag_fail("%s takes one trace, but was also given %s", argv[0], argv[optind + 1]);
	return optind < argc ? argv[optind] : DEFAULT_TRACE;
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

uint64_t options_time(const char *option, const char *text)
{
	static const struct quantity_unit units[] = {
		{ "us", 1e3 },	 { "ms", 1e6 },	  { "s", 1e9 }, { "m", 60e9 },
		{ "min", 60e9 }, { "h", 3600e9 }, { 0 }
	};

	return read_quantity(option, text, units, "a time such as 100ms or 2s");
}

uint64_t options_size(const char *option, const char *text)
{
	static const struct quantity_unit units[] = {
		{ "", 1 },	  { "K", 0x1p10 },  { "KB", 0x1p10 },
		{ "M", 0x1p20 },  { "MB", 0x1p20 }, { "G", 0x1p30 },
		{ "GB", 0x1p30 }, { "T", 0x1p40 },  { 0 }
	};

	return read_quantity(option, text, units, "a size such as 500M or 2G");
}

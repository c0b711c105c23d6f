/* Command-line options, handled alike by every subcommand. */
#include "common/base/options.h"

#include "common/base/diag.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

int options_next(int argc, char **argv, const char *letters, const struct option *known,
		 const char *help)
{
	int option = getopt_long(argc, argv, letters, known, NULL);

	if (option == 'h')
		exit(fputs(help, stdout) < 0 || fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS);
	if (option == ':')
		diag_fail("%s needs a value; see calltrace %s --help", argv[optind - 1], argv[0]);
	if (option == '?' && optopt && argv[optind - 1][1] != '-')
		diag_fail("unknown option -%c; see calltrace %s --help", optopt, argv[0]);
	if (option == '?')
		diag_fail("unknown option %s; see calltrace %s --help", argv[optind - 1], argv[0]);
	return option;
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

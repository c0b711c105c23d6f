/* Command-line options, handled alike by every subcommand. */
#pragma once

#include <getopt.h>
#include <stdint.h>

#define DEFAULT_TRACE "trace.dir"

/* The next option, or -1. `letters` starts with ":", after any "+". Prints `help` and exits for
 * 'h', and fails with a message for an option that is unknown or lacks its value. */
int options_next(int argc, char **argv, const char *letters, const struct option *known,
		 const char *help);

/* The one argument that may follow the options, or DEFAULT_TRACE. */
const char *options_trace(int argc, char **argv);

/* A whole number, or a failure that names the option. */
uint64_t options_number(const char *option, const char *text);

/* Likewise for "100ms" or "2s", in nanoseconds, and for "500M", in bytes. Neither is 0. */
uint64_t options_time(const char *option, const char *text);
uint64_t options_size(const char *option, const char *text);

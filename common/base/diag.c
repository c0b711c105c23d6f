/* Messages for the user, and the two ways of giving up. */
#include "common/base/diag.h"

#include "common/base/progress.h"
#include "common/base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum {
	MESSAGE_MAX = 8192
};

static int failure_status = 2;

__attribute__((format(printf, 1, 0))) static void print_message(const char *format, va_list args)
{
	char message[MESSAGE_MAX];

	vsnprintf(message, sizeof message, format, args);
	progress_clear();
	fputs("calltrace: ", stderr);
	text_print_escaped(stderr, message);
	fputc('\n', stderr);
}

void diag_warn(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_message(format, args);
	va_end(args);
}

void diag_fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_message(format, args);
	va_end(args);
	exit(failure_status);
}

void diag_set_failure_status(int status)
{
	failure_status = status;
}

void diag_broken(const char *file, int line, const char *condition)
{
	diag_warn("internal error at %s:%d: expected %s", file, line, condition);
	abort();
}

struct diag_reason diag_write_reason(int error)
{
	struct diag_reason reason;
	struct rlimit limit;

	if (error == EFBIG && !getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur != RLIM_INFINITY)
		snprintf(reason.text, sizeof reason.text,
			 "%s (the file size limit, ulimit -f, is %lu bytes)", strerror(error),
			 limit.rlim_cur);
	else
		snprintf(reason.text, sizeof reason.text, "%s", strerror(error));
	return reason;
}

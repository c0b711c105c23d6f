/* Keeps the reason for a failure. */
#include "common/base/failure.h"

#include "common/base/alloc.h"
#include "common/base/diag.h"

#include <stdlib.h>

bool failure_set(struct failure *failure, const char *format, ...)
{
	va_list args;

	if (failure_is_set(failure))
		return false;
	va_start(args, format);
	char *message = xvasprintf(format, args);

	va_end(args);
	if (failure == FAILURE_IS_FATAL)
		diag_fail("%s", message);
	failure->message = message;
	return false;
}

void failure_deinit(struct failure *failure)
{
	free(failure->message);
	failure->message = NULL;
}

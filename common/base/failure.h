/* Where a function leaves the reason for a failure that its caller may want to survive. */
#pragma once

#include <stdbool.h>

/* All zeros means that nothing has failed. */
struct failure {
	char *message; /* of the first failure: later ones mostly follow from it */
};

/* Stands for the `struct failure` of a caller that would only print the message and exit. */
#define FAILURE_IS_FATAL ((struct failure *)0)

/* Keeps the message, or with FAILURE_IS_FATAL does as diag_fail. Always returns false. */
bool failure_set(struct failure *failure, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

void failure_deinit(struct failure *failure);

static inline bool failure_is_set(const struct failure *failure)
{
	return failure && failure->message;
}

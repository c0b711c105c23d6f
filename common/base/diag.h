/* Messages for the user, and the two ways of giving up. */
#pragma once

/* Prints "calltrace: MESSAGE" on standard error, with control characters escaped. */
void diag_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* For input that cannot be handled: prints the message and exits with the failure status. */
_Noreturn void diag_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Sets the status that diag_fail exits with. It starts as 2. */
void diag_set_failure_status(int status);

_Noreturn void diag_broken(const char *file, int line, const char *condition);

/* An invariant. A broken one aborts, in release builds too. */
#define ENSURE(condition) ((condition) ? (void)0 : diag_broken(__FILE__, __LINE__, #condition))

struct diag_reason {
	char text[128];
};

/* What strerror says of a failure to write or grow a file, and the limit if that is the cause. */
struct diag_reason diag_write_reason(int error);

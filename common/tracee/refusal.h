/* Where tracing is forbidden: finds out by what, and says what to change. */
#pragma once

#include <sys/types.h>

/* Before the first tracee: fails with a message if a seccomp filter that we inherited refuses, or
 * kills for, a call that tracing needs. Costs one system call if there is no filter. */
void refusal_check_filter(void);

/* Explains why tracee_seize failed, kills the child and exits. */
_Noreturn void refusal_fail_to_seize(pid_t child, int error);

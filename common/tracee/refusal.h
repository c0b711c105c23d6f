/* Where tracing is forbidden: finds out by what, and says what to change. */
#pragma once

#include "common/base/failure.h"

#include <sys/types.h>

/* Before the first tracee: fails if a seccomp filter that we inherited refuses, or
 * kills for, a call that tracing needs. Costs one system call if there is no filter. */
bool refusal_check_filter(struct failure *failure);

/* Kills the child, and fails with the reason why tracee_seize did. Always returns false. */
bool refusal_fail_to_seize(pid_t child, int error, struct failure *failure);

/* The calls whose effects depend on a command or on a structure. Each function finishes preparing
 * a call that has its row's flags and outputs already. */
#pragma once

#include "common/syscalls/syscalls.h"

typedef void syscall_family_fn(struct syscall_call *call, const struct syscall_memory *memory);

syscall_family_fn syscall_prepare_ioctl;
syscall_family_fn syscall_prepare_fcntl, syscall_prepare_quotactl, syscall_prepare_getxattrat;
syscall_family_fn syscall_prepare_prctl, syscall_prepare_arch_prctl, syscall_prepare_seccomp;
syscall_family_fn syscall_prepare_socket, syscall_prepare_getsockopt, syscall_prepare_setsockopt;
syscall_family_fn syscall_prepare_receive, syscall_prepare_sendmmsg;
syscall_family_fn syscall_prepare_msgctl, syscall_prepare_semctl, syscall_prepare_shmctl;
syscall_family_fn syscall_prepare_futex, syscall_prepare_keyctl, syscall_prepare_syslog;

/* The walk over what a finished call wrote, which logging and copying back share. */
#pragma once

#include "common/syscalls/syscalls.h"

/* Visits the call's outputs at the addresses that `call` holds. The flags are enum output_trait:
 * TRAIT_DATA and TRAITS_INEXACT. The kernel wrote every byte of a range that is not inexact. */
void syscall_walk_outputs(const struct syscall_call *call, const struct syscall_memory *memory,
			  syscall_range_fn *visit, void *context);

/* A digest of where the call's buffers are and how long, as its vectors and headers now say. */
uint64_t syscall_digest_buffers(const struct syscall_call *call,
				const struct syscall_memory *memory);

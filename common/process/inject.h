/* What the files of this folder share: running calls in a tracee, and passing it descriptors. */
#pragma once

#include "common/process/process.h"

#define SERVICE_STACK_TOP (REGION_BASE + SERVICE_STACK_TOP_AT)

enum {
	SERVICE_DATA_SIZE = 64, /* above the service stack */
};

/* inject.c */

/* Runs code that takes `what` in r12, leaves its result there, and stops for the supervisor. */
int64_t inject(const struct process *process, struct tracee *tracee, uint64_t code, uint64_t what,
	       const uint64_t args[6]);
/* Calls a function of the runtime. */
int64_t inject_call(const struct process *process, struct tracee *tracee, uint64_t function,
		    const uint64_t args[6]);
/* Fails the process unless `result`, of mapping something of ours, is the address. */
void inject_expect_mapped(const struct process *process, const struct tracee *tracee,
			  int64_t result, uint64_t address);

/* channel.c: gives a tracee that has the runtime its process's proxy. */
void channel_start_proxy(struct process *process, struct tracee *tracee);

/* region.c: moves what exec has put in the region, by way of code that `inject` can run there. */
void region_clear(struct process *process, struct tracee *tracee, uint64_t code);

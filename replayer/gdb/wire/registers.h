/* A thread's registers, as the protocol numbers, describes and sends them. */
#pragma once

#include "common/x86/registers.h"
#include "common/x86/xsave.h"
#include "replayer/gdb/wire/packet.h"

struct thread_state {
	struct guest_regs regs;
	uint64_t fs_base, gs_base;
	uint8_t xstate[XSAVE_SIZE_MAX]; /* in this machine's layout */
};

struct wire_register {
	const struct register_row *row;
	unsigned index;	 /* in its row */
	unsigned offset; /* in a thread_state */
};

/* By number. */
typedef VEC(struct wire_register) register_set;

/* Those that a stop is reported with. */
enum {
	REGISTER_RBP = 6,
	REGISTER_RSP = 7,
	REGISTER_RIP = 16,
};

/* Those of this machine. The caller frees it. */
register_set registers_list(void);

/* Appends target.xml. */
void registers_describe(const register_set *set, packet_text *xml);

size_t register_size(const struct wire_register *reg);

/* Appends its bytes in hex. */
void register_read(const struct wire_register *reg, const struct thread_state *state,
		   packet_text *text);

/* Those that are the same in every thread, such as cs, stay as they are. */
void register_write(const struct wire_register *reg, struct thread_state *state, const void *bytes);

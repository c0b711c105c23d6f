/* The registers of x86-64, as a thread of the program has them. */
#pragma once

#include <stdint.h>

/* In the order of their encoding. */
enum gpr {
	GPR_RAX,
	GPR_RCX,
	GPR_RDX,
	GPR_RBX,
	GPR_RSP,
	GPR_RBP,
	GPR_RSI,
	GPR_RDI,
	GPR_R8,
	GPR_R9,
	GPR_R10,
	GPR_R11,
	GPR_R12,
	GPR_R13,
	GPR_R14,
	GPR_R15,
	GPR_COUNT
};

struct guest_regs {
	uint64_t gpr[GPR_COUNT];
	uint64_t flags;
	uint64_t pc;
};

enum {
	XSTATE_MAX = 16 << 10,	/* the most bytes of vector and x87 state */
	CODE_SEGMENT_64 = 0x33, /* what Linux has in cs for 64-bit code */
};

/* Which bytes an instruction reads and writes, and which of them feed which. */
#pragma once

#include "common/x86/classify.h"

/* All registers, as one array of bytes. */
enum {
	FILE_MASKS_AT = GPR_COUNT * 8,
	FILE_CARRY_AT = FILE_MASKS_AT + 8 * 8,
	FILE_FLAGS_AT,			 /* one byte stands for all the others */
	FILE_X87_AT = FILE_CARRY_AT + 8, /* and one for each register of that stack */
	FILE_VECTORS_AT = 256,
	VECTOR_BYTES = 64,
	FILE_SIZE = FILE_VECTORS_AT + 32 * VECTOR_BYTES,

	X87_REGISTERS = 8,
	ACCESSES_MAX = 2,
	LINKS_MAX = 24,
	NO_REGISTER = -1,
};

/* A memory operand, even one that the instruction only implies. */
struct access {
	int64_t displacement; /* the whole address, if it `is_static` */
	int8_t base, index;   /* enum gpr, or NO_REGISTER */
	uint8_t scale;
	bool is_static, is_thread_local;
	bool reads, writes;
	uint16_t size;
};

enum byte_home {
	HOME_NONE, /* as a source, a constant; as a destination, the choice of a branch */
	HOME_REGISTERS,
	HOME_MEMORY, /* the first access; the second follows */
};

struct bytes {
	uint16_t at, size; /* in the array of registers, or from the access's address */
	uint8_t home;
};

struct data_link {
	struct bytes to, from;
	uint8_t lane; /* each so many bytes feed only their counterparts; 0 if all feed all */
};

/* What has to be known of one execution, besides the addresses. */
enum effects_extra {
	EXTRA_NONE,
	EXTRA_CONDITION, /* whether `extra_number`, a condition code, holds: else nothing moves */
	EXTRA_COUNT,	 /* rcx: the links are repeated so often, upwards */
	EXTRA_MASK,	 /* that mask register: a bit for each `element` bytes of the destination */
};

/* The stack pointer feeds nothing, and nothing feeds it. A byte that is the destination of any link
 * loses the value that it had. */
struct effects {
	struct access accesses[ACCESSES_MAX];
	uint8_t access_count, link_count;
	uint8_t extra, extra_number, element;
	int8_t x87_growth; /* of that stack: before the links if positive, else after them */
	struct data_link links[LINKS_MAX];
};

/* An instruction that is not known has none. */
void effects_decode(const struct guest_insn *insn, struct effects *effects);

/* Where the operand lies, just before the instruction. */
static inline uint64_t access_address(const struct access *access, const struct guest_regs *regs,
				      uint64_t fs_base)
{
	return (uint64_t)access->displacement +
	       (access->base == NO_REGISTER ? 0 : regs->gpr[access->base]) +
	       (access->index == NO_REGISTER ? 0 : regs->gpr[access->index] * access->scale) +
	       (access->is_thread_local ? fs_base : 0);
}

/* Does what xsave and xrstor did on the recording processor, whose layout is not this one's. The
 * program sized its buffer for that layout, and may look into it. */
#include "common/runtime/replay/replay.h"

#define COMPACTED (1UL << 63)

enum {
	USES_MXCSR = 1 << XSAVE_SSE | 1 << XSAVE_AVX,
};

static _Alignas(64) uint8_t own_area[XSAVE_SIZE_MAX];

static uint32_t asked_of(const struct guest_regs *regs)
{
	return (uint32_t)regs->gpr[GPR_RAX] & control.replay.recorded_xsave.features;
}

static void copy_range(uint8_t *to, const uint8_t *from, uint32_t start, uint32_t end)
{
	memcpy(to + start, from + start, end - start);
}

/* The header is left to the trace, which has it. */
void xsave_emulate_save(const struct guest_regs *regs, uint8_t *area)
{
	const struct xsave_layout *theirs = &control.replay.recorded_xsave,
				  *ours = &control.replay.own_xsave;
	const uint32_t asked = asked_of(regs);

	memset(own_area, 0, sizeof own_area);
	__asm__ volatile("xsave64 %0" : "+m"(own_area) : "a"(asked), "d"(0));
	if (asked & 1 << XSAVE_X87) {
		copy_range(area, own_area, 0, XSAVE_MXCSR_AT);
		copy_range(area, own_area, XSAVE_X87_REGISTERS_AT, XSAVE_XMM_AT);
	}
	if (asked & USES_MXCSR)
		copy_range(area, own_area, XSAVE_MXCSR_AT, XSAVE_X87_REGISTERS_AT);
	if (asked & 1 << XSAVE_SSE)
		copy_range(area, own_area, XSAVE_XMM_AT, XSAVE_XMM_END);
	for (unsigned i = XSAVE_AVX; i < XSAVE_COMPONENTS; i++) {
		if ((asked & ours->features) >> i & 1)
			memcpy(area + theirs->offsets[i], own_area + ours->offsets[i],
			       xsave_size(i));
		else if (asked >> i & 1)
			memset(area + theirs->offsets[i], 0, xsave_size(i));
	}
}

void xsave_emulate_restore(const struct guest_regs *regs, const uint8_t *area)
{
	const struct xsave_layout *theirs = &control.replay.recorded_xsave,
				  *ours = &control.replay.own_xsave;
	const uint32_t asked = asked_of(regs) & ours->features;
	uint64_t header[2]; /* the components that are in use, and the form */

	memcpy(header, area + XSAVE_HEADER_AT, sizeof header);
	if (!(header[1] & COMPACTED)) { /* that form has no offsets to differ */
		header[0] &= asked;
		copy_range(own_area, area, 0, XSAVE_HEADER_END);
		memcpy(own_area + XSAVE_HEADER_AT, header, sizeof header);
		for (unsigned i = XSAVE_AVX; i < XSAVE_COMPONENTS; i++)
			if (header[0] >> i & 1)
				memcpy(own_area + ours->offsets[i], area + theirs->offsets[i],
				       xsave_size(i));
		area = own_area;
	}
	__asm__ volatile("xrstor64 (%0)" : : "r"(area), "a"(asked), "d"(0) : "memory");
}

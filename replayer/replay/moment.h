/* A moment: one instruction of one run, just before it is executed.
 *
 * Between a tick or a point and the next, control only moves to higher addresses. So the address
 * orders the instructions there, and nothing has to count them. */
#pragma once

#include <stdint.h>

struct moment {
	uint32_t image;	 /* the number of its first stream */
	uint32_t points; /* how many the image has passed since its last tick, or at it */
	uint64_t ticks;
	uint64_t pc;
};

/* Before or at the image's first moment. */
static inline struct moment moment_start(uint32_t image)
{
	return (struct moment){ .image = image };
}

/* After all of the image's moments. */
static inline struct moment moment_end(uint32_t image)
{
	return (struct moment){ .image = image, .ticks = UINT64_MAX };
}

/* As strcmp, for two moments of one image. */
static inline int moment_compare(struct moment a, struct moment b)
{
	if (a.ticks != b.ticks)
		return a.ticks < b.ticks ? -1 : 1;
	if (a.points != b.points)
		return a.points < b.points ? -1 : 1;
	return (a.pc > b.pc) - (a.pc < b.pc);
}

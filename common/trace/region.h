/* The addresses that calltrace keeps for itself in a traced process. They are part of the trace
 * format, as no record may map them. Assembly and the linker script include this too. */
#pragma once

/* Inside the ranges that ASan, MSan and TSan all leave to the program, below the libraries. */
#ifdef __ASSEMBLER__
#define REGION_BASE 0x7e9000000000
#else
#define REGION_BASE 0x7e9000000000UL
#endif
#define REGION_SIZE 0x140000000 /* addresses only: little of it is ever mapped */

#ifndef __ASSEMBLER__
#include <stdbool.h>
#include <stdint.h>

static inline bool region_overlaps(uint64_t start, uint64_t size)
{
	return start < REGION_BASE + REGION_SIZE && start + size > REGION_BASE;
}
#endif

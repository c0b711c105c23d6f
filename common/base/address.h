/* Addresses of different worlds have different types. */
#pragma once

#include <stdint.h>

/* In the traced process. */
typedef struct {
	uint64_t value;
} guest_addr;

/* Of translated code, as the traced process sees it. 0 is none. */
typedef struct {
	uint64_t value;
} cache_addr;

#define GUEST(address) ((guest_addr){ (uint64_t)(address) })

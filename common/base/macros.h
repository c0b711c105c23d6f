/* Small macros that freestanding code may use too. */
#pragma once

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define ALIGN_DOWN(value, unit) ((value) / (unit) * (unit))
#define ALIGN_UP(value, unit) ALIGN_DOWN((value) + (unit)-1, unit)
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE inline __attribute__((always_inline))

#define PAGE_BYTES 4096UL
#define HUGE_PAGE_BYTES (512 * PAGE_BYTES)
#define KIB(count) ((count) * (1UL << 10))
#define MIB(count) ((count) * (1UL << 20))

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
#define NOINLINE __attribute__((noinline))

#define PAGE_BYTES 4096UL
#define HUGE_PAGE_BYTES (512 * PAGE_BYTES)
#define KIB(count) ((count) * (1UL << 10))
#define MIB(count) ((count) * (1UL << 20))
#define USER_SPACE_END 0x7ffffffff000UL /* with four levels of page tables */
#define NS_PER_SECOND 1000000000

/* 2^64 over the golden ratio. The high bits of a product with it make a quick hash. */
#define HASH_MULTIPLIER 0x9e3779b97f4a7c15U

/* Small macros that freestanding code may use too. */
#pragma once

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define ORDER(a, b) (((a) > (b)) - ((a) < (b))) /* as strcmp */
#define ALIGN_DOWN(value, unit) ((value) / (unit) * (unit))
#define ALIGN_UP(value, unit) ALIGN_DOWN((value) + (unit)-1, unit)
/* A binary search. Sets `at` to the number of indexes below `count` that meet the condition, which
 * must be the first ones. The condition is written in terms of `at`. */
#define COUNT_WHILE(at, count, condition)                                                          \
	do {                                                                                       \
		__typeof__(at) low_ = 0, high_ = (count);                                          \
		while (((at) = low_ + (high_ - low_) / 2) < high_) {                               \
			if (condition)                                                             \
				low_ = (at) + 1;                                                   \
			else                                                                       \
				high_ = (at);                                                      \
		}                                                                                  \
	} while (0)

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

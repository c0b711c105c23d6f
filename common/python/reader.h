/* The memory that CPython's frames and objects are read from.
 *
 * One reader serves the runtime, inside the traced program, and the replayer, outside it. So
 * frames.h, objects.h and lines.c allocate nothing and need no C library, and they describe
 * variable-sized data by its address, for the caller to copy. */
#pragma once

#include "common/python/layouts.h"

#include <stddef.h>

/* Fills all of `to`, with zeros for what is out of reach. */
typedef void python_copy_fn(void *memory, uint64_t address, void *to, size_t size);

/* With no `copy`, addresses are this process's own, and a bad one faults. If such a reader is a
 * constant, each read compiles to one load. */
struct python_reader {
	const struct python_layout *layout;
	python_copy_fn *copy;
	void *memory; /* passed to `copy` */
};

#define PYTHON_INLINE static inline __attribute__((always_inline))

enum {
	PYTHON_WORD = sizeof(uint64_t)
};

PYTHON_INLINE void python_read(const struct python_reader *reader, uint64_t address, void *to,
			       size_t size)
{
	if (reader->copy)
		reader->copy(reader->memory, address, to, size);
	else
		__builtin_memcpy(to, (const void *)(uintptr_t)address, size);
}

PYTHON_INLINE uint64_t python_read_word(const struct python_reader *reader, uint64_t address)
{
	uint64_t value;

	python_read(reader, address, &value, sizeof value);
	return value;
}

PYTHON_INLINE uint32_t python_read_int(const struct python_reader *reader, uint64_t address)
{
	uint32_t value;

	python_read(reader, address, &value, sizeof value);
	return value;
}

PYTHON_INLINE uint8_t python_read_byte(const struct python_reader *reader, uint64_t address)
{
	uint8_t value;

	python_read(reader, address, &value, sizeof value);
	return value;
}

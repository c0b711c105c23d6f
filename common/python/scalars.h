/* Reads CPython's integers, floats, strings and bytes. An address may be anything, so the reader
 * needs a `copy`. */
#pragma once

#include "common/python/types.h"

enum {
	PYTHON_DIGIT_BITS = 30
};

/* The units that an object consists of. */
struct python_units {
	uint64_t address, count;
	uint8_t width; /* of each, in bytes */
};

/* The digits of an int, lowest first; the doubles of a float or a complex; or the characters of a
 * str, a bytes or a bytearray. For another kind, and for a broken str, the width is 0. */
struct python_units python_units_of(const struct python_reader *reader, uint64_t object,
				    enum python_kind kind);

uint64_t python_unit(const struct python_reader *reader, struct python_units units, uint64_t index);

bool python_int_is_negative(const struct python_reader *reader, uint64_t object);

/* False if the object is no int, or needs more than 60 bits. */
bool python_int_read(const struct python_reader *reader, uint64_t object, int64_t *value);

/* Whether the object is a str that equals this UTF-8. */
bool python_string_is(const struct python_reader *reader, uint64_t object, const char *text);

/* Whether both are equal strs. Long ones are equal only if they are the same object. */
bool python_strings_equal(const struct python_reader *reader, uint64_t one, uint64_t other);

/* A str as UTF-8, cut to PYTHON_STRING_MAX characters, which the caller frees. */
char *python_string_text(const struct python_reader *reader, uint64_t object);

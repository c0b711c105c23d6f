/* Reads CPython's objects. Each function trusts that its object is of the kind that it names. */
#pragma once

#include "common/python/reader.h"

enum {
	PYTHON_STRING_MAX = 4096, /* characters that are read */

	/* In a string's state, once it is shifted. */
	PYTHON_STRING_WIDTH = 7,
	PYTHON_STRING_COMPACT = 8,
	PYTHON_STRING_ASCII = 16,

	/* In a code object's flags. */
	PYTHON_CODE_OPTIMIZED = 1,
	PYTHON_CODE_MAKES_GENERATOR = 0x2a0, /* or a coroutine, or an asynchronous generator */
};

PYTHON_INLINE uint64_t python_object_type(const struct python_reader *reader, uint64_t object)
{
	return python_read_word(reader, object + reader->layout->object_size - PYTHON_WORD);
}

/* The number of a tuple's items, a string's characters, or a code object's units from 3.11. */
PYTHON_INLINE uint64_t python_object_size(const struct python_reader *reader, uint64_t object)
{
	return python_read_word(reader, object + reader->layout->object_size);
}

/* The function that frees the type's objects. It identifies a type better than its address does,
 * since a program that embeds the interpreter may have its own copy of the type. */
PYTHON_INLINE uint64_t python_type_dealloc(const struct python_reader *reader, uint64_t type)
{
	return python_read_word(reader, type + reader->layout->type_dealloc);
}

/* The address of the content, which follows the size and the hash. */
PYTHON_INLINE uint64_t python_bytes_content(const struct python_reader *reader, uint64_t bytes)
{
	return bytes + reader->layout->object_size + PYTHON_WORD + PYTHON_WORD;
}

struct python_string {
	uint64_t characters; /* their address */
	uint16_t length;     /* cut to PYTHON_STRING_MAX */
	uint8_t width;	     /* of each, in bytes */
};

PYTHON_INLINE uint32_t python_string_bytes(struct python_string string)
{
	return (uint32_t)string.length * string.width;
}

static inline struct python_string python_string_read(const struct python_reader *reader,
						      uint64_t string)
{
	const struct python_layout *layout = reader->layout;
	const uint32_t state = python_read_int(reader, string + layout->string_state) >>
			       layout->string_state_shift;
	const bool compact = state & PYTHON_STRING_COMPACT, ascii = state & PYTHON_STRING_ASCII;
	const uint64_t data =
		string + (compact && ascii ? layout->string_ascii_data : layout->string_data);
	const uint64_t length = python_object_size(reader, string);

	return (struct python_string){
		.characters = compact ? data : python_read_word(reader, data),
		.length = (uint16_t)(length < PYTHON_STRING_MAX ? length : PYTHON_STRING_MAX),
		.width = state & PYTHON_STRING_WIDTH,
	};
}

/* A string object: the qualified name from 3.11, and the plain one before. */
PYTHON_INLINE uint64_t python_code_name(const struct python_reader *reader, uint64_t code)
{
	return python_read_word(reader, code + reader->layout->code_name);
}

/* A string object. */
PYTHON_INLINE uint64_t python_code_file(const struct python_reader *reader, uint64_t code)
{
	return python_read_word(reader, code + reader->layout->code_file);
}

PYTHON_INLINE uint32_t python_code_first_line(const struct python_reader *reader, uint64_t code)
{
	return python_read_int(reader, code + reader->layout->code_line);
}

PYTHON_INLINE uint32_t python_code_flags(const struct python_reader *reader, uint64_t code)
{
	return python_read_int(reader, code + reader->layout->code_flags);
}

/* False for the body of a module or a class. */
PYTHON_INLINE bool python_code_is_function(const struct python_reader *reader, uint64_t code)
{
	return python_code_flags(reader, code) & PYTHON_CODE_OPTIMIZED;
}

/* Before 3.11 a qualified name is pieced together from which code is a constant of which. This is
 * how many constants there are to look at, so from 3.11 it is 0. */
PYTHON_INLINE uint64_t python_code_constant_count(const struct python_reader *reader, uint64_t code)
{
	const uint16_t offset = reader->layout->code_constants;

	return offset ? python_object_size(reader, python_read_word(reader, code + offset)) : 0;
}

/* One of those constants if it is a code object, else 0. */
PYTHON_INLINE uint64_t python_code_nested(const struct python_reader *reader, uint64_t code,
					  uint64_t index)
{
	const uint64_t tuple = python_read_word(reader, code + reader->layout->code_constants);
	const uint64_t items = tuple + reader->layout->object_size + PYTHON_WORD;
	const uint64_t item = python_read_word(reader, items + index * PYTHON_WORD);

	return python_object_type(reader, item) == python_object_type(reader, code) ? item : 0;
}

/* Where the fields that hold values are, in each build of CPython. */
#pragma once

#include "common/python/reader.h"

/* The fields that are alike in every build, counted from the end of an object's header. */
enum python_field {
	PYTHON_FLOAT_VALUE = 0, /* and a complex's two */
	PYTHON_CELL_CONTENT = 0,
	PYTHON_INT_DIGITS = 8,
	PYTHON_STRING_HASH = 8,
	PYTHON_BYTEARRAY_START = 24,
	PYTHON_LIST_ITEMS = 8,
	PYTHON_SET_USED = 8,
	PYTHON_SET_MASK = 16,
	PYTHON_SET_TABLE = 24,
	PYTHON_DICT_KEYS = 16,
	PYTHON_DICT_VALUES = 24,
	PYTHON_DICT_END = 32,
	PYTHON_EXCEPTION_ARGUMENTS = 8,
	PYTHON_BUILTIN_DEFINITION = 0,
	PYTHON_BUILTIN_SELF = 8,
	PYTHON_TYPE_NAME = 8, /* from which `enum type_field` counts */
};

/* Offsets from the start of a frame or an object. One that a version lacks is 0. */
struct python_value_layout {
	uint8_t minor, free_threaded;
	uint16_t frame_function; /* from 3.11 */
	uint16_t frame_globals, frame_namespace, frame_slots;
	uint16_t code_names, code_positional_count, code_keyword_count;
	uint16_t code_variables; /* the names of the slots; before 3.11, of the plain ones */
	uint16_t code_kinds;	 /* from 3.11 */
	uint16_t code_cells, code_closed; /* before 3.11, the names of the other slots */
	uint16_t function_closure, function_name, generator_name;
	uint16_t class_name, class_qualified_name, class_keys; /* in a heap type */
	uint16_t tuple_items;
};

/* Never NULL for a layout from python_layout_for. */
const struct python_value_layout *python_value_layout_of(const struct python_layout *layout);

/* The field of a code object's constants. In every version they come just before the names. */
static inline unsigned python_constants_field(const struct python_value_layout *layout)
{
	return layout->code_names - (unsigned)sizeof(uint64_t);
}

static inline uint64_t python_field_at(const struct python_reader *reader, uint64_t object,
				       unsigned field)
{
	return object + reader->layout->object_size + field;
}

static inline uint64_t python_field(const struct python_reader *reader, uint64_t object,
				    unsigned field)
{
	return python_read_word(reader, python_field_at(reader, object, field));
}

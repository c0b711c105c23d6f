/* Tells what kind of object lies at an address, from the names of its type and that type's bases.
 * No symbol is needed. An address may be anything, so the reader needs a `copy`. */
#pragma once

#include "common/python/objects.h"
#include "common/python/type_slots.h"
#include "common/python/value_layouts.h"

enum {
	PYTHON_NAME_SIZE = 128, /* a longer name in C is cut */
	PYTHON_BASES_MAX = 64,

	/* In a type's flags. */
	PYTHON_TYPE_INLINE_VALUES = 1 << 2, /* from 3.13 */
	PYTHON_TYPE_MANAGED_DICT = 1 << 4,  /* from 3.11 */
	PYTHON_TYPE_HEAP = 1 << 9,
	PYTHON_TYPE_INT = 1 << 24,
	PYTHON_TYPE_LIST = 1 << 25,
	PYTHON_TYPE_TUPLE = 1 << 26,
	PYTHON_TYPE_STR = 1 << 28,
	PYTHON_TYPE_DICT = 1 << 29,
	PYTHON_TYPE_EXCEPTION = 1 << 30,
};

/* A subclass has the kind of its base. A type with several has the earliest. */
enum python_kind {
	PYTHON_IS_UNREADABLE, /* no object */
	PYTHON_IS_ENUM,
	PYTHON_IS_PATH,
	PYTHON_IS_NONE,
	PYTHON_IS_BOOL,
	PYTHON_IS_INT,
	PYTHON_IS_FLOAT,
	PYTHON_IS_STR,
	PYTHON_IS_LIST,
	PYTHON_IS_TUPLE,
	PYTHON_IS_ORDERED_DICT,
	PYTHON_IS_DEFAULT_DICT,
	PYTHON_IS_DICT,
	PYTHON_IS_FROZEN_DICT,
	PYTHON_IS_SET,
	PYTHON_IS_FROZEN_SET,
	PYTHON_IS_DEQUE,
	PYTHON_IS_BYTES,
	PYTHON_IS_BYTEARRAY,
	PYTHON_IS_COMPLEX,
	PYTHON_IS_CELL,
	PYTHON_IS_TYPE,
	PYTHON_IS_MODULE,
	PYTHON_IS_FUNCTION,
	PYTHON_IS_BUILTIN,
	PYTHON_IS_METHOD,
	PYTHON_IS_CODE,
	PYTHON_IS_GENERATOR, /* or a coroutine, or an asynchronous generator */
	PYTHON_IS_EXCEPTION,
	PYTHON_IS_RANGE,
	PYTHON_IS_SLICE,
	PYTHON_IS_ELLIPSIS,
	PYTHON_IS_NOT_IMPLEMENTED,
	PYTHON_IS_NAMESPACE,
	PYTHON_IS_MAPPING_PROXY,
	PYTHON_IS_DICT_KEYS,
	PYTHON_IS_DICT_VALUES,
	PYTHON_IS_DICT_ITEMS,
	PYTHON_IS_DATETIME,
	PYTHON_IS_DATE,
	PYTHON_IS_TIME,
	PYTHON_IS_TIMEDELTA,
	PYTHON_IS_TIMEZONE,
	PYTHON_IS_DECIMAL,
	PYTHON_IS_NUMPY_ARRAY,
	PYTHON_IS_NUMPY_SCALAR,
	PYTHON_IS_OTHER,
	PYTHON_KINDS
};

struct python_name {
	char text[PYTHON_NAME_SIZE]; /* may be no UTF-8 */
};

/* A type and its bases, in the order in which attributes are looked up. */
struct python_bases {
	uint64_t types[PYTHON_BASES_MAX];
	size_t count;
};

static inline uint64_t python_type_field(const struct python_reader *reader, uint64_t type,
					 enum type_field field)
{
	return python_field(reader, type, PYTHON_TYPE_NAME + field * PYTHON_WORD);
}

/* Whether the object's type has one of these flags. It is quicker than python_kind_of. */
static inline bool python_has_flag(const struct python_reader *reader, uint64_t object,
				   uint64_t flags)
{
	return python_type_field(reader, python_object_type(reader, object), TYPE_FLAGS) & flags;
}

enum python_kind python_kind_of(const struct python_reader *reader, uint64_t object);

/* A C string. */
struct python_name python_name_read(const struct python_reader *reader, uint64_t address);

/* Its tp_name: "int", "collections.deque", or "Box" for a class. */
struct python_name python_type_full_name(const struct python_reader *reader, uint64_t type);

/* Its __name__. */
struct python_name python_type_name(const struct python_reader *reader, uint64_t type);

/* Whether it is a class that was written in Python. */
bool python_type_is_class(const struct python_reader *reader, uint64_t type);

struct python_bases python_type_bases(const struct python_reader *reader, uint64_t type);

/* What the type's own dict has under this name, or 0. */
uint64_t python_type_entry(const struct python_reader *reader, uint64_t type, const char *name);

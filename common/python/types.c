/* Tells the kinds of objects from the names of their types. */
#include "common/python/types.h"

#include "common/base/macros.h"
#include "common/python/containers.h"
#include "common/python/scalars.h"

#include <string.h>

#define TYPE_OF_TYPES (1UL << 31) /* in a type's flags */

/* By tp_name, with the commonest first. */
static const struct {
	const char *name;
	enum python_kind kind;
} native_types[] = {
	{ "str", PYTHON_IS_STR },
	{ "int", PYTHON_IS_INT },
	{ "object", PYTHON_IS_OTHER },
	{ "NoneType", PYTHON_IS_NONE },
	{ "bool", PYTHON_IS_BOOL },
	{ "float", PYTHON_IS_FLOAT },
	{ "list", PYTHON_IS_LIST },
	{ "tuple", PYTHON_IS_TUPLE },
	{ "dict", PYTHON_IS_DICT },
	{ "cell", PYTHON_IS_CELL },
	{ "function", PYTHON_IS_FUNCTION },
	{ "type", PYTHON_IS_TYPE },
	{ "module", PYTHON_IS_MODULE },
	{ "builtin_function_or_method", PYTHON_IS_BUILTIN },
	{ "method", PYTHON_IS_METHOD },
	{ "set", PYTHON_IS_SET },
	{ "frozenset", PYTHON_IS_FROZEN_SET },
	{ "frozendict", PYTHON_IS_FROZEN_DICT },
	{ "bytes", PYTHON_IS_BYTES },
	{ "bytearray", PYTHON_IS_BYTEARRAY },
	{ "complex", PYTHON_IS_COMPLEX },
	{ "code", PYTHON_IS_CODE },
	{ "generator", PYTHON_IS_GENERATOR },
	{ "coroutine", PYTHON_IS_GENERATOR },
	{ "async_generator", PYTHON_IS_GENERATOR },
	{ "BaseException", PYTHON_IS_EXCEPTION },
	{ "range", PYTHON_IS_RANGE },
	{ "slice", PYTHON_IS_SLICE },
	{ "ellipsis", PYTHON_IS_ELLIPSIS },
	{ "NotImplementedType", PYTHON_IS_NOT_IMPLEMENTED },
	{ "mappingproxy", PYTHON_IS_MAPPING_PROXY },
	{ "dict_keys", PYTHON_IS_DICT_KEYS },
	{ "dict_values", PYTHON_IS_DICT_VALUES },
	{ "dict_items", PYTHON_IS_DICT_ITEMS },
	{ "types.SimpleNamespace", PYTHON_IS_NAMESPACE },
	{ "collections.OrderedDict", PYTHON_IS_ORDERED_DICT },
	{ "collections.defaultdict", PYTHON_IS_DEFAULT_DICT },
	{ "collections.deque", PYTHON_IS_DEQUE },
	{ "datetime.datetime", PYTHON_IS_DATETIME },
	{ "datetime.date", PYTHON_IS_DATE },
	{ "datetime.time", PYTHON_IS_TIME },
	{ "datetime.timedelta", PYTHON_IS_TIMEDELTA },
	{ "datetime.timezone", PYTHON_IS_TIMEZONE },
	{ "decimal.Decimal", PYTHON_IS_DECIMAL },
	{ "numpy.ndarray", PYTHON_IS_NUMPY_ARRAY },
	{ "numpy.generic", PYTHON_IS_NUMPY_SCALAR },
};

static const struct {
	const char *module, *name;
	enum python_kind kind;
} classes[] = {
	{ "enum", "Enum", PYTHON_IS_ENUM },
	{ "pathlib", "PurePosixPath", PYTHON_IS_PATH },
	{ "pathlib._local", "PurePosixPath", PYTHON_IS_PATH },
};

/* It is read in aligned pieces, so that a short name costs no read of the next page. */
struct python_name python_name_read(const struct python_reader *reader, uint64_t address)
{
	enum {
		PIECE = 32
	};
	struct python_name name = { 0 };

	for (size_t done = 0, part; done < sizeof name.text - 1; done += part) {
		part = MIN(PIECE - (address + done) % PIECE, sizeof name.text - 1 - done);
		python_read(reader, address + done, name.text + done, part);
		if (memchr(name.text + done, 0, part))
			break;
	}
	return name;
}

struct python_name python_type_full_name(const struct python_reader *reader, uint64_t type)
{
	return python_name_read(reader, python_type_field(reader, type, TYPE_NAME));
}

/* A heap type that C code made has its module in tp_name, but not in __name__. */
static bool is_class(const struct python_reader *reader, uint64_t type, const char *full_name)
{
	const char *dot = strrchr(full_name, '.');
	const uint16_t name_at = python_value_layout_of(reader->layout)->class_name;

	return python_type_field(reader, type, TYPE_FLAGS) & PYTHON_TYPE_HEAP &&
	       !(dot &&
		 python_string_is(reader, python_read_word(reader, type + name_at), dot + 1));
}

bool python_type_is_class(const struct python_reader *reader, uint64_t type)
{
	const struct python_name name = python_type_full_name(reader, type);

	return is_class(reader, type, name.text);
}

struct python_name python_type_name(const struct python_reader *reader, uint64_t type)
{
	struct python_name name = python_type_full_name(reader, type);
	const char *dot = strrchr(name.text, '.');

	if (dot && !is_class(reader, type, name.text))
		memmove(name.text, dot + 1, strlen(dot));
	return name;
}

struct python_bases python_type_bases(const struct python_reader *reader, uint64_t type)
{
	const uint64_t order = python_type_field(reader, type, TYPE_MRO);
	const uint64_t count = python_object_size(reader, order);
	struct python_bases bases = { .count = MIN(count, PYTHON_BASES_MAX) };

	python_read(reader, order + python_value_layout_of(reader->layout)->tuple_items,
		    bases.types, bases.count * PYTHON_WORD);
	return bases;
}

uint64_t python_type_entry(const struct python_reader *reader, uint64_t type, const char *name)
{
	const uint64_t slot = python_dict_slot_named(
		reader, python_type_field(reader, type, TYPE_DICT), name, PYTHON_ATTRIBUTES_MAX);

	return slot ? python_read_word(reader, slot) : 0;
}

/* The kind that a type has by its own name, whatever its bases are. */
static enum python_kind own_kind(const struct python_reader *reader, uint64_t type)
{
	const struct python_name name = python_type_full_name(reader, type);

	if (!is_class(reader, type, name.text)) {
		for (size_t i = 0; i < COUNT_OF(native_types); i++)
			if (strcmp(name.text, native_types[i].name) == 0)
				return native_types[i].kind;
		return PYTHON_IS_OTHER;
	}
	for (size_t i = 0; i < COUNT_OF(classes); i++)
		if (strcmp(name.text, classes[i].name) == 0 &&
		    python_string_is(reader, python_type_entry(reader, type, "__module__"),
				     classes[i].module))
			return classes[i].kind;
	return PYTHON_IS_OTHER;
}

enum python_kind python_kind_of(const struct python_reader *reader, uint64_t object)
{
	const uint64_t type = python_object_type(reader, object);

	if (!type || !python_has_flag(reader, type, TYPE_OF_TYPES))
		return PYTHON_IS_UNREADABLE;

	enum python_kind kind = own_kind(reader, type);

	if (kind != PYTHON_IS_OTHER)
		return kind;

	const struct python_bases bases = python_type_bases(reader, type);

	for (size_t i = 1; i < bases.count; i++) {
		const enum python_kind inherited = own_kind(reader, bases.types[i]);

		kind = MIN(kind, inherited);
	}
	return kind;
}

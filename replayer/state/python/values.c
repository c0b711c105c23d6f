/* Python's values as JSON and as text, and the addresses of their parts. */
#include "replayer/state/python/values.h"

#include "common/base/macros.h"
#include "common/base/text.h"
#include "replayer/state/python/printer.h"

#include <json-c/json.h>
#include <math.h>
#include <string.h>

#define EXACT_MAX (1L << 53) /* a reader that uses doubles would round a larger integer */

enum {
	SEARCHED_MAX = 1 << 20, /* items, for one key or index */
	DECIMAL = 10,
};

_Static_assert((int)PYTHON_VALUE_WIDTH == PRINTER_WIDTH, "the header states the printer's width");

static bool is_exact(int64_t value)
{
	return value >= -EXACT_MAX && value <= EXACT_MAX;
}

static struct json_object *real_json(struct number_text number)
{
	const double value = strtod(number.text, NULL);

	return isfinite(value) ? json_object_new_double_s(value, number.text)
			       : json_object_new_string(number.text);
}

/* A subclass is given as its repr, so that the type "str" alone tells a string from such text. */
static bool is_plain_str(const struct python_reader *reader, uint64_t object)
{
	const struct python_name name =
		python_type_full_name(reader, python_object_type(reader, object));

	return strcmp(name.text, "str") == 0;
}

/* It keeps NULs. A lone surrogate, which UTF-8 cannot hold, becomes U+FFFD. */
static struct json_object *string_json(const struct python_reader *reader,
				       struct python_units characters)
{
	char text[PRINTER_WIDTH * UTF8_MAX + sizeof ELLIPSIS], *end = text;

	for (uint64_t i = 0; i < MIN(characters.count, PRINTER_WIDTH); i++)
		end = text_put_utf8(end, (uint32_t)python_unit(reader, characters, i));
	if (characters.count > PRINTER_WIDTH)
		end = stpcpy(end, ELLIPSIS);
	return json_object_new_string_len(text, (int)(end - text));
}

/* NULL unless JSON has a form for it. */
static struct json_object *numpy_json(struct numpy_scalar scalar)
{
	const int64_t value = strtol(scalar.number.text, NULL, DECIMAL);

	if (scalar.form == NUMPY_BOOL)
		return json_object_new_boolean(value != 0);
	if (scalar.form == NUMPY_INTEGER && is_exact(value))
		return json_object_new_int64(value);
	return scalar.form == NUMPY_REAL ? real_json(scalar.number) : NULL;
}

/* NULL unless it is a boolean, a number or a string that JSON has a form for. */
static struct json_object *scalar_json(const struct python_reader *reader, uint64_t object,
				       enum python_kind kind)
{
	const struct python_units units = python_units_of(reader, object, kind);
	int64_t value;

	if (kind == PYTHON_IS_BOOL && python_int_read(reader, object, &value))
		return json_object_new_boolean(value != 0);
	if (kind == PYTHON_IS_INT && python_int_read(reader, object, &value) && is_exact(value))
		return json_object_new_int64(value);
	if (kind == PYTHON_IS_FLOAT)
		return real_json(number_text(float_read(reader, object), false));
	if (kind == PYTHON_IS_STR && units.width && is_plain_str(reader, object))
		return string_json(reader, units);
	return kind == PYTHON_IS_NUMPY_SCALAR ? numpy_json(numpy_scalar_read(reader, object))
					      : NULL;
}

struct json_object *python_value_json(const struct python_process *python, uint64_t object)
{
	const enum python_kind kind = python_kind_of(&python->reader, object);
	struct json_object *scalar = scalar_json(&python->reader, object, kind);

	if (scalar || kind == PYTHON_IS_NONE)
		return scalar;

	AUTO_FREE char *text = repr_text(&python->reader, object);

	return json_object_new_string(text);
}

char *python_value_repr(const struct python_process *python, uint64_t object)
{
	return repr_text(&python->reader, object);
}

char *python_value_type_name(const struct python_process *python, uint64_t object)
{
	const struct python_reader *reader = &python->reader;
	const struct python_name name =
		python_type_name(reader, python_object_type(reader, object));

	return text_to_utf8(python_kind_of(reader, object) ? name.text : UNREADABLE);
}

char *python_exception_text(const struct python_process *python, uint64_t type, uint64_t value)
{
	struct printer printer = { .reader = &python->reader };

	print_exception_line(&printer, type, value);
	return printer_finish(&printer);
}

static uint64_t found_at(const struct python_reader *reader, uint64_t found, uint64_t *slot)
{
	if (slot)
		*slot = found;
	return found ? python_read_word(reader, found) : 0;
}

static uint64_t field_slot(const struct python_reader *reader, uint64_t object, const char *name)
{
	const uint64_t fields = python_tuple_fields(reader, object);
	const uint64_t count = fields ? python_object_size(reader, fields) : 0;

	for (uint64_t i = 0; i < MIN(count, PYTHON_ATTRIBUTES_MAX); i++)
		if (python_string_is(reader, python_sequence_item(reader, fields, i), name))
			return python_sequence_slot(reader, object, i);
	return 0;
}

/* What a descriptor, such as a property, gives is computed. */
static uint64_t class_data_slot(const struct python_reader *reader, uint64_t type, const char *name)
{
	const uint64_t slot = python_class_slot(reader, type, name);
	const uint64_t its_type = python_object_type(reader, python_read_word(reader, slot));

	return python_type_field(reader, its_type, TYPE_DESCRIPTOR_GET) ? 0 : slot;
}

uint64_t python_object_attribute(const struct python_process *python, uint64_t object,
				 const char *name, uint64_t *slot)
{
	const struct python_reader *reader = &python->reader;
	const enum python_kind kind = python_kind_of(reader, object);
	uint64_t found;

	if (kind == PYTHON_IS_UNREADABLE)
		return found_at(reader, 0, slot);
	if (kind == PYTHON_IS_TYPE)
		return found_at(reader, class_data_slot(reader, object, name), slot);
	if (kind == PYTHON_IS_EXCEPTION && strcmp(name, "args") == 0)
		return found_at(reader, python_field_at(reader, object, PYTHON_EXCEPTION_ARGUMENTS),
				slot);
	found = field_slot(reader, object, name);
	if (!found)
		found = python_attribute_slot(reader, object, name);
	if (!found)
		found = class_data_slot(reader, python_object_type(reader, object), name);
	return found_at(reader, found, slot);
}

static bool is_mapping(const struct python_reader *reader, uint64_t object)
{
	return python_has_flag(reader, object, PYTHON_TYPE_DICT) ||
	       python_kind_of(reader, object) == PYTHON_IS_FROZEN_DICT;
}

static uint64_t slot_of_key(const struct python_reader *reader, uint64_t dict, int64_t wanted)
{
	struct python_items items = python_items_read(reader, dict, SEARCHED_MAX);
	uint64_t slot = 0;
	int64_t key;

	for (size_t i = 0; i < items.count && !slot; i++)
		if (python_int_read(reader, items.items[i].key, &key) && key == wanted)
			slot = items.items[i].slot;
	vec_free(&items);
	return slot;
}

static uint64_t slot_in_deque(const struct python_reader *reader, uint64_t deque, uint64_t index)
{
	struct python_items items = python_items_read(reader, deque, MIN(index, SEARCHED_MAX) + 1);
	const uint64_t slot = index < items.count ? items.items[index].slot : 0;

	vec_free(&items);
	return slot;
}

uint64_t python_object_item(const struct python_process *python, uint64_t object, int64_t index,
			    uint64_t *slot)
{
	const struct python_reader *reader = &python->reader;
	const uint64_t at = (uint64_t)index + (index < 0 ? python_object_size(reader, object) : 0);

	if (is_mapping(reader, object))
		return found_at(reader, slot_of_key(reader, object, index), slot);
	if (python_kind_of(reader, object) == PYTHON_IS_DEQUE)
		return found_at(reader, slot_in_deque(reader, object, at), slot);
	return found_at(reader, python_sequence_slot(reader, object, at), slot);
}

uint64_t python_object_item_named(const struct python_process *python, uint64_t object,
				  const char *key, uint64_t *slot)
{
	const struct python_reader *reader = &python->reader;

	if (!is_mapping(reader, object))
		return found_at(reader, 0, slot);
	return found_at(reader, python_dict_slot_named(reader, object, key, SEARCHED_MAX), slot);
}

struct python_items python_object_items(const struct python_process *python, uint64_t object,
					size_t limit)
{
	return python_items_read(&python->reader, object, limit);
}

bool python_object_payload(const struct python_process *python, uint64_t object, uint64_t *address,
			   uint64_t *size)
{
	const struct python_units units =
		python_units_of(&python->reader, object, python_kind_of(&python->reader, object));

	*address = units.address;
	*size = units.count * units.width;
	return units.width;
}

bool python_object_is_a(const struct python_process *python, uint64_t object, const char *name)
{
	const struct python_reader *reader = &python->reader;
	const struct python_bases bases =
		python_type_bases(reader, python_object_type(reader, object));

	for (size_t i = 0; i < bases.count; i++) {
		const struct python_name own = python_type_name(reader, bases.types[i]);

		if (strcmp(own.text, name) == 0)
			return true;
	}
	return false;
}

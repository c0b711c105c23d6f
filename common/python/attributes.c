/* Finds where an object keeps its attributes, which differs with almost every version. */
#include "common/python/attributes.h"

#include "common/base/macros.h"
#include "common/python/scalars.h"

#include <string.h>

enum {
	/* A PyMemberDef begins with its name. */
	MEMBER_FORM_AT = 8,
	MEMBER_OFFSET_AT = 16,
	MEMBER_SIZE = 40,
	MEMBERS_MAX = 256,
	FORM_OBJECT = 6,
	FORM_OBJECT_OR_UNSET = 16,

	/* Pointers in front of an object whose dict is managed. */
	DICT_BEFORE = 24,
	DICT_BEFORE_FREE_THREADED = 8,
	VALUES_BEFORE = 32, /* in 3.11 */

	INLINE_VALUES_VALID_AT = 3,
};

/* At most one is set. */
struct storage {
	uint64_t dict, values;
};

static uint64_t content(const struct python_reader *reader, uint64_t slot)
{
	return slot ? python_read_word(reader, slot) : 0;
}

void python_add_members(const struct python_reader *reader, uint64_t object, uint64_t base,
			python_member_list *members)
{
	const uint64_t table = python_type_field(reader, base, TYPE_MEMBERS);

	for (size_t i = 0; table && i < MEMBERS_MAX; i++) {
		const uint64_t row = table + i * MEMBER_SIZE, name = python_read_word(reader, row);
		const uint32_t form = python_read_int(reader, row + MEMBER_FORM_AT);
		const uint64_t offset = python_read_word(reader, row + MEMBER_OFFSET_AT);

		if (!name)
			break;
		if (form == FORM_OBJECT || form == FORM_OBJECT_OR_UNSET)
			vec_push(members, (struct python_member){ name, object + offset });
	}
}

uint64_t python_member_slot(const struct python_reader *reader, uint64_t object, const char *name)
{
	const struct python_bases bases =
		python_type_bases(reader, python_object_type(reader, object));
	python_member_list members = { 0 };
	uint64_t slot = 0;

	for (size_t i = 0; i < bases.count; i++)
		python_add_members(reader, object, bases.types[i], &members);
	for (size_t i = 0; i < members.count && !slot; i++) {
		const struct python_name own = python_name_read(reader, members.items[i].name);

		if (strcmp(own.text, name) == 0)
			slot = members.items[i].slot;
	}
	vec_free(&members);
	return slot;
}

uint64_t python_member(const struct python_reader *reader, uint64_t object, const char *name)
{
	return content(reader, python_member_slot(reader, object, name));
}

/* A negative offset counts from the end of an object whose size varies. */
static uint64_t dict_at_offset(const struct python_reader *reader, uint64_t object, uint64_t type)
{
	uint64_t offset = python_type_field(reader, type, TYPE_DICT_OFFSET);

	if (!offset)
		return 0;
	if ((int64_t)offset < 0) {
		const uint64_t size = python_object_size(reader, object);
		const uint64_t count = (int64_t)size < 0 ? -size : size;

		offset += ALIGN_UP(python_type_field(reader, type, TYPE_BASIC_SIZE) +
					   count * python_type_field(reader, type, TYPE_ITEM_SIZE),
				   PYTHON_WORD);
	}
	return python_read_word(reader, object + offset);
}

/* 3.11 points to the values apart from the dict. 3.12 has one pointer, which is odd for values.
 * From 3.13 they follow the object. */
static struct storage storage_of(const struct python_reader *reader, uint64_t object, uint64_t type)
{
	const struct python_layout *layout = reader->layout;
	const uint64_t flags = python_type_field(reader, type, TYPE_FLAGS);

	if (layout->minor < 11 || !(flags & PYTHON_TYPE_MANAGED_DICT))
		return (struct storage){ .dict = dict_at_offset(reader, object, type) };

	const uint64_t pointer = python_read_word(
		reader, object - (layout->free_threaded ? DICT_BEFORE_FREE_THREADED : DICT_BEFORE));
	const uint64_t end = object + python_type_field(reader, type, TYPE_BASIC_SIZE);

	if (layout->minor == 12 && pointer % 2)
		return (struct storage){ .values = pointer + 1 };
	if (layout->minor == 11 && !pointer)
		return (struct storage){ .values =
						 python_read_word(reader, object - VALUES_BEFORE) };
	if (layout->minor >= 13 && !pointer && flags & PYTHON_TYPE_INLINE_VALUES &&
	    python_read_byte(reader, end + INLINE_VALUES_VALID_AT))
		return (struct storage){ .values = end };
	return (struct storage){ .dict = pointer };
}

struct python_items python_instance_items(const struct python_reader *reader, uint64_t object,
					  size_t limit)
{
	const uint64_t type = python_object_type(reader, object);
	const struct storage storage = storage_of(reader, object, type);
	const uint16_t keys_at = python_value_layout_of(reader->layout)->class_keys;

	if (storage.values)
		return python_split_items_read(reader, python_read_word(reader, type + keys_at),
					       storage.values, limit);
	return storage.dict ? python_items_read(reader, storage.dict, limit)
			    : (struct python_items){ 0 };
}

uint64_t python_attribute_slot(const struct python_reader *reader, uint64_t object,
			       const char *name)
{
	uint64_t slot = python_member_slot(reader, object, name);

	if (slot)
		return slot;

	struct python_items items = python_instance_items(reader, object, PYTHON_ATTRIBUTES_MAX);

	for (size_t i = 0; i < items.count && !slot; i++)
		if (python_string_is(reader, items.items[i].key, name))
			slot = items.items[i].slot;
	vec_free(&items);
	return slot;
}

uint64_t python_attribute(const struct python_reader *reader, uint64_t object, const char *name)
{
	return content(reader, python_attribute_slot(reader, object, name));
}

uint64_t python_class_slot(const struct python_reader *reader, uint64_t type, const char *name)
{
	const struct python_bases bases = python_type_bases(reader, type);
	uint64_t slot = 0;

	for (size_t i = 0; i < bases.count && !slot; i++)
		if (python_type_is_class(reader, bases.types[i]))
			slot = python_dict_slot_named(
				reader, python_type_field(reader, bases.types[i], TYPE_DICT), name,
				PYTHON_ATTRIBUTES_MAX);
	return slot;
}

uint64_t python_class_attribute(const struct python_reader *reader, uint64_t type, const char *name)
{
	return content(reader, python_class_slot(reader, type, name));
}

uint64_t python_tuple_fields(const struct python_reader *reader, uint64_t object)
{
	const uint64_t type = python_object_type(reader, object);

	if (!python_has_flag(reader, object, PYTHON_TYPE_TUPLE) ||
	    !python_type_is_class(reader, type))
		return 0;

	const uint64_t fields = python_class_attribute(reader, type, "_fields");

	if (!fields || !python_has_flag(reader, fields, PYTHON_TYPE_TUPLE))
		return 0;
	return python_object_size(reader, fields) == python_object_size(reader, object) ? fields
											: 0;
}

/* Reads CPython's integers, floats, strings and bytes. */
#include "common/python/scalars.h"

#include "common/base/alloc.h"
#include "common/base/macros.h"
#include "common/base/text.h"
#include "common/python/strings.h"

#include <string.h>

/* From 3.12 an int has a tag in place of a signed size. */
enum {
	TAG_SIGN = 3,
	TAG_NEGATIVE = 2,
	TAG_COUNT_SHIFT = 3,
};

bool python_int_is_negative(const struct python_reader *reader, uint64_t object)
{
	const uint64_t size = python_object_size(reader, object);

	return reader->layout->minor >= 12 ? (size & TAG_SIGN) == TAG_NEGATIVE : (int64_t)size < 0;
}

static struct python_units digits_of(const struct python_reader *reader, uint64_t object)
{
	uint64_t count = python_object_size(reader, object);

	if (reader->layout->minor >= 12)
		count >>= TAG_COUNT_SHIFT;
	else if (python_int_is_negative(reader, object))
		count = -count;
	return (struct python_units){ python_field_at(reader, object, PYTHON_INT_DIGITS), count,
				      sizeof(uint32_t) };
}

static struct python_units characters_of(const struct python_reader *reader, uint64_t object)
{
	const struct python_string string = python_string_read(reader, object);

	if (string.width != 1 && string.width != 2 && string.width != 4)
		return (struct python_units){ 0 };
	return (struct python_units){ string.characters, python_object_size(reader, object),
				      string.width };
}

struct python_units python_units_of(const struct python_reader *reader, uint64_t object,
				    enum python_kind kind)
{
	switch (kind) {
	case PYTHON_IS_BOOL:
	case PYTHON_IS_INT:
		return digits_of(reader, object);
	case PYTHON_IS_FLOAT:
	case PYTHON_IS_COMPLEX:
		return (struct python_units){ python_field_at(reader, object, PYTHON_FLOAT_VALUE),
					      kind == PYTHON_IS_COMPLEX ? 2 : 1, sizeof(double) };
	case PYTHON_IS_STR:
		return characters_of(reader, object);
	case PYTHON_IS_BYTES:
		return (struct python_units){ python_bytes_content(reader, object),
					      python_object_size(reader, object), 1 };
	case PYTHON_IS_BYTEARRAY:
		return (struct python_units){ python_field(reader, object, PYTHON_BYTEARRAY_START),
					      python_object_size(reader, object), 1 };
	default:
		return (struct python_units){ 0 };
	}
}

uint64_t python_unit(const struct python_reader *reader, struct python_units units, uint64_t index)
{
	uint64_t unit = 0;

	python_read(reader, units.address + index * units.width, &unit, units.width);
	return unit;
}

bool python_int_read(const struct python_reader *reader, uint64_t object, int64_t *value)
{
	const struct python_units digits = digits_of(reader, object);
	int64_t size = 0;

	if (!python_has_flag(reader, object, PYTHON_TYPE_INT) || digits.count > 2)
		return false;
	for (uint64_t i = 0; i < digits.count; i++)
		size |= (int64_t)python_unit(reader, digits, i) << i * PYTHON_DIGIT_BITS;
	*value = python_int_is_negative(reader, object) ? -size : size;
	return true;
}

bool python_string_is(const struct python_reader *reader, uint64_t object, const char *text)
{
	const uint64_t length = python_object_size(reader, object), size = strlen(text);

	if (length > size || length * UTF8_MAX < size ||
	    !python_has_flag(reader, object, PYTHON_TYPE_STR))
		return false;

	const struct python_units characters = characters_of(reader, object);

	for (uint64_t i = 0; i < length; i++) {
		const uint32_t point = (uint32_t)python_unit(reader, characters, i);
		char bytes[UTF8_MAX];
		const size_t count = (size_t)(text_put_utf8(bytes, point) - bytes);

		if (!point || strncmp(text, bytes, count) != 0)
			return false;
		text += count;
	}
	return !*text;
}

bool python_strings_equal(const struct python_reader *reader, uint64_t one, uint64_t other)
{
	if (one == other)
		return true;
	if (!python_has_flag(reader, one, PYTHON_TYPE_STR) ||
	    !python_has_flag(reader, other, PYTHON_TYPE_STR))
		return false;

	const struct python_units a = characters_of(reader, one), b = characters_of(reader, other);

	if (a.count != b.count || a.count > PYTHON_NAME_SIZE)
		return false;
	for (uint64_t i = 0; i < a.count; i++)
		if (python_unit(reader, a, i) != python_unit(reader, b, i))
			return false;
	return true;
}

char *python_string_text(const struct python_reader *reader, uint64_t object)
{
	const struct python_string string = python_string_read(reader, object);
	AUTO_FREE uint8_t *characters = xmalloc(python_string_bytes(string) + 1);

	python_read(reader, string.characters, characters, python_string_bytes(string));
	return python_string_to_utf8(characters, string.length, string.width);
}

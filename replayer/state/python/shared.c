/* Tells the objects of which the interpreter keeps one for each value. */
#include "common/base/macros.h"
#include "common/python/scalars.h"
#include "common/symbols/module.h"
#include "replayer/state/python/values.h"

#include <string.h>

enum {
	SMALL_INTEGER_MIN = -5,
	SMALL_INTEGER_MAX = 256,

	/* The table of characters has no symbol. It is static until 3.9, and part of an
	 * interpreter's state in 3.10. From 3.11 the characters themselves are part of _PyRuntime.
	 */
	TABLE_IN_STATE_MINOR = 10,
	PYTHON_TYPE_BYTES = 1 << 27,
	MAIN_STATE_AT = 40, /* in 3.10's _PyRuntime */
	STATE_BYTES = 128 << 10,
	STATIC_REACH = 512 << 10, /* from _PyRuntime */
};

/* Where the table of characters lies, before 3.11. */
struct region {
	uint64_t start, size;
};

static uint64_t runtime_of(const struct python_process *python)
{
	return python->bias + module_export(python->module, "_PyRuntime");
}

static struct region table_region(const struct python_process *python)
{
	if (python->reader.layout->minor == TABLE_IN_STATE_MINOR)
		return (struct region){ python_read_word(&python->reader,
							 runtime_of(python) + MAIN_STATE_AT),
					STATE_BYTES };
	return (struct region){ runtime_of(python) - STATIC_REACH / 2, STATIC_REACH };
}

static bool is_shared_character(const struct python_process *python, uint64_t object)
{
	if (python->reader.layout->minor > TABLE_IN_STATE_MINOR)
		return module_bytes(python->module, object - python->bias, PYTHON_WORD);

	const struct region region = table_region(python);
	AUTO_FREE char *bytes = xmalloc(region.size);

	python_read(&python->reader, region.start, bytes, region.size);
	return memmem(bytes, region.size, &object, sizeof object);
}

static bool holds_integer(const struct python_reader *reader, uint64_t slot, int64_t wanted)
{
	int64_t value;

	return python_int_read(reader, python_read_word(reader, slot), &value) && value == wanted;
}

bool python_slot_is_shared(const struct python_process *python, uint64_t slot)
{
	const struct python_reader *reader = &python->reader;
	const uint64_t object = python_read_word(reader, slot);
	int64_t value;

	if (reader->layout->minor > TABLE_IN_STATE_MINOR || !object)
		return false;
	if (python_int_read(reader, object, &value))
		return value >= SMALL_INTEGER_MIN && value <= SMALL_INTEGER_MAX &&
		       holds_integer(reader,
				     slot + (uint64_t)(SMALL_INTEGER_MIN - value) * PYTHON_WORD,
				     SMALL_INTEGER_MIN) &&
		       holds_integer(reader,
				     slot + (uint64_t)(SMALL_INTEGER_MAX - value) * PYTHON_WORD,
				     SMALL_INTEGER_MAX);
	if (!python_has_flag(reader, object, PYTHON_TYPE_STR | PYTHON_TYPE_BYTES) ||
	    python_object_size(reader, object) != 1)
		return false;

	const struct region region = table_region(python);

	return slot - region.start < region.size;
}

bool python_object_is_shared(const struct python_process *python, uint64_t object)
{
	const enum python_kind kind = python_kind_of(&python->reader, object);
	int64_t value;

	if (kind == PYTHON_IS_STR || kind == PYTHON_IS_BYTES)
		return python_object_size(&python->reader, object) == 1 &&
		       is_shared_character(python, object);
	return (kind == PYTHON_IS_INT || kind == PYTHON_IS_BOOL) &&
	       python_int_read(&python->reader, object, &value) && value >= SMALL_INTEGER_MIN &&
	       value <= SMALL_INTEGER_MAX;
}

/* Python's values in a stopped process, as JSON, as text and as addresses.
 *
 * They are read from memory, and no code of the program runs. An object's address may be anything:
 * the work is bounded, and what is no object shows as "<unreadable>". Text is valid UTF-8 of about
 * PYTHON_VALUE_WIDTH characters at most, and the caller frees it. A *slot* is the address of a
 * pointer to an object. */
#pragma once

#include "common/python/containers.h"
#include "replayer/state/python_process.h"

enum {
	PYTHON_VALUE_WIDTH = 200
};

struct json_object;

/* None, booleans, numbers and strings are JSON's, so None is NULL. An integer past 2^53, a NaN, an
 * infinity, a subclass of str and all else are strings, as from python_value_repr. The caller owns
 * the result. */
struct json_object *python_value_json(const struct python_process *python, uint64_t object);

/* Text like Python's repr, with no addresses: 'tea', [1, None], Box(width=7). */
char *python_value_repr(const struct python_process *python, uint64_t object);

/* The __name__ of the object's type. */
char *python_value_type_name(const struct python_process *python, uint64_t object);

/* The last line of a traceback, such as "KeyError: 'us'". `type` may be 0 if `value` is an
 * exception. Otherwise the two are a pair that is yet to be normalised, whose value may be 0. */
char *python_exception_text(const struct python_process *python, uint64_t type, uint64_t value);

/* These are bits, so that a set of kinds can be asked for. */
enum python_variable_kind {
	PYTHON_ARGUMENT = 1,
	PYTHON_LOCAL = 2,
	PYTHON_CLOSURE = 4, /* of an enclosing function */
	PYTHON_GLOBAL = 8,
	PYTHON_FRAME_OWN = PYTHON_ARGUMENT | PYTHON_LOCAL | PYTHON_CLOSURE,
};

struct python_variable {
	char *name;
	uint64_t object;
	uint64_t slot; /* in the frame, a cell or a dict: read it with python_slot_object */
	enum python_variable_kind kind;
};

struct python_variables {
	struct python_variable *items;
	size_t count, capacity;
	bool is_cut; /* there were thousands, and the rest are left out */
};

/* The bound variables of the kinds in `which`: arguments first, and globals last. The frame must
 * not be a shim, and need not have run an instruction.
 *
 * The locals of a module or a class body are its namespace without dunder names, and a module's
 * are only its data: no modules, functions or classes. Globals are the data that the code names;
 * a module's own frame has none. */
struct python_variables python_frame_variables(const struct python_process *python, uint64_t frame,
					       unsigned which);
void python_variables_deinit(struct python_variables *variables);

/* A JSON object of the values by name, which the caller owns. A list that is cut ends with the key
 * "…". Unless `types` is NULL, each type's name is added to that JSON object, if the variable's
 * name is not yet there. */
struct json_object *python_variables_to_json(const struct python_process *python,
					     const struct python_variables *variables,
					     struct json_object *types);

/* The slot at the bottom of the frame's value stack. */
uint64_t python_frame_stack_base(const struct python_process *python, uint64_t frame);

/* The object that any slot points to. From 3.14 a frame's slots have tags, which this removes. It
 * gives 0 for an empty slot, and for one that holds a bare number. */
uint64_t python_slot_object(const struct python_process *python, uint64_t slot);

/* The next three return an object, or 0 if there is none. They set `*slot` unless that is NULL. */

/* An attribute that is stored, not computed: in the instance's dict or inline values, __slots__, a
 * member of a C type, a named tuple's field, or plain data of the class. */
uint64_t python_object_attribute(const struct python_process *python, uint64_t object,
				 const char *name, uint64_t *slot);

/* object[index] of a list, a tuple or a deque, from the end if negative; or of a dict. */
uint64_t python_object_item(const struct python_process *python, uint64_t object, int64_t index,
			    uint64_t *slot);

/* object[key] of a dict, for a key that is a str. */
uint64_t python_object_item_named(const struct python_process *python, uint64_t object,
				  const char *key, uint64_t *slot);

/* Up to `limit` items of a list, tuple, deque, set or dict. The caller frees them with vec_free. */
struct python_items python_object_items(const struct python_process *python, uint64_t object,
					size_t limit);

/* Where the digits of an int, the doubles of a float or a complex, or the characters of a str, a
 * bytes or a bytearray lie. The size is in bytes, and may be 0. False for anything else. */
bool python_object_payload(const struct python_process *python, uint64_t object, uint64_t *address,
			   uint64_t *size);

/* Whether the object's type, or a base of it, has this __name__. */
bool python_object_is_a(const struct python_process *python, uint64_t object, const char *name);

/* Whether it is a small integer or a single character that the interpreter hands out again and
 * again, so that its content was not written by whoever computed it. */
bool python_object_is_shared(const struct python_process *python, uint64_t object);

/* Before 3.11, whether the slot is in one of the tables from which those are handed out. */
bool python_slot_is_shared(const struct python_process *python, uint64_t slot);

/* The slots of a type: where a PyTypeObject keeps each, and its number in a PyType_Spec. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The fields of a PyTypeObject, counted in words from tp_name. They are alike in every version. */
enum type_field {
	TYPE_NAME = 0,
	TYPE_BASIC_SIZE = 1,
	TYPE_ITEM_SIZE = 2,
	TYPE_AS_ASYNC = 7,
	TYPE_AS_NUMBER = 9,
	TYPE_AS_SEQUENCE = 10,
	TYPE_AS_MAPPING = 11,
	TYPE_AS_BUFFER = 17,
	TYPE_FLAGS = 18,
	TYPE_METHODS = 26,
	TYPE_MEMBERS = 27,
	TYPE_GETSET = 28,
	TYPE_BASE = 29,
	TYPE_DICT = 30,
	TYPE_DESCRIPTOR_GET = 31,
	TYPE_DICT_OFFSET = 33,
	TYPE_MRO = 40,
};

/* Numbers that the stable ABI fixes. Those from SLOT_TYPE_NAME on came with 3.15. */
enum slot_number {
	SLOT_CALL = 50,
	SLOT_METHODS = 64,
	SLOT_NEW = 65,
	SLOT_GETSET = 73,
	SLOT_TYPE_NAME = 95,
	SLOT_MODULE_NAME = 100,
	SLOT_MODULE_METHODS = 103,
	SLOT_NUMBERS = 256, /* more than any version has */
};

struct type_slot {
	const char *name; /* NULL unless the slot holds a function */
	uint8_t table;	  /* the field that points to its table; 0 if it is in the type itself */
	uint8_t index;	  /* in words, from the table's start or from tp_name */
};

/* By number. */
extern const struct type_slot type_slots[SLOT_NUMBERS];

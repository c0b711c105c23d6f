/* Reads the attributes that CPython's objects store. An address may be anything, so the reader
 * needs a `copy`. */
#pragma once

#include "common/python/containers.h"
#include "common/python/types.h"

/* An attribute at a fixed offset: one of __slots__, or an object in a C type's structure. */
struct python_member {
	uint64_t name; /* a C string */
	uint64_t slot; /* it holds 0 while the attribute is not set */
};

typedef VEC(struct python_member) python_member_list;

/* Adds the object's members that one of its bases defines. */
void python_add_members(const struct python_reader *reader, uint64_t object, uint64_t base,
			python_member_list *members);

/* The slot of a member from any base, or 0. */
uint64_t python_member_slot(const struct python_reader *reader, uint64_t object, const char *name);

/* What is in that slot, or 0. */
uint64_t python_member(const struct python_reader *reader, uint64_t object, const char *name);

/* Up to `limit` items of the instance's __dict__, whether or not that dict has been made. */
struct python_items python_instance_items(const struct python_reader *reader, uint64_t object,
					  size_t limit);

/* The slot of a member or of an item of __dict__, or 0. */
uint64_t python_attribute_slot(const struct python_reader *reader, uint64_t object,
			       const char *name);

/* What is in that slot, or 0. */
uint64_t python_attribute(const struct python_reader *reader, uint64_t object, const char *name);

/* The slot of an entry in the dict of a type or of a base that was written in Python, or 0. */
uint64_t python_class_slot(const struct python_reader *reader, uint64_t type, const char *name);

/* What is in that slot, or 0. */
uint64_t python_class_attribute(const struct python_reader *reader, uint64_t type,
				const char *name);

/* The tuple of a named tuple's field names, or 0 if the object is none. */
uint64_t python_tuple_fields(const struct python_reader *reader, uint64_t object);

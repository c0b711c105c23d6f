/* A search of a file's data for the structures that give C functions to Python. */
#pragma once

#include "common/base/alloc.h"
#include "common/python/layouts.h"
#include "common/symbols/loaded.h"

/* Where one function has several definitions, the earliest kind names it best. */
enum definition_kind {
	DEFINED_METHOD, /* in the table of a module or a type */
	DEFINED_ALONE,	/* by a PyMethodDef, whatever holds that */
	DEFINED_CALL,	/* as what calling an instance runs */
	DEFINED_SLOT,
	DEFINED_GETTER,
	DEFINED_SETTER,
	DEFINED_MAKER, /* as the tp_new of a type whose instances hold a vectorcall pointer */
};

struct definition {
	uint64_t function;
	const char *owner; /* the module or type; NULL for DEFINED_ALONE */
	const char *member;
	enum definition_kind kind;
};

typedef VEC(struct definition) definition_list;

/* The caller frees the list. Its strings are printable ASCII, and live as long as `loaded`. */
definition_list definitions_find(const struct loaded *loaded, const struct python_layout *layout);

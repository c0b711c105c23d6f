/* The types of variables, without their typedefs and qualifiers. */
#pragma once

#include "common/symbols/variables/catalog.h"

enum type_kind {
	KIND_OPAQUE, /* void, a function, or what DWARF does not describe */
	KIND_INTEGER,
	KIND_BOOLEAN,
	KIND_CHARACTER, /* Rust's */
	KIND_FLOAT,
	KIND_COMPLEX,
	KIND_ENUM,
	KIND_POINTER,
	KIND_ARRAY,
	KIND_RECORD, /* a structure, a class or a union; in Rust also a tuple or an enum with data
		      */
};

/* A field or a base of a record, a variant of an enum with data, or an enumerator. */
struct member {
	const char *name; /* NULL if it has none */
	struct type *type;
	uint64_t bit_offset;
	uint64_t bit_size; /* 0 unless it is a bit field */
	bool is_base;
	bool has_constant;
	uint128 constant;	/* an enumerator's value, or the tag that selects a variant */
	struct expression path; /* for a virtual base: from the object's address to its own */
};

struct members {
	struct member *items;
	size_t count;
	bool are_variants;
	struct member tag; /* of variants; its type is NULL if there is only one */
};

struct type {
	enum type_kind kind;
	const char *name; /* without its scopes; "" if it has none */
	uint64_t size;	  /* 0 if it is unknown, or known only as the program runs */
	bool is_signed;
	bool is_char;	    /* plain `char` */
	bool is_string;	    /* a pointer to that */
	bool is_reference;  /* a pointer that stands for its target, as a Box does too */
	bool is_incomplete; /* a record that is only declared */
	bool is_union, is_rust;

	/* An array has one dimension, and its element has the rest. */
	enum {
		LENGTH_FIXED,
		LENGTH_VARIABLE, /* `range` says how to find it */
		LENGTH_UNKNOWN,
	} length_is;
	uint64_t length;
	Dwarf_Die range;

	/* For this folder alone. */
	struct catalog *catalog;
	Dwarf_Die die;
	struct type *target, *definition;
	struct members *members;
	struct library_layout *layout;
};

/* The type that an entry's DW_AT_type names. A record that its unit only declares is looked for in
 * the others. Never NULL. */
struct type *type_of(struct catalog *catalog, Dwarf_Die *die);

/* The type that an entry is. */
struct type *type_at(struct catalog *catalog, Dwarf_Die *die);

/* What a pointer points to, or an array's element. */
struct type *type_target(struct type *type);

/* Those of a record or an enum, without static members and pointers to vtables. */
const struct members *type_members(struct type *type);

/* A template's first argument that is a type. */
struct type *type_argument(struct type *type);

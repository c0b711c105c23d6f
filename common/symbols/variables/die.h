/* The attributes and children of DWARF's entries, which may be damaged. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

typedef unsigned __int128 uint128;
typedef __int128 int128;

/* A constant of any form. One that is stated with a sign is extended by it. */
bool attribute_constant(Dwarf_Attribute *attribute, uint128 *constant);

/* These four also look at the entry's abstract origin and its specification. */

/* NULL if it has none. */
const char *die_string(Dwarf_Die *die, unsigned name);
/* 0 if it has none. */
uint64_t die_number(Dwarf_Die *die, unsigned name);
bool die_link(Dwarf_Die *die, unsigned name, Dwarf_Die *to);
bool die_constant(Dwarf_Die *die, unsigned name, uint128 *constant);

/* The entry that a concrete one stands for, or else itself. */
Dwarf_Die die_origin(Dwarf_Die *die);

/* Moves to the next sibling, and never backwards. False after the last. */
bool die_advance(Dwarf_Die *die);

/* The first child; its `addr` is NULL if there is none. */
Dwarf_Die die_first_child(Dwarf_Die *parent);

#define die_each_child(child, parent)                                                              \
	for (Dwarf_Die child = die_first_child(parent); (child).addr;                              \
	     (child).addr = die_advance(&(child)) ? (child).addr : NULL)

/* A DWARF expression. Some operations have operands that only the attribute can give. */
struct expression {
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;	/* 0 if there is none */
	bool is_listed; /* it comes from a list, so the compiler says that it holds at this address
			 */
};

/* The expression that an attribute, which may be NULL, has at an address. */
struct expression expression_at(Dwarf_Attribute *attribute, uint64_t address);

/* Where a variable is at an address. If it is a constant, there are no operations and the
 * attribute is its DW_AT_const_value. */
struct expression die_location_at(Dwarf_Die *variable, uint64_t address);

static inline bool expression_is_constant(const struct expression *expression)
{
	return expression->attribute.code == DW_AT_const_value;
}

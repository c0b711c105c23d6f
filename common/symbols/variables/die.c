/* The attributes and children of DWARF's entries. */
#include "common/symbols/variables/die.h"

#include <limits.h>
#include <string.h>

#include "common/base/macros.h"

enum {
	ORIGINS_MAX = 8 /* link-time optimisation makes chains of them */
};

const char *die_string(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

uint64_t die_number(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) ? 0 : number;
}

bool die_link(Dwarf_Die *die, unsigned name, Dwarf_Die *to)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), to) != NULL;
}

bool attribute_constant(Dwarf_Attribute *attribute, uint128 *constant)
{
	Dwarf_Block block;
	Dwarf_Word number;

	*constant = 0;
	if (!attribute || attribute->form == DW_FORM_exprloc)
		return false;
	if (dwarf_formblock(attribute, &block) == 0) {
		memcpy(constant, block.data, MIN(block.length, sizeof *constant));
		return true;
	}
	if (dwarf_formudata(attribute, &number) != 0)
		return false;

	const bool has_sign =
		attribute->form == DW_FORM_sdata || attribute->form == DW_FORM_implicit_const;

	*constant = has_sign ? (uint128)(int128)(int64_t)number : number;
	return true;
}

bool die_constant(Dwarf_Die *die, unsigned name, uint128 *constant)
{
	Dwarf_Attribute attribute;

	return attribute_constant(dwarf_attr_integrate(die, name, &attribute), constant);
}

Dwarf_Die die_origin(Dwarf_Die *die)
{
	Dwarf_Die origin = *die;
	Dwarf_Attribute link;
	Dwarf_Die next;

	for (int i = 0; i < ORIGINS_MAX &&
			dwarf_formref_die(dwarf_attr(&origin, DW_AT_abstract_origin, &link), &next);
	     i++)
		origin = next;
	return origin;
}

bool die_advance(Dwarf_Die *die)
{
	const char *before = die->addr;

	return dwarf_siblingof(die, die) == 0 && (const char *)die->addr > before;
}

Dwarf_Die die_first_child(Dwarf_Die *parent)
{
	Dwarf_Die child;

	return dwarf_child(parent, &child) == 0 ? child : (Dwarf_Die){ 0 };
}

struct expression expression_at(Dwarf_Attribute *attribute, uint64_t address)
{
	struct expression found = { 0 };
	Dwarf_Block block;

	if (!attribute)
		return found;
	found.attribute = *attribute;
	found.is_listed = dwarf_formblock(attribute, &block) != 0;
	/* Go writes the form of DWARF 3, which libdw refuses in later units. Below 128 bytes the
	 * two forms are the same. */
	if (attribute->form == DW_FORM_block1 && !found.is_listed && block.length <= SCHAR_MAX)
		found.attribute.form = DW_FORM_exprloc;
	if (dwarf_getlocation_addr(&found.attribute, address, &found.ops, &found.count, 1) != 1)
		found.count = 0;
	return found;
}

struct expression die_location_at(Dwarf_Die *variable, uint64_t address)
{
	Dwarf_Attribute attribute;

	if (dwarf_attr(variable, DW_AT_location, &attribute))
		return expression_at(&attribute, address);
	if (dwarf_attr_integrate(variable, DW_AT_const_value, &attribute))
		return (struct expression){ .attribute = attribute };
	return expression_at(dwarf_attr_integrate(variable, DW_AT_location, &attribute), address);
}

/* Types from DWARF. What a type refers to is read only when it is asked for. */
#include "common/symbols/variables/types.h"

#include <limits.h>

#include "common/base/macros.h"
#include "common/symbols/variables/globals.h"
#include "common/symbols/variables/library_types.h"

enum {
	NESTING_MAX = 32, /* of typedefs, and of arrays in arrays */
	MEMBERS_MAX = 1 << 14,
	POINTER_SIZE = 8,
};

typedef VEC(struct member) member_list;

static const struct {
	uint8_t encoding, kind;
	bool is_signed;
} encodings[] = {
	{ DW_ATE_signed, KIND_INTEGER, true },	  { DW_ATE_signed_char, KIND_INTEGER, true },
	{ DW_ATE_unsigned, KIND_INTEGER, false }, { DW_ATE_unsigned_char, KIND_INTEGER, false },
	{ DW_ATE_UTF, KIND_INTEGER, false },	  { DW_ATE_boolean, KIND_BOOLEAN, false },
	{ DW_ATE_float, KIND_FLOAT, true },	  { DW_ATE_complex_float, KIND_COMPLEX, true },
};

static struct type *opaque_type(void)
{
	static struct members none;
	static struct library_layout plain;
	static struct type opaque = {
		.name = "", .target = &opaque, .members = &none, .layout = &plain
	};

	return &opaque;
}

static bool is_alias(Dwarf_Die *die)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_typedef:
	case DW_TAG_const_type:
	case DW_TAG_volatile_type:
	case DW_TAG_restrict_type:
	case DW_TAG_atomic_type:
	case DW_TAG_immutable_type:
		return true;
	default:
		return false;
	}
}

/* Follows DW_AT_type past aliases, and into type units. False for void. */
static bool peel(Dwarf_Die *die, Dwarf_Die *type)
{
	if (!die_link(die, DW_AT_type, type))
		return false;
	for (int i = 0; i < NESTING_MAX; i++) {
		const bool is_elsewhere = dwarf_hasattr(type, DW_AT_signature);

		if (!is_elsewhere && !is_alias(type))
			return true;
		if (!die_link(type, is_elsewhere ? DW_AT_signature : DW_AT_type, type))
			return false;
	}
	return false;
}

static bool is_in_rust(Dwarf_Die *die)
{
	Dwarf_Die unit;

	return dwarf_diecu(die, &unit, NULL, NULL) && dwarf_srclang(&unit) == DW_LANG_Rust;
}

static bool is_plain_char(Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);

	return dwarf_tag(die) == DW_TAG_base_type && name && strcmp(name, "char") == 0 &&
	       dwarf_bytesize(die) == 1;
}

static void read_base(struct type *type)
{
	const uint64_t encoding = die_number(&type->die, DW_AT_encoding);

	for (size_t i = 0; i < COUNT_OF(encodings); i++)
		if (encodings[i].encoding == encoding) {
			type->kind = encodings[i].kind;
			type->is_signed = encodings[i].is_signed;
		}
	type->is_char = is_plain_char(&type->die);
	if (type->is_rust && strcmp(type->name, "char") == 0)
		type->kind = KIND_CHARACTER;
	if (type->is_rust && !type->size)
		type->kind = KIND_RECORD; /* () */
}

static void read_enum(struct type *type)
{
	Dwarf_Die below;
	const bool has_below = peel(&type->die, &below);
	const uint64_t encoding = die_number(has_below ? &below : &type->die, DW_AT_encoding);

	type->kind = KIND_ENUM;
	type->is_signed = !encoding || encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
	if (!type->size && has_below)
		type->size = die_number(&below, DW_AT_byte_size);
}

static void read_pointer(struct type *type, int tag)
{
	static const char box[] = "alloc::boxed::Box<";
	Dwarf_Die target;

	type->kind = KIND_POINTER;
	type->size = POINTER_SIZE;
	type->is_string =
		tag == DW_TAG_pointer_type && peel(&type->die, &target) && is_plain_char(&target);
	type->is_reference =
		tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type ||
		(type->is_rust && (*type->name == '&' || !strncmp(type->name, box, strlen(box))));
}

static void read_length(struct type *array)
{
	const bool is_count = dwarf_hasattr_integrate(&array->range, DW_AT_count);
	const unsigned name = is_count ? DW_AT_count : DW_AT_upper_bound;
	Dwarf_Attribute attribute;
	Dwarf_Word bound;

	if (!dwarf_attr_integrate(&array->range, name, &attribute))
		array->length_is = LENGTH_UNKNOWN;
	else if (dwarf_formudata(&attribute, &bound) != 0)
		array->length_is = LENGTH_VARIABLE;
	else
		array->length =
			is_count ? bound : bound + 1 - die_number(&array->range, DW_AT_lower_bound);
}

static struct type *find_type(struct catalog *catalog, Dwarf_Die *die, unsigned depth);

static struct type *completed(struct type *type, unsigned depth) /* NOLINT(misc-no-recursion) */
{
	if (!type->is_incomplete)
		return type;
	if (!type->definition) {
		Dwarf_Die *found = library_layout(type)->form == LIBRARY_NONE
					   ? globals_definition(type->catalog, &type->die)
					   : NULL;

		type->definition = found ? find_type(type->catalog, found, depth + 1) : type;
	}
	return type->definition;
}

static void add_dimension(struct type *array, Dwarf_Die *range, struct type *element)
{
	array->kind = KIND_ARRAY;
	array->range = *range;
	array->target = element;
	read_length(array);
	if (__builtin_mul_overflow(array->length, element->size, &array->size))
		array->kind = KIND_OPAQUE;
}

static void read_array(struct type *type, unsigned depth) /* NOLINT(misc-no-recursion) */
{
	Dwarf_Die ranges[NESTING_MAX];
	Dwarf_Die inner;
	size_t count = 0;

	die_each_child(child, &type->die)
		if (dwarf_tag(&child) == DW_TAG_subrange_type && count < COUNT_OF(ranges))
			ranges[count++] = child;
	/* Fortran's arrays have descriptors, and another order. */
	if (!count || !peel(&type->die, &inner) || dwarf_hasattr(&type->die, DW_AT_data_location) ||
	    die_number(&type->die, DW_AT_ordering) != DW_ORD_row_major)
		return;

	struct type *element = completed(find_type(type->catalog, &inner, depth + 1), depth);

	while (--count) {
		struct type *row = catalog_keep(type->catalog, xmemdup(type, sizeof *type));

		add_dimension(row, &ranges[count], element);
		element = row;
	}
	add_dimension(type, &ranges[0], element);
}

static void read_type(struct type *type, unsigned depth) /* NOLINT(misc-no-recursion) */
{
	const int tag = dwarf_tag(&type->die);

	switch (tag) {
	case DW_TAG_base_type:
		read_base(type);
		break;
	case DW_TAG_enumeration_type:
		read_enum(type);
		break;
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
	case DW_TAG_unspecified_type: /* nullptr_t */
		read_pointer(type, tag);
		break;
	case DW_TAG_array_type:
		read_array(type, depth);
		break;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		type->kind = KIND_RECORD;
		type->is_union = tag == DW_TAG_union_type;
		type->is_incomplete = dwarf_hasattr(&type->die, DW_AT_declaration);
		break;
	default:
		break;
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): NESTING_MAX bounds it */
static struct type *find_type(struct catalog *catalog, Dwarf_Die *die, unsigned depth)
{
	struct type *type = map_get_pointer(&catalog->types, (uintptr_t)die->addr);

	if (type || depth > NESTING_MAX)
		return type ? type : opaque_type();

	const char *name = die_string(die, DW_AT_name);
	struct type read = { .name = name ? name : "",
			     .size = die_number(die, DW_AT_byte_size),
			     .is_rust = is_in_rust(die),
			     .catalog = catalog,
			     .die = *die };

	/* It is opaque until it is whole, so no array can be its own element. */
	map_set_pointer(&catalog->types, (uintptr_t)die->addr, opaque_type());
	read_type(&read, depth);
	type = catalog_keep(catalog, xmemdup(&read, sizeof read));
	map_set_pointer(&catalog->types, (uintptr_t)die->addr, type);
	return type;
}

struct type *type_at(struct catalog *catalog, Dwarf_Die *die)
{
	return completed(find_type(catalog, die, 0), 0);
}

struct type *type_of(struct catalog *catalog, Dwarf_Die *die)
{
	Dwarf_Die type;

	return peel(die, &type) ? type_at(catalog, &type) : opaque_type();
}

struct type *type_target(struct type *type)
{
	if (!type->target)
		type->target = type_of(type->catalog, &type->die);
	return type->target;
}

struct type *type_argument(struct type *type)
{
	if (type->kind == KIND_RECORD)
		die_each_child(child, &type->die)
			if (dwarf_tag(&child) == DW_TAG_template_type_parameter)
				return type_of(type->catalog, &child);
	return opaque_type();
}

/* Before DWARF 4, and still with some compilers, bits count from the top of a unit of storage. */
static uint64_t bit_offset_of(Dwarf_Die *die, const struct member *member)
{
	uint128 from_top;

	if (!die_constant(die, DW_AT_bit_offset, &from_top))
		return die_number(die, DW_AT_data_bit_offset);

	const uint64_t stated = die_number(die, DW_AT_byte_size);

	return (stated ? stated : member->type->size) * CHAR_BIT - (uint64_t)from_top -
	       member->bit_size;
}

static struct member read_member(struct catalog *catalog, Dwarf_Die *die)
{
	struct member member = { .name = dwarf_diename(die),
				 .type = type_of(catalog, die),
				 .bit_size = die_number(die, DW_AT_bit_size),
				 .is_base = dwarf_tag(die) == DW_TAG_inheritance };
	Dwarf_Attribute location;
	Dwarf_Word offset = 0;

	if (dwarf_attr(die, DW_AT_data_member_location, &location) &&
	    dwarf_formudata(&location, &offset) != 0)
		member.path = expression_at(&location, 0);
	if (member.path.count == 1 && member.path.ops->atom == DW_OP_plus_uconst) {
		offset = member.path.ops->number;
		member.path.count = 0;
	}
	member.bit_offset = offset * CHAR_BIT + bit_offset_of(die, &member);
	return member;
}

static bool is_data(Dwarf_Die *die)
{
	static const char vtable[] = "_vptr";
	const int tag = dwarf_tag(die);

	if (tag != DW_TAG_member)
		return tag == DW_TAG_inheritance;

	const char *name = dwarf_diename(die);

	return !dwarf_hasattr(die, DW_AT_declaration) &&
	       !(name && strncmp(name, vtable, strlen(vtable)) == 0);
}

static void read_variants(struct type *type, Dwarf_Die *part, member_list *list)
{
	Dwarf_Die tag;

	type->members->are_variants = true;
	if (die_link(part, DW_AT_discr, &tag))
		type->members->tag = read_member(type->catalog, &tag);
	die_each_child(variant, part) {
		Dwarf_Die inner = die_first_child(&variant);

		if (dwarf_tag(&variant) != DW_TAG_variant || !inner.addr ||
		    list->count >= MEMBERS_MAX)
			continue;

		struct member member = read_member(type->catalog, &inner);

		member.has_constant = die_constant(&variant, DW_AT_discr_value, &member.constant);
		vec_push(list, member);
	}
}

static struct member read_enumerator(struct type *type, Dwarf_Die *die)
{
	struct member member = { .name = dwarf_diename(die), .type = type };

	member.has_constant = die_constant(die, DW_AT_const_value, &member.constant);
	return member;
}

const struct members *type_members(struct type *type)
{
	member_list list = { 0 };

	if (type->members)
		return type->members;
	type->members = catalog_allocate(type->catalog, sizeof *type->members);
	die_each_child(child, &type->die) {
		const int tag = dwarf_tag(&child);

		if (list.count >= MEMBERS_MAX)
			break;
		if (tag == DW_TAG_variant_part && type->is_rust)
			read_variants(type, &child, &list);
		else if (tag == DW_TAG_enumerator && type->kind == KIND_ENUM)
			vec_push(&list, read_enumerator(type, &child));
		else if (is_data(&child))
			vec_push(&list, read_member(type->catalog, &child));
	}
	type->members->items = catalog_keep(type->catalog, list.items);
	type->members->count = list.count;
	return type->members;
}

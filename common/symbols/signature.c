/* Signatures from DWARF, with registers given out by the rules of the System V ABI. */
#include "common/symbols/signature.h"

#include <dwarf.h>
#include <limits.h>

#include "common/base/macros.h"
#include "common/symbols/sources.h"

enum {
	WORD_BYTES = 8,
	PAIR_BYTES = 16, /* the most that is passed in registers */
	WORD_REGISTERS = 6,
	FLOAT_REGISTERS = 8,
	DWARF_XMM0 = 17,
	MEMBERS_MAX = 512, /* visited for one type, since damaged DWARF may have cycles */
};

static const uint8_t dwarf_word_registers[WORD_REGISTERS] = { 5, 4, 1, 2, 8, 9 };

/* How a type is passed. */
struct passing {
	bool is_word[2], is_float[2]; /* what lies in each eight bytes */
	bool in_memory, by_reference, is_x87;
	unsigned visited;
};

struct registers {
	unsigned words, floats;
};

static uint64_t number_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) ? 0 : number;
}

/* Without typedefs and qualifiers. False for void. */
static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) &&
	       dwarf_peel_type(type, type) == 0;
}

static uint64_t size_of(Dwarf_Die *type)
{
	Dwarf_Word size;

	if (dwarf_tag(type) == DW_TAG_unspecified_type)
		return WORD_BYTES; /* nullptr_t */
	return dwarf_aggregate_size(type, &size) ? 0 : size;
}

static bool is_reference(int tag)
{
	return tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;
}

static bool is_record(int tag)
{
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static bool is_plain_char(Dwarf_Die *type)
{
	const char *name = dwarf_diename(type);

	return name && strcmp(name, "char") == 0;
}

static enum value_type kind_of(Dwarf_Die *type)
{
	const int tag = dwarf_tag(type);
	Dwarf_Die inner;

	if (tag == DW_TAG_pointer_type)
		return type_of(type, &inner) && is_plain_char(&inner) ? TYPE_STRING : TYPE_POINTER;
	if (is_reference(tag) || tag == DW_TAG_unspecified_type)
		return TYPE_POINTER;
	if (tag == DW_TAG_enumeration_type && !type_of(type, &inner))
		return TYPE_SIGNED;

	switch (number_of(tag == DW_TAG_enumeration_type ? &inner : type, DW_AT_encoding)) {
	case DW_ATE_signed:
	case DW_ATE_signed_char:
		return TYPE_SIGNED;
	case DW_ATE_unsigned:
	case DW_ATE_unsigned_char:
	case DW_ATE_UTF:
		return TYPE_UNSIGNED;
	case DW_ATE_boolean:
		return TYPE_BOOLEAN;
	case DW_ATE_float:
		return size_of(type) >= sizeof(float) ? TYPE_FLOAT : TYPE_UNREAD;
	default:
		return TYPE_UNREAD;
	}
}

/* Whether a method is one that makes C++ pass its class by reference. gcc leaves that to us. */
static bool forbids_copying(Dwarf_Die *method, Dwarf_Die *record)
{
	const char *name = dwarf_diename(method), *class_name = dwarf_diename(record);
	Dwarf_Die parameter;
	Dwarf_Die type;

	if (number_of(method, DW_AT_virtuality))
		return true;
	if (!name || !class_name || dwarf_hasattr(method, DW_AT_artificial) ||
	    dwarf_hasattr(method, DW_AT_deleted) ||
	    number_of(method, DW_AT_defaulted) == DW_DEFAULTED_in_class)
		return false;
	if (name[0] == '~')
		return true;
	return strlen(name) == strcspn(class_name, "<") &&
	       strncmp(name, class_name, strlen(name)) == 0 && !dwarf_child(method, &parameter) &&
	       !dwarf_siblingof(&parameter, &parameter) && type_of(&parameter, &type) &&
	       is_reference(dwarf_tag(&type)) && type_of(&type, &type) && type.addr == record->addr;
}

static void classify_scalar(struct passing *passing, Dwarf_Die *type, uint64_t offset,
			    uint64_t size)
{
	const uint64_t encoding = number_of(type, DW_AT_encoding);
	const bool is_float = encoding == DW_ATE_float || encoding == DW_ATE_complex_float;
	const char *name = dwarf_diename(type);

	passing->is_x87 |= is_float && name && strstr(name, "long double");
	/* A wide float or a vector takes one register. */
	if (encoding == DW_ATE_float && size_of(type) > WORD_BYTES)
		size = WORD_BYTES;
	for (uint64_t at = offset; at < PAIR_BYTES && at - offset < size; at++)
		(is_float ? passing->is_float : passing->is_word)[at / WORD_BYTES] = true;
}

// NOLINTNEXTLINE(misc-no-recursion): MEMBERS_MAX bounds it
static void classify(struct passing *passing, Dwarf_Die *type, uint64_t offset)
{
	const uint64_t size = size_of(type);
	Dwarf_Die child;
	Dwarf_Die inner;

	if (dwarf_hasattr(type, DW_AT_GNU_vector)) {
		passing->is_float[offset != 0] = true;
	} else if (dwarf_tag(type) == DW_TAG_array_type && type_of(type, &inner)) {
		for (uint64_t at = 0;
		     at < MIN(size, PAIR_BYTES) && ++passing->visited < MEMBERS_MAX;
		     at += MAX(size_of(&inner), 1))
			classify(passing, &inner, offset + at);
	} else if (!is_record(dwarf_tag(type))) {
		classify_scalar(passing, type, offset, size);
	} else if (number_of(type, DW_AT_calling_convention) == DW_CC_pass_by_reference ||
		   dwarf_hasattr(type, DW_AT_declaration)) {
		/* Compilers omit the body of a class whose constructor or vtable is elsewhere. */
		passing->by_reference = true;
	} else {
		for (int end = dwarf_child(type, &child); !end && ++passing->visited < MEMBERS_MAX;
		     end = dwarf_siblingof(&child, &child)) {
			const int tag = dwarf_tag(&child);

			if (tag == DW_TAG_subprogram)
				passing->by_reference |= forbids_copying(&child, type);
			else if ((tag == DW_TAG_member || tag == DW_TAG_inheritance) &&
				 !dwarf_hasattr(&child, DW_AT_declaration) &&
				 type_of(&child, &inner))
				classify(passing, &inner,
					 offset + number_of(&child, DW_AT_data_member_location) +
						 number_of(&child, DW_AT_data_bit_offset) /
							 CHAR_BIT);
		}
	}
}

static struct passing passing_of(Dwarf_Die *type)
{
	struct passing passing = { 0 };

	classify(&passing, type, 0);
	passing.in_memory = size_of(type) > PAIR_BYTES;
	return passing;
}

static struct parameter describe(Dwarf_Die *type)
{
	const uint64_t size = size_of(type);

	if (!size || size > WORD_BYTES)
		return (struct parameter){ .type = TYPE_UNREAD };
	return (struct parameter){ .type = (uint8_t)kind_of(type), .size = (uint8_t)size };
}

static void assign_by_rule(struct parameter *parameter, Dwarf_Die *type, struct registers *used)
{
	const struct passing passing = passing_of(type);
	struct registers after = *used;

	for (size_t i = 0; i < COUNT_OF(passing.is_word) && !passing.by_reference; i++) {
		after.words += passing.is_word[i];
		after.floats += passing.is_float[i] && !passing.is_word[i];
	}
	after.words += passing.by_reference;
	if (((passing.in_memory || passing.is_x87) && !passing.by_reference) ||
	    after.words > WORD_REGISTERS || after.floats > FLOAT_REGISTERS) {
		parameter->type = TYPE_UNREAD;
		return;
	}
	parameter->index = (uint8_t)(parameter->type == TYPE_FLOAT ? used->floats : used->words);
	*used = after;
}

/* Where the rules do not hold, only a location that names a register can be believed. */
static void assign_by_location(struct parameter *parameter, Dwarf_Die *die, uint64_t start)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t length;

	if (dwarf_getlocation_addr(dwarf_attr(die, DW_AT_location, &attribute), start, &ops,
				   &length, 1) == 1 &&
	    length == 1) {
		const bool is_float = parameter->type == TYPE_FLOAT;

		for (unsigned i = 0; i < (is_float ? FLOAT_REGISTERS : WORD_REGISTERS); i++) {
			parameter->index = (uint8_t)i;
			if (ops->atom ==
			    DW_OP_reg0 + (is_float ? DWARF_XMM0 + i : dwarf_word_registers[i]))
				return;
		}
	}
	parameter->type = TYPE_UNREAD;
}

struct reading {
	struct signature *signature;
	uint64_t start;
	bool follows_rules;
	struct registers used;
};

static void add_parameter(struct reading *reading, Dwarf_Die *die)
{
	struct signature *signature = reading->signature;
	Dwarf_Die type;

	if (dwarf_tag(die) != DW_TAG_formal_parameter ||
	    signature->count == SIGNATURE_PARAMETERS_MAX || !type_of(die, &type))
		return;

	struct parameter *parameter = &signature->parameters[signature->count++];

	*parameter = describe(&type);
	parameter->name = dwarf_diename(die);
	if (reading->follows_rules)
		assign_by_rule(parameter, &type, &reading->used);
	else
		assign_by_location(parameter, die, reading->start);
}

static void add_parameters(struct reading *reading, Dwarf_Die *function)
{
	Dwarf_Die child;
	Dwarf_Die packed;

	for (int end = dwarf_child(function, &child); !end; end = dwarf_siblingof(&child, &child)) {
		add_parameter(reading, &child);
		if (dwarf_tag(&child) != DW_TAG_GNU_formal_parameter_pack)
			continue;
		for (int last = dwarf_child(&child, &packed); !last;
		     last = dwarf_siblingof(&packed, &packed))
			add_parameter(reading, &packed);
	}
}

static bool is_c_family(uint64_t language)
{
	static const uint64_t languages[] = { DW_LANG_C89,
					      DW_LANG_C,
					      DW_LANG_C99,
					      DW_LANG_C11,
					      DW_LANG_C_plus_plus,
					      DW_LANG_C_plus_plus_03,
					      DW_LANG_C_plus_plus_11,
					      DW_LANG_C_plus_plus_14 };

	for (size_t i = 0; i < COUNT_OF(languages); i++)
		if (language == languages[i])
			return true;
	return false;
}

/* clang drops the parameters of a static function without renaming it. */
static bool may_have_lost_parameter(Dwarf_Die *function)
{
	Dwarf_Die child;

	if (dwarf_hasattr_integrate(function, DW_AT_external))
		return false;
	for (int end = dwarf_child(function, &child); !end; end = dwarf_siblingof(&child, &child))
		if (dwarf_tag(&child) == DW_TAG_formal_parameter &&
		    !dwarf_hasattr(&child, DW_AT_location))
			return true;
	return false;
}

bool signature_read(struct signature *signature, const struct definition *definition,
		    uint64_t start, bool is_clone)
{
	Dwarf_Die *function = definition->function;
	Dwarf_Die type;

	if (!function)
		return false;
	dwarf_unit_load_locations(definition->unit);

	const uint64_t language = number_of(dwarf_unit_die(definition->unit), DW_AT_language);
	struct reading reading = { .signature = signature,
				   .start = start,
				   .follows_rules = !is_clone &&
						    !may_have_lost_parameter(function) &&
						    is_c_family(language) &&
						    number_of(function, DW_AT_calling_convention) <=
							    DW_CC_normal };

	*signature = (struct signature){ 0 };
	if (type_of(function, &type)) {
		const struct passing passing = passing_of(&type);

		if (reading.follows_rules || language == DW_LANG_Rust)
			signature->result = describe(&type);
		else
			signature->result.type = TYPE_UNREAD;
		/* The address at which to build a large result is a hidden first argument. */
		reading.used.words =
			passing.by_reference || (passing.in_memory && is_record(dwarf_tag(&type)));
	}
	add_parameters(&reading, function);

	/* Assembly, and code built with -g1, has functions but no types. */
	return signature->count || signature->result.type != TYPE_VOID ||
	       dwarf_hasattr_integrate(function, DW_AT_prototyped) ||
	       (is_c_family(language) && dwarf_unit_has_types(definition->unit));
}

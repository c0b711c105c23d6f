/* Finds PyMethodDef, PyModuleDef, PyTypeObject, PyType_Spec and PySlot structures by their shapes.
 * Each has a pointer to a name, so the search is for those, and an address here is that field's. */
#include "common/python/definitions.h"

#include "common/base/macros.h"
#include "common/python/type_slots.h"
#include "common/symbols/address_list.h"

#include <elf.h>

/* Fields, in words from the name. */
enum {
	METHOD_FUNCTION = 1,
	METHOD_FLAGS = 2,
	METHOD_WORDS = 4
};
enum {
	GETSET_GET = 1,
	GETSET_SET = 2,
	GETSET_CLOSURE = 4,
	GETSET_WORDS = 5
};
enum {
	MODULE_TYPE = -4,
	MODULE_METHODS = 3
};
enum {
	TYPE_TYPE = -2,
	TYPE_SIZE = -1
};
enum {
	SPEC_SIZES = 1,
	SPEC_FLAGS = 2,
	SPEC_SLOTS = 3
};
enum {
	SLOT_VALUE = 1,
	SLOT_WORDS = 2
};

enum {
	WORD = sizeof(uint64_t),
	NAME_BYTES_MAX = 200,
	INSTANCE_BYTES_MAX = 1 << 24,
	IMMORTAL_COUNT_MIN = 1 << 29,
	FIRST_MINOR_WITH_PYSLOT = 15,
	HAS_VECTORCALL = 1 << 11,
	METHOD_BINDING_FLAGS = 0x70, /* METH_CLASS, METH_STATIC and METH_COEXIST */
	SPARE_ROWS = 1 << 16,
};

/* The ways to combine METH_VARARGS, KEYWORDS, NOARGS, O, FASTCALL and METHOD. */
static const uint64_t conventions[] = { 0x1, 0x3, 0x4, 0x8, 0x80, 0x82, 0x282 };

struct search {
	const struct loaded *loaded;
	const struct python_layout *layout;
	const struct loaded_segment *segment; /* the one being searched */
	size_t rows_left; /* keeps the time linear, however many owners claim one table */
	definition_list found;
};

/* What a module or a type holds, whichever structure described it. */
struct owner {
	const char *name;
	uint64_t flags;
	uint64_t slots[SLOT_NUMBERS];
};

static uint64_t step(uint64_t address, int words)
{
	return address + (uint64_t)((int64_t)words * WORD);
}

static inline uint64_t field(const struct search *search, uint64_t address, int index)
{
	const struct loaded_segment *near = search->segment;
	uint64_t into = step(address, index) - near->start;
	uint64_t word;

	if (UNLIKELY(into > near->size - WORD))
		return loaded_word(search->loaded, step(address, index));
	memcpy(&word, near->bytes + into, sizeof word);
	return word;
}

static bool take_row(struct search *search)
{
	if (!search->rows_left)
		return false;
	search->rows_left--;
	return true;
}

/* The name that the word at an address points to, or NULL. */
static const char *name_at(const struct search *search, uint64_t address)
{
	struct cursor text = loaded_at(search->loaded, field(search, address, 0));

	for (size_t i = 0; i < MIN(text.left, NAME_BYTES_MAX); i++)
		if (text.at[i] < ' ' || text.at[i] > '~')
			return i && !text.at[i] ? (const char *)text.at : NULL;
	return NULL;
}

static void define(struct search *search, struct definition definition)
{
	if (definition.member && loaded_is_code(search->loaded, definition.function))
		vec_push(&search->found, definition);
}

static bool is_method(const struct search *search, uint64_t at)
{
	uint64_t convention = field(search, at, METHOD_FLAGS) & ~(uint64_t)METHOD_BINDING_FLAGS;

	for (size_t i = 0; i < COUNT_OF(conventions); i++)
		if (convention == conventions[i])
			return true;
	return false;
}

static void define_method(struct search *search, const char *owner, uint64_t at)
{
	define(search,
	       (struct definition){ field(search, at, METHOD_FUNCTION), owner, name_at(search, at),
				    owner ? DEFINED_METHOD : DEFINED_ALONE });
}

static void define_methods(struct search *search, const char *owner, uint64_t at)
{
	for (; field(search, at, 0) && is_method(search, at) && take_row(search);
	     at = step(at, METHOD_WORDS))
		define_method(search, owner, at);
}

static void define_attributes(struct search *search, const char *owner, uint64_t at)
{
	for (; name_at(search, at) && take_row(search); at = step(at, GETSET_WORDS)) {
		/* A closure is how one function serves many attributes. */
		const char *name =
			field(search, at, GETSET_CLOSURE) ? "<attribute>" : name_at(search, at);

		define(search, (struct definition){ field(search, at, GETSET_GET), owner, name,
						    DEFINED_GETTER });
		define(search, (struct definition){ field(search, at, GETSET_SET), owner, name,
						    DEFINED_SETTER });
	}
}

static void define_owner(struct search *search, const struct owner *owner)
{
	if (!owner->name)
		return;
	define_methods(search, owner->name, owner->slots[SLOT_MODULE_METHODS]);
	define_methods(search, owner->name, owner->slots[SLOT_METHODS]);
	define_attributes(search, owner->name, owner->slots[SLOT_GETSET]);
	for (size_t i = 0; i < SLOT_NUMBERS; i++)
		if (owner->slots[i] && take_row(search))
			define(search, (struct definition){
					       owner->slots[i], owner->name, type_slots[i].name,
					       i == SLOT_CALL ? DEFINED_CALL : DEFINED_SLOT });
	if (owner->flags & HAS_VECTORCALL)
		define(search, (struct definition){ owner->slots[SLOT_NEW], owner->name,
						    type_slots[SLOT_CALL].name, DEFINED_MAKER });
}

/* Whether the reference count before this ob_type field is one that a static object starts with.
 * A free-threaded build has the shared count between them, and the local one in an upper half. */
static bool is_static_object(const struct search *search, uint64_t type_field)
{
	uint32_t count =
		(uint32_t)(search->layout->free_threaded ? field(search, type_field, -2) >> 32
							 : field(search, type_field, -1));

	return count == 1 || count >= IMMORTAL_COUNT_MIN;
}

static void try_module(struct search *search, uint64_t at)
{
	for (int i = MODULE_TYPE; i < 0; i++)
		if (field(search, at, i))
			return;
	if (is_static_object(search, step(at, MODULE_TYPE)) && name_at(search, at))
		define_methods(search, name_at(search, at), field(search, at, MODULE_METHODS));
}

static void try_type(struct search *search, uint64_t at)
{
	if (field(search, at, TYPE_SIZE) || !is_static_object(search, step(at, TYPE_TYPE)) ||
	    field(search, at, TYPE_BASIC_SIZE) > INSTANCE_BYTES_MAX ||
	    field(search, at, TYPE_ITEM_SIZE) > INSTANCE_BYTES_MAX || field(search, at, TYPE_MRO) ||
	    !name_at(search, at))
		return;

	struct owner type = { .name = name_at(search, at), .flags = field(search, at, TYPE_FLAGS) };

	for (size_t i = 0; i < SLOT_NUMBERS; i++) {
		const struct type_slot *slot = &type_slots[i];
		uint64_t table = slot->table ? field(search, at, slot->table) : at;

		if (!slot->name || !table)
			continue;
		type.slots[i] = field(search, table, slot->index);
		if (type.slots[i] && !slot->table && !loaded_is_code(search->loaded, type.slots[i]))
			return;
	}
	type.slots[SLOT_METHODS] = field(search, at, TYPE_METHODS);
	type.slots[SLOT_GETSET] = field(search, at, TYPE_GETSET);
	define_owner(search, &type);
}

/* The number of a PyType_Slot or a PySlot, whose flags follow it; 0 if it is neither. */
static size_t slot_number(const struct search *search, uint64_t row)
{
	uint64_t word = field(search, row, 0);

	return word <= UINT32_MAX && (uint16_t)word < SLOT_NUMBERS ? (uint16_t)word : 0;
}

/* Returns false unless the rows end as a list of slots does. */
static bool read_slots(struct search *search, uint64_t row, struct owner *owner)
{
	for (; slot_number(search, row) && take_row(search); row = step(row, SLOT_WORDS))
		owner->slots[slot_number(search, row)] = field(search, row, SLOT_VALUE);
	return !field(search, row, 0);
}

static void try_spec(struct search *search, uint64_t at)
{
	uint64_t rows = field(search, at, SPEC_SLOTS);

	if (field(search, at, SPEC_FLAGS) > UINT32_MAX ||
	    labs((int32_t)field(search, at, SPEC_SIZES)) > INSTANCE_BYTES_MAX || !rows ||
	    !slot_number(search, rows) || !name_at(search, at))
		return;

	struct owner type = { .name = name_at(search, at), .flags = field(search, at, SPEC_FLAGS) };

	if (read_slots(search, rows, &type))
		define_owner(search, &type);
}

/* From 3.15 a list of slots may be the whole definition, with the name in any row. */
static void try_slot_list(struct search *search, uint64_t at)
{
	uint64_t row = step(at, -SLOT_VALUE);
	size_t number = slot_number(search, row);

	if (number != SLOT_TYPE_NAME && number != SLOT_MODULE_NAME)
		return;

	struct owner owner = { .name = name_at(search, at) };

	while (slot_number(search, step(row, -SLOT_WORDS)) && take_row(search))
		row = step(row, -SLOT_WORDS);
	if (read_slots(search, row, &owner))
		define_owner(search, &owner);
}

static void try_shapes(struct search *search, uint64_t at)
{
	if (is_method(search, at))
		define_method(search, NULL, at);
	try_module(search, at);
	try_type(search, at);
	try_spec(search, at);
	if (search->layout->minor >= FIRST_MINOR_WITH_PYSLOT)
		try_slot_list(search, at);
}

/* Where names can be: in constant data, which older linkers put in the segment of the code. */
static struct span find_constants(const struct loaded *loaded)
{
	struct span all = { UINT64_MAX, 0 };

	for (size_t i = 0; i < loaded->count; i++) {
		const struct loaded_segment *segment = &loaded->segments[i];

		if (!segment->writable) {
			all.start = MIN(all.start, MAX(segment->start, sizeof(Elf64_Ehdr)));
			all.end = MAX(all.end, segment->start + segment->size);
		}
	}
	return all;
}

static void search_segment(struct search *search, const struct loaded_segment *segment)
{
	struct span constants = find_constants(search->loaded);
	uint64_t word;

	search->segment = segment;
	search->rows_left += segment->size / WORD;
	for (uint64_t at = -segment->start % WORD; at + WORD <= segment->size; at += WORD) {
		memcpy(&word, segment->bytes + at, sizeof word);
		if (UNLIKELY(word - constants.start < constants.end - constants.start))
			try_shapes(search, segment->start + at);
	}
}

definition_list definitions_find(const struct loaded *loaded, const struct python_layout *layout)
{
	struct search search = { .loaded = loaded, .layout = layout, .rows_left = SPARE_ROWS };

	for (size_t i = 0; i < loaded->count; i++)
		if (loaded->segments[i].writable)
			search_segment(&search, &loaded->segments[i]);
	return search.found;
}

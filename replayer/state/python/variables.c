/* Finds a Python frame's variables: in its slots, its cells, its namespace and its globals. */
#include "replayer/state/python/values.h"

#include "common/base/macros.h"
#include "replayer/state/python/printer.h"

#include <json-c/json.h>
#include <string.h>

enum {
	VARIABLES_MAX = 1 << 12,

	/* In a code object's flags. */
	CODE_HAS_REST = 4,     /* *args */
	CODE_HAS_KEYWORDS = 8, /* **kwargs */

	/* In a slot's kind. */
	SLOT_CELL = 0x40,
	SLOT_CLOSED = 0x80,

	/* In a reference on a frame, from 3.14. */
	REFERENCE_TAGS = 3,
	REFERENCE_NO_OBJECT = 2,
};

struct search {
	const struct python_reader *reader;
	const struct python_value_layout *layout;
	uint64_t frame, code;
	uint64_t namespace; /* 0 in a function */
	unsigned which;
	uint64_t argument_count;
	struct python_variables found;
	size_t slot_count; /* how many of those are from the frame's slots */
};

static uint64_t frame_word(const struct search *search, uint16_t offset)
{
	return python_read_word(search->reader, search->frame + offset);
}

static uint64_t code_word(const struct search *search, uint16_t offset)
{
	return python_read_word(search->reader, search->code + offset);
}

/* The size of one of the code's tuples of names. */
static uint64_t name_count(const struct search *search, uint16_t offset)
{
	return offset ? python_object_size(search->reader, code_word(search, offset)) : 0;
}

static uint64_t name_at(const struct search *search, uint16_t offset, uint64_t index)
{
	return python_sequence_item(search->reader, code_word(search, offset), index);
}

static uint64_t slot_at(const struct search *search, uint64_t index)
{
	return search->frame + search->layout->frame_slots + index * PYTHON_WORD;
}

static uint64_t slot_object(const struct python_reader *reader, uint64_t slot)
{
	const uint64_t reference = python_read_word(reader, slot);

	return reference & REFERENCE_NO_OBJECT ? 0 : reference & ~(uint64_t)REFERENCE_TAGS;
}

uint64_t python_slot_object(const struct python_process *python, uint64_t slot)
{
	return slot_object(&python->reader, slot);
}

static bool is_dunder(const char *name)
{
	const size_t length = strlen(name);

	return length > 4 && strncmp(name, "__", 2) == 0 && strcmp(name + length - 2, "__") == 0;
}

/* A comprehension's variable hides another of its name. */
static bool is_hidden(const struct search *search, const char *name)
{
	for (size_t i = 0; i < search->slot_count; i++)
		if (strcmp(search->found.items[i].name, name) == 0)
			return true;
	return false;
}

static void add(struct search *search, uint64_t name, uint64_t slot, enum python_variable_kind kind)
{
	const uint64_t object =
		slot && search->which & kind ? slot_object(search->reader, slot) : 0;

	if (!object || !python_has_flag(search->reader, name, PYTHON_TYPE_STR))
		return;

	char *text = python_string_text(search->reader, name);

	if ((search->namespace && is_dunder(text)) ||
	    (kind != PYTHON_GLOBAL && is_hidden(search, text)))
		free(text);
	else
		vec_push(&search->found, (struct python_variable){ text, object, slot, kind });
}

static bool is_in_namespace(const struct search *search, uint64_t name)
{
	return search->namespace && python_dict_slot(search->reader, search->namespace, name);
}

static void add_slot(struct search *search, uint64_t name, uint64_t slot,
		     enum python_variable_kind kind)
{
	/* A class body may pass a variable on to its methods, and have its own of that name. */
	if (kind == PYTHON_CLOSURE && is_in_namespace(search, name))
		return;
	add(search, name, slot, kind);
	search->slot_count = search->found.count;
}

/* The slot inside the cell that this slot points to, or 0. */
static uint64_t inside_cell(const struct search *search, uint64_t slot)
{
	const uint64_t cell = slot_object(search->reader, slot);

	if (!cell || python_kind_of(search->reader, cell) != PYTHON_IS_CELL)
		return 0;
	return python_field_at(search->reader, cell, PYTHON_CELL_CONTENT);
}

/* How many of the code's names to look at. */
static uint64_t bounded(struct search *search, uint64_t count)
{
	search->found.is_cut |= count > VARIABLES_MAX;
	return MIN(count, VARIABLES_MAX);
}

static enum python_variable_kind kind_of_own(const struct search *search, uint64_t index)
{
	return index < search->argument_count ? PYTHON_ARGUMENT : PYTHON_LOCAL;
}

/* Before 3.11 the plain slots come first, then cells, then those of the closure. All are filled
 * before the frame runs, and an argument that has a cell is moved there. Names are interned, so
 * their addresses can be compared. */
static void add_slots_by_groups(struct search *search)
{
	const struct python_value_layout *layout = search->layout;
	const uint64_t plain = name_count(search, layout->code_variables);
	const uint64_t cells = name_count(search, layout->code_cells);
	const uint64_t closed = name_count(search, layout->code_closed);
	struct map unshown = { 0 }; /* the slots inside cells, by name */

	for (uint64_t i = 0; i < bounded(search, cells); i++)
		map_set(&unshown, name_at(search, layout->code_cells, i),
			inside_cell(search, slot_at(search, plain + i)));
	for (uint64_t i = 0; i < bounded(search, plain); i++) {
		const uint64_t name = name_at(search, layout->code_variables, i);
		const uint64_t cell = map_get(&unshown, name);

		map_set(&unshown, name, 0);
		add_slot(search, name, cell ? cell : slot_at(search, i), kind_of_own(search, i));
	}
	for (uint64_t i = 0; i < bounded(search, cells); i++) {
		const uint64_t name = name_at(search, layout->code_cells, i);

		add_slot(search, name, map_get(&unshown, name), PYTHON_LOCAL);
	}
	for (uint64_t i = 0; i < bounded(search, closed); i++)
		add_slot(search, name_at(search, layout->code_closed, i),
			 inside_cell(search, slot_at(search, plain + cells + i)), PYTHON_CLOSURE);
	map_deinit(&unshown);
}

/* Until then an argument is not in its cell, though it may be a cell itself. */
static bool has_begun(const struct search *search)
{
	const struct python_layout *layout = search->reader->layout;
	const uint64_t first = search->code + layout->code_bytecode;

	return frame_word(search, layout->frame_instruction) !=
	       (layout->minor >= 13 ? first : first - sizeof(uint16_t));
}

/* The closure's cells are the last slots. The function has them until they are copied. */
static uint64_t inside_closure(const struct search *search, uint64_t index, uint64_t count)
{
	const struct python_reader *reader = search->reader;
	const uint64_t own = inside_cell(search, slot_at(search, index));

	if (own)
		return own;

	const uint64_t function =
		slot_object(reader, search->frame + search->layout->frame_function);
	const uint64_t cells =
		python_read_word(reader, function + search->layout->function_closure);

	return inside_cell(
		search, python_sequence_slot(reader, cells,
					     python_object_size(reader, cells) - (count - index)));
}

/* From 3.11 a byte gives each slot's kind, and the code's first instructions make the cells. */
static void add_slots_by_kinds(struct search *search)
{
	const uint16_t names = search->layout->code_variables;
	const uint64_t count = name_count(search, names);
	const uint64_t kinds =
		python_bytes_content(search->reader, code_word(search, search->layout->code_kinds));

	for (uint64_t i = 0; i < bounded(search, count); i++) {
		const uint8_t kind = python_read_byte(search->reader, kinds + i);
		const uint64_t name = name_at(search, names, i), slot = slot_at(search, i);
		const uint64_t cell =
			kind & SLOT_CELL && has_begun(search) ? inside_cell(search, slot) : 0;

		if (kind & SLOT_CLOSED)
			add_slot(search, name, inside_closure(search, i, count), PYTHON_CLOSURE);
		else
			add_slot(search, name, cell ? cell : slot, kind_of_own(search, i));
	}
}

/* A function behind a decorator, such as lru_cache, is a function too. */
static bool is_data(const struct python_reader *reader, uint64_t object)
{
	switch (python_kind_of(reader, object)) {
	case PYTHON_IS_MODULE:
	case PYTHON_IS_TYPE:
	case PYTHON_IS_FUNCTION:
	case PYTHON_IS_BUILTIN:
	case PYTHON_IS_METHOD:
		return false;
	case PYTHON_IS_OTHER:
		return !python_attribute(reader, object, "__wrapped__");
	default:
		return true;
	}
}

static void add_namespace(struct search *search)
{
	const struct python_reader *reader = search->reader;
	const bool is_module =
		python_string_is(reader, python_code_name(reader, search->code), "<module>");
	struct python_items items = python_items_read(reader, search->namespace, VARIABLES_MAX);

	vec_each(item, &items)
		if (item->key && (!is_module || is_data(reader, item->object)))
			add(search, item->key, item->slot, PYTHON_LOCAL);
	search->found.is_cut |= items.is_cut;
	vec_free(&items);
}

static void add_globals(struct search *search)
{
	const struct python_reader *reader = search->reader;
	const uint64_t globals = frame_word(search, search->layout->frame_globals);
	const uint64_t count = name_count(search, search->layout->code_names);

	for (uint64_t i = 0; globals != search->namespace && i < bounded(search, count); i++) {
		const uint64_t name = name_at(search, search->layout->code_names, i);
		const uint64_t slot = python_dict_slot(reader, globals, name);

		if (slot && is_data(reader, python_read_word(reader, slot)) &&
		    !is_in_namespace(search, name))
			add(search, name, slot, PYTHON_GLOBAL);
	}
}

static struct search search_of(const struct python_reader *reader, uint64_t frame, unsigned which)
{
	const struct python_value_layout *layout = python_value_layout_of(reader->layout);
	const uint64_t code = python_frame_code(reader, frame);
	const uint32_t flags = python_code_flags(reader, code);

	return (struct search){
		.reader = reader,
		.layout = layout,
		.frame = frame,
		.code = code,
		.which = which,
		.namespace = python_code_is_function(reader, code)
				     ? 0
				     : python_read_word(reader, frame + layout->frame_namespace),
		.argument_count =
			(uint64_t)python_read_int(reader, code + layout->code_positional_count) +
			python_read_int(reader, code + layout->code_keyword_count) +
			!!(flags & CODE_HAS_REST) + !!(flags & CODE_HAS_KEYWORDS),
	};
}

struct python_variables python_frame_variables(const struct python_process *python, uint64_t frame,
					       unsigned which)
{
	struct search search = search_of(&python->reader, frame, which);

	if (python_kind_of(search.reader, search.code) != PYTHON_IS_CODE)
		return search.found;
	if (which & PYTHON_FRAME_OWN)
		(search.layout->code_kinds ? add_slots_by_kinds : add_slots_by_groups)(&search);
	if (search.namespace && which & PYTHON_LOCAL)
		add_namespace(&search);
	if (which & PYTHON_GLOBAL)
		add_globals(&search);
	return search.found;
}

void python_variables_deinit(struct python_variables *variables)
{
	vec_each(variable, variables)
		free(variable->name);
	vec_free(variables);
}

struct json_object *python_variables_to_json(const struct python_process *python,
					     const struct python_variables *variables,
					     struct json_object *types)
{
	struct json_object *values = json_object_new_object();

	vec_each(variable, variables) {
		if (!json_object_object_get_ex(values, variable->name, NULL))
			json_object_object_add(values, variable->name,
					       python_value_json(python, variable->object));
		if (!types || json_object_object_get_ex(types, variable->name, NULL))
			continue;

		AUTO_FREE char *type = python_value_type_name(python, variable->object);

		json_object_object_add(types, variable->name, json_object_new_string(type));
	}
	if (variables->is_cut)
		json_object_object_add(values, ELLIPSIS, json_object_new_string(ELLIPSIS));
	return values;
}

uint64_t python_frame_stack_base(const struct python_process *python, uint64_t frame)
{
	const struct search search = search_of(&python->reader, frame, 0);

	return slot_at(&search, name_count(&search, search.layout->code_variables) +
					name_count(&search, search.layout->code_cells) +
					name_count(&search, search.layout->code_closed));
}

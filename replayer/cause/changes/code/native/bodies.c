/* Deals a function's instructions out to the lines of the source, or else to blocks. */
#include "replayer/cause/changes/code/native/binary.h"

#include "common/symbols/sources.h"
#include "replayer/state/source_text.h"

#include <dwarf.h>
#include <stdlib.h>

enum {
	JUMPS_MAX = 8,
	MACRO_LINES = 8, /* over which one use of a macro may spread */
	FILE_NUMBER_SHIFT = 32,
	FILE_NUMBERS = 0xffff,
};

struct dealing {
	struct binary *binary;
	struct machine_function *function;
	struct instruction_reader reader;
	struct position position; /* of the latest instruction that has one */
	bool has_lines, is_own;
	uint64_t build;
	VEC(struct machine_instruction) instructions; /* as the function's `places` */
	struct map bodies;			      /* by name */
	struct map files;			      /* that define those, by body */
};

/* NULL if the compiler gave the function no lines. */
static const struct source_file *file_of(struct binary *binary,
					 const struct machine_function *function)
{
	return binary->has_lines ? module_position_at(binary->module, function->code.start).file
				 : NULL;
}

/* gcc names its options. clang does not, but says that it lists the calls only if it optimises. */
static uint64_t build_of(struct definition definition, bool *is_literal)
{
	Dwarf_Attribute attribute;
	const char *producer = dwarf_formstring(
		dwarf_attr(dwarf_unit_die(definition.unit), DW_AT_producer, &attribute));

	if (producer && !strncmp(producer, "GNU C", strlen("GNU C")))
		*is_literal = !strstr(producer, " -O") || strstr(producer, " -O0");
	else if (producer && strstr(producer, "clang") && !strstr(producer, "rustc"))
		*is_literal = !dwarf_hasattr(definition.function, DW_AT_call_all_calls) &&
			      !dwarf_hasattr(definition.function, DW_AT_GNU_all_call_sites);
	return mix_text(*is_literal, producer ?: "");
}

static struct body *add_body(struct dealing *dealing, const char *name, struct position definition)
{
	struct body *body = xcalloc(1, sizeof *body);

	body->home = dealing->function;
	body->outline = (struct outline){ .function = name,
					  .path = module_path(dealing->binary->module),
					  .module = dealing->binary->module,
					  .start = dealing->function->code.start,
					  .first_line = definition.line,
					  .build = dealing->build };
	vec_push(&dealing->function->bodies, body);
	map_set_pointer(&dealing->bodies, mix_text(0, name), body);
	map_set_pointer(&dealing->files, (uintptr_t)body, definition.file);
	return body;
}

static void add_own_body(struct dealing *dealing)
{
	struct module *module = dealing->binary->module;
	const uint64_t start = dealing->function->code.start;
	const struct definition definition =
		dealing->has_lines ? module_definition(module, start) : (struct definition){ 0 };
	struct position position = { 0 };
	bool is_literal = false;

	if (definition.unit) {
		dealing->build = build_of(definition, &is_literal);
		position = source_names_definition(&module_spot_cache(module)->names,
						   definition.unit, definition.function);
	}
	if (dealing->has_lines && !position.file)
		position = module_position_at(module, start);
	dealing->position = position;
	dealing->is_own = position.file && source_is_own(position.file->path, NULL);
	add_body(dealing, module_name_at(module, start), position)->outline.is_literal = is_literal;
}

/* What the user's code has inlined from a library is a part of the line that calls it. */
static bool is_library_call(const struct dealing *dealing, const struct inlined *inlined)
{
	return dealing->is_own && inlined->call.file &&
	       (!inlined->definition.file || !source_is_own(inlined->definition.file->path, NULL));
}

static struct body_place place_of(struct dealing *dealing, const struct inlined *inlined,
				  struct position position)
{
	for (; inlined && is_library_call(dealing, inlined); inlined = inlined->parent)
		position = inlined->call;

	struct body *body = !inlined ? dealing->function->bodies.items[0]
				     : map_get_pointer(&dealing->bodies, mix_text(0, inlined->name))
					       ?: add_body(dealing, inlined->name, inlined->definition);
	const char *name = position.file ? position.file->name : "?";
	uint64_t number = position.line ?: 1;

	if (position.file != map_get_pointer(&dealing->files, (uintptr_t)body))
		number |= (mix_text(0, base_name(name)) % FILE_NUMBERS + 1) << FILE_NUMBER_SHIFT;
	outline_add_line(&body->outline, number, name);
	return (struct body_place){ body, number };
}

static void read_span(struct dealing *dealing, struct span span)
{
	struct module *module = dealing->binary->module;
	struct cursor code = elf_file_span(module_file(module), span);
	struct machine_function *function = dealing->function;
	struct machine_instruction instruction;
	struct body_place place = { function->bodies.items[0], 0 };

	for (uint64_t at = code.address; code.left; at = code.address) {
		const struct position position = dealing->has_lines ? module_position_at(module, at)
								    : (struct position){ 0 };

		/* Code that has no line stays with the code before it. */
		if (position.line)
			dealing->position = position;
		if (!instruction_read(&dealing->reader, &code, &instruction))
			return;
		if (dealing->has_lines && (position.line || !place.number))
			place = place_of(dealing, module_inlined_at(module, at), dealing->position);
		address_list_add(&function->lines, at, function->places.count);
		vec_push(&function->places, place);
		vec_push(&dealing->instructions, instruction);
	}
}

static void number_blocks(struct dealing *dealing)
{
	struct body_place *place = dealing->function->places.items;
	struct map targets = { 0 };
	uint64_t number = 0;
	bool begins = true;

	vec_each(instruction, &dealing->instructions)
		map_set(&targets, instruction->target, 1);
	vec_each(instruction, &dealing->instructions) {
		begins |= map_get(&targets, instruction->op.address) != 0;
		/* Padding comes and goes. */
		if (begins && (instruction->op.text || !number)) {
			outline_add_line(&place->body->outline, ++number, NULL);
			begins = false;
		}
		place++->number = number;
		begins |= instruction->ends_block;
	}
	map_deinit(&targets);
}

/* The line of a body that next does something, once control is at the address; or 0. */
static uint64_t destination(const struct dealing *dealing, const struct body *body,
			    uint64_t address)
{
	for (unsigned i = 0; i < JUMPS_MAX; i++) {
		const struct address_entry *entry =
			address_list_at(&dealing->function->lines, address);

		if (!entry)
			break;

		const struct machine_instruction *next = &dealing->instructions.items[entry->value];
		const struct body_place *place = &dealing->function->places.items[entry->value];

		if (next->op.text && !next->is_jump)
			return place->body == body ? place->number : 0;
		address = next->is_jump ? next->target : address + next->length;
	}
	return 0;
}

/* Finds __LINE__: a constant that is its line's number, or one that may be, next to __FILE__. */
static void mark_line_numbers(struct dealing *dealing)
{
	const struct body_place *places = dealing->function->places.items;
	struct map with_file = { 0 };

	for (size_t i = 0; i < dealing->instructions.count; i++)
		if (dealing->instructions.items[i].names_source)
			map_set(&with_file, places[i].number, 1);
	for (size_t i = 0; i < dealing->instructions.count; i++) {
		struct machine_instruction *instruction = &dealing->instructions.items[i];
		const uint64_t distance = instruction->constant - (uint32_t)places[i].number;
		const bool is_near =
			!dealing->has_lines || distance + MACRO_LINES <= 2UL * MACRO_LINES;

		if (instruction->constant && ((dealing->has_lines && !distance) ||
					      (is_near && map_get(&with_file, places[i].number))))
			instruction->op.exact = instruction->op.alias = mix_text(0, "__LINE__");
	}
	map_deinit(&with_file);
}

/* Returns a hash of all their meanings. */
static uint64_t add_ops(struct dealing *dealing)
{
	uint64_t shape = 0;

	for (size_t i = 0; i < dealing->instructions.count; i++) {
		const struct machine_instruction *instruction = &dealing->instructions.items[i];
		const struct body_place *place = &dealing->function->places.items[i];
		struct outline_line *line =
			outline_add_line(&place->body->outline, place->number, NULL);
		struct outline_op op = instruction->op;

		if (instruction->is_branch) {
			op.targets[instruction->is_negated] =
				destination(dealing, place->body, instruction->target);
			op.targets[!instruction->is_negated] =
				destination(dealing, place->body, op.address + instruction->length);
		}
		if (op.text)
			vec_push(&line->ops, op);
		shape += (op.alias ?: op.meanings[0]) + op.meanings[1];
	}
	return shape;
}

/* A call means the same whether it was inlined or not. Each inlined copy of a function is optimised
 * for its own caller, so it matters how many there are. */
static void add_inlined_calls(struct dealing *dealing)
{
	const struct function_spots *spots =
		module_function_spots(dealing->binary->module, dealing->function->code.start);

	vec_each(each, &spots->inlined.all) {
		const struct inlined *inlined = *each;
		struct body *body = map_get_pointer(&dealing->bodies, mix_text(0, inlined->name));

		if (!inlined->call.file ||
		    (inlined->parent && is_library_call(dealing, inlined->parent)))
			continue;

		const struct body_place place = place_of(dealing, inlined->parent, inlined->call);
		struct outline_line *line =
			outline_add_line(&place.body->outline, place.number, NULL);

		vec_push(&line->ops, (struct outline_op){ xasprintf("call %s", inlined->name),
							  { meaning_of_call(inlined->name) },
							  .exact = mix_text(0, inlined->name),
							  .address = inlined->entry,
							  .is_inlined = true });
		if (body)
			body->outline.build++;
	}
}

void function_read(struct binary *binary, struct machine_function *function)
{
	struct dealing dealing = { .binary = binary,
				   .function = function,
				   .reader = { .binary = binary, .function = function } };

	if (function->is_read)
		return;
	function->is_read = true;
	dealing.has_lines = file_of(binary, function) &&
			    (!function->twin || file_of(binary->twin, function->twin));
	add_own_body(&dealing);
	read_span(&dealing, function->code);
	vec_each(fragment, &function->fragments)
		read_span(&dealing, *fragment);
	address_list_sort(&function->lines);
	if (!dealing.has_lines)
		number_blocks(&dealing);
	mark_line_numbers(&dealing);

	const uint64_t shape = add_ops(&dealing);

	if (dealing.has_lines)
		add_inlined_calls(&dealing);
	vec_each(body, &function->bodies) {
		(*body)->outline.shape = shape;
		outline_finish(&(*body)->outline);
	}
	vec_free(&dealing.instructions);
	map_deinit(&dealing.bodies);
	map_deinit(&dealing.files);
}

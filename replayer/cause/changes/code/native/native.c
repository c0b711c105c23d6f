/* Answers the questions about machine code: finds an instruction's line, and that line's twin. */
#include "replayer/cause/changes/code/native/binary.h"

#include <stdlib.h>

static struct binary *binary_of(struct code_changes *changes, enum side side,
				const struct module *module)
{
	return module ? binary_find(changes, side, module_path(module), module_file(module)->size)
		      : NULL;
}

bool code_module_differs(struct code_changes *changes, enum side side, struct module *module)
{
	return binary_of(changes, side, module) != NULL;
}

static const struct body_place *place_at(struct binary *binary, uint64_t address)
{
	struct machine_function *function = binary ? binary_function_at(binary, address) : NULL;

	if (!function)
		return NULL;
	function_read(binary, function);

	const struct address_entry *entry = address_list_around(&function->lines, address, NULL);

	return entry ? &function->places.items[entry->value] : NULL;
}

static const struct body *body_named(struct binary *binary, struct machine_function *function,
				     const char *name)
{
	if (!function)
		return NULL;
	function_read(binary, function);
	vec_each(body, &function->bodies)
		if (!strcmp((*body)->outline.function, name))
			return *body;
	return NULL;
}

/* What one build inlines, the other may call, or inline elsewhere. */
static const struct body *twin_body(struct binary *binary, const struct body *body)
{
	struct machine_function *twin = body->home->twin;
	const char *name = body->outline.function;

	if (twin && body == body->home->bodies.items[0]) {
		function_read(binary->twin, twin);
		return twin->bodies.items[0];
	}
	return body_named(binary->twin, twin, name)
		       ?: body_named(binary->twin, binary_function_named(binary->twin, name), name);
}

static struct contrast *contrast_of_body(struct binary *binary, struct body *body)
{
	if (!body->contrast) {
		const struct body *twin = twin_body(binary, body);

		body->twin_start = twin ? twin->outline.start : 0;
		body->contrast = contrast_of(binary->contrasts, binary->side, &body->outline,
					     twin ? &twin->outline : NULL);
	}
	return body->contrast;
}

/* In the data that a line names. A line that only takes a variable's address may be about to set
 * it. */
static const struct code_change *change_in_reach(struct binary *binary,
						 const struct outline_line *line)
{
	vec_each(op, &line->ops) {
		const struct code_change *change =
			op->data && !op->writes_data
				? binary_constant_change(binary, op->data, op->data_size)
				: NULL;

		if (change && (op->data_size || !binary_is_writable(binary, op->data)))
			return change;
	}
	return NULL;
}

const struct code_change *code_change_of_native(struct code_changes *changes, enum side side,
						struct module *module, uint64_t address)
{
	struct binary *binary = binary_of(changes, side, module);
	const struct body_place *place = place_at(binary, address);

	if (!place)
		return NULL;

	const struct outline *outline = &place->body->outline;
	const uint32_t index = outline_find(outline, place->number);
	const struct code_change *change =
		contrast_change(contrast_of_body(binary, place->body), side, index);

	if (change && change->is_plain)
		return change;
	return change_in_reach(binary, &outline->lines.items[index]) ?: change;
}

const struct code_change *code_change_of_constant(struct code_changes *changes, enum side side,
						  const struct origin *origin)
{
	struct binary *binary = origin->kind == ORIGIN_CODE && origin->path && origin->offset
					? binary_find(changes, side, origin->path, 0)
					: NULL;

	if (!binary)
		return NULL;
	vec_each(segment, &module_file(binary->module)->segments)
		if (origin->offset - segment->p_offset < segment->p_filesz)
			return binary_constant_change(
				binary, segment->p_vaddr + origin->offset - segment->p_offset,
				origin->size ?: 1);
	return NULL;
}

/* For a line of A, or one that many lines after it. */
static uint64_t key_in_a(const struct outline_line *line, uint64_t start, uint64_t distance)
{
	return mix_number(line->file ? mix_text(0, base_name(line->file)) : start,
			  (uint32_t)(line->number + distance));
}

uint64_t code_key_of_native(struct code_changes *changes, enum side side, struct module *module,
			    uint64_t address)
{
	struct binary *binary = binary_of(changes, side, module);
	const struct body_place *place = place_at(binary, address);

	if (!place && binary) {
		struct referent stub = binary_referent(binary, address, 0, 0);

		free(stub.text);
		return stub.meaning;
	}
	if (!place)
		return address;

	struct body *body = place->body;
	const uint32_t index = outline_find(&body->outline, place->number);
	const struct outline_line *line = &body->outline.lines.items[index];

	if (side == SIDE_A)
		return key_in_a(line, body->outline.start, 0);

	const struct contrast *contrast = contrast_of_body(binary, body);
	const struct outline_line *partner = contrast_partner(contrast, side, index);
	uint64_t distance = 0;

	if (!partner && line->file)
		partner = contrast_neighbour(contrast, index, &distance);
	return partner ? key_in_a(partner, body->twin_start, distance)
		       : ~key_in_a(line, body->outline.start, 0);
}

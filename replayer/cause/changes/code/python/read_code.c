/* Reads bytecode, without what the interpreter has made of it since: specialised forms, caches and
 * monitoring. Arguments become the names and constants that they stand for. */
#include "replayer/cause/changes/code/python/read_code.h"

#include "common/base/macros.h"
#include "common/python/bytecode.h"
#include "common/python/containers.h"
#include "common/python/lines.h"
#include "common/python/scalars.h"
#include "common/python/types.h"
#include "replayer/state/python/values.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
	UNITS_MAX = 1 << 20,
	CONSTANT_OBJECTS_MAX = 1 << 16,
	CONSTANT_BYTES_MAX = 1 << 20,
	CONSTANT_DEPTH_MAX = 16,
	JUMPS_MAX = 8,
	COMMON_CONSTANT_NONE = 7, /* from 3.15 */
};

struct bytecode_step {
	const struct opcode *opcode;
	uint32_t argument;
	uint32_t next; /* the unit after it and its caches */
	uint32_t line; /* or 0 */
	bool works;    /* it is more than a filler or a jump */
};

struct reading {
	const struct python_process *python;
	const struct python_reader *reader;
	const struct python_value_layout *layout;
	unsigned minor;
	uint64_t code;
	VEC(struct bytecode_step) steps;
	struct map step_at; /* from a unit to an index plus 1 */
	struct map working_lines;
	size_t objects_left; /* of the constant that is being read */
};

/* The compiler adds and drops these because of other lines. */
static const char *const fillers[] = {
	"NOP",	     "NOT_TAKEN", "RESUME",  "MAKE_CELL",  "COPY_FREE_VARS", "RETURN_GENERATOR",
	"GEN_START", "POP_BLOCK", "POP_TOP", "POP_EXCEPT", "POP_ITER",	     "END_FOR",
	"RERAISE",   "PUSH_NULL",
};

/* These differ by what the compiler knows of the rest of the function. */
static const char *const synonyms[][2] = {
	{ "LOAD_FAST", "LOAD" },   { "LOAD_DEREF", "LOAD" },   { "LOAD_CLOSURE", "LOAD" },
	{ "STORE_FAST", "STORE" }, { "STORE_DEREF", "STORE" }, { "LOAD_METHOD", "LOAD_ATTR" },
};

/* The low bits of these arguments are flags, from that version on. */
static const struct {
	const char *name;
	uint8_t minor, bits;
} flagged[] = {
	{ "LOAD_GLOBAL", 11, 1 }, { "LOAD_ATTR", 12, 1 },  { "LOAD_SUPER_ATTR", 12, 2 },
	{ "COMPARE_OP", 13, 5 },  { "COMPARE_OP", 12, 4 }, { "IMPORT_NAME", 15, 2 },
};

static const char *const comparisons[] = { "<",	 "<=", "==",	 "!=", ">",
					   ">=", "in", "not in", "is", "is not" };
static const char *const operators[] = { "+", "&",  "//", "<<", "@", "*", "%",
					 "|", "**", ">>", "-",	"/", "^" };

static bool is(const struct bytecode_step *step, const char *name)
{
	return step && !strcmp(step->opcode->name, name);
}

static bool begins(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static bool read_steps(struct reading *reading, const struct opcode *opcodes)
{
	const struct python_bytecode bytecode =
		python_code_bytecode(reading->reader, reading->code);
	struct python_line_cursor cursor = python_lines_begin(reading->reader, reading->code);
	uint32_t argument = 0;

	for (uint32_t unit = 0; unit < bytecode.units;) {
		struct bytecode_step step = { .opcode =
						      &opcodes[python_opcode_at(&bytecode, unit)] };

		/* A JIT keeps the instruction that it has replaced to itself. */
		if (unit > UNITS_MAX || !step.opcode->kind || is(&step, "ENTER_EXECUTOR"))
			return false;
		python_lines_seek(reading->reader, reading->code, &cursor, unit);
		map_set(&reading->step_at, unit, reading->steps.count + 1);
		step.argument = argument << 8 |
				python_read_byte(reading->reader,
						 bytecode.start + (uint64_t)unit * PYTHON_UNIT + 1);
		step.line = cursor.has_line ? cursor.line : 0;
		step.next = unit += 1U + step.opcode->caches;
		argument = is(&step, "EXTENDED_ARG") ? step.argument : 0;
		if (!is(&step, "EXTENDED_ARG"))
			vec_push(&reading->steps, step);
	}
	return true;
}

static const struct bytecode_step *step_at(const struct reading *reading, uint32_t unit)
{
	const uint64_t found = map_get(&reading->step_at, unit);

	return found && found <= reading->steps.count ? &reading->steps.items[found - 1] : NULL;
}

static uint64_t code_tuple(const struct reading *reading, unsigned offset)
{
	return python_read_word(reading->reader, reading->code + offset);
}

static uint64_t constant_of(const struct reading *reading, const struct bytecode_step *step)
{
	return python_sequence_item(reading->reader,
				    code_tuple(reading, python_constants_field(reading->layout)),
				    step->argument);
}

static uint64_t hash_payload(const struct reading *reading, uint64_t object, uint64_t hash)
{
	uint64_t address, size;

	if (!python_object_payload(reading->python, object, &address, &size))
		return hash;
	size = MIN(size, CONSTANT_BYTES_MAX);

	AUTO_FREE uint8_t *bytes = xmalloc(size + 1);

	python_read(reading->reader, address, bytes, size);
	return hash_64(bytes, size, hash);
}

static char *constant_text(const struct reading *reading, uint64_t object)
{
	if (python_kind_of(reading->reader, object) == PYTHON_IS_CODE)
		return python_process_text(reading->python,
					   python_code_name(reading->reader, object));
	return python_value_repr(reading->python, object);
}

/* A text is cut, and has a set in the order of the run's hash seed. */
static uint64_t hash_constant(struct reading *reading, uint64_t object, unsigned depth)
{
	const enum python_kind kind = python_kind_of(reading->reader, object);
	uint64_t hash = kind;

	if (kind != PYTHON_IS_TUPLE && kind != PYTHON_IS_FROZEN_SET) {
		AUTO_FREE char *text = constant_text(reading, object);

		return hash_payload(reading, object, mix_text(hash, text));
	}

	struct python_items items = python_items_read(
		reading->reader, object, depth < CONSTANT_DEPTH_MAX ? reading->objects_left : 0);

	reading->objects_left -= MIN(items.count, reading->objects_left);
	vec_each(item, &items) {
		const uint64_t part = hash_constant(reading, item->object, depth + 1);

		hash = kind == PYTHON_IS_TUPLE ? mix_number(hash, part) : hash + part;
	}
	vec_free(&items);
	return hash;
}

static char *name_of(const struct reading *reading, char kind, uint64_t index)
{
	const struct python_value_layout *layout = reading->layout;
	uint64_t names = code_tuple(reading, kind == ARGUMENT_NAME ? layout->code_names
								   : layout->code_variables);

	if (kind == ARGUMENT_CELL && layout->code_cells) {
		names = code_tuple(reading, layout->code_cells);
		if (index >= python_object_size(reading->reader, names)) {
			index -= python_object_size(reading->reader, names);
			names = code_tuple(reading, layout->code_closed);
		}
	}
	return python_process_text(reading->python,
				   python_sequence_item(reading->reader, names, index));
}

static uint32_t without_flags(const struct reading *reading, const struct bytecode_step *step)
{
	for (size_t i = 0; i < COUNT_OF(flagged); i++)
		if (reading->minor >= flagged[i].minor && is(step, flagged[i].name))
			return step->argument >> flagged[i].bits;
	return step->argument;
}

static char *argument_text(const struct reading *reading, const struct bytecode_step *step)
{
	const uint32_t argument = without_flags(reading, step);

	if (is(step, "COMPARE_OP") && argument < COUNT_OF(comparisons))
		return xstrdup(comparisons[argument]);
	if (is(step, "BINARY_OP") && argument < 2 * COUNT_OF(operators))
		return xasprintf("%s%s", operators[argument % COUNT_OF(operators)],
				 argument < COUNT_OF(operators) ? "" : "=");
	switch (step->opcode->kind) {
	case ARGUMENT_CONSTANT:
		return constant_text(reading, constant_of(reading, step));
	case ARGUMENT_NAME:
	case ARGUMENT_LOCAL:
	case ARGUMENT_CELL:
		return name_of(reading, step->opcode->kind, argument);
	case ARGUMENT_NUMBER:
		return is(step, "YIELD_VALUE") ? NULL : xasprintf("%" PRIu32, argument);
	default:
		return NULL;
	}
}

static bool is_filler(const struct bytecode_step *step)
{
	for (size_t i = 0; i < COUNT_OF(fillers); i++)
		if (is(step, fillers[i]))
			return true;
	return false;
}

static bool is_plain_jump(const struct bytecode_step *step)
{
	return begins(step->opcode->name, "JUMP_") && !strstr(step->opcode->name, "_IF_");
}

static uint32_t jump_target(const struct reading *reading, const struct bytecode_step *step)
{
	const uint32_t units = reading->minor < 10 ? step->argument / PYTHON_UNIT : step->argument;

	if (step->opcode->kind == ARGUMENT_PLACE)
		return units;
	return strstr(step->opcode->name, "BACKWARD") ? step->next - units : step->next + units;
}

/* The compiler adds such a return to whichever lines may come last. */
static bool returns_none(const struct reading *reading, const struct bytecode_step *step)
{
	const bool loads = is(step_at(reading, step->next), "RETURN_VALUE");

	if (loads && is(step, "LOAD_COMMON_CONSTANT"))
		return step->argument == COMMON_CONSTANT_NONE;
	return (is(step, "RETURN_CONST") || (loads && is(step, "LOAD_CONST"))) &&
	       python_kind_of(reading->reader, constant_of(reading, step)) == PYTHON_IS_NONE;
}

/* The line that comes next, once control has gone from a step to that unit. Jumps are followed,
 * but for one that is a statement of its own. */
static uint64_t destination(const struct reading *reading, const struct bytecode_step *from,
			    uint32_t unit)
{
	const struct bytecode_step *step;

	for (unsigned i = 0; i < JUMPS_MAX && (step = step_at(reading, unit)); i++) {
		if (step->line && step->line != from->line &&
		    !map_get(&reading->working_lines, step->line))
			return step->line;
		if (returns_none(reading, step))
			return TARGET_EXIT;
		if (!is_plain_jump(step) && !is_filler(step))
			return step->line;
		unit = is_filler(step) ? step->next : jump_target(reading, step);
	}
	return 0;
}

/* Takes the argument, which may be NULL. */
static struct outline_op *add_op(struct outline_line *line, const char *name, char *argument)
{
	for (size_t i = 0; i < COUNT_OF(synonyms); i++)
		if (begins(name, synonyms[i][0]))
			name = synonyms[i][1];

	char *text = argument ? xasprintf("%s %s", name, argument) : xstrdup(name);
	const uint64_t hash = mix_text(0, text);

	free(argument);
	vec_push(&line->ops, (struct outline_op){ text, { hash }, .exact = hash });
	return vec_last(&line->ops);
}

/* Whether it jumps when its condition holds or when it fails depends on the lines around it. */
static void add_branch(const struct reading *reading, struct outline_line *line,
		       const struct bytecode_step *step)
{
	const char *name = step->opcode->name;
	const bool is_negated = strstr(name, "_FALSE") || strstr(name, "_NOT_");
	struct outline_op *op = add_op(line, name, NULL);

	op->meanings[0] = mix_text(0, strstr(name, "NONE") ? "if None" : "if");
	op->targets[is_negated] = destination(reading, step, jump_target(reading, step));
	op->targets[!is_negated] = destination(reading, step, step->next);
}

/* From 3.13 a class stores where it begins, and which attributes its methods set. */
static bool is_class_note(const struct reading *reading, const struct bytecode_step *step)
{
	AUTO_FREE char *name = is(step, "STORE_NAME") ? argument_text(reading, step) : NULL;

	return name && (!strcmp(name, "__firstlineno__") || !strcmp(name, "__static_attributes__"));
}

static void add_step(struct reading *reading, struct outline_line *line,
		     const struct bytecode_step *step)
{
	const char *name = step->opcode->name,
		   *second = strstr(name, "_LOAD_FAST") ?: strstr(name, "_STORE_FAST");

	if (second) {
		add_op(line, name, name_of(reading, ARGUMENT_LOCAL, step->argument >> 4));
		add_op(line, second + 1, name_of(reading, ARGUMENT_LOCAL, step->argument & 0xf));
	} else if (begins(name, "POP_JUMP_")) {
		add_branch(reading, line, step);
	} else if (step->opcode->kind == ARGUMENT_CONSTANT) {
		struct outline_op *op = add_op(line, name, argument_text(reading, step));

		reading->objects_left = CONSTANT_OBJECTS_MAX;
		op->exact = op->meanings[0] =
			mix_text(hash_constant(reading, constant_of(reading, step), 0), name);
	} else {
		add_op(line, name, argument_text(reading, step));
	}
}

/* A jump or a return counts only if it is all that its line has: `break`, `continue` or `return`.
 */
static void add_leaving(const struct reading *reading, struct outline_line *line,
			const struct bytecode_step *step)
{
	const bool jumps = is_plain_jump(step);

	if ((jumps || returns_none(reading, step)) && !line->ops.count)
		add_op(line, "LEAVE", NULL)->targets[0] =
			jumps ? destination(reading, step, jump_target(reading, step))
			      : TARGET_EXIT;
}

/* Marks the steps that do the work of their lines. */
static void find_work(struct reading *reading)
{
	const struct bytecode_step *skipped = NULL;

	vec_each(step, &reading->steps) {
		const struct bytecode_step *next = step_at(reading, step->next);

		if (step == skipped)
			continue;
		if (returns_none(reading, step))
			skipped = is(step, "RETURN_CONST") ? NULL : next;
		else if (is_class_note(reading, next))
			skipped = next;
		else if (!is_filler(step) && !is_plain_jump(step))
			step->works = true;
		if (step->works)
			map_set(&reading->working_lines, step->line, 1);
	}
}

static void add_steps(struct reading *reading, struct outline *outline)
{
	find_work(reading);
	vec_each(step, &reading->steps) {
		if (!step->line)
			continue;

		struct outline_line *line = outline_add_line(outline, step->line, outline->path);

		if (step->works)
			add_step(reading, line, step);
		else if (!map_get(&reading->working_lines, step->line))
			add_leaving(reading, line, step);
	}
}

bool python_read_outline(const struct python_process *python,
			 const struct opcode opcodes[OPCODE_COUNT], uint64_t code,
			 struct outline *outline)
{
	struct reading reading = { .python = python,
				   .reader = &python->reader,
				   .layout = python_value_layout_of(python->reader.layout),
				   .minor = python->reader.layout->minor,
				   .code = code };
	const bool is_known = read_steps(&reading, opcodes);

	if (is_known)
		add_steps(&reading, outline);
	vec_free(&reading.steps);
	map_deinit(&reading.step_at);
	map_deinit(&reading.working_lines);
	return is_known;
}

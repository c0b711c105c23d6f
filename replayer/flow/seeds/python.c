/* Chooses the Python objects that a question is about. */
#include "common/python/types.h"
#include "replayer/flow/seeds/seeding.h"

#include <string.h>

enum {
	ALL_VARIABLES = PYTHON_FRAME_OWN | PYTHON_GLOBAL,
	FRAMES_SEARCHED = 256,
};

/* From the least to the most likely to be what is asked about. */
enum suspicion {
	SUSPICION_NONE, /* no data */
	SUSPICION_CONTAINER,
	SUSPICION_SCALAR,
	SUSPICION_NAMED, /* by the exception */
};

struct suspect {
	char *name, *value;
	uint64_t slot;
	enum suspicion suspicion;
};

typedef VEC(struct suspect) suspect_list;

static enum suspicion suspicion_of_kind(enum python_kind kind)
{
	switch (kind) {
	case PYTHON_IS_UNREADABLE:
	case PYTHON_IS_TYPE:
	case PYTHON_IS_MODULE:
	case PYTHON_IS_FUNCTION:
	case PYTHON_IS_BUILTIN:
	case PYTHON_IS_METHOD:
		return SUSPICION_NONE;
	case PYTHON_IS_NONE:
	case PYTHON_IS_BOOL:
	case PYTHON_IS_INT:
	case PYTHON_IS_FLOAT:
	case PYTHON_IS_STR:
	case PYTHON_IS_BYTES:
		return SUSPICION_SCALAR;
	default:
		return SUSPICION_CONTAINER;
	}
}

static bool is_of_type(const char *exception, const char *type)
{
	return strcspn(exception, ":") == strlen(type) && !strncmp(exception, type, strlen(type));
}

/* Whether the last line of a traceback points at this operand. */
static bool is_named_by(const char *exception, const struct operand *operand, const char *type,
			const char *value)
{
	AUTO_FREE char *quoted_type = xasprintf("'%s'", type);
	AUTO_FREE char *ending = xasprintf(": %s", value);
	const size_t length = strlen(exception);

	if (is_of_type(exception, "ZeroDivisionError"))
		return !value[strspn(value, "-0.")] && operand->before &&
		       strchr("/%(", operand->before);
	if (is_of_type(exception, "IndexError"))
		return operand->is_index;
	if (is_of_type(exception, "TypeError") && strstr(exception, "NoneType"))
		return !strcmp(type, "NoneType");
	if (is_of_type(exception, "AttributeError") || is_of_type(exception, "TypeError"))
		return strstr(exception, quoted_type);
	return !is_of_type(exception, "AssertionError") && length >= strlen(ending) &&
	       !strcmp(exception + length - strlen(ending), ending);
}

static void add_suspect(suspect_list *suspects, const struct python_process *python,
			const struct operand *operand, struct python_place place,
			const char *exception)
{
	const enum suspicion suspicion =
		place.object ? suspicion_of_kind(python_kind_of(&python->reader, place.object))
			     : SUSPICION_NONE;

	if (suspicion == SUSPICION_NONE)
		return;

	AUTO_FREE char *type = python_value_type_name(python, place.object);
	struct suspect suspect = { xasprintf("%.*s", (int)place.length, operand->text),
				   python_value_repr(python, place.object), place.slot, suspicion };

	if (exception && is_named_by(exception, operand, type, suspect.value))
		suspect.suspicion = SUSPICION_NAMED;
	vec_push(suspects, suspect);
}

static void add_object(struct seeding *seeding, uint64_t slot, const char *name, const char *value)
{
	vec_each(seed, &seeding->subject->seeds)
		if (seed->address == slot)
			return;
	seeding_add(seeding,
		    (struct seed){ .kind = SEED_OBJECT, .address = slot, .size = sizeof slot },
		    name, value);
}

/* Takes over the list. Only those of the highest suspicion are followed. */
static void add_likeliest(struct seeding *seeding, suspect_list *suspects)
{
	enum suspicion highest = SUSPICION_NONE;

	vec_each(suspect, suspects)
		highest = MAX(highest, suspect->suspicion);
	if (highest == SUSPICION_NAMED)
		seeding_entitle(seeding, "the operand of the exception");
	vec_each(suspect, suspects) {
		if (suspect->suspicion == highest && seeding->subject->seeds.count < SEEDS_MAX)
			add_object(seeding, suspect->slot, suspect->name, suspect->value);
		free(suspect->name);
		free(suspect->value);
	}
	vec_free(suspects);
}

static void suspect_all(suspect_list *suspects, const struct python_process *python,
			const struct python_variables *variables, const char *exception)
{
	vec_each(variable, variables)
		add_suspect(suspects, python, &(struct operand){ .text = variable->name },
			    (struct python_place){ variable->object, variable->slot,
						   strlen(variable->name) },
			    exception);
}

void seeding_add_python(struct seeding *seeding, const struct destination *at)
{
	const struct scene *scene = seeding->scene;
	const struct python_process *python = &scene->reader->python;
	const bool is_call = at->kind == WHERE_CALL;
	const struct python_stack_frame *frame =
		scene->python && !is_call ? scene->python : scene_python_top(scene);
	const char *line = frame == scene->python && !is_call ? scene->site.text : NULL;
	suspect_list suspects = { 0 };

	seeding_entitle(seeding, is_call ? "the arguments" : "the values that the line names");
	if (at->failure && is_of_type(at->failure, "KeyError"))
		seeding->subject->missing_variable = scene_environ_key(scene);
	if (!frame)
		return;

	struct python_variables variables = python_frame_variables(
		python, frame->address, is_call ? PYTHON_ARGUMENT : ALL_VARIABLES);
	operand_list operands = operands_of_line(line ? line : "", true);

	vec_each(operand, &operands)
		add_suspect(&suspects, python, operand,
			    python_place_of(python, &variables, operand->text), at->failure);
	if (!suspects.count && !is_call && !seeding->subject->missing_variable)
		seeding_entitle(seeding, "the function's variables");
	if (!suspects.count && !seeding->subject->missing_variable)
		suspect_all(&suspects, python, &variables, at->failure);
	add_likeliest(seeding, &suspects);
	operands_free(&operands);
	python_variables_deinit(&variables);
}

static struct python_place place_in(const struct python_process *python,
				    const struct python_stack_frame *frame, const char *expression)
{
	struct python_variables variables =
		python_frame_variables(python, frame->address, ALL_VARIABLES);
	const struct python_place place = python_place_of(python, &variables, expression);

	python_variables_deinit(&variables);
	return place;
}

/* A name that the site lacks may be a caller's. */
bool seeding_add_python_expression(struct seeding *seeding, const char *expression,
				   struct failure *failure)
{
	const struct scene *scene = seeding->scene;
	const struct python_process *python = &scene->reader->python;
	const struct python_stack_frame *first =
		scene->python ? scene->python : scene_python_top(scene);
	struct python_place place = { 0 };

	if (!first)
		return failure_set(failure,
				   "no Python code is running then, so there is no '%s'; "
				   "choose a line with --at",
				   expression);
	for (const struct python_stack_frame *frame = first;
	     !place.object && frame <= vec_last(&scene->stack.python.frames) &&
	     frame < first + FRAMES_SEARCHED;
	     frame++)
		if (frame->code)
			place = place_in(python, frame, expression);
	if (!place.object)
		return failure_set(failure,
				   "%s has no variable '%.*s' then; calltrace stack "
				   "--values --at lists those that it has",
				   scene->site.function, (int)strcspn(expression, ".["),
				   expression);

	AUTO_FREE char *value = python_value_repr(python, place.object);

	if (expression[place.length])
		return failure_set(failure, "'%.*s' is %s, which stores no '%s'", (int)place.length,
				   expression, value, expression + place.length);
	add_object(seeding, place.slot, expression, value);
	return true;
}

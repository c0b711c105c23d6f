/* Finds the variables that Python's threads may share, among those named on the way to a sign. */
#include "common/python/types.h"
#include "replayer/cause/race/private.h"
#include "replayer/flow/seeds/operands.h"
#include "replayer/state/python/values.h"

#include <string.h>

enum {
	SAMPLED_TURNS = 4,
	TURN_SAMPLES = 5,
	SAMPLE_TICKS = 24, /* the least between two samples */
	SAMPLED_WAITS = 64,
};

/* A line on the way to the sign. */
struct sampled_line {
	uint64_t code;
	const char *text;
};

typedef VEC(struct sampled_line) line_list;

/* Where a container has its length; 0 if the object is none. */
static uint64_t length_address(const struct python_process *python, uint64_t object)
{
	const uint64_t size_at = object + python->reader.layout->object_size;

	switch (python_kind_of(&python->reader, object)) {
	case PYTHON_IS_LIST:
	case PYTHON_IS_DEQUE:
	case PYTHON_IS_DICT:
	case PYTHON_IS_DEFAULT_DICT:
	case PYTHON_IS_ORDERED_DICT:
		return size_at;
	case PYTHON_IS_SET:
		return size_at + sizeof(uint64_t);
	default:
		return 0;
	}
}

static void add_cell(struct ancestry *ancestry, uint64_t address, const char *name,
		     uint64_t container, struct moment moment)
{
	struct cell *cell = cells_add(&ancestry->cells, address, sizeof(uint64_t));

	if (!cell || cell->name)
		return;
	cell->name = xstrdup(name);
	cell->container = container;
	if (moment.ticks)
		cell->use =
			(struct memory_access){ moment, turn_at(&ancestry->turns, moment)->thread };
}

/* With a moment of all zeros, the cells have no use. */
static void add_operands(struct ancestry *ancestry, const struct scene *scene, uint64_t frame,
			 const char *text, struct moment moment)
{
	const struct python_process *python = &scene->reader->python;
	struct python_variables variables =
		python_frame_variables(python, frame, PYTHON_FRAME_OWN | PYTHON_GLOBAL);
	operand_list operands = operands_of_line(text, true);

	vec_each(operand, &operands) {
		const struct python_place place =
			python_place_of(python, &variables, operand->text);
		AUTO_FREE char *name = xasprintf("%.*s", (int)place.length, operand->text);

		if (!place.object)
			continue;
		if (place.slot &&
		    (place.slot < frame || place.slot >= python_frame_stack_base(python, frame)))
			add_cell(ancestry, place.slot, name, 0, moment);
		if (length_address(python, place.object))
			add_cell(ancestry, length_address(python, place.object), name, place.object,
				 moment);
	}
	operands_free(&operands);
	python_variables_deinit(&variables);
}

/* With no source, all that the function names will do. */
static char *names_of_frame(const struct scene *scene)
{
	struct python_variables variables = python_frame_variables(
		&scene->reader->python, scene->python->address, PYTHON_FRAME_OWN | PYTHON_GLOBAL);
	char *text = xstrdup("");

	vec_each(variable, &variables) {
		AUTO_FREE char *before = text;

		text = xasprintf("%s %s +", before, variable->name);
	}
	python_variables_deinit(&variables);
	return text;
}

static void add_line(struct ancestry *ancestry, struct moment moment, line_list *lines)
{
	struct replay *replay = timeline_visit(ancestry->run->flow.timeline, moment);
	struct scene scene;

	if (!replay)
		return;
	scene_init(&scene, &ancestry->run->flow, replay);
	if (scene.python) {
		const uint64_t frame = scene.python->address;
		const size_t before = ancestry->cells.count;
		const char *text = scene.site.text ?: "";
		AUTO_FREE char *target = assigned_text(text);
		AUTO_FREE char *all = names_of_frame(&scene);

		if (strchr(text, '='))
			vec_push(lines, (struct sampled_line){ scene.python->code, text });
		add_operands(ancestry, &scene, frame, text, moment);
		add_operands(ancestry, &scene, frame, target, moment);
		if (!scene.site.text || (!before && !ancestry->cells.count))
			add_operands(ancestry, &scene, frame, all, moment);
	}
	scene_deinit(&scene);
	replay_close(replay);
}

/* It looks at the last few nodes that each of the last few turns has. */
static void sample_lines(struct ancestry *ancestry, line_list *lines)
{
	const struct thread_turn *turn = NULL;
	size_t turns = 0, samples = 0;
	uint64_t ticks = 0;

	if (ancestry->start.image == ancestry->image->number)
		add_line(ancestry, ancestry->start, lines);
	vec_each(slice, &ancestry->slices)
		vec_each(node, &slice->nodes) {
			if (node->moment.image != ancestry->image->number ||
			    node->flags & FLOW_SEED)
				continue;
			if (turn != turn_at(&ancestry->turns, node->moment)) {
				turn = turn_at(&ancestry->turns, node->moment);
				samples = 0;
				if (turns++ == SAMPLED_TURNS)
					return;
			}
			/* The samples thin out, so as to get past the printing of a value. */
			if (samples == TURN_SAMPLES ||
			    (samples && ticks - node->moment.ticks < (uint64_t)SAMPLE_TICKS
									     << samples))
				continue;
			ticks = node->moment.ticks;
			samples++;
			add_line(ancestry, node->moment, lines);
		}
}

static void add_targets(struct ancestry *ancestry, struct moment wait, const line_list *lines)
{
	struct replay *replay = timeline_visit(ancestry->run->flow.timeline, wait);
	struct scene scene;

	if (!replay)
		return;
	scene_init(&scene, &ancestry->run->flow, replay);
	vec_each(frame, &scene.stack.python.frames)
		vec_each(line, lines) {
			AUTO_FREE char *target = assigned_text(line->text);

			if (frame->code == line->code)
				add_operands(ancestry, &scene, frame->address, target,
					     (struct moment){ 0 });
		}
	scene_deinit(&scene);
	replay_close(replay);
}

/* A line such as `counts[word] = n` means another place each time. The places that may have lost
 * an update are those that it meant while a thread waited in its function. */
static void sample_waits(struct ancestry *ancestry, const line_list *lines)
{
	const turn_list *turns = &ancestry->turns;

	for (size_t i = turns->count, waits = 0; lines->count && i-- && waits < SAMPLED_WAITS;) {
		const struct thread_turn *turn = &turns->items[i];

		if (turn->end == TURN_BLOCKED) {
			add_targets(ancestry, turn->stop, lines);
			waits++;
		}
	}
}

void ancestry_add_python_cells(struct ancestry *ancestry)
{
	line_list lines = { 0 };

	sample_lines(ancestry, &lines);
	sample_waits(ancestry, &lines);
	vec_free(&lines);
}

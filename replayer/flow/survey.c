/* Thins the paths of a slice, and reads the program at the nodes that remain. */
#include "replayer/flow/survey.h"

#include "common/base/progress.h"
#include "common/base/text.h"
#include "common/python/types.h"
#include "common/symbols/module.h"
#include "replayer/state/python/values.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

enum {
	SHARES = 4, /* of a long path's samples: one for each end, and the rest for between */
	FAR_TICKS = 1 << 20, /* from here on, one of the timeline's copies may be nearer */
	DECIMAL_MAX = 1 << 30,
	NEGATIVE_MAX = 1 << 24,

	REX_FOR_HIGH = 0x41,
	OPCODE_PUSH = 0x50, /* the eight of pop follow its eight */
	KEPT_GPRS = 1 << GPR_RBX | 1 << GPR_RBP | 0xf << GPR_R12,
};

static const char *const getenvs[] = { "getenv", "*secure_getenv", NULL };

static const char *const parsers[] = { "PyLong_FromUnicodeObject", "PyFloat_FromString", NULL };

node_list slice_path(const struct slice *slice, uint32_t node)
{
	node_list path = { 0 };

	vec_push(&path, node);
	while (slice->nodes.items[node].parent != node && path.count <= slice->nodes.count) {
		node = slice->nodes.items[node].parent;
		vec_push(&path, node);
	}
	for (size_t i = 0; i < path.count / 2; i++) {
		node = path.items[i];
		path.items[i] = path.items[path.count - 1 - i];
		path.items[path.count - 1 - i] = node;
	}
	return path;
}

const struct sample *survey_sample(const struct survey *survey, uint32_t node)
{
	return map_get_pointer(&survey->samples, node);
}

static struct moment moment_of(const struct survey *survey, uint32_t node)
{
	return survey->slice->nodes.items[node].moment;
}

struct candidate {
	uint32_t node;
	bool is_edge; /* the first or the last run of its instruction */
	uint64_t gap; /* in ticks, to the further of its neighbours */
};

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->is_edge != b->is_edge)
		return b->is_edge - a->is_edge;
	if (a->gap != b->gap)
		return a->gap > b->gap ? -1 : 1;
	return (a->node > b->node) - (a->node < b->node);
}

static uint64_t gap_between(struct moment later, struct moment earlier)
{
	return later.image == earlier.image ? later.ticks - earlier.ticks : UINT64_MAX;
}

static void want_between(struct survey *survey, const node_list *path, size_t skipped, size_t most)
{
	VEC(struct candidate) candidates = { 0 };
	struct map latest = { 0 }; /* by pc: an index in `candidates`, plus 1 */

	for (size_t i = skipped; i < path->count - skipped; i++) {
		const struct moment moment = moment_of(survey, path->items[i]);
		const uint64_t before = gap_between(moment_of(survey, path->items[i - 1]), moment);
		const uint64_t after = gap_between(moment, moment_of(survey, path->items[i + 1]));

		vec_push(&candidates,
			 (struct candidate){ path->items[i], !map_get(&latest, moment.pc),
					     MAX(before, after) });
		map_set(&latest, moment.pc, candidates.count);
	}
	for (size_t i = 0; i < latest.capacity; i++)
		if (latest.slots[i].value)
			candidates.items[latest.slots[i].value - 1].is_edge = true;
	if (candidates.count)
		qsort(candidates.items, candidates.count, sizeof *candidates.items,
		      compare_candidates);
	for (size_t i = 0; i < MIN(most, candidates.count); i++)
		vec_push(&survey->wanted, candidates.items[i].node);
	map_deinit(&latest);
	vec_free(&candidates);
}

void survey_want(struct survey *survey, const node_list *path, size_t most)
{
	const size_t edge = MAX(most / SHARES, 1);
	const bool is_long = path->count > MAX(most, 2 * edge);

	for (size_t i = 0; i < path->count; i++)
		if (!is_long || i < edge || i >= path->count - edge)
			vec_push(&survey->wanted, path->items[i]);
	if (is_long)
		want_between(survey, path, edge, (SHARES - 2) * edge);
}

/* One node that the replay has come to. */
struct visit {
	struct replay *replay;
	const struct flow_node *node;
	struct scene scene;
	struct sample *sample;
};

/* Unoptimised code begins by moving its arguments to its frame. */
static bool is_in_prologue(const struct scene *scene)
{
	const struct code_area *area = space_area_at(scene->view->space, GUEST(scene->regs.pc));

	if (!area || !area->origin || !scene->site.src || scene->python || scene->native)
		return false;

	const uint64_t address = scene->regs.pc - area->bias;
	const uint64_t start = module_code_at(area->origin->module, address).owner;

	return address >= start && address < native_body_start(area->origin->module, start);
}

static bool is_saving(const struct scene *scene)
{
	struct peek *peek = &scene->reader->peek;
	const bool is_high = peek_number(peek, scene->regs.pc, 1) == REX_FOR_HIGH;
	const uint64_t opcode = peek_number(peek, scene->regs.pc + is_high, 1) - OPCODE_PUSH;

	return opcode < GPR_COUNT && KEPT_GPRS >> (opcode % GPR_R8 + (is_high ? GPR_R8 : 0)) & 1;
}

/* Afterwards the scene has the frames from before the instruction, and the memory from after it. */
static bool run_instruction(struct visit *visit)
{
	struct peek *peek = &visit->scene.reader->peek;
	const bool has_run = replay_step(visit->replay) == ARRIVED;
	const char *thread = has_run ? replay_view_thread(replay_view(visit->replay)) : NULL;

	peek_deinit(peek);
	*peek = (struct peek){ .tracee = visit->scene.view->tracee };
	return thread && strcmp(thread, visit->scene.site.thread) == 0;
}

/* The value that the instruction has just put in memory or in a register. */
static bool read_result(struct visit *visit, uint64_t *value)
{
	const struct flow_node *node = visit->node;

	if (node->flags & FLOW_STORES) {
		*value = peek_number(&visit->scene.reader->peek, node->address,
				     MIN(node->size, sizeof *value));
		return node->size <= sizeof *value;
	}
	if (node->result_gpr < 0)
		return false;
	*value = replay_regs(visit->replay).gpr[node->result_gpr];
	if (!node->address && node->size && node->size < sizeof(uint32_t))
		*value &= (UINT64_C(1) << CHAR_BIT * node->size) - 1;
	return true;
}

char *survey_number_text(uint64_t value)
{
	if (value < DECIMAL_MAX || -value < NEGATIVE_MAX)
		return xasprintf("%" PRId64, (int64_t)value);
	if (value <= UINT32_MAX && -(uint32_t)value < NEGATIVE_MAX)
		return xasprintf("%" PRId32, (int32_t)value);
	return xasprintf("%#" PRIx64, value);
}

char *survey_value_of_name(const struct native_scope *scope, const char *name)
{
	struct failure ignored = { 0 };
	struct native_place place = { 0 };
	char *value = native_find(scope, name, &place, &ignored) ? label_text(place.value) : NULL;

	native_place_deinit(&place);
	failure_deinit(&ignored);
	return value;
}

static void label_native(struct visit *visit)
{
	const struct flow_node *node = visit->node;
	const struct native_scope scope = scene_scope(&visit->scene, visit->scene.native);
	const bool is_direct = visit->scene.site.is_direct, stores = node->flags & FLOW_STORES;
	struct sample *sample = visit->sample;
	uint64_t value;

	if (visit->scene.site.src && (stores || (is_direct && node->flags & FLOW_LOADS)))
		sample->label.name = native_name_of(&scope, node->address, node->size);
	if (sample->label.name) {
		sample->rank = stores ? LABEL_STORED : LABEL_LOADED;
		if (!stores || run_instruction(visit))
			sample->label.value = survey_value_of_name(&scope, sample->label.name);
	} else if (is_direct && run_instruction(visit) && read_result(visit, &value)) {
		sample->rank = LABEL_VALUE;
		sample->label.value = survey_number_text(value);
	}
}

char *survey_value(const struct flow_run *run, struct replay *replay, const struct flow_node *node,
		   const char *name)
{
	struct visit visit = { replay, .node = node };
	char *text = NULL;
	uint64_t value;

	scene_init(&visit.scene, run, replay);

	const struct native_scope scope = scene_scope(&visit.scene, visit.scene.native);

	if (name && (!(node->flags & FLOW_STORES) || run_instruction(&visit)))
		text = survey_value_of_name(&scope, name);
	else if (!name && !(node->flags & FLOW_STORES) && run_instruction(&visit) &&
		 read_result(&visit, &value))
		text = survey_number_text(value);
	scene_deinit(&visit.scene);
	return text;
}

static bool has_byte(const struct python_process *python, uint64_t object, uint64_t address)
{
	uint64_t start, size;

	return python_object_payload(python, object, &start, &size) && address - start < size;
}

static enum label_rank rank_of_variable(const struct visit *visit,
					const struct python_variable *variable, uint64_t pointer)
{
	const struct flow_node *node = visit->node;

	if (node->flags & FLOW_POINTER && node->flags & FLOW_STORES &&
	    node->address == variable->slot)
		return LABEL_STORED;
	if (node->flags & (FLOW_LOADS | FLOW_STORES) &&
	    ((pointer && node->address == variable->slot) ||
	     has_byte(&visit->scene.reader->python, variable->object, node->address)))
		return LABEL_LOADED;
	return LABEL_NONE;
}

static void label_python(struct visit *visit)
{
	const struct python_process *python = &visit->scene.reader->python;
	const struct flow_node *node = visit->node;
	struct sample *sample = visit->sample;
	const bool is_pointer =
		node->flags & FLOW_POINTER && node->address && node->size == sizeof(uint64_t);

	if (node->flags & FLOW_STORES && (!is_pointer || !run_instruction(visit)))
		return;

	const uint64_t pointer = is_pointer ? python_slot_object(python, node->address) : 0;
	struct python_variables variables = python_frame_variables(
		python, visit->scene.python->address, PYTHON_FRAME_OWN | PYTHON_GLOBAL);

	vec_each(variable, &variables)
		if (!sample->rank && (sample->rank = rank_of_variable(visit, variable, pointer)))
			sample->label =
				(struct label){ xstrdup(variable->name),
						python_value_repr(python, variable->object) };
	python_variables_deinit(&variables);
	if (sample->rank || !pointer ||
	    python_kind_of(&python->reader, pointer) == PYTHON_IS_UNREADABLE)
		return;
	sample->rank = LABEL_VALUE;
	sample->label.value = python_value_repr(python, pointer);
}

static struct sample *read_sample(const struct survey *survey, struct replay *replay, uint32_t node)
{
	struct visit visit = { replay, &survey->slice->nodes.items[node],
			       .sample = xmalloc(sizeof *visit.sample) };
	const struct scene *scene = &visit.scene;

	scene_init(&visit.scene, survey->run, replay);

	*visit.sample = (struct sample){
		.site = site_copy(&scene->site),
		.is_saving = is_saving(scene) || is_in_prologue(scene),
		.is_loading = scene_is_loading(scene),
		.is_allocator = scene_find_allocator(scene) != SIZE_MAX,
		.getenv = scene_open_callee(scene, getenvs),
		.parser = scene_open_callee(scene, parsers),
		.environ_key = scene_environ_key(scene),
	};
	if (!visit.sample->is_saving && !(visit.node->flags & FLOW_CALL) &&
	    scene->site.grade != SITE_FOREIGN)
		(scene->python ? label_python : label_native)(&visit);
	scene_deinit(&visit.scene);
	return visit.sample;
}

/* The content of a Python object has a second node, under that of its pointer. */
static struct sample *seed_sample(const struct survey *survey, uint32_t node)
{
	const struct subject *subject = survey->subject;
	const uint32_t seed = survey->slice->nodes.items[node].parent;
	const struct label *label = &subject->labels.items[seed];
	const struct sample sample = { .site = site_copy(&subject->site),
				       .label = { text_copy(label->name), text_copy(label->value) },
				       .rank = label->name    ? LABEL_SEED
					       : label->value ? LABEL_VALUE
							      : LABEL_NONE };

	return xmemdup(&sample, sizeof sample);
}

static int compare_moments(const void *left, const void *right, void *survey)
{
	const struct moment a = moment_of(survey, *(const uint32_t *)left);
	const struct moment b = moment_of(survey, *(const uint32_t *)right);

	return a.image != b.image ? (a.image > b.image) - (a.image < b.image)
				  : moment_compare(a, b);
}

/* Takes over `replay`, which may be NULL. */
static struct replay *advance(const struct survey *survey, struct replay *replay,
			      struct moment moment)
{
	if (replay) {
		const struct moment now = replay_now(replay);

		if (now.image == moment.image && moment_compare(now, moment) <= 0 &&
		    moment.ticks - now.ticks < FAR_TICKS &&
		    replay_run_to(replay, moment) != ARRIVAL_FAILED)
			return replay;
		replay_close(replay);
	}
	return timeline_visit(survey->run->timeline, moment);
}

bool survey_take(struct survey *survey)
{
	struct replay *replay = NULL;
	bool has_failed = false;

	if (survey->wanted.count)
		qsort_r(survey->wanted.items, survey->wanted.count, sizeof(uint32_t),
			compare_moments, survey);
	vec_each(node, &survey->wanted) {
		if (has_failed || survey_sample(survey, *node))
			continue;
		if (survey->slice->nodes.items[*node].flags & FLOW_SEED) {
			map_set_pointer(&survey->samples, *node, seed_sample(survey, *node));
			continue;
		}
		progress_show("finding the lines", 0);
		replay = advance(survey, replay, moment_of(survey, *node));
		has_failed = !replay;
		if (replay)
			map_set_pointer(&survey->samples, *node,
					read_sample(survey, replay, *node));
	}
	if (replay)
		replay_close(replay);
	vec_free(&survey->wanted);
	return !has_failed;
}

void survey_deinit(struct survey *survey)
{
	for (size_t i = 0; i < survey->samples.capacity; i++) {
		struct sample *sample = (void *)(uintptr_t)survey->samples.slots[i].value;

		if (!sample)
			continue;
		site_deinit(&sample->site);
		label_deinit(&sample->label);
		free(sample->environ_key);
	}
	map_deinit_with_values(&survey->samples);
	vec_free(&survey->wanted);
}

/* Turns what threads did into steps, orders and a title. */
#include "common/symbols/module.h"
#include "common/symbols/spots.h"
#include "replayer/cause/race/private.h"
#include "replayer/flow/seeds/operands.h"
#include "replayer/flow/survey.h"
#include "replayer/state/python/values.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
	CALLERS_SEARCHED = 8
};

/* The insides of an atomic or a mutex mean nothing to its user. */
static const char *const library_members[] = { ".__",	       "->__",	      "._M",	 "->_M",
					       ".inner.futex", ".data.value", ".v.value" };

/* The scene of a moment. */
struct stop_at {
	struct replay *replay;
	struct scene scene;
};

static bool arrive(struct stop_at *at, struct run *run, struct moment moment)
{
	at->replay = timeline_visit(run->flow.timeline, moment);
	if (at->replay)
		scene_init(&at->scene, &run->flow, at->replay);
	return at->replay;
}

static void leave(struct stop_at *at)
{
	scene_deinit(&at->scene);
	replay_close(at->replay);
}

/* Takes over `src`, and returns it if it is another line of the user's than the site's. */
static char *keep_if_caller(const struct scene *scene, char *src, struct module *module)
{
	if (src && source_is_own(src, module) && strcmp(src, scene->site.src) != 0)
		return src;
	free(src);
	return NULL;
}

static char *native_caller(const struct scene *scene)
{
	const __typeof__(scene->stack.native.frames) *frames = &scene->stack.native.frames;
	char *src = NULL;

	for (size_t i = scene->native;
	     !src && i < MIN(frames->count, scene->native + CALLERS_SEARCHED); i++) {
		const struct code_area *area =
			space_area_at(scene->view->space, GUEST(frames->items[i].pc));

		if (!area || !area->origin || !source_is_own(NULL, area->origin->module))
			break;

		struct module *module = area->origin->module;
		const uint64_t address = frames->items[i].pc - area->bias;

		src = keep_if_caller(scene, module_line_at(module, address), module);
		for (const struct inlined *inlined = module_inlined_at(module, address);
		     !src && inlined; inlined = inlined->parent)
			src = keep_if_caller(scene, position_text(inlined->call), module);
	}
	return src;
}

static char *python_caller(const struct scene *scene)
{
	const struct python_process *python = &scene->reader->python;

	vec_each(frame, &scene->stack.python.frames) {
		if (frame <= scene->python || !frame->code)
			continue;

		AUTO_FREE char *file =
			python_process_text(python, python_code_file(&python->reader, frame->code));

		return keep_if_caller(scene,
				      xasprintf("%s:%d", file,
						python_frame_line(&python->reader, frame->address)),
				      NULL);
	}
	return NULL;
}

static struct step *add_step(struct race *race, const struct scene *scene, struct moment moment)
{
	struct step step = { site_copy(&scene->site), SIDE_B, .moment = moment };

	if (scene->site.src)
		step.called_at = scene->python ? python_caller(scene) : native_caller(scene);
	vec_push(&race->steps, step);
	return vec_last(&race->steps);
}

/* For a run that has failed, whose report nobody will read. */
static struct step *add_blank(struct race *race)
{
	vec_push(&race->steps,
		 (struct step){ .site = { .thread = xstrdup(""), .function = xstrdup("") } });
	return vec_last(&race->steps);
}

struct step *tell_place(struct race *race, struct run *run, struct moment moment)
{
	struct stop_at at;

	if (!arrive(&at, run, moment))
		return add_blank(race);

	struct step *step = add_step(race, &at.scene, moment);

	leave(&at);
	return step;
}

/* The first operand in some text that lies at the address. */
static char *name_in_text(const struct scene *scene, const char *text, uint64_t address)
{
	const struct native_scope scope = scene_scope(scene, scene->native);
	operand_list operands = operands_of_line(text, false);
	char *name = NULL;

	vec_each(operand, &operands) {
		struct failure ignored = { 0 };
		struct native_place place = { 0 };

		if (!name && native_find(&scope, operand->text, &place, &ignored) &&
		    place.pieces.count && place.pieces.items->home == NATIVE_IN_MEMORY &&
		    place.pieces.items->address == address)
			name = xstrdup(operand->text);
		native_place_deinit(&place);
		failure_deinit(&ignored);
	}
	operands_free(&operands);
	return name;
}

static char *cut_library_members(char *name)
{
	for (size_t i = 0; name && i < COUNT_OF(library_members); i++) {
		char *member = strstr(name, library_members[i]);

		if (member)
			*member = '\0';
	}
	return name;
}

static char *name_in_scene(const struct scene *scene, uint64_t address, uint64_t size)
{
	const char *text = scene->site.text && !scene->python ? scene->site.text : "";
	AUTO_FREE char *target = assigned_text(text);
	char *name = name_in_text(scene, text, address) ?: name_in_text(scene, target, address);

	for (size_t i = scene->native; !name && !scene->python &&
				       i < MIN(scene->stack.native.frames.count, scene->native + 2);
	     i++) {
		const struct native_scope scope = scene_scope(scene, i);

		name = native_name_of(&scope, address, size);
	}
	return cut_library_members(name);
}

char *tell_name(struct run *run, struct moment moment, uint64_t address, uint64_t size)
{
	struct stop_at at;

	if (!arrive(&at, run, moment))
		return NULL;

	char *name = name_in_scene(&at.scene, address, size);

	leave(&at);
	return name;
}

char *tell_global_name(struct run *run, struct moment moment, uint64_t address, uint64_t size)
{
	struct stop_at at;

	if (!arrive(&at, run, moment))
		return NULL;

	const struct native_scope scope = scene_scope(&at.scene, at.scene.native);
	char *name = at.scene.python ? NULL : native_global_name_of(&scope, address, size);

	leave(&at);
	return cut_library_members(name);
}

static char *value_in_scene(const struct scene *scene, const struct cell *cell, const char *name)
{
	const struct python_process *python = &scene->reader->python;
	const uint64_t bits = peek_number(&scene->reader->peek, cell->address, cell->size);

	if (cell->container)
		return xasprintf("length %" PRIu64, bits);
	if (cell->name)
		return bits ? python_value_repr(python, python_slot_object(python, cell->address))
			    : xstrdup("nothing");

	const struct native_scope scope = scene_scope(scene, scene->native);
	char *value = name ? survey_value_of_name(&scope, name) : NULL;

	if (value && *value != '{' && *value != '[')
		return value;
	free(value);
	return survey_number_text(bits);
}

struct step *tell_access(struct race *race, struct run *run, const struct cell *cell,
			 struct moment moment, enum deed deed)
{
	const char *verb = deed == DEED_READS ? "reads" : "writes";
	struct stop_at at;

	if (!arrive(&at, run, moment))
		return add_blank(race);

	struct step *step = add_step(race, &at.scene, moment);
	struct peek *peek = &at.scene.reader->peek;

	step->name = cell->name ? xstrdup(cell->name)
				: name_in_scene(&at.scene, cell->address, cell->size);
	if (deed == DEED_WRITES) {
		replay_step(at.replay);
		peek_deinit(peek);
		*peek = (struct peek){ .tracee = at.scene.view->tracee };
	}

	AUTO_FREE char *value = value_in_scene(&at.scene, cell, step->name);

	step->values[SIDE_B] = xasprintf("%s %s", verb, value);
	leave(&at);
	return step;
}

void tell_deed(struct race *race, struct run *run, const struct cell *cell, struct moment moment,
	       enum deed deed)
{
	const struct step *step = tell_access(race, run, cell, moment, deed);

	tell_order(race, SIDE_B, step->site.thread, deed == DEED_READS ? "reads" : "writes");
}

void tell_order(struct race *race, enum side side, const char *who, const char *verb)
{
	AUTO_FREE char *before = race->orders[side];

	race->orders[side] = xasprintf("%s%s%s %s", before ?: "", before ? ", " : "", who, verb);
}

static int compare_ids(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

/* A caller's line helps where a thread's steps are in several functions, or where two threads came
 * to one line by different ways. */
static bool needs_callers(const struct step *step, const struct step *other)
{
	if (!strcmp(step->site.thread, other->site.thread))
		return strcmp(step->site.function, other->site.function) != 0;
	return step->called_at && other->called_at && !strcmp(step->site.src, other->site.src) &&
	       strcmp(step->called_at, other->called_at) != 0;
}

static void drop_needless_callers(struct race *race)
{
	bool is_needed = false;

	vec_each(step, &race->steps)
		vec_each(other, &race->steps)
			is_needed |= needs_callers(step, other);
	vec_each(step, &race->steps)
		if (!is_needed) {
			free(step->called_at);
			step->called_at = NULL;
		}
}

static void list_threads(struct race *race)
{
	vec_each(step, &race->steps) {
		bool is_listed = step->side != SIDE_B;

		vec_each(thread, &race->threads)
			is_listed |= !strcmp(*thread, step->site.thread);
		if (!is_listed)
			vec_push(&race->threads, xstrdup(step->site.thread));
	}
	if (race->threads.count)
		qsort(race->threads.items, race->threads.count, sizeof(char *), compare_ids);
}

void tell_title(struct race *race, const char *what, const char *name)
{
	AUTO_FREE char *list = xstrdup("");

	drop_needless_callers(race);
	list_threads(race);
	vec_each(step, &race->steps)
		name = name ?: step->name;
	vec_each(thread, &race->threads) {
		AUTO_FREE char *before = list;

		list = xasprintf("%s%s%s", before,
				 thread == race->threads.items	      ? ""
				 : thread == vec_last(&race->threads) ? " and "
								      : ", ",
				 *thread);
	}
	race->title =
		xasprintf("the order of %s%s%s%s%s", what, race->threads.count > 1 ? " " : "",
			  race->threads.count > 1 ? list : "", name ? " on " : "", name ?: "");
}

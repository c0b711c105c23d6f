/* Logs the course of machine code. */
#include "common/base/hash.h"
#include "common/process/python_hooks.h"
#include "common/symbols/module.h"
#include "replayer/cause/course/course.h"
#include "replayer/flow/forward.h"
#include "replayer/replay/travel/timeline.h"
#include "replayer/state/source_text.h"
#include "replayer/state/stacks.h"

#include <stdlib.h>

#define HIDDEN UINT32_MAX

struct logger {
	struct course *course;
	struct track *track;
	VEC(uint32_t) places; /* by block: the number plus 1 at no point, 0 if unknown, or HIDDEN */
	uint32_t caller;      /* the place whose `library_call` is yet to be seen, or 0 */
	bool is_within_loader; /* the latest block was a call of the loader's own */
	struct stack_reader *reader;
};

/* What these do depends on buffers and on the heap, so it differs between most runs. */
static bool is_hidden(struct module *module, uint64_t address)
{
	return module && (module_is_c_library(module) || module_is_loader(module) ||
			  module_code_at(module, address).role == CODE_STUB);
}

static enum place_kind kind_of(enum insn_class class)
{
	static const enum place_kind kinds[CLASS_INVALID + 1] = {
		[CLASS_JUMP_IF] = PLACE_BRANCH,
		[CLASS_LOOP] = PLACE_BRANCH,
		[CLASS_JUMP_INDIRECT] = PLACE_JUMP_INDIRECT,
		[CLASS_CALL] = PLACE_CALL,
		[CLASS_CALL_INDIRECT] = PLACE_CALL_INDIRECT,
		[CLASS_RETURN] = PLACE_RETURN,
	};

	return kinds[class];
}

static uint32_t add_place(struct course *course, struct place place)
{
	const uint64_t identity[] = { place.pc, place.after, place.points,
				      (uintptr_t)place.module };

	place.is_own = place.module && source_is_own(NULL, place.module);
	return course_place(course, hash_64(identity, sizeof identity, 0), &place);
}

static uint32_t find_place(struct logger *logger, const struct passed_block *block)
{
	while (logger->places.count <= block->id)
		vec_push(&logger->places, 0);

	uint32_t *known = &logger->places.items[block->id];

	if (!*known && is_hidden(block->module, block->moment.pc - block->bias))
		*known = HIDDEN;
	if (*known == HIDDEN)
		return HIDDEN;
	if (*known && !block->moment.points)
		return *known - 1;

	const uint32_t place =
		add_place(logger->course, (struct place){ .kind = kind_of(block->last_class),
							  .points = block->moment.points,
							  .pc = block->moment.pc,
							  .last_pc = block->last_pc,
							  .after = block->after,
							  .bias = block->bias,
							  .module = block->module });

	if (!block->moment.points)
		*known = place + 1;
	return place;
}

/* A call or a return at a slot ends the calls that lie no higher, however they were left. */
static void close_calls(struct track *track, uint64_t slot)
{
	size_t count = track->open.count;

	while (track->open.items[count - 1].frame <= slot)
		count--;
	track_close_to(track, count);
}

/* The way there may lead through a stub and the loader, which calls other functions first. */
static void note_library_call(struct logger *logger, const struct passed_block *block,
			      uint32_t place)
{
	struct place *places = logger->course->places.items;

	if (place != HIDDEN) {
		logger->caller = places[place].library_call || places[place].kind == PLACE_RETURN
					 ? 0
					 : place;
		logger->is_within_loader = false;
	} else if (module_is_loader(block->module) && !module_is_c_library(block->module)) {
		logger->is_within_loader = block->last_class != CLASS_JUMP_INDIRECT;
	} else if (!logger->is_within_loader && module_is_c_library(block->module)) {
		places[logger->caller].library_call = module_name_at(
			block->module,
			module_code_at(block->module, block->moment.pc - block->bias).owner);
		logger->caller = 0;
	}
}

static bool log_block(void *context, const struct passed_block *block)
{
	struct logger *logger = context;
	const uint32_t place = find_place(logger, block);
	const bool returns = block->last_class == CLASS_RETURN;

	if (!logger->track || logger->track->thread != block->thread)
		logger->track = course_track(logger->course, block->thread);
	if (place != HIDDEN || logger->caller)
		note_library_call(logger, block, place);
	if (block->slot && !returns)
		close_calls(logger->track, block->slot);
	if (place != HIDDEN && !course_add(logger->course, logger->track, place, block->moment))
		return false;
	if (block->slot && returns)
		close_calls(logger->track, block->slot);
	else if (block->slot && place != HIDDEN)
		track_open(logger->track, (struct open_event){ .frame = block->slot });
	return true;
}

static void log_open_calls(void *context, const char *name, const struct guest_regs *regs,
			   uint64_t fs_base)
{
	struct logger *logger = context;
	struct course *course = logger->course;
	struct track *track = course_track(course, thread_key(name));
	struct thread_stack stack = stack_read(logger->reader, regs, fs_base, NULL);

	for (size_t i = stack.native.frames.count; --i;) {
		const struct native_frame *caller = &stack.native.frames.items[i],
					  *callee = caller - 1;
		const struct code_area *area =
			space_area_at(logger->reader->space, GUEST(caller->pc));
		const struct place place = { .kind = PLACE_CALL,
					     .last_pc = caller->pc,
					     .after = callee->after,
					     .bias = area ? area->bias : 0,
					     .module = area && area->origin ? area->origin->module
									    : NULL };

		if (callee->slot && !is_hidden(place.module, caller->pc - place.bias) &&
		    course_add(course, track, add_place(course, place),
			       (struct moment){ .ticks = course->first_tick }))
			track_open(track, (struct open_event){ .frame = callee->slot });
	}
	thread_stack_deinit(&stack);
}

bool course_log_native(struct course *course, struct run *run)
{
	struct logger logger = { .course = course };
	struct replay *replay = timeline_visit(
		run->flow.timeline, (struct moment){ course->image, .ticks = course->first_tick });

	if (!replay)
		return false;
	logger.reader = stack_reader_open(replay_view(replay));
	replay_view_threads(replay_view(replay), log_open_calls, &logger);
	stack_reader_close(logger.reader);

	const bool is_logged = flow_run_blocks(replay, course->last_tick + 1, log_block, &logger);

	replay_close(replay);
	vec_free(&logger.places);
	return is_logged;
}

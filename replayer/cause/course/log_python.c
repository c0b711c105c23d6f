/* Logs the course of Python code. */
#include "common/base/hash.h"
#include "common/python/frames.h"
#include "common/python/value_layouts.h"
#include "replayer/cause/course/course.h"
#include "replayer/flow/forward.h"
#include "replayer/flow/scene.h"
#include "replayer/state/source_text.h"

#include <stdlib.h>
#include <string.h>

enum {
	TUPLE_HEAD_WORDS = 2 /* at most: its size, and from 3.14 its hash */
};

struct logger {
	struct course *course;
	struct code_changes *code;
	struct map routines; /* by the address of a code object */
	bool runs_argument;  /* as with python -c */
	bool has_begun, is_full;
	struct replay_view *view;
	struct stack_reader *reader;
};

/* Libraries compile code of their own under names such as "<string>". */
static bool is_own(const struct logger *logger, const char *file)
{
	return source_is_own(file, NULL) && (*file != '<' || !strcmp(file, "<stdin>") ||
					     (logger->runs_argument && !strcmp(file, "<string>")));
}

static struct routine *add_routine(struct logger *logger, const struct python_process *python,
				   const struct python_code *code, uint64_t address)
{
	char *file = python_process_text(python, python_code_file(&python->reader, address));
	char *name = python_process_text(python, python_code_name(&python->reader, address));
	struct routine *routine =
		xmemdup(&(struct routine){ code, file, name, is_own(logger, file),
					   .is_import = python_file_is_importlib(file) },
			sizeof *routine);

	map_set_pointer(&logger->course->routines, (uintptr_t)code, routine);
	return routine;
}

/* The image must be stopped. NULL if the code cannot be read. */
static const struct routine *note_code(struct logger *logger, struct replay_view *view,
				       uint64_t address)
{
	struct course *course = logger->course;
	const struct python_code *code =
		code_note_python(logger->code, course->side, view, address);
	struct routine *routine = map_get_pointer(&course->routines, (uintptr_t)code);
	struct peek peek = { .tracee = view->tracee };
	struct python_process python;

	if (code && python_process_find(&python, &peek, view->space)) {
		routine = routine ? routine : add_routine(logger, &python, code, address);
		routine->constants = python_read_word(
			&python.reader, address + python_constants_field(python_value_layout_of(
							  python.reader.layout)));
		routine->constants_size =
			python.reader.layout->object_size +
			PYTHON_WORD * (python_object_size(&python.reader, routine->constants) +
				       TUPLE_HEAD_WORDS);
	}
	peek_deinit(&peek);
	map_set_pointer(&logger->routines, address, routine);
	return routine;
}

/* On the line that the innermost call has come to. */
static bool add_event(struct logger *logger, struct track *track, enum place_kind kind,
		      const struct routine *callee, struct moment moment)
{
	const struct open_event *call = vec_last(&track->open);
	const uint64_t identity[] = { kind,	     moment.pc,
				      moment.points, (uintptr_t)call->routine,
				      call->line,    (uintptr_t)callee };
	const struct place place = { .kind = kind,
				     .points = moment.points,
				     .pc = moment.pc,
				     .is_own = call->routine && call->routine->is_own,
				     .routine = call->routine,
				     .callee = callee,
				     .line = call->line };

	logger->is_full = !course_add(
		logger->course, track,
		course_place(logger->course, hash_64(identity, sizeof identity, 0), &place),
		moment);
	return !logger->is_full;
}

static bool enter(struct logger *logger, struct track *track, struct open_event call,
		  struct moment moment)
{
	if (!call.routine || !add_event(logger, track, PLACE_ENTER, call.routine, moment))
		return false;
	track_open(track, call);
	return true;
}

/* Closes the calls within a frame's, whose ends were not told. False if the frame has none. */
static bool return_to(struct track *track, uint64_t frame)
{
	size_t count = track->open.count;

	while (count && track->open.items[count - 1].frame != frame)
		count--;
	if (count)
		track_close_to(track, count);
	return count;
}

static void log_ending(struct logger *logger, struct track *track, const struct look *look)
{
	const bool is_result = look->event.kind == LOOK_PYTHON_RETURN;

	if (!add_event(logger, track, is_result ? PLACE_RESULT : PLACE_RAISE, NULL, look->moment))
		return;
	vec_push(&track->objects, (struct event_object){ (uint32_t)track->events.count - 1,
							 look->event.value, look->event.type });
	if (is_result || look->event.flags & RAISE_LEAVES)
		track_close_to(track, track->open.count - 1);
}

static void log_look(struct logger *logger, struct track *track, const struct look *look)
{
	const struct event_look *event = &look->event;
	const struct open_event call = { .frame = event->frame,
					 .routine =
						 map_get_pointer(&logger->routines, event->value) };

	if (event->kind == LOOK_PYTHON_CALL) {
		enter(logger, track, call, look->moment);
	} else if (event->kind == LOOK_PYTHON_LINE) {
		if (!return_to(track, event->frame) && !enter(logger, track, call, look->moment))
			return;
		vec_last(&track->open)->line = (uint32_t)event->line;
		add_event(logger, track, PLACE_LINE, NULL, look->moment);
	} else if ((event->kind == LOOK_PYTHON_RETURN ||
		    !(event->flags & (RAISE_IS_AHEAD | RAISE_IN_EXTENSION))) &&
		   return_to(track, event->frame)) {
		log_ending(logger, track, look);
	}
}

static void on_look(void *context, struct replay_view *view, const struct look *look)
{
	struct logger *logger = context;

	if (look->event.kind == LOOK_PYTHON_CODE)
		note_code(logger, view, look->event.value);
	else if (logger->has_begun && !logger->is_full)
		log_look(logger, course_track(logger->course, thread_key(replay_view_thread(view))),
			 look);
	if (logger->is_full)
		replay_view_halt(view);
}

static void on_begin(void *context, struct replay_view *view, const struct replay_view *parent,
		     const struct record_spawn *spawn)
{
	(void)context, (void)parent, (void)spawn;
	*replay_view_sight(view) =
		(struct sight){ .kinds = LOOK_BIT(LOOK_PYTHON_CODE) | LOOK_BIT(LOOK_PYTHON_CALL) |
					 LOOK_BIT(LOOK_PYTHON_LINE) | LOOK_BIT(LOOK_PYTHON_RETURN) |
					 LOOK_BIT(LOOK_PYTHON_RAISE),
				.marks = CODE_MARKS };
	replay_view_tailor(view, FLAVOUR_PYTHON_LINES, NULL);
}

/* Python's frames are followed only for an observer that takes events. */
static size_t skip_events(struct replay_view *view, const struct call_event *events, size_t count)
{
	size_t at = 0;

	(void)view;
	while (at < count && !call_event_is_for_feeder(events[at]))
		at += call_event_length(events[at]);
	return at;
}

static void log_open_calls(void *context, const char *name, const struct guest_regs *regs,
			   uint64_t fs_base)
{
	struct logger *logger = context;
	struct track *track = course_track(logger->course, thread_key(name));
	struct thread_stack stack = stack_read(logger->reader, regs, fs_base, NULL);

	for (size_t i = stack.python.frames.count; i--;) {
		const struct python_stack_frame *frame = &stack.python.frames.items[i];

		if (frame->code)
			enter(logger, track,
			      (struct open_event){
				      .frame = frame->address,
				      .routine = note_code(logger, logger->view, frame->code),
				      .line = (uint32_t)python_frame_line(
					      &logger->reader->python.reader, frame->address) },
			      (struct moment){ .ticks = logger->course->first_tick });
	}
	thread_stack_deinit(&stack);
}

bool course_log_python(struct course *course, struct run *run, struct code_changes *code)
{
	struct logger logger = { course, .code = code };
	const struct replay_observer observer = {
		.begin = on_begin, .events = skip_events, .look = on_look, .look_context = &logger
	};
	struct replay *replay = replay_sibling(run->replay, &run->failure);

	vec_each(word, &census_image(&run->images, course->image)->command)
		logger.runs_argument |= !strcmp(*word, "-c");
	course->is_python = true;
	replay_observe(replay, &observer);
	if (replay_go_to(replay, (struct moment){ course->image, .ticks = course->first_tick }) ==
	    ARRIVED) {
		logger.view = replay_view(replay);
		logger.reader = stack_reader_open(logger.view);
		replay_view_threads(logger.view, log_open_calls, &logger);
		stack_reader_close(logger.reader);
		logger.has_begun = true;
		replay_run_to(replay,
			      (struct moment){ course->image, .ticks = course->last_tick + 1 });
	}
	replay_close(replay);
	map_deinit(&logger.routines);
	return !failure_is_set(&run->failure);
}

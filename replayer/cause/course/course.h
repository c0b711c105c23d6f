/* The *course* of a piece of one image's run: what each thread did, in order and nested by calls.
 *
 * Natively its events are blocks of instructions, and a call of the C library is one event. Under
 * Python they are lines, calls, results and exceptions, and the interpreter has none. */
#pragma once

#include "replayer/cause/changes/code.h"

enum place_kind {
	PLACE_PLAIN, /* a block that can go on in only one way */
	PLACE_BRANCH,
	PLACE_JUMP_INDIRECT,
	PLACE_CALL,
	PLACE_CALL_INDIRECT,
	PLACE_RETURN,

	PLACE_LINE,
	PLACE_ENTER, /* a call of Python begins, or is resumed */
	PLACE_RAISE,
	PLACE_RESULT,
};

/* A function of Python. */
struct routine {
	const struct python_code *code;
	char *file, *name;
	bool is_own, is_import; /* the second for the machinery that finds and loads modules */
	uint32_t symbol;
	uint64_t constants, constants_size; /* the memory of their tuple */
};

/* What many events have in common. */
struct place {
	enum place_kind kind;
	uint32_t symbol; /* equal for places of the two runs that do the same job */
	uint32_t
		points; /* of the events' moments, with `pc`; both are 0 for a call that was open */
	uint64_t pc;

	uint64_t last_pc, after, bias;
	struct module *module;
	const char
		*library_call; /* the function of the C library that it first went on to, or NULL */
	bool is_own;

	const struct routine *routine; /* whose line it is on, or NULL */
	const struct routine *callee;
	uint32_t line;
};

/* A call is followed by those within it. The first event of a thread stands for all its others. */
struct course_event {
	uint32_t place;
	uint32_t ticks; /* since the course's start */
	uint32_t parent;
	uint32_t end;  /* the first that is not within it */
	uint32_t hash; /* of its symbol and all those within it */
};

/* The object of a result or an exception. */
struct event_object {
	uint32_t event;
	uint64_t value, type; /* as python_exception_text takes them */
};

struct open_event {
	uint32_t event;
	uint64_t frame; /* the slot of its return address, or its Python frame */
	const struct routine *routine;
	uint32_t line;
};

/* One thread's part of a course. */
struct track {
	const struct course *course;
	uint64_t thread; /* a thread_key */
	VEC(struct course_event) events;
	VEC(struct event_object) objects;
	VEC(struct open_event) open; /* while it is being logged */
};

struct track_turn {
	struct moment start;
	struct track *track;
};

struct course {
	enum side side;
	uint32_t image;
	uint64_t first_tick, last_tick;
	bool is_python;
	bool has_start, has_end; /* of the image */
	size_t event_count, events_max;
	VEC(struct place) places;
	VEC(struct track *) tracks;
	VEC(struct track_turn) turns;
	struct map routines; /* by `code` */
	struct map numbers;  /* while it is being logged: of places, by a hash, plus 1 */
};

/* These log a course whose side, image, ticks, `events_max` and `has_` members are set. If it gets
 * too long, they move its `last_tick`. False if the run has failed. */
bool course_log_native(struct course *course, struct run *run);
bool course_log_python(struct course *course, struct run *run, struct code_changes *code);

/* Gives two logged courses their symbols and hashes. */
void course_seal_pair(struct course courses[SIDES], struct code_changes *code);

void course_deinit(struct course *course);

/* The track that has a moment, and in it the latest event that began no later; or NULL. */
const struct track *course_find(const struct course *course, struct moment moment, uint32_t *event);

static inline const struct place *track_place(const struct track *track, uint32_t event)
{
	return &track->course->places.items[track->events.items[event].place];
}

/* Its `pc` is 0 for a call that was open when the course began. */
static inline struct moment track_moment(const struct track *track, uint32_t event)
{
	const struct place *place = track_place(track, event);

	return (struct moment){ track->course->image, place->points,
				track->course->first_tick + track->events.items[event].ticks,
				place->pc };
}

/* The next two give an event of the same call, or 0 if there is none. */
uint32_t track_before(const struct track *track, uint32_t event);
uint32_t track_after(const struct track *track, uint32_t event);

/* The last event that a call has directly within it, or 0. */
uint32_t track_last_within(const struct track *track, uint32_t call);

/* NULL if the event has none. */
const struct event_object *track_object(const struct track *track, uint32_t event);

/* For those who log. */

struct track *course_track(struct course *course, uint64_t thread);

/* The number of a place, which is added unless one of the same `identity` has been. */
uint32_t course_place(struct course *course, uint64_t identity, const struct place *place);

/* Adds an event to the innermost open call. False, with nothing added, once the course is full. */
bool course_add(struct course *course, struct track *track, uint32_t place, struct moment moment);

/* Makes the latest event an open call. */
void track_open(struct track *track, struct open_event call);

/* Leaves so many calls open. */
void track_close_to(struct track *track, size_t count);

/* Adds events to a course, and finds one's way among them. */
#include "replayer/cause/course/course.h"

#include <stdlib.h>

struct track *course_track(struct course *course, uint64_t thread)
{
	if (course->turns.count && vec_last(&course->turns)->track->thread == thread)
		return vec_last(&course->turns)->track;
	vec_each(known, &course->tracks)
		if ((*known)->thread == thread)
			return *known;

	struct track *track = xmemdup(&(struct track){ course, .thread = thread }, sizeof *track);

	vec_push(&track->events,
		 (struct course_event){ .place = course_place(course, 0, &(struct place){ 0 }) });
	track_open(track, (struct open_event){ .frame = UINT64_MAX });
	vec_push(&course->tracks, track);
	return track;
}

uint32_t course_place(struct course *course, uint64_t identity, const struct place *place)
{
	const uint64_t known = map_get(&course->numbers, identity);

	if (known)
		return (uint32_t)known - 1;
	vec_push(&course->places, *place);
	map_set(&course->numbers, identity, course->places.count);
	return (uint32_t)course->places.count - 1;
}

bool course_add(struct course *course, struct track *track, uint32_t place, struct moment moment)
{
	if (course->event_count >= course->events_max) {
		course->last_tick = MIN(course->last_tick, moment.ticks);
		course->has_end = false;
		return false;
	}
	if (moment.pc && (!course->turns.count || vec_last(&course->turns)->track != track))
		vec_push(&course->turns, (struct track_turn){ moment, track });
	course->event_count++;
	vec_push(&track->events,
		 (struct course_event){ place, (uint32_t)(moment.ticks - course->first_tick),
					vec_last(&track->open)->event,
					.end = (uint32_t)track->events.count + 1 });
	return true;
}

void track_open(struct track *track, struct open_event call)
{
	call.event = (uint32_t)track->events.count - 1;
	vec_push(&track->open, call);
}

void track_close_to(struct track *track, size_t count)
{
	while (track->open.count > count)
		track->events.items[track->open.items[--track->open.count].event].end =
			(uint32_t)track->events.count;
}

void course_deinit(struct course *course)
{
	vec_each(track, &course->tracks) {
		vec_free(&(*track)->events);
		vec_free(&(*track)->objects);
		vec_free(&(*track)->open);
		free(*track);
	}
	for (size_t i = 0; i < course->routines.capacity; i++) {
		const struct routine *routine = (void *)(uintptr_t)course->routines.slots[i].value;

		if (routine) {
			free(routine->file);
			free(routine->name);
		}
	}
	map_deinit_with_values(&course->routines);
	map_deinit(&course->numbers);
	vec_free(&course->tracks);
	vec_free(&course->turns);
	vec_free(&course->places);
}

const struct track *course_find(const struct course *course, struct moment moment, uint32_t *event)
{
	size_t turns, events;

	if (!course->turns.count)
		return NULL;
	COUNT_WHILE(turns, course->turns.count,
		    moment_compare(course->turns.items[turns].start, moment) <= 0);

	const struct track *track = course->turns.items[turns - !!turns].track;

	COUNT_WHILE(events, track->events.count,
		    moment_compare(track_moment(track, (uint32_t)events), moment) <= 0);
	*event = (uint32_t)(events - !!events);
	return track;
}

/* The event directly within a call that is, or has, the given one; or 0. */
static uint32_t climb_to(const struct track *track, uint32_t call, uint32_t event)
{
	while (event != call && track->events.items[event].parent != call)
		event = track->events.items[event].parent;
	return event == call ? 0 : event;
}

uint32_t track_before(const struct track *track, uint32_t event)
{
	return event ? climb_to(track, track->events.items[event].parent, event - 1) : 0;
}

uint32_t track_after(const struct track *track, uint32_t event)
{
	const struct course_event *own = &track->events.items[event];

	return own->end < track->events.items[own->parent].end ? own->end : 0;
}

uint32_t track_last_within(const struct track *track, uint32_t call)
{
	return climb_to(track, call, track->events.items[call].end - 1);
}

const struct event_object *track_object(const struct track *track, uint32_t event)
{
	size_t at;

	COUNT_WHILE(at, track->objects.count, track->objects.items[at].event < event);
	return at < track->objects.count && track->objects.items[at].event == event
		       ? &track->objects.items[at]
		       : NULL;
}

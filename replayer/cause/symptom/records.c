/* Goes through the records of an image, and keeps track of its threads. */
#include "replayer/cause/symptom/records.h"
#include "common/trace/scan.h"

#include <errno.h>

static void switch_to(struct walk *walk, uint32_t serial)
{
	if (!map_get(&walk->thread_of, serial)) {
		vec_push(&walk->threads, (struct walked_thread){ .serial = serial });
		map_set(&walk->thread_of, serial, walk->threads.count);
	}
	walk->running = &walk->threads.items[map_get(&walk->thread_of, serial) - 1];
}

static void take_point(struct walk *walk, const struct record_point *point)
{
	struct walked_thread *thread = walk->running;
	const struct moment before = walk->after_point;

	thread->is_waiting &= point->ticks == before.ticks;
	walk->after_point = moment_of_point(before, point);
	if (point->head.detail != POINT_TICK && point->head.detail != POINT_KILLED)
		thread->point = walk->after_point;
	else if (point->ticks > before.ticks)
		thread->point =
			(struct moment){ before.image,
					 point->ticks - 1 == before.ticks ? before.points : 0,
					 point->ticks - 1, 0 };
	walk->after_point.points++;
	if (point->head.kind != RECORD_SYSCALL)
		return;
	thread->call = *(const struct record_syscall *)point;
	thread->call_moment = thread->point;
	thread->is_waiting = true;
}

static void take_record(struct walk *walk, const struct record *record)
{
	const int64_t *value = (const void *)(record + 1);

	if (record->kind == RECORD_POINT || record->kind == RECORD_SYSCALL)
		take_point(walk, (const void *)record);
	else if (record->kind == RECORD_RESULT)
		walk->running->is_waiting =
			*value == -EINTR || (*value <= RESTART_IF_ASKED && *value >= RESTART_BLOCK);
	else if (record->kind == RECORD_THREAD)
		switch_to(walk, (uint32_t)*value);
	else if (record->kind == RECORD_PARKED)
		switch_to(walk, ((const struct record_parked *)record)->serial);
	else if (record->kind == RECORD_THREAD_END)
		walk->running->has_ended = true;
}

void walk_image(struct walk *walk, const struct run *run, const struct census_image *image,
		record_visitor *visit, void *context)
{
	const struct census_thread first =
		image->threads.count ? image->threads.items[0] : (struct census_thread){ 0 };

	*walk = (struct walk){ .image = image, .after_point = first.first };
	walk->after_point.image = image->number;
	switch_to(walk, first.serial);
	/* Streams are numbered in order, so a damaged trace cannot lead in a circle. */
	for (uint32_t stream = image->stream, next;; stream = next) {
		struct scan scan;

		next = 0;
		scan_init(&scan, replay_trace_fd(run->replay), stream);
		for (const struct record *record; (record = scan_next(&scan));) {
			if (record->kind == RECORD_CONTINUE)
				next = ((const struct record_continue *)record)->next;
			take_record(walk, record);
			visit(context, walk, record);
		}
		scan_deinit(&scan);
		if (next <= stream)
			return;
	}
}

void walk_deinit(struct walk *walk)
{
	vec_free(&walk->threads);
	map_deinit(&walk->thread_of);
}

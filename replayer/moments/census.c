/* The images and threads of a trace, and how each ended, from its records alone. */
#include "replayer/moments/census.h"

#include "common/trace/scan.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

/* An image whose records are being read, or are yet to be. */
struct reading {
	struct census_image image;
	struct moment point;  /* the latest */
	uint32_t points;      /* at its tick */
	struct map thread_of; /* from a serial to an index, plus 1 */
	uint32_t running;
	bool is_at_fault;
	int handled_fault; /* the signal of one that the program has not gone on from, or 0 */
	bool has_left_handler;
	uint32_t next_stream;
};

struct taking {
	const struct manifest *manifest;
	int trace_fd;
	VEC(struct reading) waiting;
	struct map seen_streams;
};

static struct census_thread *running_thread(const struct reading *reading)
{
	const uint64_t index = map_get(&reading->thread_of, reading->running);

	return index ? &reading->image.threads.items[index - 1] : NULL;
}

static void switch_to(struct reading *reading, uint32_t serial)
{
	reading->running = serial;

	struct census_thread *thread = running_thread(reading);

	if (thread && !thread->has_run) {
		thread->first = (struct moment){ reading->image.number, reading->points,
						 reading->point.ticks, 0 };
		thread->last = thread->first;
		thread->has_run = true;
	}
}

static void add_thread(struct reading *reading, uint32_t serial, const char *id,
		       bool is_own_process)
{
	vec_push(&reading->image.threads,
		 (struct census_thread){
			 .id = xstrdup(id), .serial = serial, .is_own_process = is_own_process });
	map_set(&reading->thread_of, serial, reading->image.threads.count);
}

static void take_command(struct reading *reading, const char *words, const struct record *record)
{
	for (const char *word = words; word < (const char *)record + record->size;
	     word = strchr(word, 0) + 1)
		vec_push(&reading->image.command, xstrdup(word));
}

static struct reading *queue(struct taking *taking, uint32_t number, uint32_t stream,
			     uint32_t parent)
{
	vec_push(&taking->waiting,
		 (struct reading){
			 .image = { .number = number, .stream = stream, .parent = parent } });
	return vec_last(&taking->waiting);
}

static void take_point(struct reading *reading, const struct record_point *point)
{
	const struct moment after_previous = { reading->image.number, reading->points,
					       reading->point.ticks, 0 };

	reading->point = moment_of_point(after_previous, point);
	reading->points = reading->point.points + 1;
	if (reading->has_left_handler && !reading->point.points)
		reading->handled_fault = 0;
	reading->is_at_fault = point->head.detail == POINT_FAULT;
	if (running_thread(reading))
		running_thread(reading)->last = reading->point;
}

static void take_spawn(struct taking *taking, struct reading *reading,
		       const struct record_spawn *spawn)
{
	if (spawn->head.detail != SPAWN_FORK) {
		add_thread(reading, spawn->serial, spawn->name, spawn->head.detail == SPAWN_VFORK);
		return;
	}
	if (manifest_has_dropped(taking->manifest, spawn->image))
		return;

	struct reading *child = queue(taking, spawn->image, spawn->image, reading->image.number);

	child->image.is_fork = true;
	child->point = reading->point;
	child->points = reading->points;
	child->image.first_tick = reading->point.ticks;
	vec_each(word, &reading->image.command)
		vec_push(&child->image.command, xstrdup(*word));
	add_thread(child, spawn->serial, spawn->name, false);
	switch_to(child, spawn->serial);
}

static void take_exec(struct taking *taking, struct reading *reading, uint32_t number)
{
	if (!running_thread(reading) || !running_thread(reading)->is_own_process)
		reading->image.becomes = number;
	if (!manifest_has_dropped(taking->manifest, number))
		queue(taking, number, number, reading->image.number);
}

/* A handler that reports a crash ends by raising the signal again, or by aborting. */
static void take_signal(struct reading *reading, const struct record_signal *signal)
{
	if (reading->is_at_fault) {
		reading->image.fault = reading->point;
		reading->handled_fault = signal->number;
		reading->has_left_handler = false;
	}
	if (signal->head.detail == SIGNAL_FATAL)
		reading->image.has_faulted = reading->handled_fault == signal->number;
	reading->is_at_fault = false;
}

static void take_end(struct reading *reading, int status)
{
	if (!reading->image.becomes)
		reading->image.exit =
			WIFSIGNALED(status)
				? (struct program_exit){ EXIT_SIGNAL, WTERMSIG(status) }
				: (struct program_exit){ EXIT_STATUS, WEXITSTATUS(status) };
}

static void take_start(struct reading *reading, const struct record *record)
{
	const struct record_image *first = (const void *)record;
	const struct record_state *state = (const void *)record;
	const struct record_parked *parked = (const void *)record;

	if (record->kind == RECORD_IMAGE) {
		take_command(reading, strchr(first->strings, 0) + 1, record);
		add_thread(reading, first->serial, first->strings, false);
		switch_to(reading, first->serial);
	} else if (record->kind == RECORD_STATE) {
		take_command(reading, state->command, record);
		reading->image.first_tick = reading->point.ticks = state->ticks;
	} else if (record->kind == RECORD_PARKED) {
		add_thread(reading, parked->serial, parked->name, false);
		switch_to(reading, parked->serial);
	}
}

static void take_record(struct taking *taking, struct reading *reading, const struct record *record)
{
	const struct record_value *value = (const void *)record;

	if (record->kind == RECORD_POINT || record->kind == RECORD_SYSCALL)
		take_point(reading, (const void *)record);
	else if (record->kind == RECORD_THREAD)
		switch_to(reading, (uint32_t)value->value);
	else if (record->kind == RECORD_SPAWN)
		take_spawn(taking, reading, (const void *)record);
	else if (record->kind == RECORD_EXEC)
		take_exec(taking, reading, (uint32_t)value->value);
	else if (record->kind == RECORD_SIGNAL)
		take_signal(reading, (const void *)record);
	else if (record->kind == RECORD_REGISTERS && record->detail == REGISTERS_SIGNAL_RETURN)
		reading->has_left_handler = true;
	else if (record->kind == RECORD_END)
		take_end(reading, (int)value->value);
	else if (record->kind == RECORD_CONTINUE)
		reading->next_stream = ((const struct record_continue *)record)->next;
	else
		take_start(reading, record);
}

static void read_image(struct taking *taking, struct reading *reading)
{
	uint32_t stream = reading->image.stream;

	do {
		struct scan scan;

		if (map_get(&taking->seen_streams, stream))
			break;
		map_set(&taking->seen_streams, stream, true);
		reading->next_stream = 0;
		scan_init(&scan, taking->trace_fd, stream);
		for (const struct record *record; (record = scan_next(&scan));)
			take_record(taking, reading, record);
		scan_deinit(&scan);
	} while ((stream = reading->next_stream));
	reading->image.last_tick = reading->point.ticks;
	map_deinit(&reading->thread_of);
}

static int compare_images(const void *a, const void *b)
{
	const struct census_image *first = a, *second = b;

	return (first->number > second->number) - (first->number < second->number);
}

census census_take(const struct replay *replay)
{
	struct taking taking = { .manifest = replay_manifest(replay),
				 .trace_fd = replay_trace_fd(replay) };
	census images = { 0 };

	vec_each(checkpoint, &taking.manifest->checkpoints)
		if (taking.manifest->dropped && checkpoint->is_first)
			queue(&taking, checkpoint->image, checkpoint->stream, checkpoint->image);
	if (!taking.waiting.count)
		queue(&taking, 0, 0, 0);
	while (taking.waiting.count) {
		struct reading reading = taking.waiting.items[--taking.waiting.count];

		read_image(&taking, &reading);
		vec_push(&images, reading.image);
	}
	if (images.count)
		qsort(images.items, images.count, sizeof *images.items, compare_images);
	vec_free(&taking.waiting);
	map_deinit(&taking.seen_streams);
	return images;
}

void census_free(census *images)
{
	vec_each(image, images) {
		vec_each(word, &image->command)
			free(*word);
		vec_each(thread, &image->threads)
			free(thread->id);
		vec_free(&image->command);
		vec_free(&image->threads);
	}
	vec_free(images);
}

const struct census_image *census_image(const census *images, uint32_t number)
{
	return bsearch(&(struct census_image){ .number = number }, images->items, images->count,
		       sizeof *images->items, compare_images);
}

const struct census_thread *census_thread(const census *images, const char *id,
					  const struct census_image **image)
{
	vec_each(each, images)
		vec_each(thread, &each->threads)
			if (!strcmp(thread->id, id)) {
				*image = each;
				return thread;
			}
	return NULL;
}

const struct census_image *census_main(const census *images)
{
	const struct census_image *image = images->items;

	while (image->becomes > image->number && census_image(images, image->becomes))
		image = census_image(images, image->becomes);
	return image;
}

/* Goes through the events of all images, in an order that could have happened: a child after its
 * fork, a wait after the child's end, and a read of a pipe after the write. */
#include "replayer/flow/inputs/descriptors.h"

enum {
	GENERATIONS_MAX = 256 /* things that are further apart count as having no order */
};

/* An image on its way through its events. */
struct run {
	struct image_inputs *image;
	size_t next;
	struct thread_files *first; /* of the threads that it began with */
	struct thread_files *before_exec;
	struct map threads;
	struct channel *starved; /* the stream that it waits for */
	bool is_blocked, is_over;
};

typedef VEC(struct run *) run_list;

struct simulation {
	struct file_system system;
	struct run *runs;
	run_list ready;
	run_list blocked;   /* some have gone on since */
	struct map waiters; /* from an image or a channel to a run_list */
};

/* Rises to the two's common ancestor: the first by the waits for it, the second by its forks. */
bool stamp_precedes(struct stamp first, struct stamp second)
{
	for (unsigned i = 0; i < GENERATIONS_MAX && first.image && second.image; i++) {
		if (first.image == second.image)
			return first.ended <= second.begun;
		if (first.image->depth < second.image->depth)
			second = (struct stamp){ second.image->parent, second.image->born, 0 };
		else if (first.image->reaped == UINT64_MAX)
			return false;
		else
			first = (struct stamp){ first.image->parent, 0, first.image->reaped };
	}
	return false;
}

static struct run *run_of(const struct simulation *simulation, const struct image_inputs *image)
{
	return &simulation->runs[image - simulation->system.inputs->images];
}

static void block(struct simulation *simulation, struct run *run, const void *cause)
{
	run_list *waiters = map_get_pointer(&simulation->waiters, (uintptr_t)cause);

	if (!waiters) {
		waiters = xcalloc(1, sizeof *waiters);
		map_set_pointer(&simulation->waiters, (uintptr_t)cause, waiters);
	}
	run->is_blocked = true;
	vec_push(waiters, run);
}

static void wake(struct simulation *simulation, const void *cause)
{
	AUTO_FREE run_list *waiters = map_get_pointer(&simulation->waiters, (uintptr_t)cause);

	if (!waiters)
		return;
	vec_each(run, waiters) {
		if ((*run)->is_blocked)
			vec_push(&simulation->ready, *run);
		(*run)->is_blocked = false;
	}
	vec_free(waiters);
	map_set(&simulation->waiters, (uintptr_t)cause, 0);
}

static struct thread_files *files_of(const struct run *run, uint32_t serial)
{
	return map_get_pointer(&run->threads, serial) ?: run->first;
}

static void start(struct simulation *simulation, struct image_inputs *image,
		  const struct thread_files *parent)
{
	struct inputs *inputs = simulation->system.inputs;
	struct run *run = run_of(simulation, image);
	const bool is_fork = image->census->is_fork;
	const char *directory = replay_manifest(inputs->replay)->directory;

	run->image = image;
	run->first = thread_files_create(inputs, is_fork ? parent : NULL, false, false);
	if (parent && !is_fork) {
		run->before_exec = thread_files_create(inputs, parent, false, false);
		*run->first->directory = *parent->directory;
	} else if (!image->census->number && !image->starts_late && directory &&
		   *directory == '/') {
		*run->first->directory = inputs_intern(inputs, directory);
	}
	image->stack.start.directory = *run->first->directory;
	vec_push(&simulation->ready, run);
}

static void add_thread(struct simulation *simulation, struct run *run,
		       const struct input_event *event)
{
	struct thread_files *files =
		thread_files_create(simulation->system.inputs, files_of(run, event->thread),
				    event->args[2], event->args[0] == SPAWN_THREAD);

	thread_files_release(map_get_pointer(&run->threads, event->args[1]));
	map_set_pointer(&run->threads, event->args[1], files);
}

static void follow(struct simulation *simulation, struct run *run, const struct input_event *event)
{
	struct file_system *system = &simulation->system;
	struct thread_files *files = files_of(run, event->thread);

	if (event->kind == EVENT_OF_CALL || event->kind == EVENT_OF_UNFINISHED_CALL) {
		descriptors_follow_call(system, files, event);
		wake(simulation, transfers_follow_call(system->inputs, files, event));
	} else if (event->kind == EVENT_OF_DESCRIPTOR) {
		descriptors_inherit(system, files, run->before_exec, event);
	} else if (event->kind == EVENT_OF_MAPPING) {
		transfers_follow_mapping(system, files, event);
	} else if (event->kind == EVENT_OF_SPAWN && event->args[0] != SPAWN_FORK) {
		add_thread(simulation, run, event);
	} else if (event->kind != EVENT_OF_WAIT && event->child) {
		start(simulation, event->child, files);
	}
}

/* What an event has to wait for, or NULL. */
static const void *obstacle(struct simulation *simulation, struct run *run,
			    const struct input_event *event)
{
	if (event->kind == EVENT_OF_WAIT)
		return run_of(simulation, event->child)->is_over ? NULL : event->child;
	if (event->kind != EVENT_OF_CALL)
		return NULL;

	struct channel *starved = transfers_starved(files_of(run, event->thread), event);

	if (!starved || starved->has_starved)
		return NULL;
	run->starved = starved;
	vec_push(&simulation->blocked, run);
	return starved;
}

static void finish(struct simulation *simulation, struct run *run)
{
	for (size_t i = 0; i < run->threads.capacity; i++)
		thread_files_release((void *)(uintptr_t)run->threads.slots[i].value);
	map_deinit(&run->threads);
	thread_files_release(run->first);
	thread_files_release(run->before_exec);
	vec_free(&run->image->events);
	run->is_over = true;
	wake(simulation, run->image);
}

static void go_on(struct simulation *simulation, struct run *run)
{
	for (run->starved = NULL; run->next < run->image->events.count; run->next++) {
		const struct input_event *event = &run->image->events.items[run->next];
		const void *cause = obstacle(simulation, run, event);

		if (cause) {
			block(simulation, run, cause);
			return;
		}
		follow(simulation, run, event);
	}
	finish(simulation, run);
}

/* Nothing can go on, so a stream's bytes come from a thread whose write ended later than the read,
 * or from a writer that the trace lacks. Reads of that stream wait no more. */
static bool give_up_waiting(struct simulation *simulation)
{
	while (simulation->blocked.count) {
		const struct run *run = simulation->blocked.items[--simulation->blocked.count];

		if (run->is_blocked && run->starved) {
			run->starved->has_starved = true;
			wake(simulation, run->starved);
			return true;
		}
	}
	return false;
}

void simulate(struct inputs *inputs)
{
	const size_t count = inputs->census->count;
	struct simulation simulation = { .system.inputs = inputs,
					 .runs = xcalloc(count + 1, sizeof *simulation.runs) };

	for (size_t i = 0; i < count; i++)
		if (!inputs->images[i].parent)
			start(&simulation, &inputs->images[i], NULL);
	do {
		for (size_t i = 0; i < simulation.ready.count; i++)
			go_on(&simulation, simulation.ready.items[i]);
		simulation.ready.count = 0;
	} while (give_up_waiting(&simulation));
	vec_each(channel, &inputs->channels)
		(*channel)->is_doubtful |= (*channel)->head.offset > (*channel)->tail.offset;
	vec_free(&simulation.ready);
	vec_free(&simulation.blocked);
	map_deinit(&simulation.waiters);
	map_deinit(&simulation.system.channels);
	map_deinit(&simulation.system.first_opened);
	free(simulation.runs);
}

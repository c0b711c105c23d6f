/* Reads a run's records for its writes, the names that it made, its pids and its interruptions. */
#include "replayer/cause/symptom/activity.h"
#include "replayer/cause/symptom/records.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

struct gathering {
	struct activity *activity;
	const struct run *run;
	struct map outlet_of; /* from a path, or an image and a descriptor, to an index plus 1 */
	struct map printed;   /* the threads whose call has gone to standard output or error */
	int sent_signal;      /* by the image's last call of kill or the like */
};

static struct outlet *outlet_by_key(struct gathering *gathering, uint64_t key,
				    enum outlet_kind kind, const char *path)
{
	struct activity *activity = gathering->activity;

	if (!map_get(&gathering->outlet_of, key)) {
		vec_push(&activity->outlets, (struct outlet){ .kind = kind, .path = path });
		map_set(&gathering->outlet_of, key, activity->outlets.count);
	}
	return &activity->outlets.items[map_get(&gathering->outlet_of, key) - 1];
}

static bool is_file(const char *path)
{
	return !strncmp(path, "/dev/shm/", strlen("/dev/shm/")) ||
	       (*path != '<' && strncmp(path, "/dev/", strlen("/dev/")) != 0 &&
		strncmp(path, "/proc/", strlen("/proc/")) != 0);
}

static bool is_pipe(const char *path)
{
	static const char *const names[] = { "<pipe>", "<socket>", "<tmpfile>", "/dev/tty" };

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (!strcmp(path, names[i]))
			return true;
	return false;
}

/* NULL if the call's file is unknown, or is one such as /dev/null. */
static struct outlet *outlet_of_call(struct gathering *gathering,
				     const struct walked_thread *thread)
{
	const char *path = inputs_explain_result(gathering->run->inputs, thread->call_moment).path;
	/* No address has the top bit. */
	const uint64_t pipe_key = 1UL << 63 | (uint64_t)thread->call_moment.image << 32 |
				  (uint32_t)thread->call.args[0];

	if (path && is_file(path))
		return outlet_by_key(gathering, (uintptr_t)path, OUTLET_FILE, path);
	return path && is_pipe(path) ? outlet_by_key(gathering, pipe_key, OUTLET_PIPE, path) : NULL;
}

static void note_write(struct gathering *gathering, const struct walked_thread *thread,
		       uint64_t size)
{
	struct outlet *outlet = size && !map_get(&gathering->printed, thread->serial)
					? outlet_of_call(gathering, thread)
					: NULL;

	if (outlet)
		vec_push(&outlet->writes,
			 (struct write_call){ thread->call_moment, thread->call.args[1], size,
					      .vector_count = thread->call.args[2],
					      .number = (uint32_t)thread->call.number,
					      .fd = (uint32_t)thread->call.args[0] });
}

/* What an image writes over is gone. What another wrote may be the later, so that is kept. */
static void note_creation(struct gathering *gathering, const struct walked_thread *thread,
			  uint64_t flags)
{
	struct outlet *outlet = outlet_of_call(gathering, thread);

	if (!outlet)
		return;
	outlet->is_exclusive |= !!(flags & O_EXCL);
	outlet->is_removed = false;
	while (flags & O_TRUNC && outlet->writes.count &&
	       vec_last(&outlet->writes)->moment.image == thread->call_moment.image)
		outlet->writes.count--;
}

static void note_name(struct gathering *gathering, const struct walked_thread *thread)
{
	const uint64_t number = thread->call.number;
	const uint64_t flags = thread->call.args[number == SYS_open || number == SYS_mkdir ? 1 : 2];
	const bool is_removal = number == SYS_unlink || number == SYS_unlinkat;
	const bool is_move =
		number == SYS_rename || number == SYS_renameat || number == SYS_renameat2;
	struct outlet *outlet = is_removal || is_move ? outlet_of_call(gathering, thread) : NULL;

	if (outlet) {
		outlet->is_removed |= is_removal;
		outlet->is_renamed |= is_move;
	} else if ((number == SYS_open || number == SYS_openat) && flags & O_CREAT) {
		note_creation(gathering, thread, flags);
	} else if (number == SYS_mkdir || number == SYS_mkdirat) {
		note_creation(gathering, thread, (uint32_t)flags == S_IRWXU ? O_EXCL : 0);
	}
}

static void note_result(struct gathering *gathering, const struct walked_thread *thread,
			uint64_t result)
{
	switch (thread->call.number) {
	case SYS_write:
	case SYS_writev:
	case SYS_pwrite64:
	case SYS_pwritev:
	case SYS_pwritev2:
	case SYS_sendto:
	case SYS_sendmsg:
		note_write(gathering, thread, result);
		break;
	case SYS_getpid:
	case SYS_getppid:
	case SYS_gettid:
	case SYS_set_tid_address:
	case SYS_fork:
	case SYS_vfork:
	case SYS_clone:
	case SYS_clone3:
		map_set(&gathering->activity->pids, result, result);
		break;
	default:
		note_name(gathering, thread);
	}
}

static void note_output(struct gathering *gathering, const struct walked_thread *thread,
			const struct record_output *output)
{
	const enum outlet_kind kind = output->head.detail == 1 ? OUTLET_STDOUT : OUTLET_STDERR;

	map_set(&gathering->printed, thread->serial, true);
	vec_push(&gathering->activity->outlets.items[kind].writes,
		 (struct write_call){ thread->call_moment, output->address, output->size,
				      .sequence = output->sequence, .digest = output->digest });
}

static void note_call(struct gathering *gathering, const struct walked_thread *thread)
{
	const uint64_t number = thread->call.number;

	map_set(&gathering->printed, thread->serial, false);
	if (number == SYS_kill || number == SYS_tkill || number == SYS_tgkill)
		gathering->sent_signal = (int)thread->call.args[number == SYS_tgkill ? 2 : 1];
}

static int compare_waiters(const void *a, const void *b)
{
	return moment_compare(((const struct waiter *)b)->moment,
			      ((const struct waiter *)a)->moment);
}

static void note_interruption(struct gathering *gathering, const struct walk *walk, int signal)
{
	struct map *interruptions = &gathering->activity->interruptions;

	if (map_get(interruptions, walk->image->number))
		return;

	struct interruption *interruption = xcalloc(1, sizeof *interruption);

	interruption->signal = signal;
	vec_each(thread, &walk->threads)
		if (!thread->has_ended && thread->point.ticks)
			vec_push(&interruption->waiters,
				 (struct waiter){ thread->is_waiting ? thread->call_moment
								     : thread->point,
						  thread->is_waiting });
	if (interruption->waiters.count)
		qsort(interruption->waiters.items, interruption->waiters.count,
		      sizeof(struct waiter), compare_waiters);
	map_set_pointer(interruptions, walk->image->number, interruption);
}

/* A program's own timer ends it only if it has no handler. */
static bool asks_to_end(const struct gathering *gathering, int signal, bool is_fatal)
{
	if (signal == gathering->sent_signal)
		return false;
	return signal == SIGTERM || signal == SIGINT || signal == SIGQUIT || signal == SIGKILL ||
	       (is_fatal && (signal == SIGHUP || signal == SIGALRM || signal == SIGXCPU));
}

static void on_record(void *context, const struct walk *walk, const struct record *record)
{
	struct gathering *gathering = context;
	const struct record_signal *signal = (const void *)record;
	const struct record_value *value = (const void *)record;

	if (record->kind == RECORD_SYSCALL)
		note_call(gathering, walk->running);
	else if (record->kind == RECORD_OUTPUT)
		note_output(gathering, walk->running, (const void *)record);
	else if (record->kind == RECORD_RESULT && (int64_t)value->value >= 0)
		note_result(gathering, walk->running, value->value);
	else if (record->kind == RECORD_SIGNAL &&
		 asks_to_end(gathering, signal->number, record->detail == SIGNAL_FATAL))
		note_interruption(gathering, walk, signal->number);
}

static void gather_image(struct gathering *gathering, const struct census_image *image)
{
	struct walk walk;

	gathering->sent_signal = 0;
	walk_image(&walk, gathering->run, image, on_record, gathering);
	if (image->exit.kind == EXIT_SIGNAL && asks_to_end(gathering, image->exit.code, true))
		note_interruption(gathering, &walk, image->exit.code);
	else if (image->exit.kind == EXIT_UNKNOWN && !image->becomes)
		note_interruption(gathering, &walk, 0);
	walk_deinit(&walk);
}

/* The buffers of one call keep their order, which `vector_count` holds meanwhile. */
static int compare_writes(const void *a, const void *b)
{
	const struct write_call *first = a, *second = b;

	if (first->sequence != second->sequence)
		return first->sequence < second->sequence ? -1 : 1;
	return (first->vector_count > second->vector_count) -
	       (first->vector_count < second->vector_count);
}

static void sort_printed(write_list *writes)
{
	for (size_t i = 0; i < writes->count; i++)
		writes->items[i].vector_count = i;
	if (writes->count)
		qsort(writes->items, writes->count, sizeof *writes->items, compare_writes);
}

void activity_init(struct activity *activity, const struct run *run)
{
	struct gathering gathering = { .activity = activity, .run = run };

	*activity = (struct activity){ 0 };
	vec_push(&activity->outlets, (struct outlet){ OUTLET_STDOUT, .path = "standard output" });
	vec_push(&activity->outlets, (struct outlet){ OUTLET_STDERR, .path = "standard error" });
	vec_each(image, &run->images)
		gather_image(&gathering, image);
	sort_printed(&activity->outlets.items[OUTLET_STDOUT].writes);
	sort_printed(&activity->outlets.items[OUTLET_STDERR].writes);
	map_deinit(&gathering.outlet_of);
	map_deinit(&gathering.printed);
}

void activity_deinit(struct activity *activity)
{
	vec_each(outlet, &activity->outlets)
		vec_free(&outlet->writes);
	vec_free(&activity->outlets);
	for (size_t i = 0; i < activity->interruptions.capacity; i++) {
		struct interruption *interruption =
			(void *)(uintptr_t)activity->interruptions.slots[i].value;

		if (interruption)
			vec_free(&interruption->waiters);
	}
	map_deinit_with_values(&activity->interruptions);
	map_deinit(&activity->pids);
}

const struct interruption *activity_interruption(const struct activity *activity, uint32_t image)
{
	return map_get_pointer(&activity->interruptions, image);
}

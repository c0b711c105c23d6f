/* The recorded threads: who they are, and which image each runs in. */
#include "recorder/recorder.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

struct thread *thread_create(struct recorder *recorder, pid_t tid, pid_t process_id, char *name)
{
	struct thread *thread = xcalloc(1, sizeof *thread);

	thread->tracee = (struct tracee){ .tid = tid, .family = &recorder->family };
	thread->process_id = process_id;
	thread->name = name;
	thread->serial = ++recorder->serials;
	map_set_pointer(&recorder->threads, (uint64_t)tid, thread);
	return thread;
}

void thread_destroy(struct recorder *recorder, struct thread *thread)
{
	death_forget(recorder, thread);
	map_set(&recorder->threads, (uint64_t)thread->tracee.tid, 0);
	vec_free(&thread->held);
	free(thread->name);
	free(thread);
}

struct thread *thread_find(const struct recorder *recorder, pid_t tid)
{
	return map_get_pointer(&recorder->threads, (uint64_t)tid);
}

char *thread_name_child(struct thread *thread)
{
	return thread->name ? xasprintf("%s.%u", thread->name, ++thread->children) : xstrdup("1");
}

void thread_join_image(struct thread *thread, struct image *image, uint32_t slot)
{
	thread->image = image;
	thread->slot = slot;
	thread->tracee.proxy = &image->process.proxy;
	vec_push(&image->threads, thread);
	image->control->slots_used[slot] = true;
	image->control->thread_count = (uint32_t)image->threads.count;
	tracee_write(&thread->tracee, THREAD_FIELD(thread, recording.serial), &thread->serial,
		     sizeof thread->serial);
}

static struct turn *turn_of(const struct image *image)
{
	struct global *global = (struct global *)image->recorder->global.view;

	return image->control->shares_memory ? &global->turn : &image->control->turn;
}

bool thread_has_turn(const struct thread *thread)
{
	return __atomic_load_n(&turn_of(thread->image)->owner, __ATOMIC_SEQ_CST) == thread->serial;
}

static void free_turn(struct turn *turn, uint32_t owner)
{
	if (__atomic_compare_exchange_n(&turn->owner, &owner, TURN_FREE, false, __ATOMIC_SEQ_CST,
					__ATOMIC_SEQ_CST))
		syscall(SYS_futex, &turn->owner, FUTEX_WAKE, 1, NULL, NULL, 0);
}

void thread_release_turn(const struct thread *thread)
{
	struct global *global = (struct global *)thread->image->recorder->global.view;

	/* It may have died between taking the global turn and saying so. */
	free_turn(&global->turn, thread->serial);
	free_turn(turn_of(thread->image), thread->serial);
}

static bool shares_image(const struct thread *thread)
{
	vec_each(other, &thread->image->threads)
		if ((*other)->process_id != thread->process_id)
			return true;
	return false;
}

bool thread_runs_with_others(const struct thread *thread)
{
	return thread->image->shared.shares || shares_image(thread);
}

/* SIGKILL gives no chance to log a point, but the tick count shows how far the thread got. */
static void log_last_tick(struct image *image)
{
	struct record_point *point = image_append(image, RECORD_POINT, POINT_KILLED, sizeof *point);

	point->ticks = control_ticks(image->process.control);
	image->control->in_program = false;
}

void thread_leave_image(struct thread *thread, int status)
{
	struct image *image = thread->image;

	if (!image)
		return;
	vec_each(other, &image->threads)
		if (*other == thread)
			*other = image->threads.items[--image->threads.count];

	/* The thread's own process ends with it, or it would have given up the turn by itself. */
	if (thread_has_turn(thread) && image->control->last_thread == thread->serial) {
		if (image->control->in_program)
			log_last_tick(image);
		if (shares_image(thread)) {
			image_append_value(image, RECORD_THREAD_END, 0);
			image->control->last_thread = 0;
		}
	}
	if (image->control->holder == thread->serial)
		image->control->holder = 0;
	poke_abandon(thread);
	if (thread->death) /* the kernel has written to its robust locks */
		shared_announce(image, 0, UINT64_MAX);
	if (image->control->inspector == thread->serial)
		image->control->inspector = image->control->inspected = 0;
	image->control->slots_used[thread->slot] = false;
	image->control->thread_count = (uint32_t)image->threads.count;
	if (thread_runs_with_others(thread))
		thread_release_turn(thread);
	thread->image = NULL;
	thread->tracee.proxy = NULL;
	if (!image->threads.count)
		image_finish(image, status);
}

/* A recorded thread has made another thread or a process. */
#include "recorder/recorder.h"

#include <linux/sched.h>
#include <string.h>

/* Until it has stopped once, the kernel may still be storing its id. */
static struct stop wait_for_first_stop(struct recorder *recorder, struct thread *child)
{
	vec_each(stop, &recorder->early) {
		if (stop->tid == child->tracee.tid) {
			struct stop first = *stop;

			*stop = recorder->early.items[--recorder->early.count];
			return first;
		}
	}
	return tracee_wait(&child->tracee);
}

static void log_spawn(struct thread *parent, struct thread *child, enum spawn_kind kind,
		      const struct spawn_request *request)
{
	size_t name_size = strlen(child->name) + 1;
	struct user_regs_struct regs;

	tracee_get_regs(&child->tracee, &regs);

	struct record_spawn *record =
		image_append(parent->image, RECORD_SPAWN, kind, sizeof *record + name_size);

	record->serial = child->serial;
	record->image = child->image->id;
	record->stack = request->stack;
	record->fs_base = regs.fs_base;
	record->shares_descriptors = request->flags & CLONE_FILES && kind != SPAWN_FORK;
	memcpy(record->name, child->name, name_size);
	child->started = kind == SPAWN_THREAD ? STARTED_AS_THREAD : STARTED_BY_FORK;
	tracee_write(&child->tracee, THREAD_FIELD(child, recording.fs_base), &regs.fs_base,
		     sizeof regs.fs_base);
}

static struct image *fork_image(struct thread *parent, struct thread *child)
{
	struct image *image = image_create(parent->image->recorder, parent->image, true);

	process_init_fork(&image->process, &child->tracee, &parent->image->process,
			  FAILURE_IS_FATAL);

	struct recording_control *control = image->control = &image->process.control->recording;

	control->image = image->id;
	control->log_used = control->open_run = 0;
	control->last_thread = child->serial;
	control->holder = control->inspector = control->inspected = control->future_locks = 0;
	control->shares_memory = control->must_share = control->checkpoint_due = false;
	control->large_views.count = 0;
	control->turn = (struct turn){ .owner = child->serial };
	memset(control->slots_used, 0, sizeof control->slots_used);
	return image;
}

static void log_id(struct thread *thread, bool stored, uint64_t address)
{
	if (stored)
		image_append_memory(thread, RECORD_WRITE, address, sizeof(int));
}

static void adopt(struct thread *parent, struct thread *child, const struct spawn_request *request)
{
	if (request->flags & CLONE_VM) {
		thread_join_image(child, parent->image, request->slot);
		log_spawn(parent, child, request->flags & CLONE_THREAD ? SPAWN_THREAD : SPAWN_VFORK,
			  request);
	} else {
		thread_join_image(child, fork_image(parent, child), parent->slot);
		shared_fork(parent, child);
		log_spawn(parent, child, SPAWN_FORK, request);
	}
	log_id(child, request->flags & CLONE_CHILD_SETTID, request->child_tid_at);
	log_id(parent, request->flags & CLONE_PARENT_SETTID, request->parent_tid_at);
	log_id(parent, request->flags & CLONE_PIDFD, request->pidfd_at);
}

void spawn_on_stop(struct recorder *recorder, struct thread *parent)
{
	const struct spawn_request request = parent->image->control->spawn;
	pid_t tid = (pid_t)tracee_event_message(&parent->tracee);

	if (!tid || tracee_is_exiting(&parent->tracee))
		return;

	struct thread *child = thread_create(
		recorder, tid, request.flags & CLONE_THREAD ? parent->process_id : tid,
		thread_name_child(parent));
	struct stop first = wait_for_first_stop(recorder, child);

	if (first.kind == STOP_GONE && !child->tracee.dead) {
		thread_destroy(recorder, child); /* its death has been and gone */
	} else {
		child->tracee.owes_group_stop = first.kind == STOP_GROUP;
		adopt(parent, child, &request);
		storm_spare_child(parent, child);
		tracee_resume(&child->tracee, 0);
	}
	parent->image->control->holder = 0; /* it may now wait for the child */
	if (request.flags & CLONE_VFORK)
		thread_release_turn(parent);
	tracee_resume(&parent->tracee, 0);
}

/* The recorder's main loop: waits for stops, and keeps the trace on disk up to date. */
#include "common/base/diag.h"
#include "recorder/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>

enum {
	FLUSH_NANOSECONDS = 250 * 1000 * 1000,
	LINGER_NANOSECONDS = 500 * 1000 * 1000,
};

static void on_gone(struct recorder *recorder, struct thread *thread, int status)
{
	if (thread->tracee.tid == recorder->root) {
		if (recorder->trace_fd < 0) {
			relay_end(status);
			launch_fail(recorder);
		}
		recorder->root = 0;
		recorder->root_status = status;
		recorder->root_ended = recorder_now();
		recorder->incomplete |=
			WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL && !recorder->timed_out;
	}
	thread_leave_image(thread, status);
	thread_destroy(recorder, thread);
}

static void on_stop(struct recorder *recorder, const struct stop *stop)
{
	struct thread *thread = thread_find(recorder, stop->tid);

	if (thread)
		thread->is_paused = false;
	if (stop->kind == STOP_EXEC) {
		exec_on_stop(recorder, stop->tid);
	} else if (!thread && stop->kind == STOP_GONE && stop->tid == recorder->root) {
		recorder->root = 0; /* it went on unrecorded */
		recorder->root_status = stop->status;
	} else if (!thread && stop->kind == STOP_EXITING) {
		tracee_resume(&(struct tracee){ .tid = stop->tid }, 0);
	} else if (!thread) {
		vec_push(&recorder->early, *stop);
	} else if (stop->kind == STOP_HOST) {
		request_on_stop(thread);
	} else if (stop->kind == STOP_GONE) {
		on_gone(recorder, thread, stop->status);
	} else if (stop->kind == STOP_EXITING) {
		death_on_stop(thread);
	} else if (stop->kind == STOP_SIGNAL) {
		signal_on_stop(thread, stop->signal);
	} else if (stop->kind == STOP_SPAWN) {
		spawn_on_stop(recorder, thread);
	} else if (stop->kind == STOP_GROUP) {
		signal_on_group_stop(thread);
		if (stop->tid == recorder->root)
			relay_follow_stop();
	} else {
		tracee_resume(&thread->tracee, 0);
	}
}

static void mention_survivors(struct recorder *recorder)
{
	if (!recorder->root_ended || !recorder->images.count || recorder->has_mentioned_survivors ||
	    recorder->options->linger || recorder_now() - recorder->root_ended < LINGER_NANOSECONDS)
		return;

	const struct thread *thread = recorder->images.items[0]->threads.items[0];
	AUTO_CLOSE int fd = tracee_open_proc(&thread->tracee, O_RDONLY, "comm");
	AUTO_FREE char *name = tracee_read_text(fd, NULL);

	recorder->has_mentioned_survivors = true;
	diag_warn(
		"the program has ended; waiting for %.*s (pid %d)%s, which it started. Ctrl-C ends "
		"them and the trace",
		(int)strcspn(name, "\n"), name, thread->process_id,
		recorder->images.count > 1 ? " and others" : "");
}

static void on_tick(struct recorder *recorder, uint64_t *flushed)
{
	relay_forward(recorder);
	if (recorder->trace_fd < 0)
		return;
	deadline_enforce(recorder);
	death_allow(recorder);
	shared_look_at_touches(recorder);
	checkpoint_plan(recorder);
	if (recorder_now() - *flushed < FLUSH_NANOSECONDS)
		return;
	*flushed = recorder_now();
	vec_each(image, &recorder->images)
		image_flush(*image, true);
	outsiders_look(recorder);
	history_trim(recorder);
	recorder_save_manifest(recorder);
	mention_survivors(recorder);
}

/* A child whose parent was killed in the middle of fork is never reported, and cannot go on. */
static void end_orphans(struct recorder *recorder)
{
	vec_each(stop, &recorder->early)
		if (stop->kind != STOP_GONE)
			kill(stop->tid, SIGKILL);
}

void recorder_supervise(struct recorder *recorder)
{
	uint64_t flushed = recorder_now();

	while (recorder->root || recorder->threads.count) {
		struct stop stop;
		int error = tracee_wait_any(&recorder->family, &stop);

		ENSURE(!error || error == EINTR);
		if (!error)
			on_stop(recorder, &stop);
		if (relay_take_tick())
			on_tick(recorder, &flushed);
	}
	end_orphans(recorder);
	history_trim(recorder);
}

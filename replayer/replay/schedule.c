/* Runs a trace's images, as many at once as the observer allows.
 *
 * No image needs another to be running, so the order is free. A forked child takes its parent's
 * place, and parents go on before new programs start, which keeps few processes alive. */
#include "common/base/diag.h"
#include "common/base/progress.h"
#include "replayer/replay/session.h"

#include <errno.h>

enum {
	USEFUL_JOBS = 8 /* the one supervisor keeps no more than these busy */
};

/* A process that waits for the supervisor leaves its core idle, so one more is worth having. */
unsigned replay_default_jobs(void)
{
	cpu_set_t cores;

	if (sched_getaffinity(0, sizeof cores, &cores))
		return USEFUL_JOBS;
	return CPU_COUNT(&cores) == 1 ? 1 : (unsigned)MIN(CPU_COUNT(&cores) + 1, USEFUL_JOBS);
}

static void run(struct replayed *image)
{
	if (replay_has_had_enough(image->replay)) {
		replayed_destroy(image);
		return;
	}
	vec_push(&image->replay->running, image);
	tracee_resume(&image->tracee, 0);
}

static void start_program(struct replay *replay, uint32_t id)
{
	struct replayed *image = replayed_create(replay, id, NULL);

	if (!image)
		return;
	vec_each(checkpoint, &replay->source->manifest.checkpoints)
		if (checkpoint->stream == id)
			image->id = checkpoint->image;
	if (sandbox_start(image))
		replayed_begin(image, NULL);
	run(image);
}

/* An observer keeps tables for one cache at a time, so a crowded one is left to empty first. */
static void fill_cores(struct replay *replay, size_t *started)
{
	while (replay->running.count < MAX(replay->observer->jobs, 1)) {
		if (replay->paused.count)
			run(replay->paused.items[--replay->paused.count]);
		else if (*started < replay->waiting.count && !replay_has_had_enough(replay) &&
			 !(replay->running.count &&
			   source_cache_is_crowded(replay->source, replay_flavour(replay))))
			start_program(replay, replay->waiting.items[(*started)++]);
		else
			break;
	}
}

static void take_stop(struct replay *replay, const struct stop *stop)
{
	size_t at = 0;

	/* A paused process can only have been killed, and would never report again. */
	vec_each(paused, &replay->paused)
		if ((*paused)->tracee.tid == stop->tid) {
			tracee_note_stop(&(*paused)->tracee, stop);
			divergence_fail(*paused, "the replayed process was killed");
		}
	while (at < replay->running.count && replay->running.items[at]->tracee.tid != stop->tid)
		at++;
	if (at == replay->running.count)
		return;

	struct replayed *image = replay->running.items[at];

	tracee_note_stop(&image->tracee, stop);
	serve_stop(image, stop);
	if (!image->ended && !image->child)
		return;
	replay->running.items[at] = replay->running.items[--replay->running.count];
	if (image->child)
		run(image->child);
	image->child = NULL;
	if (image->ended)
		replayed_destroy(image);
	else
		vec_push(&replay->paused, image);
}

static void run_images(struct replay *replay)
{
	size_t started = 0;

	for (;;) {
		struct stop stop;

		fill_cores(replay, &started);
		if (!replay->running.count || failure_is_set(replay->failure))
			break;
		progress_show("replaying", 0);

		int error = tracee_wait_in_group(replay->group, &stop);

		ENSURE(!error || error == EINTR);
		if (!error)
			take_stop(replay, &stop);
	}
	while (replay->running.count)
		replayed_destroy(replay->running.items[--replay->running.count]);
	while (replay->paused.count)
		replayed_destroy(replay->paused.items[--replay->paused.count]);
}

enum replay_status replay_run(struct replay *replay, const struct replay_observer *observer)
{
	const struct replay_source *source = replay->source;

	replay_reset(replay);
	replay->is_driven = false;
	replay->driven_observer = NULL;
	replay->observer = observer;
	output_order_init(&replay->output, observer->output, observer->context, replay->failure);
	stretches_queue_first(replay);
	run_images(replay);
	output_order_finish(&replay->output);
	if (failure_is_set(replay->failure))
		return REPLAY_FAILED;
	if (!replay->partial && !source->manifest.complete && !replay->window.has_to) {
		diag_warn("%s is partial: the recording did not run to its end", source->path);
		replay->partial = true;
	}
	return replay->partial ? REPLAY_PARTIAL : REPLAY_WHOLE;
}

bool replay_check_processor(struct replay *replay)
{
	const struct replay_observer silent = { .jobs = replay_default_jobs() };

	if (!*replay->source->missing_features)
		return true;
	replay->is_trial = replay->partial = true; /* which keeps warnings for the real run */
	replay_run(replay, &silent);
	replay->is_trial = replay->partial = false;
	replay->observer = NULL;
	return !failure_is_set(replay->failure);
}

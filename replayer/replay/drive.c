/* Drives one image: takes it to a moment, steps it and copies it.
 *
 * It runs at full speed to the moment's tick. From there on the runtime halts before each piece of
 * code, and is given one that cannot pass the moment. */
#include "common/base/progress.h"
#include "common/trace/scan.h"
#include "replayer/replay/session.h"

#include <stdlib.h>

enum {
	STATE_TO_EVENTS = 2 /* from the first stream of a periodic checkpoint to its last */
};

static const struct replay_observer no_observer = { .reads_modules = true };

struct guest_regs replay_regs(const struct replay *replay)
{
	struct guest_regs regs = { 0 };

	process_saved_regs(&replay->driven->process, &replay->driven->tracee, &regs);
	return regs;
}

struct moment replay_now(const struct replay *replay)
{
	const struct control *control = replay->driven->process.control;

	return (struct moment){ .image = replay->driven->id,
				.ticks = control_ticks(control),
				.points = control_points(control),
				.pc = replay_regs(replay).pc };
}

struct replay_view *replay_view(struct replay *replay)
{
	return &replay->driven->view;
}

static enum replay_arrival arrival_of(const struct replay *replay)
{
	return failure_is_set(replay->failure) ? ARRIVAL_FAILED
	       : replay->driven->ended	       ? ARRIVED_AT_END
					       : ARRIVED;
}

/* Runs until the image halts or ends. `step` is the code that it starts with, or 0. */
static enum replay_arrival run_until(struct replay *replay, uint64_t ticks, cache_addr step)
{
	struct replayed *image = replay->driven;

	replay->is_halting = false;
	replay->fault_signal = 0;
	while (arrival_of(replay) == ARRIVED) {
		replayed_control(image)->halt_ticks = replay->route.count ? UINT64_MAX : ticks;
		image->process.control->reply = (int64_t)step.value;
		image->halted = false;
		tracee_resume(&image->tracee, 0);
		while (!image->halted && !image->ended && !image->child) {
			const struct stop stop = tracee_wait(&image->tracee);

			serve_stop(image, &stop);
			progress_show("replaying", 0);
		}
		if (!image->child)
			break;
		replay->driven = image->child;
		replayed_destroy(image);
		image = replay->driven;
	}
	return arrival_of(replay);
}

/* Runs one instruction, and perhaps more of those that follow it below `limit`. */
static enum replay_arrival run_below(struct replay *replay, uint64_t pc, uint64_t limit)
{
	struct replayed *image = replay->driven;

	return run_until(
		replay, 0,
		process_translate_step(&image->process, &image->tracee, GUEST(pc), GUEST(limit)));
}

enum replay_arrival replay_step(struct replay *replay)
{
	const uint64_t pc = replay_regs(replay).pc;

	return arrival_of(replay) == ARRIVED ? run_below(replay, pc, pc + 1) : arrival_of(replay);
}

enum replay_arrival replay_run_to(struct replay *replay, struct moment moment)
{
	enum replay_arrival arrival = arrival_of(replay);

	replay->is_halting = false;
	if (!replay->driven->halted || replay_now(replay).ticks < moment.ticks)
		arrival = run_until(replay, moment.ticks, (cache_addr){ 0 });
	for (struct moment now; arrival == ARRIVED && !replay->is_halting &&
				moment_compare(now = replay_now(replay), moment) < 0;)
		arrival = run_below(replay, now.pc,
				    now.points == moment.points ? moment.pc : UINT64_MAX);
	return arrival;
}

/* A checkpoint does not say how many points came before it at its own tick. So it serves only for
 * later ticks, unless nothing else leads there. */
const struct manifest_checkpoint *replay_checkpoint_before(const struct replay *replay,
							   struct moment moment)
{
	const struct manifest *manifest = &replay->source->manifest;
	const struct manifest_checkpoint *best = NULL;

	vec_each(checkpoint, &manifest->checkpoints)
		if (checkpoint->image == moment.image &&
		    (checkpoint->ticks < moment.ticks || checkpoint->is_first ||
		     checkpoint->stream == checkpoint->image))
			best = checkpoint;
	return best;
}

static const struct manifest_checkpoint *checkpoint_of_stream(const struct manifest *manifest,
							      uint32_t stream)
{
	vec_each(checkpoint, &manifest->checkpoints)
		if (stream ==
		    checkpoint->stream +
			    (checkpoint->stream == checkpoint->image ? 0 : STATE_TO_EVENTS))
			return checkpoint;
	return NULL;
}

/* A fork is reached through its forebears. Fills the route, and returns where that begins. */
static const struct manifest_checkpoint *plan_route(struct replay *replay, uint32_t stream)
{
	const struct replay_source *source = replay->source;
	const struct manifest_checkpoint *start = NULL;

	while (!start) {
		const struct lead lead = scan_for_lead(source->fd, stream);

		if (!lead.records || (!lead.is_fork && !replay->route.count))
			return NULL;
		if (lead.is_fork)
			vec_push(&replay->route, stream);
		stream = lead.stream;
		start = checkpoint_of_stream(&source->manifest, stream);
	}
	return start;
}

static void fail_to_reach(const struct replay *replay, uint32_t image)
{
	failure_set(replay->failure, "%s has nothing that leads to process number %u",
		    replay->source->path, image);
}

static bool start_at(struct replay *replay, const struct manifest_checkpoint *checkpoint,
		     uint32_t image)
{
	replay_reset(replay);
	replay->is_driven = true;
	replay->observer = replay->driven_observer ? replay->driven_observer : &no_observer;
	if (!checkpoint)
		checkpoint = plan_route(replay, image);
	replay->driven = checkpoint ? replayed_create(replay, checkpoint->stream, NULL) : NULL;
	if (!replay->driven) {
		fail_to_reach(replay, image);
		return false;
	}
	replay->driven->id = checkpoint->image;
	if (!sandbox_start(replay->driven))
		return false;
	replayed_begin(replay->driven, NULL);
	return true;
}

/* Leaves the image as one that nobody has observed. */
static void make_plain(struct replayed *image)
{
	const struct replay_observer *observer = image->replay->observer;
	struct replay_control *control = replayed_control(image);

	control->sight = (struct sight){ 0 };
	control->made = (struct entries_made){ 0 };
	control->wants_events = observer->events;
	control->wants_output = observer->output || observer->unordered_output;
	replay_view_tailor(&image->view, 0, NULL);
	feeder_guard_events(image);
}

void replay_observe(struct replay *replay, const struct replay_observer *observer)
{
	struct replayed *image = replay->driven;

	replay->driven_observer = observer;
	if (!image || (observer && observer->events && !(observer->extras & FLAVOUR_FLOW))) {
		replay_reset(replay);
		return;
	}
	if (image->begun && replay->observer->end)
		replay->observer->end(&image->view);
	replay->observer = observer ? observer : &no_observer;
	make_plain(image);
	replayed_begin(image, NULL);
}

static bool is_on_the_way(const struct replay *replay, const struct manifest_checkpoint *checkpoint,
			  struct moment moment)
{
	if (!replay->driven || replay->driven->id != moment.image)
		return false;

	const struct moment now = replay_now(replay);

	return moment_compare(now, moment) <= 0 && (!checkpoint || checkpoint->ticks <= now.ticks);
}

enum replay_arrival replay_go_to(struct replay *replay, struct moment moment)
{
	const struct manifest_checkpoint *checkpoint = replay_checkpoint_before(replay, moment);

	if (failure_is_set(replay->failure) || (!is_on_the_way(replay, checkpoint, moment) &&
						!start_at(replay, checkpoint, moment.image)))
		return ARRIVAL_FAILED;
	replay_run_to(replay, moment);
	if (replay->driven->id != moment.image)
		fail_to_reach(replay, moment.image);
	return arrival_of(replay);
}

static bool copy_image(struct replayed *copy, struct replayed *original)
{
	struct user_regs_struct machine;

	copy->id = original->id;
	copy->first_stream_id = original->first_stream_id;
	copy->halted = original->halted;
	copy->ended = original->ended;
	copy->parent_stream = original->parent_stream;
	copy->parent_records = original->parent_records;
	if (!memory_fork_whole(copy, original))
		return false;
	feeder_copy(copy, original);
	threads_copy(copy, original);
	make_plain(copy);
	tracee_get_regs(&original->tracee, &machine);
	tracee_set_regs(&copy->tracee, &machine);
	return true;
}

struct replay *replay_sibling(struct replay *replay, struct failure *failure)
{
	replay->source->users++;
	return xmemdup(&(struct replay){ .source = replay->source,
					 .failure = failure,
					 .partial = replay->partial },
		       sizeof *replay);
}

struct replay *replay_copy(struct replay *replay, struct failure *failure)
{
	struct replayed *original = replay->driven;
	struct replay *copy = replay_sibling(replay, failure);

	copy->observer = &no_observer;
	copy->is_driven = true;
	copy->driven = replayed_create(copy, original->stream_id, original->parent);
	if (copy->driven && copy_image(copy->driven, original))
		return copy;
	failure_set(failure, "%s has changed while it was being read", copy->source->path);
	replay_close(copy);
	return NULL;
}

void replay_set_regs(struct replay *replay, const struct guest_regs *regs)
{
	struct replayed *image = replay->driven;
	struct user_regs_struct machine;

	tracee_get_regs(&image->tracee, &machine);
	process_enter_runtime(&image->process, &image->tracee, &machine, regs, ENTRY_RESUME);
	replayed_control(image)->made = (struct entries_made){ 0 };
	run_until(replay, 0, (cache_addr){ 0 });
}

/* One that has ended is stopped in the middle of a record, so it starts afresh from its registers.
 */
void replay_detach(struct replay *replay)
{
	const struct guest_regs regs = replay_regs(replay);

	replayed_control(replay->driven)->is_detached = true;
	replay->driven->ended = false;
	replay_set_regs(replay, &regs);
}

int replay_fault(const struct replay *replay)
{
	return replay->fault_signal;
}

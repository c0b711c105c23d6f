/* Looks: how an observer asks for them, and how it is told. */
#include "common/translate/file_units.h"
#include "replayer/replay/session.h"

const char *replay_view_thread(struct replay_view *view)
{
	return threads_current_name(replayed_of_view(view));
}

uint64_t replay_view_fs_base(struct replay_view *view)
{
	struct user_regs_struct machine = { 0 };

	tracee_get_regs(view->tracee, &machine);
	return machine.fs_base;
}

uint32_t replay_view_image(struct replay_view *view)
{
	return replayed_of_view(view)->id;
}

struct sight *replay_view_sight(struct replay_view *view)
{
	return &replayed_control(replayed_of_view(view))->sight;
}

void replay_view_tailor(struct replay_view *view, unsigned extras, const struct code_spots *spots)
{
	struct replayed *image = replayed_of_view(view);

	space_tailor(&image->process.space, replay_flavour(image->replay) | extras, spots);
}

void replay_view_look_after(struct replay_view *view, uint64_t ticks)
{
	struct control *control = replayed_of_view(view)->process.control;
	const uint64_t now = control_ticks(control);

	control->replay.halt_ticks = now + MIN(ticks, UINT64_MAX - now);
}

void replay_view_halt(struct replay_view *view)
{
	struct replayed *image = replayed_of_view(view);

	image->replay->is_halting = true;
	replayed_control(image)->halt_ticks = 0;
}

void replay_forget_spots(struct replay *replay, const struct code_spots *spots)
{
	vec_each(cache, &replay->source->caches)
		file_units_forget_spots(*cache, spots);
}

void looks_tell(struct replayed *image, const struct event_look *event, bool is_stopped)
{
	const struct replay_observer *observer = image->replay->observer;
	struct look look = { .event = *event };
	struct guest_regs regs;

	look.moment = replayed_moment(image, &look.event);
	if (!observer->look || look.event.kind >= LOOK_KINDS)
		return;
	if (is_stopped) {
		process_saved_regs(&image->process, &image->tracee, &regs);
		look.regs = &regs;
	}
	observer->look(observer->look_context, &image->view, &look);
}

/* Deals with the stops of a replayed process. */
#include "common/base/names.h"
#include "replayer/replay/session.h"
#include <errno.h>

static bool is_events_guard(const struct replayed *image, const siginfo_t *info,
			    const struct user_regs_struct *machine)
{
	const uint64_t end = replayed_control(image)->events_end;
	const uint64_t reach = sizeof(struct event_position); /* of a store, beyond the cursor */

	return info->si_signo == SIGSEGV && (uint64_t)info->si_addr - end <= reach &&
	       end - machine->rcx <= reach && cache_contains(machine->rip);
}

static void on_signal(struct replayed *image)
{
	struct user_regs_struct machine;
	struct guest_regs regs;
	siginfo_t info;

	tracee_get_siginfo(&image->tracee, &info);
	if (!siginfo_is_fault(&info))
		return; /* from the terminal, say */
	tracee_get_regs(&image->tracee, &machine);
	if (is_events_guard(image, &info, &machine)) {
		feeder_swap_events(image);
		machine.rcx = image->process.control->events_cursor;
		tracee_set_regs(&image->tracee, &machine);
		return;
	}
	image->fault = info;
	if (replayed_control(image)->is_detached) {
		image->replay->fault_signal = info.si_signo;
		replay_view_halt(&image->view);
	}
	if (!process_fault_regs(&image->process, &machine, &regs))
		divergence_fail(image, "the trace refers to memory at %p that is not there (%s)",
				info.si_addr, signal_name(info.si_signo).text);
	else
		process_enter_runtime(&image->process, &image->tracee, &machine, &regs,
				      ENTRY_FAULT);
}

static void look_at_time(struct replayed *image)
{
	replayed_control(image)->halt_ticks = UINT64_MAX;
	looks_tell(image,
		   &(struct event_look){ .kind = LOOK_TIME,
					 .ticks = control_ticks(image->process.control) },
		   true);
	image->process.control->reply = 0;
}

static void print_for_copy(struct replayed *image)
{
	struct control *control = image->process.control;
	const struct record_output output = { .head.detail = (uint16_t)control->request_args[0],
					      .address = control->request_args[1],
					      .size = control->request_args[2] };

	control->reply = action_pass_output(image, &output) ? (int64_t)output.size : -EFAULT;
}

static void answer(struct replayed *image, uint32_t request)
{
	const struct control *control = image->process.control;

	if (request == HOST_TRANSLATE || request == HOST_CODE_CHANGED)
		process_serve_code(&image->process, &image->tracee);
	else if (request == HOST_RECORD)
		action_on_record(image);
	else if (request == HOST_HALT && image->replay->is_driven)
		image->halted = true;
	else if (request == HOST_HALT)
		look_at_time(image);
	else if (request == HOST_PRINT && control->replay.is_detached)
		print_for_copy(image);
	else if (request == HOST_LOOK)
		looks_tell(image, &control->replay.look, true);
	else
		divergence_fail(image, "the program has overwritten calltrace's memory");
}

static void on_request(struct replayed *image)
{
	const struct control *control = image->process.control;
	const uint32_t request = control->request;

	if (request == HOST_EVENTS) {
		feeder_swap_events(image);
	} else if (request == HOST_LOG) {
		feeder_refill(image);
	} else if (request == HOST_DIVERGED) {
		divergence_report(image, (enum divergence)control->request_args[0],
				  control->request_args[1]);
	} else {
		feeder_catch_up(image);
		answer(image, request);
	}
}

/* A translation may drop code that events still refer to. */
static void catch_up(void *image)
{
	feeder_catch_up(image);
}

void serve_stop(struct replayed *image, const struct stop *stop)
{
	const bool translates =
		stop->kind == STOP_HOST && image->process.control->request == HOST_TRANSLATE;

	if (stop->kind == STOP_GONE || stop->kind == STOP_SPAWN)
		divergence_fail(image, "the replayed process was killed, or did what it may not");
	else if (stop->kind == STOP_HOST)
		on_request(image);
	else if (stop->kind == STOP_SIGNAL)
		on_signal(image);
	image->ended |= replay_has_had_enough(image->replay);
	if (image->ended || image->child || image->halted)
		return;
	tracee_resume(&image->tracee, 0);
	feeder_follow_up(image);
	if (translates && image->replay->running.count <= 1) /* else the others need the cores */
		hotline_serve(&image->source->hotline, &image->process, &image->tracee, catch_up,
			      image);
}

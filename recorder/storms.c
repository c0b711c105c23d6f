/* A signal that comes again as soon as its handler has returned, as a fast timer's does, would
 * leave the program no time to run: delivering it takes far longer here than natively. So the
 * thread is muffled: the kernel keeps that signal pending for a while, as it does during a handler.
 */
#include "recorder/recorder.h"

enum {
	STORM_LENGTH = 3, /* signals in a row that left less time than they took */
	RESPITE_PER_COST = 4,
	RESPITE_MAX = 2 * 1000 * 1000, /* nanoseconds */
	FIRST_QUEUED_SIGNAL = 32,
};

static bool is_from_timer(const siginfo_t *info)
{
	const int number = info->si_signo;

	return info->si_code == SI_TIMER ||
	       (info->si_code == SI_KERNEL &&
		(number == SIGALRM || number == SIGVTALRM || number == SIGPROF));
}

/* Not one that the program has caused, nor one of a queue that it may expect to be empty by now. */
static bool could_come_later(const struct thread *thread, const siginfo_t *info)
{
	return is_from_timer(info) ||
	       (info->si_signo < FIRST_QUEUED_SIGNAL && info->si_code <= SI_USER &&
		info->si_pid != thread->process_id);
}

static void tell_runtime(struct thread *thread, struct muffling muffling)
{
	tracee_write(&thread->tracee, THREAD_FIELD(thread, recording.muffling), &muffling,
		     sizeof muffling);
}

void storm_note_signal(struct thread *thread, const siginfo_t *info)
{
	struct storm *storm = &thread->storm;
	const uint64_t now = recorder_now();

	if (!could_come_later(thread, info) || now - storm->calm_since > storm->cost)
		*storm = (struct storm){ .muffled = storm->muffled };
	storm->arrival = now;
	if (!could_come_later(thread, info))
		return;
	storm->length++;
	storm->signals |= signal_bit(info->si_signo);
	storm->has_sender |= !is_from_timer(info);
}

void storm_note_delivery(struct thread *thread)
{
	struct storm *storm = &thread->storm;

	storm->calm_since = recorder_now();
	storm->cost = MIN(storm->calm_since - storm->arrival, RESPITE_MAX);
	if (storm->length < STORM_LENGTH || thread->held.count || storm->muffled)
		return;

	const uint64_t mask = tracee_get_sigmask(&thread->tracee);

	storm->muffled = storm->signals & ~mask;
	if (!storm->muffled)
		return;
	tracee_set_sigmask(&thread->tracee, mask | storm->muffled);
	tell_runtime(thread,
		     (struct muffling){ storm->calm_since +
						MIN(RESPITE_PER_COST * storm->cost, RESPITE_MAX),
					.ends_at_any_call = storm->has_sender });
}

void storm_unmuffle(struct thread *thread)
{
	struct storm *storm = &thread->storm;

	if (!storm->muffled)
		return;
	tracee_set_sigmask(&thread->tracee, tracee_get_sigmask(&thread->tracee) & ~storm->muffled);
	tell_runtime(thread, (struct muffling){ 0 });
	storm->muffled = 0;
	storm->calm_since = recorder_now();
}

void storm_spare_child(const struct thread *parent, struct thread *child)
{
	child->storm.muffled = parent->storm.muffled;
	storm_unmuffle(child);
}

bool storm_take_call(struct thread *thread)
{
	struct user_regs_struct machine;
	struct muffling muffling;

	if (!thread->storm.muffled)
		return false;
	tracee_get_regs(&thread->tracee, &machine);
	if (machine.rip != thread->image->process.symbols->gate_return)
		return false;
	tracee_read(&thread->tracee, THREAD_FIELD(thread, recording.muffling), &muffling,
		    sizeof muffling);
	machine.orig_rax = muffling.call;
	machine.r9 = muffling.last_arg;
	tracee_set_regs(&thread->tracee, &machine);
	storm_unmuffle(thread);
	tracee_resume(&thread->tracee, 0);
	return true;
}

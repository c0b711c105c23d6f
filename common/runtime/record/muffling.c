/* A thread whose storm of signals the supervisor has blocked for a while (recorder/storms.c). That
 * has to end before the program can tell, and before it waits. */
#include "common/runtime/record/record.h"

static bool has_to_do_with_signals(uint64_t number)
{
	switch (number) {
	case __NR_rt_sigaction:
	case __NR_rt_sigprocmask:
	case __NR_rt_sigpending:
	case __NR_rt_sigqueueinfo:
	case __NR_rt_tgsigqueueinfo:
	case __NR_sigaltstack:
	case __NR_kill:
	case __NR_tkill:
	case __NR_tgkill:
	case __NR_pidfd_send_signal:
	case __NR_alarm:
	case __NR_setitimer:
	case __NR_timer_settime:
	case __NR_timer_delete:
	case __NR_execve:
	case __NR_execveat:
		return true;
	default:
		return false;
	}
}

/* The kernel would refuse these while a signal is pending, and start them again for ever. */
static bool spawns(uint64_t number)
{
	return number == __NR_clone || number == __NR_clone3 || number == __NR_fork ||
	       number == __NR_vfork;
}

static bool stays_muffled(const struct muffling *muffling, uint64_t number, const uint64_t *args)
{
	return spawns(number) ||
	       (!muffling->ends_at_any_call && !has_to_do_with_signals(number) &&
		(uint64_t)clock_now() < muffling->until && call_is_brief(number, args));
}

/* Unblocking the signal first would have it delivered in place of the call, time after time. So the
 * thread stops within the call, as if the signal came just as that had begun. */
int64_t muffling_pass_gate(struct runtime_thread *thread, uint64_t number, const uint64_t *args,
			   struct runtime_thread *child)
{
	struct muffling *muffling = &thread->recording.muffling;
	uint64_t stopping[SYSCALL_ARGS];

	if (stays_muffled(muffling, number, args))
		return runtime_gate(thread, number, args, child);
	memcpy(stopping, args, sizeof stopping);
	muffling->call = number;
	muffling->last_arg = args[SYSCALL_ARGS - 1];
	stopping[SYSCALL_ARGS - 1] = HOST_PASSWORD;
	return runtime_gate(thread, HOST_SYSCALL, stopping, child);
}

void muffling_end_if_due(struct runtime_thread *thread)
{
	if ((uint64_t)clock_now() >= thread->recording.muffling.until)
		host_call(HOST_UNMUFFLE, 0, 0, 0);
}

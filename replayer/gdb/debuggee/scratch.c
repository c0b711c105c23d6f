/* The copy that takes a debugger's writes, so that the replay itself stays as it was recorded. */
#include "replayer/gdb/debuggee/private.h"

void debuggee_drop_scratch(struct debuggee *debuggee)
{
	if (debuggee->scratch.replay)
		replay_close(debuggee->scratch.replay);
	failure_deinit(&debuggee->scratch.failure);
	debuggee->scratch = (struct scratch){ 0 };
}

static bool make_scratch(struct debuggee *debuggee)
{
	struct scratch *scratch = &debuggee->scratch;

	if (scratch->replay)
		return true;
	failure_deinit(&scratch->failure);
	scratch->replay = replay_copy(debuggee->replay, &scratch->failure);
	if (!scratch->replay)
		return false;
	replay_observe(scratch->replay, &debuggee->observer);
	replay_detach(scratch->replay);
	return true;
}

bool debuggee_write(struct debuggee *debuggee, uint64_t address, const void *bytes, size_t size)
{
	if (!size)
		return true;
	return address < USER_SPACE_END && make_scratch(debuggee) &&
	       replay_write(debuggee->scratch.replay, address, bytes, size);
}

bool scratch_has_left_trace(const struct debuggee *debuggee)
{
	const struct scratch *scratch = &debuggee->scratch;
	struct thread_state recorded;

	if (!threads_recorded_state(debuggee, scratch->thread, &recorded))
		return false;

	const struct guest_regs regs = replay_regs(scratch->replay);

	return regs.pc != recorded.regs.pc || regs.gpr[GPR_RSP] != recorded.regs.gpr[GPR_RSP];
}

bool debuggee_has_finished_call(const struct debuggee *debuggee)
{
	return debuggee->scratch.has_run && !scratch_has_left_trace(debuggee);
}

/* The copy runs one thread, which takes on the registers of whichever is written to. */
bool debuggee_set_thread_state(struct debuggee *debuggee, thread_number thread,
			       const struct thread_state *state)
{
	struct scratch *scratch = &debuggee->scratch;
	struct user_regs_struct machine;

	if ((thread != scratch->thread && scratch_has_left_trace(debuggee)) ||
	    !make_scratch(debuggee))
		return false;

	struct tracee *tracee = replay_view(scratch->replay)->tracee;

	if (!tracee_set_xstate(tracee, state->xstate, sizeof state->xstate))
		return false;
	tracee_get_regs(tracee, &machine);
	machine.fs_base = state->fs_base;
	machine.gs_base = state->gs_base;
	tracee_set_regs(tracee, &machine);
	replay_set_regs(scratch->replay, &state->regs);
	scratch->thread = thread;
	return true;
}

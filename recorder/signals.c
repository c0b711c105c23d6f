/* Signals. One arrives wherever the thread happens to be, so it is held back until the runtime has
 * logged a point. Then the program's own registers are put in place, the kernel builds the frame,
 * and the frame is logged. */
#include "common/base/diag.h"
#include "common/base/names.h"
#include "recorder/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A signal that nothing uses. It gets a thread into the stop at which any other can be given. */
#define CARRIER SIGSTKFLT

/* Held in place of a signal by a thread that has a stop to catch up on. */
#define PAUSE 0

enum {
	/* In the kernel's signal frame, which starts with the return address. */
	FRAME_FPSTATE_AT = 232,
	FRAME_MASK_AT = 304,
	FPSTATE_MAGIC_AT = 464,
	FPSTATE_MAGIC = 0x46505853,
	FPSTATE_LEGACY_SIZE = 512,
};

enum disposition {
	HANDLED,
	FATAL,
	IGNORED,
	STOPS,
};

struct signal_state {
	uint64_t blocked, ignored, caught;
};

static uint64_t fault_signals(void)
{
	return signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGILL) | signal_bit(SIGFPE) |
	       signal_bit(SIGTRAP) | signal_bit(SIGSYS);
}

static uint64_t status_field(const char *status, const char *name)
{
	const char *line = strstr(status, name);

	return line ? strtoull(line + strlen(name), NULL, 16) : 0;
}

static struct signal_state read_state(const struct thread *thread)
{
	AUTO_CLOSE int fd = tracee_open_proc(&thread->tracee, O_RDONLY, "status");
	AUTO_FREE char *status = tracee_read_text(fd, NULL);

	return (struct signal_state){ status_field(status, "\nSigBlk:"),
				      status_field(status, "\nSigIgn:"),
				      status_field(status, "\nSigCgt:") };
}

static enum disposition disposition_of(const struct signal_state *state, int number)
{
	if (number == PAUSE)
		return STOPS;
	if (state->caught & signal_bit(number))
		return HANDLED;
	if (state->ignored & signal_bit(number) || number == SIGCHLD || number == SIGCONT ||
	    number == SIGURG || number == SIGWINCH)
		return IGNORED;
	return number == SIGSTOP || number == SIGTSTP || number == SIGTTIN || number == SIGTTOU
		       ? STOPS
		       : FATAL;
}

static void set_pending(struct thread *thread, uint32_t pending)
{
	tracee_write(&thread->tracee, THREAD_FIELD(thread, signal_pending), &pending,
		     sizeof pending);
}

/* Further signals stay with the kernel, in their order. Faults cannot be blocked: the kernel
 * would reset their handlers. */
static void block_others(struct thread *thread, uint64_t active_mask)
{
	thread->own_mask = tracee_get_sigmask(&thread->tracee);
	thread->active_mask = active_mask;
	tracee_set_sigmask(&thread->tracee, active_mask | ~fault_signals());
	set_pending(thread, true);
}

/* A fault goes first, since it belongs to the point that is about to be logged. */
static void hold(struct thread *thread, const siginfo_t *info, uint64_t active_mask, bool first)
{
	active_mask &= ~thread->storm.muffled;
	storm_unmuffle(thread);
	storm_note_signal(thread, info);
	if (!thread->held.count)
		block_others(thread, active_mask);
	vec_push(&thread->held, *info);
	if (first) {
		memmove(thread->held.items + 1, thread->held.items,
			(thread->held.count - 1) * sizeof *info);
		thread->held.items[0] = *info;
	}
}

/* Makes the next tick enter the runtime. A lane's count that is in rcx would be stored back. */
static void hasten(struct thread *thread, const struct user_regs_struct *machine)
{
	struct control *control = thread->image->process.control;

	for (unsigned lane = 0; lane < TICK_LANES; lane++)
		if ((int32_t)control->lanes.each[lane] <= 0 ||
		    machine->rcx - control->lanes.each[lane] + 1 <= 1)
			return;
	control_grant_ticks(control, 1);
}

static void steer_to_safe_point(struct thread *thread, struct user_regs_struct *machine)
{
	const struct runtime_symbols *symbols = thread->image->process.symbols;

	if (cache_contains(machine->rip)) {
		hasten(thread, machine);
	} else if (machine->rip >= symbols->gate_check && machine->rip <= symbols->gate_return) {
		/* An interrupted call keeps its restart code, which delivery acts on. */
		if (machine->rip != symbols->gate_return)
			machine->rip = symbols->gate_check;
		machine->orig_rax = UINT64_MAX;
		tracee_set_regs(&thread->tracee, machine);
	}
}

static void on_fault(struct thread *thread, siginfo_t *info, const struct user_regs_struct *machine)
{
	struct guest_regs regs;

	if (!process_fault_regs(&thread->image->process, machine, &regs))
		diag_fail("internal error: %s in calltrace's runtime, at %#llx for address %p, in "
			  "thread %s",
			  signal_name(info->si_signo).text, machine->rip, info->si_addr,
			  thread->name);
	if ((uint64_t)info->si_addr == machine->rip)
		info->si_addr = (void *)regs.pc;
	hold(thread, info, tracee_get_sigmask(&thread->tracee), true);
	process_enter_runtime(&thread->image->process, &thread->tracee, machine, &regs,
			      ENTRY_FAULT);
}

/* The kernel sends this when a signal frame is bad, by which time the runtime is running. */
static bool is_bad_frame(const siginfo_t *info, const struct user_regs_struct *machine)
{
	return info->si_code == SI_KERNEL && machine->rip - REGION_BASE < RUNTIME_DATA_AT;
}

void signal_on_stop(struct thread *thread, int number)
{
	struct user_regs_struct machine;
	siginfo_t info;

	tracee_get_siginfo(&thread->tracee, &info);
	tracee_get_regs(&thread->tracee, &machine);
	if (thread->tracee.dead)
		return;
	relay_note(&info);
	if (!thread->image) {
		tracee_resume(&thread->tracee, number);
		return;
	}
	if (siginfo_is_fault(&info) && !is_bad_frame(&info, &machine)) {
		on_fault(thread, &info, &machine);
		tracee_resume(&thread->tracee, 0);
		return;
	}

	struct signal_state state = read_state(thread);
	enum disposition disposition = disposition_of(&state, number);

	if (disposition == IGNORED)
		tracee_write(&thread->tracee, THREAD_FIELD(thread, recording.ignored_signal),
			     &(bool){ true }, sizeof(bool));
	if (disposition == HANDLED || disposition == FATAL) {
		hold(thread, &info, state.blocked, false);
		steer_to_safe_point(thread, &machine);
		number = 0;
	}
	tracee_resume(&thread->tracee, number);
}

/* A thread must not stop with a turn that other processes need. It runs on to a safe point, as if
 * it held a signal, and stops there. */
void signal_on_group_stop(struct thread *thread)
{
	const siginfo_t pause = { .si_signo = PAUSE };
	struct user_regs_struct machine;

	if (!thread->image || !thread_has_turn(thread) || !thread_runs_with_others(thread)) {
		thread->is_paused = true;
		tracee_listen(&thread->tracee);
		return;
	}
	tracee_get_regs(&thread->tracee, &machine);
	hold(thread, &pause, read_state(thread).blocked, false);
	steer_to_safe_point(thread, &machine);
	tracee_resume(&thread->tracee, 0);
}

/* The kernel reports the stop again. */
void signal_move_stop(struct image *image)
{
	vec_each(thread, &image->threads) {
		if ((*thread)->is_paused && thread_has_turn(*thread)) {
			(*thread)->is_paused = false;
			tracee_interrupt(&(*thread)->tracee);
		}
	}
}

/* Returns false if the thread died on the way. */
static bool reach_delivery_stop(struct thread *thread)
{
	tracee_set_sigmask(&thread->tracee, ~signal_bit(CARRIER));
	syscall(SYS_tgkill, thread->process_id, thread->tracee.tid, CARRIER);

	struct stop stop = tracee_run(&thread->tracee, 0);

	ENSURE(stop.kind == STOP_GONE || (stop.kind == STOP_SIGNAL && stop.signal == CARRIER));
	return stop.kind != STOP_GONE;
}

static void log_signal(struct thread *thread, const siginfo_t *info, enum signal_effect effect)
{
	struct record_signal *record =
		image_append(thread->image, RECORD_SIGNAL, effect, sizeof *record);

	record->number = info->si_signo;
	record->code = info->si_code;
}

static void log_frame(struct thread *thread, uint64_t frame)
{
	struct tracee *tracee = &thread->tracee;
	uint32_t extension[2];
	uint64_t fpstate;

	if (thread->own_mask != thread->active_mask)
		tracee_write(tracee, GUEST(frame + FRAME_MASK_AT), &thread->own_mask,
			     sizeof(uint64_t));
	if (!tracee_read(tracee, GUEST(frame + FRAME_FPSTATE_AT), &fpstate, sizeof fpstate))
		return;
	tracee_read(tracee, GUEST(fpstate + FPSTATE_MAGIC_AT), extension, sizeof extension);
	image_append_memory(
		thread, RECORD_WRITE, frame,
		fpstate - frame +
			(extension[0] == FPSTATE_MAGIC ? extension[1] : FPSTATE_LEGACY_SIZE));
}

/* Logs the registers as the program's, and lets the runtime take it from there. */
static void go_on_from(struct thread *thread, const struct user_regs_struct *machine,
		       enum registers_cause cause)
{
	struct guest_regs regs;

	image_append_registers(thread, cause, machine);
	if (thread->held.count)
		block_others(thread, tracee_get_sigmask(&thread->tracee));
	else
		set_pending(thread, false);
	regs_from_machine(&regs, machine);
	process_enter_runtime(&thread->image->process, &thread->tracee, machine, &regs,
			      ENTRY_RESUME);
}

static bool is_restart_code(uint64_t result)
{
	return (int64_t)result <= RESTART_IF_ASKED && (int64_t)result >= RESTART_BLOCK;
}

/* It is no longer handled, or is blocked by now, in which case the kernel queues it again. */
static void pass_over(struct thread *thread, struct user_regs_struct *machine, uint64_t call,
		      int number)
{
	if (call != NO_CALL && is_restart_code(machine->rax)) {
		machine->rax = call;
		machine->rip -= SYSCALL_INSN_LENGTH;
	}
	tracee_set_sigmask(&thread->tracee, thread->own_mask);
	go_on_from(thread, machine, REGISTERS_SET);
	if (number == PAUSE) {
		thread_release_turn(thread);
		thread->tracee.owes_group_stop = true;
	}
	tracee_resume(&thread->tracee, number);
}

/* The thread is about to receive `info`, with the program's registers. */
static void run_handler(struct thread *thread, siginfo_t *info)
{
	struct tracee *tracee = &thread->tracee;
	struct user_regs_struct machine;

	for (;;) {
		struct stop stop = tracee_enter_handler(tracee, info->si_signo);

		if (stop.kind == STOP_GONE)
			return;
		ENSURE(stop.kind == STOP_SIGNAL);
		if (stop.signal == SIGTRAP)
			break;

		/* There was no room for the frame, so SIGSEGV comes instead. */
		struct signal_state state = read_state(thread);

		tracee_get_siginfo(tracee, info);
		if (disposition_of(&state, stop.signal) != HANDLED) {
			log_signal(thread, info, SIGNAL_FATAL);
			tracee_resume(tracee, stop.signal);
			return;
		}
	}
	tracee_get_regs(tracee, &machine);
	log_signal(thread, info, SIGNAL_HANDLED);
	log_frame(thread, machine.rsp);
	go_on_from(thread, &machine, REGISTERS_SET);
	storm_note_delivery(thread);
	tracee_resume(tracee, 0);
}

void signal_deliver(struct thread *thread, uint64_t call)
{
	struct tracee *tracee = &thread->tracee;
	struct user_regs_struct machine;
	struct guest_regs regs;

	ENSURE(thread->held.count);

	siginfo_t info = thread->held.items[0];
	struct signal_state state = read_state(thread);
	enum disposition disposition = disposition_of(&state, info.si_signo);

	memmove(thread->held.items, thread->held.items + 1, --thread->held.count * sizeof info);
	if (!reach_delivery_stop(thread))
		return;
	process_saved_regs(&thread->image->process, tracee, &regs);
	tracee_get_regs(tracee, &machine);
	regs_to_machine(&regs, &machine);
	if (info.si_signo == SIGSYS && info.si_code > 0)
		info.si_call_addr = (void *)regs.pc;
	tracee_set_siginfo(tracee, &info);
	if (disposition > FATAL || thread->active_mask & signal_bit(info.si_signo)) {
		pass_over(thread, &machine, call, info.si_signo);
		return;
	}
	machine.orig_rax = call;
	tracee_set_regs(tracee, &machine);
	tracee_set_sigmask(tracee, thread->active_mask);
	if (disposition == HANDLED) {
		run_handler(thread, &info);
	} else {
		log_signal(thread, &info, SIGNAL_FATAL);
		tracee_resume(tracee, info.si_signo);
	}
}

/* The stop at HOST_SYSCALL is turned into the call itself, so no signal can come in between. */
void signal_return(struct thread *thread)
{
	struct tracee *tracee = &thread->tracee;
	struct user_regs_struct machine;
	struct guest_regs regs;

	if (thread->held.count) {
		tracee_resume(tracee, 0);
		return;
	}
	storm_unmuffle(thread);
	process_saved_regs(&thread->image->process, tracee, &regs);
	tracee_get_regs(tracee, &machine);
	machine.orig_rax = SYS_rt_sigreturn;
	machine.rsp = regs.gpr[GPR_RSP];
	tracee_set_regs(tracee, &machine);

	struct stop stop = tracee_finish_syscall(tracee);

	if (stop.kind == STOP_GONE)
		return;
	ENSURE(stop.kind == STOP_SYSCALL);
	tracee_get_regs(tracee, &machine);
	go_on_from(thread, &machine, REGISTERS_SIGNAL_RETURN);
	storm_note_delivery(thread);
	tracee_resume(tracee, 0);
}

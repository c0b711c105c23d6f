/* A stopped tracee's registers and signal state. */
#include "common/base/alloc.h"
#include "common/base/macros.h"
#include "common/tracee/tracee.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

enum {
	FXSAVE_SIZE = 512,
	XSTATE_SOFTWARE_AT = 464, /* the kernel's own notes, up to FXSAVE_SIZE */
	XSTATE_PKRU_BIT = 9,
	XSTATE_X87_AND_SSE = 3,
};

static bool request(struct tracee *tracee, enum __ptrace_request what, uint64_t address,
		    const void *data)
{
	if (!tracee->dead && !ptrace(what, tracee->tid, address, data))
		return true;
	tracee->dead |= errno == ESRCH;
	return false;
}

static void get(struct tracee *tracee, enum __ptrace_request what, uint64_t address, void *to,
		size_t size)
{
	memset(to, 0, size);
	request(tracee, what, address, to);
}

uint64_t tracee_event_message(struct tracee *tracee)
{
	uint64_t message;

	get(tracee, PTRACE_GETEVENTMSG, 0, &message, sizeof message);
	return message;
}

void tracee_get_regs(struct tracee *tracee, struct user_regs_struct *regs)
{
	get(tracee, PTRACE_GETREGS, 0, regs, sizeof *regs);
}

void tracee_set_regs(struct tracee *tracee, const struct user_regs_struct *regs)
{
	request(tracee, PTRACE_SETREGS, 0, regs);
}

void tracee_get_siginfo(struct tracee *tracee, siginfo_t *info)
{
	get(tracee, PTRACE_GETSIGINFO, 0, info, sizeof *info);
}

void tracee_set_siginfo(struct tracee *tracee, const siginfo_t *info)
{
	request(tracee, PTRACE_SETSIGINFO, 0, info);
}

uint64_t tracee_get_sigmask(struct tracee *tracee)
{
	uint64_t mask;

	get(tracee, PTRACE_GETSIGMASK, sizeof mask, &mask, sizeof mask);
	return mask;
}

void tracee_set_sigmask(struct tracee *tracee, uint64_t mask)
{
	request(tracee, PTRACE_SETSIGMASK, sizeof mask, &mask);
}

/* The size of this machine's state, or 0 if it has no XSAVE. */
static size_t get_whole_xstate(struct tracee *tracee, uint8_t state[XSTATE_MAX])
{
	struct iovec buffer = { state, XSTATE_MAX };

	return request(tracee, PTRACE_GETREGSET, NT_X86_XSTATE, &buffer) ? buffer.iov_len : 0;
}

size_t xstate_tidy(uint8_t state[XSTATE_MAX], size_t size)
{
	const size_t least = FXSAVE_SIZE + sizeof(uint64_t);
	uint64_t present;

	/* Protection keys are refused, and processors disagree about where their state goes. */
	memcpy(&present, state + FXSAVE_SIZE, sizeof present);
	present &= ~(1UL << XSTATE_PKRU_BIT);
	if (!__builtin_cpu_supports("avx"))
		present |= XSTATE_X87_AND_SSE; /* it may be FXSAVE's, which has no such bits */
	memcpy(state + FXSAVE_SIZE, &present, sizeof present);
	memset(state + XSTATE_SOFTWARE_AT, 0, FXSAVE_SIZE - XSTATE_SOFTWARE_AT);
	while (size > least && !state[size - 1])
		size--;
	return MAX(size, least);
}

size_t tracee_get_xstate(struct tracee *tracee, uint8_t state[XSTATE_MAX])
{
	size_t size = get_whole_xstate(tracee, state);

	if (!size)
		get(tracee, PTRACE_GETFPREGS, 0, state, FXSAVE_SIZE + sizeof(uint64_t));
	return xstate_tidy(state, size);
}

bool tracee_set_xstate(struct tracee *tracee, const uint8_t *state, size_t size)
{
	static _Thread_local size_t machine_size;
	uint8_t whole[XSTATE_MAX];

	if (!machine_size)
		machine_size = get_whole_xstate(tracee, whole);

	struct iovec buffer = { whole, machine_size };

	memset(whole, 0, MAX(machine_size, FXSAVE_SIZE));
	memcpy(whole, state, MIN(size, sizeof whole));
	return machine_size ? request(tracee, PTRACE_SETREGSET, NT_X86_XSTATE, &buffer)
			    : request(tracee, PTRACE_SETFPREGS, 0, whole);
}

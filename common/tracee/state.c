/* A stopped tracee's registers, signal state and memory, and its files under /proc. */
#include "common/base/alloc.h"
#include "common/base/macros.h"
#include "common/tracee/tracee.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
	FXSAVE_SIZE = 512,
	XSTATE_SOFTWARE_AT = 464, /* the kernel's own notes, up to FXSAVE_SIZE */
	XSTATE_PKRU_BIT = 9,
	XSTATE_X87_AND_SSE = 3,
	PROC_PATH_MAX = 96,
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

static size_t peek_permitted(const struct tracee *tracee, guest_addr from, void *to, size_t size)
{
	const struct iovec local = { to, size }, remote = { (void *)from.value, size };
	ssize_t got = process_vm_readv(tracee->tid, &local, 1, &remote, 1, 0);

	return got < 0 ? 0 : (size_t)got;
}

size_t tracee_peek_forced(struct tracee *tracee, guest_addr from, void *to, size_t size)
{
	AUTO_CLOSE int fd = tracee_open_proc(tracee, O_RDONLY, "mem");
	ssize_t got = pread(fd, to, size, (off_t)from.value);

	return got < 0 ? 0 : (size_t)got;
}

/* Code may be mapped for execution only. */
size_t tracee_peek(struct tracee *tracee, guest_addr from, void *to, size_t size)
{
	size_t got = peek_permitted(tracee, from, to, size);

	return got ? got : tracee_peek_forced(tracee, from, to, size);
}

bool tracee_read(struct tracee *tracee, guest_addr from, void *to, size_t size)
{
	size_t got = peek_permitted(tracee, from, to, size);

	memset((char *)to + got, 0, size - got);
	return got == size;
}

bool tracee_write(struct tracee *tracee, guest_addr to, const void *from, size_t size)
{
	const struct iovec local = { (void *)from, size }, remote = { (void *)to.value, size };

	return process_vm_writev(tracee->tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

bool tracee_write_forced(struct tracee *tracee, guest_addr to, const void *from, size_t size)
{
	AUTO_CLOSE int fd = tracee_open_proc(tracee, O_WRONLY, "mem");

	return pwrite(fd, from, size, (off_t)to.value) == (ssize_t)size;
}

__attribute__((format(printf, 3, 0))) static void
format_proc_path(char *path, const struct tracee *tracee, const char *format, va_list args)
{
	int length = snprintf(path, PROC_PATH_MAX, "/proc/%d/", tracee->tid);

	vsnprintf(path + length, PATH_MAX, format, args);
}

int tracee_open_proc(const struct tracee *tracee, int flags, const char *format, ...)
{
	char path[PROC_PATH_MAX + PATH_MAX];
	va_list args;

	va_start(args, format);
	format_proc_path(path, tracee, format, args);
	va_end(args);
	return open(path, flags | O_CLOEXEC);
}

char *tracee_read_link(const struct tracee *tracee, const char *format, ...)
{
	char path[PROC_PATH_MAX + PATH_MAX], target[PATH_MAX];
	va_list args;

	va_start(args, format);
	format_proc_path(path, tracee, format, args);
	va_end(args);

	ssize_t length = readlink(path, target, sizeof target - 1);

	if (length < 0)
		return NULL;
	target[length] = '\0';
	return xstrdup(target);
}

char *tracee_read_text(int fd, size_t *size)
{
	VEC(char) text = { 0 };
	ssize_t got;

	do {
		vec_reserve(&text, text.count + 2 * PAGE_BYTES);
		got = read(fd, text.items + text.count, text.capacity - text.count - 1);
		text.count += got > 0 ? (size_t)got : 0;
	} while (got > 0 || (got < 0 && errno == EINTR));
	text.items[text.count] = '\0';
	if (size)
		*size = text.count;
	return text.items;
}

/* One traced thread: its stops, registers and memory.
 *
 * A tracee can be killed at any time. From then on these functions do nothing, reads give zeros,
 * and its death is still reported to whoever waits. */
#pragma once

#include "common/base/address.h"
#include "common/base/alloc.h"
#include "common/x86/registers.h"

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>
#include <sys/user.h>

struct tracee;
struct tracee_family;

/* Other ways into a tracee, for when it has changed its user and we lack CAP_SYS_PTRACE. */
struct tracee_proxy {
	int memory; /* its /proc/PID/mem, which stays usable once it is open; or -1 */
	/* Has the tracee itself open a file of its folder in /proc. Returns -1 on failure. */
	int (*open)(struct tracee_proxy *proxy, struct tracee *tracee, const char *name, int flags);
};

struct tracee {
	pid_t tid;
	struct tracee_family
		*family; /* NULL for a process of one thread, which is waited for alone */
	struct tracee_proxy *proxy; /* or NULL */
	bool can_make_calls; /* for the proxy: until it is resumed, it can be made to run ours */
	bool dead;
	bool reaped; /* it has no family and its death has been reported, so its id is free again */
	bool owes_group_stop; /* one was put off while the supervisor needed the thread to run */
};

enum stop_kind {
	STOP_HOST,   /* the runtime has a request: tracee_resume */
	STOP_SIGNAL, /* about to receive `signal`: tracee_resume with it, or with 0 to drop it */
	STOP_GROUP,  /* job control stopped it: tracee_listen */
	STOP_TRAP,   /* it is new, was interrupted, or was continued: tracee_resume */
	STOP_SPAWN,  /* it made a thread or process, whose id is the event message: tracee_resume */
	STOP_EXEC,   /* the event message is its former id: tracee_resume */
	STOP_SYSCALL, /* the call that tracee_finish_syscall waited for has ended */
	STOP_EXITING, /* it is about to end, and tracee_stop_at_exit was called: tracee_resume */
	STOP_GONE,    /* it has exited or been killed; `status` is the wait status */
};

struct stop {
	pid_t tid;
	enum stop_kind kind;
	int signal, status;
};

/* All the children of a supervisor that has no others. They must be waited for together, since the
 * kernel reports a killed leader only after its other threads. All zeros is a new one. */
struct tracee_family {
	VEC(struct stop) postponed; /* stops that came while another tracee was waited for */
};

/* Attaches to the child `tid`, and to all that it starts. They die if we do. Returns 0 or an errno.
 */
int tracee_seize(const struct tracee *tracee);

/* From now on this stopped thread, and those that it starts, make a STOP_EXITING. While one thread
 * is waited for, those of its process pass that stop at once. */
void tracee_stop_at_exit(const struct tracee *tracee);
/* Whether it has been killed since its last stop was reported, and is at a STOP_EXITING by now. */
bool tracee_is_exiting(struct tracee *tracee);

/* In a child, before exec: makes the system call `number` a STOP_HOST, when its sixth argument is
 * the password. Returns 0 or an errno. */
int tracee_prepare_self(uint32_t number, uint64_t password);

/* The next stop of any member. Returns 0, EINTR, or ECHILD if none is left. */
int tracee_wait_any(struct tracee_family *family, struct stop *stop);

/* Likewise among the children in one process group, which have no family. The caller passes the
 * stop to tracee_note_stop. */
int tracee_wait_in_group(pid_t group, struct stop *stop);

/* Whether a stop of it, or of any other child, is still to be waited for. */
bool tracee_any_has_stopped(const struct tracee *tracee);
void tracee_note_stop(struct tracee *tracee, const struct stop *stop);

/* The next stop of one tracee. Those of its family are kept for tracee_wait_any. */
struct stop tracee_wait(struct tracee *tracee);

/* Whether the thread `tid` is of the same process. */
bool tracee_has_sibling(const struct tracee *tracee, pid_t tid);

void tracee_resume(struct tracee *tracee, int signal);
void tracee_listen(struct tracee *tracee);
void tracee_interrupt(struct tracee *tracee);
void tracee_detach(struct tracee *tracee);

/* Kills a tracee that has no family, and waits until it is gone. */
void tracee_kill(struct tracee *tracee);

/* Each of these resumes the tracee and returns its next stop, putting off job control. */
struct stop tracee_run(struct tracee *tracee, int signal);
struct stop tracee_finish_syscall(struct tracee *tracee);

/* Delivers a signal that has a handler, and stops before the handler's first instruction. */
struct stop tracee_enter_handler(struct tracee *tracee, int signal);

uint64_t tracee_event_message(struct tracee *tracee);
void tracee_get_regs(struct tracee *tracee, struct user_regs_struct *regs);
void tracee_set_regs(struct tracee *tracee, const struct user_regs_struct *regs);
void tracee_get_siginfo(struct tracee *tracee, siginfo_t *info);
void tracee_set_siginfo(struct tracee *tracee, const siginfo_t *info);
uint64_t tracee_get_sigmask(struct tracee *tracee);
void tracee_set_sigmask(struct tracee *tracee, uint64_t mask);

/* The vector and x87 state, in XSAVE's standard form. Returns its size without trailing zeros. */
size_t tracee_get_xstate(struct tracee *tracee, uint8_t state[XSTATE_MAX]);

/* Makes what XSAVE stored into the same form. */
size_t xstate_tidy(uint8_t state[XSTATE_MAX], size_t size);

/* Returns false if this machine cannot hold that state. */
bool tracee_set_xstate(struct tracee *tracee, const uint8_t *state, size_t size);

/* Copies as much as is readable from the start of the range, and returns how much that was. */
size_t tracee_peek(struct tracee *tracee, guest_addr from, void *to, size_t size);

/* These return false if any byte is out of reach. */
bool tracee_read(struct tracee *tracee, guest_addr from, void *to, size_t size);
bool tracee_write(struct tracee *tracee, guest_addr to, const void *from, size_t size);

/* As tracee_peek and tracee_write, but whatever the protection of a private page. Slower. */
size_t tracee_peek_forced(struct tracee *tracee, guest_addr from, void *to, size_t size);
bool tracee_write_forced(struct tracee *tracee, guest_addr to, const void *from, size_t size);

/* Opens /proc/TID/NAME. Returns -1 on failure. */
int tracee_open_proc(const struct tracee *tracee, int flags, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* The text of a file, from its position on, which the caller frees. Empty if it is unreadable. */
char *tracee_read_text(int fd, size_t *size);

/* Where the link /proc/TID/NAME leads, which the caller frees; or NULL. */
char *tracee_read_link(const struct tracee *tracee, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

static inline uint64_t signal_bit(int number)
{
	return 1UL << (number - 1);
}

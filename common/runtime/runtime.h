/* What the recording and the replaying runtime have in common.
 *
 * The runtime is freestanding code inside the traced process. It uses no vector register and no
 * thread-local storage, since those hold the program's state while it runs. */
#pragma once

#include "common/runtime/control.h"

#include <asm/unistd.h>

#pragma GCC visibility push(hidden)

extern struct control control;

void *memcpy(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);

enum {
	ERRNO_MAX = 4095,
};

static inline void *pointer_to(uint64_t address)
{
	return (void *)address;
}

static inline bool is_error(int64_t result)
{
	return result < 0 && result >= -ERRNO_MAX;
}

int64_t runtime_syscall6(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f,
			 uint64_t number);

/* One of the runtime's own system calls, with up to six arguments. */
#define own_syscall(...) OWN_SYSCALL(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define OWN_SYSCALL(number, a, b, c, d, e, f, ...)                                                 \
	runtime_syscall6((uint64_t)(a), (uint64_t)(b), (uint64_t)(c), (uint64_t)(d),               \
			 (uint64_t)(e), (uint64_t)(f), number)

/* Stops until the supervisor has dealt with a request, and returns its reply. */
int64_t host_call(enum host_request request, uint64_t a, uint64_t b, uint64_t c);

/* Makes HOST_TRANSLATE, with no stop if the supervisor is listening. */
uint64_t host_translate(uint64_t pc, enum runtime_entry entry);

/* Takes the descriptor that the supervisor has sent over a socket. */
int64_t host_receive_descriptor(int socket);

/* Called by the supervisor: maps shared memory that it names by `path` or, if that is NULL, has
 * sent to `socket`. Returns the address or a negative errno. */
int64_t runtime_attach(const char *path, int socket, uint64_t address, uint64_t size,
		       int protection, uint64_t offset);

/* Called by the supervisor: puts the descriptor that it has sent to `socket` in that one's place.
 * Returns a negative errno on failure. */
int64_t runtime_change_socket(int socket);

/* Called by the supervisor: connects to its abstract socket, whose name fits in a word. Returns the
 * descriptor or a negative errno. */
int64_t runtime_connect(uint64_t name, uint64_t length);

/* Called by the supervisor, which has sent a folder and a name: opens that file, and sends it back.
 * Returns a negative errno on failure. */
int64_t runtime_lend_file(int socket, int flags);

/* Runs the function in a thread that is not traced and has a copy of the descriptor table, and
 * waits for it. Signals must be blocked. Returns a negative errno if there can be no such thread.
 */
int64_t runtime_run_apart(void (*function)(void *argument), void *argument);

/* Each runtime defines these two. They return the address at which translated code goes on. */
uint64_t runtime_handle(struct runtime_thread *thread, enum runtime_entry entry);
uint64_t runtime_start_thread(struct runtime_thread *thread);

/* Empties the inline tables if the supervisor has dropped or moved translations. */
void lookup_refresh_tables(void);

/* Deals with the entries up to ENTRY_UNSUPPORTED. */
uint64_t lookup_arrival(struct runtime_thread *thread, enum runtime_entry entry);

/* Where the thread goes on: its continuation if that still holds, or the translation of its pc. */
uint64_t lookup_continuation(struct runtime_thread *thread);

/* The size of the range of code that has pc, or 0. */
uint64_t lookup_code_size(uint64_t pc);

/* Tells the supervisor if a call that manages memory, just made, has touched code. */
void lookup_note_memory_call(uint64_t number, const uint64_t *args, int64_t result);

/* Tells the supervisor if there is code in the range. */
void lookup_note_change(uint64_t start, uint64_t size, enum code_fate change);

/* Leaves the registers as the `syscall` instruction at pc would. */
void guest_finish_syscall(struct runtime_thread *thread, int64_t result);

/* Clears the pointers into the cache that saving the x87 state has stored. */
void guest_clean_saved_state(enum input_kind kind, uint64_t address);

/* A quick digest of what the program writes out. Part of the trace format. */
uint64_t guest_bytes_digest(uint64_t address, uint64_t size);

#pragma GCC visibility pop

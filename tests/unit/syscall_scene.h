/* Checks the system-call table against the running kernel.
 *
 * A scene makes real calls with its buffers in an arena full of canaries. It is played four times:
 * with two canaries, directly and through scratch memory. For each call,
 *  - the reported ranges cover every byte that changed, and proven ones lie inside a buffer;
 *  - a redirected call changes nothing until it is copied back, and then gives the same result and
 *    memory as the direct one, while keeping what another thread wrote to the other bytes. */
#pragma once

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cmocka.h>

#include "common/base/macros.h"
#include "common/syscalls/syscalls.h"

/* Checked access to the test's own memory. */
extern const struct syscall_memory own_memory;

/* Makes a call, and returns its result or a negative errno. */
int64_t raw_call(uint64_t number, const uint64_t args[SYSCALL_ARGS]);

#define WORD(value) ((uint64_t)(value))
#define WORDS_(a, b, c, d, e, f, ...) WORD(a), WORD(b), WORD(c), WORD(d), WORD(e), WORD(f)
#define WORDS(...) WORDS_(__VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define A_CALL(number_, ...)                                                                       \
	((struct syscall_call){ .number = (number_), .args = { WORDS(__VA_ARGS__) } })

/* A call that is prepared and not made. */
#define PREPARED(...) prepared(A_CALL(__VA_ARGS__))
struct syscall_call prepared(struct syscall_call call);

#define SUCCEEDS INT64_MAX	   /* as an expected result: any but an error */
#define ANY_RESULT (INT64_MAX - 1) /* for calls that a kernel may lack, or deny to the user */

enum scene_option {
	SCENE_VARIES = 1, /* the result or the bytes differ from one play to the next */
	SCENE_FAULTS = 2, /* a buffer is partly bad, so only the result need be the same */
};

/* Each makes and checks a call, and returns its result. */
#define CHECK(result, ...) scene_check(result, 0, A_CALL(__VA_ARGS__), __FILE__, __LINE__)
#define CHECK_VARYING(result, ...)                                                                 \
	scene_check(result, SCENE_VARIES, A_CALL(__VA_ARGS__), __FILE__, __LINE__)
#define CHECK_FAULTING(result, ...)                                                                \
	scene_check(result, SCENE_FAULTS, A_CALL(__VA_ARGS__), __FILE__, __LINE__)
int64_t scene_check(int64_t expected, unsigned options, struct syscall_call call, const char *file,
		    int line);

/* The number of bytes that the last call reported as RANGE_DATA. */
uint64_t scene_data_size(void);

/* Defines a cmocka test that plays the block after it, in an empty working directory. */
#define SCENE(name)                                                                                \
	static void name##_scene(void);                                                            \
	static void name(void **state)                                                             \
	{                                                                                          \
		(void)state;                                                                       \
		scene_play(name##_scene);                                                          \
	}                                                                                          \
	static void name##_scene(void)
void scene_play(void (*scene)(void));

/* Buffers in the arena: of canaries, or holding a value. */
void *out(size_t size);
void *out_aligned(size_t size, size_t alignment);
void *holding(const void *value, size_t size);
#define OUT(type) ((__typeof__(type) *)out(sizeof(type)))
#define IN(type, ...) ((__typeof__(type) *)holding(&(type){ __VA_ARGS__ }, sizeof(type)))

/* The last `size` bytes before memory that cannot be read, and memory that can only be read. */
void *out_at_edge(size_t size);
void *read_only(void);

/* Descriptors that are closed at the end of the play. `owned` takes any, and checks it. */
int owned(int64_t fd);
int file_with(const char *name, const void *bytes, size_t size);
int pipe_with(const char *text); /* the reading end; the other stays open */

/* Has a signal interrupt every call that waits, for the rest of the play. */
void interrupt_waits(void);

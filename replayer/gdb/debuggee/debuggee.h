/* A replay as a debugger sees it: a stopped process with threads, which can be resumed in both
 * directions. It knows nothing of the protocol but the shape of registers. */
#pragma once

#include "common/tracee/tracee.h"
#include "replayer/gdb/debuggee/traps.h"
#include "replayer/gdb/wire/registers.h"
#include "replayer/moments/where.h"
#include "replayer/replay/travel/timeline.h"

/* A thread's place among those that its image ever has, from 1. */
typedef uint32_t thread_number;

enum pause_kind {
	PAUSE_STEPPED,
	PAUSE_TRAPPED,
	PAUSE_SIGNALLED,
	PAUSE_INTERRUPTED,
	PAUSE_THREAD_ENDED, /* the only one that was resumed */
	PAUSE_AT_BEGINNING,
	PAUSE_AT_END,
	PAUSE_FAILED,
};

/* Why it has stopped. */
struct pause {
	enum pause_kind kind;
	thread_number thread;
	int signal;
	struct trap trap;
};

struct resumption {
	bool is_backward;
	thread_number stepping; /* or 0 to continue */
	thread_number only;	/* whose stops are wanted; or 0 for all */
};

/* A signal is delivered between two moments. Until the debugger has resumed from it, the replay is
 * at the later one, and the thread is shown as it was interrupted. */
struct delivery {
	thread_number thread;
	int signal;
	bool is_fault, is_told;
	struct thread_state state;
};

/* A copy that takes the debugger's writes, and runs the functions that it calls. */
struct scratch {
	struct replay *replay; /* NULL if there is none */
	struct failure failure;
	thread_number thread; /* whose registers it has, or 0 before any is written */
	bool has_run;
};

struct debuggee_client {
	void *context;
	bool (*is_interrupted)(void *context);
	void (*print)(void *context, const void *bytes, size_t size);
};

struct debuggee {
	struct failure failure; /* once it is set, nothing else works */
	struct debuggee_client client;
	struct replay *trace; /* is nowhere */
	census images;
	struct timeline *timeline;
	struct traps traps;
	uint64_t quiet_signals; /* a signal_bit for each that does not stop a `continue` */

	const struct census_image *image;
	struct replay *replay;
	bool is_at_end;
	bool knows_place;
	struct destination place;
	VEC(struct delivery) deliveries; /* the first is shown */
	struct pause pause;		 /* the latest */
	struct pause withheld; /* a PAUSE_TRAPPED of a thread that had not been resumed, if any */
	struct scratch scratch;

	struct replay_observer observer; /* of `replay` and the scratch copy */
	struct run *run;		 /* while one of them goes forward */
};

/* debuggee.c */

/* Ends the program with a message if the trace cannot be opened. It is nowhere yet. */
void debuggee_init(struct debuggee *debuggee, const char *trace);
void debuggee_deinit(struct debuggee *debuggee);

/* As where_find. */
bool debuggee_find(struct debuggee *debuggee, const char *where, const char *thread,
		   struct destination *found, struct failure *failure);

/* Each goes to a moment of any image, and returns false on failure. */
bool debuggee_go_to(struct debuggee *debuggee, struct moment moment);
bool debuggee_arrive(struct debuggee *debuggee, const struct destination *destination);

/* The moment that is shown, and what is known of it. It holds until the debuggee moves. */
const struct destination *debuggee_place(struct debuggee *debuggee);

/* Runs until there is something to report, which it leaves in `pause`. */
void debuggee_resume(struct debuggee *debuggee, struct resumption how);

/* The scratch copy's, if there is one. It holds until the debuggee moves or is written to. */
struct replay_view *debuggee_view(const struct debuggee *debuggee);

/* As much as the program has at the start of the range. */
size_t debuggee_peek(const struct debuggee *debuggee, uint64_t address, void *to, size_t size);

/* threads.c */

typedef VEC(thread_number) thread_list;

/* Those that are alive, in order. The caller frees it. */
thread_list debuggee_threads(const struct debuggee *debuggee);

/* Such as "1.2". */
const char *debuggee_thread_id(const struct debuggee *debuggee, thread_number thread);

/* 0 if the image has none with that id. */
thread_number debuggee_thread_named(const struct debuggee *debuggee, const char *id);

/* Returns false if it is not alive. */
bool debuggee_thread_state(const struct debuggee *debuggee, thread_number thread,
			   struct thread_state *state);

/* scratch.c: the first write makes the copy. */

bool debuggee_write(struct debuggee *debuggee, uint64_t address, const void *bytes, size_t size);
bool debuggee_set_thread_state(struct debuggee *debuggee, thread_number thread,
			       const struct thread_state *state);

/* Whether the copy has run, and its thread has been put back where the trace has it. */
bool debuggee_has_finished_call(const struct debuggee *debuggee);
void debuggee_drop_scratch(struct debuggee *debuggee);

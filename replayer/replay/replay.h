/* A replay of a trace. It can be run whole, while an observer is told what happens; or one of its
 * images can be driven: taken to a moment, stepped, read and copied.
 *
 * Any number can be open at once, and each waits only for its own processes. What goes wrong is
 * left in the `failure` that it was opened with, and after that it can only be closed. */
#pragma once

#include "common/process/python_hooks.h"
#include "common/runtime/events.h"
#include "common/trace/manifest.h"
#include "common/translate/space.h"
#include "replayer/replay/moment.h"

enum replay_status {
	REPLAY_WHOLE = 0,
	REPLAY_PARTIAL = 1, /* what the observer was told is right, but not all of the run */
	REPLAY_FAILED = 2,
};

/* A file that was mapped as code. */
struct replay_module {
	struct code_origin origin;
	struct origin_facts facts;
	/* The same with its builtins, if it has any, for processes that have an interpreter. */
	struct code_origin under_python;
	struct origin_facts facts_under_python;
	char *path;
	bool is_main;		/* of some process */
	char *first_thread;	/* the lowest id among those that mapped it */
	uint64_t first_mapping; /* orders the modules of one such thread */
};

/* An address space being replayed, as its observer sees it. */
struct replay_view {
	const struct code_space *space;
	struct tracee *tracee; /* stopped, except while events are told */
	void *state;	       /* the observer's own */
	void *other_state;     /* for one that stands in front of another observer */
	bool is_cut;	       /* it ends because the window does */
};

/* Bytes that a process wrote to standard output (1) or error (2). */
struct replay_output {
	uint64_t sequence; /* gives the order of writes */
	int stream;
	const void *bytes;
	size_t size;
	uint64_t address;     /* where the process has them */
	struct moment moment; /* of the system call */
};

/* An instant that an observer has asked about: see struct sight. */
struct look {
	struct event_look event;
	struct moment moment;
	const struct guest_regs *regs; /* NULL unless the image is stopped there */
};

/* All is told on the caller's thread, and the pieces of different images may alternate.
 * Any member may be NULL; if `events` is, no calls are logged.
 * Events and records come from the process and the trace, so neither can be trusted, but a record's
 * size suits its kind and its strings are terminated. */
struct replay_observer {
	void *context;
	unsigned extras; /* FLAVOUR_VALUES, FLAVOUR_BRANCHES and FLAVOUR_BLOCKS, for more events; or
			    FLAVOUR_FLOW, for its events alone */
	bool reads_modules; /* even with no `events`, origins are to have their modules */
	unsigned jobs;	    /* how many images may run at once; above 1, their order varies */
	const bool *enough; /* once this is true the replay ends, as if the trace did */

	/* `parent` is NULL unless the image is a fork, which `spawn` describes. */
	void (*begin)(void *context, struct replay_view *image, const struct replay_view *parent,
		      const struct record_spawn *spawn);
	void (*end)(struct replay_view *image);

	/* Takes events up to the first EVENT_RECORDS or EVENT_LOOK, and returns how many that was.
	 */
	size_t (*events)(struct replay_view *image, const struct call_event *events, size_t count);

	/* `regs` are the running thread's, for RECORD_SIGNAL and RECORD_SPAWN; else NULL. */
	void (*record)(struct replay_view *image, const struct record *record,
		       const struct guest_regs *regs);

	/* In order with the events, and while the thread that it is of is the running one. */
	void (*look)(void *look_context, struct replay_view *image, const struct look *look);
	void *look_context;

	/* What a process wrote to standard output (1) or error (2), in the recorded order. */
	void (*output)(void *context, int stream, const void *bytes, size_t size);

	/* The same as it comes. */
	void (*unordered_output)(void *context, struct replay_view *image,
				 const struct replay_output *output);
};

struct replay;

/* Returns NULL unless it is a trace that this machine can replay. `failure` must last as long. */
struct replay *replay_open(const char *path, struct failure *failure);
void replay_close(struct replay *replay);

/* A part of one process's run. It takes in the children that are forked in it, each up to its own
 * first checkpoint, so the stretches between all of a trace's checkpoints add up to the whole. */
struct replay_window {
	bool has_from, has_to;
	uint64_t from, to; /* ids of checkpoints */
	bool one_stretch;  /* stop at whichever comes next */
	bool verifies;	   /* compare the process with each checkpoint that it reaches */
};

/* For the runs that follow. Fails if the trace has no such window. */
bool replay_set_window(struct replay *replay, struct replay_window window);

/* Fails, and returns NULL, if there is none. */
const struct manifest_checkpoint *replay_checkpoint(const struct replay *replay, uint64_t id);

/* Says where the trace starts, if its beginning was dropped. */
void replay_mention_start(const struct replay *replay);

/* Visits the threads of an image, which is stopped, in no order. */
void replay_view_threads(struct replay_view *view,
			 void (*visit)(void *context, const char *name,
				       const struct guest_regs *regs, uint64_t fs_base),
			 void *context);

/* As tracee_get_xstate, for the thread of that name; or with NULL, for the one that is running.
 * Returns 0 if there is none. */
size_t replay_view_xstate(struct replay_view *view, const char *name, uint8_t state[XSTATE_MAX]);

/* The base of gs, for a thread that is named in the same way. */
uint64_t replay_view_gs_base(struct replay_view *view, const char *name);

/* The id of an image's running thread, and where that has its thread-local storage. */
const char *replay_view_thread(struct replay_view *view);
uint64_t replay_view_fs_base(struct replay_view *view);

/* The image's number, as in a moment. */
uint32_t replay_view_image(struct replay_view *view);

/* An observer may use these as an image begins, at a look that stops it, or when it has
 * arrived. */

/* Which looks it gives. A fork starts with its parent's. */
struct sight *replay_view_sight(struct replay_view *view);

/* From now on its code has these spots, which may be NULL, and these flavours besides the
 * observer's own. The spots must last until they are replaced or the image ends. */
void replay_view_tailor(struct replay_view *view, unsigned extras, const struct code_spots *spots);

/* In a whole run: asks for one LOOK_TIME after so many more ticks, or with UINT64_MAX for none. */
void replay_view_look_after(struct replay_view *view, uint64_t ticks);

/* In a driven replay: makes it arrive at this look, short of the moment that it was going to. */
void replay_view_halt(struct replay_view *view);

/* Asks for a LOOK_ACCESS before each instruction that may write to one of these ranges, or with
 * FLAVOUR_LOADS read one; and after each system call that has written to one. It needs
 * FLAVOUR_STORES or FLAVOUR_LOADS among the extras. Too many ranges are joined with their gaps. */
void replay_view_watch(struct replay_view *view, const struct watched_range *ranges, size_t count);

/* Frees the translations that have these spots, which no image may be using. */
void replay_forget_spots(struct replay *replay, const struct code_spots *spots);

/* Replays the window, or else every process. Warns if the trace is partial, and fails at the
 * first point that is not as recorded. */
enum replay_status replay_run(struct replay *replay, const struct replay_observer *observer);

/* If this processor lacks some of the recording one's features, finds out by a silent run whether
 * the program uses them, and fails if so. For those who would print while they replay. */
bool replay_check_processor(struct replay *replay);

/* Whether it, a copy or a sibling has come to where the trace is cut or damaged. */
bool replay_has_met_gap(const struct replay *replay);

const struct manifest *replay_manifest(const struct replay *replay);

/* The trace's folder, for reading its streams. */
int replay_trace_fd(const struct replay *replay);

/* The modules so far: by the first thread that mapped each, and then in that thread's order. */
struct replay_module *const *replay_modules(struct replay *replay, size_t *count);

/* As many as this machine has use for. */
unsigned replay_default_jobs(void);

/* Driving. */

enum replay_arrival {
	ARRIVED,	/* at the moment, or else at the first one after it */
	ARRIVED_AT_END, /* of the image, or of what the trace has of it; it can still be read */
	ARRIVAL_FAILED,
};

/* Has an observer told of what is driven from now on; NULL is none. One that takes the events of
 * calls has to see an image from a checkpoint on, so the replay is then nowhere until it next goes
 * to a moment. Any other takes over where it is, with no spots and no looks. The observer must last
 * until it is replaced, or the replay is closed or run whole. */
void replay_observe(struct replay *replay, const struct replay_observer *observer);

/* The image's own checkpoint from which a moment is reached; NULL if only a fork leads there. */
const struct manifest_checkpoint *replay_checkpoint_before(const struct replay *replay,
							   struct moment moment);

/* Goes to a moment of any image, forwards or back. It starts from the nearest checkpoint, unless
 * it is nearer already. */
enum replay_arrival replay_go_to(struct replay *replay, struct moment moment);

/* The rest need a replay that has arrived somewhere. */

/* Runs all the way to a later moment of the same image, so that the observer misses nothing. */
enum replay_arrival replay_run_to(struct replay *replay, struct moment moment);

/* Goes to the next moment. That may be another thread's, or the first of a signal's handler. */
enum replay_arrival replay_step(struct replay *replay);

struct moment replay_now(const struct replay *replay);

/* The stopped image. It holds until the replay moves. */
struct replay_view *replay_view(struct replay *replay);

/* The registers of the thread whose moment it is. */
struct guest_regs replay_regs(const struct replay *replay);

/* Another replay at the same moment, which goes its own way from here with no observer; NULL on
 * failure. It shares the pages that neither changes. The two can be closed in any order. */
struct replay *replay_copy(struct replay *replay, struct failure *failure);

/* Another replay of the same trace, which is nowhere yet, and shares this one's translations. */
struct replay *replay_sibling(struct replay *replay, struct failure *failure);

/* Cuts a copy loose from the trace, so that its registers and memory may be changed and it can run
 * other code, on the present thread alone. Its ticks go on counting. Calls that manage memory are
 * made, writes to standard output and error go to the observer, and all others fail. */
void replay_detach(struct replay *replay);

/* The rest are for a replay that is detached. */

/* Writes whatever the protection, to code too. Returns false if any byte is not the program's. */
bool replay_write(struct replay *replay, uint64_t address, const void *bytes, size_t size);

void replay_set_regs(struct replay *replay, const struct guest_regs *regs);

/* The signal of the fault at which it has just arrived, short of its moment; else 0. */
int replay_fault(const struct replay *replay);

/* The replayer's state, and what its parts offer each other. */
#pragma once

#include "common/base/map.h"
#include "common/process/process.h"
#include "common/trace/output_order.h"
#include "common/trace/page_cache.h"
#include "common/trace/stream.h"
#include "common/trace/validate.h"
#include "common/tracee/maps.h"
#include "replayer/replay/replay.h"

#include <sched.h>

/* A fork is our own child, so that we are the one to reap it. */
#define REPLAY_FORK_FLAGS (CLONE_PARENT | SIGCHLD)

/* What a replay and its copies have in common. */
struct replay_source {
	unsigned users;
	char *path;
	int fd;
	struct manifest manifest;
	struct xsave_layout recorded_xsave, own_xsave;
	bool is_foreign;	/* the two differ */
	char *missing_features; /* of the recording processor, each after a space */
	bool has_met_gap;
	bool may_switch; /* the runtime can change threads by itself */
	bool reads_ahead;
	struct hotline_use hotline;
	struct file_store *files;
	struct page_cache pages;
	VEC(struct replay_module *) modules;
	uint64_t mappings;		 /* of code, so far */
	VEC(struct code_cache *) caches; /* one for each flavour that has been used */
};

struct replay {
	struct replay_source *source;
	struct failure *failure;
	const struct replay_observer *observer;
	struct map seen_streams;
	bool partial;
	bool is_trial; /* of replay_check_processor */

	/* While it is run whole. */
	struct replay_window window;
	const struct manifest_checkpoint *from; /* NULL for the whole run */
	VEC(uint32_t) waiting;			/* the first streams of images that exec made */
	VEC(struct replayed *) paused;		/* at a fork, until there is a core for them */
	VEC(struct replayed *) running;
	struct output_order output;
	pid_t group;	     /* the process group of its images... */
	unsigned group_size; /* ...which is gone when the last of them is */

	/* While it is driven. */
	bool is_driven;
	int fault_signal;			       /* of a detached copy, in its latest run */
	bool is_halting;			       /* its observer wants it to go no further */
	const struct replay_observer *driven_observer; /* or NULL */
	struct replayed *driven;
	VEC(uint32_t) route; /* the forks to follow, the next one last */
};

/* A thread that is not running. */
struct parked_thread {
	struct guest_regs regs;
	uint64_t fs_base, gs_base;
	uint32_t stopped_at; /* enum point_kind */
	struct python_thread python;
	struct event_look call_point;
	char *name;
	uint8_t *xstate;
	size_t xstate_size;
};

struct shared_file {
	uint64_t object, inode, size;
	bool stays_open; /* it is mapped privately, where the program may hide some of its pages */
	int fd;		 /* -1 while it is closed */
};

/* The chunk after the runtime's, which is read while that runs. */
struct chunk_ahead {
	enum {
		AHEAD_NONE,
		AHEAD_WANTED,
		AHEAD_READ,
		AHEAD_GIVEN, /* the runtime has it, and the one before is still to be observed */
	} state;
	enum stream_status status;
	uint8_t *bytes;
	size_t size;
};

/* Where some code of a file is, or would be if the file's mappings were whole. */
struct code_home {
	const struct stored_file *file;
	const char *path;
	uint64_t start, end, offset;
	bool is_main;
};

/* One image, on one real thread. */
struct replayed {
	struct replay *replay;
	struct replay_source *source; /* outlasts `replay`, which a copy's forebears may not */
	uint32_t id;		      /* as in a moment */
	uint32_t stream_id, first_stream_id; /* now, and when its replay began */
	struct replay_view view;
	struct tracee tracee;
	struct process process;
	siginfo_t fault; /* the last that the process had */
	bool begun, ended;
	bool halted; /* at a moment, for whoever drives it */

	/* An image that has ended is kept for its JIT logs, while any that it forked needs them. */
	unsigned users;
	struct replayed *parent; /* NULL unless it is a fork */
	uint32_t parent_stream;
	uint64_t parent_records; /* in that stream, up to the fork */
	struct replayed *child;	 /* one that it has just forked */

	struct stream_reader *stream;
	uint8_t *chunk; /* our own copy of the log, which the process cannot change */
	uint32_t chunk_size, observed;
	uint64_t records; /* how many have been observed */
	struct chunk_ahead ahead;

	bool has_guards; /* behind its buffers of events */
	unsigned events_buffer;
	uint32_t events_start, events_taken; /* offsets in that buffer */
	bool has_left_events;		     /* in the other buffer, for feeder_follow_up... */
	uint32_t events_left;		     /* ...and where they end */

	struct map threads; /* by serial, the running one included */
	uint32_t serial;    /* of the running thread; 0 if it has ended */
	VEC(struct shared_file) shared;
	VEC(struct code_home) homes;	    /* which own their paths */
	struct replay_module *main;	    /* its program, or NULL */
	const struct python_layout *python; /* of its interpreter, or NULL */
	struct jit_logs *jit_logs;	    /* NULL until they are asked for */
};

static inline struct replayed *replayed_of_view(struct replay_view *view)
{
	return (struct replayed *)((char *)view - offsetof(struct replayed, view));
}

static inline struct replay_control *replayed_control(const struct replayed *image)
{
	return &image->process.control->replay;
}

static inline struct moment replayed_moment(const struct replayed *image,
					    const struct event_look *event)
{
	return (struct moment){ image->id, event->points, event->ticks, event->pc };
}

static inline bool replay_has_had_enough(const struct replay *replay)
{
	return failure_is_set(replay->failure) ||
	       (replay->observer->enough && *replay->observer->enough);
}

/* source.c */

/* Returns NULL on failure. */
struct replay_source *source_open(const char *path, struct failure *failure);
void source_release(struct replay_source *source);

/* The cache in which a program should start, if it is to run in that flavour. NULL on failure. */
struct code_cache *source_cache(struct replay_source *source, enum flavour flavour,
				struct failure *failure);

/* Whether a program that started now would get a new cache. */
bool source_cache_is_crowded(const struct replay_source *source, enum flavour flavour);

/* With `is_read`, its origin has a module and its facts are known. */
struct replay_module *source_module(struct replay_source *source, const struct stored_file *file,
				    const char *path, bool is_read);

/* session.c */

static inline enum flavour replay_flavour(const struct replay *replay)
{
	return (replay->observer->extras & FLAVOUR_FLOW ? FLAVOUR_FLOW
		: replay->observer->events		? FLAVOUR_TREE | replay->observer->extras
							: FLAVOUR_REPLAY) |
	       (replay->source->is_foreign ? FLAVOUR_FOREIGN : 0) |
	       (replay->source->manifest.is_chaotic ? FLAVOUR_PAUSES : 0);
}

/* Ends the image that is being driven, if any, and forgets which streams have been read. */
void replay_reset(struct replay *replay);

/* Makes an image with its stream open. Returns NULL, having given up or failed, if that cannot be
 * read. */
struct replayed *replayed_create(struct replay *replay, uint64_t id, struct replayed *parent);

/* Tells the observer that it has ended, if it was told of its start, and kills its process. */
void replayed_destroy(struct replayed *image);

/* Tells the observer of it. `spawn` is NULL unless it is a fork. */
void replayed_begin(struct replayed *image, const struct record_spawn *spawn);

/* Goes on with another stream. Returns false, having given up, if that cannot be read. */
bool replayed_open_stream(struct replayed *image, uint64_t id);

/* Ends an image early, because the trace has no more of it that can be used. */
void replayed_give_up(struct replayed *image, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* sandbox.c: each returns false on failure. */

/* Starts an empty, confined process that holds only the runtime. */
bool sandbox_start(struct replayed *image);

/* Makes its process a copy of another image's, which is stopped. */
bool sandbox_fork(struct replayed *image, struct replayed *original);

/* looks.c: tells the observer of a look. `is_stopped` says that the image is still there. */
void looks_tell(struct replayed *image, const struct event_look *event, bool is_stopped);

/* travel/watches.c: bytes of a shared file have been changed by another process. */
void watches_note_shared(struct replayed *image, uint64_t inode, const struct record_shared *record,
			 const uint8_t *before, size_t size);

/* serve.c: deals with a stop, and resumes the image unless it has ended, forked or halted. */
void serve_stop(struct replayed *image, const struct stop *stop);

/* feeder.c: the log on its way to the runtime, and events on their way to the observer. */

/* Prepares control memory that is new, or a copy of a parent's. */
void feeder_start(struct replayed *image);

/* Must follow a change to a flavour that logs events. */
void feeder_guard_events(struct replayed *image);

/* Gives a copy the original's place in the log. */
void feeder_copy(struct replayed *copy, const struct replayed *original);

/* Hands the runtime the next chunk, or ends the image. It may leave work for feeder_follow_up. */
void feeder_refill(struct replayed *image);

/* The record at the runtime's cursor, or NULL if that is not at one. */
const struct record *feeder_current(struct replayed *image);

/* Moves the cursor past that record, and tells the observer of it. */
void feeder_consume(struct replayed *image, const struct guest_regs *regs);

/* Tells the observer all that has happened so far. The process is stopped. */
void feeder_catch_up(struct replayed *image);

/* Points the process at an empty buffer of events. */
void feeder_swap_events(struct replayed *image);

/* Does what those two have left, while the process runs on. */
void feeder_follow_up(struct replayed *image);

/* actions.c: does what the record at the cursor asks of the supervisor. */
void action_on_record(struct replayed *image);

/* Tells the observer of bytes that the process has written out. False if they are not there. */
bool action_pass_output(struct replayed *image, const struct record_output *output);

/* Writes to the process's memory, whatever its protection. */
void action_poke(struct replayed *image, uint64_t address, const void *bytes, size_t size);

/* stretches.c */

/* Fills `waiting` with the streams at which the run starts. */
void stretches_queue_first(struct replay *replay);

/* Adds the image that an exec made, if this run takes it in. */
void stretches_queue_program(struct replay *replay, uint32_t id);
void stretches_restore_pages(struct replayed *image, const struct record_pages *record);
void stretches_continue(struct replayed *image, const struct record_continue *record);

/* divergence.c: each fails the replay, saying where it went wrong. */
void divergence_report(struct replayed *image, enum divergence divergence, uint64_t value);
/* `what` is something that the program uses and this processor does not have. */
void divergence_lack_feature(struct replayed *image, const char *what);
void divergence_fail(struct replayed *image, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* threads.c */

/* Returns false, having failed, if the serial is taken. */
bool threads_add(struct replayed *image, uint32_t serial, const char *name);
void threads_set_running(struct replayed *image, uint32_t serial);
void threads_spawn(struct replayed *image, const struct record_spawn *spawn);
void threads_switch(struct replayed *image, uint64_t serial);
void threads_restore(struct replayed *image, const struct record_parked *record);

/* Returns false if there is no such thread. */
bool threads_regs(struct replayed *image, uint32_t serial, struct guest_regs *regs);

void threads_end_current(struct replayed *image);
void threads_set_registers(struct replayed *image, const struct record_registers *record);
void threads_copy(struct replayed *copy, const struct replayed *original);
void threads_deinit(struct replayed *image);
const char *threads_current_name(const struct replayed *image);

/* mappings/memory.c */

void memory_map_file(struct replayed *image, const struct record_map_file *record);
void memory_clear_code(struct replayed *image, uint64_t address, uint64_t size);
/* Makes an mremap of what the recording had as one mapping, and replay has as several. */
int64_t memory_remap_pieces(struct replayed *image, const struct record_memory *call);
/* Lists the mappings, with their flags if any can have advice about forking. */
void memory_list(const struct replayed *image, struct maps *maps);
/* Gives or takes back the advice about forking that the mapping's flags name. */
void memory_set_advice(struct replayed *image, const struct mapping *mapping, bool is_on);
/* As sandbox_fork, but with the memory that the program keeps from its own children. */
bool memory_fork_whole(struct replayed *copy, struct replayed *original);

/* mappings/shared.c */
void shared_files_map(struct replayed *image, const struct record_map_shared *record);
void shared_files_change(struct replayed *image, const struct record_shared *record);
void shared_files_clear(struct replayed *image, const struct record_hole *record);

/* Whether shared memory holds what the record would write. */
bool shared_files_have(struct replayed *image, const struct record_shared *record);

/* Gives a forked image its own copy of its parent's shared memory. */
void shared_files_fork(struct replayed *child, const struct replayed *parent);
void shared_files_deinit(struct replayed *image);

/* Makes a range the code of a module. `may_differ` has it translated from memory, not the file. */
void memory_map_code(struct replayed *image, const struct code_home *home, bool may_differ);

/* mappings/moved_code.c */

/* Notes where the code of a file belongs, given any one mapping of it. */
void moved_code_note(struct replayed *image, const struct record_map_file *record,
		     const struct stored_file *file);

/* Gives their modules to the parts of a mapping that hold such code. The context is the image. */
void moved_code_recognise(void *context, const struct mapping *mapping);

/* Likewise for all of a restored process, whose stacks may lead into code that is not yet run. */
void moved_code_find_all(struct replayed *image);

void moved_code_fork(struct replayed *child, const struct replayed *parent);
void moved_code_deinit(struct replayed *image);

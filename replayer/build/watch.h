/* Follows the builder's calls with their arguments, results and branches, for a watcher. */
#pragma once

#include "common/base/macros.h"
#include "common/symbols/signature.h"
#include "replayer/build/build.h"

/* An open call. It lives until the watcher has been told that it closed. */
struct watched_call {
	struct watched_call *below; /* on the same stack */
	const struct stack *stack;
	size_t frame;  /* its index there */
	size_t thread; /* the index of its entry in the tree */
	function_id function;
	uint64_t children; /* so far */
	uint64_t number;   /* the watcher's own; it starts as 0 */

	const struct call_detail *detail;  /* of a system call */
	const struct signature *signature; /* or NULL */
	const struct event_values *result; /* or NULL */
	bool has_arguments;
	struct event_values arguments;
};

struct watch;

/* Any member may be NULL. */
struct watcher {
	/* Comes before the parent counts the call among its children. */
	void (*open)(struct watch *watch, struct watched_call *call);

	/* Returns what the call's node is to hold besides, or NULL. */
	const struct call_detail *(*close)(struct watch *watch, struct watched_call *call);

	/* A branch in the call's own code. Only a watcher that has this makes a replay log them. */
	void (*branch)(struct watch *watch, const struct watched_call *call, uint64_t from,
		       uint64_t to);
};

struct watch {
	const struct watcher *watcher;
	void *context;
	bool enough; /* the watcher sets this to end the replay, and hears no more */
	bool fibers; /* a fiber has outlasted its start, so calls no longer come in preorder */

	struct builder *builder;
	struct replay_observer inner;
	struct traced_image *image; /* the one that is being told */
	bool has_result;
	struct event_values result; /* of the `ret` whose event comes next */
	uint64_t indirect_jump;	    /* whose arrival comes next, or 0 */
};

/* Makes a builder that has a store, and its observer, work for a watch whose watcher is set. */
void watch_attach(struct watch *watch, struct builder *builder, struct replay_observer *observer);

/* Replays a trace for a watcher alone. */
void watch_run(struct watch *watch, const char *trace);

/* The call that it hangs under; NULL for a root. */
struct watched_call *watch_parent(const struct watched_call *call);

const struct function *watch_function(const struct watch *watch, const struct watched_call *call);
const char *watch_thread_id(const struct watch *watch, const struct watched_call *call);

/* Does an observer's `events` by passing them to `take` one at a time. `length` counts the event
 * and its payload. The process can still write to them, so `take` gets a copy of the head. */
static inline size_t watch_each_event(const struct call_event *events, size_t count,
				      void (*take)(void *context, struct call_event head,
						   const struct call_event *event, size_t length),
				      void *context)
{
	size_t at = 0;

	while (at < count) {
		const struct call_event now = events[at];
		const size_t payload = now.site < FIRST_SITE ? now.value : 0;
		const size_t length = 1 + ALIGN_UP(payload, sizeof now) / sizeof now;

		if (now.site == EVENT_RECORDS)
			break;
		if (length > count - at)
			return count;
		take(context, now, events + at, length);
		at += length;
	}
	return at;
}

/* The builder's side: a frame is shown, the top frame is stored, or a leaf is added. */
void watch_open(struct watch *watch, struct stack *stack, const struct frame *frame);
const struct call_detail *watch_close(struct watch *watch, struct stack *stack, enum call_end end);
void watch_leaf(struct watch *watch, struct stack *stack, const struct call *leaf);

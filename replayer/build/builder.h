/* Turns a replay's events into calls, and tells listeners of them. */
#pragma once

#include "common/symbols/signature.h"
#include "replayer/build/entries.h"
#include "replayer/calls/tree.h"
#include "replayer/state/stacks.h"

struct builder;
struct listener;

enum builder_flag {
	BUILD_INTERNALS = 1 << 0,     /* keep the C functions of a Python interpreter */
	BUILD_FOR_LISTENERS = 1 << 1, /* end the replay when the last listener has left */
};

/* Fills `tree`, whose table must exist. If it has no store, calls are only counted and told. */
struct builder *builder_create(struct tree *tree, unsigned flags);
void builder_destroy(struct builder *builder);

/* Adds a listener, before builder_observer. It must stay where it is until the builder is
 * destroyed. Listeners are told of each thing in the order in which they were added. */
void builder_listen(struct builder *builder, struct listener *listener);

/* Has the listeners hear only the chosen calls and all that lies under them; the tree lacks most
 * other calls. The rest of the run then costs what it would with no listeners. Only for a whole
 * run, and before builder_observer. */
void builder_focus(struct builder *builder, const struct function_choice *roots);

/* After the run: whether some of those calls went unheard, since they could not be told in advance.
 * Generated code is like that. */
bool builder_missed_roots(const struct builder *builder);

/* Gives each thread of the tree its milestones. It needs a store and no listeners, and comes before
 * builder_observer. */
void builder_mark_milestones(struct builder *builder);

/* Steps of a thread that has milestones, counted from 1, in any order. */
struct near_steps {
	const struct tree_thread *thread;
	const uint64_t *steps;
	size_t count;
};

/* Has the listeners hear only that thread, and only around those steps; after the last they leave.
 * The rest of the run costs what it would with no listeners. Before builder_observer, and with no
 * store. */
void builder_listen_near(struct builder *builder, const struct near_steps *near);

/* After the run: whether it ended early, since the calls were not where the milestones say. */
bool builder_lost_its_place(const struct builder *builder);

/* What to run the replay with. With listeners, images run one at a time whatever `jobs` is. */
struct replay_observer builder_observer(struct builder *builder, unsigned jobs);

/* How often each function was called, by function_id, up to functions_limit. */
const uint64_t *builder_counts(const struct builder *builder);

/* For those who take the looks of a builder's observer in its place. */

/* The innermost call that the tree shows in the running thread. */
struct running_call {
	function_id function;
	uint64_t slot;	   /* of its return address */
	bool is_inherited; /* its beginning was not seen */
};

/* False if there is none. */
bool builder_running_call(const struct replay_view *view, struct running_call *call);

/* The function of a code object that has been met, or 0. */
function_id builder_python_function(const struct replay_view *view, uint64_t code);

/* A call that the tree shows, or a leaf. It lives until every listener has been told of its end. */
struct open_call {
	const struct stack *stack;     /* opaque; the same for all the open calls of one fiber */
	const struct open_call *below; /* on the same stack, or NULL */
	size_t thread;		       /* the index of its entry in the tree */
	function_id function;	       /* may change while the call is open */
	bool is_inherited;	       /* it began before the window, the fork or the thread */
	bool is_added;		       /* by listener_add_leaf */
	uint64_t number;   /* under builder_listen_near, in its thread's preorder from 1; 0 if it
			      began unheard */
	uint64_t children; /* so far */

	const struct call_detail *detail;     /* of a leaf, or NULL */
	const struct record_syscall *syscall; /* of a system call, or NULL */

	/* These are known only if some listener `needs_values`. */
	const struct signature *signature; /* or NULL */
	const struct event_values *result; /* as it closes, or NULL */
	bool has_arguments;		   /* they come just after it opens */
	struct event_values arguments;
};

/* A basic block that is about to run. */
struct entered_block {
	uint32_t site; /* its id in the image's cache */
	uint64_t start, end;
};

/* Any callback may be NULL. A replay logs branches and blocks only if some listener takes them. */
struct listener {
	void *context;
	size_t note_size; /* how many bytes listener_note gives it for each call */
	bool needs_values;
	uint64_t patience; /* unless it is 0, it leaves after so many more events */

	/* Comes before the parent counts the call among its children. */
	void (*open)(struct listener *listener, const struct open_call *call);
	void (*close)(struct listener *listener, const struct open_call *call);

	/* A branch in the machine code of the call itself. */
	void (*branch)(struct listener *listener, const struct open_call *call, uint64_t from,
		       uint64_t to);

	/* Any block, also of a function that folding hides. */
	void (*block)(struct listener *listener, const struct entered_block *block);

	/* The looks that it wants, and those of them that need the image to stop: see struct sight.
	 * It is told of other listeners' too. */
	unsigned looks, stops;

	/* Its spots, as in struct code_spots, but only in files. */
	bool (*has_spots)(struct listener *listener, const struct code_origin *origin);
	bool (*is_spot)(struct listener *listener, const struct code_origin *origin,
			uint64_t address);

	/* A LOOK_SPOT in the machine code of the call. */
	void (*spot)(struct listener *listener, const struct open_call *call,
		     const struct look *look);

	/* A look at a Python frame. `call` is the innermost Python call. */
	void (*python)(struct listener *listener, const struct open_call *call,
		       const struct look *look);

	/* Under builder_listen_near, it is about to hear nothing, for a while or for good. The
	 * calls that end meanwhile are never closed. */
	void (*pause)(struct listener *listener);

	/* Comes before the calls that are still open in the image are closed. */
	void (*image_end)(struct listener *listener);

	/* The builder sets these. */
	struct builder *builder;
	size_t note_offset;
	bool has_left;
};

/* What a listener may ask, from its callbacks. */

/* The listener's own bytes beside a call. They start as zeros. */
void *listener_note(const struct listener *listener, const struct open_call *call);

const struct function *listener_function(const struct listener *listener,
					 const struct open_call *call);
const char *listener_thread_id(const struct listener *listener, const struct open_call *call);

/* The image that it is being told of. */
struct replay_view *listener_view(const struct listener *listener);

/* Gives the index in the tree of that image's running thread. False if none is running. */
bool listener_running_thread(const struct listener *listener, size_t *thread);

/* The innermost open call of that thread, or NULL. Only from `branch`, `block` and looks. The first
 * time in a child process, listeners are told of the calls that it inherited. */
const struct open_call *listener_running_call(const struct listener *listener);

/* False once a fiber has outlasted the switch that started it: from then on, calls do not open in
 * the order in which the tree has them. */
bool listener_hears_preorder(const struct listener *listener);

/* The call that it hangs under in the tree, even across fibers; NULL for a root. */
const struct open_call *open_call_parent(const struct open_call *call);

/* Of a call that is no leaf; 0 if it is unknown. */
uint64_t open_call_return_address(const struct open_call *call);

/* Whether it has no open callee on its stack, not even one that folding hides. */
bool open_call_is_on_top(const struct open_call *call);

/* What a listener may do. `keys` are members of a JSON object, each after a comma, and are copied.
 */

/* Adds keys to the node of the call that is closing. Only from `close`. Returns false, and adds
 * nothing, if the keys of all listeners together would exceed STORE_VALUES_MAX. */
bool listener_annotate(struct listener *listener, const char *keys);

/* Adds a leaf under the running call, if a thread is running. It is counted, and all listeners are
 * told of it. `keys` may be NULL, and must fit in STORE_VALUES_MAX. Only from `branch`, `block` and
 * looks. */
void listener_add_leaf(struct listener *listener, function_id function, const char *keys);

/* A function's id in the tree's table, which gains it if it is new. */
function_id listener_intern(struct listener *listener, const struct function *function);

/* The listener hears nothing more. */
void listener_leave(struct listener *listener);

/* The builder's state, and what its parts offer each other. No other folder includes this file or
 * frames.h: listeners have builder.h.
 *
 * The builder works from stack facts alone. A call's slot is where its return address lies, and the
 * call is over when the stack pointer passes that. Slots are compared only within one stack. */
#pragma once

#include "common/base/map.h"
#include "replayer/build/builder.h"

/* What folding makes of a function. */
enum function_class {
	CLASS_SHOWN,
	CLASS_C_LIBRARY,   /* or generated code: hidden when the interpreter calls it */
	CLASS_INTERPRETER, /* hidden, unless the user asks for internals */
	CLASS_PHASE, /* the interpreter's start-up or shutdown, which gathers all that it does */
};

enum site_action {
	ACTION_NONE,
	ACTION_CALL,
	ACTION_CALL_ONWARD, /* an indirect call, or one to a stub: a jump will say what is called */
	ACTION_JUMP,
	ACTION_RETURN,
	ACTION_BRANCH, /* this and the next are only for listeners */
	ACTION_BLOCK,
};

/* Stand-ins for the address of a function. */
enum owner {
	OWNER_UNDECIDED = 0,
	OWNER_GENERATED = 1, /* all code that comes from no file */
	OWNER_NOBODY = 2,
};

/* A site, or any other address, with all that the builder needs to know of it. */
struct place {
	uint64_t target, after;
	uint64_t owner;	      /* the function that holds `target` */
	function_id function; /* as the target of a call; 0 until it is needed */
	function_id builtin;  /* its Python name, or 0 */
	uint8_t action;	      /* enum site_action */
	uint8_t role;	      /* enum code_role */
	uint8_t class;	      /* enum function_class */
	bool is_start;
	bool is_part;	   /* the start of the rest of a split function: see module_is_part */
	bool is_no_call;   /* that function's own beginning calls it, so its frame is hidden */
	bool has_returned; /* see `struct site` */
};

enum frame_flag {
	FRAME_IN_INTERPRETER = 1 << 0, /* what it calls, it calls on the interpreter's behalf */
	FRAME_IN_BUILTIN = 1 << 1, /* one of the interpreter's, not to name those that it uses */
	FRAME_CONTEXT = FRAME_IN_INTERPRETER | FRAME_IN_BUILTIN, /* what a call takes over */
	FRAME_SHOWN = 1 << 2,
	FRAME_CHAINED = 1 << 3, /* it shares the slot of the frame below, and ends with it */
	FRAME_TAIL = 1 << 4,
	FRAME_INHERITED = 1 << 5,
	FRAME_THROUGH_STUB = 1 << 6, /* it has just jumped to a stub */
	FRAME_RESOLVER = 1 << 7,     /* lazy binding: the function that it finds replaces it */
	FRAME_PYTHON = 1 << 8,
	FRAME_SIGNAL = 1 << 9,
	FRAME_ROOT = 1 << 10,	    /* nothing called it */
	FRAME_BOTTOM = 1 << 11,	    /* no call, but the floor of a stack */
	FRAME_RAISED = 1 << 12,	    /* a Python frame that an exception is leaving */
	FRAME_IDENTIFIED = 1 << 13, /* only so that no identity is all zeros */
	FRAME_PARKED = 1 << 14,	    /* it was open when a span ended */
};

/* What a call of some function is, in some context. */
struct identity {
	function_id function; /* 0 if it is hidden */
	uint16_t flags;
	uint16_t tail_calls; /* on its slot, up to this call */
};

enum shortcut_kind {
	SHORTCUT_NONE,
	SHORTCUT_RETURN,
	SHORTCUT_CALL,
	SHORTCUT_WHOLE_CALL, /* with its return */
	SHORTCUT_ENTRY,	     /* a jump to the start of a function */
	SHORTCUT_STUB,	     /* a jump to a stub */
	SHORTCUT_PART,	     /* a jump from the function in `after` to the rest of it */
	SHORTCUT_INNER,	     /* a jump to the middle of a function, or to generated code */
};

/* What a site's event does in the ordinary case, in one cache line. */
struct shortcut {
	uint64_t after, owner;
	struct identity identities[FRAME_CONTEXT + 1]; /* by context; zeros until it is met */
	uint32_t place; /* an index in `places`; 0 until the site is resolved */
	uint8_t kind;	/* enum shortcut_kind */
} __attribute__((aligned(64)));

struct frame {
	uint64_t slot;
	uint64_t after; /* its return address; 0 if that is unknown */
	uint64_t owner;
	union {
		struct identity identity;
		struct {
			function_id function;
			uint16_t flags, tail_calls;
		};
	};
	uint32_t base; /* where its children start; a hidden frame has its parent's */

	union {
		uint64_t python_frame; /* its address */
		struct {
			uint64_t sp, pc;
		} interrupted; /* by a signal */
	};
};

/* The open calls of a thread or a fiber. The first frame is always FRAME_BOTTOM. */
struct stack {
	VEC(struct frame) frames;
	struct child_stack children;
	size_t entry;	    /* of a thread's first stack: its index in the tree, plus one */
	node_id promise;    /* of a fiber that has outlasted the switch that started it */
	struct stack *host; /* until then, the stack under whose top frame it hangs */
	struct stack *guest;
	uint64_t goroutine;
	uint64_t left_at;	     /* the pc of its last load of rsp, or 0 */
	size_t callback_thread;	     /* of Go code that C has called: that thread's entry; else 0 */
	enum stack_trust trust;	     /* in its outermost frames */
	struct open_call *innermost; /* of its topmost shown frame, if there are listeners */
	bool has_untold; /* frames that listeners may want, and that opened without them */
	struct event_greenlet *greenlet; /* how it looked when greenlet switched away from it */
};

struct open_syscall {
	bool is_open, has_data;
	struct record_syscall record;
	char *path;
	uint64_t data;
	uint64_t first_words; /* of what it wrote */
};

struct traced_thread {
	struct stack *stack; /* NULL until its first registers are known */
	size_t entry;
	struct descriptors *descriptors;
	struct open_syscall syscall;
	bool switching; /* rsp has been loaded, and it is not yet known to what end */
	struct event_position switched; /* when it was */
	int entering_signal;		/* its handler's registers come next */
	struct guest_regs interrupted;
};

/* An image is *awake* while its listeners are told of it, and it logs what they need. */
struct attention {
	bool is_awake;
	bool was_busy;	     /* a call was heard since the last LOOK_TIME */
	size_t open_calls;   /* that are heard */
	unsigned idle_stops; /* since the last of them closed */
	uint64_t interval;   /* between two of LOOK_TIME */
};

struct traced_image {
	struct builder *builder;
	struct replay_view *view;
	const struct code_space *space;
	struct map threads;	      /* by serial */
	struct traced_thread *thread; /* the running one, or NULL */
	uint64_t serial;
	VEC(struct stack *) suspended; /* by the slot of their top frames */
	struct map fibers;	       /* the same, by the slot of their bottom frames */
	struct map goroutines;
	VEC(struct stack *) callbacks; /* from C into Go, the latest last */
	struct map python_code;	       /* function ids, by the address of the code object */
	struct map python_scopes;      /* likewise, for what their qualified names begin with */
	struct map python_classes;     /* the functions under which names get no "<locals>" */
	struct map jit_functions;      /* by address, until `jit_expiry` */
	uint64_t jit_expiry;
	VEC(char *) command;
	struct attention attention;
	uint64_t last_milestone;	/* its ticks, or 0 */
	struct stack_reader *restoring; /* while a checkpoint gives it its threads */
};

/* A call that has no frame: a system call, a fatal signal, a gap, or what a listener adds. */
struct leaf {
	struct call call;
	const struct record_syscall *syscall; /* or NULL */
	bool is_added;
};

/* Which callbacks are running, which decides what a listener may do. */
enum telling {
	TELLING_OTHER,
	TELLING_CLOSE,
	TELLING_CODE, /* `branch`, `block` or a look */
};

/* A builder's listeners, and what it keeps only for them. */
struct audience {
	VEC(struct listener *) listeners;
	size_t staying;	   /* how many have not left */
	size_t notes_size; /* for each call, of all of them together */
	unsigned flavour;  /* what the replay has to log for them */
	unsigned looks, stops;
	struct code_spots spots;

	struct traced_image *image; /* the one that they are being told of */
	enum telling telling;
	bool is_resuming; /* the calls that open began unheard */
	bool has_result;
	struct event_values result; /* of the `ret` whose event comes next */
	uint64_t indirect_jump;	    /* whose arrival comes next, or 0 */

	/* Of the call that is closing. */
	struct call_detail detail;
	size_t keys_length;
	char keys[STORE_VALUES_MAX + 1];
};

enum {
	SYSCALLS_KEPT = 512 /* past all that the kernel has */
};

struct builder {
	struct tree *tree;
	struct node_store *store;   /* or NULL */
	struct audience *listeners; /* NULL if there are none */
	struct audience *audience;  /* the same, while the present image is awake; else NULL */
	struct focus *focus;	    /* NULL unless they hear only some calls */
	struct spans *spans;	    /* NULL unless they hear only some steps */
	bool marks_milestones;
	bool may_take_shortcuts;
	struct stack_search *search; /* the one that it works for, or NULL */
	bool internals, is_for_listeners;
	bool takes_shortcuts;
	bool keeps_details; /* the sources of functions and the paths of calls; counts need neither
			     */
	bool has_lasting_fibers; /* one has outlasted the switch that started it */
	bool has_had_enough;	 /* the replay is to end */
	VEC(uint64_t) counts;

	struct shortcut *sites; /* by id, for one cache */
	size_t site_limit;
	VEC(struct place) places; /* of those sites that have run */
	uint32_t cache_serial;
	function_id syscall_functions[SYSCALLS_KEPT]; /* by number; 0 until it is made */
};

/* builder.c */

function_id builder_intern(struct builder *builder, const struct function *function);

/* The thread with this id in the tree, or NULL. */
struct traced_thread *image_thread_named(const struct traced_image *image, const char *name);

/* listeners.c. With a focus, only the calls that are heard get nodes. All others keep a `base` of
 * 0. */

/* A frame is shown; the top frame is about to close, and gets its node; or a leaf is added, whose
 * detail is returned and holds until the next. */
void audience_open(struct audience *audience, struct stack *stack, const struct frame *frame);
void audience_close(struct audience *audience, struct stack *stack, enum call_end end);
const struct call_detail *audience_leaf(struct audience *audience, struct stack *stack,
					const struct leaf *leaf);
void audience_end_image(struct audience *audience);

/* Like follow_events, and also takes the events that are logged only for listeners. */
size_t audience_follow_events(struct audience *audience, const struct call_event *events,
			      size_t count);

/* Tells them of the running stack's frames that they have missed. */
void audience_catch_up(struct audience *audience);

void audience_look(struct audience *audience, const struct look *look);

void audience_pause(struct audience *audience);

/* Gives a stack back those of `parked` and the calls below it that are still open, frees the
 * others, and tells of its newer frames. Returns how many calls are open. */
size_t audience_resume(struct audience *audience, struct stack *stack, struct open_call *parked);

/* Frees a call without telling of its end, and returns the one below it. */
struct open_call *open_call_discard(struct open_call *call);

/* spans/: finding the calls of a tree again by ticks. */

enum {
	MILESTONE_TICKS = 1 << 16 /* before an image's first, and at least between two */
};

void milestones_begin_thread(const struct traced_image *image, struct tree_thread *entry);
void milestones_look(void *context, struct replay_view *view, const struct look *look);

void spans_destroy(struct spans *spans);
void spans_begin_image(struct traced_image *image);
void spans_look(void *context, struct replay_view *view, const struct look *look);

/* Whether listeners hear the thread that has this entry. */
bool spans_hear(const struct builder *builder, size_t entry);

/* Listeners are about to be told that a call opens, whose number is returned; or have been told
 * that one closes. */
uint64_t spans_note_open(struct builder *builder);
void spans_note_close(struct builder *builder);

/* focus.c: which calls listeners hear, and when an image is awake. */

void focus_destroy(struct focus *focus);

/* Makes it the image that listeners are told of, if it is awake. */
void focus_turn_to(struct traced_image *image);

void focus_begin_image(struct traced_image *image);

/* The observer's `look`. */
void focus_look(void *context, struct replay_view *view, const struct look *look);

/* Whether a call is heard even if its caller is not. */
bool focus_is_root(struct builder *builder, function_id function);

/* Listeners are being told that a call opens, or closes. */
void focus_note_open(struct traced_image *image, const struct open_call *call);
void focus_note_close(struct traced_image *image);

/* places.c */

void places_grow(struct traced_image *image);

/* Makes room for every site of the image's cache. */
static inline void places_prepare(struct traced_image *image)
{
	const struct code_cache *cache = image->space->cache;

	if (UNLIKELY(image->builder->cache_serial != cache->serial ||
		     image->builder->site_limit < cache->sites_used))
		places_grow(image);
}

void places_deinit(struct builder *builder);

/* For an id below `site_limit`; one that the cache does not have gives ACTION_NONE. The pointer
 * holds until another site is first asked for. */
struct place *places_resolve(struct traced_image *image, uint32_t id);

static inline struct place *place_of_site(struct traced_image *image, uint32_t id)
{
	const uint32_t index = image->builder->sites[id].place;

	return index ? &image->builder->places.items[index] : places_resolve(image, id);
}

struct place place_at(const struct traced_image *image, uint64_t address);

/* Adds the function at its target to the place of a return, which starts without. */
void place_complete_return(const struct traced_image *image, struct place *place);

/* The function at a place, which keeps it unless it is generated code, whose name may change. */
function_id place_name(struct traced_image *image, struct place *place);

/* Whether two addresses are in the same file. */
bool places_share_module(const struct traced_image *image, uint64_t a, uint64_t b);

/* Whether the place starts the rest of the function that holds the address `from`. */
bool place_continues(const struct traced_image *image, const struct place *place, uint64_t from);

/* Likewise for a call that returns to `after`. */
bool place_continues_by_call(const struct traced_image *image, const struct place *place,
			     uint64_t after);

bool place_is_in_go(const struct traced_image *image, uint64_t address);

/* follow.c: the rules for calls, jumps and returns. */

size_t follow_events(struct traced_image *image, const struct call_event *events, size_t count);

/* Control has come to a place, with this stack pointer, other than by a call or its return. */
void follow_jump(struct traced_image *image, struct place *place, uint64_t sp);

/* Decides what an earlier load of rsp meant, given that the thread is now running at pc. */
void follow_settle(struct traced_image *image, uint64_t sp, uint64_t pc);

/* shortcuts.c: the ordinary cases of those rules, at speed. */

/* Follows events as far as their sites have shortcuts, and returns the first that it leaves. */
const struct call_event *shortcuts_follow(struct traced_image *image,
					  const struct call_event *event,
					  const struct call_event *end);

/* Gives a site its shortcut, if it can have one, for the context of the top frame. */
void shortcuts_learn(struct traced_image *image, uint32_t id, struct place *place);

/* fibers.c: which stack a thread is on. */

/* After a load of rsp, finds the stack and the frame that control has come to, or starts a fiber.
 * `arrived` says whether it came by a branch. Returns true if that was a frame's return. */
bool fibers_land(struct traced_image *image, const struct place *place, uint64_t sp, bool arrived);

/* Looks for a return into a suspended stack when no load of rsp was seen. */
bool fibers_return(struct traced_image *image, const struct place *place, uint64_t sp);

/* Suspends the thread's stack, and gives it a new one that hangs under the top frame. */
void fibers_start(struct traced_image *image, uint64_t sp);

/* Goes back to the stack that greenlet has copied back. */
void fibers_resume_greenlet(struct traced_image *image, const struct event_greenlet *now);

/* Ends a stack that is not suspended, or all that are, leaving their calls open. */
void fibers_finish(struct traced_image *image, struct stack *stack);
void fibers_finish_suspended(struct traced_image *image);

/* python_names.c and python_frames.c */

void python_on_code(struct traced_image *image, const void *payload, size_t size);
void python_on_nested(struct traced_image *image, const struct event_python_nested *event);
void python_on_enter(struct traced_image *image, const struct event_python_frame *event);
void python_on_gap(struct traced_image *image);
void python_on_ufunc(struct traced_image *image, const char *name, size_t length);
void python_on_shared(struct traced_image *image, const void *payload, size_t size);
void python_on_frame(struct traced_image *image, const struct event_python_frame *event);
void python_on_raised(struct stack *stack);
void python_names_deinit(struct traced_image *image);
void python_inherit_frame(struct traced_image *image, uint64_t address, uint64_t code);

/* Control comes to a place by a direct call that returns to `after`, or if that is 0 by a direct
 * jump. The place loses its Python name if that is only the interpreter using its own code. */
void python_reach_directly(const struct traced_image *image, struct place *place, uint64_t after);

/* Names with no history, for code that was loaded before the replay began. */

/* Names a code object, and before 3.11 those within it. */
void python_recall_code(struct traced_image *image, const struct python_process *python,
			uint64_t code);

/* Before 3.11, names the code of every live function, and is called for each thread. */
void python_recall_scopes(struct traced_image *image, const struct python_process *python,
			  uint64_t sp);

/* inherit.c: the edges of a window. */

/* A frame of a stack that folding does not hide. At most one of the pointers is set. */
struct shown_frame {
	function_id function;
	const struct native_frame *native;
	const struct python_stack_frame *python;
};

typedef VEC(struct shown_frame) shown_frames;

/* Gives the running thread a stack that was read. `shown`, unless it is NULL, gains the frames from
 * the outermost on. */
void inherit_stack(struct traced_image *image, struct stack_reader *reader,
		   const struct thread_stack *stack, shown_frames *shown);

/* Gives the running thread, which a checkpoint has just restored, its stack. */
void inherit_thread(struct traced_image *image, const struct record_registers *record);

/* The last of those threads has come. */
void inherit_finish(struct traced_image *image);

/* Control has returned to a place. If that is a caller that the running stack was inherited
 * without, it becomes the outermost frame, and the result is true. */
bool inherit_caller(struct traced_image *image, const struct place *place, uint64_t sp);

/* Opens the Python frames that have begun but were not yet seen: the next window inherits them. */
void inherit_hand_over(struct traced_image *image);

/* leaves.c: calls that have no frame. */

void stack_add_leaf(struct builder *builder, struct stack *stack, const struct leaf *leaf);

void syscall_on_record(struct traced_image *image, const struct record *record);

/* Adds the call that the thread is in, if any, as one that never finished. */
void syscall_leave_open(struct builder *builder, struct traced_thread *thread);

/* descriptors.c: the path that each descriptor was opened with. Threads may share a table. */

struct descriptors *descriptors_create(void);
struct descriptors *descriptors_copy(const struct descriptors *table);
struct descriptors *descriptors_share(struct descriptors *table);
void descriptors_release(struct descriptors *table);

/* NULL if it is not known. The string holds until the descriptor is next set. */
const char *descriptors_get(const struct descriptors *table, uint64_t fd);

/* Copies the path. NULL closes the descriptor. */
void descriptors_set(struct descriptors *table, uint64_t fd, const char *path);
void descriptors_close_range(struct descriptors *table, uint32_t first, uint32_t last);

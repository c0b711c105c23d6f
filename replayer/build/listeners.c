/* Tells listeners what the builder does, and keeps an open call for them beside each shown frame.
 */
#include "common/base/diag.h"
#include "replayer/build/frames.h"

#include <string.h>

/* An open call with the parts that listeners do not see. */
struct kept_call {
	struct open_call call;
	size_t frame; /* its index on the stack */
	bool has_callees;
	max_align_t notes[];
};

/* Runs one callback of each listener that has it and has not left. */
#define TELL(audience, callback, ...)                                                              \
	vec_each(each, &(audience)->listeners)                                                     \
		if ((*each)->callback && !(*each)->has_left)                                       \
	(*each)->callback(*each, ##__VA_ARGS__)

static struct kept_call *kept(const struct open_call *call)
{
	return (struct kept_call *)call;
}

void builder_listen(struct builder *builder, struct listener *listener)
{
	if (!builder->listeners)
		builder->listeners = xcalloc(1, sizeof *builder->listeners);

	struct audience *audience = builder->listeners;

	listener->builder = builder;
	listener->note_offset = audience->notes_size;
	listener->has_left = false;
	vec_push(&audience->listeners, listener);
	audience->staying++;
	audience->notes_size += ALIGN_UP(listener->note_size, _Alignof(max_align_t));
	audience->flavour |= (listener->needs_values ? FLAVOUR_VALUES : 0) |
			     (listener->branch ? FLAVOUR_BRANCHES : 0) |
			     (listener->block ? FLAVOUR_BLOCKS : 0) |
			     (listener->looks & LOOKS_WITHIN_PYTHON ? FLAVOUR_PYTHON_LINES : 0);
	audience->looks |= listener->looks;
	audience->stops |= listener->stops;
	builder->keeps_details = true;
}

void listener_leave(struct listener *listener)
{
	struct builder *builder = listener->builder;

	builder->listeners->staying -= !listener->has_left;
	listener->has_left = true;
	builder->has_had_enough = builder->is_for_listeners && !builder->listeners->staying;
}

void *listener_note(const struct listener *listener, const struct open_call *call)
{
	return (char *)kept(call)->notes + listener->note_offset;
}

const struct function *listener_function(const struct listener *listener,
					 const struct open_call *call)
{
	return functions_get(listener->builder->tree->functions, call->function);
}

const char *listener_thread_id(const struct listener *listener, const struct open_call *call)
{
	return listener->builder->tree->threads.items[call->thread].id;
}

struct replay_view *listener_view(const struct listener *listener)
{
	return listener->builder->listeners->image->view;
}

bool listener_running_thread(const struct listener *listener, size_t *thread)
{
	const struct traced_thread *running = listener->builder->listeners->image->thread;

	if (running)
		*thread = running->entry - 1;
	return running;
}

bool listener_hears_preorder(const struct listener *listener)
{
	return !listener->builder->has_lasting_fibers;
}

function_id listener_intern(struct listener *listener, const struct function *function)
{
	return builder_intern(listener->builder, function);
}

const struct open_call *open_call_parent(const struct open_call *call)
{
	const struct open_call *parent = call->below;

	for (const struct stack *stack = call->stack->host; stack && !parent; stack = stack->host)
		parent = stack->innermost;
	return parent;
}

uint64_t open_call_return_address(const struct open_call *call)
{
	return call->stack->frames.items[kept(call)->frame].after;
}

bool open_call_is_on_top(const struct open_call *call)
{
	return kept(call)->frame + 1 == call->stack->frames.count;
}

/* Opening and closing. */

static size_t entry_of(const struct audience *audience, const struct stack *stack)
{
	const struct traced_thread *running = audience->image->thread;

	return stack->entry ? stack->entry : running ? running->entry : 1;
}

static struct open_call *push(const struct audience *audience, struct stack *stack, size_t frame,
			      function_id function)
{
	struct kept_call *new = xmalloc(sizeof *new + audience->notes_size);

	/* The arguments are large, and most calls never get any. */
	memset(&new->call, 0, offsetof(struct open_call, arguments));
	memset(new->notes, 0, audience->notes_size);
	new->frame = frame;
	new->has_callees = false;
	new->call.below = stack->innermost;
	new->call.stack = stack;
	new->call.thread = entry_of(audience, stack) - 1;
	new->call.function = function;
	stack->innermost = &new->call;
	return stack->innermost;
}

static void tell_open(struct audience *audience, struct open_call *call)
{
	const enum telling outer = audience->telling;
	struct kept_call *parent = kept(open_call_parent(call));

	if (audience->image->builder->spans && !audience->is_resuming)
		call->number = spans_note_open(audience->image->builder);
	focus_note_open(audience->image, call);
	audience->telling = TELLING_OTHER;
	TELL(audience, open, call);
	audience->telling = outer;
	if (!parent)
		return;
	parent->call.children++;
	parent->has_callees |= !call->is_added;
}

static void open_frame(struct audience *audience, struct stack *stack, size_t index)
{
	const struct frame *frame = &stack->frames.items[index];
	struct open_call *call = push(audience, stack, index, frame->function);

	call->is_inherited = frame->flags & FRAME_INHERITED;
	stack->frames.items[index].base = (uint32_t)stack->children.count;
	tell_open(audience, call);
}

static bool is_heard(const struct audience *audience, const struct stack *stack,
		     function_id function)
{
	struct builder *builder = audience->image->builder;

	for (const struct stack *each = stack; each; each = each->host)
		if (each->innermost)
			return true;
	return builder->spans ? spans_hear(builder, entry_of(audience, stack))
			      : focus_is_root(builder, function);
}

/* A child process gets its parent's frames without opening them, and a root opens before the image
 * wakes. */
static void catch_up(struct audience *audience, struct stack *stack, size_t frames)
{
	const bool is_due = stack->has_untold && !stack->innermost;

	stack->has_untold = false;
	for (size_t i = 0; is_due && i < frames; i++)
		if (stack->frames.items[i].flags & FRAME_SHOWN &&
		    is_heard(audience, stack, stack->frames.items[i].function))
			open_frame(audience, stack, i);
		else if (i)
			stack->frames.items[i].base = stack->frames.items[i - 1].base;
}

bool listener_annotate(struct listener *listener, const char *keys)
{
	struct audience *audience = listener->builder->listeners;
	const size_t length = strlen(keys);

	ENSURE(audience->telling == TELLING_CLOSE);
	if (length > STORE_VALUES_MAX - audience->keys_length)
		return false;
	memcpy(audience->keys + audience->keys_length, keys, length + 1);
	audience->keys_length += length;
	return true;
}

/* Closes the innermost call, and returns its detail with the listeners' keys. */
static const struct call_detail *pop(struct audience *audience, struct stack *stack)
{
	AUTO_FREE struct open_call *call = stack->innermost;
	const struct call_detail *detail = call->detail;
	const enum telling outer = audience->telling;

	stack->innermost = (struct open_call *)call->below;
	audience->keys_length = 0;
	audience->telling = TELLING_CLOSE;
	if (detail && detail->values)
		ENSURE(listener_annotate(audience->listeners.items[0], detail->values));
	TELL(audience, close, call);
	focus_note_close(audience->image);
	if (audience->image->builder->spans)
		spans_note_close(audience->image->builder);
	audience->telling = outer;
	if (!audience->keys_length)
		return detail;
	audience->detail = detail ? *detail : (struct call_detail){ 0 };
	audience->detail.values = audience->keys;
	return &audience->detail;
}

void audience_open(struct audience *audience, struct stack *stack, const struct frame *frame)
{
	const size_t index = (size_t)(frame - stack->frames.items);

	catch_up(audience, stack, index);
	if (stack->innermost && kept(stack->innermost)->frame == index)
		stack->innermost->function = frame->function;
	else if (is_heard(audience, stack, frame->function))
		open_frame(audience, stack, index);
}

void audience_close(struct audience *audience, struct stack *stack, enum call_end end)
{
	struct builder *builder = audience->image->builder;

	catch_up(audience, stack, stack->frames.count);
	if (!stack->innermost)
		return;
	if (end == END_RETURNED && audience->has_result && stack->innermost->has_arguments)
		stack->innermost->result = &audience->result;

	const struct call_detail *detail = pop(audience, stack);

	if (builder->store)
		frame_store(builder, stack, stack_top(stack), end, detail);
}

const struct call_detail *audience_leaf(struct audience *audience, struct stack *stack,
					const struct leaf *leaf)
{
	catch_up(audience, stack, stack->frames.count);
	if (!is_heard(audience, stack, leaf->call.function))
		return leaf->call.detail;

	struct open_call *call = push(audience, stack, stack->frames.count, leaf->call.function);

	call->detail = leaf->call.detail;
	call->syscall = leaf->syscall;
	call->is_added = leaf->is_added;
	tell_open(audience, call);
	return pop(audience, stack);
}

static struct stack *running_stack(const struct audience *audience)
{
	return audience->image->thread ? audience->image->thread->stack : NULL;
}

void audience_catch_up(struct audience *audience)
{
	struct stack *stack = running_stack(audience);

	if (stack)
		catch_up(audience, stack, stack->frames.count);
}

const struct open_call *listener_running_call(const struct listener *listener)
{
	struct audience *audience = listener->builder->listeners;

	ENSURE(audience->telling == TELLING_CODE);
	for (struct stack *stack = running_stack(audience); stack; stack = stack->host) {
		catch_up(audience, stack, stack->frames.count);
		if (stack->innermost)
			return stack->innermost;
	}
	return NULL;
}

void listener_add_leaf(struct listener *listener, function_id function, const char *keys)
{
	const struct audience *audience = listener->builder->listeners;
	const struct call_detail detail = { .values = keys };
	const struct leaf leaf = {
		.call = { .function = function, .detail = keys ? &detail : NULL }, .is_added = true
	};

	ENSURE(audience->telling == TELLING_CODE);
	if (running_stack(audience))
		stack_add_leaf(listener->builder, running_stack(audience), &leaf);
}

void audience_pause(struct audience *audience)
{
	TELL(audience, pause);
}

struct open_call *open_call_discard(struct open_call *call)
{
	struct open_call *below = (struct open_call *)call->below;

	free(call);
	return below;
}

size_t audience_resume(struct audience *audience, struct stack *stack, struct open_call *parked)
{
	size_t count = 0;

	while (parked && (kept(parked)->frame >= stack->frames.count ||
			  !(stack->frames.items[kept(parked)->frame].flags & FRAME_PARKED)))
		parked = open_call_discard(parked);
	stack->innermost = parked;
	stack->has_untold = false;
	audience->is_resuming = true;
	for (size_t i = 0; i < stack->frames.count; i++) {
		if (!(stack->frames.items[i].flags & FRAME_SHOWN))
			continue;
		count++;
		if (!parked || i > kept(parked)->frame)
			open_frame(audience, stack, i);
	}
	audience->is_resuming = false;
	return count;
}

void audience_end_image(struct audience *audience)
{
	TELL(audience, image_end);
}

/* The events that are logged only for listeners. */

/* The call whose own machine code is running, unless that is an interpreter's. */
static struct open_call *running_native_call(const struct audience *audience)
{
	const struct stack *stack = running_stack(audience);

	if (!stack || !stack->innermost || !(stack_top(stack)->flags & FRAME_SHOWN))
		return NULL;

	const enum call_kind kind =
		functions_get(audience->image->builder->tree->functions, stack->innermost->function)
			->kind;

	return kind == KIND_NATIVE || kind == KIND_JIT ? stack->innermost : NULL;
}

static void take_arguments(const struct audience *audience, const void *payload)
{
	struct open_call *call = running_native_call(audience);

	if (!call || call->has_arguments || kept(call)->has_callees)
		return;
	memcpy(&call->arguments, payload, sizeof call->arguments);

	const uint64_t pc = call->arguments.pc;
	const struct place place = place_at(audience->image, pc);
	const struct code_area *area = space_area_at(audience->image->space, GUEST(pc));

	call->has_arguments = place.owner == stack_top(call->stack)->owner;
	if (call->has_arguments && place.is_start && area && area->origin)
		call->signature = module_signature(area->origin->module, pc - area->bias);
}

static void take_values(struct audience *audience, enum runtime_event kind, const void *payload)
{
	audience->has_result = kind == EVENT_RESULT;
	if (kind == EVENT_RESULT)
		memcpy(&audience->result, payload, sizeof audience->result);
	else
		take_arguments(audience, payload);
}

static void tell_branch(struct audience *audience, uint64_t from, uint64_t to)
{
	const struct open_call *call = running_native_call(audience);

	if (!call)
		return;
	audience->telling = TELLING_CODE;
	TELL(audience, branch, call, from, to);
	audience->telling = TELLING_OTHER;
}

static enum call_kind kind_of(const struct audience *audience, const struct open_call *call)
{
	return functions_get(audience->image->builder->tree->functions, call->function)->kind;
}

void audience_look(struct audience *audience, const struct look *look)
{
	audience_catch_up(audience);

	const struct open_call *call =
		running_stack(audience) ? running_stack(audience)->innermost : NULL;
	const bool is_spot = look->event.kind == LOOK_SPOT;

	while (call && !is_spot && kind_of(audience, call) != KIND_PYTHON)
		call = call->below;
	if (!call || (is_spot && kind_of(audience, call) == KIND_PYTHON))
		return;
	audience->telling = TELLING_CODE;
	if (is_spot) {
		TELL(audience, spot, call, look);
	} else {
		TELL(audience, python, call, look);
	}
	audience->telling = TELLING_OTHER;
}

static void tell_block(struct audience *audience, const struct entered_block *block)
{
	audience->telling = TELLING_CODE;
	TELL(audience, block, block);
	audience->telling = TELLING_OTHER;
}

/* An indirect jump is told when the next site's event says where it went. */
static void take_branch(struct audience *audience, const struct place *place)
{
	const uint64_t jump = audience->indirect_jump;

	audience->indirect_jump = 0;
	if (place->action == ACTION_BRANCH && place->after == place->target)
		audience->indirect_jump = place->after;
	else if (place->action == ACTION_BRANCH)
		tell_branch(audience, place->after, place->target);
	else if (jump && place->action == ACTION_JUMP)
		tell_branch(audience, jump, place->target);
}

/* A block changes nothing here, so one listener's blocks cannot alter what another is told. */
static void take_site(struct audience *audience, struct call_event event)
{
	const struct place *place = place_of_site(audience->image, event.site);

	if (place->action == ACTION_BLOCK) {
		tell_block(audience,
			   &(struct entered_block){ event.site, place->target, place->after });
		return;
	}
	take_branch(audience, place);
	if (place->action != ACTION_BRANCH)
		follow_events(audience->image, &event, 1);
	audience->has_result = false;
}

/* The builder gets one event at a time, so that its frames are current for the next. The process
 * can still write to the events, so each head is read once. */
size_t audience_follow_events(struct audience *audience, const struct call_event *events,
			      size_t count)
{
	const struct builder *builder = audience->image->builder;

	places_prepare(audience->image);
	for (size_t at = 0, length; at < count; at += length) {
		const struct call_event now = events[at];

		length = call_event_length(now);
		if (call_event_is_for_feeder(now))
			return at;
		if (length > count - at || builder->has_had_enough)
			continue;
		vec_each(each, &audience->listeners)
			if ((*each)->patience && !--(*each)->patience)
				listener_leave(*each);
		if (now.site == EVENT_ARGUMENTS || now.site == EVENT_RESULT) {
			if (now.value == sizeof(struct event_values))
				take_values(audience, now.site, events + at + 1);
		} else if (now.site < FIRST_SITE) {
			follow_events(audience->image, events + at, length);
		} else if (now.site < builder->site_limit) {
			take_site(audience, now);
		}
	}
	return count;
}

/* Keeps a watched call beside each shown frame, and takes the events that the builder does not. */
#include "replayer/build/watch.h"

#include "replayer/build/frames.h"

#include <string.h>

enum {
	STORE_BUDGET = 64 << 20
};

struct watched_call *watch_parent(const struct watched_call *call)
{
	struct watched_call *parent = call->below;

	for (const struct stack *stack = call->stack->host; stack && !parent; stack = stack->host)
		parent = stack->watched;
	return parent;
}

const struct function *watch_function(const struct watch *watch, const struct watched_call *call)
{
	return functions_get(watch->builder->tree->functions, call->function);
}

const char *watch_thread_id(const struct watch *watch, const struct watched_call *call)
{
	return watch->builder->tree->threads.items[call->thread].id;
}

static void push(struct watch *watch, struct stack *stack, size_t frame, function_id function)
{
	struct watched_call *call = xmalloc(sizeof *call);
	const struct traced_thread *running = watch->image->thread;
	const size_t entry = stack->entry ? stack->entry : running ? running->entry : 1;

	memset(call, 0, offsetof(struct watched_call, arguments));
	call->below = stack->watched;
	call->stack = stack;
	call->frame = frame;
	call->thread = entry - 1;
	call->function = function;
	stack->watched = call;
	if (watch->watcher->open && !watch->enough)
		watch->watcher->open(watch, call);

	struct watched_call *parent = watch_parent(call);

	if (parent)
		parent->children++;
}

static const struct call_detail *pop(struct watch *watch, struct stack *stack)
{
	AUTO_FREE struct watched_call *call = stack->watched;

	stack->watched = call->below;
	return watch->watcher->close && !watch->enough ? watch->watcher->close(watch, call) : NULL;
}

/* A child process gets its parent's frames without opening them. */
static void catch_up(struct watch *watch, struct stack *stack, size_t frames)
{
	if (stack->watched)
		return;
	for (size_t i = 0; i < frames; i++)
		if (stack->frames.items[i].flags & FRAME_SHOWN)
			push(watch, stack, i, stack->frames.items[i].function);
}

void watch_open(struct watch *watch, struct stack *stack, const struct frame *frame)
{
	const size_t index = (size_t)(frame - stack->frames.items);

	catch_up(watch, stack, index);
	if (stack->watched && stack->watched->frame == index)
		stack->watched->function = frame->function;
	else
		push(watch, stack, index, frame->function);
}

const struct call_detail *watch_close(struct watch *watch, struct stack *stack, enum call_end end)
{
	catch_up(watch, stack, stack->frames.count);
	if (!stack->watched)
		return NULL;
	if (end == END_RETURNED && watch->has_result && stack->watched->has_arguments)
		stack->watched->result = &watch->result;
	return pop(watch, stack);
}

void watch_leaf(struct watch *watch, struct stack *stack, const struct call *leaf)
{
	catch_up(watch, stack, stack->frames.count);
	push(watch, stack, stack->frames.count, leaf->function);
	stack->watched->detail = leaf->detail;
	pop(watch, stack);
}

/* The call whose own machine code is running, unless that is an interpreter's. */
static struct watched_call *running_call(const struct watch *watch)
{
	const struct traced_thread *thread = watch->image->thread;

	if (!thread || !thread->stack || !thread->stack->watched ||
	    !(stack_top(thread->stack)->flags & FRAME_SHOWN))
		return NULL;

	const enum call_kind kind = watch_function(watch, thread->stack->watched)->kind;

	return kind == KIND_NATIVE || kind == KIND_JIT ? thread->stack->watched : NULL;
}

static void on_arguments(struct watch *watch, const struct event_values *values)
{
	struct watched_call *call = running_call(watch);

	if (!call || call->has_arguments || call->children)
		return;

	const struct place place = place_at(watch->image, values->pc);
	const struct code_area *area = space_area_at(watch->image->space, GUEST(values->pc));

	if (place.owner != stack_top(call->stack)->owner)
		return;
	call->has_arguments = true;
	call->arguments = *values;
	if (place.is_start && area && area->origin)
		call->signature = module_signature(area->origin->module, values->pc - area->bias);
}

static void tell_branch(struct watch *watch, uint64_t from, uint64_t to)
{
	const struct watched_call *call = running_call(watch);

	if (call && watch->watcher->branch && !watch->enough)
		watch->watcher->branch(watch, call, from, to);
}

/* Returns true if the builder has no use for the site. */
static bool take_site(struct watch *watch, uint32_t id)
{
	const uint64_t jump = watch->indirect_jump;

	watch->indirect_jump = 0;
	if (id >= watch->builder->site_limit)
		return true;

	const struct place *place = place_of_site(watch->image, id);

	if (place->is_branch && place->after == place->target)
		watch->indirect_jump = place->after;
	else if (place->is_branch)
		tell_branch(watch, place->after, place->target);
	else if (jump && place->action == ACTION_JUMP)
		tell_branch(watch, jump, place->target);
	return place->is_branch;
}

/* The builder gets one event at a time, so that its frames are current for the next. */
static void take_event(void *context, struct call_event now, const struct call_event *event,
		       size_t length)
{
	struct watch *watch = context;
	struct event_values values;

	if (watch->enough)
		return;
	if (now.site != EVENT_ARGUMENTS && now.site != EVENT_RESULT) {
		if (now.site < FIRST_SITE || !take_site(watch, now.site))
			follow_events(watch->image, event, length);
		watch->has_result &= now.site < FIRST_SITE;
	} else if ((length - 1) * sizeof now == sizeof values) {
		memcpy(now.site == EVENT_RESULT ? &watch->result : &values, event + 1,
		       sizeof values);
		watch->has_result = now.site == EVENT_RESULT;
		if (now.site == EVENT_ARGUMENTS)
			on_arguments(watch, &values);
	}
}

static struct watch *watch_of(const struct replay_view *view)
{
	struct traced_image *image = view->state;

	image->builder->watch->image = image;
	return image->builder->watch;
}

static size_t on_events(struct replay_view *view, const struct call_event *events, size_t count)
{
	struct watch *watch = watch_of(view);

	places_prepare(watch->image);
	return watch_each_event(events, count, take_event, watch);
}

static void on_record(struct replay_view *view, const struct record *record,
		      const struct guest_regs *regs)
{
	struct watch *watch = watch_of(view);

	watch->has_result = false;
	watch->inner.record(view, record, regs);
}

static void on_end(struct replay_view *view)
{
	struct watch *watch = watch_of(view);

	watch->inner.end(view);
}

void watch_attach(struct watch *watch, struct builder *builder, struct replay_observer *observer)
{
	watch->builder = builder;
	watch->inner = *observer;
	builder->watch = watch;
	observer->extras = FLAVOUR_VALUES | (watch->watcher->branch ? FLAVOUR_BRANCHES : 0);
	if (!observer->enough)
		observer->enough = &watch->enough;
	observer->events = on_events;
	observer->record = on_record;
	observer->end = on_end;
}

void watch_run(struct watch *watch, const char *trace)
{
	struct replay *replay = replay_open(trace);
	struct tree tree = { .functions = functions_create() };

	tree.store = store_create(STORE_BUDGET);

	struct builder *builder = builder_create(&tree, false);
	struct replay_observer observer = builder_observer(builder);

	watch_attach(watch, builder, &observer);
	replay_run(replay, &observer);
	builder_destroy(builder);
	store_destroy(tree.store);
	functions_destroy(tree.functions);
	tree_deinit(&tree);
	replay_close(replay);
}

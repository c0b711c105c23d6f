/* Follows a replay's images, threads and signals, and gives each thread its entry in the tree. */
#include "common/base/fast_paths.h"
#include "common/base/names.h"
#include "replayer/build/frames.h"

#include <string.h>

struct builder *builder_create(struct tree *tree, unsigned flags)
{
	struct builder *builder = xmalloc(sizeof *builder);

	*builder = (struct builder){ .tree = tree,
				     .store = tree->store,
				     .internals = flags & BUILD_INTERNALS,
				     .is_for_listeners = flags & BUILD_FOR_LISTENERS,
				     .may_take_shortcuts = fast_path_is_on(FAST_PATH_SHORTCUTS),
				     .keeps_details = tree->store };
	builder->takes_shortcuts = builder->may_take_shortcuts;
	vec_push(&builder->counts, 0);
	return builder;
}

void builder_destroy(struct builder *builder)
{
	if (builder->listeners)
		vec_free(&builder->listeners->listeners);
	free(builder->listeners);
	focus_destroy(builder->focus);
	spans_destroy(builder->spans);
	places_deinit(builder);
	vec_free(&builder->counts);
	free(builder);
}

const uint64_t *builder_counts(const struct builder *builder)
{
	return builder->counts.items;
}

bool builder_running_call(const struct replay_view *view, struct running_call *call)
{
	const struct traced_thread *thread = ((const struct traced_image *)view->state)->thread;

	if (!thread || !thread->stack)
		return false;

	const struct frame *frame = stack_top(thread->stack);

	while (!(frame->flags & (FRAME_SHOWN | FRAME_BOTTOM)))
		frame--;
	*call = (struct running_call){ frame->function, frame->slot,
				       frame->flags & FRAME_INHERITED };
	return frame->flags & FRAME_SHOWN;
}

function_id builder_python_function(const struct replay_view *view, uint64_t code)
{
	return (function_id)map_get(&((const struct traced_image *)view->state)->python_code, code);
}

function_id builder_intern(struct builder *builder, const struct function *function)
{
	function_id id = functions_intern(builder->tree->functions, function);

	while (builder->counts.count <= id)
		vec_push(&builder->counts, 0);
	return id;
}

static struct traced_thread *add_thread(struct traced_image *image, uint32_t serial,
					const char *name, const char *started,
					struct descriptors *descriptors)
{
	struct tree *tree = image->builder->tree;
	struct tree_thread entry = { .id = xstrdup(name), .started = xstrdup(started) };
	struct traced_thread *thread = xcalloc(1, sizeof *thread);

	vec_each(word, &image->command)
		vec_push(&entry.command, xstrdup(*word));
	if (image->builder->marks_milestones)
		milestones_begin_thread(image, &entry);
	vec_push(&tree->threads, entry);
	thread->entry = tree->threads.count;
	thread->descriptors = descriptors;
	map_set_pointer(&image->threads, serial, thread);
	return thread;
}

struct traced_thread *image_thread_named(const struct traced_image *image, const char *name)
{
	for (size_t i = 0; i < image->threads.capacity; i++) {
		struct traced_thread *thread = (void *)(uintptr_t)image->threads.slots[i].value;

		if (thread &&
		    !strcmp(image->builder->tree->threads.items[thread->entry - 1].id, name))
			return thread;
	}
	return NULL;
}

static void switch_to(struct traced_image *image, uint64_t serial)
{
	image->serial = serial;
	image->thread = map_get_pointer(&image->threads, serial);
}

static void start_stack(struct traced_image *image, struct traced_thread *thread, uint64_t sp,
			uint64_t pc, unsigned flags)
{
	struct place place = place_at(image, pc);
	struct stack *stack = thread->stack = stack_create(sp, 0);
	struct frame *root = frame_open(stack, sp + ROOT_HEADROOM, 0);

	/* A thread starts in the middle of the function that made it. */
	if (flags & FRAME_INHERITED && place.role == CODE_FUNCTION)
		place.target = place.owner;
	stack->entry = thread->entry;
	stack->trust = STACK_SURE;
	root->flags |= (uint16_t)(flags | FRAME_ROOT);
	frame_identify(image, stack, root, &place);
}

static void add_child(struct traced_image *image, const struct traced_thread *parent,
		      const struct record_spawn *spawn)
{
	struct traced_thread *child =
		add_thread(image, spawn->serial, spawn->name,
			   spawn->head.detail == SPAWN_THREAD ? "thread" : "fork",
			   spawn->shares_descriptors ? descriptors_share(parent->descriptors)
						     : descriptors_copy(parent->descriptors));

	if (spawn->stack) {
		start_stack(image, child, spawn->stack, parent->syscall.record.point.pc,
			    FRAME_INHERITED);
	} else {
		child->stack = stack_inherit(parent->stack);
		child->stack->entry = child->entry;
	}
}

/* Ends the running thread. */
static void end_thread(struct traced_image *image)
{
	struct traced_thread *thread = image->thread;

	if (thread->stack) {
		/* A call that a window ends in belongs to the window that has its result. */
		thread->syscall.is_open &= !image->view->is_cut;
		syscall_leave_open(image->builder, thread);
		fibers_finish(image, thread->stack);
	}
	descriptors_release(thread->descriptors);
	free(thread);
	image->thread = NULL;
}

static void take_command(struct traced_image *image, const char *words, const struct record *record)
{
	const char *end = (const char *)record + record->size;

	for (const char *word = words; word < end; word = strchr(word, 0) + 1)
		vec_push(&image->command, xstrdup(word));
}

static void on_parked(struct traced_image *image, const struct record_parked *record)
{
	static const char *const starts[] = { "exec", "thread", "fork" };
	struct traced_thread *thread =
		add_thread(image, record->serial, record->name, starts[record->started],
			   image->thread ? descriptors_share(image->thread->descriptors)
					 : descriptors_create());

	thread->syscall.is_open = record->head.detail == POINT_SYSCALL;
	switch_to(image, record->serial);
}

static void on_image(struct traced_image *image, const struct record_image *record)
{
	take_command(image, strchr(record->strings, 0) + 1, &record->head);
	add_thread(image, record->serial, record->strings, "exec", descriptors_create());
	switch_to(image, record->serial);
}

static function_id signal_function(struct builder *builder, int number)
{
	const struct short_name name = signal_name(number);

	return builder_intern(builder,
			      &(struct function){ name.text, NULL, NULL, KIND_SIGNAL, NULL });
}

static void on_signal(struct traced_image *image, const struct record_signal *signal,
		      const struct guest_regs *regs)
{
	struct traced_thread *thread = image->thread;

	follow_settle(image, regs->gpr[GPR_RSP], regs->pc);
	if (signal->head.detail == SIGNAL_FATAL) {
		const struct call fatal = { .function =
						    signal_function(image->builder, signal->number),
					    .end = END_OPEN };

		stack_add_leaf(image->builder, thread->stack, &(struct leaf){ .call = fatal });
		return;
	}
	thread->entering_signal = signal->number;
	thread->interrupted = *regs;
}

static void enter_handler(struct traced_image *image, const struct guest_regs *regs)
{
	struct traced_thread *thread = image->thread;
	struct stack *stack = thread->stack;
	struct place handler = place_at(image, regs->pc);
	struct frame *frame = frame_open(stack, regs->gpr[GPR_RSP] + ADDRESS_SIZE, 0);

	frame->flags = FRAME_SIGNAL;
	frame->owner = OWNER_NOBODY;
	frame->interrupted.sp = thread->interrupted.gpr[GPR_RSP];
	frame->interrupted.pc = thread->interrupted.pc;
	frame_show(image->builder, stack, frame,
		   signal_function(image->builder, thread->entering_signal));
	frame = frame_open(stack, regs->gpr[GPR_RSP], 0);
	if (handler.role != CODE_STUB)
		frame_identify(image, stack, frame, &handler);
	replay_view_sight(image->view)->wants_arguments = image->space->flavour & FLAVOUR_VALUES;
	thread->entering_signal = 0;
}

/* A handler may have edited its context, and so send the thread anywhere. */
static void leave_handler(struct traced_image *image, const struct guest_regs *regs)
{
	struct traced_thread *thread = image->thread;
	struct stack *stack = thread->stack;
	const uint64_t sp = regs->gpr[GPR_RSP];
	size_t count = stack->frames.count - 1;

	while (count && !(stack->frames.items[count].flags & FRAME_SIGNAL))
		count--;

	const struct frame signal = stack->frames.items[count];
	struct place place = place_at(image, regs->pc);

	if (count)
		stack_close_to(image->builder, stack, count, END_RETURNED);
	if (count && signal.interrupted.sp == sp &&
	    signal.interrupted.pc - regs->pc <= SYSCALL_INSN_LENGTH)
		return;
	if (!count || signal.interrupted.sp - sp > ROOT_HEADROOM) {
		thread->switched = (struct event_position){ sp, regs->pc, 0 };
		if (fibers_land(image, &place, sp, true))
			return;
	}
	follow_jump(image, &place, sp);
}

static void on_registers(struct traced_image *image, const struct record_registers *record)
{
	struct traced_thread *thread = image->thread;

	if (!thread->stack && record->head.detail == REGISTERS_PARKED)
		inherit_thread(image, record);
	else if (!thread->stack)
		start_stack(image, thread, record->regs.gpr[GPR_RSP], record->regs.pc, 0);
	else if (thread->entering_signal)
		enter_handler(image, &record->regs);
	else if (record->head.detail == REGISTERS_SIGNAL_RETURN)
		leave_handler(image, &record->regs);
}

static void on_thread_record(struct traced_image *image, const struct record *record,
			     const struct guest_regs *regs)
{
	struct traced_thread *thread = image->thread;
	const struct record_path *descriptor = (const void *)record;

	if (record->kind == RECORD_DESCRIPTOR)
		descriptors_set(thread->descriptors, (uint64_t)descriptor->fd, descriptor->path);
	if (record->kind == RECORD_REGISTERS)
		on_registers(image, (const void *)record);
	if (!thread->stack)
		return;
	syscall_on_record(image, record);
	if (record->kind == RECORD_SIGNAL && regs)
		on_signal(image, (const void *)record, regs);
	if (record->kind == RECORD_SPAWN && regs && record->detail != SPAWN_FORK)
		add_child(image, thread, (const void *)record);
}

/* The image of a view, which is the one that listeners are told of from now on. */
static struct traced_image *turn_to(const struct replay_view *view)
{
	struct traced_image *image = view->state;

	if (image->builder->listeners)
		focus_turn_to(image);
	return image;
}

static NOINLINE void on_any_record(struct replay_view *view, const struct record *record,
				   const struct guest_regs *regs)
{
	struct traced_image *image = turn_to(view);

	if (image->builder->audience)
		image->builder->audience->has_result = false;
	if (record->kind == RECORD_IMAGE) {
		on_image(image, (const void *)record);
	} else if (record->kind == RECORD_STATE) {
		take_command(image, ((const struct record_state *)record)->command, record);
	} else if (record->kind == RECORD_PARKED) {
		on_parked(image, (const void *)record);
	} else if (record->kind == RECORD_CONTINUE) {
		inherit_finish(image);
	} else if (record->kind == RECORD_THREAD) {
		switch_to(image, ((const struct record_value *)record)->value);
	} else if (record->kind == RECORD_THREAD_END && image->thread) {
		end_thread(image);
		map_set(&image->threads, image->serial, 0);
	} else if (image->thread) {
		on_thread_record(image, record, regs);
	}
}

/* Nearly all records are parts of system calls. */
static void on_record(struct replay_view *view, const struct record *record,
		      const struct guest_regs *regs)
{
	struct traced_image *image = view->state;
	const bool is_of_call = record->kind == RECORD_SYSCALL || record->kind == RECORD_WRITE ||
				record->kind == RECORD_RESULT;

	if (LIKELY(is_of_call && !image->builder->listeners && image->thread &&
		   image->thread->stack))
		syscall_on_record(image, record);
	else
		on_any_record(view, record, regs);
}

static size_t on_events(struct replay_view *view, const struct call_event *events, size_t count)
{
	struct traced_image *image = turn_to(view);
	struct audience *audience = image->builder->audience;

	return audience ? audience_follow_events(audience, events, count)
			: follow_events(image, events, count);
}

static void on_begin(void *builder, struct replay_view *view, const struct replay_view *parent_view,
		     const struct record_spawn *spawn)
{
	struct traced_image *image = view->state = xcalloc(1, sizeof *image);
	const struct traced_image *parent = parent_view ? parent_view->state : NULL;

	image->builder = builder;
	image->view = view;
	image->space = view->space;
	turn_to(view);
	if (image->builder->spans)
		spans_begin_image(image);
	else if (image->builder->marks_milestones)
		replay_view_look_after(view, MILESTONE_TICKS);
	else
		focus_begin_image(image);
	if (!parent || !parent->thread || !parent->thread->stack)
		return;
	vec_each(word, &parent->command)
		vec_push(&image->command, xstrdup(*word));
	map_copy(&image->python_code, &parent->python_code);
	map_copy(&image->python_scopes, &parent->python_scopes);
	map_copy(&image->python_classes, &parent->python_classes);
	add_child(image, parent->thread, spawn);
	switch_to(image, spawn->serial);
}

static void on_end(struct replay_view *view)
{
	struct traced_image *image = turn_to(view);

	if (image->builder->audience)
		audience_end_image(image->builder->audience);
	inherit_finish(image);
	if (view->is_cut)
		inherit_hand_over(image);
	for (size_t i = 0; i < image->threads.capacity; i++) {
		image->thread = (struct traced_thread *)(uintptr_t)image->threads.slots[i].value;
		if (image->thread)
			end_thread(image);
	}
	fibers_finish_suspended(image);
	vec_each(word, &image->command)
		free(*word);
	vec_free(&image->command);
	map_deinit(&image->threads);
	python_names_deinit(image);
	map_deinit(&image->jit_functions);
	free(image);
}

struct replay_observer builder_observer(struct builder *builder, unsigned jobs)
{
	const struct audience *audience = builder->listeners;

	return (struct replay_observer){
		.context = builder,
		.extras = audience && !builder->focus && !builder->spans ? audience->flavour : 0,
		.jobs = audience ? 1 : jobs,
		.enough = builder->is_for_listeners ? &builder->has_had_enough : NULL,
		.begin = on_begin,
		.end = on_end,
		.events = on_events,
		.record = on_record,
		.look = builder->spans		    ? spans_look
			: audience		    ? focus_look
			: builder->marks_milestones ? milestones_look
						    : NULL,
		.look_context = builder
	};
}

/* Which stack a thread is on. A load of rsp may be an unwind, a resumption or a new fiber, and
 * what runs next tells which. */
#include "replayer/build/frames.h"

#include <string.h>

enum {
	/* How far below its slot a frame may set rsp and count as on the same stack. Taking a large
	 * frame for a fiber does no harm: its calls hang under the same call. */
	FRAME_REACH = 8 << 10,
	GO_FRAMES_SEARCHED = 4,
	EQUALS_SEARCHED = 4,
};

/* A frame that control has come back to. */
struct landing {
	struct stack *stack;
	size_t frames; /* how many stay */
	bool returns;  /* the last of them is the one that returns */
};

static size_t suspended_from(const struct traced_image *image, uint64_t slot)
{
	size_t low = 0, high = image->suspended.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (stack_top(image->suspended.items[middle])->slot < slot)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void forget(struct map *map, uint64_t key, const struct stack *stack)
{
	if (map_get_pointer(map, key) == stack)
		map_set(map, key, 0);
}

static void suspend(struct traced_image *image, struct stack *stack)
{
	size_t at = suspended_from(image, stack_top(stack)->slot);

	vec_push(&image->suspended, stack);
	memmove(image->suspended.items + at + 1, image->suspended.items + at,
		(image->suspended.count - 1 - at) * sizeof(struct stack *));
	image->suspended.items[at] = stack;
	if (stack->goroutine)
		map_set_pointer(&image->goroutines, stack->goroutine, stack);
	else if (!stack->entry && !stack->greenlet)
		map_set_pointer(&image->fibers, stack->frames.items[0].slot, stack);
}

static void wake(struct traced_image *image, struct stack *stack)
{
	size_t at = suspended_from(image, stack_top(stack)->slot);

	while (image->suspended.items[at] != stack)
		at++;
	memmove(image->suspended.items + at, image->suspended.items + at + 1,
		(--image->suspended.count - at) * sizeof(struct stack *));
	forget(&image->fibers, stack->frames.items[0].slot, stack);
	forget(&image->goroutines, stack->goroutine, stack);
}

/* The host is about to change, so the fiber that hangs under its top frame is fixed there in the
 * tree. */
static void part_from_guest(struct builder *builder, struct stack *host)
{
	struct stack *guest = host->guest;

	if (!guest)
		return;
	host->guest = guest->host = NULL;
	builder->has_lasting_fibers = true;
	if (!builder->store)
		return;
	guest->promise = store_promise(builder->store);
	store_append(builder->store, &host->children, stack_top(host)->base, guest->promise, 1);
}

static void hand_over_calls(struct builder *builder, struct stack *stack)
{
	struct node_store *store = builder->store;

	if (stack->host) {
		vec_each(child, &stack->children)
			store_append(store, &stack->host->children, stack_top(stack->host)->base,
				     child->node, child->repeat);
		return;
	}

	node_id list = store_close_list(store, &stack->children, 0);

	if (stack->entry)
		builder->tree->threads.items[stack->entry - 1].calls = list;
	else
		store_fulfil(store, stack->promise, list);
}

static void forget_callback(struct traced_image *image, const struct stack *stack)
{
	size_t kept = 0;

	vec_each(callback, &image->callbacks)
		if (*callback != stack)
			image->callbacks.items[kept++] = *callback;
	image->callbacks.count = kept;
}

void fibers_finish(struct traced_image *image, struct stack *stack)
{
	if (stack->callback_thread)
		forget_callback(image, stack);
	part_from_guest(image->builder, stack);
	stack_close_to(image->builder, stack, 1, END_OPEN);
	if (image->builder->store)
		hand_over_calls(image->builder, stack);
	if (stack->host)
		stack->host->guest = NULL;
	vec_free(&stack->frames);
	vec_free(&stack->children);
	free(stack->greenlet);
	free(stack);
}

void fibers_finish_suspended(struct traced_image *image)
{
	vec_each(stack, &image->suspended)
		fibers_finish(image, *stack);
	vec_free(&image->suspended);
	vec_free(&image->callbacks);
	map_deinit(&image->fibers);
	map_deinit(&image->goroutines);
}

static bool returns_here(const struct frame *frame, uint64_t target, uint64_t sp)
{
	return frame->after == target && frame->slot + ADDRESS_SIZE == sp;
}

/* Whether rsp points into the frame's own part of the stack, above what it has called. */
static bool holds(const struct stack *stack, const struct frame *frame, uint64_t sp)
{
	if (sp > frame->slot)
		return false;
	if (frame == stack_top(stack))
		return frame->slot - sp < FRAME_REACH;
	if (frame[1].flags & FRAME_SIGNAL)
		return sp >= frame[1].interrupted.sp;
	return frame[1].flags & FRAME_CHAINED
		       ? frame[1].slot == sp && frame[1].owner != frame->owner &&
				 !(frame[1].flags & FRAME_TAIL)
		       : sp > frame[1].slot;
}

/* Control has come back into a frame. If that is to just after its call, the callee has returned,
 * though from another slot: libffi moves its return address. */
static struct landing landing_in(struct stack *stack, size_t index, uint64_t target)
{
	const struct frame *frames = stack->frames.items;
	size_t count = index + 2;

	if (!target || count > stack->frames.count || frames[index + 1].after != target ||
	    frames[index + 1].flags & FRAME_CHAINED)
		return (struct landing){ stack, index + 1, false };
	while (count < stack->frames.count && frames[count].flags & FRAME_CHAINED)
		count++;
	return (struct landing){ stack, count, true };
}

/* `target` is 0 unless control came by a branch. The start of a function is never resumed. */
static bool search(struct stack *stack, const struct place *place, uint64_t target, uint64_t sp,
		   struct landing *landing)
{
	for (size_t i = stack->frames.count - 1; i; i--) {
		const struct frame *frame = &stack->frames.items[i];
		bool returns = target && returns_here(frame, target, sp);
		bool tail_call = target && place->is_start && frame->slot == sp && !landing->stack;

		if (returns || tail_call) {
			*landing = (struct landing){ stack, i + 1, returns };
			return true;
		}
		if (frame->owner == place->owner && !(target && place->is_start) &&
		    holds(stack, frame, sp)) {
			*landing = landing_in(stack, i, target);
			return true;
		}
	}
	return false;
}

/* An interpreter in generated code may push its frames by hand, so that one call's part of the
 * stack has any size, and is taken for a fiber. That fiber's floor stands for the call. */
static bool search_floor(struct stack *stack, const struct place *place, uint64_t target,
			 uint64_t sp, struct landing *landing)
{
	const struct frame *frames = stack->frames.items;

	if (frames->owner != place->owner || stack->frames.count == 1 || sp <= frames[1].slot ||
	    sp - frames[1].slot >= FRAME_REACH)
		return false;
	*landing = landing_in(stack, 0, target);
	return true;
}

/* A stack that was left for good may have its top frame on the same slot as one that goes on. */
static size_t first_of_equals(const struct traced_image *image, size_t last)
{
	struct stack *const *stacks = image->suspended.items;
	size_t first = last;

	while (first && last - first < EQUALS_SEARCHED &&
	       stack_top(stacks[first - 1])->slot == stack_top(stacks[last])->slot)
		first--;
	return first;
}

static bool search_suspended(const struct traced_image *image, const struct place *place,
			     uint64_t target, uint64_t sp, struct landing *landing)
{
	size_t above = suspended_from(image, sp);

	/* A stack's top frame lies below the one that is resumed, or is that frame. */
	for (size_t at = first_of_equals(image, above - MIN(above, 1));
	     at < MIN(above + 1, image->suspended.count); at++) {
		landing->stack = image->suspended.items[at];
		if (!landing->stack->greenlet && search(landing->stack, place, target, sp, landing))
			return true;
	}
	return false;
}

/* Finds the frame that returns to `target`, near the top of a suspended stack, which may be NULL.
 */
static bool search_moved(struct stack *stack, uint64_t target, struct landing *landing)
{
	for (size_t i = stack ? stack->frames.count - 1 : 0;
	     i && i + GO_FRAMES_SEARCHED >= stack->frames.count; i--)
		if (stack->frames.items[i].after == target) {
			*landing = (struct landing){ stack, i + 1, true };
			return true;
		}
	return false;
}

static void shift_stack(struct traced_image *image, struct stack *stack, uint64_t shift)
{
	wake(image, stack);
	vec_each(frame, &stack->frames)
		frame->slot += shift;
	suspend(image, stack);
}

static bool is_waiting_callback(const struct traced_image *image, const struct stack *stack)
{
	return stack->callback_thread == image->thread->entry && stack != image->thread->stack;
}

/* The switch that starts a callback names no goroutine, but the goroutine stays on its thread. */
static bool search_callbacks(const struct traced_image *image, uint64_t target,
			     struct landing *landing)
{
	for (size_t i = image->callbacks.count; i--;)
		if (is_waiting_callback(image, image->callbacks.items[i]) &&
		    search_moved(image->callbacks.items[i], target, landing))
			return true;
	return false;
}

/* Go moves a goroutine's stack while it is suspended, so that is known by the goroutine. Callbacks
 * from C lie on the same memory, and move with it. */
static bool search_goroutine(struct traced_image *image, uint64_t goroutine, uint64_t target,
			     uint64_t sp, struct landing *landing)
{
	struct stack *stack = map_get_pointer(&image->goroutines, goroutine);

	if (!search_moved(stack, target, landing) && !search_callbacks(image, target, landing))
		return false;

	const uint64_t shift =
		sp - ADDRESS_SIZE - landing->stack->frames.items[landing->frames - 1].slot;

	if (stack)
		shift_stack(image, stack, shift);
	if (landing->stack != stack)
		vec_each(callback, &image->callbacks)
			if (is_waiting_callback(image, *callback))
				shift_stack(image, *callback, shift);
	return true;
}

static void finish_if_any(struct traced_image *image, struct stack *stack)
{
	if (!stack)
		return;
	wake(image, stack);
	fibers_finish(image, stack);
}

static void leave(struct traced_image *image, struct stack *stack)
{
	if (stack->frames.count == 1 && !stack->entry)
		fibers_finish(image, stack);
	else
		suspend(image, stack);
}

static void land(struct traced_image *image, const struct landing *landing)
{
	struct stack *stack = landing->stack;

	if (stack != image->thread->stack) {
		wake(image, stack);
		leave(image, image->thread->stack);
		part_from_guest(image->builder, stack);
		image->thread->stack = stack;

		/* What ran below its frames is over. */
		if (stack->goroutine)
			finish_if_any(image, map_get_pointer(&image->goroutines, stack->goroutine));
	}
	stack_close_to(image->builder, stack, landing->frames, END_UNWOUND);
	if (landing->returns)
		frame_return(image->builder, stack);
}

/* The fiber that cannot go on once another starts on its memory, or NULL. While C calls back, Go's
 * scheduler runs below the frames of that C code, which stay. */
static struct stack *displaced_by(const struct traced_image *image, const struct stack *fiber,
				  uint64_t sp, bool arrived)
{
	if (!fiber->goroutine)
		return map_get_pointer(&image->fibers, fiber->frames.items[0].slot);

	struct stack *stack = map_get_pointer(&image->goroutines, fiber->goroutine);

	return stack && !arrived && stack_top(stack)->slot - sp < FRAME_REACH ? NULL : stack;
}

static void start(struct traced_image *image, uint64_t sp, uint64_t goroutine, bool arrived)
{
	struct stack *host = image->thread->stack;
	struct stack *fiber = stack_create(sp, stack_top(host)->flags & FRAME_CONTEXT);

	fiber->goroutine = goroutine;
	finish_if_any(image, displaced_by(image, fiber, sp, arrived));
	fiber->host = host;
	host->guest = fiber;
	suspend(image, host);
	image->thread->stack = fiber;
}

/* A fiber with no open call cannot be resumed, so it makes way for the next. As a host it would
 * stay among the suspended stacks for ever, and hide its neighbours from the search. */
static void start_or_move(struct traced_image *image, const struct place *place, uint64_t sp)
{
	struct stack *stack = image->thread->stack;
	const struct frame top = *stack_top(stack);

	if (top.flags & FRAME_BOTTOM && !stack->entry && !stack->goroutine &&
	    !stack->callback_thread) {
		stack->frames.items->slot = sp + ROOT_HEADROOM;
		finish_if_any(image, displaced_by(image, stack, sp, true));
	} else {
		start(image, sp, 0, true);
	}
	image->thread->stack->frames.items->owner =
		top.owner == OWNER_GENERATED && place->owner == OWNER_GENERATED ? OWNER_GENERATED
										: OWNER_NOBODY;
}

void fibers_start(struct traced_image *image, uint64_t sp)
{
	start(image, sp, 0, false);
}

bool fibers_land(struct traced_image *image, const struct place *place, uint64_t sp, bool arrived)
{
	struct traced_thread *thread = image->thread;
	const uint64_t target = arrived ? place->target : 0;
	const bool is_go = place_is_in_go(image, thread->switched.pc);
	const uint64_t goroutine = is_go ? thread->switched.source : 0;
	struct landing landing = { 0 };

	thread->switching = false;
	thread->stack->left_at = thread->switched.pc;

	/* Go's stacks are small and close together, but it says which one it means. */
	bool may_stay = !goroutine || goroutine == thread->stack->goroutine;

	if ((goroutine && arrived && search_goroutine(image, goroutine, target, sp, &landing)) ||
	    (may_stay && search(thread->stack, place, target, sp, &landing)) ||
	    search_floor(thread->stack, place, target, sp, &landing) ||
	    ((!goroutine || (arrived && !place->is_start)) &&
	     search_suspended(image, place, target, sp, &landing))) {
		land(image, &landing);
		return landing.returns;
	}

	/* A stub may realign the stack that it is on, and the loader resets it before it jumps to
	 * the program. */
	const struct frame *top = stack_top(thread->stack);

	if ((!arrived || top->flags & FRAME_ROOT) && may_stay && top->slot - sp < FRAME_REACH)
		return false;
	if (is_go)
		start(image, sp, goroutine, arrived);
	else
		start_or_move(image, place, sp);
	thread->stack->trust = arrived && place->is_start ? STACK_SURE : STACK_SHORT;
	if (is_go && !goroutine && !arrived) {
		thread->stack->callback_thread = thread->entry;
		vec_push(&image->callbacks, thread->stack);
	}
	return false;
}

static size_t common_prefix(const struct event_greenlet *a, const struct event_greenlet *b)
{
	size_t length = 0;

	while (length < sizeof a->stack && a->stack[length] == b->stack[length])
		length++;
	return length;
}

/* Greenlets take turns on the same addresses, so only their content tells them apart. Past a
 * greenlet's own part of the stack, that content is another's. */
void fibers_resume_greenlet(struct traced_image *image, const struct event_greenlet *now)
{
	struct stack *best = NULL;
	size_t best_length = 0;

	for (size_t at = suspended_from(image, now->sp); at < image->suspended.count; at++) {
		struct stack *stack = image->suspended.items[at];
		size_t length = stack->greenlet ? common_prefix(stack->greenlet, now) : 0;

		if (stack_top(stack)->slot != now->sp)
			break;
		if (length > best_length) {
			best = stack;
			best_length = length;
		}
	}
	if (!best)
		return;
	land(image, &(struct landing){ best, best->frames.count, false });
	free(best->greenlet);
	best->greenlet = NULL;
}

bool fibers_return(struct traced_image *image, const struct place *place, uint64_t sp)
{
	struct landing landing;

	if (!search_suspended(image, place, place->target, sp, &landing) || !landing.returns)
		return false;
	land(image, &landing);
	return true;
}

/* The builder's hot path: the calls, jumps and returns that make up nearly all events. Each case
 * does just what the rules in follow.c would, and leaves to them whatever it is not sure of.
 * CALLTRACE_PLAIN=shortcuts switches it off. */
#include "replayer/build/frames.h"

enum {
	PREFETCHED_EVENTS = 256, /* they were written on another core */
	PREFETCHED_SITES = 24,
	CACHED_SITES =
		8192, /* fewer stay in the processor's cache, and prefetching only costs time */
	UNUSUAL_FRAME = FRAME_SIGNAL | FRAME_ROOT | FRAME_BOTTOM | FRAME_RESOLVER,
};

/* Generated code has none for its calls, since its name can change. */
static enum shortcut_kind kind_of(const struct traced_image *image, const struct place *place,
				  uint64_t from)
{
	if (place->action == ACTION_RETURN)
		return SHORTCUT_RETURN;
	if (place->has_returned)
		return SHORTCUT_WHOLE_CALL;
	if (place->action == ACTION_CALL_ONWARD ||
	    (place->action == ACTION_CALL && place->owner != OWNER_GENERATED))
		return SHORTCUT_CALL;
	if (place->action == ACTION_JUMP && place->role == CODE_STUB)
		return SHORTCUT_STUB;
	if (place->action == ACTION_JUMP && place->is_part)
		return place_continues(image, place, from) ? SHORTCUT_PART : SHORTCUT_NONE;
	if (place->action == ACTION_JUMP)
		return place->is_start ? SHORTCUT_ENTRY : SHORTCUT_INNER;
	return SHORTCUT_NONE;
}

void shortcuts_learn(struct traced_image *image, uint32_t id, struct place *place)
{
	const struct frame *top = stack_top(image->thread->stack);
	const uint16_t context = top->flags & FRAME_CONTEXT;
	struct shortcut *shortcut = &image->builder->sites[id];
	struct identity identity = { 0, context, 0 };

	if (shortcut->identities[context].flags)
		return;

	const enum shortcut_kind kind = kind_of(image, place, top->owner);

	if (kind == SHORTCUT_ENTRY || (kind != SHORTCUT_NONE && place->action == ACTION_CALL)) {
		identity = place_identity(image, place, context);
		shortcut->owner = place->owner;
	}
	identity.flags |= FRAME_IDENTIFIED | (identity.function ? FRAME_SHOWN : 0);
	shortcut->identities[context] = identity;
	shortcut->after = kind == SHORTCUT_RETURN ? place->target : place->after;
	shortcut->kind = (uint8_t)kind;
	if (kind == SHORTCUT_PART)
		shortcut->after = top->owner;
	if (kind == SHORTCUT_PART || kind == SHORTCUT_INNER)
		shortcut->owner = place->owner;
}

/* What the loop keeps in registers. */
struct run {
	struct builder *builder;
	struct stack *stack;
	struct frame *top;
	const struct frame *last; /* that there is room for */
	uint64_t *counts;
	bool stores;
};

static ALWAYS_INLINE bool take_return(struct run *run, const struct shortcut *shortcut,
				      int32_t distance)
{
	if (UNLIKELY(distance != ADDRESS_SIZE || run->top->after != shortcut->after))
		return false;
	do {
		if (run->stores && run->top->flags & FRAME_SHOWN)
			frame_store(run->builder, run->stack, run->top, END_RETURNED, NULL);
	} while (UNLIKELY(run->top--->flags & FRAME_CHAINED));
	return true;
}

/* Fills in the rest of the top frame. Hidden calls are counted under function 0. */
static ALWAYS_INLINE void identify(struct run *run, const struct shortcut *shortcut,
				   struct identity identity)
{
	struct frame *top = run->top;

	top->owner = shortcut->owner;
	top->identity = identity;
	top->base = !run->stores	? 0
		    : identity.function ? (uint32_t)run->stack->children.count
					: top[-1].base;
	run->counts[identity.function]++;
}

static ALWAYS_INLINE bool take_call(struct run *run, const struct shortcut *shortcut,
				    int32_t distance)
{
	struct frame *top = run->top;
	const struct identity identity = shortcut->identities[top->flags & FRAME_CONTEXT];

	if (UNLIKELY(distance >= 0 || !identity.flags || top == run->last))
		return false;
	top[1].slot = top->slot + (uint64_t)distance;
	top[1].after = shortcut->after;
	run->top++;
	identify(run, shortcut, identity);
	return true;
}

static ALWAYS_INLINE bool take_whole_call(struct run *run, const struct shortcut *shortcut,
					  int32_t distance)
{
	if (run->stores)
		return take_call(run, shortcut, distance) &&
		       take_return(run, shortcut, ADDRESS_SIZE);

	const struct identity identity = shortcut->identities[run->top->flags & FRAME_CONTEXT];

	if (UNLIKELY(distance >= 0 || !identity.flags))
		return false;
	run->counts[identity.function]++;
	return true;
}

static ALWAYS_INLINE bool take_entry(struct run *run, const struct shortcut *shortcut,
				     int32_t distance)
{
	struct frame *top = run->top;
	struct identity identity = shortcut->identities[top->flags & FRAME_CONTEXT];

	if (UNLIKELY(distance || !identity.flags))
		return false;
	if (top->owner == OWNER_UNDECIDED) {
		if (UNLIKELY(top->flags & ~(FRAME_CONTEXT | FRAME_IDENTIFIED)))
			return false;
		identify(run, shortcut, identity);
		return true;
	}
	if (UNLIKELY(top->flags & UNUSUAL_FRAME || top->owner == shortcut->owner ||
		     top->tail_calls >= TAIL_CALLS_MAX || top == run->last))
		return false;
	top->flags &= (uint16_t)~FRAME_THROUGH_STUB;
	top[1].slot = top->slot;
	top[1].after = top->after;
	identity.flags |= FRAME_TAIL | FRAME_CHAINED;
	identity.tail_calls = top->tail_calls + 1;
	run->top++;
	identify(run, shortcut, identity);
	return true;
}

static ALWAYS_INLINE bool take_stub(struct frame *top, int32_t distance)
{
	if (distance || top->flags & UNUSUAL_FRAME)
		return false;
	top->flags |= top->owner == OWNER_UNDECIDED ? 0 : FRAME_THROUGH_STUB;
	return true;
}

static ALWAYS_INLINE bool take_part(struct frame *top, const struct shortcut *shortcut,
				    int32_t distance)
{
	if (distance || top->flags & (UNUSUAL_FRAME | FRAME_THROUGH_STUB) ||
	    top->owner != shortcut->after)
		return false;
	top->owner = shortcut->owner;
	return true;
}

/* Interpreters make these jumps all the time, within generated code and into it and out of it. */
static ALWAYS_INLINE bool changes_nothing(const struct frame *top, const struct shortcut *shortcut,
					  int32_t distance)
{
	if (distance > 0 || top->flags & (FRAME_RESOLVER | FRAME_THROUGH_STUB))
		return false;
	return top->owner == shortcut->owner || (distance && top->owner != OWNER_UNDECIDED &&
						 !(top->flags & (FRAME_ROOT | FRAME_TAIL)));
}

static ALWAYS_INLINE bool take(struct run *run, const struct shortcut *shortcut, uint32_t sp)
{
	const int32_t distance = (int32_t)(sp - (uint32_t)run->top->slot);

	if (shortcut->kind == SHORTCUT_RETURN)
		return take_return(run, shortcut, distance);
	if (LIKELY(shortcut->kind == SHORTCUT_CALL))
		return take_call(run, shortcut, distance);
	if (shortcut->kind == SHORTCUT_WHOLE_CALL)
		return take_whole_call(run, shortcut, distance);
	if (LIKELY(shortcut->kind == SHORTCUT_ENTRY))
		return take_entry(run, shortcut, distance);
	if (shortcut->kind == SHORTCUT_INNER)
		return changes_nothing(run->top, shortcut, distance);
	if (shortcut->kind == SHORTCUT_PART)
		return take_part(run->top, shortcut, distance);
	return shortcut->kind == SHORTCUT_STUB && take_stub(run->top, distance);
}

static ALWAYS_INLINE const struct call_event *follow(struct builder *builder, struct stack *stack,
						     const struct call_event *event,
						     const struct call_event *end, bool stores)
{
	const struct shortcut *sites = builder->sites;
	const size_t site_limit = builder->site_limit;
	const bool prefetches =
		builder->places.count > CACHED_SITES && end - event > PREFETCHED_SITES;
	const struct call_event *prefetch_end = prefetches ? end - PREFETCHED_SITES : event;
	struct run run = { builder,
			   stack,
			   stack_top(stack),
			   &stack->frames.items[stack->frames.capacity - 1],
			   builder->counts.items,
			   stores };

	for (; event < end; event++) {
		const struct call_event now = *event;

		__builtin_prefetch(event + PREFETCHED_EVENTS);
		if (event < prefetch_end)
			__builtin_prefetch((void *)((uintptr_t)sites +
						    event[PREFETCHED_SITES].site * sizeof *sites));
		if (UNLIKELY(now.site >= site_limit || !take(&run, &sites[now.site], now.value)))
			break;
	}
	stack->frames.count = (size_t)(run.top + 1 - stack->frames.items);
	return event;
}

const struct call_event *shortcuts_follow(struct traced_image *image,
					  const struct call_event *event,
					  const struct call_event *end)
{
	struct builder *builder = image->builder;
	struct stack *stack = image->thread->stack;

	return builder->store && !builder->focus ? follow(builder, stack, event, end, true)
						 : follow(builder, stack, event, end, false);
}

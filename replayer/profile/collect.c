/* Replays a trace, counts the blocks that run, and charges each to the call that is running. */
#include "replayer/build/frames.h"
#include "replayer/profile/scope.h"
#include "replayer/profile/sites.h"

enum {
	ID_BITS = 32,
	STACK_SHIFT = 17, /* an aligned user address leaves 21 bits for a function */
};

struct open_call {
	function_id judged_as; /* a Python frame may be renamed later */
	struct standing standing;
	function_id caller; /* the nearest that is kept, or 0 */
	block_id site, latest;
	bool is_inherited;
	uint64_t self, inside;
};

struct collector {
	struct watch watch; /* it has no builder unless calls are followed */
	struct profile *profile;
	function_id outside;			     /* stands for no call; 0 until it is needed */
	void (*end_calls)(struct replay_view *view); /* the builder's */
	struct replay_view *view;		     /* whose events are being told */
	struct block_sites sites;
	struct scope scope;
	struct map costs;  /* places in the profile's vector plus one, by function and block */
	struct map pairs;  /* numbers, by caller and callee */
	struct map calls;  /* like `costs`, by pair and site */
	struct map depths; /* how many kept calls are open, by stack and function */
};

static uint64_t pair_key(uint64_t high, uint32_t low)
{
	return high << ID_BITS | low;
}

static uint64_t depth_key(const struct watched_call *call, function_id function)
{
	return (uintptr_t)call->stack << STACK_SHIFT ^ function;
}

static struct open_call *state_of(const struct watched_call *call)
{
	return (struct open_call *)(uintptr_t)call->number;
}

static struct function_cost *cost_of(struct profile *profile, function_id function)
{
	while (profile->functions.count <= function)
		vec_push(&profile->functions, (struct function_cost){ 0 });
	return &profile->functions.items[function];
}

/* The number of a key. Those that are new get the next one, from 1. */
static uint64_t number_of(struct map *map, uint64_t key)
{
	const uint64_t known = map_get(map, key);

	if (known)
		return known;
	map_set(map, key, map->count + 1);
	return map->count;
}

static void change_depth(struct collector *collector, const struct watched_call *call, int change)
{
	const struct open_call *state = state_of(call);
	const uint64_t key = depth_key(call, state->judged_as);

	if (state->standing.is_kept)
		map_set(&collector->depths, key,
			map_get(&collector->depths, key) + (uint64_t)change);
}

/* The call's state, with a standing that suits the name that it has now. */
static struct open_call *judged(struct collector *collector, const struct watched_call *call)
{
	struct open_call *state = state_of(call);

	if (state->judged_as == call->function)
		return state;

	const struct watched_call *parent = watch_parent(call);
	const struct standing above = parent ? state_of(parent)->standing
					     : scope_of_thread(&collector->scope, call->thread);

	change_depth(collector, call, -1);
	state->judged_as = call->function;
	state->standing = scope_of_call(&collector->scope, &above, call->function);
	change_depth(collector, call, 1);
	return state;
}

static void on_open(struct watch *watch, struct watched_call *call)
{
	struct collector *collector = watch->context;
	const struct watched_call *parent = watch_parent(call);
	const struct stack *stack = call->stack;
	struct open_call *state = xcalloc(1, sizeof *state);

	state->is_inherited = call->frame < stack->frames.count &&
			      stack->frames.items[call->frame].flags & FRAME_INHERITED;
	if (parent) {
		const struct open_call *above = judged(collector, parent);

		state->caller = above->standing.is_kept ? parent->function : above->caller;
		state->site = above->standing.is_kept ? above->latest : above->site;
	}
	call->number = (uintptr_t)state;
	judged(collector, call);
}

static struct call_cost *edge_of(struct collector *collector, struct call_cost wanted)
{
	struct profile *profile = collector->profile;
	const uint64_t pair = number_of(&collector->pairs, pair_key(wanted.caller, wanted.callee));
	const uint64_t number = number_of(&collector->calls, pair_key(pair, wanted.site));

	if (number > profile->calls.count)
		vec_push(&profile->calls, wanted);
	return &profile->calls.items[number - 1];
}

static const struct call_detail *on_close(struct watch *watch, struct watched_call *call)
{
	struct collector *collector = watch->context;
	AUTO_FREE struct open_call *state = judged(collector, call);
	const uint64_t all = state->self + state->inside;

	change_depth(collector, call, -1);
	if (call->below)
		state_of(call->below)->inside += all;
	if (!state->standing.is_kept)
		return NULL;

	struct function_cost *cost = cost_of(collector->profile, call->function);
	const uint64_t once =
		map_get(&collector->depths, depth_key(call, call->function)) ? 0 : all;

	cost->calls += !state->is_inherited;
	cost->self += state->self;
	cost->inclusive += once;
	if (state->caller && watch_parent(call)) {
		struct call_cost *edge =
			edge_of(collector, (struct call_cost){ .caller = state->caller,
							       .callee = call->function,
							       .site = state->site });

		edge->calls += !state->is_inherited;
		edge->instructions += all;
		edge->inclusive += once;
	}
	return NULL;
}

/* The nearest frame that is shown. A child process has some that the watch has not met yet. */
static struct watched_call *running_call(struct watch *watch, const struct traced_image *image)
{
	for (struct stack *stack = image->thread ? image->thread->stack : NULL; stack;
	     stack = stack->host) {
		for (size_t i = stack->frames.count; !stack->watched && i--;)
			if (stack->frames.items[i].flags & FRAME_SHOWN)
				watch_open(watch, stack, &stack->frames.items[i]);
		if (stack->watched)
			return stack->watched;
	}
	return NULL;
}

static void count_block(struct collector *collector, function_id function, block_id block)
{
	struct profile *profile = collector->profile;
	const uint64_t number = number_of(&collector->costs, pair_key(function, block));

	if (number > profile->costs.count) {
		struct function_cost *cost = cost_of(profile, function);

		vec_push(&profile->costs, (struct block_cost){ function, block, 0 });
		if (!cost->first)
			cost->first = block;
	}
	profile->costs.items[number - 1].count++;
}

/* An interpreter that is the main program runs a little with every frame folded. */
static struct standing charge_outside(struct collector *collector, const struct traced_image *image,
				      block_id block)
{
	const uint32_t instructions = collector->profile->entered.items[block - 1].instructions;

	if (!collector->outside)
		collector->outside =
			builder_intern(collector->watch.builder,
				       &(struct function){ "<no call>", NULL, NULL, KIND_GAP });

	const struct standing thread =
		image->thread
			? scope_of_thread(&collector->scope, image->thread->entry - 1)
			: (struct standing){ .in_thread = !collector->scope.selection->thread };
	const struct standing standing =
		scope_of_call(&collector->scope, &thread, collector->outside);

	if (standing.is_kept) {
		struct function_cost *cost = cost_of(collector->profile, collector->outside);

		cost->self += instructions;
		cost->inclusive += instructions;
		count_block(collector, collector->outside, block);
	}
	return standing;
}

/* Returns the standing of the call that ran the block. */
static struct standing charge(struct collector *collector, const struct traced_image *image,
			      block_id block)
{
	const struct watched_call *call = running_call(&collector->watch, image);

	if (!call)
		return charge_outside(collector, image, block);

	struct open_call *state = judged(collector, call);

	if (state->standing.is_kept)
		count_block(collector, call->function, block);
	state->self += collector->profile->entered.items[block - 1].instructions;
	if (stack_top(call->stack) == &call->stack->frames.items[call->frame])
		state->latest = block;
	return state->standing;
}

static void take_block(struct collector *collector, block_id id)
{
	struct profile *profile = collector->profile;
	struct counted_block *block = &profile->entered.items[id - 1];
	const struct standing standing =
		collector->watch.builder ? charge(collector, collector->view->state, id)
					 : (struct standing){ .in_part = true, .in_depth = true };

	block->count += standing.in_depth;
	if (standing.in_part)
		profile->instructions += block->instructions;
}

static void take_event(void *context, struct call_event now, const struct call_event *event,
		       size_t length)
{
	struct collector *collector = context;
	const block_id block = now.site < FIRST_SITE
				       ? 0
				       : sites_block(&collector->sites, collector->profile,
						     collector->view, now.site);

	if (block)
		take_block(collector, block);
	else if (collector->watch.builder)
		follow_events(collector->view->state, event, length);
}

static size_t take_events(struct collector *collector, struct replay_view *view,
			  const struct call_event *events, size_t count)
{
	collector->view = view;
	return watch_each_event(events, count, take_event, collector);
}

static size_t on_events_with_calls(struct replay_view *view, const struct call_event *events,
				   size_t count)
{
	struct traced_image *image = view->state;

	image->builder->watch->image = image;
	return take_events(image->builder->watch->context, view, events, count);
}

static size_t on_events_alone(struct replay_view *view, const struct call_event *events,
			      size_t count)
{
	return take_events(view->state, view, events, count);
}

static void on_begin_alone(void *collector, struct replay_view *view,
			   const struct replay_view *parent, const struct record_spawn *spawn)
{
	(void)parent;
	(void)spawn;
	view->state = collector;
}

static void take_pypy_traces(const struct collector *collector, struct replay_view *view)
{
	if (collector->profile->lists_blocks)
		pypy_traces_add(&collector->profile->pypy, view);
}

static void on_end_alone(struct replay_view *view)
{
	take_pypy_traces(view->state, view);
}

static void on_end_with_calls(struct replay_view *view)
{
	const struct traced_image *image = view->state;
	const struct collector *collector = image->builder->watch->context;

	take_pypy_traces(collector, view);
	collector->end_calls(view);
}

static enum replay_status run_with_calls(struct collector *collector, bool internals)
{
	static const struct watcher watcher = { .open = on_open, .close = on_close };
	struct tree *tree = &collector->profile->tree;

	/* The builder tells a watch of a call's end only as it stores the call. */
	tree->store = store_create(TREE_STORE_BUDGET);

	struct builder *builder = builder_create(tree, internals);
	struct replay_observer observer = builder_observer(builder);

	collector->watch = (struct watch){ .watcher = &watcher, .context = collector };
	watch_attach(&collector->watch, builder, &observer);
	observer.extras = FLAVOUR_BLOCKS;
	observer.events = on_events_with_calls;
	collector->end_calls = observer.end;
	observer.end = on_end_with_calls;

	const enum replay_status status = replay_run(collector->profile->replay, &observer);

	builder_destroy(builder);
	store_destroy(tree->store);
	tree->store = NULL;
	cost_of(collector->profile, functions_limit(tree->functions) - 1);
	return status;
}

static int by_function(const void *left, const void *right)
{
	const struct block_cost *a = left, *b = right;

	return profile_compare(pair_key(a->function, a->block), pair_key(b->function, b->block));
}

static int by_caller(const void *left, const void *right)
{
	const struct call_cost *a = left, *b = right;
	const int order =
		profile_compare(pair_key(a->caller, a->callee), pair_key(b->caller, b->callee));

	return order ? order : profile_compare(a->site, b->site);
}

enum replay_status profile_collect(struct profile *profile, const struct tree_source *source,
				   bool follows_calls)
{
	struct collector collector = { .profile = profile,
				       .scope = { .selection = profile->selection,
						  .tree = &profile->tree } };
	const struct replay_observer alone = { .context = &collector,
					       .extras = FLAVOUR_BLOCKS,
					       .begin = on_begin_alone,
					       .end = on_end_alone,
					       .events = on_events_alone };

	profile->replay = replay_open(source->trace);
	profile->tree.functions = functions_create();
	replay_set_window(profile->replay, source->window);

	const enum replay_status status = follows_calls
						  ? run_with_calls(&collector, source->internals)
						  : replay_run(profile->replay, &alone);

	profile->counts =
		blocks_split(profile->entered.items, profile->entered.count, BLOCKS_BY_ADDRESS);
	profile_sort(&profile->costs, by_function);
	profile_sort(&profile->calls, by_caller);
	sites_deinit(&collector.sites);
	scope_deinit(&collector.scope);
	map_deinit(&collector.costs);
	map_deinit(&collector.pairs);
	map_deinit(&collector.calls);
	map_deinit(&collector.depths);
	return status;
}

void profile_deinit(struct profile *profile)
{
	vec_free(&profile->entered);
	vec_free(&profile->counts.blocks);
	vec_each(bytes, &profile->generated)
		free(*bytes);
	vec_free(&profile->generated);
	pypy_traces_deinit(&profile->pypy);
	vec_free(&profile->functions);
	vec_free(&profile->costs);
	vec_free(&profile->calls);
	functions_destroy(profile->tree.functions);
	tree_deinit(&profile->tree);
	replay_close(profile->replay);
}

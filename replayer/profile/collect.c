/* Replays a trace, counts the blocks that run, and charges each to the call that is running. */
#include "replayer/build/builder.h"
#include "replayer/profile/scope.h"
#include "replayer/profile/sites.h"

enum {
	ID_BITS = 32,
	STACK_SHIFT = 17, /* an aligned user address leaves 21 bits for a function */
};

/* The listener's note on a call. */
struct account {
	function_id judged_as; /* a Python frame may be renamed later */
	struct standing standing;
	function_id caller; /* the nearest that is kept, or 0 */
	block_id site, latest;
	uint64_t self, inside;
};

struct collector {
	struct listener listener; /* unused unless calls are followed */
	struct profile *profile;
	function_id outside; /* stands for no call; 0 until it is needed */
	struct block_sites sites;
	struct scope scope;
	struct map costs;  /* indexes in the profile's vector plus one, by function and block */
	struct map pairs;  /* numbers, by caller and callee */
	struct map calls;  /* like `costs`, by pair and site */
	struct map depths; /* how many kept calls are open, by stack and function */
};

static uint64_t pair_key(uint64_t high, uint32_t low)
{
	return high << ID_BITS | low;
}

static uint64_t depth_key(const struct open_call *call, function_id function)
{
	return (uintptr_t)call->stack << STACK_SHIFT ^ function;
}

static struct account *account_of(const struct collector *collector, const struct open_call *call)
{
	return listener_note(&collector->listener, call);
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

static void change_depth(struct collector *collector, const struct open_call *call, int change)
{
	const struct account *account = account_of(collector, call);
	const uint64_t key = depth_key(call, account->judged_as);

	if (account->standing.is_kept)
		map_set(&collector->depths, key,
			map_get(&collector->depths, key) + (uint64_t)change);
}

/* The call's account, with a standing that suits the name that it has now. */
static struct account *judged(struct collector *collector, const struct open_call *call)
{
	struct account *account = account_of(collector, call);

	if (account->judged_as == call->function)
		return account;

	const struct open_call *parent = open_call_parent(call);
	const struct standing above = parent ? account_of(collector, parent)->standing
					     : scope_of_thread(&collector->scope, call->thread);

	change_depth(collector, call, -1);
	account->judged_as = call->function;
	account->standing = scope_of_call(&collector->scope, &above, call->function);
	change_depth(collector, call, 1);
	return account;
}

static void on_open(struct listener *listener, const struct open_call *call)
{
	struct collector *collector = listener->context;
	const struct open_call *parent = open_call_parent(call);
	struct account *account = account_of(collector, call);

	if (parent) {
		const struct account *above = judged(collector, parent);

		account->caller = above->standing.is_kept ? parent->function : above->caller;
		account->site = above->standing.is_kept ? above->latest : above->site;
	}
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

static void on_close(struct listener *listener, const struct open_call *call)
{
	struct collector *collector = listener->context;
	const struct account *account = judged(collector, call);
	const uint64_t all = account->self + account->inside;

	change_depth(collector, call, -1);
	if (call->below)
		account_of(collector, call->below)->inside += all;
	if (!account->standing.is_kept)
		return;

	struct function_cost *cost = cost_of(collector->profile, call->function);
	const uint64_t once =
		map_get(&collector->depths, depth_key(call, call->function)) ? 0 : all;

	cost->calls += !call->is_inherited;
	cost->self += account->self;
	cost->inclusive += once;
	if (account->caller && open_call_parent(call)) {
		struct call_cost *edge =
			edge_of(collector, (struct call_cost){ .caller = account->caller,
							       .callee = call->function,
							       .site = account->site });

		edge->calls += !call->is_inherited;
		edge->instructions += all;
		edge->inclusive += once;
	}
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
static struct standing charge_outside(struct collector *collector, block_id block)
{
	const uint32_t instructions = collector->profile->entered.items[block - 1].instructions;

	if (!collector->outside)
		collector->outside = listener_intern(
			&collector->listener,
			&(struct function){ "<no call>", NULL, NULL, KIND_GAP, NULL });

	size_t running;
	const struct standing thread =
		listener_running_thread(&collector->listener, &running)
			? scope_of_thread(&collector->scope, running)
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
static struct standing charge(struct collector *collector, block_id block)
{
	const struct open_call *call = listener_running_call(&collector->listener);

	if (!call)
		return charge_outside(collector, block);

	struct account *account = judged(collector, call);

	if (account->standing.is_kept)
		count_block(collector, call->function, block);
	account->self += collector->profile->entered.items[block - 1].instructions;
	if (open_call_is_on_top(call))
		account->latest = block;
	return account->standing;
}

static void add_to_totals(struct profile *profile, block_id id, struct standing standing)
{
	struct counted_block *block = &profile->entered.items[id - 1];

	block->count += standing.in_depth;
	if (standing.in_part)
		profile->instructions += block->instructions;
}

static void on_block(struct listener *listener, const struct entered_block *entered)
{
	struct collector *collector = listener->context;
	const block_id block = sites_block(&collector->sites, collector->profile,
					   listener_view(listener), entered->site);

	if (block)
		add_to_totals(collector->profile, block, charge(collector, block));
}

/* When calls are not followed there is no builder, and the collector observes the replay itself. */
static size_t on_events_alone(struct replay_view *view, const struct call_event *events,
			      size_t count)
{
	static const struct standing counted = { .in_part = true, .in_depth = true };
	struct collector *collector = view->state;

	for (size_t at = 0; at < count;) {
		const struct call_event now = events[at];

		if (call_event_is_for_feeder(now))
			return at;

		const block_id block = now.site < FIRST_SITE
					       ? 0
					       : sites_block(&collector->sites, collector->profile,
							     view, now.site);

		if (block)
			add_to_totals(collector->profile, block, counted);
		at += call_event_length(now);
	}
	return count;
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

static void on_image_end(struct listener *listener)
{
	take_pypy_traces(listener->context, listener_view(listener));
}

static enum replay_status run_with_calls(struct collector *collector, bool internals)
{
	struct tree *tree = &collector->profile->tree;
	struct builder *builder = builder_create(tree, internals ? BUILD_INTERNALS : 0);

	collector->listener = (struct listener){ .context = collector,
						 .note_size = sizeof(struct account),
						 .open = on_open,
						 .close = on_close,
						 .block = on_block,
						 .image_end = on_image_end };
	builder_listen(builder, &collector->listener);

	const struct replay_observer observer = builder_observer(builder, 1);
	const enum replay_status status = replay_run(collector->profile->replay, &observer);

	builder_destroy(builder);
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

	profile->replay = replay_open(source->trace, FAILURE_IS_FATAL);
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

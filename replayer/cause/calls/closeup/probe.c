/* Listens to a thread around a gap between its calls, and describes the calls there. */
#include "replayer/build/from_trace.h"
#include "replayer/build/source/values.h"
#include "replayer/cause/calls/closeup/probe_branches.h"

enum {
	CALLS_AWAITED = 200000, /* past the gap, for the results of the calls still open */
	STEPS_MAX = 2 * (PROBE_ENCLOSING_MAX + PROBE_FINISHED_MAX + 1),
};

struct prober {
	struct probe *probe;
	const struct probe_position *position;
	uint64_t parent; /* its number, or 0 */
	bool reached;
	const struct open_call *child; /* the parent's open child, or NULL */
	struct branch_ring parent_branches, child_branches;
};

static bool is_finished(const struct probe_position *position, const struct open_call *call)
{
	for (size_t i = 0; i < position->finished_count; i++)
		if (position->finished[i].number == call->number)
			return true;
	return false;
}

static bool is_next(const struct prober *prober, const struct open_call *call)
{
	return call->number && call->number == prober->position->next.number;
}

static void reach(struct listener *listener, const struct open_call *parent)
{
	struct prober *prober = listener->context;
	const struct open_call *chain[PROBE_ENCLOSING_MAX];
	size_t count = 0;

	prober->reached = true;
	prober->probe->branches =
		branches_describe(&prober->parent_branches, listener_view(listener)->space);
	for (; parent && count < prober->position->enclosing_count;
	     parent = open_call_parent(parent))
		chain[count++] = parent;
	while (count)
		vec_push(&prober->probe->enclosing, probe_call_describe(listener, chain[--count]));
}

static void on_open(struct listener *listener, const struct open_call *call)
{
	struct prober *prober = listener->context;
	const struct open_call *parent = open_call_parent(call);

	if (prober->reached)
		return;
	if (!listener_hears_preorder(listener)) {
		listener_leave(listener);
		return;
	}
	if (parent ? !parent->number || parent->number != prober->parent : prober->parent)
		return;
	prober->child = call;
	if (is_next(prober, call))
		reach(listener, parent);
	/* After a call that is left out, which one run alone may make, the lists start apart. */
	branches_clear(&prober->parent_branches, !is_finished(prober->position, call));
	branches_clear(&prober->child_branches, !call->number);
}

static void describe_next(struct listener *listener, const struct open_call *call)
{
	struct prober *prober = listener->context;

	probe_call_deinit(&prober->probe->next);
	prober->probe->next = probe_call_describe(listener, call);
}

static void on_pause(struct listener *listener)
{
	struct prober *prober = listener->context;

	if (prober->child && is_next(prober, prober->child))
		describe_next(listener, prober->child);
	prober->child = NULL;
	branches_clear(&prober->parent_branches, true);
	branches_clear(&prober->child_branches, true);
}

static void on_close(struct listener *listener, const struct open_call *call)
{
	struct prober *prober = listener->context;
	const struct probe_position *position = prober->position;
	const struct code_space *space = listener_view(listener)->space;
	struct probe *probe = prober->probe;

	if (call == prober->child)
		prober->child = NULL;
	if (!call->number)
		return;
	if (is_next(prober, call))
		describe_next(listener, call);
	if (is_finished(position, call)) {
		vec_push(&probe->finished, probe_call_describe(listener, call));
		vec_last(&probe->finished)->branches =
			branches_describe(&prober->child_branches, space);
		prober->reached |= !prober->parent && !position->next.number;
	}
	if (call->number == prober->parent && !position->next.number &&
	    listener_hears_preorder(listener))
		reach(listener, call);
	for (size_t i = 0; i < probe->enclosing.count; i++) {
		if (position->enclosing[i].number != call->number)
			continue;
		free(probe->enclosing.items[i].result);
		probe->enclosing.items[i].result = values_result_text(space, call);
	}
}

static void on_branch(struct listener *listener, const struct open_call *call, uint64_t from,
		      uint64_t to)
{
	struct prober *prober = listener->context;

	if (call->number && call->number == prober->parent)
		branches_add(&prober->parent_branches, from, to);
	else if (call->number && is_finished(prober->position, call))
		branches_add(&prober->child_branches, from, to);
}

struct wanted_steps {
	uint64_t items[STEPS_MAX];
	size_t count;
	uint64_t calls_max; /* a call that ends after so many have begun is not waited for */
};

/* A root has a depth of 1. */
static void want(struct wanted_steps *steps, struct call_extent call, uint64_t depth)
{
	const uint64_t last = call.number + call.weight - 1;

	steps->items[steps->count++] = 2 * call.number - depth;
	if (last <= steps->calls_max)
		steps->items[steps->count++] = 2 * last - (depth - 1);
}

bool probe_take(struct probe *probe, const char *trace, const struct probe_position *position)
{
	const size_t enclosing = position->enclosing_count;
	struct prober prober = { .probe = probe,
				 .position = position,
				 .parent = enclosing ? position->enclosing[enclosing - 1].number
						     : 0 };
	struct listener listener = { .context = &prober,
				     .needs_values = true,
				     .open = on_open,
				     .close = on_close,
				     .branch = on_branch,
				     .pause = on_pause };
	struct wanted_steps steps = { .calls_max = count_add(position->passed, CALLS_AWAITED) };

	*probe = (struct probe){ 0 };
	for (size_t i = 0; i < enclosing; i++)
		want(&steps, position->enclosing[i], position->depth + 1 + i - enclosing);
	for (size_t i = 0; i < position->finished_count; i++)
		want(&steps, position->finished[i], position->depth + 1);
	if (position->next.number)
		want(&steps, position->next, position->depth + 1);
	if (steps.count &&
	    listen_to_trace(&listener, trace,
			    &(struct near_steps){ position->thread, steps.items, steps.count }) &&
	    prober.reached)
		return true;
	probe_deinit(probe);
	return false;
}

struct probe_call probe_call_describe(const struct listener *listener, const struct open_call *call)
{
	const struct code_space *space = listener_view(listener)->space;

	return (struct probe_call){ .name = xstrdup(listener_function(listener, call)->name),
				    .arguments = values_arguments_text(space, call),
				    .result = values_result_text(space, call) };
}

void probe_call_deinit(struct probe_call *call)
{
	free(call->name);
	free(call->arguments);
	free(call->result);
	branches_free(&call->branches);
	*call = (struct probe_call){ 0 };
}

void probe_deinit(struct probe *probe)
{
	vec_each(call, &probe->enclosing)
		probe_call_deinit(call);
	vec_each(call, &probe->finished)
		probe_call_deinit(call);
	vec_free(&probe->enclosing);
	vec_free(&probe->finished);
	probe_call_deinit(&probe->next);
	branches_free(&probe->branches);
}

/* Counts a thread's calls up to a position, and describes those around it. */
#include "replayer/build/from_trace.h"
#include "replayer/build/source/values.h"
#include "replayer/cause/calls/probe_branches.h"

#include <string.h>

enum {
	CALLS_AWAITED = 200000 /* past the position, for the results of the calls still open */
};

struct prober {
	struct probe *probe;
	const struct probe_position *position;
	uint64_t opened, roots; /* in the thread */
	uint64_t later;		/* calls of any thread, since the position */
	bool reached;
	uint64_t enclosing[PROBE_ENCLOSING_MAX]; /* the numbers of the probe's */
	const struct open_call *child;		 /* the parent's open child, or NULL */
	uint64_t child_index;
	struct branch_ring parent_branches, child_branches;
};

/* A call's note holds its number in the thread's preorder. It is 0 if the call was not counted. */
static uint64_t *number_of(const struct listener *listener, const struct open_call *call)
{
	return listener_note(listener, call);
}

static void reach(struct listener *listener, const struct open_call *parent)
{
	struct prober *prober = listener->context;
	const struct open_call *chain[PROBE_ENCLOSING_MAX];
	size_t count = 0;

	prober->reached = true;
	prober->probe->branches =
		branches_describe(&prober->parent_branches, listener_view(listener)->space);
	for (; parent && count < PROBE_ENCLOSING_MAX; parent = open_call_parent(parent))
		chain[count++] = parent;
	for (size_t i = 0; i < count; i++) {
		prober->enclosing[i] = *number_of(listener, chain[count - 1 - i]);
		vec_push(&prober->probe->enclosing,
			 probe_call_describe(listener, chain[count - 1 - i]));
	}
}

static void stop_waiting(struct listener *listener)
{
	const struct prober *prober = listener->context;

	if (prober->child)
		prober->probe->next = probe_call_describe(listener, prober->child);
	listener_leave(listener);
}

static void on_open(struct listener *listener, const struct open_call *call)
{
	struct prober *prober = listener->context;

	if (prober->reached) {
		if (++prober->later > CALLS_AWAITED)
			stop_waiting(listener);
		return;
	}
	if (strcmp(listener_thread_id(listener, call), prober->position->thread) != 0)
		return;
	if (!listener_hears_preorder(listener)) {
		listener_leave(listener);
		return;
	}

	const struct open_call *parent = open_call_parent(call);

	*number_of(listener, call) = ++prober->opened;
	if ((parent ? *number_of(listener, parent) : 0) != prober->position->parent)
		return;
	prober->child = call;
	prober->child_index = parent ? parent->children : prober->roots++;
	if (prober->child_index == prober->position->before)
		reach(listener, parent);
	prober->parent_branches.count = prober->child_branches.count = 0;
}

static void close_child(struct listener *listener, const struct open_call *call)
{
	struct prober *prober = listener->context;

	prober->child = NULL;
	if (prober->position->before - prober->child_index > PROBE_FINISHED_MAX)
		return;

	struct probe_call described = probe_call_describe(listener, call);

	if (prober->reached) {
		prober->probe->next = described;
		return;
	}
	described.branches =
		branches_describe(&prober->child_branches, listener_view(listener)->space);
	vec_push(&prober->probe->finished, described);
}

static void on_close(struct listener *listener, const struct open_call *call)
{
	struct prober *prober = listener->context;
	struct probe_calls *enclosing = &prober->probe->enclosing;
	const uint64_t number = *number_of(listener, call);

	if (!number)
		return;
	if (call == prober->child)
		close_child(listener, call);
	if (number == prober->position->parent && !prober->reached) {
		if (call->children == prober->position->before && listener_hears_preorder(listener))
			reach(listener, call);
		else
			listener_leave(listener);
	}
	for (size_t i = 0; i < enclosing->count; i++) {
		if (prober->enclosing[i] != number)
			continue;
		free(enclosing->items[i].result);
		enclosing->items[i].result =
			values_result_text(listener_view(listener)->space, call);
		if (i == 0)
			listener_leave(listener);
	}
}

static void on_branch(struct listener *listener, const struct open_call *call, uint64_t from,
		      uint64_t to)
{
	struct prober *prober = listener->context;
	const uint64_t number = *number_of(listener, call);

	if (number && number == prober->position->parent)
		branches_add(&prober->parent_branches, from, to);
	else if (call == prober->child)
		branches_add(&prober->child_branches, from, to);
}

bool probe_take(struct probe *probe, const char *trace, const struct probe_position *position)
{
	struct prober prober = { .probe = probe, .position = position };
	struct listener listener = { .context = &prober,
				     .note_size = sizeof(uint64_t),
				     .needs_values = true,
				     .open = on_open,
				     .close = on_close,
				     .branch = on_branch };

	*probe = (struct probe){ 0 };

	const bool was_preorder = listen_to_trace(&listener, trace);

	if (prober.reached ||
	    (!position->parent && prober.roots && prober.roots == position->before && was_preorder))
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

/* Counts a thread's calls up to a position, and describes those around it. */
#include "replayer/build/values.h"
#include "replayer/cause/probe_branches.h"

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
	const struct watched_call *child;	 /* the parent's open child, or NULL */
	uint64_t child_index;
	struct branch_ring parent_branches, child_branches;
};

static void reach(struct watch *watch, const struct watched_call *parent)
{
	struct prober *prober = watch->context;
	const struct watched_call *chain[PROBE_ENCLOSING_MAX];
	size_t count = 0;

	prober->reached = true;
	prober->probe->branches = branches_describe(&prober->parent_branches, watch->image);
	for (; parent && count < PROBE_ENCLOSING_MAX; parent = watch_parent(parent))
		chain[count++] = parent;
	for (size_t i = 0; i < count; i++) {
		prober->enclosing[i] = chain[count - 1 - i]->number;
		vec_push(&prober->probe->enclosing, values_describe(watch, chain[count - 1 - i]));
	}
}

static void stop_waiting(struct watch *watch)
{
	const struct prober *prober = watch->context;

	if (prober->child)
		prober->probe->next = values_describe(watch, prober->child);
	watch->enough = true;
}

static void on_open(struct watch *watch, struct watched_call *call)
{
	struct prober *prober = watch->context;

	if (prober->reached) {
		if (++prober->later > CALLS_AWAITED)
			stop_waiting(watch);
		return;
	}
	if (strcmp(watch_thread_id(watch, call), prober->position->thread) != 0)
		return;

	const struct watched_call *parent = watch_parent(call);

	watch->enough = watch->fibers;
	call->number = ++prober->opened;
	if (watch->enough || (parent ? parent->number : 0) != prober->position->parent)
		return;
	prober->child = call;
	prober->child_index = parent ? parent->children : prober->roots++;
	if (prober->child_index == prober->position->before)
		reach(watch, parent);
	prober->parent_branches.count = prober->child_branches.count = 0;
}

static void close_child(struct watch *watch, const struct watched_call *call)
{
	struct prober *prober = watch->context;

	prober->child = NULL;
	if (prober->position->before - prober->child_index > PROBE_FINISHED_MAX)
		return;

	struct probe_call described = values_describe(watch, call);

	if (prober->reached) {
		prober->probe->next = described;
		return;
	}
	described.branches = branches_describe(&prober->child_branches, watch->image);
	vec_push(&prober->probe->finished, described);
}

static const struct call_detail *on_close(struct watch *watch, struct watched_call *call)
{
	struct prober *prober = watch->context;
	struct probe_calls *enclosing = &prober->probe->enclosing;

	if (!call->number)
		return NULL;
	if (call == prober->child)
		close_child(watch, call);
	if (call->number == prober->position->parent && !prober->reached) {
		if (call->children == prober->position->before && !watch->fibers)
			reach(watch, call);
		else
			watch->enough = true;
	}
	for (size_t i = 0; i < enclosing->count; i++) {
		if (prober->enclosing[i] != call->number)
			continue;
		free(enclosing->items[i].result);
		enclosing->items[i].result = values_result_text(watch, call);
		watch->enough = i == 0;
	}
	return NULL;
}

static void on_branch(struct watch *watch, const struct watched_call *call, uint64_t from,
		      uint64_t to)
{
	struct prober *prober = watch->context;

	if (call->number && call->number == prober->position->parent)
		branches_add(&prober->parent_branches, from, to);
	else if (call == prober->child)
		branches_add(&prober->child_branches, from, to);
}

bool probe_take(struct probe *probe, const char *trace, const struct probe_position *position)
{
	static const struct watcher watcher = { on_open, on_close, on_branch };
	struct prober prober = { .probe = probe, .position = position };
	struct watch watch = { .watcher = &watcher, .context = &prober };

	*probe = (struct probe){ 0 };
	watch_run(&watch, trace);
	if (prober.reached || (!position->parent && prober.roots &&
			       prober.roots == position->before && !watch.fibers))
		return true;
	probe_deinit(probe);
	return false;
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

/* Finds the stacks at a checkpoint or at the end of a run.
 *
 * The first replay logs no calls, and the threads are unwound. If that leaves any in doubt, the
 * builder follows the calls from the checkpoint before; and for as long as any is short, from twice
 * as far back. */
#include "common/base/diag.h"
#include "replayer/build/private.h"
#include "replayer/build/stacks/private.h"

#include <string.h>

/* For the threads that one checkpoint leads to. */
struct stack_search {
	struct replay *replay;
	const struct stack_request *request;
	const struct manifest_checkpoint *checkpoint;
	named_stacks found;

	/* Of one replay. */
	struct replay_observer builder; /* all zeros in the first */
	bool is_from_start;		/* so no later one would know more */
	size_t waiting;			/* how many threads it has yet to correct */
	bool enough;
	char *restored;	 /* the thread whose registers come next */
	bool has_execed; /* the image that ends next goes on as another program */

	/* Of the image that is being read. */
	struct replay_view *view;
	struct stack_reader *reader;
	struct stack_namer *namer;
};

static void start_reading(struct stack_search *search)
{
	if (search->reader)
		return;
	search->reader = stack_reader_open(search->view);
	search->namer = stack_namer_create(search->request, search->view, search->reader);
}

static void stop_reading(struct stack_search *search)
{
	if (!search->reader)
		return;
	stack_namer_destroy(search->namer);
	stack_reader_close(search->reader);
	search->reader = NULL;
}

static void read_thread(struct stack_search *search, struct named_stack *named,
			const struct guest_regs *regs, uint64_t fs_base,
			const struct native_stack *seen)
{
	start_reading(search);

	struct thread_stack stack = stack_read(search->reader, regs, fs_base, seen);

	if (search->is_from_start)
		stack.native.trust = STACK_SURE;
	named_frames_free(&named->frames);
	named->frames = stack_namer_describe(search->namer, &stack, regs, fs_base);
	named->trust = stack.native.trust;
	thread_stack_deinit(&stack);
}

static void add_thread(void *context, const char *name, const struct guest_regs *regs,
		       uint64_t fs_base)
{
	struct stack_search *search = context;

	vec_push(&search->found, (struct named_stack){ .thread = xstrdup(name) });
	read_thread(search, vec_last(&search->found), regs, fs_base, NULL);
}

static void correct_thread(void *context, const char *name, const struct guest_regs *regs,
			   uint64_t fs_base)
{
	struct stack_search *search = context;
	struct native_stack seen;

	vec_each(named, &search->found) {
		if (named->trust == STACK_SURE || strcmp(named->thread, name) != 0)
			continue;
		search->enough = !--search->waiting;
		if (builder_seen_stack(search->view, name, regs, &seen)) {
			read_thread(search, named, regs, fs_base, &seen);
			vec_free(&seen.frames);
		}
	}
}

static void visit_threads(struct stack_search *search, struct replay_view *view)
{
	search->view = view;
	replay_view_threads(view, search->builder.events ? correct_thread : add_thread, search);
	stop_reading(search);
}

static void note_record(struct stack_search *search, const struct record *record)
{
	search->has_execed |= record->kind == RECORD_EXEC;
}

static void note_end(struct stack_search *search, struct replay_view *view)
{
	if (!search->request->at_checkpoint && !view->is_cut && !search->has_execed)
		visit_threads(search, view);
	search->has_execed = false;
	stop_reading(search);
}

static void on_begin(void *search, struct replay_view *view, const struct replay_view *parent,
		     const struct record_spawn *spawn)
{
	(void)parent, (void)spawn;
	view->state = search;
}

static void on_checkpoint_record(struct replay_view *view, const struct record *record,
				 const struct guest_regs *regs)
{
	struct stack_search *search = view->state;
	const struct record_registers *registers = (const void *)record;

	(void)regs;
	if (record->kind == RECORD_PARKED || record->kind == RECORD_IMAGE) {
		free(search->restored);
		search->restored =
			xstrdup(record->kind == RECORD_PARKED
					? ((const struct record_parked *)record)->name
					: ((const struct record_image *)record)->strings);
	}
	if (record->kind == RECORD_REGISTERS && search->restored && !search->enough) {
		search->view = view;
		search->enough = search->is_from_start = record->detail != REGISTERS_PARKED;
		add_thread(search, search->restored, &registers->regs, registers->fs_base);
	}
	search->enough |= record->kind == RECORD_CONTINUE && search->found.count;
}

static void on_record(struct replay_view *view, const struct record *record,
		      const struct guest_regs *regs)
{
	(void)regs;
	note_record(view->state, record);
}

static void on_end(struct replay_view *view)
{
	note_end(view->state, view);
}

static enum replay_status unwind_threads(struct stack_search *search)
{
	const struct replay_observer observer = {
		.context = search,
		.reads_modules = true,
		.enough = &search->enough,
		.begin = on_begin,
		.record = search->request->at_checkpoint ? on_checkpoint_record : on_record,
		.end = on_end,
	};

	replay_set_window(search->replay, (struct replay_window){ .has_from = true,
								  .from = search->checkpoint->id });
	return replay_run(search->replay, &observer);
}

static struct stack_search *search_of(const struct replay_view *view)
{
	return ((const struct traced_image *)view->state)->builder->search;
}

static void on_followed_record(struct replay_view *view, const struct record *record,
			       const struct guest_regs *regs)
{
	struct stack_search *search = search_of(view);

	search->builder.record(view, record, regs);
	note_record(search, record);
	if (search->request->at_checkpoint && record->kind == RECORD_CONTINUE &&
	    record->detail == CONTINUE_PAST_CHECKPOINT &&
	    ((const struct record_continue *)record)->checkpoint == search->checkpoint->id)
		visit_threads(search, view);
}

static void on_followed_end(struct replay_view *view)
{
	struct stack_search *search = search_of(view);

	if (!search->enough)
		note_end(search, view);
	search->builder.end(view);
}

static size_t count_below(const struct stack_search *search, enum stack_trust trust)
{
	size_t count = 0;

	vec_each(named, &search->found)
		count += named->trust < trust;
	return count;
}

/* `from` is NULL for the whole trace. */
static enum replay_status follow_calls(struct stack_search *search,
				       const struct manifest_checkpoint *from)
{
	struct tree tree = { .functions = functions_create() };
	struct builder *builder = builder_create(&tree, 0);
	struct replay_observer observer = search->builder = builder_observer(builder, 1);

	builder->search = search;
	observer.record = on_followed_record;
	observer.end = on_followed_end;
	observer.enough = &search->enough;
	search->enough = search->has_execed = false;
	search->waiting = count_below(search, STACK_SURE);
	search->is_from_start = !from || from->stream == from->image;
	replay_set_window(search->replay,
			  (struct replay_window){ .has_from = from, .from = from ? from->id : 0 });

	const enum replay_status status = replay_run(search->replay, &observer);

	builder_destroy(builder);
	functions_destroy(tree.functions);
	tree_deinit(&tree);
	return status;
}

/* The checkpoint of the same process that is so many before, or else its first. */
static const struct manifest_checkpoint *
go_back(const struct manifest *manifest, const struct manifest_checkpoint *from, size_t count)
{
	for (const struct manifest_checkpoint *earlier = from;
	     count && !from->is_first && earlier-- != manifest->checkpoints.items;)
		if (earlier->image == from->image) {
			from = earlier;
			count--;
		}
	return from;
}

static enum replay_status correct_threads(struct stack_search *search)
{
	const struct manifest *manifest = replay_manifest(search->replay);
	const struct manifest_checkpoint *from = search->checkpoint;
	enum replay_status status = REPLAY_WHOLE;
	enum stack_trust wanted = STACK_SURE;

	if (!search->request->at_checkpoint && count_below(search, wanted)) {
		status = follow_calls(search, from);
		wanted = STACK_GUESSED;
	}
	for (size_t count = 1; from && !search->is_from_start && count_below(search, wanted);
	     count *= 2) {
		const struct manifest_checkpoint *earlier = go_back(manifest, from, count);

		/* Before a forked process's first checkpoint, the way leads through its parent. */
		if (earlier == from && manifest->dropped)
			break;
		from = earlier == from ? NULL : earlier;
		status = follow_calls(search, from);
		wanted = STACK_GUESSED;
	}
	return status;
}

static enum replay_status search_from(struct replay *replay, const struct stack_request *request,
				      const struct manifest_checkpoint *checkpoint,
				      named_stacks *stacks)
{
	struct stack_search search = { .replay = replay,
				       .request = request,
				       .checkpoint = checkpoint };
	const enum replay_status unwound = unwind_threads(&search);
	const enum replay_status corrected = correct_threads(&search);

	vec_each(named, &search.found)
		vec_push(stacks, *named);
	vec_free(&search.found);
	free(search.restored);
	return MAX(unwound, corrected);
}

static enum replay_status search_ends(struct replay *replay, const struct stack_request *request,
				      named_stacks *stacks)
{
	const struct manifest *manifest = replay_manifest(replay);
	enum replay_status status = REPLAY_WHOLE;
	struct map last = { 0 };

	if (!manifest->checkpoints.count)
		diag_fail("the trace has no checkpoint to start from");
	vec_each(checkpoint, &manifest->checkpoints)
		map_set_pointer(&last, checkpoint->image, checkpoint);
	vec_each(checkpoint, &manifest->checkpoints)
		if (map_get_pointer(&last, checkpoint->image) == checkpoint)
			status = search_from(replay, request, checkpoint, stacks);
	map_deinit(&last);
	return status;
}

static int compare_threads(const void *a, const void *b)
{
	return strverscmp(((const struct named_stack *)a)->thread,
			  ((const struct named_stack *)b)->thread);
}

enum replay_status stacks_from_trace(const struct stack_request *request, named_stacks *stacks)
{
	struct replay *replay = replay_open(request->trace, FAILURE_IS_FATAL);
	const enum replay_status status =
		request->at_checkpoint
			? search_from(replay, request,
				      replay_checkpoint(replay, request->checkpoint), stacks)
			: search_ends(replay, request, stacks);

	if (stacks->count)
		qsort(stacks->items, stacks->count, sizeof *stacks->items, compare_threads);
	replay_close(replay);
	return status;
}

void named_stacks_free(named_stacks *stacks)
{
	vec_each(stack, stacks) {
		free(stack->thread);
		named_frames_free(&stack->frames);
	}
	vec_free(stacks);
}

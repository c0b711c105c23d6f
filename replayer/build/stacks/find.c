/* Finds the stacks at a checkpoint, at a moment or at the end of a run.
 *
 * The first replay logs no calls, and the threads are unwound. If that leaves any in doubt, the
 * builder follows the calls from the checkpoint before; and for as long as any is short, from twice
 * as far back. */
#include "common/base/diag.h"
#include "replayer/build/private.h"
#include "replayer/build/stacks/private.h"

#include <fcntl.h>
#include <string.h>

/* For the threads that one checkpoint leads to. */
struct stack_search {
	struct replay *replay;
	const struct stack_request *request;
	const struct manifest_checkpoint *checkpoint; /* NULL if only a fork leads to the moment */
	char *first_thread;			      /* that of the moment */
	struct map *seen_forks;			      /* by image, for all searches */
	struct stack_report found;

	/* Of one replay. */
	struct replay_observer builder; /* all zeros in the first */
	size_t waiting;			/* how many threads it has yet to correct */
	bool enough;
	char *restored;	 /* the thread whose registers come next */
	bool has_execed; /* the image that ends next goes on as another program */
	struct image_reading reading;
};

/* An image's state in the first replay. */
struct watched_image {
	struct stack_search *search;
	struct image_notes notes;
};

static void add_thread(void *context, const char *name, const struct guest_regs *regs,
		       uint64_t fs_base)
{
	struct stack_search *search = context;
	const struct watched_image *image = search->reading.view->state;

	image_reading_add_thread(&search->reading, &image->notes, &search->found, name, regs,
				 fs_base);
}

static bool is_in_doubt(const struct named_stack *thread)
{
	return thread->trust < STACK_SURE || thread->lacks_fibers;
}

static void correct_thread(void *context, const char *name, const struct guest_regs *regs,
			   uint64_t fs_base)
{
	struct stack_search *search = context;

	vec_each(thread, &search->found.threads) {
		if (!is_in_doubt(thread) || strcmp(thread->id, name) != 0)
			continue;
		search->enough = !--search->waiting;
		if (thread->trust < STACK_SURE)
			image_reading_correct(&search->reading, thread, regs, fs_base);
		if (thread->lacks_fibers)
			image_reading_add_fibers(&search->reading, thread,
						 &search->found.suspended);
	}
}

static void visit_threads(struct stack_search *search, struct replay_view *view)
{
	search->reading.view = view;
	replay_view_threads(view, search->builder.events ? correct_thread : add_thread, search);
	if (!search->builder.events)
		image_reading_add_suspended(&search->reading, &search->found);
	image_reading_finish(&search->reading);
}

static void note_record(struct stack_search *search, const struct record *record)
{
	search->has_execed |= record->kind == RECORD_EXEC;
}

static void note_end(struct stack_search *search, struct replay_view *view)
{
	if (search->request->time == STACKS_AT_ENDS && !view->is_cut && !search->has_execed)
		visit_threads(search, view);
	search->has_execed = false;
	image_reading_finish(&search->reading);
}

static void on_begin(void *context, struct replay_view *view, const struct replay_view *parent,
		     const struct record_spawn *spawn)
{
	struct watched_image *image = view->state = xmalloc(sizeof *image);

	image->search = context;
	image_notes_init(&image->notes,
			 parent ? &((const struct watched_image *)parent->state)->notes : NULL,
			 spawn);
	if (parent)
		map_set(image->search->seen_forks, spawn->image, true);
}

static void note_restored(struct stack_search *search, struct replay_view *view,
			  const struct record *record)
{
	const struct record_registers *registers = (const void *)record;

	if (record->kind == RECORD_PARKED || record->kind == RECORD_IMAGE) {
		free(search->restored);
		search->restored =
			xstrdup(record->kind == RECORD_PARKED
					? ((const struct record_parked *)record)->name
					: ((const struct record_image *)record)->strings);
	}
	if (record->kind == RECORD_REGISTERS && search->restored) {
		search->reading.view = view;
		search->enough = search->reading.is_from_start = record->detail != REGISTERS_PARKED;
		add_thread(search, search->restored, &registers->regs, registers->fs_base);
	}
	if (record->kind == RECORD_CONTINUE && search->found.threads.count) {
		image_reading_add_suspended(&search->reading, &search->found);
		search->enough = true;
	}
}

static void on_record(struct replay_view *view, const struct record *record,
		      const struct guest_regs *regs)
{
	struct watched_image *image = view->state;

	(void)regs;
	image_notes_add(&image->notes, record);
	note_record(image->search, record);
	if (image->search->request->time == STACKS_AT_CHECKPOINT && !image->search->enough)
		note_restored(image->search, view, record);
}

static void on_end(struct replay_view *view)
{
	struct watched_image *image = view->state;

	note_end(image->search, view);
	image_notes_deinit(&image->notes);
	free(image);
}

/* Starts at `from`, or if that is NULL wherever the way to the moment's image does. */
static enum replay_status drive(struct stack_search *search, const struct manifest_checkpoint *from,
				const struct replay_observer *observer)
{
	struct replay *replay = search->replay;
	const struct moment moment = search->request->moment;
	struct moment start = moment_start(moment.image);

	if (from && from->stream != from->image && !from->is_first)
		start.ticks = from->ticks + 1;
	replay_observe(replay, observer);
	replay_go_to(replay, start);

	const bool is_end = replay_run_to(replay, moment) == ARRIVED_AT_END;

	if (!search->first_thread) {
		search->found.moment = is_end ? moment_end(moment.image) : replay_now(replay);
		search->first_thread = xstrdup(replay_view_thread(replay_view(replay)));
	}
	visit_threads(search, replay_view(replay));
	replay_observe(replay, NULL);
	return is_end && !replay_manifest(replay)->complete ? REPLAY_PARTIAL : REPLAY_WHOLE;
}

/* `from` is NULL for the whole trace. */
static enum replay_status run(struct stack_search *search, const struct manifest_checkpoint *from,
			      const struct replay_observer *observer)
{
	if (search->request->time == STACKS_AT_MOMENT)
		return drive(search, from, observer);
	replay_set_window(search->replay,
			  (struct replay_window){ .has_from = from,
						  .from = from ? from->id : 0,
						  .one_stretch = !observer->events });
	return replay_run(search->replay, observer);
}

static enum replay_status unwind_threads(struct stack_search *search)
{
	const struct replay_observer observer = {
		.context = search,
		.reads_modules = true,
		.enough = &search->enough,
		.begin = on_begin,
		.record = on_record,
		.end = on_end,
	};

	return run(search, search->checkpoint, &observer);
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
	if (search->request->time == STACKS_AT_CHECKPOINT && record->kind == RECORD_CONTINUE &&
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

	vec_each(named, &search->found.threads)
		count += named->trust < trust;
	return count;
}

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
	search->waiting = 0;
	vec_each(thread, &search->found.threads)
		search->waiting += is_in_doubt(thread);
	search->reading.is_from_start =
		from ? from->stream == from->image : search->request->time != STACKS_AT_MOMENT;

	const enum replay_status status = run(search, from, &observer);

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

static bool lacks_fibers(const struct stack_search *search)
{
	vec_each(thread, &search->found.threads)
		if (thread->lacks_fibers)
			return true;
	return false;
}

/* A fiber may have been suspended since the process began, or before it was forked. */
static enum replay_status follow_from_start(struct stack_search *search)
{
	const struct manifest *manifest = replay_manifest(search->replay);
	const struct manifest_checkpoint *first =
		search->checkpoint ? go_back(manifest, search->checkpoint, SIZE_MAX) : NULL;
	const bool is_forked = first && first->stream != first->image && !manifest->dropped;

	return follow_calls(search, is_forked ? NULL : first);
}

static enum replay_status correct_threads(struct stack_search *search)
{
	const struct manifest *manifest = replay_manifest(search->replay);
	const struct manifest_checkpoint *from = search->checkpoint;
	enum replay_status status = REPLAY_WHOLE;
	enum stack_trust wanted = STACK_SURE;

	if (lacks_fibers(search))
		return follow_from_start(search);
	if (search->request->time != STACKS_AT_CHECKPOINT && count_below(search, wanted)) {
		status = follow_calls(search, from);
		wanted = STACK_GUESSED;
	}
	for (size_t count = 1;
	     from && !search->reading.is_from_start && count_below(search, wanted); count *= 2) {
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

static void move_stacks(named_stacks *to, named_stacks *from)
{
	vec_each(stack, from)
		vec_push(to, *stack);
	vec_free(from);
}

/* `search` has only what all searches share. */
static enum replay_status search_from(struct stack_search search,
				      const struct manifest_checkpoint *checkpoint,
				      struct stack_report *report)
{
	search.checkpoint = checkpoint;

	const enum replay_status unwound = unwind_threads(&search);
	const enum replay_status corrected = correct_threads(&search);

	move_stacks(&report->threads, &search.found.threads);
	move_stacks(&report->suspended, &search.found.suspended);
	if (search.first_thread) {
		report->moment = search.found.moment;
		stack_report_sort(report);
		stack_report_put_first(report, search.first_thread);
		stack_report_put_first(report, search.request->thread);
	}
	free(search.first_thread);
	free(search.restored);
	return MAX(unwound, corrected);
}

/* Those that were forked before their parents' last checkpoints. */
static enum replay_status search_forks(const struct stack_search *shared, struct map *searched,
				       struct stack_report *report)
{
	AUTO_CLOSE int trace_fd = open(shared->request->trace, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	enum replay_status status = REPLAY_WHOLE;
	const struct manifest_checkpoint *from;

	for (uint32_t position = 0; (from = forks_next(trace_fd, replay_manifest(shared->replay),
						       shared->seen_forks, &position));) {
		const enum replay_status one = map_get(searched, from->id)
						       ? REPLAY_WHOLE
						       : search_from(*shared, from, report);

		map_set(searched, from->id, true);
		status = MAX(status, one);
	}
	return status;
}

static enum replay_status search_ends(const struct stack_search *shared,
				      struct stack_report *report)
{
	const struct manifest *manifest = replay_manifest(shared->replay);
	enum replay_status status = REPLAY_WHOLE;
	struct map last = { 0 }, searched = { 0 };

	if (!manifest->checkpoints.count)
		diag_fail("the trace has no checkpoint to start from");
	vec_each(checkpoint, &manifest->checkpoints)
		map_set_pointer(&last, checkpoint->image, checkpoint);
	vec_each(checkpoint, &manifest->checkpoints)
		if (map_get_pointer(&last, checkpoint->image) == checkpoint) {
			status = search_from(*shared, checkpoint, report);
			map_set(&searched, checkpoint->id, true);
		}

	const enum replay_status of_forks = search_forks(shared, &searched, report);

	map_deinit(&last);
	map_deinit(&searched);
	return MAX(status, of_forks);
}

static enum replay_status search_all(const struct stack_search *shared, struct stack_report *report)
{
	const struct stack_request *request = shared->request;

	if (request->time == STACKS_AT_MOMENT)
		return search_from(
			*shared, replay_checkpoint_before(shared->replay, request->moment), report);

	const enum replay_status status =
		request->time == STACKS_AT_ENDS
			? search_ends(shared, report)
			: search_from(*shared,
				      replay_checkpoint(shared->replay, request->checkpoint),
				      report);

	stack_report_sort(report);
	return status;
}

enum replay_status stacks_from_trace(const struct stack_request *request,
				     struct stack_report *report)
{
	struct replay *replay = replay_open(request->trace, FAILURE_IS_FATAL);
	struct map seen_forks = { 0 };
	const struct stack_search shared = { replay, request, .seen_forks = &seen_forks,
					     .reading.request = request };
	const enum replay_status status = search_all(&shared, report);

	map_deinit(&seen_forks);
	replay_close(replay);
	return status;
}

/* Where live bytes come from when no instruction wrote them: the kernel, another thread's
 * registers, or another process. */
#include "replayer/flow/slicer/private.h"

#include <stdlib.h>
#include <string.h>

/* The latest system call of one thread, as a search goes through its records. */
struct call_search {
	uint64_t thread;
	struct moment after_point, call;
	bool is_found;
};

static void on_search_begin(void *context, struct replay_view *view,
			    const struct replay_view *parent, const struct record_spawn *spawn)
{
	struct call_search *search = view->state = context;

	(void)parent, (void)spawn;
	search->after_point.ticks = control_ticks(view->space->control);
	search->after_point.points = control_points(view->space->control);
}

static void on_search_record(struct replay_view *view, const struct record *record,
			     const struct guest_regs *regs)
{
	struct call_search *search = view->state;
	const struct record_point *point = (const void *)record;
	struct moment *latest = &search->after_point;

	(void)regs;
	if (record->kind != RECORD_POINT && record->kind != RECORD_SYSCALL)
		return;
	*latest = moment_of_point(*latest, point);
	if (record->kind == RECORD_SYSCALL &&
	    thread_key(replay_view_thread(view)) == search->thread) {
		search->call = *latest;
		search->is_found = true;
	}
	latest->points++;
}

/* A checkpoint does not say when the calls that it holds were made. */
static struct moment call_of(struct slicer *slicer, const struct window_mark *mark)
{
	struct call_search search = { .thread = slicer->thread_key,
				      .after_point.image = mark->moment.image,
				      .call = mark->moment };
	const struct replay_observer observer = { .context = &search,
						  .reads_modules = true,
						  .begin = on_search_begin,
						  .record = on_search_record };

	if (!mark->moment.pc)
		timeline_search_back(slicer->request->timeline, slicer->window.start, &observer,
				     &search.is_found);
	return search.call;
}

static flow_tag add_call(struct slicer *slicer, flow_tag tag, struct moment call, uint64_t address,
			 uint64_t size)
{
	return slicer_add_node(slicer, tag,
			       (struct flow_node){ call, address,
						   .size = (uint8_t)MIN(size, UINT8_MAX),
						   .flags = FLOW_CALL, .result_gpr = NO_REGISTER });
}

static void take_sources(struct slicer *slicer, flow_tag tag, source_list *sources)
{
	vec_each(source, sources) {
		const struct seed seed = { source->earlier_moment, SEED_MEMORY,
					   .address = source->earlier_address,
					   .size = source->size };

		if (source->is_passed_on)
			vec_push(&slicer->pending,
				 (struct pending){ seed,
						   add_call(slicer, tag, seed.moment, seed.address,
							    seed.size),
						   NULL });
		else if (source->origin.kind != ORIGIN_CODE || !(tag & TAG_COMPUTED))
			slicer_add_end(slicer, tag, source->origin);
	}
	vec_free(sources);
}

static void take_write(struct slicer *slicer, const struct window_mark *mark)
{
	live_runs runs = { 0 };

	live_take(&slicer->live, mark->address, mark->size, &runs);
	if (!runs.count)
		return;

	const struct moment call = call_of(slicer, mark);

	vec_each(run, &runs) {
		source_list sources = { 0 };

		inputs_explain_write(slicer->request->inputs, call, run->address, run->size,
				     &sources);
		take_sources(slicer, add_call(slicer, run->tag, call, run->address, run->size),
			     &sources);
	}
	slicer->active_ticks = slicer->now.ticks;
	vec_free(&runs);
}

void outside_take_untouched(struct slicer *slicer, struct moment moment, uint64_t address,
			    uint64_t size)
{
	live_runs runs = { 0 };

	live_take(&slicer->live, address, size, &runs);
	vec_each(run, &runs) {
		source_list sources = { 0 };

		inputs_explain_untouched(slicer->request->inputs, moment, run->address, run->size,
					 &sources);
		take_sources(slicer, run->tag, &sources);
	}
	vec_free(&runs);
}

/* The trace does not say which process it was, or when. */
static void take_shared(struct slicer *slicer, const struct window_mark *mark)
{
	live_runs runs = { 0 };

	live_take(&slicer->live, mark->address, mark->size, &runs);
	vec_each(run, &runs)
		slicer_add_end(slicer, run->tag,
			       (struct origin){ ORIGIN_SYSCALL, "shared memory",
						.offset = run->address, .size = run->size,
						.moment = mark->moment });
	vec_free(&runs);
}

static void take_move(struct slicer *slicer, const struct window_mark *mark)
{
	live_runs runs = { 0 };

	live_take(&slicer->live, mark->address, mark->size, &runs);
	vec_each(run, &runs)
		slicer_want_memory(slicer, run->address - mark->address + mark->value, run->size,
				   run->tag);
	vec_free(&runs);
}

static flow_tag take_register(struct slicer *slicer, struct live_thread *thread, unsigned at)
{
	flow_tag tag = 0;

	for (unsigned i = at; i < at + WORD_BYTES; i++) {
		tag = slicer_better(slicer, tag, thread->registers[i]);
		thread->registers[i] = 0;
	}
	thread->units &= ~register_unit(at);
	return tag;
}

static void end_at_result(struct slicer *slicer, flow_tag tag, struct moment call)
{
	const struct flow_node node = { call, .flags = FLOW_CALL, .result_gpr = GPR_RAX };

	slicer_add_end(slicer, slicer_add_node(slicer, tag, node),
		       inputs_explain_result(slicer->request->inputs, call));
}

static void take_result(struct slicer *slicer, const struct window_mark *mark)
{
	const flow_tag tag = take_register(slicer, slicer->thread, GPR_RAX * WORD_BYTES);

	take_register(slicer, slicer->thread, GPR_RCX * WORD_BYTES);
	take_register(slicer, slicer->thread, GPR_R11 * WORD_BYTES);
	if (tag)
		end_at_result(slicer, tag, call_of(slicer, mark));
}

static struct origin origin_of_input(const struct window_mark *mark)
{
	if (mark->detail == ORIGIN_RANDOM)
		return (struct origin){ ORIGIN_RANDOM, "rdrand", .moment = mark->moment };
	if (mark->detail == ORIGIN_CLOCK)
		return (struct origin){ ORIGIN_CLOCK, "rdtsc", .moment = mark->moment };
	return (struct origin){ ORIGIN_SYSCALL, "the processor", .moment = mark->moment };
}

static void take_input(struct slicer *slicer, const struct window_mark *mark)
{
	for (unsigned gpr = 0; gpr < GPR_COUNT; gpr++) {
		const flow_tag tag = mark->value >> gpr & 1 ? take_register(slicer, slicer->thread,
									    gpr * WORD_BYTES)
							    : 0;

		if (tag)
			slicer_add_end(
				slicer,
				slicer_add_node(slicer, tag,
						(struct flow_node){ mark->moment,
								    .result_gpr = (int8_t)gpr }),
				origin_of_input(mark));
	}
}

void outside_take_registers(struct slicer *slicer, struct live_thread *other)
{
	for (unsigned at = 0; other && at < FILE_SIZE; at++)
		if (other->registers[at])
			slicer_want_registers(slicer, at, 1, other->registers[at]);
	live_thread_destroy(other);
}

static struct live_thread *remove_thread(struct slicer *slicer, uint64_t key)
{
	struct live_thread *thread = map_get_pointer(&slicer->live.threads, key);

	map_set(&slicer->live.threads, key, 0);
	return thread;
}

/* The handler's return gave back the registers that its entry had put away. */
static void pass_handler_return(struct slicer *slicer)
{
	struct live_thread *interrupted = remove_thread(slicer, slicer->thread_key);

	slicer->thread = live_thread(&slicer->live, slicer->thread_key);
	slicer->thread->interrupted = interrupted;
}

static void pass_handler_entry(struct slicer *slicer)
{
	static const enum gpr arguments[] = { GPR_RDI, GPR_RSI, GPR_RDX, GPR_RAX };
	struct live_thread *handler = slicer->thread;

	for (size_t i = 0; i < COUNT_OF(arguments); i++) {
		const flow_tag tag = take_register(slicer, handler, arguments[i] * WORD_BYTES);

		if (tag)
			slicer_add_end(
				slicer, tag,
				(struct origin){ ORIGIN_SYSCALL, "signal", .moment = slicer->now });
	}
	if (!handler->interrupted)
		return;
	slicer->thread = handler->interrupted;
	map_set_pointer(&slicer->live.threads, slicer->thread_key, slicer->thread);
	handler->interrupted = NULL;
	outside_take_registers(slicer, handler);
}

/* The instruction that follows has in truth loaded the bytes where it paused. */
static void take_stale(struct slicer *slicer, const struct window_mark *mark)
{
	live_runs runs = { 0 };

	live_take(&slicer->live, mark->address, mark->size, &runs);
	vec_each(run, &runs) {
		const struct flow_node load = { mark->moment, run->address,
						.size = (uint8_t)run->size, .flags = FLOW_LOADS,
						.result_gpr = NO_REGISTER };

		vec_push(&slicer->pending,
			 (struct pending){ { mark->moment, SEED_MEMORY, .address = run->address,
					     .size = run->size },
					   slicer_add_node(slicer, run->tag, load),
					   NULL });
	}
	vec_free(&runs);
}

void outside_take_mark(struct slicer *slicer, const struct window_mark *mark)
{
	switch (mark->kind) {
	case MARK_WRITE:
		take_write(slicer, mark);
		break;
	case MARK_MAPPING:
		outside_take_untouched(slicer, mark->moment, mark->address, mark->size);
		break;
	case MARK_SHARED:
		take_shared(slicer, mark);
		break;
	case MARK_MOVE:
		take_move(slicer, mark);
		break;
	case MARK_STALE:
		take_stale(slicer, mark);
		break;
	case MARK_RESULT:
		take_result(slicer, mark);
		break;
	case MARK_INPUT:
		take_input(slicer, mark);
		break;
	case MARK_SWITCH:
		slicer->thread_key = mark->value;
		slicer->thread = live_thread(&slicer->live, mark->value);
		break;
	case MARK_SPAWN:
		if (mark->value != slicer->thread_key)
			outside_take_registers(slicer, remove_thread(slicer, mark->value));
		break;
	case MARK_HANDLER:
		pass_handler_entry(slicer);
		break;
	case MARK_HANDLER_RETURN:
		pass_handler_return(slicer);
		break;
	case MARK_POINT:
		break;
	}
}

static void pass_to_parent(struct slicer *slicer, struct moment fork)
{
	struct live_thread *thread = remove_thread(slicer, slicer->thread_key);
	const flow_tag result = thread ? take_register(slicer, thread, GPR_RAX * WORD_BYTES) : 0;
	live_runs runs = { 0 };

	if (result)
		end_at_result(slicer, result, fork);
	if (thread)
		vec_push(&slicer->pending,
			 (struct pending){ .seed.moment = fork, .registers = thread });
	live_list(&slicer->live, 0, UINT64_MAX, &runs);
	vec_each(run, &runs)
		vec_push(&slicer->pending,
			 (struct pending){
				 { fork, SEED_MEMORY, .address = run->address, .size = run->size },
				 run->tag,
				 NULL });
	vec_free(&runs);
}

void outside_take_rest(struct slicer *slicer, struct moment first)
{
	const struct census_image *image =
		census_image(inputs_census(slicer->request->inputs), first.image);
	struct moment fork;

	if (inputs_fork_moment(slicer->request->inputs, first.image, &fork))
		pass_to_parent(slicer, fork);
	else if (image && image->stream != image->number)
		slicer_give_up(slicer, first); /* the trace's beginning was dropped */
	else
		outside_take_untouched(slicer, first, 0, UINT64_MAX);
	live_clear(&slicer->live);
}

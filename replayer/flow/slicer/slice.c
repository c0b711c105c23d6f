/* Chooses the windows of a slice, one image after another. */
#include "common/base/progress.h"
#include "replayer/flow/slicer/private.h"

#include <stdlib.h>
#include <string.h>

#define BUDGET_DEFAULT UINT64_C(600000000)

enum {
	WINDOW_MIN = 1 << 12, /* ticks */
	WINDOW_MAX = 1 << 19,
	WINDOW_GROWTH = 4,
	WINDOW_IDLE = 1 << 16,
	PATIENCE = 4,
	WINDOW_COST = 1 << 20, /* of copying a replay and getting it there, as instructions */
};

/* One way back through one image. Seeds that turn up meanwhile wait for another. */
struct descent {
	struct slicer *slicer;
	VEC(struct pending) seeds; /* the latest last */
	struct moment position;	   /* all that comes after it has been walked */
	uint64_t width;		   /* of the next window */
	bool is_idle;	   /* a wide one added no node: at most, registers were put away and back */
	bool is_at_holder; /* so it has gone on to the function that has those: see skip.c */
	unsigned patience; /* how many idle windows are to pass before that is tried */
	bool is_busy;	   /* the last window had to do with the slice near its start */
};

static int compare_pending(const void *a, const void *b)
{
	return moment_compare(((const struct pending *)a)->seed.moment,
			      ((const struct pending *)b)->seed.moment);
}

/* How far back a window can go before another seed is due. */
static struct moment floor_of(const struct descent *descent)
{
	return descent->seeds.count ? vec_last(&descent->seeds)->seed.moment
				    : moment_start(descent->position.image);
}

/* The end of a window that has the latest decision. */
static struct moment after_decision(const struct slicer *slicer)
{
	const struct moment moment = vec_last(&slicer->decisions)->moment;

	return (struct moment){ moment.image, .ticks = moment.ticks + 1 };
}

/* How far back it can skip before a seed or a decision is due. */
static struct moment next_due(const struct descent *descent)
{
	const struct moment floor = floor_of(descent);

	return descent->slicer->decisions.count &&
			       moment_compare(after_decision(descent->slicer), floor) > 0
		       ? after_decision(descent->slicer)
		       : floor;
}

static bool has_more_due(const struct descent *descent)
{
	return descent->seeds.count || descent->slicer->decisions.count;
}

/* A child comes before its parent, to which it passes its bytes. */
static void take_seeds(struct descent *descent)
{
	struct slicer *slicer = descent->slicer;
	uint32_t image = 0;
	size_t kept = 0;

	vec_each(pending, &slicer->pending)
		image = MAX(image, pending->seed.moment.image);
	vec_each(pending, &slicer->pending) {
		const struct seed *seed = &pending->seed;

		if (seed->moment.image != image)
			slicer->pending.items[kept++] = *pending;
		else if (seed->kind == SEED_DECISION)
			slicer_await(slicer, (struct awaited_decision){ seed->moment, pending->tag,
									seed->weakness });
		else
			vec_push(&descent->seeds, *pending);
	}
	slicer->pending.count = kept;
	if (descent->seeds.count)
		qsort(descent->seeds.items, descent->seeds.count, sizeof *descent->seeds.items,
		      compare_pending);
	descent->position = moment_start(image);
	descent->position = next_due(descent);
}

static void plant_due(struct descent *descent)
{
	while (descent->seeds.count && moment_compare(floor_of(descent), descent->position) >= 0) {
		seeds_plant(descent->slicer, &descent->seeds.items[--descent->seeds.count]);
		descent->is_busy = true;
	}
}

/* Returns where it has come to. */
static struct moment walk(struct descent *descent, struct replay *replay)
{
	struct slicer *slicer = descent->slicer;
	const struct moment start = slicer->window.start, end = slicer->window.end;
	const size_t nodes = slicer->slice->nodes.count;
	const bool seeks_holder = descent->is_idle && !descent->patience;

	slicer->now = end;
	slicer->active_ticks = end.ticks;
	constants_read(slicer, replay_view(replay));

	const bool has_stopped = walk_window(
		slicer, seeks_holder && slicer->highest_slot ? slicer->highest_slot : UINT64_MAX);

	constants_forget(slicer);
	descent->patience -= descent->is_idle && descent->patience;
	descent->is_idle = nodes == slicer->slice->nodes.count && descent->width >= WINDOW_IDLE;
	descent->is_at_holder =
		descent->is_idle && seeks_holder && (has_stopped || !slicer->highest_slot);
	descent->is_busy = !descent->is_at_holder &&
			   slicer->active_ticks - start.ticks < (end.ticks - start.ticks) / 2;
	descent->width = MIN(descent->width * WINDOW_GROWTH, WINDOW_MAX);
	return has_stopped ? slicer->now : start;
}

/* Returns false at the image's first moment, or on failure. */
static bool take_window(struct descent *descent)
{
	struct slicer *slicer = descent->slicer;
	const struct moment end = descent->position, floor = floor_of(descent);
	const struct moment wanted = { end.image,
				       .ticks = end.ticks - MIN(end.ticks, descent->width) };
	const bool meets_seed = descent->seeds.count && moment_compare(wanted, floor) < 0;
	struct replay *replay =
		timeline_visit(slicer->request->timeline, meets_seed ? floor : wanted);

	if (!replay)
		return false;

	const struct moment start = replay_now(replay);
	const bool has_moved =
		moment_compare(start, end) < 0 && window_log(&slicer->window, replay, end);

	descent->position = has_moved ? walk(descent, replay) : start;
	if (meets_seed && !moment_compare(descent->position, start))
		descent->position = floor;
	slicer->spent += WINDOW_COST;
	replay_close(replay);
	return has_moved || meets_seed;
}

/* After a short skip, logging would have been as quick. */
static bool skip(struct descent *descent)
{
	const uint64_t before = descent->position.ticks;
	const enum skip outcome = skip_back(descent->slicer, next_due(descent), &descent->position);
	const uint64_t distance = before - descent->position.ticks;

	if (outcome == SKIP_TO_EARLIEST) {
		descent->position = next_due(descent);
		descent->width = WINDOW_MIN;
		return has_more_due(descent);
	}
	if (descent->is_at_holder && distance < WINDOW_MAX)
		descent->patience = PATIENCE;
	descent->width = distance > WINDOW_MAX
				 ? WINDOW_MIN
				 : MIN(MAX(descent->width, distance * WINDOW_GROWTH), WINDOW_MAX);
	descent->is_busy = true;
	descent->is_idle = descent->is_at_holder = false;
	return true;
}

/* The end of an image is a moment like no other: its ticks are known only by going there. */
static bool find_end(struct descent *descent)
{
	struct replay *replay =
		timeline_visit(descent->slicer->request->timeline, descent->position);

	if (!replay)
		return false;
	descent->position = replay_now(replay);
	descent->position.pc = UINT64_MAX;
	replay_close(replay);
	return true;
}

static void descend(struct descent *descent)
{
	struct slicer *slicer = descent->slicer;
	const uint64_t budget = slicer->request->budget ? slicer->request->budget : BUDGET_DEFAULT;
	const struct slice_guide *guide = slicer->request->guide;
	bool goes_on = descent->position.ticks != UINT64_MAX || find_end(descent);

	while (goes_on) {
		if (guide && !guide->goes_on(guide->context, slicer->slice)) {
			live_clear(&slicer->live);
			break;
		}
		plant_due(descent);
		progress_show("following the value", 0);

		const bool is_at_decision =
			slicer->decisions.count &&
			moment_compare(descent->position, after_decision(slicer)) <= 0;

		if (!live_any(&slicer->live) && !is_at_decision) {
			goes_on = has_more_due(descent);
			descent->position = next_due(descent);
		} else if (slicer->spent > budget) {
			slicer_give_up(slicer, descent->position);
			live_clear(&slicer->live);
			slicer->decisions.count = 0;
		} else if (is_at_decision || descent->is_busy ||
			   (live_has_registers(&slicer->live) && !descent->is_at_holder)) {
			goes_on = take_window(descent);
		} else {
			goes_on = skip(descent);
		}
	}
	if (live_any(&slicer->live) && !timeline_has_failed(slicer->request->timeline))
		outside_take_rest(
			slicer, timeline_first(slicer->request->timeline, descent->position.image));
	live_clear(&slicer->live);
	slicer->locals.count = slicer->decisions.count = 0;
}

static void add_roots(struct slicer *slicer)
{
	for (uint32_t i = 0; i < slicer->request->seed_count; i++) {
		const struct seed *seed = &slicer->request->seeds[i];
		const bool is_memory = seed->kind == SEED_MEMORY || seed->kind == SEED_OBJECT;

		vec_push(&slicer->slice->nodes,
			 (struct flow_node){ seed->moment, is_memory ? seed->address : 0, i,
					     (uint8_t)(seed->kind == SEED_OBJECT ? WORD_BYTES
						       : is_memory ? MIN(seed->size, UINT8_MAX)
								   : 0),
					     FLOW_SEED, seed->weakness, NO_REGISTER });
		vec_push(&slicer->roots, i);
		vec_push(&slicer->pending, (struct pending){ *seed, tag_of(i), NULL });
		vec_last(&slicer->pending)->seed.weakness = 0; /* the root has it */
	}
}

bool slice_follow(const struct slice_request *request, struct slice *slice)
{
	AUTO_FREE struct slicer *slicer = xcalloc(1, sizeof *slicer);

	*slice = (struct slice){ 0 };
	slicer->request = request;
	slicer->slice = slice;
	slicer->window.blocks = &slicer->blocks;
	add_roots(slicer);
	while (slicer->pending.count) {
		struct descent descent = { slicer, .width = WINDOW_MIN };

		take_seeds(&descent);
		descend(&descent);
		vec_each(left, &descent.seeds)
			live_thread_destroy(left->registers);
		vec_free(&descent.seeds);
	}
	slice->spent = slicer->spent;
	window_deinit(&slicer->window);
	blocks_deinit(&slicer->blocks);
	vec_free(&slicer->roots);
	vec_free(&slicer->pending);
	vec_free(&slicer->decisions);
	vec_free(&slicer->advice);
	vec_free(&slicer->objects);
	vec_free(&slicer->locals);
	vec_free(&slicer->constants);
	return !timeline_has_failed(request->timeline);
}

void slice_deinit(struct slice *slice)
{
	vec_free(&slice->nodes);
	vec_free(&slice->ends);
}

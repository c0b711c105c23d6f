/* Lets listeners hear one thread only near some of its steps.
 *
 * The image is awake for a span of ticks around each step, from milestone to milestone. In between
 * it runs as it would with no listeners, and the calls that they know of are put aside. */
#include "common/base/diag.h"
#include "common/base/fast_paths.h"
#include "replayer/build/frames.h"

#include <string.h>

struct heard_span {
	size_t from, to; /* indexes of milestones; `to` may be one past the last */
};

struct spans {
	const struct tree_thread *thread;
	VEC(struct heard_span) list;
	size_t next;		  /* the span that is being heard, or comes next */
	uint64_t opened, steps;	  /* as in a milestone */
	uint64_t last_step;	  /* that is wanted */
	struct open_call *parked; /* while the image sleeps: the innermost call that was open */
	bool is_lost;		  /* the replay is not where the milestones say */
};

static int compare_steps(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* It starts a milestone early, for what led to the step. */
static struct heard_span span_around(const struct tree_thread *thread, uint64_t step)
{
	size_t to = 0;

	if (!fast_path_is_on(FAST_PATH_FOCUS))
		return (struct heard_span){ 0, thread->milestones.count };
	while (to < thread->milestones.count && thread->milestones.items[to].steps < step)
		to++;
	return (struct heard_span){ to - MIN(to, (size_t)2), to };
}

void builder_listen_near(struct builder *builder, const struct near_steps *near)
{
	struct spans *spans = builder->spans = xcalloc(1, sizeof *spans);
	AUTO_FREE uint64_t *steps = xmemdup(near->steps, near->count * sizeof *steps);

	ENSURE(near->count && near->thread->milestones.count && !builder->store);
	qsort(steps, near->count, sizeof *steps, compare_steps);
	spans->thread = near->thread;
	spans->last_step = steps[near->count - 1];
	for (size_t i = 0; i < near->count; i++) {
		const struct heard_span span = span_around(near->thread, steps[i]);

		if (i && span.from <= vec_last(&spans->list)->to)
			vec_last(&spans->list)->to = span.to;
		else
			vec_push(&spans->list, span);
	}
}

bool builder_lost_its_place(const struct builder *builder)
{
	return builder->spans && builder->spans->is_lost;
}

void spans_destroy(struct spans *spans)
{
	if (!spans)
		return;
	while (spans->parked)
		spans->parked = open_call_discard(spans->parked);
	vec_free(&spans->list);
	free(spans);
}

bool spans_hear(const struct builder *builder, size_t entry)
{
	return strcmp(builder->tree->threads.items[entry - 1].id, builder->spans->thread->id) == 0;
}

static void finish(struct builder *builder)
{
	audience_pause(builder->listeners);
	vec_each(each, &builder->listeners->listeners)
		listener_leave(*each);
}

/* The arguments of a call come after it opens, so that step is over only at the next. */
uint64_t spans_note_open(struct builder *builder)
{
	if (++builder->spans->steps > builder->spans->last_step)
		finish(builder);
	return ++builder->spans->opened;
}

void spans_note_close(struct builder *builder)
{
	if (++builder->spans->steps >= builder->spans->last_step)
		finish(builder);
}

static void set_awake(struct traced_image *image, bool is_awake)
{
	image->attention.is_awake = is_awake;
	replay_view_tailor(image->view, is_awake ? image->builder->listeners->flavour : 0, NULL);
	focus_turn_to(image);
}

static void lose_place(struct builder *builder)
{
	builder->spans->is_lost = true;
	finish(builder);
}

static void wake(struct traced_image *image, const struct milestone *milestone)
{
	struct builder *builder = image->builder;
	struct spans *spans = builder->spans;
	struct traced_thread *thread = image_thread_named(image, spans->thread->id);
	struct open_call *parked = spans->parked;

	set_awake(image, true);
	spans->opened = milestone->opened;
	spans->steps = milestone->steps;
	if (!milestone->steps)
		return;
	if (!thread || !thread->stack) {
		lose_place(builder);
		return;
	}
	spans->parked = NULL;
	if (audience_resume(builder->listeners, thread->stack, parked) !=
	    2 * milestone->opened - milestone->steps)
		lose_place(builder);
}

static void fall_asleep(struct traced_image *image, const struct milestone *milestone)
{
	struct builder *builder = image->builder;
	struct spans *spans = builder->spans;
	struct traced_thread *thread = image_thread_named(image, spans->thread->id);

	audience_catch_up(builder->listeners);
	if (!thread || !thread->stack || spans->steps != milestone->steps) {
		lose_place(builder);
		return;
	}
	audience_pause(builder->listeners);
	vec_each(frame, &thread->stack->frames)
		frame->flags |= FRAME_PARKED;
	spans->parked = thread->stack->innermost;
	thread->stack->innermost = NULL;
	set_awake(image, false);
}

/* The milestone at which the image next wakes or falls asleep, or NULL. */
static const struct milestone *next_change(const struct traced_image *image)
{
	const struct spans *spans = image->builder->spans;
	const struct heard_span *span = &spans->list.items[spans->next];

	if (image->attention.is_awake && spans->next + 1 == spans->list.count)
		return NULL;
	return &spans->thread->milestones.items[image->attention.is_awake ? span->to : span->from];
}

void spans_begin_image(struct traced_image *image)
{
	const bool is_wanted =
		replay_view_image(image->view) == image->builder->spans->thread->image;

	set_awake(image, false);
	if (is_wanted && !next_change(image)->ticks)
		wake(image, next_change(image));
	replay_view_look_after(image->view, is_wanted ? MILESTONE_TICKS : UINT64_MAX);
}

void spans_look(void *context, struct replay_view *view, const struct look *look)
{
	struct builder *builder = context;
	struct traced_image *image = view->state;
	const struct milestone *change;

	focus_turn_to(image);
	if (look->event.kind != LOOK_TIME)
		return;
	while (!builder->has_had_enough && (change = next_change(image))) {
		if (change->ticks > look->moment.ticks) {
			replay_view_look_after(view, change->ticks - look->moment.ticks);
			return;
		}
		if (image->attention.is_awake) {
			fall_asleep(image, change);
			builder->spans->next++;
		} else {
			wake(image, change);
		}
	}
}

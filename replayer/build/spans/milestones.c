/* Notes now and then how far each thread's calls have got, so that a later replay can tell at which
 * ticks a call of the tree begins and ends. */
#include "common/base/diag.h"
#include "replayer/build/frames.h"

enum {
	TICKS_PER_ITEM = 128, /* counting stays cheap beside running, however deep the stacks are */
	ITEMS_PER_THREAD = 8,
	IDLE_KEPT = 3, /* of those with the same steps: the first, and the last two */
};

void builder_mark_milestones(struct builder *builder)
{
	ENSURE(builder->store && !builder->listeners);
	builder->marks_milestones = true;
}

void milestones_begin_thread(const struct traced_image *image, struct tree_thread *entry)
{
	entry->image = replay_view_image(image->view);
	vec_push(&entry->milestones, (struct milestone){ .ticks = image->last_milestone });
}

static struct milestone count_calls(struct node_store *store, const struct stack *stack,
				    uint64_t ticks)
{
	uint64_t finished = 0, open = 0;

	vec_each(child, &stack->children)
		finished += store_weight(store, child->node) * child->repeat;
	vec_each(frame, &stack->frames)
		open += (frame->flags & FRAME_SHOWN) != 0;
	return (struct milestone){ ticks, finished + open, 2 * finished + open };
}

static void add_milestone(struct tree_thread *entry, struct milestone milestone)
{
	struct milestone *last = vec_last(&entry->milestones);

	if (entry->milestones.count >= IDLE_KEPT && last[1 - IDLE_KEPT].steps == milestone.steps) {
		last[-1] = *last;
		*last = milestone;
	} else {
		vec_push(&entry->milestones, milestone);
	}
}

void milestones_look(void *context, struct replay_view *view, const struct look *look)
{
	const struct builder *builder = context;
	struct traced_image *image = view->state;
	uint64_t items = 0;

	if (look->event.kind != LOOK_TIME)
		return;
	image->last_milestone = look->moment.ticks;
	for (size_t i = 0; i < image->threads.capacity; i++) {
		const struct traced_thread *thread =
			(void *)(uintptr_t)image->threads.slots[i].value;
		const struct stack *stack = thread ? thread->stack : NULL;

		/* A fiber's calls are not yet where the tree will have them. */
		if (!stack || stack->entry != thread->entry || thread->switching)
			continue;
		add_milestone(&builder->tree->threads.items[thread->entry - 1],
			      count_calls(builder->store, stack, look->moment.ticks));
		items += ITEMS_PER_THREAD + stack->frames.count + stack->children.count;
	}
	replay_view_look_after(view, MAX(items * TICKS_PER_ITEM, (uint64_t)MILESTONE_TICKS));
}

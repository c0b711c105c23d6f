/* Passes the stretches in which nothing writes to live memory, at the speed of a watch. */
#include "replayer/flow/slicer/private.h"

struct skipping {
	VEC(struct watched_range) ranges;
	struct moment earliest, hit;
	bool has_hit, is_over;
};

static void on_begin(void *context, struct replay_view *view, const struct replay_view *parent,
		     const struct record_spawn *spawn)
{
	struct skipping *skipping = context;

	(void)parent, (void)spawn;
	skipping->is_over = control_ticks(view->space->control) < skipping->earliest.ticks;
	replay_view_sight(view)->kinds = LOOK_BIT(LOOK_ACCESS);
	replay_view_watch(view, skipping->ranges.items, skipping->ranges.count);
	replay_view_tailor(view, FLAVOUR_STORES, NULL);
}

static void on_look(void *context, struct replay_view *view, const struct look *look)
{
	struct skipping *skipping = context;

	(void)view;
	skipping->hit = look->moment;
	skipping->hit.pc += !(look->event.flags & ACCESS_BY_KERNEL);
	skipping->has_hit = skipping->is_over = true;
}

bool skip_back(struct slicer *slicer, struct moment earliest, struct moment *position)
{
	struct skipping skipping = { .earliest = earliest };
	const struct replay_observer observer = { .context = &skipping,
						  .look_context = &skipping,
						  .reads_modules = true,
						  .begin = on_begin,
						  .look = on_look };
	live_runs runs = { 0 };

	live_list(&slicer->live, 0, UINT64_MAX, &runs);
	vec_each(run, &runs)
		vec_push(&skipping.ranges,
			 (struct watched_range){ run->address, run->address + run->size });
	timeline_search_back(slicer->request->timeline, *position, &observer, &skipping.is_over);
	vec_free(&runs);
	vec_free(&skipping.ranges);
	slicer->locals.count = 0;
	if (!skipping.has_hit || moment_compare(skipping.hit, earliest) <= 0)
		return false;
	*position = skipping.hit;
	return true;
}

/* Passes the stretches in which nothing writes to what is live, at the speed of a watch.
 *
 * Live memory is watched. A live register can be passed too, from a moment at which the function
 * that holds it is running: only that function's instructions can change it, though its callees may
 * put it away for a time. So those instructions are spots, and the walk resumes only in it. */
#include "common/symbols/module.h"
#include "replayer/flow/slicer/private.h"

#include <stdlib.h>

/* Those that a call keeps. */
#define KEPT_UNITS (1U << GPR_RBX | 1U << GPR_RBP | 0xfU << GPR_R12)

enum spot_role {
	SPOT_AFTER_CALL = 1 << 0,
	SPOT_CHANGES_BEFORE = 1 << 1, /* a register may have changed just before it */
	SPOT_CHANGES = 1 << 2,
};

/* The call whose registers are live. */
struct holder {
	const struct code_origin *origin; /* NULL if no register is */
	uint64_t bias, sp, thread;
	struct map roles; /* by the module's addresses */
	struct code_spots spots;
};

struct skipping {
	VEC(struct watched_range) ranges;
	struct holder holder;
	struct moment earliest, hit;
	bool has_hit, is_over;

	bool awaits_holder; /* a hit has come while the holder was not running */
	struct moment
		next_running; /* the holder's first moment in the pieces that have been searched */
	struct moment later_running; /* the same, without the present piece */
	bool has_run_in_piece;
};

static bool has_any_spot(void *context, const struct code_origin *origin)
{
	return origin == ((const struct holder *)context)->origin;
}

static bool has_spot(void *context, const struct code_origin *origin, uint64_t address)
{
	(void)origin;
	return map_get(&((const struct holder *)context)->roles, address);
}

static void add_role(struct holder *holder, uint64_t address, unsigned role)
{
	map_set(&holder->roles, address, map_get(&holder->roles, address) | role);
}

/* Returns false if some of the code cannot be read. */
static bool add_spots(struct holder *holder, struct code_range range, uint64_t units,
		      bool watches_memory)
{
	struct flow_insn insn;

	for (uint64_t at = range.start; at < range.end; at += insn.length) {
		const size_t size = MIN(range.end - at, INSN_MAX_LENGTH);
		const uint8_t *bytes = module_bytes(holder->origin->module, at, size);

		if (!bytes || !flow_insn_decode(&insn, at, bytes, size))
			return false;

		const bool calls = insn.class == CLASS_CALL || insn.class == CLASS_CALL_INDIRECT ||
				   insn.class == CLASS_SYSCALL || insn.class == CLASS_INPUT;

		if (insn.written & units)
			add_role(holder, at, SPOT_CHANGES);
		if (calls && (units & ~(uint64_t)KEPT_UNITS || insn.class == CLASS_INPUT))
			add_role(holder, at + insn.length, SPOT_CHANGES_BEFORE);
		if (calls && watches_memory)
			add_role(holder, at + insn.length, SPOT_AFTER_CALL);
	}
	return true;
}

static bool add_all_spots(struct holder *holder, uint64_t address, uint64_t units,
			  bool watches_memory)
{
	struct module *module = holder->origin->module;
	const struct code_range here = module_code_at(module, address);

	if (here.role != CODE_FUNCTION)
		return false;
	add_role(holder, here.start, SPOT_CHANGES_BEFORE);
	for (uint64_t at = 0; at != UINT64_MAX;) {
		const struct code_range range = module_code_at(module, at);

		if (range.owner == here.start && range.role != CODE_UNKNOWN &&
		    !add_spots(holder, range, units, watches_memory))
			return false;
		at = range.end > at ? range.end : UINT64_MAX;
	}
	return true;
}

static bool find_holder(struct slicer *slicer, struct moment position, struct holder *holder)
{
	struct replay *replay = timeline_visit(slicer->request->timeline, position);

	if (!replay)
		return false;

	const struct guest_regs regs = replay_regs(replay);
	const struct code_area *area = space_area_at(replay_view(replay)->space, GUEST(regs.pc));

	*holder =
		(struct holder){ area ? area->origin : NULL, area ? area->bias : 0,
				 regs.gpr[GPR_RSP],
				 thread_key(replay_view_thread(replay_view(replay))),
				 .spots = { code_spots_serial(), holder, has_any_spot, has_spot } };
	replay_close(replay);

	const uint64_t units = live_units_of_only(&slicer->live, holder->thread);

	return holder->origin && units &&
	       add_all_spots(holder, regs.pc - holder->bias, units, slicer->live.lines.count);
}

static void on_begin(void *context, struct replay_view *view, const struct replay_view *parent,
		     const struct record_spawn *spawn)
{
	struct skipping *skipping = context;

	(void)parent, (void)spawn;
	skipping->is_over = control_ticks(view->space->control) < skipping->earliest.ticks;
	skipping->later_running = skipping->next_running;
	skipping->has_run_in_piece = false;
	replay_view_sight(view)->kinds = LOOK_BIT(LOOK_ACCESS) | LOOK_BIT(LOOK_SPOT);
	replay_view_watch(view, skipping->ranges.items, skipping->ranges.count);
	replay_view_tailor(view, skipping->ranges.count ? FLAVOUR_STORES : 0,
			   skipping->holder.origin ? &skipping->holder.spots : NULL);
}

static void note_hit(struct skipping *skipping, struct moment moment, bool includes_instruction)
{
	skipping->hit = moment;
	skipping->hit.pc += includes_instruction;
	skipping->has_hit = skipping->is_over = true;
	skipping->awaits_holder = false;
}

static void on_look(void *context, struct replay_view *view, const struct look *look)
{
	struct skipping *skipping = context;
	const struct holder *holder = &skipping->holder;
	const bool is_in_holder =
		!holder->origin || (look->event.sp >= holder->sp &&
				    thread_key(replay_view_thread(view)) == holder->thread);
	const uint64_t role = look->event.kind == LOOK_SPOT
				      ? map_get(&holder->roles, look->event.pc - holder->bias)
				      : 0;

	if (look->event.kind == LOOK_ACCESS && is_in_holder) {
		note_hit(skipping, look->moment, !(look->event.flags & ACCESS_BY_KERNEL));
	} else if (look->event.kind == LOOK_ACCESS) {
		note_hit(skipping, skipping->later_running, false);
		skipping->awaits_holder = true;
	} else if (is_in_holder && (role & ~(uint64_t)SPOT_AFTER_CALL || skipping->awaits_holder)) {
		note_hit(skipping, look->moment, role & SPOT_CHANGES);
	} else if (is_in_holder && !skipping->has_run_in_piece) {
		skipping->next_running = look->moment;
		skipping->has_run_in_piece = true;
	}
}

enum skip skip_back(struct slicer *slicer, struct moment earliest, struct moment *position)
{
	struct skipping skipping = { .earliest = earliest, .next_running = *position };
	const struct replay_observer observer = { .context = &skipping,
						  .look_context = &skipping,
						  .reads_modules = true,
						  .begin = on_begin,
						  .look = on_look };
	const bool has_registers = live_has_registers(&slicer->live);
	const bool can_skip = !has_registers || find_holder(slicer, *position, &skipping.holder);
	live_runs runs = { 0 };

	live_list(&slicer->live, 0, UINT64_MAX, &runs);
	vec_each(run, &runs)
		vec_push(&skipping.ranges,
			 (struct watched_range){ run->address, run->address + run->size });
	if (can_skip) {
		timeline_search_back(slicer->request->timeline, *position, &observer,
				     &skipping.is_over);
		slicer->locals.count = 0;
	}
	if (can_skip && has_registers)
		timeline_forget_spots(slicer->request->timeline, &skipping.holder.spots);
	map_deinit(&skipping.holder.roles);
	vec_free(&runs);
	vec_free(&skipping.ranges);
	if (!skipping.has_hit || moment_compare(skipping.hit, earliest) <= 0)
		return has_registers ? SKIP_REFUSED : SKIP_TO_EARLIEST;
	*position = skipping.hit;
	return SKIP_MADE;
}

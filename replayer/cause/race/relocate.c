/* Finds where the good run has a cell, since threads get their heaps in the order of their turns.
 */
#include "common/tracee/tracee.h"
#include "common/x86/effects.h"
#include "replayer/cause/race/history.h"

enum {
	STOPS_MAX = 256
};

struct relocation {
	cell_list *cells;
	struct code_spots spots;
	struct map wanted;	     /* the instructions that have not been seen to run */
	VEC(struct code_area) areas; /* that have them */
	size_t stops;
	bool has_moved;
};

static bool has_any_spot(void *context, const struct code_origin *origin)
{
	const struct relocation *relocation = context;

	vec_each(area, &relocation->areas)
		if (area->origin == origin)
			return true;
	return false;
}

static bool has_spot(void *context, const struct code_origin *origin, uint64_t address)
{
	const struct relocation *relocation = context;

	vec_each(area, &relocation->areas)
		vec_each(cell, relocation->cells)
			if (area->origin == origin && !cell->handovers.count &&
			    cell->use.moment.pc == address + area->bias)
				return true;
	return false;
}

/* What the instruction is about to read, or 0. */
static uint64_t address_read(struct replay_view *view, const struct guest_regs *regs)
{
	uint8_t bytes[INSN_MAX_LENGTH] = { 0 };
	struct guest_insn insn = { .pc = regs->pc, .bytes = bytes };
	struct effects effects;

	tracee_peek(view->tracee, GUEST(regs->pc), bytes, sizeof bytes);
	if (insn_decode(bytes, sizeof bytes, &insn.layout) != DECODE_OK)
		return 0;
	insn_classify(&insn);
	effects_decode(&insn, &effects);
	return effects.access_count == 1 && effects.accesses->size <= sizeof(uint64_t)
		       ? access_address(effects.accesses, regs, replay_view_fs_base(view))
		       : 0;
}

static void on_look(void *context, struct replay_view *view, const struct look *look)
{
	struct relocation *relocation = context;
	const uint64_t pc = look->event.pc;
	const uint64_t address =
		look->regs && map_get(&relocation->wanted, pc) ? address_read(view, look->regs) : 0;

	map_set(&relocation->wanted, pc, false);
	vec_each(cell, relocation->cells)
		if (address && cell->use.moment.pc == pc && !cell->handovers.count) {
			cell->address = address;
			relocation->has_moved = true;
			break;
		}
	if (!relocation->wanted.count || ++relocation->stops == STOPS_MAX)
		replay_view_halt(view);
}

static void on_begin(void *context, struct replay_view *view, const struct replay_view *parent,
		     const struct record_spawn *spawn)
{
	struct relocation *relocation = context;
	struct sight *sight = replay_view_sight(view);

	(void)parent, (void)spawn;
	sight->kinds = sight->stops = LOOK_BIT(LOOK_SPOT);
	replay_view_tailor(view, 0, &relocation->spots);
}

bool cells_relocate(struct run *run, const turn_list *turns, cell_list *cells)
{
	struct relocation relocation = { cells, .spots = { code_spots_serial(), &relocation,
							   has_any_spot, has_spot } };
	const struct replay_observer observer = { .context = &relocation,
						  .reads_modules = true,
						  .begin = on_begin,
						  .look = on_look,
						  .look_context = &relocation };
	struct replay *replay =
		turns->count > 1 ? timeline_visit(run->flow.timeline, turns->items[1].start) : NULL;

	if (!replay)
		return false;
	vec_each(cell, cells) {
		const struct code_area *area =
			space_area_at(replay_view(replay)->space, GUEST(cell->use.moment.pc));

		if (area && area->origin && !cell->handovers.count) {
			vec_push(&relocation.areas, *area);
			map_set(&relocation.wanted, cell->use.moment.pc, true);
		}
	}
	if (relocation.areas.count) {
		replay_observe(replay, &observer);
		replay_run_to(replay, moment_end(turns->items->start.image));
	}
	replay_close(replay);
	timeline_forget_spots(run->flow.timeline, &relocation.spots);
	map_deinit(&relocation.wanted);
	vec_free(&relocation.areas);
	return relocation.has_moved;
}

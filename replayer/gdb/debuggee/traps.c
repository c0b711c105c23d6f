/* A debugger's breakpoints and watchpoints, as spots and watched ranges. */
#include "replayer/gdb/debuggee/traps.h"

#include "common/tracee/maps.h"

enum {
	TRAPS_MAX = 1 << 16,
	IDLE_LOOKS_MAX = 1000, /* they cost about as much as translating again */
};

struct spot {
	uint64_t address;
	const struct stored_file *file; /* NULL if no file's code was there */
	uint64_t in_module;
	bool is_unmapped; /* no code at all was */
};

struct spot_set {
	struct code_spots spots;
	VEC(struct spot) members;
};

static const unsigned accesses[TRAP_TYPES] = {
	[TRAP_WRITE] = ACCESS_WRITES,
	[TRAP_READ] = ACCESS_READS,
	[TRAP_ACCESS] = ACCESS_READS | ACCESS_WRITES,
};

static bool has_any(void *context, const struct code_origin *origin)
{
	const struct spot_set *set = context;

	vec_each(spot, &set->members)
		if (!origin || spot->is_unmapped || spot->file == origin->file)
			return true;
	return false;
}

/* Any file may come to an address that has none, but only by whole pages. */
static bool has(void *context, const struct code_origin *origin, uint64_t address)
{
	const struct spot_set *set = context;

	vec_each(spot, &set->members)
		if (!origin		? spot->address == address
		    : spot->is_unmapped ? (spot->address - address) % PAGE_BYTES == 0
					: spot->file == origin->file && spot->in_module == address)
			return true;
	return false;
}

/* The next set, which starts empty. */
static struct spot_set *replace_set(struct traps *traps)
{
	struct spot_set *set = xcalloc(1, sizeof *set);

	set->spots = (struct code_spots){ code_spots_serial(), set, has_any, has };
	if (traps->spots)
		vec_push(&traps->retired, traps->spots);
	traps->idle_looks = 0;
	return traps->spots = set;
}

static void destroy_set(struct spot_set *set)
{
	if (set)
		vec_free(&set->members);
	free(set);
}

void traps_deinit(struct traps *traps)
{
	vec_each(set, &traps->retired)
		destroy_set(*set);
	destroy_set(traps->spots);
	vec_free(&traps->retired);
	vec_free(&traps->inserted);
}

void traps_forget_retired(struct traps *traps, struct replay *replay)
{
	vec_each(set, &traps->retired) {
		replay_forget_spots(replay, &(*set)->spots);
		destroy_set(*set);
	}
	traps->retired.count = 0;
}

void traps_remove(struct traps *traps, struct trap trap)
{
	vec_each(each, &traps->inserted)
		if (each->type == trap.type && each->address == trap.address &&
		    each->size == trap.size) {
			*each = traps->inserted.items[--traps->inserted.count];
			return;
		}
}

bool traps_insert(struct traps *traps, struct trap trap)
{
	if (traps->inserted.count == TRAPS_MAX ||
	    (accesses[trap.type] && trap.address + trap.size <= trap.address))
		return false;
	traps_remove(traps, trap);
	vec_push(&traps->inserted, trap);
	return true;
}

bool traps_have_watches(const struct traps *traps)
{
	vec_each(trap, &traps->inserted)
		if (accesses[trap->type])
			return true;
	return false;
}

const struct trap *traps_break_at(const struct traps *traps, uint64_t pc)
{
	vec_each(trap, &traps->inserted)
		if (!accesses[trap->type] && trap->address == pc)
			return trap;
	return NULL;
}

static struct spot spot_at(const struct replay_view *view, uint64_t address)
{
	const struct code_area *area = space_area_at(view->space, GUEST(address));
	struct mapping mapping;

	if (area && area->origin)
		return (struct spot){ address, area->origin->file, address - area->bias, false };
	return (struct spot){ .address = address,
			      .is_unmapped =
				      !area && !maps_find(view->tracee, GUEST(address), &mapping) };
}

static bool covers(const struct spot_set *set, struct spot wanted)
{
	vec_each(spot, &set->members)
		if (spot->address == wanted.address &&
		    (spot->is_unmapped
			     ? wanted.is_unmapped
			     : spot->file == wanted.file && spot->in_module == wanted.in_module))
			return true;
	return false;
}

void traps_resolve(struct traps *traps, const struct replay_view *view)
{
	const struct spot_set *old = traps->spots ? traps->spots : replace_set(traps);

	vec_each(trap, &traps->inserted) {
		if (accesses[trap->type])
			continue;

		const struct spot spot = spot_at(view, trap->address);

		if (covers(traps->spots, spot))
			continue;
		if (traps->spots == old) {
			replace_set(traps);
			vec_each(kept, &old->members)
				if (kept->address != spot.address)
					vec_push(&traps->spots->members, *kept);
		}
		vec_push(&traps->spots->members, spot);
	}
}

static void drop_idle_spots(struct traps *traps)
{
	const struct spot_set *old = traps->spots;
	struct spot_set *set = replace_set(traps);

	vec_each(spot, &old->members)
		if (traps_break_at(traps, spot->address))
			vec_push(&set->members, *spot);
}

void traps_apply(struct traps *traps, struct replay_view *view, bool stops)
{
	struct sight *sight = replay_view_sight(view);
	VEC(struct watched_range) ranges = { 0 };
	unsigned extras = 0;

	if (traps->idle_looks > IDLE_LOOKS_MAX)
		drop_idle_spots(traps);
	vec_each(trap, &traps->inserted) {
		if (accesses[trap->type]) {
			extras |= FLAVOUR_STORES;
			vec_push(&ranges, (struct watched_range){ trap->address,
								  trap->address + trap->size });
		}
		if (accesses[trap->type] & ACCESS_READS)
			extras |= FLAVOUR_LOADS;
	}
	replay_view_tailor(view, extras, traps->spots->members.count ? &traps->spots->spots : NULL);
	replay_view_watch(view, ranges.items, ranges.count);
	sight->kinds = LOOK_BIT(LOOK_SPOT) | LOOK_BIT(LOOK_ACCESS);
	sight->stops = stops ? sight->kinds : 0;
	vec_free(&ranges);
}

static bool has_idle_spots(const struct traps *traps)
{
	vec_each(spot, &traps->spots->members)
		if (!traps_break_at(traps, spot->address))
			return true;
	return false;
}

static bool match_access(const struct traps *traps, const struct event_look *event,
			 struct trap *hit)
{
	vec_each(trap, &traps->inserted)
		if (accesses[trap->type] & event->flags &&
		    event->value < trap->address + trap->size &&
		    trap->address < event->value + (uint32_t)event->line) {
			*hit = (struct trap){ trap->type, MAX(trap->address, event->value), 1 };
			return true;
		}
	return false;
}

bool traps_match(struct traps *traps, struct replay_view *view, const struct look *look,
		 struct trap *hit)
{
	if (look->event.kind != LOOK_SPOT)
		return look->event.kind == LOOK_ACCESS && match_access(traps, &look->event, hit);

	const struct trap *trap = traps_break_at(traps, look->event.pc);

	if (trap)
		*hit = *trap;
	else if (has_idle_spots(traps) && ++traps->idle_looks > IDLE_LOOKS_MAX && look->regs)
		traps_apply(traps, view, true);
	return trap;
}

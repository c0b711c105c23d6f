/* The code of one address space: which ranges hold code, and which unit translates each. */
#include "common/translate/space.h"

#include "common/base/fast_paths.h"
#include "common/tracee/maps.h"
#include "common/translate/file_units.h"
#include "common/x86/decode.h"

#include <string.h>
#include <sys/mman.h>

enum {
	OWN_CAPACITY_MIN = 1 << 20,
	OWN_GROWTH = 8,
	OWN_SHARE_OF_CACHE = 4,
};

static uint32_t locator_of(const struct code_space *space, const struct code_area *area)
{
	const struct unit *unit = area->state == STATE_OWN ? space->own : area->unit;

	return unit ? unit->locator_at : 0;
}

static void publish_windows(const struct code_space *space)
{
	struct code_window *window = space->control->windows;

	if (space->areas.count > CODE_WINDOWS_MAX) {
		failure_set(space->failure, "the program has more than %d mappings of code",
			    CODE_WINDOWS_MAX);
		return;
	}
	vec_each(area, &space->areas)
		*window++ = (struct code_window){ area->start, area->end,
						  area->unit ? area->unit->mapping.base : 0,
						  locator_of(space, area) };
	space->control->window_count = (uint32_t)space->areas.count;
}

static void drop_own(struct code_space *space)
{
	if (space->own)
		unit_destroy(space->own);
	space->own = NULL;
	space->own_has_holes = false;
	space->control->generation++;
}

void space_init(struct code_space *space, struct code_cache *cache, struct control *control,
		struct failure *failure)
{
	*space = (struct code_space){ .cache = cache_hold(cache),
				      .flavour = cache->flavour,
				      .links_units = fast_path_is_on(FAST_PATH_LINKS),
				      .control = control,
				      .failure = failure,
				      .own_capacity = OWN_CAPACITY_MIN };
	control->generation++;
	publish_windows(space);
}

void space_init_copy(struct code_space *space, const struct code_space *parent,
		     struct control *control, struct failure *failure)
{
	*space = (struct code_space){ .cache = cache_hold(parent->cache),
				      .flavour = parent->flavour,
				      .spots = parent->spots,
				      .links_units = parent->links_units,
				      .control = control,
				      .failure = failure,
				      .own_capacity = parent->own_capacity };
	vec_copy(&space->areas, &parent->areas);
	control->generation = parent->control->generation + !!parent->own;
	publish_windows(space);
}

void space_deinit(struct code_space *space)
{
	drop_own(space);
	vec_free(&space->areas);
	cache_release(space->cache);
}

static void drop_all(struct code_space *space)
{
	drop_own(space);
	vec_each(area, &space->areas)
		area->unit = NULL;
	publish_windows(space);
}

void space_change_cache(struct code_space *space, struct code_cache *cache)
{
	drop_all(space);
	cache_release(space->cache);
	space->cache = cache_hold(cache);
}

void space_tailor(struct code_space *space, enum flavour flavour, const struct code_spots *spots)
{
	if (flavour != space->flavour || spots != space->spots)
		drop_all(space);
	space->flavour = flavour;
	space->spots = spots;
}

/* The position of the first area that ends above the address. */
static size_t position_from(const struct code_space *space, uint64_t address)
{
	size_t low = 0, high = space->areas.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (space->areas.items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct code_area *find_area(const struct code_space *space, uint64_t address)
{
	size_t at = position_from(space, address);

	return at < space->areas.count && space->areas.items[at].start <= address
		       ? &space->areas.items[at]
		       : NULL;
}

const struct code_area *space_area_at(const struct code_space *space, guest_addr address)
{
	return find_area(space, address.value);
}

static struct code_area *insert_area(struct code_space *space, size_t at, struct code_area area)
{
	vec_push(&space->areas, area);

	struct code_area *slot = &space->areas.items[at];

	memmove(slot + 1, slot, (space->areas.count - 1 - at) * sizeof *slot);
	*slot = area;
	return slot;
}

static void split_at(struct code_space *space, uint64_t address)
{
	struct code_area *lower = find_area(space, address);

	if (!lower || lower->start == address)
		return;

	struct code_area upper = *lower;

	upper.offset += address - upper.start;
	upper.start = lower->end = address;
	insert_area(space, position_from(space, address), upper);
}

void space_change(struct code_space *space, guest_addr start, guest_addr end, enum code_fate change)
{
	bool unit_lost = false, own_touched = false;
	size_t kept = 0;

	/* A file's translations jump straight to each other, so they can only go all together. */
	vec_each(area, &space->areas) {
		if (area->end <= start.value || area->start >= end.value)
			continue;
		own_touched |= area->state == STATE_OWN;
		unit_lost |= area->state == STATE_OWN && area->origin && change == CODE_UNMAPPED;
		if (area->unit) {
			area->unit = NULL;
			area->state = STATE_DOUBTFUL;
			unit_lost = true;
		}
	}
	split_at(space, start.value);
	split_at(space, end.value);
	vec_each(area, &space->areas) {
		bool inside = area->start >= start.value && area->end <= end.value;

		if (inside)
			area->state = STATE_DOUBTFUL;
		if (!inside || (change == CODE_PROTECTED && area->origin))
			space->areas.items[kept++] = *area;
	}
	space->areas.count = kept;

	space->own_has_holes |= own_touched;
	if (unit_lost || (own_touched && space->own &&
			  !translate_invalidate(space->own, start.value, end.value)))
		drop_own(space);
	publish_windows(space);
}

void space_map_file(struct code_space *space, const struct code_origin *origin, guest_addr start,
		    uint64_t size, uint64_t offset, bool writable)
{
	uint64_t stored = offset < origin->file->size ? origin->file->size - offset : 0;
	struct code_area area = { .start = start.value,
				  .end = start.value + ALIGN_UP(MIN(size, stored), PAGE_BYTES),
				  .state = writable ? STATE_DOUBTFUL : STATE_FILE,
				  .origin = origin,
				  .offset = offset };

	if (area.end <= area.start)
		return;
	if (origin->module)
		area.bias = area.start - module_address_of_offset(origin->module, offset);
	space_change(space, start, GUEST(area.end), CODE_UNMAPPED);
	if (space->own_has_holes)
		drop_own(space);
	insert_area(space, position_from(space, area.start), area);
	publish_windows(space);
}

void space_change_origin(struct code_space *space, const struct code_origin *from,
			 const struct code_origin *to)
{
	bool has_run = false;

	vec_each(area, &space->areas) {
		if (area->origin != from)
			continue;
		has_run |= area->unit || area->state == STATE_OWN;
		area->origin = to;
		area->unit = NULL;
	}
	if (has_run) {
		drop_own(space);
		publish_windows(space);
	}
}

/* Asks the kernel about an address that no file's unit covers, and makes an area for it. */
static struct code_area *discover(struct code_space *space, struct tracee *tracee, uint64_t pc)
{
	struct mapping found;

	if (!maps_find(tracee, GUEST(pc), &found) || found.hidden ||
	    !(found.protection & PROT_EXEC))
		return NULL;
	if (space->on_unknown_code && !find_area(space, pc))
		space->on_unknown_code(space->context, &found);
	split_at(space, found.start);
	split_at(space, found.end);

	struct code_area *area = find_area(space, pc);

	if (!area) {
		size_t at = position_from(space, pc);
		uint64_t low = at ? space->areas.items[at - 1].end : 0;
		uint64_t high = at < space->areas.count ? space->areas.items[at].start : UINT64_MAX;

		area = insert_area(space, at,
				   (struct code_area){ .start = MAX(found.start, low),
						       .end = MIN(found.end, high) });
	}
	area->state = STATE_OWN;
	area->checked = found.protection & PROT_WRITE || found.shared;
	publish_windows(space);
	return area;
}

static struct code_area *executable_area(struct code_space *space, struct tracee *tracee,
					 uint64_t pc)
{
	struct code_area *area = find_area(space, pc);

	return area && area->state != STATE_DOUBTFUL ? area : discover(space, tracee, pc);
}

static const struct code_spots *spots_of(const struct code_space *space,
					 const struct code_area *area)
{
	const struct code_spots *spots = space->spots;

	return spots && spots->has_any(spots->context, area->origin) ? spots : NULL;
}

static struct unit *ready_file_unit(struct code_space *space, struct code_area *area)
{
	if (!area->unit) {
		const struct unit_mapping mapping = {
			.flavour = space->flavour,
			.spots = spots_of(space, area) ? space->spots->serial : 0,
			.origin = area->origin,
			.base = area->start,
			.offset = area->offset,
			.size = MIN(area->end - area->start,
				    area->origin->file->size - area->offset),
			.bias = area->bias
		};

		area->unit = file_units_get(space->cache, &mapping);
		publish_windows(space);
	}
	return area->unit && file_unit_make_room(area->unit) ? area->unit : NULL;
}

/* A full unit of changeable code is mostly stale, so it is dropped and not moved. */
static struct unit *ready_own_unit(struct code_space *space)
{
	if (space->own && unit_has_room(space->own, TRANSLATION_ROOM))
		return space->own;
	if (space->own) {
		drop_own(space);
		space->own_capacity = (uint32_t)MIN((size_t)space->own_capacity * OWN_GROWTH,
						    space->cache->memory.size / OWN_SHARE_OF_CACHE);
	}
	space->own = unit_create(space->cache, &(struct unit_mapping){ .flavour = space->flavour },
				 space->own_capacity);
	publish_windows(space);
	return space->own;
}

static enum translate_result translate_in(struct unit *unit, const struct code_source *source,
					  uint64_t pc, enum runtime_entry arrival, cache_addr *code)
{
	uint32_t offset;
	enum translate_result result =
		unit ? translate(unit, source, pc, arrival, &offset) : TRANSLATE_CACHE_FULL;

	if (result == TRANSLATED)
		*code = unit_address(unit, offset);
	return result;
}

static struct code_source source_in_memory(const struct code_space *space, struct tracee *tracee,
					   const struct code_area *area)
{
	return (struct code_source){ .start = area->start,
				     .end = area->end,
				     .tracee = tracee,
				     .checked = area->checked,
				     .origin = area->origin,
				     .bias = area->bias,
				     .control = space->control,
				     .spots = spots_of(space, area) };
}

static cache_addr translate_from_file(struct code_space *space, uint64_t pc)
{
	struct code_area *area = find_area(space, pc);
	struct unit *unit = area && area->state == STATE_FILE ? ready_file_unit(space, area) : NULL;
	cache_addr code = { 0 };

	if (unit) {
		struct code_source source = file_unit_source(unit);

		source.spots = spots_of(space, area);
		translate_in(unit, &source, pc, ENTRY_DIRECT, &code);
	}
	return code;
}

/* A JIT's code calls its helpers all the time. It can jump straight to them, since the own unit is
 * dropped whenever a file's is lost. */
static void link_to_files(struct code_space *space)
{
	struct unit *own = space->own;

	if (!own || !own->far_jumps.count)
		return;
	vec_each(jump, &own->far_jumps) {
		const cache_addr code = space->links_units
						? translate_from_file(space, jump->target)
						: (cache_addr){ 0 };

		if (code.value)
			unit_patch(own, jump->displacement_at,
				   (int64_t)(code.value - unit_address(own, 0).value));
	}
	own->far_jumps.count = 0;
}

enum space_result space_translate(struct code_space *space, struct tracee *tracee, guest_addr pc,
				  enum runtime_entry arrival, cache_addr *code)
{
	struct code_area *area = executable_area(space, tracee, pc.value);
	struct mapping found;

	if (!area)
		return maps_find(tracee, pc, &found) && found.protection & PROT_EXEC
			       ? SPACE_HIDDEN
			       : SPACE_NOT_EXECUTABLE;

	struct code_source source = source_in_memory(space, tracee, area);
	struct code_source own_source = source;
	struct unit *unit;

	if (area->state == STATE_FILE) {
		unit = ready_file_unit(space, area);
		source = unit ? file_unit_source(unit) : source;
		source.spots = own_source.spots;
	} else {
		unit = ready_own_unit(space);
	}

	enum translate_result result =
		translate_in(unit, &source, pc.value,
			     source.bytes && arrival == ENTRY_STALE ? ENTRY_DIRECT : arrival, code);

	if (result == TRANSLATE_TRUNCATED) {
		/* The instruction reaches into the next mapping, or past the end of its file. */
		if (executable_area(space, tracee, own_source.end))
			own_source.end += INSN_MAX_LENGTH;
		own_source.checked = true;
		result = translate_in(ready_own_unit(space), &own_source, pc.value, arrival, code);
	}
	link_to_files(space);
	return result == TRANSLATED	       ? SPACE_TRANSLATED
	       : result == TRANSLATE_TRUNCATED ? SPACE_NOT_EXECUTABLE
					       : SPACE_CACHE_FULL;
}

bool space_translate_step(struct code_space *space, struct tracee *tracee, guest_addr pc,
			  guest_addr limit, cache_addr *code)
{
	const struct code_area *area = executable_area(space, tracee, pc.value);
	uint32_t offset;

	if (!area)
		return false;
	struct code_source source = source_in_memory(space, tracee, area);

	if (source.end - pc.value < INSN_MAX_LENGTH && executable_area(space, tracee, source.end))
		source.end += INSN_MAX_LENGTH;
	struct unit *unit = ready_own_unit(space);

	if (!unit || translate_step(unit, &source, pc.value, limit.value, &offset) != TRANSLATED)
		return false;
	*code = unit_address(unit, offset);
	return true;
}

bool space_recover(const struct code_space *space, struct guest_regs *regs)
{
	const struct placement *placement =
		cache_placement_at(space->cache, (cache_addr){ regs->pc });

	if (!placement)
		return false;

	uint32_t offset = (uint32_t)(regs->pc - CACHE_BASE - placement->code_at);
	const struct mark *mark = unit_mark_at(placement->unit, offset);

	if (!mark)
		return false;

	const enum mark_fix fix = mark->fix % (1 << FIX_REGISTER_SHIFT);

	regs->pc = placement->unit->mapping.base + mark->guest +
		   (fix == FIX_COPIED ? offset - mark->code : 0);
	if (fix == FIX_R11_RCX)
		regs->gpr[GPR_RCX] = space->control->spill_rcx;
	if (fix == FIX_R11_RCX || fix == FIX_R11 || fix == FIX_R11_TICK)
		regs->gpr[GPR_R11] = space->control->spill_r11;
	if (fix == FIX_R11_TICK)
		space->control->ticks_ceiling++;
	if (fix == FIX_OTHER)
		regs->gpr[mark->fix >> FIX_REGISTER_SHIFT] = space->control->spill_other;
	return true;
}

/* Finds FILE:LINE#N: an arrival at a line, native or of Python. */
#include "common/base/diag.h"
#include "common/symbols/module.h"
#include "common/x86/classify.h"
#include "replayer/moments/search.h"

#include <string.h>

struct line_hunter {
	const char *file;
	uint32_t line;
	bool internals;	    /* the system's libraries are searched too */
	struct map modules; /* by origin: a map whose keys are the addresses of spots */
	struct code_spots spots;

	/* What is known of the file, for a message. */
	bool is_native, is_python, has_code;
	uint32_t before, after;
	bool has_gaps;
};

static void add_all_spots(struct module *module, uint64_t address, struct map *spots)
{
	vec_each(spot, &module_function_spots(module, address)->spots)
		map_set(spots, spot->address, true);
}

static bool involves_inlining(const struct spot *spot)
{
	for (size_t i = 0; i < spot->row_count; i++)
		if (spot->rows[i].inlined)
			return true;
	return spot->inlined;
}

bool search_decode(struct module *module, uint64_t address, struct guest_insn *insn)
{
	*insn = (struct guest_insn){ .pc = address,
				     .bytes = module_bytes(module, address, INSN_MAX_LENGTH) };
	if (!insn->bytes || insn_decode(insn->bytes, INSN_MAX_LENGTH, &insn->layout) != DECODE_OK)
		return false;
	insn_classify(insn);
	return true;
}

/* To tell whether control comes from another line, it is enough to see the spots that it can reach
 * first on leaving this one. Returns false if those cannot be told from the code. */
static bool add_neighbours(struct module *module, const struct spot *from, struct map *spots)
{
	const uint64_t function = module_code_at(module, from->address).owner;
	VEC(uint64_t) waiting = { 0 };
	struct map seen = { 0 };
	bool is_known = !involves_inlining(from);

	vec_push(&waiting, from->address);
	while (is_known && waiting.count) {
		const uint64_t address = waiting.items[--waiting.count];
		const struct spot *spot = module_spot_at(module, address);
		struct guest_insn insn;

		if (map_get(&seen, address) || module_code_at(module, address).owner != function)
			continue;
		map_set(&seen, address, true);
		if (spot && spot != from && (spot->row_count || involves_inlining(spot))) {
			map_set(spots, address, true);
			is_known = !involves_inlining(spot);
			continue;
		}
		is_known =
			search_decode(module, address, &insn) && insn.class != CLASS_JUMP_INDIRECT;
		if (is_known && insn.class >= CLASS_JUMP && insn.class <= CLASS_LOOP)
			vec_push(&waiting, insn_branch_target(&insn));
		if (is_known && insn.class != CLASS_JUMP && insn.class != CLASS_RETURN)
			vec_push(&waiting, insn_next(&insn));
	}
	vec_free(&waiting);
	map_deinit(&seen);
	return is_known;
}

static void choose_spots(struct line_hunter *hunter, struct module *module, struct map *spots)
{
	struct line_search found = { 0 };

	module_find_line(module, hunter->file, hunter->line, &found);
	vec_each(spot, &found.spots) {
		map_set(spots, (*spot)->address, true);
		map_set(spots, module_function_spots(module, (*spot)->address)->start, true);
		if (found.spots.count == 1 ? involves_inlining(*spot)
					   : !add_neighbours(module, *spot, spots))
			add_all_spots(module, (*spot)->address, spots);
	}
	hunter->has_code |= found.spots.count > 0;
	if (found.knows_file && !hunter->is_native) {
		hunter->is_native = true;
		hunter->before = found.before;
		hunter->after = found.after;
	}
	vec_free(&found.spots);
}

static const struct map *spots_of(struct line_hunter *hunter, const struct code_origin *origin)
{
	struct map *spots = map_get_pointer(&hunter->modules, (uintptr_t)origin);

	if (spots)
		return spots;
	spots = xcalloc(1, sizeof *spots);
	map_set_pointer(&hunter->modules, (uintptr_t)origin, spots);
	if (origin && (hunter->internals || origin_shows_source(origin)))
		choose_spots(hunter, origin->module, spots);
	return spots;
}

static bool has_any_spot(void *hunter, const struct code_origin *origin)
{
	return spots_of(hunter, origin)->count;
}

static bool has_spot(void *hunter, const struct code_origin *origin, uint64_t address)
{
	return map_get(spots_of(hunter, origin), address);
}

static unsigned marks_of(void *context, const struct function *function)
{
	struct line_hunter *hunter = context;
	const size_t wanted = strlen(hunter->file),
		     length = (size_t)(strrchr(function->src, ':') - function->src);
	const char *tail = function->src + length - MIN(wanted, length);

	if (wanted > length || strncmp(tail, hunter->file, wanted) != 0 ||
	    (wanted < length && tail[-1] != '/'))
		return 0;
	hunter->is_python = true;
	return MARK_LINES;
}

static struct hits take(void *context, const struct sighting *sighting)
{
	struct line_hunter *hunter = context;
	struct running_call call;
	struct hits hits = { 0 };

	if (sighting->look->event.kind == LOOK_PYTHON_LINE) {
		hunter->has_gaps |= sighting->look->event.flags & LINE_UNSEEN;
		return (struct hits){ .count =
					      sighting->look->event.line == (int32_t)hunter->line };
	}
	if (!builder_running_call(sighting->view, &call))
		return hits;

	const struct code_area *area =
		space_area_at(sighting->view->space, GUEST(sighting->look->event.pc));
	const uint64_t address = area ? sighting->look->event.pc - area->bias : 0;
	const bool is_start =
		area && area->origin &&
		module_function_spots(area->origin->module, address)->start == address;
	const step_list *steps =
		sighting_pass(sighting, is_start && sighting_is_new_call(sighting, call.function),
			      &hits.is_doubtful);

	vec_each(step, steps)
		hits.count += step_arrives_at(step, hunter->file, hunter->line);
	return hits;
}

static bool explain(const struct search *search, const struct line_hunter *hunter, uint64_t total)
{
	AUTO_FREE char *times = search_times_text(search, total);
	const uint32_t nearest = hunter->after ? hunter->after : hunter->before;

	if (total)
		return failure_set(search->failure, "%s:%u was reached only %s", hunter->file,
				   hunter->line, times);
	if (!hunter->is_native && !hunter->is_python)
		return failure_set(
			search->failure,
			"no code from %s ran: check the name, and that it was compiled with -g",
			hunter->file);
	if (hunter->is_native && !hunter->has_code && nearest)
		return failure_set(search->failure,
				   "%s:%u has no code; the nearest line that has is %u",
				   hunter->file, hunter->line, nearest);
	return failure_set(
		search->failure,
		"%s:%u was reached %s; calltrace stats --lines lists the lines that were",
		hunter->file, hunter->line, times);
}

static bool hunt(const struct search *search, struct line_hunter *line, struct ordinal ordinal,
		 uint64_t *total)
{
	const struct hunter hunter = { .context = line,
				       .spots = &line->spots,
				       .looks = LOOK_BIT(LOOK_SPOT) | LOOK_BIT(LOOK_PYTHON_LINE),
				       .internals = line->internals,
				       .line = (int32_t)line->line,
				       .marks = marks_of,
				       .take = take };

	line->spots = (struct code_spots){ code_spots_serial(), line, has_any_spot, has_spot };

	const bool is_found = hits_find(search, &hunter, ordinal, total);

	map_deinit_with_maps(&line->modules);
	if (line->has_gaps)
		diag_warn("Python's JIT may have run %s:%u unseen, so the count may be short; "
			  "record with PYTHON_JIT=0",
			  line->file, line->line);
	search->found->python_line = line->is_python ? line->line : 0;
	return is_found;
}

bool find_line(const struct search *search, const char *file, uint32_t line, struct ordinal ordinal)
{
	struct line_hunter hunter = {
		.file = strncmp(file, "./", strlen("./")) ? file : file + strlen("./"), .line = line
	};
	uint64_t total;

	search->found->kind = WHERE_LINE;
	if (hunt(search, &hunter, ordinal, &total))
		return true;
	hunter.internals = !hunter.is_native && !hunter.is_python;
	return (hunter.internals && hunt(search, &hunter, ordinal, &total)) ||
	       explain(search, &hunter, total);
}

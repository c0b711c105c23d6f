/* Finds FUNCTION#N: a call, native, inlined or of Python. */
#include "common/process/python_hooks.h"
#include "common/symbols/module.h"
#include "replayer/moments/search.h"
#include "replayer/select/select.h"
#include "replayer/state/native/variables.h"
#include "replayer/state/stacks.h"

#include <ctype.h>
#include <string.h>

enum {
	NAME_COMPARED_MAX = 128,
	PROLOGUE_STEPS_MAX = 2000,
};

struct prologue {
	uint64_t end;
	bool is_straight; /* it has no branch, and so no tick */
};

struct call_hunter {
	const char *name;
	struct selection selection;
	struct entries entries;
	struct code_spots spots;
	struct map prologues; /* by key_of */
	bool links_late; /* an interpreter tells of a call before its frame is the current one */

	/* Of a run in which it was not found. */
	uint64_t counted; /* by the builder, which also sees calls that have no spot */
	char *nearest;
};

static bool is_chosen(const struct call_hunter *hunter, const struct function *function)
{
	return hunter->entries.choice.includes(hunter->entries.choice.context, function);
}

static bool has_any_spot(void *context, const struct code_origin *origin)
{
	struct call_hunter *hunter = context;

	return hunter->entries.spots.has_any(&hunter->entries, origin);
}

/* An inlined call is seen only by following all of the function that holds it. */
static bool has_spot(void *context, const struct code_origin *origin, uint64_t address)
{
	struct entries *entries = &((struct call_hunter *)context)->entries;

	return entries_at(entries, origin, address) ||
	       (entries_at(entries, origin, module_code_at(origin->module, address).owner) &
			ENTRY_OF_HOLDER &&
		module_has_spot(origin->module, address));
}

static unsigned marks_of(void *hunter, const struct function *function)
{
	return is_chosen(hunter, function) ? MARK_CALLS : 0;
}

static uint64_t key_of(struct moment moment)
{
	return moment.pc + moment.image * HASH_MULTIPLIER;
}

static void note_prologue(struct call_hunter *hunter, const struct code_area *area,
			  struct moment entry)
{
	if (map_get(&hunter->prologues, key_of(entry)) || area->origin->facts->python)
		return;

	struct guest_insn insn;
	uint64_t address = entry.pc - area->bias;
	const uint64_t end = native_body_start(area->origin->module, address);

	while (address < end && search_decode(area->origin->module, address, &insn) &&
	       insn.class < CLASS_INPUT)
		address = insn_next(&insn);
	map_set_pointer(&hunter->prologues, key_of(entry),
			xmemdup(&(struct prologue){ end + area->bias, address == end },
				sizeof(struct prologue)));
}

static struct hits take_spot(struct call_hunter *hunter, const struct sighting *sighting)
{
	const uint64_t pc = sighting->look->event.pc;
	const struct code_area *area = space_area_at(sighting->view->space, GUEST(pc));
	struct running_call call;
	struct hits hits = { 0 };

	if (!area || !area->origin || !builder_running_call(sighting->view, &call))
		return hits;

	const unsigned entry = entries_at(&hunter->entries, area->origin, pc - area->bias);
	const bool is_new = entry && sighting_is_new_call(sighting, call.function);

	hits.count = is_new && is_chosen(hunter, functions_get(sighting->functions, call.function));
	if (hits.count)
		note_prologue(hunter, area, sighting->look->moment);
	if (entry == ENTRY_OF_CHOSEN)
		return hits;

	const step_list *steps = sighting_pass(sighting, is_new, &hits.is_doubtful);

	vec_each(step, steps)
		hits.count += step->kind == STEP_BEGINS &&
			      entries_choose_inlined(&hunter->entries, area->origin->module,
						     step->inlined->name);
	return hits;
}

static struct hits take(void *context, const struct sighting *sighting)
{
	struct call_hunter *hunter = context;

	if (sighting->look->event.kind == LOOK_SPOT)
		return take_spot(hunter, sighting);

	const function_id function =
		builder_python_function(sighting->view, sighting->look->event.value);

	hunter->links_late |=
		sighting->view->space->control->replay.python.layout.method == PYTHON_BY_ENTRY;
	return (struct hits){ .count = function && sighting_is_new_call(sighting, function) };
}

/* How many letters have to be added, dropped or changed. */
static size_t edit_distance(const char *a, const char *b)
{
	const size_t length = strnlen(b, NAME_COMPARED_MAX);
	size_t row[NAME_COMPARED_MAX + 1];

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (size_t i = 0; a[i] && i < NAME_COMPARED_MAX; i++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			const size_t changed = diagonal + (tolower((unsigned char)a[i]) !=
							   tolower((unsigned char)b[j - 1]));

			diagonal = row[j];
			row[j] = MIN(changed, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}

/* The name may lack its class or its namespace. */
static size_t distance_to(const char *typed, const char *name)
{
	const char *last = name + strlen(name);

	while (last > name && !strchr(".:", last[-1]))
		last--;
	return MIN(edit_distance(typed, name), edit_distance(typed, last));
}

static void review(void *context, const struct builder *builder,
		   const struct function_table *functions)
{
	struct call_hunter *hunter = context;
	size_t least = strlen(hunter->name) / 3 + 1;

	for (function_id id = 1; id < functions_limit(functions); id++) {
		const struct function *function = functions_get(functions, id);
		const uint64_t calls = builder_counts(builder)[id];
		const size_t distance =
			calls ? distance_to(hunter->name, function->name) : SIZE_MAX;

		hunter->counted += is_chosen(hunter, function) ? calls : 0;
		if (distance >= least)
			continue;
		least = distance;
		free(hunter->nearest);
		hunter->nearest = xstrdup(function->name);
	}
}

static bool explain(const struct search *search, const struct call_hunter *hunter, uint64_t total)
{
	AUTO_FREE char *times = search_times_text(search, total);

	if (total)
		return failure_set(search->failure, "%s was called only %s", hunter->name, times);
	if (hunter->counted && search->thread)
		return failure_set(search->failure, "%s was called only by other threads than %s",
				   hunter->name, search->thread);
	if (hunter->counted)
		return failure_set(search->failure,
				   "calltrace cannot stop in %s, which is no function of a file or "
				   "of Python; choose its caller",
				   hunter->name);
	if (hunter->nearest)
		return failure_set(search->failure,
				   "%s was never called; the nearest name that was is %s",
				   hunter->name, hunter->nearest);
	return failure_set(search->failure,
			   "%s was never called; calltrace stats lists the functions",
			   hunter->name);
}

/* Unoptimised code first moves its arguments to where DWARF says that they are. */
static void pass_prologue(const struct search *search, const struct call_hunter *hunter)
{
	struct replay *replay = search->replay;
	struct moment *moment = &search->found->moment;
	const struct prologue *prologue = map_get_pointer(&hunter->prologues, key_of(*moment));

	if (!prologue)
		return;
	if (prologue->is_straight) {
		moment->pc = prologue->end;
		return;
	}
	if (replay_go_to(replay, *moment) != ARRIVED)
		return;

	AUTO_FREE char *thread = xstrdup(replay_view_thread(replay_view(replay)));

	for (size_t steps = 0; replay_now(replay).pc != prologue->end; steps++)
		if (steps == PROLOGUE_STEPS_MAX || replay_step(replay) != ARRIVED)
			return;
	if (!strcmp(thread, replay_view_thread(replay_view(replay))))
		*moment = replay_now(replay);
}

static size_t count_python_frames(struct replay *replay)
{
	struct replay_view *view = replay_view(replay);
	struct stack_reader *reader = stack_reader_open(view);
	const struct guest_regs regs = replay_regs(replay);
	struct thread_stack stack = stack_read(reader, &regs, replay_view_fs_base(view), NULL);
	const size_t count = stack.python.frames.count;

	thread_stack_deinit(&stack);
	stack_reader_close(reader);
	return count;
}

/* Before 3.11, the evaluation function makes its frame the current one in its first instructions.
 */
static void pass_linking(const struct search *search)
{
	struct replay *replay = search->replay;

	if (replay_go_to(replay, search->found->moment) != ARRIVED)
		return;

	const uint64_t pc = replay_now(replay).pc;
	const struct code_area *area = space_area_at(replay_view(replay)->space, GUEST(pc));
	const struct python_interpreter *python =
		area && area->origin ? area->origin->facts->python : NULL;
	const size_t before = count_python_frames(replay);

	if (!python || python->evaluate.start != pc - area->bias)
		return;
	for (size_t steps = 0; count_python_frames(replay) <= before; steps++)
		if (steps == PROLOGUE_STEPS_MAX || replay_step(replay) != ARRIVED)
			return;
	search->found->moment = replay_now(replay);
}

bool find_call(const struct search *search, const char *name, struct ordinal ordinal)
{
	struct call_hunter call = {
		.name = name, .spots = { code_spots_serial(), &call, has_any_spot, has_spot }
	};
	const struct hunter hunter = { .context = &call,
				       .spots = &call.spots,
				       .looks = LOOK_BIT(LOOK_SPOT) | LOOK_BIT(LOOK_PYTHON_CALL),
				       .marks = marks_of,
				       .take = take,
				       .review = review };
	uint64_t total;

	vec_push(&call.selection.root, name);

	struct function_choice choice = selection_roots(&call.selection);

	choice.inlined = true;
	entries_init(&call.entries, &choice);

	const bool is_found =
		hits_find(search, &hunter, ordinal, &total) || explain(search, &call, total);

	search->found->kind = WHERE_CALL;
	if (is_found)
		pass_prologue(search, &call);
	if (is_found && call.links_late)
		pass_linking(search);
	map_deinit_with_values(&call.prologues);
	entries_deinit(&call.entries);
	selection_deinit(&call.selection);
	free(call.nearest);
	return is_found;
}

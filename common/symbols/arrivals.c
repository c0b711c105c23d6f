/* The rules for arriving at a line, and for telling a new inlined call from more of the last.
 *
 * gcc marks where most calls begin, and keeps statements in the source's order. Otherwise there is
 * only the code: a call begins when control comes from outside to a piece that it has run before.
 */
#include "common/symbols/arrivals.h"

#include "common/base/macros.h"
#include "common/symbols/module.h"

/* An instance and those around it, outermost first. */
struct chain {
	const struct inlined *links[MAX_INLINED_DEPTH];
	size_t count;
};

struct pass {
	struct follower *follower;
	const struct spot *spot;
	step_list *steps;
};

void follower_deinit(struct follower *follower)
{
	vec_free(&follower->inlined);
	map_deinit(&follower->index_of);
	map_deinit(&follower->run_by);
	*follower = (struct follower){ 0 };
}

static void list_chain(struct chain *chain, const struct inlined *innermost)
{
	chain->count = innermost ? innermost->depth : 0;
	for (const struct inlined *link = innermost; link; link = link->parent)
		chain->links[link->depth - 1] = link;
}

/* The result lasts until the next time. */
static struct followed_call *call_of(struct follower *follower, const struct inlined *inlined)
{
	if (!inlined)
		return &follower->own;

	size_t index = map_get(&follower->index_of, (uintptr_t)inlined);

	if (!index) {
		vec_push(&follower->inlined, (struct followed_call){ 0 });
		index = follower->inlined.count;
		map_set(&follower->index_of, (uintptr_t)inlined, index);
	}
	return &follower->inlined.items[index - 1];
}

/* Whether it has a call within the latest call of its parent. */
static bool has_begun(struct follower *follower, const struct inlined *inlined)
{
	const struct followed_call call = *call_of(follower, inlined);

	return call.number && call.parent_number == call_of(follower, inlined->parent)->number;
}

/* Whether the source has gone on to something else. Its instructions may still come. */
static bool is_over(struct follower *follower, const struct inlined *inlined)
{
	return inlined->keeps_order && call_of(follower, inlined)->has_spoken &&
	       !inlined_is_within(follower->speaker, inlined);
}

/* A jump back to a part of the line that has not run, as from `i++` to `i < n`, is no arrival. */
static void reach_line(const struct pass *pass, const struct inlined *inlined, struct position at)
{
	struct followed_call *call = call_of(pass->follower, inlined);
	const uint64_t pc = pass->spot->address;
	const bool jumped_back = call->latest_pass != pass->follower->passes &&
				 call->since_arrival.start <= pc && pc <= call->since_arrival.end;

	if (jumped_back || !position_same_line(call->line, at)) {
		vec_push(pass->steps, (struct step){ STEP_ARRIVES, inlined, at });
		call->since_arrival.start = pc;
	}
	call->line = at;
	call->since_arrival = (struct span){ MIN(call->since_arrival.start, pc), pc };
	call->latest_pass = pass->follower->passes;
}

static void open_call(struct follower *follower, const struct inlined *inlined, step_list *steps)
{
	const uint64_t parent_number = call_of(follower, inlined->parent)->number;

	*call_of(follower, inlined) = (struct followed_call){ .number = ++follower->calls,
							      .parent_number = parent_number };
	vec_push(steps, (struct step){ STEP_BEGINS, inlined, inlined->call });
}

/* Without a mark, the line that makes the call may have no code of its own before it. */
static void begin(const struct pass *pass, const struct inlined *inlined)
{
	if (!inlined->marks_entry && inlined->call.file)
		reach_line(pass, inlined->parent, inlined->call);
	open_call(pass->follower, inlined, pass->steps);
}

static uint64_t key_of(const struct inlined_piece *piece)
{
	return (uintptr_t)(piece->original ? piece->original : piece);
}

/* Whether control has come from outside to a piece that the call has run. */
static bool comes_again(const struct pass *pass, const struct inlined *inlined)
{
	struct follower *follower = pass->follower;
	const struct inlined_piece *piece = inlined_piece_at(inlined, pass->spot->address);
	const struct followed_call call = *call_of(follower, inlined);

	if (inlined->marks_entry || !piece || inlined_is_within(follower->running, inlined))
		return false;
	if (inlined->keeps_order && call.has_spoken && !is_over(follower, inlined))
		return false;
	return map_get(&follower->run_by, key_of(piece)) == call.number;
}

static bool needs_new_call(const struct pass *pass, const struct inlined *inlined)
{
	return !has_begun(pass->follower, inlined) || comes_again(pass, inlined) ||
	       (is_over(pass->follower, inlined) && !inlined->marks_entry);
}

static void speak(struct follower *follower, const struct inlined *speaker)
{
	follower->speaker = speaker;
	for (; speaker; speaker = speaker->parent)
		call_of(follower, speaker)->has_spoken = true;
}

/* Begins the calls that a statement of `speaker` lies in. Where paths join, a spot also has the
 * statements that end the path above it; so one that has no code here begins nothing. */
static bool prepare_statement(const struct pass *pass, const struct inlined *speaker, bool enters)
{
	struct chain chain;

	list_chain(&chain, speaker);
	for (size_t i = 0; i < chain.count; i++) {
		if (!needs_new_call(pass, chain.links[i]))
			continue;
		if (!enters && !inlined_is_within(pass->spot->inlined, chain.links[i]))
			return false;
		begin(pass, chain.links[i]);
	}
	return true;
}

/* The call may have begun already: gcc moves real calls before their entry, and entries into loops.
 */
static void pass_entry(const struct pass *pass, const struct inlined *inlined)
{
	prepare_statement(pass, inlined->parent, true);
	if (!has_begun(pass->follower, inlined) || is_over(pass->follower, inlined))
		begin(pass, inlined);
	speak(pass->follower, inlined);
}

static void pass_statement(const struct pass *pass, const struct spot_row *row)
{
	if (!prepare_statement(pass, row->inlined, false))
		return;
	speak(pass->follower, row->inlined);
	reach_line(pass, row->inlined, row->at);
}

/* Code that was moved out of a marked call does not begin it, unless that code makes a call. */
static void pass_instruction(const struct pass *pass)
{
	struct follower *follower = pass->follower;
	const struct spot *spot = pass->spot;
	bool may_begin = true;
	struct chain chain;

	list_chain(&chain, spot->inlined);
	follower->current = NULL;
	for (size_t i = 0; i < chain.count; i++) {
		const struct inlined *inlined = chain.links[i];
		const struct inlined_piece *piece = inlined_piece_at(inlined, spot->address);

		may_begin &= !inlined->marks_entry || has_begun(follower, inlined);
		if (!has_begun(follower, inlined) && !may_begin && !spot->calls)
			break;
		if (!has_begun(follower, inlined) || (may_begin && comes_again(pass, inlined)))
			begin(pass, inlined);
		may_begin &= !is_over(follower, inlined);
		if (piece && !inlined->marks_entry)
			map_set(&follower->run_by, key_of(piece),
				call_of(follower, inlined)->number);
		follower->current = inlined;
	}
	follower->running = spot->inlined;
}

/* Whether a jump back to an entry is the call's own loop, and not its caller's. Nothing of the
 * caller's has run in between. But so it is with `for (;;) f();`, which is told by its two
 * statements. */
static bool is_own_loop(const struct pass *pass, const struct spot_row *entry)
{
	const struct follower *follower = pass->follower;
	size_t statements = 0;

	if (!entry->enters || !inlined_is_within(follower->speaker, entry->inlined) ||
	    !inlined_is_within(follower->running, entry->inlined))
		return false;
	for (const struct spot_row *row = pass->spot->rows; row < entry; row++)
		statements += !row->enters && inlined_is_within(entry->inlined, row->inlined);
	return statements < 2;
}

/* The head of a loop may also have the rows that lead up to it. Returns how many. */
static size_t rows_before_loop(const struct pass *pass)
{
	const struct spot *spot = pass->spot;
	size_t count = pass->follower->latest_address >= spot->address ? spot->row_count : 0;

	while (count && !is_own_loop(pass, &spot->rows[count - 1]))
		count--;
	return count;
}

void follower_pass(struct follower *follower, const struct spot *spot, step_list *steps)
{
	const struct pass pass = { follower, spot, steps };

	steps->count = 0;
	follower->passes++;
	for (size_t i = rows_before_loop(&pass); i < spot->row_count; i++)
		if (spot->rows[i].enters)
			pass_entry(&pass, spot->rows[i].inlined);
		else
			pass_statement(&pass, &spot->rows[i]);
	if (!spot->is_unowned || spot->calls)
		pass_instruction(&pass);
	follower->latest_address = spot->address;
}

static void resume_line(struct followed_call *call, struct position at, uint64_t pc)
{
	call->line = at;
	call->since_arrival = (struct span){ pc, pc };
}

void follower_resume(struct follower *follower, struct module *module, uint64_t return_address,
		     step_list *steps)
{
	const uint64_t pc = return_address - 1;
	const struct inlined *innermost = module_inlined_at(module, pc);
	struct chain chain;

	steps->count = 0;
	list_chain(&chain, innermost);
	for (size_t i = 0; i < chain.count; i++) {
		resume_line(call_of(follower, chain.links[i]->parent), chain.links[i]->call, pc);
		open_call(follower, chain.links[i], steps);
	}
	resume_line(call_of(follower, innermost), module_position_at(module, pc), pc);
	speak(follower, innermost);
	follower->current = follower->running = innermost;
}

bool step_arrives_at(const struct step *step, const char *file, uint32_t line)
{
	return step->kind == STEP_ARRIVES && step->at.line == line &&
	       source_file_ends_with(step->at.file, file);
}

/* Goes through a window's log from its end to its start, and keeps track of the moment. */
#include "replayer/flow/slicer/private.h"

enum {
	FRAME_BYTES_MAX = 1 << 20
};

struct walk {
	struct slicer *slicer;
	uint64_t next_pc;	   /* where control went after the block that comes next */
	bool is_cut;		   /* that block stopped short there */
	struct moment after_point; /* the latest before the present */
};

static struct execution execution_of(const struct flow_block *block, const struct flow_insn *insn,
				     const uint64_t *words)
{
	const uint64_t value_bits = (UINT64_C(1) << FLOW_WORD_BITS) - 1;
	struct execution execution = { block, insn, { 0 }, 0 };

	words += insn->word;
	for (size_t i = 0; i < insn->effects.access_count; i++)
		execution.addresses[i] = insn->effects.accesses[i].is_static
						 ? (uint64_t)insn->effects.accesses[i].displacement
						 : *words++ & value_bits;
	if (insn->effects.extra != EXTRA_NONE)
		execution.extra = *words & value_bits;
	return execution;
}

/* Where a call put its return address. */
static uint64_t slot_of(const struct execution *call)
{
	return call->addresses[call->insn->effects.access_count > 1];
}

static void follow_branch(struct slicer *slicer, const struct execution *branch,
			  const struct wanted_branch *wanted)
{
	const struct flow_node node = { slicer->now,
					.flags = wanted->is_indirect ? 0 : FLOW_DECIDES,
					.weakness = wanted->explains, .result_gpr = NO_REGISTER };

	transfer_want_inputs(slicer, branch, slicer_add_node(slicer, wanted->tag, node));
	slicer->active_ticks = slicer->now.ticks;
}

/* Returns false once it is wanted no longer. */
static bool offer_branch(struct slicer *slicer, const struct execution *last,
			 struct wanted_branch *wanted)
{
	const unsigned class = last->insn->class;

	if (wanted->slot) {
		wanted->slot =
			class_is_call(class) && slot_of(last) == wanted->slot ? 0 : wanted->slot;
		return --wanted->blocks_left;
	}
	if (wanted->explains && !wanted->depth && last->block->owner == OWNER_USER)
		return false;
	if (wanted->is_indirect
		    ? class_is_indirect(class)
		    : !wanted->depth && (class == CLASS_JUMP_IF || class == CLASS_LOOP)) {
		follow_branch(slicer, last, wanted);
		return --wanted->count;
	}
	wanted->depth += class == CLASS_RETURN;
	wanted->depth -= wanted->depth && class_is_call(class);
	return --wanted->blocks_left;
}

static void offer_to_all(struct slicer *slicer, const struct execution *last)
{
	struct live_thread *thread = slicer->thread;

	for (size_t i = thread->branches.count; i--;) {
		struct wanted_branch wanted = thread->branches.items[i];

		thread->branches.items[i] =
			offer_branch(slicer, last, &wanted)
				? wanted
				: thread->branches.items[--thread->branches.count];
	}
}

/* A local that is still live where its frame began was never written. */
static void end_unwritten_locals(struct slicer *slicer, uint64_t slot)
{
	size_t kept = 0;

	vec_each(local, &slicer->locals) {
		live_runs runs = { 0 };

		if (!live_get(&slicer->live, *local))
			continue;
		if (slot - *local - 1 >= FRAME_BYTES_MAX) {
			slicer->locals.items[kept++] = *local;
			continue;
		}
		live_take(&slicer->live, *local, MIN(slot - *local, WORD_BYTES), &runs);
		slicer_add_end(
			slicer, runs.items->tag,
			(struct origin){ .kind = ORIGIN_UNINITIALISED, .moment = slicer->now });
		vec_free(&runs);
	}
	slicer->locals.count = kept;
}

static bool may_store_to_live(const struct slicer *slicer, const struct flow_block *block,
			      const uint64_t *words, size_t word_count)
{
	for (const struct flow_store *store = block->stores;
	     store < block->stores + block->store_count; store++) {
		const uint64_t address = store->address || store->word >= word_count
						 ? store->address
						 : words[store->word] & ~ENTRY_IS_WORD;

		if (live_may_touch(&slicer->live, address, store->size))
			return true;
	}
	return false;
}

static void walk_instructions(struct walk *walk, const struct flow_block *block,
			      const uint64_t *words, size_t word_count)
{
	struct slicer *slicer = walk->slicer;

	for (const struct flow_insn *insn = block->insns + block->count; insn-- != block->insns;) {
		const bool is_branch = insn->class >= CLASS_JUMP &&
				       (slicer->thread->branches.count || slicer->locals.count);

		if ((walk->is_cut && insn->pc >= walk->next_pc) ||
		    (!insn->stores && !is_branch && !(insn->written & slicer->thread->units)) ||
		    (size_t)insn->word + insn->word_count > word_count)
			continue;

		const struct execution execution = execution_of(block, insn, words);

		slicer->now.pc = insn->pc;
		transfer_back(slicer, &execution);
		if (is_branch)
			offer_to_all(slicer, &execution);
		if (is_branch && class_is_call(insn->class))
			end_unwritten_locals(slicer, slot_of(&execution));
	}
}

/* Follows those that are the block's last instruction, and drops any that the walk has missed. */
static void take_decisions(struct walk *walk, const struct flow_block *block, const uint64_t *words,
			   size_t word_count)
{
	struct slicer *slicer = walk->slicer;
	const struct flow_insn *last = &block->insns[block->count - 1];

	slicer->now.pc = last->pc;
	while (slicer->decisions.count &&
	       moment_compare(vec_last(&slicer->decisions)->moment, slicer->now) >= 0) {
		const struct awaited_decision decision =
			slicer->decisions.items[--slicer->decisions.count];

		if (moment_compare(decision.moment, slicer->now) ||
		    (size_t)last->word + last->word_count > word_count)
			continue;

		const struct execution branch = execution_of(block, last, words);
		const struct flow_node node = { slicer->now, .flags = FLOW_DECIDES,
						.weakness = decision.weakness,
						.result_gpr = NO_REGISTER };

		transfer_want_inputs(slicer, &branch, slicer_add_node(slicer, decision.tag, node));
		slicer->active_ticks = slicer->now.ticks;
	}
}

static void walk_block(struct walk *walk, const struct flow_block *block, const uint64_t *words,
		       size_t word_count)
{
	struct slicer *slicer = walk->slicer;
	const struct live_thread *thread = slicer->thread;

	if (!walk->is_cut && block_ticks(block, walk->next_pc))
		slicer->now.ticks--;
	slicer->now.points =
		slicer->now.ticks == walk->after_point.ticks ? walk->after_point.points : 0;
	slicer->spent += block->count;
	if (slicer->decisions.count && block->count && !walk->is_cut &&
	    vec_last(&slicer->decisions)->moment.ticks >= slicer->now.ticks)
		take_decisions(walk, block, words, word_count);
	if (block->written & thread->units || thread->branches.count ||
	    (slicer->locals.count && class_is_call(block->last_class)) ||
	    may_store_to_live(slicer, block, words, word_count) ||
	    (slicer->objects.count && thread->units))
		walk_instructions(walk, block, words, word_count);
	if (slicer->python.interpreter)
		constants_note_stores(slicer, block, words, word_count);
	walk->next_pc = block->start;
	walk->is_cut = false;
}

static void walk_mark(struct walk *walk, const struct window_mark *mark)
{
	if (mark->kind != MARK_POINT) {
		outside_take_mark(walk->slicer, mark);
		return;
	}
	walk->slicer->now = mark->moment;
	walk->after_point = mark->after_previous;
	/* Of the input instructions, those that save registers have run by then. */
	walk->next_pc = mark->moment.pc + (mark->detail == POINT_INPUT);
	walk->is_cut = mark->detail != POINT_TICK && mark->detail != POINT_KILLED;
}

bool walk_window(struct slicer *slicer, uint64_t wanted_slot)
{
	const struct window *window = &slicer->window;
	struct walk walk = { slicer, window->end.pc, false, window->after_point };
	const uint64_t *log = window->log.items;

	slicer->now = window->end;
	slicer->highest_slot = 0;
	slicer->thread_key = window->thread;
	slicer->thread = live_thread(&slicer->live, window->thread);
	for (size_t end = window->log.count, at = end; at--;) {
		if (log[at] & ENTRY_IS_WORD)
			continue;

		const struct flow_block *block =
			log[at] & ENTRY_IS_MARK ? NULL : (const void *)(uintptr_t)log[at];
		const uint64_t slot = block && class_is_call(block->last_class) &&
						      slicer->thread_key == window->thread
					      ? block_slot(block, log + at + 1, end - at - 1)
					      : 0;

		if (block)
			walk_block(&walk, block, log + at + 1, end - at - 1);
		else if (log[at])
			walk_mark(&walk, &window->marks.items[(uint32_t)log[at]]);
		end = at;
		slicer->highest_slot = MAX(slicer->highest_slot, slot);
		if (block && slot >= wanted_slot) {
			slicer->now.pc = block->start;
			return true;
		}
	}
	return false;
}

/* Finds a thread's states, walks their Python frames, and shares those among the evaluations. A
 * thread has a state for each interpreter that it is in. */
#include "replayer/state/python_stack.h"

#include "common/python/interpreter.h"

enum {
	FRAMES_MAX = 1 << 20,
	SEARCHED_MAX = 1 << 16, /* bytes of one native frame */
};

/* A thread state, and how far its frames have been taken. */
struct chain {
	uint64_t state;
	uint64_t frame, cframe, exc_info; /* the next of each */
};

/* The searches for states, in order. Each needs less of a state than the one before. */
enum search {
	SEARCH_OWN_IN_USE, /* this thread made it, and an evaluation here has its frame */
	SEARCH_OWN,
	SEARCH_BORROWED, /* of another interpreter; an evaluation here has its frame */
};

struct walk {
	const struct python_process *python;
	const struct python_reader *reader;
	const struct native_stack *native;
	const struct guest_regs *regs;
	uint64_t fs_base;
	VEC(size_t) evaluations; /* indexes of native frames */
	VEC(struct chain) chains;
	size_t explained; /* how many evaluations the chains have frames for */
	struct python_stack stack;
};

/* At its very first instruction, the replay has yet to see it begin. */
static bool is_evaluation(const struct walk *walk, size_t index)
{
	const struct python_interpreter *interpreter = walk->python->interpreter;
	const uint64_t address = walk->native->frames.items[index].pc - walk->python->bias;

	return python_is_evaluating(interpreter, address) && address != interpreter->evaluate.start;
}

/* From 3.11 an evaluation has a cframe or a shim among its own variables, except in its first and
 * last instructions, when it has no frames. This gives the chain's next one, or 0. Before 3.11 it
 * gives the next frame, since each has an evaluation to itself. */
static uint64_t next_mark(const struct walk *walk, const struct chain *chain)
{
	uint64_t frame = chain->frame;

	if (!frame || walk->reader->layout->method == PYTHON_BY_ENTRY)
		return frame;
	if (walk->reader->layout->method == PYTHON_BY_POLLING)
		return chain->cframe;
	for (size_t i = 0; frame && i < FRAMES_MAX;
	     i++, frame = python_frame_previous(walk->reader, frame))
		if (python_frame_is_shim(walk->reader, frame))
			return frame;
	return 0;
}

/* The chain once the evaluation that has this mark is over. */
static struct chain chain_past(const struct walk *walk, struct chain chain, uint64_t mark)
{
	if (walk->reader->layout->method == PYTHON_BY_POLLING) {
		chain.cframe = python_cframe_previous(walk->reader, mark);
		chain.frame = python_cframe_frame(walk->reader, chain.cframe);
	} else {
		chain.frame = python_frame_previous(walk->reader, mark);
	}
	return chain;
}

static uint64_t search_end(const struct native_frame *frame)
{
	return MIN(frame->slot, frame->sp + SEARCHED_MAX);
}

static bool has_word(const struct walk *walk, const struct native_frame *frame, uint64_t word)
{
	for (uint64_t at = frame->sp; at < search_end(frame); at += PYTHON_WORD)
		if (python_read_word(walk->reader, at) == word)
			return true;
	return false;
}

/* Before 3.11 a frame is on the heap. The evaluation's caller keeps its address, on the stack or in
 * a register that the evaluation has saved. */
static bool has_mark(const struct walk *walk, size_t evaluation, uint64_t mark)
{
	const struct native_frame *frame = &walk->native->frames.items[evaluation];

	if (walk->reader->layout->method != PYTHON_BY_ENTRY)
		return mark >= frame->sp && mark < frame->slot;
	return mark && (has_word(walk, frame, mark) || (frame != vec_last(&walk->native->frames) &&
							has_word(walk, frame + 1, mark)));
}

/* From 3.15 a chain ends with a shim that belongs to no evaluation. */
static size_t count_explained(const struct walk *walk, struct chain chain)
{
	const bool one_each = walk->reader->layout->method == PYTHON_BY_ENTRY;
	uint64_t mark = next_mark(walk, &chain);
	size_t count = 0;

	vec_each(evaluation, &walk->evaluations)
		if (mark && (one_each || has_mark(walk, *evaluation, mark))) {
			chain = chain_past(walk, chain, mark);
			mark = next_mark(walk, &chain);
			count++;
		}
	return count;
}

static bool is_in_use(const struct walk *walk, const struct chain *chain)
{
	const uint64_t mark = next_mark(walk, chain);

	vec_each(evaluation, &walk->evaluations)
		if (has_mark(walk, *evaluation, mark))
			return true;
	return false;
}

static bool is_state(const struct walk *walk, uint64_t state)
{
	if (!python_is_state(walk->reader, state))
		return false;

	const uint64_t frame = python_state_frame(walk->reader, state);

	return !frame || python_frame_is_shim(walk->reader, frame) ||
	       python_is_code(walk->python, python_frame_code(walk->reader, frame));
}

static bool has_interpreter_of(const struct walk *walk, uint64_t state)
{
	vec_each(chain, &walk->chains)
		if (python_state_interpreter(walk->reader, chain->state) ==
		    python_state_interpreter(walk->reader, state))
			return true;
	return false;
}

static bool is_search_over(const struct walk *walk, enum search search)
{
	return search == SEARCH_OWN ? walk->chains.count
				    : walk->explained >= walk->evaluations.count;
}

static void try_word(struct walk *walk, enum search search, struct map *tried, uint64_t word)
{
	if (word % PYTHON_WORD || is_search_over(walk, search) || map_get(tried, word))
		return;
	map_set(tried, word, true);

	const bool is_own = python_state_maker(walk->reader, word) == walk->fs_base;

	if (is_own == (search == SEARCH_BORROWED) || !is_state(walk, word) ||
	    (!is_own && has_interpreter_of(walk, word)))
		return;

	const struct chain chain = { word, python_state_frame(walk->reader, word),
				     python_state_cframe(walk->reader, word),
				     python_state_exc_info(walk->reader, word) };

	if (search != SEARCH_OWN && !is_in_use(walk, &chain))
		return;
	vec_push(&walk->chains, chain);
	walk->explained += count_explained(walk, chain);
}

/* An evaluation keeps its state in a register or on the stack. The interpreter's own list of states
 * is no help, since it moves between patch releases. */
static void find_states(struct walk *walk, enum search search)
{
	struct map tried = { 0 };

	for (size_t i = 0; i < COUNT_OF(walk->regs->gpr); i++)
		try_word(walk, search, &tried, walk->regs->gpr[i]);
	vec_each(frame, &walk->native->frames)
		for (uint64_t at = frame->sp;
		     at < search_end(frame) && !is_search_over(walk, search); at += PYTHON_WORD)
			try_word(walk, search, &tried, python_read_word(walk->reader, at));
	map_deinit(&tried);
}

/* A thread may have stopped halfway through making a frame, so the code is checked. */
static void take_frame(struct walk *walk, struct chain *chain, size_t native)
{
	const uint64_t frame = chain->frame;
	const uint64_t code = python_frame_visible_code(walk->reader, frame, chain->exc_info);

	vec_push(&walk->stack.frames,
		 (struct python_stack_frame){ frame, python_is_code(walk->python, code) ? code : 0,
					      native });
	chain->exc_info = python_exc_info_below(walk->reader, frame, chain->exc_info);
	chain->frame = python_frame_previous(walk->reader, frame);
}

static void take_until(struct walk *walk, struct chain *chain, uint64_t end, size_t native)
{
	while (chain->frame && chain->frame != end && walk->stack.frames.count < FRAMES_MAX)
		take_frame(walk, chain, native);
}

static void take_evaluation(struct walk *walk, struct chain *chain, size_t evaluation)
{
	const bool one_each = walk->reader->layout->method == PYTHON_BY_ENTRY;
	const uint64_t mark = next_mark(walk, chain);

	/* Before 3.11, the innermost may not have linked its frame. */
	if (one_each ? evaluation != walk->evaluations.items[0] ||
			       walk->explained >= walk->evaluations.count
		     : has_mark(walk, evaluation, mark)) {
		const struct chain past = chain_past(walk, *chain, mark);

		take_until(walk, chain, past.frame, evaluation);
		chain->cframe = past.cframe;
	}
	if (!one_each)
		vec_push(&walk->stack.frames,
			 (struct python_stack_frame){ chain->frame, 0, evaluation });
}

/* `inner` is the chain of the evaluation that came before. */
static struct chain *chain_of(const struct walk *walk, size_t evaluation, struct chain *inner)
{
	if (walk->chains.count == 1 || has_mark(walk, evaluation, next_mark(walk, inner)))
		return inner;
	vec_each(chain, &walk->chains)
		if (has_mark(walk, evaluation, next_mark(walk, chain)))
			return chain;
	return inner;
}

static void share_frames(struct walk *walk)
{
	struct python_stack *stack = &walk->stack;
	struct chain *chain = walk->chains.items;

	vec_each(evaluation, &walk->evaluations) {
		chain = chain_of(walk, *evaluation, chain);
		if (!stack->entries.count)
			stack->current = chain->frame;
		if (!stack->entries.count || vec_last(&stack->entries)->state != chain->state)
			vec_push(&stack->entries, (struct python_entry){ .state = chain->state });
		vec_last(&stack->entries)->slot = walk->native->frames.items[*evaluation].slot;
		take_evaluation(walk, chain, *evaluation);
	}
	take_until(walk, chain, 0, walk->native->frames.count - 1);
}

struct python_stack python_stack_read(const struct python_process *python,
				      const struct native_stack *native,
				      const struct guest_regs *regs, uint64_t fs_base)
{
	struct walk walk = { .python = python,
			     .reader = &python->reader,
			     .native = native,
			     .regs = regs,
			     .fs_base = fs_base };

	for (size_t i = 0; fs_base && i < native->frames.count; i++)
		if (is_evaluation(&walk, i))
			vec_push(&walk.evaluations, i);
	for (enum search search = 0; walk.evaluations.count && search <= SEARCH_BORROWED; search++)
		find_states(&walk, search);
	if (walk.chains.count)
		share_frames(&walk);
	vec_free(&walk.evaluations);
	vec_free(&walk.chains);
	return walk.stack;
}

/* Goes through the logs of windows from their starts, and keeps track of the moment. */
#include "replayer/flow/slicer/private.h"

enum {
	WINDOW_TICKS = 1 << 16
};

struct forward {
	struct window window;
	bool (*visit)(void *context, const struct passed_block *block);
	void *context;
	struct passed_block passed;
	const struct flow_block *previous; /* NULL just after a point */
};

static void pass_mark(struct forward *forward, const struct window_mark *mark)
{
	if (mark->kind == MARK_SWITCH)
		forward->passed.thread = mark->address;
	if (mark->kind != MARK_POINT)
		return;
	forward->passed.moment = mark->moment;
	forward->passed.moment.points++;
	forward->previous = NULL;
}

static bool pass_block(struct forward *forward, const struct flow_block *block,
		       const uint64_t *words, size_t word_count)
{
	struct passed_block *passed = &forward->passed;

	if (forward->previous && block_ticks(forward->previous, block->start)) {
		passed->moment.ticks++;
		passed->moment.points = 0;
	}
	forward->previous = block;
	passed->id = block->id;
	passed->moment.pc = block->start;
	passed->last_pc = block->last_pc;
	passed->after = block->last_pc + block->insns[block->count - 1].length;
	passed->last_class = block->last_class;
	passed->module = block->module;
	passed->bias = block->bias;
	passed->slot = block_slot(block, words, word_count);
	return forward->visit(forward->context, passed);
}

static bool pass_window(struct forward *forward)
{
	const struct window *window = &forward->window;
	const uint64_t *log = window->log.items, *end = log + window->log.count;

	forward->passed.moment = window->start;
	forward->previous = NULL;
	for (const uint64_t *next; log < end; log = next) {
		for (next = log + 1; next < end && *next & ENTRY_IS_WORD;)
			next++;

		const struct flow_block *block = (const void *)(uintptr_t)*log;

		if (*log & ENTRY_IS_WORD || !*log)
			continue;
		if (*log & ENTRY_IS_MARK)
			pass_mark(forward, &window->marks.items[(uint32_t)*log]);
		else if (block->count &&
			 !pass_block(forward, block, log + 1, (size_t)(next - log - 1)))
			return false;
	}
	return true;
}

bool flow_run_blocks(struct replay *replay, uint64_t end,
		     bool (*visit)(void *context, const struct passed_block *block), void *context)
{
	struct flow_blocks blocks = { 0 };
	struct forward forward = { .window.blocks = &blocks, .visit = visit, .context = context };
	bool is_logged = true;

	for (bool goes_on = true; goes_on && replay_now(replay).ticks < end;) {
		const struct moment now = replay_now(replay);
		const uint64_t ticks = MIN(now.ticks + WINDOW_TICKS, end);

		forward.passed.thread = thread_key(replay_view_thread(replay_view(replay)));
		is_logged = window_log(&forward.window, replay,
				       (struct moment){ now.image, .ticks = ticks });
		goes_on = is_logged && pass_window(&forward) && forward.window.end.ticks >= ticks;
	}
	window_deinit(&forward.window);
	blocks_deinit(&blocks);
	return is_logged;
}

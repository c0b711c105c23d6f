/* Walks two trees in step, and finds where they differ.
 *
 * Calls with equal keys are passed in one step. Two calls of the same function are a pair, whose
 * children are aligned in turn. Calls with no partner collect in a block: one difference. */
#include "replayer/diff/align.h"

#include "replayer/diff/resync.h"
#include "replayer/diff/threads.h"

#include <string.h>
#include <xxhash.h>

#define LEVELS_WINDOW MIB(8)

/* Two lists of children that are being aligned. */
struct level {
	struct runs runs[SIDES];
	struct gap anchor;	  /* the indexes of the runs at which they agree again */
	struct child last[SIDES]; /* the latest pair, with the repeats that it began with */
	struct list_position last_at;
	uint64_t times, path_hash;
	uint64_t found_before; /* differences, when it was entered */
	uint64_t end_position;
	bool is_cut[SIDES]; /* the tree does not hold the whole of this list */
};

struct block {
	struct call_run first, second;
	uint64_t runs, calls;
	function_id unique[UNIQUE_MAX + 1]; /* one may be that of the first call */
};

struct aligner {
	struct view *views;
	difference_fn *visit;
	void *context;
	const struct thread_pair *pair;
	struct store_walk walks[SIDES];
	struct lookahead lookahead;
	struct level level; /* the innermost */
	struct spool outer; /* a stack of those around it, one for each call in `path` */
	VEC(node_id) path;
	VEC(struct list_position) steps;
	struct block blocks[SIDES];
	uint64_t found, position;
	bool stopped;
};

static struct call call_of(const struct aligner *aligner, enum side side, node_id node)
{
	return store_call(aligner->views[side].tree->store, node);
}

static void report(struct aligner *aligner, struct difference difference)
{
	const struct level *level = &aligner->level;
	uint64_t words[2 + 2 * SIDES] = { level->path_hash, difference.change };

	for (enum side side = 0; side < SIDES; side++) {
		node_id node = difference.calls[side].node;

		difference.threads[side] = aligner->pair->threads[side];
		difference.at.index[side] =
			difference.change == CHANGE_RESULT
				? level->last_at.index[side]
				: level->runs[side].passed - aligner->blocks[side].calls;
		if (node) {
			struct call call = call_of(aligner, side, node);

			words[2 + side] = (uint64_t)call_error(&call);
			words[2 + SIDES + side] = view_summary(&aligner->views[side], node)->label ^
						  difference.unique[side][0];
		}
	}
	difference.thread = difference.threads[difference.threads[SIDE_A] ? SIDE_A : SIDE_B]->id;
	difference.steps = aligner->steps.items;
	difference.path = aligner->path.items;
	difference.depth = aligner->path.count;
	difference.times = level->times;
	difference.likeness = XXH3_64bits(words, sizeof words);
	difference.position = aligner->position;
	aligner->found++;
	aligner->stopped = aligner->stopped || !aligner->visit(aligner->context, &difference);
}

static void report_last_pair(struct aligner *aligner, enum change change)
{
	const struct child *last = aligner->level.last;

	report(aligner, (struct difference){ change, .calls = { last[SIDE_A], last[SIDE_B] } });
}

static void note_unique(struct block *block, const struct summary *summary)
{
	const function_id function = summary->unique ? summary->unique : summary->unique_below;

	for (size_t i = 0; i < COUNT_OF(block->unique) && block->unique[i] != function; i++) {
		if (!block->unique[i]) {
			block->unique[i] = function;
			return;
		}
	}
}

static void pass_unpaired(struct aligner *aligner, enum side side, uint64_t count)
{
	struct runs *runs = &aligner->level.runs[side];
	struct block *block = &aligner->blocks[side];

	if (block->runs < 2) {
		struct call_run *kept = block->runs ? &block->second : &block->first;

		*kept = runs->head;
		kept->repeat = count;
	}
	note_unique(block, view_summary(runs->view, runs->head.node));
	block->runs++;
	block->calls = count_add(block->calls, count);
	runs_take(runs, count);
}

static void pass_runs(struct aligner *aligner, enum side side, uint64_t count)
{
	const struct call_run *head = &aligner->level.runs[side].head;

	for (; count && head->repeat; count--)
		pass_unpaired(aligner, side, head->repeat);
}

/* Whether a block starts with what the last pair left of a longer run, and that is a change of its
 * own: not calls that the other side replaced one for one, nor the start of a longer loop body. */
static bool starts_with_surplus(const struct aligner *aligner, enum side side)
{
	const struct child *last = aligner->level.last;
	const struct block *block = &aligner->blocks[side];
	const struct block *other = &aligner->blocks[!side];

	return block->runs && last[side].repeat > last[!side].repeat &&
	       block->first.repeat == last[side].repeat - last[!side].repeat &&
	       block->calls != other->calls && (block->runs == 1 || other->runs);
}

static void list_unique(const struct aligner *aligner, enum side side, function_id *listed)
{
	const struct block *block = &aligner->blocks[side];
	const function_id first = call_of(aligner, side, block->first.node).function;

	for (size_t i = 0, count = 0; i < COUNT_OF(block->unique) && count < UNIQUE_MAX; i++)
		if (block->unique[i] != first)
			listed[count++] = block->unique[i];
}

static void report_blocks(struct aligner *aligner)
{
	struct block *blocks = aligner->blocks;
	struct difference difference = { 0 };

	for (enum side side = 0; side < SIDES; side++) {
		if (starts_with_surplus(aligner, side)) {
			report_last_pair(aligner, CHANGE_REPEAT);
			blocks[side].calls -= blocks[side].first.repeat;
			blocks[side].runs--;
			blocks[side].first = blocks[side].second;
		}
	}
	for (enum side side = 0; side < SIDES; side++) {
		if (blocks[side].runs) {
			difference.calls[side] = (struct child){ blocks[side].first.node,
								 blocks[side].first.repeat };
			difference.block[side] = blocks[side].calls;
			list_unique(aligner, side, difference.unique[side]);
		}
	}
	difference.change = !blocks[SIDE_B].runs   ? CHANGE_ONLY_A
			    : !blocks[SIDE_A].runs ? CHANGE_ONLY_B
						   : CHANGE_REPLACED;
	if (blocks[SIDE_A].runs || blocks[SIDE_B].runs)
		report(aligner, difference);
	memset(aligner->blocks, 0, sizeof aligner->blocks);
}

/* Whether the call was under way where a partial tree ends. */
static bool breaks_off(const struct aligner *aligner, enum side side, node_id node)
{
	return !aligner->views[side].tree->complete && call_of(aligner, side, node).end == END_OPEN;
}

static bool results_differ(const struct aligner *aligner, const struct child pair[SIDES])
{
	bool unknown = breaks_off(aligner, SIDE_A, pair[SIDE_A].node) ||
		       breaks_off(aligner, SIDE_B, pair[SIDE_B].node);
	struct call a = call_of(aligner, SIDE_A, pair[SIDE_A].node);
	struct call b = call_of(aligner, SIDE_B, pair[SIDE_B].node);

	return (!unknown && call_error(&a) != call_error(&b)) ||
	       !paths_match(aligner->views->paths, a.detail ? a.detail->path : NULL,
			    b.detail ? b.detail->path : NULL);
}

static void enter_pair(struct aligner *aligner, uint64_t count, uint64_t end_position)
{
	const struct level *outer = &aligner->level;
	struct level level = {
		.times = count_times(outer->times, count),
		.found_before = aligner->found,
		.end_position = end_position,
	};

	if (results_differ(aligner, outer->last))
		report_last_pair(aligner, CHANGE_RESULT);
	for (enum side side = 0; side < SIDES; side++) {
		struct view *view = &aligner->views[side];
		node_id node = outer->last[side].node;
		struct call call = call_of(aligner, side, node);
		struct summary summary = *view_summary(view, node);

		level.is_cut[side] = call.detail && call.detail->omitted;
		level.is_cut[side] |= breaks_off(aligner, side, node);
		level.path_hash = XXH3_64bits_withSeed(&summary.label, sizeof summary.label,
						       outer->path_hash);
		runs_open(&level.runs[side], view, &aligner->walks[side], node, &summary);
	}
	aligner->position = count_add(aligner->position, 1);
	vec_push(&aligner->path, outer->last[SIDE_A].node);
	vec_push(&aligner->steps, outer->last_at);
	spool_push(&aligner->outer, outer, sizeof *outer);
	aligner->level = level;
}

static void pair_heads(struct aligner *aligner)
{
	struct level *level = &aligner->level;
	struct call_run a = level->runs[SIDE_A].head;
	struct call_run b = level->runs[SIDE_B].head;
	uint64_t count = MIN(a.repeat, b.repeat);
	uint64_t end_position = count_add(aligner->position, count_times(b.weight, count));

	if (aligner->blocks[SIDE_A].runs || aligner->blocks[SIDE_B].runs)
		report_blocks(aligner);
	level->last[SIDE_A] = (struct child){ a.node, a.repeat };
	level->last[SIDE_B] = (struct child){ b.node, b.repeat };
	level->last_at = (struct list_position){ { level->runs[SIDE_A].passed,
						   level->runs[SIDE_B].passed } };
	runs_take(&level->runs[SIDE_A], count);
	runs_take(&level->runs[SIDE_B], count);
	if (a.key == b.key)
		aligner->position = end_position;
	else
		enter_pair(aligner, count, end_position);
}

static bool ends_differ(const struct aligner *aligner)
{
	const struct child *last = aligner->level.last;

	return call_of(aligner, SIDE_A, last[SIDE_A].node).end !=
		       call_of(aligner, SIDE_B, last[SIDE_B].node).end &&
	       !breaks_off(aligner, SIDE_A, last[SIDE_A].node) &&
	       !breaks_off(aligner, SIDE_B, last[SIDE_B].node);
}

/* Once a list runs out, the rest of the other has no partner. Returns whether a level is left. */
static bool leave_level(struct aligner *aligner)
{
	struct level *level = &aligner->level;
	const uint64_t found_before = level->found_before, end_position = level->end_position;
	bool unknown = false;

	for (enum side side = 0; side < SIDES; side++)
		unknown |= level->is_cut[side] && !level->runs[side].head.repeat &&
			   !aligner->blocks[side].runs && level->runs[!side].head.repeat;
	for (enum side side = 0; side < SIDES; side++) {
		pass_runs(aligner, side, unknown ? 0 : UINT64_MAX);
		runs_close(&level->runs[side]);
	}
	report_blocks(aligner);
	if (!aligner->path.count)
		return false;
	spool_pop(&aligner->outer, level, sizeof *level);
	aligner->path.count--;
	aligner->steps.count--;
	/* A crash or an exception changes how every call around it ends; only the innermost is
	 * reported. */
	if (aligner->found == found_before && ends_differ(aligner))
		report_last_pair(aligner, CHANGE_RESULT);
	aligner->position = end_position;
	return true;
}

static struct gap gap_to_anchor(struct aligner *aligner, struct level *level)
{
	const uint64_t at[SIDES] = { level->runs[SIDE_A].index, level->runs[SIDE_B].index };
	uint64_t *anchor = level->anchor.runs;

	if (at[SIDE_A] >= anchor[SIDE_A] || at[SIDE_B] >= anchor[SIDE_B]) {
		level->anchor = resync_find_anchor(&aligner->lookahead, level->runs);
		anchor[SIDE_A] += at[SIDE_A];
		anchor[SIDE_B] += at[SIDE_B];
	}
	return (struct gap){ { anchor[SIDE_A] - at[SIDE_A], anchor[SIDE_B] - at[SIDE_B] } };
}

/* The last call of a list that was cut short belongs with the next call of its function. */
static bool ends_cut_list(const struct level *level, enum side side)
{
	return level->is_cut[side] && !level->runs[side].ahead.repeat;
}

static void align_unequal_heads(struct aligner *aligner, struct level *level)
{
	const struct call_run *a = &level->runs[SIDE_A].head;
	const struct call_run *b = &level->runs[SIDE_B].head;
	bool are_last = !level->runs[SIDE_A].ahead.repeat && !level->runs[SIDE_B].ahead.repeat;
	bool must_pair = a->label == b->label &&
			 (are_last || ends_cut_list(level, SIDE_A) || ends_cut_list(level, SIDE_B));

	if (must_pair || resync_interrupts_run(&aligner->lookahead, level->runs)) {
		uint64_t count = MIN(a->repeat, b->repeat);

		if (a->label == b->label) {
			pair_heads(aligner);
		} else {
			pass_unpaired(aligner, SIDE_A, count);
			pass_unpaired(aligner, SIDE_B, count);
		}
		return;
	}

	struct gap gap = gap_to_anchor(aligner, level);
	bool paired = resync_find_pair(&aligner->lookahead, level->runs, &gap);

	/* Two blocks that began with the same function would not say how they differ. */
	if (a->label == b->label && gap.runs[SIDE_A] && gap.runs[SIDE_B]) {
		pair_heads(aligner);
		return;
	}
	pass_runs(aligner, SIDE_A, gap.runs[SIDE_A]);
	pass_runs(aligner, SIDE_B, gap.runs[SIDE_B]);
	if (paired)
		pair_heads(aligner);
}

static void align_thread(struct aligner *aligner, const struct thread_pair *pair)
{
	struct level root = { .times = 1 };
	struct level *level = &aligner->level;

	aligner->pair = pair;
	for (enum side side = 0; side < SIDES; side++) {
		struct view *view = &aligner->views[side];
		const struct tree_thread *thread = pair->threads[side];
		struct summary summary = { .role = ROLE_PROGRAM };

		if (thread)
			summary = view->threads.items[thread - view->tree->threads.items];
		root.is_cut[side] = !view->tree->complete || (thread && thread->omitted);
		runs_open(&root.runs[side], view, &aligner->walks[side], thread ? thread->calls : 0,
			  &summary);
	}
	*level = root;
	for (bool more = true; more && !aligner->stopped;) {
		if (!level->runs[SIDE_A].head.repeat || !level->runs[SIDE_B].head.repeat)
			more = leave_level(aligner);
		else if (level->runs[SIDE_A].head.key == level->runs[SIDE_B].head.key)
			pair_heads(aligner);
		else
			align_unequal_heads(aligner, level);
	}
}

bool align_exits_differ(const struct view views[SIDES])
{
	struct program_exit a = views[SIDE_A].tree->exit;
	struct program_exit b = views[SIDE_B].tree->exit;

	return a.kind != EXIT_UNKNOWN && b.kind != EXIT_UNKNOWN &&
	       (a.kind != b.kind || a.code != b.code);
}

void align_views(struct view views[SIDES], difference_fn *visit, void *context)
{
	struct aligner aligner = { .views = views, .visit = visit, .context = context };
	struct thread_pairs pairs = threads_pair(views[SIDE_A].tree, views[SIDE_B].tree);

	spool_init(&aligner.outer, LEVELS_WINDOW);
	for (size_t i = 0; i < pairs.count && !aligner.stopped; i++)
		align_thread(&aligner, &pairs.items[i]);
	if (!aligner.found && align_exits_differ(views))
		visit(context, &(struct difference){ CHANGE_RESULT, .thread = "1", .times = 1,
						     .position = UINT64_MAX });
	vec_free(&pairs);
	vec_free(&aligner.walks[SIDE_A]);
	vec_free(&aligner.walks[SIDE_B]);
	spool_deinit(&aligner.outer);
	vec_free(&aligner.path);
	vec_free(&aligner.steps);
	lookahead_deinit(&aligner.lookahead);
}

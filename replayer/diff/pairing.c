/* Chooses which calls to pair in the gap before two lists agree again. */
#include "replayer/diff/resync.h"

enum {
	WHOLE_CELLS = 4096, /* a gap up to this size is aligned as a whole */
	WINDOW = 32,	    /* of a larger one, about this many runs of each side are */
	INTERRUPTIONS = 64, /* the most runs that one run may have broken into */
	SURE_RUN = 8,	    /* equal calls that are no coincidence */

	/* The score of an alignment. Size counts by its logarithm. */
	SCORE_DIFFERENCE = -24,
	SCORE_EQUAL = 32,
	SCORE_EQUAL_SIZE = 16,
	SCORE_SAME_FUNCTION = 16,
	SCORE_SAME_FUNCTION_SIZE = 8,
	SCORE_LIKE_SIZE = 7,
	NO_PAIR = INT32_MIN / 2,
};

struct grid {
	const struct call_run *a, *b;
	size_t rows, columns;
	struct cell *cells; /* a row and a column more, for the ends */
};

void lookahead_deinit(struct lookahead *lookahead)
{
	for (enum side side = 0; side < SIDES; side++) {
		vec_free(&lookahead->walks[side]);
		map_deinit(&lookahead->first_offsets[side]);
		vec_free(&lookahead->offsets[side]);
		vec_free(&lookahead->windows[side]);
	}
	vec_free(&lookahead->cells);
}

/* Looks at as many calls of `broken` as the run at the head of `whole` has. */
static bool interrupts(struct store_walk *scratch, const struct runs *whole,
		       const struct runs *broken)
{
	const struct call_run *run = &whole->head;
	uint64_t due = run->repeat;
	uint64_t resumed = 0;

	if (due <= broken->head.repeat)
		return false;

	struct runs scout = runs_fork(broken, scratch);

	for (size_t i = 0; i < INTERRUPTIONS && scout.head.repeat && scout.head.repeat <= due &&
			   scout.head.key != whole->ahead.key;
	     i++) {
		resumed += scout.head.key == run->key ? scout.head.repeat : 0;
		due -= scout.head.repeat;
		runs_next(&scout);
	}
	if (!due && resumed)
		return scout.head.key == whole->ahead.key || resumed >= SURE_RUN;
	/* The run's length changed too, so only a call of the same function counts as its own. */
	return broken->head.label == run->label &&
	       (resumed || (scout.head.key == run->key && scout.head.repeat != run->repeat));
}

bool resync_interrupts_run(struct lookahead *lookahead, const struct runs runs[SIDES])
{
	return interrupts(&lookahead->walks[SIDE_B], &runs[SIDE_A], &runs[SIDE_B]) ||
	       interrupts(&lookahead->walks[SIDE_A], &runs[SIDE_B], &runs[SIDE_A]);
}

static int32_t log_of(uint64_t value)
{
	return 63 - __builtin_clzl(value);
}

static int32_t pair_score(const struct call_run *a, const struct call_run *b)
{
	if (a->label != b->label)
		return NO_PAIR;

	uint64_t smaller = MIN(a->weight, b->weight);

	if (a->key == b->key)
		return SCORE_EQUAL + SCORE_EQUAL_SIZE * log_of(smaller);
	return SCORE_SAME_FUNCTION + SCORE_SAME_FUNCTION_SIZE * log_of(smaller) +
	       (int32_t)(SCORE_LIKE_SIZE * ((double)smaller / (double)MAX(a->weight, b->weight)));
}

static struct cell *cell_at(const struct grid *grid, size_t row, size_t column)
{
	return &grid->cells[row * (grid->columns + 1) + column];
}

static int32_t score_by_pairing(const struct grid *grid, size_t row, size_t column)
{
	if (row == grid->rows || column == grid->columns)
		return NO_PAIR;

	const struct call_run *a = &grid->a[row];
	const struct call_run *b = &grid->b[column];
	const struct cell *next = cell_at(grid, row + 1, column + 1);

	/* What is left of the longer run begins a block. */
	return pair_score(a, b) +
	       (a->repeat == b->repeat ? next->after_pair : next->in_block + SCORE_DIFFERENCE);
}

static int32_t score_by_passing(const struct grid *grid, size_t row, size_t column)
{
	int32_t down = row < grid->rows ? cell_at(grid, row + 1, column)->in_block : NO_PAIR;
	int32_t right = column < grid->columns ? cell_at(grid, row, column + 1)->in_block : NO_PAIR;

	return MAX(down, right);
}

/* A block of unpaired runs costs the same however long it is, as it is reported once. */
static void fill_grid(const struct grid *grid)
{
	*cell_at(grid, grid->rows, grid->columns) = (struct cell){ 0 };
	for (size_t row = grid->rows + 1; row-- > 0;) {
		for (size_t column = grid->columns + (row < grid->rows); column-- > 0;) {
			int32_t pairing = score_by_pairing(grid, row, column);
			int32_t passing = score_by_passing(grid, row, column);

			*cell_at(grid, row, column) = (struct cell){
				.after_pair = MAX(pairing, passing + SCORE_DIFFERENCE),
				.in_block = MAX(pairing, passing),
			};
		}
	}
}

/* The nearest pair that starts a best alignment. */
static bool first_pair(const struct grid *grid, struct gap *gap)
{
	int32_t best = cell_at(grid, 0, 0)->in_block;

	if (score_by_pairing(grid, 0, 0) == cell_at(grid, 0, 0)->after_pair) {
		*gap = (struct gap){ 0 };
		return true;
	}
	for (size_t sum = 1; sum < grid->rows + grid->columns; sum++) {
		for (size_t row = sum < grid->columns ? 0 : sum - grid->columns + 1;
		     row <= sum && row < grid->rows; row++) {
			if (score_by_pairing(grid, row, sum - row) == best) {
				*gap = (struct gap){ { row, sum - row } };
				return true;
			}
		}
	}
	return false;
}

static void load_window(struct lookahead *lookahead, const struct runs *runs, enum side side,
			uint64_t count)
{
	struct runs scout = runs_fork(runs, &lookahead->walks[side]);

	for (lookahead->windows[side].count = 0; count && scout.head.repeat; count--) {
		vec_push(&lookahead->windows[side], scout.head);
		runs_next(&scout);
	}
}

/* With no pair in a window, the longer side moves on: the other's calls may yet find partners. */
static void pass_window(struct gap *gap, const struct grid *grid)
{
	const uint64_t seen[SIDES] = { grid->rows, grid->columns };
	enum side longer = gap->runs[SIDE_B] > gap->runs[SIDE_A];
	uint64_t excess = gap->runs[longer] - gap->runs[!longer];

	if (excess && seen[longer] < gap->runs[longer]) {
		gap->runs[longer] = MIN(excess, seen[longer]);
		gap->runs[!longer] = 0;
	} else {
		*gap = (struct gap){ { grid->rows, grid->columns } };
	}
}

bool resync_find_pair(struct lookahead *lookahead, const struct runs runs[SIDES], struct gap *gap)
{
	uint64_t cells = count_times(gap->runs[SIDE_A], gap->runs[SIDE_B]);

	if (!cells)
		return false;
	for (enum side side = 0; side < SIDES; side++) {
		uint64_t room = WINDOW * WINDOW / MIN(gap->runs[!side], WINDOW);

		load_window(lookahead, &runs[side], side,
			    cells <= WHOLE_CELLS ? gap->runs[side] : MIN(gap->runs[side], room));
	}

	struct grid grid = {
		.a = lookahead->windows[SIDE_A].items,
		.b = lookahead->windows[SIDE_B].items,
		.rows = lookahead->windows[SIDE_A].count,
		.columns = lookahead->windows[SIDE_B].count,
	};

	vec_reserve(&lookahead->cells, (grid.rows + 1) * (grid.columns + 1));
	grid.cells = lookahead->cells.items;
	fill_grid(&grid);
	if (first_pair(&grid, gap))
		return true;
	pass_window(gap, &grid);
	return false;
}

/* Watches cells through a run, and boils their accesses down to bursts. */
#include "replayer/cause/race/history.h"

#include <stdlib.h>
#include <string.h>

enum {
	CELLS_MAX = 96,
	KINDS_MAX = 16, /* of a cell's writers, and of its handovers */
	BURSTS_MAX = 1 << 20,
	LOOKS_MIN = 1 << 23,
	SLICE_TICKS = 1 << 20,
	REPLACING_TICKS = 2,
	REPLACING_TICKS_OF_ONE_READ = 32,
};

struct watched {
	struct cell *cell;
	struct memory_access last_write;
	bool has_read_early; /* the next instruction that touches it */
};

struct watching {
	const turn_list *turns;
	const struct thread_turn *turn;
	VEC(struct watched) cells; /* by address */
	uint64_t looks, bursts;
};

struct cell *cells_add(cell_list *cells, uint64_t address, uint64_t size)
{
	size = MIN(size, sizeof(uint64_t));
	vec_each(cell, cells)
		if (address < cell->address + cell->size && cell->address < address + size)
			return cell;
	if (cells->count == CELLS_MAX)
		return NULL;
	vec_push(cells, (struct cell){ .address = address, .size = size });
	return vec_last(cells);
}

void cells_free(cell_list *cells)
{
	vec_each(cell, cells) {
		free(cell->name);
		vec_free(&cell->bursts);
		vec_free(&cell->writers);
		vec_free(&cell->handovers);
	}
	vec_free(cells);
}

static bool are_alike(struct memory_access a, struct memory_access b)
{
	return a.moment.pc == b.moment.pc && a.thread == b.thread;
}

static void note_read(struct watched *watched, struct memory_access read)
{
	struct cell *cell = watched->cell;
	struct burst *burst = vec_last(&cell->bursts);

	if (!burst->first_read.pc && !burst->first_write.pc)
		burst->first_read = read.moment;
	burst->last_read = read.moment;
	if (read.moment.pc != cell->use.moment.pc || cell->handovers.count == KINDS_MAX)
		return;
	vec_each(handover, &cell->handovers)
		if (are_alike(handover->write, watched->last_write))
			return;
	vec_push(&cell->handovers, (struct handover){ watched->last_write, read });
}

/* Python reads what it replaces, to release it. A dictionary may make a few calls in between. */
static bool has_only_read_to_replace(const struct burst *burst, struct moment write)
{
	const bool has_read_once = !moment_compare(burst->first_read, burst->last_read);

	return write.ticks - burst->first_read.ticks <=
	       (has_read_once ? REPLACING_TICKS_OF_ONE_READ : REPLACING_TICKS);
}

static void note_write(struct watched *watched, struct memory_access write)
{
	struct cell *cell = watched->cell;
	struct burst *burst = vec_last(&cell->bursts);

	if (!burst->first_write.pc) {
		if (cell->name && has_only_read_to_replace(burst, write.moment))
			burst->first_read = (struct moment){ 0 };
		burst->first_write = write.moment;
	}
	burst->last_write = write.moment;
	burst->last_read = (struct moment){ 0 };
	watched->last_write = write;
	cell->writes++;
	if (moment_compare(write.moment, cell->use.moment) < 0) {
		cell->source = write;
		cell->is_source_blind = !burst->first_read.pc;
	} else if (!cell->later_write.thread && write.thread != cell->use.thread) {
		cell->later_write = write;
	}
	vec_each(writer, &cell->writers)
		if (are_alike(*writer, write))
			return;
	if (cell->writers.count < KINDS_MAX)
		vec_push(&cell->writers, write);
}

/* A burst may have begun before the pause, if its thread then lost its turn for another reason. */
static bool reaches_past(const struct burst *burst, struct moment pause)
{
	return moment_compare(burst->first_read, pause) > 0 ||
	       moment_compare(burst->last_write, pause) > 0;
}

/* If only other processes ran during the pause, the image has had no change of turn. */
static struct moment pause_before(const struct watching *watching, struct memory_access now)
{
	const struct thread_turn *turn = turn_before(watching->turns, now.thread, now.moment);
	const struct moment start = watching->turn->start;

	if (turn && start.ticks == now.moment.ticks && start.points == now.moment.points)
		return turn->stop;
	now.moment.points--;
	return now.moment;
}

/* This instruction has read the cell where it paused, before the latest bursts. */
static void note_early_read(const struct watching *watching, struct cell *cell,
			    struct memory_access now)
{
	const struct moment pause = pause_before(watching, now);
	size_t at = cell->bursts.count;

	while (at && reaches_past(&cell->bursts.items[at - 1], pause))
		at--;
	if (!at || cell->bursts.items[at - 1].thread != now.thread) {
		vec_push(&cell->bursts, (struct burst){ 0 });
		memmove(cell->bursts.items + at + 1, cell->bursts.items + at,
			(cell->bursts.count - 1 - at) * sizeof(struct burst));
		cell->bursts.items[at++] = (struct burst){ now.thread, .first_read = pause };
	}
	cell->bursts.items[at - 1].last_read = pause;
}

static struct burst *burst_of(struct watching *watching, struct cell *cell, const char *thread)
{
	if (!cell->bursts.count || vec_last(&cell->bursts)->thread != thread) {
		vec_push(&cell->bursts, (struct burst){ .thread = thread });
		watching->bursts++;
	}
	return vec_last(&cell->bursts);
}

static void note_access(struct watching *watching, struct watched *watched,
			struct memory_access access, uint32_t flags)
{
	if (watched->has_read_early)
		note_early_read(watching, watched->cell, access);
	burst_of(watching, watched->cell, access.thread)->ends_update |= watched->has_read_early;
	if (flags & ACCESS_READS && !watched->has_read_early)
		note_read(watched, access);
	if (flags & ACCESS_WRITES)
		note_write(watched, access);
	watched->has_read_early = false;
}

static void note_foreign_write(struct watching *watching, struct cell *cell, struct moment moment)
{
	struct burst *burst = burst_of(watching, cell, NULL);

	burst->first_write = burst->last_write = moment;
}

static struct watched *first_ending_after(const struct watching *watching, uint64_t address)
{
	size_t low = 0, high = watching->cells.count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;
		const struct cell *cell = watching->cells.items[middle].cell;

		if (cell->address + cell->size <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return watching->cells.items + low;
}

static void on_look(void *context, struct replay_view *view, const struct look *look)
{
	struct watching *watching = context;
	const uint64_t start = look->event.value, end = start + (uint64_t)look->event.line;

	(void)view;
	if (look->event.flags & ACCESS_BY_KERNEL &&
	    !(look->event.flags & (ACCESS_IS_STALE | ACCESS_BY_OTHER)))
		return;
	while (watching->turn < vec_last(watching->turns) &&
	       moment_compare(watching->turn[1].start, look->moment) <= 0)
		watching->turn++;
	watching->looks++;

	const struct memory_access access = { look->moment, watching->turn->thread };

	for (struct watched *watched = first_ending_after(watching, start);
	     watched <= vec_last(&watching->cells) && watched->cell->address < end; watched++) {
		if (look->event.flags & ACCESS_IS_STALE)
			watched->has_read_early = true;
		else if (!(look->event.flags & ACCESS_BY_OTHER))
			note_access(watching, watched, access, look->event.flags);
		else if (watched->cell->is_shared)
			note_foreign_write(watching, watched->cell, look->moment);
	}
}

static void on_begin(void *context, struct replay_view *view, const struct replay_view *parent,
		     const struct record_spawn *spawn)
{
	const struct watching *watching = context;
	struct watched_range ranges[CELLS_MAX];
	size_t count = 0;

	(void)parent, (void)spawn;
	vec_each(watched, &watching->cells)
		ranges[count++] =
			(struct watched_range){ watched->cell->address,
						watched->cell->address + watched->cell->size };
	replay_view_sight(view)->kinds = LOOK_BIT(LOOK_ACCESS);
	replay_view_watch(view, ranges, count);
	replay_view_tailor(view, FLAVOUR_STORES | FLAVOUR_LOADS, NULL);
}

static int compare_cells(const void *a, const void *b)
{
	const uint64_t first = ((const struct watched *)a)->cell->address;
	const uint64_t second = ((const struct watched *)b)->cell->address;

	return (first > second) - (first < second);
}

/* What came long before the second thread is of no interest, such as an interpreter's start. */
static struct moment start_of(const turn_list *turns)
{
	const uint64_t ticks = turns->count > 1 ? turns->items[1].start.ticks : 0;

	return (struct moment){ turns->items->start.image,
				.ticks = ticks - MIN(ticks, SLICE_TICKS / 2) };
}

void history_take(struct run *run, const turn_list *turns, cell_list *cells)
{
	struct watching watching = { turns, .turn = turns->items };
	const struct replay_observer observer = { .context = &watching,
						  .reads_modules = true,
						  .begin = on_begin,
						  .look = on_look,
						  .look_context = &watching };
	const uint64_t most = MAX(LOOKS_MIN, vec_last(turns)->stop.ticks / 2);
	struct moment until = start_of(turns);
	struct replay *replay = cells->count ? timeline_visit(run->flow.timeline, until) : NULL;

	if (!replay)
		return;
	for (size_t i = 0; i < cells->count; i++)
		vec_push(&watching.cells, (struct watched){ .cell = &cells->items[i] });
	qsort(watching.cells.items, watching.cells.count, sizeof(struct watched), compare_cells);
	replay_observe(replay, &observer);
	until = (struct moment){ until.image, .ticks = replay_now(replay).ticks };
	do
		until.ticks += SLICE_TICKS;
	while (replay_run_to(replay, until) == ARRIVED && watching.looks < most &&
	       watching.bursts < BURSTS_MAX);
	replay_close(replay);
	vec_free(&watching.cells);
}

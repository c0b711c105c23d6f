/* Finds a read that got its value from another write than in the good run, though both runs have
 * the same writes to make: one came too early, or had not come yet. */
#include "replayer/cause/race/private.h"

#include <stdlib.h>
#include <string.h>

enum {
	FEW_WRITES = 8
};

/* One cell in both runs. */
struct ordering {
	const struct ancestry *ancestry;
	const struct cell *cell;
	const struct cell *in_a; /* NULL for Python */
	struct race *race;
};

/* B's own string for one of A's threads, or NULL. */
static const char *twin_of(const struct ordering *ordering, struct memory_access in_a)
{
	return in_a.thread ? pair_twin_thread(ordering->ancestry->pair, SIDE_A, in_a.moment.image,
					      in_a.thread)
			   : NULL;
}

static const struct memory_access *find_writer(const struct cell *cell, uint64_t pc)
{
	vec_each(writer, &cell->writers)
		if (writer->moment.pc == pc)
			return writer;
	return NULL;
}

/* Whether the use's instruction ever read in A from the same instruction as in B. */
static bool is_usual(const struct ordering *ordering, bool needs_same_thread)
{
	const struct memory_access source = ordering->cell->source;

	vec_each(handover, &ordering->in_a->handovers)
		if (handover->write.moment.pc == source.moment.pc &&
		    (!needs_same_thread || twin_of(ordering, handover->write) == source.thread))
			return true;
	return false;
}

/* Memory that is written again and again may hold other objects in the two runs. Then it counts
 * only if the symptom follows at once. */
static bool is_comparable(const struct ordering *ordering)
{
	const struct ancestry *ancestry = ordering->ancestry;

	return MAX(ordering->cell->writes, ordering->in_a->writes) <= FEW_WRITES ||
	       (!ancestry->sign->channel && ancestry->sign->kind != SIGN_EXIT &&
		turn_at(&ancestry->turns, ordering->cell->use.moment) ==
			turn_at(&ancestry->turns, ancestry->start));
}

/* Whether the other run makes that write too, if it is one. */
static bool is_made_in(const struct cell *other, struct memory_access write)
{
	return !write.thread || find_writer(other, write.moment.pc);
}

static void tell(const struct ordering *ordering, struct memory_access access, enum deed deed)
{
	tell_deed(ordering->race, ordering->ancestry->run, ordering->cell, access.moment, deed);
}

static void tell_write_of_a(const struct ordering *ordering, struct memory_access write,
			    const char *in_b)
{
	struct step *step = tell_access(ordering->race, &ordering->ancestry->pair->runs[SIDE_A],
					ordering->in_a, write.moment, DEED_WRITES);

	step->side = SIDE_A;
	step->values[SIDE_A] = step->values[SIDE_B];
	step->values[SIDE_B] = xstrdup(in_b);
}

/* Shows where a thread was held up while another overtook it. */
static void tell_halt(const struct ordering *ordering, const struct thread_turn *turn)
{
	struct step *step = tell_place(ordering->race, ordering->ancestry->run, turn->stop);

	step->values[SIDE_B] = xstrdup(turn->end == TURN_BLOCKED ? "waits" : "loses its turn");
}

static bool finish(const struct ordering *ordering, bool is_traced)
{
	tell_title(ordering->race, "threads", NULL);
	ordering->race->is_traced = is_traced;
	return true;
}

static bool is_source_foreign(const struct cell *cell)
{
	return cell->source.thread && cell->source.thread != cell->use.thread;
}

/* A made the same write, and yet never read from it. */
static bool take_early_write(const struct ordering *ordering)
{
	const struct cell *cell = ordering->cell;
	const struct memory_access *same = find_writer(ordering->in_a, cell->source.moment.pc);

	if (!is_source_foreign(cell) || !same || !ordering->in_a->handovers.count ||
	    is_usual(ordering, false))
		return false;

	const struct memory_access read = vec_last(&ordering->in_a->handovers)->read;

	if (moment_compare(read.moment, same->moment) > 0 ||
	    !is_made_in(cell, vec_last(&ordering->in_a->handovers)->write))
		return false;
	tell(ordering, cell->source, DEED_WRITES);
	tell(ordering, cell->use, DEED_READS);
	tell_order(ordering->race, SIDE_A, read.thread, "reads");
	tell_order(ordering->race, SIDE_A, same->thread, "writes");
	return finish(ordering, true);
}

/* A write that A's read got its value from, or if A never read, any write of A's; which in B had
 * not been made by then. */
static const struct memory_access *find_missing(const struct ordering *ordering)
{
	const struct cell *cell = ordering->cell, *in_a = ordering->in_a;
	const size_t count = in_a->handovers.count ?: in_a->writers.count;

	for (size_t i = count; i-- && !is_usual(ordering, false);) {
		const struct memory_access *write = in_a->handovers.count
							    ? &in_a->handovers.items[i].write
							    : &in_a->writers.items[i];
		const struct memory_access *made = find_writer(cell, write->moment.pc);
		const char *thread = twin_of(ordering, *write);

		if (thread && thread != cell->use.thread &&
		    (!made || moment_compare(made->moment, cell->use.moment) > 0))
			return write;
	}
	return NULL;
}

/* A thread that has ended, or waits for others, may have left the write out for some reason. */
static bool take_late_write(const struct ordering *ordering)
{
	const struct cell *cell = ordering->cell;
	const struct memory_access *write = find_missing(ordering);
	const char *writer = write ? twin_of(ordering, *write) : NULL;
	const struct thread_turn *halt =
		writer ? turn_before(&ordering->ancestry->turns, writer, cell->use.moment) : NULL;
	const struct memory_access *made = write ? find_writer(cell, write->moment.pc) : NULL;

	if (!write || (halt && halt->end == TURN_FINISHED && !made) ||
	    !is_made_in(ordering->in_a, cell->source))
		return false;
	if (halt)
		tell_halt(ordering, halt);
	tell(ordering, cell->use, DEED_READS);
	if (made) {
		tell(ordering, *made, DEED_WRITES);
	} else {
		tell_write_of_a(ordering, *write, "not yet");
		tell_order(ordering->race, SIDE_B, writer, "has not written yet");
	}
	tell_order(ordering->race, SIDE_A, write->thread, "writes");
	tell_order(ordering->race, SIDE_A, cell->use.thread, "reads");
	if (!halt && !made)
		vec_push(&ordering->race->threads, xstrdup(writer));
	return finish(ordering, made || !halt || halt->end == TURN_INTERRUPTED);
}

/* Both runs have the same threads make the same writes, and another is the last. */
static bool take_last_write(const struct ordering *ordering)
{
	const struct cell *cell = ordering->cell;

	if (!cell->source.thread || !cell->is_source_blind ||
	    ordering->in_a->handovers.count != 1 || is_usual(ordering, true))
		return false;

	const struct handover *usual = ordering->in_a->handovers.items;
	const struct memory_access *overwritten = NULL, *first_in_a = NULL;

	vec_each(writer, &cell->writers)
		if (writer->moment.pc == usual->write.moment.pc &&
		    writer->thread == twin_of(ordering, usual->write))
			overwritten = writer;
	vec_each(writer, &ordering->in_a->writers)
		if (writer->moment.pc == cell->source.moment.pc &&
		    twin_of(ordering, *writer) == cell->source.thread)
			first_in_a = writer;
	if (!overwritten || !first_in_a || overwritten->thread == cell->source.thread ||
	    moment_compare(overwritten->moment, cell->source.moment) > 0)
		return false;
	tell(ordering, *overwritten, DEED_WRITES);
	tell(ordering, cell->source, DEED_WRITES);
	tell(ordering, cell->use, DEED_READS);
	tell_order(ordering->race, SIDE_A, first_in_a->thread, "writes");
	tell_order(ordering->race, SIDE_A, usual->write.thread, "writes");
	tell_order(ordering->race, SIDE_A, usual->read.thread, "reads");
	return finish(ordering, true);
}

/* The instructions are the interpreter's, so A cannot be compared. A value that another thread
 * sets only after the failure has come too late; one that it changed while the failing call was
 * held up, too early. */
static bool take_python(const struct ordering *ordering)
{
	const struct cell *cell = ordering->cell;
	const struct ancestry *ancestry = ordering->ancestry;
	const bool is_at_failure = ancestry->sign->kind == SIGN_FAILURE &&
				   !moment_compare(cell->use.moment, ancestry->start);

	if (!is_source_foreign(cell) && cell->later_write.thread) {
		tell(ordering, cell->use, DEED_READS);
		tell(ordering, cell->later_write, DEED_WRITES);
		return finish(ordering, is_at_failure);
	}

	const struct thread_turn *halt =
		turn_before(&ancestry->turns, cell->use.thread, cell->source.moment);
	const struct thread_turn *writer =
		turn_before(&ancestry->turns, cell->source.thread, cell->use.moment);

	if (!is_source_foreign(cell) || !halt || !writer ||
	    (cell->use.thread == ancestry->turns.items->thread && writer->end == TURN_FINISHED))
		return false;
	tell_halt(ordering, halt);
	tell(ordering, cell->source, DEED_WRITES);
	tell(ordering, cell->use, DEED_READS);
	return finish(ordering,
		      is_at_failure && halt == turn_before(&ancestry->turns, cell->use.thread,
							   cell->use.moment));
}

/* Cells at the same places, with no history, whose use is any run of the same instruction. */
static cell_list blank_cells(const cell_list *cells)
{
	cell_list blank = { 0 };

	vec_each(cell, cells)
		vec_push(&blank, (struct cell){ cell->address, cell->size,
						.use.moment.pc = cell->use.moment.pc });
	return blank;
}

static bool compare_cells(const struct ancestry *ancestry, const cell_list *in_a, struct race *race)
{
	for (size_t i = 0; i < in_a->count; i++) {
		const struct ordering ordering = { ancestry, &ancestry->cells.items[i],
						   &in_a->items[i], race };

		if (ordering.cell->use.thread && is_comparable(&ordering) &&
		    (take_early_write(&ordering) || take_late_write(&ordering) ||
		     take_last_write(&ordering)))
			return true;
	}
	return false;
}

static bool compare_with_a(const struct ancestry *ancestry, const struct census_image *twin,
			   struct race *race)
{
	struct run *run = &ancestry->pair->runs[SIDE_A];
	turn_list turns = turns_read(run, twin);
	cell_list same = blank_cells(&ancestry->cells), moved = { 0 };

	history_take(run, &turns, &same);

	bool is_found = compare_cells(ancestry, &same, race);

	if (!is_found && cells_relocate(run, &turns, &same)) {
		moved = blank_cells(&same);
		history_take(run, &turns, &moved);
		is_found = compare_cells(ancestry, &moved, race);
	}
	cells_free(&same);
	cells_free(&moved);
	vec_free(&turns);
	return is_found;
}

bool find_wrong_order(const struct ancestry *ancestry, struct race *race)
{
	if (!ancestry->cells.count)
		return false;
	if (!ancestry->cells.items->name) {
		const struct census_image *twin =
			pair_twin(ancestry->pair, SIDE_B, ancestry->image->number);

		return twin && compare_with_a(ancestry, twin, race);
	}
	vec_each(cell, &ancestry->cells)
		if (cell->use.thread &&
		    take_python(&(struct ordering){ ancestry, cell, NULL, race }))
			return true;
	return false;
}

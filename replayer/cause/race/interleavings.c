/* Finds a write that fell between another thread's read of a cell and its next use of it. */
#include "replayer/cause/race/private.h"

enum {
	TRIALS_MAX = 6 /* for each cell */
};

bool interleaving_find_gap(struct interleaving *found)
{
	const struct burst *first = found->cell->bursts.items;

	found->intruder = NULL;
	for (found->before = found->after; found->before-- != first;) {
		if (found->before->thread == found->after->thread)
			return found->intruder && found->before->last_read.pc;
		if (!found->intruder && (found->before->last_write.pc || !found->before->thread))
			found->intruder = found->before;
	}
	return false;
}

void interleaving_tell_use(struct race *race, struct run *run, const struct interleaving *found)
{
	if (found->after->first_read.pc)
		tell_deed(race, run, found->cell, found->after->first_read, DEED_READS);
	if (found->after->first_write.pc)
		tell_deed(race, run, found->cell, found->after->first_write, DEED_WRITES);
}

static void tell_gap(struct race *race, const struct ancestry *ancestry,
		     const struct interleaving *found)
{
	tell_deed(race, ancestry->run, found->cell, found->before->last_read, DEED_READS);
	tell_deed(race, ancestry->run, found->cell, found->intruder->last_write, DEED_WRITES);
	interleaving_tell_use(race, ancestry->run, found);
	tell_title(race, "threads", NULL);
}

/* Python's heap may have held something else there when it was read. So the line that read must
 * have a word of the cell's name. */
static bool is_read_by_name(struct run *run, const struct interleaving *found)
{
	struct flow_site site = { 0 };
	bool is_named = !found->cell->name ||
			(site_at(&run->flow, found->before->last_read, &site) && !site.text);
	AUTO_FREE char *words = xstrdup(found->cell->name ?: "");

	for (char *rest = words, *word; site.text && (word = strsep(&rest, ".[]\"'"));)
		is_named |= *word && strstr(site.text, word);
	site_deinit(&site);
	return is_named;
}

/* The write was made from the read, as far as the ancestry shows. */
static bool is_update(const struct ancestry *ancestry, const struct interleaving *found)
{
	const struct moment read = found->before->last_read, write = found->after->first_write;

	if (found->after->ends_update)
		return ancestry_passes(ancestry, write) ||
		       ancestry_may_reach(ancestry, found->cell, write);
	if (found->cell->name)
		return !found->cell->container && moment_compare(write, ancestry->start) < 0 &&
		       is_read_by_name(ancestry->run, found);
	return ancestry_passes(ancestry, write)
		       ? ancestry_passes(ancestry, read) ||
				 ancestry_may_reach(ancestry, found->cell, read)
		       : ancestry_may_reach(ancestry, found->cell, write);
}

/* Of several it takes the latest, whose loss is the least likely to have been made good. */
bool find_lost_update(const struct ancestry *ancestry, struct race *race)
{
	vec_each(cell, &ancestry->cells)
		for (size_t i = cell->bursts.count; i--;) {
			struct interleaving found = { cell, .after = &cell->bursts.items[i] };

			if (found.after->first_read.pc || !interleaving_find_gap(&found) ||
			    !is_update(ancestry, &found))
				continue;
			tell_gap(race, ancestry, &found);
			race->is_traced = true;
			return true;
		}
	return false;
}

/* A line that looks again, as a loop around a wait does, has no stale knowledge. */
bool interleaving_is_stale_check(struct run *run, const struct interleaving *found)
{
	const struct moment read = found->before->last_read;
	const struct moment use =
		found->after->first_read.pc ? found->after->first_read : found->after->first_write;
	struct flow_site check = { 0 }, act = { 0 };
	const bool is_stale =
		is_read_by_name(run, found) &&
		trial_goes_another_way(run, found->cell, read, use) &&
		site_at(&run->flow, read, &check) && site_at(&run->flow, use, &act) &&
		!(check.src && found->after->first_read.pc && site_equals(&check, &act));

	site_deinit(&check);
	site_deinit(&act);
	return is_stale;
}

/* A thread that comes back to the same instruction has only looked again. */
static bool may_be_stale(const struct ancestry *ancestry, const struct interleaving *found)
{
	const struct burst *after = found->after;
	const struct moment read = found->before->last_read;

	if (found->cell->name)
		return moment_compare(found->intruder->last_write, ancestry->start) < 0;
	return read.pc != after->first_read.pc &&
	       (ancestry_passes(ancestry, read) || ancestry_passes(ancestry, after->first_read) ||
		ancestry_passes(ancestry, after->first_write));
}

bool find_stale_check(const struct ancestry *ancestry, struct race *race)
{
	vec_each(cell, &ancestry->cells)
		for (size_t i = cell->bursts.count, trials = 0; i-- && trials < TRIALS_MAX;) {
			struct interleaving found = { cell, .after = &cell->bursts.items[i] };

			if (!interleaving_find_gap(&found) || !may_be_stale(ancestry, &found))
				continue;
			trials++;
			if (!interleaving_is_stale_check(ancestry->run, &found))
				continue;
			tell_gap(race, ancestry, &found);
			race->is_traced = true;
			return true;
		}
	return false;
}

/* Describes branches, and finds the one at which two runs part. */
#include "replayer/cause/calls/closeup/probe_branches.h"

#include "common/base/macros.h"
#include "replayer/build/source/values.h"
#include "replayer/state/native/scalars.h"

#include <inttypes.h>
#include <string.h>

void branches_clear(struct branch_ring *ring, bool has_lost_start)
{
	ring->count = 0;
	ring->has_lost_start = has_lost_start;
}

void branches_add(struct branch_ring *ring, uint64_t from, uint64_t to)
{
	const size_t at = ring->count++ % PROBE_BRANCHES_MAX;

	ring->items[at].from = from;
	ring->items[at].to = to;
}

static char *name_of(const struct code_space *space, uint64_t address)
{
	const struct code_area *area = space_area_at(space, GUEST(address));
	char *name = scalar_code_name(space, address);

	if (name)
		return name;
	if (area && area->origin)
		return xstrdup(module_name_at(area->origin->module, address - area->bias));
	return xasprintf("%#" PRIx64, address);
}

static struct probe_branch describe(const struct code_space *space, uint64_t from, uint64_t to)
{
	const struct code_area *area = space_area_at(space, GUEST(from));
	struct probe_branch branch = { .place = name_of(space, from) };
	struct listing listing = { 0 };

	if (area && area->origin) {
		struct module *module = area->origin->module;

		branch.module = xstrdup(module_name(module));
		branch.source = module_line_at(module, from - area->bias);
		module_list_code(module, from - area->bias, &listing);
		for (size_t i = 0; i < listing.count; i++)
			vec_push(&branch.code, listing.lines[i]);
	}
	if (area && listing.is_conditional) {
		branch.way = xstrdup(to - area->bias == listing.end ? "not taken" : "taken");
	} else {
		AUTO_FREE char *target = name_of(space, to);

		branch.way = xasprintf("to %s", target);
	}
	return branch;
}

struct probe_branches branches_describe(const struct branch_ring *ring,
					const struct code_space *space)
{
	struct probe_branches branches = { .has_lost_start = ring->has_lost_start ||
							     ring->count > PROBE_BRANCHES_MAX };

	for (uint64_t i = ring->count - MIN(ring->count, PROBE_BRANCHES_MAX); i < ring->count; i++)
		vec_push(&branches, describe(space, ring->items[i % PROBE_BRANCHES_MAX].from,
					     ring->items[i % PROBE_BRANCHES_MAX].to));
	return branches;
}

void branches_free(struct probe_branches *branches)
{
	vec_each(branch, branches) {
		free(branch->module);
		free(branch->place);
		free(branch->source);
		free(branch->way);
		vec_each(line, &branch->code)
			free(*line);
		vec_free(&branch->code);
	}
	vec_free(branches);
}

static bool is_same_branch(const struct probe_branch *a, const struct probe_branch *b)
{
	return strcmp(a->place, b->place) == 0;
}

static bool part_from_start(const struct probe_branches *a, const struct probe_branches *b,
			    struct probe_parting *parting)
{
	for (size_t i = 0;
	     i < MIN(a->count, b->count) && is_same_branch(&a->items[i], &b->items[i]); i++) {
		if (strcmp(a->items[i].way, b->items[i].way) != 0) {
			*parting = (struct probe_parting){ &a->items[i], &b->items[i] };
			return true;
		}
	}
	return false;
}

static const struct probe_branch *last_at(const struct probe_branches *branches,
					  const struct probe_branch *wanted)
{
	for (size_t i = branches->count; i-- > 0;)
		if (is_same_branch(&branches->items[i], wanted))
			return &branches->items[i];
	return NULL;
}

/* Lists that have lost their starts cannot be laid side by side, so only the last time that each
 * branch ran is compared. */
static bool part_from_end(const struct probe_branches *a, const struct probe_branches *b,
			  struct probe_parting *parting)
{
	for (size_t i = a->count; i-- > 0;) {
		const struct probe_branch *own = &a->items[i], *other = last_at(b, own);

		if (other && last_at(a, own) == own && strcmp(own->way, other->way) != 0) {
			*parting = (struct probe_parting){ own, other };
			return true;
		}
	}
	return false;
}

static bool lists_part(const struct probe_branches *a, const struct probe_branches *b,
		       struct probe_parting *parting)
{
	if (!a->has_lost_start && !b->has_lost_start)
		return part_from_start(a, b, parting);
	return part_from_end(a, b, parting);
}

bool probes_part(const struct probe *a, const struct probe *b, struct probe_parting *parting)
{
	if (lists_part(&a->branches, &b->branches, parting))
		return true;
	for (size_t back = 1; back <= MIN(a->finished.count, b->finished.count); back++)
		if (lists_part(&a->finished.items[a->finished.count - back].branches,
			       &b->finished.items[b->finished.count - back].branches, parting))
			return true;
	return false;
}

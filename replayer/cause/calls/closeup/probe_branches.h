/* The last branches of a call, kept as addresses until they are described. */
#pragma once

#include "common/translate/space.h"
#include "replayer/cause/calls/closeup/probe.h"

struct branch_ring {
	struct {
		uint64_t from, to;
	} items[PROBE_BRANCHES_MAX];
	uint64_t count;	     /* ever added */
	bool has_lost_start; /* some were taken before those */
};

void branches_clear(struct branch_ring *ring, bool has_lost_start);
void branches_add(struct branch_ring *ring, uint64_t from, uint64_t to);
struct probe_branches branches_describe(const struct branch_ring *ring,
					const struct code_space *space);
void branches_free(struct probe_branches *branches);

/* Finds the block of a profile that a site's event stands for. */
#pragma once

#include "replayer/profile/profile.h"

/* All zeros is an empty one. */
struct block_sites {
	struct map blocks;	/* by cache and site */
	VEC(uint64_t) expiries; /* by block: when its name may change, or 0 for never */
};

/* Adds the block to the profile if it is new, or has a new name. 0 for a site of another kind. */
block_id sites_block(struct block_sites *sites, struct profile *profile, struct replay_view *view,
		     uint32_t site);
void sites_deinit(struct block_sites *sites);

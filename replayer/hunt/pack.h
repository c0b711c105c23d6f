/* The attempts that are under way, and waiting for one of them or for Ctrl-C. */
#pragma once

#include "replayer/hunt/attempt.h"

struct pack {
	const struct quarry *quarry;
	VEC(struct attempt) running; /* oldest first */
	int signals;		     /* a signalfd */
	sigset_t inherited_mask;
	int interruption; /* the signal that asked the hunt to end, or 0 */
	struct failure failure;
};

/* Until pack_deinit, the signals that end a program only set `interruption`. */
void pack_init(struct pack *pack, const struct quarry *quarry);
void pack_deinit(struct pack *pack);

/* Takes over an attempt that is ready for attempt_start, and starts it or sets `failure`. */
void pack_start(struct pack *pack, struct attempt attempt);

/* Waits for a moment. If an attempt has been judged, it returns true, and the caller owns that. */
bool pack_wait(struct pack *pack, struct attempt *ended);

/* Drops the attempts that are under way, with their processes and traces. */
void pack_cancel(struct pack *pack);

static inline bool pack_must_stop(const struct pack *pack)
{
	return pack->interruption || failure_is_set(&pack->failure);
}

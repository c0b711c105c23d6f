/* How a hunt's runs have ended so far, and telling the user about it on standard error. */
#pragma once

#include "replayer/hunt/attempt.h"

#include <time.h>

struct ending_count {
	char *ending;
	uint64_t count;
};

struct tally {
	VEC(struct ending_count) endings; /* in the order of their first runs */
	VEC(char *) warnings;		  /* the recorder's, which have been passed on */
	uint64_t runs;
	time_t last_ended, line_due; /* seconds on the monotonic clock */
	time_t longest;		     /* of the times between two runs' ends */
	bool has_mentioned_hang;
};

void tally_init(struct tally *tally);
void tally_deinit(struct tally *tally);

/* Counts an attempt that has been judged. */
void tally_add(struct tally *tally, const struct attempt *attempt);

/* Such as "97 passed, 3 exited with 1". The caller frees it. */
char *tally_text(const struct tally *tally);

/* Shows progress: one line that changes on a terminal, and otherwise a line now and then. */
void tally_show(struct tally *tally, const char *stage);

/* Says once that a run seems to hang, if it takes far longer than the others did. */
void tally_mention_hang(struct tally *tally, uint64_t number);

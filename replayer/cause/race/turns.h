/* Which thread of an image ran when, from its records alone. */
#pragma once

#include "replayer/cause/pair.h"

enum turn_end {
	TURN_INTERRUPTED, /* its quantum was over, or it slept or made some other call */
	TURN_BLOCKED,	  /* on a futex: it waits for another thread */
	TURN_FINISHED,	  /* the thread has ended */
};

struct thread_turn {
	struct moment start; /* at or before its first instruction */
	struct moment stop;  /* where the thread stayed afterwards */
	const char *thread;  /* the census's own string, so its address stands for the thread */
	enum turn_end end;
};

/* In order. */
typedef VEC(struct thread_turn) turn_list;

/* The caller frees the list, which is never empty. */
turn_list turns_read(const struct run *run, const struct census_image *image);

const struct thread_turn *turn_at(const turn_list *turns, struct moment moment);

/* The thread's last turn that was over before the moment's own began, or NULL. */
const struct thread_turn *turn_before(const turn_list *turns, const char *thread,
				      struct moment moment);

/* Children of vfork do not count. */
bool image_has_threads(const struct census_image *image);

/* What the processes of a run did to files, and which of it had no order. It replays nothing. */
#pragma once

#include "replayer/cause/pair.h"

enum {
	FILE_TEXT_MAX = 20
};

struct file_call {
	struct moment moment;
	const char *path;	  /* it lasts as long as the run's inputs */
	const char *verb;	  /* "reads", "creates" */
	int error;		  /* or 0 */
	bool changes;		  /* the file, or that it exists */
	bool is_read;		  /* the first after an open */
	uint64_t outcome;	  /* a hash of what the process learnt by it, or 0 */
	char text[FILE_TEXT_MAX]; /* the beginning of what it read */
};

/* When an image began and was waited for, by moments of its parent. */
struct life {
	struct moment born, reaped;
};

struct file_calls {
	const census *images;
	VEC(struct file_call) calls; /* image by image */
	struct life *lives;	     /* as the images */
};

void file_calls_init(struct file_calls *calls, const struct run *run);
void file_calls_deinit(struct file_calls *calls);

/* Whether forks, execs and waits show that one moment came before another. */
bool file_calls_precede(const struct file_calls *calls, struct moment first, struct moment second);

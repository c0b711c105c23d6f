/* One run of a hunt: a `calltrace record` that is started, listened to and judged. */
#pragma once

#include "common/base/failure.h"
#include "common/trace/manifest.h"
#include "replayer/hunt/folder.h"
#include "replayer/hunt/printed.h"

#include <signal.h>

/* What is the same for all runs. */
struct quarry {
	char **command;
	const char *timeout;	/* as the user wrote it, or NULL */
	const regex_t *fail_on; /* or NULL */
};

/* What is varied. */
struct variation {
	uint64_t seed;
	uint64_t schedule; /* 0 for plain recording */
};

enum {
	ATTEMPT_STREAMS = 2
};

struct attempt {
	uint64_t number;
	struct variation variation;
	char *trace;
	pid_t recorder;
	struct printed streams[ATTEMPT_STREAMS]; /* standard output and error */

	/* These are set when it is judged. */
	struct manifest manifest;
	enum outcome outcome;
	char *ending; /* such as "exited with 1"; equal for runs that ended alike */
};

/* Starts the recorder of an attempt that has its number, variation and trace. It gets a session of
 * its own, so that signals meant for the hunt and for the program stay apart, and the signal mask
 * `mask`. Returns false if it cannot. Either way the attempt is to be deinitialised. */
bool attempt_start(struct attempt *attempt, const struct quarry *quarry, const sigset_t *mask,
		   struct failure *failure);

/* Also removes the trace, unless it has been moved. The recorder must be gone. */
void attempt_deinit(struct attempt *attempt);

/* The recorder has ended with this wait status. Returns false if it did not record the run. */
bool attempt_judge(struct attempt *attempt, const struct quarry *quarry, int status,
		   struct failure *failure);

/* Kills the recorder with all that it records, and waits for the recorder. */
void attempt_cancel(struct attempt *attempt);

/* The line for a shell that records such a run. The caller frees it. */
char *attempt_command_line(const struct quarry *quarry, struct variation variation);

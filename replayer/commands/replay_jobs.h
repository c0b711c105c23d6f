/* Replays each stretch between two checkpoints on its own, several at once. */
#pragma once

#include "common/trace/output_order.h"
#include "replayer/replay/replay.h"

/* Gives the program's output to `emit` once all are done. Ends the program if any stretch fails. */
enum replay_status jobs_replay(const char *path, unsigned jobs, bool verifies, output_fn *emit);

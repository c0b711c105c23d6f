/* What an image's JIT logged. Its streams are read ahead of the replay, at the first question. */
#pragma once

#include "common/symbols/jit_map.h"
#include "replayer/replay/replay.h"

/* All of the image's own entries, whatever the window. They last until the image ends. */
const struct jit_map *jit_logs_map(struct replay_view *view);

/* How far the observer has been told of the image. */
uint64_t jit_logs_time(struct replay_view *view);

/* A process that the image descends from by forks, and that the window leaves out. */
struct jit_ancestor {
	const struct jit_map *map; /* NULL past the last */
	uint64_t when;		   /* of its fork */
};

/* The nearest is number 0. It lasts until the image ends. */
struct jit_ancestor jit_logs_ancestor(struct replay_view *view, size_t number);

/* The name that an address has now. A fork has its parent's names too. */
struct jit_name jit_logs_name(struct replay_view *view, uint64_t address);

struct jit_logs;

/* Takes NULL too. */
void jit_logs_destroy(struct jit_logs *logs);

/* Runs a replay forward, and tells of each block of instructions with its moment. */
#pragma once

#include "common/x86/classify.h"
#include "replayer/replay/replay.h"

struct module;

struct passed_block {
	uint32_t id;	      /* the same at each pass; they count up from 0 */
	struct moment moment; /* of its first instruction */
	uint64_t last_pc, after;
	enum insn_class last_class;
	struct module *module; /* or NULL */
	uint64_t bias;
	uint64_t slot;	 /* of the return address, if it has called or returned; else 0 */
	uint64_t thread; /* a thread_key */
};

uint64_t thread_key(const char *name);

/* Goes on to the tick `end`, or until the image ends or `visit` returns false; the replay may then
 * be further than it has told. Returns false on failure. */
bool flow_run_blocks(struct replay *replay, uint64_t end,
		     bool (*visit)(void *context, const struct passed_block *block), void *context);

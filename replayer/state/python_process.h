/* The interpreter in a stopped process, and a reader of its memory. */
#pragma once

#include "common/python/collector.h"
#include "common/python/frames.h"
#include "common/translate/space.h"
#include "replayer/state/peek.h"

struct python_process {
	struct python_reader reader;
	const struct python_interpreter *interpreter;
	struct module *module;
	uint64_t bias;
};

/* Returns false if the process has no interpreter. `peek` must outlive the result. */
bool python_process_find(struct python_process *python, struct peek *peek,
			 const struct code_space *space);

/* The result points into `python`. */
struct python_collector python_process_collector(const struct python_process *python);

/* The address may be anything. */
bool python_is_code(const struct python_process *python, uint64_t object);

/* A string object as UTF-8, which the caller frees. */
char *python_process_text(const struct python_process *python, uint64_t object);

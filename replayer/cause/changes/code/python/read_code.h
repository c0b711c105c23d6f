/* Reads a code object of a stopped process into an outline. */
#pragma once

#include "replayer/cause/changes/code/outline.h"
#include "replayer/cause/changes/code/python/opcodes.h"
#include "replayer/state/python_process.h"

/* Adds the lines to an outline that has its `path`. False if an instruction is not known. */
bool python_read_outline(const struct python_process *python,
			 const struct opcode opcodes[OPCODE_COUNT], uint64_t code,
			 struct outline *outline);

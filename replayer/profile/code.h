/* Steps through the instructions of a block. */
#pragma once

#include "common/x86/disasm.h"
#include "replayer/profile/blocks.h"

/* The block's bytes, for disasm_next. */
static inline struct cursor code_of(const struct counted_block *block)
{
	const size_t size = block->end - block->start;
	const void *bytes =
		block->module ? module_bytes(block->module, block->start, size) : block->bytes;

	return (struct cursor){ .at = bytes, .left = bytes ? size : 0, .address = block->start };
}

/* Decodes one into `disasm->insn`. False at the end, or at one that capstone does not know. */
static inline bool code_next(struct disasm *disasm, struct cursor *code)
{
	return disasm_next(disasm, code).kind != OP_INVALID;
}

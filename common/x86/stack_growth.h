/* What an instruction does to the stack, for following a function from its call to its return. */
#pragma once

#include "common/x86/classify.h"

/* True only if the instruction is sure to write no memory, unless by a push, and to lower rsp by a
 * fixed number of bytes. That number, mostly 0, goes in `growth`. */
bool insn_stack_growth(const struct guest_insn *insn, int32_t *growth);

/* What a file says of the slots that its PLT jumps through. The units are files' own. */
#pragma once

#include "common/translate/unit.h"
#include "common/x86/classify.h"

/* For the jump of a stub: the function of the file's own that it will lead to, unless another file
 * takes that name over. For any other instruction, 0. The slot is within 2 GiB of the function. */
uint64_t bindings_guess(struct unit *unit, const struct guest_insn *jump);

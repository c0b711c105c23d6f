/* What a file says of the slots that its PLT jumps through. The units are files' own. */
#pragma once

#include "common/translate/unit.h"

/* Whether the loader binds this slot as a PLT's. Lazy binding changes the flags, so nothing that
 * such a slot leads to can read them. */
bool bindings_have_slot(struct unit *unit, uint64_t slot);

/* The function of the file's own that the slot will hold unless another file takes that name over;
 * or 0. */
uint64_t bindings_guess(struct unit *unit, uint64_t slot);

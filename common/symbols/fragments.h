/* Telling the parts that a compiler split off from whole functions, with no symbols to go by. */
#pragma once

#include "common/symbols/unwind.h"
#include "common/x86/disasm.h"

/* Whether an unwind entry covers a fragment. If so, `*parent` is an address in the code that it was
 * split from, or its own start if that is unknown. */
bool fragment_recognise(struct unwind *unwind, struct disasm *disasm,
			const struct unwind_entry *entry, uint64_t *parent);

/* The code through which translated code enters the runtime. */
#pragma once

#include "common/translate/emit.h"

/* What is in the spill slots already. */
enum spilled {
	SPILLED_NOTHING,
	SPILLED_RCX,
	SPILLED_BOTH, /* and r11 holds pc */
};

/* Saves rcx and r11 in their spill slots. */
void emit_spill_both(struct unit *out);

/* Enters the runtime with this as the program's pc, and does not come back. */
void emit_exit(struct unit *out, enum runtime_entry entry, uint64_t pc);

/* Likewise, but comes back to whatever is emitted next. */
void emit_visit(struct unit *out, enum runtime_entry entry, uint64_t pc);

/* Likewise, but the caller says where it comes back, by patching the reference that is returned. */
uint32_t emit_open_visit(struct unit *out, enum runtime_entry entry, uint64_t pc,
			 enum spilled spilled);

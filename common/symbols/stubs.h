/* Code that calls pass through: the PLT, and retpoline thunks. */
#pragma once

#include "common/symbols/address_list.h"
#include "common/x86/disasm.h"

bool stub_is_section(const char *name);
bool stub_is_symbol(const char *name);

/* The end of the thunk, or of the run of PLT entries, that starts at the cursor; 0 if none does. */
uint64_t stub_thunk_end(struct disasm *disasm, struct cursor code);
uint64_t stub_plt_end(struct disasm *disasm, struct cursor code);

/* Adds the start of each one in the code to a list, with its end as the value. */
void stub_find_thunks(struct disasm *disasm, struct cursor code, address_list *found);
void stub_find_plts(struct disasm *disasm, struct cursor code, address_list *found);

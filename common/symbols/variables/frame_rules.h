/* What the unwind tables say of one address: where the frame begins, and what it has saved. */
#pragma once

#include "common/symbols/variables/catalog.h"

/* Registers, as DWARF numbers them. */
enum {
	DWARF_RBP = 6,
	DWARF_RSP = 7,
	DWARF_RETURN_ADDRESS = 16,
	DWARF_XMM0 = 17,
	DWARF_ST0 = 33,
	DWARF_NO_REGISTER = 255,
};

/* The canonical frame address (CFA) is the stack pointer before the call. */
struct frame_rules {
	Dwarf_Frame *frame; /* for libdw */
	struct expression cfa;
	unsigned base; /* if the CFA is a register plus `offset`; else DWARF_NO_REGISTER */
	int64_t offset;
};

/* Never NULL. With no tables there, `frame` is NULL and the expression is empty. */
const struct frame_rules *frame_rules_at(struct catalog *catalog, uint64_t address);

/* The same, without keeping it: the caller frees `frame`. `*end` is where the rules next change. */
struct frame_rules frame_rules_read(struct catalog *catalog, uint64_t address, uint64_t *end);

/* The entries of .eh_frame: the code that each covers, and the stack at its first instruction. */
#pragma once

#include "common/symbols/elf_file.h"

struct unwind {
	const struct elf_file *elf;
	bool located;
	struct cursor frames; /* .eh_frame */
	struct cursor table;  /* the pairs of .eh_frame_hdr, if it has any */
	address_list
		listed; /* without them, the same made here: a start, and its entry's address */
};

struct unwind_entry {
	struct span code;
	uint64_t address;	/* of the entry itself */
	uint64_t common;	/* the offset of its CIE */
	struct cursor rules[2]; /* the CIE's instructions, then its own */
	bool signal_frame;
};

/* What the stack holds where an entry's code starts. */
enum start_frame {
	START_CALLED,	 /* a return address alone, as after a call */
	START_TWO_WORDS, /* two words above that, and no saved register */
	START_MID_FRAME, /* any other frame that earlier code has built */
	START_OUTERMOST, /* no return address: the start of a thread */
};

/* Reads nothing yet. */
void unwind_init(struct unwind *unwind, const struct elf_file *elf);
void unwind_deinit(struct unwind *unwind);

/* Finds the entry that covers an address. Cuts the window to where the answer stays the same,
 * whether it is yes or no. */
bool unwind_entry_at(struct unwind *unwind, uint64_t address, struct span *window,
		     struct unwind_entry *entry);

/* Finds the entry that is stored just before this one. */
bool unwind_previous(struct unwind *unwind, const struct unwind_entry *entry,
		     struct unwind_entry *previous);

enum start_frame unwind_start_frame(const struct unwind *unwind, const struct unwind_entry *entry);

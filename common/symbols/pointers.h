/* The pointers that a file holds once the loader has relocated it. */
#pragma once

#include "common/symbols/symtab.h"

struct pointers {
	struct symtab *symtab;
	bool indexed;
	address_list
		relocated; /* the value is what the relocation stores, or 0 if that is unknown */
};

/* Reads nothing yet. */
void pointers_init(struct pointers *pointers, struct symtab *symtab);
void pointers_deinit(struct pointers *pointers);

/* The pointer at an address, with no load bias; 0 if it depends on another file or on the run. */
uint64_t pointers_read(struct pointers *pointers, uint64_t address);

/* What one relocation stores, on the same terms. */
uint64_t pointers_value_of(struct pointers *pointers, const Elf64_Rela *relocation);

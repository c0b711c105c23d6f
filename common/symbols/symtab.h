/* The symbols of an ELF file, from .dynsym and .symtab together, and the choice among aliases. */
#pragma once

#include "common/base/map.h"
#include "common/symbols/elf_file.h"

enum symbol_table_kind {
	TABLE_DYNAMIC,
	TABLE_FULL,
	TABLE_GO, /* made from Go's own table, if there is no full one */
	TABLE_KINDS,
};

struct symbol_table {
	const uint8_t *entries;
	size_t count;
	struct strings names;
};

struct symtab {
	const struct elf_file *elf;
	bool located, indexed;
	struct symbol_table tables[TABLE_KINDS];
	address_list code;   /* each symbol in code; the value is its id */
	address_list bodies; /* where the sized symbol in force changes; the value is its address */
	address_list ifuncs; /* each ifunc's resolver; the value is the ifunc's id */
	struct map best;     /* at an address with several names, the id of the best, plus 1 */

	/* Made when a namesake is first asked for. */
	address_list by_name; /* a hash of the name of each symbol in code; the value is its id */
	address_list files;   /* the ids at which the symbols of another source file begin */
};

struct symbol {
	uint64_t id; /* counts through all the tables */
	const char *name;
	uint64_t address, size;
	uint8_t type; /* STT_FUNC and so on */
	bool defined, local, exported;
};

/* Reads nothing yet. */
void symtab_init(struct symtab *symtab, const struct elf_file *elf);
void symtab_deinit(struct symtab *symtab);

/* The symbol with an id; false past the last. The ids of .dynsym are its own indices. */
bool symtab_get(struct symtab *symtab, uint64_t id, struct symbol *symbol);

/* Whether the table names any code. */
bool symtab_names_code(struct symtab *symtab, enum symbol_table_kind kind);

/* The address of the defined symbol with this name, or 0. */
uint64_t symtab_address_of(struct symtab *symtab, const char *name);

/* Likewise, from .dynsym alone. */
uint64_t symtab_export(struct symtab *symtab, const char *name);

/* Steps `*id`, which starts as 0, past the next symbol that .dynsym defines. False at the end. */
bool symtab_next_export(struct symtab *symtab, uint64_t *id, struct symbol *symbol);

/* The address of the function that the first `length` bytes of a symbol's name refer to: the one of
 * the same source file, or else the global one. 0 if there is none. */
uint64_t symtab_namesake(struct symtab *symtab, const struct symbol *symbol, size_t length);

/* Finds the sized symbol that covers an address; the innermost, if they nest. Cuts the window to
 * where the answer stays the same, whether it is yes or no. */
bool symtab_body_at(struct symtab *symtab, uint64_t address, struct span *window, uint64_t *start);

/* The best of the names for the code at exactly this address. Never an ifunc, whose symbol has its
 * resolver's address. */
bool symtab_best_at(struct symtab *symtab, uint64_t address, struct symbol *best);

/* The members of the same names, sorted by address. */
const address_list *symtab_code(struct symtab *symtab);
const address_list *symtab_ifuncs(struct symtab *symtab);

/* Whether `a` is a better name than `b` for the same code. */
bool symbol_is_better(const struct symbol *a, const struct symbol *b);

/* The length of a name without its version, as in "memcpy@GLIBC_2.2.5". */
size_t symbol_name_length(const char *name);

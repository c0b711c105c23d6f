/* .dynsym, found as the loader finds it: through its hash table, with no section headers. */
#pragma once

#include "common/symbols/symtab.h"

/* The table points into the ELF file. It is empty if the file has none. */
struct symbol_table dynsym_locate(const struct elf_file *elf);

/* The ids among which a name is, if anywhere: its hash chain, or else all `count` symbols. In a
 * damaged file they may run past the table. */
struct span dynsym_candidates(const struct elf_file *elf, size_t count, const char *name);

/* The table of functions that Go's runtime needs, and that stripping therefore leaves. */
#pragma once

#include "common/symbols/symtab.h"

/* Its functions as ELF symbols, whose entries the caller frees. Empty if there is no such table. */
struct symbol_table go_table_read(const struct image *image);

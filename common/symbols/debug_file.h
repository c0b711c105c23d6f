/* The file that holds the symbols and DWARF that were stripped from another. */
#pragma once

#include "common/symbols/elf_file.h"

enum debug_origin {
	DEBUG_NONE,
	DEBUG_SEPARATE, /* a file of this machine, which may have come from debuginfod */
	DEBUG_EMBEDDED, /* .gnu_debugdata */
};

/* All zeros is no file, whose ELF file is empty. */
struct debug_file {
	enum debug_origin origin;
	struct elf_file elf;
	char *path; /* NULL unless it is separate */
};

/* Looks for the debug file of `stripped`, which was at `path` when it was recorded. */
void debug_file_find(struct debug_file *file, const struct elf_file *stripped, const char *path);
void debug_file_deinit(struct debug_file *file);

/* Whether dwz has moved some of a file's DWARF to another, which several files share. */
bool debug_file_has_shared(const struct elf_file *elf);

/* Looks for that other file, and warns if it is missing. `path` is where `elf` is or was. */
void debug_file_find_shared(struct debug_file *file, const struct elf_file *elf, const char *path);

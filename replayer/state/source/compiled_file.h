/* What a module's DWARF says of a source file: where it was, and its checksum. */
#pragma once

#include "common/symbols/dwarf_units.h"

enum {
	MD5_BYTES = 16
};

struct compiled_file {
	const char *folder; /* in which the compiler ran, or ""; it lives as long as the units */
	const uint8_t *md5; /* or NULL; likewise */
	bool is_ambiguous;  /* different files have the name */
};

/* `name` is as dwarf_unit_file gives it. Looks in `unit`, or if that is NULL or lacks the file, in
 * the others. */
struct compiled_file compiled_file_find(struct dwarf_units *units, struct dwarf_unit *unit,
					const char *name);

/* Whether the bytes have the file's checksum, which must be known. */
bool compiled_file_matches(const struct compiled_file *file, const void *bytes, size_t size);

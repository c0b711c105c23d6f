/* The file that holds the symbols and DWARF that were stripped from another. */
#pragma once

#include "common/symbols/image.h"

enum debug_origin {
	DEBUG_NONE,
	DEBUG_SEPARATE, /* a file of this machine, which may have come from debuginfod */
	DEBUG_EMBEDDED, /* .gnu_debugdata */
};

/* All zeros is no file, whose image is empty. */
struct debug_file {
	enum debug_origin origin;
	struct image image;
};

/* Looks for the debug file of `stripped`, which was at `path` when it was recorded. */
void debug_file_find(struct debug_file *file, const struct image *stripped, const char *path);
void debug_file_deinit(struct debug_file *file);

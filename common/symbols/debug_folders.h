/* The folders in which separate debug files are looked for. */
#pragma once

#include <stddef.h>

/* For --debug-dir, before any module is opened. Fails with a message unless it is a folder. */
void debug_folders_add(const char *folder);

/* The added folders, then those of NIX_DEBUG_INFO_DIRS, then the system's. NULL past the last. */
const char *debug_folders_get(size_t index);

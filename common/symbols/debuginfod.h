/* Debug files from the servers that DEBUGINFOD_URLS lists. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The path of the file with this build id in the client's cache, which the caller frees. NULL if
 * no server is listed or none has it. */
char *debuginfod_fetch(const uint8_t *id, size_t size);

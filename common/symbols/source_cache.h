/* Where functions were found to be defined by earlier runs, kept in the user's cache folder. */
#pragma once

#include "common/base/map.h"
#include "common/symbols/elf_file.h"

/* All zeros has read nothing yet. */
struct source_cache {
	bool opened, writable;
	int folder_fd, fd; /* if `writable` */
	uint64_t seed;	   /* of the records' checksums */
	uint8_t *records;
	struct map source_at; /* from an address to a string in `records` */
};

void source_cache_deinit(struct source_cache *cache);

/* What the DWARF of `elf` gave for the address: "file:line", or "" for nothing. NULL if that is
 * not known. Every call must pass the same elf. */
const char *source_cache_recall(struct source_cache *cache, const struct elf_file *elf,
				uint64_t address);

/* Keeps for later runs what source_cache_recall did not know. A failure is silent. */
void source_cache_remember(struct source_cache *cache, uint64_t address, const char *source);

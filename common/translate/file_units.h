/* The units of files: each starts from the best translation there is of the same code, in this run
 * or on disk, and what a run has added is saved at its end. */
#pragma once

#include "common/translate/translate.h"

/* The cache's unit for a mapping, made if need be; NULL if the cache is full. */
struct unit *file_units_get(struct code_cache *cache, const struct unit_mapping *mapping);

/* Destroys those that have these spots, which no process may be using. */
void file_units_forget_spots(struct code_cache *cache, const struct code_spots *spots);

/* Saves and destroys them all. No process may be running their code. */
void file_units_finish(struct code_cache *cache);

/* Makes sure that translate can be called. Returns false if the cache is full. */
bool file_unit_make_room(struct unit *unit);

struct code_source file_unit_source(const struct unit *unit);

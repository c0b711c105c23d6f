/* Units on disk, in the user's cache folder. They only save time: one that is missing or damaged
 * is translated again, and a failure to write one goes unmentioned. */
#pragma once

#include "common/translate/unit.h"

struct saved_unit {
	struct unit unit; /* in no cache, and good only as the model for unit_copy */
	void *bytes;
	size_t size;
};

/* False if there is no cache folder, or calltrace was linked without a build id. */
bool saved_units_are_kept(void);

/* NULL unless this build has saved a unit for that code and flavour, and it is intact. */
struct saved_unit *saved_unit_open(const struct unit_mapping *mapping);
void saved_unit_close(struct saved_unit *saved);

void saved_unit_write(const struct unit *unit);

/* To be called after writing some: drops the least recently used, if the folder is too large. */
void saved_units_trim(void);

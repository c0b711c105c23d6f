/* How many more descriptors this process can open. */
#pragma once

#include <stdbool.h>

enum {
	DESCRIPTORS_IN_RESERVE = 10, /* the most that one step of work opens and closes again */
};

/* Whether `count` more can be kept open, and still leave the reserve. */
bool descriptors_can_keep(unsigned count);

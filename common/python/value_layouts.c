/* Where the fields that hold values are, in each build of CPython. */
#include "common/python/value_layouts.h"

#include "common/base/macros.h"

/* In the order of `struct python_value_layout`. */
/* clang-format off */
static const struct python_value_layout layouts[] = {
	{  8, false,  0, 48, 56, 360, 64, 16, 24,  72,   0, 88, 80, 48, 104, 56, 848, 864,   0, 24 },
	{  9, false,  0, 48, 56, 360, 64, 16, 24,  72,   0, 88, 80, 48, 104, 56, 840, 856,   0, 24 },
	{ 10, false,  0, 48, 56, 352, 64, 16, 24,  72,   0, 88, 80, 72,  40, 48, 848, 864,   0, 24 },
	{ 11, false,  0,  8, 24,  72, 32, 56, 64,  96, 104,  0,  0, 72,  40, 40, 848, 864, 872, 24 },
	{ 12, false, 16, 24, 40,  72, 32, 52, 60,  96, 104,  0,  0, 72,  40, 32, 856, 872, 880, 24 },
	{ 13, false, 16, 24, 40,  72, 32, 52, 60,  96, 104,  0,  0, 72,  40, 32, 856, 872, 880, 24 },
	{ 13,  true, 16, 24, 40,  72, 48, 68, 76, 112, 120,  0,  0, 88,  56, 48, 872, 888, 896, 40 },
	{ 14, false, 16, 24, 40,  80, 32, 52, 60,  96, 104,  0,  0, 72,  40, 32, 856, 872, 880, 32 },
	{ 14,  true, 16, 24, 40,  80, 48, 68, 76, 112, 120,  0,  0, 88,  56, 48, 872, 888, 896, 48 },
	{ 15, false, 16, 24, 40,  80, 32, 52, 60,  96, 104,  0,  0, 72,  40, 32, 864, 880, 888, 32 },
};
/* clang-format on */

const struct python_value_layout *python_value_layout_of(const struct python_layout *layout)
{
	for (size_t i = 0; i < COUNT_OF(layouts); i++)
		if (layouts[i].minor == layout->minor &&
		    layouts[i].free_threaded == layout->free_threaded)
			return &layouts[i];
	return NULL;
}

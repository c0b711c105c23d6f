/* Where the fields are in each build of CPython that calltrace knows. */
#include "common/python/layouts.h"

#include "common/base/macros.h"

#include <stddef.h>

/* In the order of `struct python_layout`: the build and its thread state on the first line; then
 * the frame, the code object, and strings and types; last, what only reading a stack needs. */
/* clang-format off */
static const struct python_layout layouts[] = {
	{  8, false, PYTHON_BY_ENTRY,    24,   0,  88,   0,
	   32,  24,   0,    36,  40, 104, 112,   0,  56,   16, 32, 48, 72,  2, 48,
	  176, 104, 120,   0,  16, 104, 368 },
	{  9, false, PYTHON_BY_ENTRY,    24,   0,  88,   0,
	   32,  24,   0,    36,  40, 104, 112,   0,  56,   16, 32, 48, 72,  2, 48,
	  176, 104, 120,   0,  16, 104, 640 },
	{ 10, false, PYTHON_BY_ENTRY,    24,   0,  88,   0,
	   32,  24,   0,    36,  40, 104, 112,   0,  56,   16, 32, 48, 72,  2, 48,
	  176,  96, 120,   0,  48,  40, 640 },
	{ 11, false, PYTHON_BY_POLLING,  56,   8,  96, 120,
	   32,  48,  69,    48,  72, 112, 128, 168,   0,   16, 32, 48, 72,  2, 48,
	  152,  56, 136, 184,   0,   0,   0 },
	{ 12, false, PYTHON_BY_POLLING,  56,   0,  96, 104,
	    0,   8,  70,    48,  68, 112, 128, 176,   0,   16, 32, 40, 56,  2, 48,
	  136,  56, 136, 192,   0,   0,   0 },
	{ 13, false, PYTHON_BY_STORES,   72,   0, 112, 120,
	    0,   8,  70,    48,  68, 112, 128, 184,   0,   16, 32, 40, 56,  2, 48,
	  152,  56, 136, 200,   0,   0,   0 },
	{ 13,  true, PYTHON_BY_STORES,   72,   0, 112, 120,
	    0,   8,  70,    64,  84, 128, 144, 200,   0,   32, 48, 56, 72,  2, 64,
	  152,  56, 152, 216,   0,   0,   0 },
	{ 14, false, PYTHON_BY_STORES,   72,   0, 112, 120,
	    0,   8,  74,    48,  68, 112, 128, 192,   0,   16, 32, 40, 56,  2, 48,
	  152,  56, 136, 208,   0,   0,   0 },
	{ 14,  true, PYTHON_BY_STORES,   72,   0, 112, 120,
	    0,   8,  78,    64,  84, 128, 144, 208,   0,   32, 48, 56, 72,  8, 64,
	  152,  56, 152, 232,   0,   0,   0 },
	{ 15, false, PYTHON_BY_STORES,   72,   0, 136, 144,
	    0,   8,  74,    48,  68, 112, 128, 192,   0,   16, 32, 40, 56,  2, 48,
	  176,  56, 136, 208,   0,   0,   0 },
};
/* clang-format on */

const struct python_layout *python_layout_for(unsigned minor, bool free_threaded)
{
	for (size_t i = 0; i < COUNT_OF(layouts); i++)
		if (layouts[i].minor == minor && layouts[i].free_threaded == free_threaded)
			return &layouts[i];
	return NULL;
}

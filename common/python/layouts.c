/* Where the fields are in each build of CPython that calltrace knows. */
#include "common/python/layouts.h"

#include "common/base/macros.h"

#include <stddef.h>

static const struct python_layout layouts[] = {
	{ .minor = 11,
	  .method = PYTHON_BY_POLLING,
	  .thread_frame = 56,
	  .cframe_frame = 8,
	  .thread_raised = 96,
	  .thread_exc_info = 120,
	  .frame_code = 32,
	  .frame_previous = 48,
	  .frame_owner = 69,
	  .code_flags = 48,
	  .code_line = 72,
	  .code_file = 112,
	  .code_name = 128,
	  .code_first_traceable = 168,
	  .object_size = 16,
	  .string_state = 32,
	  .string_ascii_data = 48,
	  .string_data = 72,
	  .string_state_shift = 2,
	  .type_dealloc = 48 },
};

const struct python_layout *python_layout_for(unsigned minor, bool free_threaded)
{
	for (size_t i = 0; i < COUNT_OF(layouts); i++)
		if (layouts[i].minor == minor && layouts[i].free_threaded == free_threaded)
			return &layouts[i];
	return NULL;
}

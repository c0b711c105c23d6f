/* What a command does when its standard output could not be written. */
#pragma once

#include "common/base/diag.h"

#include <errno.h>
#include <string.h>

/* Takes 0 or a negative errno. A reader that has left, as `head` does, is no failure. */
static inline void standard_output_check(int error)
{
	if (error && error != -EPIPE)
		diag_fail("cannot write to standard output: %s", diag_write_reason(-error).text);
}

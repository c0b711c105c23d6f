/* Where the fields are in each build of CPython that calltrace knows. */
#pragma once

#include "common/python/watch.h"

#include <stdbool.h>

/* The layout of Python 3.MINOR, or NULL. */
const struct python_layout *python_layout_for(unsigned minor, bool free_threaded);

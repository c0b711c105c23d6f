/* One line on standard error that shows long work going on. It appears only on a terminal. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Turns the line on. A command that leaves the terminal to a program does not call this. */
void progress_enable(void);

/* Whether it is on, which it never is without a terminal. */
bool progress_is_enabled(void);

/* Erases it, and turns it off again. */
void progress_disable(void);

/* Shows the work, its time and, unless 0, its size. It waits a second, and is cheap to call. */
void progress_show(const char *work, uint64_t bytes);

/* Erases the line, if it is showing. Call it before writing anything else to the terminal. */
void progress_clear(void);

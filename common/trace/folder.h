/* Making the folder of a new trace without losing what was there. */
#pragma once

#include <stdbool.h>

/* Fails, naming the cause, unless a trace can be made at `path`: nothing is there, or an empty
 * folder, or a trace that may be moved to PATH.old. Changes nothing. */
void trace_folder_check(const char *path);

/* Moves an earlier trace to PATH.old, and makes a private, empty folder that git ignores.
 * Returns its descriptor, or fails with a message. Other recorders leave the folder alone for as
 * long as that descriptor is open. If `path` is a symbolic link, all this happens to its target. */
int trace_folder_create(const char *path);

/* Whether a recorder is writing the trace now. */
bool trace_folder_in_use(int trace_fd);

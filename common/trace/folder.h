/* Making the folder of a new trace without losing what was there. */
#pragma once

/* Fails, naming the cause, unless a trace can be made at `path`: nothing is there, or an empty
 * folder, or a trace that may be moved to PATH.old. Changes nothing. */
void trace_folder_check(const char *path);

/* Moves an earlier trace to PATH.old, and makes a private, empty folder that git ignores.
 * Returns its descriptor, or fails with a message. */
int trace_folder_create(const char *path);

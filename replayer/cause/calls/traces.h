/* Finds the traces that tree files came from. */
#pragma once

/* The path of the trace with this id, which the caller frees, or NULL. It is sought among the
 * folders beside `file`, unless that is NULL, and then in the working folder. */
char *trace_find(const char *id, const char *file);

/* Users' bytes as text that is safe in JSON and on a terminal. */
#pragma once

#include <stddef.h>
#include <stdio.h>

/* The length of the well-formed UTF-8 sequence that starts the string, or 0 if there is none. */
size_t text_sequence_length(const char *text);

/* A copy, which the caller frees, with U+FFFD for each byte that is not valid UTF-8. */
char *text_to_utf8(const char *bytes);

/* Prints the string with control characters and stray bytes as \xNN. */
void text_print_escaped(FILE *out, const char *text);

/* The same as a string, which the caller frees. */
char *text_escaped(const char *text);

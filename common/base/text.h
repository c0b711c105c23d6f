/* Users' bytes as text that is safe in JSON and on a terminal. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum {
	UTF8_MAX = 4, /* bytes for one code point */
	REPLACEMENT_CHARACTER = 0xfffd,
};

struct json_object;

/* A copy, which the caller frees; NULL for NULL. */
char *text_copy(const char *text);

/* Writes a code point as UTF-8, and returns its end. A surrogate, or a value past U+10FFFF, becomes
 * U+FFFD. */
char *text_put_utf8(char *to, uint32_t code);

/* The length of the well-formed UTF-8 sequence that starts the string, or 0 if there is none. */
size_t text_sequence_length(const char *text);

/* A copy, which the caller frees, with U+FFFD for each byte that is not valid UTF-8. */
char *text_to_utf8(const char *bytes);

/* Prints the string with control characters and stray bytes as \xNN. */
void text_print_escaped(FILE *out, const char *text);

/* The same as a string, which the caller frees. */
char *text_escaped(const char *text);

/* A JSON string of the bytes, made valid as by text_to_utf8. The caller owns it. */
struct json_object *text_to_json(const char *bytes);

/* Each adds a member to an object, unless the text is NULL or the flag is false. */
void json_add_text(struct json_object *object, const char *key, const char *text);
void json_add_flag(struct json_object *object, const char *key, bool is_set);

/* The bytes as one word for a shell, safe for a terminal. The caller frees it. */
char *text_shell_word(const char *bytes);

/* A copy of a JSON text, which the caller frees, made valid as by text_to_utf8. It also escapes DEL
 * and the C1 controls, which JSON allows raw but terminals obey. */
char *text_json_made_safe(const char *json);

/* A JSON value on one line, made safe in that way; NULL is `null`. The caller frees it. */
char *text_of_json(struct json_object *value);

/* The bytes as a JSON string in quotes, which the caller frees. */
char *text_quoted(const char *bytes);

/* Prints the same. */
void text_print_quoted(FILE *out, const char *bytes);

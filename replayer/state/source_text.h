/* The text of source lines, where it is that of the code that ran; and whose code a file is. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	SOURCE_TEXT_WIDTH = 200 /* characters; a longer line is cut, and ends with "…" */
};

struct module;
struct source_texts;

/* Reads nothing yet. Never NULL: a trace that cannot be opened has no texts. */
struct source_texts *source_texts_open(const char *trace);

/* Takes NULL too. */
void source_texts_close(struct source_texts *texts);

/* The next two take "file:line", or NULL. They return the line as valid UTF-8, without its
 * indentation and with a space for each tab. Other control characters stay, so escape it for a
 * terminal. It lives as long as `texts`. The result is NULL if the line is blank or cannot be
 * found, or if its file may not be the one that ran. Each file is looked for once. */

const char *source_text_of_python(struct source_texts *texts, const char *src);

/* `address` is the module's own, in the function that has the line or has it inlined; or 0 if that
 * is not known. The module need not outlast the call. */
const char *source_text_of_native(struct source_texts *texts, const char *src,
				  struct module *module, uint64_t address);

/* Whether code is the user's, and not that of the system, an interpreter, a standard library or an
 * installed package. `path` is a source file's, with or without ":line", and `module` is NULL for
 * Python. Either may be NULL, and then the other decides. */
bool source_is_own(const char *path, struct module *module);

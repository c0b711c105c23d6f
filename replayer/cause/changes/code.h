/* Which lines of code differ between two runs, from the code that ran and not from its source. */
#pragma once

#include "replayer/cause/pair.h"

struct code_changes;

/* Compares nothing until it is asked. The pair must outlive it. */
struct code_changes *code_changes_open(struct pair *pair);
void code_changes_close(struct code_changes *changes);

/* A line that does something else than in the other run, or that only one has. It lasts as long as
 * the `code_changes`. */
struct code_change {
	const char *function;
	const char *src[SIDES];	  /* "file:line", or "function+0x1a"; NULL where it has none */
	const char *paths[SIDES]; /* of the module, or of the Python file */
	/* The line's text where that can be had, else its instructions or bytecode that differ. */
	const char *texts[SIDES];
	const char *details[SIDES]; /* always the latter; NULL where it has none of its own */
	/* False if it may only be the compiler's doing: other inlining, registers or order. */
	bool is_plain;
};

/* Whether the other run has another file in this module's place. */
bool code_module_differs(struct code_changes *changes, enum side side, struct module *module);

/* The change on the line of an instruction, by the module's own address, or else in a table or in
 * the first value of a variable that the line names; or NULL. */
const struct code_change *code_change_of_native(struct code_changes *changes, enum side side,
						struct module *module, uint64_t address);

/* The change of a constant in a module's data, which an ORIGIN_CODE gives; or NULL. */
const struct code_change *code_change_of_constant(struct code_changes *changes, enum side side,
						  const struct origin *origin);

/* For a module that differs: a number that an instruction's line has in both runs, however the line
 * has moved or has been changed. With no line, that of its place in the function. */
uint64_t code_key_of_native(struct code_changes *changes, enum side side, struct module *module,
			    uint64_t address);

/* A code object of Python, as one run has it. */
struct python_code;

/* Reads the code object at that address of a stopped image. NULL if it cannot be read. Equal code
 * gives the same result, which lasts as long as the `code_changes`. */
const struct python_code *code_note_python(struct code_changes *changes, enum side side,
					   struct replay_view *view, uint64_t address);

/* A number that the function has in both runs, in whichever folder its file lies. */
uint64_t code_key_of_python(const struct python_code *code);

/* The next two compare it with the code that has been noted in the other run by now. */

/* As code_key_of_native. */
uint64_t code_key_of_python_line(struct code_changes *changes, const struct python_code *code,
				 uint32_t line);

/* NULL if the line is the same, or if the other run never ran the function. */
const struct code_change *code_change_of_python(struct code_changes *changes,
						const struct python_code *code, uint32_t line);

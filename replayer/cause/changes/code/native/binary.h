/* A binary: one run's file of machine code, where the other run has another in its place. Addresses
 * in this folder are the file's own. */
#pragma once

#include "common/symbols/module.h"
#include "common/symbols/spots.h"
#include "common/symbols/symtab.h"
#include "replayer/cause/changes/code/private.h"

struct body_place {
	struct body *body;
	uint64_t number; /* of the line */
};

struct machine_function {
	struct span code;
	VEC(struct span) fragments;
	struct machine_function *twin;
	struct sketch sketch; /* of its opcodes; empty until it is needed */

	bool is_read;
	VEC(struct body *) bodies; /* its own, and then one for each function that it has inlined */
	address_list lines;	   /* of each instruction; the value is an index in `places` */
	VEC(struct body_place) places;
};

/* What one function of the source has become within one of the machine's. */
struct body {
	struct outline outline;
	struct machine_function *home;
	struct contrast *contrast; /* NULL until it is needed */
	uint64_t twin_start;	   /* of the function that has what it was contrasted with */
};

struct binary {
	enum side side;
	struct module *module;
	struct binary *twin;
	struct contrasts *contrasts;
	bool has_names, has_lines; /* only if both have */
	bool counts_strings;	   /* its strings do not end with a zero */

	/* See functions.c. */
	bool has_functions, has_inlined;
	VEC(struct machine_function) functions; /* by address */
	address_list starts;			/* the value is an index in `functions` */
	struct map by_name, inliners; /* from a name's hash to a function that is it, or has it */

	/* See data.c. */
	bool has_objects;
	address_list objects;		    /* the value is a symbol's id */
	struct map object_by_name, imports; /* to a symbol's id plus 1 */
	struct map object_keys;		    /* from an address to its key in `object_by_name` */
	struct map constants;		    /* the changes that have been looked for */
};

/* binaries.c */

/* NULL unless the other run has another file in its place. `size` may be 0, for any. */
struct binary *binary_find(struct code_changes *changes, enum side side, const char *path,
			   uint64_t size);

/* functions.c */

/* The function that has the address, in a fragment too; or NULL. Its twin is set. */
struct machine_function *binary_function_at(struct binary *binary, uint64_t address);

/* A function with that name, or else one that has it inlined; or NULL. */
struct machine_function *binary_function_named(struct binary *binary, const char *name);

void binary_free_functions(struct binary *binary);

/* bodies.c */

/* Reads the function's bodies, unless that has been done. */
void function_read(struct binary *binary, struct machine_function *function);

/* instructions.c */

struct machine_instruction {
	struct outline_op op;
	uint8_t length;
	bool is_jump, is_branch, is_negated; /* within the function */
	bool ends_block;
	bool names_source; /* it takes the address of __FILE__ */
	uint64_t target;
	uint64_t constant; /* that it loads or stores, or 0 */
};

/* What the instructions of a function are read with. */
struct instruction_reader {
	struct binary *binary;
	const struct machine_function *function;

	bool has_frame_pointer;
};

/* Steps over an instruction. The caller frees its text, which is NULL for padding. False if there
 * is none. */
bool instruction_read(struct instruction_reader *reader, struct cursor *code,
		      struct machine_instruction *instruction);

/* The meaning of a call of the function with that name. */
uint64_t meaning_of_call(const char *name);

/* data.c */

/* What is at an address, in terms that hold in both runs. The caller frees the text. */
struct referent {
	char *text;
	uint64_t meaning;
	bool is_data;
};

/* `size` is how many bytes are read there, or 0 if only the address is taken. `length` is that of a
 * string, in a language where none ends with a zero; else 0. */
struct referent binary_referent(struct binary *binary, uint64_t address, uint64_t size,
				uint64_t length);

/* Whether a number is an address, as it can be in a program that is not moved when it is loaded. */
bool binary_is_fixed_address(const struct binary *binary, uint64_t number);

/* Whether the word in a slot is an address. Objects must have been looked for. */
bool binary_is_pointer(const struct binary *binary, uint64_t slot, uint64_t value);

/* Whether a switch statement's table may begin there. */
bool binary_has_jumps_at(const struct binary *binary, uint64_t address);

bool binary_is_writable(const struct binary *binary, uint64_t address);

/* The variable or the table that has the address. */
bool binary_object_at(struct binary *binary, uint64_t address, struct symbol *object);

/* The caller frees it. */
char *binary_object_name(const struct symbol *object);

/* The twin's object for that one. */
bool binary_twin_object(struct binary *binary, const struct symbol *object, struct symbol *twin);

/* The text that is at an address, up to a zero or to `length`; NULL if that is no text. */
char *binary_string_at(const struct binary *binary, uint64_t address, uint64_t length);

/* constants.c */

/* The change in these bytes of data; with a size of 0, anywhere in their variable or table. Or
 * NULL. */
const struct code_change *binary_constant_change(struct binary *binary, uint64_t address,
						 uint64_t size);

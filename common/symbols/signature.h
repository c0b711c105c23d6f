/* The parameters and the result of a function: their types, and the registers that hold them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	SIGNATURE_PARAMETERS_MAX = 16, /* any more are left out */
	PARAMETER_NAME_MAX = 48,       /* a longer one is cut, as a key of `args` */
};

enum value_type {
	TYPE_VOID,
	TYPE_UNREAD, /* a structure, or a value that is in none of the registers below */
	TYPE_SIGNED,
	TYPE_UNSIGNED,
	TYPE_BOOLEAN,
	TYPE_FLOAT,
	TYPE_POINTER,
	TYPE_STRING,
	TYPE_UNKNOWN, /* a register of a function that has no signature */
};

struct parameter {
	const char *name; /* or NULL */
	uint8_t type;	  /* enum value_type */
	uint8_t size;	  /* in bytes, at most 8 */
	uint8_t index;	  /* among rdi, rsi, rdx, rcx, r8 and r9; for TYPE_FLOAT, xmm0 to xmm7 */
};

struct signature {
	struct parameter result; /* in rax or xmm0 */
	struct parameter parameters[SIGNATURE_PARAMETERS_MAX];
	unsigned count;
};

struct definition;

/* Reads the signature of the function that starts at an address; false if DWARF has none.
 * `is_clone` says that the compiler may have changed how it is called. */
bool signature_read(struct signature *signature, const struct definition *definition,
		    uint64_t start, bool is_clone);

/* How numbers and addresses are written. */
#pragma once

#include "common/symbols/variables/die.h"
#include "common/translate/space.h"

enum {
	SCALAR_TEXT_SIZE = 48
};

struct scalar {
	char text[SCALAR_TEXT_SIZE];
	bool is_number; /* else JSON has it as a string */
};

/* Fills the bits above the low `width`, which is 1 to 128, with the sign or with zeros. */
uint128 scalar_extend(uint128 bits, unsigned width, bool is_signed);

struct scalar scalar_hex(uint128 bits);

/* `number` has been extended. Past 2^53, which not every reader of JSON keeps, it is its `size`
 * bytes in hex. */
struct scalar scalar_integer(uint128 number, size_t size, bool is_signed);

enum float_format {
	FLOAT_UNKNOWN,
	FLOAT_HALF,
	FLOAT_BRAIN,
	FLOAT_SINGLE,
	FLOAT_DOUBLE,
	FLOAT_X87,
	FLOAT_QUAD,
};

/* That of `float`, `double` or `long double`. */
enum float_format float_format_of_size(uint64_t size);

/* That of any type, since only its name tells some from others. */
enum float_format float_format_of(const char *name, uint64_t size);

/* The bytes that count, without padding. */
size_t float_format_size(enum float_format format);

/* A quad is rounded. */
long double scalar_float_value(const void *bytes, enum float_format format);

/* With the fewest digits that read back as the same number. */
struct scalar scalar_float(const void *bytes, enum float_format format);

/* "name+offset" for an address of code, which the caller frees; or else NULL. */
char *scalar_code_name(const struct code_space *space, uint64_t address);

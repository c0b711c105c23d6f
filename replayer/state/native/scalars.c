/* Numbers and addresses as text. */
#include "replayer/state/native/scalars.h"

#include "common/base/diag.h"
#include "common/base/macros.h"
#include "common/symbols/module.h"

#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define EXACT_MAX (INT64_C(1) << 53)

enum {
	WIDEST = 128,
	WORD_BITS = 64,
	X87_DIGITS = 21,
	BRAIN_SHIFT = 16, /* it is the high half of a float */
	HALF_FRACTION_BITS = 10,
	HALF_EXPONENT_MAX = 31,
	HALF_BIAS = 15,
	HALF_SIGN = 1 << 15,
};

static const uint8_t format_sizes[] = {
	[FLOAT_HALF] = 2,   [FLOAT_BRAIN] = 2, [FLOAT_SINGLE] = 4,
	[FLOAT_DOUBLE] = 8, [FLOAT_X87] = 10,  [FLOAT_QUAD] = 16,
};

uint128 scalar_extend(uint128 bits, unsigned width, bool is_signed)
{
	const unsigned spare = WIDEST - width;

	return is_signed ? (uint128)((int128)(bits << spare) >> spare) : bits << spare >> spare;
}

struct scalar scalar_hex(uint128 bits)
{
	const uint64_t high = (uint64_t)(bits >> WORD_BITS);
	struct scalar scalar = { .is_number = false };

	if (high)
		snprintf(scalar.text, sizeof scalar.text, "0x%" PRIx64 "%016" PRIx64, high,
			 (uint64_t)bits);
	else
		snprintf(scalar.text, sizeof scalar.text, "0x%" PRIx64, (uint64_t)bits);
	return scalar;
}

struct scalar scalar_integer(uint128 number, size_t size, bool is_signed)
{
	struct scalar scalar = { .is_number = true };

	if ((is_signed && (int128)number < 0 ? -number : number) > EXACT_MAX)
		return scalar_hex(scalar_extend(number, (unsigned)size * CHAR_BIT, false));
	snprintf(scalar.text, sizeof scalar.text, "%" PRId64, (int64_t)number);
	return scalar;
}

enum float_format float_format_of_size(uint64_t size)
{
	if (size == sizeof(long double))
		return FLOAT_X87;
	return size == sizeof(double)  ? FLOAT_DOUBLE
	       : size == sizeof(float) ? FLOAT_SINGLE
				       : FLOAT_UNKNOWN;
}

enum float_format float_format_of(const char *name, uint64_t size)
{
	if (size == format_sizes[FLOAT_HALF])
		return strstr(name, "bf16") ? FLOAT_BRAIN : FLOAT_HALF;
	if (size == format_sizes[FLOAT_QUAD] && strstr(name, "128"))
		return FLOAT_QUAD;
	return float_format_of_size(size);
}

size_t float_format_size(enum float_format format)
{
	return format_sizes[format];
}

static long double half_value(uint16_t bits)
{
	const int exponent = bits >> HALF_FRACTION_BITS & HALF_EXPONENT_MAX;
	const int one = 1 << HALF_FRACTION_BITS;
	const int fraction = bits & (one - 1);
	long double size = ldexpl(exponent ? one + fraction : fraction,
				  MAX(exponent, 1) - HALF_BIAS - HALF_FRACTION_BITS);

	if (exponent == HALF_EXPONENT_MAX)
		size = fraction ? NAN : INFINITY;
	return bits & HALF_SIGN ? -size : size;
}

long double scalar_float_value(const void *bytes, enum float_format format)
{
	union {
		__float128 quad;
		long double x87;
		double wide;
		float narrow;
		uint32_t bits;
	} as = { 0 };

	memcpy(&as, bytes, format_sizes[format]);
	switch (format) {
	case FLOAT_HALF:
		return half_value((uint16_t)as.bits);
	case FLOAT_BRAIN:
		as.bits <<= BRAIN_SHIFT;
		return as.narrow;
	case FLOAT_SINGLE:
		return as.narrow;
	case FLOAT_DOUBLE:
		return as.wide;
	default:
		return format == FLOAT_QUAD ? (long double)as.quad : as.x87;
	}
}

static long double read_back(const char *text, enum float_format format)
{
	if (format > FLOAT_DOUBLE)
		return strtold(text, NULL);
	return format == FLOAT_DOUBLE ? strtod(text, NULL) : strtof(text, NULL);
}

static void write_digits(struct scalar *scalar, long double number, int digits)
{
	ENSURE(snprintf(scalar->text, sizeof scalar->text, "%.*Lg", digits, number) <
	       SCALAR_TEXT_SIZE);
}

/* Most numbers need nearly all their digits, or very few. So the count is found by halving. */
static void write_shortest(struct scalar *scalar, long double number, enum float_format format)
{
	int least = 1;

	for (int most = X87_DIGITS; least < most;) {
		const int digits = (least + most) / 2;

		write_digits(scalar, number, digits);
		if (read_back(scalar->text, format) == number)
			most = digits;
		else
			least = digits + 1;
	}
	write_digits(scalar, number, least);
}

struct scalar scalar_float(const void *bytes, enum float_format format)
{
	const long double number = scalar_float_value(bytes, format);
	struct scalar scalar = { .is_number = fabsl(number) <= DBL_MAX };

	if (!isfinite(number))
		snprintf(scalar.text, sizeof scalar.text, "%Lg", number);
	else if (fabsl(number) < EXACT_MAX && number == (long double)(int64_t)number)
		snprintf(scalar.text, sizeof scalar.text, "%.1Lf", number);
	else
		write_shortest(&scalar, number, format);
	return scalar;
}

char *scalar_code_name(const struct code_space *space, uint64_t address)
{
	const struct code_area *area = space_area_at(space, GUEST(address));

	if (!area || !area->origin)
		return NULL;

	const uint64_t inside = address - area->bias;
	const struct code_range range = module_code_at(area->origin->module, inside);

	if (range.role == CODE_UNKNOWN)
		return NULL;

	const char *name = module_name_at(area->origin->module, range.start);

	/* A function with no symbol is itself named by an offset. */
	if (strstr(name, "+0x"))
		return xstrdup(module_name_at(area->origin->module, inside));
	return xasprintf("%s+%" PRIu64, name, inside - range.start);
}

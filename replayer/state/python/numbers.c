/* Prints integers, floats, complex numbers and decimals with the digits that Python gives them. */
#include "replayer/state/python/printer.h"

#include "common/base/macros.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
	DECIMAL = 10,
	INT_DIGITS_MAX = 512, /* of 30 bits. Converting takes the square of their number. */
	GROUP = 1000000000,
	GROUP_DIGITS = 9,
	WHOLE_DIGITS = 24, /* a number that has no more is never cut */

	/* Where the point may lie among a float's digits before it is written with an exponent. */
	POINT_FIRST = -3,
	POINT_LAST = 16,

	/* libmpdec's number, after a Decimal's header and hash. */
	DECIMAL_FLAGS = 8,
	DECIMAL_EXPONENT = 16,
	DECIMAL_WORD_COUNT = 32,
	DECIMAL_WORDS = 48,
	DECIMAL_NEGATIVE = 1,
	DECIMAL_INFINITE = 2,
	DECIMAL_QUIET_NAN = 4,
	DECIMAL_SIGNALLING_NAN = 8,
	DECIMAL_WORD_DIGITS = 19,
	DECIMAL_WORDS_MAX = 64,
	DECIMAL_POINT_FIRST = -5,
};

static const char zeros[] = "0000000000000000";

/* digits * 10^exponent */
struct scaled {
	uint64_t digits;
	int exponent;
};

static struct scaled round_to(double value, int precision)
{
	struct number_text number;
	struct scaled scaled = { 0 };
	const char *at = number.text;

	snprintf(number.text, sizeof number.text, "%.*e", precision - 1, value);
	for (; *at != 'e'; at++)
		if (*at >= '0' && *at <= '9')
			scaled.digits = scaled.digits * DECIMAL + (uint64_t)(*at - '0');
	scaled.exponent = (int)strtol(at + 1, NULL, DECIMAL) - (precision - 1);
	return scaled;
}

static bool gives_back(struct scaled scaled, double value, bool is_single)
{
	struct number_text number;

	snprintf(number.text, sizeof number.text, "%lue%d", scaled.digits, scaled.exponent);
	return (is_single ? strtof(number.text, NULL) : strtod(number.text, NULL)) == value;
}

/* Above a power of two the floats are twice as far apart as below. So there the nearest digits may
 * fail where the next higher succeed. */
static struct scaled shortest(double value, bool is_single)
{
	const bool is_normal = value >= (is_single ? FLT_MIN : DBL_MIN);
	int precision = !is_normal ? 1 : is_single ? FLT_DIG : DBL_DIG;

	for (; precision < DBL_DECIMAL_DIG; precision++) {
		struct scaled scaled = round_to(value, precision);

		if (gives_back(scaled, value, is_single))
			return scaled;
		scaled.digits++;
		if (gives_back(scaled, value, is_single))
			return scaled;
	}
	return round_to(value, precision);
}

static char *lay_out(struct scaled scaled)
{
	for (; scaled.digits && scaled.digits % DECIMAL == 0; scaled.digits /= DECIMAL)
		scaled.exponent++;

	AUTO_FREE char *digits = xasprintf("%lu", scaled.digits);
	const int count = (int)strlen(digits), point = count + scaled.exponent;

	if (point < POINT_FIRST || point > POINT_LAST)
		return xasprintf("%c%s%se%+03d", digits[0], count > 1 ? "." : "", digits + 1,
				 point - 1);
	if (point <= 0)
		return xasprintf("0.%.*s%s", -point, zeros, digits);
	if (point >= count)
		return xasprintf("%s%.*s.0", digits, point - count, zeros);
	return xasprintf("%.*s.%s", point, digits, digits + point);
}

struct number_text number_text(double value, bool is_single)
{
	AUTO_FREE char *size = isfinite(value) ? lay_out(shortest(fabs(value), is_single))
					       : xstrdup(isnan(value) ? "nan" : "inf");
	struct number_text number;

	snprintf(number.text, sizeof number.text, "%s%s",
		 signbit(value) && !isnan(value) ? "-" : "", size);
	return number;
}

double float_read(const struct python_reader *reader, uint64_t object)
{
	double value;

	python_read(reader, python_field_at(reader, object, PYTHON_FLOAT_VALUE), &value,
		    sizeof value);
	return value;
}

void print_float(struct printer *printer, uint64_t object)
{
	const struct number_text number = number_text(float_read(printer->reader, object), false);

	print_text(printer, number.text);
}

/* The parts of a complex number have no ".0". */
static struct number_text part_text(double value)
{
	struct number_text number = number_text(value, false);
	char *point = strchr(number.text, '.');

	if (point && strcmp(point, ".0") == 0)
		*point = '\0';
	return number;
}

void print_complex(struct printer *printer, uint64_t object)
{
	const struct number_text real = part_text(float_read(printer->reader, object));
	const struct number_text imaginary =
		part_text(float_read(printer->reader, object + sizeof(double)));

	if (strcmp(real.text, "0") == 0)
		print_format(printer, "%sj", imaginary.text);
	else
		print_format(printer, "(%s%s%sj)", real.text, imaginary.text[0] == '-' ? "" : "+",
			     imaginary.text);
}

static void print_digits(struct printer *printer, const char *digits)
{
	(strlen(digits) <= WHOLE_DIGITS ? print_text : print_cut)(printer, digits);
}

/* Finishes `digits`. */
static void print_digits_of(struct printer *printer, struct printer *digits)
{
	AUTO_FREE char *text = printer_finish(digits);

	print_digits(printer, text);
}

static void print_long_int(struct printer *printer, struct python_units digits)
{
	VEC(uint32_t) groups = { 0 }; /* lowest first */
	struct printer text = { 0 };

	vec_push(&groups, 0);
	for (uint64_t i = digits.count; i--;) {
		uint64_t carry = python_unit(printer->reader, digits, i);

		vec_each(group, &groups) {
			carry += (uint64_t)*group << PYTHON_DIGIT_BITS;
			*group = (uint32_t)(carry % GROUP);
			carry /= GROUP;
		}
		for (; carry; carry /= GROUP)
			vec_push(&groups, (uint32_t)(carry % GROUP));
	}
	for (size_t i = groups.count; i-- && text.width <= PRINTER_WIDTH;)
		print_format(&text, "%0*u", text.width ? GROUP_DIGITS : 1, groups.items[i]);
	print_digits_of(printer, &text);
	vec_free(&groups);
}

void print_int(struct printer *printer, uint64_t object)
{
	const struct python_reader *reader = printer->reader;
	const struct python_units digits = python_units_of(reader, object, PYTHON_IS_INT);
	const bool is_negative = python_int_is_negative(reader, object);
	int64_t value;

	if (python_int_read(reader, object, &value)) {
		print_format(printer, "%ld", value);
	} else if (digits.count <= INT_DIGITS_MAX) {
		print_text(printer, is_negative ? "-" : "");
		print_long_int(printer, digits);
	} else {
		const uint64_t top = python_unit(reader, digits, digits.count - 1);

		print_format(printer, "<%sint of %lu bits>", is_negative ? "negative " : "",
			     (digits.count - 1) * PYTHON_DIGIT_BITS + 64 -
				     (uint64_t)__builtin_clzl(top | 1));
	}
}

/* The caller frees it. */
static char *decimal_coefficient(const struct python_reader *reader, struct python_units words)
{
	struct printer text = { 0 };

	for (uint64_t i = words.count; i--;)
		print_format(&text, "%0*lu", text.width ? DECIMAL_WORD_DIGITS : 1,
			     python_unit(reader, words, i));
	return printer_finish(&text);
}

static void print_finite_decimal(struct printer *printer, const char *digits, int64_t exponent)
{
	const int64_t count = (int64_t)strlen(digits);
	const int64_t point = (int64_t)((uint64_t)count + (uint64_t)exponent);
	const bool is_scientific = exponent > 0 || point < DECIMAL_POINT_FIRST;
	const int before = (int)(is_scientific ? MIN(count, 1) : point);
	AUTO_FREE char *text = before <= 0 ? xasprintf("0.%.*s%s", -before, zeros, digits)
					   : xasprintf("%.*s%s%s", before, digits,
						       before < count ? "." : "", digits + before);

	print_digits(printer, text);
	if (is_scientific)
		print_format(printer, "E%+ld", (int64_t)((uint64_t)point - 1));
}

void print_decimal(struct printer *printer, uint64_t object)
{
	const struct python_reader *reader = printer->reader;
	const uint64_t flags = python_field(reader, object, DECIMAL_FLAGS);
	const struct python_units words = { python_field(reader, object, DECIMAL_WORDS),
					    python_field(reader, object, DECIMAL_WORD_COUNT),
					    PYTHON_WORD };

	if (words.count > DECIMAL_WORDS_MAX) {
		print_text(printer, "Decimal(" ELLIPSIS ")");
		return;
	}

	AUTO_FREE char *digits = decimal_coefficient(reader, words);

	print_text(printer, flags & DECIMAL_NEGATIVE ? "Decimal('-" : "Decimal('");
	if (flags & DECIMAL_INFINITE) {
		print_text(printer, "Infinity");
	} else if (flags & (DECIMAL_QUIET_NAN | DECIMAL_SIGNALLING_NAN)) {
		print_text(printer, flags & DECIMAL_QUIET_NAN ? "NaN" : "sNaN");
		print_digits(printer, digits);
	} else {
		print_finite_decimal(printer, digits,
				     (int64_t)python_field(reader, object, DECIMAL_EXPONENT));
	}
	print_text(printer, "')");
}

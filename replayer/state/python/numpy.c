/* Prints numpy's arrays by shape and type, and its scalars. numpy 1 and 2 agree on these fields. */
#include "replayer/state/python/printer.h"

#include "common/base/macros.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
	/* After an object's header. */
	ARRAY_RANK = 8,
	ARRAY_SHAPE = 16,
	ARRAY_DTYPE = 40,
	DTYPE_SCALAR_TYPE = 0,
	SCALAR_VALUE = 0,

	HALF_FRACTION_BITS = 10,
	HALF_EXPONENT_MASK = 0x1f,
	HALF_BIAS = 15,
	HALF_SIGN = 0x8000,
};

enum encoding {
	BOOLEAN,
	SIGNED,
	UNSIGNED,
	HALF,
	SINGLE
};

/* float64 is a float. */
static const struct {
	const char *name;
	enum encoding encoding;
	uint8_t size;
} scalars[] = {
	{ "numpy.bool", BOOLEAN, 1 },	 { "numpy.bool_", BOOLEAN, 1 },
	{ "numpy.int8", SIGNED, 1 },	 { "numpy.uint8", UNSIGNED, 1 },
	{ "numpy.int16", SIGNED, 2 },	 { "numpy.uint16", UNSIGNED, 2 },
	{ "numpy.int32", SIGNED, 4 },	 { "numpy.uint32", UNSIGNED, 4 },
	{ "numpy.int64", SIGNED, 8 },	 { "numpy.uint64", UNSIGNED, 8 },
	{ "numpy.longlong", SIGNED, 8 }, { "numpy.ulonglong", UNSIGNED, 8 },
	{ "numpy.float16", HALF, 2 },	 { "numpy.float32", SINGLE, 4 },
};

static double half_value(uint64_t bits)
{
	const int exponent = (int)(bits >> HALF_FRACTION_BITS & HALF_EXPONENT_MASK);
	const int one = 1 << HALF_FRACTION_BITS, fraction = (int)bits % one;
	const double size = exponent == HALF_EXPONENT_MASK
				    ? (fraction ? NAN : INFINITY)
				    : ldexp(exponent ? one + fraction : fraction,
					    MAX(exponent, 1) - HALF_BIAS - HALF_FRACTION_BITS);

	return bits & HALF_SIGN ? -size : size;
}

static struct numpy_scalar decode(uint64_t bits, enum encoding encoding, unsigned size)
{
	const unsigned spare_bits = (PYTHON_WORD - size) * 8;
	struct numpy_scalar scalar = { .form = encoding == BOOLEAN ? NUMPY_BOOL : NUMPY_INTEGER };
	float single;

	memcpy(&single, &bits, sizeof single);
	if (encoding == HALF || encoding == SINGLE)
		return (struct numpy_scalar){
			NUMPY_REAL, number_text(encoding == HALF ? half_value(bits) : single, true)
		};
	if (encoding == SIGNED)
		snprintf(scalar.number.text, sizeof scalar.number.text, "%ld",
			 (int64_t)(bits << spare_bits) >> spare_bits);
	else
		snprintf(scalar.number.text, sizeof scalar.number.text, "%lu", bits);
	return scalar;
}

struct numpy_scalar numpy_scalar_read(const struct python_reader *reader, uint64_t object)
{
	const struct python_name name =
		python_type_full_name(reader, python_object_type(reader, object));
	uint64_t bits = 0;

	for (size_t i = 0; i < COUNT_OF(scalars); i++)
		if (strcmp(name.text, scalars[i].name) == 0) {
			python_read(reader, python_field_at(reader, object, SCALAR_VALUE), &bits,
				    scalars[i].size);
			return decode(bits, scalars[i].encoding, scalars[i].size);
		}
	return (struct numpy_scalar){ .form = NUMPY_UNKNOWN };
}

void print_numpy_scalar(struct printer *printer, uint64_t object)
{
	const struct numpy_scalar scalar = numpy_scalar_read(printer->reader, object);

	if (scalar.form == NUMPY_UNKNOWN)
		print_instance(printer, object);
	else if (scalar.form == NUMPY_BOOL)
		print_text(printer, scalar.number.text[0] == '0' ? "False" : "True");
	else
		print_text(printer, scalar.number.text);
}

/* A dtype is named after its scalars' type, less the underscore of such as str_. */
static void print_dtype(struct printer *printer, uint64_t dtype)
{
	struct python_name name = python_type_name(
		printer->reader, python_field(printer->reader, dtype, DTYPE_SCALAR_TYPE));
	const size_t length = strlen(name.text);

	if (length && name.text[length - 1] == '_')
		name.text[length - 1] = '\0';
	print_text(printer, length ? name.text : UNREADABLE);
}

void print_numpy_array(struct printer *printer, uint64_t object)
{
	const struct python_reader *reader = printer->reader;
	const struct python_units shape = { python_field(reader, object, ARRAY_SHAPE),
					    (uint32_t)python_field(reader, object, ARRAY_RANK),
					    PYTHON_WORD };
	uint64_t done = 0;

	print_type_name(printer, object);
	print_text(printer, "(shape=(");
	for (; done < shape.count && !printer_is_full(printer); done++)
		print_format(printer, "%s%lu", done ? ", " : "", python_unit(reader, shape, done));
	if (done < shape.count)
		print_unread(printer, done);
	print_text(printer, shape.count == 1 ? ",), dtype=" : "), dtype=");
	print_dtype(printer, python_field(reader, object, ARRAY_DTYPE));
	print_text(printer, ")");
}

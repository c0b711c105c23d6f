/* Arithmetic on the typed stack of DWARF's expressions. */
#include "replayer/state/native/private.h"
#include "replayer/state/native/scalars.h"

#include <limits.h>
#include <math.h>

#define INTEGER_LIMIT 0x1p127L

static unsigned width_of(struct operand operand)
{
	return operand.size * CHAR_BIT;
}

static int128 signed_of(struct operand operand)
{
	return (int128)scalar_extend(operand.bits, width_of(operand), true);
}

static void set_integer(struct operand *operand, uint128 bits)
{
	operand->bits = scalar_extend(bits, width_of(*operand), false);
}

static long double float_of(struct operand operand)
{
	return scalar_float_value(&operand.bits, float_format_of_size(operand.size));
}

static void set_float(struct operand *operand, long double number)
{
	const float narrow = (float)number;
	const double wide = (double)number;

	operand->bits = 0;
	if (operand->size == sizeof narrow)
		memcpy(&operand->bits, &narrow, sizeof narrow);
	else if (operand->size == sizeof wide)
		memcpy(&operand->bits, &wide, sizeof wide);
	else
		memcpy(&operand->bits, &number, float_format_size(FLOAT_X87));
}

bool operand_as(struct operand *operand, const struct type *type)
{
	if (type->kind == KIND_OPAQUE || type->kind >= KIND_ARRAY || type->kind == KIND_COMPLEX ||
	    !type->size || type->size > sizeof operand->bits)
		return false;
	operand->size = (uint8_t)type->size;
	operand->kind = type->is_signed ? OPERAND_SIGNED : OPERAND_UNSIGNED;
	set_integer(operand, operand->bits);
	if (type->kind != KIND_FLOAT)
		return true;
	operand->kind = OPERAND_FLOAT;
	return float_format_of(type->name, type->size) == float_format_of_size(type->size) &&
	       type->size >= sizeof(float);
}

bool operand_convert(struct operand *operand, const struct type *type)
{
	const struct operand from = *operand;
	const bool is_signed = from.kind == OPERAND_SIGNED;

	*operand = operand_word(0);
	if (type && !operand_as(operand, type))
		return false;
	if (from.kind != OPERAND_FLOAT && operand->kind != OPERAND_FLOAT) {
		set_integer(operand, is_signed ? (uint128)signed_of(from) : from.bits);
	} else if (from.kind != OPERAND_FLOAT) {
		set_float(operand,
			  is_signed ? (long double)signed_of(from) : (long double)from.bits);
	} else if (operand->kind == OPERAND_FLOAT) {
		set_float(operand, float_of(from));
	} else {
		if (!(fabsl(float_of(from)) < INTEGER_LIMIT))
			return false;
		set_integer(operand, (uint128)(int128)float_of(from));
	}
	return true;
}

bool operand_unary(unsigned atom, struct operand *operand)
{
	const bool is_float = operand->kind == OPERAND_FLOAT;
	const bool is_negative =
		is_float ? signbit(float_of(*operand)) != 0
			 : operand->kind != OPERAND_UNSIGNED && signed_of(*operand) < 0;

	if (atom == DW_OP_not && !is_float)
		set_integer(operand, ~operand->bits);
	else if (atom != DW_OP_neg && atom != DW_OP_abs)
		return false;
	else if (atom == DW_OP_abs && !is_negative)
		return true;
	else if (is_float)
		set_float(operand, -float_of(*operand));
	else
		set_integer(operand, -operand->bits);
	return true;
}

/* Floats that are not numbers are neither less, equal nor greater. */
static bool compare(unsigned atom, bool is_less, bool is_equal, bool is_greater,
		    struct operand *result)
{
	switch (atom) {
	case DW_OP_eq:
	case DW_OP_ne:
		*result = operand_word(is_equal == (atom == DW_OP_eq));
		return true;
	case DW_OP_lt:
	case DW_OP_le:
		*result = operand_word(is_less || (is_equal && atom == DW_OP_le));
		return true;
	case DW_OP_gt:
	case DW_OP_ge:
		*result = operand_word(is_greater || (is_equal && atom == DW_OP_ge));
		return true;
	default:
		return false;
	}
}

/* A double is computed as one, since rounding twice can give another result. */
static bool combine_floats(unsigned atom, struct operand *left, struct operand right)
{
	const long double a = float_of(*left);
	const long double b = float_of(right);
	const bool is_x87 = left->size > sizeof(double);

	switch (atom) {
	case DW_OP_plus:
		set_float(left, is_x87 ? a + b : (double)a + (double)b);
		return true;
	case DW_OP_minus:
		set_float(left, is_x87 ? a - b : (double)a - (double)b);
		return true;
	case DW_OP_mul:
		set_float(left, is_x87 ? a * b : (double)a * (double)b);
		return true;
	case DW_OP_div:
		set_float(left, is_x87 ? a / b : (double)a / (double)b);
		return true;
	default:
		return compare(atom, isless(a, b), a == b, isgreater(a, b), left);
	}
}

/* A word is divided with its sign, but its remainder is taken without. */
static bool divide(unsigned atom, struct operand *left, struct operand right)
{
	const bool is_quotient = atom == DW_OP_div;
	const bool is_signed =
		left->kind == OPERAND_SIGNED || (left->kind == OPERAND_GENERIC && is_quotient);

	if (!right.bits)
		return false;
	if (!is_signed)
		set_integer(left, is_quotient ? left->bits / right.bits : left->bits % right.bits);
	else if (signed_of(right) == -1)
		set_integer(left, is_quotient ? -left->bits : 0);
	else
		set_integer(left, (uint128)(is_quotient ? signed_of(*left) / signed_of(right)
							: signed_of(*left) % signed_of(right)));
	return true;
}

static uint128 shift(unsigned atom, struct operand left, uint128 count)
{
	const unsigned width = width_of(left);

	if (atom == DW_OP_shra)
		return (uint128)(signed_of(left) >> MIN(count, width - 1));
	if (count >= width)
		return 0;
	return atom == DW_OP_shl ? left.bits << count : left.bits >> count;
}

static bool compare_integers(unsigned atom, struct operand *left, struct operand right)
{
	const bool is_equal = left->bits == right.bits;
	const bool is_less = left->kind == OPERAND_UNSIGNED ? left->bits < right.bits
							    : signed_of(*left) < signed_of(right);

	return compare(atom, is_less, is_equal, !is_less && !is_equal, left);
}

static bool combine_integers(unsigned atom, struct operand *left, struct operand right)
{
	const uint128 a = left->bits;
	const uint128 b = right.bits;

	switch (atom) {
	case DW_OP_plus:
	case DW_OP_minus:
		set_integer(left, atom == DW_OP_plus ? a + b : a - b);
		return true;
	case DW_OP_mul:
		set_integer(left, a * b);
		return true;
	case DW_OP_and:
	case DW_OP_or:
	case DW_OP_xor:
		set_integer(left, atom == DW_OP_and ? a & b : atom == DW_OP_or ? a | b : a ^ b);
		return true;
	case DW_OP_shl:
	case DW_OP_shr:
	case DW_OP_shra:
		set_integer(left, shift(atom, *left, b));
		return true;
	case DW_OP_div:
	case DW_OP_mod:
		return divide(atom, left, right);
	default:
		return compare_integers(atom, left, right);
	}
}

/* The types should be the same, but LLVM mixes words with typed integers. */
bool operand_binary(unsigned atom, struct operand *left, struct operand right)
{
	if (left->kind == OPERAND_FLOAT || right.kind == OPERAND_FLOAT)
		return left->kind == right.kind && left->size == right.size &&
		       combine_floats(atom, left, right);
	if (right.kind == OPERAND_SIGNED)
		right.bits = (uint128)signed_of(right);
	right.size = left->size;
	set_integer(&right, right.bits);
	return combine_integers(atom, left, right);
}

/* Puts text together within its limits, and quotes strings as Python does. */
#include "replayer/state/python/printer.h"

#include "common/base/macros.h"
#include "common/base/text.h"

#include <string.h>

/* What a terse printer gives to a string or a container inside another. */
enum {
	TERSE_CHARACTERS = 40,
	TERSE_ITEMS = 5,
	TERSE_DEPTH = 2,
};

/* What Python escapes: controls, format characters, separators, surrogates and private use. It also
 * escapes what its version of Unicode has not assigned, and that is not known here. */
static const struct {
	uint32_t first, last;
} unprintable[] = {
	{ 0, 0x1f },	      { 0x7f, 0xa0 },	    { 0xad, 0xad },	     { 0x600, 0x605 },
	{ 0x61c, 0x61c },     { 0x6dd, 0x6dd },	    { 0x70f, 0x70f },	     { 0x890, 0x891 },
	{ 0x8e2, 0x8e2 },     { 0x1680, 0x1680 },   { 0x180e, 0x180e },	     { 0x2000, 0x200f },
	{ 0x2028, 0x202f },   { 0x205f, 0x206f },   { 0x3000, 0x3000 },	     { 0xd800, 0xf8ff },
	{ 0xfdd0, 0xfdef },   { 0xfeff, 0xfeff },   { 0xfff0, 0xfffb },	     { 0xfffe, 0xffff },
	{ 0x110bd, 0x110bd }, { 0x110cd, 0x110cd }, { 0x13430, 0x1343f },    { 0x1bca0, 0x1bca3 },
	{ 0x1d173, 0x1d17a }, { 0x40000, 0xe00ff }, { 0xe01f0, UINT32_MAX },
};

/* The start of a string. It has one more character than ever fits, which shows that it is cut. */
struct excerpt {
	uint32_t points[PRINTER_WIDTH + 1];
	size_t count;
};

char *printer_finish(struct printer *printer)
{
	vec_push(&printer->text, '\0');

	AUTO_FREE char *text = printer->text.items;

	return text_to_utf8(text);
}

static bool starts_character(char byte)
{
	return (byte & 0xc0) != 0x80;
}

static void print_byte(struct printer *printer, char byte)
{
	vec_push(&printer->text, byte);
	printer->width += starts_character(byte);
}

void print_text(struct printer *printer, const char *text)
{
	for (; *text; text++)
		print_byte(printer, *text);
}

void print_format(struct printer *printer, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	AUTO_FREE char *text = xvasprintf(format, args);

	va_end(args);
	print_text(printer, text);
}

void print_ellipsis(struct printer *printer)
{
	print_text(printer, ELLIPSIS);
	printer->is_cut = true;
}

bool print_next(struct printer *printer, size_t index)
{
	const bool is_enough = printer->is_terse && printer->depth > 1 &&
			       (printer->depth > TERSE_DEPTH || index >= TERSE_ITEMS);

	if (index)
		print_text(printer, ", ");
	if (!is_enough && !printer_is_full(printer))
		return true;
	print_ellipsis(printer);
	return false;
}

void print_unread(struct printer *printer, size_t count)
{
	if (print_next(printer, count))
		print_ellipsis(printer);
}

/* The width at which a string that begins here is cut. The string itself is open. */
static size_t string_end(const struct printer *printer)
{
	return printer->is_terse && printer->depth > 1
		       ? MIN(printer->width + TERSE_CHARACTERS, PRINTER_WIDTH)
		       : PRINTER_WIDTH;
}

void print_cut(struct printer *printer, const char *text)
{
	const size_t end = string_end(printer);

	for (; *text && (printer->width < end || !starts_character(*text)); text++)
		print_byte(printer, *text);
	if (*text)
		print_ellipsis(printer);
}

static void print_point(struct printer *printer, uint32_t point)
{
	char bytes[UTF8_MAX + 1] = { 0 };

	text_put_utf8(bytes, point ? point : REPLACEMENT_CHARACTER);
	print_text(printer, bytes);
}

void print_points(struct printer *printer, const uint32_t *points, size_t count)
{
	size_t done = 0;

	for (; done < count && !printer_is_full(printer); done++)
		print_point(printer, points[done]);
	if (done < count)
		print_ellipsis(printer);
}

static void read_excerpt(const struct python_reader *reader, struct python_units units,
			 struct excerpt *excerpt)
{
	uint8_t bytes[sizeof excerpt->points];

	excerpt->count = MIN(units.count, COUNT_OF(excerpt->points));
	python_read(reader, units.address, bytes, excerpt->count * units.width);
	for (size_t i = 0; i < excerpt->count; i++) {
		excerpt->points[i] = 0;
		memcpy(&excerpt->points[i], bytes + i * units.width, units.width);
	}
}

void print_plain(struct printer *printer, uint64_t string)
{
	struct excerpt excerpt;

	if (!python_has_flag(printer->reader, string, PYTHON_TYPE_STR)) {
		print_text(printer, UNREADABLE);
		return;
	}
	read_excerpt(printer->reader, python_units_of(printer->reader, string, PYTHON_IS_STR),
		     &excerpt);
	print_points(printer, excerpt.points, excerpt.count);
}

static bool is_printable(uint32_t point)
{
	for (size_t i = 0; i < COUNT_OF(unprintable) && point >= unprintable[i].first; i++)
		if (point <= unprintable[i].last)
			return false;
	return true;
}

static void print_escaped(struct printer *printer, uint32_t point, char quote, bool is_byte)
{
	if (point == (uint32_t)quote || point == '\\')
		print_format(printer, "\\%c", (char)point);
	else if (point == '\n' || point == '\r' || point == '\t')
		print_text(printer, point == '\n' ? "\\n" : point == '\r' ? "\\r" : "\\t");
	else if (is_printable(point) && !(is_byte && point > INT8_MAX))
		print_point(printer, point);
	else if (point <= UINT8_MAX)
		print_format(printer, "\\x%02x", point);
	else
		print_format(printer, point <= UINT16_MAX ? "\\u%04x" : "\\U%08x", point);
}

static char choose_quote(const uint32_t *points, size_t count)
{
	char quote = '\'';

	for (size_t i = 0; i < count; i++) {
		if (points[i] == '"')
			return '\'';
		if (points[i] == '\'')
			quote = '"';
	}
	return quote;
}

static void print_between_quotes(struct printer *printer, const uint32_t *points, size_t count,
				 bool are_bytes)
{
	const char quote = choose_quote(points, count);
	const size_t end = string_end(printer);
	size_t done = 0;

	print_byte(printer, quote);
	for (; done < count && printer->width < end; done++)
		print_escaped(printer, points[done], quote, are_bytes);
	if (done < count)
		print_ellipsis(printer);
	print_byte(printer, quote);
}

void print_quoted(struct printer *printer, uint64_t object, enum python_kind kind)
{
	const struct python_units units = python_units_of(printer->reader, object, kind);
	struct excerpt excerpt;

	if (!units.width) {
		print_text(printer, UNREADABLE);
		return;
	}
	read_excerpt(printer->reader, units, &excerpt);
	if (kind != PYTHON_IS_STR)
		print_byte(printer, 'b');
	print_between_quotes(printer, excerpt.points, excerpt.count, kind != PYTHON_IS_STR);
}

void print_quoted_points(struct printer *printer, const uint32_t *points, size_t count)
{
	print_between_quotes(printer, points, count, false);
}

void print_type_name(struct printer *printer, uint64_t object)
{
	const struct python_name name =
		python_type_name(printer->reader, python_object_type(printer->reader, object));

	print_text(printer, name.text);
}

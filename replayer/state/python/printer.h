/* The text of one Python value as it is put together, and the limits on it. */
#pragma once

#include "common/python/attributes.h"
#include "common/python/scalars.h"

#define ELLIPSIS "…"
#define UNREADABLE "<unreadable>"

enum {
	PRINTER_WIDTH = 200,
	PRINTER_DEPTH_MAX = 16,
	PRINTER_ITEMS_MAX = PRINTER_WIDTH / 3 + 2, /* more of one container never fit */
};

struct printer {
	const struct python_reader *reader;
	VEC(char) text;
	size_t width;			  /* in characters */
	uint64_t open[PRINTER_DEPTH_MAX]; /* the objects that are being printed, outermost first */
	size_t depth;
	bool is_terse; /* what is nested gets little room, so that more of the outermost fits */
	bool is_cut;   /* something has been left out */
};

/* printer.c */

/* Returns the text, which the caller frees. */
char *printer_finish(struct printer *printer);

static inline bool printer_is_full(const struct printer *printer)
{
	return printer->width >= PRINTER_WIDTH;
}

/* These two never cut, so they are for short texts. */
void print_text(struct printer *printer, const char *text);
void print_format(struct printer *printer, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Marks that something is left out. */
void print_ellipsis(struct printer *printer);

/* Begins a container's item with its comma. If there is no room it marks that, and is false. */
bool print_next(struct printer *printer, size_t index);

/* Ends a container whose other items were not read, after `count` that were printed. */
void print_unread(struct printer *printer, size_t count);

/* As many of these code points as fit. */
void print_points(struct printer *printer, const uint32_t *points, size_t count);

/* As much of this UTF-8 as fits. */
void print_cut(struct printer *printer, const char *text);

/* The characters of a str as they are, as far as they fit. */
void print_plain(struct printer *printer, uint64_t string);

/* A str, a bytes or a bytearray between quotes, with Python's escapes. */
void print_quoted(struct printer *printer, uint64_t object, enum python_kind kind);

/* The same for a str's code points. */
void print_quoted_points(struct printer *printer, const uint32_t *points, size_t count);

/* The __name__ of the object's type. */
void print_type_name(struct printer *printer, uint64_t object);

/* repr.c */

void print_repr(struct printer *printer, uint64_t object);

/* What Python's str gives, where that is known to differ; else the same as print_repr. */
void print_str(struct printer *printer, uint64_t object);

/* Prints the value whole if it fits, and else tersely. The caller frees the result. */
char *repr_text(const struct python_reader *reader, uint64_t object);

/* collections.c */

void print_list(struct printer *printer, uint64_t object);
void print_tuple(struct printer *printer, uint64_t object);
void print_set(struct printer *printer, uint64_t object);
void print_deque(struct printer *printer, uint64_t object);
void print_dict(struct printer *printer, uint64_t object);
void print_default_dict(struct printer *printer, uint64_t object);
void print_dict_view(struct printer *printer, uint64_t object);

/* A container's items, with commas and no brackets. */
void print_items(struct printer *printer, uint64_t object);

/* instances.c */

void print_instance(struct printer *printer, uint64_t object);
void print_enum(struct printer *printer, uint64_t object);
void print_namespace(struct printer *printer, uint64_t object);

/* A tuple whose items have names. False, with nothing printed, if they have none. */
bool print_named_tuple(struct printer *printer, uint64_t object);

/* The instance's attributes, as in "width=7, height=2". */
void print_attributes(struct printer *printer, uint64_t object);

/* A type's qualified name after its module's, which is left out for builtins and for `implied`. */
void print_class_name(struct printer *printer, uint64_t type, const char *implied);

/* numbers.c */

struct number_text {
	char text[32];
};

/* The fewest digits that give the number back, laid out as by Python's repr. */
struct number_text number_text(double value, bool is_single);

void print_int(struct printer *printer, uint64_t object);
void print_float(struct printer *printer, uint64_t object);
void print_complex(struct printer *printer, uint64_t object);
void print_decimal(struct printer *printer, uint64_t object);
double float_read(const struct python_reader *reader, uint64_t object);

/* numpy.c */

struct numpy_scalar {
	enum {
		NUMPY_UNKNOWN,
		NUMPY_BOOL,
		NUMPY_INTEGER,
		NUMPY_REAL
	} form;
	struct number_text number; /* "0" or "1" for a boolean */
};

struct numpy_scalar numpy_scalar_read(const struct python_reader *reader, uint64_t object);
void print_numpy_scalar(struct printer *printer, uint64_t object);
void print_numpy_array(struct printer *printer, uint64_t object);

/* library.c */

void print_date(struct printer *printer, uint64_t object);
void print_time(struct printer *printer, uint64_t object);
void print_datetime(struct printer *printer, uint64_t object);
void print_timedelta(struct printer *printer, uint64_t object);
void print_timezone(struct printer *printer, uint64_t object);
void print_path(struct printer *printer, uint64_t object);

/* The path as it is. False, with nothing printed, if its parts cannot be found. */
bool print_path_plain(struct printer *printer, uint64_t object);

/* exceptions.c */

void print_exception(struct printer *printer, uint64_t object);

/* What str gives for an exception. */
void print_exception_message(struct printer *printer, uint64_t object);

/* As python_exception_text says. */
void print_exception_line(struct printer *printer, uint64_t type, uint64_t value);

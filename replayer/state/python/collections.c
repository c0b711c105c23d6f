/* Prints lists, tuples, sets, deques, dicts and their views. */
#include "replayer/state/python/printer.h"

#include <string.h>

enum {
	DEQUE_LIMIT = 48 /* after its header */
};

typedef void print_item_fn(struct printer *printer, const struct python_item *item);

static void print_key(struct printer *printer, const struct python_item *item)
{
	print_repr(printer, item->key);
}

static void print_value(struct printer *printer, const struct python_item *item)
{
	print_repr(printer, item->object);
}

static void print_entry(struct printer *printer, const struct python_item *item)
{
	print_key(printer, item);
	print_text(printer, ": ");
	print_value(printer, item);
}

static void print_pair(struct printer *printer, const struct python_item *item)
{
	print_text(printer, "(");
	print_key(printer, item);
	print_text(printer, ", ");
	print_value(printer, item);
	print_text(printer, ")");
}

static void print_each(struct printer *printer, uint64_t object, print_item_fn *print,
		       const char *open, const char *close)
{
	struct python_items items = python_items_read(printer->reader, object, PRINTER_ITEMS_MAX);
	size_t done = 0;

	print_text(printer, open);
	for (; done < items.count && print_next(printer, done); done++)
		print(printer, &items.items[done]);
	if (done == items.count && items.is_cut)
		print_unread(printer, done);
	print_text(printer, close);
	vec_free(&items);
}

/* Whether the object's type is this builtin, and no subclass. */
static bool is_exactly(const struct printer *printer, uint64_t object, const char *builtin)
{
	const uint64_t type = python_object_type(printer->reader, object);
	const struct python_name name = python_type_full_name(printer->reader, type);

	return strcmp(name.text, builtin) == 0 && !python_type_is_class(printer->reader, type);
}

void print_items(struct printer *printer, uint64_t object)
{
	print_each(printer, object, print_value, "", "");
}

void print_list(struct printer *printer, uint64_t object)
{
	print_each(printer, object, print_value, "[", "]");
}

void print_tuple(struct printer *printer, uint64_t object)
{
	if (!print_named_tuple(printer, object))
		print_each(printer, object, print_value, "(",
			   python_object_size(printer->reader, object) == 1 ? ",)" : ")");
}

static void print_braces(struct printer *printer, uint64_t object, print_item_fn *print,
			 bool is_bare, bool is_empty)
{
	if (!is_bare)
		print_type_name(printer, object);
	if (!is_bare && is_empty)
		print_text(printer, "()");
	else
		print_each(printer, object, print, is_bare ? "{" : "({", is_bare ? "}" : "})");
}

void print_set(struct printer *printer, uint64_t object)
{
	const bool is_empty = !python_field(printer->reader, object, PYTHON_SET_USED);

	print_braces(printer, object, print_value, !is_empty && is_exactly(printer, object, "set"),
		     is_empty);
}

void print_dict(struct printer *printer, uint64_t object)
{
	print_braces(printer, object, print_entry, is_exactly(printer, object, "dict"),
		     !python_object_size(printer->reader, object));
}

void print_default_dict(struct printer *printer, uint64_t object)
{
	const uint64_t factory = python_member(printer->reader, object, "default_factory");

	print_type_name(printer, object);
	print_text(printer, factory ? "(" : "(None");
	if (factory)
		print_repr(printer, factory);
	print_each(printer, object, print_entry, ", {", "})");
}

void print_deque(struct printer *printer, uint64_t object)
{
	const int64_t limit = (int64_t)python_field(printer->reader, object, DEQUE_LIMIT);

	print_type_name(printer, object);
	print_each(printer, object, print_value, "([", "]");
	if (limit >= 0)
		print_format(printer, ", maxlen=%ld", limit);
	print_text(printer, ")");
}

/* The dict is its only field. */
void print_dict_view(struct printer *printer, uint64_t object)
{
	const enum python_kind kind = python_kind_of(printer->reader, object);
	print_item_fn *print = kind == PYTHON_IS_DICT_KEYS     ? print_key
			       : kind == PYTHON_IS_DICT_VALUES ? print_value
							       : print_pair;

	print_type_name(printer, object);
	print_each(printer, python_field(printer->reader, object, 0), print, "([", "])");
}

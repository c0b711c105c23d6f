/* Chooses how each kind of object is printed, and prints those that take a line or two. */
#include "replayer/state/python/printer.h"

typedef void print_fn(struct printer *printer, uint64_t object);

static void print_bool(struct printer *printer, uint64_t object)
{
	int64_t value = 0;

	python_int_read(printer->reader, object, &value);
	print_text(printer, value ? "True" : "False");
}

static void print_string(struct printer *printer, uint64_t object)
{
	print_quoted(printer, object, PYTHON_IS_STR);
}

static void print_bytes(struct printer *printer, uint64_t object)
{
	print_quoted(printer, object, PYTHON_IS_BYTES);
}

static void print_bytearray(struct printer *printer, uint64_t object)
{
	print_type_name(printer, object);
	print_text(printer, "(");
	print_quoted(printer, object, PYTHON_IS_BYTEARRAY);
	print_text(printer, ")");
}

static void print_cell(struct printer *printer, uint64_t object)
{
	const uint64_t content = python_field(printer->reader, object, PYTHON_CELL_CONTENT);

	print_text(printer, content ? "<cell: " : "<cell: empty");
	if (content)
		print_repr(printer, content);
	print_text(printer, ">");
}

static void print_type(struct printer *printer, uint64_t object)
{
	print_text(printer, "<class '");
	print_class_name(printer, object, "builtins");
	print_text(printer, "'>");
}

static void print_module(struct printer *printer, uint64_t object)
{
	const uint64_t name = python_attribute(printer->reader, object, "__name__");

	print_text(printer, name ? "<module " : "<module");
	if (name)
		print_repr(printer, name);
	print_text(printer, ">");
}

static void print_function_name(struct printer *printer, uint64_t function)
{
	const uint16_t offset = python_value_layout_of(printer->reader->layout)->function_name;

	print_plain(printer, python_read_word(printer->reader, function + offset));
}

static void print_function(struct printer *printer, uint64_t object)
{
	print_text(printer, "<function ");
	print_function_name(printer, object);
	print_text(printer, ">");
}

static void print_builtin(struct printer *printer, uint64_t object)
{
	const struct python_reader *reader = printer->reader;
	const uint64_t self = python_field(reader, object, PYTHON_BUILTIN_SELF);
	const uint64_t definition = python_field(reader, object, PYTHON_BUILTIN_DEFINITION);
	const struct python_name name =
		python_name_read(reader, python_read_word(reader, definition));

	if (!self || python_kind_of(reader, self) == PYTHON_IS_MODULE) {
		print_format(printer, "<built-in function %s>", name.text);
		return;
	}

	const struct python_name owner =
		python_type_full_name(reader, python_object_type(reader, self));

	print_format(printer, "<built-in method %s of %s object>", name.text, owner.text);
}

static void print_method(struct printer *printer, uint64_t object)
{
	const uint64_t function = python_member(printer->reader, object, "__func__");

	print_text(printer, "<bound method ");
	if (python_kind_of(printer->reader, function) == PYTHON_IS_FUNCTION)
		print_function_name(printer, function);
	else
		print_repr(printer, function);
	print_text(printer, " of ");
	print_repr(printer, python_member(printer->reader, object, "__self__"));
	print_text(printer, ">");
}

static void print_named(struct printer *printer, uint64_t object, uint64_t name)
{
	print_text(printer, "<");
	print_type_name(printer, object);
	print_text(printer, " object ");
	print_plain(printer, name);
	print_text(printer, ">");
}

static void print_code(struct printer *printer, uint64_t object)
{
	print_named(printer, object, python_code_name(printer->reader, object));
}

static void print_generator(struct printer *printer, uint64_t object)
{
	const uint16_t offset = python_value_layout_of(printer->reader->layout)->generator_name;

	print_named(printer, object, python_read_word(printer->reader, object + offset));
}

/* A range or a slice. Only a range leaves out a step of 1. */
static void print_interval(struct printer *printer, uint64_t object)
{
	const struct python_reader *reader = printer->reader;
	const uint64_t step = python_member(reader, object, "step");
	int64_t size;

	print_type_name(printer, object);
	print_text(printer, "(");
	print_repr(printer, python_member(reader, object, "start"));
	print_text(printer, ", ");
	print_repr(printer, python_member(reader, object, "stop"));
	if (python_kind_of(reader, object) == PYTHON_IS_SLICE ||
	    !python_int_read(reader, step, &size) || size != 1) {
		print_text(printer, ", ");
		print_repr(printer, step);
	}
	print_text(printer, ")");
}

/* The mapping is its only field. */
static void print_mapping_proxy(struct printer *printer, uint64_t object)
{
	print_text(printer, "mappingproxy(");
	print_repr(printer, python_field(printer->reader, object, 0));
	print_text(printer, ")");
}

static const struct {
	print_fn *print;
	const char *text; /* with no function, all that is printed; else what stands for a cycle */
} forms[PYTHON_KINDS] = {
	[PYTHON_IS_UNREADABLE] = { .text = UNREADABLE },
	[PYTHON_IS_NONE] = { .text = "None" },
	[PYTHON_IS_ELLIPSIS] = { .text = "Ellipsis" },
	[PYTHON_IS_NOT_IMPLEMENTED] = { .text = "NotImplemented" },
	[PYTHON_IS_ENUM] = { .print = print_enum },
	[PYTHON_IS_PATH] = { .print = print_path },
	[PYTHON_IS_BOOL] = { .print = print_bool },
	[PYTHON_IS_INT] = { .print = print_int },
	[PYTHON_IS_FLOAT] = { .print = print_float },
	[PYTHON_IS_STR] = { .print = print_string },
	[PYTHON_IS_LIST] = { print_list, "[...]" },
	[PYTHON_IS_TUPLE] = { print_tuple, "(...)" },
	[PYTHON_IS_ORDERED_DICT] = { .print = print_dict },
	[PYTHON_IS_DEFAULT_DICT] = { .print = print_default_dict },
	[PYTHON_IS_DICT] = { print_dict, "{...}" },
	[PYTHON_IS_FROZEN_DICT] = { .print = print_dict },
	[PYTHON_IS_SET] = { .print = print_set },
	[PYTHON_IS_FROZEN_SET] = { .print = print_set },
	[PYTHON_IS_DEQUE] = { print_deque, "[...]" },
	[PYTHON_IS_BYTES] = { .print = print_bytes },
	[PYTHON_IS_BYTEARRAY] = { .print = print_bytearray },
	[PYTHON_IS_COMPLEX] = { .print = print_complex },
	[PYTHON_IS_CELL] = { .print = print_cell },
	[PYTHON_IS_TYPE] = { .print = print_type },
	[PYTHON_IS_MODULE] = { .print = print_module },
	[PYTHON_IS_FUNCTION] = { .print = print_function },
	[PYTHON_IS_BUILTIN] = { .print = print_builtin },
	[PYTHON_IS_METHOD] = { .print = print_method },
	[PYTHON_IS_CODE] = { .print = print_code },
	[PYTHON_IS_GENERATOR] = { .print = print_generator },
	[PYTHON_IS_EXCEPTION] = { .print = print_exception },
	[PYTHON_IS_RANGE] = { .print = print_interval },
	[PYTHON_IS_SLICE] = { .print = print_interval },
	[PYTHON_IS_NAMESPACE] = { .print = print_namespace },
	[PYTHON_IS_MAPPING_PROXY] = { .print = print_mapping_proxy },
	[PYTHON_IS_DICT_KEYS] = { .print = print_dict_view },
	[PYTHON_IS_DICT_VALUES] = { .print = print_dict_view },
	[PYTHON_IS_DICT_ITEMS] = { .print = print_dict_view },
	[PYTHON_IS_DATETIME] = { .print = print_datetime },
	[PYTHON_IS_DATE] = { .print = print_date },
	[PYTHON_IS_TIME] = { .print = print_time },
	[PYTHON_IS_TIMEDELTA] = { .print = print_timedelta },
	[PYTHON_IS_TIMEZONE] = { .print = print_timezone },
	[PYTHON_IS_DECIMAL] = { .print = print_decimal },
	[PYTHON_IS_NUMPY_ARRAY] = { .print = print_numpy_array },
	[PYTHON_IS_NUMPY_SCALAR] = { .print = print_numpy_scalar },
	[PYTHON_IS_OTHER] = { .print = print_instance },
};

static bool is_open(const struct printer *printer, uint64_t object)
{
	for (size_t i = 0; i < printer->depth; i++)
		if (printer->open[i] == object)
			return true;
	return false;
}

/* All recursion passes through here. */
static void print_with(struct printer *printer, uint64_t object, print_fn *print, const char *cycle)
{
	if (printer_is_full(printer) || printer->depth == PRINTER_DEPTH_MAX) {
		print_ellipsis(printer);
	} else if (is_open(printer, object)) {
		print_text(printer, cycle ? cycle : "...");
	} else {
		printer->open[printer->depth++] = object;
		print(printer, object);
		printer->depth--;
	}
}

void print_repr(struct printer *printer, uint64_t object)
{
	const enum python_kind kind = python_kind_of(printer->reader, object);

	if (forms[kind].print)
		print_with(printer, object, forms[kind].print, forms[kind].text);
	else
		print_text(printer, forms[kind].text);
}

void print_str(struct printer *printer, uint64_t object)
{
	const enum python_kind kind = python_kind_of(printer->reader, object);

	if (kind == PYTHON_IS_STR)
		print_plain(printer, object);
	else if (kind == PYTHON_IS_EXCEPTION)
		print_with(printer, object, print_exception_message, NULL);
	else if (kind != PYTHON_IS_PATH || !print_path_plain(printer, object))
		print_repr(printer, object);
}

char *repr_text(const struct python_reader *reader, uint64_t object)
{
	struct printer printer = { .reader = reader };

	print_repr(&printer, object);
	if (printer.is_cut) {
		vec_free(&printer.text);
		printer = (struct printer){ .reader = reader, .is_terse = true };
		print_repr(&printer, object);
	}
	return printer_finish(&printer);
}

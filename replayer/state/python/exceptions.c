/* Prints exceptions, and the messages that the builtin ones compose. */
#include "replayer/state/python/printer.h"

#include "common/base/macros.h"

#include <errno.h>
#include <string.h>

enum {
	/* After the member `object` of a UnicodeError. */
	UNICODE_START_AFTER = 8,
	UNICODE_END_AFTER = 16,

	/* An OSError's arguments. The fourth is for Windows. */
	OS_NUMBER = 0,
	OS_REASON = 1,
	OS_FILE = 2,
	OS_SECOND_FILE = 4,
	OS_ARGUMENTS_MAX = 5,
};

/* An exception, or what one is about to be made from. */
struct raised {
	uint64_t type;
	uint64_t instance; /* 0 if it is yet to be made */
	uint64_t
		arguments; /* a tuple; or 0, and then `only` is the one argument, if there is any */
	uint64_t only;
};

/* The subclass that OSError makes for an errno. */
static const struct {
	int number;
	const char *name;
} os_errors[] = {
	{ EAGAIN, "BlockingIOError" },
	{ EALREADY, "BlockingIOError" },
	{ EINPROGRESS, "BlockingIOError" },
	{ EPIPE, "BrokenPipeError" },
	{ ESHUTDOWN, "BrokenPipeError" },
	{ ECHILD, "ChildProcessError" },
	{ ECONNABORTED, "ConnectionAbortedError" },
	{ ECONNREFUSED, "ConnectionRefusedError" },
	{ ECONNRESET, "ConnectionResetError" },
	{ EEXIST, "FileExistsError" },
	{ ENOENT, "FileNotFoundError" },
	{ EISDIR, "IsADirectoryError" },
	{ ENOTDIR, "NotADirectoryError" },
	{ EINTR, "InterruptedError" },
	{ EACCES, "PermissionError" },
	{ EPERM, "PermissionError" },
	{ ESRCH, "ProcessLookupError" },
	{ ETIMEDOUT, "TimeoutError" },
};

static struct raised raised_of(const struct python_reader *reader, uint64_t instance)
{
	return (struct raised){
		.type = python_object_type(reader, instance),
		.instance = instance,
		.arguments = python_field(reader, instance, PYTHON_EXCEPTION_ARGUMENTS),
	};
}

static uint64_t argument_count(const struct python_reader *reader, const struct raised *raised)
{
	return raised->arguments ? python_object_size(reader, raised->arguments)
				 : raised->only != 0;
}

/* 0 if there is none. */
static uint64_t argument(const struct python_reader *reader, const struct raised *raised,
			 uint64_t index)
{
	if (raised->arguments)
		return python_sequence_item(reader, raised->arguments, index);
	return index ? 0 : raised->only;
}

/* A member, or the argument that will become it. */
static uint64_t part(const struct python_reader *reader, const struct raised *raised,
		     const char *name, uint64_t index)
{
	return raised->instance ? python_member(reader, raised->instance, name)
				: argument(reader, raised, index);
}

static bool is_given(const struct python_reader *reader, uint64_t object)
{
	return object && python_kind_of(reader, object) != PYTHON_IS_NONE;
}

/* Each of these is false, and prints nothing, if the exception has the usual message. */

static bool print_key_error(struct printer *printer, const struct raised *raised)
{
	if (argument_count(printer->reader, raised) != 1)
		return false;
	print_repr(printer, argument(printer->reader, raised, 0));
	return true;
}

static bool has_os_parts(const struct python_reader *reader, const struct raised *raised)
{
	return part(reader, raised, "errno", OS_NUMBER) &&
	       part(reader, raised, "strerror", OS_REASON) &&
	       (raised->instance || argument_count(reader, raised) <= OS_ARGUMENTS_MAX);
}

static bool print_os_error(struct printer *printer, const struct raised *raised)
{
	const struct python_reader *reader = printer->reader;
	const uint64_t file = part(reader, raised, "filename", OS_FILE);
	const uint64_t second = part(reader, raised, "filename2", OS_SECOND_FILE);

	if (!has_os_parts(reader, raised))
		return false;
	print_text(printer, "[Errno ");
	print_str(printer, part(reader, raised, "errno", OS_NUMBER));
	print_text(printer, "] ");
	print_str(printer, part(reader, raised, "strerror", OS_REASON));
	if (!is_given(reader, file))
		return true;
	print_text(printer, ": ");
	print_repr(printer, file);
	if (is_given(reader, second)) {
		print_text(printer, " -> ");
		print_repr(printer, second);
	}
	return true;
}

static bool print_ssl_error(struct printer *printer, const struct raised *raised)
{
	if (!has_os_parts(printer->reader, raised))
		return false;
	print_str(printer, part(printer->reader, raised, "strerror", OS_REASON));
	return true;
}

/* An ImportError or a SyntaxError. A traceback gives the latter's place on other lines. */
static bool print_msg(struct printer *printer, const struct raised *raised)
{
	const uint64_t message = part(printer->reader, raised, "msg", 0);

	if (!python_has_flag(printer->reader, message, PYTHON_TYPE_STR))
		return false;
	print_plain(printer, message);
	return true;
}

static bool print_group(struct printer *printer, const struct raised *raised)
{
	const uint64_t members = part(printer->reader, raised, "exceptions", 1);

	if (!python_has_flag(printer->reader, members, PYTHON_TYPE_TUPLE | PYTHON_TYPE_LIST))
		return false;

	const uint64_t count = python_object_size(printer->reader, members);

	print_str(printer, part(printer->reader, raised, "message", 0));
	print_format(printer, " (%lu sub-exception%s)", count, count > 1 ? "s" : "");
	return true;
}

static void print_bad_units(struct printer *printer, uint64_t slot)
{
	const struct python_reader *reader = printer->reader;
	const uint64_t object = python_read_word(reader, slot);
	const uint64_t start = python_read_word(reader, slot + UNICODE_START_AFTER);
	const uint64_t end = python_read_word(reader, slot + UNICODE_END_AFTER);
	const bool is_text = python_has_flag(reader, object, PYTHON_TYPE_STR);
	const struct python_units units =
		python_units_of(reader, object, is_text ? PYTHON_IS_STR : PYTHON_IS_BYTES);
	const uint64_t unit = python_unit(reader, units, start);

	if (start >= units.count || end != start + 1)
		print_format(printer, "%s in position %ld-%ld", is_text ? "characters" : "bytes",
			     (int64_t)start, (int64_t)(end - 1));
	else if (is_text)
		print_format(printer,
			     unit <= UINT8_MAX	  ? "character '\\x%02lx' in position %lu"
			     : unit <= UINT16_MAX ? "character '\\u%04lx' in position %lu"
						  : "character '\\U%08lx' in position %lu",
			     unit, start);
	else
		print_format(printer, "byte 0x%02lx in position %lu", unit, start);
}

/* A failure to translate has no encoding. */
static bool print_unicode_error(struct printer *printer, const struct raised *raised)
{
	const struct python_reader *reader = printer->reader;
	const uint64_t slot = python_member_slot(reader, raised->instance, "object");
	const uint64_t object = slot ? python_read_word(reader, slot) : 0;
	const uint64_t encoding = python_member(reader, raised->instance, "encoding");

	if (!object)
		return false;
	if (encoding) {
		print_text(printer, "'");
		print_str(printer, encoding);
		print_format(printer, "' codec can't %s ",
			     python_has_flag(reader, object, PYTHON_TYPE_STR) ? "encode"
									      : "decode");
	} else {
		print_text(printer, "can't translate ");
	}
	print_bad_units(printer, slot);
	print_text(printer, ": ");
	print_str(printer, python_member(reader, raised->instance, "reason"));
	return true;
}

/* The class's own __str__ cannot be run. Unless it was given a message, its attributes say most. */
static bool print_own_parts(struct printer *printer, const struct raised *raised)
{
	const struct python_reader *reader = printer->reader;
	const size_t before = printer->width;

	if (raised->instance &&
	    !(argument_count(reader, raised) == 1 &&
	      python_has_flag(reader, argument(reader, raised, 0), PYTHON_TYPE_STR)))
		print_attributes(printer, raised->instance);
	return printer->width > before;
}

static const struct {
	const char *name;
	bool (*print)(struct printer *printer, const struct raised *raised);
} messages[] = {
	{ "KeyError", print_key_error },
	{ "OSError", print_os_error },
	{ "ssl.SSLError", print_ssl_error },
	{ "ImportError", print_msg },
	{ "SyntaxError", print_msg },
	{ "BaseExceptionGroup", print_group },
	{ "UnicodeEncodeError", print_unicode_error },
	{ "UnicodeDecodeError", print_unicode_error },
	{ "UnicodeTranslateError", print_unicode_error },
};

static bool print_special_message(struct printer *printer, const struct raised *raised)
{
	const struct python_reader *reader = printer->reader;
	const struct python_bases bases = python_type_bases(reader, raised->type);

	for (size_t i = 0; i < bases.count; i++) {
		const struct python_name name = python_type_full_name(reader, bases.types[i]);

		if (python_type_is_class(reader, bases.types[i])) {
			if (python_type_entry(reader, bases.types[i], "__str__"))
				return print_own_parts(printer, raised);
			continue;
		}
		for (size_t j = 0; j < COUNT_OF(messages); j++)
			if (strcmp(name.text, messages[j].name) == 0)
				return messages[j].print(printer, raised);
	}
	return false;
}

static void print_message(struct printer *printer, const struct raised *raised)
{
	const uint64_t count = argument_count(printer->reader, raised);

	if (print_special_message(printer, raised))
		return;
	if (count == 1)
		print_str(printer, argument(printer->reader, raised, 0));
	else if (count)
		print_repr(printer, raised->arguments);
}

void print_exception_message(struct printer *printer, uint64_t object)
{
	const struct raised raised = raised_of(printer->reader, object);

	print_message(printer, &raised);
}

void print_exception(struct printer *printer, uint64_t object)
{
	print_type_name(printer, object);
	print_text(printer, "(");
	print_items(printer, raised_of(printer->reader, object).arguments);
	print_text(printer, ")");
}

static bool is_instance(const struct python_reader *reader, uint64_t object, uint64_t type)
{
	const struct python_bases bases =
		python_type_bases(reader, python_object_type(reader, object));

	for (size_t i = 0; i < bases.count; i++)
		if (bases.types[i] == type)
			return true;
	return false;
}

/* As PyErr_NormalizeException would take the pair. */
static struct raised raised_of_pair(const struct python_reader *reader, uint64_t type,
				    uint64_t value)
{
	if (!type || is_instance(reader, value, type))
		return raised_of(reader, value);
	if (python_has_flag(reader, value, PYTHON_TYPE_TUPLE))
		return (struct raised){ .type = type, .arguments = value };
	return (struct raised){ .type = type, .only = is_given(reader, value) ? value : 0 };
}

/* The name of the subclass that a plain OSError will turn into, or NULL. */
static const char *future_name(const struct python_reader *reader, const struct raised *raised)
{
	const struct python_name name = python_type_full_name(reader, raised->type);
	int64_t number;

	if (raised->instance || strcmp(name.text, "OSError") != 0 ||
	    !has_os_parts(reader, raised) ||
	    !python_int_read(reader, argument(reader, raised, OS_NUMBER), &number))
		return NULL;
	for (size_t i = 0; i < COUNT_OF(os_errors); i++)
		if (os_errors[i].number == number)
			return os_errors[i].name;
	return NULL;
}

void print_exception_line(struct printer *printer, uint64_t type, uint64_t value)
{
	static const char colon[] = ": ";
	const struct python_reader *reader = printer->reader;
	const struct raised raised = raised_of_pair(reader, type, value);

	if (python_kind_of(reader, raised.type) != PYTHON_IS_TYPE ||
	    !(python_type_field(reader, raised.type, TYPE_FLAGS) & PYTHON_TYPE_EXCEPTION)) {
		print_text(printer, UNREADABLE);
		return;
	}

	const char *name = future_name(reader, &raised);

	if (name)
		print_text(printer, name);
	else
		print_class_name(printer, raised.type, "__main__");
	print_text(printer, colon);

	const size_t before = printer->text.count;

	print_message(printer, &raised);
	if (printer->text.count == before)
		printer->text.count -= strlen(colon);
}

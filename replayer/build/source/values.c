/* What a register holds: read by its type where DWARF gives one, and else by how it looks. */
#include "replayer/build/source/values.h"

#include "common/base/diag.h"
#include "common/base/macros.h"
#include "common/base/names.h"
#include "common/base/text.h"
#include "common/symbols/dwarf_units.h"
#include "replayer/state/native/scalars.h"
#include "replayer/state/native/variables.h"

#include <inttypes.h>
#include <json-c/json.h>
#include <limits.h>
#include <string.h>

#define LOWEST_MAPPING (UINT64_C(1) << 40)
#define ADDRESS_LIMIT (UINT64_C(1) << 47)

enum {
	GUESSED_TEXT_MIN = 3,  /* characters, before untyped bytes count as text */
	REGISTERS_IN_TEXT = 3, /* most functions have no more arguments, and lines are short */
	DELETE = 0x7f,
	ADDRESS_BYTES = 6,
};

struct value {
	enum {
		FORM_UNREAD,
		FORM_LITERAL, /* the same in JSON as in text */
		FORM_WORD,    /* a string in JSON, but bare in text */
		FORM_TEXT,
	} form;
	char *text;
};

static struct value value_of_scalar(struct scalar scalar)
{
	return (struct value){ scalar.is_number ? FORM_LITERAL : FORM_WORD, xstrdup(scalar.text) };
}

static struct value integer_value(uint64_t word, unsigned size, bool is_signed)
{
	return value_of_scalar(
		scalar_integer(scalar_extend(word, size * CHAR_BIT, is_signed), size, is_signed));
}

static bool looks_like_text(const char *text, bool is_cut)
{
	const char *at = text;

	for (size_t length; *at; at += length) {
		length = text_sequence_length(at);
		if (!length)
			return is_cut && strlen(at) < sizeof(uint32_t);
		if (*at == DELETE || ((unsigned char)*at < ' ' && !strchr("\t\r\n", *at)))
			return false;
	}
	/* The addresses of a program and its heap begin with 0x5555, even once they are unmapped.
	 */
	if (at - text == ADDRESS_BYTES && strcmp(at - 2, "UU") == 0)
		return false;
	return at - text >= GUESSED_TEXT_MIN;
}

/* NULL unless the word points to a string. */
static char *text_at(const struct event_values *values, unsigned index, bool is_certain)
{
	const size_t size = MIN(values->text_sizes[index], VALUE_TEXT_MAX);
	const size_t length = strnlen(values->texts[index], size);
	char text[VALUE_TEXT_MAX + 1] = { 0 };

	memcpy(text, values->texts[index], length);
	if (!size || !(is_certain || looks_like_text(text, length == size)))
		return NULL;
	return xasprintf("%s%s", text, length == size ? "…" : "");
}

static struct value pointer_value(const struct code_space *space, const struct event_values *values,
				  const struct parameter *parameter)
{
	const uint64_t word = values->words[parameter->index];
	const bool is_string = parameter->type == TYPE_STRING;
	const bool is_guess = parameter->type == TYPE_UNKNOWN;
	char *text = is_string ? NULL : scalar_code_name(space, word);

	if (text)
		return (struct value){ FORM_WORD, text };
	if (is_string || (is_guess && !(values->leads_to_pointer >> parameter->index & 1)))
		text = text_at(values, parameter->index, is_string);
	if (text)
		return (struct value){ FORM_TEXT, text };
	if (!word || (is_guess && !values->text_sizes[parameter->index] &&
		      (word < LOWEST_MAPPING || word >= ADDRESS_LIMIT)))
		return integer_value(word, sizeof word, true);
	return value_of_scalar(scalar_hex(word));
}

static struct value value_of(const struct code_space *space, const struct event_values *values,
			     const struct parameter *parameter)
{
	switch (parameter->type) {
	case TYPE_SIGNED:
	case TYPE_UNSIGNED:
		return integer_value(values->words[parameter->index], parameter->size,
				     parameter->type == TYPE_SIGNED);
	case TYPE_BOOLEAN:
		return (struct value){
			FORM_LITERAL,
			xstrdup((uint8_t)values->words[parameter->index] ? "true" : "false")
		};
	case TYPE_FLOAT:
		return value_of_scalar(scalar_float(&values->floats[parameter->index],
						    float_format_of_size(parameter->size)));
	case TYPE_POINTER:
	case TYPE_STRING:
	case TYPE_UNKNOWN:
		return pointer_value(space, values, parameter);
	default:
		return (struct value){ FORM_UNREAD, NULL };
	}
}

/* Frees the value. */
static void print_value(FILE *out, struct value value, bool json)
{
	if (value.form == FORM_UNREAD)
		fputs(json ? "null" : "?", out);
	else if (value.form == FORM_TEXT || (value.form == FORM_WORD && json))
		text_print_quoted(out, value.text);
	else
		fputs(value.text, out);
	free(value.text);
}

static char *parameter_name(const struct signature *signature, unsigned index)
{
	const char *name = signature->parameters[index].name;
	bool is_taken = !name;

	/* The members of a C++ parameter pack share a name. */
	for (unsigned i = 0; i < index && !is_taken; i++)
		is_taken = signature->parameters[i].name &&
			   strncmp(signature->parameters[i].name, name, PARAMETER_NAME_MAX) == 0;
	return is_taken ? xasprintf("#%u", index + 1) : xasprintf("%.*s", PARAMETER_NAME_MAX, name);
}

/* `read` is NULL, or what DWARF's locations gave for each argument. */
static void print_arguments(FILE *out, const struct code_space *space, const struct open_call *call,
			    bool json, struct json_object *read)
{
	const struct signature *signature = call->signature;
	const unsigned registers = json ? VALUE_WORDS : REGISTERS_IN_TEXT;

	for (unsigned i = 0; i < (signature ? signature->count : registers); i++) {
		const struct parameter untyped = { .type = TYPE_UNKNOWN, .index = (uint8_t)i };

		if (i)
			fputs(json ? "," : ", ", out);
		AUTO_FREE char *name = signature ? parameter_name(signature, i) : NULL;
		struct value value = value_of(space, &call->arguments,
					      signature ? &signature->parameters[i] : &untyped);

		if (value.form == FORM_UNREAD && read && name)
			value = (struct value){ FORM_LITERAL,
						text_of_json(json_object_object_get(read, name)) };
		if (name) {
			print_value(out, (struct value){ FORM_WORD, xstrdup(name) }, json);
			fputc(json ? ':' : '=', out);
		}
		print_value(out, value, json);
	}
	if (!signature && !json)
		fputs(", ...", out);
}

static struct value result_of(const struct code_space *space, const struct open_call *call)
{
	static const struct parameter untyped = { .type = TYPE_UNKNOWN };

	if (!call->result)
		return (struct value){ FORM_UNREAD, NULL };
	return value_of(space, call->result, call->signature ? &call->signature->result : &untyped);
}

struct printed {
	FILE *out;
	char *text;
	size_t size;
};

static FILE *printed_open(struct printed *printed)
{
	printed->out = open_memstream(&printed->text, &printed->size);
	if (!printed->out)
		diag_fail("out of memory");
	return printed->out;
}

static char *printed_close(struct printed *printed)
{
	if (fclose(printed->out))
		diag_fail("out of memory");
	return printed->text;
}

char *values_result_text(const struct code_space *space, const struct open_call *call)
{
	const int error = call_error(&(struct call){ .detail = call->detail });
	struct printed printed;

	if (error)
		return xstrdup(errno_name(error).text);
	if (call->detail && call->detail->has_ret)
		return xasprintf("%" PRId64, call->detail->ret);

	const struct value result = result_of(space, call);

	if (result.form == FORM_UNREAD)
		return NULL;
	print_value(printed_open(&printed), result, false);
	return printed_close(&printed);
}

char *values_arguments_text(const struct code_space *space, const struct open_call *call)
{
	struct printed printed;

	if (!call->has_arguments)
		return call->detail && call->detail->path ? text_quoted(call->detail->path) : NULL;
	print_arguments(printed_open(&printed), space, call, false, NULL);
	return printed_close(&printed);
}

/* What a stop in the call's body has read. */
struct note {
	struct json_object *shallow, *detail;
};

static bool has_spots(struct listener *listener, const struct code_origin *origin)
{
	(void)listener;
	return origin_shows_source(origin) && dwarf_units_get(module_dwarf(origin->module), 0);
}

static bool is_spot(struct listener *listener, const struct code_origin *origin, uint64_t address)
{
	const struct code_range range = module_code_at(origin->module, address);

	(void)listener;
	return range.role == CODE_FUNCTION &&
	       native_body_start(origin->module, range.start) == address &&
	       native_wants_detail(origin->module, range.start);
}

static void read_arguments(struct listener *listener, const struct open_call *call,
			   const struct look *look)
{
	struct replay_view *view = listener_view(listener);
	const struct code_area *area = space_area_at(view->space, GUEST(look->event.pc));
	struct note *note = listener_note(listener, call);
	struct peek peek = { .tracee = view->tracee };

	if (note->detail || call->is_inherited || !look->regs || !area || !area->origin ||
	    !open_call_is_on_top(call) ||
	    !is_spot(listener, area->origin, look->event.pc - area->bias))
		return;

	const struct native_scope scope = native_scope_innermost(view, &peek, look->regs, 0);

	note->shallow = native_arguments(&scope, NULL, NATIVE_SHALLOW);
	note->detail = native_arguments(&scope, NULL, NATIVE_DETAIL);
	peek_deinit(&peek);
}

static char *arguments_json(const struct code_space *space, const struct open_call *call,
			    const struct note *note)
{
	struct printed printed;
	FILE *out = printed_open(&printed);

	fputc(call->signature ? '{' : '[', out);
	print_arguments(out, space, call, true, note->shallow);
	fputc(call->signature ? '}' : ']', out);
	return printed_close(&printed);
}

static char *result_key(const struct code_space *space, const struct open_call *call)
{
	const struct value result = result_of(space, call);
	struct printed printed;
	FILE *out = printed_open(&printed);

	if (result.form != FORM_UNREAD) {
		fputs(",\"ret\":", out);
		print_value(out, result, true);
	}
	return printed_close(&printed);
}

static void annotate(struct listener *listener, const struct open_call *call,
		     const struct note *note)
{
	const struct code_space *space = listener_view(listener)->space;
	AUTO_FREE char *arguments = arguments_json(space, call, note);
	AUTO_FREE char *result = result_key(space, call);
	AUTO_FREE char *keys = xasprintf(",\"args\":%s%s", arguments, result);

	/* Only pointers to functions with enormous names can make it too long. */
	if (!listener_annotate(listener, keys))
		listener_annotate(listener, ",\"args\":null");
	if (!call->signature || !call->signature->count)
		return;

	AUTO_FREE char *read = note->detail ? text_of_json(note->detail) : NULL;
	AUTO_FREE char *detail = xasprintf(",\"detail\":%s", read ? read : arguments);

	if (!listener_annotate(listener, detail))
		listener_annotate(listener, ",\"detail\":null");
}

static void add_keys(struct listener *listener, const struct open_call *call)
{
	const struct note *note = listener_note(listener, call);

	if (call->has_arguments)
		annotate(listener, call, note);
	json_object_put(note->shallow);
	json_object_put(note->detail);
}

struct listener values_listener(void)
{
	return (struct listener){ .note_size = sizeof(struct note),
				  .needs_values = true,
				  .close = add_keys,
				  .looks = LOOK_BIT(LOOK_SPOT),
				  .stops = LOOK_BIT(LOOK_SPOT),
				  .has_spots = has_spots,
				  .is_spot = is_spot,
				  .spot = read_arguments };
}

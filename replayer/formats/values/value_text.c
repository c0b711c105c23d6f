/* Spells values for people. */
#include "replayer/formats/values/value_text.h"

#include "common/base/alloc.h"
#include "common/base/text.h"
#include "replayer/formats/call_json.h"

#include <json-c/json.h>

#define ELLIPSIS "…"

/* The values of one call. */
struct speller {
	struct output *out;
	struct json_object *types; /* or NULL */
	bool is_python;
};

/* JSON's escapes are Python's too. Only the quotes differ. */
static void output_python_string(struct output *out, struct json_object *value)
{
	AUTO_FREE char *quoted = text_of_json(value);

	if (!strchr(quoted, '\'') && !strstr(quoted, "\\\""))
		quoted[0] = quoted[strlen(quoted) - 1] = '\'';
	output_text(out, quoted);
}

/* A value is a JSON string both if it is a str and if it is the text of something else. */
void output_python_value(struct output *out, struct json_object *value, const char *type)
{
	if (!value)
		output_text(out, type && strcmp(type, "NoneType") != 0 ? "?" : "None");
	else if (json_object_is_type(value, json_type_boolean))
		output_text(out, json_object_get_boolean(value) ? "True" : "False");
	else if (!json_object_is_type(value, json_type_string))
		output_json(out, value);
	else if (type && strcmp(type, "str") != 0)
		output_escaped(out, "", json_object_get_string(value));
	else
		output_python_string(out, value);
}

/* An address, or the mark of a cut. */
static bool is_bare(struct json_object *value)
{
	const char *text = json_object_get_string(value);

	if (strncmp(text, "0x", strlen("0x")) != 0)
		return strcmp(text, ELLIPSIS) == 0;
	text += strlen("0x");
	return *text && !text[strspn(text, "0123456789abcdef")];
}

static void output_value(const struct speller *speller, const char *name,
			 struct json_object *value) /* NOLINT(misc-no-recursion) */
{
	if (speller->is_python)
		output_python_value(
			speller->out, value,
			json_object_get_string(json_object_object_get(speller->types, name)));
	else
		output_native_value(speller->out, value);
}

/* The members of an object, each with `equals` after its name; or those of an array. */
static void output_members(const struct speller *speller, struct json_object *members,
			   const char *equals) /* NOLINT(misc-no-recursion) */
{
	const char *before = "";

	if (json_object_is_type(members, json_type_array)) {
		for (size_t i = 0; i < json_object_array_length(members); i++, before = ", ") {
			output_text(speller->out, before);
			output_value(speller, "", json_object_array_get_idx(members, i));
		}
	} else if (json_object_is_type(members, json_type_object)) {
		json_object_object_foreach(members, name, value)
		{
			output_escaped(speller->out, before, name);
			before = ", ";
			if (strcmp(name, ELLIPSIS) == 0)
				continue;
			output_text(speller->out, equals);
			output_value(speller, name, value);
		}
	} else {
		output_text(speller->out, "?");
	}
}

void output_native_value(struct output *out,
			 struct json_object *value) /* NOLINT(misc-no-recursion) */
{
	const bool is_array = json_object_is_type(value, json_type_array);

	if (is_array || json_object_is_type(value, json_type_object)) {
		output_text(out, is_array ? "[" : "{");
		output_members(&(struct speller){ .out = out }, value, "=");
		output_text(out, is_array ? "]" : "}");
	} else if (!value) {
		output_text(out, "?");
	} else if (json_object_is_type(value, json_type_string) && is_bare(value)) {
		output_text(out, json_object_get_string(value));
	} else {
		output_json(out, value);
	}
}

static void output_keys(const struct speller *speller, struct json_object *keys)
{
	struct output *out = speller->out;
	struct json_object *value;

	if (json_object_object_get_ex(keys, "detail", &value) ||
	    json_object_object_get_ex(keys, "args", &value)) {
		output_text(out, "(");
		output_members(speller, value, "=");
		output_text(out, ")");
	}
	if (json_object_object_get_ex(keys, "ret", &value)) {
		output_text(out, " = ");
		output_value(speller, "return", value);
	}
	if (json_object_object_get_ex(keys, "set", &value)) {
		output_text(out, "  → ");
		output_members(speller, value, " = ");
	}
	output_escaped(out, "  raised ",
		       json_object_get_string(json_object_object_get(keys, "raised")));
}

void output_call_values(struct output *out, const char *keys, enum call_kind kind)
{
	AUTO_FREE char *text = xasprintf("{%s}", keys + strlen(","));
	struct json_object *object = json_tokener_parse(text);
	struct json_object *types = json_object_object_get(object, "types");

	if (object)
		output_keys(&(struct speller){ out, types, types || kind == KIND_PYTHON }, object);
	else
		output_escaped(out, " ", text); /* it is nested more deeply than the parser goes */
	json_object_put(object);
}

/* The JSON text of one call, and of the strings around it. */
#include "replayer/formats/call_json.h"

#include "common/base/names.h"
#include "common/base/text.h"
#include "replayer/calls/shorten.h"

#include <json-c/json.h>

void output_json(struct output *out, struct json_object *value)
{
	AUTO_FREE char *text = text_of_json(value);

	output_text(out, text);
}

static bool is_plain_ascii(const char *text)
{
	while (*text >= ' ' && *text <= '~' && *text != '"' && *text != '\\')
		text++;
	return !*text;
}

void output_json_string(struct output *out, const char *text)
{
	if (!text) {
		output_text(out, "null");
	} else if (is_plain_ascii(text)) {
		output_text(out, "\"");
		output_text(out, text);
		output_text(out, "\"");
	} else {
		AUTO_FREE char *quoted = text_quoted(text);

		output_text(out, quoted);
	}
}

void output_json_strings(struct output *out, char *const *strings, size_t count)
{
	output_text(out, "[");
	for (size_t i = 0; i < count; i++) {
		output_text(out, i ? "," : "");
		output_json_string(out, strings[i]);
	}
	output_text(out, "]");
}

static void add_string(struct json_object *object, const char *key, const char *text)
{
	if (text)
		json_object_object_add(object, key, json_object_new_string(text));
}

/* A linker may fold thousands of functions into one, and each call would repeat their names. */
static struct json_object *list_aliases(const char *also)
{
	enum {
		ALIASES_SHOWN = 8
	};
	struct json_object *list = json_object_new_array();

	for (size_t i = 0; also && i < ALIASES_SHOWN; i++) {
		AUTO_FREE char *name = function_next_alias(&also);

		json_object_array_add(list, json_object_new_string(name));
	}
	if (also)
		json_object_array_add(list, json_object_new_string("…"));
	return list;
}

char *function_also_text(const struct function *function)
{
	struct json_object *list = list_aliases(function->also);
	char *text = xstrdup("");

	for (size_t i = 0; i < json_object_array_length(list); i++) {
		AUTO_FREE char *before = text;

		text = xasprintf("%s, %s%s", before, i ? "" : "also ",
				 json_object_get_string(json_object_array_get_idx(list, i)));
	}
	json_object_put(list);
	return text;
}

char *function_json(const struct function *function)
{
	struct json_object *object = json_object_new_object();
	struct shortened name = shorten_name(function->name);

	add_string(object, "fn", name.text);
	add_string(object, "sym", strcmp(name.text, function->name) != 0 ? function->name : NULL);
	add_string(object, "kind", call_kind_name(function->kind));
	if (function->kind == KIND_INLINED)
		json_object_object_add(object, "inlined", json_object_new_boolean(true));
	add_string(object, "in", function->in);
	add_string(object, "src", function->src);
	if (function->also)
		json_object_object_add(object, "also", list_aliases(function->also));

	char *text = text_of_json(object);

	json_object_put(object);
	text[strlen(text) - 1] = '\0';
	return text;
}

const char *call_end_name(enum call_end end)
{
	return end == END_UNWOUND ? "unwound" : end == END_OPEN ? "open" : NULL;
}

static void output_hex(struct output *out, uint64_t word)
{
	char digits[2 * sizeof word];

	for (size_t i = sizeof digits; i-- > 0; word /= 16)
		digits[i] = "0123456789abcdef"[word % 16];
	output_bytes(out, digits, sizeof digits);
}

static void output_detail(struct output *out, const struct call_detail *detail, int error)
{
	if (detail->omitted) {
		output_text(out, ",\"omitted\":");
		output_number(out, detail->omitted);
	}
	if (detail->path) {
		output_text(out, ",\"path\":");
		output_json_string(out, detail->path);
	}
	if (detail->is_fresh)
		output_text(out, ",\"fresh\":true");
	if (detail->values)
		output_text(out, detail->values);
	if (detail->has_ret) {
		output_text(out, detail->ret < 0 ? ",\"ret\":-" : ",\"ret\":");
		output_number(out,
			      detail->ret < 0 ? -(uint64_t)detail->ret : (uint64_t)detail->ret);
	}
	if (error) {
		output_text(out, ",\"error\":");
		output_json_string(out, errno_name(error).text);
	}
	if (detail->has_data) {
		output_text(out, ",\"data\":\"");
		output_hex(out, detail->data);
		output_text(out, "\"");
	}
}

void output_call_keys(struct output *out, const struct call *call, uint64_t repeat)
{
	if (repeat > 1) {
		output_text(out, ",\"repeat\":");
		output_number(out, repeat);
	}
	if (call->tail)
		output_text(out, ",\"tail\":true");
	if (call->end != END_RETURNED) {
		output_text(out, ",\"end\":");
		output_json_string(out, call_end_name(call->end));
	}
	if (call->inherited)
		output_text(out, ",\"inherited\":true");
	if (call->detail)
		output_detail(out, call->detail, call_error(call));
}

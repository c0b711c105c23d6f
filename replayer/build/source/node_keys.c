/* Fits the keys of a node into the store. */
#include "replayer/build/source/node_keys.h"

#include "common/base/text.h"
#include "replayer/calls/store.h"

#include <json-c/json.h>
#include <string.h>

#define ELLIPSIS "…"

enum {
	SHORT_VALUE = 16 /* bytes; cutting one gains too little */
};

static size_t length_of(struct json_object *value)
{
	AUTO_FREE char *text = text_of_json(value);

	return strlen(text);
}

static void cut_members(struct json_object *object, size_t limit)
{
	json_object_object_foreach(object, name, value)
	{
		if (length_of(value) > limit)
			json_object_object_add(object, name, json_object_new_string(ELLIPSIS));
	}
}

/* A whole key becomes null only when there are too many values in it, however short. */
static void shorten(struct json_object *keys, size_t limit)
{
	const char *longest = NULL;

	json_object_object_foreach(keys, name, value)
	{
		if (json_object_is_type(value, json_type_object) && strcmp(name, "types") != 0)
			cut_members(value, MAX(limit, SHORT_VALUE));
		if (!longest || length_of(value) > length_of(json_object_object_get(keys, longest)))
			longest = name;
	}
	if (limit < SHORT_VALUE)
		json_object_object_add(keys, longest, NULL);
}

char *node_keys_text(struct json_object *keys)
{
	for (size_t limit = STORE_VALUES_MAX / 2;; limit /= 2) {
		char *text = text_of_json(keys);
		const size_t length = strlen(text);

		if (length <= STORE_VALUES_MAX) {
			text[0] = json_object_object_length(keys) ? ',' : '\0';
			text[length - 1] = '\0';
			return text;
		}
		free(text);
		shorten(keys, limit);
	}
}

static struct json_object *parse_keys(const char *keys)
{
	AUTO_FREE char *text = xasprintf("{%s}", keys + (*keys == ','));
	struct json_object *object = json_tokener_parse(text);

	return object ? object : json_object_new_object();
}

static void add_all(struct json_object *to, struct json_object *from)
{
	json_object_object_foreach(from, name, value)
		json_object_object_add(to, name, json_object_get(value));
}

char *node_keys_join(const char *earlier, const char *later)
{
	if (!earlier || !later)
		return earlier || later ? xstrdup(earlier ? earlier : later) : NULL;

	struct json_object *keys = parse_keys(earlier);
	struct json_object *more = parse_keys(later);

	json_object_object_foreach(more, name, value)
	{
		struct json_object *old = json_object_object_get(keys, name);

		if (json_object_is_type(old, json_type_object) &&
		    json_object_is_type(value, json_type_object))
			add_all(old, value);
		else
			json_object_object_add(keys, name, json_object_get(value));
	}

	char *text = node_keys_text(keys);

	json_object_put(keys);
	json_object_put(more);
	return text;
}

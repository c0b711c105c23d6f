/* The manifest: the versioned, checksummed JSON document that makes a folder a trace. */
#include "common/trace/manifest.h"

#include "common/base/names.h"

#include <json-c/json.h>

struct json_object *program_exit_to_json(struct program_exit exit)
{
	if (exit.kind == EXIT_UNKNOWN)
		return NULL;

	struct json_object *object = json_object_new_object();

	if (exit.kind == EXIT_STATUS)
		json_object_object_add(object, "status", json_object_new_int(exit.code));
	else
		json_object_object_add(object, "signal",
				       json_object_new_string(signal_name(exit.code).text));
	return object;
}

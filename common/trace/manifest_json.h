/* A manifest's members as its file holds them. */
#pragma once

#include "common/trace/manifest.h"

/* As manifest_add_to_json, but with threads' ids as the checkpoints have them. */
void manifest_store_in_json(const struct manifest *manifest, struct json_object *object);

/* Fills an empty manifest. Returns NULL, or the name of a member that is missing or impossible.
 * Either way the manifest needs manifest_deinit. Unknown members are ignored. */
const char *manifest_from_json(struct json_object *object, struct manifest *manifest);

/* Reading a manifest's members from JSON. Those who write them find that in manifest.h. */
#pragma once

#include "common/trace/manifest.h"

/* Fills an empty manifest. Returns NULL, or the name of a member that is missing or impossible.
 * Either way the manifest needs manifest_deinit. Unknown members are ignored. */
const char *manifest_from_json(struct json_object *object, struct manifest *manifest);

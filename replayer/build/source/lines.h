/* The listener that gives a tree its lines and its inlined calls. */
#pragma once

#include "replayer/build/from_trace.h"

struct json_object;
struct lines;

/* `source` must outlast it. Until lines_finish, the tree also has markers. */
struct lines *lines_create(const struct tree_source *source, struct tree *tree);

/* For builder_listen. It follows native code; others can add lines with the functions below. */
struct listener *lines_listener(struct lines *lines);

/* Completes the tree, and frees `lines`. Takes NULL too. */
void lines_finish(struct lines *lines);

/* The next two are for Python, and may be called where listener_add_leaf may. */

/* Adds the leaf of an arrival under the running call, which is given. */
void lines_add_python(struct lines *lines, const struct open_call *call, uint32_t line);

/* Gives keys, such as "set", to the running call's latest line, if it has one. Objects under a key
 * that it has already are joined. Takes over `keys`, an object. */
void lines_amend(struct lines *lines, struct json_object *keys);

/* The keys that listeners give a node, between JSON objects and the store's text. */
#pragma once

struct json_object;

/* The members of an object, each after a comma, in at most STORE_VALUES_MAX bytes. To fit, the
 * longest values within its members become "…", which changes the object. The caller frees it. */
char *node_keys_text(struct json_object *keys);

/* The keys of two such texts; either may be NULL. Objects under one key are joined, and otherwise
 * the later wins. The caller frees it. */
char *node_keys_join(const char *earlier, const char *later);

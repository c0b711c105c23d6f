/* Long function names cut down to what a viewer shows, keeping the parts that tell them apart. */
#pragma once

enum {
	SHORT_NAME_MAX = 39 /* bytes: all that fx shows of a collapsed object */
};

struct shortened {
	char text[SHORT_NAME_MAX + 1];
};

/* A name that fits is unchanged. A longer one loses its template arguments, then its outer scopes,
 * then its middle, until it fits. An ellipsis marks each cut. Valid UTF-8 stays so. */
struct shortened shorten_name(const char *name);

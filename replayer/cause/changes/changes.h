/* The inputs that differ between two runs, from their traces alone. */
#pragma once

#include <json-c/json.h>

#include "replayer/cause/pair.h"

/* How likely a change is to matter, before anything has been followed. */
enum change_weight {
	WEIGHT_NOISE,  /* it differs in most pairs: a pid, the clock, a temporary name, $_ */
	WEIGHT_USUAL,  /* it is often harmless: the folder, a cache, a file's times */
	WEIGHT_STRONG, /* a variable, an argument, a line of a file, a missing file, code */
};

/* One thing that the runs were given differently. It owns its strings. */
struct input_change {
	enum origin_kind kind;
	enum change_weight weight;
	bool is_in[SIDES];	      /* false where it is absent: unset, or no such line */
	struct origin origins[SIDES]; /* the first bytes that differ, or where they would be */
	uint64_t lines[SIDES];	      /* of a text file, or 0 */
	char *values[SIDES];	      /* "de", a line, "ENOENT"; NULL where it is absent */
	char *title;		      /* "the environment variable TZ", "server.conf:5" */
	char *name;		      /* with no value in it: "TZ", "server.conf:5", "the clock" */
	bool is_module; /* an ORIGIN_CODE: a file of machine code or of Python, with other contents
			 */
	bool has_moved; /* such a file, which also came from another path */
};

struct changes;

/* It replays nothing. The pair must outlive it. */
struct changes *changes_find(struct pair *pair);
void changes_free(struct changes *changes);

/* They do not move. Of a file with very many changed lines only the first are here, so
 * changes_touch may return one that lies outside this array. It lasts as long as these. */
const struct input_change *changes_list(const struct changes *changes, size_t *count);

/* How near some bytes are to a change, from the least to the most. */
enum touch {
	TOUCH_NONE,
	TOUCH_NEAR,  /* on the same line, or in the same variable or argument */
	TOUCH_BYTES, /* they are in a word that differs, or next to where the other run has more */
};

/* The change that an origin in one run, such as the end of a slice, has a part of; or NULL. The
 * result of a call touches a change if the other run's call gave another. */
const struct input_change *changes_touch(const struct changes *changes, enum side side,
					 const struct origin *origin, enum touch *touch);

/* All readings of the clock are one change, and so are all random bytes, all process ids, and all
 * of a module or a binary file. This gives such a change the `origins`, `lines`, `values` and
 * `title` of the part that an origin touches; their old strings are freed. It leaves any other as
 * it is. */
void changes_focus(struct changes *changes, enum side side, const struct origin *origin);

/* The variable of that name if it differs, or else NULL. */
const struct input_change *changes_variable(const struct changes *changes, const char *name);

/* A path that one run asked about and the other did not. A mere change of the working folder, or of
 * a name that is plainly temporary, makes none. */
struct lone_path {
	const char *path;
	enum change_weight
		weight;	      /* strong if it was read, and noise if it was written or is a cache */
	struct origin origin; /* of the first call that was given it: the moment, and any error */
	const char *thread;   /* of that call */
	uint64_t address, size; /* of the string, with its zero; it may be a relative path */
};

/* The one that an origin's `path` is, or NULL: for a failed call, a file, or a module that moved.
 */
const struct lone_path *changes_lone_path(const struct changes *changes, enum side side,
					  const struct origin *origin);

/* An origin as `why` writes it, B's where B has one, with `a` and `b`. The caller owns it. */
struct json_object *change_json(const struct changes *changes, const struct input_change *change);

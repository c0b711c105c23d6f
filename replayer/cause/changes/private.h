/* The changes, as the files of this folder share them.
 *
 * Each file finds one kind, and answers whether an origin touches one. twins.c pairs the runs'
 * paths for paths.c, which compares how calls ended, and for files/, which compares what was read.
 */
#pragma once

#include "replayer/cause/changes/changes.h"
#include "replayer/cause/changes/sequences.h"

typedef VEC(struct byte_range) range_list;

/* A change, with what is needed to match origins against it. */
struct entry {
	size_t index;		  /* in the list, or UNLISTED */
	struct input_change own;  /* if it is unlisted */
	range_list ranges[SIDES]; /* the bytes that differ, in order; an empty one is a gap */
};

#define UNLISTED SIZE_MAX

struct contact {
	enum touch touch;
	struct entry *entry;
};

struct changes {
	struct pair *pair;
	VEC(struct input_change) list;
	VEC(struct entry *) entries;
	struct start_changes *start;
	struct twins *twins;
	struct path_changes *paths;
	struct file_changes *files;
	struct chance_changes *chance;
};

static inline struct inputs *inputs_of(const struct changes *changes, enum side side)
{
	return changes->pair->runs[side].inputs;
}

/* changes.c */

/* Each takes the change's strings. With no `title`, that is the `name`. */
struct entry *entry_add(struct changes *changes, struct input_change change);
struct entry *entry_add_unlisted(struct changes *changes, struct input_change change);

/* It moves when another is listed. */
struct input_change *entry_change(const struct changes *changes, struct entry *entry);

/* Takes the `origins`, `lines`, `values` and `title` of another, and frees the rest of it. */
void entry_focus(struct changes *changes, struct entry *entry, struct input_change part);

/* TOUCH_BYTES if the origin meets the entry's ranges or has no size, and else `otherwise`. */
struct contact entry_contact(struct entry *entry, enum side side, const struct origin *origin,
			     enum touch otherwise);

/* words.c */

/* Adds the ranges of the words that differ between two texts, which begin at these offsets. */
void words_compare(const struct snippet texts[SIDES], const uint64_t offsets[SIDES],
		   range_list ranges[SIDES]);

/* The first range that the bytes overlap, or gap that they reach; or NULL. */
const struct byte_range *ranges_meet(const range_list *ranges, uint64_t offset, uint64_t size);

/* start.c */

void start_compare(struct changes *changes);
void start_free(struct start_changes *start);
struct contact start_contact(const struct changes *changes, enum side side,
			     const struct origin *origin);

/* The first process's working folder, or NULL. */
const char *start_folder(const struct changes *changes, enum side side);

/* A path for people: from that folder, if it lies in there. */
const char *start_short_path(const struct changes *changes, enum side side, const char *path);

/* twins.c */

enum twinship {
	TWIN_NONE,
	TWIN_SAME,  /* but for the working folder, or a part that is plainly temporary */
	TWIN_MOVED, /* it lies in another folder */
	TWIN_NAMED, /* an argument or a variable names it, and names its twin in the other run */
};

struct twin {
	const char *path;
	void *item; /* the caller's */
	bool is_module;
	enum twinship twinship;
	const struct twin *other; /* in the other list, or NULL */
};

typedef VEC(struct twin) twin_list;

/* It learns from the arguments and variables that have been listed. */
struct twins *twins_open(const struct changes *changes);
void twins_close(struct twins *twins);

/* Fills in `twinship` and `other`. With `by_name`, the last parts of paths are enough. */
void twins_find(struct twins *twins, twin_list lists[SIDES], bool by_name);

const char *path_last_part(const char *path);

/* paths.c */

void paths_gather(struct changes *changes);
void paths_compare(struct changes *changes);
void paths_free(struct path_changes *paths);
struct contact paths_contact(const struct changes *changes, enum side side,
			     const struct origin *origin);

/* Whether a call of that run concerned the path, which is as that run's index spells it. */
bool paths_has(const struct changes *changes, enum side side, const char *path);

/* The first call that asked for the path's status and got it, or NULL. */
const struct input_call *paths_status_call(const struct changes *changes, enum side side,
					   const char *path);

/* facts.c */

/* What tells a call apart from others of its number, such as the request of an ioctl. */
uint32_t facts_topic(const struct input_call *call);

/* For calls of one number and topic that succeeded. NULL unless they told different facts. */
struct entry *facts_compare(struct changes *changes, const struct input_call *const calls[SIDES]);

/* status.c */

enum status_field {
	STATUS_MODE,
	STATUS_OWNER,
	STATUS_SIZE,
	STATUS_MODIFIED,
	STATUS_FIELDS,
};

bool status_is_asked_by(const struct input_call *call);

/* Of a call that asked for a status. */
uint64_t status_field(const struct inputs *inputs, const struct input_call *call,
		      enum status_field field);

/* Gives each field that differs its entry. */
void status_compare(struct changes *changes, const struct input_call *const calls[SIDES],
		    bool was_written, struct entry *entries[STATUS_FIELDS]);

struct contact status_contact(struct entry *const entries[STATUS_FIELDS],
			      const struct input_call *call, const struct origin *origin);

/* chance.c */

void chance_compare(struct changes *changes);
void chance_free(struct chance_changes *chance);

/* Whether it is of the clock, of random bytes, or a process id. */
bool chance_has(const struct changes *changes, enum side side, const struct origin *origin);
struct contact chance_contact(const struct changes *changes, enum side side,
			      const struct origin *origin);
void chance_focus(struct changes *changes, enum side side, const struct origin *origin);

/* readable.c: each returns a text that the caller frees. */

char *readable_time(int64_t seconds, uint64_t nanoseconds);
char *readable_bytes(const uint8_t *bytes, size_t size);

/* files/files.c */

void files_compare(struct changes *changes);
void files_free(struct file_changes *files);
struct contact files_contact(const struct changes *changes, enum side side,
			     const struct origin *origin);
void files_focus(struct changes *changes, enum side side, const struct origin *origin);

/* Whether a file that was read by this path has other contents in the other run. */
bool files_differ_at(const struct changes *changes, enum side side, const char *path);

/* The path by which the module of an ORIGIN_CODE was opened, or else the origin's own. */
const char *files_opened_as(const struct changes *changes, enum side side,
			    const struct origin *origin);

/* files/python.c */

/* Whether it is a cache of Python's bytecode, or the folder of such. */
bool python_is_cache(const char *path);

bool python_is_source(const char *path);

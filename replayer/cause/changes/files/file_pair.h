/* Twin files, and the ways of comparing what two runs read of them. */
#pragma once

#include "replayer/cause/changes/private.h"

/* A line that differs, or a piece of a very long one. Its size is 0 in a run that lacks it. */
struct line_edit {
	uint64_t offset[SIDES], line[SIDES];
	uint32_t size[SIDES];
	struct entry *entry; /* NULL until it is needed */
};

struct file_pair {
	const struct input_file *files[SIDES];
	bool is_whole[SIDES]; /* its last given byte is the file's last */
	bool has_moved;
	enum change_weight weight;

	VEC(struct line_edit) edits; /* of a text */
	struct entry *rest;	     /* of a text with too many edits, what follows those */
	struct entry *bytes;	     /* of any other file; its ranges differ */
	struct entry *module;	     /* if it is code, this stands for all of that */
	struct map names[SIDES];   /* of a folder, from where a name's record begins to its entry */
	range_list records[SIDES]; /* those records */
	struct entry *order;	   /* of its other names */
};

/* lines.c */

/* Finds the `edits`. Both runs were given their bytes in a row from the start. */
void lines_find_edits(struct changes *changes, struct file_pair *pair);

/* line_changes.c */

void lines_list(struct changes *changes, struct file_pair *pair);
struct input_change lines_describe(const struct changes *changes, const struct file_pair *pair,
				   const struct line_edit *edit);

/* The edit that an origin comes nearest to, or NULL. */
struct line_edit *lines_touched(struct changes *changes, struct file_pair *pair, enum side side,
				const struct origin *origin, enum touch *touch);

/* bytes.c */

/* The ranges that both runs were given, and that differ; and those past the other's end. */
range_list bytes_compare(const struct changes *changes, const struct file_pair *pair,
			 uint64_t from);
struct input_change bytes_describe(const struct changes *changes, const struct file_pair *pair,
				   struct byte_range range);

/* folders.c */

void folders_compare(struct changes *changes, struct file_pair *pair);
struct contact folders_contact(const struct file_pair *pair, enum side side,
			       const struct origin *origin);

/* python.c */

/* Lists the Python files that differ, among those of which a run read only the bytecode. */
void python_compare_cached(struct changes *changes);

/* files.c */

/* Lists a module, of which each run has read the file that is given here. */
struct entry *files_add_module(struct changes *changes, const struct input_file *const files[SIDES],
			       const char *const paths[SIDES], bool has_moved);

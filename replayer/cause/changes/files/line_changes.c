/* Makes changes of the lines that differ, and finds the one that an origin touches. */
#include "replayer/cause/changes/files/file_pair.h"

#include <inttypes.h>
#include <string.h>

enum {
	LISTED_MAX = 200 /* lines of one file */
};

/* The caller frees it. A zero follows the bytes. */
static char *bytes_of(const struct changes *changes, const struct file_pair *pair,
		      const struct line_edit *edit, enum side side)
{
	char *bytes = xcalloc(1, edit->size[side] + 1);

	inputs_given_bytes(inputs_of(changes, side), pair->files[side], edit->offset[side], bytes,
			   edit->size[side]);
	return bytes;
}

static void compare_words(const struct changes *changes, const struct file_pair *pair,
			  const struct line_edit *edit, range_list ranges[SIDES])
{
	AUTO_FREE char *in_a = bytes_of(changes, pair, edit, SIDE_A);
	AUTO_FREE char *in_b = bytes_of(changes, pair, edit, SIDE_B);

	words_compare(
		(struct snippet[]){ { in_a, edit->size[SIDE_A] }, { in_b, edit->size[SIDE_B] } },
		edit->offset, ranges);
}

/* The end of a line is shown only where nothing else differs. */
static void drop_line_ends(char *values[SIDES])
{
	size_t lengths[SIDES] = { 0 };

	for (enum side side = 0; side < SIDES; side++) {
		if (!values[side])
			continue;
		lengths[side] = strcspn(values[side], "\n");
		lengths[side] -= lengths[side] && values[side][lengths[side] - 1] == '\r';
	}
	if (values[SIDE_A] && values[SIDE_B] && lengths[SIDE_A] == lengths[SIDE_B] &&
	    !memcmp(values[SIDE_A], values[SIDE_B], lengths[SIDE_A]))
		return;
	for (enum side side = 0; side < SIDES; side++)
		if (values[side])
			values[side][lengths[side]] = '\0';
}

static struct input_change describe(const struct changes *changes, const struct file_pair *pair,
				    const struct line_edit *edit, range_list ranges[SIDES])
{
	const enum side shown = edit->size[SIDE_B] ? SIDE_B : SIDE_A;
	struct input_change change = { .kind = ORIGIN_FILE, .weight = pair->weight };

	compare_words(changes, pair, edit, ranges);
	for (enum side side = 0; side < SIDES; side++) {
		const struct byte_range first =
			ranges[side].count
				? ranges[side].items[0]
				: (struct byte_range){ edit->offset[side], edit->size[side] };

		change.is_in[side] = edit->size[side];
		change.lines[side] = edit->line[side];
		change.values[side] = edit->size[side] ? bytes_of(changes, pair, edit, side) : NULL;
		change.origins[side] = inputs_given_origin(
			inputs_of(changes, side), pair->files[side], first.offset, first.size);
	}
	drop_line_ends(change.values);
	change.name = xasprintf("%s:%" PRIu64 "%s",
				start_short_path(changes, shown, pair->files[shown]->path),
				edit->line[shown], shown == SIDE_A ? " of A" : "");
	return change;
}

struct input_change lines_describe(const struct changes *changes, const struct file_pair *pair,
				   const struct line_edit *edit)
{
	range_list ranges[SIDES] = { 0 };
	const struct input_change change = describe(changes, pair, edit, ranges);

	vec_free(&ranges[SIDE_A]);
	vec_free(&ranges[SIDE_B]);
	return change;
}

static void make_entry(struct changes *changes, const struct file_pair *pair,
		       struct line_edit *edit, bool is_listed)
{
	range_list ranges[SIDES] = { 0 };
	const struct input_change change = describe(changes, pair, edit, ranges);

	edit->entry = is_listed ? entry_add(changes, change) : entry_add_unlisted(changes, change);
	memcpy(edit->entry->ranges, ranges, sizeof ranges);
}

void lines_list(struct changes *changes, struct file_pair *pair)
{
	for (size_t i = 0; i < MIN(pair->edits.count, LISTED_MAX); i++)
		make_entry(changes, pair, &pair->edits.items[i], true);
}

/* The first edit that ends at an offset or later. */
static size_t edit_reaching(const struct file_pair *pair, enum side side, uint64_t offset)
{
	size_t low = 0, high = pair->edits.count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;
		const struct line_edit *edit = &pair->edits.items[middle];

		if (edit->offset[side] + edit->size[side] < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static enum touch touch_of(struct changes *changes, const struct file_pair *pair,
			   struct line_edit *edit, enum side side, struct byte_range bytes)
{
	if (edit->size[side] && (edit->offset[side] == bytes.offset + bytes.size ||
				 edit->offset[side] + edit->size[side] == bytes.offset))
		return TOUCH_NONE;
	if (!edit->entry)
		make_entry(changes, pair, edit, false);
	/* The line that follows a missing one is itself as it was. */
	if (!edit->size[side])
		return edit->offset[side] == bytes.offset ? TOUCH_NEAR : TOUCH_BYTES;
	return ranges_meet(&edit->entry->ranges[side], bytes.offset, bytes.size) ? TOUCH_BYTES
										 : TOUCH_NEAR;
}

struct line_edit *lines_touched(struct changes *changes, struct file_pair *pair, enum side side,
				const struct origin *origin, enum touch *touch)
{
	const struct byte_range bytes = { origin->offset, MAX(origin->size, 1) };
	struct line_edit *best = NULL;

	*touch = TOUCH_NONE;
	for (size_t i = edit_reaching(pair, side, bytes.offset);
	     i < pair->edits.count && *touch != TOUCH_BYTES; i++) {
		struct line_edit *edit = &pair->edits.items[i];

		if (edit->offset[side] > bytes.offset + bytes.size)
			break;

		const enum touch found = touch_of(changes, pair, edit, side, bytes);

		if (found > *touch ||
		    (found && found == *touch && !best->size[side] && edit->size[side])) {
			*touch = found;
			best = edit;
		}
		/* Of many lines that are missing in one place, the first stands for all. */
		if (!edit->size[side])
			i = edit_reaching(pair, side, edit->offset[side] + 1) - 1;
	}
	return best;
}

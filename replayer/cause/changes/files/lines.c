/* Finds the lines that differ between two texts of any length. It passes over equal bytes, and
 * aligns a window of lines from the first that differs. */
#include "replayer/cause/changes/files/file_pair.h"

#include <inttypes.h>
#include <string.h>

enum {
	BLOCK_BYTES = 256 << 10,
	WINDOW_BYTES = 8 << 20,
	WINDOW_LINES = 1 << 19,
	EDITS_MAX = 1 << 21,
	PIECE_MIN = 64, /* a line that is longer than PIECE_MAX is aligned in pieces */
	PIECE_MAX = 4096,
	CUT_BITS = 9,
};

/* One run's place in its text. */
struct reader {
	const struct inputs *inputs;
	const struct input_file *file;
	uint64_t offset, line, end;
	uint64_t start; /* of the bytes that it has loaded */
	char *bytes;
	size_t size;
	bool has_last_piece; /* the window reaches the end */
};

struct text_comparison {
	struct file_pair *pair;
	struct reader readers[SIDES];
	snippet_list pieces[SIDES];
	size_t passed[SIDES]; /* the pieces that are before each reader's place */
};

/* A damaged trace may have fewer bytes than it lists. */
static void load(struct reader *reader, size_t most)
{
	const size_t wanted = MIN(most, reader->end - reader->offset);

	reader->size = inputs_given_bytes(reader->inputs, reader->file, reader->offset,
					  reader->bytes, wanted);
	reader->start = reader->offset;
	if (reader->size < wanted)
		reader->end = reader->offset + reader->size;
}

static size_t equal_bytes(const struct reader *a, const struct reader *b)
{
	const size_t shorter = MIN(a->size, b->size);
	size_t equal = 0;

	if (!memcmp(a->bytes, b->bytes, shorter))
		return shorter;
	while (a->bytes[equal] == b->bytes[equal])
		equal++;
	return equal;
}

static uint64_t count_lines(const char *bytes, size_t size)
{
	uint64_t count = 0;

	for (const char *at = bytes; (at = memchr(at, '\n', size - (size_t)(at - bytes))); at++)
		count++;
	return count;
}

/* Goes to the start of the first line that differs. Returns false if none does. */
static bool pass_equal_lines(struct reader readers[SIDES])
{
	const struct reader *a = &readers[SIDE_A], *b = &readers[SIDE_B];

	for (size_t equal = BLOCK_BYTES; equal == BLOCK_BYTES;) {
		load(&readers[SIDE_A], BLOCK_BYTES);
		load(&readers[SIDE_B], BLOCK_BYTES);
		equal = equal_bytes(a, b);
		if (a->offset + equal == a->end && b->offset + equal == b->end)
			return false;

		const char *newline = memrchr(a->bytes, '\n', equal);
		const size_t whole = newline		    ? (size_t)(newline + 1 - a->bytes)
				     : equal == BLOCK_BYTES ? equal
							    : 0;
		const uint64_t lines = count_lines(a->bytes, whole);

		for (enum side side = 0; side < SIDES; side++) {
			readers[side].offset += whole;
			readers[side].line += lines;
		}
	}
	return true;
}

/* A long line is cut where its own bytes say, so that an insertion moves no later cut. */
static size_t piece_size(const char *bytes, size_t size)
{
	const size_t most = MIN(size, PIECE_MAX);
	const char *newline = memchr(bytes, '\n', most);

	if (newline)
		return (size_t)(newline + 1 - bytes);
	for (size_t at = PIECE_MIN; size > most && at < most; at++) {
		uint64_t word;

		memcpy(&word, bytes + at - sizeof word, sizeof word);
		if (!(word * HASH_MULTIPLIER >> (64 - CUT_BITS)))
			return at;
	}
	return most;
}

static void load_window(struct reader *reader, snippet_list *pieces)
{
	size_t at = 0;

	load(reader, WINDOW_BYTES);

	const bool has_end = reader->offset + reader->size == reader->end;

	for (pieces->count = 0;
	     at + (has_end ? 0 : PIECE_MAX) < reader->size && pieces->count < WINDOW_LINES;
	     at += vec_last(pieces)->size)
		vec_push(pieces,
			 (struct snippet){ reader->bytes + at,
					   piece_size(reader->bytes + at, reader->size - at) });
	reader->has_last_piece = has_end && at == reader->size;
}

static void pass_pieces(struct text_comparison *text, enum side side, size_t until)
{
	for (size_t *passed = &text->passed[side]; *passed < until; ++*passed) {
		const struct snippet piece = text->pieces[side].items[*passed];

		text->readers[side].offset += piece.size;
		text->readers[side].line += piece.bytes[piece.size - 1] == '\n';
	}
}

static void add_edits(struct text_comparison *text, struct hunk hunk)
{
	hunk_list parts = sequences_split(text->pieces, hunk);

	vec_each(part, &parts) {
		struct line_edit edit = { 0 };

		for (enum side side = 0; side < SIDES; side++) {
			pass_pieces(text, side, part->start[side]);
			edit.offset[side] = text->readers[side].offset;
			edit.line[side] = text->readers[side].line;
			if (part->count[side])
				edit.size[side] =
					(uint32_t)text->pieces[side].items[part->start[side]].size;
		}
		vec_push(&text->pair->edits, edit);
	}
	for (enum side side = 0; side < SIDES; side++)
		pass_pieces(text, side, hunk.start[side] + hunk.count[side]);
	vec_free(&parts);
}

static bool has_stopped_reading(const struct text_comparison *text, enum side side)
{
	return text->readers[side].has_last_piece && !text->pair->is_whole[side];
}

/* What one run has beyond the place where the other stopped reading is no difference. */
static struct hunk cut_at_stop(const struct text_comparison *text, enum side side, struct hunk hunk)
{
	const enum side other = other_side(side);

	hunk.count[other] = MIN(hunk.count[other], hunk.count[side]);
	if (!hunk.count[side] || hunk.count[other] < hunk.count[side])
		return hunk;

	const struct snippet own = *vec_last(&text->pieces[side]);
	const struct snippet twin =
		text->pieces[other].items[hunk.start[other] + hunk.count[other] - 1];

	if (own.size <= twin.size && !memcmp(own.bytes, twin.bytes, own.size)) {
		hunk.count[side]--;
		hunk.count[other]--;
	}
	return hunk;
}

/* Whether the other window's middle lies about as far from the end in this text. */
static bool is_shifted(const struct text_comparison *text, enum side side)
{
	const struct reader *own = &text->readers[side], *other = &text->readers[other_side(side)];
	AUTO_FREE char *bytes = xmalloc(WINDOW_BYTES);
	const size_t middle = other->size / 2, sample = MIN(other->size - middle, PIECE_MAX);
	const uint64_t expected = own->end - MIN(own->end, other->end - other->start - middle);
	const size_t size =
		inputs_given_bytes(own->inputs, own->file,
				   expected - MIN(expected, WINDOW_BYTES / 2), bytes, WINDOW_BYTES);

	return sample && memmem(bytes, size, other->bytes + middle, sample);
}

/* A hunk that fills the windows may be a block that only the longer text has. */
static struct hunk cut_to_surplus(const struct text_comparison *text, struct hunk hunk)
{
	for (enum side side = 0; side < SIDES; side++) {
		const struct reader *own = &text->readers[side],
				    *other = &text->readers[other_side(side)];

		if (!own->has_last_piece && own->end - own->start > other->end - other->start &&
		    is_shifted(text, side)) {
			hunk.count[other_side(side)] = 0;
			hunk.count[side] = (hunk.count[side] + 1) / 2;
		}
	}
	return hunk;
}

/* The hunk at the windows' ends may be only their doing. It is left to the next windows, but for as
 * much as these must get on by. Returns whether the texts are done. */
static bool add_last_hunk(struct text_comparison *text, struct hunk hunk)
{
	bool is_done = true, has_got_on = false;

	for (enum side side = 0; side < SIDES; side++) {
		is_done &= text->readers[side].has_last_piece;
		has_got_on |=
			!text->readers[side].has_last_piece && hunk.start[side] >= hunk.count[side];
	}
	for (enum side side = 0; side < SIDES; side++) {
		if (has_stopped_reading(text, side) &&
		    (is_done || hunk.count[side] <= hunk.count[other_side(side)])) {
			hunk = cut_at_stop(text, side, hunk);
			is_done = true;
		}
	}
	if (!is_done && has_got_on)
		hunk.count[SIDE_A] = hunk.count[SIDE_B] = 0;
	else if (!is_done)
		hunk = cut_to_surplus(text, hunk);
	add_edits(text, hunk);
	return is_done;
}

/* Returns whether the texts are done. */
static bool compare_windows(struct text_comparison *text)
{
	struct hunk last = { 0 };

	for (enum side side = 0; side < SIDES; side++) {
		load_window(&text->readers[side], &text->pieces[side]);
		text->passed[side] = 0;
		last.start[side] = text->pieces[side].count;
	}

	hunk_list hunks = sequences_align(text->pieces);

	vec_each(hunk, &hunks) {
		if (hunk->start[SIDE_A] + hunk->count[SIDE_A] == text->pieces[SIDE_A].count &&
		    hunk->start[SIDE_B] + hunk->count[SIDE_B] == text->pieces[SIDE_B].count)
			last = *hunk;
		else
			add_edits(text, *hunk);
	}
	vec_free(&hunks);
	return add_last_hunk(text, last);
}

static void add_rest(struct changes *changes, struct file_pair *pair,
		     const struct reader readers[SIDES])
{
	struct input_change change = { .kind = ORIGIN_FILE,
				       .weight = pair->weight,
				       .is_in = { true, true } };

	for (enum side side = 0; side < SIDES; side++)
		change.origins[side] = inputs_given_origin(readers[side].inputs, pair->files[side],
							   readers[side].offset, 0);
	change.name = xasprintf("%s, from line %" PRIu64 " on",
				start_short_path(changes, SIDE_B, pair->files[SIDE_B]->path),
				readers[SIDE_B].line);
	pair->rest = entry_add_unlisted(changes, change);
}

void lines_find_edits(struct changes *changes, struct file_pair *pair)
{
	struct text_comparison text = { .pair = pair };

	for (enum side side = 0; side < SIDES; side++) {
		const struct inputs *inputs = inputs_of(changes, side);
		const uint64_t end = inputs_given_range(inputs, pair->files[side], 0).size;

		text.readers[side] =
			(struct reader){ inputs, pair->files[side], .line = 1, .end = end,
					 .bytes = xmalloc(MIN(end, WINDOW_BYTES) + 1) };
	}
	while (!pair->rest && pass_equal_lines(text.readers) && !compare_windows(&text))
		if (pair->edits.count >= EDITS_MAX)
			add_rest(changes, pair, text.readers);
	for (enum side side = 0; side < SIDES; side++) {
		free(text.readers[side].bytes);
		vec_free(&text.pieces[side]);
	}
}

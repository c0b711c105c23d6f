/* Compares what two runs wrote, line by line, and makes signs of the words that differ. */
#include "replayer/cause/changes/sequences.h"
#include "replayer/cause/symptom/private.h"
#include "replayer/cause/symptom/words.h"

#include <ctype.h>
#include <string.h>

enum {
	LINES_MAX = 1 << 19, /* from the first that differs */
	CHANNEL_SIGNS_MAX = 3,
	ROLE_SIGNS_MAX = 8,
	PARTNER_REACH = 16, /* lines in which a changed line's other form is looked for */
	TEXT_MAX = 400,
	SIGN_BYTES_MAX = 120,
};

struct line {
	const char *text, *end; /* without its newline; `text` is NULL if there is no such line */
	size_t index;
};

struct lines {
	struct vocabulary vocabulary;
	const struct written *written;
	VEC(struct line) list;
	VEC(uint64_t) keys;
	struct map counts; /* by key */
	uint64_t lines_before;
	bool is_cut; /* more was written than is listed */
};

struct comparing {
	struct pair *pair;
	const struct output_channel *channel;
	struct lines sides[SIDES];
	sign_list *signs;
	size_t real_signs;
};

/* How many bytes the whole lines have with which both runs begin. */
static size_t common_start(const struct written sides[SIDES])
{
	size_t whole = 0;

	for (size_t i = 0; i < MIN(sides[SIDE_A].bytes.count, sides[SIDE_B].bytes.count) &&
			   sides[SIDE_A].bytes.items[i] == sides[SIDE_B].bytes.items[i];
	     i++)
		if (sides->bytes.items[i] == '\n')
			whole = i + 1;
	return whole;
}

static void split(struct lines *lines, const struct written *written, size_t skipped)
{
	const char *at = written->bytes.items ?: "", *end = at + written->bytes.count;

	lines->written = written;
	lines->is_cut = written_is_cut(written);
	lines->list.count = lines->keys.count = 0;
	lines->lines_before = written->lines_before;
	map_deinit(&lines->counts);
	for (; skipped; skipped--)
		lines->lines_before += *at++ == '\n';
	while (at < end) {
		const char *line_end = memchr(at, '\n', (size_t)(end - at)) ?: end;

		lines->is_cut |= lines->list.count == LINES_MAX;
		if ((line_end == end && lines->is_cut) || lines->list.count == LINES_MAX)
			break;

		const uint64_t key = words_hash(&lines->vocabulary, at, line_end);

		vec_push(&lines->list, (struct line){ at, line_end, lines->list.count });
		vec_push(&lines->keys, key);
		map_set(&lines->counts, key, map_get(&lines->counts, key) + 1);
		at = line_end + 1;
	}
}

static hunk_list align(const struct lines sides[SIDES])
{
	snippet_list lists[SIDES] = { 0 };

	for (enum side side = 0; side < SIDES; side++)
		vec_each(key, &sides[side].keys)
			vec_push(&lists[side], (struct snippet){ (const char *)key, sizeof *key });

	const hunk_list hunks = sequences_align(lists);

	vec_free(&lists[SIDE_A]);
	vec_free(&lists[SIDE_B]);
	return hunks;
}

static bool words_equal(struct word a, struct word b)
{
	return a.size == b.size && !memcmp(a.text, b.text, a.size);
}

/* Finds the first words that differ, but for noise. Returns how many came before, or SIZE_MAX. */
static size_t find_words(const struct comparing *comparing, const struct line lines[SIDES],
			 struct word words[SIDES])
{
	for (enum side side = 0; side < SIDES; side++)
		words[side] = (struct word){ .text = lines[side].text };
	for (size_t same = 0;; same++) {
		for (enum side side = 0; side < SIDES; side++)
			words[side] = word_after(&comparing->sides[side].vocabulary, words[side],
						 lines[side].end);
		if (!words[SIDE_A].size && !words[SIDE_B].size)
			return SIZE_MAX;
		if (!words_equal(words[SIDE_A], words[SIDE_B]) &&
		    !(words[SIDE_A].is_noise && words[SIDE_B].is_noise))
			return same;
	}
}

/* For lines that differ only in noise or blanks. Returns whether it is noise. */
static bool find_slight(const struct comparing *comparing, const struct line lines[SIDES],
			struct word words[SIDES])
{
	for (enum side side = 0; side < SIDES; side++)
		words[side] = (struct word){ .text = lines[side].text };
	do {
		for (enum side side = 0; side < SIDES; side++)
			words[side] = word_after(&comparing->sides[side].vocabulary, words[side],
						 lines[side].end);
	} while (words[SIDE_A].size && words_equal(words[SIDE_A], words[SIDE_B]));
	if (words[SIDE_A].size)
		return true;

	const size_t most = (size_t)MIN(lines[SIDE_A].end - lines[SIDE_A].text,
					lines[SIDE_B].end - lines[SIDE_B].text);
	size_t same = 0;

	while (same < most && lines[SIDE_A].text[same] == lines[SIDE_B].text[same])
		same++;
	for (enum side side = 0; side < SIDES; side++)
		words[side] = (struct word){ lines[side].text + same, 1, false };
	return false;
}

static char *text_of(struct line line)
{
	const int size = (int)MIN(line.end - line.text, TEXT_MAX);

	return memchr(line.text, 0, (size_t)size) ? xstrdup("(binary data)")
						  : xasprintf("%.*s", size, line.text);
}

static void add_sign(struct comparing *comparing, const struct line lines[SIDES],
		     const struct word words[SIDES], bool is_noise)
{
	struct sign sign = { .kind = SIGN_BYTES,
			     .is_noise = is_noise,
			     .is_passing = comparing->channel->role == CHANNEL_PASSING,
			     .channel = xstrdup(comparing->channel->name) };

	for (enum side side = 0; side < SIDES; side++) {
		const struct written *written = comparing->sides[side].written;

		if (!lines[side].text)
			continue;

		/* A line that is too short has its newline there. */
		const size_t offset = MIN((size_t)(words[side].text - written->bytes.items),
					  written->bytes.count - 1);

		sign.is_in[side] = true;
		sign.line = comparing->sides[side].lines_before + lines[side].index + 1;
		sign.texts[side] = text_of(lines[side]);
		sign.at[side] = written_locate(&comparing->pair->runs[side], written, offset,
					       MIN(MAX(words[side].size, 1), SIGN_BYTES_MAX));
	}
	comparing->real_signs += !is_noise;
	vec_push(comparing->signs, sign);
}

/* All of a line that only one run has is new, but for the noise, such as a time, in front. */
static void add_lone_line(struct comparing *comparing, enum side side, struct line line)
{
	const struct vocabulary *vocabulary = &comparing->sides[side].vocabulary;
	struct line lines[SIDES] = { 0 };
	struct word words[SIDES] = { 0 };
	const char *start = line.text;

	for (struct word word = word_at(vocabulary, line.text, line.end);
	     word.size && (word.is_noise || word.size == 1);
	     word = word_after(vocabulary, word, line.end))
		if (word.is_noise && word.text + word.size < line.end)
			start = word.text + word.size;
	lines[side] = line;
	words[side] = (struct word){ start, (size_t)(line.end - start), false };
	add_sign(comparing, lines, words, false);
}

/* How many words two lines begin with alike, or SIZE_MAX if all. Two numbers count as one. */
static size_t likeness(const struct comparing *comparing, size_t in_a, size_t in_b)
{
	const struct line lines[SIDES] = { comparing->sides[SIDE_A].list.items[in_a],
					   comparing->sides[SIDE_B].list.items[in_b] };
	struct word words[SIDES];
	const size_t same = find_words(comparing, lines, words);

	return same
		       ?: words[SIDE_A].size && words[SIDE_B].size &&
				  isdigit((unsigned char)*words[SIDE_A].text) &&
				  isdigit((unsigned char)*words[SIDE_B].text);
}

/* The line of A that a line of B stands for, from `from` on; or SIZE_MAX. */
static size_t find_partner(const struct comparing *comparing, const struct hunk *hunk, size_t from,
			   size_t in_b)
{
	const size_t end = hunk->start[SIDE_A] + hunk->count[SIDE_A];
	const size_t end_b = hunk->start[SIDE_B] + hunk->count[SIDE_B];
	size_t best = SIZE_MAX, most = 0;

	if (end - from == end_b - in_b)
		return from;
	for (size_t i = from; i < MIN(end, from + PARTNER_REACH); i++)
		if (likeness(comparing, i, in_b) > most) {
			most = likeness(comparing, i, in_b);
			best = i;
		}
	return best;
}

/* Whether both runs have the line as often, so that it has only moved. */
static bool has_moved(const struct comparing *comparing, enum side side, size_t index)
{
	const uint64_t key = comparing->sides[side].keys.items[index];

	return map_get(&comparing->sides[SIDE_A].counts, key) ==
	       map_get(&comparing->sides[SIDE_B].counts, key);
}

static bool has_room(const struct comparing *comparing)
{
	return comparing->real_signs < CHANNEL_SIGNS_MAX;
}

/* Past the end of what was loaded of the other run, nothing is known. */
static bool is_beyond(const struct comparing *comparing, const struct hunk *hunk, enum side side)
{
	const enum side other = other_side(side);

	return comparing->sides[other].is_cut &&
	       hunk->start[other] + hunk->count[other] == comparing->sides[other].list.count;
}

static void take_hunk(struct comparing *comparing, const struct hunk *hunk)
{
	const struct line *in_a = comparing->sides[SIDE_A].list.items;
	const struct line *in_b = comparing->sides[SIDE_B].list.items;
	const size_t before = comparing->real_signs;
	size_t from = hunk->start[SIDE_A];
	bool has_lone = is_beyond(comparing, hunk, SIDE_B);

	for (size_t i = 0; i < hunk->count[SIDE_B] && has_room(comparing); i++) {
		const size_t index = hunk->start[SIDE_B] + i;
		const size_t partner = find_partner(comparing, hunk, from, index);
		const bool is_wanted = !has_moved(comparing, SIDE_B, index);

		if (partner != SIZE_MAX) {
			const struct line lines[SIDES] = { in_a[partner], in_b[index] };
			struct word words[SIDES];

			from = partner + 1;
			if (is_wanted && find_words(comparing, lines, words) != SIZE_MAX)
				add_sign(comparing, lines, words, false);
		} else if (is_wanted && !has_lone &&
			   (in_b[index].end > in_b[index].text || i + 1 == hunk->count[SIDE_B])) {
			add_lone_line(comparing, SIDE_B, in_b[index]);
			has_lone = true;
		}
	}
	if (comparing->real_signs == before && has_room(comparing) &&
	    from < hunk->start[SIDE_A] + hunk->count[SIDE_A] &&
	    !is_beyond(comparing, hunk, SIDE_A) && !has_moved(comparing, SIDE_A, from))
		add_lone_line(comparing, SIDE_A, in_a[from]);
}

/* Where lines have only moved, the sign is the two that stand at the first place that differs. */
static void take_moved(struct comparing *comparing, const struct hunk *hunk)
{
	struct line lines[SIDES];
	struct word words[SIDES];

	for (enum side side = 0; side < SIDES; side++) {
		if (hunk->start[side] >= comparing->sides[side].list.count)
			return;
		lines[side] = comparing->sides[side].list.items[hunk->start[side]];
	}
	if (find_words(comparing, lines, words) == SIZE_MAX)
		return;
	add_sign(comparing, lines, words, false);
	vec_last(comparing->signs)->has_moved = true;
}

/* With no real difference, the lines stand side by side. */
static void take_slight(struct comparing *comparing)
{
	const struct lines *sides = comparing->sides;
	bool has_noise = false;

	for (size_t i = 0;
	     i < MIN(sides[SIDE_A].list.count, sides[SIDE_B].list.count) && !comparing->real_signs;
	     i++) {
		const struct line lines[SIDES] = { sides[SIDE_A].list.items[i],
						   sides[SIDE_B].list.items[i] };
		struct word words[SIDES];

		if (words_equal((struct word){ lines->text, (size_t)(lines->end - lines->text), 0 },
				(struct word){ lines[SIDE_B].text,
					       (size_t)(lines[SIDE_B].end - lines[SIDE_B].text),
					       0 }))
			continue;

		const bool is_noise = find_slight(comparing, lines, words);

		if (!is_noise || !has_noise)
			add_sign(comparing, lines, words, is_noise);
		has_noise |= is_noise;
	}
}

static void take_last_newline(struct comparing *comparing)
{
	struct line lines[SIDES];
	struct word words[SIDES];

	for (enum side side = 0; side < SIDES; side++) {
		if (!comparing->sides[side].list.count)
			return;
		lines[side] = *vec_last(&comparing->sides[side].list);
		words[side] = (struct word){ lines[side].end, 1, false };
	}
	if (*lines[SIDE_A].end != *lines[SIDE_B].end)
		add_sign(comparing, lines, words, false);
}

static void compare_channel(struct comparing *comparing, const struct output_channel *channel)
{
	const size_t skipped = common_start(channel->sides);
	struct lines *sides = comparing->sides;

	comparing->channel = channel;
	comparing->real_signs = 0;
	for (enum side side = 0; side < SIDES; side++)
		split(&sides[side], &channel->sides[side], skipped);

	hunk_list hunks = align(sides);

	vec_each(hunk, &hunks)
		take_hunk(comparing, hunk);
	if (!comparing->real_signs && hunks.count)
		take_moved(comparing, hunks.items);
	if (!comparing->real_signs)
		take_slight(comparing);
	if (!comparing->real_signs && !sides[SIDE_A].is_cut && !sides[SIDE_B].is_cut)
		take_last_newline(comparing);
	vec_free(&hunks);
}

static bool is_same(const struct output_channel *channel)
{
	const struct written *sides = channel->sides;

	return sides[SIDE_A].bytes.count == sides[SIDE_B].bytes.count &&
	       (!sides->bytes.count ||
		!memcmp(sides[SIDE_A].bytes.items, sides[SIDE_B].bytes.items, sides->bytes.count));
}

void output_compare(struct pair *pair, const struct activity activities[SIDES],
		    const channel_list *channels, enum channel_role role, sign_list *signs)
{
	struct comparing comparing = { .pair = pair, .signs = signs };
	size_t real_signs = 0;

	for (enum side side = 0; side < SIDES; side++)
		vocabulary_init(&comparing.sides[side].vocabulary, &pair->runs[side],
				&activities[side]);
	vec_each(channel, channels)
		if (channel->role == role && real_signs < ROLE_SIGNS_MAX && !is_same(channel)) {
			compare_channel(&comparing, channel);
			real_signs += comparing.real_signs;
		}
	for (enum side side = 0; side < SIDES; side++) {
		vocabulary_deinit(&comparing.sides[side].vocabulary);
		vec_free(&comparing.sides[side].list);
		vec_free(&comparing.sides[side].keys);
		map_deinit(&comparing.sides[side].counts);
	}
}

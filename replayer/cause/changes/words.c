/* Finds the words that differ between two texts. A parser may stop at the byte that differs, so a
 * value that came from any byte of such a word counts as changed. */
#include "replayer/cause/changes/private.h"

#include <ctype.h>

static bool is_in_word(struct snippet text, size_t at)
{
	const unsigned char *bytes = (const unsigned char *)text.bytes;

	if (bytes[at] == '.')
		return at && at + 1 < text.size && isdigit(bytes[at - 1]) && isdigit(bytes[at + 1]);
	return isalnum(bytes[at]) || bytes[at] == '_' || !isascii(bytes[at]);
}

/* Each byte that is in no word stands alone. */
static snippet_list split(struct snippet text)
{
	snippet_list words = { 0 };

	for (size_t at = 0; at < text.size; at++) {
		if (at && is_in_word(text, at) && is_in_word(text, at - 1))
			vec_last(&words)->size++;
		else
			vec_push(&words, (struct snippet){ text.bytes + at, 1 });
	}
	return words;
}

static uint64_t start_of(struct snippet text, const snippet_list *words, size_t index)
{
	return index < words->count ? (uint64_t)(words->items[index].bytes - text.bytes)
				    : text.size;
}

void words_compare(const struct snippet texts[SIDES], const uint64_t offsets[SIDES],
		   range_list ranges[SIDES])
{
	snippet_list words[SIDES] = { split(texts[SIDE_A]), split(texts[SIDE_B]) };
	hunk_list hunks = sequences_align(words);

	for (enum side side = 0; side < SIDES; side++) {
		vec_each(hunk, &hunks) {
			const uint64_t start =
				start_of(texts[side], &words[side], hunk->start[side]);
			const uint64_t end = start_of(texts[side], &words[side],
						      hunk->start[side] + hunk->count[side]);

			vec_push(&ranges[side],
				 (struct byte_range){ offsets[side] + start, end - start });
		}
		vec_free(&words[side]);
	}
	vec_free(&hunks);
}

const struct byte_range *ranges_meet(const range_list *ranges, uint64_t offset, uint64_t size)
{
	size_t low = 0, high = ranges->count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (ranges->items[middle].offset + MAX(ranges->items[middle].size, 1) <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == ranges->count)
		return NULL;

	const struct byte_range *range = &ranges->items[low];

	return range->offset < offset + size + !range->size ? range : NULL;
}

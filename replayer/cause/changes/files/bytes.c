/* Compares two files that are no text, or were read in parts, byte by byte at the same offsets. */
#include "replayer/cause/changes/files/file_pair.h"

#include <inttypes.h>
#include <string.h>

enum {
	BLOCK_BYTES = 256 << 10,
	RANGES_MAX = 1 << 20, /* later ones are joined to the last */
	SHOWN_BYTES = 17,     /* one more than readable_bytes shows, so that it marks the cut */
};

static void add_range(range_list *ranges, uint64_t offset, uint64_t size)
{
	struct byte_range *last = ranges->count ? vec_last(ranges) : NULL;

	if (last && (last->offset + last->size == offset || ranges->count == RANGES_MAX))
		last->size = offset + size - last->offset;
	else
		vec_push(ranges, (struct byte_range){ offset, size });
}

static void compare_range(const struct changes *changes, const struct file_pair *pair,
			  struct byte_range range, range_list *ranges)
{
	const size_t most = MIN(range.size, BLOCK_BYTES);
	AUTO_FREE uint8_t *in_a = xmalloc(most), *in_b = xmalloc(most);

	for (uint64_t at = range.offset, end = at + range.size; at < end; at += most) {
		size_t size = MIN(most, end - at);

		size = inputs_given_bytes(inputs_of(changes, SIDE_A), pair->files[SIDE_A], at, in_a,
					  size);
		size = inputs_given_bytes(inputs_of(changes, SIDE_B), pair->files[SIDE_B], at, in_b,
					  size);
		if (!memcmp(in_a, in_b, size))
			continue;
		for (size_t i = 0; i < size; i++)
			if (in_a[i] != in_b[i])
				add_range(ranges, at + i, 1);
	}
}

range_list bytes_compare(const struct changes *changes, const struct file_pair *pair, uint64_t from)
{
	range_list ranges = { 0 };

	for (uint64_t at = from;;) {
		const struct byte_range a =
			inputs_given_range(inputs_of(changes, SIDE_A), pair->files[SIDE_A], at);
		const struct byte_range b =
			inputs_given_range(inputs_of(changes, SIDE_B), pair->files[SIDE_B], at);
		const uint64_t start = MAX(a.offset, b.offset);

		if (!a.size || !b.size) {
			if (a.size != b.size && pair->is_whole[a.size ? SIDE_B : SIDE_A])
				add_range(&ranges, start, MAX(a.size, b.size));
			return ranges;
		}
		at = MIN(a.offset + a.size, b.offset + b.size);
		if (start < at)
			compare_range(changes, pair, (struct byte_range){ start, at - start },
				      &ranges);
	}
}

struct input_change bytes_describe(const struct changes *changes, const struct file_pair *pair,
				   struct byte_range range)
{
	const char *path = start_short_path(changes, SIDE_B, pair->files[SIDE_B]->path);
	struct input_change change = { .kind = ORIGIN_FILE,
				       .weight = pair->weight,
				       .is_in = { true, true },
				       .name = xstrdup(path),
				       .title = xasprintf("%s, at byte %" PRIu64, path,
							  range.offset) };

	for (enum side side = 0; side < SIDES; side++) {
		const struct inputs *inputs = inputs_of(changes, side);
		uint8_t bytes[SHOWN_BYTES];
		const size_t size = inputs_given_bytes(inputs, pair->files[side], range.offset,
						       bytes, MIN(range.size, sizeof bytes));

		change.values[side] = size ? readable_bytes(bytes, size) : NULL;
		change.origins[side] =
			inputs_given_origin(inputs, pair->files[side], range.offset, range.size);
	}
	return change;
}

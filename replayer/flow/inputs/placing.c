/* Finds where writes landed when processes raced for a pipe or the end of a file, or appended to a
 * file of unknown size: at each offset, the one write that can come next and has the bytes that
 * were read there. It stops where none has, or several. */
#include "replayer/flow/inputs/private.h"

#include <string.h>

enum {
	PLACED_MAX = 1 << 14, /* puts in a row */
	RIVALS_MAX = 64,      /* that can come next at once */
};

/* Puts in a row that moved one cursor, in the order of the simulation. */
struct placing {
	const struct inputs *inputs;
	struct channel *channel;
	const struct take *reader; /* one that came after them */
	struct put *puts;
	size_t count, first_unplaced;
	uint64_t offset;
};

enum fit {
	FITS,
	DIFFERS,
	WAS_NOT_READ,
};

static enum fit try_put(const struct placing *placing, const struct put *put)
{
	AUTO_FREE uint8_t *read = xmalloc(put->transfer.size);
	const size_t size = channel_bytes(placing->inputs, placing->channel, placing->reader,
					  placing->offset, read, put->transfer.size);

	return !size ? WAS_NOT_READ : memcmp(read, put->sent->bytes, size) ? DIFFERS : FITS;
}

static bool follows_any(struct put *const *rivals, size_t count, const struct put *put)
{
	while (count--)
		if (stamp_precedes(rivals[count]->transfer.stamp, put->transfer.stamp))
			return true;
	return false;
}

static struct put *find_next(const struct placing *placing)
{
	struct put *rivals[RIVALS_MAX], *found = NULL;
	size_t count = 0;

	for (size_t i = placing->first_unplaced; i < placing->count; i++) {
		struct put *put = &placing->puts[i];

		if (put->is_placed || follows_any(rivals, count, put))
			continue;
		if (count == RIVALS_MAX)
			return NULL;
		rivals[count++] = put;
	}
	for (size_t i = 0; i < count; i++) {
		const enum fit fit = try_put(placing, rivals[i]);

		if (fit == WAS_NOT_READ || (fit == FITS && found))
			return NULL;
		if (fit == FITS)
			found = rivals[i];
	}
	return found;
}

/* If a file's size before them is unknown, they may be the last of what was read of it. */
static bool guess_start(struct placing *placing)
{
	uint64_t end = 0, size = 0;

	vec_each(take, &placing->channel->takes)
		if (transfer_has_offset(&take->transfer) &&
		    take->truncations == placing->reader->truncations)
			end = MAX(end, take->transfer.offset + take->transfer.size);
	for (size_t i = 0; i < placing->count; i++)
		size += placing->puts[i].transfer.size;
	placing->offset = end - size;
	return size <= end;
}

static void place_row(struct placing *placing)
{
	placing->offset = placing->puts->transfer.offset;
	if (placing->count > PLACED_MAX ||
	    (placing->puts->transfer.lacks_offset && !guess_start(placing)) ||
	    !visit_puts(placing->inputs->visitor, placing->puts, placing->count))
		return;
	for (struct put *put; (put = find_next(placing));) {
		put->is_placed = true;
		put->transfer.offset = placing->offset;
		placing->offset += put->transfer.size;
		while (placing->first_unplaced < placing->count &&
		       placing->puts[placing->first_unplaced].is_placed)
			placing->first_unplaced++;
	}
}

void place_puts(const struct inputs *inputs, struct channel *channel)
{
	struct put *puts = channel->puts.items;
	const struct take *reader = channel->takes.items;

	for (size_t first = 0, end; reader && first < channel->puts.count; first = end) {
		end = first + 1;
		if (transfer_has_offset(&puts[first].transfer) || !puts[first].transfer.cursor)
			continue;
		while (end < channel->puts.count && !transfer_has_offset(&puts[end].transfer) &&
		       puts[end].transfer.cursor == puts[first].transfer.cursor)
			end++;
		while (reader < vec_last(&channel->takes) && reader->puts_before < end)
			reader++;
		place_row(&(struct placing){ .inputs = inputs,
					     .channel = channel,
					     .reader = reader,
					     .puts = puts + first,
					     .count = end - first });
	}
}

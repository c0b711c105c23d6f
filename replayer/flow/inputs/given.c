/* Finds the bytes of a file that came from outside the run: those that were read before any
 * recorded process had written them. */
#include "replayer/flow/inputs/private.h"

#include <string.h>

/* Given bytes that one take has. */
struct extent {
	uint64_t start, end;
	uint64_t row_end; /* of the last extent that follows it with no gap */
	const struct take *take;
};

struct given {
	struct layers written; /* a range for each put */
	VEC(struct extent) extents;
};

void given_free(struct given *given)
{
	if (!given)
		return;
	layers_deinit(&given->written);
	vec_free(&given->extents);
	free(given);
}

/* How many of the puts may have come before a take. */
static size_t puts_before(const struct channel *channel, const struct take *take)
{
	return channel->is_unordered ? channel->puts.count : take->puts_before;
}

/* How long a file was at least before the run appended to it. */
static uint64_t least_length(const struct channel *channel)
{
	uint64_t length = 0, appended = 0;
	size_t puts = 0;

	vec_each(take, &channel->takes) {
		const uint64_t end = take->transfer.offset + take->transfer.size;

		for (; puts < puts_before(channel, take); puts++)
			if (channel->puts.items[puts].transfer.cursor == &channel->tail)
				appended += channel->puts.items[puts].transfer.size;
		length = MAX(length, end - MIN(end, appended));
	}
	return length;
}

/* A put with no known offset may be anywhere, unless it appends. */
static void lay_puts(const struct channel *channel, struct layers *written)
{
	const uint64_t length = least_length(channel);

	vec_each(put, &channel->puts) {
		const struct transfer *transfer = &put->transfer;

		if (transfer_has_offset(transfer))
			layers_add(written, transfer->offset, transfer->size);
		else
			layers_add(written, transfer->cursor == &channel->tail ? length : 0,
				   UINT64_MAX);
	}
}

/* Lowers `*size` to the bytes that have the same answer. */
static bool was_written(const struct channel *channel, const struct take *take, uint64_t offset,
			uint64_t *size)
{
	if (channel->is_stream)
		return channel->file.is_internal || channel->file.was_written;
	return channel->puts.count && layers_find(&channel->given->written, offset,
						  puts_before(channel, take), size) != NO_LAYER;
}

/* The earliest take is laid last, so that it is on top. */
static void lay_takes(const struct channel *channel, struct layers *read, layer_numbers *takes)
{
	for (size_t i = channel->takes.count; i--;) {
		const struct take *take = &channel->takes.items[i];
		const uint64_t end = take->transfer.offset + take->transfer.size;

		if (!transfer_has_offset(&take->transfer) || !take->place.kind)
			continue;
		for (uint64_t at = take->transfer.offset, size; at < end; at += size) {
			size = end - at;
			if (was_written(channel, take, at, &size))
				continue;
			layers_add(read, at, size);
			vec_push(takes, (uint32_t)i);
		}
	}
}

static void find_extents(const struct channel *channel, struct given *given)
{
	struct layers read = { 0 };
	layer_numbers takes = { 0 };

	lay_takes(channel, &read, &takes);
	for (uint64_t at = 0, size; takes.count && (size = UINT64_MAX - at); at += size) {
		const size_t top = layers_find(&read, at, NO_LAYER, &size);

		if (top != NO_LAYER)
			vec_push(&given->extents,
				 (struct extent){ at, at + size, at + size,
						  &channel->takes.items[takes.items[top]] });
	}
	for (size_t i = given->extents.count; i > 1; i--)
		if (given->extents.items[i - 2].end == given->extents.items[i - 1].start)
			given->extents.items[i - 2].row_end = given->extents.items[i - 1].row_end;
	layers_deinit(&read);
	vec_free(&takes);
}

static const struct channel *prepared(const struct inputs *inputs, uint32_t file)
{
	struct channel *channel = inputs->read_channels.items[file - 1];

	if (!channel->given) {
		channel->given = xcalloc(1, sizeof *channel->given);
		lay_puts(channel, &channel->given->written);
		find_extents(channel, channel->given);
	}
	return channel;
}

/* The first extent that ends after an offset, or NULL. */
static const struct extent *extent_from(const struct channel *channel, uint64_t offset)
{
	const struct extent *extents = channel->given->extents.items;
	size_t low = 0, high = channel->given->extents.count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (extents[middle].end <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low < channel->given->extents.count ? &extents[low] : NULL;
}

struct byte_range inputs_given_range(const struct inputs *inputs, const struct input_file *file,
				     uint64_t offset)
{
	const struct extent *extent = extent_from(prepared(inputs, file->number), offset);

	if (!extent)
		return (struct byte_range){ offset, 0 };
	offset = MAX(offset, extent->start);
	return (struct byte_range){ offset, extent->row_end - offset };
}

size_t inputs_given_bytes(const struct inputs *inputs, const struct input_file *file,
			  uint64_t offset, void *to, size_t size)
{
	const struct channel *channel = prepared(inputs, file->number);
	size_t done = 0;

	while (done < size) {
		const uint64_t at = offset + done;
		const struct extent *extent = extent_from(channel, at);

		if (!extent || extent->start > at)
			break;

		uint64_t part = MIN(size - done, extent->end - at);
		const uint8_t *bytes =
			take_bytes(inputs, extent->take, at - extent->take->transfer.offset, &part);

		if (!bytes)
			break;
		memcpy((char *)to + done, bytes, part);
		done += part;
	}
	return done;
}

struct origin inputs_given_origin(const struct inputs *inputs, const struct input_file *file,
				  uint64_t offset, uint64_t size)
{
	const struct channel *channel = prepared(inputs, file->number);
	const struct extent *extent = extent_from(channel, offset);

	if (!extent && offset)
		extent = extent_from(channel, offset - 1);
	if (extent && extent->start <= offset)
		return take_origin(channel, extent->take, offset - extent->take->transfer.offset,
				   size);
	return (struct origin){ .kind = ORIGIN_FILE,
				.path = file->path,
				.offset = offset,
				.size = size,
				.moment = file->first,
				.file = file->number };
}

bool inputs_is_given(const struct inputs *inputs, const struct origin *origin)
{
	if (origin->lacks_offset || !origin->file || origin->file > inputs->read_channels.count)
		return false;

	const struct channel *channel = prepared(inputs, origin->file);

	return !origin->read || origin->read > channel->takes.count ||
	       !was_written(channel, &channel->takes.items[origin->read - 1], origin->offset,
			    &(uint64_t){ 1 });
}

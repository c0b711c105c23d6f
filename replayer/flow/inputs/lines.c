/* Finds the lines of files in what a run read of them. A take that has been asked about keeps the
 * number of the line at the start of each of its blocks. */
#include "replayer/flow/inputs/private.h"

#include <string.h>

enum {
	BLOCK_BYTES = 4096,
	LINE_REACH = 4096, /* a line's text goes no further than this either way */
};

static uint64_t count_newlines(const uint8_t *bytes, uint64_t size)
{
	uint64_t count = 0;

	for (uint64_t i = 0; i < size; i++)
		count += bytes[i] == '\n';
	return count;
}

/* The line after `skip` bytes of a take that has been numbered; or 0. */
static uint64_t line_within(const struct inputs *inputs, const struct take *take, uint64_t skip)
{
	uint64_t size = skip % BLOCK_BYTES;

	if (!take->lines)
		return 0;

	const uint8_t *bytes = take_bytes(inputs, take, skip - size, &size);

	return take->lines[skip / BLOCK_BYTES] + count_newlines(bytes, size);
}

static void number_take(const struct inputs *inputs, struct take *take, uint64_t line)
{
	uint64_t size = take->transfer.size;
	const uint8_t *bytes = line ? take_bytes(inputs, take, 0, &size) : NULL;

	take->has_no_lines = !bytes || size < take->transfer.size || memchr(bytes, 0, size);
	if (take->has_no_lines)
		return;
	take->lines = xcalloc(size / BLOCK_BYTES + 1, sizeof *take->lines);
	for (uint64_t at = 0; at <= size; at += BLOCK_BYTES) {
		take->lines[at / BLOCK_BYTES] = line;
		line += count_newlines(bytes + at, MIN(size - at, BLOCK_BYTES));
	}
}

static struct take *take_before(struct channel *channel, const struct take *take)
{
	const uint64_t offset = take->transfer.offset;

	return offset ? channel_take_at(channel, offset - 1, take, &(uint64_t){ 1 }) : NULL;
}

/* Numbers a take, and first those that lead to it from the start of the file. */
static void number_up_to(const struct inputs *inputs, struct channel *channel, struct take *last)
{
	VEC(struct take *) waiting = { 0 };

	for (struct take *take = last; take && !take->lines && !take->has_no_lines;
	     take = take_before(channel, take))
		vec_push(&waiting, take);
	while (waiting.count) {
		struct take *take = waiting.items[--waiting.count];
		const struct take *before = take_before(channel, take);
		const uint64_t offset = take->transfer.offset;

		number_take(inputs, take,
			    before ? line_within(inputs, before, offset - before->transfer.offset)
				   : !offset);
	}
	vec_free(&waiting);
}

static struct channel *channel_of(const struct inputs *inputs, const struct origin *origin)
{
	if (origin->kind != ORIGIN_FILE || origin->lacks_offset || !origin->file ||
	    origin->file > inputs->read_channels.count)
		return NULL;
	return inputs->read_channels.items[origin->file - 1];
}

static struct take *take_of(struct channel *channel, const struct origin *origin)
{
	const bool names_read = origin->read && origin->read <= channel->takes.count;

	return channel_take_at(channel, origin->offset,
			       names_read ? &channel->takes.items[origin->read - 1] : NULL,
			       &(uint64_t){ 1 });
}

uint64_t inputs_line_of(const struct inputs *inputs, const struct origin *origin)
{
	struct channel *channel = channel_of(inputs, origin);
	struct take *take = channel && !channel->file.is_folder ? take_of(channel, origin) : NULL;

	if (!take)
		return 0;
	number_up_to(inputs, channel, take);
	return line_within(inputs, take, origin->offset - take->transfer.offset);
}

char *inputs_line_text(const struct inputs *inputs, const struct origin *origin)
{
	if (!inputs_line_of(inputs, origin))
		return NULL;

	struct channel *channel = channel_of(inputs, origin);
	const size_t before = MIN(origin->offset, LINE_REACH);
	char text[2 * LINE_REACH + 1];
	const size_t size = channel_bytes(inputs, channel, take_of(channel, origin),
					  origin->offset - before, text, before + LINE_REACH);

	if (size <= before)
		return NULL;
	text[size] = '\0';

	const char *newline = memrchr(text, '\n', before);
	const char *start = newline ? newline + 1 : text, *end = strchrnul(text + before, '\n');

	if (end > start && end[-1] == '\r')
		end--;
	return xasprintf("%.*s", (int)(end - start), start);
}

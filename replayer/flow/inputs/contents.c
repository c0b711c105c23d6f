/* Fetches the bytes that were read or mapped from where they lie in the trace. */
#include "common/trace/stream.h"
#include "common/trace/validate.h"
#include "replayer/flow/inputs/private.h"

#include <string.h>
#include <sys/stat.h>

enum {
	CHUNKS_KEPT = 8
};

struct kept_chunk {
	uint32_t stream;
	uint64_t position;
	uint8_t *bytes;
	size_t size; /* 0 if it cannot be read */
};

struct contents {
	int trace_fd;
	struct file_store *files;
	struct map damaged; /* stored files, by their number among the hashes */
	struct kept_chunk chunks[CHUNKS_KEPT];
	size_t oldest;
};

struct contents *contents_open(int trace_fd)
{
	struct contents *contents = xcalloc(1, sizeof *contents);

	contents->trace_fd = trace_fd;
	contents->files = file_store_open(trace_fd);
	return contents;
}

void contents_close(struct contents *contents)
{
	for (size_t i = 0; i < CHUNKS_KEPT; i++)
		free(contents->chunks[i].bytes);
	file_store_close(contents->files);
	map_deinit(&contents->damaged);
	free(contents);
}

static const struct kept_chunk *fetch_chunk(struct contents *contents, struct place place)
{
	for (const struct kept_chunk *kept = contents->chunks;
	     kept < contents->chunks + CHUNKS_KEPT; kept++)
		if (kept->bytes && kept->stream == place.number && kept->position == place.chunk)
			return kept;

	struct kept_chunk *chunk = &contents->chunks[contents->oldest++ % CHUNKS_KEPT];
	struct stream_reader *reader = stream_open(contents->trace_fd, place.number);

	*chunk = (struct kept_chunk){ place.number, place.chunk,
				      chunk->bytes ?: xmalloc(STREAM_CHUNK_MAX), 0 };
	if (!reader)
		return chunk;
	stream_seek(reader, place.chunk);
	if (place.kind == PLACE_PAGES)
		stream_read(reader, chunk->bytes, &chunk->size);
	else
		while (chunk_read(reader, chunk->bytes, &chunk->size) == STREAM_CHUNK &&
		       !chunk->size)
			continue;
	stream_close(reader);
	return chunk;
}

static const struct stored_file *fetch_file(const struct inputs *inputs, uint32_t number)
{
	struct contents *contents = inputs->contents;
	const struct stored_file *file =
		map_get(&contents->damaged, number)
			? NULL
			: file_store_get(contents->files, inputs->hashes.items[number]);

	map_set(&contents->damaged, number, !file);
	return file;
}

const uint8_t *contents_at(const struct inputs *inputs, struct place place, uint64_t *size)
{
	const struct kept_chunk *chunk = place.kind == PLACE_CHUNK || place.kind == PLACE_PAGES
						 ? fetch_chunk(inputs->contents, place)
						 : NULL;
	const struct stored_file *file =
		place.kind == PLACE_FILE ? fetch_file(inputs, place.number) : NULL;
	const uint64_t end = chunk ? chunk->size : file ? file->size : 0;

	if (place.offset >= end) {
		*size = 0;
		return NULL;
	}
	*size = MIN(*size, end - place.offset);
	return (chunk ? chunk->bytes : file->bytes) + place.offset;
}

uint64_t contents_size(const struct inputs *inputs, struct place place, uint64_t size)
{
	struct stat status;

	if (place.kind != PLACE_FILE)
		return place.kind == PLACE_NONE ? 0 : size;

	AUTO_FREE char *name = file_store_name(inputs->hashes.items[place.number]);

	if (fstatat(inputs->contents->trace_fd, name, &status, 0) ||
	    (uint64_t)status.st_size < place.offset)
		return 0;
	return MIN(size, (uint64_t)status.st_size - place.offset);
}

const uint8_t *take_bytes(const struct inputs *inputs, const struct take *take, uint64_t skip,
			  uint64_t *size)
{
	struct place place = take->place;

	if (skip >= take->transfer.size)
		place.kind = PLACE_NONE;
	place.offset += skip;
	*size = MIN(*size, take->transfer.size - skip);
	return contents_at(inputs, place, size);
}

bool transfer_has_offset(const struct transfer *transfer)
{
	return !transfer->lacks_offset &&
	       (!transfer->cursor || transfer->turn < transfer->cursor->turns.count);
}

static struct layers *take_layers(struct channel *channel)
{
	if (!channel->take_layers.ranges.count)
		vec_each(take, &channel->takes)
			layers_add(&channel->take_layers, take->transfer.offset,
				   transfer_has_offset(&take->transfer) && take->place.kind
					   ? take->transfer.size
					   : 0);
	return &channel->take_layers;
}

/* How many takes are of this version of the file, or of earlier ones. */
static size_t takes_through(const struct channel *channel, uint32_t truncations)
{
	size_t low = 0, high = channel->takes.count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (channel->takes.items[middle].truncations <= truncations)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct take *channel_take_at(struct channel *channel, uint64_t offset, const struct take *near,
			     uint64_t *size)
{
	const size_t limits[] = { near ? (size_t)(near - channel->takes.items) + 1 : NO_LAYER,
				  near ? takes_through(channel, near->truncations) : 0 };

	for (size_t i = 0; i < COUNT_OF(limits); i++) {
		const size_t found = layers_find(take_layers(channel), offset, limits[i], size);

		if (found != NO_LAYER &&
		    (!near || channel->takes.items[found].truncations == near->truncations))
			return &channel->takes.items[found];
	}
	return NULL;
}

size_t channel_bytes(const struct inputs *inputs, struct channel *channel, const struct take *near,
		     uint64_t offset, void *to, size_t size)
{
	size_t done = 0;

	while (done < size) {
		uint64_t part = size - done;
		const struct take *take = channel_take_at(channel, offset + done, near, &part);
		const uint8_t *bytes =
			take ? take_bytes(inputs, take, offset + done - take->transfer.offset,
					  &part)
			     : NULL;

		if (!bytes)
			break;
		memcpy((char *)to + done, bytes, part);
		done += part;
	}
	return done;
}

struct origin take_origin(const struct channel *channel, const struct take *take, uint64_t skip,
			  uint64_t size)
{
	const bool has_offset = transfer_has_offset(&take->transfer);

	if (!strcmp(take->path, "/dev/urandom") || !strcmp(take->path, "/dev/random"))
		return (struct origin){ .kind = ORIGIN_RANDOM,
					.path = take->path,
					.size = size,
					.moment = take->moment };
	return (struct origin){ .kind = ORIGIN_FILE,
				.path = take->path,
				.offset = has_offset ? take->transfer.offset + skip : skip,
				.size = size,
				.moment = take->moment,
				.lacks_offset = !has_offset,
				.file = channel->file.number,
				.read = (uint32_t)(take - channel->takes.items) + 1 };
}

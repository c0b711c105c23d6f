/* A stream: a file of compressed, checksummed chunks. docs/trace-format.md gives the bytes. */
#include "common/trace/stream.h"

#include "common/base/alloc.h"
#include "common/base/diag.h"
#include "common/base/file_io.h"
#include "common/base/hash.h"
#include "common/base/macros.h"
#include "common/trace/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

enum chunk_kind {
	CHUNK_PLAIN = 1,
	CHUNK_ZSTD = 2,
	CHUNK_END = 3,
};

struct chunk_header {
	uint64_t body_checksum;
	uint32_t kind;
	uint32_t size;	    /* of the content */
	uint32_t body_size; /* of what follows this header */
	uint32_t checksum;  /* of the members above, and of the chunk's stream and position */
};

enum {
	COMPRESSION_LEVEL = 1,
	SAMPLED_CHUNK_MIN = KIB(128),
	SAMPLE_COUNT = 16,
	SAMPLE_BYTES = 512,
	WORTHWHILE_SAVING = 16, /* as one part in so many */
};

struct stream_writer {
	int trace_fd;
	uint32_t stream;
	uint64_t position;
	int error; /* the first failure */
	char *name;
};

struct stream_reader {
	int fd;
	uint32_t stream;
	uint64_t position;
};

/* Nothing carries over from one chunk to the next, so all the streams of a thread share this. */
static _Thread_local struct {
	ZSTD_CCtx *compressor;
	ZSTD_DCtx *decompressor;
	uint8_t *body;
} scratch;

static uint8_t *scratch_body(void)
{
	if (!scratch.body)
		scratch.body = xmalloc(STREAM_CHUNK_MAX);
	return scratch.body;
}

/* Checking the header apart from the body tells a changed length from a file that is cut short. */
static uint32_t header_checksum(const struct chunk_header *header, uint32_t stream,
				uint64_t position)
{
	const uint64_t where[] = { stream, position };

	return (uint32_t)hash_64(header, offsetof(struct chunk_header, checksum),
				 hash_64(where, sizeof where, 0));
}

char *stream_name(uint32_t stream)
{
	return xasprintf(TRACE_STREAMS "/%" PRIu32, stream);
}

struct stream_writer *stream_create(int trace_fd, uint32_t stream)
{
	const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
	AUTO_FREE char *name = stream_name(stream);
	AUTO_CLOSE int fd = openat(trace_fd, name, flags, TRACE_FILE_MODE);

	if (fd < 0)
		return NULL;

	struct stream_writer writer = { .trace_fd = trace_fd,
					.stream = stream,
					.name = xstrdup(name) };

	return xmemdup(&writer, sizeof writer);
}

/* Compresses into the scratch body. Returns the size, or 0 if too little would be saved. */
static size_t compress(const void *bytes, size_t size)
{
	if (!scratch.compressor)
		scratch.compressor = ZSTD_createCCtx();
	if (!scratch.compressor)
		return 0;

	size_t room = size - size / WORTHWHILE_SAVING;
	size_t result = ZSTD_compressCCtx(scratch.compressor, scratch_body(), room, bytes, size,
					  COMPRESSION_LEVEL);

	return ZSTD_isError(result) || result >= size ? 0 : result;
}

/* Trying to compress what is compressed already takes about as long as writing it. */
static bool looks_compressible(const uint8_t *bytes, size_t size)
{
	uint8_t samples[SAMPLE_COUNT][SAMPLE_BYTES];

	if (size < SAMPLED_CHUNK_MIN)
		return true;
	for (size_t i = 0; i < SAMPLE_COUNT; i++)
		memcpy(samples[i], bytes + i * (size / SAMPLE_COUNT), SAMPLE_BYTES);
	return compress(samples, sizeof samples) != 0;
}

/* The file is opened for each chunk, or a program with many processes would exhaust the
 * recorder's descriptors. */
static int write_chunk(const struct stream_writer *writer, const struct chunk_header *header,
		       const void *body)
{
	int fd = openat(writer->trace_fd, writer->name, O_WRONLY | O_CLOEXEC);

	if (fd < 0)
		return -errno;

	int error = file_write_at(fd, header, sizeof *header, writer->position);

	if (!error)
		error = file_write_at(fd, body, header->body_size,
				      writer->position + sizeof *header);
	return close(fd) < 0 && !error ? -errno : error;
}

static int append(struct stream_writer *writer, enum chunk_kind kind, size_t size, const void *body,
		  size_t body_size)
{
	struct chunk_header header = {
		.body_checksum = hash_64(body, body_size, 0),
		.kind = kind,
		.size = (uint32_t)size,
		.body_size = (uint32_t)body_size,
	};

	header.checksum = header_checksum(&header, writer->stream, writer->position);
	if (!writer->error)
		writer->error = write_chunk(writer, &header, body);
	if (!writer->error)
		writer->position += sizeof header + body_size;
	return writer->error;
}

int stream_write(struct stream_writer *writer, const void *bytes, size_t size)
{
	ENSURE(size <= STREAM_CHUNK_MAX);

	size_t compressed = looks_compressible(bytes, size) ? compress(bytes, size) : 0;

	if (compressed)
		return append(writer, CHUNK_ZSTD, size, scratch_body(), compressed);
	return append(writer, CHUNK_PLAIN, size, bytes, size);
}

uint64_t stream_position(const struct stream_writer *writer)
{
	return writer->position;
}

int stream_finish(struct stream_writer *writer)
{
	int error = append(writer, CHUNK_END, 0, "", 0);

	stream_abandon(writer);
	return error;
}

void stream_abandon(struct stream_writer *writer)
{
	if (writer)
		free(writer->name);
	free(writer);
}

struct stream_reader *stream_open(int trace_fd, uint32_t stream)
{
	AUTO_FREE char *name = stream_name(stream);
	struct stat status;
	struct stream_reader reader = { file_open_regular(trace_fd, name, &status), stream, 0 };

	if (reader.fd < 0) {
		errno = -reader.fd;
		return NULL;
	}
	return xmemdup(&reader, sizeof reader);
}

void stream_close(struct stream_reader *reader)
{
	if (reader)
		close(reader->fd);
	free(reader);
}

static enum stream_status read_part(const struct stream_reader *reader, void *part, size_t size,
				    size_t offset_in_chunk)
{
	ssize_t count = file_read_at(reader->fd, part, size, reader->position + offset_in_chunk);

	if (count < 0)
		return STREAM_DAMAGED;
	return (size_t)count < size ? STREAM_CUT : STREAM_CHUNK;
}

static bool sizes_are_possible(const struct chunk_header *header)
{
	switch (header->kind) {
	case CHUNK_PLAIN:
		return header->size <= STREAM_CHUNK_MAX && header->body_size == header->size;
	case CHUNK_ZSTD:
		return header->size <= STREAM_CHUNK_MAX && header->body_size < header->size;
	case CHUNK_END:
		return header->size == 0 && header->body_size == 0;
	default:
		return false;
	}
}

static enum stream_status read_header(const struct stream_reader *reader,
				      struct chunk_header *header)
{
	enum stream_status status = read_part(reader, header, sizeof *header, 0);
	uint8_t extra;

	if (status != STREAM_CHUNK)
		return status;
	if (header->checksum != header_checksum(header, reader->stream, reader->position) ||
	    !sizes_are_possible(header))
		return STREAM_DAMAGED;
	if (header->kind != CHUNK_END)
		return STREAM_CHUNK;
	status = read_part(reader, &extra, sizeof extra, sizeof *header);
	return status == STREAM_CUT ? STREAM_END : STREAM_DAMAGED;
}

static bool decompress(const struct chunk_header *header, const void *body, void *buffer)
{
	if (!scratch.decompressor)
		scratch.decompressor = ZSTD_createDCtx();
	if (!scratch.decompressor)
		diag_fail("out of memory");
	return ZSTD_decompressDCtx(scratch.decompressor, buffer, header->size, body,
				   header->body_size) == header->size;
}

/* With no buffer, the chunk is only checked. */
static enum stream_status read_chunk(struct stream_reader *reader, void *buffer, size_t *size)
{
	struct chunk_header header;
	enum stream_status status = read_header(reader, &header);

	*size = 0;
	if (status != STREAM_CHUNK)
		return status;

	void *body = buffer && header.kind == CHUNK_PLAIN ? buffer : scratch_body();

	status = read_part(reader, body, header.body_size, sizeof header);
	if (status != STREAM_CHUNK)
		return status;
	if (hash_64(body, header.body_size, 0) != header.body_checksum)
		return STREAM_DAMAGED;
	if (buffer && header.kind == CHUNK_ZSTD && !decompress(&header, body, buffer))
		return STREAM_DAMAGED;
	reader->position += sizeof header + header.body_size;
	*size = header.size;
	return STREAM_CHUNK;
}

enum stream_status stream_read(struct stream_reader *reader, void *buffer, size_t *size)
{
	return read_chunk(reader, buffer, size);
}

enum stream_status stream_skip(struct stream_reader *reader, size_t *size)
{
	return read_chunk(reader, NULL, size);
}

void stream_seek(struct stream_reader *reader, uint64_t position)
{
	reader->position = position;
}

uint64_t stream_tell(const struct stream_reader *reader)
{
	return reader->position;
}

/* A stream: a file of compressed, checksummed chunks. What chunks hold is in records.h. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
	STREAM_CHUNK_MAX = 2 << 20 /* the most bytes in a chunk, before compression */
};

struct stream_writer;
struct stream_reader;

/* Creates the stream of this number in the trace folder. Returns NULL and sets errno on failure.
 * An idle writer is small, and holds no descriptor: a recording may have thousands. It borrows
 * `trace_fd`, which must stay open as long. */
struct stream_writer *stream_create(int trace_fd, uint32_t stream);

/* Appends one chunk and hands it to the kernel. Returns 0 or a negative errno. After a failure
 * the stream reads as cut short there, and every later call fails in the same way. */
int stream_write(struct stream_writer *writer, const void *bytes, size_t size);

/* Where the next chunk will begin, for stream_seek. */
uint64_t stream_position(const struct stream_writer *writer);

/* Marks the stream as whole, closes it and frees the writer. Returns 0 or a negative errno. */
int stream_finish(struct stream_writer *writer);

/* Closes it and frees the writer, leaving a stream that reads as cut short. */
void stream_abandon(struct stream_writer *writer);

enum stream_status {
	STREAM_CHUNK,	/* a chunk was read */
	STREAM_END,	/* the stream is whole, and has no more */
	STREAM_CUT,	/* the file stops early */
	STREAM_DAMAGED, /* a chunk is changed, moved, from another stream, or unreadable */
};

/* Returns NULL and sets errno on failure. */
struct stream_reader *stream_open(int trace_fd, uint32_t stream);
void stream_close(struct stream_reader *reader);

/* Reads the next chunk into `buffer`, which has room for STREAM_CHUNK_MAX bytes. Any other
 * answer than STREAM_CHUNK leaves the reader where it is, and sets `*size` to 0. */
enum stream_status stream_read(struct stream_reader *reader, void *buffer, size_t *size);

/* As stream_read, but only checks the chunk, which is several times faster. */
enum stream_status stream_skip(struct stream_reader *reader, size_t *size);

/* Goes to a position that stream_position gave. No chunk can be read at any other. */
void stream_seek(struct stream_reader *reader, uint64_t position);

/* Where the next chunk begins, or where reading stopped. */
uint64_t stream_tell(const struct stream_reader *reader);

/* The stream's path within the trace folder, for messages. The caller frees it. */
char *stream_name(uint32_t stream);

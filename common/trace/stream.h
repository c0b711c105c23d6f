/* A stream: a file of compressed, checksummed frames. What frames hold is in records.h. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
	STREAM_FRAME_MAX = 2 << 20 /* the most bytes in a frame, before compression */
};

struct stream_writer;
struct stream_reader;

/* Creates the stream of an image in the trace folder. Returns NULL and sets errno on failure.
 * An idle writer is small: a recording may have thousands. */
struct stream_writer *stream_create(int trace_fd, uint32_t image);

/* Appends one frame and hands it to the kernel. Returns 0 or a negative errno. */
int stream_write(struct stream_writer *writer, const void *bytes, size_t size);

/* Marks the stream as whole, closes it and frees the writer. Returns 0 or a negative errno. */
int stream_finish(struct stream_writer *writer);

/* Closes it and frees the writer, leaving a stream that reads as cut short. */
void stream_abandon(struct stream_writer *writer);

enum stream_status {
	STREAM_FRAME,	/* a frame was read */
	STREAM_END,	/* the stream is whole, and has no more */
	STREAM_CUT,	/* the file stops early */
	STREAM_DAMAGED, /* a frame is changed, out of place, from another stream, or unreadable */
};

/* Returns NULL and sets errno on failure. */
struct stream_reader *stream_open(int trace_fd, uint32_t image);
void stream_close(struct stream_reader *reader);

/* Reads the next frame into `buffer`, which has room for STREAM_FRAME_MAX bytes. */
enum stream_status stream_read(struct stream_reader *reader, void *buffer, size_t *size);

/* The stream's path within the trace folder, for messages. The caller frees it. */
char *stream_name(uint32_t image);

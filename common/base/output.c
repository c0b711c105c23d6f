/* Buffered text for a descriptor, which can repeat what it wrote lately. */
#include "common/base/output.h"

#include "common/base/alloc.h"
#include "common/base/diag.h"
#include "common/base/progress.h"
#include "common/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	PIPE_BYTES = MIB(1) /* the most that Linux allows by default */
};

void output_init(struct output *out, int fd)
{
	struct stat status;

	*out = (struct output){ .ring = xmalloc(OUTPUT_RING), .fd = fd };
	out->to_file = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
	progress_clear();
}

/* With the usual 64 KB, the writer and the reader take turns. A refusal only costs that time. */
static void widen_pipe(int fd)
{
	int size = fcntl(fd, F_GETPIPE_SZ);

	if (size > 0 && size < PIPE_BYTES)
		fcntl(fd, F_SETPIPE_SZ, PIPE_BYTES);
}

static void report(struct output *out)
{
	if (out->warning && out->position > out->warn_at) {
		diag_warn("%s", out->warning);
		out->warning = NULL;
	}
	/* The reader of a pipe may be drawing on the terminal. */
	if (out->to_file)
		progress_show("writing", out->position);
}

/* Writes the last `size` bytes, which lie within one batch. */
static void write_last(struct output *out, size_t size)
{
	const char *bytes = out->ring + (out->position - size) % OUTPUT_RING;

	while (size && !out->error) {
		ssize_t count = write(out->fd, bytes, size);

		if (count >= 0) {
			bytes += count;
			size -= (size_t)count;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = out->fd, .events = POLLOUT }, 1, -1);
		} else if (errno != EINTR) {
			out->error = -errno;
		}
	}
}

int output_finish(struct output *out)
{
	write_last(out, out->position % OUTPUT_BATCH);
	progress_clear();
	free(out->ring);
	out->ring = NULL;
	return out->error;
}

void output_across_batches(struct output *out, const char *bytes, size_t size)
{
	while (size) {
		size_t part = MIN(size, OUTPUT_BATCH - out->position % OUTPUT_BATCH);

		memcpy(out->ring + out->position % OUTPUT_RING, bytes, part);
		out->position += part;
		bytes += part;
		size -= part;
		if (out->position % OUTPUT_BATCH == 0) {
			if (out->position == OUTPUT_BATCH)
				widen_pipe(out->fd);
			write_last(out, OUTPUT_BATCH);
			report(out);
		}
	}
}

void output_number(struct output *out, uint64_t number)
{
	char digits[sizeof "18446744073709551615"];
	size_t at = sizeof digits;

	do {
		digits[--at] = (char)('0' + number % 10);
		number /= 10;
	} while (number);
	output_bytes(out, digits + at, sizeof digits - at);
}

bool output_again(struct output *out, uint64_t start, uint64_t size)
{
	/* A batch of slack keeps each copy's target off its source. */
	if (out->position - start > OUTPUT_RING - OUTPUT_BATCH)
		return false;
	while (size) {
		size_t part = MIN(size, OUTPUT_RING - start % OUTPUT_RING);

		output_bytes(out, out->ring + start % OUTPUT_RING, part);
		start += part;
		size -= part;
	}
	return true;
}

void output_escaped(struct output *out, const char *before, const char *text)
{
	if (!text)
		return;

	AUTO_FREE char *escaped = text_escaped(text);

	output_text(out, before);
	output_text(out, escaped);
}

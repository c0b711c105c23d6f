/* forge TRACE COPY STREAM WHAT: writes a stream of a trace into a copy that lacks it, with valid
 * checksums and one kind of thing changed. Exits with 1 if the stream has no such thing. */
#include "common/trace/records.h"
#include "common/trace/stream.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

/* What stretches.c keeps in a page that it never reads. */
#define KEEPSAKE "keepsake 1"

enum {
	ADVICE_COLLAPSE = 25 /* harmless, but past those that replay allows */
};

static _Alignas(RECORD_ALIGNMENT) char chunk[STREAM_CHUNK_MAX];

static int change_page(size_t size)
{
	char *found = memmem(chunk, size, KEEPSAKE, sizeof KEEPSAKE);

	if (found)
		++*found;
	return found != NULL;
}

static int change_calls(size_t size, const char *what)
{
	int changes = 0;

	for (size_t at = 0; at < size; at += record_span((void *)(chunk + at))) {
		struct record_memory *call = (void *)(chunk + at);

		if (call->head.kind != RECORD_MEMORY || call->head.detail != SYS_mprotect)
			continue;
		call->head.detail = strcmp(what, "advice") ? SYS_getppid : SYS_madvise;
		call->args[2] = ADVICE_COLLAPSE;
		changes++;
	}
	return changes;
}

int main(int argc, char **argv)
{
	struct stream_reader *reader = stream_open(open(argv[1], O_RDONLY), atoi(argv[3]));
	struct stream_writer *writer = stream_create(open(argv[2], O_RDONLY), atoi(argv[3]));
	int changes = 0;
	size_t size;

	if (!reader || !writer)
		return 2;
	while (stream_read(reader, chunk, &size) == STREAM_CHUNK) {
		changes +=
			strcmp(argv[4], "page") ? change_calls(size, argv[4]) : change_page(size);
		stream_write(writer, chunk, size);
	}
	return stream_finish(writer) ? 2 : !changes;
}

/* tamper TRACE COPY WHAT: writes the first stream of a trace into a copy that lacks it, with
 * valid checksums and one thing changed about the read of the text "original". */
#include "common/trace/records.h"
#include "common/trace/stream.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>

static _Alignas(RECORD_ALIGNMENT) char chunk[STREAM_CHUNK_MAX];

/* The program reads this many bytes once, which tells that call from the loader's. */
enum {
	READ_SIZE = 77
};

static int change(struct record *record, const char *what)
{
	static int in_read;
	struct record_syscall *call = (void *)record;

	if (record->kind == RECORD_SYSCALL)
		in_read = call->number == SYS_read && call->args[2] == READ_SIZE;
	if (!in_read)
		return 0;
	if (record->kind == RECORD_SYSCALL && !strcmp(what, "more-ticks"))
		call->point.ticks++;
	else if (record->kind == RECORD_SYSCALL && !strcmp(what, "fewer-ticks"))
		call->point.ticks--;
	else if (record->kind == RECORD_SYSCALL && !strcmp(what, "argument"))
		call->args[0]++;
	else if (record->kind == RECORD_SYSCALL && !strcmp(what, "registers"))
		call->point.digest++;
	else if (record->kind == RECORD_WRITE && record->detail == WRITE_DATA &&
		 !strcmp(what, "byte"))
		((struct record_write *)record)->bytes[0]++;
	else if (record->kind == RECORD_RESULT && !strcmp(what, "result"))
		((struct record_value *)record)->value--;
	else
		return record->kind == RECORD_RESULT && !strcmp(what, "nothing");
	return 1;
}

int main(int argc, char **argv)
{
	struct stream_reader *reader = stream_open(open(argv[1], O_RDONLY), 0);
	struct stream_writer *writer = stream_create(open(argv[2], O_RDONLY), 0);
	int changes = 0;
	size_t size;

	if (!reader || !writer)
		return 2;
	while (stream_read(reader, chunk, &size) == STREAM_CHUNK) {
		for (size_t at = 0; at < size; at += record_span((void *)(chunk + at)))
			changes += change((void *)(chunk + at), argv[3]);
		stream_write(writer, chunk, size);
	}
	return stream_finish(writer) || changes != 1;
}

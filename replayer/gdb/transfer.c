/* Requests that read documents and files, a part at a time. */
#include "common/base/text.h"
#include "replayer/gdb/session.h"

#include <endian.h>
#include <errno.h>
#include <sys/stat.h>

#define PART_MAX (PACKET_MAX / 2 - 32) /* fits in a packet even if every byte is escaped */

enum {
	OPEN_FILES_MAX = 1 << 14
};

/* The protocol's `struct stat`, in big-endian order. */
struct __attribute__((packed)) wire_status {
	uint32_t device, inode, mode, links, user, group, special_device;
	uint64_t size, block_size, blocks;
	uint32_t accessed, modified, changed;
};

static void write_threads(const struct session *session, packet_text *text)
{
	thread_list threads = debuggee_threads(session->debuggee);

	packet_printf(text, "<threads>");
	vec_each(thread, &threads) {
		AUTO_FREE char *id = text_escaped(debuggee_thread_id(session->debuggee, *thread));

		packet_printf(text, "<thread id='");
		session_add_thread(session, text, *thread);
		packet_printf(text, "' name='");
		packet_add_xml(text, id);
		packet_printf(text, "'/>");
	}
	packet_printf(text, "</threads>");
	vec_free(&threads);
}

static void write_document(struct session *session, enum request_kind kind)
{
	packet_text *text = &session->document;

	text->count = 0;
	session->document_kind = kind;
	if (kind == REQUEST_READ_DESCRIPTION)
		registers_describe(&session->registers, text);
	else if (kind == REQUEST_READ_AUXV)
		program_write_auxv(session->debuggee, text);
	else if (kind == REQUEST_READ_PROGRAM_NAME)
		program_write_name(session->debuggee, text);
	else if (kind == REQUEST_READ_LIBRARIES)
		program_write_libraries(session->debuggee, text);
	else
		write_threads(session, text);
}

static size_t part_size(uint64_t total, uint64_t offset, uint64_t wanted)
{
	const uint64_t left = offset < total ? total - offset : 0;

	return MIN(left, MIN(wanted, PART_MAX));
}

void serve_document(struct session *session, const struct request *request)
{
	const uint64_t offset = request->numbers[0];
	const packet_text *text = &session->document;

	if (!offset || request->kind != session->document_kind)
		write_document(session, request->kind);

	const size_t size = part_size(text->count, offset, request->numbers[1]);

	vec_push(&session->reply, offset + size < text->count ? 'm' : 'l');
	if (size)
		packet_add_binary(&session->reply, text->items + offset, size);
}

/* The protocol has Linux's numbers for the errors that are used here. */
static void fail_file(struct session *session, int error)
{
	packet_printf(&session->reply, "F-1,%x", error);
}

void serve_file_open(struct session *session, const struct request *request)
{
	struct served_file file;
	size_t fd = 0;

	while (fd < session->files.count && session->files.items[fd].is_open)
		fd++;
	if (request->numbers[0] || fd == OPEN_FILES_MAX) {
		fail_file(session, request->numbers[0] ? EROFS : EMFILE);
	} else if (!served_file_open(&file, session->debuggee, request->data.items)) {
		fail_file(session, ENOENT);
	} else {
		if (fd == session->files.count)
			vec_push(&session->files, file);
		session->files.items[fd] = file;
		packet_printf(&session->reply, "F%zx", fd);
	}
}

static void send_data(struct session *session, const void *bytes, size_t size)
{
	packet_printf(&session->reply, "F%zx;", size);
	packet_add_binary(&session->reply, bytes, size);
}

static void send_status(struct session *session, const struct served_file *file)
{
	const struct wire_status status = { .inode = htobe32(file->identity),
					    .mode = htobe32(S_IFREG | S_IRUSR),
					    .links = htobe32(1),
					    .size = htobe64(file->size) };

	send_data(session, &status, sizeof status);
}

void serve_file(struct session *session, const struct request *request)
{
	const uint64_t fd = request->numbers[0], offset = request->numbers[2];
	struct served_file *file = fd < session->files.count ? &session->files.items[fd] : NULL;

	if (!file || !file->is_open) {
		fail_file(session, EBADF);
	} else if (request->kind == REQUEST_FILE_READ) {
		const size_t size = part_size(file->size, offset, request->numbers[1]);

		send_data(session, size ? file->bytes + offset : NULL, size);
	} else if (request->kind == REQUEST_FILE_STATUS) {
		send_status(session, file);
	} else {
		served_file_close(file);
		packet_printf(&session->reply, "F0");
	}
}

/* Each input is tried as a manifest, as a chunk of records, and as a stream. A stranger can make
 * checksums match, so the stream is also tried with its checksums mended. */
#include "common/base/diag.h"
#include "common/base/file_io.h"
#include "common/base/hash.h"
#include "common/base/macros.h"
#include "common/trace/clocks.h"
#include "common/trace/layout.h"
#include "common/trace/manifest_json.h"
#include "common/trace/records.h"
#include "common/trace/stream.h"
#include "common/trace/validate.h"

#include <fcntl.h>
#include <json-c/json.h>
#include <string.h>
#include <unistd.h>

#define STREAM TRACE_STREAMS "/0"

/* As docs/trace-format.md gives it. */
struct header {
	uint64_t body_checksum;
	uint32_t kind, size, body_size, checksum;
};

static char folder[] = "/dev/shm/calltrace-fuzz-XXXXXX";
static int trace_fd = -1;

static void remove_folder(void)
{
	unlinkat(trace_fd, TRACE_MANIFEST, 0);
	unlinkat(trace_fd, STREAM, 0);
	unlinkat(trace_fd, TRACE_STREAMS, AT_REMOVEDIR);
	rmdir(folder);
}

static void make_folder(void)
{
	ENSURE(mkdtemp(folder));
	trace_fd = open(folder, O_RDONLY | O_DIRECTORY);
	ENSURE(mkdirat(trace_fd, TRACE_STREAMS, TRACE_SUBFOLDER_MODE) == 0);
	atexit(remove_folder);
}

static void expect_round_trip(const struct manifest *manifest)
{
	struct json_object *before = json_object_new_object(), *after = json_object_new_object();
	struct manifest again;

	ENSURE(manifest_write(trace_fd, manifest) == 0);
	close(manifest_open_trace(folder, &again, FAILURE_IS_FATAL));
	manifest_add_to_json(manifest, before);
	manifest_add_to_json(&again, after);
	ENSURE(json_object_equal(before, after));
	json_object_put(before);
	json_object_put(after);
	manifest_deinit(&again);
}

static void try_manifest(const uint8_t *bytes, size_t size)
{
	struct json_tokener *parser = json_tokener_new();
	struct json_object *document =
		json_tokener_parse_ex(parser, (const char *)bytes, (int)size);
	struct manifest manifest = { 0 };

	if (!manifest_from_json(document, &manifest))
		expect_round_trip(&manifest);
	manifest_deinit(&manifest);
	json_object_put(document);
	json_tokener_free(parser);
}

/* The copy is exactly as long as the chunk, so that a read past its end is caught. */
static void try_records(const uint8_t *bytes, size_t size)
{
	AUTO_FREE uint8_t *chunk = xmemdup(bytes, size);
	size_t at = 0;

	if (!chunk_is_valid(chunk, size))
		return;
	while (at < size) {
		const struct record *record = (const struct record *)(chunk + at);

		ENSURE(record->kind < RECORD_KINDS && record->size >= sizeof *record);
		at += record_span(record);
	}
	ENSURE(at == size);
}

static void try_stream(const uint8_t *bytes, size_t size)
{
	static uint8_t chunk[STREAM_CHUNK_MAX];
	AUTO_CLOSE int fd = openat(trace_fd, STREAM, O_WRONLY | O_CREAT | O_TRUNC, TRACE_FILE_MODE);
	struct stream_reader *reader = stream_open(trace_fd, 0);
	size_t chunk_size;

	ENSURE(reader && file_write_at(fd, bytes, size, 0) == 0);
	while (stream_read(reader, chunk, &chunk_size) == STREAM_CHUNK) {
		ENSURE(chunk_size <= sizeof chunk);
		try_records(chunk, chunk_size);
		if (chunk_is_valid(chunk, chunk_size) && clocks_unpack(chunk, &chunk_size))
			ENSURE(chunk_size <= sizeof chunk && chunk_is_valid(chunk, chunk_size));
	}
	ENSURE(stream_tell(reader) <= size);
	stream_close(reader);
}

static void mend_checksums(uint8_t *stream, size_t size)
{
	struct header header;

	for (size_t at = 0; at + sizeof header <= size; at += sizeof header + header.body_size) {
		const uint64_t place[] = { 0, at };
		const size_t body = at + sizeof header;

		memcpy(&header, stream + at, sizeof header);
		header.body_checksum =
			hash_64(stream + body, MIN(header.body_size, size - body), 0);
		header.checksum = (uint32_t)hash_64(&header, offsetof(struct header, checksum),
						    hash_64(place, sizeof place, 0));
		memcpy(stream + at, &header, sizeof header);
	}
}

/* NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	AUTO_FREE uint8_t *mended = xmemdup(bytes, size);

	if (trace_fd < 0)
		make_folder();
	try_manifest(bytes, size);
	try_records(bytes, size);
	try_stream(bytes, size);
	mend_checksums(mended, size);
	try_stream(mended, size);
	return 0;
}

/* Checking every checksum in a trace without replaying it. */
#include "common/trace/audit.h"

#include "common/base/file_io.h"
#include "common/trace/files.h"
#include "common/trace/folder.h"
#include "common/trace/layout.h"
#include "common/trace/stream.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

enum {
	PROBLEMS_MAX = 10
};

/* It takes over the text. */
static void add_problem(struct trace_audit *audit, char *text)
{
	if (audit->problems.count < PROBLEMS_MAX) {
		vec_push(&audit->problems, text);
		return;
	}
	free(text);
	if (audit->problems.count == PROBLEMS_MAX)
		vec_push(&audit->problems, xstrdup("there are more problems than these"));
}

static void add_unreadable(struct trace_audit *audit, const char *name, int error)
{
	if (error == ENOENT)
		add_problem(audit, xasprintf("%s is missing", name));
	else if (error == EBADMSG)
		add_problem(audit, xasprintf("%s is damaged", name));
	else
		add_problem(audit, xasprintf("%s cannot be read: %s", name, strerror(error)));
}

/* Without a list of the dropped streams, any that is missing may be one of them. */
static bool may_be_dropped(const struct manifest *manifest, uint32_t stream)
{
	return manifest->dropped_streams.count ? manifest_has_dropped(manifest, stream)
					       : manifest->dropped;
}

static void audit_stream(struct trace_audit *audit, int trace_fd, uint32_t stream,
			 const struct manifest *manifest)
{
	const bool finished = manifest->complete;
	AUTO_FREE char *name = stream_name(stream);
	struct stream_reader *reader = stream_open(trace_fd, stream);
	enum stream_status status;
	size_t size;

	if (!reader) {
		if (errno != ENOENT || !may_be_dropped(manifest, stream))
			add_unreadable(audit, name, errno);
		return;
	}
	while ((status = stream_skip(reader, &size)) == STREAM_CHUNK)
		audit->record_bytes += size;

	uint64_t end = stream_tell(reader);

	audit->stream_bytes += end;
	if (status == STREAM_DAMAGED)
		add_problem(audit, xasprintf("%s is damaged from byte %" PRIu64, name, end));
	else if (status == STREAM_CUT && finished)
		add_problem(audit, xasprintf("%s is cut short after byte %" PRIu64, name, end));
	stream_close(reader);
}

static void audit_file(struct trace_audit *audit, int trace_fd, struct file_hash hash)
{
	/* A store for each, so that only one file is mapped at a time. */
	struct file_store *store = file_store_open(trace_fd);
	AUTO_FREE char *name = file_store_name(hash);
	const struct stored_file *file = file_store_get(store, hash);

	if (file)
		audit->file_bytes += file->size;
	else
		add_unreadable(audit, name, errno);
	file_store_close(store);
}

static void audit_files(struct trace_audit *audit, int trace_fd, uint32_t expected)
{
	/* With "/.", a link is followed, as it is when a stored file is opened. */
	AUTO_LISTING DIR *listing = listing_open(trace_fd, TRACE_FILES "/.");
	uint32_t found = 0;

	for (const struct dirent *entry; listing && (entry = listing_next(listing));) {
		struct file_hash hash;

		if (file_hash_parse(entry->d_name, &hash)) {
			audit_file(audit, trace_fd, hash);
			found++;
		}
	}
	if (found < expected && errno)
		add_unreadable(audit, TRACE_FILES, errno);
	else if (found < expected)
		add_problem(audit,
			    xasprintf(TRACE_FILES " lacks %" PRIu32 " of its %" PRIu32 " files",
				      expected - found, expected));
}

void trace_audit_init(struct trace_audit *audit, int trace_fd, const struct manifest *manifest)
{
	*audit = (struct trace_audit){ 0 };
	if (!manifest->complete)
		add_problem(audit,
			    xstrdup(trace_folder_in_use(trace_fd)
					    ? "it is still being recorded"
					    : "the recording stopped before the program ended"));
	for (uint32_t stream = 0;
	     stream < manifest->streams && audit->problems.count <= PROBLEMS_MAX; stream++)
		audit_stream(audit, trace_fd, stream, manifest);
	audit_files(audit, trace_fd, manifest->files);
}

void trace_audit_deinit(struct trace_audit *audit)
{
	vec_each(problem, &audit->problems)
		free(*problem);
	vec_free(&audit->problems);
}

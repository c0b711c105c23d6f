/* The manifest as a file: its format number, its checksum, and replacing it in one step. */
#include "common/trace/manifest.h"

#include "common/base/diag.h"
#include "common/base/file_io.h"
#include "common/base/hash.h"
#include "common/base/macros.h"
#include "common/base/text.h"
#include "common/trace/layout.h"
#include "common/trace/manifest_json.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <json-c/json.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define CHECKSUM_KEY "checksum"

enum {
	MANIFEST_BYTES_MAX = MIB(64)
};

void manifest_deinit(struct manifest *manifest)
{
	vec_each(argument, &manifest->command)
		free(*argument);
	vec_each(warning, &manifest->warnings)
		free(*warning);
	vec_each(checkpoint, &manifest->checkpoints)
		free(checkpoint->thread);
	vec_free(&manifest->command);
	vec_free(&manifest->warnings);
	vec_free(&manifest->checkpoints);
	vec_free(&manifest->dropped_streams);
	free(manifest->directory);
	free(manifest->cpu);
	*manifest = (struct manifest){ 0 };
}

bool manifest_has_dropped(const struct manifest *manifest, uint32_t stream)
{
	const struct stream_range *ranges = manifest->dropped_streams.items;
	size_t low = 0, high = manifest->dropped_streams.count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (stream > ranges[middle].last)
			low = middle + 1;
		else if (stream < ranges[middle].first)
			high = middle;
		else
			return true;
	}
	return false;
}

bool manifest_has_gaps(const struct manifest *manifest)
{
	return manifest->checkpoints.count &&
	       manifest->checkpoints.items->nanoseconds < manifest->whole_from;
}

static const struct manifest_checkpoint *base_of(const struct manifest_checkpoint *checkpoint)
{
	return checkpoint->thread_base ? checkpoint - checkpoint->thread_base : NULL;
}

/* What a thread's id adds to that of `ancestor`, which is one of its chain of bases or NULL. */
static char *thread_beyond(const struct manifest_checkpoint *checkpoint,
			   const struct manifest_checkpoint *ancestor)
{
	const struct manifest_checkpoint *part;
	size_t length = 0;

	for (part = checkpoint; part && part != ancestor; part = base_of(part))
		length += strlen(part->thread);

	char *id = xcalloc(length + 1, 1);

	for (part = checkpoint; part && part != ancestor; part = base_of(part)) {
		const size_t size = strlen(part->thread);

		length -= size;
		memcpy(id + length, part->thread, size);
	}
	return id;
}

char *manifest_thread_of(const struct manifest_checkpoint *checkpoint)
{
	return thread_beyond(checkpoint, NULL);
}

void manifest_drop_checkpoints(struct manifest *manifest)
{
	struct manifest_checkpoint *all = manifest->checkpoints.items;
	const size_t count = manifest->checkpoints.count;
	AUTO_FREE uint32_t *new_index = xcalloc(count + 1, sizeof *new_index);
	VEC(struct manifest_checkpoint) kept = { 0 };

	for (size_t i = 0; i < count; i++) {
		struct manifest_checkpoint checkpoint = all[i];
		const struct manifest_checkpoint *base = base_of(&all[i]);

		if (manifest_has_dropped(manifest, checkpoint.stream))
			continue;
		while (base && manifest_has_dropped(manifest, base->stream))
			base = base_of(base);
		new_index[i] = (uint32_t)kept.count;
		checkpoint.thread = thread_beyond(&all[i], base);
		checkpoint.thread_base = base ? new_index[i] - new_index[base - all] : 0;
		vec_push(&kept, checkpoint);
	}
	for (size_t i = 0; i < count; i++) {
		free(all[i].thread);
		if (i < kept.count)
			all[i] = kept.items[i];
	}
	manifest->checkpoints.count = kept.count;
	vec_free(&kept);
}

/* The text belongs to the document, until it is next printed. */
static const char *print_json(struct json_object *document, int spacing, size_t *length)
{
	const char *text = json_object_to_json_string_length(
		document, spacing | JSON_C_TO_STRING_NOSLASHESCAPE, length);

	if (!text)
		diag_fail("out of memory");
	return text;
}

/* It covers the compact form, so spacing is free to change. The caller frees it. */
static char *checksum_of(struct json_object *document)
{
	size_t length;
	const char *text = print_json(document, JSON_C_TO_STRING_PLAIN, &length);

	return xasprintf("%016" PRIx64, hash_64(text, length, 0));
}

static int write_new_manifest(int trace_fd, const char *text, size_t length)
{
	if (length >= MANIFEST_BYTES_MAX)
		return -EFBIG;

	int fd = openat(trace_fd, TRACE_NEW_MANIFEST, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			TRACE_FILE_MODE);

	if (fd < 0)
		return -errno;

	int error = file_write_at(fd, text, length, 0);

	if (!error)
		error = file_write_at(fd, "\n", 1, length);
	return close(fd) < 0 && !error ? -errno : error;
}

/* Renaming over a file makes ext4 start writing to the disk at once; exchanging does not. */
static int install_new_manifest(int trace_fd)
{
	if (renameat2(trace_fd, TRACE_NEW_MANIFEST, trace_fd, TRACE_MANIFEST, RENAME_EXCHANGE) == 0)
		return 0;
	return renameat(trace_fd, TRACE_NEW_MANIFEST, trace_fd, TRACE_MANIFEST) < 0 ? -errno : 0;
}

int manifest_write(int trace_fd, const struct manifest *manifest)
{
	struct json_object *document = json_object_new_object();

	json_object_object_add(document, TRACE_FORMAT_KEY, json_object_new_int(TRACE_FORMAT));
	manifest_store_in_json(manifest, document);

	AUTO_FREE char *checksum = checksum_of(document);
	size_t length;

	json_object_object_add(document, CHECKSUM_KEY, json_object_new_string(checksum));

	const char *text =
		print_json(document, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED, &length);
	AUTO_FREE char *safe = text_json_made_safe(text);
	int error = write_new_manifest(trace_fd, safe, strlen(safe));

	if (!error)
		error = install_new_manifest(trace_fd);
	unlinkat(trace_fd, TRACE_NEW_MANIFEST, 0);
	json_object_put(document);
	return error;
}

/* A manifest on its way in. Its readers return false, or NULL, once they have failed. */
struct reading {
	const char *path;
	int trace_fd;
	struct failure *failure;
};

static bool fail_damaged(const struct reading *reading, const char *how)
{
	return failure_set(reading->failure, "%s: " TRACE_MANIFEST " is damaged: %s", reading->path,
			   how);
}

static void fail_unreadable(const struct reading *reading, int error)
{
	if (error == -ENOENT && faccessat(reading->trace_fd, TRACE_STREAMS, F_OK, 0) == 0)
		failure_set(reading->failure,
			    "%s: " TRACE_MANIFEST " is missing: it was removed, or the recorder "
			    "stopped before it had recorded anything",
			    reading->path);
	else if (error == -ENOENT)
		failure_set(reading->failure, "%s is not a trace: it has no " TRACE_MANIFEST,
			    reading->path);
	else if (error == -EBADMSG)
		fail_damaged(reading, "it is not a regular file");
	else if (error == -EFBIG)
		fail_damaged(reading, "it is too large");
	else
		failure_set(reading->failure, "%s: cannot read " TRACE_MANIFEST ": %s",
			    reading->path, strerror(-error));
}

/* Returns the length or a negative errno. The caller frees the text. */
static ssize_t read_text(int trace_fd, char **text)
{
	struct stat status;
	AUTO_CLOSE int fd = file_open_regular(trace_fd, TRACE_MANIFEST, &status);

	if (fd < 0)
		return fd;
	if (status.st_size > MANIFEST_BYTES_MAX)
		return -EFBIG;
	*text = xmalloc((size_t)status.st_size);
	return file_read_at(fd, *text, (size_t)status.st_size, 0);
}

/* The caller releases `document`, even after a failure. */
static bool read_document(const struct reading *reading, struct json_object **document)
{
	AUTO_FREE char *text = NULL;
	const ssize_t length = read_text(reading->trace_fd, &text);

	if (length < 0) {
		fail_unreadable(reading, (int)length);
		return false;
	}
	struct json_tokener *parser = json_tokener_new();

	if (!parser)
		diag_fail("out of memory");
	json_tokener_set_flags(parser, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
	*document = json_tokener_parse_ex(parser, text, (int)length);
	const enum json_tokener_error error = json_tokener_get_error(parser);
	const size_t end = json_tokener_get_parse_end(parser);

	json_tokener_free(parser);
	if (error == json_tokener_continue)
		return fail_damaged(reading, "it is cut short");
	if (error != json_tokener_success || end != (size_t)length)
		return failure_set(reading->failure,
				   "%s: " TRACE_MANIFEST " is damaged: it is not JSON at byte %zu",
				   reading->path, end);
	return true;
}

/* This comes before all else, since a newer format may change anything, the checksum too. */
static bool check_format(const struct reading *reading, struct json_object *document)
{
	struct json_object *format;

	if (!json_object_object_get_ex(document, TRACE_FORMAT_KEY, &format))
		return failure_set(reading->failure,
				   "%s is not a trace: its " TRACE_MANIFEST " has no \"%s\"",
				   reading->path, TRACE_FORMAT_KEY);
	if (!json_object_is_type(format, json_type_int) || json_object_get_int64(format) < 1)
		return fail_damaged(reading, "its format is not a number from 1 up");
	if (json_object_get_int64(format) > TRACE_FORMAT)
		return failure_set(reading->failure,
				   "%s has trace format %" PRId64 ", but this calltrace reads only "
				   "up to format %d; use a newer calltrace",
				   reading->path, json_object_get_int64(format), TRACE_FORMAT);
	return true;
}

/* Takes the checksum out of the document. */
static bool check_checksum(const struct reading *reading, struct json_object *document)
{
	struct json_object *member = json_object_object_get(document, CHECKSUM_KEY);

	if (!json_object_is_type(member, json_type_string))
		return fail_damaged(reading, "it has no checksum");
	AUTO_FREE char *stated = xstrdup(json_object_get_string(member));

	json_object_object_del(document, CHECKSUM_KEY);
	AUTO_FREE char *actual = checksum_of(document);

	return !strcmp(stated, actual) || fail_damaged(reading, "its checksum does not match");
}

static bool read_members(const struct reading *reading, struct json_object *document,
			 struct manifest *manifest)
{
	const char *bad = manifest_from_json(document, manifest);

	if (!bad)
		return true;
	manifest_deinit(manifest);
	return failure_set(reading->failure,
			   "%s: " TRACE_MANIFEST " is damaged: \"%s\" is missing or impossible",
			   reading->path, bad);
}

int manifest_open_trace(const char *path, struct manifest *manifest, struct failure *failure)
{
	const struct reading reading = { path, open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC),
					 failure };
	struct json_object *document = NULL;

	*manifest = (struct manifest){ 0 };
	if (reading.trace_fd < 0) {
		if (errno == ENOTDIR)
			failure_set(
				failure,
				"%s is not a trace: a trace is a folder that `calltrace record` "
				"makes",
				path);
		else
			failure_set(failure, "cannot open the trace %s: %s", path, strerror(errno));
		return -1;
	}
	const bool is_read =
		read_document(&reading, &document) && check_format(&reading, document) &&
		check_checksum(&reading, document) && read_members(&reading, document, manifest);

	json_object_put(document);
	if (!is_read)
		close(reading.trace_fd);
	return is_read ? reading.trace_fd : -1;
}

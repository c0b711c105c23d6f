/* The manifest as a file: its format number, its checksum, and replacing it in one step. */
#include "common/trace/manifest.h"

#include "common/base/diag.h"
#include "common/base/file_io.h"
#include "common/base/hash.h"
#include "common/base/macros.h"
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
	free(manifest->directory);
	free(manifest->cpu);
	*manifest = (struct manifest){ 0 };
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
	manifest_add_to_json(manifest, document);

	AUTO_FREE char *checksum = checksum_of(document);
	size_t length;

	json_object_object_add(document, CHECKSUM_KEY, json_object_new_string(checksum));

	const char *text =
		print_json(document, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED, &length);
	int error = write_new_manifest(trace_fd, text, length);

	if (!error)
		error = install_new_manifest(trace_fd);
	unlinkat(trace_fd, TRACE_NEW_MANIFEST, 0);
	json_object_put(document);
	return error;
}

static _Noreturn void fail_damaged(const char *path, const char *how)
{
	diag_fail("%s: " TRACE_MANIFEST " is damaged: %s", path, how);
}

static _Noreturn void fail_unreadable(const char *path, int trace_fd, int error)
{
	if (error == -ENOENT && faccessat(trace_fd, TRACE_STREAMS, F_OK, 0) == 0)
		diag_fail("%s: " TRACE_MANIFEST " is missing: it was removed, or the recorder "
			  "stopped before it had recorded anything",
			  path);
	if (error == -ENOENT)
		diag_fail("%s is not a trace: it has no " TRACE_MANIFEST, path);
	if (error == -EBADMSG)
		fail_damaged(path, "it is not a regular file");
	diag_fail("%s: cannot read " TRACE_MANIFEST ": %s", path, strerror(-error));
}

/* The caller frees the text. */
static char *read_text(const char *path, int trace_fd, size_t *length)
{
	struct stat status;
	AUTO_CLOSE int fd = file_open_regular(trace_fd, TRACE_MANIFEST, &status);

	if (fd < 0)
		fail_unreadable(path, trace_fd, fd);
	if (status.st_size > MANIFEST_BYTES_MAX)
		fail_damaged(path, "it is too large");

	char *text = xmalloc((size_t)status.st_size);
	ssize_t count = file_read_at(fd, text, (size_t)status.st_size, 0);

	if (count < 0)
		fail_unreadable(path, trace_fd, (int)count);
	*length = (size_t)count;
	return text;
}

static struct json_object *read_document(const char *path, int trace_fd)
{
	size_t length;
	AUTO_FREE char *text = read_text(path, trace_fd, &length);
	struct json_tokener *parser = json_tokener_new();

	if (!parser)
		diag_fail("out of memory");
	json_tokener_set_flags(parser, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);

	struct json_object *document = json_tokener_parse_ex(parser, text, (int)length);
	enum json_tokener_error error = json_tokener_get_error(parser);
	size_t end = json_tokener_get_parse_end(parser);

	json_tokener_free(parser);
	if (error == json_tokener_continue)
		fail_damaged(path, "it is cut short");
	if (error != json_tokener_success || end != length)
		diag_fail("%s: " TRACE_MANIFEST " is damaged: it is not JSON at byte %zu", path,
			  end);
	return document;
}

/* This comes before all else, since a newer format may change anything, the checksum too. */
static void check_format(const char *path, struct json_object *document)
{
	struct json_object *format;

	if (!json_object_object_get_ex(document, TRACE_FORMAT_KEY, &format))
		diag_fail("%s is not a trace: its " TRACE_MANIFEST " has no \"" TRACE_FORMAT_KEY
			  "\"",
			  path);
	if (!json_object_is_type(format, json_type_int) || json_object_get_int64(format) < 1)
		fail_damaged(path, "its format is not a number from 1 up");
	if (json_object_get_int64(format) > TRACE_FORMAT)
		diag_fail("%s has trace format %" PRId64 ", but this calltrace reads only up to "
			  "format %d; use a newer calltrace",
			  path, json_object_get_int64(format), TRACE_FORMAT);
}

/* Takes the checksum out of the document. */
static void check_checksum(const char *path, struct json_object *document)
{
	struct json_object *member = json_object_object_get(document, CHECKSUM_KEY);

	if (!json_object_is_type(member, json_type_string))
		fail_damaged(path, "it has no checksum");

	AUTO_FREE char *stated = xstrdup(json_object_get_string(member));

	json_object_object_del(document, CHECKSUM_KEY);

	AUTO_FREE char *actual = checksum_of(document);

	if (strcmp(stated, actual) != 0)
		fail_damaged(path, "its checksum does not match");
}

int manifest_open_trace(const char *path, struct manifest *manifest)
{
	int trace_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (trace_fd < 0 && errno == ENOTDIR)
		diag_fail("%s is not a trace: a trace is a folder that `calltrace record` makes",
			  path);
	if (trace_fd < 0)
		diag_fail("cannot open the trace %s: %s", path, strerror(errno));

	struct json_object *document = read_document(path, trace_fd);

	check_format(path, document);
	check_checksum(path, document);
	*manifest = (struct manifest){ 0 };

	const char *bad = manifest_from_json(document, manifest);

	json_object_put(document);
	if (bad)
		diag_fail("%s: " TRACE_MANIFEST " is damaged: \"%s\" is missing or impossible",
			  path, bad);
	return trace_fd;
}

/* Telling a trace's own files from a user's, and removing only the former. */
#include "common/trace/contents.h"

#include "common/base/alloc.h"
#include "common/base/file_io.h"
#include "common/base/macros.h"
#include "common/trace/file_cache.h"
#include "common/trace/files.h"
#include "common/trace/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
	HEAD_BYTES = 256
};

static bool is_stream_name(const char *name)
{
	return name[strspn(name, "0123456789")] == '\0';
}

static bool is_hash_name(const char *name)
{
	struct file_hash hash;

	return file_hash_parse(name, &hash);
}

/* In order of creation. They are removed in the reverse, so that a folder is recognised at every
 * step between empty and whole. */
static const struct part {
	const char *name;
	bool (*holds)(const char *name); /* for a subfolder: whether a file in it is the trace's */
} parts[] = {
	{ TRACE_STREAMS, is_stream_name }, { TRACE_FILES, is_hash_name }, { TRACE_GITIGNORE, NULL },
	{ TRACE_NEW_FILE, NULL },	   { TRACE_NEW_MANIFEST, NULL },  { TRACE_MANIFEST, NULL },
};

static const struct part *find_part(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (strcmp(parts[i].name, name) == 0)
			return &parts[i];
	return NULL;
}

static unsigned type_at(int folder_fd, const char *name)
{
	struct stat status;

	if (fstatat(folder_fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return DT_UNKNOWN;
	return IFTODT(status.st_mode);
}

static unsigned type_of(DIR *listing, const struct dirent *entry)
{
	return entry->d_type != DT_UNKNOWN ? entry->d_type : type_at(dirfd(listing), entry->d_name);
}

static bool belongs_in(const struct part *subfolder, DIR *listing, const struct dirent *entry)
{
	return type_of(listing, entry) == DT_REG && subfolder->holds(entry->d_name);
}

/* Reads the start of a file as a string. Returns false if that cannot be done. */
static bool read_head(int folder_fd, const char *name, char head[HEAD_BYTES])
{
	struct stat status;
	AUTO_CLOSE int fd = file_open_regular(folder_fd, name, &status);

	memset(head, 0, HEAD_BYTES);
	return fd >= 0 && file_read_at(fd, head, HEAD_BYTES - 1, 0) >= 0;
}

static bool has_own_manifest(int folder_fd)
{
	char head[HEAD_BYTES];

	return read_head(folder_fd, TRACE_MANIFEST, head) &&
	       strstr(head, "\"" TRACE_FORMAT_KEY "\"");
}

/* It is empty if the disk was full. */
static bool has_own_gitignore(int folder_fd)
{
	char head[HEAD_BYTES];

	return read_head(folder_fd, TRACE_GITIGNORE, head) &&
	       (!head[0] || strcmp(head, TRACE_GITIGNORE_TEXT) == 0);
}

static int survey_subfolder(int folder_fd, const struct part *subfolder,
			    struct trace_contents *contents)
{
	AUTO_LISTING DIR *listing = listing_open(folder_fd, subfolder->name);

	for (const struct dirent *entry; listing && (entry = listing_next(listing));) {
		contents->empty = false;
		if (!contents->foreign && !belongs_in(subfolder, listing, entry))
			contents->foreign = xasprintf("%s/%s", subfolder->name, entry->d_name);
	}
	return -errno;
}

static int survey_entry(DIR *listing, const struct dirent *entry, struct trace_contents *contents)
{
	const struct part *part = find_part(entry->d_name);
	bool own = part && type_of(listing, entry) == (part->holds ? DT_DIR : DT_REG);

	if (own && part->holds)
		return survey_subfolder(dirfd(listing), part, contents);
	if (own && strcmp(part->name, TRACE_GITIGNORE) == 0)
		own = has_own_gitignore(dirfd(listing));
	if (!own && !contents->foreign)
		contents->foreign = xstrdup(entry->d_name);
	contents->empty = false;
	return 0;
}

int trace_contents_survey(int folder_fd, struct trace_contents *contents)
{
	AUTO_LISTING DIR *listing = listing_open(folder_fd, ".");

	*contents = (struct trace_contents){ .empty = true };
	for (const struct dirent *entry; listing && (entry = listing_next(listing));) {
		int error = survey_entry(listing, entry, contents);

		if (error)
			return error;
	}
	if (errno)
		return -errno;

	/* Without a manifest to say so, it takes all that a recorder makes first. */
	contents->is_trace =
		has_own_manifest(folder_fd) ||
		(has_own_gitignore(folder_fd) && type_at(folder_fd, TRACE_STREAMS) == DT_DIR &&
		 type_at(folder_fd, TRACE_FILES) == DT_DIR);
	return 0;
}

static int remove_if_present(int folder_fd, const char *name, int flags)
{
	return unlinkat(folder_fd, name, flags) < 0 && errno != ENOENT ? -errno : 0;
}

static int clear_subfolder(const struct file_cache *cache, int folder_fd,
			   const struct part *subfolder)
{
	AUTO_LISTING DIR *listing = listing_open(folder_fd, subfolder->name);

	for (const struct dirent *entry; listing && (entry = listing_next(listing));) {
		int error = belongs_in(subfolder, listing, entry)
				    ? file_cache_unlink(cache, dirfd(listing), entry->d_name)
				    : 0;

		if (error && error != -ENOENT)
			return error;
	}
	return errno == ENOENT ? 0 : -errno;
}

int trace_contents_remove(int folder_fd)
{
	struct file_cache cache;
	int error = 0;

	file_cache_init(&cache);
	/* These go while the marks of a trace are still there. */
	for (size_t i = 0; i < COUNT_OF(parts) && !error; i++)
		if (parts[i].holds)
			error = clear_subfolder(&cache, folder_fd, &parts[i]);
	file_cache_deinit(&cache);
	for (size_t i = COUNT_OF(parts); i-- && !error;)
		error = remove_if_present(folder_fd, parts[i].name,
					  parts[i].holds ? AT_REMOVEDIR : 0);
	return error;
}

int trace_contents_create(int folder_fd)
{
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (parts[i].holds && mkdirat(folder_fd, parts[i].name, TRACE_SUBFOLDER_MODE) < 0 &&
		    errno != EEXIST)
			return -errno;

	AUTO_CLOSE int fd = openat(folder_fd, TRACE_GITIGNORE,
				   O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, TRACE_FILE_MODE);

	if (fd < 0)
		return -errno;
	return file_write_at(fd, TRACE_GITIGNORE_TEXT, strlen(TRACE_GITIGNORE_TEXT), 0);
}

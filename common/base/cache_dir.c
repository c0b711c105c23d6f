/* The user's private cache folder: finding it, and bounding its size. */
#include "common/base/cache_dir.h"

#include "common/base/alloc.h"
#include "common/base/file_io.h"
#include "common/base/macros.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdbool.h>
#include <sys/random.h>
#include <unistd.h>

enum {
	TRIMS_PER_LIMIT = 16,
	FREED_FRACTION = 4,
};

/* The cache's path, which the caller frees, or NULL. The XDG rules ignore relative paths. */
static char *cache_path(void)
{
	const char *chosen = getenv("CALLTRACE_CACHE_DIR");
	const char *caches = getenv("XDG_CACHE_HOME");
	const char *home = getenv("HOME");

	if (chosen && chosen[0])
		return xstrdup(chosen);
	if (caches && caches[0] == '/')
		return xasprintf("%s/calltrace", caches);
	if (home && home[0] == '/')
		return xasprintf("%s/.cache/calltrace", home);
	return NULL;
}

/* Under sudo, HOME may be another user's, who could not remove what root made there. */
static bool make_folder(const char *path)
{
	AUTO_FREE char *copy = xstrdup(path);
	struct stat parent;

	if (stat(dirname(copy), &parent) < 0)
		return false;
	if (parent.st_uid != geteuid() && !(parent.st_mode & S_IWOTH))
		return false;
	return mkdir(path, S_IRWXU) == 0 || errno == EEXIST;
}

/* Goes up one level only: ~/.cache may be made, but not a home that does not exist. */
static bool make_folder_and_parent(const char *path)
{
	AUTO_FREE char *copy = xstrdup(path);

	return make_folder(path) || (make_folder(dirname(copy)) && make_folder(path));
}

/* Returns the descriptor, or closes it and returns -1. */
static int keep_if_own(int fd, mode_t forbidden)
{
	struct stat status;

	if (fd < 0)
		return -1;
	if (fstat(fd, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & forbidden))
		return fd;
	close(fd);
	return -1;
}

static int open_root(void)
{
	AUTO_FREE char *path = cache_path();

	if (!path)
		return -1;

	int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 && errno == ENOENT && make_folder_and_parent(path))
		fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return keep_if_own(fd, S_IWOTH);
}

int cache_dir_open(const char *subfolder)
{
	const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
	AUTO_CLOSE int root = open_root();

	if (root < 0)
		return -1;

	int fd = openat(root, subfolder, flags);

	if (fd < 0 && (mkdirat(root, subfolder, S_IRWXU) == 0 || errno == EEXIST))
		fd = openat(root, subfolder, flags);
	return keep_if_own(fd, S_IRWXG | S_IRWXO);
}

struct cached_file {
	char *name;
	uint64_t size;
	struct timespec used;
};

static int compare_times(struct timespec a, struct timespec b)
{
	if (a.tv_sec != b.tv_sec)
		return a.tv_sec < b.tv_sec ? -1 : 1;
	return (a.tv_nsec > b.tv_nsec) - (a.tv_nsec < b.tv_nsec);
}

static int compare_uses(const void *a, const void *b)
{
	return compare_times(((const struct cached_file *)a)->used,
			     ((const struct cached_file *)b)->used);
}

static struct cached_file describe(const char *name, const struct stat *status)
{
	bool read_last = compare_times(status->st_atim, status->st_ctim) > 0;

	return (struct cached_file){
		.name = xstrdup(name),
		.size = MAX((uint64_t)status->st_size, PAGE_BYTES),
		.used = read_last ? status->st_atim : status->st_ctim,
	};
}

void cache_dir_trim(int subfolder_fd, uint64_t limit)
{
	AUTO_LISTING DIR *listing = listing_open(subfolder_fd, ".");
	VEC(struct cached_file) files = { 0 };
	uint64_t total = 0;

	for (const struct dirent *entry; listing && (entry = listing_next(listing));) {
		struct stat status;

		if (fstatat(subfolder_fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
		    S_ISDIR(status.st_mode))
			continue;
		vec_push(&files, describe(entry->d_name, &status));
		total += vec_last(&files)->size;
	}

	uint64_t goal = total > limit ? limit - limit / FREED_FRACTION : total;

	if (files.items && total > goal)
		qsort(files.items, files.count, sizeof *files.items, compare_uses);
	vec_each(file, &files) {
		/* If the file is gone already, another process is trimming too. */
		if (total > goal && (unlinkat(subfolder_fd, file->name, 0) == 0 || errno == ENOENT))
			total -= file->size;
		free(file->name);
	}
	vec_free(&files);
}

void cache_dir_grew(int subfolder_fd, uint64_t added_bytes, uint64_t limit)
{
	uint64_t chance;

	if (getrandom(&chance, sizeof chance, GRND_NONBLOCK) != sizeof chance)
		chance = 0;
	if (chance % (limit / TRIMS_PER_LIMIT + 1) <= MAX(added_bytes, PAGE_BYTES))
		cache_dir_trim(subfolder_fd, limit);
}

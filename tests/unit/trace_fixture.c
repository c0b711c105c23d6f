/* What the tests of trace folders share: a scratch folder, files, and calls that may exit. */
#include "tests/unit/trace_fixture.h"

#include "common/base/alloc.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	OPEN_FOLDERS_MAX = 16
};

int scratch_enter(void **state)
{
	const char *parent = getenv("TMPDIR");
	AUTO_FREE char *pattern = xasprintf("%s/calltrace-test-XXXXXX", parent ? parent : "/tmp");

	assert_non_null(mkdtemp(pattern));
	*state = realpath(pattern, NULL);

	AUTO_FREE char *cache = xasprintf("%s/cache", (char *)*state);

	umask(S_IWGRP | S_IWOTH);
	return chdir(*state) || setenv("CALLTRACE_CACHE_DIR", cache, true);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status;
	(void)type;
	(void)walk;
	return remove(path);
}

void scratch_remove(const char *path)
{
	assert_int_equal(nftw(path, remove_entry, OPEN_FOLDERS_MAX, FTW_DEPTH | FTW_PHYS), 0);
}

int scratch_leave(void **state)
{
	scratch_remove(*state);
	free(*state);
	return chdir("/");
}

void put_bytes(const char *path, const void *bytes, size_t size)
{
	/* Truncating to nothing first would make ext4 wait for the disk. */
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT, 0644);

	assert_int_equal(write(fd, bytes, size), size);
	assert_int_equal(ftruncate(fd, (off_t)size), 0);
}

void put_text(const char *path, const char *text)
{
	put_bytes(path, text, strlen(text));
}

char *get_bytes(const char *path, size_t *size)
{
	size_t length = (size_t)status_of(path).st_size;
	AUTO_CLOSE int fd = open(path, O_RDONLY);
	char *bytes = xcalloc(length + 1, 1);

	assert_int_equal(read(fd, bytes, length), length);
	if (size)
		*size = length;
	return bytes;
}

void assert_file_holds(const char *path, const char *text)
{
	AUTO_FREE char *content = get_bytes(path, NULL);

	assert_string_equal(content, text);
}

void flip_bit(const char *path, size_t offset)
{
	AUTO_CLOSE int fd = open(path, O_RDWR);
	uint8_t byte = 0;

	assert_int_equal(pread(fd, &byte, 1, (off_t)offset), 1);
	byte ^= 4;
	assert_int_equal(pwrite(fd, &byte, 1, (off_t)offset), 1);
}

bool path_exists(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0;
}

struct stat status_of(const char *path)
{
	struct stat status = { 0 };

	if (lstat(path, &status) < 0)
		fail_msg("%s does not exist", path);
	return status;
}

size_t count_entries(const char *folder)
{
	struct dirent **entries = NULL;
	int count = scandir(folder, &entries, NULL, NULL);

	assert_true(count >= 2);
	for (int i = 0; i < count; i++)
		free(entries[i]);
	free(entries);
	return (size_t)count - 2;
}

uint8_t *noise(size_t size, uint64_t seed)
{
	uint8_t *bytes = xmalloc(size);

	for (size_t i = 0; i < size; i++) {
		seed = seed * 6364136223846793005U + 1442695040888963407U;
		bytes[i] = (uint8_t)(seed >> 56);
	}
	return bytes;
}

/* Skips the leak check, which is slow, and has no meaning for a process that gives up. */
static void exit_at_once(int status, void *unused)
{
	(void)unused;
	fflush(NULL);
	_exit(status);
}

struct outcome run_in_child(int (*function)(const void *argument), const void *argument)
{
	AUTO_CLOSE int out = memfd_create("out", 0);
	AUTO_CLOSE int err = memfd_create("err", 0);
	struct outcome outcome = { 0 };
	int status = 0;

	fflush(NULL);

	pid_t child = fork();

	if (child == 0) {
		dup2(out, STDOUT_FILENO);
		dup2(err, STDERR_FILENO);
		on_exit(exit_at_once, NULL);
		exit(function(argument));
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(pread(out, outcome.out, sizeof outcome.out - 1, 0) >= 0);
	assert_true(pread(err, outcome.err, sizeof outcome.err - 1, 0) >= 0);
	assert_true(WIFEXITED(status));
	outcome.status = WEXITSTATUS(status);
	return outcome;
}

void assert_mentions(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("expected \"%s\" in: %s", part, text);
}

/* Where the cache folder is, when there is none, and how it is bounded. */
#include "common/base/alloc.h"
#include "common/base/cache_dir.h"
#include "common/base/macros.h"
#include "tests/unit/trace_fixture.h"

#include <fcntl.h>
#include <time.h>
#include <unistd.h>

enum {
	NOBODY = 65534
};

static bool cache_opens(void)
{
	AUTO_CLOSE int fd = cache_dir_open("part");

	return fd >= 0;
}

static void point_at(const char *variable, const char *name)
{
	AUTO_FREE char *here = getcwd(NULL, 0);
	AUTO_FREE char *path = xasprintf("%s/%s", here, name);

	setenv(variable, path, true);
}

static void assert_private(const char *path)
{
	assert_int_equal(status_of(path).st_mode & (S_IFMT | ACCESSPERMS), S_IFDIR | 0700);
}

static void the_variables_are_tried_in_order(void **state)
{
	(void)state;
	point_at("HOME", ".");
	point_at("XDG_CACHE_HOME", "xdg");
	assert_true(cache_opens());
	assert_private("cache");
	assert_private("cache/part");
	assert_false(path_exists("xdg"));

	setenv("CALLTRACE_CACHE_DIR", "", true);
	assert_true(cache_opens());
	assert_private("xdg/calltrace/part");
	assert_false(path_exists(".cache"));

	setenv("XDG_CACHE_HOME", "relative", true);
	assert_true(cache_opens());
	assert_private(".cache/calltrace/part");
}

static void without_a_home_there_is_no_cache(void **state)
{
	(void)state;
	unsetenv("CALLTRACE_CACHE_DIR");
	unsetenv("XDG_CACHE_HOME");
	unsetenv("HOME");
	assert_false(cache_opens());
	point_at("HOME", "absent");
	assert_false(cache_opens());
	setenv("CALLTRACE_CACHE_DIR", "/dev/null", true);
	assert_false(cache_opens());
	assert_int_equal(count_entries("."), 0);
}

static void a_folder_open_to_others_is_not_used(void **state)
{
	(void)state;
	assert_true(cache_opens());
	chmod("cache", 0777);
	assert_false(cache_opens());
	chmod("cache", 0755);
	assert_true(cache_opens());
	chmod("cache/part", 0750);
	assert_false(cache_opens());
	rmdir("cache/part");
	mkdir("elsewhere", 0700);
	assert_int_equal(symlink("../elsewhere", "cache/part"), 0);
	assert_false(cache_opens());
}

static void another_users_folder_is_left_alone(void **state)
{
	(void)state;
	mkdir("cache", 0700);
	if (geteuid() != 0 || chown("cache", NOBODY, NOBODY) < 0)
		skip();
	assert_false(cache_opens());
	unsetenv("CALLTRACE_CACHE_DIR");
	unsetenv("XDG_CACHE_HOME");
	point_at("HOME", "cache");
	assert_false(cache_opens());
	assert_int_equal(count_entries("cache"), 0);
}

/* The time is one to come, since a file's ctime counts as a use. */
static void put_used(int folder, const char *name, size_t pages, int hour)
{
	const struct timespec times[] = { { time(NULL) + hour * 3600, 0 }, { 0, UTIME_OMIT } };
	AUTO_CLOSE int fd = openat(folder, name, O_WRONLY | O_CREAT, 0600);

	assert_int_equal(ftruncate(fd, (off_t)(pages * PAGE_BYTES)), 0);
	assert_int_equal(futimens(fd, times), 0);
}

static void trimming_drops_the_least_recently_used(void **state)
{
	(void)state;
	AUTO_CLOSE int fd = cache_dir_open("part");

	put_used(fd, "third", 3, 3);
	put_used(fd, "first", 0, 1);
	put_used(fd, "fourth", 3, 4);
	put_used(fd, "second", 2, 2);
	cache_dir_trim(fd, 9 * PAGE_BYTES);
	assert_int_equal(count_entries("cache/part"), 4);
	cache_dir_grew(fd, PAGE_BYTES, 8 * PAGE_BYTES);
	assert_int_equal(count_entries("cache/part"), 2);
	assert_true(path_exists("cache/part/third") && path_exists("cache/part/fourth"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(the_variables_are_tried_in_order),
		scratch_test(without_a_home_there_is_no_cache),
		scratch_test(a_folder_open_to_others_is_not_used),
		scratch_test(another_users_folder_is_left_alone),
		scratch_test(trimming_drops_the_least_recently_used),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

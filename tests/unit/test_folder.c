/* Making a trace folder keeps the trace before it, and never loses what is not a trace. */
#include "common/base/alloc.h"
#include "common/base/macros.h"
#include "common/trace/folder.h"
#include "common/trace/manifest.h"
#include "tests/unit/trace_fixture.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	RECORDERS = 4
};

static int check(const void *path)
{
	trace_folder_check(path);
	return 0;
}

static int create(const void *path)
{
	return trace_folder_create(path) < 0;
}

/* Makes a trace whose one stream holds the word. */
static void record(const char *path, const char *word)
{
	trace_folder_check(path);

	AUTO_CLOSE int trace = trace_folder_create(path);
	AUTO_FREE char *stream = xasprintf("/proc/self/fd/%d/streams/0", trace);
	AUTO_FREE char *file = xasprintf("/proc/self/fd/%d/files/%032d", trace, word[0]);

	assert_int_equal(manifest_write(trace, &(struct manifest){ 0 }), 0);
	put_text(stream, word);
	put_text(file, word);
}

static void assert_refused(const char *path, const char *cause)
{
	const struct outcome outcomes[] = { run_in_child(check, path), run_in_child(create, path) };

	for (size_t i = 0; i < COUNT_OF(outcomes); i++) {
		assert_int_equal(outcomes[i].status, 2);
		assert_mentions(outcomes[i].err, cause);
	}
}

static void the_last_two_traces_are_kept(void **state)
{
	(void)state;
	setenv("CALLTRACE_CACHE_DIR", "/dev/null", true);
	trace_folder_check("t");
	assert_int_equal(count_entries("."), 0);
	record("t", "first");
	assert_int_equal(status_of("t").st_mode & ACCESSPERMS, 0700);
	assert_file_holds("t/.gitignore", "*\n");
	record("t//", "second");
	trace_folder_check("t");
	assert_file_holds("t.old/streams/0", "first");
	record("./t/.", "third");
	assert_file_holds("t.old/streams/0", "second");
	assert_file_holds("t/streams/0", "third");
	assert_int_equal(count_entries("t/files"), 1);
	assert_int_equal(count_entries("t.old/files"), 1);
	assert_int_equal(count_entries("."), 2);
}

static void an_empty_folder_is_used_where_it_is(void **state)
{
	(void)state;
	mkdir("t", 0755);
	put_text("t.old", "notes");
	assert_int_equal(chdir("t"), 0);
	record(".", "first");
	assert_int_equal(status_of(".").st_mode & ACCESSPERMS, 0700);
	assert_refused(".", "current folder");
	assert_refused("../t", "current folder");
	assert_file_holds("streams/0", "first");
	assert_file_holds("../t.old", "notes");
}

static void what_is_no_trace_is_not_replaced(void **state)
{
	(void)state;
	static const struct {
		const char *path, *text;
	} cases[] = {
		{ "t/thesis", "years of work" },
		{ "t/.hidden", "" },
		{ "t/manifest.json", "{\"name\":\"a web app\"}" },
		{ "t/.gitignore", "*\n" },
		{ "t/files", "a list" },
	};

	put_text("plain", "text");
	assert_refused("plain", "plain is not a folder");
	assert_refused("plain/t", "plain");
	assert_refused("absent/t", "No such file");
	assert_refused("", "empty");
	mkdir("t", 0755);
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		put_text(cases[i].path, cases[i].text);
		assert_refused("t", "t is neither a trace nor empty");
		assert_file_holds(cases[i].path, cases[i].text);
		unlink(cases[i].path);
	}
	assert_int_equal(status_of("t").st_mode & ACCESSPERMS, 0755);
}

static void the_old_name_gets_the_same_care(void **state)
{
	(void)state;
	record("t", "first");
	record("kept", "precious");
	put_text("t.old", "notes");
	assert_refused("t", "t.old is not a folder");
	unlink("t.old");
	assert_int_equal(symlink("kept", "t.old"), 0);
	assert_refused("t", "t.old is not a folder");
	unlink("t.old");
	mkdir("t.old", 0755);
	put_text("t.old/thesis", "years of work");
	assert_refused("t", "t.old is neither a trace nor empty");
	unlink("t.old/thesis");
	record("t", "second");
	assert_file_holds("t.old/streams/0", "first");
	assert_file_holds("kept/streams/0", "precious");
}

static void a_users_file_in_a_trace_is_never_removed(void **state)
{
	(void)state;
	static const char *const names[] = { "tree.json", "streams/0.txt", "files/notes",
					     ".gitignore" };

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		AUTO_FREE char *path = xasprintf("t/%s", names[i]);
		AUTO_FREE char *moved = xasprintf("t.old/%s", names[i]);

		record("t", "first");
		put_text(path, "mine");
		record("t", "second");
		assert_refused("t", moved);
		assert_file_holds(moved, "mine");
		assert_file_holds("t.old/streams/0", "first");
		assert_file_holds("t/streams/0", "second");
		unlink(moved);
	}
}

static void links_inside_an_old_trace_are_not_followed(void **state)
{
	(void)state;
	record("t", "first");
	record("t", "second");
	assert_int_equal(rename("t.old/streams", "saved"), 0);
	assert_int_equal(symlink("../saved", "t.old/streams"), 0);
	assert_refused("t", "t.old/streams is no part");
	assert_file_holds("saved/0", "first");
}

static void a_link_to_the_folder_is_followed(void **state)
{
	(void)state;
	assert_int_equal(symlink("large-disk", "t"), 0);
	assert_refused("t", "leads to no folder");
	mkdir("large-disk", 0755);
	record("t", "first");
	record("t/", "second");
	assert_true(S_ISLNK(status_of("t").st_mode));
	assert_file_holds("large-disk/streams/0", "second");
	assert_file_holds("large-disk.old/streams/0", "first");
}

static void unfinished_and_damaged_traces_are_replaced(void **state)
{
	(void)state;
	mkdir("t", 0700);
	mkdir("t/streams", 0755);
	close(trace_folder_create("t"));
	put_text("t/manifest.new", "{");
	put_text("t/file.new", "half");
	record("t", "first");
	assert_file_holds("t.old/file.new", "half");
	put_text("t/manifest.json", "damaged");
	record("t", "second");
	record("t", "third");
	assert_file_holds("t.old/streams/0", "second");
	assert_int_equal(count_entries("t.old"), 4);
}

static void a_trace_that_is_being_written_is_left_alone(void **state)
{
	(void)state;
	int writing = trace_folder_create("t");
	AUTO_CLOSE int reading = open("t", O_RDONLY);

	assert_true(trace_folder_in_use(reading));
	assert_refused("t", "still recording in t;");
	assert_int_equal(rename("t", "t.old"), 0);
	record("t", "first");
	assert_refused("t", "still recording in t.old");
	close(writing);
	assert_false(trace_folder_in_use(reading));
	record("t", "second");
}

/* Closes `report` when it has its answer. A winner holds the folder until it is released. */
static _Noreturn void compete(const int report[2], const int release[2])
{
	char byte;

	close(release[1]);
	dup2(report[1], STDERR_FILENO);
	close(report[1]);
	trace_folder_create("t");
	close(STDERR_FILENO);
	_exit((int)read(release[0], &byte, 1));
}

static void of_recorders_that_start_together_one_wins(void **state)
{
	(void)state;
	int report[2];
	int release[2];
	int winners = 0;

	record("t", "first");
	assert_int_equal(pipe(report), 0);
	assert_int_equal(pipe(release), 0);
	fflush(NULL);
	for (int i = 0; i < RECORDERS; i++)
		if (fork() == 0)
			compete(report, release);
	close(report[1]);
	for (char text[256]; read(report[0], text, sizeof text) > 0;)
		continue;
	close(release[1]);
	for (int status; wait(&status) > 0;)
		winners += status == 0;
	assert_int_equal(winners, 1);
	assert_file_holds("t.old/streams/0", "first");
	close(report[0]);
	close(release[0]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(the_last_two_traces_are_kept),
		scratch_test(an_empty_folder_is_used_where_it_is),
		scratch_test(what_is_no_trace_is_not_replaced),
		scratch_test(the_old_name_gets_the_same_care),
		scratch_test(a_users_file_in_a_trace_is_never_removed),
		scratch_test(links_inside_an_old_trace_are_not_followed),
		scratch_test(a_link_to_the_folder_is_followed),
		scratch_test(unfinished_and_damaged_traces_are_replaced),
		scratch_test(a_trace_that_is_being_written_is_left_alone),
		scratch_test(of_recorders_that_start_together_one_wins),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

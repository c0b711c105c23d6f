/* Stored files hold what was mapped, whatever happens to the original or to the cache. */
#include "common/base/alloc.h"
#include "common/base/file_io.h"
#include "common/base/macros.h"
#include "common/trace/file_source.h"
#include "common/trace/files.h"
#include "common/trace/folder.h"
#include "tests/unit/trace_fixture.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xxhash.h>

enum {
	PROGRAM_BYTES = 300000,
	LARGE_BYTES = SMALL_FILE_MAX + 3 * PAGE_BYTES + 10,
	RECORDERS = 4
};

static void put_program(size_t size)
{
	AUTO_FREE uint8_t *bytes = noise(size, 1);

	memcpy(bytes, ELFMAG, SELFMAG);
	put_bytes("program", bytes, size);
}

/* Waits until the cache will trust the program's timestamps. */
static void settle(void)
{
	AUTO_CLOSE int fd = open("program", O_RDONLY);
	struct file_source source = { 0 };

	for (int tries = 0; tries < 1000 && !source.settled; tries++) {
		usleep(10000);
		assert_int_equal(file_source_examine(&source, fd, 0, PAGE_BYTES), 0);
	}
	assert_true(source.settled);
}

static void put_settled_program(void)
{
	put_program(PROGRAM_BYTES);
	settle();
}

/* Stores a range, and checks that the stored file shows what a mapping of it would. */
static const struct stored_file *add(struct file_store *store, const char *path, uint64_t offset,
				     uint64_t length)
{
	size_t size;
	AUTO_FREE char *content = get_bytes(path, &size);
	AUTO_CLOSE int fd = open(path, O_RDONLY);
	uint64_t stored_offset = 1;
	const struct stored_file *file = file_store_add(store, fd, offset, length, &stored_offset);
	size_t shown = offset < size ? MIN(ALIGN_UP(length, PAGE_BYTES), size - offset) : 0;
	XXH128_canonical_t hash;

	assert_non_null(file);
	XXH128_canonicalFromHash(&hash, XXH3_128bits(file->bytes, file->size));
	assert_memory_equal(file->hash.bytes, hash.digest, sizeof hash.digest);
	assert_int_equal(lseek(fd, 0, SEEK_CUR), 0);
	if (shown) {
		assert_true(stored_offset + shown <= file->size);
		assert_memory_equal(file->bytes + stored_offset, content + offset, shown);
	}
	return file;
}

struct stored_path {
	char text[128];
	struct file_hash hash;
};

/* Makes a trace that holds all of the program. */
static struct stored_path record(const char *folder)
{
	AUTO_CLOSE int trace = trace_folder_create(folder);
	struct file_store *store = file_store_open(trace);
	struct stored_path path = { .hash = add(store, "program", 0, PROGRAM_BYTES)->hash };
	AUTO_FREE char *name = file_store_name(path.hash);

	snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
	file_store_close(store);
	assert_int_equal(count_entries(folder), 3);
	return path;
}

static struct stat record_and_stat(const char *folder)
{
	struct stored_path path = record(folder);

	return status_of(path.text);
}

/* 0 if a reader finds the file sound, else the errno. */
static int read_back(const char *folder, struct file_hash hash)
{
	AUTO_CLOSE int trace = open(folder, O_RDONLY);
	struct file_store *store = file_store_open(trace);
	int error = file_store_get(store, hash) ? 0 : errno;

	file_store_close(store);
	return error;
}

static void a_trace_outlives_the_original_and_the_cache(void **state)
{
	(void)state;
	put_settled_program();

	struct stored_path path = record("one");

	assert_int_equal(status_of("program").st_nlink, 1);
	put_text("program", "gone");
	scratch_remove("cache");
	assert_int_equal(read_back("one", path.hash), 0);
	assert_false(path_exists("cache"));
}

static void traces_share_one_private_copy(void **state)
{
	(void)state;
	put_settled_program();

	ino_t copy = record_and_stat("one").st_ino;

	assert_int_equal(record_and_stat("two").st_ino, copy);
	put_settled_program();
	assert_int_equal(record_and_stat("three").st_ino, copy);
	assert_int_equal(count_entries("cache/mapped-copies"), 1);
}

static uint64_t bytes_read_so_far(void)
{
	AUTO_CLOSE int fd = open("/proc/self/io", O_RDONLY);
	char text[64] = "";

	if (fd < 0)
		skip();
	assert_true(read(fd, text, sizeof text - 1) > 0);
	return strtoull(text + strlen("rchar:"), NULL, 10);
}

static uint64_t bytes_read_to_store(const char *folder)
{
	uint64_t before = bytes_read_so_far();
	AUTO_CLOSE int trace = trace_folder_create(folder);
	AUTO_CLOSE int fd = open("program", O_RDONLY);
	struct file_store *store = file_store_open(trace);
	uint64_t stored_offset;

	for (uint64_t page = 0; page < 4; page++)
		assert_non_null(file_store_add(store, fd, page * PAGE_BYTES, 1, &stored_offset));
	file_store_close(store);
	return bytes_read_so_far() - before;
}

static void an_unchanged_file_is_not_read_again(void **state)
{
	(void)state;
	put_settled_program();
	assert_in_range(bytes_read_to_store("cold"), PROGRAM_BYTES, PROGRAM_BYTES + KIB(32));
	assert_in_range(bytes_read_to_store("warm"), 0, KIB(32));
}

static void a_change_is_seen_though_size_and_mtime_are_kept(void **state)
{
	(void)state;
	put_settled_program();

	struct stat before = status_of("program");
	struct stored_path first = record("one");

	flip_bit("program", PROGRAM_BYTES - 1);
	utimensat(AT_FDCWD, "program", (struct timespec[]){ before.st_atim, before.st_mtim }, 0);
	settle();

	struct stored_path second = record("two");

	assert_memory_not_equal(&second.hash, &first.hash, sizeof first.hash);
}

static void writes_that_leave_no_timestamp_are_seen(void **state)
{
	(void)state;
	AUTO_CLOSE int trace = trace_folder_create("trace");
	AUTO_CLOSE int fd = open("database", O_RDWR | O_CREAT, 0600);
	struct file_store *store = file_store_open(trace);

	assert_int_equal(ftruncate(fd, PAGE_BYTES), 0);

	uint8_t *shared = mmap(NULL, PAGE_BYTES, PROT_WRITE, MAP_SHARED, fd, 0);

	for (uint8_t value = 1; value <= 3; value++) {
		shared[PAGE_BYTES - 1] = value;
		add(store, "database", 0, PAGE_BYTES);
		add(store, "database", 0, PAGE_BYTES);
	}
	assert_int_equal(count_entries("trace/files"), 3);
	assert_int_equal(file_store_count(store), 3);
	assert_int_equal(count_entries("cache/mapped-hashes"), 0);
	assert_int_equal(count_entries("cache/mapped-copies"), 0);
	munmap(shared, PAGE_BYTES);
	file_store_close(store);
}

static void damage_through_one_trace_does_not_reach_the_next(void **state)
{
	(void)state;
	put_settled_program();

	struct stored_path first = record("one");

	flip_bit(first.text, PROGRAM_BYTES / 2);
	assert_int_equal(read_back("one", first.hash), EBADMSG);

	struct stored_path second = record("two");

	assert_int_equal(read_back("two", second.hash), 0);
	assert_int_equal(record_and_stat("three").st_ino, status_of(second.text).st_ino);
}

/* As a power cut would, it leaves the size and the mtime. */
static void damage_in_silence(const char *path)
{
	const struct stat before = status_of(path);

	flip_bit(path, PROGRAM_BYTES / 2);
	do
		utimensat(AT_FDCWD, path, (struct timespec[]){ before.st_atim, before.st_mtim }, 0);
	while (status_of(path).st_ctim.tv_nsec == before.st_ctim.tv_nsec &&
	       status_of(path).st_ctim.tv_sec == before.st_ctim.tv_sec);
}

static void a_copy_that_is_damaged_in_silence_is_replaced(void **state)
{
	static const size_t sizes[] = { PROGRAM_BYTES, LARGE_BYTES };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		put_program(sizes[i]);
		settle();
		record("one");
		record("one");

		struct stored_path damaged = record("one");

		damage_in_silence(damaged.text);
		/* This removes a link to the damaged copy, which must not renew its receipt. */
		assert_int_equal(read_back("one", record("one").hash), 0);
		assert_int_equal(record_and_stat("two").st_ino, status_of(damaged.text).st_ino);
	}
}

/* Hashing a copy again would leave a second receipt. */
static void a_large_copy_is_hashed_only_once(void **state)
{
	(void)state;
	put_program(LARGE_BYTES);
	settle();
	for (int round = 0; round < 8; round++) {
		record(round % 2 ? "one" : "two");
		assert_int_equal(count_entries("cache/mapped-hashes"), 2);
	}
}

static void a_damaged_hash_is_not_believed(void **state)
{
	(void)state;
	put_settled_program();
	record("one");

	AUTO_LISTING DIR *listing = listing_open(AT_FDCWD, "cache/mapped-hashes");
	const char *name = listing_next(listing)->d_name;
	char text[128] = "";

	assert_true(readlinkat(dirfd(listing), name, text, sizeof text - 1) > 0);
	text[0] = text[0] == '0' ? '1' : '0';
	assert_int_equal(unlinkat(dirfd(listing), name, 0), 0);
	assert_int_equal(symlinkat(text, dirfd(listing), name), 0);
	assert_int_equal(read_back("two", record("two").hash), 0);
}

static void the_cache_is_optional(void **state)
{
	(void)state;
	put_settled_program();
	record("one");
	scratch_remove("cache/mapped-copies");
	assert_int_equal(read_back("two", record("two").hash), 0);
	setenv("CALLTRACE_CACHE_DIR", "/dev/null", true);
	assert_int_equal(record_and_stat("three").st_nlink, 1);
}

static void only_large_data_files_are_stored_in_part(void **state)
{
	(void)state;
	AUTO_CLOSE int trace = trace_folder_create("trace");
	AUTO_FREE uint8_t *bytes = noise(LARGE_BYTES, 2);
	struct file_store *store = file_store_open(trace);

	put_program(LARGE_BYTES);
	put_bytes("large", bytes, LARGE_BYTES);
	put_bytes("small", bytes, SMALL_FILE_MAX);
	put_text("empty", "");
	assert_int_equal(add(store, "program", PAGE_BYTES, 1)->size, LARGE_BYTES);
	assert_int_equal(add(store, "small", PAGE_BYTES, 1)->size, SMALL_FILE_MAX);
	assert_int_equal(add(store, "large", PAGE_BYTES, 1)->size, PAGE_BYTES);
	assert_int_equal(add(store, "large", 2 * PAGE_BYTES, 1)->size, PAGE_BYTES);
	assert_int_equal(add(store, "large", SMALL_FILE_MAX, MIB(9))->size,
			 LARGE_BYTES - SMALL_FILE_MAX);
	assert_int_equal(add(store, "large", MIB(9), PAGE_BYTES)->size, 0);
	assert_null(add(store, "empty", 0, PAGE_BYTES)->bytes);
	file_store_close(store);
}

/* A memfd is also on another file system than the trace, where the kernel declines to copy. */
static void holes_stay_holes(void **state)
{
	(void)state;
	AUTO_CLOSE int trace = trace_folder_create("trace");
	AUTO_CLOSE int fd = memfd_create("sparse", 0);
	AUTO_FREE uint8_t *expected = xcalloc(MIB(64), 1);
	struct file_store *store = file_store_open(trace);
	uint64_t stored_offset;

	assert_int_equal(ftruncate(fd, (off_t)(2 * STORED_FILE_MAX)), 0);
	for (size_t at = MIB(1); at < MIB(40); at += MIB(11)) {
		assert_int_equal(pwrite(fd, "x", 1, (off_t)at), 1);
		expected[at] = 'x';
	}

	const struct stored_file *file = file_store_add(store, fd, MIB(2), MIB(32), &stored_offset);
	AUTO_CLOSE int stored = file_store_descriptor(store, file->hash);
	AUTO_CLOSE int copy = open("copy", O_WRONLY | O_CREAT, 0600);

	assert_int_equal(file->size, MIB(32));
	assert_int_equal(memcmp(file->bytes, expected + MIB(2), MIB(32)), 0);
	assert_int_equal(lseek(fd, 0, SEEK_CUR), 0);
	assert_int_equal(lseek(stored, 0, SEEK_END), MIB(32));
	/* Blocks are counted in a copy that is never mapped, since on tmpfs that fills holes. */
	assert_int_equal(file_copy_range(copy, fd, MIB(2), MIB(32)), 0);
	assert_true(status_of("copy").st_blocks * S_BLKSIZE < (off_t)MIB(16));
	assert_null(file_store_add(store, fd, 0, UINT64_MAX, &stored_offset));
	assert_int_equal(errno, EFBIG);
	file_store_close(store);
}

static void put_large(size_t size)
{
	AUTO_FREE uint8_t *bytes = noise(size, 3);

	put_bytes("large", bytes, size);
}

static void overlapping_windows_share_one_copy(void **state)
{
	(void)state;
	AUTO_CLOSE int trace = trace_folder_create("trace");
	struct file_store *store = file_store_open(trace);

	put_large(MIB(4));

	const struct stored_file *narrow = add(store, "large", MIB(1), KIB(256));

	assert_int_equal(narrow->size, KIB(256));
	assert_ptr_equal(add(store, "large", MIB(1) + PAGE_BYTES, PAGE_BYTES), narrow);
	for (uint64_t at = 0; at < MIB(4); at += KIB(128))
		assert_int_equal(add(store, "large", at, KIB(256))->size, MIB(4));
	/* This changes the ctime alone, as a local clone does to a pack. */
	assert_int_equal(link("large", "link"), 0);
	assert_int_equal(add(store, "link", 0, PAGE_BYTES)->size, MIB(4));
	assert_int_equal(count_entries("trace/files"), 2);
	file_store_close(store);
}

static void a_file_that_changes_is_not_stored_whole_again(void **state)
{
	(void)state;
	AUTO_CLOSE int trace = trace_folder_create("trace");
	struct file_store *store = file_store_open(trace);

	put_large(MIB(2));

	AUTO_CLOSE int fd = open("large", O_RDWR);
	uint8_t *shared = mmap(NULL, MIB(2), PROT_WRITE, MAP_SHARED, fd, 0);

	shared[MIB(1)]++; /* the page's later changes leave no timestamp */
	assert_int_equal(add(store, "large", 0, KIB(512))->size, MIB(2));
	for (int round = 0; round < 3; round++) {
		shared[MIB(1)]++;
		assert_int_equal(add(store, "large", MIB(1), KIB(512))->size, KIB(512));
	}
	munmap(shared, MIB(2));
	file_store_close(store);
}

static struct stat record_large(const char *folder)
{
	AUTO_CLOSE int trace = trace_folder_create(folder);
	struct file_store *store = file_store_open(trace);
	AUTO_CLOSE int fd = file_store_descriptor(store, add(store, "large", 0, MIB(2))->hash);
	struct stat status;

	assert_int_equal(fstat(fd, &status), 0);
	assert_int_equal(file_store_count(store), 1);
	file_store_close(store);
	return status;
}

static void a_new_large_file_is_checked_before_its_copy_is_shared(void **state)
{
	(void)state;
	struct file_source source;

	put_large(MIB(2));

	AUTO_CLOSE int fd = open("large", O_RDWR);

	assert_int_equal(file_source_examine(&source, fd, 0, 1), 0);
	if (!source.will_settle)
		skip();

	uint8_t *shared = mmap(NULL, MIB(2), PROT_WRITE, MAP_SHARED, fd, 0);

	shared[MIB(1)]++;

	const ino_t copy = record_large("one").st_ino;

	assert_int_equal(record_large("two").st_ino, copy);
	shared[MIB(1)]++;
	assert_int_not_equal(record_large("three").st_ino, copy);
	munmap(shared, MIB(2));
}

/* Holes but for a byte in the middle and one at the end, which is in a short page. */
static int put_sparse(const char *path, uint64_t size)
{
	const int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);

	assert_int_equal(pwrite(fd, "m", 1, (off_t)size / 2), 1);
	assert_int_equal(pwrite(fd, "e", 1, (off_t)size - 1), 1);
	return fd;
}

static struct stored_path add_whole(struct file_store *store, int fd)
{
	uint64_t stored_offset;
	const struct stored_file *file = file_store_add(store, fd, 0, UINT64_MAX, &stored_offset);

	assert_non_null(file);

	struct stored_path path = { .hash = file->hash };

	snprintf(path.text, sizeof path.text, "trace/files/%s", file_hash_text(file->hash).text);
	return path;
}

static void holes_are_never_read(void **state)
{
	(void)state;
	const uint64_t size = STORED_FILE_MAX - 1, before = bytes_read_so_far();
	AUTO_CLOSE int trace = trace_folder_create("trace");
	AUTO_CLOSE int fd = put_sparse("sparse", size);
	struct file_store *store = file_store_open(trace);
	const struct stored_path path = add_whole(store, fd);

	assert_string_equal(add_whole(store, fd).text, path.text);
	assert_in_range(bytes_read_so_far() - before, 0, MIB(16));
	assert_int_equal(read_back("trace", path.hash), 0);
	assert_in_range(status_of(path.text).st_blocks * S_BLKSIZE, 0, MIB(16));
	/* A hole where the copy has data is a difference too. */
	if (fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, MIB(1), size / 2) == 0)
		assert_string_not_equal(add_whole(store, fd).text, path.text);
	flip_bit(path.text, size / 4);
	assert_int_equal(read_back("trace", path.hash), EBADMSG);
	file_store_close(store);
}

static void a_sparse_file_verifies_wherever_its_holes_are(void **state)
{
	(void)state;
	const uint64_t size = MIB(24) + 5, middle = MIB(12), last = MIB(24);
	AUTO_CLOSE int trace = trace_folder_create("trace");
	AUTO_CLOSE int fd = put_sparse("sparse", size);
	AUTO_FREE char *bytes = get_bytes("sparse", NULL);
	struct file_store *store = file_store_open(trace);
	const struct stored_path path = add_whole(store, fd);
	uint8_t hashed[3 * sizeof size + PAGE_BYTES + 5], *end = hashed;
	struct file_hash expected;

	end = mempcpy(end, &size, sizeof size);
	end = mempcpy(mempcpy(end, &middle, sizeof middle), bytes + middle, PAGE_BYTES);
	memcpy(mempcpy(end, &last, sizeof last), bytes + last, size - last);
	XXH128_canonicalFromHash((void *)&expected, XXH3_128bits(hashed, sizeof hashed));
	memset(expected.bytes + 12, 0, 4);
	assert_memory_equal(&path.hash, &expected, sizeof expected);
	file_store_close(store);

	/* An archive may fill the holes. */
	put_bytes(path.text, bytes, size);
	assert_int_equal(read_back("trace", path.hash), 0);

	/* Format 1 names such a file by all of its bytes. */
	XXH128_canonicalFromHash((void *)&expected, XXH3_128bits(bytes, size));

	AUTO_FREE char *name = file_store_name(expected);

	assert_int_equal(renameat(AT_FDCWD, "sparse", trace, name), 0);
	assert_int_equal(read_back("trace", expected), 0);
}

static bool is_set(void *flag)
{
	return *(bool *)flag;
}

static void only_a_large_file_is_given_up(void **state)
{
	(void)state;
	AUTO_CLOSE int trace = trace_folder_create("trace");
	struct file_store *store = file_store_open(trace);
	bool has_run_out = true;

	put_large(MIB(17));

	AUTO_CLOSE int fd = open("large", O_RDONLY);

	file_store_set_patience(store, &(struct patience){ is_set, &has_run_out });
	assert_int_equal(read_back("trace", add_whole(store, fd).hash), ENOENT);
	assert_int_equal(count_entries("trace/files"), 0);
	assert_false(path_exists("trace/file.new"));
	put_program(PROGRAM_BYTES);
	add(store, "program", 0, PROGRAM_BYTES);
	has_run_out = false;
	assert_int_equal(read_back("trace", add_whole(store, fd).hash), 0);
	file_store_close(store);
}

static void *keep_rewriting(void *stop)
{
	AUTO_CLOSE int fd = open("program", O_WRONLY);

	for (uint32_t round = 0; !atomic_load((atomic_bool *)stop); round++)
		if (ftruncate(fd, PROGRAM_BYTES / 2) < 0 ||
		    pwrite(fd, &round, sizeof round, PROGRAM_BYTES) < 0)
			abort();
	return NULL;
}

static void a_file_that_keeps_changing_is_named_by_what_was_copied(void **state)
{
	(void)state;
	AUTO_CLOSE int trace = trace_folder_create("trace");
	struct file_store *store = file_store_open(trace);
	static atomic_bool stop;
	pthread_t writer;

	put_settled_program();

	AUTO_CLOSE int fd = open("program", O_RDONLY);

	assert_int_equal(pthread_create(&writer, NULL, keep_rewriting, &stop), 0);
	for (int round = 0; round < 100; round++) {
		uint64_t stored_offset;
		const struct stored_file *file = file_store_add(store, fd, 0, 1, &stored_offset);

		assert_non_null(file);
		assert_int_equal(read_back("trace", file->hash), 0);
	}
	atomic_store(&stop, true);
	pthread_join(writer, NULL);
	add(store, "program", 0, PROGRAM_BYTES);
	file_store_close(store);
}

static _Noreturn void record_repeatedly(int number)
{
	AUTO_FREE char *folder = xasprintf("trace%d", number);

	/* Or a failed assertion would go on to the other tests, in this child. */
	setenv("CMOCKA_TEST_ABORT", "1", true);
	for (int round = 0; round < 30; round++) {
		struct file_hash hash = record(folder).hash;
		struct file_hash_text name = file_hash_text(hash);
		AUTO_FREE char *copy = xasprintf("cache/mapped-copies/%s", name.text);

		assert_int_equal(read_back(folder, hash), 0);
		if (round % 2)
			unlink(copy);
	}
	_exit(0);
}

static void recorders_share_the_cache_while_it_is_trimmed(void **state)
{
	(void)state;
	put_settled_program();
	for (int i = 0; i < RECORDERS; i++)
		if (fork() == 0)
			record_repeatedly(i);
	for (int i = 0, status = 1; i < RECORDERS; i++) {
		assert_true(wait(&status) > 0);
		assert_int_equal(status, 0);
	}
}

static void a_reader_tells_missing_from_damaged(void **state)
{
	(void)state;
	put_program(PROGRAM_BYTES);

	struct stored_path path = record("one");

	assert_int_equal(truncate(path.text, 0), 0);
	assert_int_equal(read_back("one", path.hash), EBADMSG);
	assert_int_equal(truncate(path.text, (off_t)STORED_FILE_MAX + 1), 0);
	assert_int_equal(read_back("one", path.hash), EBADMSG);
	unlink(path.text);
	assert_int_equal(read_back("one", path.hash), ENOENT);
	mkfifo(path.text, 0600);
	assert_int_equal(read_back("one", path.hash), EBADMSG);
}

static void hashes_that_begin_alike_are_kept_apart(void **state)
{
	(void)state;
	AUTO_CLOSE int trace = trace_folder_create("trace");
	struct file_store *store = file_store_open(trace);

	put_text("empty", "");

	const struct stored_file *file = add(store, "empty", 0, 1);
	struct file_hash other;

	assert_string_equal(file_hash_text(file->hash).text, "99aa06d3014798d86001c324468d497f");
	assert_true(file_hash_parse("99aa06d3014798d86001c324468d4970", &other));
	assert_ptr_equal(file_store_get(store, file->hash), file);
	assert_null(file_store_get(store, other));
	assert_false(file_hash_parse("99aa06d3014798d86001c324468d497", &other));
	assert_false(file_hash_parse("99aa06d3014798d86001c324468d497f~", &other));
	file_store_close(store);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_trace_outlives_the_original_and_the_cache),
		scratch_test(traces_share_one_private_copy),
		scratch_test(an_unchanged_file_is_not_read_again),
		scratch_test(a_change_is_seen_though_size_and_mtime_are_kept),
		scratch_test(writes_that_leave_no_timestamp_are_seen),
		scratch_test(damage_through_one_trace_does_not_reach_the_next),
		scratch_test(a_copy_that_is_damaged_in_silence_is_replaced),
		scratch_test(a_large_copy_is_hashed_only_once),
		scratch_test(a_damaged_hash_is_not_believed),
		scratch_test(the_cache_is_optional),
		scratch_test(only_large_data_files_are_stored_in_part),
		scratch_test(holes_stay_holes),
		scratch_test(overlapping_windows_share_one_copy),
		scratch_test(a_file_that_changes_is_not_stored_whole_again),
		scratch_test(a_new_large_file_is_checked_before_its_copy_is_shared),
		scratch_test(holes_are_never_read),
		scratch_test(a_sparse_file_verifies_wherever_its_holes_are),
		scratch_test(only_a_large_file_is_given_up),
		scratch_test(a_file_that_keeps_changing_is_named_by_what_was_copied),
		scratch_test(recorders_share_the_cache_while_it_is_trimmed),
		scratch_test(a_reader_tells_missing_from_damaged),
		scratch_test(hashes_that_begin_alike_are_kept_apart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

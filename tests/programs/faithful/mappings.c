/* What a mapping is besides its bytes. Each scenario prints what it sees, so replay must see it
 * too. */
#include "../processes/scenario.h"

#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/syscall.h>

enum {
	TYPE_DROPPABLE = 8,
	MANY = 300,
};

static void see(const volatile char *at, char expected)
{
	printf("%d\n", *at);
	CHECK(*at == expected);
}

static void pass_checkpoints(void)
{
	for (int i = 0; i < 8; i++)
		usleep(10000);
}

static void see_in_child(const char *at, char expected)
{
	const pid_t child = fork();

	if (!child) {
		see(at, expected);
		_exit(0);
	}
	reap(child, 0);
}

static void leave(int number)
{
	_exit(number);
}

static void expect_fault(const volatile char *at, int number)
{
	const pid_t child = fork();

	if (!child) {
		signal(number, leave);
		_exit(*at);
	}
	reap(child, number);
}

/* Page i is filled with the letter 'a' + i. */
static int make_file(int pages)
{
	const int fd = open("data", O_RDWR | O_CREAT | O_TRUNC, 0600);
	char page[PAGE];

	for (int i = 0; i < pages; i++)
		CHECK(write(fd, memset(page, 'a' + i, PAGE), PAGE) == PAGE);
	return fd;
}

static void fork_advice(void)
{
	char *wiped = map(PAGE, READ_WRITE, MAP_PRIVATE, -1);
	char *kept_back = map(PAGE, READ_WRITE, MAP_SHARED, make_file(1));

	*wiped = 1;
	CHECK(!madvise(wiped, PAGE, MADV_WIPEONFORK) && !madvise(kept_back, PAGE, MADV_DONTFORK));
	pass_checkpoints();
	see_in_child(wiped, 0);
	expect_fault(kept_back, SIGSEGV);
	see(wiped, 1);
}

static void droppable(void)
{
	char *page = mmap(NULL, PAGE, READ_WRITE, MAP_ANONYMOUS | TYPE_DROPPABLE, -1, 0);

	if (page == MAP_FAILED) {
		puts("unsupported");
		exit(0);
	}
	*page = 1;
	see_in_child(page, 0);
	pass_checkpoints();
	see_in_child(page, 0);
}

static int descend(int depth)
{
	volatile char frame[1024];

	frame[0] = 1;
	return depth ? descend(depth - 1) + frame[0] : 0;
}

static void split_stack(void)
{
	char secret[3 * PAGE] = "secret";

	CHECK(!mlock(secret + PAGE, 1));
	pass_checkpoints();
	CHECK(descend(2000) == 2000);
}

static void file_behind_page(void)
{
	char *view = map(3 * PAGE, READ_WRITE, MAP_PRIVATE, make_file(2));

	view[0] = 'x';
	pass_checkpoints();
	CHECK(!madvise(view, PAGE, MADV_DONTNEED));
	see(view, 'a');
	expect_fault(view + 2 * PAGE, SIGBUS);
}

static void private_file_changes(void)
{
	const int fd = make_file(2);
	char *view = map(4 * PAGE, READ_WRITE, MAP_PRIVATE, fd);

	view[0] = 'x';
	CHECK(pwrite(fd, "y", 1, 0) == 1 && pwrite(fd, "z", 1, 3 * PAGE) == 1);
	see(view, 'x');
	see(view + 3 * PAGE, 'z');
	pass_checkpoints();
	see_in_child(view, 'x');
	CHECK(!madvise(view, PAGE, MADV_DONTNEED));
	see(view, 'y');
	CHECK(!ftruncate(fd, PAGE + 1));
	see(view + PAGE + 1, 0);
	expect_fault(view + 2 * PAGE, SIGBUS);
}

static void private_file_changed_by_child(void)
{
	static const char zeros[PAGE];
	const int fd = make_file(1);
	const char *view = map(2 * PAGE, PROT_READ, MAP_PRIVATE, fd);
	const pid_t child = fork();

	if (!child)
		_exit(pwrite(fd, zeros, PAGE, 0) != PAGE || pwrite(fd, "n", 1, PAGE) != 1);
	reap(child, 0);
	see(view, 0);
	see(view + PAGE, 'n');
}

static void private_beside_shared(void)
{
	const int fd = make_file(2);
	char *own = map(2 * PAGE, READ_WRITE, MAP_PRIVATE, fd);

	own[PAGE] = 'p';

	char *shared = map(2 * PAGE, READ_WRITE, MAP_SHARED, fd);

	for (char letter = 'q'; letter < 's'; letter++) {
		shared[0] = shared[PAGE] = letter;
		see(own, letter);
		see(own + PAGE, 'p');
		pass_checkpoints();
	}
}

static void joined_pieces(void)
{
	const int fd = make_file(4);

	for (int type = MAP_SHARED; type <= MAP_PRIVATE; type++) {
		const int file = type == MAP_SHARED ? fd : open("/proc/self/exe", O_RDONLY);
		char *view = map(3 * PAGE, PROT_NONE, MAP_PRIVATE, -1), expected;

		for (int i = 0; i < 2; i++)
			mmap(view + i * PAGE, PAGE, PROT_READ, type | MAP_FIXED, file, i * PAGE);
		view = mremap(view, 2 * PAGE, 3 * PAGE, MREMAP_MAYMOVE);
		CHECK(view != MAP_FAILED);
		for (int i = 0; i < 3; i++) {
			CHECK(pread(file, &expected, 1, i * PAGE) == 1);
			see(view + i * PAGE, expected);
		}
	}
}

static void segment_in_pieces(void)
{
	const int id = shmget(IPC_PRIVATE, 5 * PAGE, 0600);
	char *segment = shmat(id, NULL, 0);

	CHECK(!shmctl(id, IPC_RMID, NULL) && !munmap(segment, PAGE));
	CHECK(mmap(segment + 2 * PAGE, PAGE, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
		   -1, 0) != MAP_FAILED);
	segment[2 * PAGE] = 'k';
	CHECK(!shmdt(segment));
	see(segment + 2 * PAGE, 'k');
	expect_fault(segment + PAGE, SIGSEGV);
	expect_fault(segment + 4 * PAGE, SIGSEGV);
}

static void fails_midway(void)
{
	char *pool = memset(map(8 * PAGE, READ_WRITE, MAP_PRIVATE, -1), 1, 8 * PAGE);

	CHECK(!mlock(pool + 5 * PAGE, PAGE) && madvise(pool, 8 * PAGE, MADV_DONTNEED));
	see(pool + 4 * PAGE, 0);
	see(pool + 6 * PAGE, 1);

	close(make_file(1));
	CHECK(!mprotect(pool, PAGE, PROT_NONE));
	CHECK(mmap(pool + PAGE, PAGE, PROT_READ, MAP_SHARED | MAP_FIXED, open("data", O_RDONLY),
		   0) != MAP_FAILED);
	CHECK(mprotect(pool, 2 * PAGE, READ_WRITE) && errno == EACCES);
	pool[0] = 2;
	see(pool, 2);
}

static void lock_all(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct none[2] = { 0 };
	const struct rlimit usual = { 8 << 20, 8 << 20 };
	char *before = map(PAGE, READ_WRITE, MAP_PRIVATE, -1);

	CHECK(!setrlimit(RLIMIT_MEMLOCK, &usual) && !syscall(SYS_capset, &header, none));
	CHECK(!mlockall(MCL_CURRENT | MCL_FUTURE));

	char *after = map(PAGE, READ_WRITE, MAP_PRIVATE, -1);

	CHECK(madvise(before, PAGE, MADV_DONTNEED) && madvise(after, PAGE, MADV_DONTNEED));
	CHECK(mmap(NULL, 16 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED &&
	      errno == EAGAIN);
	CHECK(!munlockall());
	map(16 << 20, PROT_NONE, MAP_PRIVATE, -1);
	CHECK(mlockall(MCL_CURRENT) && errno == ENOMEM && !madvise(before, PAGE, MADV_DONTNEED));
}

/* They fill the address space from the libraries down, through calltrace's region and beyond. */
static void large_reservations(void)
{
	for (int i = 0; i < 4000; i++) {
		char *memory = map(512 << 20, PROT_NONE, MAP_PRIVATE | MAP_NORESERVE, -1);

		CHECK(!mprotect(memory, PAGE, READ_WRITE));
		*memory = 1;
	}
	CHECK(!system("true")); /* which needs another thread's area */
}

static void many_shared(void)
{
	char *pages[MANY];

	for (int i = 0; i < MANY; i++)
		*(pages[i] = map(PAGE, READ_WRITE, MAP_SHARED, -1)) = 1;

	const pid_t child = fork();

	for (int i = 0; !child && i < MANY; i++)
		++*pages[i];
	if (!child)
		_exit(0);
	reap(child, 0);
	for (int i = 0; i < MANY; i++)
		see(pages[i], 2);
}

/* Waits until somebody else has changed the file. */
static void outsider(void)
{
	const int type = strcmp(argument, "private") ? MAP_SHARED : MAP_PRIVATE;
	const volatile char *flag = map(PAGE, READ_WRITE, type, open("flag", O_RDWR));

	puts("mapped");
	while (*flag == '0')
		usleep(1000);
}

int main(int argc, char **argv)
{
	static const struct scenario table[] = {
		SCENARIO(fork_advice),
		SCENARIO(droppable),
		SCENARIO(split_stack),
		SCENARIO(file_behind_page),
		SCENARIO(private_file_changes),
		SCENARIO(private_file_changed_by_child),
		SCENARIO(private_beside_shared),
		SCENARIO(joined_pieces),
		SCENARIO(segment_in_pieces),
		SCENARIO(fails_midway),
		SCENARIO(lock_all),
		SCENARIO(large_reservations),
		SCENARIO(many_shared),
		SCENARIO(outsider),
		{ 0 },
	};

	return scenario_main(table, argv);
}

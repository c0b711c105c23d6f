/* Reads clocks in every way, also into memory that has gone or is protected, and prints the times.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	PAGE = 4096,
	READINGS = 20000, /* more than one log holds */
};

#define CHECK(holds) ((holds) ? (void)0 : (void)(printf("line %d\n", __LINE__), exit(1)))

static long nanoseconds(clockid_t clock, struct timespec *time)
{
	CHECK(!clock_gettime(clock, time));
	return time->tv_sec * 1000000000 + time->tv_nsec;
}

static int faults(void *address)
{
	return syscall(SYS_clock_gettime, CLOCK_MONOTONIC, address) < 0 && errno == EFAULT;
}

static char *known_page(void)
{
	char *page =
		mmap(NULL, 2L * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(!munmap(page + PAGE, PAGE) && !faults(page) && !faults(page));
	return page;
}

static void read_into_bad_memory(void)
{
	char *page = known_page();
	int status;

	CHECK(faults(page + PAGE - 8) && faults(NULL));
	CHECK(!mprotect(page, PAGE, PROT_READ) && faults(page));
	page = known_page();
	CHECK(!munmap(page, PAGE) && faults(page));
	page = known_page();
	CHECK(!madvise(page, PAGE, MADV_DONTFORK) && !faults(page));
	if (!fork())
		_exit(!faults(page));
	CHECK(wait(&status) > 0 && !status);
}

int main(void)
{
	struct timespec times[2];
	struct timeval day;
	time_t seconds[2] = { 0, -1 };
	unsigned long sum = 0;

	read_into_bad_memory();
	for (long i = 0, last = 0; i < READINGS; i++) {
		const long now = nanoseconds(CLOCK_MONOTONIC, &times[i % 2]);

		CHECK(now >= last);
		last = now;
		sum = sum * 31 + (unsigned long)now;
	}
	for (int i = 0; i < 3; i++) {
		const time_t coarse = time(NULL), stored = time(seconds);
		const long before = nanoseconds(CLOCK_REALTIME, times) / 1000;

		CHECK(!gettimeofday(&day, NULL));

		const long micro = day.tv_sec * 1000000 + day.tv_usec;

		CHECK(before <= micro && micro <= nanoseconds(CLOCK_REALTIME, times) / 1000);
		CHECK(coarse <= stored && stored <= day.tv_sec && day.tv_sec - coarse < 60);
		CHECK(seconds[0] == stored && seconds[1] == -1);
		CHECK(syscall(SYS_clock_gettime, 10, times) < 0 && errno == EINVAL);
		printf("%lu %ld %ld\n", sum, micro, nanoseconds(CLOCK_THREAD_CPUTIME_ID, times));
	}
	return 0;
}

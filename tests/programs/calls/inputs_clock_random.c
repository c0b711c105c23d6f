// build: -O1
// Every source of chance sets a loop count, so the tree is right only if the
// replay is given the values that the recording saw.
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>
#define SOURCE(name)                                                                               \
	__attribute__((noipa)) void name(void)                                                     \
	{                                                                                          \
	}                                                                                          \
	static void use_##name(unsigned long value)                                                \
	{                                                                                          \
		unsigned long n = 1 + value % 997;                                                 \
		for (unsigned long i = 0; i < n; i++)                                              \
			name();                                                                    \
		printf("calls %s %lu\n", #name, n);                                                \
	}
SOURCE(by_clock);
SOURCE(by_timeofday);
SOURCE(by_tsc);
SOURCE(by_getrandom);
SOURCE(by_urandom);
SOURCE(by_pid);
SOURCE(by_auxv);
SOURCE(by_cpu);

int main(void)
{
	struct timespec now;
	struct timeval day;
	unsigned long bits;

	clock_gettime(CLOCK_MONOTONIC, &now);
	use_by_clock(now.tv_nsec);
	gettimeofday(&day, NULL);
	use_by_timeofday(day.tv_usec);
	use_by_tsc(__rdtsc());
	if (getrandom(&bits, sizeof bits, 0) != sizeof bits)
		return 1;
	use_by_getrandom(bits);
	if (read(open("/dev/urandom", O_RDONLY), &bits, sizeof bits) != sizeof bits)
		return 1;
	use_by_urandom(bits);
	use_by_pid(getpid());
	use_by_auxv(*(unsigned long *)getauxval(AT_RANDOM));
	use_by_cpu(sched_getcpu());
	return 0;
}

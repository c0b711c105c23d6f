/* The program of tests/fixtures. It has no C library, so that its trace is a few kilobytes.
 * gcc -O0 -static -nostdlib -fno-stack-protector -Wl,-z,noseparate-code,-e,start */
#include <sys/syscall.h>

enum {
	ROUNDS = 3,
	SPINS = 3000000,
};

static long kernel(long number, long first, const void *second, long third)
{
	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(first), "S"(second), "d"(third)
			 : "rcx", "r11", "memory");
	return number;
}

static void spin(void)
{
	for (volatile int i = 0; i < SPINS; i++)
		continue;
}

static void echo(void)
{
	char letter;

	kernel(SYS_write, 1, &letter, kernel(SYS_read, 0, &letter, 1));
}

void start(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		spin();
		echo();
	}
	kernel(SYS_exit_group, 0, 0, 0);
}

/* Inlined calls that do not simply begin and return. */
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define INLINED static inline __attribute__((always_inline))
#define REAL __attribute__((noinline))

volatile int seen, rounds = 200;
int *volatile nowhere;
jmp_buf back;

REAL int report(int value)
{
	return seen = value;
}

INLINED int split(void)
{
	int child = fork() + seen * 0; // <fork>

	report(child); // <after>
	return child;
}

REAL void forks(void)
{
	if (!split())
		_exit(0);
	wait(NULL);
}

INLINED void leave(void)
{
	if (seen >= 0)
		longjmp(back, 1);
}

REAL void leaves(void)
{
	leave();
	report(0);
}

INLINED long own_pid(void)
{
	long result;

	__asm__ volatile("syscall" : "=a"(result) : "a"(SYS_getpid) : "rcx", "r11");
	return result;
}

REAL int asks(void)
{
	return report(own_pid() > 0) + seen;
}

INLINED void once(void)
{
	report(1);
	seen = 1;
}

REAL void other(int value)
{
	seen = value;
}

/* Far more calls than the store keeps in one piece come while `once` may still go on. */
REAL void runs_long(void)
{
	once();
	for (int i = 0; i < rounds; i++) {
		report(i);
		other(i);
	}
}

INLINED void turn(void)
{
	if (report(seen + 1) == 4)
		longjmp(back, 1);
}

REAL void endless(void)
{
	seen = 0;
	for (;;)
		turn();
}

INLINED int fetch(void)
{
	return *(volatile int *)nowhere; // <fault>
}

INLINED int fetch_twice(void)
{
	return fetch() * seen; // <middle>
}

REAL int crashes(void)
{
	return fetch_twice() + seen; // <outer>
}

int main(void)
{
	forks();
	if (!setjmp(back))
		leaves();
	asks();
	runs_long();
	if (!setjmp(back))
		endless();
	return crashes() + seen;
}

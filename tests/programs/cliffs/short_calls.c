/* Runs the functions of short_calls.S: plainly, with "faults", under a "timer", or with a "thread"
 * that rewrites a return address. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <ucontext.h>

extern long (*const shapes[])(long n, long *word);
extern volatile struct {
	long *volatile slot;
	long address;
} diversion;
long count_diversions(volatile long *is_done);

static long words[2] = { 5 };
static volatile long is_done;

/* Mends the pointer, and makes the function return further on. */
static void on_fault(int signal, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

	(void)signal, (void)info;
	registers[REG_RSI] = (greg_t)words;
	*(long *)registers[REG_RSP] += 4;
}

static void on_timer(int signal)
{
	(void)signal;
}

static void *divert(void *unused)
{
	for (int i = 0; i < 60; i += !!diversion.slot) {
		if (diversion.slot)
			*diversion.slot = diversion.address;
		for (volatile int wait = 0; wait < 300000 + 997 * i; wait++)
			continue;
	}
	is_done = 1;
	return unused;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	const long rounds = strcmp(mode, "timer") ? 20000 : 400000;
	pthread_t thread;

	if (!strcmp(mode, "thread")) {
		pthread_create(&thread, NULL, divert, NULL);
		return printf("%ld\n", count_diversions(&is_done)) < 0;
	}
	sigaction(SIGSEGV, &(struct sigaction){ .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO },
		  NULL);
	signal(SIGALRM, on_timer);
	if (!strcmp(mode, "timer"))
		setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 500 }, { 0, 500 } }, NULL);
	for (int i = 0; shapes[i]; i++) {
		unsigned long sum = 0;

		for (long n = 0; n < rounds; n++)
			sum = sum * 3 +
			      shapes[i](n, !strcmp(mode, "faults") && n % 4000 == 2 ? NULL : words);
		printf("%d %lx\n", i, sum);
	}
}

/* Threads, or children that share memory, which all wake together and then block again. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	GATES = 2,
	MEMBERS_MAX = 4096
};

/* A gate opens when its pipe is closed. */
static int gates[GATES][2], arrivals[2];
static atomic_int *passes;

static void *pass_gates(void *unused)
{
	char byte = 0;

	for (int gate = 0; gate < GATES; gate++) {
		if (write(arrivals[1], &byte, 1) != 1 || read(gates[gate][0], &byte, 1) != 0)
			abort();
		++*passes;
	}
	return unused;
}

static void start_child(void)
{
	const pid_t child = fork();

	if (child < 0)
		abort();
	if (child)
		return;
	for (int gate = 0; gate < GATES; gate++)
		close(gates[gate][1]);
	pass_gates(NULL);
	_exit(0);
}

static void open_gates(long members)
{
	char byte;

	for (int gate = 0; gate < GATES; gate++) {
		for (long i = 0; i < members; i++)
			if (read(arrivals[0], &byte, 1) != 1)
				abort();
		close(gates[gate][1]);
	}
}

int main(int argc, char **argv)
{
	static pthread_t threads[MEMBERS_MAX];
	const long members = argc == 3 ? strtol(argv[2], NULL, 10) : 0;

	if (members < 1 || members > MEMBERS_MAX) {
		fputs("usage: crowd threads|children COUNT\n", stderr);
		return EXIT_FAILURE;
	}

	const int has_threads = strcmp(argv[1], "threads") == 0;

	passes = mmap(NULL, sizeof *passes, PROT_READ | PROT_WRITE,
		      MAP_ANONYMOUS | (has_threads ? MAP_PRIVATE : MAP_SHARED), -1, 0);
	if (passes == MAP_FAILED || pipe(arrivals) || pipe(gates[0]) || pipe(gates[1]))
		abort();
	for (long i = 0; i < members; i++)
		if (!has_threads)
			start_child();
		else if (pthread_create(&threads[i], NULL, pass_gates, NULL))
			abort();
	open_gates(members);
	for (long i = 0; i < members; i++)
		if (has_threads)
			pthread_join(threads[i], NULL);
		else
			wait(NULL);
	printf("%d\n", *passes);
	return EXIT_SUCCESS;
}

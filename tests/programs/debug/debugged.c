/* Things to do under a debugger. The first argument picks one. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

long total, cells[10], handled;
char input[8];
__thread long mine = 5;
static int pipe_ends[2];

long add(long amount)
{
	total += amount; /* <add> */
	return total;
}

char *greet(const char *name)
{
	char *text = malloc(64);

	sprintf(text, "hello %s", name);
	return text;
}

double halve(double number)
{
	return number / 2;
}

long own_number(void)
{
	return mine;
}

void forever(void)
{
	(void)!write(STDOUT_FILENO, "looping\n", 8);
	for (;;)
		total++;
}

static void count(void)
{
	for (long i = 0; i < 10; i++)
		cells[i] = add(i + 1); /* <loop> */
	printf("total %ld\n", total);  /* <counted> */
	(void)!read(STDIN_FILENO, input, sizeof input - 1);
	halve(3); /* <read> */
}

static void *work(void *number)
{
	mine = (long)number;
	add(mine); /* <work> */
	(void)!write(pipe_ends[1], "x", 1);
	return NULL;
}

static void threads(void)
{
	pthread_t thread;
	char byte;

	(void)!pipe(pipe_ends);
	mine = 6;
	pthread_create(&thread, NULL, work, (void *)70); /* <create> */
	(void)!read(pipe_ends[0], &byte, 1);
	pthread_join(thread, NULL);
	add(1); /* <joined> */
}

static void on_signal(int number)
{
	handled += number;
}

static void signals(void)
{
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);			   /* <raise> */
	*(volatile long *)total = handled; /* <crash> */
}

static void libraries(void)
{
	for (int round = 1; round <= 2; round++) {
		void *library = dlopen("./libplugin.so", RTLD_NOW);

		((long (*)(long))dlsym(library, "plug"))(round);
		dlclose(library);
	}
	add(0); /* <unloaded> */
}

static void processes(void)
{
	if (!fork()) {
		add(40); /* <child> */
		_exit(0);
	}
	wait(NULL);
	execl("./other", "other", "count", NULL);
}

static void vectors(void)
{
	static const long lanes[4] = { 11, 22, 33, 44 };

	__asm__ volatile("vmovdqu %0, %%ymm9\n fld1" : : "m"(lanes));
	__asm__ volatile("fstp %st(0)"); /* <loaded> */
}

static void spin(void)
{
	add(1);
	(void)!write(STDOUT_FILENO, "spinning\n", 9);
	for (volatile long i = 0; i < 300000000; i++)
		continue;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = { { "count", count },
		      { "threads", threads },
		      { "signals", signals },
		      { "libraries", libraries },
		      { "processes", processes },
		      { "vectors", vectors },
		      { "spin", spin } };

	for (size_t i = 0; argc > 1 && i < sizeof modes / sizeof *modes; i++)
		if (strcmp(argv[1], modes[i].name) == 0)
			modes[i].run();
	return 0;
}

/* Parts in the way that its first argument names, at a point that its second chooses. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int chosen;

static void usual(void)
{
}

static void rare(void)
{
}

static int twice(int number)
{
	return 2 * number;
}

static void handle(int item)
{
	if (twice(item) == 2 * chosen) /* the choice */
		rare();
	else
		usual();
}

static void *handle_all(void *unused)
{
	for (int item = 0; item < 1000; item++)
		handle(item);
	return unused;
}

static int compare(const void *a, const void *b)
{
	handle(*(const int *)a);
	handle(*(const int *)b);
	return *(const int *)a - *(const int *)b;
}

static void in_callback(void)
{
	int items[] = { 900, 3, 800, 1, 700, 2, 5, 4 };

	qsort(items, sizeof items / sizeof *items, sizeof *items, compare);
}

static void in_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, handle_all, NULL);
	pthread_join(thread, NULL);
}

static void in_child(void)
{
	if (fork() == 0) {
		handle_all(NULL);
		_exit(0);
	}
	wait(NULL);
}

static void loop(void)
{
	for (int turn = 0; turn < chosen; turn++) /* the loop */
		twice(turn);
}

int main(int argc, char **argv)
{
	const char *way = argv[argc - 2];

	chosen = (int)strtol(argv[argc - 1], NULL, 10);
	if (strcmp(way, "plain") == 0)
		handle_all(NULL);
	else if (strcmp(way, "callback") == 0)
		in_callback();
	else if (strcmp(way, "thread") == 0)
		in_thread();
	else if (strcmp(way, "child") == 0)
		in_child();
	else if (strcmp(way, "loop") == 0)
		loop();
	else if (strcmp(way, "open") == 0)
		return open("present", O_RDONLY) < 0;
	else if (strcmp(way, "output") == 0)
		printf("%d\n", twice(chosen));
	else if (strcmp(way, "status") == 0)
		return twice(chosen);
	return 0;
}

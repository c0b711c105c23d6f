/* Takes another way at one item of very many, after a long call. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int odd_item;

static void usual(void)
{
}

static void rare(void)
{
}

static int grind(int rounds)
{
	int done = 0;

	while (done < rounds) {
		usual();
		done++;
	}
	return done;
}

static void handle(int item)
{
	if (item == 700000)
		grind(500000);
	if (item == odd_item)
		rare();
	else
		usual();
}

static int handle_all(int count)
{
	for (int item = 1; item <= count; item++)
		handle(item);
	return count;
}

static void *work(void *unused)
{
	handle_all(750000);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	odd_item = atoi(argv[argc - 1]);
	grind(200000);
	if (!strcmp(argv[1], "thread")) {
		pthread_create(&thread, NULL, work, NULL);
		return pthread_join(thread, NULL);
	}
	if (!strcmp(argv[1], "child") && fork())
		return wait(NULL) < 0;
	return work(NULL) != NULL;
}

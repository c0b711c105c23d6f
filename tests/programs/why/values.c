/* Each mode goes wrong by a value from another kind of origin. Tests find lines by their marks. */
#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noipa))

struct box {
	long count;
	long *total;
	const char *label;
	void (*notify)(void);
};

struct box first, second;
char **words;

APART void clear(struct box *box)
{
	box->total = NULL; // <clear>
}

APART void copy(struct box *to, const struct box *from)
{
	*to = *from; // <copy>
}

APART long total_of(const struct box *box)
{
	return *box->total; // <crash>
}

APART long scaled(long count, long factor)
{
	return count * factor + 1; // <scale>
}

APART long share(long whole, long parts)
{
	return whole / parts; // <divide>
}

APART int show(const struct box *box)
{
	return printf("count %ld\n", box->count) < 0; // <show>
}

APART int initial(const char *text)
{
	return *text; // <initial>
}

APART int null(void)
{
	first.total = &first.count;
	clear(&first);
	copy(&second, &first);
	return (int)total_of(&second);
}

APART int environment(void)
{
	const long other = atol(getenv("OTHER"));

	first.count = scaled(atol(getenv("AMOUNT")), 3); // <parse>
	second.count = other;
	return show(&first);
}

APART int unset(void)
{
	first.label = getenv("NEVER_SET"); // <unset>
	return initial(first.label);
}

APART int missing(void)
{
	FILE *file = fopen("missing.txt", "r"); // <open>

	return fgetc(file); // <read>
}

APART int divide(void)
{
	return (int)share(100, atol(words[2]));
}

APART int assertion(void)
{
	first.count = atol(words[2]); // <limit>
	second.count = atol(words[3]);
	copy(&second, &first);
	assert(second.count < 10); // <assert>
	return 0;
}

APART int status(void)
{
	return atoi(words[2]); // <status>
}

APART int clock_value(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now); // <clock>
	first.count = now.tv_sec;
	return show(&first);
}

APART int random_value(void)
{
	return getrandom(&first.count, sizeof first.count, 0) < 0 || show(&first); // <random>
}

APART void *configure(void *box)
{
	((struct box *)box)->count = atol(words[2]); // <thread>
	return NULL;
}

APART int thread(void)
{
	pthread_t other;

	pthread_create(&other, NULL, configure, &first);
	pthread_join(other, NULL);
	return show(&first);
}

APART int piped(void)
{
	int ends[2];

	if (pipe(ends))
		return 1;
	if (!fork()) {
		second.count = scaled(atol(words[2]), 2);
		_exit(write(ends[1], &second.count, sizeof second.count) < 0); // <send>
	}
	wait(NULL);
	return read(ends[0], &first.count, sizeof first.count) < 0 || show(&first);
}

APART int child(void)
{
	char text[32];

	snprintf(text, sizeof text, "%ld", scaled(atol(getenv("AMOUNT")), 2)); // <format>
	if (!fork())
		execl(words[0], words[0], "thread", text, NULL);
	wait(NULL);
	return 0;
}

APART int sum(void)
{
	FILE *file = fopen("numbers.txt", "r");
	char line[32];

	while (fgets(line, sizeof line, file))
		first.count += atol(line); // <add>
	return show(&first);
}

APART int jump(void)
{
	first.notify = (void (*)(void))atol(words[2]); // <aim>
	copy(&second, &first);
	second.notify();
	return 0;
}

APART int label(void)
{
	first.label = strdup(words[2]); // <duplicate>
	return show(&first);
}

APART int damage(void)
{
	char *volatile before = malloc(24), *volatile after = malloc(24);

	strcpy(before, words[2]); // <overrun>
	free(after);		  // <free>
	return 0;
}

static const struct {
	const char *name;
	int (*run)(void);
} modes[] = {
	{ "null", null },
	{ "environment", environment },
	{ "unset", unset },
	{ "missing", missing },
	{ "divide", divide },
	{ "assertion", assertion },
	{ "status", status },
	{ "clock", clock_value },
	{ "random", random_value },
	{ "thread", thread },
	{ "piped", piped },
	{ "child", child },
	{ "sum", sum },
	{ "jump", jump },
	{ "label", label },
	{ "damage", damage },
};

int main(int argc, char **argv)
{
	words = argv;
	for (size_t i = 0; argc > 1 && i < sizeof modes / sizeof *modes; i++)
		if (!strcmp(argv[1], modes[i].name))
			return modes[i].run();
	return 1;
}

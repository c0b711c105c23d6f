/* Small jobs, each of which one input can spoil. The first argument picks the job. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

static long setting(const char *key)
{
	FILE *config = fopen("depot.conf", "r");
	char line[80];
	long value = 0;

	while (fgets(line, sizeof line, config))
		if (strncmp(line, key, strlen(key)) == 0)
			value = atol(strchr(line, '=') + 1);
	fclose(config);
	return value;
}

static int load(void)
{
	const long limit = setting("limit");

	for (long weight = 10; weight < 100; weight += 10)
		if (weight > limit) /* too heavy */
			return 3;
	return 0;
}

static int label(void)
{
	const char *town = getenv("DEPOT_TOWN");

	return putchar(*town) == EOF; /* no town */
}

static int price(const char *count)
{
	const int total = atoi(count) * 7; /* the price */

	printf("total %d\n", total); /* the bill */
	return 0;
}

static int stock(void)
{
	FILE *list = fopen("stock.txt", "r"); /* the list */

	if (!list)
		return 4;
	return fclose(list);
}

static int place(void)
{
	char folder[4096];

	if (!getcwd(folder, sizeof folder))
		return 1;
	if (strchr(folder, ' ')) /* a space */
		return 5;
	return 0;
}

static int stamp(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	printf("%ld.%09ld\n", now.tv_sec, now.tv_nsec); /* the stamp */
	return 0;
}

static int draw(void)
{
	unsigned ticket = 0;

	if (getrandom(&ticket, sizeof ticket, 0) < 0)
		return 1;
	printf("ticket %u\n", ticket); /* the ticket */
	return 0;
}

static int await(void)
{
	const long vans = setting("vans");

	puts("waiting");
	fflush(stdout);
	if (vans < 1) /* no van */
		pause();
	return 0;
}

static long routes(int stops, long *known)
{
	if (stops < 2)
		return 1;
	if (known && known[stops])
		return known[stops];

	const long count = routes(stops - 1, known) + routes(stops - 2, known);

	if (known)
		known[stops] = count;
	return count;
}

static int plan(void)
{
	static long known[32];

	printf("%ld routes\n", routes(26, setting("cache") ? known : NULL));
	return 0;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*run)(void);
	} jobs[] = { { "load", load },	 { "label", label }, { "stock", stock }, { "place", place },
		     { "stamp", stamp }, { "draw", draw },   { "await", await }, { "plan", plan } };

	for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++)
		if (strcmp(argv[1], jobs[i].name) == 0)
			return jobs[i].run();
	return price(argv[argc - 1]);
}

/* Races whose schedule a test decides. It is run as `races KIND FIRST SECOND READY`: each of two
 * workers stops at gates, where it writes a byte to READY and waits for one from its descriptor. */
#include <assert.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static int gates[2], ready;
static volatile long counter, stock = 1, winner, loads, statistic;
static volatile int is_loaded;
static volatile long *shared;
static struct user {
	const char *volatile name;
} *volatile current;
static pthread_mutex_t left = PTHREAD_MUTEX_INITIALIZER, right = PTHREAD_MUTEX_INITIALIZER;

static void tell_ready(void)
{
	if (write(ready, "", 1) != 1)
		abort();
}

static void gate(long worker)
{
	char byte;

	tell_ready();
	if (read(gates[worker], &byte, 1) != 1)
		abort();
}

static void update(long worker)
{
	for (long i = 0; i < 300000; i++) {
		const long seen = counter; /* update reads */

		if (i == 1000)
			gate(worker);
		counter = seen + 1; /* update writes */
	}
}

static void sell(long worker)
{
	const int has_some = stock > 0; /* sell checks */

	if (!has_some) {
		gate(worker);
		return;
	}
	gate(worker);
	stock--; /* sell takes */
}

static void load_once(long worker)
{
	if (is_loaded) { /* load checks */
		gate(worker);
		return;
	}
	gate(worker);
	loads++;
	is_loaded = 1; /* load marks */
}

static void publish(long worker)
{
	if (!worker) {
		current = calloc(1, sizeof *current);
		gate(worker);	       /* publish halts */
		current->name = "ada"; /* publish fills */
	} else {
		printf("%zu\n", strlen(current->name)); /* publish uses */
		gate(worker);
	}
}

static void retire(long worker)
{
	if (!worker)
		current->name = NULL; /* retire clears */
	else
		printf("%zu\n", strlen(current->name)); /* retire uses */
}

static void claim(long worker)
{
	winner = worker; /* claim writes */
}

static void lock_both(long worker)
{
	pthread_mutex_lock(worker ? &right : &left); /* first lock */
	gate(worker);
	pthread_mutex_lock(worker ? &left : &right); /* second lock */
	pthread_mutex_unlock(&left);
	pthread_mutex_unlock(&right);
}

static void lock_in_turn(pthread_mutex_t *outer, pthread_mutex_t *inner, long worker)
{
	pthread_mutex_lock(outer); /* outer lock */
	gate(worker);
	pthread_mutex_lock(inner);
	pthread_mutex_unlock(inner);
	pthread_mutex_unlock(outer);
}

static void transfer(long worker)
{
	lock_in_turn(worker ? &right : &left, worker ? &left : &right, worker);
}

static void greet(long worker)
{
	printf("hello from %ld\n", worker); /* greet prints */
}

/* It loses an update, on which nothing depends. */
static void idle(long worker)
{
	const long seen = statistic;

	gate(worker);
	statistic = seen + 1;
	counter++;
}

static int read_tally(void)
{
	const int fd = open("tally", O_RDONLY);
	char digit;

	if (read(fd, &digit, 1) != 1) /* tally reads */
		abort();
	close(fd);
	return digit - '0';
}

static void write_tally(int value)
{
	const int fd = open("tally", O_WRONLY | O_CREAT, 0600);

	dprintf(fd, "%d", value); /* tally writes */
	close(fd);
}

/* Its workers are processes. */
static void tally(long worker)
{
	const int seen = read_tally();

	gate(worker);
	write_tally(seen + 1);
}

/* So are these two's. */
static void share(long worker)
{
	const long seen = *shared; /* share reads */

	gate(worker);
	*shared = seen + 1 + worker; /* share writes */
}

static void book(long worker)
{
	if (*shared) { /* book checks */
		gate(worker);
		return;
	}
	gate(worker);
	*shared += 3; /* book takes */
}

static const struct {
	const char *name;
	void (*work)(long worker);
} kinds[] = { { "update", update },    { "sell", sell },     { "load", load_once },
	      { "publish", publish },  { "retire", retire }, { "claim", claim },
	      { "lock", lock_both },   { "greet", greet },   { "idle", idle },
	      { "tally", tally },      { "share", share },   { "book", book },
	      { "transfer", transfer } };

static void (*work)(long worker);

static void *run(void *worker)
{
	gate((long)worker);
	work((long)worker);
	tell_ready();
	return NULL;
}

static int run_processes(void)
{
	shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	write_tally(0);
	for (long i = 0; i < 2; i++)
		if (!fork())
			_exit(!!run((void *)i));
	while (wait(NULL) > 0)
		continue;
	return work == tally ? read_tally() != 2 : *shared != 3;
}

int main(int count, char **words)
{
	static struct user guest = { "guest" };
	pthread_t workers[2];

	assert(count == 5);
	for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
		if (!strcmp(words[1], kinds[i].name))
			work = kinds[i].work;
	current = &guest;
	ready = atoi(words[4]);
	gates[0] = atoi(words[2]);
	gates[1] = atoi(words[3]);
	if (work == tally || work == share || work == book)
		return run_processes();
	for (long i = 0; i < 2; i++)
		pthread_create(&workers[i], NULL, run, (void *)i);
	for (long i = 0; i < 2; i++)
		pthread_join(workers[i], NULL);
	assert(stock >= 0);
	if (work == claim)
		printf("%ld won\n", winner);
	if (work == idle)
		printf("%ld\n", counter + (getenv("BONUS") ? 1 : 0));
	if (work == update && counter != 600000)
		return 1;
	return loads > 1;
}

// build: -O1 -pthread
// Workers lock, spin, sleep, signal, start threads and fork under a timer. The argument seeds them.
#include "../threads/check.h"
enum {
	WORKERS = 4,
	STEPS = 120,
	TIMER_MICROS = 1000
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long total;
static atomic_long adds, spins, timers, pokes, pokes_sent, helpers, children;

KEEP void on_timer(int sig, siginfo_t *info, void *context)
{
	timers++;
}
KEEP void on_poke(int sig, siginfo_t *info, void *context)
{
	pokes++;
}
KEEP void spin_once(void)
{
	spins++;
}
KEEP void add_locked(void)
{
	long before = total;
	spin_once();
	total = before + 1;
}
KEEP void *in_helper(void *arg)
{
	helpers++;
	return arg;
}

// A child has its own timer and its own counts.
KEEP void in_child(unsigned status)
{
	timers = spins = 0;
	alarm_after(1 + status);
	while (!timers)
		spin_once();
	char line[64];
	int size =
		snprintf(line, sizeof line, "calls on_timer 1\ncalls spin_once %ld\n", (long)spins);
	CHECK(write(1, line, size) == size);
	_exit(status);
}

static void step_lock(unsigned size)
{
	for (unsigned i = 0; i < size; i++, adds++) {
		pthread_mutex_lock(&lock);
		add_locked();
		pthread_mutex_unlock(&lock);
	}
}

static void step_spin(unsigned size)
{
	for (unsigned i = 0; i < size * 100; i++)
		spin_once();
}
static void step_sleep(unsigned size)
{
	CHECK(usleep(size) == 0 || errno == EINTR);
}
static void step_yield(unsigned size)
{
	sched_yield();
}
static void step_thread(unsigned size)
{
	CHECK(join(start(in_helper, &size)) == &size);
}
static void step_poke(unsigned size)
{
	pokes_sent++;
	CHECK(sigqueue(getpid(), SIGRTMIN, (union sigval){ 0 }) == 0);
}

static void step_fork(unsigned size)
{
	int status;
	pid_t child = fork();

	if (child == 0)
		in_child(size);
	CHECK(waitpid(child, &status, 0) == child);
	CHECK(WIFEXITED(status) && WEXITSTATUS(status) == size);
	children++;
}

KEEP void *work(void *arg)
{
	static void (*const steps[])(unsigned) = { step_lock,	step_spin, step_sleep, step_yield,
						   step_thread, step_poke, step_fork };
	unsigned seed = (uintptr_t)arg;

	for (int i = 0; i < STEPS; i++) {
		unsigned size = rand_r(&seed) % 256;
		steps[rand_r(&seed) % (sizeof steps / sizeof *steps)](size);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t ids[WORKERS];

	CHECK(argc == 2);
	handle(SIGALRM, on_timer, SA_RESTART);
	handle(SIGRTMIN, on_poke, SA_RESTART);
	alarm_every(TIMER_MICROS);
	for (int i = 0; i < WORKERS; i++)
		ids[i] = start(work, (void *)(atol(argv[1]) * WORKERS + i));
	for (int i = 0; i < WORKERS; i++)
		join(ids[i]);
	mask(SIG_BLOCK, SIGALRM);
	CHECK(total == adds && pokes == pokes_sent);
	EXPECT_CALLS(add_locked, total);
	EXPECT_CALLS(spin_once, spins);
	EXPECT_CALLS(on_timer, timers);
	EXPECT_CALLS(on_poke, pokes);
	EXPECT_CALLS(in_helper, helpers);
	EXPECT_CALLS(in_child, children);
}

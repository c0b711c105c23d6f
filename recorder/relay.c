/* Signals that are sent to the recorder itself.
 *
 * A terminal signals the whole process group, so the program has its own copy. But `kill PID`
 * reaches only the recorder, and is meant for the program. The two look alike, so a signal is
 * passed on only if no recorded process is seen to get it at about the same time. */
#include "recorder/recorder.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	TICK_MICROSECONDS_MIN = 1000,
	TICK_MICROSECONDS_MAX = 50 * 1000,
	SAME_TIME_NANOSECONDS = 40 * 1000 * 1000,
	OVERDUE_NANOSECONDS = 1000 * 1000 * 1000,
};

static const int passed_on[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGTSTP };
static const int dropped[] = { SIGPIPE, SIGXFSZ };

static volatile struct {
	uint64_t received, seen;
	pid_t sender; /* 0 for the terminal */
} signals[NSIG];

static volatile sig_atomic_t ticked, asked_to_stop, interrupted;
static struct sigaction inherited_interrupt;

static void on_signal(int number, siginfo_t *info, void *context)
{
	(void)context;
	if (number == SIGALRM) {
		ticked = true;
		return;
	}
	interrupted |= number == SIGINT;
	asked_to_stop |= number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
	signals[number].sender = info->si_code == SI_KERNEL ? 0 : info->si_pid;
	signals[number].received = recorder_now();
}

/* The timer keeps interrupting, so a signal that comes just before a wait is not left lying. */
void relay_init(uint64_t tick)
{
	const struct sigaction action = { .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO };
	const long microseconds =
		(long)MAX(MIN(tick / 1000, TICK_MICROSECONDS_MAX), TICK_MICROSECONDS_MIN);
	const struct itimerval timer = { { 0, microseconds }, { 0, microseconds } };
	struct rlimit files;
	sigset_t none;

	sigaction(SIGINT, NULL, &inherited_interrupt);
	for (size_t i = 0; i < COUNT_OF(passed_on); i++)
		sigaction(passed_on[i], &action, NULL);
	for (size_t i = 0; i < COUNT_OF(dropped); i++)
		signal(dropped[i], SIG_IGN);
	sigaction(SIGTTIN, &action, NULL);
	sigaction(SIGTTOU, &action, NULL);
	sigaction(SIGALRM, &action, NULL);
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setitimer(ITIMER_REAL, &timer, NULL);
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
}

bool relay_take_tick(void)
{
	bool was = ticked;

	ticked = false;
	return was;
}

void relay_note(const siginfo_t *info)
{
	if (info->si_code == SI_USER && info->si_pid != getpid())
		signals[info->si_signo].seen = recorder_now();
}

static void send_to_program(const struct recorder *recorder, int number)
{
	if (recorder->root) {
		kill(recorder->root, number);
		return;
	}
	vec_each(image, &recorder->images)
		if ((*image)->threads.count)
			kill((*image)->threads.items[0]->process_id, number);
}

void relay_forward(struct recorder *recorder)
{
	uint64_t now = recorder_now();

	for (size_t i = 0; i < COUNT_OF(passed_on); i++) {
		int number = passed_on[i];
		uint64_t received = signals[number].received;
		pid_t sender = signals[number].sender;

		if (!received || now < received + SAME_TIME_NANOSECONDS)
			continue;
		signals[number].received = 0;

		/* What outlives the program has mostly left the terminal's process group. */
		bool had_it = sender ? signals[number].seen + SAME_TIME_NANOSECONDS > received ||
					       thread_find(recorder, sender)
				     : recorder->root;

		if (!had_it)
			send_to_program(recorder, number);
	}
}

static bool is_overdue(int number)
{
	const uint64_t received = signals[number].received;

	return received && recorder_now() - received >= OVERDUE_NANOSECONDS;
}

bool relay_is_overdue(void)
{
	return is_overdue(SIGTERM) ||
	       (is_overdue(SIGINT) && inherited_interrupt.sa_handler != SIG_IGN);
}

void relay_follow_stop(void)
{
	struct sigaction ours;

	if (!asked_to_stop)
		return;
	asked_to_stop = false;
	signals[SIGTSTP].received = 0;
	sigaction(SIGTSTP, &(struct sigaction){ .sa_handler = SIG_DFL }, &ours);
	raise(SIGTSTP);
	sigaction(SIGTSTP, &ours, NULL);
}

static void mask_interrupt(int how)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigprocmask(how, &set, NULL);
}

static void take_interrupt(void)
{
	mask_interrupt(SIG_UNBLOCK);
}

/* A shell that gets SIGINT while it waits goes on with its script unless the child died of it. */
void relay_end(int status)
{
	mask_interrupt(SIG_BLOCK);
	sigaction(SIGINT, &inherited_interrupt, NULL);
	if (interrupted && WIFSIGNALED(status) && WTERMSIG(status) == SIGINT)
		raise(SIGINT);
	atexit(take_interrupt);
}

// build: -O1
// One blocked read is restarted after its handler; the next fails with EINTR.
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <unistd.h>
#define KEEP __attribute__((noipa))

static int channel[2];
static volatile int pokes;

KEEP void feed_pipe(int sig)
{
	(void)sig;
	if (write(channel[1], "x", 1) != 1)
		_exit(3);
}
KEEP void just_poke(int sig)
{
	(void)sig;
	pokes++;
}

int main(void)
{
	char byte;

	if (pipe(channel))
		return 1;
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = feed_pipe, .sa_flags = SA_RESTART },
		  NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value = { 0, 20000 } }, NULL);
	if (read(channel[0], &byte, 1) != 1)
		return 1;
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = just_poke }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 20000 }, { 0, 20000 } }, NULL);
	if (read(channel[0], &byte, 1) != -1 || errno != EINTR)
		return 2;
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	printf("calls feed_pipe 1\ncalls just_poke %d\n", pokes);
	return 0;
}

// build: -O1
// A timer interrupts a loop that makes no system call and whose registers and
// memory are the same on every pass, apart from one counter in memory.
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#define KEEP __attribute__((noipa))

static volatile long passes, alarms;

KEEP void spin_once(void)
{
	passes++;
}
KEEP void on_alarm(int sig)
{
	(void)sig;
	alarms++;
}

int main(void)
{
	signal(SIGALRM, on_alarm);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 2000 }, { 0, 2000 } }, NULL);
	while (alarms < 10)
		spin_once();
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	printf("calls spin_once %ld\ncalls on_alarm %ld\n", passes, alarms);
	return 0;
}

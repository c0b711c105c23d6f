// What the thread, signal and stress programs share.
#pragma once
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
#define HELPER static inline __attribute__((always_inline))
#define CHECK(claim)                                                                               \
	do {                                                                                       \
		if (!(claim)) {                                                                    \
			dprintf(2, "%s:%d: %s (errno %d)\n", __FILE__, __LINE__, #claim, errno);   \
			_exit(1);                                                                  \
		}                                                                                  \
	} while (0)

// Says how many calls of a function the tree must have.
#define EXPECT_CALLS(function, count) dprintf(1, "calls " #function " %ld\n", (long)(count))

HELPER pthread_t start(void *(*body)(void *), void *arg)
{
	pthread_t id;
	CHECK(pthread_create(&id, NULL, body, arg) == 0);
	return id;
}

HELPER void *join(pthread_t id)
{
	void *result;
	CHECK(pthread_join(id, &result) == 0);
	return result;
}

HELPER void handle(int sig, void (*handler)(int, siginfo_t *, void *), int flags)
{
	struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags };
	CHECK(sigaction(sig, &action, NULL) == 0);
}

// Blocks or unblocks one signal, and returns the set that holds it.
HELPER sigset_t mask(int how, int sig)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, sig);
	CHECK(pthread_sigmask(how, &set, NULL) == 0);
	return set;
}

HELPER int is_blocked(int sig)
{
	sigset_t set;
	CHECK(pthread_sigmask(SIG_BLOCK, NULL, &set) == 0);
	return sigismember(&set, sig);
}

// Sends SIGALRM once, or cancels it if given 0.
HELPER void alarm_after(long micros)
{
	CHECK(setitimer(ITIMER_REAL, &(struct itimerval){ .it_value = { 0, micros } }, NULL) == 0);
}

HELPER void alarm_every(long micros)
{
	struct itimerval timer = { { 0, micros }, { 0, micros } };
	CHECK(setitimer(ITIMER_REAL, &timer, NULL) == 0);
}

HELPER void use_alternate_stack(void)
{
	enum {
		SIZE = 1 << 17
	};
	CHECK(sigaltstack(&(stack_t){ .ss_sp = malloc(SIZE), .ss_size = SIZE }, NULL) == 0);
}

HELPER int on_alternate_stack(void)
{
	stack_t now;
	CHECK(sigaltstack(NULL, &now) == 0);
	return now.ss_flags & SS_ONSTACK;
}

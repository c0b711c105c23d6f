// build: -O1
// Signals land all over a loop of system calls, none of which may be lost or made twice.
#include "../threads/check.h"
#include <sys/mman.h>
enum {
	ALARMS = 1500,
	PAGE = 4096
};

static volatile long alarms;
static int channel[2];
static pid_t self;

KEEP void on_alarm(int sig, siginfo_t *info, void *context)
{
	CHECK(getpid() == self);
	alarms++;
}

KEEP void round_trip(long sent)
{
	long got[2];

	CHECK(write(channel[1], &sent, sizeof sent) == sizeof sent);
	CHECK(read(channel[0], got, sizeof got) == sizeof sent && got[0] == sent);
	CHECK(!is_blocked(SIGALRM));
	if (sent % 16 == 0) {
		void *page = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		CHECK(page != MAP_FAILED && munmap(page, PAGE) == 0);
	}
}

int main(void)
{
	long rounds = 0;

	self = getpid();
	CHECK(pipe(channel) == 0);
	handle(SIGALRM, on_alarm, 0);
	// The loop sets the timer, not an interval, so that a slow machine still makes progress.
	for (long i = 0; i < ALARMS; i++) {
		alarm_after(1 + i % 97);
		while (alarms == i)
			round_trip(rounds++);
	}
	EXPECT_CALLS(round_trip, rounds);
	EXPECT_CALLS(on_alarm, ALARMS);
}

// build: -O1
// tree: main(wait_out)
// An ignored signal wakes a traced thread, but must not make epoll_wait fail or wait for ever.
#include "../threads/check.h"
#include <sys/epoll.h>

KEEP int wait_out(void)
{
	struct epoll_event event;
	return epoll_wait(epoll_create1(0), &event, 1, 100);
}

int main(void)
{
	signal(SIGALRM, SIG_IGN);
	alarm_every(20000);
	CHECK(wait_out() == 0);
}

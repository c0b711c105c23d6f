/* Corners of the kernel's interface. Each scenario prints what the kernel wrote. */
#include "scenario.h"

#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>

#define REGION_START 0x7e9000000000UL
#define REGION_END (REGION_START + (5UL << 30))
#define NO_SUCH_IOCTL 0x7a7a

static void pass_descriptor(void)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = { 0 };
	char text[8] = "";
	struct iovec part = { text, 1 };
	struct msghdr message = { .msg_iov = &part,
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof control };
	struct cmsghdr *header = CMSG_FIRSTHDR(&message);
	int ends[2], passed[2];

	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	pid_t child = fork();
	if (!child) {
		CHECK(!pipe(passed) && write(passed[1], "carried", 7) == 7);
		*header = (struct cmsghdr){ CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS };
		memcpy(CMSG_DATA(header), passed, sizeof(int));
		_exit(sendmsg(ends[1], &message, 0) != 1);
	}
	CHECK(recvmsg(ends[0], &message, 0) == 1 && header->cmsg_type == SCM_RIGHTS);
	memcpy(passed, CMSG_DATA(header), sizeof(int));
	CHECK(read(passed[0], text, 7) == 7);
	printf("%s by %d\n", text, passed[0]);
	reap(child, 0);
}

static void watch_folder(void)
{
	_Alignas(struct inotify_event) char buffer[PAGE];
	struct inotify_event *event = (void *)buffer;
	int watcher = inotify_init(), pending = 0;

	CHECK(inotify_add_watch(watcher, ".", IN_CREATE) > 0);
	CHECK(creat("appeared", 0600) >= 0 && !unlink("appeared"));
	CHECK(!ioctl(watcher, FIONREAD, &pending));
	CHECK(read(watcher, buffer, sizeof buffer) == pending && event->mask == IN_CREATE);
	puts(event->name);
}

static void unknown_ioctl(void)
{
	int ends[2], value = 5;

	CHECK(!pipe(ends));
	CHECK(ioctl(ends[0], NO_SUCH_IOCTL, &value) == -1 && errno == ENOTTY && value == 5);
}

static void read_maps(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[PAGE];
	size_t start, end;
	int stacks = 0;

	while (fgets(line, sizeof line, maps)) {
		CHECK(sscanf(line, "%zx-%zx", &start, &end) == 2);
		CHECK(end <= REGION_START || start >= REGION_END);
		stacks += start <= (size_t)line && (size_t)line < end;
		fputs(line, stdout);
	}
	CHECK(stacks == 1);
}

static void map_over_region(void)
{
	CHECK(mmap((void *)REGION_START, PAGE, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
		   -1, 0) != MAP_FAILED);
}

static void trace_me(void)
{
	CHECK(ptrace(PTRACE_TRACEME, 0, 0, 0) == -1 && errno == EPERM);
}

int main(int argc, char **argv)
{
	static const struct scenario table[] = {
		SCENARIO(pass_descriptor),
		SCENARIO(watch_folder),
		SCENARIO(unknown_ioctl),
		SCENARIO(read_maps),
		SCENARIO(map_over_region),
		SCENARIO(trace_me),
		{ 0 },
	};

	return scenario_main(table, argv);
}

/* Calls go on as they do natively while a child keeps sending a signal that is ignored. */
#include "../processes/scenario.h"

#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <time.h>

enum {
	SIZE = 1 << 20,
	THIRD = SIZE / 3,
	PIECE = 64 << 10,
};

static char bytes[SIZE];
static struct iovec parts[] = { { bytes, THIRD },
				{ bytes + THIRD, 0 },
				{ bytes + THIRD, SIZE - THIRD } };
static int pair[2];

static char byte_at(size_t position)
{
	return (char)(position % SIZE % 251);
}

static void fill(void)
{
	for (size_t i = 0; i < SIZE; i++)
		bytes[i] = byte_at(i);
}

static void check_and_clear(void)
{
	for (size_t i = 0; i < SIZE; i++)
		CHECK(bytes[i] == byte_at(i));
	memset(bytes, 0, SIZE);
}

static pid_t start_slow_reader(int fd, size_t total)
{
	const pid_t child = fork();
	ssize_t got;

	if (child)
		return child;
	for (size_t at = 0; at < total; at += (size_t)got, usleep(1000)) {
		CHECK((got = read(fd, bytes, PIECE)) > 0);
		for (size_t i = 0; i < (size_t)got; i++)
			CHECK(bytes[i] == byte_at(at + i));
	}
	_exit(0);
}

static void pipe_writes(void)
{
	int ends[2];

	CHECK(!pipe(ends));
	fill();

	const pid_t reader = start_slow_reader(ends[0], 2 * SIZE);

	CHECK(write(ends[1], bytes, SIZE) == SIZE && writev(ends[1], parts, 3) == SIZE);
	reap(reader, 0);
}

static void sends(void)
{
	const struct msghdr message = { .msg_iov = parts, .msg_iovlen = 3 };
	const int file = memfd_create("data", 0);
	const pid_t reader = start_slow_reader(pair[0], 3 * SIZE);

	fill();
	CHECK(send(pair[1], bytes, SIZE, 0) == SIZE && sendmsg(pair[1], &message, 0) == SIZE);
	CHECK(pwrite(file, bytes, SIZE, 0) == SIZE && sendfile(pair[1], file, NULL, SIZE) == SIZE);
	reap(reader, 0);
}

static void receives(void)
{
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = 3 };
	const pid_t writer = fork();

	if (!writer) {
		fill();
		for (size_t at = 0; at < 2 * SIZE; at += PIECE, usleep(1000))
			CHECK(write(pair[1], bytes + at % SIZE, PIECE) == PIECE);
		_exit(0);
	}
	CHECK(recv(pair[0], bytes, SIZE, MSG_WAITALL) == SIZE);
	check_and_clear();
	CHECK(recvmsg(pair[0], &message, MSG_WAITALL) == SIZE);
	check_and_clear();
	reap(writer, 0);
}

static void endless_sources(void)
{
	const int fd = open("/dev/urandom", O_RDONLY);

	for (int i = 0; i < 8; i++)
		CHECK(getrandom(bytes, SIZE, 0) == SIZE && read(fd, bytes, SIZE) == SIZE);
}

/* If each signal started the wait afresh, it would never end. */
static void socket_timeouts(void)
{
	const struct timeval limit = { 0, 300000 };

	CHECK(!setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit));
	CHECK(!setsockopt(pair[0], SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit));
	CHECK(read(pair[0], bytes, 1) < 0 && errno == EAGAIN);
	while (send(pair[0], bytes, PIECE, MSG_DONTWAIT) > 0)
		continue;
	CHECK(write(pair[0], bytes, 1) < 0 && errno == EAGAIN);
}

static void on_alarm(int number)
{
}

static void time_left(void)
{
	struct timespec time = { 0, 50000000 };

	CHECK(!nanosleep(&time, &time) && time.tv_nsec == 50000000);
	signal(SIGALRM, on_alarm);
	time.tv_sec = 100;
	CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 50000 }, { 0, 50000 } }, NULL));
	CHECK(nanosleep(&time, &time) && errno == EINTR);
	CHECK(time.tv_sec > 50 && (time.tv_sec != 100 || time.tv_nsec != 50000000));
	alarm(0);
}

int main(int argc, char **argv)
{
	static const struct scenario table[] = {
		SCENARIO(pipe_writes),
		SCENARIO(sends),
		SCENARIO(receives),
		SCENARIO(endless_sources),
		SCENARIO(socket_timeouts),
		SCENARIO(time_left),
		{ 0 },
	};
	const pid_t self = getpid(), sender = fork();

	if (!sender) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		while (!kill(self, SIGWINCH))
			usleep(2000);
		_exit(0);
	}
	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	return scenario_main(table, argv);
}

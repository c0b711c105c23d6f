/* Memory that changes with no store by the process that reads it. */
#include "../processes/scenario.h"

#include <sys/shm.h>

enum {
	ROUNDS = 5
};

struct board {
	volatile int turn, total;
};

static void take_turn(struct board *board, int side)
{
	board->total = board->total * 2 + side;
	board->turn = !side;
}

/* Both sides spin, so the count of waits differs between runs and a replay must repeat it. */
static void play(struct board *board, int side)
{
	long waits = 0;

	for (int round = 0; round < ROUNDS; round++) {
		while (board->turn != side)
			waits++;
		take_turn(board, side);
	}
	CHECK(!side || board->total == 0x155);
	printf("side %d waited %ld\n", side, waits);
}

static void anonymous(void)
{
	struct board *board = map(PAGE, READ_WRITE, MAP_SHARED, -1);
	pid_t child = fork();

	play(board, !child);
	if (!child)
		_exit(0);
	reap(child, 0);
}

/* The partner is a new image, which finds the memory by its name alone. */
static pid_t start_partner(const char *scenario, const char *name)
{
	pid_t child = fork();

	if (!child)
		_exit(execl("/proc/self/exe", "memory", scenario, name, NULL));
	return child;
}

static void posix_partner(void)
{
	int fd = shm_open(argument, O_RDWR, 0);

	CHECK(!shm_unlink(argument));
	play(map(PAGE, READ_WRITE, MAP_SHARED, fd), 1);
}

static void posix(void)
{
	char name[64];

	snprintf(name, sizeof name, "/calltrace-test-%d", getpid());
	int fd = shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600);
	CHECK(!ftruncate(fd, PAGE));
	pid_t partner = start_partner("posix_partner", name);
	play(map(PAGE, READ_WRITE, MAP_SHARED, fd), 0);
	reap(partner, 0);
}

static void system_v_partner(void)
{
	play(shmat(atoi(argument), NULL, 0), 1);
}

static void system_v(void)
{
	int id = shmget(IPC_PRIVATE, PAGE, 0600);
	struct board *board = shmat(id, NULL, 0);
	char name[16];

	CHECK(board != (void *)-1 && !shmctl(id, IPC_RMID, NULL));
	snprintf(name, sizeof name, "%d", id);
	pid_t partner = start_partner("system_v_partner", name);
	play(board, 0);
	reap(partner, 0);
	CHECK(!shmdt(board));
}

static void show(const volatile char *byte, char expected)
{
	CHECK(*byte == expected);
	printf("%d\n", *byte);
}

static void mapped_twice(void)
{
	int fd = memfd_create("twice", 0);

	CHECK(!ftruncate(fd, PAGE));
	char *first = map(PAGE, READ_WRITE, MAP_SHARED, fd);
	char *second = map(PAGE, READ_WRITE, MAP_SHARED, fd);
	first[9] = 'a';
	show(second + 9, 'a');
	second[9] = 'b';
	show(first + 9, 'b');
}

static int create_file(int flags)
{
	int fd = open("data", O_CREAT | O_TRUNC | flags, 0600);

	CHECK(write(fd, "old stuff", 9) == 9);
	return fd;
}

static void overwrite_under(int sharing)
{
	int fd = create_file(O_WRONLY);
	char *view = map(PAGE, PROT_READ, sharing, open("data", O_RDONLY));

	show(view, 'o');
	CHECK(pwrite(fd, "new", 3, 0) == 3);
	show(view, 'n');
}

static void file_written(void)
{
	overwrite_under(MAP_SHARED);
}

static void private_view(void)
{
	overwrite_under(MAP_PRIVATE);
}

static void file_truncated(void)
{
	char *view = map(PAGE, PROT_READ, MAP_SHARED, create_file(O_RDWR));

	show(view + 5, 't');
	CHECK(!truncate("data", 2));
	show(view + 5, 0);
}

/* Under O_APPEND, Linux ignores the offset given to pwrite. */
static void file_appended(void)
{
	static const char filler[PAGE - 9];
	int fd = create_file(O_RDWR | O_APPEND);
	char *view = map(2 * PAGE, PROT_READ, MAP_SHARED, fd);

	CHECK(write(fd, filler, sizeof filler) == sizeof filler);
	CHECK(write(fd, "b", 1) == 1 && pwrite(fd, "c", 1, 0) == 1);
	show(view + PAGE, 'b');
	show(view + PAGE + 1, 'c');
}

static void outsider(void)
{
	show(map(PAGE, READ_WRITE, MAP_SHARED, open(argument, O_RDWR)), 'x');
}

int main(int argc, char **argv)
{
	static const struct scenario table[] = {
		SCENARIO(anonymous),	    SCENARIO(posix),
		SCENARIO(posix_partner),    SCENARIO(system_v),
		SCENARIO(system_v_partner), SCENARIO(mapped_twice),
		SCENARIO(file_written),	    SCENARIO(private_view),
		SCENARIO(file_truncated),   SCENARIO(file_appended),
		SCENARIO(outsider),	    { 0 },
	};

	return scenario_main(table, argv);
}

/* Children change a large shared object in every way that leaves no trace in their page tables, and
 * the parent prints a sum of it after each. The argument is "anonymous", "segment" or "file". */
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	PAGE = 4096,
	SIZE = 512 * PAGE,
	ROUNDS = 60,
	READ_WRITE = PROT_READ | PROT_WRITE,
};

static char *memory, *watcher;
static int fd = -1, requests[2], replies[2];
static size_t place;

static void need(int holds)
{
	if (!holds)
		abort();
}

static void scribble(char *view)
{
	memset(view + place, (int)(place % 251) + 1, 24);
	view[SIZE - 1 - place / 2]++;
}

/* Has the parent look, and so takes the turn away from this process. */
static void be_seen(void)
{
	char byte;

	need(write(requests[1], "?", 1) == 1 && read(replies[0], &byte, 1) == 1);
}

static void exit_at_once(void)
{
	scribble(memory);
}

static void exit_one_thread(void)
{
	scribble(memory);
	syscall(SYS_exit, 0);
}

static void be_killed(void)
{
	scribble(memory);
	raise(SIGKILL);
}

static void start_program(void)
{
	scribble(memory);
	execlp("true", "true", NULL);
}

static void unmap(void)
{
	scribble(memory);
	need(!munmap(memory, SIZE));
	be_seen();
}

static void map_over(void)
{
	scribble(memory);
	need(mmap(memory, SIZE, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
	     memory);
	be_seen();
}

static void drop_pages(void)
{
	scribble(memory);
	need(!madvise(memory, SIZE, MADV_DONTNEED));
	be_seen();
}

static void page_out(void)
{
	scribble(memory);
	madvise(memory, SIZE, MADV_PAGEOUT);
	be_seen();
}

static void remove_pages(void)
{
	madvise(memory + SIZE / 2, SIZE / 2, MADV_REMOVE);
	be_seen();
}

static void move(void)
{
	char *room = mmap(NULL, SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	scribble(memory);
	memory = mremap(memory, SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, room);
	place += PAGE;
	scribble(memory);
	be_seen();
}

static void protect(void)
{
	scribble(memory);
	need(!mprotect(memory, SIZE, PROT_NONE));
	be_seen();
}

static void let_kernel_write(void)
{
	int ends[2];

	need(!pipe(ends) && write(ends[1], "kernel", 6) == 6 &&
	     read(ends[0], memory + place, 6) == 6);
	be_seen();
}

static void write_through_small_view(void)
{
	char *view = mremap(memory + place / PAGE * PAGE, 0, PAGE, MREMAP_MAYMOVE);

	need(view != MAP_FAILED);
	view[7]++;
	be_seen();
	view[7]--;
}

static void change_many_times(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		memory[place + (size_t)(round * 37 % 900)] ^= 1;
		be_seen();
	}
}

static void write_file(void)
{
	need(pwrite(fd, "written", 7, (off_t)place) == 7);
	be_seen();
}

static void cut_and_extend_file(void)
{
	need(!ftruncate(fd, (off_t)place / 2) && !ftruncate(fd, SIZE));
}

static void punch_file(void)
{
	fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, SIZE - PAGE);
}

static void (*const changes[])(void) = {
	exit_at_once,
	exit_one_thread,
	be_killed,
	start_program,
	unmap,
	map_over,
	drop_pages,
	page_out,
	remove_pages,
	move,
	protect,
	let_kernel_write,
	write_through_small_view,
	change_many_times,
	write_file,
	cut_and_extend_file,
	exit_at_once,
	punch_file,
};

static void show(void)
{
	uint64_t sum = 0;

	for (size_t at = 0; at < SIZE; at += sizeof sum)
		sum = sum * 31 + *(uint64_t *)(watcher + at);
	printf("%016lx\n", sum);
	memory[place + 40] ^= 2;
}

static void run_child(void (*change)(void))
{
	char byte;

	need(!pipe(requests) && !pipe(replies) && !fflush(stdout));
	if (!fork()) {
		change();
		_exit(0);
	}
	close(requests[1]);
	while (read(requests[0], &byte, 1) == 1) {
		show();
		need(write(replies[1], "!", 1) == 1);
	}
	wait(NULL);
	show();
}

static void map(const char *kind)
{
	if (!strcmp(kind, "segment")) {
		const int id = shmget(IPC_PRIVATE, SIZE, 0600);

		memory = shmat(id, NULL, 0);
		watcher = shmat(id, NULL, SHM_RDONLY);
		shmctl(id, IPC_RMID, NULL);
	} else if (!strcmp(kind, "file")) {
		fd = open("large", O_RDWR | O_CREAT | O_TRUNC, 0600);
		need(!ftruncate(fd, SIZE));
		watcher = mmap(NULL, SIZE, PROT_READ, MAP_SHARED, open("large", O_RDONLY), 0);
		memory = mmap(NULL, SIZE, READ_WRITE, MAP_SHARED, fd, 0);
	} else {
		watcher = memory = mmap(NULL, SIZE, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	}
	need(memory != MAP_FAILED && watcher != MAP_FAILED);
}

int main(int argc, char **argv)
{
	need(argc == 2);
	map(argv[1]);
	memory[5] = 1;
	need(!madvise(memory, SIZE, MADV_DONTNEED));
	for (size_t i = 0; i < sizeof changes / sizeof *changes; i++) {
		if (changes[i] == write_file && fd < 0)
			break;
		place += 17 * PAGE + 104;
		run_child(changes[i]);
	}
	return 0;
}

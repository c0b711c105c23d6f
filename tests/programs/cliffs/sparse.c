/* Maps a huge file that is nearly all holes, twice, and prints what two processes see of it. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define SIZE (32L << 30)

static char *map(int fd, long size)
{
	return mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

int main(void)
{
	const int fd = open("holes", O_RDWR | O_CREAT | O_TRUNC, 0600);
	struct stat file;

	if (ftruncate(fd, SIZE) || pwrite(fd, "a", 1, SIZE / 2) != 1)
		return 1;

	char *first = map(fd, 1), *whole = map(fd, SIZE);

	*first = whole[SIZE / 2];
	whole[SIZE / 4] = 'b';
	munmap(whole, SIZE);

	/* What the first mapping showed there must not outlive it. */
	if (ftruncate(fd, 1) || ftruncate(fd, SIZE))
		return 1;
	whole = map(fd, SIZE);
	if (!fork()) {
		whole[SIZE - 1] = 'c';
		_exit(0);
	}
	wait(NULL);
	fstat(fd, &file);
	printf("%c %d %d %c %s\n", *whole, whole[SIZE / 4], whole[SIZE / 2], whole[SIZE - 1],
	       file.st_blocks < 100000 ? "sparse" : "filled");
	return unlink("holes");
}

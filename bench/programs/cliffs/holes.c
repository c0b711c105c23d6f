/* Maps a file of so many GiB, which is all holes but for three bytes, in each of three ways. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define PATH "holes.bin"

static void print_bytes(int access, int protection, int sharing, size_t size)
{
	const int fd = open(PATH, access);
	char *bytes = mmap(NULL, size, protection, sharing | MAP_NORESERVE, fd, 0);

	if (bytes == MAP_FAILED)
		abort();
	if (protection & PROT_WRITE)
		bytes[size - 1] = 'c';
	printf("%d %d %d\n", bytes[0], bytes[size / 2], bytes[size - 1]);
	munmap(bytes, size);
	close(fd);
}

int main(int argc, char **argv)
{
	if (argc != 2) {
		fputs("usage: holes GIB\n", stderr);
		return EXIT_FAILURE;
	}

	const off_t size = strtol(argv[1], NULL, 10) << 30;
	const int fd = open(PATH, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	if (ftruncate(fd, size) || pwrite(fd, "a", 1, 0) != 1 || pwrite(fd, "b", 1, size / 2) != 1)
		abort();
	close(fd);
	print_bytes(O_RDWR, PROT_READ | PROT_WRITE, MAP_SHARED, (size_t)size);
	print_bytes(O_RDONLY, PROT_READ, MAP_SHARED, (size_t)size);
	print_bytes(O_RDONLY, PROT_READ, MAP_PRIVATE, (size_t)size);
	return unlink(PATH) ? EXIT_FAILURE : EXIT_SUCCESS;
}

// build: -O1
// The file is read, mapped, then overwritten and removed before any replay.
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#define KEEP __attribute__((noipa))

KEEP void by_read(void)
{
}
KEEP void by_mapping(void)
{
}

int main(void)
{
	unsigned char first, bytes[2] = { 1 + getpid() % 200, 1 + getpid() % 77 };
	int fd = open("input.bin", O_RDWR | O_CREAT | O_TRUNC, 0600);

	if (write(fd, bytes, 2) != 2 || pread(fd, &first, 1, 0) != 1)
		return 1;
	unsigned char *mapped = mmap(NULL, 2, PROT_READ, MAP_PRIVATE, fd, 0);
	int second = mapped[1];
	munmap(mapped, 2);
	if (pwrite(fd, "\0\0", 2, 0) != 2 || unlink("input.bin"))
		return 1;
	for (int i = 0; i < first; i++)
		by_read();
	for (int i = 0; i < second; i++)
		by_mapping();
	printf("calls by_read %d\ncalls by_mapping %d\n", first, second);
	return 0;
}

// A child adds to a number in a file at once, and its parent a little later.
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

static char add(int fd)
{
	char number = 0;

	if (pread(fd, &number, 1, 0) < 0 || pwrite(fd, &(char){ (char)(number + 1) }, 1, 0) != 1)
		_exit(2);
	return number;
}

int main(void)
{
	const int fd = open("number", O_RDWR | O_CREAT | O_TRUNC, 0600);

	if (!fork())
		return add(fd) < 0;
	usleep(2000);
	add(fd);
	wait(NULL);
	return add(fd) != 2;
}

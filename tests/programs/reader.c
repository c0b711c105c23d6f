/* Takes the inputs that its arguments name. Each is a letter and a path:
 *   r  reads it all     h  reads its first 4096 bytes    a  appends to it, and reads it all
 *   m  maps it          l  lists it                      s  asks for its status
 *   d  loads it         c  reads the clock               x  takes random bytes
 */
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static char bytes[1 << 16];

static void read_all(const char *path)
{
	const int fd = *path ? open(path, O_RDONLY) : 0;

	while (read(fd, bytes, sizeof bytes) > 0)
		continue;
}

static void take(char how, const char *path)
{
	struct stat status;

	if (how == 'a')
		write(open(path, O_WRONLY | O_APPEND), &how, 1);
	if (how == 'r' || how == 'a')
		read_all(path);
	else if (how == 'h')
		read(open(path, O_RDONLY), bytes, 4096);
	else if (how == 'm')
		mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, open(path, O_RDONLY), 0);
	else if (how == 'l')
		for (DIR *folder = opendir(path); readdir(folder);)
			continue;
	else if (how == 's')
		stat(path, &status);
	else if (how == 'd')
		dlopen(path, RTLD_NOW);
	else if (how == 'c')
		clock_gettime(CLOCK_REALTIME, &status.st_mtim);
	else if (how == 'x')
		getrandom(bytes, 4, 0);
}

int main(int count, char **words)
{
	for (int i = 1; i + 1 < count; i += 2)
		take(words[i][0], words[i + 1]);
}

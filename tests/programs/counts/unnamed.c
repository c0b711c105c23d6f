/* Generated code with no log. Each of two processes rewrites it, and then unmaps it. */
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	PAGE = 4096
};

static void run(unsigned char *page, unsigned char value, int times)
{
	const unsigned char code[] = { 0xb0, value, 0xc3 }; /* mov $value, %al; ret */

	mprotect(page, PAGE, PROT_READ | PROT_WRITE);
	memcpy(page, code, sizeof code);
	mprotect(page, PAGE, PROT_READ | PROT_EXEC);
	while (times--)
		((void (*)(void))page)();
}

int main(void)
{
	unsigned char *page = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const pid_t child = fork();

	run(page, 1, 5);
	run(page, child ? 2 : 3, child ? 7 : 4);
	munmap(page, PAGE);
	wait(NULL);
	return 0;
}

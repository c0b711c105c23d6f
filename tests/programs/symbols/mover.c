// Moves its own code onto anonymous memory, as servers do to get huge pages. The moving is done by
// a library, which is this file built with -DLIBRARY. Arguments: the way, and how long to spin.
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	PAGE = 4096,
	ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS,
	RET = 0xc3
};

void move(const char *way, char *from, const char *to);

#ifdef LIBRARY
void move(const char *way, char *from, const char *to)
{
	char *start = from - (size_t)from % PAGE;
	size_t size = (to - start + PAGE - 1) / PAGE * PAGE;
	char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, ANONYMOUS, -1, 0);

	memcpy(copy, start, size);
	if (strcmp(way, "replace") == 0)
		memset(copy, RET, size);
	if (strcmp(way, "refill") == 0)
		memcpy(mmap(start, size, PROT_READ | PROT_WRITE, ANONYMOUS | MAP_FIXED, -1, 0),
		       copy, size);
	else
		mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start);
	mprotect(start, size, PROT_READ | PROT_EXEC);
}
#else
extern char _start[], etext[];

/* It has a page to itself. */
__asm__(".pushsection .text\n.balign 4096\n.type spare, @function\nspare: ret\n.size spare, 1\n"
	".balign 4096\n.popsection");
void spare(void);

void serve(void)
{
}

void finish(long turns)
{
	for (volatile long i = 0; i < turns; i++)
		continue;
	abort();
}

int main(int count, char **words)
{
	if (strcmp(words[1], "replace") == 0) {
		spare();
		move(words[1], (char *)spare, (char *)spare + 1);
		spare();
		return 0;
	}
	serve();
	move(words[1], _start, etext);
	if (fork() == 0) {
		serve();
		_exit(0);
	}
	wait(NULL);
	serve();
	finish(strtol(words[2], NULL, 0));
}
#endif

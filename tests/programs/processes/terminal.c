/* Programs for a terminal. */
#include "scenario.h"

#include <sys/ioctl.h>

static void greet(const char *name)
{
	printf("hello %s", name);
}

static void converse(void)
{
	struct winsize size;
	char name[64];

	CHECK(isatty(STDIN_FILENO) && isatty(STDOUT_FILENO));
	CHECK(tcgetpgrp(open("/dev/tty", O_RDWR)) == getpgrp());
	CHECK(!ioctl(STDIN_FILENO, TIOCGWINSZ, &size));
	printf("%d columns; name?\n", size.ws_col);
	CHECK(fgets(name, sizeof name, stdin));
	greet(name);
}

static void spin(void)
{
	puts("hanging");
	for (;;) {
	}
}

static void block(void)
{
	puts("hanging");
	pause();
}

int main(int argc, char **argv)
{
	static const struct scenario table[] = {
		SCENARIO(converse),
		SCENARIO(spin),
		SCENARIO(block),
		{ 0 },
	};

	return scenario_main(table, argv);
}

/* What programs with several self-checking scenarios share. The first argument picks one. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE 4096
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define CHECK(condition) ((condition) ? (void)0 : check_failed(__LINE__, #condition))
#define SCENARIO(function)                                                                         \
	{                                                                                          \
#function, function                                                                \
	}

struct scenario {
	const char *name;
	void (*run)(void);
};

/* The word after the scenario's name, or NULL. */
static const char *argument;

static void check_failed(int line, const char *condition)
{
	fprintf(stderr, "line %d: %s is false (errno %d)\n", line, condition, errno);
	_exit(1);
}

static inline void reap(pid_t child, int expected)
{
	int status;

	CHECK(child > 0 && waitpid(child, &status, 0) == child);
	CHECK(WIFEXITED(status) && WEXITSTATUS(status) == expected);
}

static inline void *map(size_t size, int protection, int flags, int fd)
{
	void *memory = mmap(NULL, size, protection, flags | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	CHECK(memory != MAP_FAILED);
	return memory;
}

/* The table ends with an empty row. */
static inline int scenario_main(const struct scenario *table, char **argv)
{
	CHECK(argv[1]);
	argument = argv[2];
	setvbuf(stdout, NULL, _IOLBF, 0);
	while (table->name && strcmp(table->name, argv[1]))
		table++;
	CHECK(table->name);
	table->run();
	puts("ok");
	return 0;
}

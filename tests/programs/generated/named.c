/* A JIT that puts three functions at one address in turn, and names them in a perf map.
 * Its argument says how the map is written: "lines" or "buffered". With "crash" the function
 * faults, and with "linger" a fork of the fork goes on calling it. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	PAGE = 4096,
	CALLEE_AT = 64,
	LINGER_CALLS = 20,
	LINGER_MICROSECONDS = 20000,
};

/* call CALLEE_AT; ret. It is never written again, whatever becomes of what it calls. */
static const unsigned char caller[] = { 0xe8, CALLEE_AT - 5, 0, 0, 0, 0xc3 };
static unsigned char *page;
static FILE *map;

static void emit(const char *name, size_t offset, const unsigned char *code, size_t size)
{
	memcpy(page + offset, code, size);
	fprintf(map, "%lx %zx %s\n", (unsigned long)(page + offset), size, name);
}

static void emit_callee(const char *name)
{
	const unsigned char code[] = { 0xb0, (unsigned char)name[0], 0xc3 }; /* mov $N, %al; ret */

	emit(name, CALLEE_AT, code, sizeof code);
}

static void run(void)
{
	((void (*)(void))page)();
}

static void linger(void)
{
	if (fork()) {
		wait(NULL);
		return;
	}
	for (int i = 0; i < LINGER_CALLS; i++) {
		usleep(LINGER_MICROSECONDS);
		run();
	}
}

int main(int argc, char **argv)
{
	const char *mode = argv[argc - 1];

	page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		    0);
	map = fopen("perf-1.map", "w");
	if (page == MAP_FAILED || !map)
		return 1;
	setvbuf(map, NULL, strcmp(mode, "buffered") ? _IOLBF : _IOFBF, PAGE);
	fputs("not an entry\n", map);
	fputs("1 ffffffffffffffff too long\n", map);
	emit("caller", 0, caller, sizeof caller);
	if (!strcmp(mode, "crash"))
		emit("broken", CALLEE_AT, (const unsigned char[]){ 0x90, 0x0f, 0x0b }, 3); /* ud2 */
	else
		emit_callee("first");
	run();
	fflush(map);
	if (!fork()) {
		run();
		if (!strcmp(mode, "linger"))
			linger();
		_exit(0);
	}
	wait(NULL);
	emit_callee("second");
	run();
	fflush(map);
	emit_callee("third \"one\"");
	fflush(map);
	run();
	return 0;
}

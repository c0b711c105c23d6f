/* Code that is replaced after it has run. Every scenario calls first, second, then first. */
#include "../processes/scenario.h"

#define READ_RUN (PROT_READ | PROT_EXEC)

typedef int function(void);

static int first(void)
{
	return 1;
}

static int second(void)
{
	return 2;
}

static function *const targets[] = { first, second, first, NULL };

static void emit_call(char *code, function *target)
{
	/* push %rax; mov $target, %rax; call *%rax; pop %rcx; ret */
	memcpy(code, "\x50\x48\xb8........\xff\xd0\x59\xc3", 15);
	memcpy(code + 3, &target, sizeof target);
}

static void run(char *code, function *target)
{
	CHECK(((function *)code)() == (target == first ? 1 : 2));
}

static void rewrite(char *writable, char *runnable)
{
	for (function *const *target = targets; *target; target++) {
		emit_call(writable, *target);
		run(runnable, *target);
	}
}

static void rewrite_protected(char *code, int while_writing)
{
	for (function *const *target = targets; *target; target++) {
		CHECK(!mprotect(code, PAGE, while_writing));
		emit_call(code, *target);
		CHECK(!mprotect(code, PAGE, READ_RUN));
		run(code, *target);
	}
}

static void writable_code(void)
{
	char *code = map(PAGE, READ_WRITE | PROT_EXEC, MAP_PRIVATE, -1);

	rewrite(code, code);
}

static void write_xor_execute(void)
{
	rewrite_protected(map(PAGE, PROT_NONE, MAP_PRIVATE, -1), READ_WRITE);
}

static void dual_mapped(void)
{
	int fd = memfd_create("code", 0);

	CHECK(!ftruncate(fd, PAGE));
	rewrite(map(PAGE, READ_WRITE, MAP_SHARED, fd), map(PAGE, READ_RUN, MAP_SHARED, fd));
}

static void remapped(void)
{
	char *code = map(PAGE, PROT_NONE, MAP_PRIVATE, -1);

	for (function *const *target = targets; *target; target++) {
		CHECK(mmap(code, PAGE, READ_WRITE | PROT_EXEC,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == code);
		emit_call(code, *target);
		run(code, *target);
	}
}

__attribute__((aligned(PAGE))) static int patched(void)
{
	__asm__(".fill 16, 1, 0x90");
	return 0;
}

static void patched_text(void)
{
	CHECK(patched() == 0);
	rewrite_protected((char *)patched, READ_WRITE | PROT_EXEC);
}

int main(int argc, char **argv)
{
	static const struct scenario table[] = {
		SCENARIO(writable_code), SCENARIO(write_xor_execute), SCENARIO(dual_mapped),
		SCENARIO(remapped),	 SCENARIO(patched_text),      { 0 },
	};

	return scenario_main(table, argv);
}

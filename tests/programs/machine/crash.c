/* Dies in the way that its argument names. */
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

static char not_code[] = { 0xc3 };

void wild_jump(void)
{
	__asm__ volatile("jmp *%0" : : "r"(0x1234L));
}

void wild_return(void)
{
	__asm__ volatile("push $0x1234; ret");
}

void null_call(void)
{
	__asm__ volatile("call *%0" : : "r"(0L));
}

void noncanonical_call(void)
{
	__asm__ volatile("call *%0" : : "r"(1L << 62));
}

void unreadable_target(void)
{
	__asm__ volatile("call *(%0)" : : "r"(8L));
}

void data_call(void)
{
	((void (*)(void))not_code)();
}

void breakpoint(void)
{
	__asm__ volatile("int3");
}

void undefined(void)
{
	__asm__ volatile("ud2");
}

void privileged(void)
{
	__asm__ volatile("hlt");
}

void divide(void)
{
	__asm__ volatile("div %0" : : "c"(0) : "rax", "rdx");
}

void overflow(void)
{
	__asm__ volatile("sub $4000, %rsp; call overflow");
}

#define WAY(name)                                                                                  \
	if (!strcmp(argv[1], #name))                                                               \
	name()

int main(int argc, char **argv)
{
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	setrlimit(RLIMIT_STACK, &(struct rlimit){ 1 << 20, 1 << 20 });
	puts(argv[1]);
	fflush(stdout);
	WAY(wild_jump);
	WAY(wild_return);
	WAY(null_call);
	WAY(noncanonical_call);
	WAY(unreadable_target);
	WAY(data_call);
	WAY(breakpoint);
	WAY(undefined);
	WAY(privileged);
	WAY(divide);
	WAY(overflow);
	return 0;
}

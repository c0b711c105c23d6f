// build: -O1 -pthread
// The main stack, which grows, and a thread's, which has a guard page, each overflow and recover.
#include "../threads/check.h"
#include <setjmp.h>
#include <sys/resource.h>
enum {
	STACK_SIZE = 1 << 20
};

static sigjmp_buf back;
static volatile long depth;

// The count is kept before the stack is touched, and only the store can fault, never the call.
void descend(volatile long *count);
__asm__(".text\n.type descend, @function\n"
	"descend:\n"
	"	incq (%rdi)\n"
	"	sub $1016, %rsp\n"
	"	movq $0, -8(%rsp)\n"
	"	call descend\n"
	"	ud2\n"
	".size descend, . - descend\n");

KEEP void on_overflow(int sig, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

	CHECK(on_alternate_stack());
	CHECK((greg_t)info->si_addr == registers[REG_RSP] - 8);
	siglongjmp(back, 1);
}

KEEP void *overflow(void *arg)
{
	use_alternate_stack();
	if (sigsetjmp(back, 1) == 0)
		descend(&depth);
	return arg;
}

int main(void)
{
	pthread_attr_t small;
	pthread_t id;

	CHECK(setrlimit(RLIMIT_STACK, &(struct rlimit){ STACK_SIZE, STACK_SIZE }) == 0);
	handle(SIGSEGV, on_overflow, SA_ONSTACK);
	overflow(NULL);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, STACK_SIZE);
	CHECK(pthread_create(&id, &small, overflow, NULL) == 0);
	join(id);
	EXPECT_CALLS(descend, depth);
	EXPECT_CALLS(on_overflow, 2);
}

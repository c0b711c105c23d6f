// build: -O1 -fPIE -pie
// status: 139
// tree: main(real_target,call_through)
// A function pointer that lost its upper half must crash, as it does natively,
// although its lower half matches code that has already run.
#include <stdint.h>
#define KEEP __attribute__((noipa))

KEEP int real_target(void)
{
	return 0;
}
KEEP int call_through(int (*target)(void))
{
	return target() + 1;
}

int main(void)
{
	real_target();
	return call_through((int (*)(void))(uintptr_t)(uint32_t)(uintptr_t)real_target) - 1;
}

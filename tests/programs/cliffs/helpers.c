/* Generated code calls a function of this file directly, before and after that is patched. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum {
	PAGE = 4096,
	ALL = PROT_READ | PROT_WRITE | PROT_EXEC,
};

extern unsigned char helper[];
__asm__(".text\n.globl helper\n.type helper, @function\nhelper: mov $1, %eax; ret\n.size helper, "
	"6");

static long sum_of(int (*function)(void))
{
	long sum = 0;

	for (int i = 0; i < 1000; i++)
		sum += function();
	return sum;
}

int main(void)
{
	unsigned char *page = helper - (uintptr_t)helper % PAGE;
	unsigned char *code = mmap(page - (1 << 28), PAGE, ALL, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const int32_t distance = (int32_t)(helper - (code + 5));

	code[0] = 0xe8; /* call helper; ret */
	memcpy(code + 1, &distance, sizeof distance);
	code[5] = 0xc3;
	printf("%ld\n", sum_of((int (*)(void))code));
	if (mprotect(page, 2L * PAGE, ALL))
		return 1;
	helper[1] = 2;
	printf("%ld\n", sum_of((int (*)(void))code));
	return 0;
}

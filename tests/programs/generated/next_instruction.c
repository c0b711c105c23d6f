/* Generated code that stores its argument into the constant of its own next instruction. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum {
	CONSTANT_AT = 4
};

/* Each store has three bytes, and is followed by `mov eax, 0` and `ret`. */
static const char *const stores[] = {
	"\x40\x88\x37", /* mov [rdi], sil */
	"\x40\x86\x37", /* xchg [rdi], sil */
	"\x89\xf0\xaa", /* mov eax, esi; stosb */
};

int main(void)
{
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (size_t i = 0; i < sizeof stores / sizeof *stores; i++) {
		memcpy(mempcpy(code, stores[i], 3), "\xb8\0\0\0\0\xc3", 6);
		for (int value = 1; value < 4; value++)
			printf("%d", ((int (*)(char *, int))code)(code + CONSTANT_AT, value));
	}
	return 0;
}

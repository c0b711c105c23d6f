/* Passes pointers to addresses whose bytes are all printable, and to short texts. */
#include <stdint.h>
#include <sys/mman.h>

const void *show_address(const void *pointer)
{
	return pointer;
}

void show(const char *text)
{
	(void)text;
}

int main(void)
{
	/* As in a program that is not position-independent, in large heaps, and among mappings. */
	static const uintptr_t mapped[] = { 0x303820, 0x7e6a3820, 0x555600413820, 0x7e7e7e6a3820 };
	static const char texts[][16] = { "yes", "four", "fives", "sixes!", "seventh" };
	static const uintptr_t dangling = 0x5555796a3820;
	static const struct __attribute__((packed)) {
		char before;
		uintptr_t address;
	} unaligned = { 0, 0x7e6a3820 };

	for (int i = 0; i < 4; i++) {
		if (mmap((void *)(mapped[i] & -4096UL), 4096, PROT_READ,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED)
			return 1;
		show_address(&mapped[i]);
	}
	show_address(&dangling);
	show_address(&unaligned.before + 1);
	for (int i = 0; i < 5; i++)
		show(texts[i]);
	return 0;
}

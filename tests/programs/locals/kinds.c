/* Crashes with a variable of each kind of C's in a frame. */
#include <complex.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#define KEEP(variable) ({ __asm__ volatile("" : : "r"(&(variable)) : "memory"); })

enum colour {
	RED,
	GREEN,
	BLUE,
	DARK = -4
};
enum access {
	READ = 1,
	WRITE = 2,
	RUN = 4
};

struct node {
	int id;
	const char *label;
	struct node *next;
};

struct packed {
	unsigned low : 3;
	int negative : 5;
	bool flag : 1;
	enum access access : 4;
	unsigned long wide : 40;
};

struct shape {
	enum colour colour;
	union {
		int whole;
		unsigned char bytes[4];
	};
	struct {
		short x, y;
	} corner;
};

struct message {
	int length;
	char text[];
};

struct crowded {
	int table[1000];
	int after;
};

struct secret;

int *volatile nowhere;

__attribute__((noinline)) int crash(void)
{
	*nowhere = 1;
	return 0;
}

__attribute__((noinline)) int hold(int count, struct node *head, struct shape shape)
{
	static int calls = 40;
	static __thread int per_thread = 7;
	signed char tiny = -3;
	unsigned long huge = -1UL;
	__int128 wide = -5, wider = (__int128)1 << 100;
	float narrow = 0.1f;
	long double x87 = 1.25L, vast = 1e4000L;
	double complex root = 1.5 + 2 * I;
	enum colour dark = DARK, stray = 9;
	enum access both = READ | RUN;
	struct packed packed = { 5, -7, true, WRITE, 1UL << 39 };
	int grid[2][3] = { { 1, 2, 3 }, { 4, 5, 6 } };
	char word[16] = "caf\xc3\xa9", full[3] = { 'a', 'b', 'c' }, essay[400];
	const char *words[] = { "one", NULL };
	const char *bad_text = (const char *)8;
	struct node *bad_node = (struct node *)16, *no_node = NULL;
	struct secret *secret = (struct secret *)head;
	struct message *message = (struct message *)grid;
	struct crowded crowded = { .after = 9 };
	int *number = &calls;
	int (*code)(void) = crash;
	int varying[count];

	for (int i = 0; i < count; i++)
		varying[i] = i * i;
	for (size_t i = 0; i < sizeof essay; i += 2)
		memcpy(essay + i, "\xc3\xa9", 2);
	calls++, per_thread++;
	KEEP(calls), KEEP(per_thread), KEEP(tiny), KEEP(huge), KEEP(wide), KEEP(wider),
		KEEP(narrow);
	KEEP(x87), KEEP(vast), KEEP(root), KEEP(dark), KEEP(stray), KEEP(both), KEEP(packed);
	KEEP(grid), KEEP(word), KEEP(full), KEEP(essay), KEEP(words), KEEP(bad_text),
		KEEP(bad_node);
	KEEP(no_node), KEEP(secret), KEEP(message), KEEP(crowded), KEEP(number), KEEP(code);
	KEEP(varying), KEEP(shape), KEEP(head);
	{
		int tiny = 1000;

		KEEP(tiny);

		int result = crash();

		KEEP(result);
	}

	int later = count;

	KEEP(later), KEEP(varying);
	return later;
}

int main(int argc, char **argv)
{
	struct node second = { 2, "second", NULL }, first = { 1, "first", &second };
	struct shape shape = { GREEN, { 0x01020304 }, { -1, 2 } };

	second.next = &first;
	return hold(argc + 3, &first, shape) + 1;
}

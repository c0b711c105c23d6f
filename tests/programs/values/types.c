/* Passes a value of each kind, among structures that shift the registers of those after them. */
#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct mixed {
	int count;
	double weight;
};

struct large {
	long words[4];
};

static jmp_buf escape;

int integers(signed char tiny, unsigned short small, int plain, uint64_t huge, bool flag)
{
	return flag && huge ? tiny + small + plain : 0;
}

double floats(float narrow, int between, double wide)
{
	return narrow + (float)between + wide;
}

const char *pointers(const char *text, const char *none, void (*code)(void), const int *data)
{
	return none || !code || !data ? none : text + 1;
}

struct large shifted(struct mixed pair, struct large copy, long double x87, int last, double final)
{
	copy.words[0] = pair.count + (long)x87 + last + (long) final;
	return copy;
}

int many(int a, int b, int c, int d, int e, int f, int g)
{
	return a + b + c + d + e + f + g;
}

void nothing(void)
{
}

int leaves(int code)
{
	longjmp(escape, code);
}

int main(void)
{
	int local = 0;

	integers(-3, 65535, -70000, UINT64_MAX, true);
	floats(0.1F, 2, -2.5);
	pointers("say \"\xff\"\n", NULL, nothing, &local);
	pointers("0123456789012345678901234567890123456789012345678901234567890123456789", NULL,
		 nothing, &local);
	shifted((struct mixed){ 1, 2 }, (struct large){ { 3 } }, 4, 5, 6.5);
	many(1, 2, 3, 4, 5, 6, 7);
	nothing();
	if (!setjmp(escape))
		leaves(9);
	return 0;
}

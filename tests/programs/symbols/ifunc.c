/* An ifunc of the program's own, beside those of the C library. */
#include <string.h>

static volatile int prefer_shift = 1;

static int scale_by_shift(int n)
{
	return n << 1;
}

static int scale_by_add(int n)
{
	return n + 100;
}

static int (*choose_scale(void))(int)
{
	return prefer_shift ? scale_by_shift : scale_by_add;
}

int scale(int n) __attribute__((ifunc("choose_scale")));

int main(int argc, char **argv)
{
	return scale(argc) + (int)strlen(argv[0]);
}

/* Code in every shape that a range can have. The tests check the functions named sample_. */
#include <stdio.h>
#include <stdlib.h>

#define KEEP __attribute__((noinline, used))

static volatile int total;

KEEP __attribute__((cold)) void sample_report(int value)
{
	total += printf("%d\n", value);
}

KEEP static int sample_negate(int value)
{
	return total - value;
}

/* Its rare branch becomes a part that starts in the middle of a frame. */
KEEP int sample_scan(const int *values, int count)
{
	for (int i = 0; i < count; i++) {
		if (values[i] < 0) {
			sample_report(values[i]);
			total = sample_negate(values[i]);
		}
		total += sample_negate(i);
	}
	return total;
}

/* Its rare branch needs no frame, and so starts as a function does. */
KEEP int sample_leaf(int value)
{
	if (value == 3)
		__builtin_trap();
	return total * value;
}

KEEP int sample_apply(int (*volatile step)(int), int value)
{
	return step(step(value)) + 1;
}

/* With -fno-plt this is the same instruction as a PLT entry. */
KEEP int sample_forward(const char *text)
{
	return puts(text);
}

KEEP __attribute__((constructor)) static void sample_setup(void)
{
	total = getenv("SAMPLE") != NULL;
}

int (*volatile sample_pointer)(int) = sample_negate;
int (*volatile sample_public_pointer)(int) = sample_leaf;
int (*volatile sample_foreign_pointer)(const char *) = puts;

int main(int argc, char **argv)
{
	return sample_scan(&argc, 1) + sample_apply(sample_pointer, sample_forward(argv[0]));
}

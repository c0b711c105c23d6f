/* Crashes under a chain of calls whose variables an optimiser moves, splits, computes and drops. */
#define OUTLINE __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

struct pair {
	int first;
	long second;
};

struct mixed {
	double weight;
	short count;
	unsigned low : 3, high : 9;
};

struct large {
	long words[5];
};

int *volatile nowhere;
volatile long sink;
volatile int seed = 3;

OUTLINE void use(long value)
{
	sink = value;
}

OUTLINE int crash(double ratio, float scale, int divisor)
{
	double product = ratio * scale;
	double halved = ratio / 2;
	int truncated = (int)ratio;
	int rest = divisor % 7;

	*nowhere = (int)product + divisor;
	sink = (long)(ratio + scale) + divisor;
	return (void)halved, (void)truncated, (void)rest, 0;
}

/* Neither parameter is kept, so only the caller can tell them. */
OUTLINE int forgetful(int passed, long constant)
{
	use(passed + constant);
	return crash(seed * 2.5, 0.5f, seed + 20) + 1;
}

INLINE int inner(const struct pair *pair, int step)
{
	int sum = pair->first + step;

	return forgetful(sum, 77) + sum + (int)pair->second;
}

INLINE int outer(int start, int unused)
{
	struct pair pair = { start, start * 3L };

	(void)unused;
	return inner(&pair, 4) + start;
}

OUTLINE int computed(int kept)
{
	const int answer = 42;
	const double half = 0.5;
	const long negative = -5;
	int doubled = kept * 2, shifted = kept >> 1, larger = kept > 10 ? kept : 10;
	unsigned char low = (unsigned char)(kept + 250);
	long widened = -(long)kept;

	(void)answer, (void)half, (void)negative, (void)doubled, (void)shifted, (void)larger;
	(void)low, (void)widened;
	return outer(kept, 9) + kept;
}

OUTLINE int split(struct mixed mixed, struct pair pair, struct large large, int a, int b, int c,
		  char on_stack, long double x87)
{
	int total = 0;

	for (int i = 0; i < 5; i++)
		total += (int)large.words[i];
	use(total + a + b + c);
	return computed(pair.first + mixed.count) + (int)pair.second + mixed.high + on_stack +
	       (int)x87 + (int)mixed.weight + total;
}

/* Its body begins with a loop. */
OUTLINE int count_down(int left, char step)
{
	do
		use(left);
	while ((left -= step) > 0);
	return left;
}

int main(void)
{
	struct mixed mixed = { 1.5, (short)seed, 2, 300 };
	struct pair pair = { seed + 5, seed * 100L };
	struct large large = { { 1, 2, 3, 4, seed } };

	count_down(seed, 1);
	return split(mixed, pair, large, 10, 20, seed, 'x', 2.5L) + 1;
}

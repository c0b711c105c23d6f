/* Inlined calls in the shapes that optimisers give them. Built with -DAPART and -fno-inline, it
 * makes the same calls for real. */
/* clang-format off */

#ifdef APART
#define INLINED static __attribute__((noinline))
#else
#define INLINED static inline __attribute__((always_inline))
#endif
#define REAL __attribute__((noinline))

volatile int seen, rounds = 10;
int table[64];

REAL int report(int value)
{
	return seen = value;
}

__attribute__((cold)) REAL void complain(int value)
{
	seen = -value;
}

INLINED int inner(int value)
{
	return report(value / 10) + seen;
}

INLINED int outer(int value)
{
	int first = inner(value + 1);

	return first ^ inner(first);
}

REAL int nested(int value)
{
	return outer(value) * outer(seen);
}

INLINED void store(int value) { seen = value; }

REAL void adjacent(int value)
{
	store(value);
	store(value + 1); store(value + 2);
}

INLINED int scaled(int value, int factor)
{
	int scale = factor * factor / 7;

	seen = value;
	return value * scale + seen;
}

REAL int hoisted(int count, int factor)
{
	int sum = 0;

	for (int i = 0; i < count; i++)
		sum += scaled(i, factor);
	return sum;
}

INLINED void step(int value)
{
	seen = value;
	report(seen + 3);
}

REAL void unrolled(void)
{
#pragma GCC unroll 4
	for (int i = 0; i < 4; i++)
		step(i);
}

REAL void unrolled_in_part(int count)
{
#pragma GCC unroll 4
	for (int i = 0; i < count; i++)
		store(i);
}

INLINED int sum_to(int count)
{
	int sum = 0;

	for (int i = 0; i < count; i++)
		sum += report(i);
	return sum;
}

REAL int looping(int count)
{
	int sum = 0;

	for (int i = 1; i < count; i++)
		sum += sum_to(i);
	return sum;
}

INLINED int checked(int value)
{
	if (__builtin_expect(seen % 3 == 0, 0)) {
		complain(value);
		value = seen;
	}
	return report(value + 1) + seen;
}

REAL int with_cold_part(int count)
{
	int sum = 0;

	for (int i = 0; i < count; i++)
		sum += checked(i);
	return sum;
}

INLINED int sign(int value)
{
	if (value < seen)
		return report(-1);
	if (value > seen + 2)
		return 1;
	return 0;
}

REAL int branching(int count)
{
	int sum = 0;

	for (int i = 0; i < count; i++)
		if (sign(i * 7 % 5 - 2) > 0)
			sum += report(i % 2);
		else
			seen = 0;
	return sum;
}

INLINED int is_more(void)
{
	return seen++ < rounds;
}

REAL void as_condition(void)
{
	seen = 0;
	while (is_more())
		table[seen] += 2;
}

INLINED void drain(void)
{
	do
		report(seen - 1);
	while (seen > 0);
}

REAL void loop_at_entry(int count)
{
	for (int i = 0; i < count; i++) {
		seen = 3;
		drain();
	}
}

REAL int descend(int depth);

INLINED int through(int depth)
{
	return descend(depth - 1) * seen;
}

REAL int descend(int depth)
{
	return depth ? through(depth) + through(depth) : report(1);
}

int main(void)
{
	nested(rounds);
	adjacent(rounds);
	report(hoisted(rounds, rounds));
	unrolled();
	unrolled_in_part(rounds);
	report(looping(rounds / 2));
	report(with_cold_part(rounds));
	report(branching(rounds));
	as_condition();
	loop_at_entry(rounds / 3);
	report(descend(rounds / 3));
	return 0;
}

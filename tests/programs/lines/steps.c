/* Statements of each kind. A comment says how often control arrives at a line in the whole run. */
/* clang-format off */
volatile int seen, rounds = 5;

__attribute__((noinline)) int twice(int value) { return seen = 2 * value; } // 15

__attribute__((noinline)) int loops(int count)
{
	int sum = 0;

	for (int i = 0; i < count; i++) {
		if (seen & 2)
			seen = 1; // 2
		else
			sum += twice(i); // 3
	}
	while (seen < 20) { // 8
		seen += 3; // 7
		if (seen % 2)
			continue;
		sum += twice(seen) + twice(seen / 4); // 4
	}
	do {
		seen -= 7; // 4
	} while (seen > 0);
	return sum;
}

__attribute__((noinline)) int choose(int value)
{
	switch (value) {
	case 0:
		seen = 10; // 1
		break;
	case 1:
		twice(value); // 1
		/* falls through */
	case 2:
		seen += twice(3); // 2
		break;
	default:
		goto out;
	}
	seen ^= 1; // 3
out:
	return seen;
}

__attribute__((noinline)) int descend(int depth)
{
	if (!depth)
		return twice(1); // 1
	seen = descend(depth - 1); // 2
	return seen;
}

__attribute__((noinline)) void spin(void)
{
	seen = 0;
	do seen++; while (seen < rounds); // 5
}

int main(void)
{
	loops(rounds);
	for (int i = 0; i < rounds; i++)
		choose(i); // 5
	descend(rounds / 2);
	spin();
	return 0;
}

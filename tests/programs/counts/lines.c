/* Loops, branches and recursion, with one statement to a line. */
static int fibonacci(int n)
{
	if (n < 2)
		return n;

	int sum = fibonacci(n - 1);

	sum += fibonacci(n - 2);
	return sum;
}

static int collatz(int n)
{
	int steps = 0;

	while (n != 1) {
		if (n % 2)
			n = 3 * n + 1;
		else
			n /= 2;
		steps++;
	}
	return steps;
}

int main(void)
{
	int total = fibonacci(10);

	for (int i = 1; i <= 30; i++)
		total += collatz(i);
	return total == 0;
}

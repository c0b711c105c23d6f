/* A long run of small calls. It reads a rate at its start, and uses that only at its end. */
#include <stdio.h>
#include <stdlib.h>

enum {
	ACCOUNTS = 4096
};

struct account {
	long balance;
	unsigned postings;
};

static struct account accounts[ACCOUNTS];
static long rate;

static __attribute__((noinline)) unsigned draw(unsigned *seed)
{
	*seed = *seed * 1103515245 + 12345;
	return *seed >> 16;
}

static __attribute__((noinline)) void post(struct account *account, long amount)
{
	account->balance += amount;
	account->postings++;
}

static __attribute__((noinline)) long settle(const struct account *account)
{
	const long fee = rate * 3;

	printf("%u postings, fee %ld\n", account->postings, fee);
	return fee;
}

__attribute__((noinline, cold)) void overdraw(void)
{
	puts("overdrawn");
}

int main(int argc, char **argv)
{
	const long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	unsigned seed = 1;

	rate = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	for (long round = 0; round < rounds; round++) {
		struct account *account = &accounts[draw(&seed) % ACCOUNTS];

		post(account, draw(&seed) % 100);
		if (account->balance < 0)
			overdraw();
	}
	return settle(&accounts[0]) > 100;
}

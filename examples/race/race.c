// Two tellers pay into one account with no lock. A deposit is lost if one teller is interrupted
// between reading the balance and writing it, and the other runs meanwhile.
#include <pthread.h>
#include <stdio.h>

enum {
	TELLERS = 2,
	DEPOSITS = 5000
};

static volatile long balance;
static long receipts[TELLERS];

static void write_receipt(long *book)
{
	++*book;
}

static void deposit(long *book)
{
	long before = balance;

	write_receipt(book);
	balance = before + 1;
}

static void *teller(void *book)
{
	for (int i = 0; i < DEPOSITS; i++)
		deposit(book);
	return NULL;
}

static void report_loss(long paid)
{
	printf("lost %ld of %ld deposits\n", paid - balance, paid);
}

int main(void)
{
	pthread_t tellers[TELLERS];
	long paid = 0;

	for (int i = 0; i < TELLERS; i++)
		if (pthread_create(&tellers[i], NULL, teller, &receipts[i]) != 0)
			return 2;
	for (int i = 0; i < TELLERS; i++) {
		pthread_join(tellers[i], NULL);
		paid += receipts[i];
	}
	if (balance != paid) {
		report_loss(paid);
		return 1;
	}
	printf("all %ld deposits arrived\n", paid);
	return 0;
}

// Two threads move money between two accounts in opposite directions. Each locks the payer first,
// so they may wait for each other for ever.
#include <pthread.h>
#include <stdio.h>

enum {
	TRANSFERS = 20
};

struct account {
	pthread_mutex_t lock;
	long balance;
};

static struct account checking = { PTHREAD_MUTEX_INITIALIZER, 1000 };
static struct account savings = { PTHREAD_MUTEX_INITIALIZER, 1000 };

static void transfer(struct account *from, struct account *to, long amount)
{
	pthread_mutex_lock(&from->lock);
	pthread_mutex_lock(&to->lock);
	from->balance -= amount;
	to->balance += amount;
	pthread_mutex_unlock(&to->lock);
	pthread_mutex_unlock(&from->lock);
}

static void *save(void *unused)
{
	for (int i = 0; i < TRANSFERS; i++)
		transfer(&checking, &savings, 10);
	return unused;
}

static void *spend(void *unused)
{
	for (int i = 0; i < TRANSFERS; i++)
		transfer(&savings, &checking, 5);
	return unused;
}

int main(void)
{
	pthread_t saver, spender;

	if (pthread_create(&saver, NULL, save, NULL) != 0 ||
	    pthread_create(&spender, NULL, spend, NULL) != 0)
		return 2;
	pthread_join(saver, NULL);
	pthread_join(spender, NULL);
	printf("%ld and %ld\n", checking.balance, savings.balance);
	return 0;
}

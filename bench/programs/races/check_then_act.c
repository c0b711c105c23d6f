// Two clerks sell seats until none is left. Each access takes the lock, but the check and the sale
// take it apart, so both clerks may sell the last seat.
#include <pthread.h>
#include <stdio.h>

enum {
	CLERKS = 2,
	SEATS = 50
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int seats = SEATS;

static int seats_left(void)
{
	pthread_mutex_lock(&lock);
	int left = seats;

	pthread_mutex_unlock(&lock);
	return left;
}

static void take_seat(void)
{
	pthread_mutex_lock(&lock);
	seats--;
	pthread_mutex_unlock(&lock);
}

static void *sell(void *unused)
{
	char ticket[32];

	for (int sold = 1; seats_left() > 0; sold++) {
		take_seat();
		snprintf(ticket, sizeof ticket, "ticket %d", sold);
	}
	return unused;
}

int main(void)
{
	pthread_t clerks[CLERKS];

	for (int i = 0; i < CLERKS; i++)
		if (pthread_create(&clerks[i], NULL, sell, NULL) != 0)
			return 2;
	for (int i = 0; i < CLERKS; i++)
		pthread_join(clerks[i], NULL);
	printf("%d seats are left\n", seats);
	return seats != 0;
}

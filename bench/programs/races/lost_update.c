// Two workers checksum blocks and count them in a total that has no lock. At -O2 the count is one
// instruction, which reads and writes memory.
#include <pthread.h>
#include <stdio.h>

enum {
	WORKERS = 2,
	BLOCKS = 200,
	BLOCK_SIZE = 64
};

struct worker {
	pthread_t thread;
	unsigned char data[BLOCKS][BLOCK_SIZE];
	unsigned sums[BLOCKS];
};

static struct worker workers[WORKERS];
long blocks_done;

__attribute__((noinline)) void finish_block(struct worker *worker, int block)
{
	unsigned sum = 1;

	for (int i = 0; i < BLOCK_SIZE; i++)
		sum = sum * 31 + worker->data[block][i];
	worker->sums[block] = sum;
	blocks_done++;
}

static void *work(void *worker)
{
	for (int block = 0; block < BLOCKS; block++)
		finish_block(worker, block);
	return NULL;
}

int main(void)
{
	for (int i = 0; i < WORKERS; i++)
		if (pthread_create(&workers[i].thread, NULL, work, &workers[i]) != 0)
			return 2;
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i].thread, NULL);
	printf("%ld of %d blocks\n", blocks_done, WORKERS * BLOCKS);
	return blocks_done != WORKERS * BLOCKS;
}

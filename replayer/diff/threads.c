/* Pairs the threads of two trees. */
#include "replayer/diff/threads.h"

#include <string.h>
#include <xxhash.h>

/* The key under which a thread's id is first free. A file may give an id twice. */
static uint64_t free_key(const struct map *taken, const struct tree_thread *thread)
{
	uint64_t key = XXH3_64bits(thread->id, strlen(thread->id));

	while (map_get(taken, key))
		key++;
	return key;
}

struct thread_pairs threads_pair(const struct tree *a, const struct tree *b)
{
	struct thread_pairs pairs = { 0 };
	struct map indexes[SIDES] = { 0 };

	for (size_t i = 0; i < a->threads.count; i++) {
		vec_push(&pairs, (struct thread_pair){ { &a->threads.items[i], NULL } });
		map_set(&indexes[SIDE_A], free_key(&indexes[SIDE_A], &a->threads.items[i]), i + 1);
	}
	for (size_t i = 0; i < b->threads.count; i++) {
		const struct tree_thread *thread = &b->threads.items[i];
		uint64_t key = free_key(&indexes[SIDE_B], thread);
		uint64_t twin = map_get(&indexes[SIDE_A], key);

		map_set(&indexes[SIDE_B], key, i + 1);
		if (twin && pairs.items)
			pairs.items[twin - 1].threads[SIDE_B] = thread;
		else
			vec_push(&pairs, (struct thread_pair){ { NULL, thread } });
	}
	map_deinit(&indexes[SIDE_A]);
	map_deinit(&indexes[SIDE_B]);
	return pairs;
}

/* The set of live bytes, in memory and in each thread's registers. */
#include "replayer/flow/slicer/private.h"

#include <stdlib.h>
#include <string.h>

flow_tag live_get(const struct live_set *live, uint64_t address)
{
	const struct live_line *line = live_may_touch(live, address, 1)
					       ? map_get_pointer(&live->lines, address / LINE_BYTES)
					       : NULL;

	return line ? line->tags[address % LINE_BYTES] : 0;
}

void live_set(struct live_set *live, uint64_t address, flow_tag tag)
{
	const uint64_t key = address / LINE_BYTES, bit = UINT64_C(1) << address % LINE_BYTES;
	struct live_line *line = map_get_pointer(&live->lines, key);

	if (!line && !tag)
		return;
	if (!line) {
		line = xcalloc(1, sizeof *line);
		map_set_pointer(&live->lines, key, line);
		live->filter[key % FILTER_LINES]++;
	}
	line->tags[address % LINE_BYTES] = tag;
	line->mask = tag ? line->mask | bit : line->mask & ~bit;
	if (line->mask)
		return;
	free(line);
	map_set(&live->lines, key, 0);
	live->filter[key % FILTER_LINES]--;
}

static void list_line(const struct live_set *live, uint64_t key, uint64_t start, uint64_t size,
		      live_runs *runs)
{
	const struct live_line *line = map_get_pointer(&live->lines, key);

	for (uint64_t mask = line ? line->mask : 0; mask; mask &= mask - 1) {
		const uint64_t address = key * LINE_BYTES + (uint64_t)__builtin_ctzll(mask);
		const flow_tag tag = line->tags[address % LINE_BYTES];

		if (address - start >= size)
			continue;
		if (runs->count && vec_last(runs)->tag == tag &&
		    vec_last(runs)->address + vec_last(runs)->size == address)
			vec_last(runs)->size++;
		else
			vec_push(runs, (struct live_run){ address, 1, tag });
	}
}

static int compare_keys(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* It goes through the range or through the set, whichever is smaller. */
void live_list(const struct live_set *live, uint64_t address, uint64_t size, live_runs *runs)
{
	const uint64_t first = address / LINE_BYTES, last = (address + size - 1) / LINE_BYTES;
	VEC(uint64_t) keys = { 0 };

	if (!size)
		return;
	if (last - first < live->lines.capacity) {
		for (uint64_t key = first; key <= last; key++)
			if (live->filter[key % FILTER_LINES])
				list_line(live, key, address, size, runs);
		return;
	}
	for (size_t i = 0; i < live->lines.capacity; i++)
		if (live->lines.slots[i].value && live->lines.slots[i].key - first <= last - first)
			vec_push(&keys, live->lines.slots[i].key);
	if (keys.count)
		qsort(keys.items, keys.count, sizeof *keys.items, compare_keys);
	vec_each(key, &keys)
		list_line(live, *key, address, size, runs);
	vec_free(&keys);
}

void live_take(struct live_set *live, uint64_t address, uint64_t size, live_runs *runs)
{
	live_list(live, address, size, runs);
	vec_each(run, runs)
		for (uint64_t i = 0; i < run->size; i++)
			live_set(live, run->address + i, 0);
}

struct live_thread *live_thread(struct live_set *live, uint64_t key)
{
	struct live_thread *thread = map_get_pointer(&live->threads, key);

	if (!thread) {
		thread = xcalloc(1, sizeof *thread);
		map_set_pointer(&live->threads, key, thread);
	}
	return thread;
}

static flow_tag any_of_thread(const struct live_thread *thread)
{
	for (; thread; thread = thread->interrupted) {
		if (thread->branches.count)
			return thread->branches.items->tag;
		for (unsigned at = 0; thread->units && at < FILE_SIZE; at++)
			if (thread->registers[at])
				return thread->registers[at];
	}
	return 0;
}

static flow_tag any_register(const struct live_set *live)
{
	flow_tag tag = 0;

	for (size_t i = 0; !tag && i < live->threads.capacity; i++)
		tag = any_of_thread((const void *)(uintptr_t)live->threads.slots[i].value);
	return tag;
}

bool live_has_registers(struct live_set *live)
{
	return any_register(live);
}

uint64_t live_units_of_only(const struct live_set *live, uint64_t key)
{
	const struct live_thread *thread = map_get_pointer(&live->threads, key);

	for (size_t i = 0; i < live->threads.capacity; i++)
		if (live->threads.slots[i].key != key &&
		    any_of_thread((const void *)(uintptr_t)live->threads.slots[i].value))
			return 0;
	return thread && !thread->branches.count && !thread->interrupted ? thread->units : 0;
}

flow_tag live_any(const struct live_set *live)
{
	for (size_t i = 0; live->lines.count && i < live->lines.capacity; i++) {
		const struct live_line *line = (const void *)(uintptr_t)live->lines.slots[i].value;

		if (line)
			return line->tags[__builtin_ctzll(line->mask)];
	}
	return any_register(live);
}

void live_thread_destroy(struct live_thread *thread)
{
	while (thread) {
		struct live_thread *interrupted = thread->interrupted;

		vec_free(&thread->branches);
		free(thread);
		thread = interrupted;
	}
}

void live_clear(struct live_set *live)
{
	for (size_t i = 0; i < live->threads.capacity; i++)
		live_thread_destroy((void *)(uintptr_t)live->threads.slots[i].value);
	map_deinit(&live->threads);
	map_deinit_with_values(&live->lines);
	memset(live->filter, 0, sizeof live->filter);
}

/* Copies a redirected call's outputs from scratch memory to the program's. */
#include <linux/errno.h>

#include "common/syscalls/outputs.h"
#include "common/syscalls/rules.h"
#include "common/syscalls/scratch.h"

enum {
	MERGE_BYTES = 512
};

/* The piece whose stand-in holds an address, or NULL if the address is the program's own. */
static const struct scratch_piece *find_piece(const struct scratch_plan *plan, uint64_t address)
{
	size_t low = 0;
	size_t high = plan->piece_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct scratch_piece *piece = scratch_piece(plan, middle);

		if (address < piece->stand_in)
			high = middle;
		else if (address - piece->stand_in >= piece->size)
			low = middle + 1;
		else
			return piece;
	}
	return NULL;
}

/* Stores the bytes of `now` that differ from `before`, and keeps what other threads have put in
 * the rest. `size` is at most MERGE_BYTES. */
static bool merge_changes(const struct syscall_memory *memory, uint64_t to, const uint8_t *now,
			  const uint8_t *before, size_t size)
{
	uint8_t merged[MERGE_BYTES];
	size_t first = 0;

	while (first < size && now[first] == before[first])
		first++;
	if (first == size)
		return true;
	while (now[size - 1] == before[size - 1])
		size--;
	if (!memory->read(to + first, merged + first, size - first))
		return false;
	for (size_t i = first; i < size; i++)
		if (now[i] != before[i])
			merged[i] = now[i];
	return memory->write(to + first, merged + first, size - first);
}

struct copier {
	const struct scratch_plan *plan;
	const struct syscall_memory *memory;
	bool moved; /* the program's vectors no longer lead to the same buffers */
	bool faulted;
};

static void copy_range(void *context, uint64_t address, uint64_t size, unsigned traits)
{
	struct copier *copier = context;
	const struct scratch_piece *piece = find_piece(copier->plan, address);

	copier->faulted |= copier->moved;
	if (!piece || copier->faulted)
		return;

	uint64_t offset = address - piece->stand_in;
	uint64_t to = piece->program + offset;
	const uint8_t *from = (const uint8_t *)address;

	size = MIN(size, piece->size - offset);
	if (!(traits & TRAITS_INEXACT)) {
		copier->faulted = !copier->memory->write(to, from, size);
		return;
	}
	for (uint64_t done = 0; piece->has_snapshot && done < size && !copier->faulted;
	     done += MERGE_BYTES)
		copier->faulted = !merge_changes(copier->memory, to + done, from + done,
						 from + piece->size + done,
						 MIN(size - done, (uint64_t)MERGE_BYTES));
}

void syscall_copy_back(struct syscall_call *call, const struct syscall_memory *memory,
		       const void *scratch)
{
	if (!scratch_is_needed(call))
		return;

	const struct scratch_plan *plan = scratch;
	struct copier copier = { .plan = plan, .memory = memory };
	struct syscall_call redirected = plan->call;

	/* syscall_outputs will follow the program's vectors, and must find there what we wrote. */
	copier.moved = syscall_digest_buffers(call, memory) != plan->buffers_digest;
	redirected.result = call->result;
	syscall_walk_outputs(&redirected, memory, copy_range, &copier);
	call->copied_back = true;
	if (copier.faulted)
		call->result = -EFAULT;
}

/* The memory that a record gives new content. */
#pragma once

#include "common/trace/records.h"

#include <asm/unistd.h>

struct written_range {
	uint64_t address, size;
};

/* Its size is 0 if there is none. What others write to shared memory has no address in its record.
 */
static inline struct written_range record_written_range(const struct record *record)
{
	enum {
		DISCARDING_ADVICE = 4 /* MADV_DONTNEED */
	};
	const struct record_write *write = (const void *)record;
	const struct record_memory *call = (const void *)record;
	const struct record_map_file *file = (const void *)record;
	const struct record_map_shared *shared = (const void *)record;

	if (record->kind == RECORD_WRITE || record->kind == RECORD_POKE)
		return (struct written_range){ write->address, record->size - sizeof *write };
	if (record->kind == RECORD_STALE)
		return (struct written_range){ ((const struct record_stale *)record)->address,
					       record->detail };
	if (record->kind == RECORD_MAP_FILE)
		return (struct written_range){ file->address, file->size };
	if (record->kind == RECORD_MAP_SHARED)
		return (struct written_range){ shared->address, shared->size };
	if (record->kind != RECORD_MEMORY || call->result < 0)
		return (struct written_range){ 0 };
	if (record->detail == __NR_mmap)
		return (struct written_range){ (uint64_t)call->result, call->args[1] };
	if (record->detail == __NR_mremap && (uint64_t)call->result != call->args[0])
		return (struct written_range){ (uint64_t)call->result, call->args[2] };
	if (record->detail == __NR_madvise && call->args[2] == DISCARDING_ADVICE)
		return (struct written_range){ call->args[0], call->args[1] };
	return (struct written_range){ 0 };
}

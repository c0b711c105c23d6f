/* Checks the shape of every record before anything acts on it. A trace may be a stranger's. */
#include "common/trace/validate.h"

#include <sys/syscall.h>

#include "common/trace/clocks.h"
#include "common/trace/records.h"
#include "common/trace/region.h"

enum tail {
	TAIL_NONE,
	TAIL_BYTES,
	TAIL_STRING,
};

static const struct {
	uint32_t size;
	enum tail tail;
} shapes[RECORD_KINDS] = {
	[RECORD_POINT] = { sizeof(struct record_point), TAIL_NONE },
	[RECORD_SYSCALL] = { sizeof(struct record_syscall), TAIL_NONE },
	[RECORD_RESULT] = { sizeof(struct record_value), TAIL_NONE },
	[RECORD_WRITE] = { sizeof(struct record_write), TAIL_BYTES },
	[RECORD_PATH] = { sizeof(struct record_path), TAIL_STRING },
	[RECORD_OUTPUT] = { sizeof(struct record_output), TAIL_NONE },
	[RECORD_INPUT] = { sizeof(struct record_input), TAIL_BYTES },
	[RECORD_MEMORY] = { sizeof(struct record_memory), TAIL_NONE },
	[RECORD_IMAGE] = { sizeof(struct record_image), TAIL_STRING },
	[RECORD_MAP_FILE] = { sizeof(struct record_map_file), TAIL_STRING },
	[RECORD_MAP_SHARED] = { sizeof(struct record_map_shared), TAIL_NONE },
	[RECORD_SHARED_SIZE] = { sizeof(struct record_shared), TAIL_NONE },
	[RECORD_SHARED_WRITE] = { sizeof(struct record_shared), TAIL_BYTES },
	[RECORD_POKE] = { sizeof(struct record_write), TAIL_BYTES },
	[RECORD_REGISTERS] = { sizeof(struct record_registers), TAIL_BYTES },
	[RECORD_SIGNAL] = { sizeof(struct record_signal), TAIL_NONE },
	[RECORD_THREAD] = { sizeof(struct record_value), TAIL_NONE },
	[RECORD_SPAWN] = { sizeof(struct record_spawn), TAIL_STRING },
	[RECORD_EXEC] = { sizeof(struct record_value), TAIL_NONE },
	[RECORD_THREAD_END] = { sizeof(struct record_value), TAIL_NONE },
	[RECORD_DESCRIPTOR] = { sizeof(struct record_path), TAIL_STRING },
	[RECORD_STACK_LIMIT] = { sizeof(struct record_value), TAIL_NONE },
	[RECORD_CONTINUE] = { sizeof(struct record_continue), TAIL_NONE },
	[RECORD_STATE] = { sizeof(struct record_state), TAIL_STRING },
	[RECORD_PAGES] = { sizeof(struct record_pages), TAIL_BYTES },
	[RECORD_PARKED] = { sizeof(struct record_parked), TAIL_STRING },
	[RECORD_JIT_LOG] = { sizeof(struct record_jit_log), TAIL_BYTES },
	[RECORD_STALE] = { sizeof(struct record_stale), TAIL_NONE },
	[RECORD_CLOCKS] = { sizeof(struct record), TAIL_BYTES },
	[RECORD_SHARED_HOLE] = { sizeof(struct record_hole), TAIL_NONE },
	[RECORD_END] = { sizeof(struct record_value), TAIL_NONE },
};

static bool manages_memory(unsigned number)
{
	return number == SYS_mmap || number == SYS_munmap || number == SYS_mprotect ||
	       number == SYS_mremap || number == SYS_madvise || number == SYS_arch_prctl;
}

static bool is_user_range(uint64_t address, uint64_t size)
{
	return size && size <= INT64_MAX && address <= INT64_MAX && !(address % PAGE_BYTES) &&
	       !region_overlaps(address, size);
}

static bool has_valid_fields(const struct record *record, uint32_t tail_size)
{
	const struct record_map_file *file = (const void *)record;
	const struct record_map_shared *shared = (const void *)record;

	switch (record->kind) {
	case RECORD_POINT:
		return record->detail <= POINT_PAUSE && record->detail != POINT_SYSCALL;
	case RECORD_SYSCALL:
		return record->detail == POINT_SYSCALL;
	case RECORD_OUTPUT:
		return record->detail == 1 || record->detail == 2;
	case RECORD_INPUT:
		return tail_size == (unsigned)__builtin_popcount(record->detail) * sizeof(uint64_t);
	case RECORD_MEMORY:
		return manages_memory(record->detail);
	case RECORD_MAP_FILE:
		return is_user_range(file->address, file->size) && !(file->offset % PAGE_BYTES);
	case RECORD_MAP_SHARED:
		return is_user_range(shared->address, shared->size);
	case RECORD_REGISTERS:
		return tail_size <= XSTATE_MAX;
	case RECORD_PAGES:
		return tail_size <= PAGES_IN_CHUNK * sizeof(struct page_reference) &&
		       is_user_range(((const struct record_pages *)record)->address,
				     tail_size / sizeof(struct page_reference) * PAGE_BYTES);
	case RECORD_PARKED:
		return record->detail <= POINT_SYSCALL &&
		       ((const struct record_parked *)record)->started <= STARTED_BY_FORK;
	case RECORD_STALE:
		return record->detail <= sizeof(uint64_t);
	case RECORD_CLOCKS:
		return record->detail;
	case RECORD_SPAWN:
		return record->detail <= SPAWN_FORK;
	default:
		return true;
	}
}

static bool is_valid(const struct record *record)
{
	if (record->kind >= RECORD_KINDS || !shapes[record->kind].size ||
	    record->size < shapes[record->kind].size)
		return false;

	uint32_t tail_size = record->size - shapes[record->kind].size;
	enum tail tail = shapes[record->kind].tail;

	if (tail == TAIL_NONE && tail_size)
		return false;
	if (tail == TAIL_STRING && (!tail_size || ((const char *)record)[record->size - 1]))
		return false;
	return has_valid_fields(record, tail_size);
}

bool chunk_is_valid(const uint8_t *chunk, size_t size)
{
	if (size % RECORD_ALIGNMENT)
		return false;
	for (size_t at = 0; at < size;) {
		const struct record *record = (const struct record *)(chunk + at);

		if (record->size > size - at || !is_valid(record))
			return false;
		at += record_span(record);
	}
	return true;
}

enum stream_status chunk_read(struct stream_reader *reader, uint8_t *chunk, size_t *size)
{
	const enum stream_status status = stream_read(reader, chunk, size);

	if (status != STREAM_CHUNK || (chunk_is_valid(chunk, *size) && clocks_unpack(chunk, size)))
		return status;
	*size = 0;
	return STREAM_DAMAGED;
}

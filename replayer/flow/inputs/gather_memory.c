/* Reads an image's records of memory into its history of mappings and its first stack. */
#include "replayer/flow/inputs/gather.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum {
	FIRST_STACK_MAX = 8 << 20 /* the kernel allows less for arguments and variables */
};

void gather_stack_bytes(struct gathering *gathering, uint64_t address, const void *bytes,
			uint64_t size)
{
	const uint64_t at = address - gathering->stack.address;

	if (!bytes || at >= gathering->stack.size)
		return;
	memcpy(gathering->stack_bytes + at, bytes, MIN(size, gathering->stack.size - at));
	gathering->stack_unused = MIN(gathering->stack_unused, at);
}

void gather_finish_start(struct gathering *gathering, uint64_t stack_pointer)
{
	const size_t unused = gathering->stack_unused;

	if (!gathering->is_starting)
		return;
	gathering->is_starting = false;
	first_stack_parse(gathering->inputs, gathering->image,
			  gathering->stack_bytes ? gathering->stack_bytes + unused : "",
			  gathering->stack.size - unused,
			  gathering->stack.address + gathering->stack.size, stack_pointer);
}

static struct mapping_change change_now(const struct gathering *gathering, enum mapping_kind kind,
					uint64_t address, uint64_t size)
{
	return (struct mapping_change){ .moment = gathering->is_starting
							  ? moment_start(gathering->point.image)
							  : gathering->point,
					.kind = kind,
					.address = address,
					.size = ALIGN_UP(size, PAGE_BYTES) };
}

static void change(struct gathering *gathering, enum mapping_kind kind, uint64_t address,
		   uint64_t size)
{
	history_add(&gathering->image->mappings, change_now(gathering, kind, address, size));
}

static void on_pages(struct gathering *gathering, const struct record_pages *pages)
{
	const size_t count = (pages->head.size - sizeof *pages) / sizeof *pages->references;

	change(gathering, MAPPING_DROPPED, pages->address, count * PAGE_BYTES);
	for (size_t i = 0; i < count; i++) {
		const struct page_reference *page = &pages->references[i];
		const struct place place = { PLACE_PAGES, page->stream, page->position,
					     page->index * PAGE_BYTES };
		const uint64_t address = pages->address + i * PAGE_BYTES;
		uint64_t size = PAGE_BYTES;

		if (address - gathering->stack.address >= gathering->stack.size)
			continue;

		const uint8_t *bytes = contents_at(gathering->inputs, place, &size);

		gather_stack_bytes(gathering, address, bytes, size);
	}
}

/* The arguments of the running thread's call, if that is mmap. */
static const uint64_t *mmap_args(const struct gathering *gathering)
{
	const struct system_call *call = open_call(gathering);

	return call && call->number == SYS_mmap && !gathering->is_starting
		       ? gathering->thread->event.args
		       : NULL;
}

static bool is_mapping_file(const struct gathering *gathering)
{
	return mmap_args(gathering) && !(mmap_args(gathering)[3] & MAP_ANONYMOUS);
}

static void add_file_mapping(struct gathering *gathering, struct mapping_change mapping)
{
	struct input_event event = event_now(gathering, EVENT_OF_MAPPING);

	event.args[0] = gathering->image->mappings.changes.count;
	event.args[1] = NONE;
	if (is_mapping_file(gathering)) {
		event.args[1] = (uint32_t)mmap_args(gathering)[4];
		mapping.from = mmap_args(gathering)[5];
	}
	history_add(&gathering->image->mappings, mapping);
	vec_push(&gathering->image->events, event);
}

static void on_map_file(struct gathering *gathering, const struct record_map_file *record)
{
	struct inputs *inputs = gathering->inputs;
	struct mapping_change mapping =
		change_now(gathering, MAPPING_FILE, record->address, record->size);

	mapping.from = record->offset;
	mapping.path = inputs_intern(inputs, record->path);
	mapping.place =
		(struct place){ PLACE_FILE, (uint32_t)inputs->hashes.count, 0, record->offset };
	mapping.is_code = record->protection & PROT_EXEC;
	vec_push(&inputs->hashes, record->hash);
	if (record->protection & PROT_WRITE)
		gathering->data_mapping = (uint32_t)gathering->image->mappings.changes.count;
	add_file_mapping(gathering, mapping);
}

static void on_map_shared(struct gathering *gathering, const struct record_map_shared *record)
{
	if (record->is_private && !gathering->is_starting)
		return; /* the file's own record has come before */
	if (!is_mapping_file(gathering))
		change(gathering, MAPPING_SHARED, record->address, record->size);
	else if (mmap_args(gathering)[3] & MAP_SHARED)
		add_file_mapping(gathering, change_now(gathering, MAPPING_FILE, record->address,
						       record->size));
}

/* What a shared mapping of a file holds at first is logged as a change by others. */
static void add_shared_part(struct gathering *gathering, const struct record_shared *record,
			    uint64_t size)
{
	const struct mapping_history *history = &gathering->image->mappings;

	if (!is_mapping_file(gathering) || !history->changes.count ||
	    !(mmap_args(gathering)[3] & MAP_SHARED))
		return;

	struct mapping_change part = *vec_last(&history->changes);
	struct input_event event = event_now(gathering, EVENT_OF_MAPPING);
	const uint64_t skip = record->offset - mmap_args(gathering)[5];

	if (part.kind != MAPPING_FILE || moment_compare(part.moment, gathering->point) ||
	    skip >= mmap_args(gathering)[1])
		return;
	part.address += record->offset - part.from;
	part.from = record->offset;
	part.size = MIN(size, mmap_args(gathering)[1] - skip);
	part.place = place_of(gathering, record, record->bytes);
	event.args[0] = history->changes.count;
	event.args[1] = (uint32_t)mmap_args(gathering)[4];
	history_add(&gathering->image->mappings, part);
	vec_push(&gathering->image->events, event);
}

/* Changes come in whole pages, which may reach past the file's end. */
static void on_shared(struct gathering *gathering, const struct record_shared *record)
{
	const uint64_t end = map_get(&gathering->shared_sizes, record->object);

	if (record->head.kind == RECORD_SHARED_SIZE)
		map_set(&gathering->shared_sizes, record->object, record->offset);
	else if (record->offset < end)
		add_shared_part(gathering, record,
				MIN(record->head.size - sizeof *record, end - record->offset));
}

/* The kernel and the loader both put a module's .bss right after its data, at a fixed address. */
static const struct mapping_change *data_before(const struct gathering *gathering, uint64_t address)
{
	const bool is_fixed = gathering->is_starting ||
			      (mmap_args(gathering) && mmap_args(gathering)[3] & MAP_FIXED);

	if (!is_fixed || gathering->data_mapping == NONE)
		return NULL;

	const struct mapping_change *data =
		&gathering->image->mappings.changes.items[gathering->data_mapping];

	return data->address + data->size == address ? data : NULL;
}

static void note_stack(struct gathering *gathering, uint64_t address, uint64_t size)
{
	const uint64_t kept = MIN(size, FIRST_STACK_MAX);

	free(gathering->stack_bytes);
	gathering->stack = (struct span){ address + size - kept, kept };
	gathering->stack_bytes = xcalloc(1, kept + 1);
	gathering->stack_unused = kept;
}

static void on_anonymous(struct gathering *gathering, const uint64_t *args)
{
	struct mapping_change mapping = change_now(gathering, MAPPING_FRESH, args[0], args[1]);
	const struct mapping_change *data = data_before(gathering, args[0]);

	if (gathering->is_starting && args[3] & MAP_GROWSDOWN)
		note_stack(gathering, args[0], args[1]);
	if (is_mapping_file(gathering)) {
		mapping.kind = MAPPING_FILE;
		add_file_mapping(gathering, mapping);
		return;
	}
	if (gathering->is_starting && gathering->starts_late) {
		mapping.kind = MAPPING_DROPPED;
	} else if (data) {
		mapping.kind = MAPPING_AFTER_FILE;
		mapping.path = data->path;
		mapping.place = data->place;
		gathering->data_mapping = NONE;
	}
	history_add(&gathering->image->mappings, mapping);
}

static void on_remap(struct gathering *gathering, const uint64_t *args, uint64_t address)
{
	const uint64_t old_size = ALIGN_UP(args[1], PAGE_BYTES),
		       size = ALIGN_UP(args[2], PAGE_BYTES);
	struct mapping_change move =
		change_now(gathering, MAPPING_MOVED, address, MIN(old_size, size));

	move.from = args[0];
	if (address != args[0]) {
		change(gathering, MAPPING_GONE, args[0], old_size);
		history_add(&gathering->image->mappings, move);
	} else if (size < old_size) {
		change(gathering, MAPPING_GONE, address + size, old_size - size);
	}
	if (size > old_size) {
		struct mapping_change growth =
			change_now(gathering, MAPPING_GROWN, address + old_size, size - old_size);

		growth.from = args[0] + old_size;
		history_add(&gathering->image->mappings, growth);
	}
}

static void on_memory(struct gathering *gathering, const struct record_memory *record)
{
	const uint64_t *args = record->args;

	if (record->head.detail == SYS_mmap)
		on_anonymous(gathering, args);
	else if (record->head.detail == SYS_munmap)
		change(gathering, MAPPING_GONE, args[0], args[1]);
	else if (record->head.detail == SYS_mremap)
		on_remap(gathering, args, (uint64_t)record->result);
	else if (record->head.detail == SYS_madvise && args[2] == MADV_DONTNEED)
		history_add(&gathering->image->emptyings,
			    change_now(gathering, MAPPING_FRESH, args[0], args[1]));
}

void gather_memory_record(struct gathering *gathering, const struct record *record)
{
	if (record->kind == RECORD_MEMORY)
		on_memory(gathering, (const void *)record);
	else if (record->kind == RECORD_MAP_FILE)
		on_map_file(gathering, (const void *)record);
	else if (record->kind == RECORD_MAP_SHARED)
		on_map_shared(gathering, (const void *)record);
	else if (record->kind != RECORD_PAGES)
		on_shared(gathering, (const void *)record);
	else if (gathering->is_starting)
		on_pages(gathering, (const void *)record);
}

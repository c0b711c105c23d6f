/* Reads an image's records into its calls, mappings and events. */
#include "common/trace/scan.h"
#include "replayer/flow/inputs/private.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
	FIRST_STACK_MAX = 8 << 20, /* the kernel allows less for arguments and variables */
	HEAD_BYTES = 24,	   /* enough for a siginfo's code and pid */
};

struct gathered_thread {
	bool is_in_call;
	bool is_own_process;
	const char *writer;	  /* what writes to it while it is in no call */
	struct input_event event; /* of its call */
	uint8_t head[HEAD_BYTES]; /* the first that the call wrote */
	uint32_t spawned;	  /* the serial of the call's child, plus 1 */
};

struct gathering {
	struct inputs *inputs;
	struct image_inputs *image;
	struct moment point; /* the latest */
	uint32_t points;     /* at its tick */
	uint64_t records;
	uint32_t next_stream, serial;
	struct place place; /* of the record */
	struct map threads, serial_of_pid, image_of_serial, shared_sizes;
	struct gathered_thread *thread;

	bool is_starting;  /* the records are those of its first checkpoint */
	bool starts_late;  /* that is a periodic one */
	struct span stack; /* the top of it, while starting */
	char *stack_bytes;
	size_t stack_unused;
	uint32_t data_mapping; /* the latest that is a file's and writable */
};

static void switch_to(struct gathering *gathering, uint32_t serial)
{
	gathering->serial = serial;
	gathering->thread = map_get_pointer(&gathering->threads, serial);
	if (gathering->thread)
		return;
	gathering->thread = xcalloc(1, sizeof *gathering->thread);
	gathering->thread->writer = gathering->is_starting ? ORIGIN_NAME_DROPPED : "clone";
	map_set_pointer(&gathering->threads, serial, gathering->thread);
}

static struct input_event event_now(const struct gathering *gathering, enum event_kind kind)
{
	return (struct input_event){ .kind = kind,
				     .thread = gathering->serial,
				     .call = NONE,
				     .stamp = { gathering->image, gathering->records,
						gathering->records } };
}

static struct system_call *open_call(const struct gathering *gathering)
{
	const struct gathered_thread *thread = gathering->thread;

	return thread->is_in_call ? &gathering->image->calls.items[thread->event.call] : NULL;
}

static struct place place_of(const struct gathering *gathering, const void *record,
			     const void *bytes)
{
	struct place place = gathering->place;

	place.offset += (uint64_t)((const char *)bytes - (const char *)record);
	return place;
}

static bool concerns_descriptors(const struct system_call *call)
{
	const struct syscall_row *row = syscall_row(call->number);

	return row &&
	       (row->fd_arg || row->path_arg || row->written_fd_arg || row->flags & SYSCALL_OPENS ||
		call->number == SYS_pipe || call->number == SYS_pipe2 ||
		call->number == SYS_socketpair || call->number == SYS_close_range ||
		call->number == SYS_getcwd || call->number == SYS_unshare);
}

static void end_call(struct gathering *gathering, struct gathered_thread *thread,
		     enum event_kind kind)
{
	if (thread->is_in_call &&
	    concerns_descriptors(&gathering->image->calls.items[thread->event.call])) {
		thread->event.kind = kind;
		thread->event.stamp.ended = gathering->records;
		memcpy(&thread->event.first_word, thread->head, sizeof thread->event.first_word);
		vec_push(&gathering->image->events, thread->event);
	}
	thread->is_in_call = false;
	thread->writer = ORIGIN_NAME_SHARED;
}

static void begin_call(struct gathering *gathering, const struct record_syscall *record)
{
	struct gathered_thread *thread = gathering->thread;
	struct image_inputs *image = gathering->image;

	*thread = (struct gathered_thread){ .is_in_call = true,
					    .is_own_process = thread->is_own_process,
					    .event = event_now(gathering, EVENT_OF_CALL) };
	thread->event.call = (uint32_t)image->calls.count;
	memcpy(thread->event.args, record->args, sizeof record->args);
	vec_push(&image->calls,
		 (struct system_call){ .moment = gathering->point,
				       .number = (uint32_t)MIN(record->number, NONE) });
}

static void on_point(struct gathering *gathering, const struct record_point *point)
{
	gathering->point.points = gathering->points;
	gathering->point = moment_of_point(gathering->point, point);
	gathering->points = gathering->point.points + 1;
	end_call(gathering, gathering->thread, EVENT_OF_UNFINISHED_CALL);
	if (point->head.kind == RECORD_SYSCALL)
		begin_call(gathering, (const void *)point);
}

/* The pid of the child whose end a call has reported, or 0. */
static uint64_t ended_pid(const struct gathered_thread *thread, const struct system_call *call)
{
	siginfo_t info = { 0 };
	int status;

	memcpy(&info, thread->head, sizeof thread->head);
	memcpy(&status, thread->head, sizeof status);
	if (call->number == SYS_waitid && info.si_code >= CLD_EXITED && info.si_code <= CLD_DUMPED)
		return (uint32_t)info.si_pid;
	if (call->number != SYS_wait4 || call->result <= 0)
		return 0;
	if (!thread->event.args[1] && thread->event.args[2] & (WUNTRACED | WCONTINUED))
		return 0;
	return WIFEXITED(status) || WIFSIGNALED(status) ? (uint64_t)call->result : 0;
}

static void await(struct gathering *gathering, struct image_inputs *child)
{
	struct input_event event = event_now(gathering, EVENT_OF_WAIT);

	if (!child || child->reaped != UINT64_MAX)
		return;
	child->reaped = gathering->records;
	event.child = child;
	vec_push(&gathering->image->events, event);
}

static void on_result(struct gathering *gathering, int64_t result)
{
	struct gathered_thread *thread = gathering->thread;
	struct system_call *call = open_call(gathering);

	if (call) {
		call->result = result;
		if (thread->spawned && result > 0)
			map_set(&gathering->serial_of_pid, (uint64_t)result, thread->spawned);

		const uint64_t serial = map_get(&gathering->serial_of_pid, ended_pid(thread, call));

		if (serial)
			await(gathering, map_get_pointer(&gathering->image_of_serial, serial - 1));
	}
	end_call(gathering, thread, EVENT_OF_CALL);
}

static void keep_stack_bytes(struct gathering *gathering, uint64_t address, const void *bytes,
			     uint64_t size)
{
	const uint64_t at = address - gathering->stack.address;

	if (!bytes || at >= gathering->stack.size)
		return;
	memcpy(gathering->stack_bytes + at, bytes, MIN(size, gathering->stack.size - at));
	gathering->stack_unused = MIN(gathering->stack_unused, at);
}

static void add_piece(struct gathering *gathering, struct system_call *call,
		      const struct record_write *write, uint32_t size)
{
	struct image_inputs *image = gathering->image;
	struct gathered_thread *thread = gathering->thread;
	const bool lists_folder = call->number == SYS_getdents || call->number == SYS_getdents64;

	if (!call->piece_count) {
		call->first_piece = (uint32_t)image->pieces.count;
		memcpy(thread->head, write->bytes, MIN(size, sizeof thread->head));
		if (moment_compare(call->moment, gathering->point))
			vec_push(&image->late_writes,
				 (struct late_write){ .moment = gathering->point,
						      .call = thread->event.call });
	}
	if (call->number == SYS_getcwd && memchr(write->bytes, 0, size))
		thread->event.path = inputs_intern(gathering->inputs, (const char *)write->bytes);
	call->piece_count++;
	vec_push(&image->pieces, (struct piece){ write->address, size,
						 write->head.detail & WRITE_DATA || lists_folder,
						 place_of(gathering, write, write->bytes) });
}

static void on_write(struct gathering *gathering, const struct record_write *write)
{
	struct image_inputs *image = gathering->image;
	struct system_call *call = open_call(gathering);
	const uint32_t size = write->head.size - (uint32_t)sizeof *write;

	if (gathering->is_starting)
		keep_stack_bytes(gathering, write->address, write->bytes, size);
	else if (call && (!call->piece_count ||
			  call->first_piece + call->piece_count == image->pieces.count))
		add_piece(gathering, call, write, size);
	else
		vec_push(&image->late_writes,
			 (struct late_write){ gathering->point, NONE, gathering->thread->writer,
					      write->address, size });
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
		const struct place place = { PLACE_CHUNK, page->stream, page->position,
					     page->index * PAGE_BYTES };
		const uint64_t address = pages->address + i * PAGE_BYTES;
		uint64_t size = PAGE_BYTES;

		if (address - gathering->stack.address >= gathering->stack.size)
			continue;

		const uint8_t *bytes = contents_at(gathering->inputs, place, &size);

		keep_stack_bytes(gathering, address, bytes, size);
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

/* Children have higher numbers, which also keeps a damaged trace from making a circle. */
static struct image_inputs *adopt(struct gathering *gathering, uint32_t number, uint32_t serial)
{
	struct image_inputs *child = inputs_image(gathering->inputs, number);
	const struct system_call *call = open_call(gathering);

	if (!child || child <= gathering->image || child->parent)
		return NULL;
	child->parent = gathering->image;
	child->depth = gathering->image->depth + 1;
	child->birth = call ? call->moment : gathering->point;
	child->born = gathering->records;
	child->first_points = gathering->points;
	child->first_thread = serial;
	map_set_pointer(&gathering->image_of_serial, serial, child);
	return child;
}

static void on_spawn(struct gathering *gathering, const struct record_spawn *spawn)
{
	struct input_event event = event_now(gathering, EVENT_OF_SPAWN);

	event.args[0] = spawn->head.detail;
	event.args[1] = spawn->serial;
	event.args[2] = spawn->shares_descriptors;
	gathering->thread->spawned = spawn->serial + 1;
	if (spawn->head.detail == SPAWN_FORK) {
		event.child = adopt(gathering, spawn->image, spawn->serial);
	} else {
		switch_to(gathering, spawn->serial);
		gathering->thread->is_own_process = spawn->head.detail == SPAWN_VFORK;
		switch_to(gathering, event.thread);
	}
	vec_push(&gathering->image->events, event);
}

static void on_exec(struct gathering *gathering, uint32_t number)
{
	struct input_event event = event_now(gathering, EVENT_OF_EXEC);
	const struct system_call *call = open_call(gathering);

	event.child = adopt(gathering, number, gathering->serial);
	if (event.child && call)
		memcpy(event.child->exec_args,
		       gathering->thread->event.args + (call->number == SYS_execveat),
		       sizeof event.child->exec_args);
	end_call(gathering, gathering->thread, EVENT_OF_CALL);
	vec_push(&gathering->image->events, event);
	if (!gathering->thread->is_own_process)
		await(gathering, event.child);
}

static void on_path(struct gathering *gathering, const struct record_path *record)
{
	struct input_event event = event_now(gathering, EVENT_OF_DESCRIPTOR);

	event.path = inputs_intern(gathering->inputs, record->path);
	event.args[0] = (uint64_t)record->fd;
	if (record->head.kind == RECORD_PATH)
		gathering->thread->event.path = event.path;
	else if (gathering->is_starting)
		vec_push(&gathering->image->events, event);
}

static void finish_start(struct gathering *gathering, uint64_t stack_pointer)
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

static void on_registers(struct gathering *gathering, const struct record_registers *record)
{
	if (record->head.detail == REGISTERS_PARKED)
		return;
	if (!gathering->starts_late)
		finish_start(gathering, record->regs.gpr[GPR_RSP]);
	end_call(gathering, gathering->thread, EVENT_OF_CALL);
}

static void on_start_record(struct gathering *gathering, const struct record *record)
{
	if (record->kind == RECORD_IMAGE) {
		switch_to(gathering, ((const struct record_image *)record)->serial);
	} else if (record->kind == RECORD_STATE) {
		gathering->starts_late = gathering->image->starts_late = true;
		gathering->point.ticks = ((const struct record_state *)record)->ticks;
	} else if (record->kind == RECORD_PARKED) {
		switch_to(gathering, ((const struct record_parked *)record)->serial);
	} else if (record->kind == RECORD_PAGES) {
		on_pages(gathering, (const void *)record);
	}
}

static void on_record(struct gathering *gathering, const struct record *record)
{
	const struct record_value *value = (const void *)record;

	switch (record->kind) {
	case RECORD_POINT:
	case RECORD_SYSCALL:
		return on_point(gathering, (const void *)record);
	case RECORD_RESULT:
		return on_result(gathering, (int64_t)value->value);
	case RECORD_WRITE:
		return on_write(gathering, (const void *)record);
	case RECORD_PATH:
	case RECORD_DESCRIPTOR:
		return on_path(gathering, (const void *)record);
	case RECORD_MEMORY:
		return on_memory(gathering, (const void *)record);
	case RECORD_MAP_FILE:
		return on_map_file(gathering, (const void *)record);
	case RECORD_MAP_SHARED:
		return on_map_shared(gathering, (const void *)record);
	case RECORD_SHARED_SIZE:
	case RECORD_SHARED_WRITE:
		return on_shared(gathering, (const void *)record);
	case RECORD_REGISTERS:
		return on_registers(gathering, (const void *)record);
	case RECORD_SIGNAL:
		end_call(gathering, gathering->thread, EVENT_OF_UNFINISHED_CALL);
		gathering->thread->writer = ORIGIN_NAME_SIGNAL;
		return;
	case RECORD_THREAD:
		return switch_to(gathering, (uint32_t)value->value);
	case RECORD_SPAWN:
		return on_spawn(gathering, (const void *)record);
	case RECORD_EXEC:
		return on_exec(gathering, (uint32_t)value->value);
	case RECORD_CONTINUE:
		gathering->next_stream = ((const struct record_continue *)record)->next;
		return finish_start(gathering, 0);
	default:
		if (gathering->is_starting)
			on_start_record(gathering, record);
	}
}

static void gather_stream(struct gathering *gathering, uint32_t stream)
{
	struct scan scan;

	gathering->next_stream = 0;
	gathering->place = (struct place){ .kind = PLACE_CHUNK, .number = stream };
	scan_init(&scan, replay_trace_fd(gathering->inputs->replay), stream);
	while (scan.reader) {
		if (scan.at >= scan.size)
			gathering->place.chunk = stream_tell(scan.reader);

		const struct record *record = scan_next(&scan);

		if (!record)
			break;
		gathering->place.offset = (uint64_t)((const uint8_t *)record - scan.chunk);
		gathering->records++;
		on_record(gathering, record);
	}
	gathering->inputs->has_unseen_writes |= scan.status != STREAM_END;
	scan_deinit(&scan);
}

void gather_image(struct inputs *inputs, struct image_inputs *image)
{
	const struct census_image *known = image->census;
	struct gathering gathering = { .inputs = inputs,
				       .image = image,
				       .point = { .image = known->number },
				       .is_starting = !known->is_fork,
				       .data_mapping = NONE };

	if (known->is_fork) {
		gathering.point = image->birth;
		gathering.point.image = known->number;
		gathering.points = image->first_points;
	}
	switch_to(&gathering, image->first_thread);
	for (uint32_t stream = known->stream; !map_get(&inputs->seen_streams, stream);
	     stream = gathering.next_stream) {
		map_set(&inputs->seen_streams, stream, true);
		gather_stream(&gathering, stream);
		if (!gathering.next_stream)
			break;
	}
	finish_start(&gathering, 0);
	for (size_t i = 0; i < gathering.threads.capacity; i++)
		if (gathering.threads.slots[i].value)
			end_call(&gathering, (void *)(uintptr_t)gathering.threads.slots[i].value,
				 EVENT_OF_UNFINISHED_CALL);
	map_deinit_with_values(&gathering.threads);
	map_deinit(&gathering.serial_of_pid);
	map_deinit(&gathering.shared_sizes);
	map_deinit(&gathering.image_of_serial);
	free(gathering.stack_bytes);
}

/* Reads an image's records into its calls and events. */
#include "replayer/flow/inputs/gather.h"
#include "common/trace/scan.h"

#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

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
	vec_push(&image->calls, (struct system_call){ .moment = gathering->point,
						      .number = (uint32_t)MIN(record->number, NONE),
						      .serial = gathering->serial,
						      .args = { (uint32_t)record->args[0],
								(uint32_t)record->args[1] } });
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
		gather_stack_bytes(gathering, write->address, write->bytes, size);
	else if (call && (!call->piece_count ||
			  call->first_piece + call->piece_count == image->pieces.count))
		add_piece(gathering, call, write, size);
	else
		vec_push(&image->late_writes,
			 (struct late_write){ gathering->point, NONE, gathering->thread->writer,
					      write->address, size });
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

static void note_call_path(struct gathering *gathering, const char *path)
{
	struct system_call *call = open_call(gathering);
	const struct syscall_row *row = call ? syscall_row(call->number) : NULL;

	gathering->thread->event.path = path;
	if (!row || !row->path_arg || !*path)
		return;
	call->path_address = gathering->thread->event.args[row->path_arg - 1];
	call->path_size = (uint32_t)strlen(path) + 1;
}

static void on_path(struct gathering *gathering, const struct record_path *record)
{
	struct input_event event = event_now(gathering, EVENT_OF_DESCRIPTOR);

	event.path = inputs_intern(gathering->inputs, record->path);
	event.args[0] = (uint64_t)record->fd;
	if (record->head.kind == RECORD_PATH)
		note_call_path(gathering, event.path);
	else if (gathering->is_starting)
		vec_push(&gathering->image->events, event);
}

static void on_registers(struct gathering *gathering, const struct record_registers *record)
{
	if (record->head.detail == REGISTERS_PARKED)
		return;
	if (!gathering->starts_late)
		gather_finish_start(gathering, record->regs.gpr[GPR_RSP]);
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
	case RECORD_MAP_FILE:
	case RECORD_MAP_SHARED:
	case RECORD_SHARED_SIZE:
	case RECORD_SHARED_WRITE:
	case RECORD_PAGES:
		return gather_memory_record(gathering, record);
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
		return gather_finish_start(gathering, 0);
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
	gather_finish_start(&gathering, 0);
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

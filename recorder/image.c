/* An image's stream: gathers the runtime's records and the supervisor's, and writes chunks. */
#include "common/base/diag.h"
#include "common/trace/clocks.h"
#include "recorder/recorder.h"

#include <string.h>

enum {
	CHUNK_TARGET = RECORD_LOG_SIZE / 2,
	CHUNK_UNPACKED_MAX = STREAM_CHUNK_MAX / 2,
};

struct image *image_create(struct recorder *recorder, const struct image *parent, bool is_fork)
{
	struct image *image = xcalloc(1, sizeof *image);

	image->recorder = recorder;
	image->stream = history_create_stream(recorder, &image->id);
	image->stream_id = image->id;
	image->checkpoint_time = recorder_now();
	history_note_stretch(recorder, image->id, parent ? parent->stream_id : NO_STREAM,
			     is_fork ? NO_STREAM : image->id, NO_STREAM);
	if (parent && is_fork) {
		image->command = xmemdup(parent->command, parent->command_size);
		image->command_size = parent->command_size;
	}
	vec_push(&recorder->images, image);
	return image;
}

bool image_is_busy(const struct image *image)
{
	return __atomic_load_n(&image->control->in_program, __ATOMIC_SEQ_CST) ||
	       __atomic_load_n(&image->control->holder, __ATOMIC_SEQ_CST);
}

static void write_chunks(struct image *image)
{
	for (size_t at = 0, size; image->stream && at < image->unwritten.count; at += size) {
		const uint8_t *records = image->unwritten.items + at;

		size = clocks_fitting_size(records, image->unwritten.count - at,
					   CHUNK_UNPACKED_MAX);
		if (history_write(image->recorder, image->stream_id, image->stream, records, size))
			continue;
		stream_abandon(image->stream);
		image->stream = NULL;
	}
	image->unwritten.count = 0;
}

static void finish_stream(struct image *image)
{
	write_chunks(image);
	if (image->stream)
		history_finish(image->recorder, image->stream_id, image->stream);
}

void image_next_stream(struct image *image)
{
	finish_stream(image);
	image->stream = history_create_stream(image->recorder, &image->stream_id);
}

static void *extend(struct image *image, size_t size)
{
	if (image->unwritten.count + size > STREAM_CHUNK_MAX)
		write_chunks(image);
	vec_reserve(&image->unwritten, image->unwritten.count + size);
	image->unwritten.count += size;
	return image->unwritten.items + image->unwritten.count - size;
}

static uint8_t *log_of(const struct image *image)
{
	return image->process.memory.view + (LOG_AT - CONTROL_AT);
}

static void check_log(bool is_sound)
{
	if (!is_sound)
		diag_fail("the program has overwritten calltrace's memory at %#lx", REGION_BASE);
}

/* Does what the runtime would before its next record. */
static void close_run(struct image *image)
{
	struct recording_control *control = image->control;

	if (!control || !log_has_open_run(control))
		return;

	const uint32_t used = control->log_used;

	check_log(used <= RECORD_LOG_SIZE - sizeof(struct record));

	const struct record run = *(const struct record *)(log_of(image) + used);

	check_log(run.size <= RECORD_LOG_SIZE - used);
	memset(log_of(image) + used + run.size, 0, record_span(&run) - run.size);
	control->log_used = used + record_span(&run);
}

static void take_log(struct image *image)
{
	if (!image->control)
		return;

	const uint32_t used = __atomic_load_n(&image->control->log_used, __ATOMIC_ACQUIRE);

	check_log(used >= image->log_taken && used <= RECORD_LOG_SIZE &&
		  !(used % RECORD_ALIGNMENT));

	const uint8_t *records = log_of(image) + image->log_taken;
	const size_t size = used - image->log_taken;

	if (size)
		memcpy(extend(image, size), records, size);
	image->log_taken = used;
}

void image_empty_log(struct image *image)
{
	close_run(image);
	take_log(image);
	image->log_taken = 0;
	image->control->log_used = image->control->open_run = 0;
}

void image_flush(struct image *image, bool now)
{
	if (now)
		take_log(image);
	if (now || image->unwritten.count >= CHUNK_TARGET)
		write_chunks(image);
}

void *image_append(struct image *image, enum record_kind kind, unsigned detail, size_t size)
{
	const size_t span = ALIGN_UP(size, RECORD_ALIGNMENT);

	ENSURE(span <= STREAM_CHUNK_MAX);
	close_run(image);
	take_log(image);

	struct record *record = memset(extend(image, span), 0, span);

	*record = (struct record){ (uint32_t)size, (uint16_t)kind, (uint16_t)detail };
	return record;
}

void image_append_value(struct image *image, enum record_kind kind, uint64_t value)
{
	struct record_value *record = image_append(image, kind, 0, sizeof *record);

	record->value = value;
}

void image_append_bytes(struct image *image, enum record_kind kind, uint64_t address,
			const void *bytes, size_t size)
{
	for (size_t done = 0; done < size; done += RECORD_PAYLOAD_MAX) {
		size_t piece = MIN(size - done, RECORD_PAYLOAD_MAX);
		struct record_write *record = image_append(image, kind, 0, sizeof *record + piece);

		record->address = address + done;
		memcpy(record->bytes, (const uint8_t *)bytes + done, piece);
	}
}

void image_append_memory(struct thread *thread, enum record_kind kind, uint64_t address,
			 uint64_t size)
{
	AUTO_FREE uint8_t *buffer = xmalloc(MIN(size, RECORD_PAYLOAD_MAX));

	for (size_t got = 1; size && got; address += got, size -= got) {
		got = tracee_peek(&thread->tracee, GUEST(address), buffer,
				  MIN(size, RECORD_PAYLOAD_MAX));
		image_append_bytes(thread->image, kind, address, buffer, got);
	}
}

void image_append_memory_call(struct image *image, uint64_t number, const uint64_t args[5],
			      int64_t result)
{
	struct record_memory *record =
		image_append(image, RECORD_MEMORY, (unsigned)number, sizeof *record);

	memcpy(record->args, args, sizeof record->args);
	record->result = result;
}

void image_append_state(struct image *image, enum registers_cause cause,
			const struct user_regs_struct *machine, const uint8_t *xstate, size_t size)
{
	struct record_registers *record =
		image_append(image, RECORD_REGISTERS, cause, sizeof *record + size);

	regs_from_machine(&record->regs, machine);
	record->fs_base = machine->fs_base;
	record->gs_base = machine->gs_base;
	memcpy(record->xstate, xstate, size);
}

void image_append_registers(struct thread *thread, enum registers_cause cause,
			    const struct user_regs_struct *machine)
{
	uint8_t xstate[XSTATE_MAX];
	size_t size = tracee_get_xstate(&thread->tracee, xstate);

	if (!thread->tracee.dead)
		image_append_state(thread->image, cause, machine, xstate, size);
}

void image_finish(struct image *image, int status)
{
	struct recorder *recorder = image->recorder;

	image_append_value(image, RECORD_END, (uint64_t)status);
	finish_stream(image);
	shared_forget_image(image);
	vec_each(other, &recorder->images)
		if (*other == image)
			*other = recorder->images.items[--recorder->images.count];
	if (image->control)
		process_deinit(&image->process);
	vec_free(&image->unwritten);
	vec_free(&image->threads);
	vec_free(&image->pokes);
	map_deinit(&image->snapshot);
	free(image->command);
	free(image);
}

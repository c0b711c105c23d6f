/* Appends records to the log, which the supervisor reads from shared memory. */
#include "common/runtime/record/record.h"

#include <linux/limits.h>

enum {
	RUN_MAX = 256 /* readings, since an open run is not flushed */
};

static struct clock_reading last_reading;

static struct record *next_record(void)
{
	return pointer_to(REGION_BASE + LOG_AT + control.recording.log_used);
}

void *log_begin(enum record_kind kind, unsigned detail, uint64_t size)
{
	if (UNLIKELY(log_has_open_run(&control.recording)))
		log_commit(next_record());
	if (UNLIKELY(control.recording.log_used + size + RECORD_ALIGNMENT > RECORD_LOG_SIZE))
		host_call(HOST_LOG, 0, 0, 0);

	struct record *record = next_record();

	*record = (struct record){ (uint32_t)size, (uint16_t)kind, (uint16_t)detail };
	return record;
}

void log_commit(const struct record *record)
{
	const uint64_t zeros = 0;

	__builtin_memcpy(
		pointer_to(REGION_BASE + LOG_AT + control.recording.log_used + record->size),
		&zeros, sizeof zeros);
	__atomic_store_n(&control.recording.log_used,
			 control.recording.log_used + record_span(record), __ATOMIC_RELEASE);
}

static void count_point(uint64_t ticks)
{
	control.recording.points =
		control.recording.last_point == ticks ? control.recording.points + 1 : 1;
	control.recording.last_point = ticks;
}

static void fill_point(struct record_point *point, const struct guest_regs *regs)
{
	point->ticks = control_ticks(&control);
	point->pc = regs->pc;
	point->digest = guest_regs_digest(regs);
	count_point(point->ticks);
}

static struct record *open_run(void)
{
	struct record *run = log_begin(RECORD_CLOCKS, 0, sizeof *run + CLOCK_PACKED_MAX);

	run->size = sizeof *run;
	last_reading = (struct clock_reading){ 0 };
	return run;
}

/* The process may be killed at any instruction, so the head changes by one store. */
void log_clock(const struct clock_reading *reading)
{
	struct recording_control *recording = &control.recording;
	struct record *run = next_record();

	if (UNLIKELY(!log_has_open_run(recording) || run->detail == RUN_MAX ||
		     recording->log_used + run->size + CLOCK_PACKED_MAX + RECORD_ALIGNMENT >
			     RECORD_LOG_SIZE))
		run = open_run();

	const uint8_t *end = clock_pack((uint8_t *)run + run->size, &last_reading, reading);
	const union {
		struct record head;
		uint64_t word;
	} grown = { { (uint32_t)(end - (uint8_t *)run), RECORD_CLOCKS, run->detail + 1 } };

	__atomic_store_n((uint64_t *)run, grown.word, __ATOMIC_RELEASE);
	__atomic_store_n(&recording->open_run, recording->log_used + 1, __ATOMIC_RELEASE);
	count_point(reading->words[CLOCK_TICKS]);
}

void log_point(enum point_kind kind, const struct guest_regs *regs)
{
	struct record_point *point = log_begin(RECORD_POINT, kind, sizeof *point);

	fill_point(point, regs);
	log_commit(&point->head);
}

void log_syscall(const struct guest_regs *regs, const struct syscall_call *call)
{
	struct record_syscall *record = log_begin(RECORD_SYSCALL, POINT_SYSCALL, sizeof *record);

	fill_point(&record->point, regs);
	record->number = call->number;
	for (unsigned i = 0; i < SYSCALL_ARGS; i++)
		record->args[i] = call->args[i];
	log_commit(&record->point.head);
}

void log_value(enum record_kind kind, uint64_t value)
{
	struct record_value *record = log_begin(kind, 0, sizeof *record);

	record->value = value;
	log_commit(&record->head);
}

void log_memory(uint64_t address, uint64_t size, unsigned flags)
{
	while (size) {
		uint64_t piece = MIN(size, RECORD_PAYLOAD_MAX), copied = piece;
		struct record_write *write = log_begin(
			RECORD_WRITE, flags & RANGE_DATA ? WRITE_DATA : 0, sizeof *write + piece);

		/* Writing the bytes back shows how many of them replay will be able to write. */
		if (flags & RANGE_UNPROVEN)
			copied = access_write_some(address, write->bytes,
						   access_read_some(address, write->bytes, piece));
		else
			memcpy(write->bytes, pointer_to(address), piece);
		write->address = address;
		write->head.size = (uint32_t)(sizeof *write + copied);
		if (copied)
			log_commit(&write->head);
		if (copied < piece)
			return;
		address += piece;
		size -= piece;
	}
}

bool log_store(uint64_t address, const void *from, size_t size)
{
	uint64_t written = access_write_some(address, from, size);

	log_memory(address, written, 0);
	return written == size;
}

const char *log_path(uint64_t address, bool known_readable)
{
	if (!address)
		return NULL;

	struct record_path *record = log_begin(RECORD_PATH, 0, sizeof *record + PATH_MAX);
	const char *path = known_readable ? pointer_to(address) : record->path;
	uint64_t limit = known_readable ? PATH_MAX - 1
					: access_read_some(address, record->path, PATH_MAX - 1);
	uint32_t length = 0;

	for (; length < limit && path[length]; length++)
		record->path[length] = path[length];
	record->path[length] = '\0';
	record->fd = -1;
	record->head.size = (uint32_t)sizeof *record + length + 1;
	log_commit(&record->head);
	return record->path;
}

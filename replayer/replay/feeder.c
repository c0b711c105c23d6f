/* The log on its way to the runtime, and events and records on their way to the observer. */
#include "replayer/replay/session.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum {
	READ_AHEAD_SIZE_MIN = 128 << 10, /* a smaller chunk is mostly its stream's last */
	FIRST_EVENTS_ROOM = 512 << 10,
	EVENTS_ROOM_STEP = 32 << 10,
};

static uint64_t events_at(unsigned buffer)
{
	return EVENTS_AT + (uint64_t)buffer * EVENTS_STRIDE;
}

/* A change of buffer costs a stop, and a page that is new costs a fault. So a short run uses only
 * the ends of the buffers, and a long one comes to use them whole. */
static void use_buffer(struct replayed *image, unsigned buffer)
{
	image->events_buffer = buffer;
	image->events_start -= MIN(image->events_start, EVENTS_ROOM_STEP);
	image->process.control->events_cursor =
		REGION_BASE + events_at(buffer) + image->events_start;
	replayed_control(image)->events_end = REGION_BASE + events_at(buffer) + EVENTS_SIZE;
}

void feeder_start(struct replayed *image)
{
	const struct replay_observer *observer = image->replay->observer;
	struct replay_control *control = replayed_control(image);

	control->log = REGION_BASE + LOG_AT;
	control->log_size = control->log_cursor = 0;
	control->halt_ticks = UINT64_MAX;
	control->has_kept_stack = false;
	control->recorded_xsave = image->source->recorded_xsave;
	control->own_xsave = image->source->own_xsave;
	control->wants_events = observer->events;
	control->wants_output = observer->output || observer->unordered_output;
	control->may_switch = image->source->may_switch && !image->replay->is_driven;
	image->events_start = EVENTS_SIZE - FIRST_EVENTS_ROOM;
	use_buffer(image, 0);
	image->events_taken = image->events_start;
	feeder_guard_events(image);
}

void feeder_guard_events(struct replayed *image)
{
	if (image->has_guards || !(image->process.space.flavour & (FLAVOUR_TREE | FLAVOUR_FLOW)))
		return;
	image->has_guards = true;
	for (unsigned buffer = 0; buffer < 2; buffer++)
		process_syscall(&image->process, &image->tracee, SYS_mprotect,
				(uint64_t[6]){ REGION_BASE + events_at(buffer) + EVENTS_SIZE,
					       PAGE_BYTES, PROT_NONE });
}

static const struct record *record_at(const struct replayed *image, uint32_t offset)
{
	return (const struct record *)(image->chunk + offset);
}

static void observe_until(struct replayed *image, uint64_t offset)
{
	const struct replay_observer *observer = image->replay->observer;

	while (image->observed < MIN(offset, image->chunk_size)) {
		const struct record *record = record_at(image, image->observed);

		image->observed += record_span(record);
		image->records++;
		if (record->kind == RECORD_THREAD)
			image->serial = (uint32_t)((const struct record_value *)record)->value;
		if (observer->record)
			observer->record(&image->view, record, NULL);
	}
}

const struct record *feeder_current(struct replayed *image)
{
	observe_until(image, replayed_control(image)->log_cursor);
	return image->observed < image->chunk_size ? record_at(image, image->observed) : NULL;
}

void feeder_consume(struct replayed *image, const struct guest_regs *regs)
{
	const struct replay_observer *observer = image->replay->observer;
	const struct record *record = record_at(image, image->observed);

	image->observed += record_span(record);
	image->records++;
	replayed_control(image)->log_cursor = image->observed;
	if (observer->record)
		observer->record(&image->view, record, regs);
}

static size_t skip_events(const struct call_event *events, size_t count)
{
	size_t at = 0;

	while (at < count && !call_event_is_for_feeder(events[at]))
		at += call_event_length(events[at]);
	return at;
}

/* Returns its length. */
static size_t take_own_event(struct replayed *image, const struct call_event *event, size_t count)
{
	const struct call_event head = *event;
	const size_t length = call_event_length(head);
	struct event_look look;
	uint64_t offset;

	if (length <= count && head.site == EVENT_RECORDS && head.value == sizeof offset) {
		memcpy(&offset, event + 1, sizeof offset);
		observe_until(image, offset);
	} else if (length <= count && head.site == EVENT_LOOK && head.value == sizeof look) {
		memcpy(&look, event + 1, sizeof look);
		looks_tell(image, &look, false);
	}
	return length;
}

static void drain(struct replayed *image, unsigned buffer, uint32_t size)
{
	const struct replay_observer *observer = image->replay->observer;
	const struct call_event *events =
		(const void *)(image->process.memory.view + (events_at(buffer) - CONTROL_AT));
	size_t at = image->events_taken / sizeof *events, count = size / sizeof *events;

	while (at < count) {
		at += observer->events ? observer->events(&image->view, events + at, count - at)
				       : skip_events(events + at, count - at);
		if (at < count)
			at += take_own_event(image, events + at, count - at);
	}
	image->events_taken = size;
}

static uint32_t events_size(const struct replayed *image)
{
	uint64_t size = image->process.control->events_cursor -
			(REGION_BASE + events_at(image->events_buffer));

	return (uint32_t)MIN(size, EVENTS_SIZE);
}

void feeder_catch_up(struct replayed *image)
{
	drain(image, image->events_buffer, events_size(image));
	observe_until(image, replayed_control(image)->log_cursor);
}

void feeder_swap_events(struct replayed *image)
{
	image->events_left = events_size(image);
	image->has_left_events = true;
	use_buffer(image, !image->events_buffer);
}

static uint64_t other_log(const struct replayed *image)
{
	const uint64_t first = REGION_BASE + LOG_AT;

	return replayed_control(image)->log == first ? first + REPLAY_LOG_SIZE : first;
}

static void fill_log(struct replayed *image, uint64_t log, const uint8_t *chunk, size_t size)
{
	memcpy(image->process.memory.view + (log - REGION_BASE - CONTROL_AT), chunk, size);
}

/* Reads the next chunk, and puts it in a log that the runtime is not reading. */
static enum stream_status read_next(struct replayed *image, uint64_t log, uint8_t *chunk,
				    size_t *size)
{
	const enum stream_status status = chunk_read(image->stream, chunk, size);

	if (status == STREAM_CHUNK)
		fill_log(image, log, chunk, *size);
	return status;
}

static void give_up(struct replayed *image, enum stream_status status)
{
	AUTO_FREE char *name = stream_name(image->stream_id);

	image->observed = image->chunk_size = 0;
	replayed_give_up(image, "%s %s at byte %lu", name,
			 status == STREAM_DAMAGED ? "is damaged" : "ends early",
			 stream_tell(image->stream));
}

static void hand_log(struct replayed *image, uint64_t log, size_t size)
{
	struct replay_control *control = replayed_control(image);

	control->log = log;
	control->log_size = (uint32_t)size;
	control->log_cursor = 0;
}

static void refill_at_once(struct replayed *image)
{
	size_t size;
	const enum stream_status status =
		read_next(image, REGION_BASE + LOG_AT, image->chunk, &size);

	if (status != STREAM_CHUNK) {
		give_up(image, status);
		return;
	}
	hand_log(image, REGION_BASE + LOG_AT, size);
	image->chunk_size = (uint32_t)size;
	image->observed = 0;
	if (image->source->reads_ahead && !image->replay->is_driven && size >= READ_AHEAD_SIZE_MIN)
		image->ahead.state = AHEAD_WANTED;
}

void feeder_refill(struct replayed *image)
{
	struct chunk_ahead *ahead = &image->ahead;

	if (ahead->state == AHEAD_READ && ahead->status == STREAM_CHUNK) {
		hand_log(image, other_log(image), ahead->size);
		feeder_swap_events(image);
		ahead->state = AHEAD_GIVEN;
		return;
	}
	feeder_catch_up(image);
	if (ahead->state == AHEAD_READ)
		give_up(image, ahead->status);
	else
		refill_at_once(image);
}

static void pass_chunk(struct replayed *image)
{
	struct chunk_ahead *ahead = &image->ahead;
	uint8_t *passed = image->chunk;

	observe_until(image, image->chunk_size);
	image->chunk = ahead->bytes;
	image->chunk_size = (uint32_t)ahead->size;
	image->observed = 0;
	ahead->bytes = passed;
	ahead->state = AHEAD_WANTED;
}

void feeder_follow_up(struct replayed *image)
{
	struct chunk_ahead *ahead = &image->ahead;

	if (image->has_left_events) {
		drain(image, !image->events_buffer, image->events_left);
		image->events_taken = image->events_start;
		image->has_left_events = false;
	}
	if (ahead->state == AHEAD_GIVEN)
		pass_chunk(image);
	if (ahead->state != AHEAD_WANTED)
		return;
	ahead->bytes = ahead->bytes ?: xmalloc(STREAM_CHUNK_MAX);
	ahead->status = read_next(image, other_log(image), ahead->bytes, &ahead->size);
	ahead->state = AHEAD_READ;
}

void feeder_copy(struct replayed *copy, const struct replayed *original)
{
	struct replay_control *control = replayed_control(copy);

	stream_seek(copy->stream, stream_tell(original->stream));
	memcpy(copy->chunk, original->chunk, original->chunk_size);
	fill_log(copy, REGION_BASE + LOG_AT, copy->chunk, original->chunk_size);
	control->log_size = copy->chunk_size = original->chunk_size;
	control->log_cursor = replayed_control(original)->log_cursor;
	copy->observed = original->observed;
	copy->records = original->records;
}

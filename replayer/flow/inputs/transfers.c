/* Follows the calls that move bytes, and notes each as a take from a channel or a put into one. */
#include "replayer/flow/inputs/descriptors.h"

#include <linux/fs.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

/* Arguments are counted from 1, and 0 is none. */
struct transfer_row {
	uint8_t from, to;		  /* descriptors */
	uint8_t offset;			  /* -1 there means the descriptor's own */
	uint8_t from_pointer, to_pointer; /* to an offset, unless it is NULL */
	uint8_t message_flags;
};

static const struct transfer_row rows[] = {
	[SYS_read] = { .from = 1 },
	[SYS_readv] = { .from = 1 },
	[SYS_pread64] = { .from = 1, .offset = 4 },
	[SYS_preadv] = { .from = 1, .offset = 4 },
	[SYS_preadv2] = { .from = 1, .offset = 4 },
	[SYS_recvfrom] = { .from = 1, .message_flags = 4 },
	[SYS_recvmsg] = { .from = 1, .message_flags = 3 },
	[SYS_recvmmsg] = { .from = 1, .message_flags = 4 },
	[SYS_getdents] = { .from = 1 },
	[SYS_getdents64] = { .from = 1 },
	[SYS_write] = { .to = 1 },
	[SYS_writev] = { .to = 1 },
	[SYS_pwrite64] = { .to = 1, .offset = 4 },
	[SYS_pwritev] = { .to = 1, .offset = 4 },
	[SYS_pwritev2] = { .to = 1, .offset = 4 },
	[SYS_sendto] = { .to = 1 },
	[SYS_sendmsg] = { .to = 1 },
	[SYS_sendfile] = { .from = 2, .to = 1, .from_pointer = 3 },
	[SYS_splice] = { .from = 1, .to = 3, .from_pointer = 2, .to_pointer = 4 },
	[SYS_copy_file_range] = { .from = 1, .to = 3, .from_pointer = 2, .to_pointer = 4 },
	[SYS_tee] = { .from = 1, .to = 2 },
};

static struct transfer_row row_of(const struct system_call *call)
{
	return call->number < COUNT_OF(rows) ? rows[call->number] : (struct transfer_row){ 0 };
}

static uint64_t argument(const struct input_event *event, unsigned position)
{
	return position ? event->args[position - 1] : 0;
}

static struct description *described(const struct thread_files *files,
				     const struct input_event *event, unsigned position)
{
	return position ? description_of(files, argument(event, position)) : NULL;
}

static void touch(struct cursor_state *cursor, struct stamp stamp)
{
	while (cursor->turns.count && !stamp_precedes(*vec_last(&cursor->turns), stamp)) {
		cursor->turns.count--;
		cursor->is_raced = true;
	}
	if (!cursor->is_raced)
		vec_push(&cursor->turns, stamp);
}

static struct transfer transfer_at(const struct input_event *event, uint64_t offset, uint64_t size)
{
	return (struct transfer){
		.stamp = event->stamp, .call = event->call, .offset = offset, .size = size
	};
}

static struct transfer advance(struct cursor_state *cursor, const struct input_event *event,
			       uint64_t size)
{
	struct transfer transfer = transfer_at(event, cursor->offset, size);

	transfer.cursor = cursor;
	transfer.turn = cursor->turns.count;
	transfer.lacks_offset = !cursor->is_known;
	touch(cursor, event->stamp);
	cursor->offset += size;
	return transfer;
}

/* The kernel has moved such an offset past the bytes, and the first that it wrote back is kept. */
static struct transfer transfer_by_pointer(const struct input_event *event, uint64_t pointer,
					   uint64_t size)
{
	const struct system_call *call = call_of_event(event);
	struct transfer transfer = transfer_at(event, event->first_word - size, size);

	transfer.lacks_offset =
		!call->piece_count ||
		event->stamp.image->pieces.items[call->first_piece].address != pointer;
	return transfer;
}

static struct transfer locate(struct cursor_state *cursor, const struct input_event *event,
			      unsigned pointer_position, uint64_t size)
{
	const struct transfer_row row = row_of(call_of_event(event));

	if (row.offset && argument(event, row.offset) != UINT64_MAX)
		return transfer_at(event, argument(event, row.offset), size);
	if (argument(event, pointer_position))
		return transfer_by_pointer(event, argument(event, pointer_position), size);
	return advance(cursor, event, size);
}

static void note_read(struct inputs *inputs, struct channel *channel, const char *path,
		      struct moment moment)
{
	if (channel->file.number)
		return;
	vec_push(&inputs->read_channels, channel);
	channel->file.number = (uint32_t)inputs->read_channels.count;
	channel->file.path = path;
	channel->file.first = moment;
}

static void add_take(struct channel *channel, struct take take)
{
	if (channel->puts.count && !channel->is_stream)
		channel->is_unordered |= !stamp_precedes(vec_last(&channel->puts)->transfer.stamp,
							 take.transfer.stamp);
	take.puts_before = (uint32_t)channel->puts.count;
	take.truncations = channel->truncations;
	channel->file.bytes += take.transfer.size;
	vec_push(&channel->takes, take);
}

static void add_put(struct channel *channel, struct put put)
{
	const struct stamp stamp = put.transfer.stamp;

	if (channel->puts.count)
		channel->is_unordered |=
			!stamp_precedes(vec_last(&channel->puts)->transfer.stamp, stamp);
	for (size_t i = channel->takes_at_last_put; !channel->is_stream && i < channel->takes.count;
	     i++)
		channel->is_unordered |=
			!stamp_precedes(channel->takes.items[i].transfer.stamp, stamp);
	channel->takes_at_last_put = channel->takes.count;
	vec_push(&channel->puts, put);
}

void transfers_truncate(struct channel *channel, struct stamp stamp, uint64_t size)
{
	if (channel->is_stream || channel->is_outside)
		return;
	add_put(channel, (struct put){ .transfer = { .stamp = stamp,
						     .call = NONE,
						     .offset = size,
						     .size = UINT64_MAX - size } });
	channel->truncations += !size;
	channel->tail.offset = size;
	channel->tail.is_known = true;
}

static uint64_t data_size(const struct input_event *event)
{
	const struct system_call *call = call_of_event(event);
	uint64_t size = 0;

	for (uint32_t i = 0; i < call->piece_count; i++)
		if (event->stamp.image->pieces.items[call->first_piece + i].is_data)
			size += event->stamp.image->pieces.items[call->first_piece + i].size;
	return size;
}

/* Under O_DIRECT the pieces may hold more than the result says. */
static uint64_t size_read(const struct input_event *event)
{
	const struct system_call *call = call_of_event(event);

	return call->number == SYS_recvmmsg ? data_size(event) : (uint64_t)call->result;
}

static void take_pieces(const struct input_event *event, struct channel *channel, struct take take)
{
	const struct system_call *call = call_of_event(event);
	uint64_t left = take.transfer.size;

	for (uint32_t i = 0; i < call->piece_count; i++) {
		const struct piece *piece =
			&event->stamp.image->pieces.items[call->first_piece + i];

		if (!piece->is_data)
			continue;
		take.place = piece->place;
		take.transfer.size = MIN(left, piece->size);
		add_take(channel, take);
		take.transfer.offset += take.transfer.size;
		left -= take.transfer.size;
	}
}

/* A file gives less than it was asked for only at its end. A stream may do so at any time. */
static bool reaches_end(const struct channel *channel, const struct input_event *event)
{
	const struct system_call *call = call_of_event(event);
	const bool has_count = call->number == SYS_read || call->number == SYS_pread64;

	if (has_count && !channel->is_stream && !channel->is_outside)
		return (uint64_t)call->result < event->args[2];
	return !call->result && (!has_count || event->args[2]);
}

static void follow_read(struct inputs *inputs, struct description *from,
			const struct input_event *event)
{
	struct system_call *call = call_of_event(event);
	const struct transfer_row row = row_of(call);
	struct channel *channel = from->in;
	struct cursor_state *cursor = channel->is_stream ? &channel->head : &from->position;
	const uint64_t flags = argument(event, row.message_flags);

	note_read(inputs, channel, from->path, call->moment);
	channel->file.is_folder |= call->number == SYS_getdents || call->number == SYS_getdents64;
	channel->file.has_ended |= reaches_end(channel, event);
	if (!call->result)
		return;

	const struct take take = { .transfer = locate(cursor, event, row.from_pointer,
						      size_read(event)),
				   .moment = call->moment,
				   .path = from->path };

	if (flags & MSG_PEEK || call->number == SYS_tee)
		cursor->offset -= take.transfer.size;
	channel->is_doubtful |= flags & MSG_OOB;
	call->channel = channel;
	call->first_take = (uint32_t)channel->takes.count;
	if (row.to)
		add_take(channel, take);
	else
		take_pieces(event, channel, take);
}

static struct transfer locate_write(struct description *to, const struct input_event *event)
{
	const struct system_call *call = call_of_event(event);
	const struct transfer_row row = row_of(call);
	const uint64_t size = (uint64_t)call->result;
	struct cursor_state *end = &to->out->tail;

	if (to->out->is_stream)
		return advance(end, event, size);
	if (to->appends || (call->number == SYS_pwritev2 && event->args[5] & RWF_APPEND)) {
		const struct transfer transfer = advance(end, event, size);

		if (!row.offset || argument(event, row.offset) == UINT64_MAX) {
			to->position.offset = end->offset;
			to->position.is_known = end->is_known && !end->is_raced;
		}
		return transfer;
	}

	const struct transfer transfer = locate(&to->position, event, row.to_pointer, size);

	end->offset = MAX(end->offset, transfer.offset + size);
	end->is_known &= !transfer.lacks_offset;
	return transfer;
}

static void follow_write(struct description *to, const struct input_event *event)
{
	const struct system_call *call = call_of_event(event);

	if (to->out->is_outside)
		return;
	to->out->file.was_written = true;
	add_put(to->out, (struct put){ .transfer = locate_write(to, event),
				       .address = event->args[1],
				       .vector_count = event->args[2],
				       .is_copy = row_of(call).from,
				       .copied_from = call->channel,
				       .copied_take = call->first_take });
}

static void follow_seek(struct description *file, const struct input_event *event)
{
	const uint64_t offset = (uint64_t)call_of_event(event)->result;
	const bool only_asks = (int)event->args[2] == SEEK_CUR && !event->args[1];

	if (!only_asks)
		touch(&file->position, event->stamp);
	file->position.offset = offset;
	file->position.is_known = true;
	if ((int)event->args[2] == SEEK_END && !file->out->is_stream) {
		file->out->tail.offset = offset - event->args[1];
		file->out->tail.is_known = true;
	}
}

/* Whether a call that is not in the table may have changed the bytes of its first descriptor. */
static bool changes_unseen(const struct input_event *event)
{
	const uint32_t number = call_of_event(event)->number, command = (uint32_t)event->args[1];

	return number == SYS_fallocate || number == SYS_sendmmsg ||
	       (number == SYS_ioctl && (command == FICLONE || command == FICLONERANGE));
}

static void follow_other(const struct thread_files *files, const struct input_event *event)
{
	const uint32_t number = call_of_event(event)->number;
	struct description *file = description_of(files, event->args[number == SYS_mmap ? 4 : 0]);

	if (!file)
		return;
	if (number == SYS_lseek) {
		follow_seek(file, event);
	} else if (number == SYS_ftruncate) {
		transfers_truncate(file->out, event->stamp, event->args[1]);
	} else if (changes_unseen(event) ||
		   (number == SYS_mmap && event->args[2] & PROT_WRITE &&
		    (event->args[3] & (MAP_SHARED | MAP_ANONYMOUS)) == MAP_SHARED)) {
		file->out->is_doubtful = true;
		file->out->file.was_written = !file->out->is_outside;
	}
}

struct channel *transfers_follow_call(struct inputs *inputs, const struct thread_files *files,
				      const struct input_event *event)
{
	const struct system_call *call = call_of_event(event);
	const struct transfer_row row = row_of(call);
	struct description *from = described(files, event, row.from);
	struct description *to = described(files, event, row.to);

	if (event->kind != EVENT_OF_CALL && to)
		to->out->is_doubtful = true;
	if (event->kind != EVENT_OF_CALL || call->result < 0)
		return NULL;
	inputs->has_unseen_writes |= (row.to && !to) || (row.from && !from);
	if (!row.from && !row.to)
		follow_other(files, event);
	if (from)
		follow_read(inputs, from, event);
	if (!to || !call->result)
		return NULL;
	follow_write(to, event);
	return to->out;
}

struct channel *transfers_starved(const struct thread_files *files, const struct input_event *event)
{
	const struct system_call *call = call_of_event(event);
	const struct description *from = described(files, event, row_of(call).from);

	if (!from || !from->in->is_stream || call->result <= 0)
		return NULL;
	return from->in->head.offset + size_read(event) > from->in->tail.offset ? from->in : NULL;
}

static void note_stored(const struct inputs *inputs, const struct mapping_change *mapping)
{
	struct input_file *file = &mapping->channel->file;

	if (mapping->place.kind != PLACE_FILE || file->stored_hash)
		return;
	memcpy(&file->stored_hash, &inputs->hashes.items[mapping->place.number],
	       sizeof file->stored_hash);
	file->stored_hash |= 1;
	file->stored_path = mapping->path;
}

void transfers_follow_mapping(struct file_system *system, const struct thread_files *files,
			      const struct input_event *event)
{
	struct mapping_change *mapping =
		&event->stamp.image->mappings.changes.items[event->args[0]];
	const struct description *file = description_of(files, event->args[1]);
	const char *path = file ? file->path : mapping->path;
	struct take take = { .transfer = transfer_at(event, mapping->from, mapping->size),
			     .place = mapping->place,
			     .moment = mapping->moment,
			     .path = path };

	if (!path)
		return;
	mapping->channel = file ? file->in : channel_at_path(system, path);
	mapping->channel->file.is_module |= mapping->is_code;
	mapping->take = (uint32_t)mapping->channel->takes.count;
	note_read(system->inputs, mapping->channel, path, mapping->moment);
	note_stored(system->inputs, mapping);
	take.transfer.size = contents_size(system->inputs, mapping->place, mapping->size);
	add_take(mapping->channel, take);
}

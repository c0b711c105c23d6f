/* Points a blocking call's outputs at scratch memory. One pass does both the measuring and the
 * laying out, so that the two cannot disagree.
 *
 * A buffer that cannot be written gets no stand-in. The kernel then fails on it in its own way and
 * at its own time: a pipe keeps its bytes, and a read at the end of a file still returns 0. */
#include "common/syscalls/messages.h"
#include "common/syscalls/outputs.h"
#include "common/syscalls/rules.h"
#include "common/syscalls/scratch.h"

enum {
	SMALL_ALIGNMENT = 16,
	DIRECT_IO_MIN_BYTES = 512,
};

struct layout {
	const struct syscall_memory *memory;
	struct scratch_plan *plan; /* NULL while measuring */
	uint64_t next;		   /* the first free byte */
	size_t piece_count;
};

/* Writing a byte's own value back is safe, because the caller's thread has the turn. */
static bool is_writable(const struct syscall_memory *memory, uint64_t address)
{
	uint8_t byte = 0;

	return memory->read(address, &byte, 1) && memory->write(address, &byte, 1);
}

/* How much of a buffer lies before unreadable memory, given that its first byte is readable. Holes
 * in the middle would cost a check for each page; syscall_copy_back finds those. */
static uint64_t readable_prefix(const struct syscall_memory *memory, struct span buffer)
{
	uint64_t good = buffer.address / PAGE_BYTES;
	uint64_t bad = (buffer.address + buffer.size - 1) / PAGE_BYTES;
	uint8_t byte = 0;

	if (good == bad || memory->read(bad * PAGE_BYTES, &byte, 1))
		return buffer.size;
	while (bad - good > 1) {
		uint64_t middle = good + (bad - good) / 2;

		if (memory->read(middle * PAGE_BYTES, &byte, 1))
			good = middle;
		else
			bad = middle;
	}
	return bad * PAGE_BYTES - buffer.address;
}

/* Keeps a buffer's place in its page, so that O_DIRECT accepts and rejects what it would have. */
static uint64_t next_aligned_like(const struct layout *layout, struct span buffer)
{
	uint64_t unit = buffer.size < DIRECT_IO_MIN_BYTES ? SMALL_ALIGNMENT : PAGE_BYTES;

	return layout->next + ((buffer.address - layout->next) & (unit - 1));
}

/* The free bytes from `start` on, once one more piece has been listed. */
static uint64_t room_from(const struct layout *layout, uint64_t start)
{
	uint64_t end = (uint64_t)scratch_piece(layout->plan, layout->piece_count);

	return end > start ? end - start : 0;
}

/* Copies the program's bytes to a stand-in and its snapshot. */
static bool fill_stand_in(const struct layout *layout, uint8_t *stand_in, struct span buffer,
			  unsigned traits)
{
	const struct syscall_memory *memory = layout->memory;

	if (!memory->read(buffer.address, stand_in, buffer.size)) {
		/* An unproven size is only a bound, and the real buffer may end sooner. */
		if (!(traits & TRAIT_UNPROVEN))
			return false;

		uint64_t size = 0;

		__builtin_memset(stand_in, 0, buffer.size);
		while (size < buffer.size) {
			uint64_t from = buffer.address + size;
			uint64_t part = MIN(buffer.size - size, PAGE_BYTES - from % PAGE_BYTES);

			if (!memory->read(from, stand_in + size, part))
				break;
			size += part;
		}
	}
	__builtin_memcpy(stand_in + buffer.size, stand_in, buffer.size);
	return true;
}

/* Returns what to give the kernel in place of `buffer`: a stand-in, which is shorter only with
 * TRAIT_SHRINKS, or the buffer itself. */
static struct span place(struct layout *layout, struct span buffer, unsigned traits)
{
	uint64_t copies = traits & TRAITS_INEXACT ? 2 : 1;
	struct span stand_in = { next_aligned_like(layout, buffer), buffer.size };

	if (buffer.address == 0 || buffer.size == 0 || buffer.address >= USER_SPACE_END)
		return buffer;
	if (layout->plan) {
		uint64_t room = room_from(layout, stand_in.address) / copies;

		if (!is_writable(layout->memory, buffer.address))
			return buffer;
		if (traits & TRAIT_SHRINKS)
			stand_in.size = MIN(
				readable_prefix(layout->memory, buffer),
				room < buffer.size ? ALIGN_DOWN(room, DIRECT_IO_MIN_BYTES) : room);
		if (stand_in.size == 0 || stand_in.size > room)
			return buffer;
		if (copies == 2 &&
		    !fill_stand_in(layout, (uint8_t *)stand_in.address,
				   (struct span){ buffer.address, stand_in.size }, traits))
			return buffer;
		*scratch_piece(layout->plan, layout->piece_count) =
			(struct scratch_piece){ buffer.address, stand_in.address,
						(uint32_t)stand_in.size, copies == 2 };
	}
	layout->piece_count++;
	layout->next = stand_in.address + copies * stand_in.size;
	return stand_in;
}

/* Takes memory that is never copied back. Returns NULL while measuring, or if there is no room. */
static void *reserve(struct layout *layout, size_t size)
{
	uint64_t start = ALIGN_UP(layout->next, SMALL_ALIGNMENT);

	if (layout->plan && room_from(layout, start) < size)
		return NULL;
	layout->next = start + size;
	return layout->plan ? (void *)start : NULL;
}

/* The kernel rejects a buffer that runs out of user space before it reads anything. */
static bool is_in_user_space(struct span buffer)
{
	return buffer.address <= USER_SPACE_END && buffer.size <= USER_SPACE_END - buffer.address;
}

/* Returns the address of the array to give the kernel. */
static uint64_t place_vector(struct layout *layout, uint64_t address, uint64_t count,
			     unsigned traits)
{
	struct span_reader reader;
	struct span span;
	uint64_t budget = MAX_TRANSFER;

	if (count == 0 || count > MAX_SPANS)
		return address;

	struct span *copy = reserve(layout, count * sizeof(*copy));

	span_reader_init(&reader, layout->memory->read, address, count);
	for (size_t i = 0; span_reader_next(&reader, &span); i++) {
		if (is_in_user_space(span)) {
			uint64_t size = MIN(span.size, budget);

			span = place(layout, (struct span){ span.address, size }, traits);
			/* The bytes that a shortened buffer cannot take must not go to the next. */
			budget = span.size < size ? 0 : budget - size;
		}
		if (copy)
			copy[i] = span;
	}
	return copy && !reader.failed ? (uint64_t)copy : address;
}

static void place_message_parts(struct layout *layout, struct message *message, unsigned traits)
{
	struct span name = { message->name, SOCKET_ADDRESS_BYTES };
	struct span control = { message->control,
				MIN(message->control_size, (uint64_t)MAX_TRANSFER) };

	message->name = place(layout, name, TRAIT_UNPROVEN).address;
	message->control = place(layout, control, TRAIT_UNPROVEN).address;
	message->spans = place_vector(layout, message->spans, message->span_count, traits);
}

/* Places `count` headers that are `stride` bytes apart, and all that they point to. */
static uint64_t place_messages(struct layout *layout, uint64_t address, uint64_t count,
			       size_t stride, unsigned traits)
{
	struct span headers = { address, count * stride };
	uint64_t copy = place(layout, headers, count > 1 ? TRAIT_UNPROVEN : TRAIT_SPARSE).address;
	struct message message;

	if (copy == address)
		return address;
	for (uint64_t offset = 0; offset + stride <= headers.size; offset += stride) {
		if (!layout->memory->read(address + offset, &message, sizeof(message)))
			break;
		place_message_parts(layout, &message, traits);
		if (layout->plan)
			__builtin_memcpy((void *)(copy + offset), &message, sizeof(message));
	}
	return copy;
}

/* A buffer of which the result says how much is filled. */
static uint64_t place_filled(struct layout *layout, struct syscall_call *call,
			     struct syscall_output *output)
{
	struct span buffer = { output->address, output->capacity };

	if (output->traits & TRAIT_SHRINKS && !is_in_user_space(buffer))
		return buffer.address;

	struct span stand_in = place(layout, buffer, output->traits);

	if (stand_in.size < buffer.size) {
		/* With less than one unit of room the kernel can only fault, so let it. */
		if (stand_in.size < output->unit)
			return buffer.address;
		output->capacity = (uint32_t)stand_in.size;
		call->args[output->count_arg - 1] = stand_in.size / output->unit;
	}
	return stand_in.address;
}

static uint64_t place_output(struct layout *layout, struct syscall_call *call,
			     struct syscall_output *output)
{
	struct span buffer = { output->address, output->capacity };

	switch (output->shape) {
	case SHAPE_RESULT:
	case SHAPE_TYPED:
		return place_filled(layout, call, output);
	case SHAPE_VECTOR:
		return place_vector(layout, output->address, output->capacity, output->traits);
	case SHAPE_MESSAGE:
		return place_messages(layout, output->address, 1, sizeof(struct message),
				      output->traits);
	case SHAPE_MESSAGES:
		output->capacity = MIN(output->capacity, (uint32_t)MAX_SPANS);
		call->args[output->count_arg - 1] = output->capacity;
		return place_messages(layout, output->address, output->capacity,
				      sizeof(struct message_slot), output->traits);
	default:
		/* The kernel may read it too, so it always starts as a copy. */
		return place(layout, buffer, output->traits | TRAIT_SPARSE).address;
	}
}

static void place_outputs(struct layout *layout, struct syscall_call *call)
{
	for (unsigned i = 0; i < call->output_count; i++) {
		struct syscall_output *output = &call->outputs[i];

		if (!output->arg)
			__builtin_trap();
		output->address = place_output(layout, call, output);
		call->args[output->arg - 1] = output->address;
	}
}

size_t syscall_scratch_size(const struct syscall_call *call, const struct syscall_memory *memory)
{
	if (!scratch_is_needed(call))
		return 0;

	/* Measuring from an address that no buffer can have tells stand-ins from buffers. */
	struct layout layout = { .memory = memory,
				 .next = USER_SPACE_END + sizeof(struct scratch_plan) };
	struct syscall_call copy = *call;

	place_outputs(&layout, &copy);
	return ALIGN_UP(layout.next - USER_SPACE_END, SMALL_ALIGNMENT) +
	       (layout.piece_count + 1) * sizeof(struct scratch_piece);
}

void syscall_redirect(const struct syscall_call *call, const struct syscall_memory *memory,
		      void *scratch, size_t scratch_size, uint64_t args[SYSCALL_ARGS])
{
	if (scratch_is_needed(call)) {
		struct scratch_plan *plan = scratch;
		struct layout layout = { .memory = memory,
					 .plan = plan,
					 .next = (uint64_t)(plan + 1) };

		plan->call = *call;
		plan->buffers_digest = syscall_digest_buffers(call, memory);
		plan->pieces_end =
			(void *)((uint8_t *)scratch + ALIGN_DOWN(scratch_size, sizeof(uint64_t)));
		place_outputs(&layout, &plan->call);
		plan->piece_count = layout.piece_count;
		call = &plan->call;
	}
	__builtin_memcpy(args, call->args, sizeof(call->args));
}

/* Finds the bytes that a finished call wrote. */
#include "common/syscalls/outputs.h"

#include <linux/errno.h>

#include "common/syscalls/messages.h"
#include "common/syscalls/rules.h"

enum {
	FIRST_RESTART_CODE = 512,
	LAST_RESTART_CODE = 516,
	MAX_ERRNO = 4095,
	SECTOR_BYTES = 512,
};

struct walk {
	syscall_read_fn *read;
	syscall_range_fn *visit;
	void *context;
	bool failed; /* so nothing says how much was written, or that any address is good */
};

static bool is_error(int64_t result)
{
	return result < 0 && result >= -MAX_ERRNO;
}

static unsigned occasion_of(int64_t result)
{
	if (!is_error(result))
		return result == 0 ? WHEN_ZERO : WHEN_POSITIVE;
	if (result == -EFAULT)
		return WHEN_ALWAYS;
	if (result == -EINTR || (-result >= FIRST_RESTART_CODE && -result <= LAST_RESTART_CODE))
		return WHEN_INTERRUPTED;
	return result == -EINVAL ? WHEN_INVALID : WHEN_OTHER_ERROR;
}

static void emit(const struct walk *walk, uint64_t address, uint64_t size, unsigned traits)
{
	if (address == 0 || size == 0)
		return;
	walk->visit(walk->context, address, MIN(size, (uint64_t)MAX_TRANSFER),
		    walk->failed ? TRAIT_UNPROVEN : traits & (TRAIT_DATA | TRAITS_INEXACT));
}

/* With O_DIRECT, the device fills the file's last block beyond the end of the file. Nothing here
 * knows a descriptor's flags, so any short read into a buffer fit for O_DIRECT is taken for one. */
static void emit_rest_of_block(const struct walk *walk, struct span buffer, uint64_t filled)
{
	if ((buffer.address | buffer.size) % SECTOR_BYTES != 0)
		return;

	uint64_t end = MIN(ALIGN_UP(filled, PAGE_BYTES), buffer.size);
	bool same_page = (buffer.address + filled - 1) / PAGE_BYTES ==
			 (buffer.address + end - 1) / PAGE_BYTES;

	emit(walk, buffer.address + filled, end - filled,
	     same_page ? TRAIT_SPARSE : TRAIT_UNPROVEN);
}

/* Returns how many of `size` bytes went into this buffer. */
static uint64_t emit_filled(const struct walk *walk, struct span buffer, uint64_t size,
			    unsigned traits)
{
	uint64_t filled = MIN(size, buffer.size);

	emit(walk, buffer.address, filled, traits);
	if (traits & TRAIT_BLOCKS && filled < buffer.size)
		emit_rest_of_block(walk, buffer, filled);
	return filled;
}

static void walk_vector(const struct walk *walk, uint64_t address, uint64_t count, uint64_t size,
			unsigned traits)
{
	struct span_reader reader;
	struct span span;

	span_reader_init(&reader, walk->read, address, count);
	while (size > 0 && span_reader_next(&reader, &span))
		size -= emit_filled(walk, span, size, traits);
}

static void walk_message(const struct walk *walk, uint64_t address, uint64_t size, unsigned traits)
{
	struct message message;

	if (!walk->read(address, &message, sizeof(message)))
		return;
	walk_vector(walk, message.spans, message.span_count, size, traits);
	if (message.name) {
		uint32_t most = SOCKET_ADDRESS_BYTES;

		emit(walk, message.name, walk->failed ? most : MIN(message.name_size, most),
		     TRAIT_UNPROVEN);
		emit(walk, address + offsetof(struct message, name_size), sizeof(uint32_t), 0);
	}
	emit(walk, message.control, message.control_size, TRAIT_SPARSE);
	/* The flags follow the size directly. */
	emit(walk, address + offsetof(struct message, control_size),
	     sizeof(message.control_size) + sizeof(message.flags), 0);
}

static void walk_messages(const struct walk *walk, uint64_t address, uint64_t count,
			  unsigned traits)
{
	for (; count > 0; count--, address += sizeof(struct message_slot)) {
		uint64_t size_address = address + offsetof(struct message_slot, size);
		uint32_t size = 0;
		bool readable = walk->read(size_address, &size, sizeof(size));

		walk_message(walk, address, walk->failed ? MAX_TRANSFER : size, traits);
		if (!readable)
			return;
		emit(walk, size_address, sizeof(size), 0);
	}
}

static uint32_t measured_size(const struct walk *walk, const struct syscall_call *call,
			      const struct syscall_output *output)
{
	uint32_t size = output->capacity;

	if (!walk->failed)
		walk->read(syscall_arg(call, output->count_arg), &size, sizeof(size));
	return MIN(size, output->capacity);
}

static void walk_output(const struct walk *walk, const struct syscall_call *call,
			const struct syscall_output *output)
{
	uint64_t count = walk->failed ? MAX_TRANSFER : (uint64_t)call->result;
	struct span buffer = { output->address, output->capacity };

	switch (output->shape) {
	case SHAPE_RESULT:
		emit_filled(walk, buffer, count * output->unit, output->traits);
		break;
	case SHAPE_TYPED:
		emit_filled(walk, buffer, sizeof(long) + count, output->traits);
		break;
	case SHAPE_MEASURED:
		emit(walk, buffer.address, measured_size(walk, call, output), output->traits);
		break;
	case SHAPE_VECTOR:
		walk_vector(walk, output->address, output->capacity, count, output->traits);
		break;
	case SHAPE_MESSAGE:
		walk_message(walk, output->address, count, output->traits);
		break;
	case SHAPE_MESSAGES:
		walk_messages(walk, output->address, MIN(count, output->capacity), output->traits);
		break;
	default:
		emit(walk, buffer.address, buffer.size, output->traits);
		break;
	}
}

void syscall_walk_outputs(const struct syscall_call *call, const struct syscall_memory *memory,
			  syscall_range_fn *visit, void *context)
{
	bool failed = is_error(call->result);
	unsigned occasion = occasion_of(call->result);
	const struct walk walk = {
		.read = failed ? memory->read : syscall_read_directly,
		.visit = visit,
		.context = context,
		.failed = failed,
	};

	for (unsigned i = 0; i < call->output_count; i++)
		if (call->outputs[i].when & occasion)
			walk_output(&walk, call, &call->outputs[i]);
}

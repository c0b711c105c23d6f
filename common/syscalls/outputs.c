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
	CREDENTIALS_BYTES = 512, /* with a security label */
};

struct walk {
	syscall_read_fn *read;
	syscall_range_fn *visit;
	void *context;
	bool overfills; /* a short read may have written to the rest of its buffers */
	bool failed;	/* so nothing says how much was written, or that any address is good */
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

/* Returns how many of `size` bytes went into this buffer. */
static uint64_t emit_filled(const struct walk *walk, struct span buffer, uint64_t size,
			    unsigned traits)
{
	uint64_t filled = MIN(size, buffer.size);

	emit(walk, buffer.address, filled, traits);
	if (walk->overfills)
		emit(walk, buffer.address + filled, buffer.size - filled, TRAIT_UNPROVEN);
	return filled;
}

static void walk_vector(const struct walk *walk, uint64_t address, uint64_t count, uint64_t size,
			unsigned traits)
{
	struct span_reader reader;
	struct span span;

	span_reader_init(&reader, walk->read, address, count);
	while ((size > 0 || walk->overfills) && span_reader_next(&reader, &span))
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
		walk_messages(walk, output->address,
			      MIN(walk->failed ? MAX_SPANS : count, output->capacity),
			      output->traits);
		break;
	default:
		emit(walk, buffer.address, buffer.size, output->traits);
		break;
	}
}

/* A Unix stream socket stores credentials even when it has no data to give. That can happen to the
 * message on which a receive fails, or before which a batch stops. */
static void walk_unreceived(const struct walk *walk, const struct syscall_call *call,
			    const struct syscall_output *output, syscall_read_fn *read)
{
	const uint64_t received = walk->failed ? 0 : (uint64_t)call->result;
	struct message message;

	if (output->shape == SHAPE_MESSAGES ? received >= output->capacity : !walk->failed)
		return;
	if (read(output->address + received * sizeof(struct message_slot), &message,
		 sizeof(message)))
		emit(walk, message.control, MIN(message.control_size, (uint64_t)CREDENTIALS_BYTES),
		     TRAIT_UNPROVEN);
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
		.overfills = call->flags & SYSCALL_DIRECT_IO,
		.failed = failed,
	};

	for (unsigned i = 0; i < call->output_count; i++) {
		const struct syscall_output *output = &call->outputs[i];

		if (output->when & occasion)
			walk_output(&walk, call, output);
		if ((output->shape == SHAPE_MESSAGE || output->shape == SHAPE_MESSAGES) &&
		    (occasion == WHEN_POSITIVE || occasion == WHEN_OTHER_ERROR))
			walk_unreceived(&walk, call, output, memory->read);
	}
}

bool syscall_may_overfill(const struct syscall_call *call)
{
	const struct syscall_output *output = &call->outputs[0];

	if (call->output_count == 0 || !(output->traits & TRAIT_BLOCKS) || call->result <= 0)
		return false;
	return output->shape == SHAPE_VECTOR ||
	       (call->result < output->capacity && output->capacity % SECTOR_BYTES == 0);
}

struct reporter {
	syscall_range_fn *visit;
	void *context;
	bool copied_back;
};

static void report_range(void *context, uint64_t address, uint64_t size, unsigned traits)
{
	const struct reporter *reporter = context;

	/* Only a full copy shows that no other thread unmapped the buffer during the wait. */
	if (reporter->copied_back && traits & TRAIT_SPARSE)
		traits |= TRAIT_UNPROVEN;
	reporter->visit(reporter->context, address, size, traits & (RANGE_DATA | RANGE_UNPROVEN));
}

void syscall_outputs(const struct syscall_call *call, const struct syscall_memory *memory,
		     syscall_range_fn *visit, void *context)
{
	struct reporter reporter = { visit, context, call->copied_back };

	if (call->output_count > 0)
		syscall_walk_outputs(call, memory, report_range, &reporter);
}

static void mix_range(void *context, uint64_t address, uint64_t size, unsigned traits)
{
	const uint64_t odd_multiplier = 0x9e3779b97f4a7c15;
	uint64_t *digest = context;

	(void)traits;
	*digest = ((*digest + address) * odd_multiplier + size) * odd_multiplier;
}

uint64_t syscall_digest_buffers(const struct syscall_call *call,
				const struct syscall_memory *memory)
{
	struct syscall_call faulted = *call;
	uint64_t digest = 0;

	/* After a fault, the walk visits all of every buffer. */
	faulted.result = -EFAULT;
	syscall_walk_outputs(&faulted, memory, mix_range, &digest);
	return digest;
}

/* Finds the bytes that a call of the write or send family sent. */
#include <asm/unistd.h>

#include "common/syscalls/messages.h"
#include "common/syscalls/rules.h"

struct sender {
	syscall_read_fn *read;
	syscall_range_fn *visit;
	void *context;
};

static void sent_vector(const struct sender *sender, uint64_t address, uint64_t count,
			uint64_t size)
{
	struct span_reader reader;
	struct span span;

	span_reader_init(&reader, sender->read, address, count);
	while (size > 0 && span_reader_next(&reader, &span)) {
		uint64_t part = MIN(size, span.size);

		if (part > 0)
			sender->visit(sender->context, span.address, part, 0);
		size -= part;
	}
}

static void sent_message(const struct sender *sender, uint64_t address, uint64_t size)
{
	struct message message;

	if (sender->read(address, &message, sizeof(message)))
		sent_vector(sender, message.spans, message.span_count, size);
}

static void sent_messages(const struct sender *sender, uint64_t address, uint64_t count)
{
	struct message_slot slot;

	for (; count > 0 && sender->read(address, &slot, sizeof(slot));
	     count--, address += sizeof(slot))
		sent_vector(sender, slot.message.spans, slot.message.span_count, slot.size);
}

void syscall_sent(const struct syscall_call *call, const struct syscall_memory *memory,
		  syscall_range_fn *visit, void *context)
{
	const struct sender sender = { memory->read, visit, context };
	uint64_t address = syscall_arg(call, 2);
	uint64_t result = (uint64_t)call->result;

	if (call->result <= 0)
		return;
	switch (call->number) {
	case __NR_write:
	case __NR_pwrite64:
	case __NR_sendto:
		visit(context, address, MIN(result, syscall_arg(call, 3)), 0);
		break;
	case __NR_writev:
	case __NR_pwritev:
	case __NR_pwritev2:
		sent_vector(&sender, address, (uint32_t)syscall_arg(call, 3), result);
		break;
	case __NR_sendmsg:
		sent_message(&sender, address, result);
		break;
	case __NR_sendmmsg:
		sent_messages(&sender, address, result);
		break;
	default:
		break;
	}
}

/* Python frames. They lie on top of the native frame that evaluates them, and end with it. */
#include "replayer/tree/frames.h"

#include <string.h>

enum {
	UTF8_MAX = 4,
	REPLACEMENT = 0xfffd,
};

static char *put_utf8(char *out, uint32_t point)
{
	static const uint8_t leads[UTF8_MAX] = { 0, 0xc0, 0xe0, 0xf0 };

	if (!point || point > 0x10ffff || (point >= 0xd800 && point < 0xe000))
		point = REPLACEMENT;

	unsigned more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;

	*out++ = (char)(leads[more] | point >> 6 * more);
	while (more--)
		*out++ = (char)(0x80 | (point >> 6 * more & 0x3f));
	return out;
}

static char *to_utf8(const uint8_t *characters, size_t length, size_t width)
{
	char *text = xmalloc(length * UTF8_MAX + 1), *end = text;

	for (size_t i = 0; i < length; i++) {
		uint32_t point = 0;

		memcpy(&point, characters + i * width, MIN(width, sizeof point));
		end = put_utf8(end, point);
	}
	*end = '\0';
	return text;
}

void python_on_code(struct traced_image *image, const void *payload, size_t size)
{
	struct event_python_code event;

	if (size < sizeof event)
		return;
	memcpy(&event, payload, sizeof event);

	const uint8_t *characters = (const uint8_t *)payload + sizeof event;
	size_t name_size = (size_t)event.name_length * event.name_width;

	if (size != sizeof event + name_size + (size_t)event.file_length * event.file_width)
		return;

	AUTO_FREE char *name = to_utf8(characters, event.name_length, event.name_width);
	AUTO_FREE char *file = to_utf8(characters + name_size, event.file_length, event.file_width);
	AUTO_FREE char *src = xasprintf("%s:%d", file, (int)event.line);
	const char *slash = strrchr(file, '/');
	const struct function function = { name, slash ? slash + 1 : file, src, KIND_PYTHON };

	map_set(&image->python_code, event.code, builder_intern(image->builder, &function));
}

/* How many frames stay if `address` is one of this evaluation's, or the one that came before it.
 * Else 0. */
static size_t find_frame(const struct stack *stack, uint64_t address)
{
	size_t count = stack->frames.count;

	for (; stack->frames.items[count - 1].flags & FRAME_PYTHON; count--)
		if (stack->frames.items[count - 1].python.address == address)
			return count;
	if (count < stack->frames.count && stack->frames.items[count].python.previous == address)
		return count;
	return 0;
}

static void open_frame(struct traced_image *image, struct stack *stack,
		       const struct event_python_frame *event)
{
	function_id function = (function_id)map_get(&image->python_code, event->code);
	struct frame *frame = frame_chain(stack, FRAME_PYTHON);

	frame->owner = frame[-1].owner;
	frame->python.address = event->frame;
	frame->python.previous = event->previous;
	if (function)
		frame_show(image->builder, stack, frame, function);
}

void python_on_frame(struct traced_image *image, const struct event_python_frame *event)
{
	struct stack *stack = image->thread->stack;
	const enum call_end end = event->raising ? END_UNWOUND : END_RETURNED;
	const struct frame *top = stack_top(stack);
	bool is_callee = top->flags & FRAME_PYTHON && top->python.address == event->previous;
	size_t staying = is_callee ? 0 : find_frame(stack, event->frame);

	if (frame_is_fixed(top))
		return;
	if (staying) {
		stack_close_to(image->builder, stack, staying, end);
		return;
	}
	if (!is_callee && (staying = find_frame(stack, event->previous)))
		stack_close_to(image->builder, stack, staying, end);
	if (event->frame)
		open_frame(image, stack, event);
}

void python_on_raised(struct stack *stack)
{
	for (struct frame *frame = stack_top(stack); frame->flags & FRAME_PYTHON; frame--)
		frame->flags |= FRAME_RAISED;
}

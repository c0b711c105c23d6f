/* The frames of gdb's remote protocol, and the encodings inside them. */
#include "replayer/gdb/wire/packet.h"

#include <string.h>

enum {
	CONTROL_C = 3
};

int packet_hex_digit(char digit)
{
	return digit >= '0' && digit <= '9'   ? digit - '0'
	       : digit >= 'a' && digit <= 'f' ? digit - 'a' + 10
	       : digit >= 'A' && digit <= 'F' ? digit - 'A' + 10
					      : -1;
}

static void take_body(struct frame_reader *reader, char byte)
{
	reader->sum += (uint8_t)byte;
	if (reader->body.count < PACKET_MAX)
		vec_push(&reader->body, byte);
	else
		reader->is_too_long = true;
}

static bool is_sound(const struct frame_reader *reader, char second_digit)
{
	return !reader->is_too_long && packet_hex_digit(reader->first_digit) == reader->sum >> 4 &&
	       packet_hex_digit(second_digit) == (reader->sum & 0xf);
}

enum frame_event frame_take(struct frame_reader *reader, char byte)
{
	if (byte == '$') {
		reader->body.count = 0;
		*reader = (struct frame_reader){ .state = FRAME_IN_BODY, .body = reader->body };
		return FRAME_NOTHING;
	}
	switch (reader->state) {
	case FRAME_OUTSIDE:
		return byte == CONTROL_C ? FRAME_INTERRUPT
		       : byte == '-'	 ? FRAME_RESEND
					 : FRAME_NOTHING;
	case FRAME_IN_BODY:
		if (byte == '#')
			reader->state = FRAME_AT_FIRST_DIGIT;
		else
			take_body(reader, byte);
		break;
	case FRAME_AT_FIRST_DIGIT:
		reader->first_digit = byte;
		reader->state = FRAME_AT_SECOND_DIGIT;
		break;
	case FRAME_AT_SECOND_DIGIT:
		reader->state = FRAME_OUTSIDE;
		return is_sound(reader, byte) ? FRAME_PACKET : FRAME_DAMAGED;
	}
	return FRAME_NOTHING;
}

void frame_reader_deinit(struct frame_reader *reader)
{
	vec_free(&reader->body);
}

void frame_wrap(packet_text *frame, const packet_text *body)
{
	uint8_t sum = 0;

	vec_each(byte, body)
		sum += (uint8_t)*byte;
	frame->count = 0;
	vec_push(frame, '$');
	packet_add(frame, body->items, body->count);
	packet_printf(frame, "#%02x", sum);
}

void packet_add(packet_text *text, const void *bytes, size_t size)
{
	if (!size)
		return;
	vec_reserve(text, text->count + size);
	memcpy(text->items + text->count, bytes, size);
	text->count += size;
}

void packet_printf(packet_text *text, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	AUTO_FREE char *added = xvasprintf(format, args);

	va_end(args);
	packet_add(text, added, strlen(added));
}

void packet_add_hex(packet_text *text, const void *bytes, size_t size)
{
	static const char digits[] = "0123456789abcdef";

	for (size_t i = 0; i < size; i++) {
		const uint8_t byte = ((const uint8_t *)bytes)[i];

		vec_push(text, digits[byte >> 4]);
		vec_push(text, digits[byte & 0xf]);
	}
}

void packet_add_binary(packet_text *text, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		const char byte = ((const char *)bytes)[i];
		const bool is_special = byte == '$' || byte == '#' || byte == '*' || byte == '}';

		if (is_special)
			vec_push(text, '}');
		vec_push(text, (char)(is_special ? byte ^ PACKET_ESCAPE_BIT : byte));
	}
}

void packet_add_xml(packet_text *text, const char *value)
{
	for (; *value; value++)
		if (strchr("<>&\"'", *value))
			packet_printf(text, "&#%d;", *value);
		else
			vec_push(text, *value);
}

/* The frames of gdb's remote protocol, and the encodings inside them. */
#pragma once

#include "common/base/alloc.h"
#include "common/base/macros.h"

#include <stdbool.h>
#include <stdint.h>

#define PACKET_MAX KIB(128)    /* bytes between $ and # */
#define PACKET_ESCAPE_BIT 0x20 /* is flipped in the byte that follows a } */

typedef VEC(char) packet_text;

enum frame_state {
	FRAME_OUTSIDE,
	FRAME_IN_BODY,
	FRAME_AT_FIRST_DIGIT,
	FRAME_AT_SECOND_DIGIT,
};

/* All zeros is one that has seen nothing. */
struct frame_reader {
	enum frame_state state;
	packet_text body;
	uint8_t sum;
	char first_digit;
	bool is_too_long;
};

enum frame_event {
	FRAME_NOTHING,
	FRAME_PACKET, /* `body` has it until the next byte is taken */
	FRAME_DAMAGED,
	FRAME_INTERRUPT,
	FRAME_RESEND, /* the other side wants our last packet again */
};

enum frame_event frame_take(struct frame_reader *reader, char byte);
void frame_reader_deinit(struct frame_reader *reader);

/* Replaces `frame` with the body between its marks, and its checksum. */
void frame_wrap(packet_text *frame, const packet_text *body);

/* The digit's value, or -1. */
int packet_hex_digit(char digit);

/* Each of these appends. */
void packet_add(packet_text *text, const void *bytes, size_t size);
void packet_printf(packet_text *text, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void packet_add_hex(packet_text *text, const void *bytes, size_t size);
void packet_add_binary(packet_text *text, const void *bytes, size_t size);
void packet_add_xml(packet_text *text, const char *value);

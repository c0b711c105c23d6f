/* Any bytes from a debugger are framed and parsed, and what is encoded parses as it was. */
#include "common/base/diag.h"
#include "replayer/gdb/wire/request.h"

#include <string.h>

static void check_request(const char *body, size_t size)
{
	struct request request;

	request_parse(&request, body, size);
	ENSURE(request.kind < REQUEST_KINDS && request.data.count <= size);
	ENSURE(!request.data.items[request.data.count]);
	ENSURE(request.kind != REQUEST_WRITE_MEMORY || request.numbers[1] == request.data.count);
	request_deinit(&request);
}

static void check_stream(const char *bytes, size_t size)
{
	struct frame_reader reader = { 0 };

	for (size_t i = 0; i < size; i++)
		if (frame_take(&reader, bytes[i]) == FRAME_PACKET)
			check_request(reader.body.items, reader.body.count);
	frame_reader_deinit(&reader);
}

static void check_round_trip(const char *bytes, size_t size)
{
	packet_text body = { 0 }, frame = { 0 };
	struct frame_reader reader = { 0 };
	struct request request;

	packet_printf(&body, "X1000,%zx:", size);
	packet_add_binary(&body, bytes, size);
	frame_wrap(&frame, &body);
	vec_each(byte, &frame)
		ENSURE(frame_take(&reader, *byte) ==
		       (byte == vec_last(&frame) ? FRAME_PACKET : FRAME_NOTHING));
	request_parse(&request, reader.body.items, reader.body.count);
	ENSURE(request.kind == REQUEST_WRITE_MEMORY && !memcmp(request.data.items, bytes, size));
	request_deinit(&request);
	frame_reader_deinit(&reader);
	vec_free(&frame);
	vec_free(&body);
}

/* NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	check_request((const char *)bytes, size);
	check_stream((const char *)bytes, size);
	check_round_trip((const char *)bytes, MIN(size, PACKET_MAX / 4));
	return 0;
}

/* A connection to a debugger. */
#include "replayer/gdb/wire/connection.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#define PRINTED_AT_ONCE KIB(4)

void connection_init(struct connection *connection, int fd)
{
	*connection = (struct connection){ .fd = fd };
}

void connection_deinit(struct connection *connection)
{
	close(connection->fd);
	frame_reader_deinit(&connection->reader);
	vec_free(&connection->sent);
}

static void send_bytes(struct connection *connection, const char *bytes, size_t size)
{
	for (size_t done = 0; done < size && !connection->is_closed;) {
		const ssize_t sent = send(connection->fd, bytes + done, size - done, MSG_NOSIGNAL);

		if (sent >= 0)
			done += (size_t)sent;
		else if (errno != EINTR)
			connection->is_closed = true;
	}
}

static bool has_byte(struct connection *connection, int flags)
{
	while (connection->taken == connection->count && !connection->is_closed) {
		const ssize_t count = recv(connection->fd, connection->received,
					   sizeof connection->received, flags);

		if (count < 0 && errno == EAGAIN)
			return false;
		connection->is_closed = !count || (count < 0 && errno != EINTR);
		connection->taken = 0;
		connection->count = (size_t)MAX(count, 0);
	}
	return !connection->is_closed;
}

bool connection_receive(struct connection *connection, struct request *request)
{
	while (has_byte(connection, 0)) {
		const enum frame_event event =
			frame_take(&connection->reader, connection->received[connection->taken++]);

		if (event == FRAME_RESEND && !connection->skips_acks)
			send_bytes(connection, connection->sent.items, connection->sent.count);
		if ((event == FRAME_PACKET || event == FRAME_DAMAGED) && !connection->skips_acks)
			send_bytes(connection, event == FRAME_PACKET ? "+" : "-", 1);
		if (event == FRAME_PACKET) {
			request_parse(request, connection->reader.body.items,
				      connection->reader.body.count);
			return true;
		}
		if (event == FRAME_DAMAGED && connection->skips_acks) {
			*request = (struct request){ .kind = REQUEST_MALFORMED };
			return true;
		}
	}
	return false;
}

void connection_send(struct connection *connection, const packet_text *body)
{
	frame_wrap(&connection->sent, body);
	send_bytes(connection, connection->sent.items, connection->sent.count);
}

void connection_print(struct connection *connection, const void *text, size_t size)
{
	packet_text body = { 0 };

	for (size_t done = 0; done < size; done += PRINTED_AT_ONCE) {
		body.count = 0;
		vec_push(&body, 'O');
		packet_add_hex(&body, (const char *)text + done, MIN(size - done, PRINTED_AT_ONCE));
		connection_send(connection, &body);
	}
	vec_free(&body);
}

bool connection_is_interrupted(struct connection *connection)
{
	while (has_byte(connection, MSG_DONTWAIT) && connection->received[connection->taken] != '$')
		if (frame_take(&connection->reader, connection->received[connection->taken++]) ==
		    FRAME_INTERRUPT)
			return true;
	return connection->is_closed;
}

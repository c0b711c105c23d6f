/* A connection to a debugger: whole packets, acknowledgements and Ctrl-C. */
#pragma once

#include "replayer/gdb/wire/request.h"

struct connection {
	int fd;
	bool is_closed;
	bool skips_acks;
	struct frame_reader reader;
	packet_text sent;
	char received[KIB(16)];
	size_t taken, count; /* of `received` */
};

/* It owns the socket. */
void connection_init(struct connection *connection, int fd);
void connection_deinit(struct connection *connection);

/* Waits for a packet. Returns false when the debugger has gone. */
bool connection_receive(struct connection *connection, struct request *request);
void connection_send(struct connection *connection, const packet_text *body);

/* Has the debugger print text. It listens for that while it waits for a stop or for `monitor`. */
void connection_print(struct connection *connection, const void *text, size_t size);

/* Whether the debugger has sent Ctrl-C, or has gone. It does not wait. */
bool connection_is_interrupted(struct connection *connection);

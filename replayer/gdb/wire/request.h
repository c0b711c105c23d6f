/* Parses the body of a packet from a debugger, which may be anything. */
#pragma once

#include "replayer/gdb/wire/packet.h"

/* The comments give a request's numbers, and then its data. */
enum request_kind {
	REQUEST_UNKNOWN,
	REQUEST_MALFORMED,
	REQUEST_FEATURES, /* the debugger's own */
	REQUEST_NO_ACKS,
	REQUEST_PASS_SIGNALS, /* a byte for each */
	REQUEST_STOP_REASON,
	REQUEST_IS_ATTACHED,
	REQUEST_SYMBOLS,
	REQUEST_DETACH,
	REQUEST_KILL,
	REQUEST_KILL_SILENTLY,
	REQUEST_MONITOR, /* the command */
	REQUEST_HOST_INFO,
	REQUEST_PROCESS_INFO,

	REQUEST_CURRENT_THREAD,
	REQUEST_FIRST_THREADS,
	REQUEST_MORE_THREADS,
	REQUEST_SELECT_THREAD,	/* thread */
	REQUEST_RESUMED_THREAD, /* thread */
	REQUEST_IS_ALIVE,	/* thread */
	REQUEST_THREAD_STOP,	/* thread */
	REQUEST_THREAD_LOCAL,	/* thread, offset, link map */

	REQUEST_READ_REGISTERS,
	REQUEST_READ_REGISTER,	 /* number */
	REQUEST_WRITE_REGISTERS, /* their bytes */
	REQUEST_WRITE_REGISTER,	 /* number; its bytes */
	REQUEST_READ_MEMORY,	 /* address, size */
	REQUEST_WRITE_MEMORY,	 /* address, size; that many bytes */
	REQUEST_INSERT_TRAP,	 /* type, address, size */
	REQUEST_REMOVE_TRAP,	 /* type, address, size */

	REQUEST_RESUME_ACTIONS,
	REQUEST_RESUME, /* the thread that steps or 0, the only one that is resumed or 0 */
	REQUEST_CONTINUE,
	REQUEST_STEP,
	REQUEST_CONTINUE_BACK,
	REQUEST_STEP_BACK,

	/* offset, size */
	REQUEST_READ_DESCRIPTION,
	REQUEST_READ_AUXV,
	REQUEST_READ_PROGRAM_NAME,
	REQUEST_READ_LIBRARIES,
	REQUEST_READ_THREADS,

	REQUEST_FILE_SYSTEM,
	REQUEST_FILE_OPEN,   /* flags, mode; the path */
	REQUEST_FILE_READ,   /* descriptor, size, offset */
	REQUEST_FILE_STATUS, /* descriptor */
	REQUEST_FILE_CLOSE,  /* descriptor */
	REQUEST_KINDS
};

enum {
	REQUEST_NUMBERS = 3
};

#define THREAD_OF_LAST_STOP UINT64_MAX /* steps, in a REQUEST_RESUME that names none */

/* A thread is 0 if the packet has "any" or "all". */
struct request {
	enum request_kind kind;
	uint64_t numbers[REQUEST_NUMBERS];
	packet_text data; /* a zero byte follows it */
};

void request_parse(struct request *request, const char *body, size_t size);
void request_deinit(struct request *request);

/* The state of one connection, and the handlers of its requests. */
#pragma once

#include "replayer/gdb/program/program.h"
#include "replayer/gdb/server.h"
#include "replayer/gdb/wire/connection.h"

enum {
	SESSION_PID = 1 /* a trace has no process ids */
};

struct session {
	struct debuggee *debuggee;
	const char *trace;
	const struct launched_gdb *gdb; /* or NULL */
	enum follow_up follow_up;
	struct connection connection;
	packet_text reply;
	bool is_over;

	/* What the debugger can do. */
	bool names_processes, knows_breaks, follows_exec, knows_no_resumed;
	bool has_linux_signals; /* lldb numbers them as the host does */

	register_set registers;
	thread_number selected; /* whose registers are meant */
	thread_number resumed;	/* the only one that a plain resumption is for, or 0 */
	thread_number current;	/* the debugger's own, as far as we can tell */
	bool has_jumped;	/* to a moment that the debugger has yet to be shown */

	packet_text document; /* that is being read in parts */
	enum request_kind document_kind;
	VEC(struct served_file) files; /* by descriptor */
};

/* Each leaves its answer in `reply`. */
typedef void request_handler(struct session *session, const struct request *request);

/* server.c */

void session_fail(struct session *session, int error);
void session_answer(struct session *session, bool is_done);
void session_add_thread(const struct session *session, packet_text *text, thread_number thread);
void session_print(struct session *session, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Does nothing unless calltrace has started the debugger. */
void session_set_follow_up(struct session *session, enum follow_up follow_up);

/* state.c */
request_handler serve_current_thread, serve_first_threads, serve_select_thread, serve_is_alive,
	serve_thread_local, serve_read_registers, serve_write_registers, serve_read_memory,
	serve_write_memory;

/* resume.c */
request_handler serve_stop_reason, serve_thread_stop, serve_trap, serve_pass_signals, serve_resume;

/* transfer.c */
request_handler serve_document, serve_file_open, serve_file;

/* monitor.c */
request_handler serve_monitor;

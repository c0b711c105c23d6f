/* Hands each request to its handler, and answers those about the connection itself. */
#include "replayer/gdb/session.h"

#include <errno.h>
#include <string.h>

void session_fail(struct session *session, int error)
{
	session->reply.count = 0;
	packet_printf(&session->reply, "E%02x", error);
}

void session_answer(struct session *session, bool is_done)
{
	if (is_done)
		packet_printf(&session->reply, "OK");
	else
		session_fail(session, EINVAL);
}

void session_add_thread(const struct session *session, packet_text *text, thread_number thread)
{
	if (session->names_processes)
		packet_printf(text, "p%x.", SESSION_PID);
	packet_printf(text, "%x", thread);
}

void session_print(struct session *session, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	AUTO_FREE char *text = xvasprintf(format, args);

	va_end(args);
	connection_print(&session->connection, text, strlen(text));
}

void session_set_follow_up(struct session *session, enum follow_up follow_up)
{
	if (session->gdb && follow_up != session->follow_up)
		launch_set_follow_up(session->gdb, follow_up);
	session->follow_up = follow_up;
}

static void serve_features(struct session *session, const struct request *request)
{
	const char *offered = request->data.items;

	session->names_processes = strstr(offered, "multiprocess+");
	session->knows_breaks = strstr(offered, "swbreak+");
	session->follows_exec = strstr(offered, "exec-events+");
	session->knows_no_resumed = strstr(offered, "no-resumed+");
	packet_printf(&session->reply,
		      "PacketSize=%lx;QStartNoAckMode+;QPassSignals+;ReverseContinue+;ReverseStep+;"
		      "swbreak+;hwbreak+;vContSupported+;qXfer:features:read+;qXfer:auxv:read+;"
		      "qXfer:exec-file:read+;qXfer:libraries-svr4:read+;qXfer:threads:read+%s%s",
		      PACKET_MAX, session->names_processes ? ";multiprocess+" : "",
		      session->follows_exec ? ";exec-events+" : "");
}

/* Only lldb asks. */
static void serve_system(struct session *session, const struct request *request)
{
	static const char triple[] = "x86_64-pc-linux-gnu";

	session->has_linux_signals = true;
	if (request->kind == REQUEST_PROCESS_INFO)
		packet_printf(&session->reply, "pid:%x;", SESSION_PID);
	packet_printf(&session->reply, "triple:");
	packet_add_hex(&session->reply, triple, strlen(triple));
	packet_printf(&session->reply, ";ostype:linux;endian:little;ptrsize:8;");
}

static void serve_farewell(struct session *session, const struct request *request)
{
	(void)request;
	session->is_over = true;
}

/* A request has a fixed answer, a handler, or both. With neither, it is not supported. */
static const struct service {
	request_handler *handle;
	const char *answer;
} services[REQUEST_KINDS] = {
	[REQUEST_MALFORMED] = { .answer = "E16" },
	[REQUEST_FEATURES] = { .handle = serve_features },
	[REQUEST_NO_ACKS] = { .answer = "OK" },
	[REQUEST_PASS_SIGNALS] = { serve_pass_signals, "OK" },
	[REQUEST_STOP_REASON] = { .handle = serve_stop_reason },
	[REQUEST_IS_ATTACHED] = { .answer = "1" },
	[REQUEST_SYMBOLS] = { .answer = "OK" },
	[REQUEST_DETACH] = { serve_farewell, "OK" },
	[REQUEST_KILL] = { serve_farewell, "OK" },
	[REQUEST_KILL_SILENTLY] = { serve_farewell, "X09" },
	[REQUEST_MONITOR] = { .handle = serve_monitor },
	[REQUEST_HOST_INFO] = { .handle = serve_system },
	[REQUEST_PROCESS_INFO] = { .handle = serve_system },
	[REQUEST_CURRENT_THREAD] = { serve_current_thread, "QC" },
	[REQUEST_FIRST_THREADS] = { .handle = serve_first_threads },
	[REQUEST_MORE_THREADS] = { .answer = "l" },
	[REQUEST_SELECT_THREAD] = { .handle = serve_select_thread },
	[REQUEST_RESUMED_THREAD] = { .handle = serve_select_thread },
	[REQUEST_IS_ALIVE] = { .handle = serve_is_alive },
	[REQUEST_THREAD_STOP] = { .handle = serve_thread_stop },
	[REQUEST_THREAD_LOCAL] = { .handle = serve_thread_local },
	[REQUEST_READ_REGISTERS] = { .handle = serve_read_registers },
	[REQUEST_READ_REGISTER] = { .handle = serve_read_registers },
	[REQUEST_WRITE_REGISTERS] = { .handle = serve_write_registers },
	[REQUEST_WRITE_REGISTER] = { .handle = serve_write_registers },
	[REQUEST_READ_MEMORY] = { .handle = serve_read_memory },
	[REQUEST_WRITE_MEMORY] = { .handle = serve_write_memory },
	[REQUEST_INSERT_TRAP] = { .handle = serve_trap },
	[REQUEST_REMOVE_TRAP] = { .handle = serve_trap },
	[REQUEST_RESUME_ACTIONS] = { .answer = "vCont;c;C;s;S" },
	[REQUEST_RESUME] = { .handle = serve_resume },
	[REQUEST_CONTINUE] = { .handle = serve_resume },
	[REQUEST_STEP] = { .handle = serve_resume },
	[REQUEST_CONTINUE_BACK] = { .handle = serve_resume },
	[REQUEST_STEP_BACK] = { .handle = serve_resume },
	[REQUEST_READ_DESCRIPTION] = { .handle = serve_document },
	[REQUEST_READ_AUXV] = { .handle = serve_document },
	[REQUEST_READ_PROGRAM_NAME] = { .handle = serve_document },
	[REQUEST_READ_LIBRARIES] = { .handle = serve_document },
	[REQUEST_READ_THREADS] = { .handle = serve_document },
	[REQUEST_FILE_SYSTEM] = { .answer = "F0" },
	[REQUEST_FILE_OPEN] = { .handle = serve_file_open },
	[REQUEST_FILE_READ] = { .handle = serve_file },
	[REQUEST_FILE_STATUS] = { .handle = serve_file },
	[REQUEST_FILE_CLOSE] = { .handle = serve_file },
};

static void serve(struct session *session, const struct request *request)
{
	const struct service *service = &services[request->kind];

	session->reply.count = 0;
	if (service->answer)
		packet_printf(&session->reply, "%s", service->answer);
	if (service->handle)
		service->handle(session, request);
	connection_send(&session->connection, &session->reply);
	session->connection.skips_acks |= request->kind == REQUEST_NO_ACKS;
}

static bool is_interrupted(void *context)
{
	return connection_is_interrupted(context);
}

static void print(void *context, const void *bytes, size_t size)
{
	connection_print(context, bytes, size);
}

static void session_deinit(struct session *session)
{
	struct debuggee *debuggee = session->debuggee;

	if (!session->has_jumped) /* or else gdb is still reading how to connect again */
		session_set_follow_up(session, FOLLOW_UP_NONE);
	debuggee_drop_scratch(debuggee);
	debuggee->client = (struct debuggee_client){ 0 };
	debuggee->traps.inserted.count = 0;
	debuggee->quiet_signals = 0;
	vec_each(file, &session->files)
		served_file_close(file);
	vec_free(&session->files);
	vec_free(&session->document);
	vec_free(&session->registers);
	vec_free(&session->reply);
	connection_deinit(&session->connection);
}

void server_run(struct debuggee *debuggee, const char *trace, const struct launched_gdb *gdb,
		int fd)
{
	struct session session = { .debuggee = debuggee,
				   .trace = trace,
				   .gdb = gdb,
				   .registers = registers_list(),
				   .selected = debuggee->pause.thread,
				   .current = debuggee->pause.thread };
	struct request request;

	if (gdb)
		launch_set_follow_up(gdb, FOLLOW_UP_NONE);
	connection_init(&session.connection, fd);
	debuggee->client = (struct debuggee_client){ &session.connection, is_interrupted, print };
	while (!session.is_over && !failure_is_set(&debuggee->failure) &&
	       connection_receive(&session.connection, &request)) {
		serve(&session, &request);
		request_deinit(&request);
	}
	session_deinit(&session);
}

/* Requests that set traps and resume the debuggee, and the reports of its stops. */
#include "common/base/names.h"
#include "replayer/gdb/session.h"
#include "replayer/gdb/wire/signals.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

static const char *const trap_names[TRAP_TYPES] = { "swbreak", "hwbreak", "watch", "rwatch",
						    "awatch" };

static uint8_t signal_for(const struct session *session, int signal)
{
	return session->has_linux_signals ? (uint8_t)signal : signal_on_wire(signal);
}

void serve_trap(struct session *session, const struct request *request)
{
	struct traps *traps = &session->debuggee->traps;

	if (request->numbers[0] >= TRAP_TYPES)
		return;

	const struct trap trap = { (enum trap_type)request->numbers[0], request->numbers[1],
				   request->numbers[2] };

	if (request->kind == REQUEST_REMOVE_TRAP)
		traps_remove(traps, trap);
	session_answer(session, request->kind == REQUEST_REMOVE_TRAP || traps_insert(traps, trap));
}

void serve_pass_signals(struct session *session, const struct request *request)
{
	session->debuggee->quiet_signals = 0;
	for (int signal = 1; signal < NSIG; signal++)
		if (memchr(request->data.items, signal_for(session, signal), request->data.count))
			session->debuggee->quiet_signals |= signal_bit(signal);
}

static void add_registers(struct session *session, thread_number thread)
{
	static const unsigned numbers[] = { REGISTER_RBP, REGISTER_RSP, REGISTER_RIP };
	struct thread_state state;

	if (!debuggee_thread_state(session->debuggee, thread, &state))
		return;
	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		packet_printf(&session->reply, "%02x:", numbers[i]);
		register_read(&session->registers.items[numbers[i]], &state, &session->reply);
		vec_push(&session->reply, ';');
	}
}

static void add_edge(struct session *session, const char *edge)
{
	static const char description[] = "no more of the recording";

	packet_printf(&session->reply, "replaylog:%s;", edge);
	if (!session->has_linux_signals)
		return;
	packet_printf(&session->reply, "reason:exception;description:");
	packet_add_hex(&session->reply, description, strlen(description));
	vec_push(&session->reply, ';');
}

static void report(struct session *session, const struct pause *pause)
{
	const struct trap *trap = &pause->trap;
	const int signal = pause->kind == PAUSE_SIGNALLED      ? pause->signal
			   : pause->kind == PAUSE_INTERRUPTED  ? SIGINT
			   : pause->kind == PAUSE_THREAD_ENDED ? 0
							       : SIGTRAP;

	packet_printf(&session->reply, "T%02xthread:", signal_for(session, signal));
	session_add_thread(session, &session->reply, pause->thread);
	vec_push(&session->reply, ';');
	add_registers(session, pause->thread);
	if (pause->kind == PAUSE_TRAPPED && trap->type >= TRAP_WRITE)
		packet_printf(&session->reply, "%s:%" PRIx64 ";", trap_names[trap->type],
			      trap->address);
	else if (pause->kind == PAUSE_TRAPPED && session->knows_breaks)
		packet_printf(&session->reply, "%s:;", trap_names[trap->type]);
	else if (pause->kind == PAUSE_AT_BEGINNING || pause->kind == PAUSE_AT_END)
		add_edge(session, pause->kind == PAUSE_AT_END ? "end" : "begin");
}

void serve_stop_reason(struct session *session, const struct request *request)
{
	(void)request;
	report(session, &(struct pause){ .thread = session->debuggee->pause.thread });
}

void serve_thread_stop(struct session *session, const struct request *request)
{
	const struct pause *pause = &session->debuggee->pause;

	if (request->numbers[0] == pause->thread)
		report(session, pause);
	else
		packet_printf(&session->reply, "T00thread:%" PRIx64 ";", request->numbers[0]);
}

static struct resumption resumption_of(const struct session *session, const struct request *request)
{
	const enum request_kind kind = request->kind;
	const thread_number meant = session->resumed ? session->resumed : session->current;

	if (kind == REQUEST_RESUME)
		return (struct resumption){ .stepping =
						    request->numbers[0] == THREAD_OF_LAST_STOP
							    ? meant
							    : (thread_number)request->numbers[0],
					    .only = (thread_number)request->numbers[1] };
	return (struct resumption){
		.is_backward = kind == REQUEST_CONTINUE_BACK || kind == REQUEST_STEP_BACK,
		.stepping = kind == REQUEST_STEP || kind == REQUEST_STEP_BACK ? meant : 0,
		.only = session->resumed
	};
}

static void explain_end(struct session *session)
{
	const struct census_image *image = session->debuggee->image;

	if (image->becomes)
		session_print(session, "The process runs another program from here, at @%u.0\n",
			      image->becomes);
	else if (image->exit.kind == EXIT_STATUS)
		session_print(session, "The process exits here, with status %d.\n",
			      image->exit.code);
	else if (image->exit.kind == EXIT_SIGNAL)
		session_print(session, "The process ends here, killed by %s.\n",
			      signal_name(image->exit.code).text);
	else
		session_print(session, "The trace has no more of this process.\n");
}

static bool follow_exec(struct session *session)
{
	struct debuggee *debuggee = session->debuggee;
	const uint32_t next = debuggee->image->becomes;

	if (!session->follows_exec || next <= debuggee->image->number ||
	    !census_image(&debuggee->images, next) || !debuggee_go_to(debuggee, moment_start(next)))
		return false;
	debuggee->traps.inserted.count = 0;
	return true;
}

static void add_exec(struct session *session)
{
	packet_text name = { 0 };

	program_write_name(session->debuggee, &name);
	packet_printf(&session->reply, "exec:");
	packet_add_hex(&session->reply, name.items, name.count);
	vec_push(&session->reply, ';');
	vec_free(&name);
}

void serve_resume(struct session *session, const struct request *request)
{
	struct debuggee *debuggee = session->debuggee;
	const struct pause *pause = &debuggee->pause;
	const struct resumption how = resumption_of(session, request);

	if (how.stepping > debuggee->image->threads.count) {
		session_answer(session, false);
		return;
	}
	if (!session->has_jumped)
		debuggee_resume(debuggee, how);
	else
		debuggee->pause.kind = PAUSE_INTERRUPTED;
	session->has_jumped = false;
	session_set_follow_up(session, FOLLOW_UP_NONE);

	const bool has_execed = pause->kind == PAUSE_AT_END && follow_exec(session);

	if (failure_is_set(&debuggee->failure)) {
		packet_printf(&session->reply, "X%02x", SIGKILL);
		return;
	}
	if (pause->kind == PAUSE_AT_END)
		explain_end(session);
	session->selected = session->current = pause->thread;
	if (pause->kind == PAUSE_THREAD_ENDED && session->knows_no_resumed)
		packet_printf(&session->reply, "N");
	else
		report(session, pause);
	if (has_execed)
		add_exec(session);
}

/* Requests about threads, registers and memory. */
#include "replayer/gdb/session.h"

#include <errno.h>
#include <inttypes.h>

static bool read_thread(const struct session *session, uint64_t thread, struct thread_state *state)
{
	return thread <= UINT32_MAX &&
	       debuggee_thread_state(session->debuggee, (thread_number)thread, state);
}

void serve_current_thread(struct session *session, const struct request *request)
{
	(void)request;
	session_add_thread(session, &session->reply, session->debuggee->pause.thread);
}

void serve_first_threads(struct session *session, const struct request *request)
{
	thread_list threads = debuggee_threads(session->debuggee);

	(void)request;
	vec_each(thread, &threads) {
		vec_push(&session->reply, thread == threads.items ? 'm' : ',');
		session_add_thread(session, &session->reply, *thread);
	}
	vec_free(&threads);
}

void serve_select_thread(struct session *session, const struct request *request)
{
	const uint64_t thread = request->numbers[0];
	struct thread_state state;
	const bool is_known = !thread || read_thread(session, thread, &state);

	if (is_known && request->kind == REQUEST_RESUMED_THREAD)
		session->resumed = (thread_number)thread;
	else if (is_known)
		session->selected =
			thread ? (thread_number)thread : session->debuggee->pause.thread;
	session_answer(session, is_known);
}

/* gdb asks this when the user picks a thread. */
void serve_is_alive(struct session *session, const struct request *request)
{
	struct thread_state state;
	const bool is_alive = read_thread(session, request->numbers[0], &state);

	if (is_alive)
		session->current = (thread_number)request->numbers[0];
	session_answer(session, is_alive);
}

void serve_thread_local(struct session *session, const struct request *request)
{
	struct thread_state state;
	const uint64_t block = read_thread(session, request->numbers[0], &state)
				       ? program_thread_block(session->debuggee, state.fs_base,
							      request->numbers[2])
				       : 0;

	if (block)
		packet_printf(&session->reply, "%" PRIx64, block + request->numbers[1]);
	else
		session_fail(session, ENOENT);
}

/* The registers that a request is about, from `*first` to before `*end`, and their thread's state.
 */
static bool find_registers(const struct session *session, const struct request *request,
			   size_t *first, size_t *end, struct thread_state *state)
{
	const bool is_single =
		request->kind == REQUEST_READ_REGISTER || request->kind == REQUEST_WRITE_REGISTER;

	*first = is_single ? request->numbers[0] : 0;
	*end = is_single ? *first + 1 : session->registers.count;
	return *first < session->registers.count && read_thread(session, session->selected, state);
}

void serve_read_registers(struct session *session, const struct request *request)
{
	struct thread_state state;
	size_t first, end;

	if (!find_registers(session, request, &first, &end, &state)) {
		session_fail(session, EINVAL);
		return;
	}
	for (size_t i = first; i < end; i++)
		register_read(&session->registers.items[i], &state, &session->reply);
}

void serve_write_registers(struct session *session, const struct request *request)
{
	struct thread_state state;
	size_t first, end, used = 0;
	bool is_sound = find_registers(session, request, &first, &end, &state);

	for (size_t i = first; is_sound && i < end; i++) {
		const struct wire_register *reg = &session->registers.items[i];

		is_sound = register_size(reg) <= request->data.count - used;
		if (is_sound)
			register_write(reg, &state, request->data.items + used);
		used += register_size(reg);
	}
	session_answer(session, is_sound && used == request->data.count &&
					debuggee_set_thread_state(session->debuggee,
								  session->selected, &state));
	session_set_follow_up(session, debuggee_has_finished_call(session->debuggee)
					       ? FOLLOW_UP_DROP
					       : FOLLOW_UP_NONE);
}

void serve_read_memory(struct session *session, const struct request *request)
{
	const size_t wanted = MIN(request->numbers[1], PACKET_MAX / 2);
	AUTO_FREE uint8_t *bytes = xmalloc(wanted + 1);
	const size_t size = debuggee_peek(session->debuggee, request->numbers[0], bytes, wanted);

	if (size)
		packet_add_hex(&session->reply, bytes, size);
	else
		session_fail(session, EFAULT);
}

void serve_write_memory(struct session *session, const struct request *request)
{
	session_answer(session, debuggee_write(session->debuggee, request->numbers[0],
					       request->data.items, request->data.count));
}

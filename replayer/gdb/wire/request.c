/* Parses the body of a packet from a debugger. */
#include "replayer/gdb/wire/request.h"

#include <string.h>

/* A form matches a whole packet, and its text up to the first % or the end picks it:
 *
 *   %n  a number in hex          %h  bytes in hex         %s  signals, with ; between them
 *   %t  a thread                 %b  escaped bytes        %v  the actions of vCont
 *   %a  an annex, to skip        %*  the rest, as it is
 */
static const struct form {
	const char *text;
	enum request_kind kind;
} forms[] = {
	{ "qSupported%*", REQUEST_FEATURES },
	{ "QStartNoAckMode", REQUEST_NO_ACKS },
	{ "QPassSignals:%s", REQUEST_PASS_SIGNALS },
	{ "?", REQUEST_STOP_REASON },
	{ "qAttached%*", REQUEST_IS_ATTACHED },
	{ "qSymbol:%*", REQUEST_SYMBOLS },
	{ "D%*", REQUEST_DETACH },
	{ "vKill;%n", REQUEST_KILL },
	{ "k", REQUEST_KILL_SILENTLY },
	{ "qRcmd,%h", REQUEST_MONITOR },
	{ "qHostInfo", REQUEST_HOST_INFO },
	{ "qProcessInfo", REQUEST_PROCESS_INFO },
	{ "qC", REQUEST_CURRENT_THREAD },
	{ "qfThreadInfo", REQUEST_FIRST_THREADS },
	{ "qsThreadInfo", REQUEST_MORE_THREADS },
	{ "Hg%t", REQUEST_SELECT_THREAD },
	{ "Hc%t", REQUEST_RESUMED_THREAD },
	{ "T%t", REQUEST_IS_ALIVE },
	{ "qThreadStopInfo%t", REQUEST_THREAD_STOP },
	{ "qGetTLSAddr:%t,%n,%n", REQUEST_THREAD_LOCAL },
	{ "g", REQUEST_READ_REGISTERS },
	{ "p%n", REQUEST_READ_REGISTER },
	{ "G%h", REQUEST_WRITE_REGISTERS },
	{ "P%n=%h", REQUEST_WRITE_REGISTER },
	{ "m%n,%n", REQUEST_READ_MEMORY },
	{ "M%n,%n:%h", REQUEST_WRITE_MEMORY },
	{ "X%n,%n:%b", REQUEST_WRITE_MEMORY },
	{ "Z%n,%n,%n", REQUEST_INSERT_TRAP },
	{ "z%n,%n,%n", REQUEST_REMOVE_TRAP },
	{ "vCont?", REQUEST_RESUME_ACTIONS },
	{ "vCont;%v", REQUEST_RESUME },
	{ "c", REQUEST_CONTINUE },
	{ "C%n", REQUEST_CONTINUE },
	{ "s", REQUEST_STEP },
	{ "S%n", REQUEST_STEP },
	{ "bc", REQUEST_CONTINUE_BACK },
	{ "bs", REQUEST_STEP_BACK },
	{ "qXfer:features:read:target.xml:%n,%n", REQUEST_READ_DESCRIPTION },
	{ "qXfer:auxv:read:%a:%n,%n", REQUEST_READ_AUXV },
	{ "qXfer:exec-file:read:%a:%n,%n", REQUEST_READ_PROGRAM_NAME },
	{ "qXfer:libraries-svr4:read:%a:%n,%n", REQUEST_READ_LIBRARIES },
	{ "qXfer:threads:read:%a:%n,%n", REQUEST_READ_THREADS },
	{ "vFile:setfs:%n", REQUEST_FILE_SYSTEM },
	{ "vFile:open:%h,%n,%n", REQUEST_FILE_OPEN },
	{ "vFile:pread:%n,%n,%n", REQUEST_FILE_READ },
	{ "vFile:fstat:%n", REQUEST_FILE_STATUS },
	{ "vFile:close:%n", REQUEST_FILE_CLOSE },
};

struct parser {
	const char *at, *end;
	struct request *request;
	unsigned numbers;
};

static bool take(struct parser *parser, char wanted)
{
	const bool is_there = parser->at < parser->end && *parser->at == wanted;

	parser->at += is_there;
	return is_there;
}

static int digit_at(const struct parser *parser, size_t ahead)
{
	return ahead < (size_t)(parser->end - parser->at) ? packet_hex_digit(parser->at[ahead])
							  : -1;
}

static bool take_number(struct parser *parser, uint64_t *number)
{
	const char *start = parser->at;

	*number = 0;
	for (int digit; (digit = digit_at(parser, 0)) >= 0; parser->at++) {
		if (*number > UINT64_MAX >> 4)
			return false;
		*number = *number << 4 | (unsigned)digit;
	}
	return parser->at > start;
}

static bool take_id(struct parser *parser, uint64_t *id)
{
	*id = 0;
	return take(parser, '-') ? take(parser, '1') : take_number(parser, id);
}

/* There is only one process, so its id says nothing. */
static bool take_thread(struct parser *parser, uint64_t *thread)
{
	uint64_t process;

	*thread = 0;
	if (!take(parser, 'p'))
		return take_id(parser, thread);
	return take_id(parser, &process) && (!take(parser, '.') || take_id(parser, thread));
}

static bool take_hex(struct parser *parser)
{
	for (int high; (high = digit_at(parser, 0)) >= 0; parser->at += 2) {
		const int low = digit_at(parser, 1);

		if (low < 0)
			return false;
		vec_push(&parser->request->data, (char)(high << 4 | low));
	}
	return true;
}

static bool take_binary(struct parser *parser)
{
	while (parser->at < parser->end) {
		const int flip = take(parser, '}') ? PACKET_ESCAPE_BIT : 0;

		if (parser->at == parser->end)
			return false;
		vec_push(&parser->request->data, (char)(*parser->at++ ^ flip));
	}
	return true;
}

static bool take_signals(struct parser *parser)
{
	for (uint64_t number; parser->at < parser->end; take(parser, ';')) {
		if (!take_number(parser, &number) || number > UINT8_MAX)
			return false;
		vec_push(&parser->request->data, (char)number);
	}
	return true;
}

/* The signal of C and S is dropped: a replay gets those of its recording. */
static bool take_action(struct parser *parser, bool *is_step, uint64_t *thread)
{
	uint64_t signal;
	const bool is_plain = (*is_step = take(parser, 's')) || take(parser, 'c');

	*thread = 0;
	if (!is_plain && !(((*is_step = take(parser, 'S')) || take(parser, 'C')) &&
			   take_number(parser, &signal)))
		return false;
	return !take(parser, ':') || take_thread(parser, thread);
}

static bool take_actions(struct parser *parser)
{
	uint64_t *stepping = &parser->request->numbers[0], *only = &parser->request->numbers[1];
	bool is_first = true;

	do {
		uint64_t thread;
		bool is_step;

		if (!take_action(parser, &is_step, &thread))
			return false;
		if (is_step && !*stepping)
			*stepping = thread ? thread : THREAD_OF_LAST_STOP;
		*only = is_first ? thread : 0;
		is_first = false;
	} while (take(parser, ';'));
	return true;
}

static bool take_field(struct parser *parser, char letter)
{
	switch (letter) {
	case 'n':
		return take_number(parser, &parser->request->numbers[parser->numbers++]);
	case 't':
		return take_thread(parser, &parser->request->numbers[parser->numbers++]);
	case 'h':
		return take_hex(parser);
	case 'b':
		return take_binary(parser);
	case 's':
		return take_signals(parser);
	case 'v':
		return take_actions(parser);
	case 'a':
		while (parser->at < parser->end && *parser->at != ':')
			parser->at++;
		return true;
	default:
		packet_add(&parser->request->data, parser->at, (size_t)(parser->end - parser->at));
		parser->at = parser->end;
		return true;
	}
}

static bool take_form(struct parser *parser, const char *form)
{
	for (; *form; form++)
		if (!(*form == '%' ? take_field(parser, *++form) : take(parser, *form)))
			return false;
	return parser->at == parser->end;
}

static const struct form *find_form(const char *body, size_t size)
{
	for (const struct form *form = forms; form < forms + COUNT_OF(forms); form++) {
		const size_t fixed = strcspn(form->text, "%");

		if ((form->text[fixed] ? size >= fixed : size == fixed) &&
		    memcmp(body, form->text, fixed) == 0)
			return form;
	}
	return NULL;
}

void request_parse(struct request *request, const char *body, size_t size)
{
	const struct form *form = size ? find_form(body, size) : NULL;

	*request = (struct request){ .kind = form ? form->kind : REQUEST_UNKNOWN };
	if (form && !take_form(&(struct parser){ body, body + size, request, 0 }, form->text))
		request->kind = REQUEST_MALFORMED;
	if (request->kind == REQUEST_WRITE_MEMORY && request->numbers[1] != request->data.count)
		request->kind = REQUEST_MALFORMED;
	vec_push(&request->data, '\0');
	request->data.count--;
}

void request_deinit(struct request *request)
{
	vec_free(&request->data);
}

/* Replays a process up to a call, to read what the call was given, which a trace does not hold. */
#include "common/tracee/tracee.h"
#include "replayer/flow/inputs/private.h"

#include <limits.h>
#include <string.h>

enum {
	RESTARTS_MAX = 256, /* visits that go back, or to another image */
	VISITS_MAX = 50000,
	KEPT_BYTES_MAX = 64 << 20,
};

struct visitor {
	struct replay *trace, *own;
	struct failure failure;
	struct moment last;
	unsigned restarts, visits;
	uint64_t kept_bytes;
	VEC(struct sent *) sent;
};

struct visitor *visitor_open(struct replay *replay)
{
	struct visitor *visitor = xcalloc(1, sizeof *visitor);

	visitor->trace = replay;
	return visitor;
}

static void leave(struct visitor *visitor)
{
	if (visitor->own)
		replay_close(visitor->own);
	visitor->own = NULL;
	failure_deinit(&visitor->failure);
	visitor->failure = (struct failure){ 0 };
}

void visitor_close(struct visitor *visitor)
{
	leave(visitor);
	vec_each(sent, &visitor->sent) {
		vec_free(&(*sent)->spans);
		free((*sent)->bytes);
		free(*sent);
	}
	vec_free(&visitor->sent);
	free(visitor);
}

struct tracee *visit(struct visitor *visitor, struct moment moment)
{
	const bool restarts = !visitor->own || moment.image != visitor->last.image ||
			      moment_compare(moment, visitor->last) < 0;

	if (visitor->visits >= VISITS_MAX || (restarts && visitor->restarts >= RESTARTS_MAX))
		return NULL;
	visitor->visits++;
	visitor->restarts += restarts;
	visitor->last = moment;
	if (!visitor->own)
		visitor->own = replay_sibling(visitor->trace, &visitor->failure);
	if (visitor->own && replay_go_to(visitor->own, moment) != ARRIVAL_FAILED &&
	    !moment_compare(replay_now(visitor->own), moment))
		return replay_view(visitor->own)->tracee;
	leave(visitor);
	return NULL;
}

char *visit_path(struct visitor *visitor, struct moment moment, uint64_t address)
{
	struct tracee *tracee = visit(visitor, moment);
	char path[PATH_MAX];
	const size_t size = tracee ? tracee_peek(tracee, GUEST(address), path, sizeof path) : 0;

	return size && memchr(path, 0, size) ? xstrdup(path) : NULL;
}

/* The tables of system calls read memory through a function that has no context. */
static _Thread_local struct tracee *sender;

static bool read_sender(uint64_t address, void *to, size_t size)
{
	return tracee_read(sender, GUEST(address), to, size);
}

static void add_span(void *context, uint64_t address, uint64_t size, unsigned flags)
{
	struct sent *sent = context;

	(void)flags;
	vec_push(&sent->spans, (struct span){ address, size });
}

static uint8_t *read_spans(const struct sent *sent, uint64_t size)
{
	uint8_t *bytes = xmalloc(size);
	uint64_t done = 0;

	vec_each(span, &sent->spans)
		if (span->size <= size - done &&
		    read_sender(span->address, bytes + done, span->size))
			done += span->size;
	if (done == size)
		return bytes;
	free(bytes);
	return NULL;
}

const struct sent *visit_put(struct visitor *visitor, struct put *put)
{
	if (put->sent || put->is_copy || put->transfer.call == NONE)
		return put->sent;

	const struct system_call *made = call_of(&put->transfer);
	const struct syscall_call call = { .number = made->number,
					   .args = { 0, put->address, put->vector_count },
					   .result = made->result };

	sender = visit(visitor, made->moment);
	if (!sender)
		return NULL;
	put->sent = xcalloc(1, sizeof *put->sent);
	vec_push(&visitor->sent, put->sent);
	syscall_sent(&call, &(struct syscall_memory){ .read = read_sender }, add_span, put->sent);
	if (put->transfer.size <= KEPT_BYTES_MAX - visitor->kept_bytes) {
		visitor->kept_bytes += put->transfer.size;
		put->sent->bytes = read_spans(put->sent, put->transfer.size);
	}
	return put->sent;
}

static int compare_puts(const void *a, const void *b)
{
	const struct transfer *first = &(*(struct put *const *)a)->transfer;
	const struct transfer *second = &(*(struct put *const *)b)->transfer;

	if (first->stamp.image != second->stamp.image)
		return first->stamp.image < second->stamp.image ? -1 : 1;
	return (first->call > second->call) - (first->call < second->call);
}

bool visit_puts(struct visitor *visitor, struct put *puts, size_t count)
{
	AUTO_FREE struct put **sorted = xcalloc(count + 1, sizeof(struct put *));

	for (size_t i = 0; i < count; i++)
		sorted[i] = &puts[i];
	qsort(sorted, count, sizeof(struct put *), compare_puts);
	for (size_t i = 0; i < count; i++)
		if (sorted[i]->transfer.call != NONE &&
		    (!visit_put(visitor, sorted[i]) || !sorted[i]->sent->bytes))
			return false;
	return true;
}

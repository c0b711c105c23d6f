/* Replays a run to get the bytes that it wrote, which a trace does not hold. */
#include "common/syscalls/messages.h"
#include "common/syscalls/syscalls.h"
#include "common/tracee/tracee.h"
#include "replayer/cause/symptom/channels.h"

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

/* What may be loaded of one run. */
struct budget {
	uint64_t bytes;
	size_t writes; /* that are visited one by one */
	size_t forks;  /* each is reached by replaying its parent */
};

static const struct budget printed_budget = { MIB(32), SIZE_MAX, SIZE_MAX };
static const struct budget full_budget = { MIB(32), 10000, 48 };
static const struct budget small_budget = { MIB(4), 1000, 12 };

typedef VEC(struct span) span_list;

/* A write, and where its bytes go. */
struct visit {
	const struct write_call *write;
	char *to;
};

struct loading {
	const census *images;
	struct budget left;
	struct map forks;
	VEC(struct visit) visits;
};

static bool spend(struct loading *loading, const struct write_call *write)
{
	const bool is_new_fork = census_image(loading->images, write->moment.image)->is_fork &&
				 !map_get(&loading->forks, write->moment.image);

	if (write->size > loading->left.bytes || !loading->left.writes ||
	    (is_new_fork && !loading->left.forks))
		return false;
	loading->left.bytes -= write->size;
	loading->left.writes--;
	loading->left.forks -= is_new_fork;
	map_set(&loading->forks, write->moment.image, true);
	return true;
}

static void plan(struct loading *loading, struct written *written)
{
	const write_list *writes = &written->outlet->writes;
	size_t size = 0;

	for (written->end = written->first;
	     written->end < writes->count && spend(loading, &writes->items[written->end]);
	     written->end++)
		size += writes->items[written->end].size;
	written->bytes.items = xcalloc(size + 1, 1);
	written->bytes.capacity = size + 1;
	for (size_t i = written->first; i < written->end; i++) {
		vec_push(&loading->visits,
			 (struct visit){ &writes->items[i],
					 written->bytes.items + written->bytes.count });
		written->bytes.count += writes->items[i].size;
	}
}

/* Standard output and error come from one whole replay, which needs no stop for each. */
struct printing {
	struct written *streams[OUTLET_FILE];
	struct map cursors; /* from a sequence number to where its next bytes go */
	uint64_t missing;   /* bytes */
	bool has_all;
};

static void on_output(void *context, struct replay_view *view, const struct replay_output *output)
{
	struct printing *printing = context;
	struct written *written =
		printing->streams[output->stream == 1 ? OUTLET_STDOUT : OUTLET_STDERR];
	char *to = map_get_pointer(&printing->cursors, output->sequence);
	const char *bytes = output->bytes;

	(void)view;
	if (!written)
		return;

	const write_list *writes = &written->outlet->writes;
	const uint64_t offset = (uintptr_t)to - (uintptr_t)written->bytes.items;

	if (to && offset < written->bytes.count) {
		const size_t size = MIN(output->size, written->bytes.count - offset);

		map_set_pointer(&printing->cursors, output->sequence, mempcpy(to, bytes, size));
		printing->missing -= size;
	} else if (written->first &&
		   output->sequence <= writes->items[written->first - 1].sequence) {
		for (size_t i = 0; i < output->size; i++)
			written->lines_before += bytes[i] == '\n';
		printing->missing -= output->size;
	}
	printing->has_all = !printing->missing;
}

static void load_printed(struct run *run, const struct loading *loading, struct printing *printing)
{
	const struct replay_observer observer = { .context = printing,
						  .jobs = replay_default_jobs(),
						  .enough = &printing->has_all,
						  .unordered_output = on_output };

	vec_each(visit, &loading->visits) {
		printing->missing += visit->write->size;
		if (!map_get(&printing->cursors, visit->write->sequence))
			map_set_pointer(&printing->cursors, visit->write->sequence, visit->to);
	}
	replay_set_window(run->replay, (struct replay_window){ 0 });
	if (printing->missing)
		replay_run(run->replay, &observer);
	map_deinit(&printing->cursors);
}

/* The buffers of one call are loaded together. */
static void add_stream(struct printing *printing, struct written *written)
{
	const write_list *writes = &written->outlet->writes;

	while (written->first && written->first < writes->count &&
	       writes->items[written->first - 1].sequence == writes->items[written->first].sequence)
		written->first--;
	printing->streams[written->outlet->kind] = written;
	for (size_t i = 0; i < written->first; i++)
		printing->missing += writes->items[i].size;
}

/* The tables of system calls read memory through a function that has no context. */
static _Thread_local struct tracee *writer;

static bool read_writer(uint64_t address, void *to, size_t size)
{
	return tracee_read(writer, GUEST(address), to, size);
}

static void add_span(void *context, uint64_t address, uint64_t size, unsigned flags)
{
	span_list *spans = context;

	(void)flags;
	vec_push(spans, (struct span){ address, size });
}

static span_list write_spans(const struct write_call *write, struct tracee *tracee)
{
	const struct syscall_call call = { .number = write->number,
					   .args = { write->fd, write->address,
						     write->vector_count },
					   .result = (int64_t)write->size };
	span_list spans = { 0 };

	writer = tracee;
	syscall_sent(&call, &(struct syscall_memory){ .read = read_writer }, add_span, &spans);
	return spans;
}

static int compare_visits(const void *a, const void *b)
{
	const struct moment first = ((const struct visit *)a)->write->moment;
	const struct moment second = ((const struct visit *)b)->write->moment;

	if (first.image != second.image)
		return first.image < second.image ? -1 : 1;
	return moment_compare(first, second);
}

static void load_visit(struct run *run, const struct visit *visit)
{
	if (replay_go_to(run->replay, visit->write->moment) == ARRIVAL_FAILED)
		return;

	struct tracee *tracee = replay_view(run->replay)->tracee;
	span_list spans = write_spans(visit->write, tracee);
	uint64_t done = 0;

	vec_each(span, &spans)
		if (span->size <= visit->write->size - done &&
		    tracee_read(tracee, GUEST(span->address), visit->to + done, span->size))
			done += span->size;
	vec_free(&spans);
}

static void load_side(struct run *run, enum side side, channel_list *channels,
		      enum channel_role role, const struct budget *budget)
{
	struct loading loading = { &run->images, .left = *budget };
	struct printing printing = { 0 };

	vec_each(channel, channels) {
		struct written *written = &channel->sides[side];

		if (channel->role != role || !written->outlet)
			continue;
		if (role == CHANNEL_PRINTED) {
			loading.left = printed_budget;
			add_stream(&printing, written);
		}
		plan(&loading, written);
	}
	if (role == CHANNEL_PRINTED) {
		load_printed(run, &loading, &printing);
	} else if (loading.visits.count) {
		qsort(loading.visits.items, loading.visits.count, sizeof(struct visit),
		      compare_visits);
		vec_each(visit, &loading.visits)
			load_visit(run, visit);
	}
	map_deinit(&loading.forks);
	vec_free(&loading.visits);
}

void channels_load(struct pair *pair, channel_list *channels, enum channel_role role, bool is_aside)
{
	for (enum side side = 0; side < SIDES; side++)
		load_side(&pair->runs[side], side, channels, role,
			  is_aside ? &small_budget : &full_budget);
}

struct destination written_locate(struct run *run, const struct written *written, size_t offset,
				  size_t size)
{
	const struct write_call *write = &written->outlet->writes.items[written->first];

	for (; offset >= write->size; write++)
		offset -= write->size;

	struct destination at = { write->moment, WHERE_OUTPUT, .address = write->address + offset,
				  .size = MIN(size, write->size - offset) };

	if (written->outlet->kind < OUTLET_FILE || write->number == SYS_write ||
	    replay_go_to(run->replay, write->moment) == ARRIVAL_FAILED)
		return at;

	span_list spans = write_spans(write, replay_view(run->replay)->tracee);

	vec_each(span, &spans) {
		if (offset < span->size) {
			at.address = span->address + offset;
			at.size = MIN(size, span->size - offset);
			break;
		}
		offset -= span->size;
	}
	vec_free(&spans);
	return at;
}

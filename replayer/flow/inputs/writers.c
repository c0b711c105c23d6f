/* Finds the recorded write that gave a read its bytes. Offsets and the order of calls name the
 * candidates. Unless those leave no doubt, a candidate counts only if it has the same bytes. */
#include "replayer/flow/inputs/private.h"

#include <string.h>
#include <sys/syscall.h>

enum {
	CANDIDATES_MAX = 32,
	COPIES_MAX = 8, /* that the kernel made in a row, from channel to channel */
	SEARCHED_PUTS_MAX = 4096,
	SEARCHED_BYTES_MIN = 4, /* fewer could be found anywhere by chance */
};

/* A channel keeps the first two for each pair of a put and a take. */
enum verdict {
	VERDICT_SAME = 1,
	VERDICT_DIFFERENT,
	VERDICT_UNKNOWN,
};

/* Some bytes of a take. The search lowers their size to what one answer covers. */
struct question {
	const struct inputs *inputs;
	struct channel *channel;
	const struct take *take;
	uint64_t skip, size;
};

struct answer {
	struct put *put; /* NULL if there is none, or it is not known */
	uint64_t skip;
};

static uint64_t take_index(const struct question *question)
{
	return (uint64_t)(question->take - question->channel->takes.items);
}

static bool is_located(const struct put *put)
{
	return put->is_placed || transfer_has_offset(&put->transfer);
}

/* A put whose offset is unknown is laid over all that it may have covered. */
static struct layers *put_layers(const struct inputs *inputs, struct channel *channel)
{
	if (channel->put_layers.ranges.count)
		return &channel->put_layers;
	place_puts(inputs, channel);
	vec_each(put, &channel->puts) {
		if (is_located(put))
			layers_add(&channel->put_layers, put->transfer.offset, put->transfer.size);
		else
			layers_add(&channel->put_layers, 0,
				   put->transfer.cursor == &channel->tail ? 0 : UINT64_MAX);
	}
	return &channel->put_layers;
}

static enum verdict compare(const struct question *question, struct put *put)
{
	const struct transfer *written = &put->transfer, *read = &question->take->transfer;
	const uint64_t key =
		(uint64_t)(put - question->channel->puts.items) << 32 | take_index(question);
	enum verdict verdict = (enum verdict)map_get(&question->channel->verdicts, key);

	if (verdict)
		return verdict;

	const uint64_t start = MAX(written->offset, read->offset);
	uint64_t size = written->size - (start - written->offset);
	const struct sent *sent = visit_put(question->inputs->visitor, put);
	const uint8_t *bytes =
		take_bytes(question->inputs, question->take, start - read->offset, &size);

	if (!sent || !sent->bytes || !bytes)
		return VERDICT_UNKNOWN;
	verdict = memcmp(bytes, sent->bytes + (start - written->offset), size) ? VERDICT_DIFFERENT
									       : VERDICT_SAME;
	map_set(&question->channel->verdicts, key, verdict);
	return verdict;
}

/* As compare, but only for the bytes asked about and with nothing kept: a later put may have
 * replaced others of the same one. */
static enum verdict compare_part(const struct question *question, struct put *put)
{
	const enum verdict whole = compare(question, put);
	const uint64_t offset = question->take->transfer.offset + question->skip;
	uint64_t size = question->size;

	if (whole != VERDICT_DIFFERENT || question->channel->is_stream)
		return whole;

	const uint8_t *bytes = take_bytes(question->inputs, question->take, question->skip, &size);

	return bytes && !memcmp(bytes, put->sent->bytes + (offset - put->transfer.offset), size)
		       ? VERDICT_SAME
		       : VERDICT_DIFFERENT;
}

static bool is_beyond_doubt(const struct question *question)
{
	return !question->channel->is_doubtful && !question->channel->is_unordered &&
	       !question->inputs->has_unseen_writes;
}

/* Other names and other programs can change a file, so its writer is checked whenever it can be. */
static struct put *only_writer(const struct question *question, struct put *put)
{
	if (put->transfer.call == NONE || !is_located(put))
		return NULL;
	if (question->channel->is_stream && is_beyond_doubt(question))
		return put;

	const enum verdict verdict = compare_part(question, put);

	return verdict == VERDICT_SAME || (verdict == VERDICT_UNKNOWN && is_beyond_doubt(question))
		       ? put
		       : NULL;
}

static bool is_replaced(const struct put *put, struct put *const *later, size_t count,
			struct stamp read)
{
	for (size_t i = 0; i < count; i++)
		if (is_located(later[i]) &&
		    stamp_precedes(put->transfer.stamp, later[i]->transfer.stamp) &&
		    stamp_precedes(later[i]->transfer.stamp, read))
			return true;
	return false;
}

/* Among the puts to a file that may have been the last before the read, the one with its bytes. */
static struct put *racing_writer(struct question *question, uint64_t offset)
{
	struct channel *channel = question->channel;
	const struct stamp read = question->take->transfer.stamp;
	struct put *seen[CANDIDATES_MAX], *found = NULL;
	size_t count = 0;

	for (size_t index = NO_LAYER; (index = layers_find(&channel->put_layers, offset, index,
							   &question->size)) != NO_LAYER;) {
		struct put *put = &channel->puts.items[index];

		if (count == CANDIDATES_MAX)
			return NULL;
		seen[count++] = put;
		if (put->transfer.call == NONE || stamp_precedes(read, put->transfer.stamp) ||
		    is_replaced(put, seen, count - 1, read))
			continue;

		const enum verdict verdict =
			is_located(put) ? compare_part(question, put) : VERDICT_UNKNOWN;

		if (verdict == VERDICT_UNKNOWN || (verdict == VERDICT_SAME && found))
			return NULL;
		if (verdict == VERDICT_SAME)
			found = put;
	}
	return found;
}

static struct answer find_by_offset(struct question *question)
{
	struct channel *channel = question->channel;
	const uint64_t offset = question->take->transfer.offset + question->skip;
	const size_t index = layers_find(
		put_layers(question->inputs, channel), offset,
		channel->is_stream ? NO_LAYER : question->take->puts_before, &question->size);
	struct put *put = NULL;

	if (channel->is_unordered && !channel->is_stream)
		put = racing_writer(question, offset);
	else if (index != NO_LAYER)
		put = only_writer(question, &channel->puts.items[index]);
	return (struct answer){ put, put ? offset - put->transfer.offset : 0 };
}

/* The one place in one put that has all of a take's bytes: the put's index plus 1 in the high half,
 * and the offset in the low one. The high half is 0 if there is none, or more than one. */
static uint64_t search_puts(const struct question *question)
{
	struct channel *channel = question->channel;
	uint64_t size = question->take->transfer.size, found = 0;

	if (size < SEARCHED_BYTES_MIN || channel->puts.count > SEARCHED_PUTS_MAX ||
	    !visit_puts(question->inputs->visitor, channel->puts.items, channel->puts.count))
		return 1;

	const uint8_t *bytes = take_bytes(question->inputs, question->take, 0, &size);

	for (size_t i = 0; bytes && i < channel->puts.count; i++) {
		const struct put *put = &channel->puts.items[i];

		if (!put->sent ||
		    stamp_precedes(question->take->transfer.stamp, put->transfer.stamp))
			continue;

		const uint8_t *start = put->sent->bytes, *end = start + put->transfer.size;

		for (const uint8_t *at = start; (at = memmem(at, (size_t)(end - at), bytes, size));
		     at++) {
			if (found)
				return 1;
			found = (i + 1) << 32 | (uint64_t)(at - start);
		}
	}
	return found ?: 1;
}

/* For a stream whose readers raced, or whose start the trace lacks. */
static struct answer find_by_content(const struct question *question)
{
	struct channel *channel = question->channel;
	const uint64_t found =
		map_get(&channel->findings, take_index(question)) ?: search_puts(question);

	map_set(&channel->findings, take_index(question), found);
	if (!(found >> 32))
		return (struct answer){ 0 };
	return (struct answer){ &channel->puts.items[(found >> 32) - 1],
				(uint32_t)found + question->skip };
}

static struct answer find_writer(struct question *question)
{
	struct answer answer = { 0 };

	if (!question->channel->puts.count || question->skip >= question->take->transfer.size)
		return answer;
	question->size = MIN(question->size, question->take->transfer.size - question->skip);
	if (transfer_has_offset(&question->take->transfer))
		answer = find_by_offset(question);
	return answer.put || !question->channel->is_stream ? answer : find_by_content(question);
}

/* Where the writer had the bytes. It may shorten the source. */
static void pass_on(const struct inputs *inputs, struct answer answer, struct source *source)
{
	const struct system_call *call = call_of(&answer.put->transfer);
	uint64_t skip = answer.skip;

	source->earlier_moment = call->moment;
	if (call->number == SYS_write || call->number == SYS_pwrite64 ||
	    call->number == SYS_sendto) {
		source->is_passed_on = true;
		source->earlier_address = answer.put->address + skip;
		return;
	}

	const struct sent *sent = visit_put(inputs->visitor, answer.put);

	for (size_t i = 0; sent && i < sent->spans.count; skip -= sent->spans.items[i++].size) {
		if (skip < sent->spans.items[i].size) {
			source->is_passed_on = true;
			source->earlier_address = sent->spans.items[i].address + skip;
			source->size = MIN(source->size, sent->spans.items[i].size - skip);
			return;
		}
	}
}

/* The source of the first of the bytes. */
static struct source explain_first(struct question question, uint64_t address)
{
	struct answer answer = find_writer(&question);

	for (unsigned i = 0; i < COPIES_MAX && answer.put && answer.put->copied_from; i++) {
		question.channel = answer.put->copied_from;
		question.take = &question.channel->takes.items[answer.put->copied_take];
		question.skip = answer.skip;
		answer = find_writer(&question);
	}

	struct source source = { .address = address,
				 .size = question.size,
				 .origin = take_origin(question.channel, question.take,
						       question.skip, question.size) };

	if (answer.put && !answer.put->is_copy)
		pass_on(question.inputs, answer, &source);
	return source;
}

void explain_take(const struct inputs *inputs, struct channel *channel, const struct take *take,
		  uint64_t skip, struct span memory, source_list *sources)
{
	for (uint64_t done = 0; done < memory.size;) {
		const struct source source = explain_first(
			(struct question){ inputs, channel, take, skip + done, memory.size - done },
			memory.address + done);

		sources_add(sources, source);
		done += source.size;
	}
}

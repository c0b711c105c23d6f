/* Puts the output of processes, which replay in any order, back into its recorded order. */
#include "common/trace/output_order.h"

#include "common/base/diag.h"
#include "common/base/file_io.h"
#include "common/base/macros.h"

#include <errno.h>
#include <string.h>

void output_order_init(struct output_order *order, output_fn *emit, void *context,
		       struct failure *failure)
{
	*order = (struct output_order){ .emit = emit, .context = context, .failure = failure };
}

static void emit_early(struct output_order *order, struct early_write *write)
{
	uint8_t buffer[KIB(64)];

	while (write->size) {
		size_t size = MIN(write->size, sizeof buffer);

		if (file_read_at(fileno(order->spool), buffer, size, write->offset) !=
		    (ssize_t)size) {
			failure_set(order->failure, "cannot read a temporary file");
			return;
		}
		order->emit(order->context, write->stream, buffer, size);
		write->offset += size;
		write->size -= size;
	}
}

static void emit_those_due(struct output_order *order)
{
	for (uint64_t at; (at = map_get(&order->by_sequence, order->next)); order->next++) {
		emit_early(order, &order->early.items[at - 1]);
		map_set(&order->by_sequence, order->next, 0);
	}
	if (!order->by_sequence.count)
		order->early.count = order->spool_size = 0;
}

static void keep(struct output_order *order, uint64_t sequence, int stream, const void *bytes,
		 size_t size)
{
	if (!order->spool)
		order->spool = tmpfile();

	int error = order->spool
			    ? file_write_at(fileno(order->spool), bytes, size, order->spool_size)
			    : -errno;

	if (error) {
		failure_set(order->failure, "cannot write a temporary file: %s",
			    diag_write_reason(-error).text);
		return;
	}
	if (!order->early.count || vec_last(&order->early)->sequence != sequence) {
		vec_push(&order->early,
			 (struct early_write){ sequence, order->spool_size, 0, stream });
		map_set(&order->by_sequence, sequence, order->early.count);
	}
	vec_last(&order->early)->size += size;
	order->spool_size += size;
}

void output_order_add(struct output_order *order, uint64_t sequence, int stream, const void *bytes,
		      size_t size)
{
	if (sequence >= order->next)
		emit_those_due(order);
	if (sequence > order->next) {
		keep(order, sequence, stream, bytes, size);
		return;
	}
	order->emit(order->context, stream, bytes, size);
	order->next = MAX(order->next, sequence + 1);
}

static int compare_sequences(const void *a, const void *b)
{
	const struct early_write *first = a, *second = b;

	return (first->sequence > second->sequence) - (first->sequence < second->sequence);
}

void output_order_finish(struct output_order *order)
{
	if (order->early.count)
		qsort(order->early.items, order->early.count, sizeof *order->early.items,
		      compare_sequences);
	vec_each(write, &order->early)
		emit_early(order, write);
	vec_free(&order->early);
	map_deinit(&order->by_sequence);
	if (order->spool)
		fclose(order->spool);
}

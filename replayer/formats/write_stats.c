/* Prints how often each function was called, as a table or as JSON. */
#include "common/base/diag.h"
#include "common/base/text.h"
#include "replayer/calls/tree.h"
#include "replayer/formats/call_json.h"
#include "replayer/formats/write_tree.h"

#include <inttypes.h>

struct row {
	struct function function;
	uint64_t calls;
};

struct table {
	VEC(struct row) rows;
	uint64_t calls;
};

static int compare_text(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) : (a != NULL) - (b != NULL);
}

static int by_name(const void *left, const void *right)
{
	const struct function *a = &((const struct row *)left)->function;
	const struct function *b = &((const struct row *)right)->function;
	int order = strcmp(a->name, b->name);

	if (!order)
		order = compare_text(a->in, b->in);
	return order ? order : (int)a->kind - (int)b->kind;
}

static int by_calls(const void *left, const void *right)
{
	const struct row *a = left;
	const struct row *b = right;

	return a->calls == b->calls ? by_name(a, b) : a->calls > b->calls ? -1 : 1;
}

/* Namesakes become one row, which keeps `src` only if they agree on it. Its `also` is one
 * of theirs, whatever their order. */
static void merge_rows(struct table *table)
{
	struct row *kept = table->rows.items;

	for (size_t i = 1; i < table->rows.count; i++) {
		const struct row *row = &table->rows.items[i];

		if (by_name(kept, row) != 0) {
			*++kept = *row;
			continue;
		}
		kept->calls = count_add(kept->calls, row->calls);
		if (compare_text(kept->function.src, row->function.src) != 0)
			kept->function.src = NULL;
		if (compare_text(kept->function.also, row->function.also) < 0)
			kept->function.also = row->function.also;
	}
	table->rows.count = (size_t)(kept - table->rows.items) + 1;
}

static struct table make_table(const struct function_table *functions, const uint64_t *counts)
{
	struct table table = { 0 };

	for (function_id id = 1; id < functions_limit(functions); id++) {
		if (counts[id])
			vec_push(&table.rows,
				 (struct row){ *functions_get(functions, id), counts[id] });
		table.calls = count_add(table.calls, counts[id]);
	}
	if (table.rows.items) {
		qsort(table.rows.items, table.rows.count, sizeof(struct row), by_name);
		merge_rows(&table);
		qsort(table.rows.items, table.rows.count, sizeof(struct row), by_calls);
	}
	return table;
}

static void write_json(struct output *out, struct table *table)
{
	output_text(out, "{\"calls\":");
	output_number(out, table->calls);
	output_text(out, ",\"functions\":[");
	vec_each(row, &table->rows) {
		AUTO_FREE char *function = function_json(&row->function);

		output_text(out, row == table->rows.items ? "\n" : ",\n");
		output_text(out, function);
		output_text(out, ",\"calls\":");
		output_number(out, row->calls);
		output_text(out, "}");
	}
	output_text(out, "]}\n");
}

static void print_row(FILE *file, const struct row *row, int width, uint64_t total)
{
	const char *kind = call_kind_word(row->function.kind);
	AUTO_FREE char *also = function_also_text(&row->function);

	fprintf(file, "%*" PRIu64 "  %5.1f%%  ", width, row->calls,
		100.0 * (double)row->calls / (double)total);
	text_print_escaped(file, row->function.name);
	if (kind || row->function.in) {
		fprintf(file, "  (%s%s", kind ? kind : "", kind && row->function.in ? ", " : "");
		text_print_escaped(file, row->function.in ? row->function.in : "");
		text_print_escaped(file, also);
		fputc(')', file);
	}
	fputc('\n', file);
}

static void write_text(struct output *out, struct table *table)
{
	int digits = snprintf(NULL, 0, "%" PRIu64, table->calls);
	int width = MAX(digits, (int)strlen("calls"));
	AUTO_FREE char *text = NULL;
	size_t size = 0;
	FILE *file = open_memstream(&text, &size);

	if (!file)
		diag_fail("out of memory");
	fprintf(file, "%*s   share  function\n", width, "calls");
	vec_each(row, &table->rows)
		print_row(file, row, width, table->calls);
	fprintf(file, "%*" PRIu64 "  in all, to %zu function%s\n", width, table->calls,
		table->rows.count, table->rows.count == 1 ? "" : "s");
	if (fclose(file) != 0)
		diag_fail("out of memory");
	output_bytes(out, text, size);
}

int stats_write(const struct function_table *functions, const uint64_t *counts, bool json, int fd)
{
	struct table table = make_table(functions, counts);
	struct output out;

	output_init(&out, fd);
	if (json)
		write_json(&out, &table);
	else
		write_text(&out, &table);
	vec_free(&table.rows);
	return output_finish(&out);
}

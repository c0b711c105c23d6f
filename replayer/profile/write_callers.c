/* Prints each function's instructions, callers and callees. */
#include "replayer/formats/call_json.h"
#include "replayer/profile/profile.h"

#include <inttypes.h>

/* The calls between a function and another, from all sites. */
struct neighbour {
	function_id function;
	uint64_t calls, inclusive;
};

struct neighbours {
	VEC(struct neighbour) all;
};

struct row {
	function_id function;
	struct function_cost cost;
	struct neighbours callers, callees;
};

static void add_neighbour(struct neighbours *list, function_id other, const struct call_cost *edge)
{
	if (!list->all.count || vec_last(&list->all)->function != other)
		vec_push(&list->all, (struct neighbour){ .function = other });
	vec_last(&list->all)->calls += edge->calls;
	vec_last(&list->all)->inclusive += edge->inclusive;
}

static int by_calls(const void *left, const void *right)
{
	const struct neighbour *a = left, *b = right;

	return a->calls == b->calls ? profile_compare(a->function, b->function)
				    : profile_compare(b->calls, a->calls);
}

static int by_inclusive(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return a->cost.inclusive == b->cost.inclusive
		       ? profile_compare(a->function, b->function)
		       : profile_compare(b->cost.inclusive, a->cost.inclusive);
}

static int by_own_calls(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return a->cost.calls == b->cost.calls ? by_inclusive(a, b)
					      : profile_compare(b->cost.calls, a->cost.calls);
}

/* JSON has the most called first, whatever the options; text has the most costly. */
static struct row *make_rows(const struct profile *profile, bool json)
{
	const size_t count = profile->functions.count;
	struct row *rows = xcalloc(count, sizeof *rows);

	vec_each(edge, &profile->calls) {
		add_neighbour(&rows[edge->caller].callees, edge->callee, edge);
		add_neighbour(&rows[edge->callee].callers, edge->caller, edge);
	}
	for (function_id id = 0; id < count; id++) {
		rows[id].function = id;
		rows[id].cost = profile->functions.items[id];
		profile_sort(&rows[id].callers.all, by_calls);
		profile_sort(&rows[id].callees.all, by_calls);
	}
	qsort(rows, count, sizeof *rows, json ? by_own_calls : by_inclusive);
	return rows;
}

static void open_json(const struct profile *profile, const struct neighbour *entry, FILE *out)
{
	AUTO_FREE char *text =
		function_json(functions_get(profile->tree.functions, entry->function));

	fprintf(out, "%s,\"calls\":%" PRIu64 ",\"inclusive\":%" PRIu64, text, entry->calls,
		entry->inclusive);
}

static void write_json_list(const struct profile *profile, const char *key,
			    const struct neighbours *list, FILE *out)
{
	fprintf(out, ",\"%s\":[", key);
	vec_each(entry, &list->all) {
		fputs(entry == list->all.items ? "" : ",", out);
		open_json(profile, entry, out);
		fputc('}', out);
	}
	fputc(']', out);
}

static void write_json_row(const struct profile *profile, const struct row *row, FILE *out)
{
	open_json(profile,
		  &(struct neighbour){ row->function, row->cost.calls, row->cost.inclusive }, out);
	fprintf(out, ",\"self\":%" PRIu64, row->cost.self);
	write_json_list(profile, "callers", &row->callers, out);
	write_json_list(profile, "callees", &row->callees, out);
	fputc('}', out);
}

static void write_text_list(const struct profile *profile, const char *label,
			    const struct neighbours *list, FILE *out)
{
	vec_each(entry, &list->all) {
		fprintf(out, "%14" PRIu64 "  %14s  %12" PRIu64 "    %s ", entry->inclusive, "",
			entry->calls, label);
		profile_print_function(out,
				       functions_get(profile->tree.functions, entry->function));
		fputc('\n', out);
	}
}

static void write_text_row(const struct profile *profile, const struct row *row, FILE *out)
{
	fprintf(out, "%14" PRIu64 "  %14" PRIu64 "  %12" PRIu64 "  ", row->cost.inclusive,
		row->cost.self, row->cost.calls);
	profile_print_function(out, functions_get(profile->tree.functions, row->function));
	fputc('\n', out);
	write_text_list(profile, "from", &row->callers, out);
	write_text_list(profile, "to  ", &row->callees, out);
	fputc('\n', out);
}

void profile_write_callers(const struct profile *profile, bool json, FILE *out)
{
	AUTO_FREE struct row *rows = make_rows(profile, json);
	const char *separator = "\n";
	uint64_t calls = 0;

	vec_each(cost, &profile->functions)
		calls += cost->calls;
	if (json)
		fprintf(out, ",\"calls\":%" PRIu64 ",\"functions\":[", calls);
	else
		fprintf(out, "%14s  %14s  %12s  function\n", "inclusive", "self", "calls");
	for (struct row *row = rows; row < rows + profile->functions.count; row++) {
		const bool ran = row->cost.calls || row->cost.inclusive;

		if (ran && json) {
			fputs(separator, out);
			separator = ",\n";
			write_json_row(profile, row, out);
		} else if (ran) {
			write_text_row(profile, row, out);
		}
		vec_free(&row->callers.all);
		vec_free(&row->callees.all);
	}
	if (json)
		fputc(']', out);
}

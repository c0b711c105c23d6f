/* The rows of `stats --blocks` for PyPy's loops and bridges. */
#include "replayer/profile/pypy_traces.h"

#include "common/base/text.h"
#include "replayer/profile/profile.h"
#include "replayer/replay/jit_logs.h"

#include <inttypes.h>
#include <string.h>

struct row {
	const struct jit_code *code;
	uint64_t entered, looped;
	bool is_mixed; /* other code was at these addresses too, and is counted with it */
};

/* A fork may log its parent's traces again, and a script that runs twice makes the same ones. */
static bool is_listed(const struct pypy_traces *traces, const struct jit_code *code)
{
	vec_each(other, &traces->codes)
		if (other->start == code->start && other->end == code->end &&
		    !strcmp(other->name, code->name) &&
		    !strcmp(other->src ? other->src : "", code->src ? code->src : ""))
			return true;
	return false;
}

static void add_until(struct pypy_traces *traces, const struct jit_map *map, uint64_t when)
{
	vec_each(code, &map->codes) {
		if (code->kind == JIT_FUNCTION || code->since > when || is_listed(traces, code))
			continue;
		vec_push(&traces->codes, *code);
		vec_last(&traces->codes)->name = xstrdup(code->name);
		vec_last(&traces->codes)->src = code->src ? xstrdup(code->src) : NULL;
	}
}

void pypy_traces_add(struct pypy_traces *traces, struct replay_view *view)
{
	size_t count = 0;

	while (jit_logs_ancestor(view, count).map)
		count++;
	while (count--) {
		const struct jit_ancestor ancestor = jit_logs_ancestor(view, count);

		add_until(traces, ancestor.map, ancestor.when);
	}
	add_until(traces, jit_logs_map(view), UINT64_MAX);
}

void pypy_traces_deinit(struct pypy_traces *traces)
{
	vec_each(code, &traces->codes) {
		free(code->name);
		free(code->src);
	}
	vec_free(&traces->codes);
}

static struct row row_of(const struct pypy_traces *traces, const struct block_counts *counts,
			 const struct jit_code *code)
{
	struct row row = { code, blocks_count_at(counts, NULL, code->start),
			   blocks_count_at(counts, NULL, code->loop_head), false };

	vec_each(other, &traces->codes)
		row.is_mixed |=
			other != code && other->start < code->end && code->start < other->end;
	return row;
}

static void write_json_row(const struct row *row, FILE *out)
{
	const struct jit_code *code = row->code;

	fputs("{\"fn\":", out);
	text_print_quoted(out, code->name);
	if (code->src) {
		fputs(",\"src\":", out);
		text_print_quoted(out, code->src);
	}
	fprintf(out,
		",\"type\":\"%s\",\"id\":%" PRIu64 ",\"hex_id\":\"0x%" PRIx64
		"\",\"address\":\"%#" PRIx64 "\",\"entered\":%" PRIu64,
		code->kind == JIT_PYPY_LOOP ? "loop" : "bridge", code->id, code->id, code->start,
		row->entered);
	if (code->loop_head)
		fprintf(out, ",\"looped\":%" PRIu64, row->looped);
	fputs(row->is_mixed ? ",\"mixed\":true}" : "}", out);
}

static void write_text_row(const struct row *row, FILE *out)
{
	const struct jit_code *code = row->code;
	AUTO_FREE char *looped =
		code->loop_head ? xasprintf("%" PRIu64, row->looped) : xstrdup("-");
	AUTO_FREE char *hex = xasprintf("0x%" PRIx64, code->id);

	fprintf(out, "%12" PRIu64 "  %12s  %15" PRIu64 "  %14s  ", row->entered, looped, code->id,
		hex);
	text_print_escaped(out, code->name);
	if (code->src) {
		fputs("  ", out);
		text_print_escaped(out, code->src);
	}
	fputs(row->is_mixed ? "  (mixed with other code at its address)\n" : "\n", out);
}

static void write_heading(bool json, FILE *out)
{
	if (json)
		fputs(",\"pypy\":[\n", out);
	else
		fprintf(out, "%12s  %12s  %15s  %14s  PyPy's trace\n", "entered", "looped", "id",
			"in hex");
}

void profile_write_pypy(const struct profile *profile, bool json, FILE *out)
{
	bool any = false;

	vec_each(code, &profile->pypy.codes) {
		if (!profile_keeps_row(profile, &(struct function){ code->name, NULL, code->src,
								    KIND_JIT, NULL }))
			continue;

		const struct row row = row_of(&profile->pypy, &profile->counts, code);

		if (!any)
			write_heading(json, out);
		else if (json)
			fputs(",\n", out);
		(json ? write_json_row : write_text_row)(&row, out);
		any = true;
	}
	if (any)
		fputs(json ? "]" : "\n", out);
}

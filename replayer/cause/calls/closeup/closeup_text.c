/* The branch and the values around a difference, for people. */
#include "common/base/text.h"
#include "replayer/calls/shorten.h"
#include "replayer/cause/calls/closeup/closeup.h"
#include "replayer/cause/calls/describe.h"
#include "replayer/cause/calls/fit.h"

enum {
	CALL_COLUMNS = REPORT_COLUMNS - (sizeof "    - A:  " - 1),
};

static char *call_text(const struct probe_call *call)
{
	struct shortened name = shorten_name(call->name);
	const char *parameters = strchr(name.text, '(');
	/* A C++ name ends in its parameters' types, which the values replace. */
	size_t length = parameters && parameters > name.text && call->arguments &&
					(parameters[-1] != ':' && !strstr(name.text, "operator()"))
				? (size_t)(parameters - name.text)
				: strlen(name.text);

	return xasprintf("%.*s%s%s%s%s%s", (int)length, name.text, call->arguments ? "(" : "",
			 call->arguments ? call->arguments : "", call->arguments ? ")" : "",
			 call->result ? " = " : "", call->result ? call->result : "");
}

static void print_side(FILE *out, enum side side, const char *text, bool colour)
{
	describe_side_start(out, side, colour);
	text_print_escaped(out, text);
	describe_side_end(out, colour);
}

/* One line if the runs agree. Either call may be NULL. */
static void print_pair(FILE *out, const struct probe_call *a, const struct probe_call *b,
		       bool colour)
{
	AUTO_FREE char *text_a = a ? call_text(a) : NULL;
	AUTO_FREE char *text_b = b ? call_text(b) : NULL;

	if (text_a && text_b && strcmp(text_a, text_b) == 0) {
		fputs("      ", out);
		text_print_escaped(out, text_a);
		fputc('\n', out);
		return;
	}

	AUTO_FREE char *safe_a = text_escaped(a ? text_a : "");
	AUTO_FREE char *safe_b = text_escaped(b ? text_b : "");
	char *fitted[SIDES];

	fit_pair(fitted, (const char *[]){ safe_a, safe_b }, CALL_COLUMNS);
	for (enum side side = 0; side < SIDES; side++) {
		if (side == SIDE_A ? a : b)
			print_side(out, side, fitted[side], colour);
		free(fitted[side]);
	}
}

static const struct probe_call *from_end(const struct probe_calls *calls, size_t distance)
{
	return distance <= calls->count ? &calls->items[calls->count - distance] : NULL;
}

static bool has_values(const struct probe_call *call)
{
	return call && (call->arguments || call->result);
}

static bool calls_differ(const struct probe_call *a, const struct probe_call *b)
{
	if (!has_values(a) || !has_values(b))
		return false;

	AUTO_FREE char *text_a = call_text(a);
	AUTO_FREE char *text_b = call_text(b);

	return strcmp(text_a, text_b) != 0;
}

static void print_branch_line(FILE *out, const struct probe_parting *parting)
{
	fputs("The branch at ", out);
	text_print_escaped(out, parting->b->source ? parting->b->source : parting->b->place);
	for (enum side side = 0; side < SIDES; side++) {
		fputs(side == SIDE_A ? ":  A " : ",  B ", out);
		text_print_escaped(out, (side == SIDE_A ? parting->a : parting->b)->way);
	}
	fputc('\n', out);
}

/* The last `most` pairs that differ, oldest first. Returns how many there were. */
static size_t print_differing(FILE *out, const struct probe_calls *a, const struct probe_calls *b,
			      size_t most, bool colour)
{
	size_t start = 0, count = 0;

	while (count < most && start < a->count) {
		start++;
		count += calls_differ(from_end(a, start), from_end(b, start));
	}
	for (size_t back = start; back; back--)
		if (calls_differ(from_end(a, back), from_end(b, back)))
			print_pair(out, from_end(a, back), from_end(b, back), colour);
	return count;
}

void closeup_print(FILE *out, const struct closeup *closeup, size_t lines, bool colour)
{
	const struct probe *a = &closeup->probes[SIDE_A], *b = &closeup->probes[SIDE_B];
	const bool has_branch = closeup->has_parting && lines;
	size_t pairs = (lines - has_branch) / SIDES;
	struct draft draft;

	draft_init(&draft);
	if (closeup->has_mismatch && pairs)
		print_pair(draft.file, &closeup->mismatch.a, &closeup->mismatch.b, colour);
	if (closeup->has_probes)
		pairs -= print_differing(draft.file, &a->finished, &b->finished, pairs, colour);
	if (has_branch)
		print_branch_line(draft.file, &closeup->parting);
	if (closeup->has_probes)
		print_differing(draft.file, &a->enclosing, &b->enclosing, MIN(pairs, 1), colour);

	AUTO_FREE char *text = draft_finish(&draft);

	for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line;) {
		AUTO_FREE char *indented = xasprintf("    %s", line);

		fit_print_lines(out, indented);
	}
}

/* Exports a profile in callgrind's format, for KCachegrind and callgrind_annotate. */
#include "common/base/text.h"
#include "replayer/profile/lines.h"

#include <inttypes.h>
#include <string.h>

static const char *or_unknown(const char *text)
{
	return text ? text : "???";
}

static void write_name(FILE *out, const char *key, const char *name)
{
	fprintf(out, "%s=", key);
	text_print_escaped(out, or_unknown(name));
	fputc('\n', out);
}

static void write_call(const struct profile *profile, const struct line_cost *cost, FILE *out)
{
	const struct call_cost *call = cost->call;
	const struct function *callee = functions_get(profile->tree.functions, call->callee);
	const struct source_line target = lines_definition(profile, call->callee);

	write_name(out, "cob", callee->in);
	write_name(out, "cfi", target.file);
	write_name(out, "cfn", callee->name);
	fprintf(out, "calls=%" PRIu64 " %" PRIu64 "\n%" PRIu64 " %" PRIu64 "\n", call->calls,
		target.number, cost->line.number, call->instructions);
	free(target.file);
}

static void write_function(const struct profile *profile, function_id id,
			   const struct line_costs *costs, FILE *out)
{
	const struct function *function = functions_get(profile->tree.functions, id);
	const struct source_line definition = lines_definition(profile, id);
	const char *file = or_unknown(definition.file);

	fputc('\n', out);
	write_name(out, "ob", function->in);
	write_name(out, "fl", file);
	write_name(out, "fn", function->name);
	vec_each(cost, &costs->all) {
		if (strcmp(file, or_unknown(cost->line.file)) != 0) {
			file = or_unknown(cost->line.file);
			write_name(out, "fi", file);
		}
		/* Readers charge the cost after "calls=0", an inherited call's, to the caller. */
		if (!cost->call)
			fprintf(out, "%" PRIu64 " %" PRIu64 "\n", cost->line.number,
				cost->instructions);
		else if (cost->call->calls)
			write_call(profile, cost, out);
	}
	free(definition.file);
}

void profile_write_callgrind(const struct profile *profile, FILE *out)
{
	fputs("# callgrind format\nversion: 1\ncreator: calltrace\ncmd:", out);
	vec_each(word, &replay_manifest(profile->replay)->command) {
		fputc(' ', out);
		text_print_escaped(out, *word);
	}
	fprintf(out, "\npositions: line\nevents: Ir\nsummary: %" PRIu64 "\n",
		profile->instructions);
	for (function_id id = 1; id < profile->functions.count; id++) {
		struct line_costs costs = lines_of(profile, id);

		if (costs.all.count)
			write_function(profile, id, &costs, out);
		lines_deinit(&costs);
	}
}

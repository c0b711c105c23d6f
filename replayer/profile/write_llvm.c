/* Exports a profile as LLVM's text sample profile, for clang -fprofile-sample-use. */
#include "common/base/diag.h"
#include "common/base/text.h"
#include "replayer/profile/lines.h"

#include <inttypes.h>
#include <string.h>

enum {
	OFFSET_MAX = 0xffff /* LLVM refuses a line that is further from its function's first */
};

/* NULL unless the function has a symbol that the format can hold, with no space in it. */
static const char *linkage_name(const struct profile *profile, function_id id)
{
	const block_id first = profile->functions.items[id].first;

	if (!first || functions_get(profile->tree.functions, id)->kind != KIND_NATIVE)
		return NULL;

	const struct counted_block *block = &profile->entered.items[first - 1];
	const char *name =
		block->module
			? module_linkage_name(block->module,
					      module_code_at(block->module, block->start).owner)
			: NULL;

	return name && *name && !strchr(name, ' ') ? name : NULL;
}

/* Lines that were inlined from elsewhere have no offset in this function. */
static bool has_offset(const struct source_line *line, const struct source_line *definition)
{
	return line->file && strcmp(line->file, definition->file) == 0 &&
	       line->number - definition->number <= OFFSET_MAX;
}

/* The calls that follow a line's own entry. A callee's sites are next to each other. */
static void write_targets(const struct profile *profile, const struct line_cost *own,
			  const struct line_cost *end, FILE *out)
{
	const struct line_cost *last = own;
	uint64_t calls = 0;

	while (last + 1 < end && lines_compare(&last[1].line, &own->line) == 0)
		last++;
	for (const struct line_cost *cost = own + 1; cost <= last; cost++) {
		calls += cost->call->calls;
		if (cost < last && cost[1].call->callee == cost->call->callee)
			continue;

		const char *name = linkage_name(profile, cost->call->callee);

		if (name && calls) {
			fputc(' ', out);
			text_print_escaped(out, name);
			fprintf(out, ":%" PRIu64, calls);
		}
		calls = 0;
	}
}

/* Returns false if there is nothing to say of the function. */
static bool write_function(const struct profile *profile, function_id id,
			   const struct source_line *definition, FILE *out)
{
	const char *name = linkage_name(profile, id);

	if (!name || !definition->file)
		return false;

	struct line_costs costs = lines_of(profile, id);

	text_print_escaped(out, name);
	fprintf(out, ":%" PRIu64 ":%" PRIu64 "\n", profile->functions.items[id].self,
		profile->functions.items[id].calls);
	vec_each(cost, &costs.all) {
		if (cost->call || !has_offset(&cost->line, definition))
			continue;
		fprintf(out, " %" PRIu64 ": %" PRIu64, cost->line.number - definition->number,
			cost->runs);
		write_targets(profile, cost, costs.all.items + costs.all.count, out);
		fputc('\n', out);
	}
	lines_deinit(&costs);
	return true;
}

void profile_write_llvm(const struct profile *profile, FILE *out)
{
	bool any = false;

	for (function_id id = 1; id < profile->functions.count; id++) {
		const struct source_line definition = lines_definition(profile, id);

		any |= write_function(profile, id, &definition, out);
		free(definition.file);
	}
	if (!any)
		diag_fail("no function that ran has source lines; build the program with -g");
}

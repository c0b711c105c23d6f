/* Spreads the costs of a function's blocks and calls over its source lines. */
#include "replayer/profile/lines.h"

#include "replayer/profile/code.h"

#include <string.h>

enum {
	DECIMAL = 10
};

struct spreader {
	const struct profile *profile;
	function_id function;
	bool is_native;
	struct disasm disasm;
	struct line_costs costs;
};

/* Takes over a "file:line", or NULL. */
static struct source_line parse_line(char *text)
{
	char *colon = text ? strrchr(text, ':') : NULL;

	if (!colon)
		return (struct source_line){ text, 0 };
	*colon = 0;
	return (struct source_line){ text, strtoull(colon + 1, NULL, DECIMAL) };
}

struct source_line lines_definition(const struct profile *profile, function_id function)
{
	const char *src = functions_get(profile->tree.functions, function)->src;

	return parse_line(src ? xstrdup(src) : NULL);
}

static struct source_line line_at(const struct spreader *spreader, struct module *module,
				  uint64_t address)
{
	char *text = module ? module_line_at(module, address) : NULL;

	return text ? parse_line(text) : lines_definition(spreader->profile, spreader->function);
}

static bool has_lines(const struct spreader *spreader, const struct counted_block *block)
{
	AUTO_FREE char *line = spreader->is_native && block->module
				       ? module_line_at(block->module, block->start)
				       : NULL;

	return line != NULL;
}

static void add_block(struct spreader *spreader, const struct block_cost *cost)
{
	const struct counted_block *block = &spreader->profile->entered.items[cost->block - 1];
	struct cursor code = has_lines(spreader, block) ? code_of(block) : (struct cursor){ 0 };
	uint32_t left = block->instructions;

	for (; left && code_next(&spreader->disasm, &code); left--) {
		const uint64_t address = spreader->disasm.insn->address;

		vec_push(&spreader->costs.all,
			 (struct line_cost){ .line = line_at(spreader, block->module, address),
					     .instructions = cost->count,
					     .runs = blocks_count_at(&spreader->profile->counts,
								     block->module, address) });
	}
	if (left)
		vec_push(&spreader->costs.all,
			 (struct line_cost){ .line = line_at(spreader, NULL, 0),
					     .instructions = cost->count * left });
}

static void add_call(struct spreader *spreader, const struct call_cost *call)
{
	const struct counted_block *site =
		call->site && spreader->is_native
			? &spreader->profile->entered.items[call->site - 1]
			: NULL;

	vec_push(&spreader->costs.all,
		 (struct line_cost){ .line = site ? line_at(spreader, site->module, site->end - 1)
						  : line_at(spreader, NULL, 0),
				     .call = call });
}

int lines_compare(const struct source_line *a, const struct source_line *b)
{
	const int order = strcmp(a->file ? a->file : "", b->file ? b->file : "");

	return order ? order : profile_compare(a->number, b->number);
}

static int by_line(const void *left, const void *right)
{
	const struct line_cost *a = left, *b = right;
	const int order = lines_compare(&a->line, &b->line);

	return order ? order : profile_compare((uintptr_t)a->call, (uintptr_t)b->call);
}

static void merge_lines(struct line_costs *costs)
{
	struct line_cost *all = costs->all.items;
	size_t kept = 0;

	profile_sort(&costs->all, by_line);
	for (size_t i = 0; i < costs->all.count; i++) {
		if (!kept || by_line(&all[kept - 1], &all[i]) != 0) {
			all[kept++] = all[i];
			continue;
		}
		all[kept - 1].instructions += all[i].instructions;
		all[kept - 1].runs = MAX(all[kept - 1].runs, all[i].runs);
		free(all[i].line.file);
	}
	costs->all.count = kept;
}

_Static_assert(!offsetof(struct block_cost, function) && !offsetof(struct call_cost, caller),
	       "first_of reads the function at the start of an item");

/* The position of the first item of a function, or of any later one. */
static size_t first_of(const void *items, size_t count, size_t size, function_id function)
{
	size_t low = 0;

	while (low < count) {
		const size_t middle = low + (count - low) / 2;

		if (*(const function_id *)((const char *)items + middle * size) < function)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

struct line_costs lines_of(const struct profile *profile, function_id function)
{
	const struct block_cost *costs = profile->costs.items;
	const struct call_cost *calls = profile->calls.items;
	struct spreader spreader = {
		.profile = profile,
		.function = function,
		.is_native = functions_get(profile->tree.functions, function)->kind == KIND_NATIVE,
	};

	for (size_t i = first_of(costs, profile->costs.count, sizeof *costs, function);
	     i < profile->costs.count && costs[i].function == function; i++)
		add_block(&spreader, &costs[i]);
	for (size_t i = first_of(calls, profile->calls.count, sizeof *calls, function);
	     i < profile->calls.count && calls[i].caller == function; i++)
		add_call(&spreader, &calls[i]);
	disasm_deinit(&spreader.disasm);
	merge_lines(&spreader.costs);
	return spreader.costs;
}

void lines_deinit(struct line_costs *costs)
{
	vec_each(cost, &costs->all)
		free(cost->line.file);
	vec_free(&costs->all);
}

/* Prints how often each basic block ran, the most frequent first. */
#include "common/base/text.h"
#include "replayer/formats/call_json.h"
#include "replayer/profile/code.h"
#include "replayer/profile/profile.h"

#include <inttypes.h>

struct writer {
	FILE *out;
	bool disassemble;
	struct disasm disasm;
};

struct row {
	const struct counted_block *block;
	struct function function; /* `src` is the line of the block's first instruction */
	uint64_t offset;
};

static int by_count(const void *left, const void *right)
{
	const struct counted_block *a = left, *b = right;
	int order = profile_compare(b->count, a->count);

	if (!order)
		order = strcmp(a->module ? module_name(a->module) : "",
			       b->module ? module_name(b->module) : "");
	if (!order)
		order = profile_compare(a->start, b->start);
	return order ? order : blocks_compare(a, b);
}

/* `*text` is a string of the row's that the caller frees. */
static struct row describe(const struct profile *profile, const struct counted_block *block,
			   char **text)
{
	if (block->name)
		return (struct row){ block, *functions_get(profile->tree.functions, block->name),
				     block->start - block->named_start };
	if (!block->module) {
		*text = xasprintf("%#" PRIx64, block->start);
		return (struct row){ block, { *text, NULL, NULL, KIND_JIT, NULL }, 0 };
	}

	const struct code_range range = module_code_at(block->module, block->start);

	*text = module_line_at(block->module, block->start);
	return (struct row){ block,
			     { module_name_at(block->module, range.start),
			       module_name(block->module), *text, KIND_NATIVE,
			       module_other_names(block->module, range.start) },
			     block->start - range.start };
}

static void write_json_lines(struct writer *writer, const struct counted_block *block)
{
	AUTO_FREE char *previous = NULL;

	for (struct cursor code = code_of(block); code_next(&writer->disasm, &code);) {
		AUTO_FREE char *line = module_line_at(block->module, writer->disasm.insn->address);

		if (!line || (previous && strcmp(line, previous) == 0))
			continue;
		fputs(previous ? "," : ",\"lines\":[", writer->out);
		text_print_quoted(writer->out, line);
		free(previous);
		previous = xstrdup(line);
	}
	if (previous)
		fputc(']', writer->out);
}

static void write_listing(struct writer *writer, const struct counted_block *block, bool json)
{
	for (struct cursor code = code_of(block); code.left;) {
		const uint64_t address = code.address;
		const bool known = code_next(&writer->disasm, &code);
		const cs_insn *insn = writer->disasm.insn;
		AUTO_FREE char *text = known ? xasprintf("%s%s%s", insn->mnemonic,
							 *insn->op_str ? " " : "", insn->op_str)
					     : xstrdup("(unknown)");

		if (json) {
			fputs(address == block->start ? "" : ",", writer->out);
			text_print_quoted(writer->out, text);
		} else {
			fprintf(writer->out, "%28" PRIx64 ":  %s\n", address, text);
		}
		if (!known)
			break;
	}
}

static void write_json_row(struct writer *writer, const struct row *row)
{
	const struct counted_block *block = row->block;
	AUTO_FREE char *function = function_json(&row->function);
	AUTO_FREE char *valid = text_to_utf8(function);

	fprintf(writer->out,
		"%s,\"offset\":%" PRIu64 ",\"address\":\"%#" PRIx64 "\",\"size\":%" PRIu64
		",\"instructions\":%" PRIu32 ",\"count\":%" PRIu64,
		valid, row->offset, block->start, block->end - block->start, block->instructions,
		block->count);
	if (row->function.src && block->module)
		write_json_lines(writer, block);
	if (writer->disassemble && code_of(block).left) {
		fputs(",\"code\":[", writer->out);
		write_listing(writer, block, true);
		fputc(']', writer->out);
	}
	fputc('}', writer->out);
}

static void write_text_row(struct writer *writer, const struct row *row)
{
	fprintf(writer->out, "%12" PRIu64 "  %6" PRIu32 "  %#6" PRIx64 "  ", row->block->count,
		row->block->instructions, row->offset);
	profile_print_function(writer->out, &row->function);
	if (row->function.src) {
		fputs("  ", writer->out);
		text_print_escaped(writer->out, row->function.src);
	}
	fputc('\n', writer->out);
	if (writer->disassemble)
		write_listing(writer, row->block, false);
}

void profile_write_blocks(const struct profile *profile, const struct profile_request *request,
			  FILE *out)
{
	struct writer writer = { .out = out, .disassemble = request->disassemble };
	struct block_counts sorted =
		blocks_split(profile->entered.items, profile->entered.count, BLOCKS_BY_CODE);
	const char *separator = "\n";

	profile_sort(&sorted.blocks, by_count);
	fputs(request->json ? ",\"blocks\":[" : "       count  length  offset  function\n", out);
	vec_each(block, &sorted.blocks) {
		AUTO_FREE char *text = NULL;
		const struct row row = describe(profile, block, &text);

		if (!profile_keeps_row(profile, &row.function))
			continue;
		if (request->json) {
			fputs(separator, out);
			separator = ",\n";
			write_json_row(&writer, &row);
		} else {
			write_text_row(&writer, &row);
		}
	}
	if (request->json)
		fputc(']', out);
	vec_free(&sorted.blocks);
	disasm_deinit(&writer.disasm);
}

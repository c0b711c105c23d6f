/* Writes a tree as JSON Lines: a flat row for each call, which names its parent. */
#include "replayer/calls/visit.h"
#include "replayer/formats/call_json.h"

struct row_writer {
	struct output out;
	struct labels functions;
	const char *thread;
	uint64_t rows;
};

static void write_row(void *context, struct visit *visit)
{
	struct row_writer *writer = context;
	struct output *out = &writer->out;

	visit->mark = ++writer->rows;
	output_text(out, labels_get(&writer->functions, visit->call.function));
	output_call_keys(out, &visit->call, visit->repeat);
	output_text(out, ",\"thread\":");
	output_json_string(out, writer->thread);
	output_text(out, ",\"id\":");
	output_number(out, visit->mark);
	output_text(out, ",\"parent\":");
	if (visit->parent_mark)
		output_number(out, visit->parent_mark);
	else
		output_text(out, "null");
	output_text(out, ",\"depth\":");
	output_number(out, visit->depth);
	output_text(out, ",\"times\":");
	output_number(out, visit->call.inherited ? 0 : visit->times);
	output_text(out, "}\n");
}

int tree_write_jsonl(const struct tree *tree, int fd)
{
	struct row_writer writer = { 0 };
	const struct visitor visitor = { write_row, NULL, &writer, &writer.out };

	tree_output_init(&writer.out, fd);
	labels_init(&writer.functions, tree->functions, function_json);
	vec_each(thread, &tree->threads) {
		writer.thread = thread->id;
		visit_calls(tree, thread->calls, &visitor);
	}
	labels_deinit(&writer.functions);
	return output_finish(&writer.out);
}

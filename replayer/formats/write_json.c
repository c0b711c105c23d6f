/* Writes a tree one call a line: as nested JSON, or as JSON Lines, where each names its parent.
 *
 * Most of a large tree is subtrees that came shortly before, so the nested writer remembers where
 * the text of each began, and copies it. */
#include "common/base/diag.h"
#include "replayer/calls/visit.h"
#include "replayer/formats/call_json.h"
#include "replayer/formats/write_tree.h"

#include <json-c/json.h>

enum {
	RECENT_BITS = 12,
	FX_LEVELS = 24, /* at 100 columns */
	JQ_LEVELS = 84, /* of jq 1.6 */
};

/* Where the text of one call lies in the output, with all that is under it. */
struct span {
	struct child call;
	uint64_t start, size;
	size_t levels; /* below the call */
};

struct function_text {
	char *text;
	size_t size;
};

struct writer {
	const struct tree *tree;
	struct output out;
	struct function_text *functions; /* by id, made on first need */
	struct span *recent;		 /* by a hash of the call; a newer one replaces it */
	struct store_walk walk;
	VEC(struct span) open; /* the calls that the walk is inside */
	bool warned_of_depth;
};

/* Notes a child of the innermost open call, with so many levels in all. */
static void note_levels(struct writer *writer, size_t levels)
{
	if (writer->open.count)
		vec_last(&writer->open)->levels = MAX(vec_last(&writer->open)->levels, levels);
	if (LIKELY(writer->open.count + levels <= FX_LEVELS) || writer->warned_of_depth)
		return;
	writer->warned_of_depth = true;
	diag_warn(
		"the tree is deeper than the %d levels that fx shows in 100 columns (jq 1.6 reads "
		"%d); try --root FUNCTION, --depth %d or --format jsonl",
		FX_LEVELS, JQ_LEVELS, FX_LEVELS);
}

static struct span *recent_span(const struct writer *writer, struct child call)
{
	return &writer->recent[((call.node + call.repeat) * HASH_MULTIPLIER) >> (64 - RECENT_BITS)];
}

static bool copy_call(struct writer *writer, struct child call)
{
	struct span *span = recent_span(writer, call);
	uint64_t start = writer->out.position;

	if (span->call.node != call.node || span->call.repeat != call.repeat ||
	    !output_again(&writer->out, span->start, span->size))
		return false;
	span->start = start;
	note_levels(writer, span->levels + 1);
	return true;
}

static void write_keys(struct writer *writer, struct child child)
{
	struct call call = store_call(writer->tree->store, child.node);
	struct function_text *function = &writer->functions[call.function];

	if (!function->text) {
		function->text =
			function_json(functions_get(writer->tree->functions, call.function));
		function->size = strlen(function->text);
	}
	output_bytes(&writer->out, function->text, function->size);
	output_call_keys(&writer->out, &call, child.repeat);
}

/* Returns whether the walk went into the call; if not, the call is written whole. */
static bool begin_call(struct writer *writer, struct child child)
{
	if (!store_takes_note(child.node)) {
		write_keys(writer, child);
		output_text(&writer->out, "}");
		note_levels(writer, 1);
		return false;
	}
	if (copy_call(writer, child))
		return false;
	vec_push(&writer->open, (struct span){ .call = child, .start = writer->out.position });
	write_keys(writer, child);
	store_walk_enter(&writer->walk, child.node);
	return true;
}

static void end_call(struct writer *writer, bool is_leaf)
{
	struct span span = writer->open.items[--writer->open.count];

	if (!is_leaf)
		output_text(&writer->out, "]");
	output_text(&writer->out, "}");
	span.size = writer->out.position - span.start;
	*recent_span(writer, span.call) = span;
	note_levels(writer, span.levels + 1);
}

/* Writes what goes between the brackets of a thread's "calls". */
static void write_calls(struct writer *writer, node_id list)
{
	bool first = true;
	struct child child;

	store_walk_enter(&writer->walk, list);
	while (!writer->out.error) {
		if (store_walk_next(writer->tree->store, &writer->walk, &child)) {
			if (!first)
				output_text(&writer->out, ",\n");
			else if (writer->open.count)
				output_text(&writer->out, ",\"calls\":[\n");
			else
				output_text(&writer->out, "\n");
			first = begin_call(writer, child);
		} else if (writer->open.count) {
			end_call(writer, first);
			first = false;
		} else {
			return;
		}
	}
}

static void write_member(struct output *out, const char *opening, const char *value)
{
	output_text(out, opening);
	output_json_string(out, value);
}

static void write_thread(struct writer *writer, const struct tree_thread *thread)
{
	struct output *out = &writer->out;

	write_member(out, "{\"thread\":", thread->id);
	write_member(out, ",\"started\":", thread->started);
	output_text(out, ",\"command\":");
	output_json_strings(out, thread->command.items, thread->command.count);
	if (thread->omitted) {
		output_text(out, ",\"omitted\":");
		output_number(out, thread->omitted);
	}
	output_text(out, ",\"calls\":[");
	write_calls(writer, thread->calls);
	output_text(out, "]}");
}

static void write_module(struct output *out, const struct tree_module *module)
{
	write_member(out, "{\"name\":", module->name);
	write_member(out, ",\"path\":", module->path);
	write_member(out, ",\"hash\":", module->hash);
	write_member(out, ",\"names\":", module->names);
	output_text(out, module->main ? ",\"main\":true}" : "}");
}

static void write_ending(struct output *out, const struct tree *tree)
{
	struct json_object *exit = program_exit_to_json(tree->exit);

	output_text(out, "\"modules\":[");
	for (size_t i = 0; i < tree->modules.count; i++) {
		output_text(out, i ? ",\n" : "");
		write_module(out, &tree->modules.items[i]);
	}
	output_text(out, "],\n\"select\":");
	if (tree->select)
		output_json(out, tree->select);
	else
		output_text(out, "{}");
	output_text(out, ",\n\"folded\":");
	output_json_strings(out, tree->folded.items, tree->folded.count);
	if (tree->directory)
		write_member(out, ",\n\"directory\":", tree->directory);
	if (tree->trace)
		write_member(out, ",\n\"trace\":", tree->trace);
	output_text(out, ",\n\"exit\":");
	output_json(out, exit);
	output_text(out, tree->complete ? ",\n\"complete\":true}\n" : ",\n\"complete\":false}\n");
	json_object_put(exit);
}

int tree_write_json(const struct tree *tree, int fd)
{
	uint32_t limit = functions_limit(tree->functions);
	struct writer writer = {
		.tree = tree,
		.functions = xcalloc(limit, sizeof *writer.functions),
		.recent = xcalloc(1 << RECENT_BITS, sizeof *writer.recent),
	};
	struct output *out = &writer.out;

	tree_output_init(out, fd);
	output_text(out, "{\"calltrace\":");
	output_number(out, TREE_FORMAT);
	output_text(out, ",\n\"command\":");
	output_json_strings(out, tree->command.items, tree->command.count);
	output_text(out, ",\n\"threads\":[");
	for (size_t i = 0; i < tree->threads.count; i++) {
		output_text(out, i ? ",\n" : "\n");
		write_thread(&writer, &tree->threads.items[i]);
	}
	output_text(out, "],\n");
	write_ending(out, tree);

	for (function_id id = 0; id < limit; id++)
		free(writer.functions[id].text);
	free(writer.functions);
	free(writer.recent);
	vec_free(&writer.walk);
	vec_free(&writer.open);
	return output_finish(out);
}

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
	const struct visitor visitor = { write_row, NULL, &writer, &writer.out.error };

	tree_output_init(&writer.out, fd);
	labels_init(&writer.functions, tree->functions, function_json);
	vec_each(thread, &tree->threads) {
		writer.thread = thread->id;
		visit_calls(tree, thread->calls, &visitor);
	}
	labels_deinit(&writer.functions);
	return output_finish(&writer.out);
}

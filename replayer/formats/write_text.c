/* Writes a tree as indented text, one call a line. */
#include "common/base/names.h"
#include "common/base/text.h"
#include "common/symbols/system_files.h"
#include "replayer/calls/visit.h"
#include "replayer/formats/call_json.h"
#include "replayer/formats/values/value_text.h"
#include "replayer/formats/write_tree.h"
#include "replayer/state/source_text.h"

#include <inttypes.h>
#include <string.h>

enum {
	INDENT_LEVELS = 100 /* deeper lines give their level as a number */
};

struct text_level {
	size_t indent; /* of the call, or if that is left out of its nearest caller */
	bool is_library;
	bool is_under_library_root; /* the user has asked to see inside one */
};

struct text_writer {
	const struct tree *tree;
	struct output out;
	struct labels names, origins;
	VEC(struct text_level) levels; /* of the calls that are open */
};

static char *make_name(const struct function *function)
{
	return text_escaped(function->name);
}

static char *make_origin(const struct function *function)
{
	const char *kind = call_kind_word(function->kind);
	const char *where = function->src ? function->src : function->in;
	AUTO_FREE char *also = function_also_text(function);
	AUTO_FREE char *text = xasprintf("  (%s%s%s%s)", kind ? kind : "",
					 kind && where ? ", " : "", where ? where : "", also);

	return text_escaped((kind || where) && function->kind != KIND_LINE ? text : "");
}

static void write_omitted(struct output *out, uint64_t omitted)
{
	if (!omitted)
		return;
	output_text(out, " [");
	output_number(out, omitted);
	output_text(out, " omitted]");
}

static void write_detail(struct output *out, const struct call *call, enum call_kind kind)
{
	const struct call_detail *detail = call->detail;

	if (detail->path)
		output_escaped(out, " ", detail->path);
	if (detail->values)
		output_call_values(out, detail->values, kind);
	if (call_error(call)) {
		output_escaped(out, " = ", errno_name(call_error(call)).text);
	} else if (detail->has_ret) {
		char text[sizeof " = -9223372036854775808"];

		snprintf(text, sizeof text, " = %" PRId64, detail->ret);
		output_text(out, text);
	}
}

static void write_indent(struct output *out, size_t depth)
{
	for (size_t level = 0; level < MIN(depth, INDENT_LEVELS); level++)
		output_text(out, "  ");
	if (depth > INDENT_LEVELS) {
		output_number(out, depth);
		output_text(out, ": ");
	}
}

/* Whose code a call runs. With no source to tell, it is its caller's. */
static bool is_library(const struct function *function, const struct text_level *outer)
{
	if (function->kind == KIND_BUILTIN ||
	    (function->in && system_file_is_c_library(function->in)))
		return true;
	return function->src ? !outer->is_under_library_root && !source_is_own(function->src, NULL)
			     : outer->is_library;
}

static bool is_left_out(const struct function *function, const struct call *call,
			const struct text_level *outer)
{
	if (function->kind == KIND_SYSCALL)
		return outer->is_library && !(call->detail && call->detail->path);
	if (function->in && system_file_is_loader(function->in) &&
	    !system_file_is_c_library(function->in))
		return true;
	return is_library(function, outer) && (outer->is_library || function->kind == KIND_LINE);
}

/* Returns false for a call that is left out. */
static bool enter_level(struct text_writer *writer, const struct visit *visit)
{
	const struct function *function =
		functions_get(writer->tree->functions, visit->call.function);
	struct text_level level = { .indent = visit->depth };
	bool is_shown = true;

	writer->levels.count = visit->depth - 1;
	if (writer->tree->is_for_reading_lines && writer->levels.count) {
		const struct text_level *outer = vec_last(&writer->levels);

		is_shown = !is_left_out(function, &visit->call, outer);
		level = (struct text_level){ outer->indent + is_shown,
					     !is_shown || is_library(function, outer),
					     outer->is_under_library_root };
	} else if (writer->tree->is_for_reading_lines && function->in &&
		   !system_file_is_loader(function->in)) {
		level.is_under_library_root = function->src && !source_is_own(function->src, NULL);
	}
	vec_push(&writer->levels, level);
	return is_shown;
}

static void write_call(void *context, struct visit *visit)
{
	struct text_writer *writer = context;
	const struct tree *tree = writer->tree;
	struct output *out = &writer->out;
	const struct call *call = &visit->call;

	if (!enter_level(writer, visit))
		return;
	write_indent(out, vec_last(&writer->levels)->indent);
	output_text(out, labels_get(&writer->names, call->function));
	if (call->function < tree->line_texts.count)
		output_escaped(out, "  ", tree->line_texts.items[call->function]);
	if (call->detail)
		write_detail(out, call, functions_get(tree->functions, call->function)->kind);
	if (visit->repeat > 1) {
		output_text(out, " ×");
		output_number(out, visit->repeat);
	}
	output_text(out, call->tail ? " [tail]" : "");
	if (call->end != END_RETURNED) {
		output_escaped(out, " [", call_end_name(call->end));
		output_text(out, "]");
	}
	output_text(out, call->inherited ? " [inherited]" : "");
	write_omitted(out, call_omitted(call));
	output_text(out, labels_get(&writer->origins, call->function));
	output_text(out, "\n");
}

static void write_heading(struct output *out, const struct tree_thread *thread)
{
	output_escaped(out, "thread ", thread->id);
	output_escaped(out, " (", thread->started);
	output_text(out, "):");
	vec_each(word, &thread->command)
		output_escaped(out, " ", *word);
	write_omitted(out, thread->omitted);
	output_text(out, "\n");
}

int tree_write_text(const struct tree *tree, int fd)
{
	struct text_writer writer = { .tree = tree };
	const struct visitor visitor = { write_call, NULL, &writer, &writer.out.error };

	tree_output_init(&writer.out, fd);
	labels_init(&writer.names, tree->functions, make_name);
	labels_init(&writer.origins, tree->functions, make_origin);
	vec_each(thread, &tree->threads) {
		write_heading(&writer.out, thread);
		visit_calls(tree, thread->calls, &visitor);
	}
	vec_free(&writer.levels);
	labels_deinit(&writer.names);
	labels_deinit(&writer.origins);
	return output_finish(&writer.out);
}

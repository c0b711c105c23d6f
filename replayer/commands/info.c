/* calltrace info: what a trace recorded, and whether it is whole. */
#include "common/base/commands.h"
#include "common/base/diag.h"
#include "common/base/macros.h"
#include "common/base/names.h"
#include "common/base/text.h"
#include "common/trace/audit.h"
#include "common/trace/manifest.h"
#include "replayer/commands/info_inputs.h"
#include "replayer/commands/info_modules.h"
#include "replayer/commands/shared_options.h"
#include "replayer/commands/standard_output.h"

#include <errno.h>
#include <inttypes.h>
#include <json-c/json.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum {
	OUTPUT_FORMAT = 1,
	STATUS_WHOLE = 0,
	STATUS_PARTIAL = 1,
	LABEL_WIDTH = 13,
};

struct info_options {
	const char *trace;
	bool json, inputs;
};

static const struct option_row table[] = {
	{ OPTION_JSON(struct info_options, json) },
	{ "--inputs", .help = "also list the environment, and the files that were read or missing",
	  OPTION_FLAG(struct info_options, inputs) },
	{ OPTION_DEBUG_DIR },
	{ 0 },
};

static bool starts_late(const struct manifest *manifest)
{
	return manifest->dropped && manifest->checkpoints.count;
}

static void add_text(struct json_object *object, const char *key, const char *bytes)
{
	AUTO_FREE char *text = text_to_utf8(bytes);

	json_object_object_add(object, key, json_object_new_string(text));
}

static struct json_object *modules_to_json(const info_module_list *modules)
{
	struct json_object *list = json_object_new_array();

	vec_each(module, modules) {
		struct json_object *entry = json_object_new_object();

		add_text(entry, "name", module->name);
		add_text(entry, "path", module->path);
		add_text(entry, "names", module->names);
		json_object_array_add(list, entry);
	}
	return list;
}

static void print_json(const struct manifest *manifest, const struct trace_audit *audit,
		       const info_module_list *modules, const struct info_inputs *inputs)
{
	struct json_object *document = json_object_new_object();
	struct json_object *bytes = json_object_new_object();
	struct json_object *problems = json_object_new_array();

	json_object_object_add(document, "calltrace", json_object_new_int(OUTPUT_FORMAT));
	manifest_add_to_json(manifest, document);
	json_object_object_del(document, "region");
	if (starts_late(manifest))
		json_object_object_add(document, "from",
				       json_object_new_uint64(manifest->checkpoints.items->id));
	json_object_object_add(document, "complete",
			       json_object_new_boolean(!audit->problems.count));
	json_object_object_add(bytes, "streams", json_object_new_uint64(audit->stream_bytes));
	json_object_object_add(bytes, "records", json_object_new_uint64(audit->record_bytes));
	json_object_object_add(bytes, "files", json_object_new_uint64(audit->file_bytes));
	json_object_object_add(document, "bytes", bytes);
	json_object_object_add(document, "modules", modules_to_json(modules));
	for (size_t i = 0; i < audit->problems.count; i++)
		json_object_array_add(problems, json_object_new_string(audit->problems.items[i]));
	json_object_object_add(document, "problems", problems);
	if (inputs)
		json_object_object_add(document, "inputs", info_inputs_to_json(inputs));

	AUTO_FREE char *text = text_of_json(document);

	puts(text);
	json_object_put(document);
}

static void print_label(const char *label)
{
	printf("%-*s", LABEL_WIDTH, label);
}

static void print_row(const char *label, const char *text)
{
	print_label(label);
	text_print_escaped(stdout, text);
	putchar('\n');
}

static bool needs_quotes(const char *word)
{
	return !word[0] || strpbrk(word, " !\"#$&'()*;<>?[\\]^`{|}~");
}

/* Quotes as a shell would need, so that it is plain where each argument ends. */
static void print_word(const char *word)
{
	if (!needs_quotes(word)) {
		text_print_escaped(stdout, word);
		return;
	}

	AUTO_FREE char *copy = xstrdup(word);

	putchar('\'');
	for (char *rest = copy; rest;) {
		text_print_escaped(stdout, strsep(&rest, "'"));
		fputs(rest ? "'\\''" : "'", stdout);
	}
}

static void print_command(const struct manifest *manifest)
{
	print_label("Command");
	for (size_t i = 0; i < manifest->command.count; i++) {
		if (i)
			putchar(' ');
		print_word(manifest->command.items[i]);
	}
	putchar('\n');
}

static double seconds_of(uint64_t nanoseconds)
{
	return (double)nanoseconds / NS_PER_SECOND;
}

static void print_times(const struct manifest *manifest)
{
	time_t started = manifest->started;
	struct tm local;
	char text[64];

	if (localtime_r(&started, &local) && strftime(text, sizeof text, "%F %T %z", &local))
		print_row("Started", text);
	if (manifest->complete) {
		print_label("Took");
		printf("%.3f s\n", seconds_of(manifest->nanoseconds));
	}
}

static void print_exit(struct program_exit exit)
{
	print_label("Exit");
	if (exit.kind == EXIT_STATUS)
		printf("status %d\n", exit.code);
	else if (exit.kind == EXIT_SIGNAL)
		printf("killed by %s\n", signal_name(exit.code).text);
	else
		puts("unknown");
}

static void print_size(uint64_t bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB" };
	double value = (double)bytes;
	size_t unit = 0;

	for (; value >= KIB(1) && unit + 1 < COUNT_OF(units); unit++)
		value /= KIB(1);
	printf("%.*f %s", unit ? 1 : 0, value, units[unit]);
}

static void print_sizes(const struct manifest *manifest, const struct trace_audit *audit)
{
	print_label("Streams");
	printf("%" PRIu32 ", taking ", manifest->streams);
	print_size(audit->stream_bytes);
	fputs(" (", stdout);
	print_size(audit->record_bytes);
	puts(" uncompressed)");
	print_label("Mapped files");
	print_size(audit->file_bytes);
	putchar('\n');
}

static void print_checkpoints(const struct manifest *manifest)
{
	printf("\n%10s  %10s  %14s  %s\n", "Checkpoint", "Time (s)", "Ticks", "Thread");
	for (size_t i = 0; i < manifest->checkpoints.count; i++) {
		const struct manifest_checkpoint *checkpoint = &manifest->checkpoints.items[i];
		AUTO_FREE char *thread = manifest_thread_of(checkpoint);

		printf("%10" PRIu32 "  %10.3f  %14" PRIu64 "  ", checkpoint->id,
		       seconds_of(checkpoint->nanoseconds), checkpoint->ticks);
		text_print_escaped(stdout, thread);
		putchar('\n');
	}
}

static void print_late_start(const struct manifest *manifest)
{
	const struct manifest_checkpoint *first = manifest->checkpoints.items;

	print_label("Starts at");
	if (manifest_has_gaps(manifest))
		printf("checkpoint %" PRIu32 ", with every process only from %.3f s; --max-size "
		       "dropped older stretches\n",
		       first->id, seconds_of(manifest->whole_from));
	else
		printf("checkpoint %" PRIu32
		       ", %.3f s into the run; --max-size dropped what came before\n",
		       first->id, seconds_of(first->nanoseconds));
}

static void print_text(const struct manifest *manifest, const struct trace_audit *audit,
		       const info_module_list *modules, const struct info_inputs *inputs)
{
	print_command(manifest);
	print_row("Directory", manifest->directory);
	print_times(manifest);
	print_exit(manifest->exit);
	print_row("Trace", audit->problems.count ? "partial" : "whole");
	if (starts_late(manifest))
		print_late_start(manifest);
	print_sizes(manifest, audit);
	vec_each(module, modules)
		if (module->lacks_names)
			print_row("Lacks names", module->path);
	for (size_t i = 0; i < manifest->warnings.count; i++)
		print_row("Warning", manifest->warnings.items[i]);
	print_checkpoints(manifest);
	if (inputs)
		info_inputs_print(inputs);
}

static int run(int argc, char **argv)
{
	struct info_options options = { 0 };

	options.trace = options_parse(&info_command, argc, argv, &options).words[0];

	struct manifest manifest;
	AUTO_CLOSE int trace_fd = manifest_open_trace(options.trace, &manifest, FAILURE_IS_FATAL);
	struct trace_audit audit;
	info_module_list modules;
	struct info_inputs *inputs = options.inputs ? info_inputs_open(options.trace) : NULL;

	trace_audit_init(&audit, trace_fd, &manifest);
	info_modules_init(&modules, trace_fd, manifest.streams);
	if (options.json)
		print_json(&manifest, &audit, &modules, inputs);
	else
		print_text(&manifest, &audit, &modules, inputs);
	standard_output_check(fflush(stdout) || ferror(stdout) ? -errno : 0);
	vec_each(problem, &audit.problems)
		diag_warn("%s is partial: %s", options.trace, *problem);

	int status = audit.problems.count ? STATUS_PARTIAL : STATUS_WHOLE;

	info_inputs_close(inputs);
	info_modules_deinit(&modules);
	trace_audit_deinit(&audit);
	manifest_deinit(&manifest);
	return status;
}

static const char *const examples[] = {
	"calltrace record ls",
	"calltrace info --json | jq .exit",
	"calltrace info --inputs",
	NULL,
};

const struct command info_command = {
	.name = "info",
	.summary = "describe a trace",
	.description = "Says what a trace (default " DEFAULT_TRACE
		       ") recorded, where replay can start and which modules lack names, and "
		       "checks that no part of it is damaged.",
	.statuses = TRACE_STATUSES,
	.examples = examples,
	.options = table,
	.operands = OPERANDS_TRACE,
	.operand_usage = "[TRACE]",
	.run = run,
};

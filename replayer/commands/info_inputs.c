/* The part of `calltrace info` that says what a run was given: its environment and its files. */
#include "replayer/commands/info_inputs.h"

#include "common/base/text.h"
#include "replayer/flow/inputs/inputs.h"

#include <errno.h>
#include <inttypes.h>
#include <json-c/json.h>
#include <stdio.h>

struct info_inputs {
	struct replay *replay;
	census images;
	struct inputs *inputs;
	const struct input_start *start; /* NULL if the environment was dropped */
	VEC(struct input_file) files;	 /* one for each path */
	VEC(const char *) missing;
};

/* The index has one copy of each path, so its address serves as a key. */
static void list_files(struct info_inputs *report)
{
	size_t count;
	const struct input_file *files = inputs_files(report->inputs, &count);
	struct map row_of = { 0 };

	for (size_t i = 0; i < count; i++) {
		const uint64_t row = map_get(&row_of, (uintptr_t)files[i].path);

		if (files[i].is_module || files[i].is_internal)
			continue;
		if (row) {
			report->files.items[row - 1].bytes += files[i].bytes;
			report->files.items[row - 1].was_written |= files[i].was_written;
		} else {
			vec_push(&report->files, files[i]);
			map_set(&row_of, (uintptr_t)files[i].path, report->files.count);
		}
	}
	map_deinit(&row_of);
}

static void list_missing(struct info_inputs *report)
{
	size_t count;
	const struct origin *failures = inputs_failures(report->inputs, &count);
	struct map seen = { 0 };

	for (size_t i = 0; i < count; i++) {
		const char *path = failures[i].path;

		if (failures[i].error != ENOENT || !path || path[0] == '<' ||
		    map_get(&seen, (uintptr_t)path))
			continue;
		map_set(&seen, (uintptr_t)path, true);
		vec_push(&report->missing, path);
	}
	map_deinit(&seen);
}

struct info_inputs *info_inputs_open(const char *trace)
{
	struct info_inputs *report = xcalloc(1, sizeof *report);

	report->replay = replay_open(trace, FAILURE_IS_FATAL);
	report->images = census_take(report->replay);
	report->inputs = inputs_open(report->replay, &report->images);
	report->start = inputs_start_of(report->inputs, 0);
	if (report->start && !report->start->has_variables)
		report->start = NULL;
	list_files(report);
	list_missing(report);
	return report;
}

void info_inputs_close(struct info_inputs *report)
{
	if (!report)
		return;
	vec_free(&report->files);
	vec_free(&report->missing);
	inputs_close(report->inputs);
	census_free(&report->images);
	replay_close(report->replay);
	free(report);
}

/* Of two variables with one name, getenv finds the first. */
static struct json_object *environment_to_json(const struct input_start *start)
{
	struct json_object *environment = json_object_new_object();

	vec_each(variable, &start->variables) {
		AUTO_FREE char *name = text_to_utf8(variable->name);

		if (!json_object_object_get_ex(environment, name, NULL))
			json_object_object_add(environment, name, text_to_json(variable->value));
	}
	return environment;
}

static struct json_object *file_to_json(const struct input_file *file)
{
	struct json_object *entry = json_object_new_object();

	json_object_object_add(entry, "path", text_to_json(file->path));
	json_object_object_add(entry, "bytes", json_object_new_uint64(file->bytes));
	json_object_object_add(entry, "written", json_object_new_boolean(file->was_written));
	json_object_object_add(entry, "folder", json_object_new_boolean(file->is_folder));
	return entry;
}

struct json_object *info_inputs_to_json(const struct info_inputs *report)
{
	struct json_object *object = json_object_new_object();
	struct json_object *files = json_object_new_array(), *missing = json_object_new_array();

	vec_each(file, &report->files)
		json_object_array_add(files, file_to_json(file));
	vec_each(path, &report->missing)
		json_object_array_add(missing, text_to_json(*path));
	json_object_object_add(object, "environment",
			       report->start ? environment_to_json(report->start) : NULL);
	json_object_object_add(object, "files", files);
	json_object_object_add(object, "missing", missing);
	return object;
}

static void print_environment(const struct input_start *start)
{
	puts(start ? "\nEnvironment" : "\nThe environment is not in what the trace has kept.");
	for (size_t i = 0; start && i < start->variables.count; i++) {
		fputs("  ", stdout);
		text_print_escaped(stdout, start->variables.items[i].name);
		putchar('=');
		text_print_escaped(stdout, start->variables.items[i].value);
		putchar('\n');
	}
}

void info_inputs_print(const struct info_inputs *report)
{
	print_environment(report->start);
	if (report->files.count)
		printf("\n%10s  %s\n", "Bytes read", "File");
	vec_each(file, &report->files) {
		printf("%10" PRIu64 "  ", file->bytes);
		text_print_escaped(stdout, file->path);
		puts(file->is_folder	 ? "  (a folder)"
		     : file->was_written ? "  (written by the run)"
					 : "");
	}
	if (report->missing.count)
		puts("\nLooked for, and missing");
	vec_each(path, &report->missing) {
		fputs("  ", stdout);
		text_print_escaped(stdout, *path);
		putchar('\n');
	}
}

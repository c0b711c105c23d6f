/* Stacks as text for people: process by process, with equal suspended stacks shown once. */
#include "common/base/hash.h"
#include "common/base/text.h"
#include "replayer/formats/stacks/frames_text.h"

#include <json-c/json.h>

enum {
	IDS_SHOWN = 5,
	COMMAND_WIDTH = 100, /* bytes; the word that passes this is the last */
};

/* Suspended stacks that read the same. */
struct group {
	const struct named_stack *members[IDS_SHOWN];
	size_t count;
	bool waits_differ;
};

struct writer {
	struct output *out;
	const struct function_table *functions;
	const struct stack_report *report;
};

static void start_paragraph(struct output *out)
{
	output_text(out, out->position ? "\n" : "");
}

static void write_command(struct output *out, struct json_object *command)
{
	const uint64_t start = out->position;

	for (size_t i = 0; command && i < json_object_array_length(command); i++) {
		const char *word = json_object_get_string(json_object_array_get_idx(command, i));

		if (out->position - start > COMMAND_WIDTH || strlen(word) > 2UL * COMMAND_WIDTH) {
			output_text(out, " …");
			return;
		}
		output_escaped(out, " ", word);
	}
}

static void write_thread(const struct writer *writer, const struct named_stack *thread)
{
	start_paragraph(writer->out);
	output_escaped(writer->out, "thread ", thread->id);
	output_escaped(writer->out, ", blocked in ", thread->syscall);
	write_frames_text(writer->out, writer->functions, &thread->frames);
	output_text(writer->out, "\n");
}

static void write_group(const struct writer *writer, const struct group *group)
{
	const struct named_stack *first = group->members[0];
	const bool is_one = group->count == 1;
	struct output *out = writer->out;

	start_paragraph(out);
	if (!is_one)
		output_number(out, group->count);
	output_escaped(out, is_one ? "" : " ", stack_kind_name(first->kind));
	for (size_t i = 0; i < MIN(group->count, IDS_SHOWN); i++)
		output_escaped(out, i ? ", " : is_one ? " " : "s (", group->members[i]->id);
	output_text(out, is_one ? "" : group->count > IDS_SHOWN ? ", …)" : ")");
	if (first->type && strcmp(first->type, stack_kind_name(first->kind)) != 0)
		output_escaped(out, ", of class ", first->type);
	output_escaped(out, group->waits_differ ? ", the first waiting for " : ", waiting for ",
		       first->waits_for);
	write_frames_text(out, writer->functions, &first->frames);
	output_text(out, "\n");
}

static uint64_t mix_text(uint64_t hash, const char *text)
{
	return text ? hash_64(text, strlen(text), hash) : hash;
}

/* Tasks that run the same code mostly wait for different ones, so that is left out. */
static uint64_t likeness_of(const struct named_stack *stack)
{
	uint64_t hash = mix_text(stack->kind, stack->type);

	if (stack->kind != STACK_OF_TASK)
		hash = mix_text(hash, stack->waits_for);
	vec_each(frame, &stack->frames) {
		AUTO_FREE char *keys = frame->keys ? text_of_json(frame->keys) : NULL;

		hash = mix_text(hash_64(&frame->function, sizeof frame->function, hash), keys);
	}
	return hash;
}

static void join_group(struct group *group, const struct named_stack *stack)
{
	if (group->count < IDS_SHOWN)
		group->members[group->count] = stack;
	group->count++;
	group->waits_differ |=
		mix_text(0, stack->waits_for) != mix_text(0, group->members[0]->waits_for);
}

static void write_suspended(const struct writer *writer, const char *process)
{
	VEC(struct group) groups = { 0 };
	struct map numbers = { 0 }; /* of groups, from 1, by likeness */

	vec_each(stack, &writer->report->suspended) {
		if (strcmp(stack->process, process) != 0)
			continue;

		const uint64_t likeness = likeness_of(stack);
		const uint64_t number = map_get(&numbers, likeness);

		if (number && number <= groups.count) {
			join_group(&groups.items[number - 1], stack);
		} else {
			vec_push(&groups, (struct group){ .members[0] = stack, .count = 1 });
			map_set(&numbers, likeness, groups.count);
		}
	}
	vec_each(group, &groups)
		write_group(writer, group);
	vec_free(&groups);
	map_deinit(&numbers);
}

/* `first` is the process's first thread in the report. */
static void write_process(const struct writer *writer, const struct named_stack *first,
			  bool is_alone)
{
	if (!is_alone) {
		start_paragraph(writer->out);
		output_escaped(writer->out, "== process ", first->process);
		output_text(writer->out, ":");
		write_command(writer->out, first->command);
		output_text(writer->out, "\n");
	}
	for (const struct named_stack *thread = first; thread <= vec_last(&writer->report->threads);
	     thread++)
		if (strcmp(thread->process, first->process) == 0)
			write_thread(writer, thread);
	write_suspended(writer, first->process);
}

void write_stacks_text(struct output *out, const struct function_table *functions,
		       const struct stack_report *report, const struct stack_heading *heading)
{
	const struct writer writer = { out, functions, report };
	struct map firsts = { 0 }; /* by a hash of the process */

	output_escaped(out, "", heading->failure);
	output_escaped(out, heading->failure ? "\nat " : "at ", heading->moment);
	output_text(out, heading->moment ? "\n" : "");
	vec_each(thread, &report->threads)
		if (!map_get(&firsts, mix_text(0, thread->process)))
			map_set_pointer(&firsts, mix_text(0, thread->process), thread);
	vec_each(thread, &report->threads)
		if (map_get_pointer(&firsts, mix_text(0, thread->process)) == thread)
			write_process(&writer, thread, firsts.count == 1);
	map_deinit(&firsts);
}

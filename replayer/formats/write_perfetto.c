/* Writes a tree as Chrome's trace events, which Perfetto opens. The clock counts calls. */
#include "replayer/calls/visit.h"
#include "replayer/formats/call_json.h"
#include "replayer/formats/write_tree.h"

#define CLOCK_LABEL "logical time: 1 us is one call, and each thread starts at 0"

struct timeline {
	struct output out;
	struct labels functions;
	uint64_t track, clock;
};

static void begin_event(struct timeline *timeline, const char *phase)
{
	struct output *out = &timeline->out;

	output_text(out, ",\n{\"ph\":\"");
	output_text(out, phase);
	output_text(out, "\",\"pid\":1,\"tid\":");
	output_number(out, timeline->track);
	output_text(out, ",\"ts\":");
	output_number(out, timeline->clock);
}

static void begin_slice(void *context, struct visit *visit)
{
	struct timeline *timeline = context;
	struct output *out = &timeline->out;
	const struct call *call = &visit->call;
	const char *name = functions_get(timeline->functions.functions, call->function)->name;
	AUTO_FREE char *repeated =
		visit->repeat > 1 ? xasprintf("%s ×%ju", name, (uintmax_t)visit->repeat) : NULL;

	begin_event(timeline, "B");
	output_text(out, ",\"name\":");
	output_json_string(out, repeated ? repeated : name);
	output_text(out, ",\"args\":");
	output_text(out, labels_get(&timeline->functions, call->function));
	output_call_keys(out, call, visit->repeat);
	output_text(out, "}}");
	visit->mark = timeline->clock;
	timeline->clock =
		count_add(timeline->clock, count_add(!call->inherited, call_omitted(call)));
}

/* A repeat is one slice as long as all its rounds, with the children of the first. */
static void end_slice(void *context, const struct visit *visit)
{
	struct timeline *timeline = context;

	timeline->clock =
		count_add(visit->mark, count_times(timeline->clock - visit->mark, visit->repeat));
	begin_event(timeline, "E");
	output_text(&timeline->out, "}");
}

static void begin_track(struct timeline *timeline, const struct tree_thread *thread)
{
	AUTO_FREE char *name = xasprintf("thread %s %s", thread->id,
					 thread->command.count ? thread->command.items[0] : "");

	timeline->track++;
	timeline->clock = 0;
	begin_event(timeline, "M");
	output_text(&timeline->out, ",\"name\":\"thread_name\",\"args\":{\"name\":");
	output_json_string(&timeline->out, name);
	output_text(&timeline->out, "}}");
}

int tree_write_perfetto(const struct tree *tree, int fd)
{
	struct timeline timeline = { 0 };
	const struct visitor visitor = { begin_slice, end_slice, &timeline, &timeline.out.error };

	tree_output_init(&timeline.out, fd);
	labels_init(&timeline.functions, tree->functions, function_json);
	output_text(&timeline.out,
		    "{\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":1,\"name\":\"process_name\","
		    "\"args\":{\"name\":\"" CLOCK_LABEL "\"}}");
	vec_each(thread, &tree->threads) {
		begin_track(&timeline, thread);
		visit_calls(tree, thread->calls, &visitor);
	}
	output_text(&timeline.out, "]}\n");
	labels_deinit(&timeline.functions);
	return output_finish(&timeline.out);
}

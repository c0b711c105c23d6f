/* Reads and names the stacks of one stopped image: its threads, and what is suspended. */
#include "replayer/build/stacks/private.h"

#include <json-c/json.h>

static const struct {
	enum stack_kind kind;
	void (*find)(struct stack_reader *, const struct in_use *, suspended_stacks *);
} finders[] = {
	{ STACK_OF_TASK, suspended_tasks },
	{ STACK_OF_GREENLET, suspended_greenlets },
	{ STACK_OF_GOROUTINE, suspended_goroutines },
};

static void start(struct image_reading *reading)
{
	if (reading->reader)
		return;
	reading->reader = stack_reader_open(reading->view);
	reading->namer = stack_namer_create(reading->request, reading->view, reading->reader);
}

void image_reading_finish(struct image_reading *reading)
{
	if (!reading->reader)
		return;
	stack_namer_destroy(reading->namer);
	stack_reader_close(reading->reader);
	in_use_deinit(&reading->in_use);
	reading->reader = NULL;
}

static void read_thread(struct image_reading *reading, struct named_stack *thread,
			const struct guest_regs *regs, uint64_t fs_base,
			const struct native_stack *seen)
{
	start(reading);

	struct thread_stack stack = stack_read(reading->reader, regs, fs_base, seen);

	if (reading->is_from_start)
		stack.native.trust = STACK_SURE;
	named_frames_free(&thread->frames);
	thread->frames = stack_namer_describe(reading->namer, &stack, thread->id, regs, fs_base);
	thread->trust = stack.native.trust;
	in_use_add(&reading->in_use, reading->reader, &stack);
	thread_stack_deinit(&stack);
}

void image_reading_add_thread(struct image_reading *reading, const struct image_notes *notes,
			      struct stack_report *report, const char *name,
			      const struct guest_regs *regs, uint64_t fs_base)
{
	vec_push(&report->threads,
		 (struct named_stack){ STACK_OF_THREAD, xstrdup(name),
				       xstrdup(notes->process ? notes->process : name),
				       .command = json_object_get(notes->command),
				       .syscall = image_notes_syscall(notes, name) });
	read_thread(reading, vec_last(&report->threads), regs, fs_base, NULL);
}

/* Empties `found`. */
static void name_suspended(struct image_reading *reading, enum stack_kind kind, const char *process,
			   suspended_stacks *found, named_stacks *named)
{
	vec_each(one, found) {
		if (one->is_idle && !reading->request->internals)
			continue;

		const named_frames frames =
			one->stack.native.frames.count
				? stack_namer_describe(reading->namer, &one->stack, NULL, NULL, 0)
				: stack_namer_describe_python(reading->namer, &one->stack.python);

		vec_push(named,
			 (struct named_stack){ kind, one->id, xstrdup(process), frames,
					       .type = one->type, .waits_for = one->waits_for });
		one->id = one->type = one->waits_for = NULL;
	}
	suspended_stacks_free(found);
}

void image_reading_add_suspended(struct image_reading *reading, struct stack_report *report)
{
	if (!reading->reader)
		return;

	struct named_stack *thread = vec_last(&report->threads);

	for (size_t i = 0; i < COUNT_OF(finders); i++) {
		suspended_stacks found = { 0 };

		finders[i].find(reading->reader, &reading->in_use, &found);
		name_suspended(reading, finders[i].kind, thread->process, &found,
			       &report->suspended);
	}
	thread->lacks_fibers =
		reading->request->fibers || suspended_may_have_fibers(reading->reader);
}

void image_reading_correct(struct image_reading *reading, struct named_stack *thread,
			   const struct guest_regs *regs, uint64_t fs_base)
{
	struct native_stack seen;

	if (!builder_seen_stack(reading->view, thread->id, regs, &seen))
		return;
	read_thread(reading, thread, regs, fs_base, &seen);
	vec_free(&seen.frames);
}

void image_reading_add_fibers(struct image_reading *reading, struct named_stack *thread,
			      named_stacks *suspended)
{
	suspended_stacks found = { 0 };

	start(reading);
	builder_seen_fibers(reading->view, reading->reader, reading->is_from_start, &found);
	name_suspended(reading, STACK_OF_FIBER, thread->process, &found, suspended);
	thread->lacks_fibers = false;
}

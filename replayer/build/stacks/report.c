/* The order and the memory of a report's stacks. */
#include "replayer/build/stacks/private.h"

#include <json-c/json.h>
#include <string.h>

const char *stack_kind_name(enum stack_kind kind)
{
	static const char *const names[] = {
		[STACK_OF_THREAD] = "thread",	  [STACK_OF_TASK] = "task",
		[STACK_OF_GREENLET] = "greenlet", [STACK_OF_GOROUTINE] = "goroutine",
		[STACK_OF_FIBER] = "fiber",
	};

	return names[kind];
}

static int compare_stacks(const void *left, const void *right)
{
	const struct named_stack *a = left, *b = right;
	const int by_process = a->kind == STACK_OF_THREAD ? 0 : strverscmp(a->process, b->process);

	if (by_process)
		return by_process;
	return a->kind != b->kind ? (int)a->kind - (int)b->kind : strverscmp(a->id, b->id);
}

static void sort_stacks(named_stacks *stacks)
{
	if (stacks->count)
		qsort(stacks->items, stacks->count, sizeof *stacks->items, compare_stacks);
}

void stack_report_sort(struct stack_report *report)
{
	sort_stacks(&report->threads);
	sort_stacks(&report->suspended);
}

void stack_report_put_first(struct stack_report *report, const char *thread)
{
	struct named_stack *threads = report->threads.items;

	for (size_t i = 0; thread && i < report->threads.count; i++) {
		const struct named_stack one = threads[i];

		if (strcmp(one.id, thread) != 0)
			continue;
		memmove(threads + 1, threads, i * sizeof one);
		threads[0] = one;
		return;
	}
}

static void free_stacks(named_stacks *stacks)
{
	vec_each(stack, stacks) {
		free(stack->id);
		free(stack->process);
		free(stack->type);
		free(stack->waits_for);
		json_object_put(stack->command);
		named_frames_free(&stack->frames);
	}
	vec_free(stacks);
}

void stack_report_deinit(struct stack_report *report)
{
	free_stacks(&report->threads);
	free_stacks(&report->suspended);
}

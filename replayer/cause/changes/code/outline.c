/* Builds and frees outlines. */
#include "replayer/cause/changes/code/outline.h"

#include <stdlib.h>

struct outline_line *outline_add_line(struct outline *outline, uint64_t number, const char *file)
{
	if (outline_find(outline, number) == NO_PARTNER) {
		vec_push(&outline->lines, (struct outline_line){ .number = number, .file = file });
		map_set(&outline->line_at, number, outline->lines.count);
	}
	return &outline->lines.items[outline_find(outline, number)];
}

static int compare_lines(const void *a, const void *b)
{
	const struct outline_line *left = a, *right = b;

	return (left->number > right->number) - (left->number < right->number);
}

static void count_op(struct outline *outline, struct outline_line *line,
		     const struct outline_op *op)
{
	for (size_t i = 0; i < OP_MEANINGS; i++) {
		const uint64_t meaning = !i && op->alias ? op->alias : op->meanings[i];

		if (!meaning)
			continue;
		sketch_add(&line->sketch, meaning);
		sketch_add(&outline->sketch, meaning);
		map_set(&outline->counts, op->meanings[i],
			map_get(&outline->counts, op->meanings[i]) + 1);
	}
}

void outline_finish(struct outline *outline)
{
	if (outline->lines.count)
		qsort(outline->lines.items, outline->lines.count, sizeof *outline->lines.items,
		      compare_lines);
	vec_each(line, &outline->lines) {
		map_set(&outline->line_at, line->number,
			(uint64_t)(line - outline->lines.items) + 1);
		vec_each(op, &line->ops)
			count_op(outline, line, op);
	}
}

void outline_deinit(struct outline *outline)
{
	vec_each(line, &outline->lines) {
		vec_each(op, &line->ops)
			free(op->text);
		vec_free(&line->ops);
	}
	vec_free(&outline->lines);
	map_deinit(&outline->line_at);
	map_deinit(&outline->counts);
}

/* Judges calls by their thread, their function and the calls above them. */
#include "replayer/profile/scope.h"

#include <string.h>

struct standing scope_of_thread(const struct scope *scope, size_t thread)
{
	const char *wanted = scope->selection->thread;

	return (struct standing){
		.in_thread = !wanted || strcmp(wanted, scope->tree->threads.items[thread].id) == 0
	};
}

static unsigned choice_of(struct scope *scope, function_id function)
{
	while (scope->choices.count <= function) {
		const function_id next = (function_id)scope->choices.count;
		const unsigned choice =
			next ? selection_choice(scope->selection,
						functions_get(scope->tree->functions, next))
			     : 0;

		vec_push(&scope->choices, (uint8_t)choice);
	}
	return scope->choices.items[function];
}

struct standing scope_of_call(struct scope *scope, const struct standing *parent,
			      function_id function)
{
	const struct selection *selection = scope->selection;
	const bool passes =
		choice_of(scope, function) & (parent->level ? CHOICE_INNER : CHOICE_ROOT);
	struct standing standing = { .in_thread = parent->in_thread,
				     .level = parent->level + passes };

	standing.in_part = standing.in_thread && (standing.level || !selection->root.count);
	standing.in_depth =
		standing.in_part && (!selection->depth || standing.level <= selection->depth);
	standing.is_kept = standing.in_depth && passes;
	return standing;
}

void scope_deinit(struct scope *scope)
{
	vec_free(&scope->choices);
}

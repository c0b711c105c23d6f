/* Differences in words, safe for a terminal. */
#include "replayer/cause/calls/describe.h"

#include "common/base/diag.h"
#include "common/base/names.h"
#include "common/base/text.h"
#include "replayer/calls/shorten.h"
#include "replayer/cause/calls/fit.h"

#include <inttypes.h>
#include <string.h>

enum {
	OUTER_SHARE = 3, /* the outer end of a long path gets one line in this many */
	FULL_NAME_MAX = 120,
	DISTINCTION_COLUMNS = 32,
};

static const struct {
	const char *name, *sign, *colour;
} sides[SIDES] = { { "A", "-", "\033[31m" }, { "B", "+", "\033[32m" } };

static const char plain_colour[] = "\033[0m";

void draft_init(struct draft *draft)
{
	draft->file = open_memstream(&draft->text, &draft->size);
	if (!draft->file)
		diag_fail("out of memory");
}

char *draft_finish(struct draft *draft)
{
	if (fclose(draft->file) != 0)
		diag_fail("out of memory");
	return draft->text;
}

size_t draft_lines(const struct draft *draft)
{
	size_t lines = 0;

	fflush(draft->file);
	for (size_t i = 0; i < draft->size; i++)
		lines += draft->text[i] == '\n';
	return lines;
}

void describe_side_start(FILE *out, enum side side, bool colour)
{
	fprintf(out, "%s%s %s:  ", colour ? sides[side].colour : "", sides[side].sign,
		sides[side].name);
}

void describe_side_end(FILE *out, bool colour)
{
	fprintf(out, "%s\n", colour ? plain_colour : "");
}

void describe_exit(FILE *out, struct program_exit exit)
{
	if (exit.kind == EXIT_STATUS)
		fprintf(out, "exit status %d", exit.code);
	else if (exit.kind == EXIT_SIGNAL)
		fprintf(out, "killed by %s", signal_name(exit.code).text);
	else
		fputs("exit unknown", out);
}

void describe_command(FILE *out, char *const *words, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		fputs(i ? " " : "", out);
		text_print_escaped(out, words[i]);
	}
}

static void print_name(FILE *out, const struct function *function, bool in_full)
{
	struct shortened name = shorten_name(function->name);

	text_print_escaped(out, in_full && strlen(function->name) <= FULL_NAME_MAX ? function->name
										   : name.text);
}

static void print_origin(FILE *out, const struct function *function)
{
	const char *origin = function->src  ? function->src
			     : function->in ? function->in
					    : call_kind_name(function->kind);

	if (origin) {
		fputs("  (", out);
		text_print_escaped(out, origin);
		fputc(')', out);
	}
}

/* A program that is replaced or ends does not return from asking for that. */
static const char *open_end(const struct function *function)
{
	if (function->kind == KIND_SYSCALL &&
	    strncmp(function->name, "execve", strlen("execve")) == 0)
		return " succeeds";
	if (function->kind == KIND_SYSCALL && strncmp(function->name, "exit", strlen("exit")) == 0)
		return "";
	return " never finishes";
}

static void print_result(FILE *out, const struct function *function, const struct call *call,
			 bool is_the_change)
{
	if (call_error(call))
		fprintf(out, " fails with %s", errno_name(call_error(call)).text);
	else if (is_the_change && call->detail && call->detail->has_ret)
		fprintf(out, " returns %" PRId64, call->detail->ret);
	else if (is_the_change)
		fputs(call->end == END_OPEN	 ? open_end(function)
		      : call->end == END_UNWOUND ? " is unwound"
						 : " returns",
		      out);
}

static void print_unique(FILE *out, const struct view *view, const function_id *unique,
			 enum side side)
{
	for (size_t i = 0; i < UNIQUE_MAX && unique[i]; i++) {
		fputs(i ? ", " : ", with ", out);
		print_name(out, functions_get(view->tree->functions, unique[i]), false);
	}
	if (unique[0])
		fprintf(out, " (never in %s)", sides[!side].name);
}

/* What tells a call from the one that replaces it, where their short names do not. */
static void print_distinction(FILE *out, const struct function *own, const struct function *other,
			      enum side side)
{
	const char *kind = call_kind_word(own->kind);

	if (strcmp(shorten_name(own->name).text, shorten_name(other->name).text) != 0)
		return;
	if (strcmp(own->name, other->name) != 0) {
		char *fitted[SIDES];
		AUTO_FREE char *own_name = text_escaped(own->name);
		AUTO_FREE char *other_name = text_escaped(other->name);

		fit_pair(fitted, (const char *[]){ own_name, other_name }, DISTINCTION_COLUMNS);
		fprintf(out, " as %s", fitted[0]);
		free(fitted[0]);
		free(fitted[1]);
	} else if (own->in && (!other->in || strcmp(own->in, other->in) != 0)) {
		fputs(" of ", out);
		text_print_escaped(out, own->in);
	} else if (own->kind != other->kind) {
		fprintf(out, " (%s)", kind ? kind : "native");
	} else if (side == SIDE_B) {
		fputs(" with other calls or results", out);
	}
}

static void print_side(FILE *out, const struct view views[SIDES],
		       const struct difference *difference, enum side side, bool in_full)
{
	const struct view *view = &views[side];
	struct child child = difference->calls[side];

	if (!child.node) {
		if (difference->change == CHANGE_RESULT)
			describe_exit(out, view->tree->exit);
		else
			fputs("no such call", out);
		return;
	}

	const struct function *function = view_function(view, child.node);
	struct call call = store_call(view->tree->store, child.node);
	uint64_t more = difference->block[side] - MIN(difference->block[side], child.repeat);

	print_name(out, function, in_full);
	if (call.detail && call.detail->path) {
		fputs(" \"", out);
		text_print_escaped(out, call.detail->path);
		fputc('"', out);
	}
	print_result(out, function, &call, difference->change == CHANGE_RESULT);
	if (difference->change == CHANGE_REPLACED)
		print_distinction(out, function,
				  view_function(&views[!side], difference->calls[!side].node),
				  side);
	if (child.repeat > 1)
		fprintf(out, " %" PRIu64 " times", child.repeat);
	else if (difference->change == CHANGE_REPEAT)
		fputs(" once", out);
	if (in_full)
		print_origin(out, function);
	if (more)
		fprintf(out, ", then %" PRIu64 " more call%s", more, more == 1 ? "" : "s");
	print_unique(out, view, difference->unique[side], side);
}

void describe_in_full(FILE *out, const struct view views[SIDES],
		      const struct difference *difference, size_t path_lines, bool colour)
{
	size_t depth = difference->depth;
	size_t outer = (path_lines - 1) / OUTER_SHARE, inner = path_lines - 1 - outer;

	for (size_t i = 0; i < depth; i++) {
		if (i == outer && depth > path_lines) {
			fprintf(out, "    … %zu calls deeper …\n", depth - outer - inner);
			i = depth - inner;
		}

		const struct function *function =
			view_function(&views[SIDE_A], difference->path[i]);

		fputs("    ", out);
		print_name(out, function, true);
		print_origin(out, function);
		fputc('\n', out);
	}
	for (enum side side = 0; side < SIDES; side++) {
		describe_side_start(out, side, colour);
		print_side(out, views, difference, side, true);
		describe_side_end(out, colour);
	}
}

static void print_place(FILE *out, const struct view views[SIDES],
			const struct difference *difference, size_t calls)
{
	size_t start = difference->depth - MIN(difference->depth, calls);

	if (views[SIDE_A].tree->threads.count > 1 || views[SIDE_B].tree->threads.count > 1) {
		fputs("thread ", out);
		text_print_escaped(out, difference->thread);
		fputs(difference->depth ? ": " : "", out);
	}
	fputs(start ? "… > " : "", out);
	for (size_t i = start; i < difference->depth; i++) {
		fputs(i > start ? " > " : "", out);
		print_name(out, view_function(&views[SIDE_A], difference->path[i]), false);
	}
}

static void print_change(FILE *out, const struct view views[SIDES],
			 const struct difference *difference)
{
	bool is_one_sided =
		difference->change == CHANGE_ONLY_A || difference->change == CHANGE_ONLY_B;

	for (enum side side = 0; side < SIDES; side++) {
		if (is_one_sided && !difference->calls[side].node)
			continue;
		fputs(is_one_sided ? "only " : side == SIDE_B ? "; " : "", out);
		fprintf(out, "%s has ", sides[side].name);
		print_side(out, views, difference, side, false);
	}
}

struct brief describe_briefly(const struct view views[SIDES], const struct difference *difference,
			      size_t calls)
{
	struct draft place, change;

	draft_init(&place);
	draft_init(&change);
	print_place(place.file, views, difference, calls);
	print_change(change.file, views, difference);
	return (struct brief){ draft_finish(&place), draft_finish(&change) };
}

void brief_deinit(struct brief *brief)
{
	free(brief->place);
	free(brief->change);
}

/* Several listeners on one builder, on a recording of tests/programs/values/choice.c. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <string.h>

#include "replayer/build/from_trace.h"
#include "replayer/build/source/values.h"
#include "replayer/formats/write_tree.h"

enum {
	ROUNDS = 10, /* calls of `decide` */
};

static char folder[] = "/tmp/test-listeners-XXXXXX";

static int run_shell(char *command)
{
	int status = system(command); // NOLINT(cert-env33-c)

	free(command);
	return status;
}

static int record_run(void **state)
{
	(void)state;
	if (!mkdtemp(folder))
		return -1;
	return run_shell(
		xasprintf("d=%s && gcc -g tests/programs/values/choice.c -o $d/choice && "
			  "${CALLTRACE:-build/calltrace} record -o $d/run -- $d/choice 3 3",
			  folder));
}

static int remove_run(void **state)
{
	(void)state;
	return run_shell(xasprintf("rm -r %s", folder));
}

/* Returns the tree as JSON lines. */
static char *build_with(struct listener *const *listeners, size_t count, unsigned flags)
{
	AUTO_FREE char *trace = xasprintf("%s/run", folder);
	struct replay *replay = replay_open(trace, FAILURE_IS_FATAL);
	struct tree tree = { .functions = functions_create(),
			     .store = store_create(TREE_STORE_BUDGET) };
	struct builder *builder = builder_create(&tree, flags);

	for (size_t i = 0; i < count; i++)
		builder_listen(builder, listeners[i]);

	const struct replay_observer observer = builder_observer(builder, 1);
	FILE *file = tmpfile();
	char *text = NULL;
	size_t size = 0;

	replay_run(replay, &observer);
	assert_int_equal(tree_write_jsonl(&tree, fileno(file)), 0);
	rewind(file);
	assert_true(getdelim(&text, &size, '\0', file) > 0);
	fclose(file);
	builder_destroy(builder);
	store_destroy(tree.store);
	functions_destroy(tree.functions);
	tree_deinit(&tree);
	replay_close(replay);
	return text;
}

static size_t occurrences(const char *text, const char *part)
{
	size_t count = 0;

	for (; (text = strstr(text, part)); text++)
		count++;
	return count;
}

static bool is_named(const struct listener *listener, const struct open_call *call,
		     const char *name)
{
	return call && strcmp(listener_function(listener, call)->name, name) == 0;
}

struct tally {
	unsigned opened, closed, added, branches, rounds;
	unsigned last_round; /* it leaves when that has opened; 0 to stay */
};

static void count_open(struct listener *listener, const struct open_call *call)
{
	struct tally *tally = listener->context;
	unsigned *note = listener_note(listener, call);

	assert_int_equal(*note, 0);
	tally->opened++;
	tally->added += call->is_added;
	if (!is_named(listener, call, "decide"))
		return;
	*note = ++tally->rounds;
	if (tally->rounds == tally->last_round)
		listener_leave(listener);
}

static void count_close(struct listener *listener, const struct open_call *call)
{
	struct tally *tally = listener->context;
	const unsigned *note = listener_note(listener, call);
	AUTO_FREE char *keys = xasprintf(",\"nth\":%u", *note);

	tally->closed++;
	if (*note)
		assert_true(listener_annotate(listener, keys));
}

static void count_branch(struct listener *listener, const struct open_call *call, uint64_t from,
			 uint64_t to)
{
	struct tally *tally = listener->context;

	assert_true(from != to);
	tally->branches += is_named(listener, call, "decide");
}

static struct listener counter(struct tally *tally)
{
	return (struct listener){ .context = tally,
				  .note_size = sizeof(unsigned),
				  .open = count_open,
				  .close = count_close,
				  .branch = count_branch };
}

/* Adds a leaf at the first block of each call of `twice`. */
static void mark_block(struct listener *listener, const struct entered_block *block)
{
	static const struct function mark = { "mark", NULL, NULL, KIND_GAP, NULL };
	const struct open_call *call = listener_running_call(listener);

	assert_true(block->start < block->end);
	if (!call)
		return;

	bool *has_run = listener_note(listener, call);

	if (!*has_run && is_named(listener, call, "twice"))
		listener_add_leaf(listener, listener_intern(listener, &mark), ",\"marked\":true");
	*has_run = true;
}

static void each_adds_to_one_tree(void **state)
{
	struct tally tally = { 0 };
	struct listener marker = { .note_size = sizeof(bool), .block = mark_block };
	struct listener values = values_listener(), counting = counter(&tally);
	AUTO_FREE char *text =
		build_with((struct listener *[]){ &marker, &values, &counting }, 3, 0);

	(void)state;
	assert_int_equal(occurrences(text, "\"args\":{\"round\":3,\"chosen\":3},\"detail\":{"
					   "\"round\":3,\"chosen\":3},\"nth\":4"),
			 1);
	assert_int_equal(occurrences(text, "\"nth\":"), ROUNDS);
	assert_int_equal(occurrences(text, "\"args\":{\"number\":9},\"ret\":18"), 1);
	assert_int_equal(occurrences(text, "\"marked\":true"), ROUNDS + 1);
	assert_int_equal(tally.added, ROUNDS + 1);
	assert_int_equal(tally.branches, ROUNDS);
	assert_int_equal(tally.opened, tally.closed);
}

static void ignore_block(struct listener *listener, const struct entered_block *block)
{
	(void)listener;
	(void)block;
}

static void one_that_only_listens_changes_nothing(void **state)
{
	struct listener values = values_listener(), blocks = { .block = ignore_block };
	AUTO_FREE char *bare = build_with(NULL, 0, 0);
	AUTO_FREE char *heard = build_with((struct listener *[]){ &blocks }, 1, 0);
	AUTO_FREE char *alone = build_with((struct listener *[]){ &values }, 1, 0);
	AUTO_FREE char *together = build_with((struct listener *[]){ &blocks, &values }, 2, 0);

	(void)state;
	assert_string_equal(heard, bare);
	assert_string_equal(together, alone);
	assert_string_not_equal(alone, bare);
}

static void a_replay_for_listeners_ends_when_the_last_leaves(void **state)
{
	struct tally early = { .last_round = 2 }, late = { .last_round = 5 };
	struct listener first = counter(&early), second = counter(&late);
	AUTO_FREE char *text =
		build_with((struct listener *[]){ &first, &second }, 2, BUILD_FOR_LISTENERS);

	(void)state;
	assert_int_equal(early.rounds, 2);
	assert_int_equal(late.rounds, 5);
	assert_int_equal(occurrences(text, "\"fn\":\"decide\""), 5);
}

static void any_other_replay_goes_on(void **state)
{
	struct tally tally = { .last_round = 1 }; /* so it leaves before it can add a key */
	struct listener listener = counter(&tally);
	AUTO_FREE char *text = build_with((struct listener *[]){ &listener }, 1, 0);
	AUTO_FREE char *bare = build_with(NULL, 0, 0);

	(void)state;
	assert_int_equal(tally.rounds, 1);
	assert_string_equal(text, bare);
}

static void overfill(struct listener *listener, const struct open_call *call)
{
	if (!is_named(listener, call, "rare"))
		return;

	AUTO_FREE char *half = xasprintf(",\"half\":\"%*s\"", STORE_VALUES_MAX / 2, "");

	assert_true(listener_annotate(listener, half));
	assert_false(listener_annotate(listener, half));
}

static void keys_that_do_not_fit_are_refused_whole(void **state)
{
	struct listener listener = { .close = overfill };
	AUTO_FREE char *text = build_with((struct listener *[]){ &listener }, 1, 0);

	(void)state;
	assert_int_equal(occurrences(text, "\"half\":"), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_adds_to_one_tree),
		cmocka_unit_test(one_that_only_listens_changes_nothing),
		cmocka_unit_test(a_replay_for_listeners_ends_when_the_last_leaves),
		cmocka_unit_test(any_other_replay_goes_on),
		cmocka_unit_test(keys_that_do_not_fit_are_refused_whole),
	};

	return cmocka_run_group_tests(tests, record_run, remove_run);
}

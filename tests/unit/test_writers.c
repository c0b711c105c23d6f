/* The exact text of trees and of statistics. */
#include "common/base/macros.h"
#include "common/base/output.h"
#include "replayer/calls/shorten.h"
#include "replayer/calls/visit.h"
#include "replayer/formats/write_tree.h"
#include "replayer/select/select.h"

#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

struct bench {
	struct tree tree;
	struct child_stack stack;
};

static void bench_init(struct bench *bench, size_t budget)
{
	*bench = (struct bench){ .tree.functions = functions_create() };
	bench->tree.store = store_create(budget);
}

static void bench_deinit(struct bench *bench)
{
	store_destroy(bench->tree.store);
	functions_destroy(bench->tree.functions);
	tree_deinit(&bench->tree);
	vec_free(&bench->stack);
}

/* Ends a call whose children start at `base`, among siblings that start at `outer`. */
static void finish(struct bench *bench, size_t outer, size_t base, struct function function,
		   struct call call)
{
	call.function = functions_intern(bench->tree.functions, &function);

	node_id node = store_close(bench->tree.store, &bench->stack, base, &call);

	store_append(bench->tree.store, &bench->stack, outer, node, 1);
}

static void finish_thread(struct bench *bench)
{
	struct tree_thread thread = { .id = xstrdup("1"), .started = xstrdup("exec") };

	thread.calls = store_close_list(bench->tree.store, &bench->stack, 0);
	vec_push(&thread.command, xstrdup("./prog"));
	vec_push(&bench->tree.threads, thread);
}

static char *contents(int fd)
{
	size_t size = (size_t)lseek(fd, 0, SEEK_END);
	char *text = xcalloc(1, size + 1);

	assert_int_equal(pread(fd, text, size, 0), size);
	return text;
}

static char *tree_text(const struct tree *tree)
{
	AUTO_CLOSE int fd = memfd_create("tree", 0);

	assert_int_equal(tree_write_json(tree, fd), 0);
	return contents(fd);
}

static void text_shows_values(void **state)
{
	struct bench bench;
	struct call_detail detail = { .values = ",\"args\":[1],\"ret\":2" };
	AUTO_CLOSE int fd = memfd_create("tree", 0);

	(void)state;
	bench_init(&bench, MIB(1));
	finish(&bench, 0, 0, (struct function){ "next", .in = "prog" },
	       (struct call){ .detail = &detail });
	finish_thread(&bench);
	assert_int_equal(tree_write_text(&bench.tree, fd), 0);

	AUTO_FREE char *text = contents(fd);

	assert_string_equal(text, "thread 1 (exec): ./prog\n  next(1) = 2  (prog)\n");
	bench_deinit(&bench);
}

static void a_tree_is_one_call_a_line(void **state)
{
	struct bench bench;
	struct call_detail failed = { .path = "in\"\n.txt", .has_ret = true, .ret = -ENOENT };
	struct call_detail cut = { .omitted = 7, .has_data = true, .data = 0xab };

	(void)state;
	bench_init(&bench, MIB(1));
	finish(&bench, 0, 0, (struct function){ "openat", .kind = KIND_SYSCALL },
	       (struct call){ .detail = &failed });
	finish(&bench, 0, 0, (struct function){ "fopen", .in = "libc.so.6" }, (struct call){ 0 });
	for (int i = 0; i < 3; i++)
		finish(&bench, 0, bench.stack.count,
		       (struct function){ "retry", "prog", "a/prog.c:12", KIND_NATIVE, NULL },
		       (struct call){ .tail = true, .end = END_UNWOUND, .detail = &cut });
	store_append(bench.tree.store, &bench.stack, 2, store_promise(bench.tree.store), 1);
	finish(&bench, 0, 2,
	       (struct function){ .name = "outer_space::inner_space::Class::function" },
	       (struct call){ 0 });
	finish(&bench, 0, 0, (struct function){ "main", .in = "prog" },
	       (struct call){ .end = END_OPEN, .inherited = true });
	finish_thread(&bench);
	vec_push(&bench.tree.command, xstrdup("./prog"));
	vec_push(&bench.tree.command, xstrdup("\xff"));
	vec_push(&bench.tree.modules,
		 (struct tree_module){ xstrdup("prog"), xstrdup("/prog"), xstrdup("9f"),
				       xstrdup("dwarf"), true });
	bench.tree.exit = (struct program_exit){ EXIT_STATUS, 1 };
	bench.tree.complete = true;

	AUTO_FREE char *text = tree_text(&bench.tree);

	assert_string_equal(
		text,
		"{\"calltrace\":1,\n\"command\":[\"./prog\",\"\xef\xbf\xbd\"],\n\"threads\":[\n"
		"{\"thread\":\"1\",\"started\":\"exec\",\"command\":[\"./prog\"],\"calls\":[\n"
		"{\"fn\":\"main\",\"in\":\"prog\",\"end\":\"open\",\"inherited\":true,\"calls\":[\n"
		"{\"fn\":\"fopen\",\"in\":\"libc.so.6\",\"calls\":[\n"
		"{\"fn\":\"openat\",\"kind\":\"syscall\",\"path\":\"in\\\"\\n.txt\",\"ret\":-2,"
		"\"error\":\"ENOENT\"}]},\n"
		"{\"fn\":\"retry\",\"in\":\"prog\",\"src\":\"a/prog.c:12\",\"repeat\":3,"
		"\"tail\":true,\"end\":\"unwound\",\"omitted\":7,\"data\":\"00000000000000ab\"},\n"
		"{\"fn\":\"…::inner_space::Class::function\","
		"\"sym\":\"outer_space::inner_space::Class::function\"}]}]}],\n"
		"\"modules\":[{\"name\":\"prog\",\"path\":\"/prog\",\"hash\":\"9f\","
		"\"names\":\"dwarf\",\"main\":true}],\n"
		"\"select\":{},\n\"folded\":[],\n\"exit\":{\"status\":1},\n\"complete\":true}\n");
	bench_deinit(&bench);
}

/* Chains of many lengths, which come back both sooner and later than the writer can remember.
 * Prints to `wanted` what the writer must give. */
static void add_chains(struct bench *bench, FILE *wanted)
{
	uint64_t random = 1;

	for (int i = 0; i < 3000; i++) {
		random = random * 6364136223846793005U + 1442695040888963407U;

		unsigned depth = i % 1000 == 999 ? 250000 : (unsigned)(random >> 56);
		size_t base = bench->stack.count;
		const char *name = i % 2 ? "odd" : "even";

		fputs(i ? ",\n" : "\n", wanted);
		for (unsigned level = 0; level <= depth; level++) {
			finish(bench, level == depth ? 0 : base, base,
			       (struct function){ .name = name }, (struct call){ 0 });
			fprintf(wanted, "{\"fn\":\"%s\"%s", name,
				level == depth ? "}" : ",\"calls\":[\n");
		}
		while (depth--)
			fputs("]}", wanted);
	}
	fputs("]}],\n", wanted);
}

static void deep_and_large_trees_do_not_depend_on_the_budget(void **state)
{
	const size_t budgets[] = { KIB(400), MIB(64) };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(budgets); i++) {
		struct bench bench;
		AUTO_FREE char *wanted = NULL;
		size_t size;
		FILE *file = open_memstream(&wanted, &size);

		bench_init(&bench, budgets[i]);
		add_chains(&bench, file);
		finish_thread(&bench);
		assert_int_equal(fclose(file), 0);
		assert_true(size > 3 * OUTPUT_RING);

		AUTO_FREE char *text = tree_text(&bench.tree);

		assert_int_equal(strncmp(strstr(text, "\n{\"fn\""), wanted, size), 0);
		bench_deinit(&bench);
	}
}

/* Each is called as often as the others, and some are namesakes. */
static const struct function tied[] = {
	{ "f", "m", "a.c:1", KIND_NATIVE, NULL }, { "f", "m", "b.c:1", KIND_NATIVE, NULL },
	{ "f", "n", "a.c:1", KIND_NATIVE, NULL }, { "f", "m", NULL, KIND_PYTHON, NULL },
	{ "g", "m", NULL, KIND_NATIVE, NULL },	  { "g", NULL, NULL, KIND_SYSCALL, NULL },
	{ "h", "m", "a.c:2", KIND_NATIVE, NULL },
};

/* The calls of one thread of three, which starts with a function of its own. */
static node_id tied_calls(struct bench *bench, size_t thread)
{
	for (size_t i = thread; i < thread + 30 * COUNT_OF(tied); i++) {
		size_t base = bench->stack.count;

		for (size_t level = 1; level <= 3; level++)
			finish(bench, level == 3 ? 0 : base, base, tied[i * level % COUNT_OF(tied)],
			       (struct call){ 0 });
	}
	return store_close_list(bench->tree.store, &bench->stack, 0);
}

/* Every format and both statistics, of a tree whose threads are built from `first` on. */
static char *all_outputs(size_t first, uint64_t max_nodes)
{
	int (*const writers[])(const struct tree *, int) = { tree_write_json, tree_write_jsonl,
							     tree_write_text, tree_write_folded,
							     tree_write_perfetto };
	AUTO_CLOSE int fd = memfd_create("outputs", 0);
	struct bench bench;
	struct tree *tree = &bench.tree;

	bench_init(&bench, MIB(1));
	for (size_t i = 0; i < 3; i++)
		finish_thread(&bench);
	for (size_t i = first; i < first + 3; i++)
		tree->threads.items[i % 3].calls = tied_calls(&bench, i % 3);
	tree_cut(tree, 0, max_nodes);
	for (size_t i = 0; i < COUNT_OF(writers); i++)
		assert_int_equal(writers[i](tree, fd), 0);

	AUTO_FREE uint64_t *counts = tree_count_calls(tree);

	assert_int_equal(stats_write(tree->functions, counts, false, fd), 0);
	assert_int_equal(stats_write(tree->functions, counts, true, fd), 0);
	bench_deinit(&bench);
	return contents(fd);
}

static void no_output_depends_on_the_order_of_ids(void **state)
{
	static const uint64_t limits[] = { 0, 10, 100, 1000 };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(limits); i++) {
		AUTO_FREE char *wanted = all_outputs(0, limits[i]);

		for (size_t first = 1; first < 3; first++) {
			AUTO_FREE char *text = all_outputs(first, limits[i]);

			assert_string_equal(text, wanted);
		}
	}
}

static void a_closed_pipe_is_returned(void **state)
{
	struct bench bench;
	int ends[2];

	(void)state;
	bench_init(&bench, MIB(1));
	assert_true(signal(SIGPIPE, SIG_IGN) != SIG_ERR);
	assert_int_equal(pipe(ends), 0);
	close(ends[0]);
	assert_int_equal(tree_write_json(&bench.tree, ends[1]), -EPIPE);
	assert_int_equal(stats_write(bench.tree.functions, NULL, false, ends[1]), -EPIPE);
	close(ends[1]);
	bench_deinit(&bench);
}

static char *stats_text(bool json)
{
	const struct function all[] = {
		{ "f", "m", "a.c:1", KIND_NATIVE, NULL },
		{ "read", NULL, NULL, KIND_SYSCALL, NULL },
		{ "f", "m", "b.c:1", KIND_NATIVE, NULL },
		{ "never", NULL, NULL, KIND_NATIVE, NULL },
		{ "\033", "p", "p:1", KIND_PYTHON, NULL },
	};
	const uint64_t counts[] = { 0, 3, 2, 3, 0, 2 };
	struct function_table *table = functions_create();
	AUTO_CLOSE int fd = memfd_create("stats", 0);

	for (size_t i = 0; i < COUNT_OF(all); i++)
		functions_intern(table, &all[i]);
	assert_int_equal(stats_write(table, counts, json, fd), 0);
	functions_destroy(table);
	return contents(fd);
}

static void stats_merge_namesakes_and_sort(void **state)
{
	AUTO_FREE char *json = stats_text(true);
	AUTO_FREE char *text = stats_text(false);

	(void)state;
	assert_string_equal(json, "{\"calls\":10,\"functions\":[\n"
				  "{\"fn\":\"f\",\"in\":\"m\",\"calls\":6},\n"
				  "{\"fn\":\"\\u001b\",\"kind\":\"python\",\"in\":\"p\","
				  "\"src\":\"p:1\",\"calls\":2},\n"
				  "{\"fn\":\"read\",\"kind\":\"syscall\",\"calls\":2}]}\n");
	assert_string_equal(text, "calls   share  function\n"
				  "    6   60.0%  f  (m)\n"
				  "    2   20.0%  \\x1b  (python, p)\n"
				  "    2   20.0%  read  (syscall)\n"
				  "   10  in all, to 3 functions\n");
}

static void long_names_keep_what_tells_them_apart(void **state)
{
	static const char *const cases[][2] = {
		{ "std::map<int, long>::exactly_39_bytes_x",
		  "std::map<int, long>::exactly_39_bytes_x" },
		{ "std::vector<int, std::allocator<int> >::push_back",
		  "std::vector<…>::push_back" },
		{ "std::operator<< <std::char_traits<char> >", "std::operator<< <…>" },
		{ "boost::shared_ptr<some::Thing>::operator->",
		  "boost::shared_ptr<…>::operator->" },
		{ "<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop",
		  "…::ops::drop::Drop>::drop" },
		{ "_make_iterencode.<locals>._iterencode_dict", "….<locals>._iterencode_dict" },
		{ "_multiarray_umath.cpython-311-x86_64-linux-gnu.so+0x4a30",
		  "_multiarray_umath.…inux-gnu.so+0x4a30" },
		{ "aéééééééééééééééééééééééééééééa", "aéééééééé…ééééééééa" },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct shortened name = shorten_name(cases[i][0]);

		assert_string_equal(name.text, cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_tree_is_one_call_a_line),
		cmocka_unit_test(deep_and_large_trees_do_not_depend_on_the_budget),
		cmocka_unit_test(no_output_depends_on_the_order_of_ids),
		cmocka_unit_test(text_shows_values),
		cmocka_unit_test(a_closed_pipe_is_returned),
		cmocka_unit_test(stats_merge_namesakes_and_sort),
		cmocka_unit_test(long_names_keep_what_tells_them_apart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

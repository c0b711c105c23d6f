/* The node store gives back what it was given, whatever its memory budget. */
#include "common/base/macros.h"
#include "replayer/calls/spool.h"
#include "replayer/calls/store.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

enum {
	TINY = 1,
	ROOMY = MIB(16)
};

static node_id leaf(struct node_store *store, function_id function)
{
	return store_close(store, &(struct child_stack){ 0 }, 0,
			   &(struct call){ .function = function });
}

static node_id detailed(struct node_store *store, struct call_detail detail)
{
	return store_close(store, &(struct child_stack){ 0 }, 0,
			   &(struct call){ .function = 1, .detail = &detail });
}

static node_id numbered(struct node_store *store, int64_t number)
{
	return detailed(store, (struct call_detail){ .has_ret = true, .ret = number });
}

static node_id parent_of(struct node_store *store, node_id child, uint64_t repeat)
{
	struct child_stack stack = { 0 };

	store_append(store, &stack, 0, child, repeat);

	node_id node = store_close(store, &stack, 0, &(struct call){ .function = 2 });

	vec_free(&stack);
	return node;
}

static void equal_neighbours_become_a_repeat(void **state)
{
	struct node_store *store = store_create(ROOMY);
	struct child_stack stack = { 0 };

	(void)state;
	store_append(store, &stack, 0, leaf(store, 1), 1);
	store_append(store, &stack, 0, leaf(store, 1), 4);
	store_append(store, &stack, 1, leaf(store, 1), 1);
	assert_int_equal(stack.count, 2);
	assert_int_equal(stack.items[0].repeat, 5);
	assert_int_equal(stack.items[1].repeat, 1);
	assert_int_equal(
		store_weight(store, parent_of(store, parent_of(store, leaf(store, 1), 3), 5)),
		1 + 5 * (1 + 3));
	vec_free(&stack);
	store_destroy(store);
}

static void every_field_tells_nodes_apart(void **state)
{
	struct node_store *store = store_create(ROOMY);
	struct child_stack none = { 0 };
	node_id nodes[] = {
		leaf(store, 1),
		leaf(store, 2),
		store_close(store, &none, 0, &(struct call){ .function = 1, .tail = true }),
		store_close(store, &none, 0, &(struct call){ .function = 1, .inherited = true }),
		store_close(store, &none, 0, &(struct call){ .function = 1, .end = END_OPEN }),
		store_close(store, &none, 0, &(struct call){ .function = 1, .end = END_UNWOUND }),
		numbered(store, 0),
		numbered(store, 1),
		detailed(store, (struct call_detail){ .has_data = true }),
		detailed(store, (struct call_detail){ .has_data = true, .data = 1 }),
		detailed(store, (struct call_detail){ .omitted = 1 }),
		detailed(store, (struct call_detail){ .path = "" }),
		detailed(store, (struct call_detail){ .path = "a" }),
		parent_of(store, leaf(store, 1), 1),
		parent_of(store, leaf(store, 1), 2),
		parent_of(store, store_promise(store), 1),
		parent_of(store, store_promise(store), 1),
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(nodes); i++)
		for (size_t j = 0; j < COUNT_OF(nodes); j++)
			assert_int_equal(store_equal(store, nodes[i], nodes[j]), i == j);
	assert_true(store_equal(store, nodes[0], detailed(store, (struct call_detail){ 0 })));
	store_destroy(store);
}

static void a_forgotten_node_is_still_equal(void **state)
{
	struct node_store *store = store_create(TINY);
	struct child_stack stack = { 0 };
	node_id first = parent_of(store, numbered(store, 0), 1);

	(void)state;
	for (int i = 1; i < 5000; i++)
		numbered(store, i);

	node_id again = parent_of(store, numbered(store, 0), 1);

	assert_int_not_equal(first, again);
	store_append(store, &stack, 0, first, 1);
	store_append(store, &stack, 0, again, 1);
	assert_int_equal(stack.count, 1);
	assert_int_equal(stack.items[0].repeat, 2);
	vec_free(&stack);
	store_destroy(store);
}

static void a_wide_call_keeps_the_stack_short(void **state)
{
	const int width = 300000;
	struct node_store *store = store_create(KIB(200));
	struct child_stack stack = { 0 };
	struct store_walk walk = { 0 };
	struct child child;

	(void)state;
	for (int i = 0; i < 2 * width; i++) {
		store_append(store, &stack, 0, numbered(store, i / 2), 1);
		assert_in_range(stack.count, 1, 256);
	}

	node_id list = store_close_list(store, &stack, 0);

	assert_int_equal(store_weight(store, list), 2 * width);
	store_walk_enter(&walk, list);
	for (int i = 0; i < width; i++) {
		assert_true(store_walk_next(store, &walk, &child));
		assert_int_equal(child.repeat, 2);
		assert_int_equal(store_call(store, child.node).detail->ret, i);
	}
	assert_false(store_walk_next(store, &walk, &child));
	assert_int_equal(walk.count, 0);
	vec_free(&walk);
	vec_free(&stack);
	store_destroy(store);
}

static void promises_read_as_their_lists(void **state)
{
	struct node_store *store = store_create(ROOMY);
	struct child_stack stack = { 0 };
	struct store_walk walk = { 0 };
	node_id promise = store_promise(store);
	const function_id wanted[] = { 1, 2, 3, 2, 3, 4 };
	struct child child;

	(void)state;
	store_append(store, &stack, 0, leaf(store, 1), 1);
	store_append(store, &stack, 0, promise, 2);
	store_append(store, &stack, 0, store_promise(store), 1);
	store_append(store, &stack, 0, leaf(store, 4), 1);
	store_walk_enter(&walk, store_close_list(store, &stack, 0));
	store_append(store, &stack, 0, leaf(store, 2), 1);
	store_append(store, &stack, 0, leaf(store, 3), 1);
	store_fulfil(store, promise, store_close_list(store, &stack, 0));
	for (size_t i = 0; i < COUNT_OF(wanted); i++) {
		assert_true(store_walk_next(store, &walk, &child));
		assert_int_equal(store_call(store, child.node).function, wanted[i]);
	}
	assert_false(store_walk_next(store, &walk, &child));
	vec_free(&walk);
	vec_free(&stack);
	store_destroy(store);
}

static void paths_are_kept_as_utf8_and_cut_between_characters(void **state)
{
	struct node_store *store = store_create(TINY);
	static char path[2 * STORE_PATH_MAX];
	node_id node = detailed(store, (struct call_detail){ .path = "a\xff" });

	(void)state;
	assert_string_equal(store_call(store, node).detail->path, "a\xef\xbf\xbd");
	memset(path, 0xff, sizeof path - 1);
	node = detailed(store, (struct call_detail){ .path = path });
	assert_int_equal(strlen(store_call(store, node).detail->path), STORE_PATH_MAX / 3 * 3);
	store_destroy(store);
}

static void functions_are_told_apart_by_all_four_fields(void **state)
{
	struct function_table *table = functions_create();
	const struct function all[] = {
		{ "f", NULL, NULL, KIND_NATIVE, NULL },	 { "f", "", NULL, KIND_NATIVE, NULL },
		{ "f", NULL, "", KIND_NATIVE, NULL },	 { "f", NULL, NULL, KIND_SYSCALL, NULL },
		{ "\xff", "m", "s", KIND_NATIVE, NULL },
	};

	(void)state;
	for (size_t i = 0; i < 2 * COUNT_OF(all); i++)
		assert_int_equal(functions_intern(table, &all[i % COUNT_OF(all)]),
				 i % COUNT_OF(all) + 1);
	assert_string_equal(functions_get(table, COUNT_OF(all))->name, "\xef\xbf\xbd");
	assert_int_equal(functions_limit(table), COUNT_OF(all) + 1);
	functions_destroy(table);
}

static void equal_nodes_are_shared_while_the_table_grows(void **state)
{
	enum {
		NODES = 20000
	};
	struct node_store *store = store_create(ROOMY);
	AUTO_FREE node_id *first = xcalloc(NODES, sizeof *first);
	size_t shared = 0;

	(void)state;
	for (function_id i = 0; i < NODES; i++)
		first[i] = parent_of(store, leaf(store, i + 1), 1);
	for (function_id i = NODES; i-- > 0;) {
		node_id again = parent_of(store, leaf(store, i + 1), 1);

		assert_true(store_equal(store, again, first[i]));
		shared += again == first[i];
	}
	assert_in_range(shared, NODES - NODES / 100, NODES);
	store_destroy(store);
}

/* The stack rises and falls across blocks, in a window that holds only two. */
static void check_stack(size_t words)
{
	static const size_t heights[] = { 9000, 4095, 4097, 4096, 20000, 1, 13000, 8191, 8200, 0 };
	AUTO_FREE uint64_t *record = xcalloc(words, sizeof *record);
	VEC(uint64_t) wanted = { 0 };
	struct spool spool;
	uint64_t serial = 0;

	spool_init(&spool, 2 * SPOOL_BLOCK);
	for (size_t i = 0; i < COUNT_OF(heights); i++) {
		while (wanted.count < heights[i]) {
			record[0] = record[words - 1] = ++serial;
			spool_push(&spool, record, words * sizeof *record);
			vec_push(&wanted, serial);
		}
		for (; wanted.count > heights[i]; wanted.count--) {
			spool_pop(&spool, record, words * sizeof *record);
			assert_int_equal(record[0], *vec_last(&wanted));
			assert_int_equal(record[words - 1], *vec_last(&wanted));
		}
	}
	spool_deinit(&spool);
	vec_free(&wanted);
}

static void a_spool_serves_as_a_stack(void **state)
{
	(void)state;
	check_stack(1);
	check_stack(3);
	check_stack(47);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(equal_neighbours_become_a_repeat),
		cmocka_unit_test(every_field_tells_nodes_apart),
		cmocka_unit_test(a_forgotten_node_is_still_equal),
		cmocka_unit_test(equal_nodes_are_shared_while_the_table_grows),
		cmocka_unit_test(a_spool_serves_as_a_stack),
		cmocka_unit_test(a_wide_call_keeps_the_stack_short),
		cmocka_unit_test(promises_read_as_their_lists),
		cmocka_unit_test(paths_are_kept_as_utf8_and_cut_between_characters),
		cmocka_unit_test(functions_are_told_apart_by_all_four_fields),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

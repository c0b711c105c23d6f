/* Finds asyncio's tasks where asyncio.all_tasks would, and reads what each waits for. */
#include "replayer/state/python/values.h"
#include "replayer/state/suspended/coroutines.h"
#include "replayer/state/suspended/python_modules.h"

enum {
	STATE_REACH = 2 << 10, /* of a thread state */
	STATES_MAX = 1 << 16,
	CHILDREN_NAMED = 3,
	CHILDREN_MAX = 1 << 12,
};

/* What a task of the C module has after the members of a future, in words. From 3.13, a word of
 * flags comes first. */
enum task_member {
	TASK_WAITER,
	TASK_COROUTINE,
	TASK_NAME,
	TASK_LINKS = 4, /* from 3.14 */
};

/* The same in a task that is written in Python. */
static const char *const attributes[] = {
	[TASK_WAITER] = "_fut_waiter", [TASK_COROUTINE] = "_coro", [TASK_NAME] = "_name"
};

/* The weak sets of tasks. From 3.14 they have only those that are written in Python. */
static const char *const registries[] = { "_all_tasks", "_scheduled_tasks" };

struct search {
	const struct python_process *python;
	uint64_t members_at; /* in a task of the C module; 0 if there is no such module */
	size_t frames_left;
	struct map seen;
	suspended_stacks *found;
};

static uint64_t word_at(const struct search *search, uint64_t address)
{
	return python_read_word(&search->python->reader, address);
}

static bool is_task(const struct search *search, uint64_t object)
{
	return python_object_is_a(search->python, object, "Task");
}

/* 0 for None too. */
static uint64_t member_of(const struct search *search, uint64_t task, enum task_member member)
{
	const bool is_in_c =
		search->members_at &&
		!python_object_attribute(search->python, task, attributes[TASK_COROUTINE], NULL);
	const uint64_t object =
		is_in_c ? word_at(search,
				  task + search->members_at + (uint64_t)member * PYTHON_WORD)
			: python_object_attribute(search->python, task, attributes[member], NULL);

	return python_object_is_a(search->python, object, "NoneType") ? 0 : object;
}

/* From 3.12 a task that was given no name keeps only its number. */
static char *name_of(const struct search *search, uint64_t task)
{
	const uint64_t name = member_of(search, task, TASK_NAME);

	if (python_object_is_a(search->python, name, "str"))
		return python_process_text(search->python, name);

	AUTO_FREE char *number = python_value_repr(search->python, name);

	return xasprintf("Task-%s", number);
}

static bool is_suspended(const struct search *search, uint64_t task)
{
	struct python_stack stack = { 0 };
	const enum coroutine_state state = coroutine_frames(
		search->python, member_of(search, task, TASK_COROUTINE), 1, &stack);

	vec_free(&stack.frames);
	return state == COROUTINE_SUSPENDED;
}

/* Names the unfinished tasks of asyncio.gather. NULL if there are none. */
static char *describe_children(const struct search *search, uint64_t list)
{
	struct python_items children = python_object_items(search->python, list, CHILDREN_MAX);
	AUTO_FREE char *names = xstrdup("");
	size_t count = 0;

	vec_each(child, &children) {
		if (!is_task(search, child->object) || !is_suspended(search, child->object) ||
		    ++count > CHILDREN_NAMED)
			continue;

		AUTO_FREE char *before = names;
		AUTO_FREE char *name = name_of(search, child->object);

		names = xasprintf("%s%s%s", before, count > 1 ? ", " : "", name);
	}

	const bool has_more = count > CHILDREN_NAMED || children.is_cut;

	vec_free(&children);
	return count ? xasprintf("task%s %s%s", count > 1 ? "s" : "", names, has_more ? ", …" : "")
		     : NULL;
}

static char *describe_waiter(const struct search *search, uint64_t waiter)
{
	if (!waiter)
		return xstrdup("its turn");
	if (is_task(search, waiter)) {
		AUTO_FREE char *name = name_of(search, waiter);

		return xasprintf("task %s", name);
	}

	char *children = describe_children(
		search, python_object_attribute(search->python, waiter, "_children", NULL));

	return children ? children : xstrdup("a future");
}

/* Of a foreign coroutine, only a waiter shows that it is suspended. */
static void add_task(struct search *search, uint64_t task)
{
	if (map_get(&search->seen, task) || !is_task(search, task))
		return;
	map_set(&search->seen, task, true);

	struct suspended_stack stack = { 0 };
	const uint64_t waiter = member_of(search, task, TASK_WAITER);
	const enum coroutine_state state =
		coroutine_frames(search->python, member_of(search, task, TASK_COROUTINE),
				 search->frames_left, &stack.stack.python);

	if (state == COROUTINE_NOT_SUSPENDED || (state == COROUTINE_FOREIGN && !waiter))
		return;
	search->frames_left -= stack.stack.python.frames.count;
	stack.id = name_of(search, task);
	stack.waits_for = describe_waiter(search, waiter);
	vec_push(search->found, stack);
}

static void add_registered(struct search *search, uint64_t registry)
{
	struct python_items references = python_object_items(
		search->python, python_object_attribute(search->python, registry, "data", NULL),
		SUSPENDED_MAX);

	vec_each(reference, &references)
		add_task(search, python_referent(search->python, reference->object));
	vec_free(&references);
}

/* From 3.14 each thread state heads a ring of tasks. Its place is not fixed, but the first task
 * leads back to it. */
static void add_linked(struct search *search, uint64_t state)
{
	const uint64_t links_at = search->members_at + (uint64_t)TASK_LINKS * PYTHON_WORD;

	for (uint64_t head = state; head < state + STATE_REACH; head += PYTHON_WORD) {
		uint64_t before = head;

		for (uint64_t links = word_at(search, head);
		     links != head && word_at(search, links + PYTHON_WORD) == before &&
		     is_task(search, links - links_at) &&
		     !map_get(&search->seen, links - links_at) &&
		     search->seen.count < SUSPENDED_MAX;
		     before = links, links = word_at(search, links))
			add_task(search, links - links_at);
	}
}

static void add_of_each_state(struct search *search, uint64_t state)
{
	for (size_t i = 0; i < STATES_MAX && word_at(search, state); i++)
		state = word_at(search, state);
	for (size_t i = 0; i < STATES_MAX && state; i++) {
		add_linked(search, state);
		state = word_at(search, state + PYTHON_STATE_NEXT_AT);
	}
}

static void add_of_interpreter(struct search *search, const struct python_imports *imports)
{
	const struct python_process *python = search->python;
	const uint64_t future = python_imported(python, imports, "_asyncio", "Future");

	search->members_at =
		future ? python_type_field(&python->reader, future, TYPE_BASIC_SIZE) : 0;
	if (future && python->reader.layout->minor >= 13)
		search->members_at += PYTHON_WORD;
	for (size_t i = 0; i < COUNT_OF(registries); i++)
		add_registered(search,
			       python_imported(python, imports, "asyncio.tasks", registries[i]));
	if (future && python->reader.layout->minor >= 14)
		add_of_each_state(search, imports->state);
}

void suspended_tasks(struct stack_reader *reader, const struct in_use *in_use,
		     suspended_stacks *found)
{
	struct search search = { &reader->python, .frames_left = SUSPENDED_FRAMES_MAX,
				 .found = found };
	python_imports_list interpreters = python_imports_find(&reader->python, in_use);

	vec_each(imports, &interpreters)
		add_of_interpreter(&search, imports);
	vec_free(&interpreters);
	map_deinit(&search.seen);
}

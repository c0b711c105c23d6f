/* Writes a tree as folded stacks for flame graphs: each distinct stack, and its count of calls. */
#include "common/base/diag.h"
#include "common/base/map.h"
#include "common/base/text.h"
#include "replayer/calls/visit.h"
#include "replayer/formats/write_tree.h"

struct stack {
	uint32_t parent;
	function_id function;
	uint64_t calls;
};

struct folder {
	VEC(struct stack) stacks; /* the first is the empty one */
	struct map by_parent;	  /* a parent and a function give a stack's index */
	const struct function_table *functions;
	struct function_table *by_name; /* stacks hold names alone, so namesakes are one */
	struct map name_of;		/* from an id in `functions` to one in `by_name` */
	struct labels names;
	VEC(function_id) path;
};

/* A semicolon would split the name in two. */
static char *make_name(const struct function *function)
{
	char *name = text_escaped(function->name);

	for (char *at = strchr(name, ';'); at; at = strchr(at, ';'))
		*at = ',';
	return name;
}

static function_id name_of(struct folder *folder, function_id function)
{
	if (!map_get(&folder->name_of, function)) {
		struct function name = { .name = functions_get(folder->functions, function)->name };

		map_set(&folder->name_of, function, functions_intern(folder->by_name, &name));
	}
	return (function_id)map_get(&folder->name_of, function);
}

static void add_call(void *context, struct visit *visit)
{
	struct folder *folder = context;
	function_id name = name_of(folder, visit->call.function);
	uint64_t key = visit->parent_mark << 32 | name;
	uint64_t calls = count_add(!visit->call.inherited, call_omitted(&visit->call));

	visit->mark = map_get(&folder->by_parent, key);
	if (!visit->mark) {
		visit->mark = folder->stacks.count;
		ENSURE(visit->mark <= UINT32_MAX);
		map_set(&folder->by_parent, key, visit->mark);
		vec_push(&folder->stacks, (struct stack){ .parent = (uint32_t)visit->parent_mark,
							  .function = name });
	}

	struct stack *stack = &folder->stacks.items[visit->mark];

	stack->calls = count_add(stack->calls, count_times(calls, visit->times));
}

static void write_stack(struct folder *folder, struct output *out, const struct stack *stack)
{
	for (const struct stack *at = stack; at->function; at = &folder->stacks.items[at->parent])
		vec_push(&folder->path, at->function);
	while (folder->path.count) {
		output_text(out,
			    labels_get(&folder->names, folder->path.items[--folder->path.count]));
		output_text(out, folder->path.count ? ";" : " ");
	}
	output_number(out, stack->calls);
	output_text(out, "\n");
}

int tree_write_folded(const struct tree *tree, int fd)
{
	struct folder folder = { .functions = tree->functions, .by_name = functions_create() };
	const struct visitor visitor = { .enter = add_call, .context = &folder };
	struct output out;

	vec_push(&folder.stacks, (struct stack){ 0 });
	vec_each(thread, &tree->threads)
		visit_calls(tree, thread->calls, &visitor);
	tree_output_init(&out, fd);
	labels_init(&folder.names, folder.by_name, make_name);
	vec_each(stack, &folder.stacks)
		if (stack->calls && !out.error)
			write_stack(&folder, &out, stack);
	labels_deinit(&folder.names);
	functions_destroy(folder.by_name);
	map_deinit(&folder.name_of);
	map_deinit(&folder.by_parent);
	vec_free(&folder.stacks);
	vec_free(&folder.path);
	return output_finish(&out);
}

/* Lists the functions of two binaries and pairs them: by their symbols, then by their names without
 * the compiler's suffixes, and those that have no name by their order and their opcodes. */
#include "replayer/cause/changes/code/native/binary.h"

#include "common/x86/decode.h"

#include <stdlib.h>

enum {
	/* Above this, it takes too long to read every function's DWARF. */
	INLINERS_SEARCHED_MAX = 20000,
	NAMESAKES_MAX = 64,
	PADDING_MAX = 15,
};

static struct machine_function *function_starting(const struct binary *binary, uint64_t start)
{
	const struct address_entry *entry = address_list_at(&binary->starts, start);

	return entry ? &binary->functions.items[entry->value] : NULL;
}

static bool is_whole(struct code_range range)
{
	return range.role == CODE_FUNCTION ||
	       (range.role == CODE_UNKNOWN && range.end - range.start > PADDING_MAX) ||
	       (range.role == CODE_FRAGMENT && range.owner == range.start);
}

static void list_functions(struct binary *binary)
{
	VEC(struct code_range) ranges = { 0 };

	vec_each(segment, &module_file(binary->module)->segments)
		for (uint64_t at = segment->p_vaddr;
		     segment->p_flags & PF_X && at - segment->p_vaddr < segment->p_filesz;) {
			struct code_range range = module_code_at(binary->module, at);

			if (range.end <= at)
				break;
			at = range.end;
			vec_push(&ranges, range);
		}
	vec_each(range, &ranges)
		if (is_whole(*range)) {
			address_list_add(&binary->starts, range->start, binary->functions.count);
			vec_push(&binary->functions,
				 (struct machine_function){ .code = { range->start, range->end } });
		}
	address_list_sort(&binary->starts);
	vec_each(range, &ranges) {
		struct machine_function *owner = function_starting(binary, range->owner);

		if (owner && !is_whole(*range))
			vec_push(&owner->fragments, (struct span){ range->start, range->end });
	}
	vec_free(&ranges);
}

static const struct sketch *sketch_of(const struct binary *binary,
				      struct machine_function *function)
{
	struct cursor code = elf_file_span(module_file(binary->module), function->code);
	uint64_t recent = 0;
	struct insn insn;

	if (function->sketch.size)
		return &function->sketch;
	while (code.left && insn_decode(code.at, code.left, &insn) == DECODE_OK) {
		recent = (recent << 16 | (uint64_t)insn.map << 8 | insn.opcode) & UINT32_MAX;
		sketch_add(&function->sketch, recent);
		cursor_take(&code, insn.length);
	}
	return &function->sketch;
}

static void make_twins(struct machine_function *one, struct machine_function *other)
{
	one->twin = other;
	other->twin = one;
}

typedef const char *naming(struct module *module, uint64_t start);

/* 0 if it has no symbol, or a twin already. */
static uint64_t name_key(const struct binary *binary, const struct machine_function *function,
			 naming *name_of)
{
	const char *name =
		function->twin || !module_linkage_name(binary->module, function->code.start)
			? NULL
			: name_of(binary->module, function->code.start);

	return name ? mix_text(0, name) | 1 : 0;
}

/* `next` links the indices, plus 1, of the twin binary's functions that have one name. */
static struct machine_function *best_namesake(struct binary *binary,
					      struct machine_function *function, size_t first,
					      const size_t *next)
{
	struct machine_function *best = NULL;
	unsigned best_score = 0, tried = 0;

	for (size_t i = first; i && tried++ < NAMESAKES_MAX; i = next[i]) {
		struct machine_function *other = &binary->twin->functions.items[i - 1];

		if (other->twin)
			continue;

		const unsigned score = next[first]
					       ? 1 + sketch_likeness(sketch_of(binary, function),
								     sketch_of(binary->twin, other))
					       : 1;

		if (score > best_score) {
			best = other;
			best_score = score;
		}
	}
	return best;
}

static void pair_by_name(struct binary *binary, naming *name_of)
{
	const struct binary *twin = binary->twin;
	AUTO_FREE size_t *next = xcalloc(twin->functions.count + 1, sizeof *next);
	struct map first = { 0 };

	for (size_t i = twin->functions.count; i; i--) {
		const uint64_t key = name_key(twin, &twin->functions.items[i - 1], name_of);

		next[i] = map_get(&first, key);
		map_set(&first, key, key ? i : 0);
	}
	vec_each(function, &binary->functions) {
		const uint64_t key = name_key(binary, function, name_of);
		size_t head = map_get(&first, key);

		while (head && twin->functions.items[head - 1].twin)
			head = next[head];
		map_set(&first, key, head);

		struct machine_function *found = best_namesake(binary, function, head, next);

		if (found)
			make_twins(function, found);
	}
	map_deinit(&first);
}

static struct match_list list_lone(struct binary *binary)
{
	struct match_list list = { xcalloc(binary->functions.count + 1, sizeof *list.items), 0 };

	vec_each(function, &binary->functions)
		if (!function->twin)
			list.items[list.count++] =
				(struct match_item){ .sketch = sketch_of(binary, function),
						     .number = function - binary->functions.items };
	return list;
}

static void pair_by_order(struct binary *in_a, struct binary *in_b)
{
	const struct match_list lists[SIDES] = { list_lone(in_a), list_lone(in_b) };

	match_lists(lists, 0);
	for (size_t i = 0; i < lists[SIDE_A].count; i++) {
		const struct match_item *a = &lists[SIDE_A].items[i];

		if (a->partner != NO_PARTNER)
			make_twins(&in_a->functions.items[a->number],
				   &in_b->functions.items[lists[SIDE_B].items[a->partner].number]);
	}
	free(lists[SIDE_A].items);
	free(lists[SIDE_B].items);
}

static void pair_functions(struct binary *binary)
{
	struct binary *in_a = binary->side == SIDE_A ? binary : binary->twin;

	if (binary->has_functions)
		return;
	binary->has_functions = binary->twin->has_functions = true;
	list_functions(binary);
	list_functions(binary->twin);
	pair_by_name(in_a, module_linkage_name);
	pair_by_name(in_a, module_name_at);
	if (!binary->has_names)
		pair_by_order(in_a, in_a->twin);
}

struct machine_function *binary_function_at(struct binary *binary, uint64_t address)
{
	pair_functions(binary);
	return function_starting(binary, module_code_at(binary->module, address).owner);
}

static bool is_any(void *context, const char *name)
{
	(void)context;
	return name != NULL;
}

static void index_inliners(struct binary *binary)
{
	inlined_list all = { 0 };

	binary->has_inlined = true;
	if (binary->has_lines && binary->functions.count <= INLINERS_SEARCHED_MAX)
		module_find_inlined(binary->module, is_any, NULL, &all);
	vec_each(inlined, &all)
		map_set_pointer(&binary->inliners, mix_text(0, (*inlined)->name),
				binary_function_at(binary, (*inlined)->function));
	vec_free(&all);
}

struct machine_function *binary_function_named(struct binary *binary, const char *name)
{
	const uint64_t key = mix_text(0, name);

	if (!binary->has_names)
		return NULL;
	if (!binary->by_name.count)
		vec_each(function, &binary->functions)
			map_set_pointer(
				&binary->by_name,
				mix_text(0, module_name_at(binary->module, function->code.start)),
				function);
	if (!map_get(&binary->by_name, key) && !binary->has_inlined)
		index_inliners(binary);
	return map_get_pointer(&binary->by_name, key) ?: map_get_pointer(&binary->inliners, key);
}

void binary_free_functions(struct binary *binary)
{
	vec_each(function, &binary->functions) {
		vec_each(body, &function->bodies) {
			outline_deinit(&(*body)->outline);
			free(*body);
		}
		vec_free(&function->bodies);
		vec_free(&function->fragments);
		vec_free(&function->lines);
		vec_free(&function->places);
	}
	vec_free(&binary->functions);
	vec_free(&binary->starts);
	map_deinit(&binary->by_name);
	map_deinit(&binary->inliners);
}

/* What the kernel put on a program's stack: arguments, variables and the auxiliary vector. */
#include "common/tracee/tracee.h"
#include "replayer/flow/inputs/private.h"

#include <elf.h>
#include <string.h>

enum {
	WORD = sizeof(uint64_t),
	POINTERS_MAX = 1 << 20,
};

/* A zero follows the bytes. */
struct stack_copy {
	const char *bytes;
	uint64_t address, size;
};

static uint64_t word_at(const struct stack_copy *copy, uint64_t address)
{
	const uint64_t at = address - copy->address;
	uint64_t word = 0;

	if (at < copy->size)
		memcpy(&word, copy->bytes + at, MIN(sizeof word, copy->size - at));
	return word;
}

/* Strings come in the order of their addresses. Returns the address after it, or 0. */
static uint64_t add_string(struct inputs *inputs, struct first_stack *stack,
			   const struct stack_copy *copy, uint64_t address, bool is_variable)
{
	if (address - copy->address >= copy->size || address < stack->strings_end)
		return 0;

	const char *text = inputs_intern(inputs, copy->bytes + (address - copy->address));
	const char *equals = strchrnul(text, '=');
	AUTO_FREE char *name = xasprintf("%.*s", (int)(equals - text), text);

	vec_push(&stack->strings, (struct stack_string){ address, strlen(text) + 1, text, 0 });
	if (is_variable)
		vec_push(
			&stack->start.variables,
			(struct input_variable){ inputs_intern(inputs, name), equals + !!*equals });
	else
		vec_push(&stack->start.arguments, text);
	return stack->strings_end = address + strlen(text) + 1;
}

static void parse_from_pointer(struct inputs *inputs, struct first_stack *stack,
			       const struct stack_copy *copy, uint64_t pointer)
{
	uint64_t at = pointer + WORD;

	if (pointer - copy->address >= copy->size)
		return;
	stack->bottom = stack->count_address = pointer;
	for (unsigned is_variable = 0; is_variable <= 1; is_variable++, at += WORD)
		for (; word_at(copy, at); at += WORD)
			if (!add_string(inputs, stack, copy, word_at(copy, at), is_variable))
				return;
	stack->start.has_variables = true;
	for (; word_at(copy, at) != AT_NULL; at += sizeof(Elf64_auxv_t))
		if (word_at(copy, at) == AT_RANDOM)
			stack->random_address = word_at(copy, at + WORD);
	for (size_t i = 0; i < INPUT_RANDOM_BYTES; i++)
		stack->start.random[i] = (uint8_t)word_at(copy, stack->random_address + i);
}

/* Where the string begins whose zero is just before `end`, which is not 0. */
static size_t string_before(const struct stack_copy *copy, size_t end)
{
	const char *zero = memrchr(copy->bytes, 0, end - 1);

	return zero ? (size_t)(zero - copy->bytes) + 1 : 0;
}

/* Where the command begins if it ends at `end`, or else 0. */
static size_t command_before(const struct stack_copy *copy, const struct census_image *image,
			     size_t end)
{
	for (size_t i = image->command.count; end && i--;) {
		end = string_before(copy, end);
		if (strcmp(copy->bytes + end, image->command.items[i]) != 0)
			return 0;
	}
	return end;
}

/* From the top come a word of zeros, the program's path, the variables and the arguments. */
static void parse_from_top(struct inputs *inputs, struct image_inputs *image,
			   const struct stack_copy *copy)
{
	struct first_stack *stack = &image->stack;

	if (copy->size <= WORD || !image->census->command.count)
		return;

	const size_t path = string_before(copy, copy->size - WORD);
	size_t end = path, start = 0;

	for (; end && !(start = command_before(copy, image->census, end));
	     end = string_before(copy, end))
		if (!strchr(copy->bytes + string_before(copy, end), '='))
			return;
	if (!start)
		return;
	stack->bottom = copy->address + start;
	stack->start.has_variables = true;
	for (uint64_t at = stack->bottom; at && at < copy->address + path;)
		at = add_string(inputs, stack, copy, at, at >= copy->address + end);
}

void first_stack_parse(struct inputs *inputs, struct image_inputs *image, const char *bytes,
		       size_t size, uint64_t top, uint64_t stack_pointer)
{
	const struct stack_copy copy = { bytes, top - size, size };
	struct first_stack *stack = &image->stack;

	stack->bottom = stack->top = top;
	if (stack_pointer)
		parse_from_pointer(inputs, stack, &copy, stack_pointer);
	else
		parse_from_top(inputs, image, &copy);
	if (!stack->strings.count)
		vec_each(word, &image->census->command)
			vec_push(&stack->start.arguments, *word);
}

typedef VEC(uint64_t) pointer_list;

static pointer_list read_pointers(struct tracee *tracee, uint64_t address)
{
	pointer_list pointers = { 0 };

	for (uint64_t pointer; pointers.count < POINTERS_MAX &&
			       tracee_read(tracee, GUEST(address), &pointer, WORD) && pointer;
	     address += WORD)
		vec_push(&pointers, pointer);
	return pointers;
}

static bool match_string(struct tracee *tracee, struct stack_string *string, uint64_t address)
{
	AUTO_FREE char *theirs = xmalloc(string->size);

	if (!tracee_read(tracee, GUEST(address), theirs, string->size) ||
	    memcmp(theirs, string->text, string->size) != 0)
		return false;
	string->earlier_address = address;
	return true;
}

/* For a script, the kernel replaces the first argument by its interpreter's and its own path. */
static void trace_back(const struct inputs *inputs, struct image_inputs *image)
{
	struct first_stack *stack = &image->stack;
	struct tracee *tracee = visit(inputs->visitor, image->birth);

	stack->was_traced_back = true;
	if (!tracee)
		return;

	pointer_list arguments = read_pointers(tracee, image->exec_args[1]);
	pointer_list variables = read_pointers(tracee, image->exec_args[2]);
	const size_t count = stack->start.arguments.count;
	const size_t added = count - MIN(count, arguments.count);

	for (size_t i = added; i < count; i++)
		match_string(tracee, &stack->strings.items[i],
			     added && i == added ? image->exec_args[0]
						 : arguments.items[i - added]);
	for (size_t i = 0; i < MIN(variables.count, stack->start.variables.count); i++)
		match_string(tracee, &stack->strings.items[count + i], variables.items[i]);
	vec_free(&arguments);
	vec_free(&variables);
}

/* Whether the source begins in a range. Shortens it so that all of it, or none, is in there. */
static bool clip(struct source *source, uint64_t address, uint64_t size)
{
	const uint64_t skip = source->address - address;

	if (source->address < address)
		source->size = MIN(source->size, address - source->address);
	else if (skip < size)
		source->size = MIN(source->size, size - skip);
	return source->address >= address && skip < size;
}

/* The first string that ends after an address, or the count. */
static size_t string_from(const struct first_stack *stack, uint64_t address)
{
	size_t low = 0, high = stack->strings.count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;
		const struct stack_string *string = &stack->strings.items[middle];

		if (string->address + string->size <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void explain_string(const struct inputs *inputs, struct image_inputs *image, size_t index,
			   struct source *source)
{
	const struct input_start *start = &image->stack.start;
	const struct stack_string *string = &image->stack.strings.items[index];
	const uint64_t skip = source->address - string->address;
	struct origin *origin = &source->origin;

	origin->kind = ORIGIN_ARGUMENT;
	origin->index = (uint32_t)index;
	origin->offset = skip;
	if (index >= start->arguments.count) {
		origin->index -= (uint32_t)start->arguments.count;

		const struct input_variable *variable = &start->variables.items[origin->index];
		const uint64_t name_size = (uint64_t)(variable->value - string->text);

		origin->kind = ORIGIN_ENV;
		origin->name = variable->name;
		origin->offset = clip(source, string->address, name_size) ? 0 : skip - name_size;
	}
	if (image->parent && !image->stack.was_traced_back)
		trace_back(inputs, image);
	if (string->earlier_address) {
		source->is_passed_on = true;
		source->earlier_moment = image->birth;
		source->earlier_address = string->earlier_address + skip;
	}
}

bool first_stack_explain(const struct inputs *inputs, struct image_inputs *image,
			 struct source *source)
{
	const struct first_stack *stack = &image->stack;
	const size_t index = string_from(stack, source->address);

	if (!clip(source, stack->bottom, stack->top - stack->bottom))
		return false;
	source->origin = (struct origin){ .kind = ORIGIN_CODE,
					  .moment = moment_start(image->census->number) };
	if (index < stack->strings.count &&
	    clip(source, stack->strings.items[index].address, stack->strings.items[index].size)) {
		explain_string(inputs, image, index, source);
	} else if (clip(source, stack->count_address, WORD)) {
		source->origin.kind = ORIGIN_ARGUMENT;
		source->origin.index = (uint32_t)stack->start.arguments.count;
	} else if (clip(source, stack->random_address, INPUT_RANDOM_BYTES)) {
		source->origin.kind = ORIGIN_RANDOM;
		source->origin.name = "AT_RANDOM";
	}
	return true;
}

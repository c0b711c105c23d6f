/* CPython's objects in a stopped process: strings, code, and the functions that are alive. */
#include "replayer/state/python_objects.h"

#include "common/python/strings.h"

enum {
	WORD = sizeof(uint64_t),
	CODE_UNIT = 2,
	LINE_TABLE_MAX = 1 << 24,
	NO_LINE = -128, /* as a step in 3.10's table */

	/* The collector's lists, before 3.11. */
	RUNTIME_INTERPRETERS_AT = 32,
	LINKS_SIZE = 16, /* they come just before the object */
	GENERATION_SIZE = 24,
	COLLECTOR_REACH = 16 << 10, /* of a stack */
	GENERATIONS = 3,
	FROZEN_GENERATION_AT = GENERATIONS * GENERATION_SIZE + WORD,
	OBJECTS_MAX = 1 << 26,
};

/* The forms of an entry in the location table of 3.11 and later. */
enum location_form {
	LOCATION_SAME_LINE = 10, /* and the next two: one and two lines on */
	LOCATION_NO_COLUMNS = 13,
	LOCATION_LONG = 14,
	LOCATION_NONE = 15,
};

bool python_process_find(struct python_process *python, struct peek *peek,
			 const struct code_space *space)
{
	vec_each(area, &space->areas) {
		if (!area->origin || !area->origin->python)
			continue;

		struct module *module = area->origin->module;

		*python = (struct python_process){
			.peek = peek,
			.layout = area->origin->python->layout,
			.interpreter = area->origin->python,
			.bias = area->bias,
			.runtime = module_symbol(module, "_PyRuntime") + area->bias,
			.function_type = module_symbol(module, "PyFunction_Type") + area->bias,
		};
		return true;
	}
	return false;
}

static uint64_t type_of(const struct python_process *python, uint64_t object)
{
	return peek_word(python->peek, object + python->layout->object_size - WORD);
}

/* A program that embeds the interpreter may have its own copy of the type, so this goes by what
 * frees the object. */
bool python_is_code(const struct python_process *python, uint64_t object)
{
	return peek_word(python->peek, type_of(python, object) + python->layout->type_dealloc) ==
	       python->interpreter->free_code + python->bias;
}

char *python_string_in(const struct python_process *python, uint64_t field)
{
	const struct python_layout *layout = python->layout;
	const uint64_t string = peek_word(python->peek, field);
	const uint64_t state = peek_word(python->peek, string + layout->string_state) >>
			       layout->string_state_shift;
	const bool compact = state & PYTHON_STRING_COMPACT, ascii = state & PYTHON_STRING_ASCII;
	const uint64_t data =
		string + (compact && ascii ? layout->string_ascii_data : layout->string_data);
	const size_t length =
		MIN(peek_word(python->peek, string + layout->object_size), PYTHON_STRING_MAX);
	const size_t width = state & PYTHON_STRING_WIDTH;
	AUTO_FREE uint8_t *characters = xmalloc(length * width + 1);

	peek_bytes(python->peek, compact ? data : peek_word(python->peek, data), characters,
		   length * width);
	return python_string_to_utf8(characters, length, width);
}

/* Before 3.11 the table is pairs of steps, in bytes of code and in lines. Up to 3.9 a pair's line
 * begins after its bytes; in 3.10 it covers them. */
static int64_t lines_by_pairs(const uint8_t *table, size_t size, int64_t offset, bool covers)
{
	int64_t lines = 0;

	for (size_t i = 0; i + 1 < size && offset >= 0; i += 2) {
		const int8_t step = (int8_t)table[i + 1];

		offset -= table[i];
		if (covers ? step != NO_LINE : offset >= 0)
			lines += step;
	}
	return lines;
}

/* Six bits a byte, lowest first, and the lowest of all is the sign. */
static int64_t signed_varint(const uint8_t *bytes, size_t size)
{
	int64_t value = 0;

	for (size_t i = 0; i < MIN(size, WORD); i++) {
		value |= (int64_t)(bytes[i] & 0x3f) << 6 * i;
		if (!(bytes[i] & 0x40))
			break;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* Only the first byte of an entry has its top bit set. It gives the form and the length. */
static int64_t lines_by_locations(const uint8_t *table, size_t size, int64_t offset)
{
	int64_t lines = 0;

	for (size_t i = 0; i < size && offset >= 0; i++) {
		const int form = table[i] >> 3 & 0xf;

		if (!(table[i] & 0x80))
			continue;
		offset -= (int64_t)((table[i] & 7) + 1) * CODE_UNIT;
		if (form == LOCATION_NO_COLUMNS || form == LOCATION_LONG)
			lines += signed_varint(table + i + 1, size - i - 1);
		else if (form > LOCATION_SAME_LINE && form != LOCATION_NONE)
			lines += form - LOCATION_SAME_LINE;
	}
	return lines;
}

/* In bytes; negative if it has not started, or runs a thread's own copy of the code. */
static int64_t current_offset(const struct python_process *python, uint64_t frame, uint64_t code)
{
	const struct python_layout *layout = python->layout;
	const uint64_t field = peek_word(python->peek, frame + layout->frame_instruction);
	const uint64_t offset = field - code - layout->code_bytecode;

	if (layout->method == PYTHON_BY_ENTRY)
		return (int64_t)(int32_t)field * (layout->minor == 10 ? CODE_UNIT : 1);
	return offset / CODE_UNIT < peek_word(python->peek, code + layout->object_size)
		       ? (int64_t)offset
		       : -1;
}

int python_current_line(const struct python_process *python, uint64_t frame, uint64_t code)
{
	const struct python_layout *layout = python->layout;
	const uint64_t size_at =
		peek_word(python->peek, code + layout->code_lines) + layout->object_size;
	const size_t size = MIN(peek_word(python->peek, size_at), LINE_TABLE_MAX);
	const int64_t offset = current_offset(python, frame, code);
	const int32_t first = (int32_t)peek_word(python->peek, code + layout->code_line);
	AUTO_FREE uint8_t *table = xmalloc(size + 1);

	/* A bytes object has its hash between its size and its content. */
	peek_bytes(python->peek, size_at + WORD + WORD, table, size);
	return (int)(first + (layout->method == PYTHON_BY_ENTRY
				      ? lines_by_pairs(table, size, offset, layout->minor == 10)
				      : lines_by_locations(table, size, offset)));
}

static void add_functions(const struct python_process *python, uint64_t head,
			  python_function_list *functions)
{
	const struct python_layout *layout = python->layout;
	const uint64_t dealloc =
		peek_word(python->peek, python->function_type + layout->type_dealloc);
	uint64_t links = head;

	for (size_t i = 0; i < OBJECTS_MAX; i++) {
		links = ALIGN_DOWN(peek_word(python->peek, links), WORD);
		if (!links || links == head)
			break;

		const uint64_t object = links + LINKS_SIZE;

		if (peek_word(python->peek, type_of(python, object) + layout->type_dealloc) ==
		    dealloc)
			vec_push(functions,
				 (struct python_function){
					 peek_word(python->peek, object + layout->function_code),
					 object + layout->function_name });
	}
}

python_function_list python_live_functions(const struct python_process *python)
{
	const uint64_t holder =
		python->layout->minor == 8
			? python->runtime
			: peek_word(python->peek, python->runtime + RUNTIME_INTERPRETERS_AT);
	const uint64_t generations = holder + python->layout->generations;
	python_function_list functions = { 0 };

	for (size_t i = 0; i < GENERATIONS; i++)
		add_functions(python, generations + i * GENERATION_SIZE, &functions);
	add_functions(python, generations + FROZEN_GENERATION_AT, &functions);
	return functions;
}

/* A list's head is known by its last member, which leads back to it. */
void python_add_collected_functions(const struct python_process *python, uint64_t sp,
				    python_function_list *functions)
{
	for (uint64_t head = ALIGN_UP(sp, WORD); head - sp < COLLECTOR_REACH; head += WORD) {
		const uint64_t last = ALIGN_DOWN(peek_word(python->peek, head + WORD), WORD);

		if (last && last != head && ALIGN_DOWN(peek_word(python->peek, last), WORD) == head)
			add_functions(python, head, functions);
	}
}

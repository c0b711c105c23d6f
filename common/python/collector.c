/* Walks the garbage collector's lists of CPython 3.8 to 3.10. */
#include "common/python/collector.h"

#include "common/base/macros.h"
#include "common/python/objects.h"

enum {
	RUNTIME_INTERPRETERS_AT = 32,
	LINKS_SIZE = 16, /* they come just before the object */
	GENERATION_SIZE = 24,
	COLLECTOR_REACH = 16 << 10, /* of a stack */
	GENERATIONS = 3,
	FROZEN_GENERATION_AT = GENERATIONS * GENERATION_SIZE + PYTHON_WORD,
	OBJECTS_MAX = 1 << 26,
	INTERPRETERS_MAX = 1 << 12,
};

/* A link keeps flags in its lowest bits. */
static uint64_t link_at(const struct python_reader *reader, uint64_t address)
{
	return ALIGN_DOWN(python_read_word(reader, address), PYTHON_WORD);
}

static void add_functions(const struct python_collector *collector, uint64_t head,
			  python_function_list *functions)
{
	const struct python_reader *reader = collector->reader;
	const struct python_layout *layout = reader->layout;
	const uint64_t dealloc = python_type_dealloc(reader, collector->function_type);
	uint64_t links = head;

	for (size_t i = 0; i < OBJECTS_MAX; i++) {
		links = link_at(reader, links);
		if (!links || links == head)
			break;

		const uint64_t object = links + LINKS_SIZE;

		if (python_type_dealloc(reader, python_object_type(reader, object)) == dealloc)
			vec_push(
				functions,
				(struct python_function){
					python_read_word(reader, object + layout->function_code),
					python_read_word(reader, object + layout->function_name) });
	}
}

static void add_generations(const struct python_collector *collector, uint64_t holder,
			    python_function_list *functions)
{
	const uint64_t generations = holder + collector->reader->layout->generations;

	for (size_t i = 0; i < GENERATIONS; i++)
		add_functions(collector, generations + i * GENERATION_SIZE, functions);
	add_functions(collector, generations + FROZEN_GENERATION_AT, functions);
}

/* From 3.9 each interpreter has its own lists, and begins with a pointer to the next interpreter.
 */
void python_add_live_functions(const struct python_collector *collector,
			       python_function_list *functions)
{
	const struct python_reader *reader = collector->reader;
	uint64_t interpreter = collector->runtime + RUNTIME_INTERPRETERS_AT;

	if (reader->layout->minor == 8) {
		add_generations(collector, collector->runtime, functions);
		return;
	}
	for (size_t i = 0; i < INTERPRETERS_MAX; i++) {
		interpreter = python_read_word(reader, interpreter);
		if (!interpreter)
			break;
		add_generations(collector, interpreter, functions);
	}
}

/* A list's head is known by its last member, which leads back to it. */
void python_add_collected_functions(const struct python_collector *collector, uint64_t sp,
				    python_function_list *functions)
{
	for (uint64_t head = ALIGN_UP(sp, PYTHON_WORD); head - sp < COLLECTOR_REACH;
	     head += PYTHON_WORD) {
		const uint64_t last = link_at(collector->reader, head + PYTHON_WORD);

		if (last && last != head && link_at(collector->reader, last) == head)
			add_functions(collector, head, functions);
	}
}

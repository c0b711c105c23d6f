/* Finds greenlets, of which nothing keeps a list, and reads their Python frames. Their members move
 * from release to release, so they are known by their content. */
#include "replayer/state/python/values.h"
#include "replayer/state/suspended/memory_search.h"
#include "replayer/state/suspended/python_modules.h"

#include <inttypes.h>
#include <string.h>

enum {
	TYPE_SUBCLASSES_AT = 344, /* after the header */
	TYPES_MAX = 256,
	GREENLET_STATE_AT = 16, /* from greenlet 2, a pointer to the rest; after the header */
	MEMBERS_SEARCHED = 24,
	FRAME_DATA_AT = 8, /* in a frame object from 3.11, after the header */
	LINKS_SIZE = 16,   /* the collector's, which come before an object */
	GC_BITS_AT = 11,   /* which a free-threaded build has in their place */
	GC_TRACKED = 1,
};

/* The part of the thread's stack that a greenlet has. Its lowest bytes may have been moved away. */
struct stack_part {
	uint64_t start, stop;
	uint64_t copy, copied;
};

/* Reads memory as it would be with one greenlet's stack in place. */
struct overlay {
	struct peek *peek;
	struct stack_part part;
};

static void copy_through_overlay(void *memory, uint64_t address, void *to, size_t size)
{
	const struct overlay *overlay = memory;
	const uint64_t offset = address - overlay->part.start;

	peek_bytes(overlay->peek,
		   offset < overlay->part.copied ? overlay->part.copy + offset : address, to, size);
}

/* Appends the subclasses of each type in the list, and theirs. */
static void add_subclasses(const struct python_process *python, word_list *types)
{
	for (size_t i = 0; i < types->count; i++) {
		const uint64_t dict = python_read_word(
			&python->reader,
			types->items[i] + python_header_size(python) + TYPE_SUBCLASSES_AT);
		struct python_items references =
			python_object_items(python, dict, TYPES_MAX - MIN(types->count, TYPES_MAX));

		vec_each(reference, &references)
			if (python_object_is_a(python, python_referent(python, reference->object),
					       "type"))
				vec_push(types, python_referent(python, reference->object));
		vec_free(&references);
	}
}

/* Whether the collector knows it. That rules out freed objects, and other mentions of a type. */
static bool is_tracked(const struct python_reader *reader, uint64_t object)
{
	if (reader->layout->free_threaded)
		return python_read_byte(reader, object + GC_BITS_AT) & GC_TRACKED;

	const uint64_t next =
		ALIGN_DOWN(python_read_word(reader, object - LINKS_SIZE), PYTHON_WORD);

	return next && ALIGN_DOWN(python_read_word(reader, next + PYTHON_WORD), PYTHON_WORD) ==
			       object - LINKS_SIZE;
}

static bool is_stack_part(const struct stack_part *part)
{
	return part->start >= PAGE_BYTES && part->start < part->stop &&
	       !part->copy == !part->copied && part->copied <= part->stop - part->start &&
	       part->copied < UINT32_MAX &&
	       (part->stop == UINT64_MAX || part->stop - part->start < UINT32_MAX);
}

/* Returns the top frame's object, which comes after the stack's part; or 0 if the greenlet is not
 * suspended. */
static uint64_t read_members(struct stack_reader *reader, uint64_t members, struct stack_part *part)
{
	enum {
		PART_TO_FRAME_MAX = 8 /* words */
	};

	for (size_t i = 0; i < MEMBERS_SEARCHED; i++, members += PYTHON_WORD) {
		peek_bytes(&reader->peek, members, part, sizeof *part);
		for (size_t j = 0; is_stack_part(part) && j < PART_TO_FRAME_MAX; j++) {
			const uint64_t word =
				peek_word(&reader->peek, members + sizeof *part + j * PYTHON_WORD);

			if (python_object_is_a(&reader->python, word, "frame"))
				return word;
		}
	}
	return 0;
}

/* Before greenlet 2 the members are in the object itself. */
static uint64_t find_members(const struct python_process *python, uint64_t greenlet, uint64_t type)
{
	const uint64_t header = python_header_size(python);
	const uint64_t size = python_type_field(&python->reader, type, TYPE_BASIC_SIZE);

	return size > header + GREENLET_STATE_AT + PYTHON_WORD
		       ? greenlet + header
		       : python_read_word(&python->reader, greenlet + header + GREENLET_STATE_AT);
}

static struct python_stack read_frames(const struct python_process *python, struct overlay *overlay,
				       uint64_t top, size_t *frames_left)
{
	const struct python_reader reader = { python->reader.layout, copy_through_overlay,
					      overlay };
	uint64_t frame = reader.layout->method == PYTHON_BY_ENTRY
				 ? top
				 : python_read_word(&reader, top + python_header_size(python) +
								     FRAME_DATA_AT);
	struct python_stack stack = { 0 };

	for (; frame && *frames_left;
	     --*frames_left, frame = python_frame_previous(&reader, frame)) {
		const uint64_t code = python_frame_visible_code(
			&reader, frame, frame - PYTHON_EXC_INFO_BEFORE_FRAME);

		if (code && python_is_code(python, code))
			vec_push(&stack.frames, (struct python_stack_frame){ frame, code, 0 });
	}
	return stack;
}

static void add_of_type(struct stack_reader *reader, uint64_t base, suspended_stacks *found)
{
	const struct python_process *python = &reader->python;
	size_t frames_left = SUSPENDED_FRAMES_MAX;
	word_list types = { 0 };

	vec_push(&types, base);
	add_subclasses(python, &types);

	word_list mentions = memory_search(reader->peek.tracee, &types, SUSPENDED_MAX);

	vec_each(mention, &mentions) {
		const uint64_t greenlet = *mention + PYTHON_WORD - python_header_size(python);
		struct overlay overlay = { .peek = &reader->peek };
		const uint64_t top =
			is_tracked(&python->reader, greenlet)
				? read_members(reader, find_members(python, greenlet, base),
					       &overlay.part)
				: 0;

		if (top)
			vec_push(found, (struct suspended_stack){
						.id = overlay.part.stop == UINT64_MAX
							      ? xstrdup("main")
							      : xasprintf("0x%" PRIx64, greenlet),
						.type = python_value_type_name(python, greenlet),
						.stack.python = read_frames(python, &overlay, top,
									    &frames_left) });
	}
	vec_free(&mentions);
	vec_free(&types);
}

void suspended_greenlets(struct stack_reader *reader, const struct in_use *in_use,
			 suspended_stacks *found)
{
	bool is_loaded = false;

	vec_each(area, &reader->space->areas)
		is_loaded |= area->origin && strstr(module_name(area->origin->module), "greenlet.");
	if (!is_loaded)
		return;

	python_imports_list interpreters = python_imports_find(&reader->python, in_use);

	vec_each(imports, &interpreters) {
		const uint64_t type =
			python_imported(&reader->python, imports, "greenlet", "greenlet");

		if (type)
			add_of_type(reader, type, found);
	}
	vec_free(&interpreters);
}

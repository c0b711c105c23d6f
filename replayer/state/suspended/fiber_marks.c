/* Tells whether an image has made fibers. A function that makes one puts an address of its own code
 * on the new stack, for the fiber's first function to return to. */
#include "common/symbols/elf_file.h"
#include "replayer/state/suspended/memory_search.h"
#include "replayer/state/suspended/suspended.h"

#include <string.h>

enum {
	MAKER_BYTES_MAX = 1024,

	/* lea DISTANCE(%rip), REGISTER */
	LEA_LENGTH = 7,
	LEA_DISTANCE_AT = 3,
	REX_WIDE = 0x48,
	REX_REGISTER = 0x04,
	OPCODE_LEA = 0x8d,
	MODRM_REGISTER = 0x38,
	MODRM_FROM_PC = 0x05,
};

/* Of the C library, and of Boost.Context. */
static const char *const makers[] = { "makecontext", "make_fcontext" };

static bool mentions(struct cursor strings, const char *name)
{
	return strings.left && memmem(strings.at, strings.left, name, strlen(name) + 1);
}

/* OpenSSL has fibers for hardware engines, and much loads it that never uses them. */
static bool may_call(struct module *module, const char *name)
{
	const struct elf_file *elf = module_file(module);
	struct section names;

	if (module_is_c_library(module) || strstr(module_name(module), "libcrypto"))
		return false;
	return mentions(elf_file_dynamic_table(elf, DT_STRTAB, DT_STRSZ), name) ||
	       (elf_file_find_section(elf, ".strtab", &names) &&
		mentions(elf_file_section_bytes(elf, &names), name));
}

static void add_marks(const struct code_area *area, const char *name, word_list *marks)
{
	const struct elf_file *elf = module_file(area->origin->module);
	const uint64_t start = module_symbol(area->origin->module, name);

	if (!start)
		return;

	const uint64_t end = module_code_at(area->origin->module, start).end;
	struct cursor code =
		elf_file_span(elf, (struct span){ start, MIN(end, start + MAKER_BYTES_MAX) });

	for (; code.left >= LEA_LENGTH; cursor_take(&code, 1)) {
		int32_t distance;

		memcpy(&distance, code.at + LEA_DISTANCE_AT, sizeof distance);

		const uint64_t target = code.address + LEA_LENGTH + (uint64_t)(int64_t)distance;

		if ((code.at[0] & ~REX_REGISTER) == REX_WIDE && code.at[1] == OPCODE_LEA &&
		    (code.at[2] & ~MODRM_REGISTER) == MODRM_FROM_PC &&
		    elf_file_is_code(elf, target, NULL))
			vec_push(marks, target + area->bias);
	}
}

static bool is_called(const struct code_space *space, const char *name)
{
	vec_each(area, &space->areas)
		if (area->origin && may_call(area->origin->module, name))
			return true;
	return false;
}

bool suspended_may_have_fibers(struct stack_reader *reader)
{
	word_list marks = { 0 };

	for (size_t i = 0; i < COUNT_OF(makers); i++)
		if (is_called(reader->space, makers[i]))
			vec_each(area, &reader->space->areas)
				if (area->origin)
					add_marks(area, makers[i], &marks);

	word_list found = memory_search(reader->peek.tracee, &marks, 1);
	const bool has_any = found.count;

	vec_free(&found);
	vec_free(&marks);
	return has_any;
}

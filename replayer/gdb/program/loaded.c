/* Finds the program, its loader and its libraries in the debuggee. */
#include "common/base/text.h"
#include "common/symbols/module.h"
#include "replayer/gdb/program/program.h"

#include <limits.h>
#include <link.h>
#include <string.h>

enum {
	LIBRARIES_MAX = 1 << 14,
	DYNAMIC_ENTRIES_MAX = 1 << 10,
};

static struct loaded_file file_of(const struct code_area *area)
{
	return area->origin && area->origin->module
		       ? (struct loaded_file){ area->origin->module, area->origin->file,
					       area->bias }
		       : (struct loaded_file){ 0 };
}

static bool is_some_main(const struct debuggee *debuggee, const struct stored_file *file)
{
	size_t count;
	struct replay_module *const *modules = replay_modules(debuggee->trace, &count);

	for (size_t i = 0; i < count; i++)
		if (modules[i]->origin.file == file && modules[i]->is_main)
			return true;
	return false;
}

/* Another process may have run the loader, or a library, as its program. */
struct loaded_file program_main(const struct debuggee *debuggee)
{
	struct loaded_file best = { 0 };

	vec_each(area, &debuggee_view(debuggee)->space->areas) {
		const struct loaded_file each = file_of(area);

		if (each.module && is_some_main(debuggee, each.file) &&
		    (!best.module ||
		     (!module_is_program(best.module) && module_is_program(each.module))))
			best = each;
	}
	return best;
}

struct loaded_file program_loader(const struct debuggee *debuggee)
{
	vec_each(area, &debuggee_view(debuggee)->space->areas)
		if (file_of(area).module && module_is_loader(area->origin->module))
			return file_of(area);
	return (struct loaded_file){ 0 };
}

uint64_t program_word(const struct debuggee *debuggee, uint64_t address)
{
	uint64_t word;

	return debuggee_peek(debuggee, address, &word, sizeof word) == sizeof word ? word : 0;
}

bool program_segment(struct loaded_file loaded, uint32_t type, Elf64_Phdr *segment)
{
	const struct elf_file *elf = loaded.module ? module_file(loaded.module) : NULL;

	if (!elf || elf->header.e_phoff > elf->size)
		return false;

	const size_t room = (elf->size - elf->header.e_phoff) / sizeof *segment;

	for (size_t i = 0; i < MIN(room, elf->header.e_phnum); i++) {
		memcpy(segment, elf->bytes + elf->header.e_phoff + i * sizeof *segment,
		       sizeof *segment);
		if (segment->p_type == type)
			return true;
	}
	return false;
}

struct loaded_file program_library(const struct debuggee *debuggee, uint64_t link_map)
{
	const uint64_t bias = program_word(debuggee, link_map + offsetof(struct link_map, l_addr));
	const uint64_t dynamic = program_word(debuggee, link_map + offsetof(struct link_map, l_ld));
	Elf64_Phdr segment;

	vec_each(area, &debuggee_view(debuggee)->space->areas)
		if (area->bias == bias && program_segment(file_of(area), PT_DYNAMIC, &segment) &&
		    bias + segment.p_vaddr == dynamic)
			return file_of(area);
	return (struct loaded_file){ 0 };
}

uint64_t program_export(const struct debuggee *debuggee, const char *name)
{
	vec_each(area, &debuggee_view(debuggee)->space->areas) {
		const uint64_t address =
			file_of(area).module ? module_export(area->origin->module, name) : 0;

		if (address)
			return area->bias + address;
	}
	return 0;
}

uint64_t program_rendezvous(const struct debuggee *debuggee)
{
	const struct loaded_file main = program_main(debuggee);
	Elf64_Phdr segment;

	if (!program_segment(main, PT_DYNAMIC, &segment))
		return 0;
	for (size_t i = 0; i < MIN(segment.p_memsz / sizeof(Elf64_Dyn), DYNAMIC_ENTRIES_MAX); i++) {
		const uint64_t entry = main.bias + segment.p_vaddr + i * sizeof(Elf64_Dyn);

		if (program_word(debuggee, entry) == DT_DEBUG)
			return program_word(debuggee, entry + offsetof(Elf64_Dyn, d_un));
	}
	return program_export(debuggee, "_r_debug");
}

link_maps program_link_maps(const struct debuggee *debuggee)
{
	const uint64_t rendezvous = program_rendezvous(debuggee);
	uint64_t next = program_word(debuggee, rendezvous + offsetof(struct r_debug, r_map));
	uint64_t previous = 0;
	link_maps maps = { 0 };

	while (next && maps.count < LIBRARIES_MAX &&
	       program_word(debuggee, next + offsetof(struct link_map, l_prev)) == previous) {
		vec_push(&maps, next);
		previous = next;
		next = program_word(debuggee, next + offsetof(struct link_map, l_next));
	}
	return maps;
}

char *program_served_path(const char *recorded)
{
	AUTO_FREE char *printable = text_escaped(recorded);

	return xasprintf("%s%s", *printable == '/' ? "" : "/", printable);
}

char *program_interpreter(const struct debuggee *debuggee)
{
	const struct loaded_file main = program_main(debuggee);
	char path[PATH_MAX] = "";
	Elf64_Phdr segment;

	if (!main.file || !program_segment(main, PT_INTERP, &segment) ||
	    segment.p_offset >= main.file->size)
		return NULL;
	memcpy(path, main.file->bytes + segment.p_offset,
	       MIN(main.file->size - segment.p_offset, sizeof path - 1));
	return program_served_path(path);
}

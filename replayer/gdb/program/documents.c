/* The documents from which a debugger learns what is loaded where. */
#include "common/symbols/module.h"
#include "common/tracee/maps.h"
#include "replayer/gdb/program/program.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

/* It is made from the files, since the process may have overwritten its own. */
void program_write_auxv(const struct debuggee *debuggee, packet_text *text)
{
	const struct loaded_file main = program_main(debuggee);

	if (!main.module)
		return;

	const struct elf_file *elf = module_file(main.module);
	const uint64_t pairs[][2] = {
		{ AT_PHDR, main.bias + elf_file_address_of(elf, 0) + elf->header.e_phoff },
		{ AT_PHENT, elf->header.e_phentsize },
		{ AT_PHNUM, elf->header.e_phnum },
		{ AT_PAGESZ, PAGE_BYTES },
		{ AT_BASE, elf->has_interpreter ? program_loader(debuggee).bias : 0 },
		{ AT_ENTRY, main.bias + elf->header.e_entry },
		{ AT_NULL, 0 },
	};

	packet_add(text, pairs, sizeof pairs);
}

void program_write_name(const struct debuggee *debuggee, packet_text *text)
{
	const struct loaded_file main = program_main(debuggee);
	AUTO_FREE char *path = main.module ? program_served_path(module_path(main.module)) : NULL;

	if (path)
		packet_add(text, path, strlen(path));
}

/* The loader's own names may be relative, or links that are gone. But gdb has met the loader under
 * the program's name for it. */
static void write_library(const struct debuggee *debuggee, uint64_t link_map, packet_text *text)
{
	const struct loaded_file library = program_library(debuggee, link_map);
	Elf64_Phdr dynamic;

	if (!program_segment(library, PT_DYNAMIC, &dynamic))
		return;

	AUTO_FREE char *alias =
		module_is_loader(library.module) ? program_interpreter(debuggee) : NULL;
	AUTO_FREE char *path = program_served_path(module_path(library.module));

	packet_printf(text, "<library name='");
	packet_add_xml(text, alias ? alias : path);
	packet_printf(text, "' lm='0x%" PRIx64 "' l_addr='0x%" PRIx64 "' l_ld='0x%" PRIx64 "'",
		      link_map, library.bias, library.bias + dynamic.p_vaddr);
	packet_printf(text, " lmid='0x%" PRIx64 "'/>", program_rendezvous(debuggee));
}

void program_write_libraries(const struct debuggee *debuggee, packet_text *text)
{
	link_maps maps = program_link_maps(debuggee);

	packet_printf(text, "<library-list-svr4 version='1.0'");
	if (maps.count)
		packet_printf(text, " main-lm='0x%" PRIx64 "'", maps.items[0]);
	packet_printf(text, ">");
	for (size_t i = 1; i < maps.count; i++)
		write_library(debuggee, maps.items[i], text);
	packet_printf(text, "</library-list-svr4>");
	vec_free(&maps);
}

/* A replay maps the trace's copies, which are named by their hashes. */
static char *recorded_path(const struct debuggee *debuggee, const char *mapped)
{
	size_t count;
	struct replay_module *const *modules = replay_modules(debuggee->trace, &count);

	for (size_t i = 0; i < count; i++)
		if (strstr(mapped, file_hash_text(modules[i]->origin.file->hash).text))
			return program_served_path(modules[i]->path);
	return xstrdup("");
}

void program_write_maps(const struct debuggee *debuggee, packet_text *text)
{
	struct mapping mapping;
	struct maps maps;

	maps_init(&maps, debuggee_view(debuggee)->tracee);
	while (maps_next(&maps, &mapping)) {
		AUTO_FREE char *path = recorded_path(debuggee, mapping.path);

		if (!mapping.hidden)
			packet_printf(text,
				      "%" PRIx64 "-%" PRIx64 " %c%c%c%c %08" PRIx64 " 00:00 0 %s\n",
				      mapping.start, mapping.end,
				      mapping.protection & PROT_READ ? 'r' : '-',
				      mapping.protection & PROT_WRITE ? 'w' : '-',
				      mapping.protection & PROT_EXEC ? 'x' : '-',
				      mapping.shared ? 's' : 'p', mapping.offset, path);
	}
	maps_deinit(&maps);
}

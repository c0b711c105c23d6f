/* The files that a debugger can open. Nothing else on this machine is within its reach. */
#include "common/symbols/debug_file.h"
#include "common/symbols/module.h"
#include "replayer/gdb/program/program.h"

#include <fnmatch.h>
#include <string.h>

static bool is_served_as(const char *recorded, const char *path)
{
	AUTO_FREE char *served = program_served_path(recorded);

	return strcmp(served, path) == 0;
}

/* One path may have had several contents, so what is mapped now comes first. */
static const struct stored_file *find_stored(const struct debuggee *debuggee, const char *path)
{
	AUTO_FREE char *interpreter = program_interpreter(debuggee);
	size_t count;
	struct replay_module *const *modules = replay_modules(debuggee->trace, &count);

	if (interpreter && strcmp(interpreter, path) == 0)
		return program_loader(debuggee).file;
	vec_each(area, &debuggee_view(debuggee)->space->areas)
		if (area->origin && area->origin->module &&
		    is_served_as(module_path(area->origin->module), path))
			return area->origin->file;
	for (size_t i = 0; i < count; i++)
		if (is_served_as(modules[i]->path, path))
			return modules[i]->origin.file;
	return NULL;
}

static bool links_to(struct module *module, const char *name)
{
	const struct elf_file *elf = module_file(module);
	struct section section;

	if (!elf_file_find_section(elf, ".gnu_debuglink", &section) ||
	    section.header.sh_offset > elf->size)
		return false;
	return strlen(name) < elf->size - section.header.sh_offset &&
	       memcmp(elf->bytes + section.header.sh_offset, name, strlen(name) + 1) == 0;
}

/* gdb finds debug files by build id on its own, but asks us for those that a link names. */
static bool open_debug_file(struct served_file *file, const struct debuggee *debuggee,
			    const char *path)
{
	const char *slash = strrchr(path, '/');

	vec_each(area, &debuggee_view(debuggee)->space->areas) {
		struct module *module = area->origin ? area->origin->module : NULL;
		struct debug_file debug = { 0 };

		if (!module || !slash || !links_to(module, slash + 1))
			continue;
		debug_file_find(&debug, module_file(module), module_path(module));
		if (debug.origin == DEBUG_SEPARATE) {
			file->debug = xmemdup(&debug, sizeof debug);
			file->bytes = debug.elf.bytes;
			file->size = debug.elf.size;
			memcpy(&file->identity, &area->origin->file->hash, sizeof file->identity);
			file->identity++;
			return true;
		}
		debug_file_deinit(&debug);
	}
	return false;
}

bool served_file_open(struct served_file *file, const struct debuggee *debuggee, const char *path)
{
	const struct stored_file *stored = find_stored(debuggee, path);

	*file = (struct served_file){ .is_open = true };
	if (stored) {
		file->bytes = stored->bytes;
		file->size = stored->size;
		memcpy(&file->identity, &stored->hash, sizeof file->identity);
	} else if (fnmatch("/proc/[0-9]*/maps", path, 0) == 0) {
		program_write_maps(debuggee, &file->made);
		file->bytes = (const uint8_t *)file->made.items;
		file->size = file->made.count;
	} else {
		file->is_open = open_debug_file(file, debuggee, path);
	}
	return file->is_open;
}

void served_file_close(struct served_file *file)
{
	if (file->debug)
		debug_file_deinit(file->debug);
	free(file->debug);
	vec_free(&file->made);
	*file = (struct served_file){ 0 };
}

/* Opens DWARF. Left to itself, libdw inflates every section at once with zlib, and knows zstd only
 * in some builds. So it is given a new ELF file in memory, with just the sections that are read. */
#include "common/symbols/dwarf_file.h"

#include <gelf.h>
#include <sys/mman.h>

#include "common/base/macros.h"
#include "common/symbols/inflate.h"

/* libdw refuses a file of strings alone, which dwz can write. So each copy ends with a blank
 * section that counts as DWARF. It comes after the real one of that name, so libdw ignores it or
 * finds it empty. */
#define BLANK_NAME ".debug_frame"

enum {
	SECTION_ALIGNMENT = 8,
	EXPANSION_MAX = 1032, /* the most that zlib can reach, and far more than DWARF does */
};

/* Each name follows ".debug_", or ".zdebug_" in GNU's older way to compress. */
static const struct {
	const char *name;
	bool locations;
} wanted_sections[] = {
	{ "info", false },     { "types", false },	 { "abbrev", false },	{ "str", false },
	{ "line", false },     { "str_offsets", false }, { "line_str", false }, { "addr", false },
	{ "rnglists", false }, { "ranges", false },	 { "loclists", true },	{ "loc", true },
	{ "frame", true },
};

static bool needs_copy(const struct elf_file *elf)
{
	struct section section;

	for (size_t i = 1; elf_file_section(elf, i, &section); i++)
		if ((section.header.sh_flags & SHF_COMPRESSED) || strstr(section.name, ".z") ||
		    strcmp(section.name, ".gnu_debugaltlink") == 0)
			return true;
	return !elf_file_find_section(elf, ".debug_info", &section);
}

/* What cannot be inflated here stays compressed, for libdw to try. */
static void plan_inflation(struct dwarf_section *plan)
{
	struct cursor bytes = plan->stored;
	Elf64_Chdr header;

	if (!(plan->section.header.sh_flags & SHF_COMPRESSED) ||
	    !cursor_copy(&bytes, &header, sizeof header) ||
	    header.ch_size / EXPANSION_MAX > bytes.left || !inflate_knows(header.ch_type))
		return;
	plan->stored = bytes;
	plan->compression = header.ch_type;
	plan->section.header.sh_size = header.ch_size;
	plan->section.header.sh_flags = 0;
}

static void plan_section(struct dwarf_file *file, const struct elf_file *elf, size_t row)
{
	AUTO_FREE char *name = xasprintf(".debug_%s", wanted_sections[row].name);
	AUTO_FREE char *older_name = xasprintf(".zdebug_%s", wanted_sections[row].name);
	struct dwarf_section plan = { 0 };

	if (!elf_file_find_section(elf, name, &plan.section) &&
	    !elf_file_find_section(elf, older_name, &plan.section))
		return;
	plan.stored = elf_file_section_bytes(elf, &plan.section);
	if (!plan.stored.left)
		return;
	plan_inflation(&plan);
	plan.deferred = plan.compression && wanted_sections[row].locations;
	plan.section.header.sh_offset = ALIGN_UP(file->copy_size, SECTION_ALIGNMENT);
	file->copy_size = plan.section.header.sh_offset + plan.section.header.sh_size;
	vec_push(&file->sections, plan);
}

/* A damaged section is left as zeros, which describe nothing. */
static void fill_section(struct dwarf_file *file, const struct dwarf_section *plan)
{
	uint8_t *to = file->copy + plan->section.header.sh_offset;
	const size_t size = plan->section.header.sh_size;

	if (!plan->compression)
		memcpy(to, plan->stored.at, size);
	else if (!inflate_exactly(plan->compression, plan->stored, to, size))
		memset(to, 0, size);
}

/* The start of the copy. Section 0 is null, and section 1 has the original's names. */
struct copy_headers {
	Elf64_Ehdr file;
	Elf64_Shdr null, names, sections[COUNT_OF(wanted_sections) + 1];
	uint64_t blank;
};

static void write_headers(struct dwarf_file *file, const struct elf_file *elf)
{
	struct copy_headers *headers = (void *)file->copy;

	headers->file = elf->header;
	headers->file.e_phoff = headers->file.e_phnum = 0;
	headers->file.e_shoff = offsetof(struct copy_headers, null);
	headers->file.e_shnum = (Elf64_Half)(3 + file->sections.count);
	headers->file.e_shstrndx = 1;
	headers->names = (Elf64_Shdr){ .sh_type = SHT_STRTAB,
				       .sh_offset = sizeof *headers,
				       .sh_size = elf->section_names.size + sizeof BLANK_NAME };
	memcpy(headers + 1, elf->section_names.text, elf->section_names.size);
	memcpy((char *)(headers + 1) + elf->section_names.size, BLANK_NAME, sizeof BLANK_NAME);
	for (size_t i = 0; i < file->sections.count; i++)
		headers->sections[i] = file->sections.items[i].section.header;
	headers->sections[file->sections.count] =
		(Elf64_Shdr){ .sh_name = (Elf64_Word)elf->section_names.size,
			      .sh_type = SHT_PROGBITS,
			      .sh_offset = offsetof(struct copy_headers, blank),
			      .sh_size = sizeof headers->blank };
}

static bool make_copy(struct dwarf_file *file, const struct elf_file *elf)
{
	file->copy_size = sizeof(struct copy_headers) + elf->section_names.size + sizeof BLANK_NAME;
	for (size_t row = 0; row < COUNT_OF(wanted_sections); row++)
		plan_section(file, elf, row);

	void *copy = mmap(NULL, file->copy_size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (copy == MAP_FAILED)
		return false;
	file->copy = copy;
	write_headers(file, elf);
	vec_each(plan, &file->sections)
		if (!plan->deferred)
			fill_section(file, plan);
	return true;
}

void dwarf_file_open(struct dwarf_file *file, const struct elf_file *elf)
{
	if (!elf_file_has_sections(elf))
		return;
	if (!needs_copy(elf))
		file->elf = elf_memory((char *)elf->bytes, elf->size);
	else if (make_copy(file, elf))
		file->elf = elf_memory((char *)file->copy, file->copy_size);
	if (file->elf)
		file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
}

void dwarf_file_close(struct dwarf_file *file)
{
	dwarf_end(file->dwarf);
	elf_end(file->elf);
	if (file->copy)
		munmap(file->copy, file->copy_size);
	vec_free(&file->sections);
	*file = (struct dwarf_file){ 0 };
}

/* libelf has the bytes, whether they were inflated here or by libdw. */
struct cursor dwarf_file_lines(const struct dwarf_file *file)
{
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(file->elf, &names) != 0)
		return (struct cursor){ 0 };
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		const char *name = gelf_getshdr(section, &header)
					   ? elf_strptr(file->elf, names, header.sh_name)
					   : NULL;

		if (!name ||
		    (strcmp(name, ".debug_line") != 0 && strcmp(name, ".zdebug_line") != 0))
			continue;

		const Elf_Data *data = elf_getdata(section, NULL);

		if (data && data->d_buf)
			return (struct cursor){ .at = data->d_buf, .left = data->d_size };
	}
	return (struct cursor){ 0 };
}

/* libdw points into the copy, so it sees bytes that arrive after it was opened. */
void dwarf_file_load_locations(struct dwarf_file *file)
{
	vec_each(plan, &file->sections) {
		if (file->copy && plan->deferred)
			fill_section(file, plan);
		plan->deferred = false;
	}
}

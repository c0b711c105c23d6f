/* The layout of an ELF file. Segments are read as the kernel reads them, without libelf, so that a
 * program whose section table is missing or broken still has its code. */
#include "common/symbols/elf_file.h"

#include <gelf.h>

#include "common/base/macros.h"

/* Linkers write a handful of each. The limits keep every search of these tables short. */
enum {
	MAX_SEGMENTS = 256,
	MAX_DYNAMIC_ENTRIES = 4096,
};

static struct cursor file_bytes(const struct elf_file *elf, uint64_t offset, uint64_t size)
{
	if (offset >= elf->size)
		return (struct cursor){ 0 };
	return (struct cursor){ .at = elf->bytes + offset, .left = MIN(size, elf->size - offset) };
}

static bool read_header(struct elf_file *elf)
{
	struct cursor file = file_bytes(elf, 0, elf->size);
	Elf64_Ehdr header;

	if (!cursor_copy(&file, &header, sizeof header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
	    header.e_machine != EM_X86_64)
		return false;
	elf->header = header;
	return true;
}

static void add_segment(struct elf_file *elf, Elf64_Phdr segment)
{
	segment.p_filesz = file_bytes(elf, segment.p_offset, segment.p_filesz).left;
	if (segment.p_filesz && segment.p_filesz < UINT64_MAX - segment.p_vaddr &&
	    elf->segments.count < MAX_SEGMENTS)
		vec_push(&elf->segments, segment);
}

static void read_segments(struct elf_file *elf)
{
	struct cursor table =
		file_bytes(elf, elf->header.e_phoff, elf->header.e_phnum * sizeof(Elf64_Phdr));
	Elf64_Phdr segment;

	while (cursor_copy(&table, &segment, sizeof segment)) {
		if (segment.p_type == PT_LOAD)
			add_segment(elf, segment);
		else if (segment.p_type == PT_INTERP)
			elf->has_interpreter = true;
		else if (segment.p_type == PT_GNU_EH_FRAME)
			elf->unwind_header = segment.p_vaddr;
		else if (segment.p_type == PT_DYNAMIC)
			elf->dynamic = file_bytes(
				elf, segment.p_offset,
				MIN(segment.p_filesz, MAX_DYNAMIC_ENTRIES * sizeof(Elf64_Dyn)));
	}
}

/* libelf writes to the bytes when it decompresses a section. It is asked for headers alone, and
 * not for names, since a table of names may claim to be compressed. */
static void open_sections(struct elf_file *elf)
{
	struct section names;
	size_t index;

	elf_version(EV_CURRENT);
	elf->libelf = elf_memory((char *)elf->bytes, elf->size);
	if (elf->libelf && elf_getshdrstrndx(elf->libelf, &index) == 0 &&
	    elf_file_section(elf, index, &names))
		elf->section_names = strings_from(elf_file_section_bytes(elf, &names));
}

void elf_file_init(struct elf_file *elf, const void *bytes, size_t size)
{
	*elf = (struct elf_file){ .bytes = bytes, .size = size };
	if (!read_header(elf))
		return;
	read_segments(elf);
	open_sections(elf);
}

void elf_file_deinit(struct elf_file *elf)
{
	elf_end(elf->libelf);
	vec_free(&elf->segments);
}

struct cursor elf_file_at(const struct elf_file *elf, uint64_t address)
{
	for (size_t i = 0; i < elf->segments.count; i++) {
		const Elf64_Phdr *segment = &elf->segments.items[i];
		uint64_t into = address - segment->p_vaddr;

		if (into < segment->p_filesz)
			return (struct cursor){ .at = elf->bytes + segment->p_offset + into,
						.left = segment->p_filesz - into,
						.address = address };
	}
	return (struct cursor){ .address = address };
}

struct cursor elf_file_span(const struct elf_file *elf, struct span span)
{
	struct cursor bytes = elf_file_at(elf, span.start);

	bytes.left = span.start < span.end ? MIN(bytes.left, span.end - span.start) : 0;
	return bytes;
}

bool elf_file_is_code(const struct elf_file *elf, uint64_t address, struct span *window)
{
	bool found = false;

	for (size_t i = 0; i < elf->segments.count; i++) {
		const Elf64_Phdr *segment = &elf->segments.items[i];

		if (!(segment->p_flags & PF_X))
			continue;
		found |= address - segment->p_vaddr < segment->p_filesz;
		if (window) {
			span_cut(window, address, segment->p_vaddr);
			span_cut(window, address, segment->p_vaddr + segment->p_filesz);
		}
	}
	return found;
}

uint64_t elf_file_offset_of(const struct elf_file *elf, uint64_t address)
{
	struct cursor bytes = elf_file_at(elf, address);

	return bytes.at ? (uint64_t)(bytes.at - elf->bytes) : address;
}

uint64_t elf_file_address_of(const struct elf_file *elf, uint64_t offset)
{
	const Elf64_Phdr *best = NULL;

	for (size_t i = 0; i < elf->segments.count; i++) {
		const Elf64_Phdr *segment = &elf->segments.items[i];

		if (offset < ALIGN_DOWN(segment->p_offset, PAGE_BYTES) ||
		    offset >= segment->p_offset + segment->p_filesz)
			continue;
		if (!best || (segment->p_flags & PF_X) >= (best->p_flags & PF_X))
			best = segment;
	}
	return best ? best->p_vaddr + offset - best->p_offset : offset;
}

uint64_t elf_file_dynamic(const struct elf_file *elf, int64_t tag)
{
	struct cursor table = elf->dynamic;
	Elf64_Dyn entry;

	while (cursor_copy(&table, &entry, sizeof entry) && entry.d_tag != DT_NULL)
		if (entry.d_tag == tag)
			return entry.d_un.d_val;
	return 0;
}

struct cursor elf_file_dynamic_table(const struct elf_file *elf, int64_t tag, int64_t size_tag)
{
	uint64_t start = elf_file_dynamic(elf, tag);
	uint64_t size = start ? elf_file_dynamic(elf, size_tag) : 0;

	return elf_file_span(elf, (struct span){ start, start + size });
}

bool elf_file_section(const struct elf_file *elf, size_t index, struct section *section)
{
	Elf_Scn *found = elf->libelf ? elf_getscn(elf->libelf, index) : NULL;

	if (!found || !gelf_getshdr(found, &section->header))
		return false;
	section->name = strings_get(elf->section_names, section->header.sh_name);
	return true;
}

bool elf_file_find_section(const struct elf_file *elf, const char *name, struct section *section)
{
	for (size_t i = 1; elf_file_section(elf, i, section); i++)
		if (strcmp(section->name, name) == 0)
			return true;
	return false;
}

struct cursor elf_file_section_bytes(const struct elf_file *elf, const struct section *section)
{
	struct cursor bytes = file_bytes(elf, section->header.sh_offset, section->header.sh_size);

	if (section->header.sh_type == SHT_NOBITS || bytes.left != section->header.sh_size)
		return (struct cursor){ 0 };
	bytes.address = section->header.sh_addr;
	return bytes;
}

struct strings strings_from(struct cursor bytes)
{
	const uint8_t *last = bytes.left ? memrchr(bytes.at, 0, bytes.left) : NULL;

	return (struct strings){ (const char *)bytes.at, last ? (size_t)(last - bytes.at) + 1 : 0 };
}

/* The layout of an ELF file. Segments are read as the kernel reads them, without libelf, so that a
 * program whose section table is missing or broken still has its code. */
#include "common/symbols/image.h"

#include <gelf.h>

#include "common/base/macros.h"

/* Linkers write a handful of each. The limits keep every search of these tables short. */
enum {
	MAX_SEGMENTS = 256,
	MAX_DYNAMIC_ENTRIES = 4096,
};

static struct cursor file_bytes(const struct image *image, uint64_t offset, uint64_t size)
{
	if (offset >= image->size)
		return (struct cursor){ 0 };
	return (struct cursor){ .at = image->bytes + offset,
				.left = MIN(size, image->size - offset) };
}

static bool read_header(struct image *image)
{
	struct cursor file = file_bytes(image, 0, image->size);
	Elf64_Ehdr header;

	if (!cursor_copy(&file, &header, sizeof header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
	    header.e_machine != EM_X86_64)
		return false;
	image->header = header;
	return true;
}

static void add_segment(struct image *image, Elf64_Phdr segment)
{
	segment.p_filesz = file_bytes(image, segment.p_offset, segment.p_filesz).left;
	if (segment.p_filesz && segment.p_filesz < UINT64_MAX - segment.p_vaddr &&
	    image->segments.count < MAX_SEGMENTS)
		vec_push(&image->segments, segment);
}

static void read_segments(struct image *image)
{
	struct cursor table = file_bytes(image, image->header.e_phoff,
					 image->header.e_phnum * sizeof(Elf64_Phdr));
	Elf64_Phdr segment;

	while (cursor_copy(&table, &segment, sizeof segment)) {
		if (segment.p_type == PT_LOAD)
			add_segment(image, segment);
		else if (segment.p_type == PT_INTERP)
			image->has_interpreter = true;
		else if (segment.p_type == PT_GNU_EH_FRAME)
			image->unwind_header = segment.p_vaddr;
		else if (segment.p_type == PT_DYNAMIC)
			image->dynamic = file_bytes(
				image, segment.p_offset,
				MIN(segment.p_filesz, MAX_DYNAMIC_ENTRIES * sizeof(Elf64_Dyn)));
	}
}

/* libelf writes to the bytes when it decompresses a section. It is asked for headers alone, and
 * not for names, since a table of names may claim to be compressed. */
static void open_sections(struct image *image)
{
	struct section names;
	size_t index;

	elf_version(EV_CURRENT);
	image->elf = elf_memory((char *)image->bytes, image->size);
	if (image->elf && elf_getshdrstrndx(image->elf, &index) == 0 &&
	    image_section(image, index, &names))
		image->section_names = strings_from(image_section_bytes(image, &names));
}

void image_init(struct image *image, const void *bytes, size_t size)
{
	*image = (struct image){ .bytes = bytes, .size = size };
	if (!read_header(image))
		return;
	read_segments(image);
	open_sections(image);
}

void image_deinit(struct image *image)
{
	elf_end(image->elf);
	vec_free(&image->segments);
}

struct cursor image_at(const struct image *image, uint64_t address)
{
	for (size_t i = 0; i < image->segments.count; i++) {
		const Elf64_Phdr *segment = &image->segments.items[i];
		uint64_t into = address - segment->p_vaddr;

		if (into < segment->p_filesz)
			return (struct cursor){ .at = image->bytes + segment->p_offset + into,
						.left = segment->p_filesz - into,
						.address = address };
	}
	return (struct cursor){ .address = address };
}

struct cursor image_span(const struct image *image, struct span span)
{
	struct cursor bytes = image_at(image, span.start);

	bytes.left = span.start < span.end ? MIN(bytes.left, span.end - span.start) : 0;
	return bytes;
}

bool image_is_code(const struct image *image, uint64_t address, struct span *window)
{
	bool found = false;

	for (size_t i = 0; i < image->segments.count; i++) {
		const Elf64_Phdr *segment = &image->segments.items[i];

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

uint64_t image_offset_of(const struct image *image, uint64_t address)
{
	struct cursor bytes = image_at(image, address);

	return bytes.at ? (uint64_t)(bytes.at - image->bytes) : address;
}

uint64_t image_address_of(const struct image *image, uint64_t offset)
{
	const Elf64_Phdr *best = NULL;

	for (size_t i = 0; i < image->segments.count; i++) {
		const Elf64_Phdr *segment = &image->segments.items[i];

		if (offset < ALIGN_DOWN(segment->p_offset, PAGE_BYTES) ||
		    offset >= segment->p_offset + segment->p_filesz)
			continue;
		if (!best || (segment->p_flags & PF_X) >= (best->p_flags & PF_X))
			best = segment;
	}
	return best ? best->p_vaddr + offset - best->p_offset : offset;
}

uint64_t image_dynamic(const struct image *image, int64_t tag)
{
	struct cursor table = image->dynamic;
	Elf64_Dyn entry;

	while (cursor_copy(&table, &entry, sizeof entry) && entry.d_tag != DT_NULL)
		if (entry.d_tag == tag)
			return entry.d_un.d_val;
	return 0;
}

struct cursor image_dynamic_table(const struct image *image, int64_t tag, int64_t size_tag)
{
	uint64_t start = image_dynamic(image, tag);
	uint64_t size = start ? image_dynamic(image, size_tag) : 0;

	return image_span(image, (struct span){ start, start + size });
}

bool image_section(const struct image *image, size_t index, struct section *section)
{
	Elf_Scn *found = image->elf ? elf_getscn(image->elf, index) : NULL;

	if (!found || !gelf_getshdr(found, &section->header))
		return false;
	section->name = strings_get(image->section_names, section->header.sh_name);
	return true;
}

bool image_find_section(const struct image *image, const char *name, struct section *section)
{
	for (size_t i = 1; image_section(image, i, section); i++)
		if (strcmp(section->name, name) == 0)
			return true;
	return false;
}

struct cursor image_section_bytes(const struct image *image, const struct section *section)
{
	struct cursor bytes = file_bytes(image, section->header.sh_offset, section->header.sh_size);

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

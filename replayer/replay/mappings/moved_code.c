/* Gives its file back to code that a program has copied onto anonymous memory at the same address,
 * as servers do to get huge pages. After a checkpoint, only the file's other mappings are left to
 * say where its code belongs. So every mapping of an ELF file notes that, and the bytes decide. */
#include "common/symbols/elf_file.h"
#include "replayer/replay/session.h"

#include <string.h>
#include <sys/mman.h>

static void add_home(struct replayed *image, const struct record_map_file *record,
		     const struct stored_file *file, const Elf64_Phdr *code, uint64_t bias)
{
	const uint64_t start = ALIGN_DOWN(code->p_vaddr + bias, PAGE_BYTES);

	vec_each(home, &image->homes)
		if (home->file == file && home->start == start)
			return;
	vec_push(&image->homes,
		 (struct code_home){
			 .file = file,
			 .path = xstrdup(record->path),
			 .start = start,
			 .end = ALIGN_UP(code->p_vaddr + bias + code->p_filesz, PAGE_BYTES),
			 .offset = ALIGN_DOWN(code->p_offset, PAGE_BYTES),
			 .is_main = record->is_main,
		 });
}

/* Segments may share a page of the file, and then the mapping may be of any of them. */
void moved_code_note(struct replayed *image, const struct record_map_file *record,
		     const struct stored_file *file)
{
	struct elf_file elf;

	image->process.space.on_unknown_code = moved_code_recognise;
	image->process.space.context = image;
	elf_file_init(&elf, file->bytes, file->size);
	vec_each(mapped, &elf.segments) {
		const uint64_t bias =
			record->address - (mapped->p_vaddr + record->offset - mapped->p_offset);

		if (record->offset < ALIGN_DOWN(mapped->p_offset, PAGE_BYTES) ||
		    record->offset >= mapped->p_offset + mapped->p_filesz)
			continue;
		vec_each(code, &elf.segments)
			if (code->p_flags & PF_X)
				add_home(image, record, file, code, bias);
	}
	elf_file_deinit(&elf);
}

/* The program may have patched a little of it since, as it may with code that it has not moved. */
static bool is_mostly_from(struct replayed *image, const struct code_home *home, struct span span)
{
	uint8_t page[PAGE_BYTES];
	uint64_t equal = 0;

	for (uint64_t at = span.start; at < span.end; at += PAGE_BYTES) {
		const uint64_t offset = home->offset + (at - home->start);
		const size_t size =
			offset < home->file->size ? MIN(PAGE_BYTES, home->file->size - offset) : 0;

		if (size && tracee_peek_forced(&image->tracee, GUEST(at), page, size) == size &&
		    memcmp(page, home->file->bytes + offset, size) == 0)
			equal += PAGE_BYTES;
		if (equal > (span.end - span.start) / 2)
			return true;
	}
	return false;
}

void moved_code_recognise(void *context, const struct mapping *mapping)
{
	struct replayed *image = context;

	vec_each(home, &image->homes) {
		const struct span span = { MAX(home->start, mapping->start),
					   MIN(home->end, mapping->end) };

		if (span.start >= span.end)
			continue;

		const struct code_area *area =
			space_area_at(&image->process.space, GUEST(span.start));

		if ((area && area->origin && area->end >= span.end) ||
		    !is_mostly_from(image, home, span))
			continue;
		memory_map_code(image,
				&(struct code_home){ home->file, home->path, span.start, span.end,
						     home->offset + (span.start - home->start),
						     home->is_main },
				true);
	}
}

void moved_code_find_all(struct replayed *image)
{
	struct mapping mapping;
	struct maps maps;

	if (!image->homes.count)
		return;
	maps_init(&maps, &image->tracee);
	while (maps_next(&maps, &mapping))
		if (mapping.protection & PROT_EXEC && !mapping.hidden &&
		    (!mapping.inode || mapping.shared))
			moved_code_recognise(image, &mapping);
	maps_deinit(&maps);
}

void moved_code_fork(struct replayed *child, const struct replayed *parent)
{
	vec_copy(&child->homes, &parent->homes);
	vec_each(home, &child->homes)
		home->path = xstrdup(home->path);
	child->process.space.on_unknown_code = parent->process.space.on_unknown_code;
	child->process.space.context = child;
}

void moved_code_deinit(struct replayed *image)
{
	vec_each(home, &image->homes)
		free((char *)home->path);
	vec_free(&image->homes);
}

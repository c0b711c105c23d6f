/* A file's segments after relocation. Most linkers store the value in place as well, so a segment
 * is copied only once a relocation would change it. */
#include "common/symbols/loaded.h"

#include "common/base/macros.h"
#include "common/symbols/pointers.h"

static void store(struct loaded *loaded, uint64_t address, uint64_t value)
{
	const struct loaded_segment *found = loaded_segment_at(loaded, address);

	if (!found || found->size - (address - found->start) < sizeof value ||
	    memcmp(found->bytes + (address - found->start), &value, sizeof value) == 0)
		return;

	struct loaded_segment *segment = &loaded->segments[found - loaded->segments];

	if (!segment->copy)
		segment->bytes = segment->copy = xmemdup(segment->bytes, segment->size);
	memcpy(segment->copy + (address - segment->start), &value, sizeof value);
}

void loaded_init(struct loaded *loaded, struct pointers *pointers)
{
	const struct elf_file *elf = pointers->symtab->elf;
	struct cursor table = elf_file_dynamic_table(elf, DT_RELA, DT_RELASZ);
	Elf64_Rela relocation;

	*loaded = (struct loaded){ .count = MIN(elf->segments.count, LOADED_SEGMENTS_MAX) };
	for (size_t i = 0; i < loaded->count; i++) {
		const Elf64_Phdr *header = &elf->segments.items[i];

		loaded->segments[i] = (struct loaded_segment){
			.start = header->p_vaddr,
			.size = header->p_filesz,
			.bytes = elf->bytes + header->p_offset,
			.writable = header->p_flags & PF_W,
			.code = header->p_flags & PF_X,
		};
	}
	while (cursor_copy(&table, &relocation, sizeof relocation))
		if (ELF64_R_TYPE(relocation.r_info) != R_X86_64_NONE)
			store(loaded, relocation.r_offset,
			      pointers_value_of(pointers, &relocation));
}

void loaded_deinit(struct loaded *loaded)
{
	for (size_t i = 0; i < loaded->count; i++)
		free(loaded->segments[i].copy);
}

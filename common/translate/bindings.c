/* Guesses where a library's calls of its own functions go, which pass through its PLT. */
#include "common/symbols/elf_file.h"
#include "common/trace/files.h"
#include "common/translate/batch.h"

static const struct elf_file *elf_of(struct unit *unit)
{
	const struct stored_file *file = unit->mapping.origin->file;

	if (!unit->elf) {
		unit->elf = xmalloc(sizeof *unit->elf);
		elf_file_init(unit->elf, file->bytes, file->size);
	}
	return unit->elf;
}

/* Linkers give the relocations the order of their slots. */
static bool find_relocation(const struct elf_file *elf, uint64_t slot, Elf64_Rela *found)
{
	const struct cursor table = elf_file_dynamic_table(elf, DT_JMPREL, DT_PLTRELSZ);
	struct cursor cursor = table;

	if (!cursor_copy(&cursor, found, sizeof *found))
		return false;

	const uint64_t index = (slot - found->r_offset) / sizeof slot;

	cursor = table;
	return index < table.left && cursor_take(&cursor, index * sizeof *found) &&
	       cursor_copy(&cursor, found, sizeof *found) && found->r_offset == slot &&
	       ELF64_R_TYPE(found->r_info) == R_X86_64_JUMP_SLOT;
}

uint64_t binding_guess(struct batch *batch, uint64_t slot)
{
	const struct unit_mapping *mapping = &batch->out->mapping;
	const struct elf_file *elf = elf_of(batch->out);
	const uint64_t bias = mapping->base - elf_file_address_of(elf, mapping->offset);
	Elf64_Rela relocation;
	Elf64_Sym symbol;

	if (!find_relocation(elf, slot - bias, &relocation))
		return 0;

	struct cursor symbols =
		elf_file_at(elf, elf_file_dynamic(elf, DT_SYMTAB) +
					 ELF64_R_SYM(relocation.r_info) * sizeof symbol);

	if (!cursor_copy(&symbols, &symbol, sizeof symbol) || symbol.st_shndx == SHN_UNDEF ||
	    ELF64_ST_TYPE(symbol.st_info) != STT_FUNC ||
	    symbol.st_value + bias - mapping->base >= mapping->size)
		return 0;
	return symbol.st_value + bias;
}

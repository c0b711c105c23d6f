/* Reads the relocations of a file's PLT, and the symbols that they name. */
#include "common/translate/bindings.h"

#include "common/symbols/dynsym.h"
#include "common/trace/files.h"
#include "common/translate/manner.h"
#include "common/translate/translate.h"

#include <string.h>

struct bindings {
	struct cursor relocations;
	struct symbol_table symbols;
	uint64_t bias;
};

static const struct bindings *bindings_of(struct unit *unit)
{
	const struct unit_mapping *mapping = &unit->mapping;
	struct elf_file elf;

	if (unit->bindings)
		return unit->bindings;
	elf_file_init(&elf, mapping->origin->file->bytes, mapping->origin->file->size);
	unit->bindings = xmalloc(sizeof *unit->bindings);
	*unit->bindings =
		(struct bindings){ elf_file_dynamic_table(&elf, DT_JMPREL, DT_PLTRELSZ),
				   dynsym_locate(&elf),
				   mapping->base - elf_file_address_of(&elf, mapping->offset) };
	elf_file_deinit(&elf);
	return unit->bindings;
}

/* Linkers give the relocations the order of their slots. */
static bool find_relocation(struct unit *unit, uint64_t slot, Elf64_Rela *found)
{
	const struct bindings *bindings = bindings_of(unit);
	const uint64_t address = slot - bindings->bias;
	struct cursor table = bindings->relocations;

	if (!cursor_copy(&table, found, sizeof *found))
		return false;

	const uint64_t index = (address - found->r_offset) / sizeof slot;

	table = bindings->relocations;
	return index < table.left && cursor_take(&table, index * sizeof *found) &&
	       cursor_copy(&table, found, sizeof *found) && found->r_offset == address &&
	       ELF64_R_TYPE(found->r_info) == R_X86_64_JUMP_SLOT;
}

uint64_t bindings_guess(struct unit *unit, const struct guest_insn *jump)
{
	Elf64_Rela relocation;
	Elf64_Sym symbol;

	if (jump->class != CLASS_JUMP_INDIRECT || !jump->layout.rip_relative || unit_is_low(unit) ||
	    !translation_has(TRANSLATION_BINDINGS) ||
	    !find_relocation(unit, insn_operand_address(jump), &relocation) ||
	    ELF64_R_SYM(relocation.r_info) >= unit->bindings->symbols.count)
		return 0;
	memcpy(&symbol,
	       unit->bindings->symbols.entries + ELF64_R_SYM(relocation.r_info) * sizeof symbol,
	       sizeof symbol);

	const uint64_t address = symbol.st_value + unit->bindings->bias;
	const int64_t distance = (int64_t)(insn_operand_address(jump) - address);
	const bool is_own = symbol.st_shndx != SHN_UNDEF &&
			    ELF64_ST_TYPE(symbol.st_info) == STT_FUNC &&
			    address - unit->mapping.base < unit->mapping.size;

	return is_own && distance == (int32_t)distance ? address : 0;
}

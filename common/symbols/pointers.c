/* Pointers after relocation. Packed (RELR) relocations need no reading: they only add the bias. */
#include "common/symbols/pointers.h"

#include "common/base/macros.h"

void pointers_init(struct pointers *pointers, struct symtab *symtab)
{
	*pointers = (struct pointers){ .symtab = symtab };
}

void pointers_deinit(struct pointers *pointers)
{
	vec_free(&pointers->relocated);
}

uint64_t pointers_value_of(struct pointers *pointers, const Elf64_Rela *relocation)
{
	struct symbol symbol;

	switch (ELF64_R_TYPE(relocation->r_info)) {
	case R_X86_64_RELATIVE:
		return (uint64_t)relocation->r_addend;
	case R_X86_64_64:
	case R_X86_64_GLOB_DAT:
	case R_X86_64_JUMP_SLOT:
		if (!symtab_get(pointers->symtab, ELF64_R_SYM(relocation->r_info), &symbol) ||
		    !symbol.defined || symbol.type == STT_GNU_IFUNC)
			return 0;
		return symbol.address + (uint64_t)relocation->r_addend;
	default:
		return 0;
	}
}

/* Linkers put the relative relocations first and in order, so most pointers need no index. */
static bool find_relative(const struct elf_file *elf, uint64_t address, Elf64_Rela *found)
{
	struct cursor table = elf_file_dynamic_table(elf, DT_RELA, DT_RELASZ);
	size_t stated = elf_file_dynamic(elf, DT_RELACOUNT);
	size_t high = MIN(stated, table.left / sizeof *found);
	size_t low = 0;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		memcpy(found, table.at + middle * sizeof *found, sizeof *found);
		if (found->r_offset == address)
			return true;
		if (found->r_offset < address)
			low = middle + 1;
		else
			high = middle;
	}
	return false;
}

static void add_table(struct pointers *pointers, int64_t tag, int64_t size_tag)
{
	struct cursor table = elf_file_dynamic_table(pointers->symtab->elf, tag, size_tag);
	Elf64_Rela relocation;

	while (cursor_copy(&table, &relocation, sizeof relocation))
		if (ELF64_R_TYPE(relocation.r_info) != R_X86_64_NONE)
			address_list_add(&pointers->relocated, relocation.r_offset,
					 pointers_value_of(pointers, &relocation));
}

uint64_t pointers_read(struct pointers *pointers, uint64_t address)
{
	const struct elf_file *elf = pointers->symtab->elf;
	struct cursor stored = elf_file_at(elf, address);
	Elf64_Rela relocation;

	if (find_relative(elf, address, &relocation))
		return pointers_value_of(pointers, &relocation);
	if (!pointers->indexed) {
		pointers->indexed = true;
		add_table(pointers, DT_RELA, DT_RELASZ);
		add_table(pointers, DT_JMPREL, DT_PLTRELSZ);
		address_list_sort(&pointers->relocated);
	}

	const struct address_entry *listed = address_list_at(&pointers->relocated, address);

	return listed ? listed->value : cursor_unsigned(&stored, sizeof(uint64_t));
}

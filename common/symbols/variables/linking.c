/* A program's thread-local block lies just below the thread pointer. A library's is wherever the
 * loader chose, which it tells the library's code through a relocation. */
#include "common/symbols/variables/linking.h"

#include <gelf.h>

#include "common/base/macros.h"
#include "common/symbols/module.h"

/* All zeros if there is none. */
static GElf_Phdr tls_segment(const struct elf_file *elf)
{
	GElf_Phdr segment;

	for (int i = 0; elf->libelf && gelf_getphdr(elf->libelf, i, &segment); i++)
		if (segment.p_type == PT_TLS)
			return segment;
	return (GElf_Phdr){ 0 };
}

static struct tls_anchor anchor_of_program(const struct elf_file *elf)
{
	const GElf_Phdr segment = tls_segment(elf);
	const uint64_t end = ALIGN_UP(segment.p_vaddr + segment.p_memsz, MAX(segment.p_align, 1));

	return (struct tls_anchor){ segment.p_memsz ? TLS_FIXED : TLS_UNKNOWN,
				    .offset = segment.p_vaddr - end };
}

bool linking_tls_offset(struct catalog *catalog, uint64_t *number)
{
	const GElf_Phdr segment = tls_segment(catalog->symtab->elf);
	const bool may_be_offset = *number < segment.p_memsz;
	const bool may_be_address = *number - segment.p_vaddr < segment.p_memsz;

	if (may_be_address)
		*number -= segment.p_vaddr;
	return may_be_offset != may_be_address;
}

/* A relocation with no symbol is best, since another module may define the same symbol. */
static struct tls_anchor anchor_of_library(struct symtab *symtab)
{
	struct cursor table = elf_file_dynamic_table(symtab->elf, DT_RELA, DT_RELASZ);
	struct tls_anchor anchor = { .kind = TLS_UNKNOWN };
	Elf64_Rela relocation;

	while (cursor_copy(&table, &relocation, sizeof relocation)) {
		const uint64_t type = ELF64_R_TYPE(relocation.r_info);
		const uint64_t id = ELF64_R_SYM(relocation.r_info);
		struct symbol symbol = { 0 };

		if ((type != R_X86_64_DTPMOD64 && type != R_X86_64_TPOFF64) ||
		    (id && !(symtab_get(symtab, id, &symbol) && symbol.defined)))
			continue;
		anchor = (struct tls_anchor){ type == R_X86_64_TPOFF64 ? TLS_BY_OFFSET : TLS_BY_ID,
					      relocation.r_offset,
					      -symbol.address - (uint64_t)relocation.r_addend };
		if (!id)
			break;
	}
	return anchor;
}

const struct tls_anchor *linking_tls_anchor(struct catalog *catalog)
{
	if (!catalog->tls) {
		catalog->tls = catalog_allocate(catalog, sizeof *catalog->tls);
		*catalog->tls = module_is_program(catalog->module)
					? anchor_of_program(catalog->symtab->elf)
					: anchor_of_library(catalog->symtab);
	}
	return catalog->tls;
}

static void list_exported(struct catalog *catalog)
{
	struct cursor table = elf_file_dynamic_table(catalog->symtab->elf, DT_RELA, DT_RELASZ);
	Elf64_Rela relocation;
	struct symbol symbol;

	for (uint64_t id = 0; symtab_next_export(catalog->symtab, &id, &symbol);)
		if (symbol.type == STT_OBJECT) {
			struct exported *exported = catalog_allocate(catalog, sizeof *exported);

			exported->name = symbol.name;
			map_set_pointer(&catalog->exported, symbol.address, exported);
		}
	while (cursor_copy(&table, &relocation, sizeof relocation)) {
		if (ELF64_R_TYPE(relocation.r_info) != R_X86_64_GLOB_DAT ||
		    !symtab_get(catalog->symtab, ELF64_R_SYM(relocation.r_info), &symbol) ||
		    !symbol.defined)
			continue;

		struct exported *exported = map_get_pointer(&catalog->exported, symbol.address);

		if (exported)
			exported->slot = relocation.r_offset;
	}
}

const struct exported *linking_exported(struct catalog *catalog, uint64_t address)
{
	if (!catalog->listed_exported && !module_is_program(catalog->module))
		list_exported(catalog);
	catalog->listed_exported = true;
	return map_get_pointer(&catalog->exported, address);
}

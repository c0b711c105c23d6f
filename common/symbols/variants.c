/* The variants of ifuncs: the functions whose addresses a resolver loads. */
#include "common/symbols/variants.h"

#include "common/base/macros.h"

/* lea REG, [rip + N]. Matching these bytes, and then asking that a function start at the target,
 * finds the same as decoding every resolver would, in a small part of the time. */
enum {
	OPCODE_LEA = 0x8d,
	MODRM_FORM_MASK = 0xc7,
	MODRM_RIP_RELATIVE = 0x05,
	MAX_RESOLVER_BYTES = 4096,
};

/* Old aliases that are shorter than the names that programs call. */
static const char *const obsolete_names[] = { "bcmp", "index", "rindex" };

void variants_init(struct variants *variants, struct ranges *ranges, struct symtab *symtab)
{
	*variants = (struct variants){ .ranges = ranges, .symtab = symtab };
}

void variants_deinit(struct variants *variants)
{
	map_deinit(&variants->ifuncs);
}

static bool is_obsolete(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(obsolete_names); i++)
		if (strcmp(name, obsolete_names[i]) == 0)
			return true;
	return false;
}

static bool find_listed(struct variants *variants, uint64_t address, struct symbol *ifunc)
{
	uint64_t listed = map_get(&variants->ifuncs, address);

	return listed && symtab_get(variants->symtab, listed - 1, ifunc);
}

static void add_variant(struct variants *variants, uint64_t address, const struct symbol *ifunc)
{
	struct symbol rival;

	if (!find_listed(variants, address, &rival) || symbol_is_better(ifunc, &rival))
		map_set(&variants->ifuncs, address, ifunc->id + 1);
}

static void read_resolver(struct variants *variants, const struct symbol *ifunc)
{
	struct cursor code = elf_file_at(variants->ranges->elf, ifunc->address);

	code.left = MIN(code.left, MIN(ifunc->size, MAX_RESOLVER_BYTES));
	while (code.left) {
		if (cursor_unsigned(&code, 1) != OPCODE_LEA)
			continue;

		struct cursor operands = code;
		uint64_t form = cursor_unsigned(&operands, 1) & MODRM_FORM_MASK;
		uint64_t displacement = cursor_signed(&operands, sizeof(int32_t));

		if (form == MODRM_RIP_RELATIVE && !operands.failed)
			add_variant(variants, operands.address + displacement, ifunc);
	}
}

static void index_variants(struct variants *variants)
{
	struct symtab *symtab = variants->symtab;
	const address_list *ifuncs = symtab_ifuncs(symtab);
	struct symbol ifunc;

	variants->indexed = true;
	for (size_t i = 0; i < ifuncs->count; i++)
		if (symtab_get(symtab, ifuncs->items[i].value, &ifunc) && *ifunc.name &&
		    !is_obsolete(ifunc.name))
			read_resolver(variants, &ifunc);
}

bool variants_ifunc_of(struct variants *variants, uint64_t address, struct symbol *ifunc)
{
	if (!variants->indexed)
		index_variants(variants);
	return find_listed(variants, address, ifunc) && ranges_starts_at(variants->ranges, address);
}

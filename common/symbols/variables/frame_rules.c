/* The rules of one address, from .eh_frame or else .debug_frame. */
#include "common/symbols/variables/frame_rules.h"

#include "common/symbols/dwarf_units.h"
#include "common/symbols/module.h"

static Dwarf_Frame *find_frame(struct catalog *catalog, uint64_t address)
{
	Elf *elf = catalog->symtab->elf->libelf;
	Dwarf_Frame *frame;

	if (!catalog->sought_unwind_tables && elf)
		catalog->unwind_tables = dwarf_getcfi_elf(elf);
	catalog->sought_unwind_tables = true;
	if (dwarf_cfi_addrframe(catalog->unwind_tables, address, &frame) == 0)
		return frame;

	struct dwarf_unit *unit = dwarf_units_get(module_dwarf(catalog->module), 0);

	if (!unit)
		return NULL;
	dwarf_unit_load_locations(unit);
	return dwarf_cfi_addrframe(dwarf_getcfi(unit->units->own.dwarf), address, &frame) ? NULL
											  : frame;
}

struct frame_rules frame_rules_read(struct catalog *catalog, uint64_t address, uint64_t *end)
{
	struct frame_rules rules = { find_frame(catalog, address), .base = DWARF_NO_REGISTER };

	*end = UINT64_MAX;
	if (!rules.frame)
		return rules;
	dwarf_frame_info(rules.frame, NULL, end, NULL);
	if (dwarf_frame_cfa(rules.frame, &rules.cfa.ops, &rules.cfa.count) != 0)
		rules.cfa.count = 0;
	if (rules.cfa.count == 1 && rules.cfa.ops->atom == DW_OP_bregx &&
	    rules.cfa.ops->number < DWARF_RETURN_ADDRESS) {
		rules.base = (unsigned)rules.cfa.ops->number;
		rules.offset = (int64_t)rules.cfa.ops->number2;
	}
	return rules;
}

const struct frame_rules *frame_rules_at(struct catalog *catalog, uint64_t address)
{
	struct frame_rules *rules = map_get_pointer(&catalog->frame_rules, address);

	if (!rules) {
		rules = catalog_allocate(catalog, sizeof *rules);
		*rules = frame_rules_read(catalog, address, &(uint64_t){ 0 });
		catalog_keep(catalog, rules->frame);
		map_set_pointer(&catalog->frame_rules, address, rules);
	}
	return rules;
}

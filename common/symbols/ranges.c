/* Divides a file's addresses into ranges.
 *
 * The sources of facts are asked in order of trust: PLT sections, sized symbols, unwind entries.
 * Each cuts a window around the address down to where its answer holds, and the first to claim the
 * address gets what is left. So ranges cannot overlap, whatever the file says and in whatever order
 * they are asked for. What none claims is a gap, for gaps.c to divide. */
#include "common/symbols/ranges.h"

#include "common/symbols/fragments.h"
#include "common/symbols/spelling.h"
#include "common/symbols/stubs.h"

void ranges_init(struct ranges *ranges, struct pointers *pointers)
{
	*ranges = (struct ranges){
		.elf = pointers->symtab->elf,
		.symtab = pointers->symtab,
	};
	unwind_init(&ranges->unwind, ranges->elf);
	gaps_init(&ranges->gaps, pointers, &ranges->disasm);
}

void ranges_deinit(struct ranges *ranges)
{
	unwind_deinit(&ranges->unwind);
	gaps_deinit(&ranges->gaps);
	disasm_deinit(&ranges->disasm);
	vec_free(&ranges->plts);
	vec_free(&ranges->known);
	map_deinit(&ranges->by_start);
}

static void read_sections(struct ranges *ranges)
{
	struct section section;

	if (ranges->sections_read)
		return;
	ranges->sections_read = true;
	for (size_t i = 1; elf_file_section(ranges->elf, i, &section); i++) {
		if (stub_is_section(section.name)) {
			address_list_add(&ranges->plts, section.header.sh_addr, 1);
			address_list_add(&ranges->plts,
					 section.header.sh_addr + section.header.sh_size, 0);
		}
	}
	address_list_sort(&ranges->plts);
}

enum claimant {
	BY_NO_SEGMENT,
	BY_PLT,
	BY_SYMBOL,
	BY_UNWIND_ENTRY,
	BY_NOTHING,
};

struct claim {
	enum claimant by;
	struct span window;
	uint64_t
		start; /* of the symbol or the entry; before the window, if something cut into it */
	struct unwind_entry entry;
};

static struct claim find_claim(struct ranges *ranges, uint64_t address)
{
	struct claim claim = { .window = EVERYWHERE };

	if (!elf_file_is_code(ranges->elf, address, &claim.window))
		return claim;
	read_sections(ranges);

	const struct address_entry *plt =
		address_list_around(&ranges->plts, address, &claim.window);

	if (plt && plt->value) {
		claim.by = BY_PLT;
		claim.start = claim.window.start;
	} else if (symtab_body_at(ranges->symtab, address, &claim.window, &claim.start)) {
		claim.by = BY_SYMBOL;
	} else if (unwind_entry_at(&ranges->unwind, address, &claim.window, &claim.entry)) {
		claim.by = BY_UNWIND_ENTRY;
		claim.start = claim.entry.code.start;
	} else {
		claim.by = BY_NOTHING;
	}
	return claim;
}

bool ranges_starts_at(struct ranges *ranges, uint64_t address)
{
	struct claim claim = find_claim(ranges, address);

	return (claim.by == BY_SYMBOL || claim.by == BY_UNWIND_ENTRY) && claim.start == address;
}

/* The previous unwind entry is nearly always the parent's, and saves a search by name. */
static uint64_t find_named_parent(struct ranges *ranges, const struct symbol *part, size_t length)
{
	struct span window = EVERYWHERE;
	struct unwind_entry entry;
	struct unwind_entry previous;
	struct symbol parent;

	if (unwind_entry_at(&ranges->unwind, part->address, &window, &entry) &&
	    unwind_previous(&ranges->unwind, &entry, &previous) &&
	    symtab_best_at(ranges->symtab, previous.code.start, &parent) &&
	    strncmp(parent.name, part->name, length) == 0 && !parent.name[length])
		return parent.address;
	return symtab_namesake(ranges->symtab, part, length);
}

static void judge_by_name(struct ranges *ranges, const struct symbol *symbol,
			  struct code_range *range)
{
	size_t parent_length = spelling_parent_length(symbol->name);

	if (stub_is_symbol(symbol->name)) {
		range->role = CODE_STUB;
	} else if (parent_length) {
		uint64_t parent = find_named_parent(ranges, symbol, parent_length);

		/* Go's "main.cold" is a function, and has nothing called "main" beside it. */
		if (parent) {
			range->role = CODE_FRAGMENT;
			range->owner = parent;
		}
	}
}

static bool is_unnamed_stub(struct ranges *ranges, struct span span)
{
	struct cursor code = elf_file_span(ranges->elf, span);

	return stub_thunk_end(&ranges->disasm, code) ||
	       (!elf_file_has_sections(ranges->elf) && stub_plt_end(&ranges->disasm, code));
}

static void judge_by_code(struct ranges *ranges, const struct unwind_entry *entry,
			  struct code_range *range)
{
	uint64_t parent;

	if (is_unnamed_stub(ranges, entry->code)) {
		range->role = CODE_STUB;
	} else if (range->start != ranges->elf->header.e_entry &&
		   fragment_recognise(&ranges->unwind, &ranges->disasm, entry, &parent)) {
		struct claim claim = find_claim(ranges, parent);

		range->role = CODE_FRAGMENT;
		if (claim.by == BY_SYMBOL || claim.by == BY_UNWIND_ENTRY)
			range->owner = claim.start;
	}
}

static struct code_range judge(struct ranges *ranges, const struct claim *claim)
{
	struct code_range range = { claim->window.start, claim->window.end, claim->start,
				    CODE_FUNCTION };
	struct symbol symbol;

	if (claim->by == BY_PLT)
		range.role = CODE_STUB;
	else if (claim->start != range.start)
		range.role = CODE_FRAGMENT;
	else if (symtab_best_at(ranges->symtab, range.start, &symbol))
		judge_by_name(ranges, &symbol, &range);
	else if (claim->by == BY_UNWIND_ENTRY)
		judge_by_code(ranges, &claim->entry, &range);
	return range;
}

static const struct code_range *find_claimed(struct ranges *ranges, const struct claim *claim)
{
	size_t known = map_get(&ranges->by_start, claim->window.start);

	if (known)
		return &ranges->known.items[known - 1];
	vec_push(&ranges->known, judge(ranges, claim));
	map_set(&ranges->by_start, claim->window.start, ranges->known.count);
	return vec_last(&ranges->known);
}

struct code_range ranges_find(struct ranges *ranges, uint64_t address)
{
	if (ranges->latest.start <= address && address < ranges->latest.end)
		return ranges->latest;

	struct claim claim = find_claim(ranges, address);

	if (claim.by == BY_NO_SEGMENT)
		ranges->latest = (struct code_range){ claim.window.start, claim.window.end,
						      claim.window.start, CODE_UNKNOWN };
	else if (claim.by == BY_NOTHING)
		ranges->latest = gaps_find(&ranges->gaps, claim.window, address);
	else
		ranges->latest = *find_claimed(ranges, &claim);
	return ranges->latest;
}

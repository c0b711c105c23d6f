/* Divides the code that no sized symbol and no unwind entry covers. */
#include "common/symbols/gaps.h"

#include "common/base/macros.h"
#include "common/symbols/stubs.h"

static const struct {
	int64_t tag, size_tag;
	const char *section;
} entry_arrays[] = {
	{ DT_PREINIT_ARRAY, DT_PREINIT_ARRAYSZ, ".preinit_array" },
	{ DT_INIT_ARRAY, DT_INIT_ARRAYSZ, ".init_array" },
	{ DT_FINI_ARRAY, DT_FINI_ARRAYSZ, ".fini_array" },
};

void gaps_init(struct gaps *gaps, struct pointers *pointers, struct disasm *disasm)
{
	*gaps = (struct gaps){
		.elf = pointers->symtab->elf,
		.symtab = pointers->symtab,
		.pointers = pointers,
		.disasm = disasm,
	};
}

void gaps_deinit(struct gaps *gaps)
{
	vec_free(&gaps->entries);
	vec_free(&gaps->pieces);
	map_deinit(&gaps->first_piece);
	map_deinit(&gaps->last_piece);
}

static void add_entry(struct gaps *gaps, uint64_t address)
{
	if (address)
		address_list_add(&gaps->entries, address, 0);
}

static void add_entry_array(struct gaps *gaps, struct cursor array)
{
	for (; array.left >= sizeof(uint64_t); cursor_take(&array, sizeof(uint64_t)))
		add_entry(gaps, pointers_read(gaps->pointers, array.address));
}

/* A static executable has no dynamic table, so its sections have to say the same. */
static void add_static_entries(struct gaps *gaps)
{
	struct section section;

	for (size_t i = 1; elf_file_section(gaps->elf, i, &section); i++)
		if (strcmp(section.name, ".init") == 0 || strcmp(section.name, ".fini") == 0)
			add_entry(gaps, section.header.sh_addr);
	for (size_t i = 0; i < COUNT_OF(entry_arrays); i++)
		if (elf_file_find_section(gaps->elf, entry_arrays[i].section, &section))
			add_entry_array(gaps, elf_file_section_bytes(gaps->elf, &section));
}

static void read_entries(struct gaps *gaps)
{
	const struct elf_file *elf = gaps->elf;

	if (gaps->entries_read)
		return;
	gaps->entries_read = true;
	add_entry(gaps, elf->header.e_entry);
	add_entry(gaps, elf_file_dynamic(elf, DT_INIT));
	add_entry(gaps, elf_file_dynamic(elf, DT_FINI));
	for (size_t i = 0; i < COUNT_OF(entry_arrays); i++)
		add_entry_array(gaps, elf_file_dynamic_table(elf, entry_arrays[i].tag,
							     entry_arrays[i].size_tag));
	if (!elf->dynamic.left)
		add_static_entries(gaps);
	address_list_sort(&gaps->entries);
}

static void add_piece(struct gaps *gaps, struct span span, uint64_t owner, enum code_role role)
{
	if (span.start < span.end)
		vec_push(&gaps->pieces, (struct code_range){ span.start, span.end, owner, role });
}

/* Code in which no start is known may still hold stubs. */
static void add_unknown(struct gaps *gaps, struct span span)
{
	struct cursor code = elf_file_span(gaps->elf, span);
	address_list stubs = { 0 };
	uint64_t at = span.start;

	stub_find_thunks(gaps->disasm, code, &stubs);
	if (!elf_file_has_sections(gaps->elf))
		stub_find_plts(gaps->disasm, code, &stubs);
	address_list_sort(&stubs);
	vec_each(stub, &stubs) {
		if (stub->address < at)
			continue;
		add_piece(gaps, (struct span){ at, stub->address }, at, CODE_UNKNOWN);
		add_piece(gaps, (struct span){ stub->address, stub->value }, stub->address,
			  CODE_STUB);
		at = stub->value;
	}
	add_piece(gaps, (struct span){ at, span.end }, at, CODE_UNKNOWN);
	vec_free(&stubs);
}

/* Unnamed functions may follow an entry that has no symbol, so it keeps only the code that is
 * plainly its own. */
static void add_unnamed(struct gaps *gaps, struct span span)
{
	uint64_t end = span.start;

	if (address_list_at(&gaps->entries, span.start))
		end = disasm_function_end(gaps->disasm, elf_file_span(gaps->elf, span));
	add_piece(gaps, (struct span){ span.start, end }, span.start, CODE_FUNCTION);
	add_unknown(gaps, (struct span){ end, span.end });
}

/* The latest function that a sizeless symbol began, in a gap that ends at `limit`. */
struct open_function {
	const char *name;
	uint64_t start, limit;
	uint64_t end; /* by its instructions; 0 until that is needed */
};

/* Assembly has local labels for its loops as well as for its private functions. NASM names the
 * former after their function; otherwise the function's flow has to reach them. */
static bool is_inner_label(struct gaps *gaps, struct open_function *function,
			   const struct symbol *label)
{
	if (!function->name || !label->local || label->type != STT_NOTYPE)
		return false;

	size_t length = strlen(function->name);

	if (strncmp(label->name, function->name, length) == 0 && label->name[length] == '.')
		return true;
	if (!function->end)
		function->end = disasm_function_end(
			gaps->disasm, elf_file_span(gaps->elf, (struct span){ function->start,
									      function->limit }));
	return label->address < function->end;
}

static uint64_t next_start(const address_list *starts, struct span rest)
{
	address_list_around(starts, rest.start, &rest);
	return rest.end;
}

static void divide(struct gaps *gaps, struct span gap)
{
	struct open_function function = { 0 };
	struct symbol symbol;

	read_entries(gaps);
	for (struct span span = gap; span.start < gap.end;
	     span = (struct span){ span.end, gap.end }) {
		span.end = next_start(symtab_code(gaps->symtab), span);
		span.end = next_start(&gaps->entries, span);
		if (!symtab_best_at(gaps->symtab, span.start, &symbol)) {
			add_unnamed(gaps, span);
			function.name = NULL;
		} else if (is_inner_label(gaps, &function, &symbol)) {
			add_piece(gaps, span, function.start,
				  stub_is_symbol(function.name) ? CODE_STUB : CODE_FRAGMENT);
		} else {
			add_piece(gaps, span, span.start,
				  stub_is_symbol(symbol.name) ? CODE_STUB : CODE_FUNCTION);
			function = (struct open_function){ symbol.name, span.start, gap.end, 0 };
		}
	}
}

struct code_range gaps_find(struct gaps *gaps, struct span gap, uint64_t address)
{
	if (!map_get(&gaps->first_piece, gap.start)) {
		map_set(&gaps->first_piece, gap.start, gaps->pieces.count + 1);
		divide(gaps, gap);
		map_set(&gaps->last_piece, gap.start, gaps->pieces.count);
	}

	size_t low = map_get(&gaps->first_piece, gap.start) - 1;
	size_t high = map_get(&gaps->last_piece, gap.start) - 1;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (gaps->pieces.items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return gaps->pieces.items[low];
}

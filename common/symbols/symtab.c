/* The symbols of an ELF file: finding them by address or name, and choosing among aliases. */
#include "common/symbols/symtab.h"

#include "common/base/hash.h"
#include "common/base/macros.h"
#include "common/symbols/dynsym.h"
#include "common/symbols/go_table.h"

#define NO_BODY UINT64_MAX

static struct symbol_table locate_full_table(const struct elf_file *elf)
{
	struct section section;
	struct section names;

	for (size_t i = 1; elf_file_section(elf, i, &section); i++) {
		if (section.header.sh_type != SHT_SYMTAB ||
		    !elf_file_section(elf, section.header.sh_link, &names))
			continue;

		struct cursor entries = elf_file_section_bytes(elf, &section);

		return (struct symbol_table){
			.entries = entries.at,
			.count = entries.left / sizeof(Elf64_Sym),
			.names = strings_from(elf_file_section_bytes(elf, &names)),
		};
	}
	return (struct symbol_table){ 0 };
}

static void locate_tables(struct symtab *symtab)
{
	if (symtab->located)
		return;
	symtab->located = true;
	symtab->tables[TABLE_DYNAMIC] = dynsym_locate(symtab->elf);
	symtab->tables[TABLE_FULL] = locate_full_table(symtab->elf);
	if (!symtab->tables[TABLE_FULL].count)
		symtab->tables[TABLE_GO] = go_table_read(symtab);
}

void symtab_init(struct symtab *symtab, const struct elf_file *elf)
{
	*symtab = (struct symtab){ .elf = elf };
}

void symtab_deinit(struct symtab *symtab)
{
	free((void *)symtab->tables[TABLE_GO].entries);
	vec_free(&symtab->code);
	vec_free(&symtab->bodies);
	vec_free(&symtab->ifuncs);
	vec_free(&symtab->by_name);
	vec_free(&symtab->files);
	map_deinit(&symtab->best);
}

/* Returns the table that holds the entry, or NULL. */
static inline const struct symbol_table *read_entry(const struct symtab *symtab, uint64_t id,
						    Elf64_Sym *entry)
{
	for (size_t kind = 0; kind < TABLE_KINDS; kind++) {
		const struct symbol_table *table = &symtab->tables[kind];

		if (id < table->count) {
			memcpy(entry, table->entries + id * sizeof *entry, sizeof *entry);
			return table;
		}
		id -= table->count;
	}
	return NULL;
}

bool symtab_get(struct symtab *symtab, uint64_t id, struct symbol *symbol)
{
	Elf64_Sym entry;

	locate_tables(symtab);

	const struct symbol_table *table = read_entry(symtab, id, &entry);

	if (!table)
		return false;

	bool local = ELF64_ST_BIND(entry.st_info) == STB_LOCAL;
	int visibility = ELF64_ST_VISIBILITY(entry.st_other);

	*symbol = (struct symbol){
		.id = id,
		.name = strings_get(table->names, entry.st_name),
		.address = entry.st_value,
		.size = entry.st_size,
		.type = ELF64_ST_TYPE(entry.st_info),
		.defined = entry.st_shndx != SHN_UNDEF,
		.local = local,
		.exported = !local && (visibility == STV_DEFAULT || visibility == STV_PROTECTED),
	};
	return true;
}

/* Assembly often leaves its functions untyped, but so are the marks that tools leave: the linker's
 * lie at or past the end of a section, and those of assemblers and annobin start with a dot. */
static bool is_label_in_code(const struct symtab *symtab, const Elf64_Sym *entry, const char *name)
{
	struct section section;

	if (*name == '.' || entry->st_shndx >= SHN_LORESERVE)
		return false;
	return !elf_file_section(symtab->elf, entry->st_shndx, &section) ||
	       ((section.header.sh_flags & SHF_EXECINSTR) &&
		entry->st_value - section.header.sh_addr < section.header.sh_size);
}

static bool is_in_code(const struct symtab *symtab, const struct symbol_table *table,
		       const Elf64_Sym *entry)
{
	int type = ELF64_ST_TYPE(entry->st_info);

	if (entry->st_shndx == SHN_UNDEF || !entry->st_name)
		return false;
	if (type == STT_NOTYPE)
		return is_label_in_code(symtab, entry, strings_get(table->names, entry->st_name));
	return type == STT_FUNC || type == STT_GNU_IFUNC;
}

/* Adds the boundaries before `next` at which the latest symbol, and then the one around it, end. */
static void end_bodies(address_list *bodies, struct span latest, struct span outer, uint64_t next)
{
	if (!bodies->count || latest.end >= next)
		return;
	if (latest.end < outer.end)
		address_list_add(bodies, latest.end, outer.start);
	if (outer.end < next)
		address_list_add(bodies, outer.end, NO_BODY);
}

/* Where the longest of the aliases from index `*at` ends. Steps over them. */
static uint64_t end_of_aliases(const struct symtab *symtab, size_t *at)
{
	uint64_t start = symtab->code.items[*at].address;
	uint64_t size = 0;
	Elf64_Sym entry;

	for (; *at < symtab->code.count && symtab->code.items[*at].address == start; ++*at)
		if (read_entry(symtab, symtab->code.items[*at].value, &entry))
			size = MAX(size, entry.st_size);
	return start + MIN(size, UINT64_MAX - start);
}

static void index_bodies(struct symtab *symtab)
{
	struct span latest = { 0 };
	struct span outer = { 0 }; /* of the symbols so far, the one that ends last */

	vec_reserve(&symtab->bodies, 2 * symtab->code.count);
	for (size_t at = 0; at < symtab->code.count;) {
		struct span body = { .start = symtab->code.items[at].address };

		body.end = end_of_aliases(symtab, &at);
		if (body.end == body.start)
			continue;
		end_bodies(&symtab->bodies, latest, outer, body.start);
		address_list_add(&symtab->bodies, body.start, body.start);
		latest = body;
		if (body.end > outer.end)
			outer = body;
	}
	end_bodies(&symtab->bodies, latest, outer, UINT64_MAX);
}

static void index_symbols(struct symtab *symtab)
{
	const struct symbol_table *table;
	Elf64_Sym entry;

	if (symtab->indexed)
		return;
	symtab->indexed = true;
	locate_tables(symtab);
	vec_reserve(&symtab->code,
		    symtab->tables[TABLE_DYNAMIC].count + symtab->tables[TABLE_FULL].count);
	for (uint64_t id = 0; (table = read_entry(symtab, id, &entry)); id++) {
		if (!is_in_code(symtab, table, &entry))
			continue;
		address_list_add(&symtab->code, entry.st_value, id);
		if (ELF64_ST_TYPE(entry.st_info) == STT_GNU_IFUNC)
			address_list_add(&symtab->ifuncs, entry.st_value, id);
	}
	address_list_sort(&symtab->code);
	address_list_sort(&symtab->ifuncs);
	index_bodies(symtab);
}

const address_list *symtab_code(struct symtab *symtab)
{
	index_symbols(symtab);
	return &symtab->code;
}

const address_list *symtab_ifuncs(struct symtab *symtab)
{
	index_symbols(symtab);
	return &symtab->ifuncs;
}

bool symtab_names_code(struct symtab *symtab, enum symbol_table_kind kind)
{
	Elf64_Sym entry;

	index_symbols(symtab);
	vec_each(listed, &symtab->code)
		if (read_entry(symtab, listed->value, &entry) == &symtab->tables[kind])
			return true;
	return false;
}

bool symtab_body_at(struct symtab *symtab, uint64_t address, struct span *window, uint64_t *start)
{
	index_symbols(symtab);

	const struct address_entry *body = address_list_around(&symtab->bodies, address, window);

	if (!body || body->value == NO_BODY)
		return false;
	*start = body->value;
	return true;
}

static bool is_called(const struct symbol *symbol, const char *name, size_t length)
{
	return symbol->defined && symbol->type != STT_FILE &&
	       strncmp(symbol->name, name, length) == 0 &&
	       (symbol->name[length] == '\0' || symbol->name[length] == '@');
}

static uint64_t find_among(struct symtab *symtab, struct span ids, const char *name)
{
	size_t length = strlen(name);
	struct symbol symbol;

	for (uint64_t id = ids.start; id < ids.end && symtab_get(symtab, id, &symbol); id++)
		if (is_called(&symbol, name, length))
			return symbol.address;
	return 0;
}

uint64_t symtab_export(struct symtab *symtab, const char *name)
{
	locate_tables(symtab);

	const size_t count = symtab->tables[TABLE_DYNAMIC].count;

	return find_among(symtab, dynsym_candidates(symtab->elf, count, name), name);
}

bool symtab_next_export(struct symtab *symtab, uint64_t *id, struct symbol *symbol)
{
	locate_tables(symtab);
	while (*id < symtab->tables[TABLE_DYNAMIC].count)
		if (symtab_get(symtab, (*id)++, symbol) && symbol->defined && symbol->exported)
			return true;
	return false;
}

uint64_t symtab_address_of(struct symtab *symtab, const char *name)
{
	uint64_t found = symtab_export(symtab, name);
	struct span full_table = { symtab->tables[TABLE_DYNAMIC].count, UINT64_MAX };

	return found ? found : find_among(symtab, full_table, name);
}

/* Half a hash is enough, and sorts in half the time. */
static uint32_t hash_name(const char *name, size_t length)
{
	return (uint32_t)hash_64(name, length, 0);
}

/* The local symbols of one source file stand together, after a symbol that names the file. */
static void index_names(struct symtab *symtab)
{
	const struct symbol_table *table;
	bool was_local = false;
	Elf64_Sym entry;

	for (uint64_t id = 0; (table = read_entry(symtab, id, &entry)); id++) {
		const char *name = strings_get(table->names, entry.st_name);
		const bool local = ELF64_ST_BIND(entry.st_info) == STB_LOCAL;

		if (!id || local != was_local || ELF64_ST_TYPE(entry.st_info) == STT_FILE)
			address_list_add(&symtab->files, id, 0);
		if (is_in_code(symtab, table, &entry))
			address_list_add(&symtab->by_name, hash_name(name, strcspn(name, "@")), id);
		was_local = local;
	}
	address_list_sort(&symtab->by_name);
}

uint64_t symtab_namesake(struct symtab *symtab, const struct symbol *symbol, size_t length)
{
	const address_list *names = &symtab->by_name;
	const uint32_t hash = hash_name(symbol->name, length);
	struct span same_file = EVERYWHERE;
	struct symbol other;
	uint64_t found = 0;

	if (!symtab->files.count)
		index_names(symtab);
	address_list_around(&symtab->files, symbol->id, &same_file);
	for (size_t at = address_list_from(names, hash);
	     at < names->count && names->items[at].address == hash; at++) {
		if (!symtab_get(symtab, names->items[at].value, &other) ||
		    !is_called(&other, symbol->name, length))
			continue;
		if (other.local && span_holds(same_file, other.id))
			return other.address;
		/* Linkers make hidden symbols local, after the true locals: the last wins. */
		found = other.address;
	}
	return found;
}

size_t symbol_name_length(const char *name)
{
	const char *version = strchrnul(name, '@');

	/* Go puts an @ in the paths of modules. */
	return version == name || strchr(version, '/') ? strlen(name) : (size_t)(version - name);
}

bool symbol_is_better(const struct symbol *a, const struct symbol *b)
{
	const size_t ranks[][2] = {
		{ a->type == STT_NOTYPE, b->type == STT_NOTYPE },
		{ !a->exported, !b->exported },
		{ !a->size, !b->size },
		{ strspn(a->name, "_"), strspn(b->name, "_") },
		{ symbol_name_length(a->name), symbol_name_length(b->name) },
	};

	for (size_t i = 0; i < COUNT_OF(ranks); i++)
		if (ranks[i][0] != ranks[i][1])
			return ranks[i][0] < ranks[i][1];
	return strcmp(a->name, b->name) < 0;
}

/* A linker may fold thousands of functions into one, and each call of it asks again. */
bool symtab_best_at(struct symtab *symtab, uint64_t address, struct symbol *best)
{
	const address_list *code = symtab_code(symtab);
	const uint64_t known = map_get(&symtab->best, address);
	struct symbol alias;
	size_t found = 0;

	if (known)
		return symtab_get(symtab, known - 1, best);
	for (size_t at = address_list_from(code, address);
	     at < code->count && code->items[at].address == address; at++) {
		if (!symtab_get(symtab, code->items[at].value, &alias) ||
		    alias.type == STT_GNU_IFUNC || !*alias.name)
			continue;
		if (!found || symbol_is_better(&alias, best))
			*best = alias;
		found++;
	}
	if (found > 1)
		map_set(&symtab->best, address, best->id + 1);
	return found;
}

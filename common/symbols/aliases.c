/* The other names of code that has several. Symbols do not tell a folded function from an alias
 * that the programmer made, so both are listed. */
#include "common/symbols/aliases.h"

#include "common/base/macros.h"
#include "common/symbols/spelling.h"

static bool is_reserved(const char *symbol)
{
	return *symbol == '_' && strncmp(symbol, "_Z", 2) != 0 && strncmp(symbol, "_R", 2) != 0;
}

void aliases_gather(alias_list *names, struct symtab *table, uint64_t address, bool has_c_library)
{
	const address_list *code = symtab_code(table);
	struct symbol symbol;

	for (size_t at = address_list_from(code, address);
	     at < code->count && code->items[at].address == address; at++)
		if (symtab_get(table, code->items[at].value, &symbol) && symbol.type == STT_FUNC &&
		    symbol.size && *symbol.name && !strstr(symbol.name, ".localalias") &&
		    !(has_c_library && is_reserved(symbol.name)))
			vec_push(names, spelling_of(symbol.name, true));
}

static int by_text(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

char *aliases_join(alias_list *names, const char *shown)
{
	VEC(char) text = { 0 };

	if (names->count)
		qsort(names->items, names->count, sizeof *names->items, by_text);
	vec_each(name, names) {
		if (strcmp(*name, shown) == 0 || strchr(*name, '\n') ||
		    (name > names->items && !by_text(name, name - 1)))
			continue;
		for (const char *at = *name; *at; at++)
			vec_push(&text, *at);
		vec_push(&text, '\n');
	}
	if (text.count)
		*vec_last(&text) = '\0';
	vec_each(name, names)
		free(*name);
	vec_free(names);
	return text.items;
}

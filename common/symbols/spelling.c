/* From a symbol's name to the name that users know. */
#include "common/symbols/spelling.h"

#include "common/base/macros.h"
#include "common/symbols/demangle.h"
#include "common/symbols/symtab.h"

/* What compilers add to a function's name. A number may follow, after another dot. */
static const struct suffix {
	const char *text;
	bool fragment; /* it marks a part that is jumped to, not a copy that is called */
} suffixes[] = {
	{ ".cold", true },	 { ".__part", true },	   { ".eh", true },
	{ ".constprop", false }, { ".isra", false },	   { ".part", false },
	{ ".llvm", false },	 { ".lto_priv", false },   { ".clone", false },
	{ ".__uniq", false },	 { ".localalias", false }, { ".specialized", false },
};

/* The suffix that the text starts with, or NULL. `*length` includes its number. */
static const struct suffix *match_suffix(const char *text, size_t *length)
{
	for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
		size_t end = strlen(suffixes[i].text);

		if (strncmp(text, suffixes[i].text, end) != 0)
			continue;

		size_t digits = text[end] == '.' ? strspn(text + end + 1, "0123456789") : 0;

		*length = digits ? end + 1 + digits : end;
		if (text[*length] == '\0' || text[*length] == '.')
			return &suffixes[i];
	}
	return NULL;
}

size_t spelling_parent_length(const char *symbol)
{
	for (const char *dot = strchr(symbol, '.'); dot; dot = strchr(dot + 1, '.')) {
		size_t length;
		const struct suffix *suffix = match_suffix(dot, &length);

		if (suffix && suffix->fragment && !dot[length])
			return (size_t)(dot - symbol);
	}
	return 0;
}

static void remove_suffixes(char *name)
{
	const char *from = name;
	char *to = name;

	while (*from) {
		size_t length;

		if (*from == '.' && from != name && match_suffix(from, &length))
			from += length;
		else
			*to++ = *from++;
	}
	*to = '\0';
}

char *spelling_of(const char *symbol)
{
	char *name = xstrdup(symbol);

	name[symbol_name_length(name)] = '\0';
	remove_suffixes(name);

	const char *demangled = demangle(name);

	if (!demangled)
		return name;
	free(name);
	return xstrdup(demangled);
}

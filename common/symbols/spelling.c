/* From a symbol's name to the name that users know. */
#include "common/symbols/spelling.h"

#include "common/base/macros.h"
#include "common/symbols/demangle.h"
#include "common/symbols/symtab.h"

/* What compilers add to a function's name, mostly with a dot and a number after it. */
static const struct suffix {
	const char *text;
	bool fragment; /* it marks a part that is jumped to, not a copy that is called */
} suffixes[] = {
	{ ".cold", true },	 /* gcc, clang and BOLT */
	{ ".warm", true },	 /* BOLT */
	{ ".__part", true },	 /* clang's sections for basic blocks */
	{ ".eh", true },	 /* the same, for landing pads */
	{ ".constprop", false }, /* gcc's copies */
	{ ".isra", false },	   { ".part", false },
	{ ".lto_priv", false }, /* static functions that had to be renamed */
	{ ".llvm", false },	   { ".__uniq", false },
	{ ".specialized", false }, /* clang's copies */
};

struct match {
	size_t length; /* 0 if the text starts with no suffix */
	bool numbered, fragment;
};

static struct match match_suffix(const char *text)
{
	for (size_t i = 0; *text == '.' && i < COUNT_OF(suffixes); i++) {
		size_t end = strlen(suffixes[i].text);

		if (strncmp(text, suffixes[i].text, end) != 0)
			continue;

		size_t digits = text[end] == '.' ? strspn(text + end + 1, "0123456789") : 0;

		if (digits)
			end += 1 + digits;
		if (text[end] == '\0' || text[end] == '.')
			return (struct match){ end, digits > 0, suffixes[i].fragment };
	}
	return (struct match){ 0 };
}

size_t spelling_parent_length(const char *symbol)
{
	for (const char *dot = strchr(symbol, '.'); dot; dot = strchr(dot + 1, '.')) {
		struct match match = match_suffix(dot);

		if (match.fragment && !dot[match.length])
			return (size_t)(dot - symbol);
	}
	return 0;
}

/* With no number, a suffix may be part of the name: Go has "main.part" and "main.cold". */
static void remove_suffixes(char *name, bool fragment)
{
	const char *from = name;
	char *to = name;

	while (*from) {
		struct match match = match_suffix(from);

		if (from != name && (match.numbered || (match.fragment && fragment)))
			from += match.length;
		else
			*to++ = *from++;
	}
	*to = '\0';
}

char *spelling_of(const char *symbol, bool fragment)
{
	char *name = xstrdup(symbol);

	name[symbol_name_length(name)] = '\0';
	remove_suffixes(name, fragment);

	const char *demangled = demangle(name);

	if (!demangled)
		return name;
	free(name);
	return xstrdup(demangled);
}

bool spelling_is_part(const char *symbol)
{
	const char *suffix = strstr(symbol, ".part.");

	return suffix && match_suffix(suffix).numbered;
}

bool spelling_is_part_of(const char *symbol, const char *whole)
{
	const size_t length = strcspn(symbol, ".");

	return spelling_is_part(symbol) && !spelling_is_part(whole) &&
	       strcspn(whole, ".@") == length && strncmp(symbol, whole, length) == 0;
}

/* From a symbol's name to the name that users know. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The name with no version and no suffix of an optimiser's, demangled. The caller frees it. The
 * symbol of a fragment gives its parent's name. */
char *spelling_of(const char *symbol, bool fragment);

/* If the symbol is spelt as a split-off part, as "scan.cold" is, the length of the parent's name
 * that it starts with; otherwise 0. */
size_t spelling_parent_length(const char *symbol);

/* Whether the symbol is spelt as the rest of a function that gcc has split: "scan.part.0". */
bool spelling_is_part(const char *symbol);

/* Whether it is the rest of `whole`, which may itself be a copy: "scan.constprop.0". */
bool spelling_is_part_of(const char *symbol, const char *whole);

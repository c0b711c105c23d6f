/* The other names of code that has several, as it does when identical functions are folded. */
#pragma once

#include "common/symbols/symtab.h"

/* It owns its names. */
typedef VEC(char *) alias_list;

/* Adds the functions that start at the address. `has_c_library` leaves out names that start with an
 * underscore, of which the C library has some for most of its functions. */
void aliases_gather(alias_list *names, struct symtab *table, uint64_t address, bool has_c_library);

/* Empties the list, and returns all its names but `shown`: sorted, one a line. The caller frees
 * that; NULL if there are none. */
char *aliases_join(alias_list *names, const char *shown);

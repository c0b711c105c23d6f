/* One ELF file: where its functions begin and end, and what they are called.
 *
 * Addresses are the file's own virtual addresses, before any load bias. The file may come from a
 * stranger's trace. Everything is read on first need, and strings live as long as the module.
 * Names, sources and signatures may come from a separate debug file; nothing else does. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/x86/listing.h"

struct definition;
struct dwarf_unit;
struct dwarf_units;
struct elf_file;
struct line_row;
struct loaded;
struct module;
struct signature;

enum code_role {
	CODE_UNKNOWN,  /* no symbol or unwind entry covers it; the range is the whole gap */
	CODE_FUNCTION, /* entering it at `start` is a call */
	CODE_FRAGMENT, /* a part split off another function, such as its .cold part */
	CODE_STUB,     /* PLT code or a retpoline thunk: passed through, never a frame */
};

struct code_range {
	uint64_t start, end;
	uint64_t owner; /* the start of its function: `start`, or for a fragment its parent's if
			   known */
	enum code_role role;
};

struct function_name {
	const char *name; /* whole and demangled; "gzip+0x4a30" if it has none */
	const char *src;  /* "file:line", or NULL */
	const char *also; /* module_other_names, with those that only DWARF has */
};

/* `elf` is the whole file and must outlive the module. `path` is where it was when recorded.
 * A file that is not x86-64 ELF gives a module that is all CODE_UNKNOWN. Never NULL. */
struct module *module_open(const void *elf, size_t size, const char *path);
void module_close(struct module *module);

/* The soname, or else the last part of the path. */
const char *module_name(const struct module *module);

/* As module_open was given them. */
const char *module_path(const struct module *module);
const struct elf_file *module_file(const struct module *module);

/* Where names come from: "dwarf", "debug-file", "symtab", "debugdata", "gopclntab", "dynsym" or
 * "none". The string is static. */
const char *module_names_source(struct module *module);

/* True if no more than its exported functions have names. */
bool module_lacks_names(struct module *module);

/* The address at which the byte at this file offset is loaded, for a mapping of code that starts
 * there. The offset itself if no segment holds it. */
uint64_t module_address_of_offset(const struct module *module, uint64_t offset);

/* The range that holds the address. It depends on the file's bytes alone. Ranges never overlap. */
struct code_range module_code_at(struct module *module, uint64_t address);

/* The address of the entry of .eh_frame that covers the address, or 0. */
uint64_t module_unwind_entry(struct module *module, uint64_t address);

/* Names the function that starts at the address. */
struct function_name module_function_name(struct module *module, uint64_t start);

/* The name alone. It reads no DWARF, which costs about a millisecond for each source file. */
const char *module_name_at(struct module *module, uint64_t start);

/* The other functions whose code this is too, one name a line; or NULL. It reads no DWARF. */
const char *module_other_names(struct module *module, uint64_t start);

/* Whether the function is the rest of another, which the compiler split so that it could inline the
 * beginning: `f.part.0`. It is also called in that one's place, so it is no fragment. */
bool module_is_part(struct module *module, uint64_t start);

/* Whether it is such a part of the function that starts at `whole`. */
bool module_is_part_of(struct module *module, uint64_t part, uint64_t whole);

/* Whether the function has a direct call of its own start. */
bool module_calls_itself(struct module *module, uint64_t start);

/* The symbol at the address as the linker spells it, or NULL. */
const char *module_linkage_name(struct module *module, uint64_t start);

/* The types of the function that starts at the address; NULL if DWARF does not give them. */
const struct signature *module_signature(struct module *module, uint64_t start);

/* "file:line" of the instruction at the address, which the caller frees; or NULL. */
char *module_line_at(struct module *module, uint64_t address);

/* The same as a row of DWARF, with the unit that knows its file; or NULL. */
const struct line_row *module_row_at(struct module *module, uint64_t address,
				     struct dwarf_unit **unit);

/* DWARF's entry for the function that starts at the address: see sources.h. */
struct definition module_definition(struct module *module, uint64_t start);

/* All of the module's DWARF, wherever it is: see dwarf_units.h. Never NULL. */
struct dwarf_units *module_dwarf(struct module *module);

/* Disassembles the instruction at the address, and those just before it. */
void module_list_code(struct module *module, uint64_t address, struct listing *listing);

/* The address of a symbol that the file defines, from .dynsym or else .symtab; 0 if none. */
uint64_t module_symbol(struct module *module, const char *name);

/* Likewise from .dynsym alone, which is quick even when the answer is 0. */
uint64_t module_export(struct module *module, const char *name);

/* Lists what .dynsym defines: returns the next name, or NULL. `*position` starts as 0. */
const char *module_next_export(struct module *module, uint64_t *position, uint64_t *address);

/* For a search of all the file's bytes: see loaded.h. The caller calls loaded_deinit. */
void module_load(struct module *module, struct loaded *loaded);

/* The file's bytes at an address, or NULL unless all `size` of them are in the file. */
const void *module_bytes(const struct module *module, uint64_t address, size_t size);

/* The pointer stored at an address once the file is relocated with no bias; 0 if unknown. */
uint64_t module_pointer(struct module *module, uint64_t address);

/* True for the C library and its companions that system_files.h lists. */
bool module_is_c_library(const struct module *module);

/* True for the dynamic loader. musl's one file is both that and the C library. */
bool module_is_loader(const struct module *module);

/* True for an executable, and false for a library. */
bool module_is_program(const struct module *module);

/* True for a program that Go's linker made. */
bool module_is_go(const struct module *module);

/* What the paths of Go's standard library begin with; "" if they were trimmed, or it is not Go. */
const char *module_go_root(struct module *module);

/* See go_table_frame_size. */
int32_t module_go_frame_size(struct module *module, uint64_t address);

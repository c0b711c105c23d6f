/* ELF files for the tests of symbols, and what binutils says about them. */
#pragma once

#include "common/base/alloc.h"
#include "common/base/macros.h"
#include "common/symbols/module.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#define SAMPLES "tests/programs/symbols/"

/* cmocka's group set-up and tear-down. Commands know the scratch folder as $SCRATCH. */
int elf_scratch_make(void **state);
int elf_scratch_remove(void **state);

/* Runs a shell command that must succeed. Returns its output, which the caller frees. */
char *elf_shell(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Skips the test if the program is not installed. */
void elf_need(const char *program);

/* Runs a compiler to make $SCRATCH/sample, and strips a copy as $SCRATCH/stripped. */
void elf_build(const char *format, ...) __attribute__((format(printf, 1, 2)));

struct elf_file {
	void *bytes; /* read-only, and followed at once by a page that faults */
	size_t size;
	struct module *module;
};

/* A relative path is in the scratch folder. */
struct elf_file elf_open(const char *path);
struct elf_file elf_open_bytes(const void *bytes, size_t size, const char *path);
void elf_close(struct elf_file *file);

struct nm_symbol {
	uint64_t address, size;
	char *name;
};

typedef VEC(struct nm_symbol) nm_list;

/* What nm lists in $SCRATCH/sample, of the types that the letters give. */
nm_list nm_read(const char *types);
void nm_free(nm_list *symbols);

/* The address of a symbol that must be there. */
uint64_t nm_address(const nm_list *symbols, const char *name);

/* Checks that ranges tile all addresses, and that both ends of each give that range again. */
void elf_assert_tiled(struct module *module);

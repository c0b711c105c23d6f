/* Damaged files give ranges that still tile, and names; never a crash, a stray read or a hang. */
#include "common/symbols/demangle.h"
#include "tests/unit/elf_fixture.h"

#include <elf.h>

enum {
	ROUNDS = 1500,
	CHANGES = 6,
	CUT_STEP = 97,
	DOUBLINGS = 34,
};

static void use_everything(const void *bytes, size_t size)
{
	struct elf_file file = elf_open_bytes(bytes, size, "damaged");

	elf_assert_tiled(file.module);
	for (uint64_t at = 0; at < UINT64_MAX; at = module_code_at(file.module, at).end) {
		assert_true(*module_function_name(file.module, at).name);
		module_pointer(file.module, at);
		free(module_line_at(file.module, at));
		module_calls_itself(file.module, at);
	}
	module_symbol(file.module, "main");
	assert_non_null(module_names_source(file.module));
	elf_close(&file);
}

/* Most of a small file is padding, so changes go where it has other bytes. */
static void change_somewhere(uint8_t *bytes, size_t size)
{
	static const uint64_t edges[] = { 0, 1, INT32_MAX, UINT32_MAX, INT64_MAX, UINT64_MAX };
	size_t at;

	do
		at = (size_t)random() % (size - sizeof *edges);
	while (!bytes[at]);
	if (random() % 2)
		bytes[at] = (uint8_t)random();
	else
		memcpy(bytes + at, &edges[(size_t)random() % COUNT_OF(edges)], 1UL << random() % 4);
}

static void damage(const char *name)
{
	struct elf_file file = elf_open(name);

	srandom(1);
	for (int round = 0; round < ROUNDS; round++) {
		AUTO_FREE uint8_t *copy = xmemdup(file.bytes, file.size);

		for (int change = 0; change < CHANGES; change++)
			change_somewhere(copy, file.size);
		use_everything(copy, file.size);
	}
	for (size_t size = 0; size < file.size; size += CUT_STEP)
		use_everything(file.bytes, size);
	elf_close(&file);
}

static void test_changed_and_cut(void **state)
{
	(void)state;
	elf_build("gcc -O2 -g -rdynamic -fcf-protection=none -mindirect-branch=thunk " SAMPLES
		  "layout.c");
	damage("sample");
	elf_build("gcc -O2 " SAMPLES "layout.c");
	damage("stripped");
	elf_build("gcc -g -gz -Wl,--no-eh-frame-hdr " SAMPLES "assembly.s");
	damage("sample");
}

static void test_compressed_with_zstd(void **state)
{
	(void)state;
	elf_build("gcc -g " SAMPLES "assembly.s");
	free(elf_shell("objcopy --compress-debug-sections=zstd \"$SCRATCH/sample\""));
	damage("sample");
}

/* The table of one function, "f", of 16 bytes at 0x1000. Its first 4 bytes are line 8 of a.go and
 * the rest line 6. */
static const struct {
	uint32_t magic, sizes;
	uint64_t function_count, file_count, text, names, units, files, values, functions;
	char name[4];
	uint32_t unit;
	char file[8];
	uint8_t steps[16];
	uint32_t rows[4], details[10];
} go_sample = {
	.magic = 0xfffffff1,
	.function_count = 1,
	.text = 0x1000,
	.names = offsetof(typeof(go_sample), name),
	.units = offsetof(typeof(go_sample), unit),
	.files = offsetof(typeof(go_sample), file),
	.values = offsetof(typeof(go_sample), steps),
	.functions = offsetof(typeof(go_sample), rows),
	.name = "f",
	.file = "a.go",
	.steps = { 0, 2, 16, 0, 18, 4, 3, 12, 0 },
	.rows = { 0, 16, 16 },
	.details = { [5] = 1, [6] = 4, [9] = 5 },
};

static void expect_line(struct module *module, uint64_t address, const char *expected)
{
	AUTO_FREE char *line = module_line_at(module, address);

	assert_string_equal(line ? line : "", expected);
}

static void test_go_lines(void **state)
{
	AUTO_FREE char *path = xasprintf("%s/table", getenv("SCRATCH"));
	FILE *table = fopen(path, "w");

	(void)state;
	assert_non_null(table);
	assert_int_equal(fwrite(&go_sample, sizeof go_sample, 1, table), 1);
	assert_int_equal(fclose(table), 0);
	elf_build("gcc -O2 " SAMPLES "layout.c");
	free(elf_shell("cd \"$SCRATCH\" && objcopy --add-section .gopclntab=table stripped"));

	struct elf_file file = elf_open("stripped");

	assert_string_equal(module_function_name(file.module, 0x1000).src, "a.go:5");
	expect_line(file.module, 0xfff, "");
	expect_line(file.module, 0x1003, "a.go:8");
	expect_line(file.module, 0x1004, "a.go:6");
	expect_line(file.module, 0x100f, "a.go:6");
	expect_line(file.module, 0x1010, "");
	elf_close(&file);
	damage("stripped");
}

static void expect_unknown(const void *bytes, size_t size)
{
	struct elf_file file = elf_open_bytes(bytes, size, "/opt/libc.so.6");
	struct code_range range = module_code_at(file.module, 0x1234);

	assert_true(range.start == 0 && range.end == UINT64_MAX && range.role == CODE_UNKNOWN);
	assert_string_equal(module_name_at(file.module, 0x1234), "libc.so.6+0x1234");
	assert_string_equal(module_names_source(file.module), "none");
	assert_false(module_is_c_library(file.module));
	assert_null(module_bytes(file.module, 0, 1));
	elf_close(&file);
}

static void test_other_files(void **state)
{
	struct elf_file file = elf_open("/bin/sh");
	AUTO_FREE Elf64_Ehdr *header = xmemdup(file.bytes, file.size);

	(void)state;
	expect_unknown("", 0);
	expect_unknown("#!/bin/sh\n", strlen("#!/bin/sh\n"));
	header->e_machine = EM_AARCH64;
	expect_unknown(header, file.size);
	header->e_machine = EM_X86_64;
	header->e_ident[EI_CLASS] = ELFCLASS32;
	expect_unknown(header, file.size);
	elf_close(&file);
}

/* The template "f<B<B<...B<A, A>...>>>", whose every level names the one inside it twice. */
static char *doubling_name(const char *before, int levels)
{
	static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
	VEC(char) name = { 0 };

	for (int level = 0; level < levels; level++)
		for (const char *at = level ? "S0_I" : "1BI"; *at; at++)
			vec_push(&name, *at);
	vec_push(&name, '1');
	vec_push(&name, 'A');
	for (int level = 0; level < levels; level++)
		for (const char *at = (char[]){ 'S', digits[level + 1], '_', 'E', 0 }; *at; at++)
			vec_push(&name, *at);

	char *whole = xasprintf("_Z1fI%s%.*sEvv", before, (int)name.count, name.items);

	vec_free(&name);
	return whole;
}

static void test_names_that_explode(void **state)
{
	AUTO_FREE char *small = doubling_name("", 2);
	AUTO_FREE char *long_output = doubling_name("", DOUBLINGS);
	/* A pack expansion is searched through before anything is printed. */
	AUTO_FREE char *no_output = doubling_name("Dp", DOUBLINGS);

	(void)state;
	assert_null(demangle(long_output));
	assert_null(demangle(no_output));
	assert_string_equal(demangle(small), "f<B<B<A, A>, B<A, A> > >");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_changed_and_cut),
		cmocka_unit_test(test_compressed_with_zstd),
		cmocka_unit_test(test_go_lines),
		cmocka_unit_test(test_other_files),
		cmocka_unit_test(test_names_that_explode),
	};

	return cmocka_run_group_tests(tests, elf_scratch_make, elf_scratch_remove);
}

/* Where functions, fragments and stubs lie, against nm and readelf on unstripped twins. */
#include "tests/unit/elf_fixture.h"

#include <dlfcn.h>
#include <elf.h>
#include <inttypes.h>
#include <signal.h>

#define GCC_THUNKS "gcc -O2 -fcf-protection=none -mindirect-branch=thunk -mfunction-return=thunk"
#define LOADER "/lib64/ld-linux-x86-64.so.2"

struct build {
	const char *command;
	const char *needs;
	size_t cold_parts, thunks; /* at least */
	bool needs_sections;	   /* it has no PT_GNU_EH_FRAME */
};

static struct build builds[] = {
	{ "gcc -O2", "gcc", 2, 0, false },
	{ "gcc -O0 -no-pie", "gcc", 0, 0, false },
	{ "gcc -O2 -fno-omit-frame-pointer -ffunction-sections", "gcc", 2, 0, false },
	{ "gcc -O2 -fno-plt -Wl,-z,now", "gcc", 2, 0, false },
	{ "gcc -O2 -fcf-protection -Wl,-z,ibtplt", "gcc", 2, 0, false },
	{ "gcc -O2 -Wl,--no-ld-generated-unwind-info", "gcc", 2, 0, false },
	{ "gcc -O2 -shared -fPIC -Wl,--hash-style=sysv", "gcc", 2, 0, false },
	{ "gcc -O2 -static", "gcc", 2, 0, true },
	{ "gcc -O2 -static-pie", "gcc", 2, 0, false },
	{ GCC_THUNKS, "gcc", 2, 2, false },
	{ "gcc -O2 -fuse-ld=gold", "ld.gold", 2, 0, false },
	{ "gcc -O2 -fuse-ld=lld", "ld.lld", 2, 0, false },
	{ "clang -O2", "clang", 0, 0, false },
	{ "clang -Os -mretpoline", "clang", 0, 1, false },
	{ "clang -O2 -fuse-ld=lld -fcf-protection -Wl,-z,force-ibt 2>&1", "ld.lld", 0, 0, false },
};

static void expect_range(struct module *module, const struct nm_symbol *symbol, uint64_t owner,
			 enum code_role role)
{
	struct code_range range = module_code_at(module, symbol->address + symbol->size / 2);

	if (range.start != symbol->address || range.owner != owner || range.role != role ||
	    (symbol->size && range.end != symbol->address + symbol->size))
		fail_msg("%s at %" PRIx64 " in %s: got %" PRIx64 "-%" PRIx64 ", owner %" PRIx64
			 ", role %d",
			 symbol->name, symbol->address, module_name(module), range.start, range.end,
			 range.owner, range.role);
}

/* The address of the parent of a .cold part; 0 for any other symbol. */
static uint64_t parent_of(const nm_list *symbols, const char *name)
{
	AUTO_FREE char *parent = xstrdup(name);
	char *suffix = strstr(parent, ".cold");

	if (!suffix)
		return 0;
	*suffix = '\0';
	return nm_address(symbols, parent);
}

static void expect_samples(struct module *module, nm_list *symbols, const struct build *build)
{
	size_t cold_parts = 0;
	size_t thunks = 0;

	vec_each(symbol, symbols) {
		if (strstr(symbol->name, "_thunk") || strstr(symbol->name, "_retpoline_")) {
			expect_range(module, symbol, symbol->address, CODE_STUB);
			thunks++;
		} else if (strstr(symbol->name, "sample_") && strstr(symbol->name, ".cold")) {
			expect_range(module, symbol, parent_of(symbols, symbol->name),
				     CODE_FRAGMENT);
			cold_parts++;
		} else if (strstr(symbol->name, "sample_") || !strcmp(symbol->name, "_init") ||
			   !strcmp(symbol->name, "_start") ||
			   !strcmp(symbol->name, "frame_dummy")) {
			expect_range(module, symbol, symbol->address, CODE_FUNCTION);
		}
	}
	assert_true(cold_parts >= build->cold_parts && thunks >= build->thunks);
}

static void expect_plts(struct module *module)
{
	AUTO_FREE char *sections =
		elf_shell("objdump -h \"$SCRATCH/sample\" |"
			  "awk '$2 ~ /^\\.i?plt/ { printf \" %%s %%s\", $4, $3 }'");

	assert_true(*sections);
	for (char *at = sections; *at;) {
		uint64_t start = strtoull(at, &at, 16);
		uint64_t size = strtoull(at, &at, 16);

		for (uint64_t address = start; address < start + size; address++)
			if (module_code_at(module, address).role != CODE_STUB)
				fail_msg("%s: %" PRIx64 " is in the PLT", module_name(module),
					 address);
	}
}

static struct elf_file without_sections(const struct elf_file *file)
{
	AUTO_FREE Elf64_Ehdr *header = xmemdup(file->bytes, file->size);

	header->e_shoff = 0;
	header->e_shnum = 0;
	header->e_shstrndx = 0;
	return elf_open_bytes(header, file->size, "sectionless");
}

static void test_build(void **state)
{
	const struct build *build = *state;

	elf_need(build->needs);
	elf_build("%s " SAMPLES "layout.c", build->command);

	nm_list symbols = nm_read("tTW");
	struct elf_file files[3] = { elf_open("sample"), elf_open("stripped") };

	files[2] = without_sections(&files[1]);
	for (size_t i = 0; i < COUNT_OF(files); i++) {
		if (i < 2 || !build->needs_sections) {
			expect_samples(files[i].module, &symbols, build);
			expect_plts(files[i].module);
		}
		elf_assert_tiled(files[i].module);
		elf_close(&files[i]);
	}
	nm_free(&symbols);
}

static void test_no_unwind_entries(void **state)
{
	(void)state;
	elf_build(GCC_THUNKS " -fno-asynchronous-unwind-tables " SAMPLES "layout.c");

	nm_list symbols = nm_read("tTW");
	struct elf_file whole = elf_open("sample");
	struct elf_file bare = elf_open("stripped");

	expect_samples(whole.module, &symbols, &(struct build){ .cold_parts = 2, .thunks = 2 });
	vec_each(symbol, &symbols) {
		if (strstr(symbol->name, "_thunk"))
			expect_range(bare.module, symbol, symbol->address, CODE_STUB);
		else if (!strcmp(symbol->name, "sample_apply"))
			assert_int_equal(module_code_at(bare.module, symbol->address).role,
					 CODE_UNKNOWN);
	}
	elf_close(&whole);
	elf_close(&bare);
	nm_free(&symbols);
}

/* Thousands of functions and hundreds of parts, among them landing pads after a nop. */
static void test_stripped_cxx_library(void **state)
{
	size_t parts = 0;
	size_t missed = 0;

	(void)state;
	elf_need("g++");
	elf_build("gcc -no-pie " SAMPLES "ifunc.c -Wl,--whole-archive"
		  " $(g++ -print-file-name=libstdc++.a) -Wl,--no-whole-archive -lm");

	nm_list symbols = nm_read("tTW");
	struct elf_file whole = elf_open("sample");
	struct elf_file bare = elf_open("stripped");

	vec_each(symbol, &symbols) {
		struct code_range named = module_code_at(whole.module, symbol->address);
		struct code_range found = module_code_at(bare.module, symbol->address);
		bool cold = strstr(symbol->name, ".cold");

		/* nm lists this byte of SystemTap's as it does weak functions. */
		if (!symbol->size || !strcmp(symbol->name, "_.stapsdt.base"))
			continue;
		assert_int_equal(named.role, cold ? CODE_FRAGMENT : CODE_FUNCTION);
		parts += cold;
		if (cold && found.role == CODE_FUNCTION)
			missed++;
		else
			expect_range(bare.module, symbol, named.owner, named.role);
	}
	assert_true(parts > 100 && missed * 100 < parts);
	elf_close(&whole);
	elf_close(&bare);
	nm_free(&symbols);
}

static void test_assembly(void **state)
{
	static const struct {
		const char *at, *start, *end, *owner;
		enum code_role role;
	} cases[] = {
		{ "main_loop", "main", "nested", "main", CODE_FUNCTION },
		{ "nested", "nested", "main_rest", "nested", CODE_FUNCTION },
		{ "main_rest", "main_rest", "sizeless", "main", CODE_FRAGMENT },
		{ "sizeless", "sizeless", "sizeless_loop", "sizeless", CODE_FUNCTION },
		{ "sizeless_loop", "sizeless_loop", "sizeless_exit", "sizeless", CODE_FRAGMENT },
		{ "sizeless_exit", "sizeless_exit", "sizeless.table_target", "sizeless",
		  CODE_FRAGMENT },
		{ "sizeless.table_target", "sizeless.table_target", "private_helper", "sizeless",
		  CODE_FRAGMENT },
		{ "private_helper", "private_helper", "tail_target", "private_helper",
		  CODE_FUNCTION },
		{ "tail_target", "tail_target", "say\"when", "tail_target", CODE_FUNCTION },
		{ "framed_label", "say\"when", "after_frame", "say\"when", CODE_FUNCTION },
		{ "piece.part.3.cold", "piece.part.3.cold", "shared.llvm.8234719", "piece.part.3",
		  CODE_FRAGMENT },
		{ "package.cold", "package.cold", "package.part", "package.cold", CODE_FUNCTION },
	};

	(void)state;
	elf_build("gcc " SAMPLES "assembly.s");

	nm_list symbols = nm_read("tT");
	struct elf_file file = elf_open("sample");

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct code_range range =
			module_code_at(file.module, nm_address(&symbols, cases[i].at));

		assert_int_equal(range.start, nm_address(&symbols, cases[i].start));
		assert_int_equal(range.end, nm_address(&symbols, cases[i].end));
		assert_int_equal(range.owner, nm_address(&symbols, cases[i].owner));
		assert_int_equal(range.role, cases[i].role);
	}
	elf_assert_tiled(file.module);
	elf_close(&file);
	nm_free(&symbols);
}

static void test_signal_trampoline(void **state)
{
	struct sigaction action = { .sa_handler = SIG_IGN };
	Dl_info library;

	(void)state;
	assert_int_equal(sigaction(SIGUSR2, &action, NULL), 0);
	assert_int_equal(sigaction(SIGUSR2, NULL, &action), 0);
	assert_true(dladdr((void *)action.sa_restorer, &library));

	struct elf_file file = elf_open(library.dli_fname);
	struct nm_symbol trampoline = {
		.address = (uintptr_t)action.sa_restorer - (uintptr_t)library.dli_fbase,
		.name = "the trampoline",
	};

	expect_range(file.module, &trampoline, trampoline.address, CODE_FUNCTION);
	elf_assert_tiled(file.module);
	elf_close(&file);
}

static void test_loader(void **state)
{
	/* Only the resolvers for lazy binding save the vector registers in these ways. */
	AUTO_FREE char *saves = elf_shell("objdump -d " LOADER " | awk '/\\t(fxsave|xsavec?) / "
					  "{ printf \" %%s\", $1 }' | tr -d :");
	struct elf_file file = elf_open(LOADER);
	Elf64_Ehdr header;

	(void)state;
	assert_true(*saves);
	for (char *at = saves; *at;)
		assert_int_equal(module_code_at(file.module, strtoull(at, &at, 16)).role,
				 CODE_FUNCTION);
	memcpy(&header, file.bytes, sizeof header);
	expect_range(file.module, &(struct nm_symbol){ header.e_entry, 0, "the entry" },
		     header.e_entry, CODE_FUNCTION);
	assert_string_equal(module_function_name(file.module, header.e_entry).name, "_start");
	assert_true(module_is_loader(file.module) && !module_is_c_library(file.module));
	elf_close(&file);
}

int main(void)
{
	const struct CMUnitTest others[] = {
		cmocka_unit_test(test_no_unwind_entries),
		cmocka_unit_test(test_stripped_cxx_library),
		cmocka_unit_test(test_assembly),
		cmocka_unit_test(test_signal_trampoline),
		cmocka_unit_test(test_loader),
	};
	struct CMUnitTest tests[COUNT_OF(builds) + COUNT_OF(others)];

	for (size_t i = 0; i < COUNT_OF(builds); i++)
		tests[i] = (struct CMUnitTest){ builds[i].command, test_build, NULL, NULL,
						&builds[i] };
	memcpy(tests + COUNT_OF(builds), others, sizeof others);
	return cmocka_run_group_tests(tests, elf_scratch_make, elf_scratch_remove);
}

/* Names, sources and the other facts of a module, against binutils and the running C library. */
#include "tests/unit/elf_fixture.h"

#include <dlfcn.h>
#include <inttypes.h>

struct naming {
	const char *symbol, *name;
};

static void expect_names(const struct naming *namings, size_t count)
{
	nm_list symbols = nm_read("tTWi");
	struct elf_file file = elf_open("sample");

	for (size_t i = 0; i < count; i++)
		assert_string_equal(
			module_name_at(file.module, nm_address(&symbols, namings[i].symbol)),
			namings[i].name);
	elf_close(&file);
	nm_free(&symbols);
}

static void test_aliases_and_suffixes(void **state)
{
	static const struct naming namings[] = {
		{ "_IO_write", "write_out" },
		{ "local", "__only_export" },
		{ "say\"when", "say\"when" },
		{ "copy.constprop.0.isra.12", "copy" },
		{ "piece.part.3.cold", "piece" },
		{ "shared.llvm.8234719", "shared" },
		{ "work._omp_fn.0", "work._omp_fn.0" },
		{ "package.cold", "package.cold" },
		{ "package.part", "package.part" },
		{ "_Z4workv._omp_fn.1", "work._omp_fn.1" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE.llvm.77", "core::fmt::write" },
		{ "_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar" },
		{ "_Znot_mangled", "_Znot_mangled" },
	};

	(void)state;
	elf_build("gcc " SAMPLES "assembly.s");
	expect_names(namings, COUNT_OF(namings));
}

static void test_versions_go(void **state)
{
	(void)state;
	free(elf_shell("echo 'V1 { local: impl; };' >\"$SCRATCH/versions\""));
	elf_build("echo '__attribute__((symver(\"open_box@V1\"))) void impl(void) {}' |"
		  "gcc -shared -xc - -Wl,--version-script=\"$SCRATCH/versions\"");
	expect_names(&(struct naming){ "open_box@V1", "open_box" }, 1);
}

static void test_ifuncs(void **state)
{
	static const struct naming own[] = {
		{ "scale", "choose_scale" },
		{ "scale_by_shift", "scale_by_shift" },
		{ "scale_by_add", "scale_by_add" },
	};
	static const struct naming library[] = {
		{ "__strlen_avx2", "strlen" },
		{ "__strlen_sse2", "strlen" },
		{ "__strchr_evex", "strchr" },
		{ "__memcmp_sse2", "memcmp" },
		{ "__memmove_avx_unaligned_erms", "memcpy" },
		{ "__libc_start_main", "__libc_start_main" },
	};

	(void)state;
	elf_build("gcc -O1 " SAMPLES "ifunc.c");
	expect_names(own, COUNT_OF(own));
	elf_build("gcc -O1 -static " SAMPLES "ifunc.c");
	expect_names(own, COUNT_OF(own));
	expect_names(library, COUNT_OF(library));
}

/* The loader says which variant this machine runs. */
static void expect_exports(const char *soname, const char *const *names, size_t count)
{
	void *handle = dlopen(soname, RTLD_NOW);
	Dl_info library;

	assert_true(dladdr(dlsym(handle, names[0]), &library));

	struct elf_file file = elf_open(library.dli_fname);

	for (size_t i = 0; i < count; i++) {
		uint64_t address =
			(uintptr_t)dlsym(handle, names[i]) - (uintptr_t)library.dli_fbase;

		assert_string_equal(module_name_at(file.module, address), names[i]);
		assert_int_equal(module_code_at(file.module, address).start, address);
		assert_int_equal(module_code_at(file.module, address).role, CODE_FUNCTION);
	}
	assert_string_equal(module_name(file.module), soname);
	assert_true(module_is_c_library(file.module) && !module_is_loader(file.module));
	elf_close(&file);
	dlclose(handle);
}

static void test_installed_c_library(void **state)
{
	static const char *const libc[] = { "puts",   "malloc", "fopen",   "strlen",	"strcmp",
					    "strchr", "memcmp", "strrchr", "memset",	"memcpy",
					    "strstr", "wcslen", "strspn",  "strcasecmp" };
	static const char *const libm[] = { "sin", "cosf", "floor" };

	(void)state;
	expect_exports("libc.so.6", libc, COUNT_OF(libc));
	expect_exports("libm.so.6", libm, COUNT_OF(libm));
}

static void test_demangling(void **state)
{
	(void)state;
	elf_need("g++");
	elf_build("g++ -O0 " SAMPLES "names.cc");

	AUTO_FREE char *lines =
		elf_shell("nm \"$SCRATCH/sample\" | grep ' [tTW] _Z' | c++filt -p -i");
	struct elf_file file = elf_open("sample");
	char *rest = lines;
	size_t count = 0;

	for (char *line; (line = strsep(&rest, "\n")) && *line; count++) {
		uint64_t address = strtoull(line, &line, 16);

		assert_string_equal(module_name_at(file.module, address), line + strlen(" T "));
	}
	assert_true(count > 50);
	elf_close(&file);
}

static const char *source_of(struct module *module, nm_list *symbols, const char *name)
{
	vec_each(symbol, symbols)
		if (strcmp(module_name_at(module, symbol->address), name) == 0)
			return module_function_name(module, symbol->address).src;
	return NULL;
}

static void test_sources(void **state)
{
	const char *compiler = *state;

	elf_need(strstr(compiler, "clang") ? "clang++" : "g++");
	elf_build("%s " SAMPLES "names.cc", compiler);

	AUTO_FREE char *lines = elf_shell("grep -Hn '// line: ' " SAMPLES
					  "names.cc | sed 's|\\(:[0-9]*\\):.*// line: |\\1 |'");
	nm_list symbols = nm_read("tTW");
	struct elf_file file = elf_open("sample");
	char *rest = lines;

	for (char *name; (name = strsep(&rest, "\n")) && *name;) {
		const char *wanted = strsep(&name, " ");
		const char *found = source_of(file.module, &symbols, name);

		assert_string_equal(found ? found : "nothing", wanted);
	}
	assert_null(module_function_name(file.module, nm_address(&symbols, "_start")).src);
	assert_string_equal(module_names_source(file.module), "dwarf");
	elf_close(&file);
	nm_free(&symbols);
}

static void test_source_of_assembly(void **state)
{
	(void)state;
	elf_build("gcc -g " SAMPLES "assembly.s");

	nm_list symbols = nm_read("tT");
	uint64_t address = nm_address(&symbols, "sizeless");
	AUTO_FREE char *wanted = elf_shell(
		"printf %%s " SAMPLES "$(addr2line -se \"$SCRATCH/sample\" %" PRIx64 ")", address);
	struct elf_file file = elf_open("sample");

	assert_string_equal(module_function_name(file.module, address).src, wanted);
	elf_close(&file);
	nm_free(&symbols);
}

static void test_code_with_no_name(void **state)
{
	(void)state;
	elf_build("gcc -O1 -no-pie " SAMPLES "layout.c");

	AUTO_FREE char *wanted = elf_shell("objdump -dF \"$SCRATCH/sample\" |"
					   "sed -n 's/^[0-9a-f]* <main> (File Offset: "
					   "\\(.*\\)):/stripped+\\1/p' | tr -d '\\n'");
	nm_list symbols = nm_read("tT");
	struct elf_file whole = elf_open("sample");
	struct elf_file bare = elf_open("stripped");

	assert_string_equal(module_name_at(bare.module, nm_address(&symbols, "main")), wanted);
	assert_string_equal(module_name_at(bare.module, nm_address(&symbols, "_start")), "_start");
	assert_string_equal(module_names_source(whole.module), "symtab");
	assert_string_equal(module_names_source(bare.module), "none");
	assert_false(module_is_c_library(bare.module) || module_is_loader(bare.module));
	elf_close(&whole);
	elf_close(&bare);
	nm_free(&symbols);
}

/* A mapping of code starts at the page that holds the segment's first byte. */
static void expect_code_mapping(const struct module *module)
{
	AUTO_FREE char *segment = elf_shell("readelf -lW \"$SCRATCH/sample\" |"
					    "awk '/LOAD.* R E /  { print $2, $3 }'");
	char *at = segment;
	uint64_t offset = strtoull(at, &at, 16);
	uint64_t address = strtoull(at, &at, 16);

	assert_int_equal(module_address_of_offset(module, ALIGN_DOWN(offset, PAGE_BYTES)),
			 ALIGN_DOWN(address, PAGE_BYTES));
	assert_int_equal(module_address_of_offset(module, MIB(100)), MIB(100));
}

static void test_symbols_and_pointers(void **state)
{
	const char *flags = *state;

	elf_need(strstr(flags, "lld") ? "ld.lld" : "gcc");
	elf_build("gcc -O1 -fPIC %s " SAMPLES "layout.c", flags);

	nm_list symbols = nm_read("tTD");
	struct elf_file whole = elf_open("sample");
	struct elf_file bare = elf_open("stripped");
	uint64_t pointer = nm_address(&symbols, "sample_pointer");
	uint64_t private = nm_address(&symbols, "sample_negate");

	assert_int_equal(module_symbol(whole.module, "sample_negate"), private);
	assert_int_equal(module_symbol(bare.module, "sample_negate"), 0);
	assert_int_equal(module_symbol(bare.module, "sample_pointer"), pointer);
	assert_int_equal(module_symbol(whole.module, "sample_"), 0);
	assert_int_equal(module_symbol(whole.module, "puts"), 0);
	assert_int_equal(module_pointer(bare.module, pointer), private);
	assert_int_equal(module_pointer(bare.module, nm_address(&symbols, "sample_public_pointer")),
			 nm_address(&symbols, "sample_leaf"));
	assert_int_equal(
		module_pointer(bare.module, nm_address(&symbols, "sample_foreign_pointer")), 0);
	assert_non_null(module_bytes(bare.module, pointer, sizeof pointer));
	assert_null(module_bytes(bare.module, pointer, bare.size));
	assert_null(module_bytes(bare.module, pointer, SIZE_MAX));
	assert_string_equal(module_names_source(bare.module), "dynsym");
	expect_code_mapping(bare.module);
	elf_close(&whole);
	elf_close(&bare);
	nm_free(&symbols);
}

#define TEST_WITH(test, words)                                                                     \
	{                                                                                          \
#test " " words, test, NULL, NULL, words                                           \
	}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_aliases_and_suffixes),
		cmocka_unit_test(test_versions_go),
		cmocka_unit_test(test_ifuncs),
		cmocka_unit_test(test_installed_c_library),
		cmocka_unit_test(test_demangling),
		TEST_WITH(test_sources, "g++ -O2 -gdwarf-5"),
		TEST_WITH(test_sources, "g++ -O0 -gdwarf-4 -gz"),
		TEST_WITH(test_sources, "clang++ -O1 -gdwarf-5"),
		cmocka_unit_test(test_source_of_assembly),
		cmocka_unit_test(test_code_with_no_name),
		TEST_WITH(test_symbols_and_pointers, "-shared"),
		TEST_WITH(test_symbols_and_pointers, "-shared -fuse-ld=lld"),
		TEST_WITH(test_symbols_and_pointers,
			  "-shared -Wl,--hash-style=sysv,-z,nocombreloc"),
		TEST_WITH(test_symbols_and_pointers, "-rdynamic -Wl,-z,pack-relative-relocs"),
		TEST_WITH(test_symbols_and_pointers, "-rdynamic -no-pie"),
	};

	return cmocka_run_group_tests(tests, elf_scratch_make, elf_scratch_remove);
}

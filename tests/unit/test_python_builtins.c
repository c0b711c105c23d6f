/* The names of builtins, against what the interpreter says of itself. PYTHONS may list more
 * interpreters, with spaces between. */
#include "common/base/random.h"
#include "common/python/builtins.h"
#include "tests/unit/elf_fixture.h"

#include <glob.h>

#define PYTHON "/usr/bin/python3"
#define PACKAGES "/usr/lib/python3/dist-packages/"
#define MODULES "builtins sys math posix time _sre _json _functools itertools _struct _io _thread"
#define SAMPLE "tests/programs/symbols/extension.c"

enum {
	BUILTINS_MIN = 800,
	DAMAGED_COPIES = 300,
	DAMAGED_WORDS = 40,
	HEX = 16
};

struct named_file {
	struct elf_file elf;
	struct python_builtins *builtins;
};

static struct python_layout layout_of(const char *python)
{
	AUTO_FREE char *answer =
		elf_shell("%s -c 'import sys; print(sys.version_info[1], sys.abiflags)'", python);

	return (struct python_layout){ .minor = (uint8_t)strtoul(answer, NULL, 0),
				       .free_threaded = strchr(answer, 't') != NULL };
}

static struct named_file named_open(struct elf_file elf, const struct python_layout *layout)
{
	return (struct named_file){ elf, python_builtins_open(elf.module, layout) };
}

static void named_close(struct named_file *file)
{
	python_builtins_close(file->builtins);
	if (file->elf.module)
		elf_close(&file->elf);
}

/* Code gives these to their types, so the file's data has only the last part of the name. */
static bool lacks_only_owner(const char *found, const char *wanted)
{
	static const char *const members[] = { "__reduce__", "__replace__", "from_param" };
	const char *dot = strrchr(found, '.');
	const char *member = strrchr(wanted, '.');

	for (size_t i = 0; member && i < COUNT_OF(members); i++)
		if (strcmp(member + 1, members[i]) == 0)
			return strcmp(dot ? dot + 1 : found, members[i]) == 0;
	return false;
}

static void assert_one_of(const char *found, char *names)
{
	if (!names) {
		assert_null(found);
		return;
	}
	for (const char *name; found && (name = strsep(&names, "\t"));)
		if (strcmp(found, name) == 0 || lacks_only_owner(found, name))
			return;
	fail_msg("wrong: %s", found ? found : names);
}

static void check_interpreter(const char *python)
{
	struct python_layout layout = layout_of(python);
	AUTO_FREE char *listing =
		elf_shell("%s -I -S tests/programs/oracles/builtin_names.py " MODULES, python);
	struct named_file file = { 0 };
	const char *open_path = "";
	char *rest = listing;
	size_t count = 0;

	for (char *line; (line = strsep(&rest, "\n")) && *line; count++) {
		const char *path = strsep(&line, "\t");
		uint64_t address = strtoull(strsep(&line, "\t"), NULL, HEX);

		if (strcmp(path, open_path) != 0) {
			named_close(&file);
			file = named_open(elf_open(path), &layout);
			open_path = path;
		}
		assert_non_null(file.builtins);

		const char *found = python_builtin_at(file.builtins, address);
		AUTO_FREE char *first =
			found ? xasprintf("%.*s", (int)strcspn(found, "|"), found) : NULL;

		assert_one_of(first, line);
	}
	named_close(&file);
	assert_true(count >= BUILTINS_MIN);
}

static void test_names_match_the_interpreter(void **state)
{
	const char *more = getenv("PYTHONS");
	AUTO_FREE char *pythons = xasprintf(PYTHON " %s", more ? more : "");
	char *rest = pythons;

	(void)state;
	elf_need(PYTHON);
	for (const char *python; (python = strsep(&rest, " "));)
		if (*python)
			check_interpreter(python);
}

static size_t count_named(const struct named_file *file, const char *name)
{
	size_t count = 0;

	for (struct code_range range = { 0 }; range.end != UINT64_MAX;) {
		range = module_code_at(file->elf.module, range.end);

		const char *found = python_builtin_at(file->builtins, range.start);

		count += found && strcmp(found, name) == 0;
	}
	return count;
}

static void test_the_interpreter_shows_calls_alone(void **state)
{
	static const char *const hidden[] = {
		"type.__call__",   "function.__call__",
		"method.__call__", "builtin_function_or_method.__call__",
		"int.__add__",	   "list.__iter__",
		"dict.__dealloc__"
	};

	(void)state;
	elf_need(PYTHON);

	struct python_layout layout = layout_of(PYTHON);
	struct named_file file = named_open(elf_open(PYTHON), &layout);

	/* Its tp_call and its vectorcall function. */
	assert_int_equal(count_named(&file, "functools.partial.__call__"), 2);
	assert_int_equal(count_named(&file, "set.union|frozenset.union"), 1);
	for (size_t i = 0; i < COUNT_OF(hidden); i++)
		assert_int_equal(count_named(&file, hidden[i]), 0);
	named_close(&file);
}

static void build_sample(const char *flags)
{
	elf_need(PYTHON "-config");
	elf_build("cc -shared -fPIC $(" PYTHON "-config --includes) %s " SAMPLE, flags);
}

static void check_extension(const char *flags)
{
	static const char *const names[][2] = {
		{ "module_run", "sample.run" },
		{ "lone", "sample.lone" },
		{ "box_open", "sample.Box.open" },
		{ "box_add", "sample.Box.__add__" },
		{ "box_length", "sample.Box.__len__" },
		{ "box_init", "sample.Box.__init__" },
		{ "box_get", "sample.Box.size" },
		{ "box_set", "sample.Box.size.__set__" },
		{ "tool_new", "sample.Tool.__new__" },
		{ "tool_vectorcall", "sample.Tool.__call__" },
		{ "tool_next", "sample.Tool.__next__" },
	};

	build_sample(flags);

	struct python_layout layout = layout_of(PYTHON);
	struct named_file file = named_open(elf_open("stripped"), &layout);
	nm_list symbols = nm_read("tT");

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const char *found =
			python_builtin_at(file.builtins, nm_address(&symbols, names[i][0]));

		assert_string_equal(found ? found : "nothing", names[i][1]);
	}
	assert_null(python_builtin_at(file.builtins, nm_address(&symbols, "PySample_Self")));
	assert_int_equal(python_extension_find(file.elf.module).ufunc_call, 0);
	nm_free(&symbols);
	named_close(&file);
}

static void test_an_extension_shows_its_slots(void **state)
{
	(void)state;
	check_extension("");
	check_extension("-Wl,-z,pack-relative-relocs");
	check_extension("-Wl,-z,noseparate-code");
	elf_need("ld.lld");
	check_extension("-fuse-ld=lld"); /* which stores no value in place */
}

static void test_other_files_have_none(void **state)
{
	struct elf_file file = elf_open("/bin/sh");

	(void)state;
	assert_null(python_builtins_open(file.module, &(struct python_layout){ 0 }));
	assert_int_equal(python_extension_find(file.module).greenlet_switch.end, 0);
	elf_close(&file);
}

static void test_damaged_files(void **state)
{
	uint64_t seed = 1;
	size_t named = 0;

	(void)state;
	build_sample("");

	struct elf_file whole = elf_open("stripped");
	size_t count = whole.size / sizeof(uint64_t);

	for (int copy = 0; copy < DAMAGED_COPIES; copy++) {
		AUTO_FREE uint64_t *words = xmemdup(whole.bytes, whole.size);
		struct python_layout layout = { .minor = UINT8_MAX,
						.free_threaded = copy % 2 == 1 };

		for (int i = 0; i < DAMAGED_WORDS; i++)
			words[random_next(&seed) % count] = random_next(&seed) >> (i % 2 ? 0 : 49);

		struct named_file file =
			named_open(elf_open_bytes(words, whole.size, "sample"), &layout);

		named += file.builtins && count_named(&file, "sample.lone");
		named_close(&file);
	}
	assert_in_range(named, 1, DAMAGED_COPIES - 1);
	elf_close(&whole);
}

static char *find_installed(const char *pattern)
{
	glob_t found;

	if (glob(pattern, 0, NULL, &found) != 0)
		skip();

	char *path = xstrdup(found.gl_pathv[0]);

	globfree(&found);
	return path;
}

static void test_numpy(void **state)
{
	/* The word at 56 in a type is tp_vectorcall_offset. The function there may pass the call
	 * on. */
	static const char script[] =
		"import ctypes, numpy\n"
		"word = lambda at: ctypes.c_size_t.from_address(at).value\n"
		"assert ctypes.string_at(word(id(numpy.hypot) + %u)) == b\"hypot\"\n"
		"base = next(row for row in open(\"/proc/self/maps\") if \"_multiarray_umath\" in "
		"row)\n"
		"print(word(id(numpy.hypot) + word(id(numpy.ufunc) + 56)) - "
		"int(base.split(\"-\")[0], 16))";
	AUTO_FREE char *path = find_installed(PACKAGES "numpy/*core/_multiarray_umath.*.so");
	struct elf_file file = elf_open(path);
	struct python_extension found = python_extension_find(file.module);
	AUTO_FREE char *filled = xasprintf(script, found.ufunc_name_at);
	AUTO_FREE char *answer = elf_shell(PYTHON " -c '%s'", filled);
	struct code_range entry = module_code_at(file.module, strtoull(answer, NULL, 0));

	(void)state;
	assert_int_not_equal(found.ufunc_call, 0);
	if (found.ufunc_call != entry.start)
		free(elf_shell("objdump -d --start-address=%lu --stop-address=%lu %s | grep -E "
			       "'(jmp|call) +%lx '",
			       entry.start, entry.end, path, found.ufunc_call));
	elf_close(&file);
}

static void test_greenlet(void **state)
{
	AUTO_FREE char *path = find_installed(PACKAGES "greenlet/_greenlet.*.so");
	AUTO_FREE char *line = elf_shell("objdump -d %s | grep -E 'add +%%r.*,%%rsp'", path);
	struct elf_file file = elf_open(path);
	struct code_range found = python_extension_find(file.module).greenlet_switch;

	(void)state;
	assert_int_equal(found.role, CODE_FUNCTION);
	assert_in_range(strtoull(line, NULL, HEX), found.start, found.end - 1);
	elf_close(&file);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_names_match_the_interpreter),
		cmocka_unit_test(test_the_interpreter_shows_calls_alone),
		cmocka_unit_test(test_an_extension_shows_its_slots),
		cmocka_unit_test(test_other_files_have_none),
		cmocka_unit_test(test_damaged_files),
		cmocka_unit_test(test_numpy),
		cmocka_unit_test(test_greenlet),
	};

	return cmocka_run_group_tests(tests, elf_scratch_make, elf_scratch_remove);
}

/* The lines that differ between the two versions of each program in tests/programs/changes. The
 * sources are gone by the time that the runs are compared. */
#include "tests/unit/trace_fixture.h"

#include "common/base/macros.h"
#include "common/runtime/events.h"
#include "common/symbols/elf_file.h"
#include "common/symbols/module.h"
#include "common/x86/decode.h"
#include "replayer/cause/changes/code.h"

#include <stdio.h>
#include <string.h>

enum {
	LINES_MAX = 100,
	LINE_INSERTED = 49, /* in B's shop.py */
};

static char folder[] = "/tmp/test-code-XXXXXX";

struct versions {
	struct pair pair;
	struct code_changes *changes;
	enum side side; /* that is being replayed */
	struct module *programs[SIDES];
	VEC(const struct python_code *) codes[SIDES];
	VEC(const struct code_change *) found; /* the plain ones */
};

static int run_shell(char *command)
{
	int status = system(command); // NOLINT(cert-env33-c)

	free(command);
	return status;
}

static int make_folder(void **state)
{
	(void)state;
	return !mkdtemp(folder);
}

static int remove_folder(void **state)
{
	(void)state;
	return run_shell(xasprintf("rm -r %s", folder));
}

static size_t skip_events(struct replay_view *view, const struct call_event *events, size_t count)
{
	size_t at = 0;

	(void)view;
	while (at < count && !call_event_is_for_feeder(events[at]))
		at += call_event_length(events[at]);
	return at;
}

static void ask_for_code(void *context, struct replay_view *view, const struct replay_view *parent,
			 const struct record_spawn *spawn)
{
	(void)context, (void)parent, (void)spawn;
	replay_view_sight(view)->kinds = LOOK_BIT(LOOK_PYTHON_CODE);
}

static void note_code(void *context, struct replay_view *view, const struct look *look)
{
	struct versions *versions = context;
	const struct python_code *code =
		code_note_python(versions->changes, versions->side, view, look->event.value);

	assert_non_null(code);
	if (!versions->codes[versions->side].count)
		assert_ptr_equal(code, code_note_python(versions->changes, versions->side, view,
							look->event.value));
	vec_push(&versions->codes[versions->side], code);
}

static void replay_version(struct versions *versions, enum side side)
{
	struct replay *replay = versions->pair.runs[side].replay;
	const struct replay_observer observer = { .jobs = 1,
						  .begin = ask_for_code,
						  .events = skip_events,
						  .look = note_code,
						  .look_context = versions };
	size_t count;

	versions->side = side;
	assert_int_equal(replay_run(replay, &observer), REPLAY_WHOLE);

	struct replay_module *const *modules = replay_modules(replay, &count);

	for (size_t i = 0; i < count; i++)
		if (code_module_differs(versions->changes, side, modules[i]->origin.module)) {
			assert_true(modules[i]->is_main);
			versions->programs[side] = modules[i]->origin.module;
		}
}

/* `builds` are commands that take the source's path. They and `command` may use $d, the folder. */
static void versions_open(struct versions *versions, const char *source,
			  const char *const builds[SIDES], const char *command)
{
	static char traces[SIDES][sizeof folder + sizeof "/A"];

	*versions = (struct versions){ 0 };
	for (enum side side = 0; side < SIDES; side++) {
		snprintf(traces[side], sizeof traces[side], "%s/%c", folder, "AB"[side]);
		assert_int_equal(run_shell(xasprintf("d=%s s=%s t=%s && grep -v '[#/] %c$' "
						     "tests/programs/changes/$s.in >$d/$s && "
						     "(cd $d && %s $s) && rm -rf $t && "
						     "${CALLTRACE:-build/calltrace} record -o $t "
						     "-- %s >/dev/null 2>&1 && rm $d/$s",
						     folder, source, traces[side], "BA"[side],
						     builds[side], command)),
				 0);
	}
	assert_true(pair_open(&versions->pair, (const char *[]){ traces[SIDE_A], traces[SIDE_B] }));
	versions->changes = code_changes_open(&versions->pair);
	replay_version(versions, SIDE_A);
	replay_version(versions, SIDE_B);
}

static void versions_close(struct versions *versions)
{
	code_changes_close(versions->changes);
	pair_close(&versions->pair);
	vec_free(&versions->codes[SIDE_A]);
	vec_free(&versions->codes[SIDE_B]);
	vec_free(&versions->found);
}

static void add_found(struct versions *versions, const struct code_change *change)
{
	vec_each(known, &versions->found)
		if (*known == change)
			return;
	if (change && change->is_plain)
		vec_push(&versions->found, change);
}

static void compare_programs(struct versions *versions, const char *source, const char *build_a,
			     const char *build_b)
{
	AUTO_FREE char *in_a = xasprintf("%s -o shop", build_a);
	AUTO_FREE char *in_b = xasprintf("%s -o shop", build_b);
	struct section text;
	struct insn insn;

	versions_open(versions, source, (const char *[]){ in_a, in_b }, "$d/shop");
	for (enum side side = 0; side < SIDES; side++) {
		struct module *program = versions->programs[side];

		assert_non_null(program);
		assert_true(elf_file_find_section(module_file(program), ".text", &text));

		struct cursor code = elf_file_section_bytes(module_file(program), &text);

		for (code.address = text.header.sh_addr; code.left;
		     cursor_take(&code, insn.length)) {
			add_found(versions, code_change_of_native(versions->changes, side, program,
								  code.address));
			if (insn_decode(code.at, code.left, &insn) != DECODE_OK)
				insn.length = 1;
		}
	}
}

static int compare_texts(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

/* Each is the function and its line in A and in B, with "-" for none. */
static void assert_lines(const struct versions *versions, const char *expected)
{
	VEC(char *) lines = { 0 };
	AUTO_FREE char *all = xstrdup("");

	vec_each(change, &versions->found) {
		const char *const *src = (*change)->src;

		vec_push(&lines, xasprintf("%s %s %s", (*change)->function,
					   src[SIDE_A] ? strrchr(src[SIDE_A], ':') + 1 : "-",
					   src[SIDE_B] ? strrchr(src[SIDE_B], ':') + 1 : "-"));
	}
	if (lines.count)
		qsort((void *)lines.items, lines.count, sizeof *lines.items, compare_texts);
	vec_each(line, &lines) {
		AUTO_FREE char *before = all;

		all = xasprintf("%s%s%s", before, *before ? ", " : "", *line);
		free(*line);
	}
	vec_free(&lines);
	assert_string_equal(all, expected);
}

static void assert_texts(const struct versions *versions, const char *in_a, const char *in_b)
{
	vec_each(change, &versions->found)
		if (strstr((*change)->details[SIDE_A] ?: "", in_a)) {
			assert_mentions((*change)->details[SIDE_B], in_b);
			return;
		}
	fail_msg("no change has %s", in_a);
}

/* Whether the first instruction of a function has one key in both runs. */
static bool keeps_key(const struct versions *versions, const char *in_a, const char *in_b)
{
	struct module *const *programs = versions->programs;

	return code_key_of_native(versions->changes, SIDE_A, programs[SIDE_A],
				  module_symbol(programs[SIDE_A], in_a)) ==
	       code_key_of_native(versions->changes, SIDE_B, programs[SIDE_B],
				  module_symbol(programs[SIDE_B], in_b));
}

#define LINES_OF_C(fee, with_fee)                                                                  \
	"boundary 45 51, " fee "fraction 73 79, inserted - 95, macro 58 64, negated 51 57, "       \
	"rates 14 15, removed 95 -, removed 96 -, swapped 83 89, text 78 84, threshold 15 "        \
	"16" with_fee

static void test_only_the_edited_lines_of_c_differ(void **state)
{
	static const char *const cases[][2] = {
		{ "gcc -g", LINES_OF_C("fee 20 21, ", "") },
		{ "gcc -g -O2 -fno-pie -no-pie", LINES_OF_C("", ", with_fee 39 45") },
		{ "clang -g -O2", LINES_OF_C("", ", with_fee 39 45") },
	};
	struct versions versions;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		compare_programs(&versions, "shop.c", cases[i][0], cases[i][0]);
		assert_lines(&versions, cases[i][1]);
		assert_texts(&versions, "1.19", "1.21");
		assert_texts(&versions, "\"paid in full\"", "\"paid in part\"");
		assert_texts(&versions, "rates+8: 21", "rates+8: 22");
		assert_true(keeps_key(&versions, "untouched", "untouched"));
		assert_true(keeps_key(&versions, "macro", "macro"));
		assert_false(keeps_key(&versions, "macro", "table"));
		versions_close(&versions);
	}
}

static void test_another_level_of_optimisation_blames_no_line(void **state)
{
	struct versions versions;

	(void)state;
	compare_programs(&versions, "shop.c", "gcc -g", "gcc -g -O2");
	assert_lines(&versions, "rates 14 15, threshold 15 16");
	versions_close(&versions);
}

static uint64_t offset_of(struct module *module, const void *bytes, size_t size)
{
	const struct elf_file *elf = module_file(module);
	const uint8_t *found = memmem(elf->bytes, elf->size, bytes, size);

	assert_non_null(found);
	return (uint64_t)(found - elf->bytes);
}

static const struct code_change *constant_in_b(const struct versions *versions, const void *bytes,
					       size_t size, size_t skip)
{
	struct module *program = versions->programs[SIDE_B];
	const struct origin origin = { .kind = ORIGIN_CODE,
				       .path = module_path(program),
				       .offset = offset_of(program, bytes, size) + skip,
				       .size = sizeof(int) };

	return code_change_of_constant(versions->changes, SIDE_B, &origin);
}

static void test_a_stripped_program_is_compared_by_place(void **state)
{
	static const int rates[] = { 7, 19, 22, 25 };
	struct versions versions;

	(void)state;
	compare_programs(&versions, "shop.c", "gcc -O2 -s", "gcc -O2 -s");
	assert_texts(&versions, "cmp edi, 40", "cmp edi, 41");
	assert_texts(&versions, "1.19", "1.21");
	vec_each(change, &versions.found)
		assert_null(strstr((*change)->details[SIDE_A] ?: "", "edx, 28")); /* __LINE__ */
	assert_null(constant_in_b(&versions, rates, sizeof rates, sizeof *rates));
	assert_string_equal(
		constant_in_b(&versions, rates, sizeof rates, 2 * sizeof *rates)->texts[SIDE_A],
		"21");
	assert_null(constant_in_b(&versions, "three", sizeof "three", 0));
	assert_string_equal(
		constant_in_b(&versions, "paid in part", sizeof "paid in part", 2)->texts[SIDE_A],
		"\"paid in full\"");
	versions_close(&versions);
}

static void test_a_library_that_is_inlined_is_part_of_its_callers_line(void **state)
{
	struct versions versions;

	(void)state;
	compare_programs(&versions, "shop.cc", "g++ -g -O2", "g++ -g -O2");
	assert_lines(&versions, "shop::Basket::capped 24 26, shop::scaled<long> 35 37");
	versions_close(&versions);
}

static void test_only_the_edited_lines_of_rust_differ(void **state)
{
	struct versions versions;

	(void)state;
	if (run_shell(xstrdup("rustc -V >/dev/null 2>&1")))
		skip();
	compare_programs(&versions, "shop.rs", "rustc -g", "rustc -g");
	assert_lines(&versions, "shop::capped 11 13, shop::text 17 19");
	versions_close(&versions);
}

/* How many functions have a line of A and one of B with one key. */
static size_t count_shared_keys(const struct versions *versions, uint32_t in_a, uint32_t in_b)
{
	size_t count = 0;

	vec_each(a, &versions->codes[SIDE_A])
		vec_each(b, &versions->codes[SIDE_B])
			count += code_key_of_python(*a) == code_key_of_python(*b) &&
				 code_change_of_python(versions->changes, *b, LINE_INSERTED) &&
				 code_key_of_python_line(versions->changes, *a, in_a) ==
					 code_key_of_python_line(versions->changes, *b, in_b);
	return count;
}

static void compare_scripts(const char *python)
{
	AUTO_FREE char *command = xasprintf("%s -IS $d/shop.py", python);
	struct versions versions;

	versions_open(&versions, "shop.py", (const char *[]){ "true", "true" }, command);
	for (enum side side = 0; side < SIDES; side++)
		vec_each(code, &versions.codes[side])
			for (uint32_t line = 1; line < LINES_MAX; line++)
				add_found(&versions,
					  code_change_of_python(versions.changes, *code, line));
	assert_lines(&versions,
		     "boundary 22 24, constant 34 36, indented 58 63, inserted - 44, "
		     "inserted - 49, inserted - 51, leaves 52 57, negated 28 30, swapped 38 40");
	assert_texts(&versions, "COMPARE_OP >=", "COMPARE_OP >");
	assert_int_equal(count_shared_keys(&versions, 46, 50), 1);
	assert_int_equal(count_shared_keys(&versions, 46, 49), 0);
	versions_close(&versions);
}

static void test_only_the_edited_lines_of_each_python_differ(void **state)
{
	// NOLINTNEXTLINE(cert-env33-c)
	FILE *list = popen("cd tests && python3 -c 'import python_support as support\n"
			   "for python in support.interpreters(): print(python.path)'",
			   "r");
	AUTO_FREE char *path = NULL;
	size_t size = 0, count = 0;

	(void)state;
	assert_non_null(list);
	for (; getline(&path, &size, list) > 0; count++) {
		path[strcspn(path, "\n")] = '\0';
		compare_scripts(path);
	}
	assert_int_equal(pclose(list), 0);
	assert_true(count > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_only_the_edited_lines_of_c_differ),
		cmocka_unit_test(test_another_level_of_optimisation_blames_no_line),
		cmocka_unit_test(test_a_stripped_program_is_compared_by_place),
		cmocka_unit_test(test_a_library_that_is_inlined_is_part_of_its_callers_line),
		cmocka_unit_test(test_only_the_edited_lines_of_rust_differ),
		cmocka_unit_test(test_only_the_edited_lines_of_each_python_differ),
	};

	return cmocka_run_group_tests(tests, make_folder, remove_folder);
}

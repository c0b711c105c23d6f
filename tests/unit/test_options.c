/* Tables of options: groups within groups, and abbreviations as options are added. */
#include "common/base/options_describe.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#define WORDS(...) ((char *[]){ "try", __VA_ARGS__, NULL })

struct inner {
	bool internals;
	uint64_t depth;
};

struct outer {
	const char *at;
	struct inner inner;
};

struct settings {
	bool inlined, inputs, in_place;
	struct outer outer;
};

static const struct option_row inner_table[] = {
	{ "--internals", .help = "more", OPTION_FLAG(struct inner, internals) },
	{ "--depth", "N", "levels", .letter = 'd', OPTION_LIMIT(struct inner, depth) },
	{ 0 },
};

static const struct option_row outer_table[] = {
	{ "--at", "WHERE", "a moment", OPTION_TEXT(struct outer, at) },
	{ OPTION_GROUP(inner_table, struct inner, struct outer, inner) },
	{ 0 },
};

static const struct option_row table[] = {
	{ .title = "PLACE", OPTION_GROUP(outer_table, struct outer, struct settings, outer) },
	{ "--inlined", .help = "calls", .generation = 1, OPTION_FLAG(struct settings, inlined) },
	{ "--inputs", .help = "files", .generation = 1, OPTION_FLAG(struct settings, inputs) },
	{ "--inputs-in-place", .help = "here", .generation = 2,
	  OPTION_FLAG(struct settings, in_place) },
	{ 0 },
};

static const struct command command = {
	.name = "try", .options = table, .operands = OPERANDS_TRACE, .operand_usage = "[TRACE]"
};

static struct settings parse(char **argv, const char *trace)
{
	struct settings settings = { 0 };
	int argc = 0;

	while (argv[argc])
		argc++;
	assert_string_equal(options_parse(&command, argc, argv, &settings).words[0], trace);
	return settings;
}

static void a_group_within_a_group_fills_its_own_struct(void **state)
{
	(void)state;
	const struct settings settings = parse(WORDS("-d3", "a.dir", "--at", "end"), "a.dir");

	assert_int_equal(settings.outer.inner.depth, 3);
	assert_string_equal(settings.outer.at, "end");
	assert_false(settings.outer.inner.internals || settings.inlined);
}

static void an_abbreviation_stays_with_the_older_option(void **state)
{
	(void)state;
	assert_true(parse(WORDS("--i"), DEFAULT_TRACE).outer.inner.internals);
	assert_true(parse(WORDS("--in"), DEFAULT_TRACE).outer.inner.internals);
	assert_true(parse(WORDS("--inl"), DEFAULT_TRACE).inlined);
	assert_true(parse(WORDS("--inp"), DEFAULT_TRACE).inputs);
	assert_true(parse(WORDS("--inputs-"), DEFAULT_TRACE).in_place);
}

static void usage_has_one_word_for_a_titled_group(void **state)
{
	(void)state;
	AUTO_FREE char *usage = options_usage(&command);

	assert_string_equal(usage, "[--inlined] [--inputs] [--inputs-in-place] [PLACE] [TRACE]");
}

static void a_line_ends_at_a_space_outside_brackets(void **state)
{
	(void)state;
	assert_int_equal(options_line_length("one two three", 7), 7);
	assert_int_equal(options_line_length("one two three", 6), 3);
	assert_int_equal(options_line_length("one two", 7), 7);
	assert_int_equal(options_line_length("lengthy word", 3), 7);
	assert_int_equal(options_line_length("[-a] [-o DIR]", 10), 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_group_within_a_group_fills_its_own_struct),
		cmocka_unit_test(an_abbreviation_stays_with_the_older_option),
		cmocka_unit_test(usage_has_one_word_for_a_titled_group),
		cmocka_unit_test(a_line_ends_at_a_space_outside_brackets),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

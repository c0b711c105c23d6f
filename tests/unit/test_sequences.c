/* Aligning two lists of texts. */
#include "tests/unit/trace_fixture.h"

#include "common/base/macros.h"
#include "replayer/cause/changes/sequences.h"

#include <stdio.h>
#include <string.h>

enum {
	SHORT_MAX = 40,
	LONG_COUNT = 20000,
};

/* Each letter is an item. */
static hunk_list align_letters(const char *a, const char *b)
{
	const char *const texts[SIDES] = { a, b };
	snippet_list lists[SIDES] = { 0 };

	for (enum side side = 0; side < SIDES; side++)
		for (const char *letter = texts[side]; *letter; letter++)
			vec_push(&lists[side], (struct snippet){ letter, 1 });

	const hunk_list hunks = sequences_align(lists);

	vec_free(&lists[SIDE_A]);
	vec_free(&lists[SIDE_B]);
	return hunks;
}

/* Checks that all between the hunks is equal, and returns how many items that is. */
static size_t count_common(const char *a, const char *b)
{
	hunk_list hunks = align_letters(a, b);
	size_t at[SIDES] = { 0 }, common = 0;

	vec_push(&hunks, (struct hunk){ .start = { strlen(a), strlen(b) } });
	vec_each(hunk, &hunks) {
		const size_t between = hunk->start[SIDE_A] - at[SIDE_A];

		assert_int_equal(hunk->start[SIDE_B] - at[SIDE_B], between);
		assert_int_equal(memcmp(a + at[SIDE_A], b + at[SIDE_B], between), 0);
		common += between;
		for (enum side side = 0; side < SIDES; side++)
			at[side] = hunk->start[side] + hunk->count[side];
	}
	vec_free(&hunks);
	return common;
}

static size_t longest_common(const char *a, const char *b)
{
	size_t best[SHORT_MAX + 1][SHORT_MAX + 1] = { 0 };

	for (size_t i = 0; a[i]; i++)
		for (size_t j = 0; b[j]; j++)
			best[i + 1][j + 1] =
				a[i] == b[j] ? best[i][j] + 1 : MAX(best[i][j + 1], best[i + 1][j]);
	return best[strlen(a)][strlen(b)];
}

static size_t next_below(uint64_t *seed, size_t limit)
{
	*seed = (*seed + 1) * HASH_MULTIPLIER;
	return (*seed >> 32) % limit;
}

static char *random_letters(uint64_t *seed, size_t count, size_t kinds)
{
	char *letters = xcalloc(1, count + 1);

	for (size_t i = 0; i < count; i++)
		letters[i] = (char)('0' + next_below(seed, kinds));
	return letters;
}

static void short_lists_have_the_fewest_edits(void **state)
{
	uint64_t seed = 0;

	(void)state;
	for (size_t i = 0; i < 2000; i++) {
		AUTO_FREE char *a = random_letters(&seed, next_below(&seed, SHORT_MAX), 1 + i % 9);
		AUTO_FREE char *b = random_letters(&seed, next_below(&seed, SHORT_MAX), 1 + i % 7);

		assert_int_equal(count_common(a, b), longest_common(a, b));
	}
}

static void a_long_insertion_is_soon_made_up_for(void **state)
{
	uint64_t seed = 0;
	AUTO_FREE char *a = random_letters(&seed, LONG_COUNT, 70);
	AUTO_FREE char *extra = random_letters(&seed, 1000, 70);
	AUTO_FREE char *b = xasprintf("%.5000s%s%s!", a, extra, a + 5000);

	(void)state;
	assert_in_range(count_common(a, b), LONG_COUNT - 1000, LONG_COUNT);
	assert_in_range(count_common(b, a), LONG_COUNT - 1000, LONG_COUNT);
}

static void assert_hunks(hunk_list hunks, const char *expected)
{
	char text[100] = "";

	vec_each(hunk, &hunks)
		snprintf(text + strlen(text), sizeof text - strlen(text), "[%zu+%zu %zu+%zu]",
			 hunk->start[SIDE_A], hunk->count[SIDE_A], hunk->start[SIDE_B],
			 hunk->count[SIDE_B]);
	vec_free(&hunks);
	assert_string_equal(text, expected);
}

static void among_equal_items_a_replacement_stays_in_place(void **state)
{
	(void)state;
	assert_hunks(align_letters("00000000", "01000100"), "[1+1 1+1][5+1 5+1]");
	assert_hunks(align_letters("ab0000cd", "b0100ce"), "[0+1 0+0][3+1 2+1][7+1 6+1]");
}

static void a_hunk_pairs_the_items_that_are_alike(void **state)
{
	struct snippet a[] = { { "port = 80", 9 } };
	struct snippet b[] = { { "# the port", 10 }, { "port = 81", 9 }, { "host = a", 8 } };
	const snippet_list lists[SIDES] = { { a, COUNT_OF(a), 0 }, { b, COUNT_OF(b), 0 } };

	(void)state;
	assert_hunks(sequences_split(lists, (struct hunk){ .count = { 1, 3 } }),
		     "[0+0 0+1][0+1 1+1][1+0 2+1]");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(short_lists_have_the_fewest_edits),
		cmocka_unit_test(a_long_insertion_is_soon_made_up_for),
		cmocka_unit_test(among_equal_items_a_replacement_stays_in_place),
		cmocka_unit_test(a_hunk_pairs_the_items_that_are_alike),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

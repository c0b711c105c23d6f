/* Which fast paths CALLTRACE_PLAIN switches off. test_plain_paths.py has its errors. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>

#include "common/base/fast_paths.h"

static bool is_on_with(const char *list, enum fast_path path)
{
	assert_int_equal(list ? setenv("CALLTRACE_PLAIN", list, true) : unsetenv("CALLTRACE_PLAIN"),
			 0);
	return fast_path_is_on(path);
}

static void every_path_is_on_until_it_is_named(void **state)
{
	(void)state;
	for (enum fast_path path = 0; path < FAST_PATH_COUNT; path++) {
		assert_true(is_on_with(NULL, path));
		assert_true(is_on_with("", path));
		assert_false(is_on_with("all", path));
	}
	assert_false(is_on_with("shortcuts", FAST_PATH_SHORTCUTS));
	assert_false(is_on_with(",shortcuts,", FAST_PATH_SHORTCUTS));
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(every_path_is_on_until_it_is_named) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The machine's features, against the compiler's own view of them. */
#include "common/base/alloc.h"
#include "common/base/cpu_features.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

static void agrees_with_the_compiler(void **state)
{
	AUTO_FREE char *features = cpu_features();

	(void)state;
	assert_int_equal(!strstr(features, " popcnt "), !__builtin_cpu_supports("popcnt"));
	assert_int_equal(!strstr(features, " bmi2 "), !__builtin_cpu_supports("bmi2"));
	assert_int_equal(!strstr(features, " sse4a "), !__builtin_cpu_supports("sse4a"));
}

static void names_only_what_is_missing(void **state)
{
	AUTO_FREE char *features = cpu_features();
	AUTO_FREE char *wanted = xasprintf(" sse%swarp ", features);
	AUTO_FREE char *missing = cpu_features_missing(wanted);

	(void)state;
	assert_string_equal(missing, " sse warp");
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(agrees_with_the_compiler),
					    cmocka_unit_test(names_only_what_is_missing) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The names of signals and errors. */
#include "common/base/names.h"
#include "tests/unit/trace_fixture.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <string.h>

static void signals_are_named_as_the_c_library_names_them(void **state)
{
	(void)state;
	for (int number = 1; number <= SIGSYS; number++)
		if (number != SIGIO)
			assert_string_equal(signal_name(number).text + strlen("SIG"),
					    sigabbrev_np(number));
	assert_string_equal(signal_name(SIGIO).text, "SIGIO");
	assert_string_equal(signal_name(SIGRTMIN).text, "SIGRTMIN");
	assert_string_equal(signal_name(SIGRTMIN + 2).text, "SIGRTMIN+2");
	assert_string_equal(signal_name(32).text, "SIG32");
	assert_string_equal(signal_name(INT_MIN).text, "SIG-2147483648");
}

static void signal_names_turn_back_into_numbers(void **state)
{
	(void)state;
	for (int number = 1; number <= 127; number++)
		assert_int_equal(signal_number(signal_name(number).text), number);
	assert_int_equal(signal_number(""), 0);
	assert_int_equal(signal_number("SEGV"), 0);
	assert_int_equal(signal_number("SIG11"), 0);
}

static void errors_are_named(void **state)
{
	(void)state;
	assert_string_equal(errno_name(ENOENT).text, "ENOENT");
	assert_string_equal(errno_name(EWOULDBLOCK).text, "EAGAIN");
	assert_string_equal(errno_name(512).text, "ERESTARTSYS");
	assert_string_equal(errno_name(516).text, "ERESTART_RESTARTBLOCK");
	assert_string_equal(errno_name(9999).text, "E9999");
	assert_string_equal(errno_name(0).text, "E0");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(signals_are_named_as_the_c_library_names_them),
		cmocka_unit_test(signal_names_turn_back_into_numbers),
		cmocka_unit_test(errors_are_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

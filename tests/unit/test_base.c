/* The basics: allocation, arrays, maps, text, names and messages. */
#include "common/base/alloc.h"
#include "common/base/diag.h"
#include "common/base/macros.h"
#include "common/base/map.h"
#include "common/base/names.h"
#include "common/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#define REPLACEMENT "\xef\xbf\xbd"

static void alignment_rounds_to_a_unit(void **state)
{
	(void)state;
	assert_int_equal(ALIGN_UP(4096, PAGE_BYTES), 4096);
	assert_int_equal(ALIGN_UP(4096 + 1, PAGE_BYTES), 8192);
	assert_int_equal(ALIGN_DOWN(0x7fff00001fffUL, 4096U), 0x7fff00001000);
	assert_int_equal(ALIGN_UP(10, 2 + 1), 12);
}

static void empty_allocations_succeed(void **state)
{
	AUTO_FREE void *plain = xrealloc(xmalloc(0), 0);
	AUTO_FREE void *zeroed = xcalloc(0, 0);
	AUTO_FREE void *copy = xmemdup(NULL, 0);
	AUTO_FREE char *text = xasprintf("%s", "");

	(void)state;
	assert_true(plain != zeroed && zeroed != copy);
	assert_string_equal(text, "");
}

static void a_descriptor_closes_with_its_scope(void **state)
{
	int number;

	(void)state;
	{
		AUTO_CLOSE int fd = open("/dev/null", O_RDONLY | O_CLOEXEC);

		number = fd;
		assert_int_equal(fcntl(number, F_GETFD), FD_CLOEXEC);
	}
	assert_int_equal(fcntl(number, F_GETFD), -1);
}

static void arrays_grow_and_copy(void **state)
{
	VEC(size_t) numbers = { 0 }, copy;
	size_t seen = 0;

	(void)state;
	vec_each(number, &numbers)
		fail_msg("an empty array holds %zu", *number);
	for (size_t i = 0; i < 1000; i++)
		vec_push(&numbers, numbers.count ? *vec_last(&numbers) + 3 : 0);
	vec_copy(&copy, &numbers);
	vec_reserve(&numbers, 100000);
	assert_true(numbers.capacity >= 100000);
	assert_int_equal(*vec_last(&numbers), 2997);
	vec_free(&numbers);
	assert_int_equal(numbers.count, 0);

	vec_push(&copy, 3000);
	vec_each(number, &copy)
		assert_int_equal(*number, 3 * seen++);
	assert_int_equal(seen, 1001);
	vec_free(&copy);
}

/* Few keys make a small table, whose probe runs often wrap around its end. */
static void compare_map_with_array(size_t key_count, unsigned short seed[3])
{
	AUTO_FREE struct map_slot *model = xcalloc(key_count, sizeof *model);
	struct map map = { 0 };

	for (size_t i = 1; i < key_count; i++)
		model[i].key = (uint64_t)jrand48(seed) << 32 | i;
	for (uint64_t step = 1; step <= 20 * key_count; step++) {
		struct map_slot *changed = &model[(size_t)nrand48(seed) % key_count];
		size_t present = 0;

		changed->value = nrand48(seed) % 3 ? step : 0;
		map_set(&map, changed->key, changed->value);
		for (size_t i = 0; i < key_count; i++) {
			assert_int_equal(map_get(&map, model[i].key), model[i].value);
			present += model[i].value != 0;
		}
		assert_int_equal(map.count, present);
	}
	map_deinit(&map);
}

static void a_map_agrees_with_an_array(void **state)
{
	unsigned short seed[3] = { 1, 2, 3 };

	(void)state;
	for (size_t key_count = 1; key_count <= 80; key_count++)
		compare_map_with_array(key_count, seed);
}

static void a_copied_map_is_separate(void **state)
{
	struct map empty = { 0 }, first, second;

	map_copy(&first, &empty);
	assert_int_equal(map_get(&first, 7), 0);
	map_set_pointer(&first, 7, state);
	map_copy(&second, &first);
	map_set(&first, 7, 0);
	assert_null(map_get_pointer(&first, 7));
	map_deinit(&first);
	assert_ptr_equal(map_get_pointer(&second, 7), state);
	map_deinit(&second);
	assert_int_equal(map_get(&second, 7), 0);
}

/* Spells a code point in `length` bytes, whether or not that is its proper length. */
static void spell(char text[5], uint32_t point, size_t length)
{
	static const unsigned leads[] = { 0, 0x00, 0xc0, 0xe0, 0xf0 };

	text[length] = '\0';
	for (size_t i = length - 1; i > 0; i--, point >>= 6)
		text[i] = (char)(0x80 | (point & 0x3f));
	text[0] = (char)(leads[length] | point);
}

static void only_shortest_forms_of_scalar_values_are_utf8(void **state)
{
	static const uint32_t limits[] = { 1, 1 << 7, 1 << 11, 1 << 16, 1 << 21 };
	char text[5];

	(void)state;
	for (size_t length = 1; length <= 4; length++) {
		for (uint32_t point = 0; point < limits[length]; point++) {
			bool surrogate = point >= 0xd800 && point <= 0xdfff;
			bool valid = point >= limits[length - 1] && point <= 0x10ffff && !surrogate;

			spell(text, point, length);
			assert_int_equal(text_sequence_length(text), valid ? length : 0);
			text[length - 1] = '\0';
			assert_int_equal(text_sequence_length(text), 0);
		}
	}
}

static void stray_bytes_are_replaced_or_escaped(void **state)
{
	static const struct {
		const char *bytes, *utf8, *escaped;
	} cases[] = {
		{ "", "", "" },
		{ "naïve €", "naïve €", "naïve €" },
		{ "\x1b[2J\n\x7f", "\x1b[2J\n\x7f", "\\x1b[2J\\x0a\\x7f" },
		{ "\xc2\x9b", "\xc2\x9b", "\\xc2\\x9b" },
		{ "x\xffy", "x" REPLACEMENT "y", "x\\xffy" },
		{ "\xe2\x82", REPLACEMENT REPLACEMENT, "\\xe2\\x82" },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_FREE char *utf8 = text_to_utf8(cases[i].bytes);
		AUTO_FREE char *escaped = NULL;
		size_t size;
		FILE *out = open_memstream(&escaped, &size);

		text_print_escaped(out, cases[i].bytes);
		fclose(out);
		assert_string_equal(utf8, cases[i].utf8);
		assert_string_equal(escaped, cases[i].escaped);
	}
}

static void code_points_are_encoded_or_replaced(void **state)
{
	static const struct {
		uint32_t code;
		const char *bytes;
	} cases[] = {
		{ 0x7f, "\x7f" },
		{ 0x80, "\xc2\x80" },
		{ 0x7ff, "\xdf\xbf" },
		{ 0x800, "\xe0\xa0\x80" },
		{ 0xd800, REPLACEMENT },
		{ 0xdfff, REPLACEMENT },
		{ 0xffff, "\xef\xbf\xbf" },
		{ 0x10000, "\xf0\x90\x80\x80" },
		{ 0x10ffff, "\xf4\x8f\xbf\xbf" },
		{ 0x110000, REPLACEMENT },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		char bytes[UTF8_MAX + 1];

		*text_put_utf8(bytes, cases[i].code) = '\0';
		assert_string_equal(bytes, cases[i].bytes);
	}
}

static void any_bytes_can_be_quoted_as_json(void **state)
{
	AUTO_FREE char *quoted = text_quoted("/\"\\\n\x01\xff\xc3\xa9");

	(void)state;
	assert_string_equal(quoted, "\"/\\\"\\\\\\n\\u0001" REPLACEMENT "\xc3\xa9\"");
}

static void signals_and_errors_have_names(void **state)
{
	(void)state;
	assert_string_equal(signal_name(SIGSEGV).text, "SIGSEGV");
	assert_string_equal(signal_name(36).text, "SIGRTMIN+2");
	assert_string_equal(signal_name(99).text, "SIG99");
	assert_string_equal(signal_name(-1).text, "SIG-1");
	for (int number = 1; number < NSIG; number++)
		assert_int_equal(signal_number(signal_name(number).text), number);
	assert_int_equal(signal_number("SEGV"), 0);

	assert_string_equal(errno_name(ENOENT).text, "ENOENT");
	assert_string_equal(errno_name(512).text, "ERESTARTSYS");
	assert_string_equal(errno_name(9999).text, "E9999");
}

struct ending {
	int wait_status;
	char message[256];
};

static struct ending run_in_child(void (*action)(void))
{
	struct ending ending = { 0 };
	FILE *log = tmpfile();

	assert_non_null(log);
	fflush(NULL);

	pid_t child = fork();

	if (child == 0) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
		dup2(fileno(log), STDERR_FILENO);
		action();
		_exit(0);
	}
	assert_int_equal(waitpid(child, &ending.wait_status, 0), child);
	assert_true(pread(fileno(log), ending.message, sizeof ending.message - 1, 0) > 0);
	fclose(log);
	return ending;
}

static void fail_with_a_chosen_status(void)
{
	diag_set_failure_status(125);
	diag_fail("cannot open %s", "a\x1b[0m");
}

static void break_an_invariant(void)
{
	ENSURE(getpid() < 0);
}

static void failures_say_why(void **state)
{
	struct ending failed = run_in_child(fail_with_a_chosen_status);
	struct ending broken = run_in_child(break_an_invariant);

	(void)state;
	assert_int_equal(failed.wait_status, W_EXITCODE(125, 0));
	assert_string_equal(failed.message, "calltrace: cannot open a\\x1b[0m\n");
	assert_int_equal(WTERMSIG(broken.wait_status), SIGABRT);
	assert_non_null(strstr(broken.message, "test_base.c"));
	assert_non_null(strstr(broken.message, "expected getpid() < 0"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(alignment_rounds_to_a_unit),
		cmocka_unit_test(empty_allocations_succeed),
		cmocka_unit_test(a_descriptor_closes_with_its_scope),
		cmocka_unit_test(arrays_grow_and_copy),
		cmocka_unit_test(a_map_agrees_with_an_array),
		cmocka_unit_test(a_copied_map_is_separate),
		cmocka_unit_test(only_shortest_forms_of_scalar_values_are_utf8),
		cmocka_unit_test(stray_bytes_are_replaced_or_escaped),
		cmocka_unit_test(code_points_are_encoded_or_replaced),
		cmocka_unit_test(any_bytes_can_be_quoted_as_json),
		cmocka_unit_test(signals_and_errors_have_names),
		cmocka_unit_test(failures_say_why),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

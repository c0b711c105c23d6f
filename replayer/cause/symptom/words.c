/* Cuts output into words, and knows those that vary from run to run by themselves. */
#include "replayer/cause/symptom/words.h"
#include "common/base/hash.h"

#include <ctype.h>
#include <string.h>

enum {
	CLOCK_SLACK_SECONDS = 2,
	FINER_UNIT = 1000,
	DIGITS_MAX = 19,
	RANDOM_NAME_LEAST = 6,
	HEX_DIGITS_MAX = 16,
};

/* Where the kernel puts programs, heaps, mappings and stacks. */
#define ADDRESSES_START 0x550000000000UL

/* In each, 9 is a digit. */
static const char *const clock_shapes[] = {
	"9999-99-99T99:99:99", "9999-99-99", "9999/99/99", "99:99:99", "9:99:99", NULL
};

static const char *const time_units[] = { "s",	  "ms",	  "us",	    "µs",      "ns",	  "sec",
					  "secs", "msec", "second", "seconds", "elapsed", NULL };

static bool is_letter(char letter)
{
	return isalnum((unsigned char)letter) || letter == '_' || letter & 0x80;
}

static bool is_digit_at(const char *at, const char *end)
{
	return at < end && isdigit((unsigned char)*at);
}

static const char *skip_letters(const char *at, const char *end)
{
	while (at < end && is_letter(*at))
		at++;
	return at;
}

static const char *skip_digits(const char *at, const char *end)
{
	while (is_digit_at(at, end))
		at++;
	return at;
}

static const char *skip_fraction(const char *at, const char *end, const char *marks)
{
	return is_digit_at(at + 1, end) && *at && strchr(marks, *at) ? skip_digits(at + 1, end)
								     : at;
}

static size_t clock_size(const char *text, const char *end)
{
	for (const char *const *shape = clock_shapes; *shape; shape++) {
		const char *at = text, *wanted = *shape;

		while (*wanted && at < end &&
		       (*wanted == '9' ? is_digit_at(at, end) : *at == *wanted))
			at++, wanted++;
		if (!*wanted && !is_digit_at(at, end))
			return (size_t)((strchr(*shape, ':') ? skip_fraction(at, end, ".,") : at) -
					text);
	}
	return 0;
}

static bool is_time_unit(const char *text, const char *end)
{
	text += text < end && *text == ' ';

	const size_t size = (size_t)(skip_letters(text, end) - text);

	for (const char *const *unit = time_units; *unit; unit++)
		if (strlen(*unit) == size && !memcmp(*unit, text, size))
			return true;
	return false;
}

static bool is_address(uint64_t value)
{
	return value >= ADDRESSES_START && value < USER_SPACE_END;
}

/* In seconds or a finer unit. */
static bool is_now(const struct vocabulary *vocabulary, uint64_t value)
{
	while (value > vocabulary->latest)
		value /= FINER_UNIT;
	return value && value >= vocabulary->earliest;
}

static uint64_t value_of(const char *text, const char *end, unsigned base)
{
	uint64_t value = 0;

	for (; text < end && isxdigit((unsigned char)*text); text++)
		value = value * base +
			(uint64_t)(is_digit_at(text, end) ? *text - '0' : (*text | ' ') - 'a' + 10);
	return value;
}

/* A whole number of seconds is more often a setting than a measurement. */
static struct word number_at(const struct vocabulary *vocabulary, const char *text, const char *end)
{
	const char *whole = skip_digits(text, end), *fraction = skip_fraction(whole, end, ".");
	const char *last = skip_letters(fraction, end);
	const uint64_t value = whole - text <= DIGITS_MAX ? value_of(text, whole, 10) : 0;
	const char *unit = whole + (whole < end && *whole == ' ');
	const bool is_duration = is_time_unit(fraction, end) && (fraction > whole || *unit != 's');
	const bool is_hex = last - text > 2 && last - text <= 2 + HEX_DIGITS_MAX && text[1] == 'x';

	return (struct word){ text, (size_t)(last - text),
			      is_duration || is_now(vocabulary, value) ||
				      is_address(is_hex ? value_of(text + 2, last, 16) : value) ||
				      (last == whole && map_get(vocabulary->pids, value)) };
}

static bool is_directory_at(const struct vocabulary *vocabulary, const char *text, const char *end)
{
	const size_t length = vocabulary->directory_length;

	return length > 1 && (size_t)(end - text) >= length &&
	       !memcmp(text, vocabulary->directory, length) &&
	       (text + length == end || !is_letter(text[length]));
}

struct word word_at(const struct vocabulary *vocabulary, const char *text, const char *end)
{
	while (text < end && (*text == ' ' || *text == '\t'))
		text++;
	if (text == end)
		return (struct word){ text, 0, false };
	if (!is_letter(*text) && is_directory_at(vocabulary, text, end))
		return (struct word){ text, vocabulary->directory_length, true };
	if (!is_letter(*text))
		return (struct word){ text, 1, false };

	const size_t size = (size_t)(skip_letters(text, end) - text);

	if (size >= RANDOM_NAME_LEAST && vocabulary->made_names.count &&
	    map_get(&vocabulary->made_names, hash_64(text, size, 0)))
		return (struct word){ text, size, true };
	if (!is_digit_at(text, end))
		return (struct word){ text, size, false };

	const size_t clock = clock_size(text, end);

	return clock ? (struct word){ text, clock, true } : number_at(vocabulary, text, end);
}

uint64_t words_hash(const struct vocabulary *vocabulary, const char *text, const char *end)
{
	uint64_t hash = 0;

	for (struct word word = word_at(vocabulary, text, end); word.size;
	     word = word_after(vocabulary, word, end))
		hash = hash_64(word.text, word.is_noise ? 0 : word.size, hash);
	return hash;
}

static void add_made_name(struct vocabulary *vocabulary, const char *path)
{
	const char *end = strchr(path, 0);

	for (const char *at = strrchr(path, '/') ?: path; at < end; at++) {
		const char *start = at;

		at = skip_letters(start, end);
		map_set(&vocabulary->made_names, hash_64(start, (size_t)(at - start), 0), true);
	}
}

void vocabulary_init(struct vocabulary *vocabulary, const struct run *run,
		     const struct activity *activity)
{
	const struct manifest *manifest = replay_manifest(run->replay);
	const uint64_t started = (uint64_t)MAX(manifest->started, CLOCK_SLACK_SECONDS);

	*vocabulary = (struct vocabulary){
		.pids = &activity->pids,
		.directory = manifest->directory,
		.directory_length = manifest->directory ? strlen(manifest->directory) : 0,
		.earliest = started - CLOCK_SLACK_SECONDS,
		.latest = started + manifest->nanoseconds / NS_PER_SECOND + CLOCK_SLACK_SECONDS,
	};
	vec_each(outlet, &activity->outlets)
		if (outlet->is_exclusive)
			add_made_name(vocabulary, outlet->path);
}

void vocabulary_deinit(struct vocabulary *vocabulary)
{
	map_deinit(&vocabulary->made_names);
}

/* Cuts output into words, and knows those that vary from run to run by themselves. */
#include "replayer/cause/symptom/words.h"
#include "common/base/hash.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

enum {
	CLOCK_SLACK_SECONDS = 2,
	FINER_UNIT = 1000,
	DIGITS_MAX = 19,
	RANDOM_NAME_LEAST = 6,
	HEX_DIGITS_MAX = 16,
	MINUTE = 60,
	ZONE_STEP = 15 * MINUTE, /* time zones differ by multiples of it */
	DAY = 24 * 60 * MINUTE,
	FIRST_YEAR = 1900, /* of a struct tm */
};

/* Where the kernel puts programs, heaps, mappings and stacks. */
#define ADDRESSES_START 0x550000000000UL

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

/* In a shape, 9 is a digit, and - may be a slash. */
static bool has_shape(const char *text, const char *end, const char *shape)
{
	for (; *shape; text++, shape++)
		if (text == end ||
		    !(*shape == '9' ? is_digit_at(text, end)
				    : *text == *shape || (*shape == '-' && *text == '/')))
			return false;
	return !is_digit_at(text, end);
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

/* The number in the digits from `*at` on, which moves past them and the mark after them. */
static int take_field(const char **at, const char *end)
{
	const char *start = *at, *last = skip_digits(start, end);

	*at = last + (last < end);
	return (int)value_of(start, last, 10);
}

/* A date is noise only if the run was made on that day, in some time zone. */
static struct word date_at(const struct vocabulary *vocabulary, const char *text, const char *end)
{
	const char *at = text;
	struct tm date = { .tm_year = take_field(&at, end) - FIRST_YEAR };

	date.tm_mon = take_field(&at, end) - 1;
	date.tm_mday = take_field(&at, end);

	const uint64_t noon = (uint64_t)timegm(&date) + DAY / 2;
	const size_t size = strlen("9999-99-99");

	return (struct word){ text, size + (text + size < end && text[size] == 'T'),
			      noon + DAY >= vocabulary->earliest &&
				      noon <= vocabulary->latest + DAY };
}

/* Likewise a time of day, unless it is so small as to be a time since the start. */
static struct word time_at(const struct vocabulary *vocabulary, const char *text, const char *end)
{
	const char *at = text;
	const int hours = take_field(&at, end), minutes = take_field(&at, end);
	const char *last = skip_fraction(skip_digits(at, end), end, ".,");
	const uint64_t seconds = (uint64_t)minutes * MINUTE + (uint64_t)take_field(&at, end);
	const uint64_t length = vocabulary->latest - vocabulary->earliest;

	return (struct word){ text, (size_t)(last - text),
			      (!hours && seconds <= length) ||
				      (seconds + ZONE_STEP - vocabulary->earliest % ZONE_STEP) %
						      ZONE_STEP <=
					      length };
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
	if (has_shape(text, end, "9999-99-99"))
		return date_at(vocabulary, text, end);
	if (has_shape(text, end, "99:99:99") || has_shape(text, end, "9:99:99"))
		return time_at(vocabulary, text, end);
	return number_at(vocabulary, text, end);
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

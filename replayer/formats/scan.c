/* Searches of JSON text that go 16 bytes at a time, with the SSE2 that every x86-64 has. */
#include "replayer/formats/scan.h"

#include <emmintrin.h>
#include <stdbool.h>
#include <string.h>

#define CALLS_KEY "\"calls\""

enum {
	STEP = sizeof(__m128i),
	ALL_BYTES = (1 << STEP) - 1,
	BRACE_BIT = '{' ^ '[',
};

static inline __m128i load(const char *at)
{
	return _mm_loadu_si128((const void *)at);
}

/* A bit for each of the bytes that is `wanted`. */
static inline unsigned where(__m128i bytes, char wanted)
{
	return (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(wanted)));
}

static inline bool is_space(char byte)
{
	return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

const char *scan_space(const char *at, const char *end)
{
	while (at < end && is_space(*at)) {
		/* An indent is one character many times. */
		unsigned others = end - at >= STEP ? where(load(at), *at) ^ ALL_BYTES : ~1U;

		at += others ? __builtin_ctz(others) : STEP;
	}
	return at;
}

const char *scan_plain(const char *at, const char *end)
{
	for (; end - at >= STEP; at += STEP) {
		__m128i bytes = load(at);
		unsigned found = where(bytes, '"') | where(bytes, '\\') |
				 where(_mm_max_epu8(bytes, _mm_set1_epi8(' ' - 1)), ' ' - 1);

		if (found)
			return at + __builtin_ctz(found);
	}
	while (at < end && (unsigned char)*at >= ' ' && *at != '"' && *at != '\\')
		at++;
	return at;
}

static inline bool follows_calls(const char *start, const char *at)
{
	const size_t length = strlen(CALLS_KEY);

	while (at > start && (at[-1] == ':' || at[-1] == ' '))
		at--;
	return (size_t)(at - start) >= length && memcmp(at - length, CALLS_KEY, length) == 0;
}

size_t scan_keys(const char *start, const char *end)
{
	unsigned quotes = 0; /* an odd number of its bits is set inside a string */
	size_t depth = 0;

	for (const char *at = start; end - at >= STEP; at += STEP) {
		__m128i bytes = load(at);
		__m128i braced = _mm_or_si128(bytes, _mm_set1_epi8(BRACE_BIT));
		unsigned here = where(bytes, '"');

		for (unsigned found = where(braced, '{') | where(braced, '}'); found;
		     found &= found - 1) {
			const char *bracket = at + __builtin_ctz(found);
			bool opens = (*bracket | BRACE_BIT) == '{';

			if (__builtin_parity(quotes ^ (here & (found ^ (found - 1)))))
				continue;
			if (!depth && (!opens || follows_calls(start, bracket)))
				return (size_t)(bracket - start) + 1;
			depth = opens ? depth + 1 : depth - 1;
		}
		quotes ^= here;
	}
	return 0;
}

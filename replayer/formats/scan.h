/* Searches of JSON text that go 16 bytes at a time. None reads at or past `end`. */
#pragma once

#include <stddef.h>

/* The first byte that is not JSON's white space, or `end`. */
const char *scan_space(const char *at, const char *end);

/* The first quote, backslash or control character, or `end`. */
const char *scan_plain(const char *at, const char *end);

/* From between the keys of a call: how many bytes there are up to the brace that ends it, or the
 * bracket that opens its "calls", with that byte. It is a guess, which only parsing can confirm,
 * and 0 if there is none. */
size_t scan_keys(const char *start, const char *end);

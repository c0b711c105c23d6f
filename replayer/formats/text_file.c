/* A file's text as UTF-8, a buffer at a time. */
#include "replayer/formats/text_file.h"

#include "common/base/alloc.h"
#include "common/base/macros.h"
#include "common/base/text.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#define RAW_SIZE KIB(128)

enum {
	LEAST_RAW = 4 /* enough for a byte-order mark, or for any one character */
};

/* Without a mark, the zero byte beside the opening brace gives UTF-16 away. */
static const struct {
	const char *bytes;
	size_t size, skipped;
	enum source_encoding encoding;
} openings[] = {
	{ "\xef\xbb\xbf", 3, 3, ENCODING_UTF8 },  { "\xff\xfe", 2, 2, ENCODING_UTF16_LITTLE },
	{ "\xfe\xff", 2, 2, ENCODING_UTF16_BIG }, { "{\0", 2, 0, ENCODING_UTF16_LITTLE },
	{ "\0{", 2, 0, ENCODING_UTF16_BIG },
};

static const struct {
	char magic[LEAST_RAW + 1];
	const char *name;
} compressors[] = {
	{ "\x1f\x8b", "gzip" }, { "\x28\xb5\x2f\xfd", "zstd" }, { "\xfd\x37zX", "xz" },
	{ "BZh", "bzip2" },	{ "\x04\x22\x4d\x18", "lz4" },	{ "PK\x03\x04", "zip" },
};

void source_init(struct source *source, int fd)
{
	*source = (struct source){ .fd = fd, .raw = xmalloc(RAW_SIZE) };
	source->start = source->at = source->end = (const char *)source->raw;
}

void source_deinit(struct source *source)
{
	free(source->raw);
	free(source->decoded);
}

static void read_raw(struct source *source)
{
	while (!source->ended && source->raw_count < LEAST_RAW) {
		ssize_t count = read(source->fd, source->raw + source->raw_count,
				     RAW_SIZE - source->raw_count);

		if (count > 0) {
			source->raw_count += (size_t)count;
		} else if (count < 0 && errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = source->fd, .events = POLLIN }, 1, -1);
		} else if (count == 0 || errno != EINTR) {
			source->error = count ? errno : 0;
			source->ended = true;
		}
	}
}

static void drop_raw(struct source *source, size_t count)
{
	source->raw_count -= count;
	memmove(source->raw, source->raw + count, source->raw_count);
}

static void detect_encoding(struct source *source)
{
	source->encoding = ENCODING_UTF8;
	for (size_t i = 0; i < COUNT_OF(openings); i++) {
		if (source->raw_count >= openings[i].size &&
		    memcmp(source->raw, openings[i].bytes, openings[i].size) == 0) {
			source->encoding = openings[i].encoding;
			source->offset = openings[i].skipped;
			drop_raw(source, openings[i].skipped);
			return;
		}
	}
}

static void detect_compressor(struct source *source)
{
	for (size_t i = 0; i < COUNT_OF(compressors); i++) {
		const size_t size = strlen(compressors[i].magic);

		if (source->raw_count >= size && !memcmp(source->raw, compressors[i].magic, size))
			source->compressor = compressors[i].name;
	}
}

static uint32_t unit_at(const struct source *source, size_t at)
{
	size_t high = source->encoding == ENCODING_UTF16_LITTLE;

	return (uint32_t)source->raw[at + high] << 8 | source->raw[at + 1 - high];
}

static void decode_utf16(struct source *source)
{
	if (!source->decoded)
		source->decoded = xmalloc(RAW_SIZE / 2 * UTF8_MAX);

	char *to = source->decoded;
	size_t at = 0;

	for (; at + 2 <= source->raw_count; at += 2) {
		uint32_t code = unit_at(source, at);
		bool has_next = at + 4 <= source->raw_count;

		if (utf16_is_high(code) && !has_next && !source->ended)
			break;
		if (utf16_is_high(code) && has_next && utf16_is_low(unit_at(source, at + 2))) {
			at += 2;
			code = utf16_join(code, unit_at(source, at));
		}
		to = text_put_utf8(to, code);
	}
	if (source->ended && at < source->raw_count) {
		to = text_put_utf8(to, REPLACEMENT_CHARACTER);
		at++;
	}
	drop_raw(source, at);
	source->start = source->decoded;
	source->end = to;
}

bool source_refill(struct source *source)
{
	source->at = source->end;
	source->offset = source_offset(source);
	if (source->encoding == ENCODING_UNKNOWN) {
		read_raw(source);
		detect_compressor(source);
		detect_encoding(source);
	}
	read_raw(source);
	if (source->encoding == ENCODING_UTF8) {
		source->end = source->start + source->raw_count;
		source->raw_count = 0;
	} else {
		decode_utf16(source);
	}
	source->at = source->start;
	return source->at < source->end;
}

uint64_t source_offset(const struct source *source)
{
	uint64_t offset = source->offset;

	if (source->encoding == ENCODING_UTF8)
		return offset + (uint64_t)(source->at - source->start);
	for (const char *at = source->start; at < source->at; at++) {
		unsigned byte = (unsigned char)*at;

		offset += byte >= 0xf0 ? 4 : (byte & 0xc0) == 0x80 ? 0 : 2;
	}
	return offset;
}

/* Any text, cut into writes and read as either log, gives entries that can be looked up. */
#include "common/base/diag.h"
#include "common/base/macros.h"
#include "common/symbols/jit_map.h"

#include <string.h>

enum {
	ENTRIES_CHECKED = 16
};

static void check_entry(const struct jit_map *map, const struct jit_code *code)
{
	const uint64_t moments[] = { 1, code->since, code->until, UINT64_MAX - 1 };

	ENSURE(code->start < code->end && code->since <= code->until && *code->name);
	for (size_t i = 0; i < COUNT_OF(moments); i++) {
		const struct jit_name name = jit_map_name(map, code->end - 1, moments[i]);

		ENSURE(name.expiry > moments[i]);
		ENSURE(!name.name || name.start < code->end);
		ENSURE(!name.is_early || (name.name && strchr(name.name, '?')));
		free(name.name);
	}
}

/* A zero byte ends a write. */
static void read_as(enum jit_log log, const uint8_t *bytes, size_t size)
{
	struct jit_map map = { 0 };

	for (size_t at = 0, length; at < size; at += length + 1) {
		length = strnlen((const char *)bytes + at, size - at);
		jit_map_feed(&map, log, bytes + at, length, at + 1);
	}
	jit_map_finish(&map);
	for (size_t i = 0; i < MIN(map.codes.count, ENTRIES_CHECKED); i++)
		check_entry(&map, &map.codes.items[i]);
	jit_map_deinit(&map);
}

/* NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	read_as(JIT_LOG_PERF_MAP, bytes, size);
	read_as(JIT_LOG_PYPY, bytes, size);
	return 0;
}

/* Turns the lines of a perf map and of PyPy's log into entries. */
#include "common/symbols/jit_map.h"

#include <ctype.h>
#include <string.h>

enum {
	LINE_BYTES_MAX = 1 << 16,
	CODE_BYTES_MAX = 1 << 26,
	DECIMAL = 10,
	HEX = 16,
};

/* These two move past what they find, and stay put if it is not there. */
static bool take(const char **at, const char *text)
{
	if (strncmp(*at, text, strlen(text)) != 0)
		return false;
	*at += strlen(text);
	return true;
}

static bool take_number(const char **at, int base, uint64_t *value)
{
	char *end;

	if (!isxdigit((unsigned char)**at))
		return false;
	*value = strtoull(*at, &end, base);

	const bool found = end != *at;

	*at = end;
	return found;
}

static bool is_plausible(uint64_t start, uint64_t end)
{
	return start < end && end - start <= CODE_BYTES_MAX;
}

/* START SIZE NAME */
static void read_perf_line(struct jit_map *map, const char *at, struct jit_code code)
{
	uint64_t size;

	if (!take_number(&at, HEX, &code.start) || !take(&at, " ") ||
	    !take_number(&at, HEX, &size) || !take(&at, " ") || !*at)
		return;
	code.end = code.start + size;
	if (!is_plausible(code.start, code.end))
		return;
	code.name = xstrdup(at);
	vec_push(&map->codes, code);
}

/* Python code is at FUNCTION;FILE:FIRST-LINE~#OFFSET OPCODE. The interpreter's own loops, such as
 * those of regular expressions, have free text. */
static void describe(struct jit_code *code, const char *text, size_t length)
{
	const char *file = memchr(text, ';', length), *mark = memrchr(text, '~', length);
	const char *colon = file && mark > file ? memrchr(file, ':', (size_t)(mark - file)) : NULL;
	const char *dash = colon ? memchr(colon, '-', (size_t)(mark - colon)) : NULL;
	AUTO_FREE char *bare = code->name;

	if (dash) {
		code->src = xasprintf("%.*s:%.*s", (int)(colon - file - 1), file + 1,
				      (int)(mark - dash - 1), dash + 1);
		length = (size_t)(file - text);
	}
	code->name = length ? xasprintf("%s in %.*s", bare, (int)length, text) : xstrdup(bare);
}

/* Loop N (POSITION) has address A to B (bootstrap C), or:
 * bridge out of Guard G has address A to B */
static void read_trace(struct jit_map *map, const char *at, struct jit_code code)
{
	const char *range = strstr(at, " has address ");
	const bool is_loop = take(&at, "Loop ");

	if (!range || !(is_loop || take(&at, "bridge out of Guard ")))
		return;

	const char *position_end = range - 1;

	map->trace = 0;
	if (!take_number(&at, is_loop ? DECIMAL : HEX, &code.id) ||
	    !take(&range, " has address ") || !take_number(&range, HEX, &code.start) ||
	    !take(&range, " to ") || !take_number(&range, HEX, &code.end) ||
	    (take(&range, " (bootstrap ") && !take_number(&range, HEX, &code.start)) ||
	    !is_plausible(code.start, code.end))
		return;
	code.kind = is_loop ? JIT_PYPY_LOOP : JIT_PYPY_BRIDGE;
	code.name = is_loop ? xasprintf("loop %lu", code.id) : xasprintf("bridge %#lx", code.id);
	if (take(&at, " (") && at < position_end)
		describe(&code, at, (size_t)(position_end - at));
	vec_push(&map->codes, code);
	map->trace = map->codes.count;
	map->position = is_loop ? 0 : map_get(&map->guards, code.id);
	map->offsets_base = 0;
	map->in_listing = map->after_label = false;
}

/* A bridge is where its first bytecode is, or else where its guard is. */
static void locate_bridge(const struct jit_map *map, struct jit_code *code)
{
	if (code->kind != JIT_PYPY_BRIDGE || !map->position || strstr(code->name, " in "))
		return;

	const char *text = map->positions.items[map->position - 1];

	describe(code, text, strlen(text));
}

/* A label may begin with moves that jumps to it pass over, so it is the next operation that runs
 * once in each pass. */
static void read_operation(struct jit_map *map, struct jit_code *code, const char *at)
{
	const char *open = strchr(at, '\''), *close = strrchr(at, '\'');
	const char *guard = strstr(at, "descr=<Guard");
	uint64_t number;

	if (take(&at, "debug_merge_point(") && open != close) {
		vec_push(&map->positions, xasprintf("%.*s", (int)(close - open - 1), open + 1));
		map->position = map->positions.count;
		locate_bridge(map, code);
	} else if (take(&at, "+") && take_number(&at, DECIMAL, &number)) {
		if (map->after_label && map->offsets_base)
			code->loop_head = map->offsets_base + number;
		map->after_label = take(&at, ": label(");
		if (take(&at, ": --end of the loop--"))
			locate_bridge(map, code);
	}
	if (guard && take(&guard, "descr=<Guard") && take_number(&guard, HEX, &number))
		map_set(&map->guards, number, map->position);
}

static void read_pypy_line(struct jit_map *map, const char *at, struct jit_code fresh)
{
	read_trace(map, at, fresh);
	if (!map->trace)
		return;

	struct jit_code *code = &map->codes.items[map->trace - 1];
	uint64_t end;

	at += strspn(at, " ");
	if (strstr(at, "] {jit-log-opt-"))
		map->in_listing = true;
	else if (map->in_listing && strstr(at, "] jit-log-opt-"))
		map->trace = 0;
	else if (map->in_listing)
		read_operation(map, code, at);
	else if (take(&at, "gc table: "))
		take_number(&at, HEX, &map->offsets_base);
	else if (take(&at, "end: ") && take_number(&at, HEX, &end) &&
		 is_plausible(code->start, end))
		code->end = end;
}

void jit_map_feed(struct jit_map *map, enum jit_log log, const uint8_t *bytes, size_t size,
		  uint64_t when)
{
	struct jit_text *text = &map->texts[log];

	if (!size)
		return;
	text->writes++;
	text->is_buffered |= memchr(bytes, '\n', size) != bytes + size - 1;
	for (size_t i = 0; i < size; i++) {
		if (!text->line.count)
			text->line_since = text->last_write;
		if (bytes[i] != '\n') {
			if (text->line.count < LINE_BYTES_MAX)
				vec_push(&text->line, (char)bytes[i]);
			continue;
		}
		vec_push(&text->line, '\0');
		(log == JIT_LOG_PYPY ? read_pypy_line : read_perf_line)(
			map, text->line.items,
			(struct jit_code){ .since = text->line_since, .until = when });
		text->line.count = 0;
	}
	text->last_write = when;
}

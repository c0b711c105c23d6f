/* ELF files for the tests of symbols, and what binutils says about them. */
#include "tests/unit/elf_fixture.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

int elf_scratch_make(void **state)
{
	const char *temporary = getenv("TMPDIR");
	AUTO_FREE char *folder = xasprintf("%s/symbols.XXXXXX", temporary ? temporary : "/tmp");

	(void)state;
	return mkdtemp(folder) ? setenv("SCRATCH", folder, 1) : -1;
}

int elf_scratch_remove(void **state)
{
	(void)state;
	return system("rm -r \"$SCRATCH\"");
}

static char *format_command(const char *format, va_list arguments)
{
	char *command = NULL;

	assert_true(vasprintf(&command, format, arguments) > 0);
	return command;
}

char *elf_shell(const char *format, ...)
{
	VEC(char) output = { 0 };
	va_list arguments;

	va_start(arguments, format);

	AUTO_FREE char *command = format_command(format, arguments);
	FILE *pipe = popen(command, "r");

	va_end(arguments);
	assert_non_null(pipe);
	for (int byte; (byte = getc(pipe)) != EOF;)
		vec_push(&output, (char)byte);
	vec_push(&output, '\0');
	if (pclose(pipe) != 0)
		fail_msg("failed: %s", command);
	return output.items;
}

void elf_need(const char *program)
{
	char *path = elf_shell("command -v %s || true", program);
	bool missing = !*path;

	free(path);
	if (missing)
		skip();
}

void elf_build(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	AUTO_FREE char *command = format_command(format, arguments);

	va_end(arguments);
	free(elf_shell(
		"%s -w -o \"$SCRATCH/sample\" && cd \"$SCRATCH\" && strip -o stripped sample",
		command));
}

struct elf_file elf_open_bytes(const void *bytes, size_t size, const char *path)
{
	size_t room = ALIGN_UP(size, PAGE_BYTES);
	char *pages = mmap(NULL, room + PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct elf_file file = { .bytes = pages + room - size, .size = size };

	assert_true(pages != MAP_FAILED);
	assert_int_equal(mprotect(pages, room, PROT_READ | PROT_WRITE), 0);
	memcpy(file.bytes, bytes, size);
	assert_int_equal(mprotect(pages, room, PROT_READ), 0);
	file.module = module_open(file.bytes, size, path);
	return file;
}

struct elf_file elf_open(const char *path)
{
	AUTO_FREE char *whole =
		*path == '/' ? xstrdup(path) : xasprintf("%s/%s", getenv("SCRATCH"), path);
	AUTO_CLOSE int fd = open(whole, O_RDONLY);
	struct stat status;

	assert_int_equal(fstat(fd, &status), 0);

	size_t size = (size_t)status.st_size;
	void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);

	assert_true(bytes != MAP_FAILED);

	struct elf_file file = elf_open_bytes(bytes, size, whole);

	munmap(bytes, size);
	return file;
}

void elf_close(struct elf_file *file)
{
	size_t room = ALIGN_UP(file->size, PAGE_BYTES);

	module_close(file->module);
	munmap((char *)file->bytes + file->size - room, room + PAGE_BYTES);
}

nm_list nm_read(const char *types)
{
	AUTO_FREE char *output = elf_shell("nm -S --defined-only \"$SCRATCH/sample\"");
	nm_list symbols = { 0 };
	char *rest = output;

	for (char *line; (line = strsep(&rest, "\n")) && *line;) {
		struct nm_symbol symbol = { .address = strtoull(line, &line, 16) };

		if (line[2] != ' ')
			symbol.size = strtoull(line, &line, 16);
		if (!strchr(types, line[1]))
			continue;
		symbol.name = xstrdup(line + 3);
		vec_push(&symbols, symbol);
	}
	assert_true(symbols.count > 0);
	return symbols;
}

void nm_free(nm_list *symbols)
{
	vec_each(symbol, symbols)
		free(symbol->name);
	vec_free(symbols);
}

uint64_t nm_address(const nm_list *symbols, const char *name)
{
	for (size_t i = 0; i < symbols->count; i++)
		if (strcmp(symbols->items[i].name, name) == 0)
			return symbols->items[i].address;
	fail_msg("nm does not list %s", name);
	return 0;
}

void elf_assert_tiled(struct module *module)
{
	VEC(struct code_range) ranges = { 0 };

	for (uint64_t at = 0; at < UINT64_MAX; at = vec_last(&ranges)->end) {
		vec_push(&ranges, module_code_at(module, at));
		assert_int_equal(vec_last(&ranges)->start, at);
		assert_true(vec_last(&ranges)->end > at);
	}
	vec_each(range, &ranges) {
		struct code_range again = module_code_at(module, range->end - 1);

		assert_int_equal(again.start, range->start);
		assert_int_equal(again.end, range->end);
		assert_int_equal(again.owner, range->owner);
		assert_int_equal(again.role, range->role);
	}
	vec_free(&ranges);
}

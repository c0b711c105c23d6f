/* Finds source files, and decides whether each is the one that ran. */
#include "replayer/state/source_text.h"

#include "common/base/file_io.h"
#include "common/base/hash.h"
#include "common/symbols/module.h"
#include "common/trace/layout.h"
#include "replayer/state/source/compiled_file.h"
#include "replayer/state/source/lines.h"
#include "replayer/state/source/run_files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

struct source_texts {
	char *trace;
	bool is_open, has_scanned;
	int trace_fd; /* -1 if it cannot be opened */
	struct manifest manifest;
	struct timespec started;
	struct run_files run;
	struct map files; /* of struct source_lines, by file_key */
	struct map built; /* of struct timespec, by module_key; zeros if it is unknown */
};

struct disk_file {
	char *bytes; /* NULL if it cannot be read */
	size_t size;
	struct stat status;
};

struct source_texts *source_texts_open(const char *trace)
{
	struct source_texts *texts = xmalloc(sizeof *texts);

	*texts = (struct source_texts){ .trace = xstrdup(trace), .trace_fd = -1 };
	return texts;
}

void source_texts_close(struct source_texts *texts)
{
	if (!texts)
		return;
	for (size_t i = 0; i < texts->files.capacity; i++) {
		struct source_lines *lines = (void *)(uintptr_t)texts->files.slots[i].value;

		if (lines)
			source_lines_deinit(lines);
		free(lines);
	}
	for (size_t i = 0; i < texts->built.capacity; i++)
		free((void *)(uintptr_t)texts->built.slots[i].value);
	map_deinit(&texts->files);
	map_deinit(&texts->built);
	run_files_deinit(&texts->run);
	manifest_deinit(&texts->manifest);
	cleanup_close(&texts->trace_fd);
	free(texts->trace);
	free(texts);
}

/* The manifest has whole seconds. The file that a recorder writes first has the rest, unless the
 * trace was copied. */
static struct timespec find_start(const struct source_texts *texts)
{
	struct stat first;

	if (fstatat(texts->trace_fd, TRACE_GITIGNORE, &first, 0) == 0 &&
	    first.st_mtim.tv_sec == texts->manifest.started)
		return first.st_mtim;
	return (struct timespec){ .tv_sec = texts->manifest.started };
}

static bool open_trace(struct source_texts *texts)
{
	struct failure failure = { 0 };

	if (!texts->is_open) {
		texts->is_open = true;
		texts->trace_fd = manifest_open_trace(texts->trace, &texts->manifest, &failure);
		texts->started = find_start(texts);
		failure_deinit(&failure);
	}
	return texts->trace_fd >= 0;
}

static const struct run_files *run_of(struct source_texts *texts)
{
	if (!texts->has_scanned)
		run_files_init(&texts->run, texts->trace_fd, &texts->manifest);
	texts->has_scanned = true;
	return &texts->run;
}

static void free_disk_file(struct disk_file *file)
{
	free(file->bytes);
}

#define AUTO_DISK_FILE __attribute__((cleanup(free_disk_file)))

static struct disk_file read_disk_file(const char *path)
{
	struct disk_file file = { 0 };
	AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, &file.status);

	if (fd < 0 || !file.status.st_size || (uint64_t)file.status.st_size > SOURCE_FILE_MAX)
		return file;
	file.size = (size_t)file.status.st_size;
	file.bytes = xmalloc(file.size);
	if (file_read_at(fd, file.bytes, file.size, 0) == file.status.st_size)
		return file;
	free(file.bytes);
	return (struct disk_file){ 0 };
}

static bool is_no_later(struct timespec a, struct timespec b)
{
	return a.tv_sec < b.tv_sec || (a.tv_sec == b.tv_sec && a.tv_nsec <= b.tv_nsec);
}

static bool is_unchanged_since(const struct disk_file *file, struct timespec time)
{
	return is_no_later(file->status.st_mtim, time) && is_no_later(file->status.st_ctim, time);
}

/* A .pyc has whole seconds too, so it would miss a change in the second of the start. */
static bool made_bytecode(const struct source_texts *texts, const struct disk_file *file,
			  const struct read_file *read)
{
	return (uint32_t)file->size == read->cached_size &&
	       (uint32_t)file->status.st_mtime == read->cached_mtime &&
	       (file->status.st_mtime < texts->started.tv_sec ||
		is_unchanged_since(file, texts->started));
}

static bool python_ran(const struct source_texts *texts, const struct disk_file *file,
		       const struct read_file *read)
{
	if (read && read->ran_from_cache)
		return made_bytecode(texts, file, read);
	if (read && read->bytes.count &&
	    (read->bytes.count > file->size ||
	     memcmp(read->bytes.items, file->bytes, read->bytes.count) != 0))
		return false;
	return is_unchanged_since(file, texts->started);
}

static void load_python(struct source_texts *texts, const char *name, struct source_lines *lines)
{
	AUTO_FREE char *path = path_within(texts->manifest.directory, name);
	const struct run_files *run = run_of(texts);
	const struct read_file *read = run_files_find(run, path);

	if (read && read->has_changed)
		return;
	if (read && read->is_whole && !read->ran_from_cache) {
		source_lines_init(lines, read->bytes.items, read->bytes.count);
	} else if (*name == '/' || !run->has_moved) {
		AUTO_DISK_FILE struct disk_file file = read_disk_file(path);

		if (file.bytes && python_ran(texts, &file, read))
			source_lines_init(lines, file.bytes, file.size);
	}
}

/* An address may be used again once a module is closed. */
static uint64_t module_key(const struct module *module)
{
	const char *path = module_path(module);

	return hash_64(path, strlen(path), (uintptr_t)module ^ module_file(module)->size);
}

/* When the module's file was written, if that is still the one that ran; else zeros. */
static struct timespec read_build_time(const struct module *module)
{
	const struct elf_file *elf = module_file(module);
	struct stat status;
	AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, module_path(module), &status);
	uint8_t piece[KIB(64)];

	if (fd < 0 || (uint64_t)status.st_size != elf->size)
		return (struct timespec){ 0 };
	for (size_t at = 0; at < elf->size; at += sizeof piece) {
		const size_t size = MIN(sizeof piece, elf->size - at);

		if (file_read_at(fd, piece, size, at) != (ssize_t)size ||
		    memcmp(piece, elf->bytes + at, size) != 0)
			return (struct timespec){ 0 };
	}
	return status.st_mtim;
}

static struct timespec build_time(struct source_texts *texts, const struct module *module)
{
	struct timespec *time = map_get_pointer(&texts->built, module_key(module));

	if (!time) {
		time = xmalloc(sizeof *time);
		*time = read_build_time(module);
		map_set_pointer(&texts->built, module_key(module), time);
	}
	return *time;
}

/* The run itself may have written the file and built the module. */
static bool was_compiled(struct source_texts *texts, const struct disk_file *file,
			 const struct module *module)
{
	const struct timespec built = build_time(texts, module);

	if (built.tv_sec && !is_no_later(file->status.st_mtim, built))
		return false;
	return is_unchanged_since(file, texts->started) || is_unchanged_since(file, built);
}

/* A checksum also vouches for a file in the working folder, where a project has moved since it was
 * built. */
static void load_native(struct source_texts *texts, const char *name, struct module *module,
			struct dwarf_unit *unit, struct source_lines *lines)
{
	const struct compiled_file compiled = compiled_file_find(module_dwarf(module), unit, name);
	AUTO_FREE char *folder = path_within(texts->manifest.directory, compiled.folder);
	const char *const folders[] = { folder, texts->manifest.directory };
	const size_t count = compiled.is_ambiguous ? 0 : compiled.md5 ? COUNT_OF(folders) : 1;

	for (size_t i = 0; i < count && !lines->bytes; i++) {
		AUTO_FREE char *path = path_within(folders[i], name);
		AUTO_DISK_FILE struct disk_file file = read_disk_file(path);

		if (file.bytes &&
		    (compiled.md5 ? compiled_file_matches(&compiled, file.bytes, file.size)
				  : was_compiled(texts, &file, module)))
			source_lines_init(lines, file.bytes, file.size);
	}
}

static uint64_t file_key(const char *name, size_t length, const struct module *module,
			 const struct dwarf_unit *unit)
{
	return hash_64(name, length, module ? module_key(module) ^ (uintptr_t)unit : 0);
}

/* `module` is NULL for Python. */
static const char *find_text(struct source_texts *texts, const char *src, struct module *module,
			     struct dwarf_unit *unit)
{
	const char *colon = src ? strrchr(src, ':') : NULL;

	if (!colon || !open_trace(texts))
		return NULL;

	const uint64_t key = file_key(src, (size_t)(colon - src), module, unit);
	struct source_lines *lines = map_get_pointer(&texts->files, key);

	if (!lines) {
		AUTO_FREE char *name = xasprintf("%.*s", (int)(colon - src), src);

		lines = xcalloc(1, sizeof *lines);
		map_set_pointer(&texts->files, key, lines);
		if (module)
			load_native(texts, name, module, unit, lines);
		else
			load_python(texts, name, lines);
	}
	return source_lines_get(lines, strtoull(colon + 1, NULL, 10));
}

const char *source_text_of_python(struct source_texts *texts, const char *src)
{
	return find_text(texts, src, NULL, NULL);
}

const char *source_text_of_native(struct source_texts *texts, const char *src,
				  struct module *module, uint64_t address)
{
	struct dwarf_unit *unit =
		src && address ? dwarf_units_next_at(module_dwarf(module), address, &(size_t){ 0 })
			       : NULL;

	return find_text(texts, src, module, unit);
}

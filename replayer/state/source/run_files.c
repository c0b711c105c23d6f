/* Follows descriptors through a trace's records, and gathers what was read from each file. */
#include "replayer/state/source/run_files.h"

#include "common/base/hash.h"
#include "common/syscalls/syscalls.h"
#include "common/trace/scan.h"
#include "replayer/state/source_text.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define SCANNED_MAX MIB(32) /* bytes of records */
#define STREAM_COST KIB(8)  /* what opening a stream counts as */

/* The start of a .pyc. With flags, it has a hash in place of the other two. */
struct bytecode_header {
	uint32_t magic, flags, mtime, size;
};

struct open_file {
	struct read_file *file;
	uint64_t position;
	bool is_bytecode; /* what is open is the .pyc of `file` */
};

/* A thread's unfinished system call. */
struct open_call {
	struct record_syscall record;
	bool is_open;
	char *path;
	uint64_t received;
	struct read_file
		*cached; /* whose bytecode the thread read, if it has opened nothing since */
};

/* Of one stream. */
struct scanner {
	struct run_files *files;
	const char *folder;
	struct map calls;	/* by serial; the first thread's is not known, and is UINT64_MAX */
	struct map descriptors; /* of struct open_file */
	struct open_call *call;
};

char *path_within(const char *folder, const char *path)
{
	char *joined = *path == '/' || !*folder ? xstrdup(path) : xasprintf("%s/%s", folder, path);
	char *to = joined;

	for (const char *from = joined; *from; from++) {
		if (from[0] == '/' && from[1] == '.' && from[2] == '/')
			from++;
		else if (from[0] != '/' || from[1] != '/')
			*to++ = *from;
	}
	*to = '\0';
	return joined;
}

static uint64_t key_of(const char *path)
{
	return hash_64(path, strlen(path), 0);
}

const struct read_file *run_files_find(const struct run_files *files, const char *path)
{
	const struct read_file *file = map_get_pointer(&files->read, key_of(path));

	return file && strcmp(file->path, path) == 0 ? file : NULL;
}

static struct read_file *file_at(struct run_files *files, const char *path)
{
	struct read_file *file = map_get_pointer(&files->read, key_of(path));

	if (!file) {
		file = xcalloc(1, sizeof *file);
		file->path = xstrdup(path);
		map_set_pointer(&files->read, key_of(path), file);
	}
	return file;
}

static void free_values(struct map *map)
{
	for (size_t i = 0; i < map->capacity; i++)
		free((void *)(uintptr_t)map->slots[i].value);
	map_deinit(map);
}

static void set_descriptor(struct scanner *scanner, uint64_t fd, const struct open_file *open)
{
	free(map_get_pointer(&scanner->descriptors, (uint32_t)fd));
	map_set_pointer(&scanner->descriptors, (uint32_t)fd,
			open ? xmemdup(open, sizeof *open) : NULL);
}

/* The source of DIR/__pycache__/NAME.TAG.pyc, which the caller frees; NULL for other paths. */
static char *source_of_bytecode(const char *path)
{
	static const char cache[] = "/__pycache__/";
	const char *folder_end = strstr(path, cache);

	if (!folder_end || fnmatch("*.*.pyc", folder_end + strlen(cache), FNM_PATHNAME) != 0)
		return NULL;

	const char *name = folder_end + strlen(cache);

	return xasprintf("%.*s/%.*s.py", (int)(folder_end - path), path, (int)strcspn(name, "."),
			 name);
}

/* Python opens the source next if the bytecode is stale. */
static void on_open(struct scanner *scanner, uint64_t fd, uint64_t flags)
{
	struct open_call *call = scanner->call;
	AUTO_FREE char *path = path_within(scanner->folder, call->path);
	AUTO_FREE char *source = source_of_bytecode(path);

	if (call->cached && strcmp(call->cached->path, path) == 0)
		call->cached->ran_from_cache = false;
	call->cached = NULL;
	if ((flags & O_ACCMODE) == O_RDONLY && !(flags & O_DIRECTORY) && source_is_own(path, NULL))
		set_descriptor(scanner, fd,
			       &(struct open_file){ file_at(scanner->files, source ? source : path),
						    .is_bytecode = source });
}

static void note_bytecode(struct open_call *call, struct read_file *file, const uint8_t *bytes)
{
	struct bytecode_header header;

	memcpy(&header, bytes, sizeof header);
	if (header.flags)
		return;
	file->has_changed |= file->ran_from_cache && (file->cached_size != header.size ||
						      file->cached_mtime != header.mtime);
	file->ran_from_cache = true;
	file->cached_size = header.size;
	file->cached_mtime = header.mtime;
	call->cached = file;
}

static void note_bytes(struct read_file *file, uint64_t offset, const uint8_t *bytes, size_t size)
{
	if (offset > file->bytes.count || offset + size > SOURCE_FILE_MAX)
		return;

	const size_t known = MIN(size, file->bytes.count - offset);

	file->has_changed |= (known && memcmp(file->bytes.items + offset, bytes, known) != 0) ||
			     (file->is_whole && known < size);
	if (known == size)
		return;
	vec_reserve(&file->bytes, offset + size);
	memcpy(file->bytes.items + offset, bytes, size);
	file->bytes.count = offset + size;
}

static struct open_file *file_of_call(const struct scanner *scanner)
{
	const struct record_syscall *call = &scanner->call->record;
	const struct syscall_row *row = syscall_row(call->number);

	return row && row->fd_arg ? map_get_pointer(&scanner->descriptors,
						    (uint32_t)call->args[row->fd_arg - 1])
				  : NULL;
}

static void on_write(struct scanner *scanner, const struct record_write *write)
{
	struct open_call *call = scanner->call;
	struct open_file *open = file_of_call(scanner);
	const size_t size = write->head.size - sizeof *write;

	if (!open || call->record.number != SYS_read || !(write->head.detail & WRITE_DATA))
		return;

	const uint64_t offset = open->position + call->received;

	if (!open->is_bytecode)
		note_bytes(open->file, offset, write->bytes, size);
	else if (!offset && size >= sizeof(struct bytecode_header))
		note_bytecode(call, open->file, write->bytes);
	call->received += size;
}

static void on_read(struct open_file *open, uint64_t wanted, uint64_t count)
{
	if (wanted && !count && !open->is_bytecode) {
		open->file->has_changed |= open->position < open->file->bytes.count;
		open->file->is_whole |= open->position == open->file->bytes.count;
	}
	open->position += count;
}

static bool keeps_position(const struct record_syscall *call)
{
	static const uint64_t numbers[] = { SYS_fstat, SYS_newfstatat, SYS_statx,
					    SYS_ioctl, SYS_pread64,    SYS_fadvise64 };

	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		if (call->number == numbers[i])
			return true;
	return call->number == SYS_fcntl && call->args[1] != F_DUPFD &&
	       call->args[1] != F_DUPFD_CLOEXEC;
}

/* A descriptor is forgotten once its position is in doubt. */
static void on_success(struct scanner *scanner, uint64_t result)
{
	const struct record_syscall *call = &scanner->call->record;
	const struct syscall_row *row = syscall_row(call->number);
	struct open_file *open = file_of_call(scanner);
	const char *path = scanner->call->path;

	if (open && call->number == SYS_read)
		on_read(open, call->args[2], result);
	else if (open && call->number == SYS_lseek)
		open->position = result;
	else if (open && !keeps_position(call))
		set_descriptor(scanner, call->args[row->fd_arg - 1], NULL);
	if ((row && row->flags & SYSCALL_OPENS) || call->number == SYS_dup2 ||
	    call->number == SYS_dup3)
		set_descriptor(scanner, result, NULL);
	if (call->number == SYS_close || call->number == SYS_close_range)
		set_descriptor(scanner, call->args[0], NULL);
	if (path && call->number == SYS_open)
		on_open(scanner, result, call->args[1]);
	if (path && call->number == SYS_openat && (*path == '/' || (int)call->args[0] == AT_FDCWD))
		on_open(scanner, result, call->args[2]);
	scanner->files->has_moved |= call->number == SYS_chdir || call->number == SYS_fchdir;
}

static void on_result(struct scanner *scanner, int64_t result)
{
	if (!scanner->call->is_open || scanner->call->record.number == SYS_close_range)
		free_values(&scanner->descriptors);
	else if (result >= 0)
		on_success(scanner, (uint64_t)result);
	scanner->call->is_open = false;
}

static void switch_thread(struct scanner *scanner, uint64_t serial)
{
	scanner->call = map_get_pointer(&scanner->calls, serial);
	if (scanner->call)
		return;
	scanner->call = xcalloc(1, sizeof *scanner->call);
	map_set_pointer(&scanner->calls, serial, scanner->call);
}

static void on_record(struct scanner *scanner, const struct record *record)
{
	struct open_call *call = scanner->call;

	if (record->kind == RECORD_SYSCALL) {
		free(call->path);
		*call = (struct open_call){ *(const struct record_syscall *)record, true,
					    .cached = call->cached };
	} else if (record->kind == RECORD_PATH) {
		free(call->path);
		call->path = xstrdup(((const struct record_path *)record)->path);
	} else if (record->kind == RECORD_WRITE && call->is_open) {
		on_write(scanner, (const void *)record);
	} else if (record->kind == RECORD_RESULT) {
		on_result(scanner, (int64_t)((const struct record_value *)record)->value);
	} else if (record->kind == RECORD_THREAD) {
		switch_thread(scanner, ((const struct record_value *)record)->value);
	}
}

/* Returns how many bytes of records it went through. */
static size_t scan_stream(struct scanner scanner, int trace_fd, uint32_t stream, size_t limit)
{
	size_t scanned = STREAM_COST;
	struct scan scan;

	switch_thread(&scanner, UINT64_MAX);
	scan_init(&scan, trace_fd, stream);
	for (const struct record *record; scanned < limit && (record = scan_next(&scan));) {
		on_record(&scanner, record);
		scanned += record_span(record);
	}
	scan_deinit(&scan);
	for (size_t i = 0; i < scanner.calls.capacity; i++)
		if (scanner.calls.slots[i].value)
			free(((struct open_call *)(uintptr_t)scanner.calls.slots[i].value)->path);
	free_values(&scanner.calls);
	free_values(&scanner.descriptors);
	return scanned;
}

void run_files_init(struct run_files *files, int trace_fd, const struct manifest *manifest)
{
	const struct scanner scanner = { .files = files, .folder = manifest->directory };
	size_t scanned = 0;

	*files = (struct run_files){ 0 };
	for (uint32_t stream = 0; stream < manifest->streams && scanned < SCANNED_MAX; stream++)
		if (!manifest_has_dropped(manifest, stream))
			scanned += scan_stream(scanner, trace_fd, stream, SCANNED_MAX - scanned);
}

void run_files_deinit(struct run_files *files)
{
	for (size_t i = 0; i < files->read.capacity; i++) {
		struct read_file *file = (void *)(uintptr_t)files->read.slots[i].value;

		if (file) {
			free(file->path);
			vec_free(&file->bytes);
		}
	}
	free_values(&files->read);
}

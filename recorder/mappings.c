/* Mappings of files, which the trace has to hold, and the calls that make and move them. */
#include "common/base/diag.h"
#include "common/trace/file_part.h"
#include "common/tracee/maps.h"
#include "recorder/recorder.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define DEV_ZERO makedev(1, 5)

/* A copy keeps its original's holes. */
static uint64_t size_on_disk(const struct stored_file *file, const struct stat *original)
{
	const uint64_t data = (uint64_t)original->st_blocks * S_BLKSIZE;

	return file_name_is_sparse(file->hash) ? MIN(data, file->size) : file->size;
}

static const struct code_origin *
origin_of(struct recorder *recorder, const struct stored_file *file, const struct stat *original)
{
	struct code_origin *origin = map_get_pointer(&recorder->origins, (uintptr_t)file);

	if (!origin) {
		origin = xcalloc(1, sizeof *origin);
		origin->file = file;
		recorder->history.size += size_on_disk(file, original);
		recorder->manifest_changed = true;
		map_set_pointer(&recorder->origins, (uintptr_t)file, origin);
	}
	return origin;
}

/* A file that the trace has all of, as checkpoints need to know it again. */
struct whole_file {
	const struct stored_file *file;
	uint64_t device;
	char *path;
	bool is_main;
};

static void log_stored(struct image *image, const struct whole_file *source,
		       const struct mapping *mapping, uint64_t offset)
{
	size_t path_size = strlen(source->path) + 1;
	struct record_map_file *record =
		image_append(image, RECORD_MAP_FILE, 0, sizeof *record + path_size);

	record->address = mapping->start;
	record->size = mapping->end - mapping->start;
	record->offset = offset;
	record->protection = (uint32_t)mapping->protection;
	record->is_main = source->is_main;
	record->hash = source->file->hash;
	memcpy(record->path, source->path, path_size);
}

static void remember(struct recorder *recorder, uint64_t inode, const struct whole_file *source)
{
	struct whole_file *old = map_get_pointer(&recorder->whole_files, inode);

	if (old)
		free(old->path);
	free(old);
	map_set_pointer(&recorder->whole_files, inode,
			source ? xmemdup(source, sizeof *source) : NULL);
}

/* Returns false, with errno set, if the file cannot be stored. */
static bool store(struct thread *thread, int fd, const struct mapping *mapping, bool is_main)
{
	const char *path = mapping->path;
	struct image *image = thread->image;
	struct recorder *recorder = image->recorder;
	uint64_t size = mapping->end - mapping->start, offset;
	const struct stored_file *file =
		file_store_add(recorder->files, fd, mapping->offset, size, &offset);
	struct stat status = { 0 };

	if (!file)
		return false;
	fstat(fd, &status);

	const struct code_origin *origin = origin_of(recorder, file, &status);
	struct whole_file source = { file, status.st_dev, (char *)path, is_main };
	bool is_whole = (uint64_t)status.st_size == file->size && offset == mapping->offset;

	log_stored(image, &source, mapping, offset);
	source.path = is_whole ? xstrdup(path) : NULL;
	remember(recorder, status.st_ino, is_whole ? &source : NULL);
	if (mapping->protection & PROT_EXEC)
		space_map_file(&image->process.space, origin, GUEST(mapping->start), size, offset,
			       mapping->protection & PROT_WRITE);
	image->control->maps_part_of_file |= !is_whole;
	return true;
}

void mapping_log_file(struct thread *thread, int fd, const struct mapping *mapping, bool is_main)
{
	if (fd >= 0 && store(thread, fd, mapping, is_main))
		return;

	const char *reason = fd < 0 ? "it cannot be opened" : diag_write_reason(errno).text;

	mapping_log_copy(thread, mapping);
	mapping_finish_copy(thread, mapping);
	tracee_event_message(&thread->tracee); /* to learn whether it was killed meanwhile */
	if (mapping->protection & PROT_EXEC && !thread->tracee.dead)
		recorder_warn(thread->image->recorder,
			      "cannot store %s, so its functions will have no names: %s",
			      mapping->path, reason);
}

/* Listings may name another device than stat does. A file that can change is never taken. */
bool mapping_log_again(struct image *image, const struct mapping *mapping)
{
	const struct whole_file *source =
		map_get_pointer(&image->recorder->whole_files, mapping->inode);

	if (!source || shared_view_at(image, mapping->start) ||
	    (source->device != mapping->device &&
	     strncmp(source->path, mapping->path, strlen(source->path)) != 0))
		return false;
	log_stored(image, source, mapping, mapping->offset);
	return true;
}

void mapping_log_anonymous(struct image *image, const struct mapping *mapping, unsigned flags)
{
	const uint64_t args[] = { mapping->start, mapping->end - mapping->start,
				  (uint64_t)mapping->protection,
				  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE | flags,
				  UINT64_MAX };

	image_append_memory_call(image, SYS_mmap, args, (int64_t)mapping->start);
}

void mapping_log_advice(struct image *image, const struct mapping *mapping)
{
	uint64_t args[5] = { mapping->start, mapping->end - mapping->start, MADV_DONTFORK };

	if (mapping->flags & MAPPING_DONT_FORK)
		image_append_memory_call(image, SYS_madvise, args, 0);
	args[2] = MADV_WIPEONFORK;
	if (mapping->flags & MAPPING_WIPE_ON_FORK)
		image_append_memory_call(image, SYS_madvise, args, 0);
}

void mapping_log_copy(struct thread *thread, const struct mapping *mapping)
{
	mapping_log_anonymous(thread->image, mapping, 0);
	image_append_memory(thread, RECORD_POKE, mapping->start, mapping->end - mapping->start);
}

/* Memory that faults, as that beyond the end of a file does: a mapping of an empty object. */
static void log_void(struct image *image, const struct mapping *mapping)
{
	struct record_map_shared *record =
		image_append(image, RECORD_MAP_SHARED, true, sizeof *record);

	record->address = mapping->start;
	record->size = mapping->end - mapping->start;
	record->object = ++image->recorder->shared.last_id;
	record->protection = (uint32_t)mapping->protection;
}

void mapping_finish_copy(struct thread *thread, const struct mapping *mapping)
{
	struct mapping beyond = *mapping;
	uint8_t byte;

	for (uint64_t faults = mapping->end; beyond.start < faults;) {
		const uint64_t page =
			ALIGN_DOWN(beyond.start + (faults - beyond.start) / 2, PAGE_BYTES);

		if (tracee_peek(&thread->tracee, GUEST(page), &byte, sizeof byte))
			beyond.start = page + PAGE_BYTES;
		else
			faults = page;
	}
	/* None of a device's memory can be read in this way. */
	if (beyond.start > mapping->start && beyond.start < beyond.end)
		log_void(thread->image, &beyond);
	shared_note_copy(thread, mapping);
}

static bool is_open_for_writing(const struct thread *thread, int fd)
{
	AUTO_FREE char *link = xasprintf("/proc/%d/fd/%d", thread->tracee.tid, fd);
	struct stat status;

	return lstat(link, &status) || status.st_mode & S_IWUSR;
}

/* The C library maps its own data as shared, but nothing writes to that while programs run. */
static bool is_system_data(const char *path)
{
	static const char *const folders[] = { "/usr/", "/lib/",       "/lib64/",
					       "/etc/", "/nix/store/", "/var/cache/fontconfig/" };

	for (size_t i = 0; i < COUNT_OF(folders); i++)
		if (!strncmp(path, folders[i], strlen(folders[i])))
			return true;
	return false;
}

static bool is_elf(int fd)
{
	char magic[SELFMAG];

	return pread(fd, magic, sizeof magic, 0) == sizeof magic && !memcmp(magic, ELFMAG, SELFMAG);
}

/* A shared mapping that can never be written needs no turn, until somebody changes its file. */
static bool is_as_good_as_private(const struct thread *thread, const struct mapping *mapping,
				  int fd, bool is_writable)
{
	const struct recorder *recorder = thread->image->recorder;

	return recorder->tracks_pages && fd >= 0 && !is_writable &&
	       !shared_has_writer(recorder, mapping->device, mapping->inode);
}

static void on_file_mapped(struct thread *thread, struct mapping *mapping, int their_fd)
{
	AUTO_FREE char *path = tracee_read_link(&thread->tracee, "fd/%d", their_fd);
	AUTO_CLOSE int handle = tracee_open_proc(&thread->tracee, O_PATH, "fd/%d", their_fd);
	struct stat file = { 0 };

	fstat(handle, &file);
	mapping->path = path ? path : "";
	mapping->device = file.st_dev;
	mapping->inode = file.st_ino;
	if (S_ISCHR(file.st_mode) && file.st_rdev == DEV_ZERO) {
		if (mapping->shared)
			shared_map(thread, mapping, SHARED_ANONYMOUS, -1);
		else
			mapping_log_anonymous(thread->image, mapping, 0);
		return;
	}
	if (!S_ISREG(file.st_mode)) {
		if (!thread->tracee.dead)
			recorder_warn(thread->image->recorder,
				      "the program maps %s, whose memory a device or the kernel "
				      "can write; replay fails if it does",
				      mapping->path);
		mapping_log_copy(thread, mapping);
		return;
	}

	AUTO_CLOSE int fd = tracee_open_proc(&thread->tracee, O_RDONLY, "fd/%d", their_fd);
	bool writable = is_open_for_writing(thread, their_fd);

	const bool is_watched =
		writable || !(is_system_data(mapping->path) || (!mapping->shared && is_elf(fd)));

	if (mapping->shared && is_watched &&
	    !is_as_good_as_private(thread, mapping, fd, writable)) {
		shared_map(thread, mapping, SHARED_FILE, fd);
		return;
	}
	if (mapping->shared && is_watched)
		outsiders_check(thread, mapping->start);
	mapping->shared = false;
	mapping_log_file(thread, fd, mapping, false);

	/* Pages of a private mapping follow the file until the program writes to them. */
	if (is_watched)
		shared_map(thread, mapping, SHARED_PRIVATE_VIEW, fd);
}

static void on_mmap(struct thread *thread, uint64_t address, const uint64_t args[6])
{
	struct mapping mapping = { .start = address,
				   .end = address + ALIGN_UP(args[1], PAGE_BYTES),
				   .offset = args[3] & MAP_ANONYMOUS ? 0 : args[5],
				   .protection =
					   (int)args[2] & (PROT_READ | PROT_WRITE | PROT_EXEC),
				   .shared = args[3] & MAP_SHARED,
				   .path = "" };

	shared_unmap(thread->image, mapping.start, mapping.end);
	space_change(&thread->image->process.space, GUEST(mapping.start), GUEST(mapping.end),
		     CODE_UNMAPPED);
	if (!(args[3] & MAP_ANONYMOUS))
		on_file_mapped(thread, &mapping, (int)args[4]);
	else if (mapping.shared)
		shared_map(thread, &mapping, SHARED_ANONYMOUS, -1);
}

static void on_shmat(struct thread *thread, uint64_t address, uint64_t segment)
{
	struct mapping mapping;

	if (!maps_find(&thread->tracee, GUEST(address), &mapping))
		return;
	mapping.inode = segment;
	shared_unmap(thread->image, mapping.start, mapping.end);
	space_change(&thread->image->process.space, GUEST(mapping.start), GUEST(mapping.end),
		     CODE_UNMAPPED);
	shared_map(thread, &mapping, SHARED_SEGMENT, -1);
}

/* It takes all the pieces that are left of the segment that was attached there. */
static void on_shmdt(struct thread *thread, uint64_t address)
{
	for (const struct shared_view *view;
	     (view = shared_segment_piece(thread->image, address));) {
		const uint64_t start = view->start, end = view->end;

		image_append_memory_call(thread->image, SYS_munmap,
					 (uint64_t[5]){ start, end - start }, 0);
		shared_unmap(thread->image, start, end);
		space_change(&thread->image->process.space, GUEST(start), GUEST(end),
			     CODE_UNMAPPED);
	}
}

static void log_protection(void *thread, const struct mapping *part)
{
	image_append_memory_call(
		((struct thread *)thread)->image, SYS_mprotect,
		(uint64_t[5]){ part->start, part->end - part->start, (uint64_t)part->protection },
		0);
}

static void on_failed_mprotect(struct thread *thread, uint64_t address, uint64_t size)
{
	if (address % PAGE_BYTES == 0 && size <= USER_SPACE_END)
		maps_visit(&thread->tracee, address, address + ALIGN_UP(size, PAGE_BYTES),
			   log_protection, thread);
}

/* The trace may hold only the part of a file that was mapped at first. */
static void on_private_growth(struct thread *thread, uint64_t from, uint64_t to)
{
	struct mapping mapping;

	if (!maps_find(&thread->tracee, GUEST(from), &mapping) || !mapping.inode)
		return;
	mapping.start = from;
	mapping.end = to;
	mapping_log_copy(thread, &mapping);
	mapping_finish_copy(thread, &mapping);
}

static void on_mremap(struct thread *thread, uint64_t address, const uint64_t args[6])
{
	uint64_t old_size = ALIGN_UP(args[1], PAGE_BYTES), size = ALIGN_UP(args[2], PAGE_BYTES);

	if (!shared_move(thread, args[0], old_size, address, size) && size > old_size)
		on_private_growth(thread, address + old_size, address + size);
}

void mapping_on_call(struct thread *thread, uint64_t number, uint64_t result,
		     const uint64_t args[6])
{
	if (number == SYS_mmap)
		on_mmap(thread, result, args);
	else if (number == SYS_munmap)
		shared_unmap(thread->image, args[0], args[0] + ALIGN_UP(args[1], PAGE_BYTES));
	else if (number == SYS_mremap)
		on_mremap(thread, result, args);
	else if (number == SYS_mprotect || number == SYS_pkey_mprotect)
		on_failed_mprotect(thread, args[0], args[1]);
	else if (number == SYS_madvise)
		shared_dropped_pages(thread, args[0], args[0] + ALIGN_UP(args[1], PAGE_BYTES));
	else if (number == SYS_shmat)
		on_shmat(thread, result, args[0]);
	else if (number == SYS_shmdt)
		on_shmdt(thread, args[0]);
}

/* Mappings of files, which the trace has to hold, and the calls that make and move them. */
#include "common/tracee/maps.h"
#include "recorder/recorder.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define DEV_ZERO makedev(1, 5)

static const struct code_origin *origin_of(struct recorder *recorder,
					   const struct stored_file *file)
{
	struct code_origin *origin = map_get_pointer(&recorder->origins, (uintptr_t)file);

	if (!origin) {
		origin = xcalloc(1, sizeof *origin);
		origin->file = file;
		recorder->history.size += file->size;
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

bool mapping_log_file(struct thread *thread, int fd, const char *path,
		      const struct mapping *mapping, bool is_main)
{
	struct image *image = thread->image;
	struct recorder *recorder = image->recorder;
	uint64_t size = mapping->end - mapping->start, offset;
	const struct stored_file *file =
		file_store_add(recorder->files, fd, mapping->offset, size, &offset);
	struct stat status = { 0 };

	if (!file)
		return false;
	fstat(fd, &status);

	const struct code_origin *origin = origin_of(recorder, file);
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

void mapping_log_copy(struct thread *thread, const struct mapping *mapping)
{
	mapping_log_anonymous(thread->image, mapping, 0);
	image_append_memory(thread, RECORD_POKE, mapping->start, mapping->end - mapping->start);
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

	if (mapping->shared && (writable || !is_system_data(mapping->path))) {
		shared_map(thread, mapping, SHARED_FILE, fd);
		return;
	}
	if (fd < 0 || !mapping_log_file(thread, fd, mapping->path, mapping, false))
		mapping_log_copy(thread, mapping);

	/* Pages of a private mapping follow the file until the program writes to them. */
	if (writable || !(is_system_data(mapping->path) || is_elf(fd)))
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

static void on_shmdt(struct thread *thread, uint64_t address)
{
	const struct shared_view *view = shared_view_at(thread->image, address);
	uint64_t size = view ? view->end - address : 0;

	image_append_memory_call(thread->image, SYS_munmap, (uint64_t[5]){ address, size }, 0);
	shared_unmap(thread->image, address, address + size);
	space_change(&thread->image->process.space, GUEST(address), GUEST(address + size),
		     CODE_UNMAPPED);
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
	else if (number == SYS_shmat)
		on_shmat(thread, result, args[0]);
	else if (number == SYS_shmdt)
		on_shmdt(thread, args[0]);
}

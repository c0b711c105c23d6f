/* The files behind a replayed process's mappings: stored ones, and stand-ins for shared memory. */
#include "common/base/diag.h"
#include "common/base/file_io.h"
#include "replayer/replay/session.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	SHARED_FILES_BETWEEN_SWEEPS = 128
};

static void note_use(struct replayed *image, struct replay_module *module)
{
	const char *thread = threads_current_name(image);

	if (module->first_thread && strverscmp(module->first_thread, thread) <= 0)
		return;
	free(module->first_thread);
	module->first_thread = xstrdup(thread);
	module->first_mapping = image->source->mappings++;
}

/* Only a process that has an interpreter gets Python's names, whichever was replayed first. */
static void name_for_python(struct replayed *image, struct replay_module *module,
			    __typeof__(python_builtins_open) *open_builtins)
{
	struct origin_facts *facts = &module->facts_under_python;

	if (!facts->builtins) {
		*facts = module->facts;
		facts->builtins = open_builtins(module->origin.module, image->python);
		module->under_python = module->origin;
		module->under_python.facts = facts;
	}
	if (facts->builtins)
		space_change_origin(&image->process.space, &module->origin, &module->under_python);
}

/* A checkpoint maps files by address, so extensions may come before their interpreter. */
static void name_earlier_for_python(struct replayed *image)
{
	vec_each(module, &image->source->modules)
		vec_each(area, &image->process.space.areas)
			if (area->origin == &(*module)->origin && *module != image->main) {
				name_for_python(image, *module, python_builtins_open);
				break;
			}
}

static bool reads_modules(const struct replayed *image)
{
	return image->replay->observer->events || image->replay->observer->reads_modules;
}

void memory_map_code(struct replayed *image, const struct code_home *home, bool may_differ)
{
	struct replay_module *module =
		source_module(image->source, home->file, home->path, reads_modules(image));

	note_use(image, module);
	module->is_main |= home->is_main;
	if (home->is_main)
		image->main = module;
	if (module->facts.python) {
		image->python = module->facts.python->layout;
		replayed_control(image)->python.layout = *image->python;
	}
	space_map_file(&image->process.space, &module->origin, GUEST(home->start),
		       home->end - home->start, home->offset, may_differ);
	if (module->facts.python)
		name_earlier_for_python(image);
	if (image->python)
		name_for_python(image, module, python_builtins_open);
	if (image->python && image->main)
		name_for_python(image, image->main, python_builtins_open_host);
}

static void clear_code(struct replayed *image, uint64_t address, uint64_t size)
{
	space_change(&image->process.space, GUEST(address), GUEST(address + size), CODE_UNMAPPED);
}

void memory_map_file(struct replayed *image, const struct record_map_file *record)
{
	struct file_store *files = image->source->files;
	const struct stored_file *file = file_store_get(files, record->hash);
	AUTO_CLOSE int fd = file ? file_store_descriptor(files, record->hash) : -1;

	if (fd < 0) {
		const char *reason = errno == EBADMSG ? "it is damaged" : strerror(errno);
		AUTO_FREE char *name = file_store_name(record->hash);

		replayed_give_up(image, "cannot use %s, the copy of %s: %s", name, record->path,
				 reason);
		return;
	}
	process_send_descriptor(image->process.socket, fd);
	clear_code(image, record->address, record->size);
	if (record->protection & PROT_EXEC)
		memory_map_code(image,
				&(struct code_home){ file, record->path, record->address,
						     record->address + record->size, record->offset,
						     record->is_main },
				record->protection & PROT_WRITE);
	if (reads_modules(image))
		moved_code_note(image, record, file);
}

static struct shared_file *find_shared(const struct replayed *image, uint64_t object)
{
	vec_each(file, &image->shared)
		if (file->object == object)
			return file;
	return NULL;
}

static struct shared_file make_shared(const struct replayed *image, uint64_t object)
{
	int fd = memfd_create("shared", MFD_CLOEXEC);
	struct stat status = { 0 };

	if (fd < 0 || fstat(fd, &status))
		failure_set(image->replay->failure, "cannot make shared memory: %s",
			    strerror(errno));
	return (struct shared_file){ object, status.st_ino, 0, fd };
}

static void close_unmapped(struct replayed *image)
{
	struct map mapped = { 0 };
	struct mapping mapping;
	struct maps maps;
	size_t kept = 0;

	maps_init(&maps, &image->tracee);
	while (maps_next(&maps, &mapping))
		if (mapping.shared)
			map_set(&mapped, mapping.inode, true);
	maps_deinit(&maps);
	vec_each(file, &image->shared) {
		if (map_get(&mapped, file->inode))
			image->shared.items[kept++] = *file;
		else
			close(file->fd);
	}
	image->shared.count = kept;
	map_deinit(&mapped);
}

void memory_map_shared(struct replayed *image, const struct record_map_shared *record)
{
	struct shared_file *file = find_shared(image, record->object);

	if (file && record->head.detail) {
		close(file->fd);
		*file = make_shared(image, record->object);
	} else if (!file) {
		if ((image->shared.count + 1) % SHARED_FILES_BETWEEN_SWEEPS == 0)
			close_unmapped(image);
		vec_push(&image->shared, make_shared(image, record->object));
		file = vec_last(&image->shared);
	}
	process_send_descriptor(image->process.socket, file->fd);
	clear_code(image, record->address, record->size);
}

void memory_change_shared(struct replayed *image, const struct record_shared *record)
{
	struct shared_file *file = find_shared(image, record->object);
	int error = 0;

	if (!file) {
		divergence_report(image, DIVERGED_RECORD, 0);
	} else if (record->head.kind == RECORD_SHARED_SIZE) {
		file->size = record->offset;
		error = ftruncate(file->fd, (off_t)file->size) ? -errno : 0;
	} else if (record->offset < file->size) {
		error = file_write_at(
			file->fd, record->bytes,
			MIN(record->head.size - sizeof *record, file->size - record->offset),
			record->offset);
	}
	if (error)
		failure_set(image->replay->failure, "%s: cannot rebuild shared memory: %s",
			    image->source->path, diag_write_reason(-error).text);
}

bool memory_has_shared(const struct replayed *image, const struct record_shared *record)
{
	const struct shared_file *file = find_shared(image, record->object);

	if (!file || record->offset >= file->size)
		return file;

	size_t size = MIN(record->head.size - sizeof *record, file->size - record->offset);
	AUTO_FREE uint8_t *bytes = xmalloc(size);

	return file_read_at(file->fd, bytes, size, record->offset) == (ssize_t)size &&
	       !memcmp(bytes, record->bytes, size);
}

/* Copies it the first time that a mapping of it is met. */
static int inherit_shared(struct replayed *child, const struct shared_file *original)
{
	const struct shared_file *known = find_shared(child, original->object);

	if (known)
		return known->fd;

	struct shared_file copy = make_shared(child, original->object);
	int error = file_copy_range(copy.fd, original->fd, 0, copy.size = original->size);

	if (error)
		failure_set(child->replay->failure, "cannot copy shared memory: %s",
			    strerror(-error));
	vec_push(&child->shared, copy);
	return copy.fd;
}

void memory_fork(struct replayed *child, const struct replayed *parent)
{
	struct mapping mapping;
	struct maps maps;

	if (!parent->shared.count)
		return;
	maps_init(&maps, &child->tracee);
	while (maps_next(&maps, &mapping))
		vec_each(file, &parent->shared)
			if (mapping.shared && !mapping.hidden && mapping.inode == file->inode)
				process_map_shared(&child->process, &child->tracee,
						   inherit_shared(child, file), &mapping);
	maps_deinit(&maps);
}

void memory_deinit(struct replayed *image)
{
	vec_each(file, &image->shared)
		close(file->fd);
	vec_free(&image->shared);
}

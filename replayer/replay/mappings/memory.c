/* A replayed process's mappings: those of stored files, and those that move or are forked. */
#include "replayer/replay/session.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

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

	/* An observer that needs no names leaves it unread, even if another has read the
	 * interpreter. */
	if (!module->origin.module)
		return;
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

void memory_clear_code(struct replayed *image, uint64_t address, uint64_t size)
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
	memory_clear_code(image, record->address, record->size);
	if (record->protection & PROT_EXEC)
		memory_map_code(image,
				&(struct code_home){ file, record->path, record->address,
						     record->address + record->size, record->offset,
						     record->is_main },
				record->protection & PROT_WRITE);
	if (reads_modules(image))
		moved_code_note(image, record, file);
}

struct remapping {
	struct replayed *image;
	uint64_t from, old_size, to, size, flags;
	int64_t result;
};

static void remap_piece(void *context, const struct mapping *piece)
{
	struct remapping *move = context;
	const uint64_t at = piece->start - move->from, old_size = piece->end - piece->start;
	const uint64_t size = at + old_size == move->old_size ? move->size - at : old_size;
	const uint64_t flags = move->to == move->from ? 0 : MREMAP_MAYMOVE | MREMAP_FIXED;
	const int64_t result = process_syscall(
		&move->image->process, &move->image->tracee, SYS_mremap,
		(uint64_t[6]){ piece->start, old_size, size, flags | move->flags, move->to + at });

	if (result < 0)
		move->result = result;
}

int64_t memory_remap_pieces(struct replayed *image, const struct record_memory *call)
{
	const uint64_t size = ALIGN_UP(call->args[2], PAGE_BYTES);
	struct remapping move = { .image = image,
				  .from = call->args[0],
				  .old_size = MIN(ALIGN_UP(call->args[1], PAGE_BYTES), size),
				  .to = (uint64_t)call->result,
				  .size = size,
				  .flags = call->args[3] & MREMAP_DONTUNMAP,
				  .result = call->result };

	maps_visit(&image->tracee, move.from, move.from + move.old_size, remap_piece, &move);
	return move.result;
}

void memory_set_advice(struct replayed *image, const struct mapping *mapping, bool is_on)
{
	uint64_t args[6] = { mapping->start, mapping->end - mapping->start };

	args[2] = is_on ? MADV_DONTFORK : MADV_DOFORK;
	if (mapping->flags & MAPPING_DONT_FORK)
		process_syscall(&image->process, &image->tracee, SYS_madvise, args);
	args[2] = is_on ? MADV_WIPEONFORK : MADV_KEEPONFORK;
	if (mapping->flags & MAPPING_WIPE_ON_FORK)
		process_syscall(&image->process, &image->tracee, SYS_madvise, args);
}

void memory_list(const struct replayed *image, struct maps *maps)
{
	if (replayed_control(image)->has_fork_advice)
		maps_init_detailed(maps, &image->tracee);
	else
		maps_init(maps, &image->tracee);
}

bool memory_fork_whole(struct replayed *copy, struct replayed *original)
{
	VEC(struct mapping) advised = { 0 };

	if (replayed_control(original)->has_fork_advice) {
		struct mapping mapping;
		struct maps maps;

		memory_list(original, &maps);
		while (maps_next(&maps, &mapping))
			if (mapping.flags & (MAPPING_DONT_FORK | MAPPING_WIPE_ON_FORK))
				vec_push(&advised, mapping);
		maps_deinit(&maps);
	}
	vec_each(mapping, &advised)
		memory_set_advice(original, mapping, false);

	const bool forked = sandbox_fork(copy, original);

	vec_each(mapping, &advised) {
		memory_set_advice(original, mapping, true);
		if (forked)
			memory_set_advice(copy, mapping, true);
	}
	vec_free(&advised);
	return forked;
}

/* Finds a thread's block of a file's thread-local variables, with no help from libthread_db. */
#include "common/symbols/module.h"
#include "replayer/gdb/program/program.h"

enum {
	VECTOR_AT = 8,	      /* from fs_base to the pointer to the thread's vector of blocks */
	GLIBC_SLOT_SIZE = 16, /* of that vector, and of the loader's list of generations */
	GLIBC_SLOT_LISTS_MAX = 1 << 10,
};

/* The program's own block ends at the thread pointer, whatever the C library. */
static uint64_t block_of_program(const Elf64_Phdr *segment, uint64_t fs_base)
{
	const uint64_t padding =
		-(segment->p_vaddr + segment->p_memsz) & (MAX(segment->p_align, 1) - 1);

	return fs_base - segment->p_memsz - padding;
}

/* glibc describes its structures to debuggers: each member by its bits, count and offset. */
static bool read_member(const struct debuggee *debuggee, uint64_t structure, const char *descriptor,
			uint64_t *value)
{
	const uint64_t address = program_export(debuggee, descriptor);
	uint32_t words[3];

	if (!address || debuggee_peek(debuggee, address, words, sizeof words) != sizeof words)
		return false;
	*value = program_word(debuggee, structure + words[2]);
	return true;
}

/* When a slot was last given to a library. A thread's older vector has another library's block. */
static uint64_t glibc_generation(const struct debuggee *debuggee, uint64_t slot)
{
	uint64_t list = 0;

	read_member(debuggee, program_export(debuggee, "_rtld_global"),
		    "_thread_db_rtld_global__dl_tls_dtv_slotinfo_list", &list);
	/* Each part of the list has its length, a pointer to the next, and then its slots. */
	for (unsigned i = 0; list && i < GLIBC_SLOT_LISTS_MAX; i++) {
		const uint64_t length = program_word(debuggee, list);

		if (slot < length)
			return program_word(debuggee, list + (slot + 1) * GLIBC_SLOT_SIZE);
		slot -= length;
		list = program_word(debuggee, list + sizeof length);
	}
	return UINT64_MAX;
}

static uint64_t block_in_glibc(const struct debuggee *debuggee, uint64_t fs_base, uint64_t link_map)
{
	const uint64_t vector = program_word(debuggee, fs_base + VECTOR_AT);
	uint64_t offset, slot;

	if (!read_member(debuggee, link_map, "_thread_db_link_map_l_tls_offset", &offset) ||
	    !read_member(debuggee, link_map, "_thread_db_link_map_l_tls_modid", &slot))
		return 0;
	if ((int64_t)offset > 0)
		return fs_base - offset;
	if (!slot || program_word(debuggee, vector) < glibc_generation(debuggee, slot))
		return 0;

	const uint64_t block = program_word(debuggee, vector + slot * GLIBC_SLOT_SIZE);

	return block == UINT64_MAX ? 0 : block;
}

/* musl unloads nothing, so it numbers the files that have blocks in the order of its list. */
static uint64_t block_in_musl(const struct debuggee *debuggee, uint64_t fs_base, uint64_t link_map)
{
	const uint64_t vector = program_word(debuggee, fs_base + VECTOR_AT);
	link_maps maps = program_link_maps(debuggee);
	uint64_t slot = 0, block = 0;
	Elf64_Phdr segment;

	vec_each(each, &maps) {
		slot += program_segment(program_library(debuggee, *each), PT_TLS, &segment) &&
			segment.p_memsz;
		if (*each == link_map && slot <= program_word(debuggee, vector))
			block = program_word(debuggee, vector + slot * sizeof block);
	}
	vec_free(&maps);
	return block;
}

uint64_t program_thread_block(const struct debuggee *debuggee, uint64_t fs_base, uint64_t link_map)
{
	const struct loaded_file main = program_main(debuggee), loader = program_loader(debuggee);
	const struct loaded_file owner = link_map ? program_library(debuggee, link_map) : main;
	Elf64_Phdr segment;

	if (!fs_base || !program_segment(owner, PT_TLS, &segment))
		return 0;
	if (owner.module == main.module)
		return block_of_program(&segment, fs_base);
	return loader.module && module_export(loader.module, "__libc_start_main")
		       ? block_in_musl(debuggee, fs_base, link_map)
		       : block_in_glibc(debuggee, fs_base, link_map);
}

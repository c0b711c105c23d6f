/* Finds the linker's build id among the running program's notes. */
#include "common/base/build_id.h"

#include "common/base/hash.h"
#include "common/base/macros.h"

#include <link.h>
#include <string.h>

static uint64_t find_in_notes(const char *at, size_t size, size_t alignment)
{
	for (const char *end = at + size; (size_t)(end - at) >= sizeof(Elf64_Nhdr);) {
		const Elf64_Nhdr *note = (const void *)at;
		const char *content = at + ALIGN_UP(sizeof *note + note->n_namesz, alignment);

		if (note->n_type == NT_GNU_BUILD_ID && !strcmp(at + sizeof *note, ELF_NOTE_GNU))
			return hash_64(content, note->n_descsz, 0) | 1;
		at = content + ALIGN_UP(note->n_descsz, alignment);
	}
	return 0;
}

/* The program comes first. */
static int visit_program(struct dl_phdr_info *program, size_t size, void *result)
{
	uint64_t *id = result;

	(void)size;
	for (size_t i = 0; i < program->dlpi_phnum && !*id; i++) {
		const Elf64_Phdr *segment = &program->dlpi_phdr[i];

		if (segment->p_type == PT_NOTE)
			*id = find_in_notes((const char *)(program->dlpi_addr + segment->p_vaddr),
					    segment->p_memsz,
					    MAX(segment->p_align, sizeof(Elf64_Word)));
	}
	return 1;
}

uint64_t build_id(void)
{
	uint64_t id = 0;

	dl_iterate_phdr(visit_program, &id);
	return id;
}

/* Checks the parts of a file that _UPT_find_proc_info reads. */
#include "replayer/state/unwind_header.h"

#include "common/base/macros.h"

#include <dwarf.h>
#include <elf.h>
#include <string.h>

/* The start of an .eh_frame_hdr. */
struct unwind_header {
	uint8_t form[4];
	uint32_t frames, count;
};

/* The version, then the encodings of the pointer to .eh_frame, the count and the table. */
static const uint8_t usual_form[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
				      DW_EH_PE_datarel | DW_EH_PE_sdata4 };

static bool read_at(const struct stored_file *file, uint64_t offset, void *to, size_t size)
{
	if (offset > file->size || size > file->size - offset)
		return false;
	memcpy(to, file->bytes + offset, size);
	return true;
}

static bool has_usual_form(const struct stored_file *file, uint64_t offset)
{
	struct unwind_header header;

	return read_at(file, offset, &header, sizeof header) &&
	       !memcmp(header.form, usual_form, sizeof usual_form);
}

static bool dynamic_table_ends(const struct stored_file *file, uint64_t offset)
{
	for (Elf64_Dyn entry; read_at(file, offset, &entry, sizeof entry); offset += sizeof entry)
		if (entry.d_tag == DT_NULL)
			return true;
	return false;
}

bool unwind_header_is_usual(const struct stored_file *file, uint64_t offset)
{
	Elf64_Ehdr elf;
	size_t headers = 0, in_page = 0;
	bool starts_code = false;

	if (!read_at(file, 0, &elf, sizeof elf))
		return false;
	for (size_t i = 0; i < elf.e_phnum; i++) {
		Elf64_Phdr segment;

		if (!read_at(file, elf.e_phoff + i * sizeof segment, &segment, sizeof segment) ||
		    (segment.p_type == PT_DYNAMIC && !dynamic_table_ends(file, segment.p_offset)) ||
		    (segment.p_type == PT_GNU_EH_FRAME && !has_usual_form(file, segment.p_offset)))
			return false;
		headers += segment.p_type == PT_GNU_EH_FRAME;
		if (segment.p_type == PT_LOAD &&
		    ALIGN_DOWN(segment.p_offset, PAGE_BYTES) == offset) {
			in_page++;
			starts_code = segment.p_offset == offset && segment.p_flags & PF_X;
		}
	}
	return headers && in_page == 1 && starts_code;
}

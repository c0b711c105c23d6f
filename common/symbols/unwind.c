/* The entries of .eh_frame, each read only when it is asked for. libdw splits them into fields. */
#include "common/symbols/unwind.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "common/base/macros.h"

enum {
	HEADER_VERSION = 1,
	TABLE_ENCODING = DW_EH_PE_datarel | DW_EH_PE_sdata4, /* the only one that linkers write */
	PAIR_BYTES = 8,
	FORMAT_MASK = 0x0f,
	LENGTH_BYTES = 4,	   /* of the field that starts an entry, and its alignment */
	MAX_ENTRY_BYTES = KIB(64), /* how far back the previous entry is looked for */
	TRAMPOLINE_ALIGNMENT = 16,
	CFA_OPERAND_MASK = 0x3f,
	DWARF_RSP = 7,
	DWARF_RETURN_ADDRESS = 16,
	WORD_BYTES = 8,
	OPCODE_NOP = 0x90,
};

/* The bytes in each format of pointer; 0 for those that x86-64 does not use. */
static const uint8_t format_bytes[FORMAT_MASK + 1] = {
	[DW_EH_PE_absptr] = 8, [DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8,
	[DW_EH_PE_sdata2] = 2, [DW_EH_PE_sdata4] = 4, [DW_EH_PE_sdata8] = 8,
};

static uint64_t read_pointer(struct cursor *cursor, uint64_t encoding)
{
	uint64_t base = encoding & DW_EH_PE_pcrel ? cursor->address : 0;
	size_t size = format_bytes[encoding & FORMAT_MASK];

	if (!size) {
		cursor->failed = true;
		return 0;
	}
	return base + (encoding & DW_EH_PE_signed ? cursor_signed(cursor, size)
						  : cursor_unsigned(cursor, size));
}

void unwind_init(struct unwind *unwind, const struct elf_file *elf)
{
	*unwind = (struct unwind){ .elf = elf };
}

void unwind_deinit(struct unwind *unwind)
{
	vec_free(&unwind->listed);
}

/* Splits the CIE or FDE at an offset. `*next` is the offset after it, or stays as it is. */
static bool split_entry(const struct unwind *unwind, uint64_t offset, uint64_t *next,
			Dwarf_CFI_Entry *fields)
{
	Elf_Data data = { .d_buf = (void *)unwind->frames.at, .d_size = unwind->frames.left };

	return offset < unwind->frames.left &&
	       dwarf_next_cfi(unwind->elf->header.e_ident, &data, true, offset, next, fields) == 0;
}

static struct cursor frame_bytes(const struct unwind *unwind, const uint8_t *from,
				 const uint8_t *to)
{
	struct cursor bytes = unwind->frames;

	if (!from || from < bytes.at || to < from || (size_t)(to - bytes.at) > bytes.left)
		return (struct cursor){ .failed = true };
	cursor_take(&bytes, (size_t)(from - bytes.at));
	bytes.left = (size_t)(to - from);
	return bytes;
}

/* Returns the encoding of the addresses in the CIE's entries. */
static uint64_t read_augmentation(const struct unwind *unwind, const Dwarf_CIE *cie,
				  struct unwind_entry *entry)
{
	struct cursor data = frame_bytes(unwind, cie->augmentation_data, cie->initial_instructions);
	uint64_t encoding = DW_EH_PE_absptr;

	for (const char *letter = cie->augmentation; *letter; letter++) {
		if (*letter == 'R')
			encoding = cursor_unsigned(&data, 1);
		else if (*letter == 'L')
			cursor_take(&data, 1);
		else if (*letter == 'P')
			read_pointer(&data, cursor_unsigned(&data, 1));
		else if (*letter == 'S')
			entry->signal_frame = true;
	}
	return encoding;
}

static bool read_entry(const struct unwind *unwind, uint64_t address, struct unwind_entry *entry)
{
	Dwarf_CFI_Entry own;
	Dwarf_CFI_Entry common;
	uint64_t next;

	if (!split_entry(unwind, address - unwind->frames.address, &next, &own) ||
	    dwarf_cfi_cie_p(&own) || !split_entry(unwind, own.fde.CIE_pointer, &next, &common) ||
	    !dwarf_cfi_cie_p(&common))
		return false;
	*entry = (struct unwind_entry){ .address = address, .common = own.fde.CIE_pointer };

	uint64_t encoding = read_augmentation(unwind, &common.cie, entry);
	struct cursor body = frame_bytes(unwind, own.fde.start, own.fde.end);

	entry->code.start = read_pointer(&body, encoding);
	entry->code.end = entry->code.start + read_pointer(&body, encoding & FORMAT_MASK);
	if (common.cie.augmentation[0] == 'z')
		cursor_take(&body, cursor_leb(&body));
	entry->rules[0] = frame_bytes(unwind, common.cie.initial_instructions,
				      common.cie.initial_instructions_end);
	entry->rules[1] = body;
	/* glibc starts its signal trampoline's entry a byte early, for unwinders that look up the
	 * byte before a return address. */
	if (entry->signal_frame && (entry->code.start + 1) % TRAMPOLINE_ALIGNMENT == 0)
		entry->code.start++;
	return !body.failed && entry->code.start < entry->code.end;
}

static void read_header(struct unwind *unwind)
{
	struct cursor header = elf_file_at(unwind->elf, unwind->elf->unwind_header);
	uint64_t version = cursor_unsigned(&header, 1);
	uint64_t frames_encoding = cursor_unsigned(&header, 1);
	uint64_t count_encoding = cursor_unsigned(&header, 1);
	uint64_t table_encoding = cursor_unsigned(&header, 1);
	uint64_t frames = read_pointer(&header, frames_encoding);

	if (header.failed || version != HEADER_VERSION)
		return;
	unwind->frames = elf_file_at(unwind->elf, frames);

	uint64_t count = read_pointer(&header, count_encoding);

	if (!header.failed && table_encoding == TABLE_ENCODING &&
	    count <= header.left / PAIR_BYTES) {
		unwind->table = header;
		unwind->table.left = count * PAIR_BYTES;
	}
}

static void list_entries(struct unwind *unwind)
{
	struct unwind_entry entry;
	Dwarf_CFI_Entry fields;
	uint64_t next = 0;

	for (uint64_t at = 0; split_entry(unwind, at, &next, &fields) && next > at; at = next)
		if (read_entry(unwind, unwind->frames.address + at, &entry))
			address_list_add(&unwind->listed, entry.code.start, entry.address);
	address_list_sort(&unwind->listed);
}

static void locate_entries(struct unwind *unwind)
{
	struct section section;

	if (unwind->located)
		return;
	unwind->located = true;
	if (unwind->elf->unwind_header)
		read_header(unwind);
	if (unwind->table.left)
		return;
	if (elf_file_find_section(unwind->elf, ".eh_frame", &section))
		unwind->frames = elf_file_section_bytes(unwind->elf, &section);
	list_entries(unwind);
}

/* Cutting at every start that the search meets keeps windows apart even if the table is out of
 * order. Returns the address of the last entry that starts at or before the address, or 0. */
static uint64_t search_table(const struct unwind *unwind, uint64_t address, struct span *window)
{
	uint64_t base = unwind->elf->unwind_header;
	size_t high = unwind->table.left / PAIR_BYTES;
	size_t low = 0;
	uint64_t found = 0;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		int32_t pair[2];

		memcpy(pair, unwind->table.at + middle * PAIR_BYTES, PAIR_BYTES);

		uint64_t start = base + (uint64_t)pair[0];

		span_cut(window, address, start);
		if (start <= address) {
			found = base + (uint64_t)pair[1];
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return found;
}

static uint64_t search(struct unwind *unwind, uint64_t address, struct span *window)
{
	locate_entries(unwind);
	if (unwind->table.left)
		return search_table(unwind, address, window);

	const struct address_entry *listed = address_list_around(&unwind->listed, address, window);

	return listed ? listed->value : 0;
}

bool unwind_entry_at(struct unwind *unwind, uint64_t address, struct span *window,
		     struct unwind_entry *entry)
{
	uint64_t found = search(unwind, address, window);

	if (!found || !read_entry(unwind, found, entry))
		return false;
	span_cut(window, address, entry->code.start);
	span_cut(window, address, entry->code.end);
	return span_holds(entry->code, address);
}

/* Entries link forward only, so this looks back for a length that ends at the entry, and has the
 * search table confirm it. */
bool unwind_previous(struct unwind *unwind, const struct unwind_entry *entry,
		     struct unwind_entry *previous)
{
	uint64_t offset = entry->address - unwind->frames.address;
	uint64_t reach = MIN(offset, MAX_ENTRY_BYTES);

	for (uint64_t back = 2UL * LENGTH_BYTES; back <= reach; back += LENGTH_BYTES) {
		struct span window = EVERYWHERE;
		uint32_t length;

		memcpy(&length, unwind->frames.at + offset - back, sizeof length);
		if (length != back - LENGTH_BYTES)
			continue;
		if (offset - back == entry->common)
			return false;
		if (read_entry(unwind, entry->address - back, previous) &&
		    search(unwind, previous->code.start, &window) == previous->address)
			return true;
	}
	return false;
}

struct frame {
	uint64_t base_register, base_offset;
	bool built;	/* a register is saved, or a rule is one that only a frame needs */
	bool outermost; /* the return address is undefined */
};

/* Applies one instruction. Returns how many bytes of code it advances over. */
static uint64_t apply_rule(struct cursor *rules, struct frame *frame)
{
	uint64_t opcode = cursor_unsigned(rules, 1);
	uint64_t operand = opcode & CFA_OPERAND_MASK;

	switch (opcode > CFA_OPERAND_MASK ? opcode - operand : opcode) {
	case DW_CFA_advance_loc:
		return operand;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		return cursor_unsigned(rules, 1UL << (opcode - DW_CFA_advance_loc1));
	case DW_CFA_def_cfa:
		frame->base_register = cursor_leb(rules);
		frame->base_offset = cursor_leb(rules);
		return 0;
	case DW_CFA_def_cfa_register:
		frame->base_register = cursor_leb(rules);
		return 0;
	case DW_CFA_def_cfa_offset:
		frame->base_offset = cursor_leb(rules);
		return 0;
	case DW_CFA_offset:
		cursor_leb(rules);
		frame->built |= operand != DWARF_RETURN_ADDRESS;
		return 0;
	case DW_CFA_undefined:
		frame->outermost |= cursor_leb(rules) == DWARF_RETURN_ADDRESS;
		return 0;
	case DW_CFA_nop:
	case DW_CFA_remember_state:
		return 0;
	case DW_CFA_def_cfa_expression:
	case DW_CFA_expression:
		frame->built = true;
		return UINT32_MAX;
	default:
		return UINT32_MAX;
	}
}

enum start_frame unwind_start_frame(const struct unwind *unwind, const struct unwind_entry *entry)
{
	struct cursor code = elf_file_span(unwind->elf, entry->code);
	/* A landing pad cannot lie at offset 0, so a part that starts with one has a nop first, and
	 * the rules for its frame may come after that. */
	uint64_t first = cursor_unsigned(&code, 1) == OPCODE_NOP ? 1 : 0;
	struct frame frame = { .base_register = DWARF_RSP, .base_offset = WORD_BYTES };
	uint64_t at = 0;

	for (size_t i = 0; i < COUNT_OF(entry->rules); i++)
		for (struct cursor rules = entry->rules[i]; rules.left && at <= first;)
			at += apply_rule(&rules, &frame);
	if (frame.outermost)
		return START_OUTERMOST;
	if (frame.built || frame.base_register != DWARF_RSP)
		return START_MID_FRAME;
	if (frame.base_offset == WORD_BYTES)
		return START_CALLED;
	return frame.base_offset == 3UL * WORD_BYTES ? START_TWO_WORDS : START_MID_FRAME;
}

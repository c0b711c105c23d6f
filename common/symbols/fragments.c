/* Telling fragments from functions by their unwind entries and the jumps between them.
 *
 * A compiler writes a fragment's entry straight after its parent's, and linkers keep that order
 * however they move the code. So the previous entry is the one candidate for the parent. */
#include "common/symbols/fragments.h"

#include "common/x86/decode.h"

enum {
	OPCODE_NEAR_BRANCH = 0x80, /* in the 0f map; the low four bits are the condition */
	CONDITION_MASK = 0x0f,
	OPCODE_NEAR_JUMP = 0xe9,
	FUNCTION_ALIGNMENT = 16,
};

enum link {
	LINK_JUMP_TO_START = 1,
	LINK_BRANCH_TO_START = 2,
	LINK_TO_MIDDLE = 4,
};

/* Where a jump that ends at this offset goes. Jumps between sections have 32-bit displacements. */
static uint64_t near_target(struct cursor code, size_t end)
{
	int32_t displacement;

	memcpy(&displacement, code.at + end - sizeof displacement, sizeof displacement);
	return code.address + end + (uint64_t)displacement;
}

/* Most code has no four bytes that could lead there, and this says so much sooner than decoding. */
static bool may_jump_into(struct cursor code, struct span to)
{
	for (size_t end = sizeof(int32_t); end <= code.left; end++)
		if (near_target(code, end) - to.start < to.end - to.start)
			return true;
	return false;
}

/* The ways in which one range of code jumps into another. A parent can be long, so this uses the
 * translator's decoder, which is far quicker than capstone. */
static unsigned links_between(const struct elf_file *elf, struct span from, struct span to)
{
	struct cursor code = elf_file_span(elf, from);
	unsigned links = 0;
	struct insn insn;

	if (!may_jump_into(code, to))
		return 0;
	for (; insn_decode(code.at, code.left, &insn) == DECODE_OK;
	     cursor_take(&code, insn.length)) {
		bool jump = insn.map == MAP_ONE_BYTE && insn.opcode == OPCODE_NEAR_JUMP;
		bool branch =
			insn.map == MAP_0F && (insn.opcode & ~CONDITION_MASK) == OPCODE_NEAR_BRANCH;

		if (!(jump || branch) || insn.encoding != ENCODING_LEGACY ||
		    insn.length <= sizeof(int32_t))
			continue;

		uint64_t target = near_target(code, insn.length);

		if (target == to.start)
			links |= jump ? LINK_JUMP_TO_START : LINK_BRANCH_TO_START;
		else if (span_holds(to, target))
			links |= LINK_TO_MIDDLE;
	}
	return links;
}

/* Whether no other entry's code lies between the two. */
static bool follows(struct unwind *unwind, struct span code, struct span before)
{
	struct span window = EVERYWHERE;
	struct unwind_entry between;

	return code.start == before.end ||
	       (!unwind_entry_at(unwind, before.end, &window, &between) &&
		window.end == code.start);
}

/* A split-off part that needs no frame starts as a function does, so it is known only by the jumps
 * that lead to it. But a jump to its start may be a tail call, even a conditional one in code from
 * clang or in assembly. Those go to aligned functions a little further on, so code that is aligned
 * and near needs more evidence. */
static bool is_frameless_part(struct unwind *unwind, struct span code, struct span parent)
{
	const struct elf_file *elf = unwind->elf;
	bool aligned = code.start % FUNCTION_ALIGNMENT == 0;
	unsigned proof = LINK_TO_MIDDLE;

	if (follows(unwind, code, parent))
		return !aligned && (links_between(elf, code, parent) & LINK_TO_MIDDLE) &&
		       links_between(elf, parent, code);
	if (!aligned || code.start < parent.start)
		proof |= LINK_BRANCH_TO_START;
	return (links_between(elf, parent, code) & proof) ||
	       (links_between(elf, code, parent) & LINK_TO_MIDDLE);
}

static uint64_t find_jump_back(struct unwind *unwind, struct disasm *disasm, struct span fragment)
{
	struct cursor code = elf_file_span(unwind->elf, fragment);

	for (struct op op; (op = disasm_next(disasm, &code)).kind != OP_INVALID;) {
		struct span window = EVERYWHERE;
		struct unwind_entry entry;

		if ((op.kind == OP_JUMP || op.kind == OP_BRANCH) &&
		    !span_holds(fragment, op.target) &&
		    unwind_entry_at(unwind, op.target, &window, &entry) &&
		    op.target != entry.code.start &&
		    unwind_start_frame(unwind, &entry) == START_CALLED)
			return op.target;
	}
	return fragment.start;
}

bool fragment_recognise(struct unwind *unwind, struct disasm *disasm,
			const struct unwind_entry *entry, uint64_t *parent)
{
	enum start_frame frame = unwind_start_frame(unwind, entry);
	struct unwind_entry previous;

	/* The loader's resolvers for lazy binding start with the two words that the PLT pushes. */
	if (entry->signal_frame || frame == START_OUTERMOST || frame == START_TWO_WORDS)
		return false;
	if (unwind_previous(unwind, entry, &previous) &&
	    unwind_start_frame(unwind, &previous) == START_CALLED) {
		*parent = previous.code.start;
		return frame != START_CALLED ||
		       is_frameless_part(unwind, entry->code, previous.code);
	}
	if (frame == START_CALLED)
		return false;
	*parent = find_jump_back(unwind, disasm, entry->code);
	return true;
}

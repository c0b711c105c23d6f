/* Telling fragments from functions by their unwind entries and the jumps between them.
 *
 * A compiler writes a fragment's entry straight after its parent's, and linkers keep that order
 * however they move the code. So the previous entry is the one candidate for the parent. */
#include "common/symbols/fragments.h"

enum {
	OPCODE_ESCAPE = 0x0f,
	OPCODE_NEAR_BRANCH = 0x80, /* after the escape; the low four bits are the condition */
	CONDITION_MASK = 0x0f,
	OPCODE_NEAR_JUMP = 0xe9,
	OPCODE_PUSH_RBX = 0x53,
	DISPLACEMENT_BYTES = 4,
	MAX_PADDING = 64,
};

enum link {
	LINK_JUMP_TO_START = 1,
	LINK_BRANCH_TO_START = 2,
	LINK_TO_MIDDLE = 4,
};

/* The ways in which one stretch of code jumps into another. Jumps between sections have 32-bit
 * displacements, and other bytes will not spell the right one by chance: nothing is decoded. */
static unsigned links_between(const struct image *image, struct span from, struct span to)
{
	struct cursor code = image_span(image, from);
	unsigned links = 0;

	for (size_t at = 1; at + DISPLACEMENT_BYTES <= code.left; at++) {
		int32_t displacement;

		memcpy(&displacement, code.at + at, sizeof displacement);

		uint64_t target = from.start + at + DISPLACEMENT_BYTES + (uint64_t)displacement;

		if (target - to.start >= to.end - to.start)
			continue;
		if (code.at[at - 1] == OPCODE_NEAR_JUMP)
			links |= target == to.start ? LINK_JUMP_TO_START : LINK_TO_MIDDLE;
		else if (at > 1 && code.at[at - 2] == OPCODE_ESCAPE &&
			 (code.at[at - 1] & ~CONDITION_MASK) == OPCODE_NEAR_BRANCH)
			links |= target == to.start ? LINK_BRANCH_TO_START : LINK_TO_MIDDLE;
	}
	return links;
}

/* A part that needs no frame starts as a function does, so only its parent's jumps give it away. */
static bool is_frameless_part(const struct image *image, struct span code, struct span parent)
{
	bool follows = code.start - parent.end < MAX_PADDING;

	return !follows && (links_between(image, parent, code) & ~(unsigned)LINK_JUMP_TO_START);
}

static uint64_t find_jump_back(struct unwind *unwind, struct disasm *disasm, struct span fragment)
{
	struct cursor code = image_span(unwind->image, fragment);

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

	if (entry->signal_frame || frame == START_OUTERMOST || frame == START_TWO_WORDS)
		return false;
	if (unwind_previous(unwind, entry, &previous) &&
	    unwind_start_frame(unwind, &previous) == START_CALLED) {
		*parent = previous.code.start;
		return frame != START_CALLED ||
		       is_frameless_part(unwind->image, entry->code, previous.code);
	}
	if (frame == START_CALLED)
		return false;
	*parent = find_jump_back(unwind, disasm, entry->code);
	return true;
}

/* Emits the checks at which a thread of a chaotic run may lose its turn between two ticks.
 *
 * Which instructions have one is part of the trace format: those with an operand in memory that is
 * not plainly the thread's own. */
#include "common/translate/batch.h"
#include <string.h>

enum {
	OPCODE_LAST_ARITHMETIC = 0x37, /* before cmp */
	OPCODE_TO_REGISTER = 0x06,     /* bits that such a one has unless it changes its operand */
	OPCODE_CONSTANT_FIRST = 0x80,
	OPCODE_CONSTANT_LAST = 0x83,
	OPCODE_LEA = 0x8d,
	OPCODE_UNARY = 0xf6,
	OPCODE_STEP = 0xfe,
	GROUP_CMP = 7,
	GROUP_DEC = 1,
	GROUP_NOT = 2,
	GROUP_NEG = 3,
	RM_SIB = 4,
	SIB_STACK_MASK = 0x3f,
	SIB_STACK_ALONE = 0x24,
	MOD_DISP8 = 1,
	MOD_DISP32 = 2,
};

static bool is_in_frame(const struct guest_insn *insn)
{
	const struct insn *layout = &insn->layout;
	const uint8_t *after = insn->bytes + layout->modrm_at + 1;
	const unsigned mod = layout->modrm >> 6, rm = layout->modrm & 7;

	if (layout->rex & (REX_B | REX_X))
		return false;
	if (rm == RM_SIB)
		return (*after & SIB_STACK_MASK) == SIB_STACK_ALONE;
	return rm == GPR_RBP && ((mod == MOD_DISP8 && (int8_t)after[0] < 0) ||
				 (mod == MOD_DISP32 && (int8_t)after[sizeof(int32_t) - 1] < 0));
}

static bool may_pause_at(const struct guest_insn *insn)
{
	const struct insn *layout = &insn->layout;

	return insn->class == CLASS_PLAIN && layout->modrm_at &&
	       !insn_has_register_operand(layout) &&
	       !(layout->map == MAP_ONE_BYTE && layout->opcode == OPCODE_LEA) &&
	       !(layout->prefixes & (PREFIX_FS | PREFIX_GS)) && !is_in_frame(insn);
}

/* The size of the operand of integer arithmetic that reads and writes it without `lock`, or 0. */
static unsigned size_of_update(const struct insn *layout)
{
	const unsigned opcode = layout->opcode, group = insn_reg(layout) & 7;
	const bool updates =
		(opcode <= OPCODE_LAST_ARITHMETIC && !(opcode & OPCODE_TO_REGISTER)) ||
		(opcode >= OPCODE_CONSTANT_FIRST && opcode <= OPCODE_CONSTANT_LAST &&
		 group != GROUP_CMP) ||
		((opcode & ~1U) == OPCODE_UNARY && (group == GROUP_NOT || group == GROUP_NEG)) ||
		((opcode & ~1U) == OPCODE_STEP && group <= GROUP_DEC);

	if (!updates || layout->encoding != ENCODING_LEGACY || layout->map != MAP_ONE_BYTE ||
	    layout->prefixes & PREFIX_LOCK)
		return 0;
	return !(opcode & 1)				? sizeof(uint8_t)
	       : layout->rex & REX_W			? sizeof(uint64_t)
	       : layout->prefixes & PREFIX_OPERAND_SIZE ? sizeof(uint16_t)
							: sizeof(uint32_t);
}

/* It is the same wherever the file is mapped. */
static uint32_t counter_of(const struct unit *out, uint64_t pc)
{
	return (uint32_t)((pc - out->mapping.base + out->mapping.size) * HASH_MULTIPLIER >>
			  (64 - PAUSE_COUNTER_BITS));
}

/* In recording each instruction counts down to its next visit to the runtime. In replay all read
 * one word, which is 0 while a pause is due before the next tick.
 *
 * Where the flags are dead:            Elsewhere:
 *   sub [word], 1    or    cmp           mov [spill_rcx], rcx
 *   jc detour                            mov rcx, [word]
 *                                        jrcxz due
 *                                        lea rcx, [rcx - 1]     these two in recording
 *                                        mov [word], rcx
 *                                        mov rcx, [spill_rcx]
 *                                        jmp next
 *                                      due:
 *                                        mov rcx, [spill_rcx]
 *                                        jmp detour
 * next:                                next: */
void pause_emit_check(struct batch *batch, const struct guest_insn *insn)
{
	struct unit *out = batch->out;
	const bool counts = out->mapping.flavour & FLAVOUR_RECORD;
	const uint32_t word =
		counts ? (uint32_t)(PAUSE_COUNTERS_AT - CONTROL_AT) +
				 counter_of(out, insn->pc) * (uint32_t)sizeof(uint64_t)
		       : SLOT(replay.is_far_from_pause);
	uint32_t to_detour;

	if (!may_pause_at(insn))
		return;
	if (batch_flags_dead(batch, insn->pc)) {
		(counts ? emit_count_down : emit_compare_with_one)(out, word);
		to_detour = emit_jump(out, IF_CARRY);
	} else {
		emit_store(out, SLOT(spill_rcx), GPR_RCX);
		emit_load(out, GPR_RCX, word);

		const uint32_t due = emit_jump_short(out, IF_RCX_ZERO);

		if (counts) {
			emit_add_constant(out, GPR_RCX, -1);
			emit_store(out, word, GPR_RCX);
		}
		emit_load(out, GPR_RCX, SLOT(spill_rcx));

		const uint32_t next = emit_jump_short(out, ALWAYS);

		emit_land_short(out, due);
		emit_load(out, GPR_RCX, SLOT(spill_rcx));
		to_detour = emit_jump(out, ALWAYS);
		emit_land_short(out, next);
	}
	vec_push(&batch->detours,
		 (struct detour){ insn->pc, to_detour, out->size, ENTRY_PAUSE, SPILLED_NOTHING });
}

void pause_emit_detail(struct batch *batch, const struct detour *detour)
{
	struct unit *out = batch->out;
	struct guest_insn insn;

	if (!(out->mapping.flavour & FLAVOUR_RECORD))
		return;

	const bool is_known =
		batch_decode(batch, detour->pc, &insn) == DECODE_OK && may_pause_at(&insn);
	const struct pause_site site = { (uint16_t)counter_of(out, detour->pc),
					 (uint8_t)(is_known ? size_of_update(&insn.layout) : 0),
					 is_known && insn.layout.prefixes & PREFIX_LOCK };
	uint32_t bits;

	memcpy(&bits, &site, sizeof bits);
	emit_store_constant32(out, SLOT(recording.pause_site), bits);
	if (site.update_size)
		straight_emit_operand_note(out, &insn, SLOT(input_address));
}

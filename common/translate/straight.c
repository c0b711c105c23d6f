/* Translates the instructions that do not branch. Most are simply copied. */
#include "common/translate/batch.h"

#include <string.h>

enum {
	OPCODE_LOAD = 0x8b,
	OPCODE_STATE_GROUP = 0xae,
	GROUP_XSAVEOPT = 6,
	MODRM_XSAVEOPT_TO_XSAVE = 0x10,
};

static void emit_copy(struct unit *out, const struct guest_insn *insn)
{
	if (insn->layout.rip_relative) {
		far_emit(out, insn);
	} else {
		emit_mark(out, insn->pc, FIX_COPIED);
		emit_bytes(out, insn->bytes, insn->layout.length);
	}
}

void straight_emit_operand_note(struct unit *out, const struct guest_insn *insn, uint32_t slot)
{
	emit_store(out, SLOT(spill_rcx), GPR_RCX);
	if (insn->layout.rip_relative)
		emit_load_address(out, GPR_RCX, insn_operand_address(insn));
	else
		emit_load_operand_address(out, GPR_RCX, &insn->layout, insn->bytes);
	emit_store(out, slot, GPR_RCX);
	emit_load(out, GPR_RCX, SLOT(spill_rcx));
}

static void emit_stack_switch(struct unit *out, const struct guest_insn *insn)
{
	const bool has_source =
		insn->layout.opcode == OPCODE_LOAD && !insn_has_register_operand(&insn->layout);

	if (has_source)
		straight_emit_operand_note(out, insn, SLOT(replay.stack_source));
	emit_copy(out, insn);
	emit_spill_both(out);
	if (has_source)
		emit_load(out, GPR_R11, SLOT(replay.stack_source));
	else
		emit_clear_r11(out);
	emit_position_event(out, EVENT_STACK_SWITCH, insn_next(insn));
	emit_store_constant32(out, SLOT(replay.has_kept_stack), false);
	emit_load(out, GPR_RCX, SLOT(spill_rcx));
	emit_load(out, GPR_R11, SLOT(spill_r11));
}

/* xsaveopt skips stores according to the processor's history; xsave leaves the same state. */
static void emit_state_save(struct unit *out, const struct guest_insn *insn)
{
	const struct insn *layout = &insn->layout;
	struct guest_insn plain = *insn;
	uint8_t bytes[INSN_MAX_LENGTH];

	plain.bytes = memcpy(bytes, insn->bytes, layout->length);
	if (layout->opcode == OPCODE_STATE_GROUP && (insn_reg(layout) & 7) == GROUP_XSAVEOPT)
		bytes[layout->modrm_at] = plain.layout.modrm ^= MODRM_XSAVEOPT_TO_XSAVE;
	emit_copy(out, &plain);
	straight_emit_operand_note(out, insn, SLOT(input_address));
}

static void emit_emulated_restore(struct unit *out, const struct guest_insn *insn)
{
	straight_emit_operand_note(out, insn, SLOT(input_address));
	emit_visit(out, ENTRY_XRSTOR, insn->pc);
}

static void emit_input(struct unit *out, const struct guest_insn *insn)
{
	struct input_instruction input = insn->input;
	uint32_t description;

	if (input.kind == INPUT_XSAVE && insn->layout.opcode == OPCODE_STATE_GROUP &&
	    out->mapping.flavour & FLAVOUR_FOREIGN) {
		input.kind = INPUT_EMULATED_XSAVE;
		straight_emit_operand_note(out, insn, SLOT(input_address));
	} else if (input.kind >= INPUT_X87_ENVIRONMENT) {
		emit_state_save(out, insn);
	} else if (input.kind != INPUT_CPUID && out->mapping.flavour & FLAVOUR_RECORD) {
		emit_copy(out, insn);
	}
	memcpy(&description, &input, sizeof description);
	emit_store_constant32(out, SLOT(input), description);
	emit_visit(out, ENTRY_INPUT, insn->pc);
}

/* In replay there is nobody to wait for. */
static void emit_spin(struct unit *out, const struct guest_insn *insn)
{
	if (out->mapping.flavour & FLAVOUR_RECORD)
		emit_visit(out, ENTRY_SPIN, insn_next(insn));
}

bool straight_emit(struct batch *batch, const struct guest_insn *insn)
{
	struct unit *out = batch->out;

	switch (insn->class) {
	case CLASS_PADDING:
		break;
	case CLASS_TRAP:
		/* int3 stops behind itself, which must still be under its mark. */
		emit_copy(out, insn);
		emit_nop(out);
		return false;
	case CLASS_INPUT:
		emit_input(out, insn);
		break;
	case CLASS_SYSCALL:
		emit_visit(out, ENTRY_SYSCALL, insn->pc);
		break;
	default:
		if (insn->class == CLASS_LOADS_STACK_POINTER && batch->logs_calls)
			emit_stack_switch(out, insn);
		else if (insn->class == CLASS_XRSTOR && out->mapping.flavour & FLAVOUR_FOREIGN)
			emit_emulated_restore(out, insn);
		else if (insn_is_spin_hint(&insn->layout))
			emit_spin(out, insn);
		else
			emit_copy(out, insn);
	}
	return true;
}

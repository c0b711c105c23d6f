/* The places in a Python interpreter at which the tree flavour looks at its frames. */
#include "common/translate/batch.h"

/*   spill rcx and r11
 *   rcx = state->cframe->current_frame - the last frame seen
 *   jrcxz same
 *   restore them and visit the runtime
 * same:
 *   restore them               the visit leaves the spill slots as they were */
static void emit_poll(struct unit *out, const struct python_layout *layout, uint64_t pc)
{
	emit_store(out, SLOT(spill_rcx), GPR_RCX);
	emit_store(out, SLOT(spill_r11), GPR_R11);
	emit_load(out, GPR_RCX, SLOT(replay.python.thread.state));
	emit_load_field(out, GPR_RCX, GPR_RCX, layout->thread_frame);
	emit_load_field(out, GPR_RCX, GPR_RCX, layout->cframe_frame);
	emit_load(out, GPR_R11, SLOT(replay.python.thread.frame_negated));
	emit_add_r11_to_rcx(out);

	uint32_t same = emit_jump_short(out, IF_RCX_ZERO);

	emit_load_address(out, GPR_R11, pc);

	uint32_t next = emit_load_code_address(out, GPR_RCX);

	emit_enter_runtime(out, ENTRY_PYTHON_FRAME);
	emit_land_short(out, same);
	emit_load(out, GPR_RCX, SLOT(spill_rcx));
	emit_load(out, GPR_R11, SLOT(spill_r11));
	emit_land(out, next);
}

void hooks_emit(struct batch *batch, const struct guest_insn *insn)
{
	const struct python_interpreter *python = batch->source->origin->python;
	uint64_t address = insn->pc - batch->source->bias;
	enum insn_class class = insn->class;

	if (address == python->free_code)
		branch_emit_visit(batch->out, ENTRY_PYTHON_FREE_CODE, insn->pc);
	if (!python_is_evaluating(python, address))
		return;
	if (address == python->evaluate.start)
		branch_emit_visit(batch->out, ENTRY_PYTHON_ENTER, insn->pc);
	if (class == CLASS_RETURN)
		branch_emit_visit(batch->out, ENTRY_PYTHON_LEAVE, insn->pc);
	else if (class == CLASS_CALL || class == CLASS_CALL_INDIRECT ||
		 class == CLASS_JUMP_INDIRECT)
		emit_poll(batch->out, python->layout, insn->pc);
}

/* The places in a Python interpreter at which the tree flavour looks at its frames. */
#include "common/process/python_hooks.h"

#include "common/translate/visit.h"
#include "common/x86/classify.h"

enum {
	OPCODE_STORE = 0x89,
	OPCODE_STORE_CONSTANT = 0xc7,
	MOD_DISP8 = 1,
};

/*   spill rcx and r11
 *   mov rcx, [state]
 *   jrcxz same                 outside the interpreter
 *   rcx = its current frame - the last frame seen
 *   jrcxz same
 *   visit the runtime, which restores them
 * same:
 *   restore them */
static void emit_poll(struct unit *out, const struct python_layout *layout, uint64_t pc)
{
	emit_spill_both(out);
	emit_load(out, GPR_RCX, SLOT(replay.python.thread.state));

	uint32_t outside = emit_jump_short(out, IF_RCX_ZERO);

	emit_load_field(out, GPR_RCX, GPR_RCX, layout->thread_frame);
	if (layout->method == PYTHON_BY_POLLING)
		emit_load_field(out, GPR_RCX, GPR_RCX, layout->cframe_frame);
	emit_load(out, GPR_R11, SLOT(replay.python.thread.frame_negated));
	emit_add_r11_to_rcx(out);

	uint32_t same = emit_jump_short(out, IF_RCX_ZERO);

	emit_load_address(out, GPR_R11, pc);

	uint32_t next = emit_load_code_address(out, GPR_RCX);

	emit_enter_runtime(out, ENTRY_PYTHON_FRAME);
	emit_land_short(out, outside);
	emit_land_short(out, same);
	emit_load(out, GPR_RCX, SLOT(spill_rcx));
	emit_load(out, GPR_R11, SLOT(spill_r11));
	emit_land(out, next);
}

static void hook_interpreter(struct unit *out, const struct python_interpreter *python,
			     const struct guest_insn *insn, uint64_t address)
{
	enum insn_class class = insn->class;

	if (address == python->free_code)
		emit_visit(out, ENTRY_PYTHON_FREE_CODE, insn->pc);
	if (!python_is_evaluating(python, address))
		return;
	if (address == python->evaluate.start)
		emit_visit(out, ENTRY_PYTHON_ENTER, insn->pc);
	if (class == CLASS_RETURN)
		emit_visit(out, ENTRY_PYTHON_LEAVE, insn->pc);
	if (python->layout->method == PYTHON_BY_POLLING &&
	    (class == CLASS_CALL || class == CLASS_CALL_INDIRECT || class == CLASS_JUMP_INDIRECT))
		emit_poll(out, python->layout, insn->pc);
}

static void hook_extension(struct unit *out, const struct python_extension *extension,
			   const struct guest_insn *insn, uint64_t address)
{
	const struct code_range *greenlet = &extension->greenlet_switch;

	if (extension->ufunc_call && address == extension->ufunc_call) {
		emit_store_constant32(out, SLOT(replay.hook_detail), extension->ufunc_name_at);
		emit_visit(out, ENTRY_UFUNC, insn->pc);
	}
	if (address < greenlet->start || address >= greenlet->end)
		return;
	if (address == greenlet->start)
		emit_visit(out, ENTRY_GREENLET_LEAVE, insn->pc);
	if (insn->class == CLASS_RETURN)
		emit_visit(out, ENTRY_GREENLET_ARRIVE, insn->pc);
}

/* Code from no file may come from the interpreter's JIT. */
static bool may_apply(const struct code_source *source)
{
	const struct origin_facts *facts = source->origin ? source->origin->facts : NULL;

	return !facts || facts->python || facts->builtins || facts->extension.ufunc_call ||
	       facts->extension.greenlet_switch.end;
}

static void emit_before(struct unit *out, const struct code_source *source,
			const struct guest_insn *insn)
{
	const struct origin_facts *facts = source->origin ? source->origin->facts : NULL;
	const uint64_t address = insn->pc - source->bias;

	if (facts && facts->builtins && python_builtin_is_shared(facts->builtins, address))
		emit_visit(out, ENTRY_PYTHON_SHARED, insn->pc);
	if (facts && facts->python)
		hook_interpreter(out, facts->python, insn, address);
	else if (facts)
		hook_extension(out, &facts->extension, insn, address);
}

static bool stores_word_at(const struct guest_insn *insn, unsigned offset)
{
	const struct insn *layout = &insn->layout;

	return layout->encoding == ENCODING_LEGACY && layout->map == MAP_ONE_BYTE &&
	       (layout->opcode == OPCODE_STORE || layout->opcode == OPCODE_STORE_CONSTANT) &&
	       layout->rex & REX_W && layout->modrm >> 6 == MOD_DISP8 &&
	       insn->bytes[layout->imm_at - 1] == offset;
}

static void emit_after(struct unit *out, const struct code_source *source,
		       const struct guest_insn *insn)
{
	const struct origin_facts *facts = source->origin ? source->origin->facts : NULL;
	const struct python_layout *layout = !facts ? &source->control->replay.python.layout
					     : facts->python ? facts->python->layout
							     : NULL;

	if (layout && layout->method == PYTHON_BY_STORES &&
	    stores_word_at(insn, layout->thread_frame))
		emit_poll(out, layout, insn_next(insn));
}

const struct code_hooks python_hooks = { may_apply, emit_before, emit_after };

/* The places in a Python interpreter at which the tree flavour looks at its frames. */
#include "common/process/python_hooks.h"

#include "common/translate/visit.h"
#include "common/x86/classify.h"

enum {
	OPCODE_STORE = 0x89,
	OPCODE_STORE_CONSTANT = 0xc7,
	MOD_DISP8 = 1,
	VECTOR_BYTES = 32,
};

static bool follows_lines(const struct unit *out)
{
	return out->mapping.flavour & FLAVOUR_PYTHON_LINES;
}

/* Both registers are spilled. Returns the reference to where it comes back. */
static uint32_t emit_spilled_visit(struct unit *out, enum runtime_entry entry, uint64_t pc)
{
	emit_load_address(out, GPR_R11, pc);
	return emit_open_visit(out, entry, pc, SPILLED_BOTH);
}

/*   spill rcx and r11
 *   mov rcx, [state]
 *   jrcxz same                 outside the interpreter
 *   rcx = its current frame - the last frame seen
 *   jrcxz same
 *   visit the runtime, which restores them
 * same:
 *   restore them */
static void emit_poll(struct unit *out, const struct python_layout *layout,
		      enum runtime_entry entry, uint64_t pc)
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
	uint32_t next = emit_spilled_visit(out, entry, pc);

	emit_land_short(out, outside);
	emit_land_short(out, same);
	emit_load(out, GPR_RCX, SLOT(spill_rcx));
	emit_load(out, GPR_R11, SLOT(spill_r11));
	emit_land(out, next);
}

/*   spill rcx
 *   mov rcx, [gate.field]
 *   jrcxz closed               the jump is returned */
static uint32_t emit_gate(struct unit *out)
{
	emit_store(out, SLOT(spill_rcx), GPR_RCX);
	emit_load(out, GPR_RCX, SLOT(replay.python.gate.field));
	return emit_jump_short(out, IF_RCX_ZERO);
}

/*   mov rcx, [rcx]      or      movsxd rcx, [rcx]
 *                               add the bias, by way of r11 */
static void emit_load_position(struct unit *out, const struct python_layout *layout)
{
	if (layout->method != PYTHON_BY_ENTRY) {
		emit_load_field(out, GPR_RCX, GPR_RCX, 0);
		return;
	}
	emit_load_signed_field(out, GPR_RCX, GPR_RCX, 0);
	emit_load(out, GPR_R11, SLOT(replay.python.gate.bias));
	emit_add_r11_to_rcx(out);
}

/* The store may have been to anything, so this reads the frame that is followed.
 *   the gate
 *   spill r11
 *   from = to; to = the frame's position
 *   rcx = the table's slot for python_move_hash(from, to), plus to
 *   jrcxz known
 *   visit the runtime, which restores them
 * known:
 *   restore r11
 * closed:
 *   restore rcx */
static void emit_move_check(struct unit *out, const struct python_layout *layout, uint64_t pc)
{
	const uint32_t closed = emit_gate(out);

	emit_store(out, SLOT(spill_r11), GPR_R11);
	emit_load_position(out, layout);
	emit_load(out, GPR_R11, SLOT(replay.python.gate.to));
	emit_store(out, SLOT(replay.python.gate.from), GPR_R11);
	emit_store(out, SLOT(replay.python.gate.to), GPR_RCX);
	emit_add_eight_rcx_to_r11(out);
	emit_table_load(out, PYTHON_MOVES_AT);
	emit_load(out, GPR_R11, SLOT(replay.python.gate.to));
	emit_add_r11_to_rcx(out);

	const uint32_t known = emit_jump_short(out, IF_RCX_ZERO);
	const uint32_t next = emit_spilled_visit(out, ENTRY_PYTHON_MOVE, pc);

	emit_land_short(out, known);
	emit_load(out, GPR_R11, SLOT(spill_r11));
	emit_land_short(out, closed);
	emit_load(out, GPR_RCX, SLOT(spill_rcx));
	emit_land(out, next);
}

static void hook_generated(struct unit *out, const struct python_layout *layout,
			   const struct guest_insn *insn)
{
	if (layout->method != PYTHON_BY_STORES || !follows_lines(out) ||
	    insn->class < CLASS_JUMP_INDIRECT || insn->class > CLASS_RETURN)
		return;

	const uint32_t closed = emit_gate(out);
	const uint32_t next = emit_open_visit(out, ENTRY_PYTHON_JIT, insn->pc, SPILLED_RCX);

	emit_land_short(out, closed);
	emit_load(out, GPR_RCX, SLOT(spill_rcx));
	emit_land(out, next);
}

static void emit_enter(struct unit *out, const struct python_interpreter *python, uint64_t pc)
{
	if (python->layout->minor == 8)
		emit_store_constant32(
			out, SLOT(replay.hook_detail),
			(uint32_t)(python->runtime + PYTHON_3_8_STATE_AT - python->evaluate.start));
	emit_visit(out, ENTRY_PYTHON_ENTER, pc);
}

static void hook_interpreter(struct unit *out, const struct python_interpreter *python,
			     const struct guest_insn *insn, uint64_t address)
{
	enum insn_class class = insn->class;

	if (address == python->free_code)
		emit_visit(out, ENTRY_PYTHON_FREE_CODE, insn->pc);
	if (class == CLASS_RETURN && follows_lines(out) &&
	    python_is_adding_traceback(python, address))
		emit_visit(out, ENTRY_PYTHON_TRACEBACK, insn->pc);
	if (!python_is_evaluating(python, address))
		return;
	if (address == python->evaluate.start)
		emit_enter(out, python, insn->pc);
	if (class == CLASS_RETURN)
		emit_visit(out, ENTRY_PYTHON_LEAVE, insn->pc);
	if (python->layout->method == PYTHON_BY_POLLING &&
	    (class == CLASS_CALL || class == CLASS_CALL_INDIRECT || class == CLASS_JUMP_INDIRECT))
		emit_poll(out, python->layout, ENTRY_PYTHON_FRAME, insn->pc);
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
	else
		hook_generated(out, &source->control->replay.python.layout, insn);
}

static bool stores_word_at(const struct guest_insn *insn, unsigned offset)
{
	const struct insn *layout = &insn->layout;

	return layout->encoding == ENCODING_LEGACY && layout->map == MAP_ONE_BYTE &&
	       (layout->opcode == OPCODE_STORE || layout->opcode == OPCODE_STORE_CONSTANT) &&
	       layout->rex & REX_W && layout->modrm >> 6 == MOD_DISP8 &&
	       insn->bytes[layout->imm_at - 1] == offset;
}

/* It may be added to in place, and a compiler may store it in a vector with its neighbours. */
static bool may_store_position(const struct guest_insn *insn, const struct python_layout *python)
{
	const struct insn *layout = &insn->layout;

	if (!layout->modrm_at || layout->modrm >> 6 != MOD_DISP8 || !insn_may_store(insn))
		return false;

	const unsigned below = python->frame_instruction - insn->bytes[layout->imm_at - 1];
	const bool is_wide = layout->rex & REX_W;

	if (layout->encoding != ENCODING_LEGACY || layout->map != MAP_ONE_BYTE)
		return below <
		       (layout->encoding == ENCODING_LEGACY ? VECTOR_BYTES / 2 : VECTOR_BYTES);
	return !below && is_wide == (python->method != PYTHON_BY_ENTRY);
}

/* From 3.13, each instruction may have a function of its own. */
static bool may_run_bytecode(const struct python_interpreter *python, uint64_t address)
{
	return python->layout->method == PYTHON_BY_STORES || python_is_evaluating(python, address);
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
		emit_poll(out, layout, facts ? ENTRY_PYTHON_FRAME : ENTRY_PYTHON_JIT_FRAME,
			  insn_next(insn));
	else if (layout && facts && follows_lines(out) && may_store_position(insn, layout) &&
		 may_run_bytecode(facts->python, insn->pc - source->bias))
		emit_move_check(out, layout, insn_next(insn));
}

const struct code_hooks python_hooks = { may_apply, emit_before, emit_after };

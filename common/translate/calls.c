/* Translates calls: through stubs, past them, and into copies of short functions. */
#include "common/translate/batch.h"
#include "common/translate/bindings.h"

static void emit_push_return_address(struct batch *batch, const struct guest_insn *call)
{
	const uint32_t literal = emit_push_address(batch->out, insn_next(call));

	if (literal)
		vec_push(&batch->literals,
			 (struct reference){ .pc = insn_next(call), .code = literal });
}

static void emit_indirect_call(struct batch *batch, const struct guest_insn *insn)
{
	struct unit *out = batch->out;

	emit_store(out, SLOT(spill_rcx), GPR_RCX);
	branch_emit_indirect_target(out, insn);
	emit_push_return_address(batch, insn);
	if (batch->logs_calls) {
		emit_event(out, SITE_CALL_INDIRECT, insn->pc, insn_next(insn));
		emit_store_constant32(out, SLOT(jump_source), 0);
	}
	emit_table_jump(out, JUMP_TABLE_AT);
}

/* Whether a call's translation may do some of its callee's work. */
static bool may_enter_callee(const struct batch *batch)
{
	return batch->out->of_file && !batch->logs_blocks && !batch->logs_values && !batch->hooks &&
	       !batch->sees_accesses && !batch->source->spots;
}

/* Whether the code at pc is a stub of a PLT. If so the flags are dead there. */
static bool find_stub_jump(struct batch *batch, uint64_t pc, struct guest_insn *jump)
{
	if (!may_enter_callee(batch) || batch_decode(batch, pc, jump) != DECODE_OK)
		return false;
	if (jump->class == CLASS_PADDING &&
	    (batch_leaves_function(batch, pc, insn_next(jump)) ||
	     batch_decode(batch, insn_next(jump), jump) != DECODE_OK))
		return false;
	return jump->class == CLASS_JUMP_INDIRECT && jump->layout.rip_relative &&
	       bindings_have_slot(batch->out, insn_operand_address(jump));
}

/*   mov [spill_rcx], rcx
 *   event
 *   sub [lane], 1              if the call ticks
 *   jz detour                  which comes back, so that the stub is never translated
 *   the stub's jump */
static void emit_through_stub(struct batch *batch, const struct guest_insn *call,
			      const struct guest_insn *jump)
{
	struct unit *out = batch->out;
	const uint64_t stub = insn_branch_target(call);

	emit_store(out, SLOT(spill_rcx), GPR_RCX);
	if (batch->logs_calls)
		emit_event(out, SITE_CALL, stub, insn_next(call));
	if (stub <= call->pc) {
		emit_count_down32(out, tick_next_lane(batch), 1);
		tick_emit_detour(batch, IF_ZERO, stub, SPILLED_RCX);
		vec_last(&batch->detours)->resume = out->size;
	}
	branch_emit_indirect_jump(batch, jump);
}

/* The function that the stub's jump is likely to lead to, or 0. */
static uint64_t guess_callee(struct batch *batch, const struct guest_insn *jump)
{
	if (unit_is_low(batch->out) || batch->logs_branches ||
	    (batch->logs_calls && batch_function_at(batch, jump->pc).role != CODE_STUB))
		return 0;
	return bindings_guess(batch->out, insn_operand_address(jump));
}

static enum call_outcome try_inlining(struct batch *batch, const struct guest_insn *insn,
				      struct site call, uint8_t ticks)
{
	return may_enter_callee(batch) && batch_call_returns(batch, insn)
		       ? inlining_emit(batch, call, ticks)
		       : CALL_NOT_EMITTED;
}

/*   event
 *   sub [lane], 1              if the call ticks; a recording leaves that to the tick below
 *   jle detour
 *   mov r11, slot
 *   mov r11, [r11]
 *   cmp r11, [callee]
 *   mov r11, [spill_r11]
 *   jne stub
 *   amend the event
 *   the tick of the stub's jump, and a link to the callee or a copy of it */
static enum call_outcome emit_past_stub(struct batch *batch, const struct guest_insn *insn,
					const struct guest_insn *jump, uint64_t callee)
{
	struct unit *out = batch->out;
	const uint64_t stub = insn_branch_target(insn);
	const struct site call = { callee, insn_next(insn), SITE_CALL, .is_bound = true };
	const bool ticks_late = stub <= insn->pc && out->mapping.flavour & FLAVOUR_RECORD;
	const uint8_t ticks = ticks_late ? 2 : 1;

	if (batch->logs_calls)
		branch_emit_entry_events(batch, SITE_CALL, stub, call.after);
	if (stub <= insn->pc && !ticks_late)
		tick_emit_within_call(batch, stub, 1);
	emit_load_address(out, GPR_R11, insn_operand_address(jump));
	emit_mark(out, jump->pc, ticks_late ? FIX_R11_TICK : FIX_R11);
	emit_load_field(out, GPR_R11, GPR_R11, 0);
	vec_push(&batch->literals,
		 (struct reference){ .pc = callee, .code = emit_compare_r11_with_literal(out) });
	emit_load(out, GPR_R11, SLOT(spill_r11));
	if (ticks_late)
		vec_push(&batch->late_ticks,
			 (struct reference){ .pc = stub, .code = emit_jump(out, IF_NOT_ZERO) });
	else
		branch_emit_link(batch, IF_NOT_ZERO, stub);
	if (batch->logs_calls)
		emit_event_amendment(out, call);

	const enum call_outcome outcome = try_inlining(batch, insn, call, ticks);

	if (outcome == CALL_NOT_EMITTED)
		tick_emit_link_with_flags(batch, callee, ticks);
	return outcome ?: CALL_RETURNS_BY_TABLE;
}

static enum call_outcome emit_direct_call(struct batch *batch, const struct guest_insn *insn)
{
	const struct site call = { insn_branch_target(insn), insn_next(insn), .kind = SITE_CALL };
	struct guest_insn jump;

	emit_mark(batch->out, insn->pc, FIX_NOTHING);
	emit_push_return_address(batch, insn);
	if (find_stub_jump(batch, call.target, &jump)) {
		const uint64_t callee = guess_callee(batch, &jump);

		if (callee)
			return emit_past_stub(batch, insn, &jump, callee);
		emit_through_stub(batch, insn, &jump);
		return CALL_RETURNS_BY_TABLE;
	}
	if (batch->logs_calls)
		branch_emit_entry_events(batch, SITE_CALL, call.target, call.after);

	const enum call_outcome outcome = try_inlining(batch, insn, call, call.target <= insn->pc);

	if (outcome == CALL_NOT_EMITTED)
		branch_emit_edge(batch, insn->pc, call.target);
	return outcome ?: CALL_RETURNS_BY_TABLE;
}

bool call_emit(struct batch *batch, const struct guest_insn *insn)
{
	const uint64_t after = insn_next(insn);

	if (insn->class == CLASS_CALL_INDIRECT)
		emit_indirect_call(batch, insn);
	else if (emit_direct_call(batch, insn) == CALL_RETURNS_IN_LINE)
		return true;
	if (batch->is_step || !batch_call_returns(batch, insn) ||
	    unit_label(batch->out, after, ENTRY_RETURN))
		return false;
	branch_emit_arrival(batch, after, ENTRY_RETURN);
	return true;
}

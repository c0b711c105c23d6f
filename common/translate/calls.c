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

/* Whether the code at pc does nothing but jump through a pointer, as that of a PLT does. */
static bool find_stub_jump(struct batch *batch, uint64_t pc, struct guest_insn *jump)
{
	if (!may_enter_callee(batch) || batch_decode(batch, pc, jump) != DECODE_OK)
		return false;
	if (jump->class == CLASS_PADDING &&
	    (batch_leaves_function(batch, pc, insn_next(jump)) ||
	     batch_decode(batch, insn_next(jump), jump) != DECODE_OK))
		return false;
	return jump->class == CLASS_JUMP_INDIRECT && jump->layout.rip_relative;
}

/*   mov [spill_rcx], rcx
 *   event
 *   count down in rcx          if the call ticks
 *   jrcxz expired
 *   the stub's jump            where the detour comes back to, so that no stub is translated
 * expired:
 *   jmp detour */
static void emit_through_stub(struct batch *batch, const struct guest_insn *call,
			      const struct guest_insn *jump)
{
	struct unit *out = batch->out;
	const uint64_t stub = insn_branch_target(call);

	emit_store(out, SLOT(spill_rcx), GPR_RCX);
	if (batch->logs_calls)
		emit_event(out, SITE_CALL, stub, insn_next(call));
	if (stub > call->pc) {
		branch_emit_indirect_jump(batch, jump);
		return;
	}
	tick_emit_count_in_rcx(out, tick_next_lane(batch));

	const uint32_t expired = emit_jump_short(out, IF_RCX_ZERO), resume = out->size;

	branch_emit_indirect_jump(batch, jump);
	emit_land_short(out, expired);
	tick_emit_detour(batch, ALWAYS, stub, SPILLED_RCX);
	vec_last(&batch->detours)->resume = resume;
}

/* The function that the stub's jump is likely to lead to, or 0. Checking that changes the flags, as
 * lazy binding would. A function that reads them even so, or whose system call would copy them to
 * r11, is not guessed. */
static uint64_t guess_callee(struct batch *batch, const struct guest_insn *jump)
{
	const uint64_t callee = may_enter_callee(batch) && !batch->logs_branches
					? bindings_guess(batch->out, jump)
					: 0;

	if (!callee || (batch->logs_calls && batch_function_at(batch, jump->pc).role != CODE_STUB))
		return 0;
	return batch_flags_use(batch, callee) == FLAGS_READ ? 0 : callee;
}

/*   mov r11, callee
 *   cmp r11, [r11 + slot - callee]
 *   jne wrong                  which is returned, and where r11 has yet to be restored
 *   mov r11, [spill_r11] */
static uint32_t emit_guess(struct unit *out, const struct guest_insn *jump, uint64_t callee,
			   enum mark_fix fix)
{
	emit_load_address(out, GPR_R11, callee);
	emit_mark(out, jump->pc, fix);
	emit_compare_r11_with_field(out, (int32_t)(insn_operand_address(jump) - callee));

	const uint32_t wrong = emit_jump(out, IF_NOT_ZERO);

	emit_load(out, GPR_R11, SLOT(spill_r11));
	return wrong;
}

/* Tail calls come this way. */
void call_emit_guessed_jump(struct batch *batch, const struct guest_insn *jump)
{
	const uint64_t callee = guess_callee(batch, jump);

	if (!callee)
		return;

	const uint32_t wrong = emit_guess(batch->out, jump, callee, FIX_R11);

	if (batch->logs_calls)
		branch_emit_entry_events(batch, SITE_ARRIVAL, callee, callee);
	tick_emit_link_with_flags(batch, callee, 1);
	emit_land(batch->out, wrong);
}

void call_emit_deferred(struct batch *batch)
{
	vec_each(guess, &batch->wrong_guesses) {
		emit_land(batch->out, guess->jump);
		emit_load(batch->out, GPR_R11, SLOT(spill_r11));
		if (guess->ticks)
			tick_emit_link_with_flags(batch, guess->stub, 1);
		else
			branch_emit_link(batch, ALWAYS, guess->stub);
	}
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
 *   the guess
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

	const uint32_t wrong = emit_guess(out, jump, callee, ticks_late ? FIX_R11_TICK : FIX_R11);

	vec_push(&batch->wrong_guesses, (struct wrong_guess){ stub, wrong, ticks_late });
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

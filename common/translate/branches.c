/* Translates jumps and returns, and the code that they arrive at, with their ticks and events. */
#include "common/translate/batch.h"

#include <string.h>

enum {
	MISS_REACH = 104, /* what a short jump at the end of an arrival's check can go back over */
	IRET_SEGMENT_AT = 8,
	IRET_FLAGS_AT = 16,
	IRET_STACK_AT = 24,
};

/* Few functions use r11. Storing it only there keeps each indirect branch from waiting for the
 * load and the store of the one before. */
void branch_emit_r11_if_written(struct batch *batch)
{
	if (batch->has_written_r11)
		emit_store(batch->out, SLOT(spill_r11), GPR_R11);
	batch->has_written_r11 = false;
}

void branch_emit_deferred(struct batch *batch)
{
	struct unit *out = batch->out;

	call_emit_deferred(batch);
	vec_each(detour, &batch->detours) {
		emit_land(out, detour->jump);
		if (detour->entry == ENTRY_PAUSE)
			pause_emit_detail(batch, detour);

		uint32_t next = emit_open_visit(out, detour->entry, detour->pc, detour->spilled);

		unit_patch(out, next, detour->resume ? detour->resume : out->size);
		if (!detour->resume)
			branch_emit_link(batch, ALWAYS, detour->pc);
	}
	vec_each(literal, &batch->literals)
		emit_literal(out, literal->code, literal->pc);
}

void branch_emit_link(struct batch *batch, enum condition condition, uint64_t pc)
{
	uint32_t displacement = emit_patchable_jump(batch->out, condition);

	vec_push(&batch->jumps, (struct reference){ pc, displacement, ENTRY_DIRECT });
}

static void emit_lone_event(struct unit *out, enum site_kind kind, uint64_t target, uint64_t after)
{
	emit_store(out, SLOT(spill_rcx), GPR_RCX);
	emit_event(out, kind, target, after);
	emit_load(out, GPR_RCX, SLOT(spill_rcx));
}

void branch_emit_block_event(struct unit *out, uint64_t pc, const uint8_t *bytes, size_t size,
			     uint32_t instructions)
{
	emit_lone_event(out, SITE_BLOCK, pc, pc + size);
	vec_last(&out->sites)->instructions = (uint16_t)instructions;
	if (out->of_file)
		return;
	vec_last(&out->sites)->original = (uint32_t)out->originals.count;
	for (size_t i = 0; i < size; i++)
		vec_push(&out->originals, bytes[i]);
}

void branch_emit_entry_events(struct batch *batch, enum site_kind kind, uint64_t target,
			      uint64_t after)
{
	emit_lone_event(batch->out, kind, target, after);
	if (batch->logs_values)
		emit_visit(batch->out, ENTRY_ARGUMENTS, target);
}

static void emit_branch_event(struct batch *batch, uint64_t from, uint64_t to)
{
	if (batch->logs_branches)
		emit_lone_event(batch->out, SITE_BRANCH, to, from);
}

void branch_emit_edge(struct batch *batch, uint64_t from, uint64_t to)
{
	if (to <= from)
		tick_emit_link(batch, to);
	else
		branch_emit_link(batch, ALWAYS, to);
}

static void emit_jump_edge(struct batch *batch, uint64_t from, uint64_t to)
{
	if (batch_leaves_function(batch, from, to))
		branch_emit_entry_events(batch, SITE_JUMP, to, to);
	else
		vec_push(&batch->wanted, to);
	branch_emit_edge(batch, from, to);
}

void branch_emit_fall(struct batch *batch, uint64_t from, uint64_t to)
{
	branch_emit_r11_if_written(batch);
	if (batch_leaves_function(batch, from, to))
		branch_emit_entry_events(batch, SITE_JUMP, to, to);
	branch_emit_link(batch, ALWAYS, to);
}

static void emit_both_ways(struct batch *batch, const struct guest_insn *insn, uint32_t not_taken)
{
	emit_branch_event(batch, insn->pc, insn_branch_target(insn));
	emit_jump_edge(batch, insn->pc, insn_branch_target(insn));
	emit_land(batch->out, not_taken);
	emit_branch_event(batch, insn->pc, insn_next(insn));
}

static void emit_conditional(struct batch *batch, const struct guest_insn *insn)
{
	struct unit *out = batch->out;
	uint64_t target = insn_branch_target(insn);
	enum condition condition = insn_condition(insn), opposite = condition ^ 1;

	if (batch->logs_branches || batch_leaves_function(batch, insn->pc, target)) {
		emit_both_ways(batch, insn, emit_jump(out, opposite));
	} else if (target > insn->pc) {
		vec_push(&batch->wanted, target);
		branch_emit_link(batch, condition, target);
	} else if (!tick_emit_jump_to_loop_head(batch, condition, target)) {
		uint32_t not_taken = emit_jump_short(out, opposite);

		emit_jump_edge(batch, insn->pc, target);
		emit_land_short(out, not_taken);
	}
}

static void emit_loop(struct batch *batch, const struct guest_insn *insn)
{
	uint32_t taken = emit_loop_short(batch->out, &insn->layout);
	uint32_t not_taken = emit_jump(batch->out, ALWAYS);

	emit_land_short(batch->out, taken);
	emit_both_ways(batch, insn, not_taken);
}

void branch_emit_indirect_target(struct unit *out, const struct guest_insn *insn)
{
	if (insn->layout.rip_relative)
		emit_load_address(out, GPR_R11, insn_operand_address(insn));
	emit_mark(out, insn->pc, FIX_R11_RCX);
	emit_load_operand(out, GPR_R11, &insn->layout, insn->bytes);
}

static void emit_jump_to_r11(struct batch *batch, const struct guest_insn *insn)
{
	struct unit *out = batch->out;

	if (batch->logs_branches)
		emit_event(out, SITE_BRANCH, insn->pc, insn->pc);
	if (batch->logs_calls)
		emit_store_address32(out, SLOT(jump_source),
				     batch_function_at(batch, insn->pc).owner);
	emit_table_jump(out, JUMP_TABLE_AT);
}

void branch_emit_indirect_jump(struct batch *batch, const struct guest_insn *insn)
{
	branch_emit_indirect_target(batch->out, insn);
	emit_jump_to_r11(batch, insn);
}

static void emit_return(struct unit *out, const struct guest_insn *insn)
{
	uint16_t extra = 0;

	emit_store(out, SLOT(spill_rcx), GPR_RCX);
	emit_mark(out, insn->pc, FIX_NOTHING);
	emit_pop(out, GPR_R11);
	if (insn->layout.imm_at < insn->layout.length) {
		memcpy(&extra, insn->bytes + insn->layout.imm_at, sizeof extra);
		emit_add_constant(out, GPR_RSP, extra);
	}
	emit_table_jump(out, RETURN_TABLE_AT);
}

/* Within 64-bit code, iretq loads the flags and rsp and makes an indirect jump.
 *   spill rcx and r11
 *   refuse unless the frame's cs is ours
 *   mov r11, [rsp]
 *   mov rcx, [rsp + 24]
 *   lea rsp, [rsp + 16]
 *   popfq
 *   mov rsp, rcx
 *   jump through the table */
static void emit_interrupt_return(struct batch *batch, const struct guest_insn *insn)
{
	struct unit *out = batch->out;

	emit_spill_both(out);
	emit_mark(out, insn->pc, FIX_R11_RCX);
	emit_load_field(out, GPR_RCX, GPR_RSP, IRET_SEGMENT_AT);
	emit_truncate_rcx(out);
	emit_add_constant(out, GPR_RCX, -CODE_SEGMENT_64);

	const uint32_t same_segment = emit_jump_short(out, IF_RCX_ZERO);

	emit_exit(out, ENTRY_UNSUPPORTED, insn->pc);
	emit_land_short(out, same_segment);
	emit_load_field(out, GPR_R11, GPR_RSP, 0);
	emit_load_field(out, GPR_RCX, GPR_RSP, IRET_STACK_AT);
	emit_add_constant(out, GPR_RSP, IRET_FLAGS_AT);
	emit_pop_flags(out);
	emit_move(out, GPR_RSP, GPR_RCX);
	if (batch->logs_calls) {
		emit_store(out, SLOT(input_address), GPR_R11);
		emit_load_address(out, GPR_R11, insn->pc);
		emit_land(out, emit_open_visit(out, ENTRY_STACK_SWITCH, insn->pc, SPILLED_BOTH));
		emit_load(out, GPR_R11, SLOT(input_address));
	}
	emit_jump_to_r11(batch, insn);
}

static bool may_start_function(struct code_range function, uint64_t pc)
{
	return pc == function.start || function.role == CODE_UNKNOWN;
}

/* An indirect jump within one function, as a switch or an interpreter makes, is not logged.
 *   mov ecx, [jump_source]
 *   lea ecx, [rcx - function]
 *   jrcxz same
 *   event
 * same: */
static void emit_arrival_event(struct batch *batch, uint64_t pc)
{
	struct unit *out = batch->out;
	struct code_range function = batch_function_at(batch, pc);

	if (batch->logs_branches || may_start_function(function, pc)) {
		emit_event(out, SITE_ARRIVAL, pc, pc);
		return;
	}
	emit_load32(out, GPR_RCX, SLOT(jump_source));
	emit_subtract_address32_from_ecx(out, function.owner);

	uint32_t same = emit_jump_short(out, IF_RCX_ZERO);

	emit_event(out, SITE_ARRIVAL, pc, pc);
	emit_land_short(out, same);
}

/* Nothing falls into an arrival, so a jump to the runtime can lie just before it. */
static uint32_t place_miss(struct batch *batch, enum runtime_entry arrival)
{
	uint32_t *miss = &batch->miss[arrival];

	if (!*miss || batch->out->size - *miss > MISS_REACH) {
		*miss = batch->out->size;
		emit_enter_runtime(batch->out, arrival);
	}
	return *miss;
}

/* The table is indexed by 16 bits of the target, which is in r11, so the whole is checked here.
 * That must keep the flags: they may be live at the true target.
 *
 * expired:                     only where the flags are live
 *   jmp detour
 * miss:
 *   jmp runtime
 * arrival:
 *   go to miss unless r11 is pc
 *   event
 *   sub [lane], 1              or count down in rcx
 *   jz detour                  or jrcxz expired
 *   mov rcx, [spill_rcx]
 *   mov r11, [spill_r11]
 * next:                        where the detour comes back to */
void branch_emit_arrival(struct batch *batch, uint64_t pc, enum runtime_entry arrival)
{
	struct unit *out = batch->out;
	const uint32_t lane = tick_next_lane(batch);
	const bool flags_dead = batch_flags_dead(batch, pc);
	const uint32_t expired = out->size;

	if (!flags_dead)
		tick_emit_detour(batch, ALWAYS, pc, SPILLED_BOTH);

	const uint32_t miss = place_miss(batch, arrival);

	vec_push(&batch->labels, (struct reference){ pc, out->size, arrival });
	emit_jump_back_unless_r11_is(out, pc, miss);
	if (batch->logs_calls && arrival == ENTRY_RETURN)
		emit_event(out, SITE_RETURN, pc, pc);
	else if (batch->logs_calls)
		emit_arrival_event(batch, pc);
	if (flags_dead) {
		emit_count_down32(out, lane, 1);
		tick_emit_detour(batch, IF_ZERO, pc, SPILLED_BOTH);
	} else {
		tick_emit_count_in_rcx(out, lane);
		emit_jump_short_back(out, IF_RCX_ZERO, expired);
	}
	emit_load(out, GPR_RCX, SLOT(spill_rcx));
	emit_load(out, GPR_R11, SLOT(spill_r11));
	vec_last(&batch->detours)->resume = out->size;
	/* A fiber begins with a return to its function. */
	if (batch->logs_values &&
	    (arrival == ENTRY_JUMP ? may_start_function(batch_function_at(batch, pc), pc)
				   : pc == batch_function_at(batch, pc).start))
		emit_visit(out, ENTRY_ARGUMENTS, pc);
}

bool branch_emit(struct batch *batch, const struct guest_insn *insn)
{
	branch_emit_r11_if_written(batch);
	switch (insn->class) {
	case CLASS_JUMP_IF:
		emit_conditional(batch, insn);
		return true;
	case CLASS_LOOP:
		emit_loop(batch, insn);
		return true;
	case CLASS_JUMP:
		emit_jump_edge(batch, insn->pc, insn_branch_target(insn));
		return false;
	case CLASS_JUMP_INDIRECT:
		call_emit_guessed_jump(batch, insn);
		emit_store(batch->out, SLOT(spill_rcx), GPR_RCX);
		branch_emit_indirect_jump(batch, insn);
		return false;
	case CLASS_CALL:
	case CLASS_CALL_INDIRECT:
		return call_emit(batch, insn);
	case CLASS_RETURN:
		if (batch->logs_values)
			emit_visit(batch->out, ENTRY_RESULT, insn->pc);
		emit_return(batch->out, insn);
		return false;
	case CLASS_INTERRUPT_RETURN:
		emit_interrupt_return(batch, insn);
		return false;
	case CLASS_INVALID:
		emit_mark(batch->out, insn->pc, FIX_NOTHING);
		emit_undefined(batch->out);
		return false;
	default:
		emit_exit(batch->out, ENTRY_UNSUPPORTED, insn->pc);
		return false;
	}
}

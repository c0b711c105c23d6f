/* Translates control transfers, with their ticks and call events.
 *
 * The tick rule, which is part of the trace format: a taken branch ticks if it is indirect, a
 * return, or leads to an address no higher than its own. Every cycle holds one of those. */
#include "common/translate/batch.h"

#include <string.h>

static uint32_t lane_slot(enum tick_lane lane)
{
	return SLOT(lanes) + lane * (uint32_t)sizeof(uint64_t);
}

static void emit_spill_both(struct unit *out)
{
	emit_store(out, SLOT(spill_rcx), GPR_RCX);
	emit_store(out, SLOT(spill_r11), GPR_R11);
}

void branch_emit_exit(struct unit *out, enum runtime_entry entry, uint64_t pc)
{
	emit_spill_both(out);
	emit_load_address(out, GPR_R11, pc);
	emit_enter_runtime(out, entry);
}

/*   mov [spill_r11], r11       rcx is spilled already
 *   mov r11, pc
 *   lea rcx, [next]
 *   jmp runtime
 * next: */
static void emit_visit_rest(struct unit *out, enum runtime_entry entry, uint64_t pc)
{
	emit_store(out, SLOT(spill_r11), GPR_R11);
	emit_load_address(out, GPR_R11, pc);

	uint32_t next = emit_load_code_address(out, GPR_RCX);

	emit_enter_runtime(out, entry);
	emit_land(out, next);
}

void branch_emit_visit(struct unit *out, enum runtime_entry entry, uint64_t pc)
{
	emit_store(out, SLOT(spill_rcx), GPR_RCX);
	emit_visit_rest(out, entry, pc);
}

void branch_emit_link(struct batch *batch, enum condition condition, uint64_t pc)
{
	uint32_t displacement = emit_patchable_jump(batch->out, condition);

	vec_push(&batch->jumps, (struct reference){ pc, displacement, ENTRY_DIRECT });
}

/*   mov rcx, [lane]
 *   lea rcx, [rcx - 1]
 *   mov [lane], rcx */
static void emit_count_down_in_rcx(struct unit *out, enum tick_lane lane)
{
	emit_load(out, GPR_RCX, lane_slot(lane));
	emit_add_constant(out, GPR_RCX, -1);
	emit_store(out, lane_slot(lane), GPR_RCX);
}

/* Where the flags are dead:            Elsewhere:
 *   sub [lane], 1                        mov [spill_rcx], rcx
 *   jnz target                           count down in rcx
 *   visit the runtime                    jrcxz expired
 *   jmp target                           mov rcx, [spill_rcx]
 *                                        jmp target
 *                                      expired:
 *                                        visit the runtime
 *                                        jmp target */
static void emit_ticking_link(struct batch *batch, uint64_t target)
{
	struct unit *out = batch->out;

	if (batch_flags_dead(batch, target)) {
		emit_count_down(out, lane_slot(LANE_BRANCHES));
		branch_emit_link(batch, IF_NOT_ZERO, target);
		branch_emit_visit(out, ENTRY_TICK, target);
	} else {
		emit_store(out, SLOT(spill_rcx), GPR_RCX);
		emit_count_down_in_rcx(out, LANE_BRANCHES);

		uint32_t expired = emit_jump_short(out, IF_RCX_ZERO);

		emit_load(out, GPR_RCX, SLOT(spill_rcx));
		branch_emit_link(batch, ALWAYS, target);
		emit_land_short(out, expired);
		emit_visit_rest(out, ENTRY_TICK, target);
	}
	branch_emit_link(batch, ALWAYS, target);
}

static void emit_lone_event(struct unit *out, enum site_kind kind, uint64_t target, uint64_t after)
{
	emit_store(out, SLOT(spill_rcx), GPR_RCX);
	emit_event(out, kind, target, after);
	emit_load(out, GPR_RCX, SLOT(spill_rcx));
}

void branch_emit_block_event(struct unit *out, uint64_t start, uint64_t end, uint32_t instructions)
{
	emit_lone_event(out, SITE_BLOCK, start, end);
	vec_last(&out->sites)->instructions = instructions;
}

static void emit_entry_events(struct batch *batch, enum site_kind kind, uint64_t target,
			      uint64_t after)
{
	emit_lone_event(batch->out, kind, target, after);
	if (batch->logs_values)
		branch_emit_visit(batch->out, ENTRY_ARGUMENTS, target);
}

static void emit_branch_event(struct batch *batch, uint64_t from, uint64_t to)
{
	if (batch->logs_branches)
		emit_lone_event(batch->out, SITE_BRANCH, to, from);
}

static void emit_edge(struct batch *batch, uint64_t from, uint64_t to)
{
	if (to <= from)
		emit_ticking_link(batch, to);
	else
		branch_emit_link(batch, ALWAYS, to);
}

static void emit_jump_edge(struct batch *batch, uint64_t from, uint64_t to)
{
	if (batch_leaves_function(batch, from, to))
		emit_entry_events(batch, SITE_JUMP, to, to);
	else
		vec_push(&batch->wanted, to);
	emit_edge(batch, from, to);
}

void branch_emit_fall(struct batch *batch, uint64_t from, uint64_t to)
{
	if (batch_leaves_function(batch, from, to))
		emit_entry_events(batch, SITE_JUMP, to, to);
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
	enum condition condition = insn->layout.opcode & 15, opposite = condition ^ 1;

	if (batch->logs_branches || batch_leaves_function(batch, insn->pc, target)) {
		emit_both_ways(batch, insn, emit_jump(out, opposite));
	} else if (target <= insn->pc) {
		uint32_t not_taken = emit_jump_short(out, opposite);

		emit_jump_edge(batch, insn->pc, target);
		emit_land_short(out, not_taken);
	} else {
		vec_push(&batch->wanted, target);
		branch_emit_link(batch, condition, target);
	}
}

static void emit_loop(struct batch *batch, const struct guest_insn *insn)
{
	uint32_t taken = emit_loop_short(batch->out, &insn->layout);
	uint32_t not_taken = emit_jump(batch->out, ALWAYS);

	emit_land_short(batch->out, taken);
	emit_both_ways(batch, insn, not_taken);
}

/* Spills rcx and r11, and loads the branch's target into r11. */
static void emit_indirect_target(struct unit *out, const struct guest_insn *insn)
{
	emit_spill_both(out);
	if (insn->layout.rip_relative)
		emit_load_address(out, GPR_R11, insn_operand_address(insn));
	emit_mark(out, insn->pc, FIX_R11);
	emit_load_operand(out, GPR_R11, &insn->layout, insn->bytes);
}

static void emit_indirect_jump(struct batch *batch, const struct guest_insn *insn)
{
	struct unit *out = batch->out;

	emit_indirect_target(out, insn);
	if (batch->logs_branches)
		emit_event(out, SITE_BRANCH, insn->pc, insn->pc);
	if (batch->logs_calls)
		emit_store_address32(out, SLOT(jump_source),
				     batch_function_at(batch, insn->pc).owner);
	emit_table_jump(out, JUMP_TABLE_AT);
}

static void emit_indirect_call(struct batch *batch, const struct guest_insn *insn)
{
	struct unit *out = batch->out;

	emit_indirect_target(out, insn);
	emit_load_address(out, GPR_RCX, insn_next(insn));
	emit_mark(out, insn->pc, FIX_RCX | FIX_R11);
	emit_push(out, GPR_RCX);
	if (batch->logs_calls) {
		emit_event(out, SITE_CALL_INDIRECT, insn->pc, insn_next(insn));
		emit_store_constant32(out, SLOT(jump_source), 0);
	}
	emit_table_jump(out, JUMP_TABLE_AT);
}

static void emit_direct_call(struct batch *batch, const struct guest_insn *insn)
{
	struct unit *out = batch->out;
	uint64_t target = insn_branch_target(insn), after = insn_next(insn);

	emit_mark(out, insn->pc, 0);

	uint32_t literal = emit_push_address(out, after);

	if (batch->logs_calls)
		emit_entry_events(batch, SITE_CALL, target, after);
	emit_edge(batch, insn->pc, target);
	emit_pushed_literal(out, literal, after);
}

static void emit_return(struct unit *out, const struct guest_insn *insn)
{
	uint16_t extra = 0;

	emit_spill_both(out);
	emit_mark(out, insn->pc, 0);
	emit_pop(out, GPR_R11);
	if (insn->layout.imm_at < insn->layout.length) {
		memcpy(&extra, insn->bytes + insn->layout.imm_at, sizeof extra);
		emit_add_constant(out, GPR_RSP, extra);
	}
	emit_table_jump(out, RETURN_TABLE_AT);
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

/* The table is indexed by 16 bits of the target, which is in r11, so the whole is checked here.
 * That must keep the flags: they may be live at the true target.
 *
 * arrival:
 *   rcx = r11 - pc
 *   jrcxz hit
 *   jmp runtime                a miss
 * expired:
 *   lea rcx, [next]
 *   jmp runtime
 * hit:
 *   event
 *   count down; jz expired
 *   mov rcx, [spill_rcx]
 *   mov r11, [spill_r11]
 * next: */
void branch_emit_arrival(struct batch *batch, uint64_t pc, enum runtime_entry arrival)
{
	struct unit *out = batch->out;
	enum tick_lane lane = arrival == ENTRY_RETURN ? LANE_RETURNS : LANE_BRANCHES;
	bool flags_dead = batch_flags_dead(batch, pc);

	vec_push(&batch->labels, (struct reference){ pc, out->size, arrival });
	emit_rcx_is_r11_minus(out, pc);

	uint32_t hit = emit_jump_short(out, IF_RCX_ZERO);

	emit_enter_runtime(out, arrival);

	uint32_t expired = out->size, next = emit_load_code_address(out, GPR_RCX);

	emit_enter_runtime(out, ENTRY_TICK);
	emit_land_short(out, hit);
	if (batch->logs_calls && arrival == ENTRY_RETURN)
		emit_event(out, SITE_RETURN, pc, pc);
	else if (batch->logs_calls)
		emit_arrival_event(batch, pc);
	if (flags_dead)
		emit_count_down(out, lane_slot(lane));
	else
		emit_count_down_in_rcx(out, lane);
	emit_jump_short_back(out, flags_dead ? IF_ZERO : IF_RCX_ZERO, expired);
	emit_load(out, GPR_RCX, SLOT(spill_rcx));
	emit_load(out, GPR_R11, SLOT(spill_r11));
	emit_land(out, next);
	if (batch->logs_values && arrival == ENTRY_JUMP &&
	    may_start_function(batch_function_at(batch, pc), pc))
		branch_emit_visit(out, ENTRY_ARGUMENTS, pc);
}

/* Emits the way back from a call, unless it exists or the call looks as if it never returns. */
static bool emit_return_site(struct batch *batch, const struct guest_insn *call)
{
	uint64_t after = insn_next(call);
	struct guest_insn next;

	if (batch_decode(batch, after, &next) != DECODE_OK || next.class == CLASS_TRAP ||
	    (next.class == CLASS_PADDING && after % 16 && next.layout.length > 1) ||
	    batch_leaves_function(batch, call->pc, after) ||
	    unit_label(batch->out, after, ENTRY_RETURN))
		return false;
	branch_emit_arrival(batch, after, ENTRY_RETURN);
	return true;
}

bool branch_emit(struct batch *batch, const struct guest_insn *insn)
{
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
		emit_indirect_jump(batch, insn);
		return false;
	case CLASS_CALL:
		emit_direct_call(batch, insn);
		return emit_return_site(batch, insn);
	case CLASS_CALL_INDIRECT:
		emit_indirect_call(batch, insn);
		return emit_return_site(batch, insn);
	case CLASS_RETURN:
		if (batch->logs_values)
			branch_emit_visit(batch->out, ENTRY_RESULT, insn->pc);
		emit_return(batch->out, insn);
		return false;
	case CLASS_INVALID:
		emit_mark(batch->out, insn->pc, 0);
		emit_undefined(batch->out);
		return false;
	default:
		branch_emit_exit(batch->out, ENTRY_UNSUPPORTED, insn->pc);
		return false;
	}
}

/* Emits the counting of ticks.
 *
 * The tick rule, which is part of the trace format: a taken branch ticks if it is indirect, a
 * return, or leads to an address no higher than its own. Every cycle holds one of those. */
#include "common/translate/batch.h"

uint32_t tick_next_lane(struct batch *batch)
{
	return SLOT(lanes) + batch->lane++ % TICK_LANES * (uint32_t)sizeof(uint32_t);
}

void tick_emit_detour(struct batch *batch, enum condition condition, uint64_t pc,
		      enum spilled spilled)
{
	vec_push(&batch->detours,
		 (struct detour){ pc, emit_jump(batch->out, condition), 0, ENTRY_TICK, spilled });
}

/*   mov ecx, [lane]
 *   lea ecx, [rcx - 1]
 *   mov [lane], ecx */
void tick_emit_count_in_rcx(struct unit *out, uint32_t lane)
{
	emit_load32(out, GPR_RCX, lane);
	emit_decrement_ecx(out);
	emit_store32(out, lane, GPR_RCX);
}

static void emit_in_line(struct batch *batch, uint64_t pc, uint8_t count)
{
	emit_count_down32(batch->out, tick_next_lane(batch), count);
	tick_emit_detour(batch, IF_NOT_POSITIVE, pc, SPILLED_NOTHING);
	vec_last(&batch->detours)->resume = batch->out->size;
}

void tick_emit_in_line(struct batch *batch, uint64_t pc)
{
	emit_in_line(batch, pc, 1);
}

/* The runtime may let others run or log events, so the detour leads to the ordinary translation. A
 * recording mostly comes back, or else each run would translate some of those anew, by chance. */
void tick_emit_within_call(struct batch *batch, uint64_t pc, uint8_t count)
{
	emit_in_line(batch, pc, count);
	if (batch->out->mapping.flavour & FLAVOUR_RECORD)
		vec_last(&batch->detours)->entry = ENTRY_CALL_TICK;
	else
		vec_last(&batch->detours)->resume = 0;
}

/* With the tick here, the loop's branches go the same ways as in the program, and so are predicted
 * as well.
 * tick:                        where backward jumps lead
 *   sub [lane], 1
 *   jle detour
 * head: */
void tick_emit_loop_head(struct batch *batch, uint64_t pc)
{
	struct unit *out = batch->out;

	if (map_get(&batch->loop_heads, pc) != LOOP_HEAD_WANTED || !batch_flags_dead(batch, pc))
		return;
	map_set(&batch->loop_heads, pc, out->size);
	tick_emit_in_line(batch, pc);
}

bool tick_emit_jump_to_loop_head(struct batch *batch, enum condition condition, uint64_t pc)
{
	const uint32_t tick = (uint32_t)map_get(&batch->loop_heads, pc);

	if (tick > LOOP_HEAD_WANTED)
		emit_jump_back(batch->out, condition, tick);
	return tick > LOOP_HEAD_WANTED;
}

void tick_emit_link_with_flags(struct batch *batch, uint64_t target, uint8_t count)
{
	emit_count_down32(batch->out, tick_next_lane(batch), count);
	branch_emit_link(batch, IF_POSITIVE, target);
	tick_emit_detour(batch, ALWAYS, target, SPILLED_NOTHING);
}

/* Where the flags are dead:            Elsewhere:
 *   sub [lane], 1                        mov [spill_rcx], rcx
 *   jg target                            count down in rcx
 *   jmp detour                           jrcxz expired
 *                                        mov rcx, [spill_rcx]
 *                                        jmp target
 *                                      expired:
 *                                        jmp detour */
void tick_emit_link(struct batch *batch, uint64_t target)
{
	struct unit *out = batch->out;

	if (tick_emit_jump_to_loop_head(batch, ALWAYS, target))
		return;
	if (batch_flags_dead(batch, target)) {
		tick_emit_link_with_flags(batch, target, 1);
		return;
	}
	emit_store(out, SLOT(spill_rcx), GPR_RCX);
	tick_emit_count_in_rcx(out, tick_next_lane(batch));

	uint32_t expired = emit_jump_short(out, IF_RCX_ZERO);

	emit_load(out, GPR_RCX, SLOT(spill_rcx));
	branch_emit_link(batch, ALWAYS, target);
	emit_land_short(out, expired);
	tick_emit_detour(batch, ALWAYS, target, SPILLED_RCX);
}

/* Copies a function's short ways from its start to a return into the code that calls it.
 *
 * Those ways lead only forward, so they have no tick, and they write no memory above rsp. The
 * return address is pushed as ever, and is then known to be still there at the return, which needs
 * no look-up. Every other way leaves for the function's ordinary translation. */
#include "common/translate/batch.h"
#include "common/x86/stack_growth.h"

enum {
	STEPS_MAX = 40,
	LEADS_MAX = 2 * STEPS_MAX + 1,
	ADDRESS_SIZE = sizeof(uint64_t),
};

struct step {
	struct guest_insn insn;
	int32_t depth;	    /* of rsp below the return address, before the instruction */
	bool may_be_copied; /* by what it does itself */
	bool is_copied;	    /* a return can be reached from it, too */
};

/* A way that has yet to be followed. */
struct lead {
	uint64_t pc;
	int32_t depth;
};

struct plan {
	struct step steps[STEPS_MAX]; /* by address */
	struct lead leads[LEADS_MAX];
	unsigned step_count, lead_count;
};

static bool is_jump(const struct guest_insn *insn)
{
	return insn->class == CLASS_JUMP || insn->class == CLASS_JUMP_IF;
}

static bool may_fall(const struct guest_insn *insn)
{
	return insn->class < CLASS_JUMP || insn->class == CLASS_JUMP_IF;
}

/* Whether the step may be copied. If so, adds the ways that go on from it. */
static bool follow(struct batch *batch, struct plan *plan, const struct step *step)
{
	const struct guest_insn *insn = &step->insn;
	int32_t growth = 0;

	if (insn->class == CLASS_RETURN)
		return !step->depth && insn->layout.imm_at == insn->layout.length;
	if (is_jump(insn) ? insn_branch_target(insn) <= insn->pc ||
				    batch_leaves_function(batch, insn->pc, insn_branch_target(insn))
			  : !insn_stack_growth(insn, &growth) || step->depth + growth < 0)
		return false;
	if (may_fall(insn) && batch_leaves_function(batch, insn->pc, insn_next(insn)))
		return false;
	if (is_jump(insn))
		plan->leads[plan->lead_count++] =
			(struct lead){ insn_branch_target(insn), step->depth };
	if (may_fall(insn))
		plan->leads[plan->lead_count++] =
			(struct lead){ insn_next(insn), step->depth + growth };
	return true;
}

static struct lead take_lowest_lead(struct plan *plan)
{
	struct lead *lowest = plan->leads;

	for (unsigned i = 1; i < plan->lead_count; i++)
		if (plan->leads[i].pc < lowest->pc)
			lowest = &plan->leads[i];

	const struct lead lead = *lowest;

	*lowest = plan->leads[--plan->lead_count];
	return lead;
}

/* Returns false if two ways meet with different depths. */
static bool explore(struct batch *batch, struct plan *plan, uint64_t start)
{
	const struct step *last = NULL;

	plan->leads[0] = (struct lead){ start, 0 };
	plan->lead_count = 1;
	plan->step_count = 0;
	while (plan->lead_count) {
		const struct lead lead = take_lowest_lead(plan);
		struct step *step = &plan->steps[plan->step_count];

		if (last && last->insn.pc == lead.pc) {
			if (last->depth != lead.depth)
				return false;
		} else if (plan->step_count < STEPS_MAX &&
			   batch_decode(batch, lead.pc, &step->insn) == DECODE_OK) {
			step->depth = lead.depth;
			step->is_copied = false;
			step->may_be_copied = follow(batch, plan, step);
			plan->step_count++;
			last = step;
		}
	}
	return true;
}

static bool is_copied(const struct plan *plan, uint64_t pc)
{
	for (unsigned i = 0; i < plan->step_count; i++)
		if (plan->steps[i].insn.pc == pc)
			return plan->steps[i].is_copied;
	return false;
}

/* Leaves only the steps that lead to a return. Returns false if there are none. */
static bool prune(struct plan *plan)
{
	unsigned kept = 0;

	for (unsigned i = plan->step_count; i--;) {
		struct step *step = &plan->steps[i];
		const struct guest_insn *insn = &step->insn;

		step->is_copied = step->may_be_copied &&
				  (insn->class == CLASS_RETURN ||
				   (may_fall(insn) && is_copied(plan, insn_next(insn))) ||
				   (is_jump(insn) && is_copied(plan, insn_branch_target(insn))));
	}
	for (unsigned i = 0; i < plan->step_count; i++)
		if (plan->steps[i].is_copied)
			plan->steps[kept++] = plan->steps[i];
	plan->step_count = kept;
	return kept;
}

/* A function as short as `mov; ret` leaves the flags to its caller. */
static bool are_flags_dead(struct batch *batch, const struct plan *plan, uint64_t after)
{
	const struct step *step = plan->steps;

	while (step->insn.class < CLASS_JUMP && step->insn.layout.flags_use == FLAGS_UNREAD &&
	       step[1].insn.pc == insn_next(&step->insn))
		step++;
	return batch_flags_dead(batch, step->insn.class == CLASS_RETURN ? after : step->insn.pc);
}

struct copy {
	struct batch *batch;
	const struct plan *plan;
	struct reference jumps[LEADS_MAX]; /* to its own steps */
	unsigned jump_count;
	bool has_exit;
};

static void emit_way(struct copy *copy, enum condition condition, uint64_t pc)
{
	if (is_copied(copy->plan, pc)) {
		copy->jumps[copy->jump_count++] =
			(struct reference){ .pc = pc,
					    .code = emit_jump(copy->batch->out, condition) };
	} else {
		branch_emit_link(copy->batch, condition, pc);
		copy->has_exit = true;
	}
}

/* A step that is no return is never the last. */
static void emit_both_ways(struct copy *copy, const struct step *step)
{
	const struct guest_insn *insn = &step->insn;
	const uint64_t following = step[1].insn.pc;
	const uint64_t target = insn_branch_target(insn), next = insn_next(insn);
	const enum condition condition = insn->class == CLASS_JUMP ? ALWAYS : insn_condition(insn);

	if (target == following) {
		if (may_fall(insn))
			emit_way(copy, condition ^ 1, next);
		return;
	}
	emit_way(copy, condition, target);
	if (may_fall(insn) && next != following)
		emit_way(copy, ALWAYS, next);
}

/*   amend the call's event
 *   lea rsp, [rsp + 8]
 *   the return's tick */
static void emit_return(struct copy *copy, struct site call, bool is_last)
{
	struct batch *batch = copy->batch;

	call.has_returned = true;
	if (batch->logs_calls)
		emit_event_amendment(batch->out, call);
	emit_add_constant(batch->out, GPR_RSP, ADDRESS_SIZE);
	if (is_last && !copy->has_exit && batch_flags_dead(batch, call.after))
		tick_emit_in_line(batch, call.after);
	else
		tick_emit_link(batch, call.after);
}

static void emit_step(struct copy *copy, const struct step *step, struct site call)
{
	struct batch *batch = copy->batch;
	const struct guest_insn *insn = &step->insn;
	const bool is_last = step == &copy->plan->steps[copy->plan->step_count - 1];

	for (unsigned i = 0; i < copy->jump_count; i++)
		if (copy->jumps[i].pc == insn->pc)
			emit_land(batch->out, copy->jumps[i].code);
	if (insn->class < CLASS_JUMP) {
		straight_emit(batch, insn);
		branch_note_registers(batch, insn);
		if (step[1].insn.pc == insn_next(insn))
			return;
	}
	branch_emit_r11_if_written(batch);
	if (insn->class == CLASS_RETURN)
		emit_return(copy, call, is_last);
	else if (is_jump(insn))
		emit_both_ways(copy, step);
	else
		emit_way(copy, ALWAYS, insn_next(insn));
}

/* The builder takes a call of anything but a function's start in other ways. */
static bool is_whole_function(struct batch *batch, uint64_t pc)
{
	const struct code_range function = batch_function_at(batch, pc);

	return function.role == CODE_FUNCTION && function.start == pc;
}

static bool make_plan(struct batch *batch, struct plan *plan, uint64_t callee)
{
	struct map *refused = &batch->out->not_inlined;

	if (map_get(refused, callee))
		return false;
	if ((!batch->logs_calls || is_whole_function(batch, callee)) &&
	    explore(batch, plan, callee) && prune(plan))
		return true;
	map_set(refused, callee, true);
	return false;
}

enum call_outcome inlining_emit(struct batch *batch, struct site call, uint8_t ticks)
{
	struct plan plan;

	if (!translation_has(TRANSLATION_INLINING) || batch->may_pause || batch->logs_branches ||
	    !make_plan(batch, &plan, call.target) ||
	    (ticks && !call.is_bound && !are_flags_dead(batch, &plan, call.after)))
		return CALL_NOT_EMITTED;

	struct copy copy = { .batch = batch, .plan = &plan };

	if (ticks)
		tick_emit_within_call(batch, call.target, ticks);
	for (unsigned i = 0; i < plan.step_count; i++)
		emit_step(&copy, &plan.steps[i], call);
	return copy.has_exit ? CALL_RETURNS_BY_TABLE : CALL_RETURNS_IN_LINE;
}

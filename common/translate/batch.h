/* The state of one call to translate, shared by the files that emit its parts.
 *
 * A batch is made of runs. A run follows the program's instructions in order, through conditional
 * jumps and calls, until control cannot go on or joins code that is translated already. */
#pragma once

#include "common/translate/manner.h"
#include "common/translate/translate.h"
#include "common/translate/visit.h"
#include "common/x86/classify.h"

enum {
	BATCH_REACH = 32 << 10, /* how far from its first instruction a batch goes */
	BATCH_SPAN = 2 * BATCH_REACH,
	READ_AHEAD = 1024,
	LOOP_HEAD_WANTED = 1,
	WORD_BITS = 64,
};

struct reference {
	uint64_t pc;
	uint32_t code;
	enum runtime_entry arrival;
};

/* A visit to the runtime that is seldom made, and so is emitted behind all the runs. */
struct detour {
	uint64_t pc;
	uint32_t jump;	 /* the displacement that leads to it */
	uint32_t resume; /* where it comes back to; 0 for the translation of pc */
	enum runtime_entry entry;
	enum spilled spilled;
};

/* The way from a call to its stub, if that does not lead where it was guessed to. */
struct wrong_guess {
	uint64_t stub;
	uint32_t jump; /* the displacement that leads here */
	bool ticks;    /* the call's tick has yet to be counted */
};

struct batch {
	struct unit *out;
	const struct code_source *source;
	const struct code_hooks *hooks; /* NULL if none applies */
	bool is_step;			/* of translate_step */
	bool logs_calls, logs_values, logs_branches, logs_blocks, sees_accesses, may_pause;
	uint64_t first_pc;
	uint64_t serial;	      /* no other batch has it; never 0 */
	uint32_t lane;		      /* of the next tick, before it is wrapped */
	bool has_written_r11;	      /* since that was last copied to its spill slot */
	VEC(uint64_t) wanted;	      /* targets to translate in this batch, if it has room */
	VEC(struct reference) jumps;  /* displacements to fill in at the end */
	VEC(struct reference) labels; /* to define at the end, when the code is safe to run */
	uint64_t targets[BATCH_SPAN / WORD_BITS]; /* a bit for each that the survey found */
	struct map loop_heads; /* by pc: LOOP_HEAD_WANTED, or the offset of its tick */
	VEC(struct detour) detours;
	VEC(struct wrong_guess) wrong_guesses;
	VEC(struct reference) literals;	 /* addresses, and the instructions that read them */
	uint32_t miss[ENTRY_RETURN + 1]; /* the last jump to the runtime for each way of arriving */
	VEC(uint32_t *) filled;		 /* positions to forget at the end */
	struct code_range function;	 /* the last one looked up, with the bias added */
	uint64_t buffer_start, buffer_end; /* of code that is read from the process */
	uint8_t buffer[READ_AHEAD];
};

/* Below BATCH_SPAN if pc is within the batch's reach. */
static inline uint64_t batch_position(const struct batch *batch, uint64_t pc)
{
	return pc - batch->first_pc + BATCH_REACH;
}

/* source.c: what is known of the program's code. */

enum decode_result batch_decode(struct batch *batch, uint64_t pc, struct guest_insn *insn);

/* What the program may do first with the flags, going on from pc. FLAGS_UNREAD says that it leaves
 * them alone up to a return, or for as far as is looked. */
enum insn_flags_use batch_flags_use(struct batch *batch, uint64_t pc);

static inline bool batch_flags_dead(struct batch *batch, uint64_t pc)
{
	return batch_flags_use(batch, pc) == FLAGS_OVERWRITE;
}

/* Whether what follows a call looks like code that it returns to. */
bool batch_call_returns(struct batch *batch, const struct guest_insn *call);

/* The function, stub or gap that holds pc. Only for the tree flavour. */
struct code_range batch_function_at(struct batch *batch, uint64_t pc);

/* Whether a direct jump between the two has to be logged. */
bool batch_leaves_function(struct batch *batch, uint64_t from, uint64_t to);

/* branches.c: control transfers. Each returns true if the run can go on behind the instruction. */

bool branch_emit(struct batch *batch, const struct guest_insn *insn);

/* At every branch, the spill slot of r11 holds its value. This must follow each instruction that is
 * no branch, so that it can be kept so. */
static inline void branch_note_registers(struct batch *batch, const struct guest_insn *insn)
{
	batch->has_written_r11 |= insn_may_write_r11(&insn->layout);
}

/* Must come before each branch. */
void branch_emit_r11_if_written(struct batch *batch);

/* For a conditional jump. */
static inline enum condition insn_condition(const struct guest_insn *insn)
{
	return insn->layout.opcode & (ALWAYS - 1);
}

/* Logs a call or a jump that enters a function. */
void branch_emit_entry_events(struct batch *batch, enum site_kind kind, uint64_t target,
			      uint64_t after);

/* A direct branch that is taken, with its tick if it has one. */
void branch_emit_edge(struct batch *batch, uint64_t from, uint64_t to);

/* Loads an indirect branch's target into r11; or makes the whole jump. rcx is spilled already. */
void branch_emit_indirect_target(struct unit *out, const struct guest_insn *insn);
void branch_emit_indirect_jump(struct batch *batch, const struct guest_insn *insn);

/* Goes on at `to`, the instruction after `from`, which is translated elsewhere. */
void branch_emit_fall(struct batch *batch, uint64_t from, uint64_t to);

/* The code that an inline lookup leads to. It falls into whatever is emitted next. */
void branch_emit_arrival(struct batch *batch, uint64_t pc, enum runtime_entry arrival);

/* Logs that a block is about to run. */
void branch_emit_block_event(struct unit *out, uint64_t pc, const uint8_t *bytes, size_t size,
			     uint32_t instructions);

/* A plain jump to the translation of pc. */
void branch_emit_link(struct batch *batch, enum condition condition, uint64_t pc);

/* Emits the detours and the literals, which may add jumps. */
void branch_emit_deferred(struct batch *batch);

/* calls.c: with the way back, unless that exists or the call looks as if it never returns. */
bool call_emit(struct batch *batch, const struct guest_insn *insn);

/* Comes before an indirect jump, and may take the place of that on its likely way. */
void call_emit_guessed_jump(struct batch *batch, const struct guest_insn *jump);

/* Emits the wrong guesses, which may add jumps and detours. */
void call_emit_deferred(struct batch *batch);

enum call_outcome {
	CALL_NOT_EMITTED,
	CALL_RETURNS_BY_TABLE, /* at least on some ways */
	CALL_RETURNS_IN_LINE,  /* to whatever is emitted next, which must have a label */
};

/* inlining.c: comes behind the push and the event of a call, and emits all the rest or nothing.
 * `ticks` are to be counted on arriving at the callee. */
enum call_outcome inlining_emit(struct batch *batch, struct site call, uint8_t ticks);

/* ticks.c. Only a recording may count two ticks at once, since a replay must stop at either. */

/* The slot of a lane. Branches that are near each other get different ones. */
uint32_t tick_next_lane(struct batch *batch);

/* Counts a tick and keeps the flags. rcx is spilled, and is left at 0 if the lane has run out. */
void tick_emit_count_in_rcx(struct unit *out, uint32_t lane);

/* A jump to the runtime, for a lane that has run out on arriving at pc. */
void tick_emit_detour(struct batch *batch, enum condition condition, uint64_t pc,
		      enum spilled spilled);

/* These change the flags, and go on with what is emitted next. After the second, that may count on
 * the call's event being the last, and on its return address being as it was pushed. */
void tick_emit_in_line(struct batch *batch, uint64_t pc);
void tick_emit_within_call(struct batch *batch, uint64_t pc, uint8_t count);

/* Comes before a run that nothing falls into. If backward jumps lead there, emits their tick. */
void tick_emit_loop_head(struct batch *batch, uint64_t pc);

/* For a jump backward. Returns false if the target has no tick of its own. */
bool tick_emit_jump_to_loop_head(struct batch *batch, enum condition condition, uint64_t pc);

/* A tick, and a jump to the translation of the target. The second may change the flags. */
void tick_emit_link(struct batch *batch, uint64_t target);
void tick_emit_link_with_flags(struct batch *batch, uint64_t target, uint8_t count);

/* survey.c: fills `wanted` with the addresses that direct jumps reach nearby. A file's runs can
 * then be emitted in the compiler's order, which keeps every fall from one block into the next. */
void survey_batch(struct batch *batch);

/* Whether a jump is known to lead to pc, or that is out of the batch's reach. */
bool survey_is_target(const struct batch *batch, uint64_t pc);

/* straight.c: every other instruction. */

bool straight_emit(struct batch *batch, const struct guest_insn *insn);

/* Stores the address of the instruction's operand in a slot. */
void straight_emit_operand_note(struct unit *out, const struct guest_insn *insn, uint32_t slot);

/* far.c: operands relative to rip. */

void far_emit(struct unit *out, const struct guest_insn *insn);

/* In a file's run: if `insn` and some that follow it are better off sharing a register, emits them,
 * leaves the last in `insn`, and returns true. */
bool far_emit_group(struct batch *batch, struct guest_insn *insn);

/* accesses.c: for FLAVOUR_STORES, FLAVOUR_LOADS and FLAVOUR_FLOW. */
void accesses_emit(struct unit *out, const struct guest_insn *insn);

/* pauses.c: for FLAVOUR_PAUSES. */

void pause_emit_check(struct batch *batch, const struct guest_insn *insn);

/* At the start of a detour of ENTRY_PAUSE: tells the runtime about the instruction. */
void pause_emit_detail(struct batch *batch, const struct detour *detour);

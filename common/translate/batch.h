/* The state of one call to translate, shared by the files that emit its parts.
 *
 * A batch is made of runs. A run follows the program's instructions in order, through conditional
 * jumps and calls, until control cannot go on or joins code that is translated already. */
#pragma once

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

struct batch {
	struct unit *out;
	const struct code_source *source;
	const struct code_hooks *hooks; /* NULL if none applies */
	bool is_step;			/* of translate_step */
	bool logs_calls, logs_values, logs_branches, logs_blocks, sees_accesses, may_pause;
	uint64_t first_pc;
	uint32_t lane;		      /* of the next tick, before it is wrapped */
	bool has_written_r11;	      /* since that was last copied to its spill slot */
	VEC(uint64_t) wanted;	      /* targets to translate in this batch, if it has room */
	VEC(struct reference) jumps;  /* displacements to fill in at the end */
	VEC(struct reference) labels; /* to define at the end, when the code is safe to run */
	uint64_t targets[BATCH_SPAN / WORD_BITS]; /* a bit for each that the survey found */
	struct map loop_heads; /* by pc: LOOP_HEAD_WANTED, or the offset of its tick */
	VEC(struct detour) detours;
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

/* Whether the program, going on from pc, is sure to overwrite the flags before it reads one. */
bool batch_flags_dead(struct batch *batch, uint64_t pc);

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

/* ticks.c */

/* The slot of a lane. Branches that are near each other get different ones. */
uint32_t tick_next_lane(struct batch *batch);

/* Counts a tick and keeps the flags. rcx is spilled, and is left at 0 if the lane has run out. */
void tick_emit_count_in_rcx(struct unit *out, uint32_t lane);

/* A jump to the runtime, for a lane that has run out on arriving at pc. */
void tick_emit_detour(struct batch *batch, enum condition condition, uint64_t pc,
		      enum spilled spilled);

/* Comes before a run that nothing falls into. If backward jumps lead there, emits their tick. */
void tick_emit_loop_head(struct batch *batch, uint64_t pc);

/* For a jump backward. Returns false if the target has no tick of its own. */
bool tick_emit_jump_to_loop_head(struct batch *batch, enum condition condition, uint64_t pc);

/* A tick, and a jump to the translation of the target. The second may change the flags. */
void tick_emit_link(struct batch *batch, uint64_t target);
void tick_emit_link_with_flags(struct batch *batch, uint64_t target);

/* bindings.c: in a file's unit, the function of its own that a slot of its GOT will hold unless
 * another file takes that name over; or 0. */
uint64_t binding_guess(struct batch *batch, uint64_t slot);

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

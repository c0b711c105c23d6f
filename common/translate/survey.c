/* Finds where a batch's runs will start, before any is emitted. */
#include "common/translate/batch.h"

enum {
	SURVEY_SIZE = 6 << 10, /* of the program's bytes */
	WORD_BITS = 64,
};

struct survey {
	struct batch *batch;
	uint64_t seen[2 * BATCH_REACH / WORD_BITS]; /* a bit for each instruction */
	uint64_t size;
};

/* Notes the instruction, and returns true, if it is in reach and not met before. */
static bool is_new(struct survey *survey, uint64_t pc)
{
	const uint64_t position = pc - survey->batch->first_pc + BATCH_REACH;
	const uint64_t bit = 1UL << position % WORD_BITS;

	if (position >= 2UL * BATCH_REACH || survey->seen[position / WORD_BITS] & bit)
		return false;
	survey->seen[position / WORD_BITS] |= bit;
	return !unit_label(survey->batch->out, pc, ENTRY_DIRECT);
}

/* Returns true if control can go on behind the instruction. */
static bool survey_insn(struct batch *batch, const struct guest_insn *insn)
{
	switch (insn->class) {
	case CLASS_JUMP:
	case CLASS_JUMP_IF:
		if (!batch_leaves_function(batch, insn->pc, insn_branch_target(insn)))
			vec_push(&batch->wanted, insn_branch_target(insn));
		return insn->class == CLASS_JUMP_IF;
	case CLASS_CALL:
	case CLASS_CALL_INDIRECT:
		return batch_call_returns(batch, insn);
	default:
		return insn->class == CLASS_LOOP ||
		       (insn->class < CLASS_JUMP && insn->class != CLASS_TRAP);
	}
}

static void survey_run(struct survey *survey, uint64_t pc)
{
	struct batch *batch = survey->batch;
	struct guest_insn insn;

	while (survey->size < SURVEY_SIZE && is_new(survey, pc) &&
	       batch_decode(batch, pc, &insn) == DECODE_OK) {
		survey->size += insn.layout.length;
		pc = insn_next(&insn);
		if (!survey_insn(batch, &insn) || batch_leaves_function(batch, insn.pc, pc))
			return;
	}
}

void survey_batch(struct batch *batch)
{
	struct survey survey = { .batch = batch };

	survey_run(&survey, batch->first_pc);
	for (size_t i = 0; i < batch->wanted.count; i++)
		survey_run(&survey, batch->wanted.items[i]);
}

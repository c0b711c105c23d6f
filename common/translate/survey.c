/* Finds where a batch's runs will start, before any is emitted. */
#include "common/translate/batch.h"

enum {
	SURVEY_SIZE = 6 << 10, /* of the program's bytes */
};

struct survey {
	struct batch *batch;
	uint64_t seen[BATCH_SPAN / WORD_BITS]; /* a bit for each instruction */
	uint64_t size;
};

/* In a set of the addresses within the batch's reach. All others count as members. */
static bool is_among(const struct batch *batch, const uint64_t *set, uint64_t pc)
{
	const uint64_t position = batch_position(batch, pc);

	return position >= BATCH_SPAN || set[position / WORD_BITS] >> position % WORD_BITS & 1;
}

/* Returns false if it was there already. */
static bool add(const struct batch *batch, uint64_t *set, uint64_t pc)
{
	const uint64_t position = batch_position(batch, pc);

	if (is_among(batch, set, pc))
		return false;
	set[position / WORD_BITS] |= 1UL << position % WORD_BITS;
	return true;
}

bool survey_is_target(const struct batch *batch, uint64_t pc)
{
	return is_among(batch, batch->targets, pc);
}

static bool is_new(struct survey *survey, uint64_t pc)
{
	return add(survey->batch, survey->seen, pc) &&
	       !unit_label(survey->batch->out, pc, ENTRY_DIRECT);
}

static void survey_jump(struct batch *batch, const struct guest_insn *insn)
{
	const uint64_t target = insn_branch_target(insn);

	if (batch_leaves_function(batch, insn->pc, target))
		return;
	if (add(batch, batch->targets, target))
		vec_push(&batch->wanted, target);
	if (insn->class == CLASS_JUMP_IF && target <= insn->pc && !batch->logs_branches)
		map_set(&batch->loop_heads, target, LOOP_HEAD_WANTED);
}

/* Returns true if control can go on behind the instruction. */
static bool survey_insn(struct batch *batch, const struct guest_insn *insn)
{
	switch (insn->class) {
	case CLASS_JUMP:
	case CLASS_JUMP_IF:
		survey_jump(batch, insn);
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

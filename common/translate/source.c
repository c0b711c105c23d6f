/* What a batch knows of the program's code: its bytes, its use of the flags, its functions. */
#include "common/tracee/tracee.h"
#include "common/translate/batch.h"
#include "common/translate/bindings.h"

enum {
	FLAGS_LOOKAHEAD = 16, /* instructions */
	RUN_AHEAD = 256,      /* bytes that stay in the buffer once a run has started */
	RECENT_INSTRUCTIONS = 2048,
};

static const uint8_t *read_code(struct batch *batch, uint64_t pc, size_t *available)
{
	const struct code_source *source = batch->source;

	if (source->bytes) {
		*available = source->end - pc;
		return source->bytes + (pc - source->start);
	}
	if (pc < batch->buffer_start || MIN(pc + RUN_AHEAD, source->end) > batch->buffer_end) {
		batch->buffer_start = pc;
		batch->buffer_end = pc + tracee_peek(source->tracee, GUEST(pc), batch->buffer,
						     MIN(source->end - pc, sizeof batch->buffer));
	}
	*available = batch->buffer_end - pc;
	return batch->buffer + (pc - batch->buffer_start);
}

static enum decode_result decode(struct batch *batch, uint64_t pc, struct guest_insn *insn)
{
	size_t available;

	insn->pc = pc;
	insn->bytes = read_code(batch, pc, &available);

	enum decode_result result = insn_decode(insn->bytes, available, &insn->layout);

	if (result == DECODE_OK) {
		insn_classify(insn);
	} else if (result == DECODE_INVALID) {
		insn->layout = (struct insn){ .length = (uint8_t)MIN(available, INSN_MAX_LENGTH) };
		insn->class = CLASS_INVALID;
	}
	return result;
}

/* A batch looks at most of a file's instructions several times. */
enum decode_result batch_decode(struct batch *batch, uint64_t pc, struct guest_insn *insn)
{
	static _Thread_local struct {
		struct guest_insn insn;
		uint64_t batch;
	} recent[RECENT_INSTRUCTIONS];
	const size_t at = pc / 2 % RECENT_INSTRUCTIONS;

	if (pc < batch->source->start || pc >= batch->source->end)
		return DECODE_TRUNCATED;
	if (recent[at].batch == batch->serial && recent[at].insn.pc == pc) {
		*insn = recent[at].insn;
		return DECODE_OK;
	}

	const enum decode_result result = decode(batch, pc, insn);

	if (result == DECODE_OK && batch->source->bytes) {
		recent[at].insn = *insn;
		recent[at].batch = batch->serial;
	}
	return result;
}

enum insn_flags_use batch_flags_use(struct batch *batch, uint64_t pc)
{
	struct guest_insn insn;

	/* Code that can change may start to read them at any time. */
	if (!batch->out->of_file)
		return FLAGS_READ;
	for (unsigned i = 0; i < FLAGS_LOOKAHEAD && batch_decode(batch, pc, &insn) == DECODE_OK;
	     i++) {
		if (insn.layout.flags_use != FLAGS_UNREAD)
			return insn.layout.flags_use;
		if (insn.class == CLASS_JUMP || insn.class == CLASS_CALL)
			pc = insn_branch_target(&insn);
		else if (insn.class == CLASS_PLAIN || insn.class == CLASS_PADDING)
			pc = insn_next(&insn);
		else
			pc = bindings_guess(batch->out, &insn);
		if (!pc)
			return insn.class == CLASS_RETURN ? FLAGS_UNREAD : FLAGS_READ;
	}
	return FLAGS_UNREAD;
}

struct code_range batch_function_at(struct batch *batch, uint64_t pc)
{
	const struct code_source *source = batch->source;
	struct code_range *range = &batch->function;

	if (!source->origin)
		return (struct code_range){ source->start, source->end, 0, CODE_UNKNOWN };
	if (pc < range->start || pc >= range->end) {
		*range = module_code_at(source->origin->module, pc - source->bias);
		range->start += source->bias;
		range->end += MIN(source->bias, UINT64_MAX - range->end);
		range->owner += source->bias;
	}
	return *range;
}

bool batch_leaves_function(struct batch *batch, uint64_t from, uint64_t to)
{
	if (!batch->logs_calls)
		return false;
	if (to < batch->source->start || to > batch->source->end)
		return true;
	return batch_function_at(batch, to).owner != batch_function_at(batch, from).owner;
}

bool batch_call_returns(struct batch *batch, const struct guest_insn *call)
{
	const uint64_t after = insn_next(call);
	struct guest_insn next;

	return batch_decode(batch, after, &next) == DECODE_OK && next.class != CLASS_TRAP &&
	       !(next.class == CLASS_PADDING && after % 16 && next.layout.length > 1) &&
	       !batch_leaves_function(batch, call->pc, after);
}

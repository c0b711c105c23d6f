/* Chooses the runs of a batch, and links them to each other and to earlier translations. */
#include "common/base/diag.h"
#include "common/translate/batch.h"

#include <string.h>

enum {
	FILE_BATCH_SIZE = 24 << 10, /* of emitted code, after which no more is started */
	CHANGEABLE_BATCH_SIZE = 4 << 10,
	BLOCK_SIZE = 96, /* of the program's bytes, in a run of code that can change */
	RUN_MARGIN = 16 << 10,
	CACHE_LINE = 64,
	EXIT_STUB_SIZE = 32,
	DETOUR_SIZE = 64 + EXIT_STUB_SIZE,
};

uint32_t code_spots_serial(void)
{
	static uint32_t last;

	return ++last;
}

/* Where each instruction of this batch went, by its distance from the first. */
static _Thread_local uint32_t translated_at[BATCH_SPAN];

static uint32_t *local_slot(const struct batch *batch, uint64_t pc)
{
	uint64_t position = batch_position(batch, pc);

	return position < COUNT_OF(translated_at) ? &translated_at[position] : NULL;
}

static void note_position(struct batch *batch, uint64_t pc)
{
	uint32_t *slot = local_slot(batch, pc);

	*slot = batch->out->size;
	vec_push(&batch->filled, slot);
}

static uint32_t known_code(const struct batch *batch, uint64_t pc)
{
	const uint32_t *local = local_slot(batch, pc);

	return local && *local ? *local : unit_label(batch->out, pc, ENTRY_DIRECT);
}

static uint32_t deferred_size(const struct batch *batch)
{
	return (uint32_t)(batch->jumps.count * EXIT_STUB_SIZE +
			  (batch->detours.count + 2 * batch->wrong_guesses.count) * DETOUR_SIZE +
			  batch->literals.count * sizeof(uint64_t));
}

static bool has_room(const struct batch *batch, uint32_t first_code)
{
	const struct unit *out = batch->out;

	return out->size - first_code < (out->of_file ? FILE_BATCH_SIZE : CHANGEABLE_BATCH_SIZE) &&
	       unit_has_room(out, RUN_MARGIN + deferred_size(batch));
}

static void add_label(struct batch *batch, uint64_t pc)
{
	vec_push(&batch->labels, (struct reference){ pc, batch->out->size, ENTRY_DIRECT });
}

/* Returns true if control can go on behind the instruction. */
static bool emit_insn(struct batch *batch, const struct guest_insn *insn)
{
	const struct code_source *source = batch->source;

	if (batch->may_pause)
		pause_emit_check(batch, insn);
	if (source->spots &&
	    source->spots->has(source->spots->context, source->origin, insn->pc - source->bias))
		emit_visit(batch->out, ENTRY_SPOT, insn->pc);
	if (batch->hooks)
		batch->hooks->before(batch->out, batch->source, insn);
	if (batch->sees_accesses)
		accesses_emit(batch->out, insn);
	if (insn->class >= CLASS_JUMP)
		return branch_emit(batch, insn);

	bool goes_on = straight_emit(batch, insn);

	branch_note_registers(batch, insn);
	if (batch->hooks)
		batch->hooks->after(batch->out, batch->source, insn);
	return goes_on;
}

static bool is_call(const struct guest_insn *insn)
{
	return insn->class == CLASS_CALL || insn->class == CLASS_CALL_INDIRECT;
}

/* A file's code never changes, so a jump may enter a run at almost any instruction. */
static void emit_file_run(struct batch *batch, struct guest_insn *insn, uint32_t first_code)
{
	uint32_t stub;

	add_label(batch, insn->pc);
	for (;;) {
		note_position(batch, insn->pc);
		if (!far_emit_group(batch, insn) && !emit_insn(batch, insn))
			return;

		const uint64_t pc = insn->pc, next = insn_next(insn);
		const bool called = is_call(insn);

		if (!local_slot(batch, next) || known_code(batch, next) ||
		    !has_room(batch, first_code) || batch_leaves_function(batch, pc, next) ||
		    batch_decode(batch, next, insn) == DECODE_TRUNCATED) {
			branch_emit_fall(batch, pc, next);
			return;
		}
		if (called || unit_awaits(batch->out, next, &stub))
			add_label(batch, next);
	}
}

/* Copies out the bytes of the block at pc. A store ends it, since that may rewrite what follows. */
static size_t read_block(struct batch *batch, uint64_t pc, uint8_t *bytes, uint32_t *instructions)
{
	struct guest_insn insn;
	size_t size = 0;

	while (size < BLOCK_SIZE && batch_decode(batch, pc + size, &insn) != DECODE_TRUNCATED) {
		memcpy(bytes + size, insn.bytes, insn.layout.length);
		size += insn.layout.length;
		++*instructions;
		if (batch->logs_blocks && (insn.class == CLASS_JUMP_IF ||
					   batch_leaves_function(batch, insn.pc, pc + size)))
			break;
		if (insn.class != CLASS_PLAIN && insn.class != CLASS_PADDING &&
		    insn.class != CLASS_JUMP_IF)
			break;
		if (batch->source->checked && insn.class == CLASS_PLAIN && insn_may_store(&insn))
			break;
	}
	return size;
}

/*   spill rcx and r11; save the flags
 *   mov r11, pc
 *   cmp dword [r11 + n], bytes     for each four, aligned, since the program may check that
 *   jne stale
 *   restore them all
 * Fills `to_stale` with the jumps to land, and returns their number. */
static size_t emit_check(struct unit *out, uint64_t pc, const uint8_t *bytes, size_t size,
			 uint32_t *to_stale)
{
	size_t count = 0;

	emit_store(out, SLOT(spill_rcx), GPR_RCX);
	emit_store(out, SLOT(spill_r11), GPR_R11);
	emit_save_flags(out);
	emit_load_address(out, GPR_R11, pc);
	for (size_t at = 0, step; at < size; at += step) {
		step = (pc + at) % sizeof(uint32_t) || size - at < sizeof(uint32_t)
			       ? 1
			       : sizeof(uint32_t);
		emit_compare_bytes(out, (int32_t)at, bytes + at, step);
		to_stale[count++] = emit_jump(out, IF_NOT_ZERO);
	}
	emit_restore_flags(out);
	emit_load(out, GPR_RCX, SLOT(spill_rcx));
	emit_load(out, GPR_R11, SLOT(spill_r11));
	return count;
}

static void emit_block_body(struct batch *batch, uint64_t pc, uint64_t end)
{
	struct guest_insn insn;

	while (batch_decode(batch, pc, &insn) != DECODE_TRUNCATED) {
		uint64_t next = insn_next(&insn);

		if (!emit_insn(batch, &insn))
			return;
		if (next >= end || batch_leaves_function(batch, pc, next)) {
			vec_push(&batch->wanted, next);
			branch_emit_fall(batch, pc, next);
			return;
		}
		pc = next;
	}
	emit_exit(batch->out, ENTRY_STALE, pc);
}

/* Other code, and all code whose blocks are counted, is cut into blocks that are entered only at
 * the top. A block keeps its first label for good: when it changes, that label is diverted to the
 * new translation. */
static void emit_block(struct batch *batch, uint64_t pc)
{
	struct unit *out = batch->out;
	uint8_t bytes[BLOCK_SIZE + INSN_MAX_LENGTH];
	uint32_t to_stale[sizeof bytes], label = unit_label(out, pc, ENTRY_DIRECT);
	uint32_t instructions = 0;
	size_t size = read_block(batch, pc, bytes, &instructions), checks = 0;

	if (label) {
		emit_divert(out, label, out->size);
	} else {
		label = out->size;
		note_position(batch, pc);
		add_label(batch, pc);
		emit_diversion_point(out);
	}
	if (!out->of_file)
		vec_push(&out->blocks, (struct block){ pc, pc + size, label });
	if (batch->source->checked)
		checks = emit_check(out, pc, bytes, size, to_stale);
	if (batch->logs_blocks)
		branch_emit_block_event(out, pc, bytes, size, instructions);
	emit_block_body(batch, pc, pc + size);
	if (!checks)
		return;
	while (checks)
		emit_land(out, to_stale[--checks]);
	emit_restore_flags(out);
	emit_enter_runtime(out, ENTRY_STALE);
}

static void emit_run(struct batch *batch, uint64_t pc, uint32_t first_code)
{
	struct guest_insn insn;

	if (batch_decode(batch, pc, &insn) == DECODE_TRUNCATED)
		return;
	if (batch->out->of_file && !batch->logs_blocks)
		emit_file_run(batch, &insn, first_code);
	else
		emit_block(batch, pc);
}

/* The lowest comes first, which keeps the compiler's order. */
static uint64_t take_wanted(struct batch *batch)
{
	uint64_t *lowest = batch->wanted.items;

	vec_each(pc, &batch->wanted)
		if (*pc < *lowest)
			lowest = pc;

	uint64_t pc = *lowest;

	*lowest = batch->wanted.items[--batch->wanted.count];
	return pc;
}

static void await_other_jumps(struct batch *batch)
{
	struct unit *out = batch->out;

	vec_each(jump, &batch->jumps) {
		uint32_t stub;

		if (!unit_awaits(out, jump->pc, &stub)) {
			stub = out->size;
			emit_exit(out, ENTRY_DIRECT, jump->pc);
		}
		unit_await(out, jump->pc, jump->code, stub);
		if (!out->of_file &&
		    (jump->pc < batch->source->start || jump->pc >= batch->source->end))
			vec_push(&out->far_jumps, (struct far_jump){ jump->pc, jump->code });
	}
}

/* Other processes can reach the new code only from here on, when all its jumps lead somewhere. */
static bool finish(struct batch *batch)
{
	bool published = true;

	vec_each(label, &batch->labels) {
		unit_define(batch->out, label->pc, label->arrival, label->code);
		if (label->arrival != ENTRY_DIRECT)
			published &=
				unit_publish(batch->out, label->pc, label->arrival, label->code);
	}
	return published;
}

static void resolve_own_jumps(struct batch *batch)
{
	size_t kept = 0;

	vec_each(jump, &batch->jumps) {
		uint32_t code = known_code(batch, jump->pc);

		if (!code) {
			batch->jumps.items[kept++] = *jump;
			continue;
		}
		unit_patch(batch->out, jump->code, code);
		vec_push(&batch->labels, (struct reference){ jump->pc, code, ENTRY_DIRECT });
	}
	batch->jumps.count = kept;
}

static bool emit_batch(struct batch *batch, enum runtime_entry arrival)
{
	const uint64_t pc = batch->first_pc;
	const uint32_t first_code = batch->out->size;

	if (batch->out->of_file && !batch->logs_blocks)
		survey_batch(batch);

	/* This is mostly a function's start, and a small function then spans the fewest lines. */
	if (batch->out->of_file && arrival == ENTRY_DIRECT)
		batch->out->size = ALIGN_UP(batch->out->size, CACHE_LINE);
	if (arrival == ENTRY_JUMP || arrival == ENTRY_RETURN)
		branch_emit_arrival(batch, pc, arrival);
	if (arrival != ENTRY_STALE && known_code(batch, pc))
		branch_emit_link(batch, ALWAYS, pc);
	else
		emit_run(batch, pc, first_code);
	while (batch->wanted.count && has_room(batch, first_code)) {
		uint64_t next = take_wanted(batch);

		if (!local_slot(batch, next) || known_code(batch, next))
			continue;
		tick_emit_loop_head(batch, next);
		emit_run(batch, next, first_code);
	}
	branch_emit_deferred(batch);
	resolve_own_jumps(batch);
	await_other_jumps(batch);
	return finish(batch);
}

static void batch_init(struct batch *batch, struct unit *unit, const struct code_source *source,
		       uint64_t pc)
{
	static _Thread_local uint64_t batches;
	const enum flavour flavour = unit->mapping.flavour;
	const struct code_hooks *hooks = flavour & FLAVOUR_TREE ? unit->cache->hooks : NULL;

	*batch = (struct batch){
		.out = unit,
		.source = source,
		.hooks = hooks && hooks->apply(source) ? hooks : NULL,
		.logs_calls = flavour & FLAVOUR_TREE,
		.logs_blocks = flavour & (FLAVOUR_BLOCKS | FLAVOUR_FLOW),
		.sees_accesses = flavour & (FLAVOUR_STORES | FLAVOUR_LOADS | FLAVOUR_FLOW),
		.may_pause = flavour & FLAVOUR_PAUSES,
		.logs_values = flavour & FLAVOUR_VALUES,
		.logs_branches = flavour & FLAVOUR_BRANCHES,
		.first_pc = pc,
		.serial = ++batches,
		.lane = (uint32_t)((pc - unit->mapping.base) * HASH_MULTIPLIER >> 32)
	};
}

static void batch_deinit(struct batch *batch)
{
	ENSURE(batch->out->size <= batch->out->placement.code_capacity);
	vec_each(position, &batch->filled)
		**position = 0;
	vec_free(&batch->filled);
	vec_free(&batch->wanted);
	vec_free(&batch->jumps);
	vec_free(&batch->labels);
	map_deinit(&batch->loop_heads);
	vec_free(&batch->detours);
	vec_free(&batch->wrong_guesses);
	vec_free(&batch->literals);
}

enum translate_result translate(struct unit *unit, const struct code_source *source, uint64_t pc,
				enum runtime_entry arrival, uint32_t *code)
{
	enum runtime_entry label = arrival == ENTRY_STALE ? ENTRY_DIRECT : arrival;
	bool fits = true;

	if (unit->of_file && !unit_is_published(unit, pc, label))
		vec_push(&unit->asked, index_key(pc - unit->mapping.base, label));
	if (arrival == ENTRY_STALE || !unit_label(unit, pc, label)) {
		struct batch batch;
		struct guest_insn first;

		batch_init(&batch, unit, source, pc);
		if (batch_decode(&batch, pc, &first) == DECODE_TRUNCATED)
			return TRANSLATE_TRUNCATED;
		unit_prepare(unit);
		fits = emit_batch(&batch, arrival);
		batch_deinit(&batch);
	}
	*code = unit_label(unit, pc, label);
	ENSURE(*code);
	return fits && unit_publish(unit, pc, label, *code) ? TRANSLATED : TRANSLATE_CACHE_FULL;
}

/* Of the instructions from pc on that begin below the limit. */
static size_t size_below(struct batch *batch, uint64_t pc, uint64_t limit)
{
	struct guest_insn insn;
	size_t size = 0;

	while (pc + size < limit && batch_decode(batch, pc + size, &insn) != DECODE_TRUNCATED)
		size += insn.layout.length;
	return size;
}

enum translate_result translate_step(struct unit *unit, const struct code_source *source,
				     uint64_t pc, uint64_t limit, uint32_t *code)
{
	uint8_t bytes[BLOCK_SIZE + INSN_MAX_LENGTH];
	uint32_t instructions = 0;
	struct batch batch;

	batch_init(&batch, unit, source, pc);
	batch.is_step = true;
	const size_t size = read_block(&batch, pc, bytes, &instructions);

	if (!size)
		return TRANSLATE_TRUNCATED;
	*code = unit->size;
	if (unit->mapping.flavour & FLAVOUR_FLOW)
		branch_emit_block_event(unit, pc, bytes,
					size_below(&batch, pc, MIN(pc + size, limit)),
					instructions);
	emit_block_body(&batch, pc, MIN(pc + size, limit));
	branch_emit_deferred(&batch);
	vec_each(jump, &batch.jumps) {
		emit_land(unit, jump->code);
		emit_exit(unit, ENTRY_STEPPED, jump->pc);
	}
	batch_deinit(&batch);
	return TRANSLATED;
}

bool translate_invalidate(struct unit *unit, uint64_t start, uint64_t end)
{
	size_t kept = 0;

	vec_each(block, &unit->blocks) {
		if (block->end <= start || block->start >= end) {
			unit->blocks.items[kept++] = *block;
			continue;
		}
		if (!unit_has_room(unit, EXIT_STUB_SIZE))
			return false;
		emit_divert(unit, block->code, unit->size);
		emit_exit(unit, ENTRY_STALE, block->start);
	}
	unit->blocks.count = kept;
	return true;
}

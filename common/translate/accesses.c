/* Emits, before an instruction, what checks or logs the memory that it is about to use. */
#include "common/translate/batch.h"
#include "common/translate/visit.h"
#include "common/x86/effects.h"

static void emit_restore_both(struct unit *out)
{
	emit_load(out, GPR_RCX, SLOT(spill_rcx));
	emit_load(out, GPR_R11, SLOT(spill_r11));
}

/* Into r11. It may overwrite rcx, and both must still have the program's values. */
static void emit_address(struct unit *out, const struct access *access)
{
	if (access->is_static)
		emit_load_address(out, GPR_R11, (uint64_t)access->displacement);
	else
		emit_load_sum(out, GPR_R11, access->base, access->index, access->scale,
			      (int32_t)access->displacement);
	if (!access->is_thread_local)
		return;
	emit_load(out, GPR_RCX, SLOT(replay.fs_base));
	emit_load_sum(out, GPR_R11, GPR_R11, GPR_RCX, 1, 0);
}

/*   spill rcx and r11
 *   lea r11, [operand]
 *   movzx ecx, byte [filter + r11w]     unless it is too large for either filter
 *   jrcxz clear
 *   give the runtime the address and the size
 *   visit it, which restores them
 * clear:
 *   restore them */
static void emit_check(struct unit *out, uint64_t pc, const struct access *access, uint32_t flags)
{
	const bool is_filtered = access->size <= WATCH_LARGE && !(flags & ACCESS_REPEATS);
	uint32_t clear = 0;

	emit_spill_both(out);
	if (is_filtered) {
		emit_address(out, access);
		emit_filter_r11(out, WATCH_AT + (access->size <= WATCH_SMALL
							 ? offsetof(struct watch, small)
							 : offsetof(struct watch, large)));
		clear = emit_jump_short(out, IF_RCX_ZERO);
		emit_restore_both(out);
	}
	emit_address(out, access);
	emit_store(out, SLOT(input_address), GPR_R11);
	emit_store_constant32(out, SLOT(replay.hook_detail),
			      flags << ACCESS_FLAGS_SHIFT | access->size);
	emit_load_address(out, GPR_R11, pc);

	const uint32_t next = emit_open_visit(out, ENTRY_ACCESS, pc, SPILLED_BOTH);

	if (is_filtered) {
		emit_land_short(out, clear);
		emit_restore_both(out);
	}
	emit_land(out, next);
}

static void emit_checks(struct unit *out, uint64_t pc, const struct effects *effects)
{
	for (const struct access *access = effects->accesses;
	     access < effects->accesses + effects->access_count; access++) {
		const uint32_t flags =
			(access->reads && out->mapping.flavour & FLAVOUR_LOADS ? ACCESS_READS : 0) |
			(access->writes && out->mapping.flavour & FLAVOUR_STORES ? ACCESS_WRITES
										 : 0);

		if (flags)
			emit_check(out, pc, access,
				   flags | (effects->extra == EXTRA_COUNT ? ACCESS_REPEATS : 0));
	}
}

/* A word for the address of each operand that is not static, and then one for the extra. */
static void emit_words(struct unit *out, const struct effects *effects)
{
	for (const struct access *access = effects->accesses;
	     access < effects->accesses + effects->access_count; access++) {
		if (access->is_static)
			continue;
		emit_spill_both(out);
		emit_address(out, access);
		emit_log_r11(out);
		emit_restore_both(out);
	}
	if (effects->extra == EXTRA_NONE)
		return;
	emit_spill_both(out);
	if (effects->extra == EXTRA_CONDITION)
		emit_set_r11_if(out, effects->extra_number);
	else if (effects->extra == EXTRA_COUNT)
		emit_move(out, GPR_R11, GPR_RCX);
	else
		emit_mask_to_r11(out, effects->extra_number);
	emit_log_r11(out);
	emit_restore_both(out);
}

void accesses_emit(struct unit *out, const struct guest_insn *insn)
{
	struct effects effects;

	effects_decode(insn, &effects);
	if (out->mapping.flavour & FLAVOUR_FLOW)
		emit_words(out, &effects);
	else
		emit_checks(out, insn->pc, &effects);
}

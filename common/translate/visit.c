/* Emits the ways into the runtime. */
#include "common/translate/visit.h"

void emit_spill_both(struct unit *out)
{
	emit_store(out, SLOT(spill_rcx), GPR_RCX);
	emit_store(out, SLOT(spill_r11), GPR_R11);
}

void emit_exit(struct unit *out, enum runtime_entry entry, uint64_t pc)
{
	emit_spill_both(out);
	emit_load_address(out, GPR_R11, pc);
	emit_enter_runtime(out, entry);
}

/*   mov [spill_rcx], rcx
 *   mov [spill_r11], r11
 *   mov r11, pc
 *   lea rcx, [where to go on]  which the caller fills in, at the offset that is returned
 *   jmp runtime */
uint32_t emit_open_visit(struct unit *out, enum runtime_entry entry, uint64_t pc,
			 enum spilled spilled)
{
	if (spilled == SPILLED_NOTHING)
		emit_store(out, SLOT(spill_rcx), GPR_RCX);
	if (spilled != SPILLED_BOTH) {
		emit_store(out, SLOT(spill_r11), GPR_R11);
		emit_load_address(out, GPR_R11, pc);
	}

	uint32_t next = emit_load_code_address(out, GPR_RCX);

	emit_enter_runtime(out, entry);
	return next;
}

void emit_visit(struct unit *out, enum runtime_entry entry, uint64_t pc)
{
	emit_land(out, emit_open_visit(out, entry, pc, SPILLED_NOTHING));
}

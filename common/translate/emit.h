/* Machine code, appended to a unit through named helpers. Opcode bytes live in emit.c alone.
 * The caller has checked that there is room. No helper touches the flags unless it says so. */
#pragma once

#include "common/translate/unit.h"
#include "common/x86/decode.h"

/* A field of `struct control`, as an operand. */
#define SLOT(field) ((uint32_t)offsetof(struct control, field))

/* The low four bits of a conditional jump's opcode. */
enum condition {
	IF_CARRY = 2,
	IF_ZERO = 4,
	IF_NOT_ZERO = 5,
	IF_NOT_POSITIVE = 14,
	IF_POSITIVE = 15,
	ALWAYS = 16,
	IF_RCX_ZERO = 17, /* these two for short jumps only */
	IF_RCX_WAS_NOT_ONE = 18,
};

void emit_bytes(struct unit *out, const void *bytes, size_t size);

/* Notes how to recover from a fault in what is emitted next. */
void emit_mark(struct unit *out, uint64_t pc, unsigned fix);

void emit_store(struct unit *out, uint32_t slot, enum gpr from);
void emit_load(struct unit *out, enum gpr to, uint32_t slot);
void emit_load32(struct unit *out, enum gpr to, uint32_t slot);
void emit_store32(struct unit *out, uint32_t slot, enum gpr from);
void emit_store_constant32(struct unit *out, uint32_t slot, uint32_t value);
void emit_move(struct unit *out, enum gpr to, enum gpr from);
void emit_load_field(struct unit *out, enum gpr to, enum gpr base, int32_t offset);
void emit_load_signed_field(struct unit *out, enum gpr to, enum gpr base, int32_t offset);
void emit_add_constant(struct unit *out, enum gpr reg, int32_t value);
void emit_add_r11_to_rcx(struct unit *out);
void emit_add_eight_rcx_to_r11(struct unit *out);
void emit_push(struct unit *out, enum gpr reg);
void emit_pop(struct unit *out, enum gpr reg);
void emit_pop_flags(struct unit *out);
void emit_decrement_ecx(struct unit *out);
void emit_clear_r11(struct unit *out);
/* Keeps only the low 16 bits of rcx. */
void emit_truncate_rcx(struct unit *out);
void emit_nop(struct unit *out);
void emit_undefined(struct unit *out);

/* Subtracts one, or `count`, from a slot and sets the flags. */
void emit_count_down(struct unit *out, uint32_t slot);
void emit_count_down32(struct unit *out, uint32_t slot, uint8_t count);

/* These set the flags too. */
void emit_compare_r11_with_field(struct unit *out, int32_t offset);
void emit_compare_with_one(struct unit *out, uint32_t slot);

/* These take addresses of the program, and add relocations. */
void emit_load_address(struct unit *out, enum gpr to, uint64_t address);
void emit_store_address32(struct unit *out, uint32_t slot, uint64_t address);
void emit_subtract_address32_from_ecx(struct unit *out, uint64_t address);

/* A short jump. Overwrites rcx. */
void emit_jump_back_unless_r11_is(struct unit *out, uint64_t address, uint32_t target);

/* Pushes an address with one store. Returns 0, or where to give it to emit_literal, which
 * must follow in a place that is never executed. */
uint32_t emit_push_address(struct unit *out, uint64_t address);
void emit_literal(struct unit *out, uint32_t reference, uint64_t address);

/* Forward references: each returns an offset to hand to emit_land or emit_land_short. */
uint32_t emit_jump(struct unit *out, enum condition condition);
uint32_t emit_jump_short(struct unit *out, enum condition condition);
uint32_t emit_loop_short(struct unit *out, const struct insn *insn); /* loop, loopcc or jrcxz */
uint32_t emit_load_code_address(struct unit *out, enum gpr to);
void emit_land(struct unit *out, uint32_t reference);
void emit_land_short(struct unit *out, uint32_t reference);

/* Like emit_jump, but placed so that it can be patched while another process runs it. */
uint32_t emit_patchable_jump(struct unit *out, enum condition condition);

/* Five bytes that do nothing until emit_divert turns them into a jump to `target`. */
void emit_diversion_point(struct unit *out);
void emit_divert(struct unit *out, uint32_t point, uint32_t target);

void emit_jump_back(struct unit *out, enum condition condition, uint32_t target);
void emit_jump_short_back(struct unit *out, enum condition condition, uint32_t target);
void emit_enter_runtime(struct unit *out, enum runtime_entry entry);

/* Jumps through the table's slot for the address in r11. Overwrites rcx. */
void emit_table_jump(struct unit *out, uint64_t table_at);

/* Loads that slot into rcx. */
void emit_table_load(struct unit *out, uint64_t table_at);

/* Logs a call event for a new site. Overwrites rcx. */
void emit_event(struct unit *out, enum site_kind kind, uint64_t target, uint64_t after);

/* Puts a new site in the place of the last event's. r11 must be in its spill slot. */
void emit_event_amendment(struct unit *out, struct site site);

/* Logs a `struct event_position` whose source is in r11. It overwrites that and rcx. */
void emit_position_event(struct unit *out, enum runtime_event kind, uint64_t pc);

/* Logs r11 as a word of FLAVOUR_FLOW. Overwrites rcx. */
void emit_log_r11(struct unit *out);

/* `base` and `index` are registers, or negative for none. */
void emit_load_sum(struct unit *out, enum gpr to, int base, int index, unsigned scale,
		   int32_t offset);

/* Sets r11 to whether a condition code holds, or to one of AVX-512's masks. */
void emit_set_r11_if(struct unit *out, unsigned code);
void emit_mask_to_r11(struct unit *out, unsigned number);

/* Loads ecx from the region's table of bytes, by the low 16 bits of r11. Overwrites r11. */
void emit_filter_r11(struct unit *out, uint64_t table_at);

/* Keeps the arithmetic flags in ax, and rax in rcx. */
void emit_save_flags(struct unit *out);
void emit_restore_flags(struct unit *out);

/* Compares 1 or 4 bytes at r11 + offset with `expected`, and sets the flags. */
void emit_compare_bytes(struct unit *out, int32_t offset, const uint8_t *expected, size_t size);

/* Copies of the program's instructions with another operand. `bytes` is the instruction. */

/* Loads the instruction's ModRM operand, or its address, into a register. If the operand is
 * relative to rip, the register must hold its address already. */
void emit_load_operand(struct unit *out, enum gpr to, const struct insn *insn,
		       const uint8_t *bytes);
void emit_load_operand_address(struct unit *out, enum gpr to, const struct insn *insn,
			       const uint8_t *bytes);

/* The instruction, with [base + offset] in place of its operand relative to rip. Only a legacy
 * encoding that names none of ah to bh can have a base from r8 up. It grows by two bytes at most,
 * and with a short offset not at all. */
void emit_with_base(struct unit *out, const struct insn *insn, const uint8_t *bytes, enum gpr base,
		    int32_t offset);

/* Likewise with an absolute address below 2 GiB. It grows by a byte. */
void emit_with_absolute(struct unit *out, const struct insn *insn, const uint8_t *bytes,
			uint32_t address);

/* The instruction, a plain `mov` between rax and memory, with a 64-bit address. */
void emit_move_with_rax(struct unit *out, const struct insn *insn, uint64_t address);

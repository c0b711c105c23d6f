/* The encodings of the instructions that the translator adds. */
#include "common/translate/emit.h"

#include "common/base/diag.h"
#include "common/translate/manner.h"

#include <string.h>

enum {
	OP_OPERAND_SIZE = 0x66,
	OP_ADDRESS_SIZE = 0x67,
	OP_FS = 0x64,
	OP_GS = 0x65,
	OP_IGNORED_PREFIX = 0x2e,
	OP_LOAD_SIGNED_32 = 0x63,
	OP_STORE = 0x89,
	OP_LOAD = 0x8b,
	OP_LEA = 0x8d,
	OP_MOVE_ABSOLUTE = 0xa0,
	OP_STORE_CONSTANT = 0xc7,
	OP_LOAD_CONSTANT = 0xb8,
	OP_JUMP = 0xe9,
	OP_TWO_BYTE = 0x0f,
	OP_PREFETCH_GROUP = 0x0d,
	MOD_DISP8 = 0x40,
	MOD_DISP32 = 0x80,
	MOD_REGISTER = 0xc0,
	MODRM_REG_MASK = 0x38,
	RM_SIB = 4,
	RM_RIP = 5,
	SIB_BASE_ONLY = 0x24,
	SIB_ABSOLUTE = 0x25,
	VEX_NOT_B = 0x20,
	VEX_NOT_X = 0x40,
	FETCH_BLOCK = 16,
	SHORT_JUMP_SIZE = 2,
	EVENTS_AHEAD = 2048, /* bytes */
};

#define EMIT(out, ...)                                                                             \
	emit_bytes(out, (const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ }))

inline void emit_bytes(struct unit *out, const void *bytes, size_t size)
{
	memcpy(out->code + out->size, bytes, size);
	out->size += (uint32_t)size;
}

static void emit_byte(struct unit *out, unsigned byte)
{
	out->code[out->size++] = (uint8_t)byte;
}

static uint32_t emit_u32(struct unit *out, uint32_t value)
{
	emit_bytes(out, &value, sizeof value);
	return out->size - (uint32_t)sizeof value;
}

static void relocate_next(struct unit *out, enum relocation_kind kind)
{
	bool of_guest = kind != RELOCATE_REGION && kind != RELOCATE_SITE;

	if (out->of_file && !(of_guest && unit_is_low(out)))
		vec_push(&out->relocations, out->size << RELOCATION_KIND_BITS | kind);
}

static void emit_address64(struct unit *out, uint64_t value, enum relocation_kind kind)
{
	relocate_next(out, kind);
	emit_bytes(out, &value, sizeof value);
}

/* `trailing` is the size of the immediate that ends the instruction. */
static void emit_region_displacement(struct unit *out, uint64_t region_offset, unsigned trailing)
{
	uint64_t next = CACHE_AT + out->placement.code_at + out->size + sizeof(uint32_t) + trailing;

	relocate_next(out, RELOCATE_REGION);
	emit_u32(out, (uint32_t)(region_offset - next));
}

static void emit_rex(struct unit *out, unsigned rex, unsigned reg, unsigned rm)
{
	rex |= (reg & 8 ? REX_R : 0) | (rm & 8 ? REX_B : 0);
	if (rex)
		emit_byte(out, REX_PRESENT | rex);
}

static void emit_opcode(struct unit *out, unsigned rex, unsigned opcode, unsigned reg, unsigned mod,
			unsigned rm)
{
	emit_rex(out, rex, reg, rm);
	emit_byte(out, opcode);
	emit_byte(out, mod | (reg & 7) << 3 | (rm & 7));
}

static void emit_on_slot(struct unit *out, unsigned rex, unsigned opcode, unsigned reg,
			 uint32_t slot, unsigned trailing)
{
	emit_opcode(out, rex, opcode, reg, 0, RM_RIP);
	emit_region_displacement(out, CONTROL_AT + slot, trailing);
}

static void emit_field(struct unit *out, unsigned reg, enum gpr base, int32_t offset)
{
	bool is_short = offset == (int8_t)offset;

	emit_byte(out, (is_short ? MOD_DISP8 : MOD_DISP32) | (reg & 7) << 3 | (base & 7));
	if ((base & 7) == RM_SIB)
		emit_byte(out, SIB_BASE_ONLY);
	emit_bytes(out, &offset, is_short ? 1 : sizeof offset);
}

static void emit_on_field(struct unit *out, unsigned rex, unsigned opcode, unsigned reg,
			  enum gpr base, int32_t offset)
{
	emit_rex(out, rex, reg, base);
	emit_byte(out, opcode);
	emit_field(out, reg, base, offset);
}

static bool fits_constant(const struct unit *out, uint64_t address)
{
	return address <= INT32_MAX && (unit_is_low(out) || !out->of_file);
}

void emit_mark(struct unit *out, uint64_t pc, unsigned fix)
{
	uint64_t guest = pc - out->mapping.base;

	if (fix == FIX_COPIED && out->marks.count) {
		const struct mark *last = vec_last(&out->marks);

		if (last->fix == fix && guest - last->guest == out->size - last->code)
			return;
	}
	vec_push(&out->marks, (struct mark){ out->size, guest & 0xffffffffffffff, (uint8_t)fix });
}

void emit_store(struct unit *out, uint32_t slot, enum gpr from)
{
	emit_on_slot(out, REX_W, OP_STORE, from, slot, 0);
}

void emit_load(struct unit *out, enum gpr to, uint32_t slot)
{
	emit_on_slot(out, REX_W, OP_LOAD, to, slot, 0);
}

void emit_load32(struct unit *out, enum gpr to, uint32_t slot)
{
	emit_on_slot(out, 0, OP_LOAD, to, slot, 0);
}

void emit_store32(struct unit *out, uint32_t slot, enum gpr from)
{
	emit_on_slot(out, 0, OP_STORE, from, slot, 0);
}

void emit_store_constant32(struct unit *out, uint32_t slot, uint32_t value)
{
	emit_on_slot(out, 0, OP_STORE_CONSTANT, 0, slot, sizeof value);
	emit_u32(out, value);
}

void emit_move(struct unit *out, enum gpr to, enum gpr from)
{
	emit_opcode(out, REX_W, OP_LOAD, to, MOD_REGISTER, from);
}

void emit_load_field(struct unit *out, enum gpr to, enum gpr base, int32_t offset)
{
	emit_on_field(out, REX_W, OP_LOAD, to, base, offset);
}

void emit_load_signed_field(struct unit *out, enum gpr to, enum gpr base, int32_t offset)
{
	emit_on_field(out, REX_W, OP_LOAD_SIGNED_32, to, base, offset);
}

void emit_add_constant(struct unit *out, enum gpr reg, int32_t value)
{
	emit_on_field(out, REX_W, OP_LEA, reg, reg, value);
}

/*   lea rcx, [rcx + r11] */
void emit_add_r11_to_rcx(struct unit *out)
{
	EMIT(out, 0x4a, OP_LEA, 0x0c, 0x19);
}

/*   lea r11, [r11 + rcx * 8] */
void emit_add_eight_rcx_to_r11(struct unit *out)
{
	EMIT(out, 0x4d, OP_LEA, 0x1c, 0xcb);
}

static void emit_short_form(struct unit *out, unsigned rex, unsigned opcode, enum gpr reg)
{
	if (rex || reg & 8)
		emit_byte(out, REX_PRESENT | rex | (reg & 8 ? REX_B : 0));
	emit_byte(out, opcode + (reg & 7));
}

void emit_push(struct unit *out, enum gpr reg)
{
	emit_short_form(out, 0, 0x50, reg);
}

void emit_pop(struct unit *out, enum gpr reg)
{
	emit_short_form(out, 0, 0x58, reg);
}

/*   popfq */
void emit_pop_flags(struct unit *out)
{
	emit_byte(out, 0x9d);
}

/*   movzx ecx, cx */
void emit_truncate_rcx(struct unit *out)
{
	EMIT(out, 0x0f, 0xb7, 0xc9);
}

void emit_nop(struct unit *out)
{
	emit_byte(out, 0x90);
}

/*   ud2 */
void emit_undefined(struct unit *out)
{
	EMIT(out, 0x0f, 0x0b);
}

/*   sub qword [slot], 1 */
void emit_count_down(struct unit *out, uint32_t slot)
{
	emit_on_slot(out, REX_W, 0x83, 5, slot, 1);
	emit_byte(out, 1);
}

/*   sub dword [slot], count */
void emit_count_down32(struct unit *out, uint32_t slot, uint8_t count)
{
	emit_on_slot(out, 0, 0x83, 5, slot, 1);
	emit_byte(out, count);
}

/*   lea ecx, [rcx - 1] */
void emit_decrement_ecx(struct unit *out)
{
	emit_on_field(out, 0, OP_LEA, GPR_RCX, GPR_RCX, -1);
}

/*   cmp qword [slot], 1 */
void emit_compare_with_one(struct unit *out, uint32_t slot)
{
	emit_on_slot(out, REX_W, 0x83, 7, slot, 1);
	emit_byte(out, 1);
}

void emit_load_address(struct unit *out, enum gpr to, uint64_t address)
{
	bool is_short = fits_constant(out, address);

	emit_short_form(out, is_short ? 0 : REX_W, OP_LOAD_CONSTANT, to);
	if (is_short)
		emit_u32(out, (uint32_t)address);
	else
		emit_address64(out, address, RELOCATE_GUEST);
}

void emit_store_address32(struct unit *out, uint32_t slot, uint64_t address)
{
	emit_on_slot(out, 0, OP_STORE_CONSTANT, 0, slot, sizeof(uint32_t));
	relocate_next(out, RELOCATE_GUEST_LOW);
	emit_u32(out, (uint32_t)address);
}

/*   lea ecx, [rcx - address] */
void emit_subtract_address32_from_ecx(struct unit *out, uint64_t address)
{
	emit_opcode(out, 0, OP_LEA, GPR_RCX, MOD_DISP32, GPR_RCX);
	relocate_next(out, RELOCATE_GUEST_LOW_NEGATED);
	emit_u32(out, (uint32_t)-address);
}

/*   lea rcx, [r11 - address]      or      mov rcx, -address
 *                                         lea rcx, [rcx + r11] */
static void emit_rcx_is_r11_minus(struct unit *out, uint64_t address)
{
	if (fits_constant(out, address)) {
		emit_on_field(out, REX_W, OP_LEA, GPR_RCX, GPR_R11, -(int32_t)address);
		return;
	}
	emit_short_form(out, REX_W, OP_LOAD_CONSTANT, GPR_RCX);
	emit_address64(out, -address, RELOCATE_GUEST_NEGATED);
	emit_add_r11_to_rcx(out);
}

/* Only `loop` branches on a register that is not zero and keeps the flags. It is one operation on
 * AMD's processors, and far more on others.
 *   rcx = r11 - address + 1       or      rcx = r11 - address
 *   loop target                           jrcxz same
 *                                         jmp target
 *                                       same: */
void emit_jump_back_unless_r11_is(struct unit *out, uint64_t address, uint32_t target)
{
	if (translation_has(TRANSLATION_QUICK_LOOP)) {
		emit_rcx_is_r11_minus(out, address - 1);
		emit_jump_short_back(out, IF_RCX_WAS_NOT_ONE, target);
		return;
	}
	emit_rcx_is_r11_minus(out, address);

	uint32_t same = emit_jump_short(out, IF_RCX_ZERO);

	emit_jump_short_back(out, ALWAYS, target);
	emit_land_short(out, same);
}

/*   push address      or      push [rip + literal] */
uint32_t emit_push_address(struct unit *out, uint64_t address)
{
	if (fits_constant(out, address)) {
		emit_byte(out, 0x68);
		emit_u32(out, (uint32_t)address);
		return 0;
	}
	emit_opcode(out, 0, 0xff, 6, 0, RM_RIP);
	return emit_u32(out, 0);
}

/*   cmp r11, [r11 + offset] */
void emit_compare_r11_with_field(struct unit *out, int32_t offset)
{
	emit_on_field(out, REX_W, 0x3b, GPR_R11, GPR_R11, offset);
}

void emit_literal(struct unit *out, uint32_t reference, uint64_t address)
{
	out->size =
		ALIGN_UP(out->size, (uint32_t)sizeof address); /* the program may check alignment */
	emit_land(out, reference);
	emit_address64(out, address, RELOCATE_GUEST);
}

uint32_t emit_jump(struct unit *out, enum condition condition)
{
	if (condition == ALWAYS)
		emit_byte(out, OP_JUMP);
	else
		EMIT(out, 0x0f, (uint8_t)(0x80 + condition));
	return emit_u32(out, 0);
}

uint32_t emit_jump_short(struct unit *out, enum condition condition)
{
	emit_byte(out, condition == ALWAYS		 ? 0xeb
		       : condition == IF_RCX_ZERO	 ? 0xe3
		       : condition == IF_RCX_WAS_NOT_ONE ? 0xe2
							 : 0x70 + condition);
	emit_byte(out, 0);
	return out->size - 1;
}

uint32_t emit_loop_short(struct unit *out, const struct insn *insn)
{
	if (insn->prefixes & PREFIX_ADDRESS_SIZE)
		emit_byte(out, OP_ADDRESS_SIZE);
	EMIT(out, insn->opcode, 0);
	return out->size - 1;
}

uint32_t emit_load_code_address(struct unit *out, enum gpr to)
{
	emit_opcode(out, REX_W, OP_LEA, to, 0, RM_RIP);
	return emit_u32(out, 0);
}

void emit_land(struct unit *out, uint32_t reference)
{
	unit_patch(out, reference, out->size);
}

static void patch_short(struct unit *out, uint32_t reference, uint32_t target)
{
	int64_t distance = (int64_t)target - reference - 1;

	ENSURE(distance == (int8_t)distance);
	out->code[reference] = (uint8_t)distance;
}

void emit_land_short(struct unit *out, uint32_t reference)
{
	patch_short(out, reference, out->size);
}

void emit_jump_short_back(struct unit *out, enum condition condition, uint32_t target)
{
	patch_short(out, emit_jump_short(out, condition), target);
}

void emit_jump_back(struct unit *out, enum condition condition, uint32_t target)
{
	if (out->size + SHORT_JUMP_SIZE - target <= -INT8_MIN)
		emit_jump_short_back(out, condition, target);
	else
		unit_patch(out, emit_jump(out, condition), target);
}

/* The displacement must not straddle two of the blocks in which instructions are fetched. */
uint32_t emit_patchable_jump(struct unit *out, enum condition condition)
{
	unsigned opcode_size = condition == ALWAYS ? 1 : 2;

	while ((out->size + opcode_size) % FETCH_BLOCK > FETCH_BLOCK - sizeof(uint32_t))
		emit_byte(out, OP_IGNORED_PREFIX);
	return emit_jump(out, condition);
}

/*   nop dword [rax + rax] */
void emit_diversion_point(struct unit *out)
{
	EMIT(out, 0x0f, 0x1f, 0x44, 0x00, 0x00);
}

void emit_divert(struct unit *out, uint32_t point, uint32_t target)
{
	out->code[point] = OP_JUMP;
	unit_patch(out, point + 1, target);
}

void emit_enter_runtime(struct unit *out, enum runtime_entry entry)
{
	emit_byte(out, OP_JUMP);
	emit_region_displacement(out, (uint64_t)entry * ENTRY_STRIDE, 0);
}

/*   mov rcx, table / 8         whose low 16 bits are zero
 *   mov cx, r11w */
static void emit_table_index(struct unit *out, uint64_t table_at)
{
	uint64_t scaled = (REGION_BASE + table_at) / sizeof(uint64_t);

	emit_short_form(out, REX_W, OP_LOAD_CONSTANT, GPR_RCX);
	emit_bytes(out, &scaled, sizeof scaled);
	EMIT(out, 0x66, 0x44, OP_STORE, 0xd9);
}

/*   jmp [rcx * 8] */
void emit_table_jump(struct unit *out, uint64_t table_at)
{
	emit_table_index(out, table_at);
	EMIT(out, 0xff, 0x24, 0xcd, 0, 0, 0, 0);
}

/*   mov rcx, [rcx * 8] */
void emit_table_load(struct unit *out, uint64_t table_at)
{
	emit_table_index(out, table_at);
	EMIT(out, 0x48, OP_LOAD, 0x0c, 0xcd, 0, 0, 0, 0);
}

/* Stores the id of a new site. */
static void emit_site(struct unit *out, enum gpr base, int32_t offset, struct site site)
{
	emit_on_field(out, 0, OP_STORE_CONSTANT, 0, base, offset);
	relocate_next(out, RELOCATE_SITE);
	emit_u32(out, out->placement.first_site + (uint32_t)out->sites.count);
	site.target -= out->mapping.base;
	site.after -= out->mapping.base;
	vec_push(&out->sites, site);
}

/*   mov rcx, [events_cursor]
 *   prefetchw [rcx + ahead]    for some kinds: the builder's core has that line
 *   mov [rcx], esp             faults on the guard page when the buffer is full
 *   mov dword [rcx + 4], site
 *   lea rcx, [rcx + 8]
 *   mov [events_cursor], rcx */
void emit_event(struct unit *out, enum site_kind kind, uint64_t target, uint64_t after)
{
	emit_load(out, GPR_RCX, SLOT(events_cursor));
	if (kind == SITE_CALL || kind == SITE_CALL_INDIRECT || kind == SITE_BLOCK) {
		emit_byte(out, OP_TWO_BYTE);
		emit_on_field(out, 0, OP_PREFETCH_GROUP, 1, GPR_RCX, EVENTS_AHEAD);
	}
	emit_opcode(out, 0, OP_STORE, GPR_RSP, 0, GPR_RCX);
	emit_site(out, GPR_RCX, offsetof(struct call_event, site),
		  (struct site){ target, after, .kind = (uint8_t)kind });
	emit_add_constant(out, GPR_RCX, sizeof(struct call_event));
	emit_store(out, SLOT(events_cursor), GPR_RCX);
}

/*   mov r11, [events_cursor]
 *   mov dword [r11 - 4], site
 *   mov r11, [spill_r11] */
void emit_event_amendment(struct unit *out, struct site site)
{
	const int32_t last = -(int32_t)sizeof(struct call_event);

	emit_load(out, GPR_R11, SLOT(events_cursor));
	emit_site(out, GPR_R11, last + (int32_t)offsetof(struct call_event, site), site);
	emit_load(out, GPR_R11, SLOT(spill_r11));
}

/*   mov rcx, [events_cursor]
 *   mov [rcx + source], r11    faults on the guard page unless all of it fits
 *   mov r11, pc
 *   mov [rcx + pc], r11
 *   mov [rcx + sp], rsp
 *   mov dword [rcx], size
 *   mov dword [rcx + 4], kind
 *   lea rcx, [rcx + all]
 *   mov [events_cursor], rcx */
void emit_position_event(struct unit *out, enum runtime_event kind, uint64_t pc)
{
	struct whole {
		struct call_event head;
		struct event_position position;
	};

	emit_load(out, GPR_RCX, SLOT(events_cursor));
	emit_on_field(out, REX_W, OP_STORE, GPR_R11, GPR_RCX,
		      offsetof(struct whole, position.source));
	emit_load_address(out, GPR_R11, pc);
	emit_on_field(out, REX_W, OP_STORE, GPR_R11, GPR_RCX, offsetof(struct whole, position.pc));
	emit_on_field(out, REX_W, OP_STORE, GPR_RSP, GPR_RCX, offsetof(struct whole, position.sp));
	emit_on_field(out, 0, OP_STORE_CONSTANT, 0, GPR_RCX, offsetof(struct whole, head.value));
	emit_u32(out, sizeof(struct event_position));
	emit_on_field(out, 0, OP_STORE_CONSTANT, 0, GPR_RCX, offsetof(struct whole, head.site));
	emit_u32(out, kind);
	emit_add_constant(out, GPR_RCX, sizeof(struct whole));
	emit_store(out, SLOT(events_cursor), GPR_RCX);
}

/*   mov r11d, 0 */
void emit_clear_r11(struct unit *out)
{
	EMIT(out, 0x41, 0xbb, 0, 0, 0, 0);
}

/*   mov rcx, [events_cursor]
 *   mov [rcx], r11             faults on the guard page when the buffer is full
 *   mov byte [rcx + 7], tag
 *   lea rcx, [rcx + 8]
 *   mov [events_cursor], rcx */
void emit_log_r11(struct unit *out)
{
	emit_load(out, GPR_RCX, SLOT(events_cursor));
	emit_opcode(out, REX_W, OP_STORE, GPR_R11, 0, GPR_RCX);
	EMIT(out, 0xc6, 0x41, 7, FLOW_WORD_TAG);
	emit_add_constant(out, GPR_RCX, sizeof(uint64_t));
	emit_store(out, SLOT(events_cursor), GPR_RCX);
}

/*   lea to, [base + index * scale + offset] */
void emit_load_sum(struct unit *out, enum gpr to, int base, int index, unsigned scale,
		   int32_t offset)
{
	const unsigned base_bits = base < 0 ? RM_RIP : (unsigned)base,
		       index_bits = index < 0 ? RM_SIB : (unsigned)index;

	emit_opcode(out, REX_W | (index_bits & 8 ? REX_X : 0) | (base_bits & 8 ? REX_B : 0), OP_LEA,
		    to, base < 0 ? 0 : MOD_DISP32, RM_SIB);
	emit_byte(out, (unsigned)__builtin_ctz(scale ? scale : 1) << 6 | (index_bits & 7) << 3 |
			       (base_bits & 7));
	emit_u32(out, (uint32_t)offset);
}

/*   mov r11d, 0
 *   setcc r11b */
void emit_set_r11_if(struct unit *out, unsigned code)
{
	emit_clear_r11(out);
	EMIT(out, 0x41, OP_TWO_BYTE, (uint8_t)(0x90 | code), 0xc3);
}

/*   kmovq r11, k */
void emit_mask_to_r11(struct unit *out, unsigned number)
{
	EMIT(out, 0xc4, 0x61, 0xfb, 0x93, (uint8_t)(0xd8 | number));
}

/*   movzx ecx, r11w
 *   lea r11, [table]
 *   movzx ecx, byte [r11 + rcx] */
void emit_filter_r11(struct unit *out, uint64_t table_at)
{
	EMIT(out, 0x41, OP_TWO_BYTE, 0xb7, 0xcb);
	emit_opcode(out, REX_W, OP_LEA, GPR_R11, 0, RM_RIP);
	emit_region_displacement(out, table_at, 0);
	EMIT(out, 0x41, OP_TWO_BYTE, 0xb6, 0x0c, 0x0b);
}

/*   mov rcx, rax
 *   lahf
 *   seto al */
void emit_save_flags(struct unit *out)
{
	emit_move(out, GPR_RCX, GPR_RAX);
	EMIT(out, 0x9f, 0x0f, 0x90, 0xc0);
}

/*   add al, 127                overflows if al is 1
 *   sahf
 *   mov rax, rcx */
void emit_restore_flags(struct unit *out)
{
	EMIT(out, 0x04, 0x7f, 0x9e);
	emit_move(out, GPR_RAX, GPR_RCX);
}

void emit_compare_bytes(struct unit *out, int32_t offset, const uint8_t *expected, size_t size)
{
	emit_on_field(out, 0, size == 1 ? 0x80 : 0x81, 7, GPR_R11, offset);
	emit_bytes(out, expected, size);
}

static void emit_on_operand(struct unit *out, unsigned opcode, enum gpr to, const struct insn *insn,
			    const uint8_t *bytes)
{
	if (insn->prefixes & (PREFIX_FS | PREFIX_GS))
		emit_byte(out, insn->prefixes & PREFIX_FS ? OP_FS : OP_GS);
	if (insn->prefixes & PREFIX_ADDRESS_SIZE)
		emit_byte(out, OP_ADDRESS_SIZE);
	if (insn->rip_relative) {
		emit_on_field(out, REX_W, opcode, to, to, 0);
		return;
	}
	emit_opcode(out, REX_W | (insn->rex & (REX_B | REX_X)), opcode, to,
		    insn->modrm & MOD_REGISTER, insn->modrm & 7);
	emit_bytes(out, bytes + insn->modrm_at + 1, (size_t)(insn->imm_at - insn->modrm_at - 1));
}

void emit_load_operand(struct unit *out, enum gpr to, const struct insn *insn, const uint8_t *bytes)
{
	emit_on_operand(out, OP_LOAD, to, insn, bytes);
}

void emit_load_operand_address(struct unit *out, enum gpr to, const struct insn *insn,
			       const uint8_t *bytes)
{
	emit_on_operand(out, OP_LEA, to, insn, bytes);
}

/* Copies what precedes the ModRM byte, with the bits that extend the base set for this one. */
static void emit_head(struct unit *out, const struct insn *insn, const uint8_t *bytes,
		      enum gpr base)
{
	uint8_t *head = out->code + out->size;

	if (insn->encoding == ENCODING_LEGACY) {
		const unsigned opcode_at = insn->rex_at + (insn->rex & REX_PRESENT ? 1U : 0U);

		emit_bytes(out, bytes, insn->rex_at);
		emit_rex(out, insn->rex & ~(unsigned)(REX_B | REX_X), 0, base);
		emit_bytes(out, bytes + opcode_at, insn->modrm_at - opcode_at);
		return;
	}
	emit_bytes(out, bytes, insn->modrm_at);
	if (insn->encoding != ENCODING_VEX2)
		head[insn->rex_at + 1] |= VEX_NOT_B | VEX_NOT_X;
}

static void emit_tail(struct unit *out, const struct insn *insn, const uint8_t *bytes)
{
	size_t tail_at = insn->modrm_at + 1 + sizeof(uint32_t);

	emit_bytes(out, bytes + tail_at, insn->length - tail_at);
}

void emit_with_base(struct unit *out, const struct insn *insn, const uint8_t *bytes, enum gpr base,
		    int32_t offset)
{
	emit_head(out, insn, bytes, base);
	emit_field(out, (unsigned)insn->modrm >> 3, base, offset);
	emit_tail(out, insn, bytes);
}

void emit_with_absolute(struct unit *out, const struct insn *insn, const uint8_t *bytes,
			uint32_t address)
{
	emit_head(out, insn, bytes, GPR_RAX);
	emit_byte(out, (insn->modrm & MODRM_REG_MASK) | RM_SIB);
	emit_byte(out, SIB_ABSOLUTE);
	emit_u32(out, address);
	emit_tail(out, insn, bytes);
}

/* In both groups of four opcodes the low bit gives the width. The next gives the direction, but in
 * opposite ways. */
void emit_move_with_rax(struct unit *out, const struct insn *insn, uint64_t address)
{
	if (insn->prefixes & PREFIX_OPERAND_SIZE)
		emit_byte(out, OP_OPERAND_SIZE);
	emit_short_form(out, insn->rex & REX_W, OP_MOVE_ABSOLUTE | ((insn->opcode & 3U) ^ 2),
			GPR_RAX);
	emit_address64(out, address, RELOCATE_GUEST);
}

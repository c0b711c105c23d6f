/* The length and the layout of an x86-64 instruction, from the tables in opcodes.c. */
#include "common/x86/decode.h"

#include "common/base/macros.h"
#include "common/x86/opcodes.h"

enum {
	ESCAPE_0F = 0x0f,
	ESCAPE_0F38 = 0x38,
	ESCAPE_0F3A = 0x3a,
	ESCAPE_EVEX = 0x62,
	ESCAPE_XOP = 0x8f,
	ESCAPE_VEX3 = 0xc4,
	ESCAPE_VEX2 = 0xc5,

	VEX_MAP_MASK = 0x1f,
	XOP_FIRST_MAP = 8,
	EVEX_MAP_MASK = 0x0f, /* with the bit above the map, which only APX sets */
	EVEX_NOT_APX = 0x04,

	MOD_NO_DISPLACEMENT = 0,
	MOD_REGISTER = 3,
	RM_SIB = 4,
	RM_NO_BASE = 5,

	INDIRECT_CALL = 2,
};

/* Past its end it yields zeros, and the overrun is checked once, after the last field. */
struct cursor {
	const uint8_t *bytes;
	size_t at, end;
};

static uint8_t cursor_peek(const struct cursor *in)
{
	return LIKELY(in->at < in->end) ? in->bytes[in->at] : 0;
}

static uint8_t cursor_next(struct cursor *in)
{
	uint8_t byte = cursor_peek(in);

	in->at++;
	return byte;
}

static unsigned modrm_mod(const struct insn *insn)
{
	return insn->modrm >> 6;
}

static unsigned modrm_reg(const struct insn *insn)
{
	return insn->modrm >> 3 & 7;
}

static uint8_t add_prefix(uint8_t prefixes, uint8_t prefix)
{
	static const uint8_t rivals[] = { PREFIX_REP | PREFIX_REPNE, PREFIX_FS | PREFIX_GS };

	for (size_t i = 0; i < COUNT_OF(rivals); i++)
		if (prefix & rivals[i])
			prefixes &= (uint8_t)~rivals[i];
	return prefixes | prefix;
}

/* A REX byte counts only as the last prefix. */
static void read_prefixes(struct cursor *in, struct insn *insn)
{
	for (uint8_t kind; (kind = opcodes_prefix_kinds[cursor_peek(in)]); in->at++) {
		insn->rex = kind == PREFIX_KIND_REX ? cursor_peek(in) : 0;
		if (kind < PREFIX_KIND_IGNORED)
			insn->prefixes = add_prefix(insn->prefixes, kind);
	}
	insn->rex_at = (uint8_t)(in->at - (insn->rex != 0));
}

/* One of the pop instruction's encodings is XOP's escape as well. */
static enum insn_encoding encoding_of(uint8_t first, uint8_t second)
{
	switch (first) {
	case ESCAPE_VEX2:
		return ENCODING_VEX2;
	case ESCAPE_VEX3:
		return ENCODING_VEX3;
	case ESCAPE_EVEX:
		return ENCODING_EVEX;
	case ESCAPE_XOP:
		return (second & VEX_MAP_MASK) >= XOP_FIRST_MAP ? ENCODING_XOP : ENCODING_LEGACY;
	default:
		return ENCODING_LEGACY;
	}
}

/* After the escape, with R, X, B and vvvv stored inverted:
 *
 *   VEX2       R vvvv L pp
 *   VEX3, XOP  R X B mmmmm     W vvvv L pp
 *   EVEX       R X B R' 0 mmm  W vvvv 1 pp  z L'L b V' aaa */
static struct opcode_row read_extended_opcode(struct cursor *in, struct insn *insn)
{
	const uint8_t forbidden = PREFIX_OPERAND_SIZE | PREFIX_LOCK | PREFIX_REP | PREFIX_REPNE;
	bool valid = !insn->rex && !(insn->prefixes & forbidden);
	uint8_t first = cursor_next(in);
	uint8_t second = insn->encoding == ENCODING_VEX2 ? first : cursor_next(in);

	insn->vvvv = (uint8_t)~second >> 3 & 0x0f;
	insn->rex = (uint8_t)~first >> 5;
	if (insn->encoding == ENCODING_VEX2) {
		insn->rex &= REX_R;
		insn->map = MAP_0F;
	} else {
		insn->rex |= second >> 4 & REX_W;
		insn->map = first & VEX_MAP_MASK;
	}
	if (insn->encoding == ENCODING_EVEX) {
		insn->map &= EVEX_MAP_MASK;
		valid = valid && second & EVEX_NOT_APX;
		in->at++;
	}
	insn->opcode = cursor_next(in);
	return valid ? opcodes_extended_row(insn) : (struct opcode_row){ .form = FORM_INVALID };
}

static struct opcode_row read_opcode(struct cursor *in, struct insn *insn)
{
	uint8_t byte = cursor_next(in);

	insn->encoding = (uint8_t)encoding_of(byte, cursor_peek(in));
	if (insn->encoding != ENCODING_LEGACY)
		return read_extended_opcode(in, insn);
	if (byte == ESCAPE_0F) {
		insn->map = MAP_0F;
		byte = cursor_next(in);
		if (byte == ESCAPE_0F38 || byte == ESCAPE_0F3A) {
			insn->map = byte == ESCAPE_0F38 ? MAP_0F38 : MAP_0F3A;
			byte = cursor_next(in);
		}
	}
	insn->opcode = byte;
	return opcodes_legacy[insn->map][byte];
}

static void skip_memory_operand(struct cursor *in, struct insn *insn)
{
	static const uint8_t displacement_bytes[] = { 0, sizeof(int8_t), sizeof(int32_t), 0 };
	unsigned mod = modrm_mod(insn);
	unsigned base = insn->modrm & 7;

	insn->rip_relative = mod == MOD_NO_DISPLACEMENT && base == RM_NO_BASE;
	if (mod != MOD_REGISTER && base == RM_SIB)
		base = cursor_next(in) & 7;
	in->at += mod == MOD_NO_DISPLACEMENT && base == RM_NO_BASE ? sizeof(int32_t)
								   : displacement_bytes[mod];
}

static void read_modrm(struct cursor *in, struct insn *insn, struct opcode_row *row)
{
	insn->modrm_at = (uint8_t)in->at;
	insn->modrm = cursor_next(in);
	if (!(row->form & FORM_NO_MEMORY))
		skip_memory_operand(in, insn);
	if (row->group) {
		const struct opcode_row *member = &opcodes_groups[row->group][modrm_reg(insn)];

		row->form |= member->form;
		row->flags_use = member->flags_use;
	}
}

static size_t immediate_bytes(const struct insn *insn, unsigned kind)
{
	bool wide = insn->rex & REX_W;
	bool narrow = insn->prefixes & PREFIX_OPERAND_SIZE && !wide;

	/* The fixed kinds are numbered by their size. */
	if (LIKELY(kind <= IMM_32))
		return kind;
	switch (kind) {
	case IMM_16_OR_32:
		return narrow ? 2 : 4;
	case IMM_16_32_OR_64:
		return wide ? 8 : narrow ? 2 : 4;
	case IMM_ADDRESS:
		return insn->prefixes & PREFIX_ADDRESS_SIZE ? 4 : 8;
	default:
		return insn->prefixes & (PREFIX_OPERAND_SIZE | PREFIX_REPNE) ? 2 : 0;
	}
}

/* The processor rejects other wrong locks itself, but it never sees a branch or a system call
 * that has been translated. */
static bool has_wrong_lock(const struct insn *insn, const struct opcode_row *row)
{
	if (!(insn->prefixes & PREFIX_LOCK) || row->form & FORM_NO_MEMORY)
		return false;
	return !insn->modrm_at || modrm_mod(insn) == MOD_REGISTER ||
	       (row->group == GROUP_INDIRECT && modrm_reg(insn) >= INDIRECT_CALL);
}

enum decode_result insn_decode(const uint8_t *bytes, size_t available, struct insn *insn)
{
	struct cursor in = { .bytes = bytes, .end = MIN(available, INSN_MAX_LENGTH) };

	*insn = (struct insn){ 0 };
	read_prefixes(&in, insn);

	struct opcode_row row = read_opcode(&in, insn);

	if (row.form & FORM_MODRM)
		read_modrm(&in, insn, &row);
	insn->imm_at = (uint8_t)in.at;
	in.at += immediate_bytes(insn, row.form & IMM_MASK);
	insn->length = (uint8_t)in.at;
	insn->flags_use = row.flags_use;

	if (in.at > in.end)
		return available < INSN_MAX_LENGTH ? DECODE_TRUNCATED : DECODE_INVALID;
	return row.form & FORM_INVALID || has_wrong_lock(insn, &row) ? DECODE_INVALID : DECODE_OK;
}

/* The decoder's tables: what follows each opcode, and what it does to the flags. */
#pragma once

#include "common/x86/decode.h"

/* The low bits say which immediate there is, and FORM_MODRM that a ModRM byte precedes it. */
enum opcode_form {
	IMM_NONE,
	IMM_8,
	IMM_16,
	IMM_24, /* enter */
	IMM_32,
	IMM_16_OR_32,	 /* by operand size */
	IMM_16_32_OR_64, /* by operand size */
	IMM_ADDRESS,	 /* by address size */
	IMM_SSE4A,	 /* two bytes for extrq and insertq, none for vmread */
	IMM_MASK = 0x0f,

	FORM_MODRM = 0x10,
	FORM_NO_MEMORY = 0x20, /* ModRM names a register, whatever its mod field says */
	FORM_INVALID = 0x40,
};

/* Opcodes whose members are told apart by the reg field of ModRM. */
enum opcode_group {
	GROUP_NONE,
	GROUP_ARITHMETIC,
	GROUP_SHIFT,
	GROUP_UNARY_8,
	GROUP_UNARY,
	GROUP_INC_DEC,
	GROUP_INDIRECT,
	GROUP_FCMOV,
	GROUP_MOVE,
	GROUP_COUNT,
};

/* A group's member adds its form to the opcode's, and gives the use of flags. */
struct opcode_row {
	uint8_t form;	   /* enum opcode_form */
	uint8_t flags_use; /* enum insn_flags_use */
	uint8_t group;	   /* enum opcode_group */
};

enum {
	OPCODES_IN_MAP = 256,
	OPCODES_IN_GROUP = 8,
};

/* For each byte, its enum insn_prefix bit, one of these, or 0 if it is no prefix. */
enum prefix_kind {
	PREFIX_KIND_IGNORED = 0x80, /* cs, ds, es and ss */
	PREFIX_KIND_REX = 0x81,
};

extern const uint8_t opcodes_prefix_kinds[OPCODES_IN_MAP];
extern const struct opcode_row opcodes_legacy[MAP_0F3A + 1][OPCODES_IN_MAP];
extern const struct opcode_row opcodes_groups[GROUP_COUNT][OPCODES_IN_GROUP];

/* The row of a VEX, XOP or EVEX instruction whose encoding, map and opcode are known. */
struct opcode_row opcodes_extended_row(const struct insn *insn);

/* The length and the layout of an x86-64 instruction, from a small table. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	INSN_MAX_LENGTH = 15
};

enum insn_encoding {
	ENCODING_LEGACY,
	ENCODING_VEX2,
	ENCODING_VEX3,
	ENCODING_XOP,
	ENCODING_EVEX,
};

enum insn_map {
	MAP_ONE_BYTE,
	MAP_0F,
	MAP_0F38,
	MAP_0F3A, /* VEX, XOP and EVEX may give higher numbers */
};

enum insn_prefix {
	PREFIX_OPERAND_SIZE = 1,
	PREFIX_ADDRESS_SIZE = 2,
	PREFIX_LOCK = 4,
	PREFIX_REP = 8,	   /* f3, if it is the last of f2 and f3 */
	PREFIX_REPNE = 16, /* f2, likewise */
	PREFIX_FS = 32,
	PREFIX_GS = 64,
};

enum insn_rex {
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8,
	REX_PRESENT = 0x40,
};

/* What an instruction does to the six arithmetic flags. When in doubt it is FLAGS_READ. */
enum insn_flags_use {
	FLAGS_READ,	 /* may read one, or hands them to the kernel (syscall, int, ud2) */
	FLAGS_UNREAD,	 /* reads none; may write some */
	FLAGS_OVERWRITE, /* reads none and sets all: add, sub, cmp, neg, and, or, xor, test */
};

/* Offsets count from the instruction's first byte. */
struct insn {
	uint8_t length;
	uint8_t encoding;  /* enum insn_encoding */
	uint8_t map;	   /* enum insn_map */
	uint8_t opcode;	   /* the last opcode byte */
	uint8_t prefixes;  /* enum insn_prefix; legacy prefixes only */
	uint8_t rex;	   /* enum insn_rex; for VEX, XOP and EVEX, their bits made positive */
	uint8_t rex_at;	   /* the REX byte in force, or the first byte of VEX, XOP or EVEX */
	uint8_t vvvv;	   /* the extra register of VEX, XOP or EVEX, made positive; else 0 */
	uint8_t modrm;	   /* valid if modrm_at is not 0 */
	uint8_t modrm_at;  /* 0 if there is no ModRM byte */
	uint8_t imm_at;	   /* the immediate or branch displacement; `length` if there is none */
	uint8_t flags_use; /* enum insn_flags_use */
	bool rip_relative; /* a 32-bit displacement follows the ModRM byte */
};

enum decode_result {
	DECODE_OK,
	DECODE_INVALID,	  /* no instruction of 64-bit mode; APX counts as invalid */
	DECODE_TRUNCATED, /* it needs more than `available` bytes */
};

/* Reads at most `available` bytes. An undefined opcode whose length is clear from its form may
 * decode: it raises SIGILL wherever it runs.
 *
 * With no REX byte, `rex_at` is where one would go. Only a real one sets REX_PRESENT. EVEX's fifth
 * register bits are left out of `rex` and `vvvv`. 3DNow! has opcode 0x0f, and its suffix as an
 * immediate. An operand-size prefix does not shorten a near branch, as on Intel's processors. */
enum decode_result insn_decode(const uint8_t *bytes, size_t available, struct insn *insn);

/* The decoder's tables: what follows each opcode, and what it does to the flags.
 *
 * Processors differ on whether they keep a flag that their manuals leave undefined, so mul, div,
 * bsf and shifts do not count as overwriting. Whatever traps in a program counts as reading. */
#include "common/x86/opcodes.h"

#include "common/base/macros.h"

/* clang-format off */
#define READS(form)		{ form, FLAGS_READ, GROUP_NONE }
#define UNREAD(form)		{ form, FLAGS_UNREAD, GROUP_NONE }
#define OVERWRITES(form)	{ form, FLAGS_OVERWRITE, GROUP_NONE }
#define GROUP(group, imm)	{ FORM_MODRM | (imm), FLAGS_READ, group }
#define INVALID			READS(FORM_INVALID)

/* The six encodings of a two-operand arithmetic instruction. */
#define ARITHMETIC(first, use) \
	[(first) ... (first) + 3] = use(FORM_MODRM), \
	[(first) + 4] = use(IMM_8), \
	[(first) + 5] = use(IMM_16_OR_32)

const uint8_t opcodes_prefix_kinds[OPCODES_IN_MAP] = {
	[0x26]		= PREFIX_KIND_IGNORED,
	[0x2e]		= PREFIX_KIND_IGNORED,
	[0x36]		= PREFIX_KIND_IGNORED,
	[0x3e]		= PREFIX_KIND_IGNORED,
	[0x40 ... 0x4f]	= PREFIX_KIND_REX,
	[0x64]		= PREFIX_FS,
	[0x65]		= PREFIX_GS,
	[0x66]		= PREFIX_OPERAND_SIZE,
	[0x67]		= PREFIX_ADDRESS_SIZE,
	[0xf0]		= PREFIX_LOCK,
	[0xf2]		= PREFIX_REPNE,
	[0xf3]		= PREFIX_REP,
};

/* Prefixes and escapes have no row, as they are never looked up. */
const struct opcode_row opcodes_legacy[MAP_0F3A + 1][OPCODES_IN_MAP] = {
[MAP_ONE_BYTE] = {
	ARITHMETIC(0x00, OVERWRITES),				/* add */
	[0x06 ... 0x07]	= INVALID,
	ARITHMETIC(0x08, OVERWRITES),				/* or */
	[0x0e]		= INVALID,
	ARITHMETIC(0x10, READS),				/* adc */
	[0x16 ... 0x17]	= INVALID,
	ARITHMETIC(0x18, READS),				/* sbb */
	[0x1e ... 0x1f]	= INVALID,
	ARITHMETIC(0x20, OVERWRITES),				/* and */
	[0x27]		= INVALID,
	ARITHMETIC(0x28, OVERWRITES),				/* sub */
	[0x2f]		= INVALID,
	ARITHMETIC(0x30, OVERWRITES),				/* xor */
	[0x37]		= INVALID,
	ARITHMETIC(0x38, OVERWRITES),				/* cmp */
	[0x3f]		= INVALID,
	[0x50 ... 0x5f]	= UNREAD(IMM_NONE),			/* push, pop */
	[0x60 ... 0x61]	= INVALID,
	[0x63]		= UNREAD(FORM_MODRM),			/* movsxd */
	[0x68]		= UNREAD(IMM_16_OR_32),			/* push */
	[0x69]		= UNREAD(FORM_MODRM | IMM_16_OR_32),	/* imul */
	[0x6a]		= UNREAD(IMM_8),			/* push */
	[0x6b]		= UNREAD(FORM_MODRM | IMM_8),		/* imul */
	[0x6c ... 0x6f]	= READS(IMM_NONE),			/* ins, outs */
	[0x70 ... 0x7f]	= READS(IMM_8),				/* jcc */
	[0x80]		= GROUP(GROUP_ARITHMETIC, IMM_8),
	[0x81]		= GROUP(GROUP_ARITHMETIC, IMM_16_OR_32),
	[0x82]		= INVALID,
	[0x83]		= GROUP(GROUP_ARITHMETIC, IMM_8),
	[0x84 ... 0x85]	= OVERWRITES(FORM_MODRM),		/* test */
	[0x86 ... 0x8f]	= UNREAD(FORM_MODRM),			/* xchg, mov, lea, pop */
	[0x90 ... 0x99]	= UNREAD(IMM_NONE),			/* nop, xchg, cdqe, cqo */
	[0x9a]		= INVALID,
	[0x9b]		= UNREAD(IMM_NONE),			/* fwait */
	[0x9c ... 0x9f]	= READS(IMM_NONE),			/* pushf, popf, sahf, lahf */
	[0xa0 ... 0xa3]	= UNREAD(IMM_ADDRESS),			/* mov */
	[0xa4 ... 0xa5]	= UNREAD(IMM_NONE),			/* movs */
	[0xa6 ... 0xa7]	= READS(IMM_NONE),			/* cmps */
	[0xa8]		= OVERWRITES(IMM_8),			/* test */
	[0xa9]		= OVERWRITES(IMM_16_OR_32),		/* test */
	[0xaa ... 0xad]	= UNREAD(IMM_NONE),			/* stos, lods */
	[0xae ... 0xaf]	= READS(IMM_NONE),			/* scas */
	[0xb0 ... 0xb7]	= UNREAD(IMM_8),			/* mov */
	[0xb8 ... 0xbf]	= UNREAD(IMM_16_32_OR_64),		/* mov */
	[0xc0 ... 0xc1]	= GROUP(GROUP_SHIFT, IMM_8),
	[0xc2]		= UNREAD(IMM_16),			/* ret */
	[0xc3]		= UNREAD(IMM_NONE),			/* ret */
	[0xc6]		= GROUP(GROUP_MOVE, IMM_8),
	[0xc7]		= GROUP(GROUP_MOVE, IMM_16_OR_32),
	[0xc8]		= UNREAD(IMM_24),			/* enter */
	[0xc9]		= UNREAD(IMM_NONE),			/* leave */
	[0xca]		= READS(IMM_16),			/* far ret */
	[0xcb ... 0xcc]	= READS(IMM_NONE),			/* far ret, int3 */
	[0xcd]		= READS(IMM_8),				/* int */
	[0xce]		= INVALID,
	[0xcf]		= READS(IMM_NONE),			/* iret */
	[0xd0 ... 0xd3]	= GROUP(GROUP_SHIFT, IMM_NONE),
	[0xd4 ... 0xd6]	= INVALID,				/* d5 is APX's REX2 */
	[0xd7]		= UNREAD(IMM_NONE),			/* xlat */
	[0xd8 ... 0xd9]	= UNREAD(FORM_MODRM),			/* x87 */
	[0xda ... 0xdb]	= GROUP(GROUP_FCMOV, IMM_NONE),
	[0xdc ... 0xdf]	= UNREAD(FORM_MODRM),			/* x87 */
	[0xe0 ... 0xe1]	= READS(IMM_8),				/* loopne, loope */
	[0xe2 ... 0xe3]	= UNREAD(IMM_8),			/* loop, jrcxz */
	[0xe4 ... 0xe7]	= READS(IMM_8),				/* in, out */
	[0xe8 ... 0xe9]	= UNREAD(IMM_32),			/* call, jmp */
	[0xea]		= INVALID,
	[0xeb]		= UNREAD(IMM_8),			/* jmp */
	[0xec ... 0xef]	= READS(IMM_NONE),			/* in, out */
	[0xf1]		= READS(IMM_NONE),			/* int1 */
	[0xf4 ... 0xf5]	= READS(IMM_NONE),			/* hlt, cmc */
	[0xf6]		= GROUP(GROUP_UNARY_8, IMM_NONE),
	[0xf7]		= GROUP(GROUP_UNARY, IMM_NONE),
	[0xf8 ... 0xf9]	= UNREAD(IMM_NONE),			/* clc, stc */
	[0xfa ... 0xfb]	= READS(IMM_NONE),			/* cli, sti */
	[0xfc ... 0xfd]	= UNREAD(IMM_NONE),			/* cld, std */
	[0xfe]		= GROUP(GROUP_INC_DEC, IMM_NONE),
	[0xff]		= GROUP(GROUP_INDIRECT, IMM_NONE),
},
[MAP_0F] = {
	[0x00 ... 0x03]	= READS(FORM_MODRM),			/* system: rdtscp, xgetbv, lsl */
	[0x04]		= INVALID,
	[0x05 ... 0x09]	= READS(IMM_NONE),			/* syscall, privileged */
	[0x0a]		= INVALID,
	[0x0b]		= READS(IMM_NONE),			/* ud2 */
	[0x0c]		= INVALID,
	[0x0d]		= UNREAD(FORM_MODRM),			/* prefetchw */
	[0x0e]		= UNREAD(IMM_NONE),			/* femms */
	[0x0f]		= UNREAD(FORM_MODRM | IMM_8),		/* 3DNow! */
	[0x10 ... 0x1f]	= UNREAD(FORM_MODRM),			/* SSE, hints, endbr64, nop */
	[0x20 ... 0x23]	= READS(FORM_MODRM | FORM_NO_MEMORY),	/* control and debug registers */
	[0x24 ... 0x27]	= INVALID,
	[0x28 ... 0x2d]	= UNREAD(FORM_MODRM),			/* SSE */
	[0x2e ... 0x2f]	= OVERWRITES(FORM_MODRM),		/* ucomiss, comiss */
	[0x30]		= READS(IMM_NONE),			/* wrmsr */
	[0x31]		= UNREAD(IMM_NONE),			/* rdtsc */
	[0x32 ... 0x35]	= READS(IMM_NONE),			/* rdmsr, rdpmc, sysenter */
	[0x36]		= INVALID,
	[0x37]		= READS(IMM_NONE),			/* getsec */
	[0x39]		= INVALID,
	[0x3b ... 0x3f]	= INVALID,
	[0x40 ... 0x4f]	= READS(FORM_MODRM),			/* cmovcc */
	[0x50 ... 0x6f]	= UNREAD(FORM_MODRM),			/* SSE */
	[0x70 ... 0x73]	= UNREAD(FORM_MODRM | IMM_8),		/* pshufd, shifts */
	[0x74 ... 0x76]	= UNREAD(FORM_MODRM),			/* pcmpeq */
	[0x77]		= UNREAD(IMM_NONE),			/* emms */
	[0x78]		= READS(FORM_MODRM | IMM_SSE4A),	/* vmread, extrq, insertq */
	[0x79]		= READS(FORM_MODRM),			/* vmwrite, extrq, insertq */
	[0x7a ... 0x7b]	= INVALID,
	[0x7c ... 0x7f]	= UNREAD(FORM_MODRM),			/* SSE */
	[0x80 ... 0x8f]	= READS(IMM_32),			/* jcc */
	[0x90 ... 0x9f]	= READS(FORM_MODRM),			/* setcc */
	[0xa0 ... 0xa2]	= UNREAD(IMM_NONE),			/* push fs, pop fs, cpuid */
	[0xa3]		= UNREAD(FORM_MODRM),			/* bt */
	[0xa4]		= UNREAD(FORM_MODRM | IMM_8),		/* shld */
	[0xa5]		= UNREAD(FORM_MODRM),			/* shld */
	[0xa6 ... 0xa7]	= READS(FORM_MODRM),			/* VIA PadLock */
	[0xa8 ... 0xa9]	= UNREAD(IMM_NONE),			/* push gs, pop gs */
	[0xaa]		= READS(IMM_NONE),			/* rsm */
	[0xab]		= UNREAD(FORM_MODRM),			/* bts */
	[0xac]		= UNREAD(FORM_MODRM | IMM_8),		/* shrd */
	[0xad ... 0xaf]	= UNREAD(FORM_MODRM),			/* shrd, xsave, fences, imul */
	[0xb0 ... 0xb1]	= OVERWRITES(FORM_MODRM),		/* cmpxchg */
	[0xb2 ... 0xb7]	= UNREAD(FORM_MODRM),			/* lss, btr, movzx */
	[0xb8]		= OVERWRITES(FORM_MODRM),		/* popcnt */
	[0xb9]		= READS(FORM_MODRM),			/* ud1 */
	[0xba]		= UNREAD(FORM_MODRM | IMM_8),		/* bt, bts, btr, btc */
	[0xbb ... 0xbf]	= UNREAD(FORM_MODRM),			/* btc, bsf, bsr, movsx */
	[0xc0 ... 0xc1]	= OVERWRITES(FORM_MODRM),		/* xadd */
	[0xc2]		= UNREAD(FORM_MODRM | IMM_8),		/* cmpps */
	[0xc3]		= UNREAD(FORM_MODRM),			/* movnti */
	[0xc4 ... 0xc6]	= UNREAD(FORM_MODRM | IMM_8),		/* pinsrw, pextrw, shufps */
	[0xc7]		= UNREAD(FORM_MODRM),			/* cmpxchg16b, xsavec, rdrand */
	[0xc8 ... 0xcf]	= UNREAD(IMM_NONE),			/* bswap */
	[0xd0 ... 0xfe]	= UNREAD(FORM_MODRM),			/* SSE */
	[0xff]		= READS(FORM_MODRM),			/* ud0 */
},
[MAP_0F38] = {
	[0x00 ... 0x16]	= UNREAD(FORM_MODRM),			/* SSE */
	[0x17]		= OVERWRITES(FORM_MODRM),		/* ptest */
	[0x18 ... 0x7f]	= UNREAD(FORM_MODRM),			/* SSE */
	[0x80 ... 0xc7]	= READS(FORM_MODRM),			/* privileged */
	[0xc8 ... 0xf1]	= UNREAD(FORM_MODRM),			/* SHA, AES, movbe, crc32 */
	[0xf2 ... 0xff]	= READS(FORM_MODRM),			/* adcx, adox, system */
},
[MAP_0F3A] = {
	[0x00 ... 0x5f]	= UNREAD(FORM_MODRM | IMM_8),		/* SSE */
	[0x60 ... 0x63]	= OVERWRITES(FORM_MODRM | IMM_8),	/* pcmpestri, pcmpistri */
	[0x64 ... 0xff]	= UNREAD(FORM_MODRM | IMM_8),		/* SHA, AES */
},
};

const struct opcode_row opcodes_groups[GROUP_COUNT][OPCODES_IN_GROUP] = {
[GROUP_ARITHMETIC] = {
	[0 ... 1]	= OVERWRITES(IMM_NONE),			/* add, or */
	[2 ... 3]	= READS(IMM_NONE),			/* adc, sbb */
	[4 ... 7]	= OVERWRITES(IMM_NONE),			/* and, sub, xor, cmp */
},
[GROUP_SHIFT] = {
	[0 ... 1]	= UNREAD(IMM_NONE),			/* rol, ror */
	[2 ... 3]	= READS(IMM_NONE),			/* rcl, rcr */
	[4 ... 7]	= UNREAD(IMM_NONE),			/* shl, shr, sar */
},
[GROUP_UNARY_8] = {
	[0 ... 1]	= OVERWRITES(IMM_8),			/* test */
	[2]		= UNREAD(IMM_NONE),			/* not */
	[3]		= OVERWRITES(IMM_NONE),			/* neg */
	[4 ... 7]	= UNREAD(IMM_NONE),			/* mul, imul, div, idiv */
},
[GROUP_UNARY] = {
	[0 ... 1]	= OVERWRITES(IMM_16_OR_32),		/* test */
	[2]		= UNREAD(IMM_NONE),			/* not */
	[3]		= OVERWRITES(IMM_NONE),			/* neg */
	[4 ... 7]	= UNREAD(IMM_NONE),			/* mul, imul, div, idiv */
},
[GROUP_INC_DEC] = {
	[0 ... 1]	= UNREAD(IMM_NONE),			/* inc, dec */
	[2 ... 7]	= INVALID,
},
[GROUP_INDIRECT] = {
	[0 ... 2]	= UNREAD(IMM_NONE),			/* inc, dec, call */
	[3]		= READS(IMM_NONE),			/* far call */
	[4]		= UNREAD(IMM_NONE),			/* jmp */
	[5]		= READS(IMM_NONE),			/* far jmp */
	[6]		= UNREAD(IMM_NONE),			/* push */
	[7]		= INVALID,
},
[GROUP_FCMOV] = {
	[0 ... 3]	= READS(IMM_NONE),			/* fcmov, if both are registers */
	[4 ... 7]	= UNREAD(IMM_NONE),			/* other x87 */
},
[GROUP_MOVE] = {
	[0]		= UNREAD(IMM_NONE),			/* mov */
	[1 ... 6]	= INVALID,
	[7]		= READS(IMM_NONE),			/* xabort, xbegin */
},
};

enum extended_encoding {
	IN_VEX = 1 << ENCODING_VEX2 | 1 << ENCODING_VEX3,
	IN_XOP = 1 << ENCODING_XOP,
	IN_EVEX = 1 << ENCODING_EVEX,
};

/* The first match holds. No instruction in these encodings reads a flag. */
static const struct extended_range {
	uint8_t encodings; /* enum extended_encoding */
	uint8_t map, first, last;
	struct opcode_row row;
} extended_ranges[] = {
	{ IN_VEX | IN_EVEX, MAP_0F,   0x2e, 0x2f, OVERWRITES(FORM_MODRM) },	/* vcomiss */
	{ IN_VEX | IN_EVEX, MAP_0F,   0x70, 0x73, UNREAD(FORM_MODRM | IMM_8) },	/* vpshufd */
	{ IN_VEX,           MAP_0F,   0x77, 0x77, UNREAD(IMM_NONE) },		/* vzeroupper */
	{ IN_EVEX,          MAP_0F,   0x90, 0x93, INVALID },			/* APX */
	{ IN_VEX,           MAP_0F,   0x98, 0x99, OVERWRITES(FORM_MODRM) },	/* kortest */
	{ IN_VEX | IN_EVEX, MAP_0F,   0xc2, 0xc2, UNREAD(FORM_MODRM | IMM_8) },	/* vcmpps */
	{ IN_VEX | IN_EVEX, MAP_0F,   0xc4, 0xc6, UNREAD(FORM_MODRM | IMM_8) },	/* vshufps */
	{ IN_VEX | IN_EVEX, MAP_0F,   0x00, 0xff, UNREAD(FORM_MODRM) },
	{ IN_EVEX,          MAP_0F38, 0xe0, 0xff, INVALID },			/* APX */
	{ IN_VEX | IN_EVEX, MAP_0F38, 0x00, 0xff, UNREAD(FORM_MODRM) },
	{ IN_VEX,           MAP_0F3A, 0x60, 0x63, OVERWRITES(FORM_MODRM | IMM_8) }, /* vpcmpistri */
	{ IN_EVEX,          MAP_0F3A, 0xf0, 0xf0, INVALID },			/* APX */
	{ IN_VEX | IN_EVEX, MAP_0F3A, 0x00, 0xff, UNREAD(FORM_MODRM | IMM_8) },
	{ IN_EVEX,          5,        0x00, 0xff, UNREAD(FORM_MODRM) },		/* half floats */
	{ IN_EVEX,          6,        0x00, 0xff, UNREAD(FORM_MODRM) },
	{ IN_XOP,           8,        0x00, 0xff, UNREAD(FORM_MODRM | IMM_8) },
	{ IN_XOP,           9,        0x00, 0xff, UNREAD(FORM_MODRM) },
	{ IN_XOP,           10,       0x00, 0xff, UNREAD(FORM_MODRM | IMM_32) },
};
/* clang-format on */

struct opcode_row opcodes_extended_row(const struct insn *insn)
{
	for (size_t i = 0; i < COUNT_OF(extended_ranges); i++) {
		const struct extended_range *range = &extended_ranges[i];

		if (range->map == insn->map && range->encodings & (1 << insn->encoding) &&
		    insn->opcode >= range->first && insn->opcode <= range->last)
			return range->row;
	}
	return (struct opcode_row)INVALID;
}

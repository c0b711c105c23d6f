/* The instruction decoder, against Zydis and against encodings that are known to mislead. */
#include "common/x86/decode.h"

#include "common/base/alloc.h"
#include "common/base/macros.h"
#include "common/x86/stack_growth.h"

#include <Zydis/Zydis.h>
#include <fcntl.h>
#include <gelf.h>
#include <glob.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

enum {
	ARITHMETIC_FLAGS = ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF |
			   ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF,
	RANDOM_CASES = 1000000,
};

struct tally {
	size_t compared;
	size_t needless_reads; /* FLAGS_READ where Zydis knows that no flag is read */
	size_t known_growths;
};

struct comparison {
	const uint8_t *bytes;
	ZydisDecodedInstruction oracle;
	struct insn insn;
};

static void report_mismatch(const struct comparison *c, const char *condition)
{
	for (size_t i = 0; i < c->oracle.length; i++)
		print_error("%02x ", c->bytes[i]);
	fail_msg("%s: expected %s", ZydisMnemonicGetString(c->oracle.mnemonic), condition);
}

#define EXPECT(c, condition) ((condition) ? (void)0 : report_mismatch(c, #condition))

static bool oracle_decode(const uint8_t *bytes, size_t size, ZydisDecodedInstruction *out)
{
	static ZydisDecoder decoder;
	static bool ready;

	if (!ready)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ready = true;
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, out)))
		return false;

	/* Knights Corner reused these encodings, and runs no x86-64 programs. */
	return out->meta.isa_ext != ZYDIS_ISA_EXT_KNC && out->meta.isa_ext != ZYDIS_ISA_EXT_KNCE &&
	       out->meta.isa_ext != ZYDIS_ISA_EXT_KNCV;
}

static void compare_layout(const struct comparison *c)
{
	const ZydisDecodedInstructionRaw *raw = &c->oracle.raw;
	const struct insn *insn = &c->insn;
	bool has_modrm = c->oracle.attributes & ZYDIS_ATTRIB_HAS_MODRM;
	bool rip_relative =
		has_modrm && raw->modrm.mod == 0 && raw->modrm.rm == 5 && raw->disp.size;
	size_t imm_at = c->oracle.length;

	if (raw->imm[0].size)
		imm_at = raw->imm[0].offset;
	else if (c->oracle.encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW)
		imm_at--;
	else if (!has_modrm && raw->disp.size)
		imm_at = raw->disp.offset;

	EXPECT(c, insn->length == c->oracle.length);
	EXPECT(c, insn->imm_at == imm_at);
	EXPECT(c, insn->modrm_at == (has_modrm ? raw->modrm.offset : 0));
	EXPECT(c, !has_modrm || insn->modrm == c->bytes[raw->modrm.offset]);
	EXPECT(c, insn->rip_relative == rip_relative);
	EXPECT(c, !rip_relative || raw->disp.offset == insn->modrm_at + 1);
}

static void compare_prefixes(const struct comparison *c)
{
	static const uint8_t bit_of[] = {
		[0x66] = PREFIX_OPERAND_SIZE,
		[0x67] = PREFIX_ADDRESS_SIZE,
		[0xf0] = PREFIX_LOCK,
		[0xff] = 0,
	};
	unsigned plain = 0, repeat = 0, segment = 0;

	for (size_t i = 0; i < c->oracle.raw.prefix_count; i++) {
		uint8_t byte = c->oracle.raw.prefixes[i].value;

		plain |= bit_of[byte];
		if (byte == 0xf2 || byte == 0xf3)
			repeat = byte == 0xf2 ? PREFIX_REPNE : PREFIX_REP;
		if (byte == 0x64 || byte == 0x65)
			segment = byte == 0x64 ? PREFIX_FS : PREFIX_GS;
	}
	EXPECT(c, c->insn.prefixes == (plain | repeat | segment));
}

#define REX_OF(fields) ((fields).W << 3 | (fields).R << 2 | (fields).X << 1 | (fields).B)

#define EXPECT_EXTENDED(c, fields, expected_encoding, expected_map)                                \
	(EXPECT(c, (c)->insn.encoding == (expected_encoding)),                                     \
	 EXPECT(c, (c)->insn.map == (expected_map)),                                               \
	 EXPECT(c, (c)->insn.rex == (REX_OF(fields) ^ (REX_R | REX_X | REX_B))),                   \
	 EXPECT(c, (c)->insn.rex_at == (fields).offset),                                           \
	 EXPECT(c, (c)->insn.vvvv == ((fields).vvvv ^ 0x0f)))

static void compare_legacy_encoding(const struct comparison *c)
{
	const ZydisDecodedInstructionRaw *raw = &c->oracle.raw;
	bool has_rex = c->oracle.attributes & ZYDIS_ATTRIB_HAS_REX;
	bool is_3dnow = c->oracle.encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW;

	EXPECT(c, c->insn.encoding == ENCODING_LEGACY && !c->insn.vvvv);
	EXPECT(c, c->insn.map == (is_3dnow ? MAP_0F : (int)c->oracle.opcode_map));
	EXPECT(c, c->insn.opcode == (is_3dnow ? 0x0f : c->oracle.opcode));
	EXPECT(c, c->insn.rex == (has_rex ? REX_PRESENT | REX_OF(raw->rex) : 0));
	EXPECT(c, c->insn.rex_at == (has_rex ? raw->rex.offset : raw->prefix_count));
}

static void compare_encoding(const struct comparison *c)
{
	const ZydisDecodedInstructionRaw *raw = &c->oracle.raw;

	switch (c->oracle.encoding) {
	case ZYDIS_INSTRUCTION_ENCODING_VEX:
		EXPECT_EXTENDED(c, raw->vex, raw->vex.size == 2 ? ENCODING_VEX2 : ENCODING_VEX3,
				raw->vex.m_mmmm);
		break;
	case ZYDIS_INSTRUCTION_ENCODING_XOP:
		EXPECT_EXTENDED(c, raw->xop, ENCODING_XOP, raw->xop.m_mmmm);
		break;
	case ZYDIS_INSTRUCTION_ENCODING_EVEX:
		EXPECT_EXTENDED(c, raw->evex, ENCODING_EVEX, raw->evex.mmm);
		break;
	default:
		compare_legacy_encoding(c);
		return;
	}
	EXPECT(c, c->insn.opcode == c->oracle.opcode);
}

/* Zydis lists the flags that these write when their count is not zero. */
static bool writes_flags_conditionally(const ZydisDecodedInstruction *oracle)
{
	return oracle->meta.category == ZYDIS_CATEGORY_SHIFT ||
	       oracle->meta.category == ZYDIS_CATEGORY_ROTATE ||
	       oracle->meta.category == ZYDIS_CATEGORY_STRINGOP;
}

/* Data between functions decodes as these, and they are meant to count as reading. */
static bool may_enter_the_kernel(const ZydisDecodedInstruction *oracle)
{
	switch (oracle->meta.category) {
	case ZYDIS_CATEGORY_INTERRUPT:
	case ZYDIS_CATEGORY_IO:
	case ZYDIS_CATEGORY_IOSTRINGOP:
	case ZYDIS_CATEGORY_SYSCALL:
	case ZYDIS_CATEGORY_SYSTEM:
		return true;
	default:
		return false;
	}
}

static void compare_flags(const struct comparison *c, struct tally *tally)
{
	const ZydisAccessedFlags *flags = c->oracle.cpu_flags;
	bool reads = flags->tested & ARITHMETIC_FLAGS;

	/* Logic instructions leave AF undefined on paper, and clear it on every processor. */
	unsigned written = flags->modified | flags->set_0 | flags->set_1 |
			   (flags->undefined & ZYDIS_CPUFLAG_AF);
	bool overwrites = (written & ARITHMETIC_FLAGS) == ARITHMETIC_FLAGS &&
			  !writes_flags_conditionally(&c->oracle);

	EXPECT(c, !reads || c->insn.flags_use == FLAGS_READ);
	EXPECT(c, overwrites || c->insn.flags_use != FLAGS_OVERWRITE);
	tally->needless_reads +=
		!reads && c->insn.flags_use == FLAGS_READ && !may_enter_the_kernel(&c->oracle);
}

static void decode_operands(const struct comparison *c, ZydisDecodedOperand *operands)
{
	ZydisDecodedInstruction instruction;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	EXPECT(c, ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, c->bytes, c->oracle.length,
						      &instruction, operands)));
}

/* ZYDIS_REGISTER_NONE stands for memory. */
static bool writes(const struct comparison *c, ZydisRegister whole)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];

	decode_operands(c, operands);
	for (const ZydisDecodedOperand *each = operands; each < operands + c->oracle.operand_count;
	     each++) {
		const bool is_it = whole == ZYDIS_REGISTER_NONE
					   ? each->type == ZYDIS_OPERAND_TYPE_MEMORY
					   : each->type == ZYDIS_OPERAND_TYPE_REGISTER &&
						     ZydisRegisterGetLargestEnclosing(
							     ZYDIS_MACHINE_MODE_LONG_64,
							     each->reg.value) == whole;

		if (is_it && each->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			return true;
	}
	return false;
}

static void compare_writes_of_r11(const struct comparison *c)
{
	if (!insn_may_write_r11(&c->insn) && c->oracle.mnemonic != ZYDIS_MNEMONIC_SYSCALL)
		EXPECT(c, !writes(c, ZYDIS_REGISTER_R11));
}

static void compare_stack_growth(const struct comparison *c, struct tally *tally)
{
	struct guest_insn insn = { .bytes = c->bytes, .layout = c->insn };
	const ZydisMnemonic mnemonic = c->oracle.mnemonic;
	const int64_t constant = c->oracle.raw.imm[0].value.s;
	int32_t growth;

	insn_classify(&insn);
	if (!insn_stack_growth(&insn, &growth) || insn.class == CLASS_PADDING)
		return;
	tally->known_growths++;
	EXPECT(c, mnemonic == ZYDIS_MNEMONIC_PUSH || !writes(c, ZYDIS_REGISTER_NONE));
	if (!writes(c, ZYDIS_REGISTER_RSP))
		EXPECT(c, growth == 0);
	else if (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_POP)
		EXPECT(c, growth * CHAR_BIT == (mnemonic == ZYDIS_MNEMONIC_PUSH ? 1 : -1) *
						       c->oracle.operand_width);
	else
		EXPECT(c, c->oracle.operand_width == 64 &&
				  ((mnemonic == ZYDIS_MNEMONIC_SUB && growth == constant) ||
				   (mnemonic == ZYDIS_MNEMONIC_ADD && growth == -constant)));
}

/* Returns the instruction's length, or 0 if Zydis finds none. */
static size_t compare(const uint8_t *bytes, size_t size, struct tally *tally)
{
	struct comparison c;
	enum decode_result result = insn_decode(bytes, size, &c.insn);

	c.bytes = bytes;
	if (!oracle_decode(bytes, size, &c.oracle))
		return 0;
	EXPECT(&c, result == DECODE_OK);
	compare_layout(&c);
	compare_prefixes(&c);
	compare_encoding(&c);
	compare_flags(&c, tally);
	compare_writes_of_r11(&c);
	compare_stack_growth(&c, tally);
	tally->compared++;
	return c.oracle.length;
}

static void compare_file(const char *path, struct tally *tally)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	GElf_Shdr header;

	assert_non_null(elf);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		assert_non_null(gelf_getshdr(section, &header));
		if (header.sh_type != SHT_PROGBITS || !(header.sh_flags & SHF_EXECINSTR))
			continue;

		const Elf_Data *data = elf_rawdata(section, NULL);

		for (size_t at = 0; at < data->d_size;) {
			size_t length =
				compare((uint8_t *)data->d_buf + at, data->d_size - at, tally);

			at += MAX(length, 1);
		}
	}
	elf_end(elf);
}

/* DECODE_FILES='/usr/lib/lib*.so' in the environment sweeps other files. */
static void agrees_on_system_libraries(void **state)
{
	const char *chosen = getenv("DECODE_FILES");
	const char *usual = "/usr/{lib/x86_64-linux-gnu,lib64}/"
			    "{ld-linux-x86-64,libc,libm,libmvec,libstdc++,libcrypto,libzstd}.so.?";
	struct tally tally = { 0 };
	glob_t files;

	(void)state;
	elf_version(EV_CURRENT);
	assert_int_equal(glob(chosen ? chosen : usual, GLOB_BRACE, NULL, &files), 0);
	for (size_t i = 0; i < files.gl_pathc; i++)
		compare_file(files.gl_pathv[i], &tally);
	print_message("%zu instructions in %zu files; %zu needlessly count as reading flags\n",
		      tally.compared, files.gl_pathc, tally.needless_reads);
	globfree(&files);
	assert_true(tally.compared > 300000);
	assert_true(tally.needless_reads < tally.compared / 100);
	assert_true(tally.known_growths > tally.compared / 2);
}

static uint8_t random_byte(void)
{
	static unsigned short seed[3] = { 1, 2, 3 };

	return (uint8_t)(nrand48(seed) >> 16);
}

static void fill_randomly(uint8_t *bytes, size_t from)
{
	for (size_t i = from; i < INSN_MAX_LENGTH; i++)
		bytes[i] = random_byte();
}

/* Each opcode, with each reg field and with both a register and a memory operand. */
static void compare_opcodes(const uint8_t *start, size_t size, struct tally *tally)
{
	uint8_t bytes[INSN_MAX_LENGTH];

	memcpy(bytes, start, size);
	for (unsigned opcode = 0; opcode <= UINT8_MAX; opcode++) {
		fill_randomly(bytes, size);
		bytes[size] = (uint8_t)opcode;
		for (unsigned reg = 0; reg < 8; reg++) {
			bytes[size + 1] = (uint8_t)(0xc0 | reg << 3);
			compare(bytes, sizeof bytes, tally);
			bytes[size + 1] = (uint8_t)((reg & 1 ? 0x05 : 0x04) | reg << 3);
			compare(bytes, sizeof bytes, tally);
		}
	}
}

static void agrees_on_every_legacy_opcode(void **state)
{
	static const char *const prefixes[] = { "",	"\x66", "\x67",	    "\xf0",    "\xf2",
						"\xf3", "\x48", "\x66\x48", "\x48\x66" };
	static const char *const escapes[] = { "", "\x0f", "\x0f\x38", "\x0f\x3a" };
	struct tally tally = { 0 };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
		for (size_t j = 0; j < COUNT_OF(escapes); j++) {
			AUTO_FREE char *start = xasprintf("%s%s", prefixes[i], escapes[j]);

			compare_opcodes((const uint8_t *)start, strlen(start), &tally);
		}
	}
	assert_true(tally.compared > 40000);
}

static void agrees_on_every_extended_opcode(void **state)
{
	struct tally tally = { 0 };

	(void)state;
	for (unsigned map = 0; map <= 11; map++) {
		for (unsigned bits = 0; bits < 16; bits++) {
			/* W, L and pp take every value, and vvvv is unused. */
			uint8_t first = (uint8_t)(0xe0 | map);
			uint8_t second = (uint8_t)((bits & 8) << 4 | 0x78 | (bits & 7));
			uint8_t vex[] = { map < 8 ? 0xc4 : 0x8f, first, second };
			uint8_t evex[] = { 0x62, first | 0x10, second | 4, bits & 4 ? 0x49 : 0x08 };

			compare_opcodes(vex, sizeof vex, &tally);
			compare_opcodes(evex, sizeof evex, &tally);
		}
	}
	assert_true(tally.compared > 30000);
}

/* Uniform bytes seldom have several prefixes or an escape, so most cases start with some. */
static void make_random_case(uint8_t *bytes)
{
	static const uint8_t starts[] = { 0x0f, 0x0f, 0x26, 0x2e, 0x3e, 0x41, 0x48,
					  0x4c, 0x62, 0x64, 0x65, 0x66, 0x67, 0x8f,
					  0xc4, 0xc5, 0xf0, 0xf2, 0xf3 };
	size_t count = random_byte() % 4;

	for (size_t i = 0; i < count; i++)
		bytes[i] = starts[random_byte() % sizeof starts];
	fill_randomly(bytes, count);
}

static void agrees_on_random_bytes(void **state)
{
	struct tally tally = { 0 };
	uint8_t bytes[INSN_MAX_LENGTH];

	(void)state;
	for (size_t i = 0; i < RANDOM_CASES; i++) {
		make_random_case(bytes);
		compare(bytes, sizeof bytes, &tally);
	}
	assert_true(tally.compared > RANDOM_CASES / 2);
}

/* The bytes end where their buffer does, so that ASan sees a read past them. */
static enum decode_result decode_exactly(const uint8_t *bytes, size_t size, struct insn *insn)
{
	uint8_t buffer[INSN_MAX_LENGTH + 1];
	uint8_t *start = buffer + sizeof buffer - size;

	return insn_decode(memcpy(start, bytes, size), size, insn);
}

static void reads_only_what_is_available(void **state)
{
	uint8_t bytes[INSN_MAX_LENGTH];
	struct insn whole, part;

	(void)state;
	for (size_t i = 0; i < RANDOM_CASES / 10; i++) {
		make_random_case(bytes);

		bool valid = insn_decode(bytes, sizeof bytes, &whole) == DECODE_OK;

		for (size_t size = 0; size <= sizeof bytes; size++) {
			enum decode_result result = decode_exactly(bytes, size, &part);

			if (!valid) {
				assert_int_not_equal(result, DECODE_OK);
			} else if (size < whole.length) {
				assert_int_equal(result, DECODE_TRUNCATED);
			} else {
				assert_int_equal(result, DECODE_OK);
				assert_memory_equal(&part, &whole, sizeof whole);
			}
		}
	}
}

static enum decode_result decode_hex(const char *hex, struct insn *insn, size_t *size)
{
	uint8_t bytes[INSN_MAX_LENGTH + 1];
	char *rest;

	for (*size = 0; *hex; hex = rest)
		bytes[(*size)++] = (uint8_t)strtoul(hex, &rest, 16);
	return decode_exactly(bytes, *size, insn);
}

static void knows_lengths_and_flags(void **state)
{
	static const struct {
		const char *hex;
		enum insn_flags_use flags_use;
	} cases[] = {
		{ "62 f2 a5 78 a8 ee", FLAGS_UNREAD },		/* vfmadd213pd with rounding */
		{ "c4 e2 7d 5a 05 00 00 00 00", FLAGS_UNREAD }, /* vbroadcasti128 */
		{ "0f 01 ee", FLAGS_READ },			/* rdpkru */
		{ "f3 48 0f 1e c8", FLAGS_UNREAD },		/* rdsspq */
		{ "f3 48 0f ae e9", FLAGS_UNREAD },		/* incsspq */
		{ "62 f3 7d 20 3f 07 00", FLAGS_UNREAD },	/* vpcmpeqb to a mask */
		{ "66 66 48 e8 00 00 00 00", FLAGS_UNREAD },	/* call __tls_get_addr */
		{ "48 66 b8 00 00", FLAGS_UNREAD },		/* REX.W out of force */
		{ "67 a1 00 00 00 00", FLAGS_UNREAD },		/* mov from a short address */
		{ "0f 20 05", FLAGS_READ },			/* mov from cr0 */
		{ "66 0f 78 c0 01 02", FLAGS_READ },		/* extrq */
		{ "0f 0f c1 9e", FLAGS_UNREAD },		/* pfadd */
		{ "f3 0f 1e fa", FLAGS_UNREAD },		/* endbr64 */
		{ "c3", FLAGS_UNREAD },				/* ret */
		{ "3e ff e0", FLAGS_UNREAD },			/* notrack jmp */
		{ "ff 15 00 00 00 00", FLAGS_UNREAD },		/* call */
		{ "48 d3 e0", FLAGS_UNREAD },			/* shl by cl */
		{ "48 0f af c1", FLAGS_UNREAD },		/* imul */
		{ "ff c0", FLAGS_UNREAD },			/* inc */
		{ "31 c0", FLAGS_OVERWRITE },			/* xor */
		{ "48 83 ec 08", FLAGS_OVERWRITE },		/* sub */
		{ "f6 07 01", FLAGS_OVERWRITE },		/* test */
		{ "48 f7 d8", FLAGS_OVERWRITE },		/* neg */
		{ "66 0f 2e c1", FLAGS_OVERWRITE },		/* ucomisd */
		{ "c5 f9 2e c1", FLAGS_OVERWRITE },		/* vucomisd */
		{ "0f 05", FLAGS_READ },			/* syscall */
		{ "cd 80", FLAGS_READ },			/* int */
		{ "cc", FLAGS_READ },				/* int3 */
		{ "0f 0b", FLAGS_READ },			/* ud2 */
		{ "f4", FLAGS_READ },				/* hlt */
		{ "66 66 66 66 66 66 66 66 66 66 66 66 66 66 90", FLAGS_UNREAD },
	};
	struct insn insn;
	size_t size;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		if (decode_hex(cases[i].hex, &insn, &size) != DECODE_OK || insn.length != size ||
		    insn.flags_use != cases[i].flags_use)
			fail_msg("%s: length %d, flags_use %d", cases[i].hex, insn.length,
				 insn.flags_use);
}

static void rejects_what_cannot_run(void **state)
{
	static const char *const cases[] = {
		"06",			/* push es */
		"ea 00 00 00 00 00 00", /* direct far jmp */
		"ff f8",		/* no such member */
		"f0 c3",		/* lock ret */
		"f0 ff 10",		/* lock call */
		"f0 0f 05",		/* lock syscall */
		"f0 0f 01 f9",		/* lock rdtscp */
		"66 c5 f8 77",		/* a prefix before VEX */
		"48 c5 f8 77",		/* REX before VEX */
		"c4 e0 78 00 c0",	/* VEX map 0 */
		"d5 10 01 c0",		/* APX: REX2 */
		"62 f4 7c 18 01 c0",	/* APX: map 4 */
		"62 f9 7c 08 10 00",	/* APX: a high base register */
		"62 f1 78 08 10 04 00", /* APX: a high index register */
		"62 f2 7c 08 f2 c0",	/* APX: andn */
		"66 66 66 66 66 66 66 66 66 66 66 66 66 66 66 90",
		"2e 2e 2e 2e 2e 2e 48 b8 00 00 00 00 00 00 00 00",
	};
	struct insn insn;
	size_t size;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		if (decode_hex(cases[i], &insn, &size) != DECODE_INVALID)
			fail_msg("%s is not rejected", cases[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(knows_lengths_and_flags),
		cmocka_unit_test(rejects_what_cannot_run),
		cmocka_unit_test(reads_only_what_is_available),
		cmocka_unit_test(agrees_on_every_legacy_opcode),
		cmocka_unit_test(agrees_on_every_extended_opcode),
		cmocka_unit_test(agrees_on_random_bytes),
		cmocka_unit_test(agrees_on_system_libraries),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

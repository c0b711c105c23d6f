/* A thread's registers, as the protocol numbers, describes and sends them. */
#include "replayer/gdb/wire/registers.h"

#include <string.h>

enum {
	REGISTER_SIZE_MAX = 32,
	DATA_SEGMENT = 0x2b,
	X87_REGISTERS = 8,
	X87_STRIDE = 16,
	X87_STATUS_AT = 2,
	X87_TOP_SHIFT = 3, /* in the status word's second byte */
	X87_EXPONENT_MASK = 0x7fff,
};

enum x87_tag {
	TAG_VALID,
	TAG_ZERO,
	TAG_SPECIAL,
	TAG_EMPTY,
};

enum register_home {
	HOME_STATE,
	HOME_XSAVE,
	HOME_TAGS, /* XSAVE has one bit of each tag's two */
	HOME_CONSTANT,
};

/* A register, or `count` of them whose names have a number between `name` and `suffix`. */
struct register_row {
	const char *name, *type;
	unsigned size;
	enum register_home home;
	int at; /* within its home or component; or the constant */
	enum xsave_component component;
	unsigned stored; /* how many of its bytes are, if not all */
	unsigned count, first, stride;
	const char *suffix, *group;
};

#define IN_STATE(member) HOME_STATE, .at = offsetof(struct thread_state, member)
#define GPR(name, type, number) name, type, 8, IN_STATE(regs.gpr[number])
#define CONSTANT(name, size, value) name, "int", size, HOME_CONSTANT, .at = (value)
#define X87(name, at, bytes) name, "int", 4, HOME_XSAVE, at, XSAVE_X87, bytes, .group = "float"
#define SERIES(from, many, step) .first = (from), .count = (many), .stride = (step)

static const struct register_row core[] = {
	{ GPR("rax", "int64", GPR_RAX) },
	{ GPR("rbx", "int64", GPR_RBX) },
	{ GPR("rcx", "int64", GPR_RCX) },
	{ GPR("rdx", "int64", GPR_RDX) },
	{ GPR("rsi", "int64", GPR_RSI) },
	{ GPR("rdi", "int64", GPR_RDI) },
	{ GPR("rbp", "data_ptr", GPR_RBP) },
	{ GPR("rsp", "data_ptr", GPR_RSP) },
	{ GPR("r", "int64", GPR_R8), SERIES(8, 8, 8) },
	{ "rip", "code_ptr", 8, IN_STATE(regs.pc) },
	{ "eflags", "flags", 4, IN_STATE(regs.flags) },
	{ CONSTANT("cs", 4, CODE_SEGMENT_64) },
	{ CONSTANT("ss", 4, DATA_SEGMENT) },
	{ CONSTANT("ds", 4, 0) },
	{ CONSTANT("es", 4, 0) },
	{ CONSTANT("fs", 4, 0) },
	{ CONSTANT("gs", 4, 0) },
	{ "st", "i387_ext", 10, HOME_XSAVE, XSAVE_X87_REGISTERS_AT,
	  SERIES(0, X87_REGISTERS, X87_STRIDE) },
	{ X87("fctrl", 0, 2) },
	{ X87("fstat", X87_STATUS_AT, 2) },
	{ "ftag", "int", 4, HOME_TAGS, 4, .group = "float" },
	{ X87("fiseg", 12, 4) },
	{ X87("fioff", 8, 4) },
	{ X87("foseg", 20, 4) },
	{ X87("fooff", 16, 4) },
	{ X87("fop", 6, 2) },
	{ 0 },
};

static const struct register_row sse[] = {
	{ "xmm", "vec128", 16, HOME_XSAVE, XSAVE_XMM_AT, XSAVE_SSE, SERIES(0, 16, 16) },
	{ "mxcsr", "int", 4, HOME_XSAVE, XSAVE_MXCSR_AT, XSAVE_SSE, .group = "vector" },
	{ 0 },
};

static const struct register_row kernel[] = {
	{ CONSTANT("orig_rax", 8, -1), .group = "system" },
	{ 0 },
};

static const struct register_row segments[] = {
	{ "fs_base", "int", 8, IN_STATE(fs_base) },
	{ "gs_base", "int", 8, IN_STATE(gs_base) },
	{ 0 },
};

static const struct register_row avx[] = {
	{ "ymm", "uint128", 16, HOME_XSAVE, 0, XSAVE_AVX, SERIES(0, 16, 16), .suffix = "h" },
	{ 0 },
};

static const struct register_row avx512[] = {
	{ "xmm", "vec128", 16, HOME_XSAVE, 0, XSAVE_ZMM_16_TO_31, SERIES(16, 16, 64) },
	{ "ymm", "uint128", 16, HOME_XSAVE, 16, XSAVE_ZMM_16_TO_31, SERIES(16, 16, 64),
	  .suffix = "h" },
	{ "k", "uint64", 8, HOME_XSAVE, 0, XSAVE_OPMASK, SERIES(0, 8, 8) },
	{ "zmm", "halves", 32, HOME_XSAVE, 0, XSAVE_ZMM_HIGH_HALVES, SERIES(0, 16, 32),
	  .suffix = "h" },
	{ "zmm", "halves", 32, HOME_XSAVE, 32, XSAVE_ZMM_16_TO_31, SERIES(16, 16, 64),
	  .suffix = "h" },
	{ 0 },
};

#define FLAG(name, bit) "<field name='" name "' start='" #bit "' end='" #bit "'/>"
#define FLAGS_TYPE                                                                                 \
	"<flags id='flags' size='4'>" FLAG("CF", 0) FLAG("PF", 2) FLAG("AF", 4) FLAG("ZF", 6)      \
		FLAG("SF", 7) FLAG("TF", 8) FLAG("IF", 9) FLAG("DF", 10) FLAG("OF", 11) "</flags>"

static const char vector_types[] =
	"<vector id='floats' type='ieee_single' count='4'/>"
	"<vector id='doubles' type='ieee_double' count='2'/>"
	"<vector id='bytes' type='int8' count='16'/><vector id='words' type='int16' count='8'/>"
	"<vector id='ints' type='int32' count='4'/><vector id='longs' type='int64' count='2'/>"
	"<vector id='halves' type='uint128' count='2'/>"
	"<union id='vec128'>"
	"<field name='v4_float' type='floats'/><field name='v2_double' type='doubles'/>"
	"<field name='v16_int8' type='bytes'/><field name='v8_int16' type='words'/>"
	"<field name='v4_int32' type='ints'/><field name='v2_int64' type='longs'/>"
	"<field name='uint128' type='uint128'/></union>";

static const struct feature {
	const char *name, *types;
	const struct register_row *rows;
	uint32_t needs; /* components of XSAVE */
} features[] = {
	{ "core", FLAGS_TYPE, core, 0 },
	{ "sse", vector_types, sse, 0 },
	{ "linux", "", kernel, 0 },
	{ "segments", "", segments, 0 },
	{ "avx", "", avx, 1 << XSAVE_AVX },
	{ "avx512", vector_types, avx512, 1 << XSAVE_ZMM_16_TO_31 },
};

static void list_row(register_set *set, const struct register_row *row,
		     const struct xsave_layout *layout)
{
	const size_t base = row->home == HOME_STATE ? 0
						    : offsetof(struct thread_state, xstate) +
							      layout->offsets[row->component];

	for (unsigned i = 0; i < MAX(row->count, 1); i++)
		vec_push(set,
			 (struct wire_register){
				 row, i, (unsigned)base + (unsigned)row->at + i * row->stride });
}

register_set registers_list(void)
{
	const struct xsave_layout layout = xsave_layout_here();
	register_set set = { 0 };

	for (size_t i = 0; i < COUNT_OF(features); i++)
		if ((layout.features & features[i].needs) == features[i].needs)
			for (const struct register_row *row = features[i].rows; row->name; row++)
				list_row(&set, row, &layout);
	return set;
}

static void describe_register(const struct wire_register *reg, packet_text *xml)
{
	const struct register_row *row = reg->row;

	packet_printf(xml, "<reg name='%s", row->name);
	if (row->count)
		packet_printf(xml, "%u%s", row->first + reg->index, row->suffix ? row->suffix : "");
	packet_printf(xml, "' bitsize='%u' type='%s'", row->size * 8, row->type);
	if (row->group)
		packet_printf(xml, " group='%s'", row->group);
	packet_printf(xml, "/>");
}

void registers_describe(const register_set *set, packet_text *xml)
{
	size_t next = 0;

	packet_printf(xml, "<?xml version='1.0'?><target version='1.0'>"
			   "<architecture>i386:x86-64</architecture><osabi>GNU/Linux</osabi>");
	for (size_t i = 0; i < COUNT_OF(features) && next < set->count; i++) {
		packet_printf(xml, "<feature name='org.gnu.gdb.i386.%s'>%s", features[i].name,
			      features[i].types);
		for (const struct register_row *row = features[i].rows; row->name; row++)
			while (next < set->count && set->items[next].row == row)
				describe_register(&set->items[next++], xml);
		packet_printf(xml, "</feature>");
	}
	packet_printf(xml, "</target>");
}

size_t register_size(const struct wire_register *reg)
{
	return reg->row->size;
}

static enum x87_tag tag_of(const uint8_t *number)
{
	uint64_t fraction;
	uint16_t exponent;

	memcpy(&fraction, number, sizeof fraction);
	memcpy(&exponent, number + sizeof fraction, sizeof exponent);
	exponent &= X87_EXPONENT_MASK;
	if (!exponent)
		return fraction ? TAG_SPECIAL : TAG_ZERO;
	return exponent != X87_EXPONENT_MASK && (int64_t)fraction < 0 ? TAG_VALID : TAG_SPECIAL;
}

/* Tags go by the physical registers, and XSAVE has those from the top of the stack on. */
static int64_t whole_tags(const uint8_t *xstate, uint8_t in_use)
{
	const unsigned top = xstate[X87_STATUS_AT + 1] >> X87_TOP_SHIFT;
	unsigned tags = 0;

	for (unsigned i = 0; i < X87_REGISTERS; i++) {
		const size_t place = (i - top) % X87_REGISTERS;
		const enum x87_tag tag =
			in_use >> i & 1
				? tag_of(xstate + XSAVE_X87_REGISTERS_AT + place * X87_STRIDE)
				: TAG_EMPTY;

		tags |= tag << 2 * i;
	}
	return tags;
}

static uint8_t short_tags(const uint8_t *tags)
{
	uint8_t in_use = 0;

	for (unsigned i = 0; i < X87_REGISTERS; i++)
		if ((tags[i / 4] >> i % 4 * 2 & TAG_EMPTY) != TAG_EMPTY)
			in_use |= (uint8_t)(1 << i);
	return in_use;
}

void register_read(const struct wire_register *reg, const struct thread_state *state,
		   packet_text *text)
{
	const struct register_row *row = reg->row;
	const uint8_t *home = (const uint8_t *)state;
	uint8_t bytes[REGISTER_SIZE_MAX] = { 0 };

	if (row->home == HOME_CONSTANT)
		memcpy(bytes, &(int64_t){ row->at }, row->size);
	else if (row->home == HOME_TAGS)
		memcpy(bytes, &(int64_t){ whole_tags(state->xstate, home[reg->offset]) },
		       row->size);
	else
		memcpy(bytes, home + reg->offset, row->stored ? row->stored : row->size);
	packet_add_hex(text, bytes, row->size);
}

void register_write(const struct wire_register *reg, struct thread_state *state, const void *bytes)
{
	const struct register_row *row = reg->row;
	uint8_t *home = (uint8_t *)state;

	if (row->home == HOME_CONSTANT)
		return;
	if (row->home == HOME_TAGS)
		home[reg->offset] = short_tags(bytes);
	else
		memcpy(home + reg->offset, bytes, row->stored ? row->stored : row->size);
	if (row->home != HOME_STATE)
		state->xstate[XSAVE_HEADER_AT] |= (uint8_t)(1 << row->component);
}

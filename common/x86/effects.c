/* Turns Zydis's operands into links between bytes. Moves are followed byte by byte, and so are the
 * few instructions in the table below. For the rest, all inputs feed all outputs. */
#include "common/x86/effects.h"

#include "common/base/macros.h"

#include <Zydis/Zydis.h>
#include <limits.h>
#include <string.h>

enum {
	WORD = 8,
	XMM_BYTES = 16,
	SAVED_XMM_AT = 160,
	ARGUMENT_VECTORS = 8,
	BY_IMMEDIATE = -1,
};

struct decoding {
	ZydisDecodedInstruction insn;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	const char *name; /* without the v of an AVX form */
	bool is_vex;
	struct bytes inputs[ZYDIS_MAX_OPERAND_COUNT + 2], outputs[ZYDIS_MAX_OPERAND_COUNT + 2];
	size_t input_count, output_count;
	bool has_immediate;
	uint64_t immediate;
	struct effects *effects;
};

/* Instructions that move `size` bytes of their last input to some place in their output. */
static const struct piece_move {
	const char *name;
	int8_t to_at, from_at;
	uint8_t size;
	bool keeps_rest;
} piece_moves[] = {
	{ "movlhps", 8, 0, 8, true },
	{ "movhlps", 0, 8, 8, true },
	{ "movlp", 0, 0, 8, true },
	{ "movhp", 8, 0, 8, true },
	{ "punpcklqdq", 8, 0, 8, true },
	{ "unpcklpd", 8, 0, 8, true },
	{ "pinsrb", BY_IMMEDIATE, 0, 1, true },
	{ "pinsrw", BY_IMMEDIATE, 0, 2, true },
	{ "pinsrd", BY_IMMEDIATE, 0, 4, true },
	{ "pinsrq", BY_IMMEDIATE, 0, 8, true },
	{ "inserti128", BY_IMMEDIATE, 0, 16, true },
	{ "insertf128", BY_IMMEDIATE, 0, 16, true },
	{ "pextrb", 0, BY_IMMEDIATE, 1, false },
	{ "pextrw", 0, BY_IMMEDIATE, 2, false },
	{ "pextrd", 0, BY_IMMEDIATE, 4, false },
	{ "pextrq", 0, BY_IMMEDIATE, 8, false },
	{ "extracti128", 0, BY_IMMEDIATE, 16, false },
	{ "extractf128", 0, BY_IMMEDIATE, 16, false },
};

/* Instructions that fill an xmm register with elements of their first and their last input. */
static const struct shuffle {
	const char *name;
	uint8_t element;
	uint8_t from_last; /* a bit for each element of the result */
	int16_t choices;   /* each one's index in its input, in as few bits as that needs */
} shuffles[] = {
	{ "shufpd", 8, 0x2, BY_IMMEDIATE },   { "shufps", 4, 0xc, BY_IMMEDIATE },
	{ "permilpd", 8, 0x3, BY_IMMEDIATE }, { "permilps", 4, 0xf, BY_IMMEDIATE },
	{ "pshufd", 4, 0xf, BY_IMMEDIATE },   { "movddup", 8, 0x3, 0 },
	{ "punpckhqdq", 8, 0x2, 0x3 },	      { "unpckhpd", 8, 0x2, 0x3 },
	{ "punpckldq", 4, 0xa, 0x50 },	      { "unpcklps", 4, 0xa, 0x50 },
	{ "punpckhdq", 4, 0xa, 0xfa },	      { "unpckhps", 4, 0xa, 0xfa },
};

/* These are beginnings of names. */
static const char *const moves[] = { "mov", "kmov",  "lddqu", "cmov", "push",
				     "pop", "leave", "stos",  "lods", NULL };
static const char *const not_moves[] = { "movmsk", "movbe", "movddup", "movsldup", "movshdup",
					 "popcnt", "pushf", "popf",    NULL };
static const char *const bytewise[] = { "and", "or",   "xor",	   "not", "pand",
					"por", "pxor", "pternlog", NULL };
static const char *const lanewise[] = { "padd", "psub", "pmin", "pmax", "pcmpeq", "pcmpgt", "addp",
					"subp", "mulp", "divp", "minp", "maxp",	  NULL };
static const char *const cancelling[] = { "xor",    "sub",  "sbb",   "pxor", "psub",
					  "pcmpeq", "kxor", "kxnor", NULL };
static const char *const unary_scalar[] = { "cvt", "sqrt", "round", "rndscale", NULL };
static const char *const x87_pushes[] = { "fld", "fild", "fbld", NULL };

static bool begins(const char *name, const char *beginning)
{
	return !strncmp(name, beginning, strlen(beginning));
}

static bool is_among(const struct decoding *decoding, const char *const *beginnings)
{
	while (*beginnings && !begins(decoding->name, *beginnings))
		beginnings++;
	return *beginnings;
}

static int8_t gpr_of(ZydisRegister reg)
{
	const ZydisRegister whole =
		ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);

	return (int8_t)(ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64
				? ZydisRegisterGetId(whole)
				: NO_REGISTER);
}

static struct bytes in_registers(int at, int size)
{
	return (struct bytes){ (uint16_t)at, (uint16_t)size, HOME_REGISTERS };
}

static struct bytes part_of(struct bytes whole, int at, int size)
{
	return (struct bytes){ (uint16_t)(whole.at + at), (uint16_t)size, whole.home };
}

/* Its home is HOME_NONE for a register that carries no data of the program's. */
static struct bytes register_bytes(ZydisRegister reg, int size)
{
	const ZydisRegisterClass class = ZydisRegisterGetClass(reg);
	const int id = (uint8_t)ZydisRegisterGetId(reg), gpr = (uint8_t)gpr_of(reg);

	if (gpr < GPR_COUNT && gpr != GPR_RSP)
		return in_registers(gpr * WORD +
					    (reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH),
				    MIN(size, WORD));
	if (class == ZYDIS_REGCLASS_XMM || class == ZYDIS_REGCLASS_YMM ||
	    class == ZYDIS_REGCLASS_ZMM)
		return in_registers(FILE_VECTORS_AT + id * VECTOR_BYTES, MIN(size, VECTOR_BYTES));
	if (class == ZYDIS_REGCLASS_MASK)
		return in_registers(FILE_MASKS_AT + id * WORD, MIN(size, WORD));
	return class == ZYDIS_REGCLASS_X87 ? in_registers(FILE_X87_AT + id, 1)
					   : (struct bytes){ 0 };
}

static struct bytes add_access(struct decoding *decoding, const ZydisDecodedOperand *operand,
			       uint64_t pc)
{
	struct effects *effects = decoding->effects;
	const bool is_relative = operand->mem.base == ZYDIS_REGISTER_RIP;

	if (effects->access_count == ACCESSES_MAX || operand->mem.type != ZYDIS_MEMOP_TYPE_MEM ||
	    operand->size < CHAR_BIT)
		return (struct bytes){ 0 };

	struct access *access = &effects->accesses[effects->access_count];

	*access = (struct access){
		.displacement = operand->mem.disp.value +
				(int64_t)(is_relative ? pc + decoding->insn.length : 0),
		.base = gpr_of(operand->mem.base),
		.index = gpr_of(operand->mem.index),
		.scale = operand->mem.scale,
		.is_static = is_relative,
		.is_thread_local = operand->mem.segment == ZYDIS_REGISTER_FS,
		.reads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ,
		.writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE,
		.size = operand->size / CHAR_BIT,
	};
	/* What a push implies is named by the stack pointer that it leaves. */
	if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && access->writes &&
	    access->base == GPR_RSP)
		access->displacement = -access->size;
	return (struct bytes){ 0, access->size, (uint8_t)(HOME_MEMORY + effects->access_count++) };
}

static void add_input(struct decoding *decoding, struct bytes bytes)
{
	if (bytes.home != HOME_NONE)
		decoding->inputs[decoding->input_count++] = bytes;
}

static void add_link(struct decoding *decoding, struct bytes to, struct bytes from, int lane)
{
	struct effects *effects = decoding->effects;

	if (effects->link_count < LINKS_MAX && (to.size || to.home == HOME_NONE))
		effects->links[effects->link_count++] =
			(struct data_link){ to, from, (uint8_t)lane };
}

static void add_constant(struct decoding *decoding, struct bytes to)
{
	add_link(decoding, to, (struct bytes){ 0 }, 0);
}

static void add_copy(struct decoding *decoding, struct bytes to, struct bytes from)
{
	add_link(decoding, to, from, 1);
}

static void take_operand(struct decoding *decoding, const ZydisDecodedOperand *operand, uint64_t pc)
{
	struct bytes bytes = { 0 };

	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		decoding->has_immediate = true;
		decoding->immediate = operand->imm.value.u;
	} else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		   operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN) {
		add_input(decoding, register_bytes(operand->mem.base,
						   decoding->insn.operand_width / CHAR_BIT));
		add_input(decoding, register_bytes(operand->mem.index,
						   decoding->insn.operand_width / CHAR_BIT));
	} else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		bytes = add_access(decoding, operand, pc);
	} else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		   operand->encoding != ZYDIS_OPERAND_ENCODING_MASK) {
		bytes = register_bytes(operand->reg.value, operand->size / CHAR_BIT);
	}
	if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ)
		add_input(decoding, bytes);
	if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE && bytes.home != HOME_NONE)
		decoding->outputs[decoding->output_count++] = bytes;
}

static void take_flags(struct decoding *decoding)
{
	const ZydisAccessedFlags *flags = decoding->insn.cpu_flags;
	const uint32_t others =
		ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF | ZYDIS_CPUFLAG_PF;
	const uint32_t tested = flags ? flags->tested : 0;
	const uint32_t written =
		flags ? flags->modified | flags->set_0 | flags->set_1 | flags->undefined : 0;
	const int first = !(written & ZYDIS_CPUFLAG_CF), last = !!(written & others);

	if (tested & ZYDIS_CPUFLAG_CF)
		add_input(decoding, in_registers(FILE_CARRY_AT, 1));
	if (tested & others)
		add_input(decoding, in_registers(FILE_FLAGS_AT, 1));
	if (first <= last)
		decoding->outputs[decoding->output_count++] =
			in_registers(FILE_CARRY_AT + first, last - first + 1);
}

/* A write to half of a register, or by AVX, clears what lies above it. */
static void clear_upper_part(struct decoding *decoding, struct bytes output)
{
	if (output.home != HOME_REGISTERS)
		return;
	if (output.at < FILE_CARRY_AT && (output.size == WORD / 2 || output.at >= FILE_MASKS_AT))
		add_constant(decoding, part_of(output, output.size, WORD - output.size));
	if (output.at >= FILE_VECTORS_AT && decoding->is_vex)
		add_constant(decoding, part_of(output, output.size, VECTOR_BYTES - output.size));
}

static void link_all(struct decoding *decoding, struct bytes output, int lane)
{
	if (!decoding->input_count && output.home != HOME_NONE)
		add_constant(decoding, output);
	for (size_t i = 0; i < decoding->input_count; i++)
		add_link(decoding, output, decoding->inputs[i],
			 decoding->inputs[i].size == output.size ? lane : 0);
}

/* Moves some bytes of the last input into the output. The rest of that is kept, taken from the
 * first input of an AVX form, or cleared. */
static void link_piece(struct decoding *decoding, int to_at, int from_at, int size, bool keeps_rest)
{
	const struct bytes to = decoding->outputs[0],
			   from = decoding->inputs[decoding->input_count - 1];
	const struct bytes other =
		decoding->input_count > 1 ? decoding->inputs[0] : (struct bytes){ 0 };
	const int end = to_at + size;

	add_copy(decoding, part_of(to, to_at, size), part_of(from, from_at, size));
	if (keeps_rest && !decoding->is_vex)
		return;
	add_copy(decoding, part_of(to, 0, to_at), part_of(other, 0, to_at));
	if (to.size > end)
		add_copy(decoding, part_of(to, end, to.size - end),
			 part_of(other, end, to.size - end));
}

static bool link_piece_move(struct decoding *decoding)
{
	for (const struct piece_move *move = piece_moves;
	     move < piece_moves + COUNT_OF(piece_moves); move++) {
		const int chosen =
			(uint8_t)decoding->immediate % MAX(XMM_BYTES / move->size, 2) * move->size;

		if (!begins(decoding->name, move->name) ||
		    decoding->outputs[0].size > MAX(2 * move->size, XMM_BYTES))
			continue;
		if (decoding->outputs[0].home != HOME_REGISTERS && move->keeps_rest)
			link_piece(decoding, 0, move->to_at, move->size, false);
		else
			link_piece(decoding, move->to_at == BY_IMMEDIATE ? chosen : move->to_at,
				   move->from_at == BY_IMMEDIATE ? chosen : move->from_at,
				   move->size, move->keeps_rest);
		return true;
	}
	return false;
}

static bool link_shuffle(struct decoding *decoding)
{
	const struct bytes to = decoding->outputs[0], first = decoding->inputs[0],
			   last = decoding->inputs[decoding->input_count - 1];
	const int shift = (uint8_t)decoding->immediate;

	if (decoding->insn.avx.vector_length > XMM_BYTES * CHAR_BIT ||
	    decoding->insn.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX || to.at < FILE_VECTORS_AT)
		return false;
	if (!strcmp(decoding->name, "palignr") && shift < XMM_BYTES) {
		add_copy(decoding, part_of(to, 0, XMM_BYTES - shift),
			 part_of(last, shift, XMM_BYTES - shift));
		add_copy(decoding, part_of(to, XMM_BYTES - shift, shift), part_of(first, 0, shift));
		return true;
	}
	for (const struct shuffle *row = shuffles; row < shuffles + COUNT_OF(shuffles); row++) {
		const int size = row->element, count = XMM_BYTES / size;
		const int choices = row->choices == BY_IMMEDIATE ? shift : row->choices;

		if (strcmp(decoding->name, row->name) != 0 ||
		    (row->choices == BY_IMMEDIATE && !decoding->has_immediate))
			continue;
		for (int i = 0; i < count; i++)
			add_copy(decoding, part_of(to, i * size, size),
				 part_of(row->from_last >> i & 1 ? last : first,
					 (choices >> (i * count / 2)) % count * size, size));
		return true;
	}
	return false;
}

static void link_move(struct decoding *decoding)
{
	const struct bytes to = decoding->outputs[0],
			   from = decoding->inputs[decoding->input_count - 1];
	const bool is_scalar = decoding->input_count > 1 && to.at >= FILE_VECTORS_AT &&
			       decoding->effects->extra == EXTRA_NONE;
	const int size =
		is_scalar ? decoding->operands[0].element_size / CHAR_BIT : MIN(to.size, from.size);

	if (!is_scalar) {
		decoding->inputs[0] = from;
		decoding->input_count = 1;
	}
	if (begins(decoding->name, "movsx")) {
		add_copy(decoding, part_of(to, 0, size), from);
		add_link(decoding, part_of(to, size, to.size - size), part_of(from, size - 1, 1),
			 0);
	} else {
		link_piece(decoding, 0, 0, size, false);
	}
}

/* A string instruction also steps its pointers, and `leave` reads rbp as one. */
static void keep_moved_data(struct decoding *decoding)
{
	if (decoding->insn.meta.category == ZYDIS_CATEGORY_STRINGOP ||
	    decoding->insn.mnemonic == ZYDIS_MNEMONIC_LEAVE)
		decoding->input_count = MIN(decoding->input_count, 1);
	decoding->output_count = 1;
}

static bool link_by_bytes(struct decoding *decoding)
{
	const ZydisMnemonic mnemonic = decoding->insn.mnemonic;
	const struct bytes value = decoding->outputs[0];
	const int shift = (int)(decoding->immediate / CHAR_BIT), rest = value.size - shift;

	if (!decoding->has_immediate || value.at >= FILE_MASKS_AT)
		return false;
	if (mnemonic == ZYDIS_MNEMONIC_AND) {
		for (int i = 0; i < value.size; i++)
			add_copy(decoding, part_of(value, i, 1),
				 (uint8_t)(decoding->immediate >> i * CHAR_BIT)
					 ? part_of(value, i, 1)
					 : (struct bytes){ 0 });
		return true;
	}
	if ((mnemonic != ZYDIS_MNEMONIC_SHL && mnemonic != ZYDIS_MNEMONIC_SHR) ||
	    decoding->immediate % CHAR_BIT || shift <= 0 || rest <= 0)
		return false;
	add_copy(decoding, part_of(value, mnemonic == ZYDIS_MNEMONIC_SHL ? shift : 0, rest),
		 part_of(value, mnemonic == ZYDIS_MNEMONIC_SHL ? 0 : shift, rest));
	add_constant(decoding, part_of(value, mnemonic == ZYDIS_MNEMONIC_SHL ? 0 : rest, shift));
	return true;
}

/* As `xor eax, eax` has: the result is the same whatever the register holds. */
static void drop_cancelled_inputs(struct decoding *decoding)
{
	struct bytes *inputs = decoding->inputs;

	if (decoding->input_count < 2 || inputs[0].home != HOME_REGISTERS ||
	    inputs[1].home != HOME_REGISTERS || inputs[0].at != inputs[1].at ||
	    !is_among(decoding, cancelling))
		return;
	decoding->input_count -= 2;
	memmove(inputs, inputs + 2, decoding->input_count * sizeof *inputs);
}

/* The AVX form of scalar arithmetic takes the upper part of its result from its first input. */
static void narrow_to_scalar(struct decoding *decoding)
{
	const bool is_scalar = strstr(decoding->name, "ss") || strstr(decoding->name, "sd");

	if (!decoding->is_vex || !is_scalar || decoding->outputs[0].at < FILE_VECTORS_AT ||
	    decoding->outputs[0].size != XMM_BYTES || *decoding->name == 'p')
		return;
	if (decoding->input_count > 1 && is_among(decoding, unary_scalar)) {
		decoding->inputs[0] = decoding->inputs[1];
		decoding->input_count = 1;
	}
	for (size_t i = 0; i < decoding->input_count; i++)
		decoding->inputs[i].size = MIN(decoding->inputs[i].size,
					       decoding->operands[0].element_size / CHAR_BIT);
}

/* The loader saves the vector registers that hold arguments while it looks a function up. */
static void link_saved_state(struct decoding *decoding, bool is_save)
{
	for (int i = 0; i < ARGUMENT_VECTORS; i++) {
		const struct bytes saved = { (uint16_t)(SAVED_XMM_AT + i * XMM_BYTES), XMM_BYTES,
					     HOME_MEMORY };
		const struct bytes vector =
			in_registers(FILE_VECTORS_AT + i * VECTOR_BYTES, XMM_BYTES);

		add_copy(decoding, is_save ? saved : vector, is_save ? vector : saved);
	}
}

static void take_x87_stack(struct decoding *decoding)
{
	const char *end = decoding->name + strlen(decoding->name);

	if (decoding->insn.meta.category != ZYDIS_CATEGORY_X87_ALU)
		return;
	decoding->effects->x87_growth = (int8_t)(end[-1] == 'p' ? end[-2] == 'p' ? -2 : -1 : 0);
	if (!is_among(decoding, x87_pushes) || begins(decoding->name, "fldcw") ||
	    begins(decoding->name, "fldenv"))
		return;
	decoding->effects->x87_growth = 1;
	for (size_t i = 0; i < decoding->input_count; i++)
		decoding->inputs[i].at = (uint16_t)(decoding->inputs[i].at +
						    (decoding->inputs[i].home == HOME_REGISTERS));
}

static void take_extra(struct decoding *decoding)
{
	const ZydisDecodedInstruction *insn = &decoding->insn;
	struct effects *effects = decoding->effects;

	if (insn->meta.category == ZYDIS_CATEGORY_CMOV) {
		effects->extra = EXTRA_CONDITION;
		effects->extra_number = insn->opcode & 15;
	} else if (insn->attributes & ZYDIS_ATTRIB_HAS_REP &&
		   insn->meta.category == ZYDIS_CATEGORY_STRINGOP) {
		effects->extra = EXTRA_COUNT;
	} else if (insn->avx.mask.mode == ZYDIS_MASK_MODE_MERGING &&
		   insn->avx.mask.reg != ZYDIS_REGISTER_K0 &&
		   decoding->operands[0].element_size >= CHAR_BIT) {
		effects->extra = EXTRA_MASK;
		effects->extra_number = (uint8_t)ZydisRegisterGetId(insn->avx.mask.reg);
		effects->element = (uint8_t)(decoding->operands[0].element_size / CHAR_BIT);
	}
}

/* Returns how many of the outputs it has dealt with. */
static size_t link_first_outputs(struct decoding *decoding)
{
	if (!decoding->output_count)
		return 0;
	if (decoding->insn.mnemonic == ZYDIS_MNEMONIC_XCHG && decoding->output_count == 2) {
		add_copy(decoding, decoding->outputs[0], decoding->outputs[1]);
		add_copy(decoding, decoding->outputs[1], decoding->outputs[0]);
		return 2;
	}
	if (decoding->input_count && (link_piece_move(decoding) || link_shuffle(decoding)))
		return 1;
	if (is_among(decoding, moves) && !is_among(decoding, not_moves)) {
		keep_moved_data(decoding);
		if (decoding->input_count)
			link_move(decoding);
		return !!decoding->input_count;
	}
	if (link_by_bytes(decoding))
		return 1;
	narrow_to_scalar(decoding);
	link_all(decoding, decoding->outputs[0],
		 is_among(decoding, bytewise)	? 1
		 : is_among(decoding, lanewise) ? decoding->operands[0].element_size / CHAR_BIT
						: 0);
	return 1;
}

static void link_operands(struct decoding *decoding, const struct guest_insn *insn)
{
	if (insn->class >= CLASS_JUMP) {
		link_all(decoding, (struct bytes){ 0 }, 0);
		if (decoding->output_count && decoding->outputs[0].home != HOME_REGISTERS)
			add_constant(decoding, decoding->outputs[0]);
		return;
	}
	drop_cancelled_inputs(decoding);
	take_x87_stack(decoding);
	for (size_t i = link_first_outputs(decoding); i < decoding->output_count; i++)
		link_all(decoding, decoding->outputs[i], 0);
	for (size_t i = 0; i < decoding->output_count; i++)
		clear_upper_part(decoding, decoding->outputs[i]);
}

void effects_decode(const struct guest_insn *insn, struct effects *effects)
{
	struct decoding decoding = { .effects = effects };
	ZydisDecoder decoder;

	memset(effects, 0, offsetof(struct effects, links));
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (insn->class == CLASS_PADDING || insn->class == CLASS_SYSCALL ||
	    ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, insn->bytes, insn->layout.length,
					       &decoding.insn, decoding.operands)))
		return;

	const ZydisInstructionCategory category = decoding.insn.meta.category;

	if (category == ZYDIS_CATEGORY_WIDENOP || category == ZYDIS_CATEGORY_NOP ||
	    category == ZYDIS_CATEGORY_PREFETCH || category == ZYDIS_CATEGORY_PREFETCHWT1)
		return;
	decoding.is_vex = insn->layout.encoding != ENCODING_LEGACY;
	decoding.name = ZydisMnemonicGetString(decoding.insn.mnemonic);
	decoding.name += decoding.is_vex && *decoding.name == 'v';
	take_extra(&decoding);
	for (size_t i = 0; i < decoding.insn.operand_count; i++)
		take_operand(&decoding, &decoding.operands[i], insn->pc);
	if (effects->extra != EXTRA_CONDITION)
		take_flags(&decoding);
	if (effects->access_count &&
	    (strstr(decoding.name, "xsave") || strstr(decoding.name, "xrstor")))
		link_saved_state(&decoding, strstr(decoding.name, "xsave"));
	else
		link_operands(&decoding, insn);
}

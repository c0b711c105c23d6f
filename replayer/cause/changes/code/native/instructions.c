/* Reads what an instruction means: its operation, constants and memory, without its registers, its
 * slots on the stack or any address. */
#include "replayer/cause/changes/code/native/binary.h"

#include "common/base/macros.h"

#include <Zydis/Zydis.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
	TEXT_SIZE = 256,
	LENGTH_WITHIN = 4, /* instructions from a string's address to its length */
	JUMP_CONDITIONS = 0xf,
	OPCODE_LOOPS = 0xe0, /* the conditional jumps come before these */
	PROLOGUE_BYTES = 16,
};

struct decoded {
	ZydisDecodedInstruction insn;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

struct reading {
	struct instruction_reader *reader;
	struct decoded decoded;
	struct cursor rest;
	uint64_t pc;
	struct machine_instruction *instruction;
	struct outline_op *op;
	/* What its constant or its memory stands for. */
	struct referent referent;
	uint64_t referred;
};

static bool decode(struct cursor *code, struct decoded *decoded)
{
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return code->left &&
	       ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code->at, code->left, &decoded->insn,
						   decoded->operands)) &&
	       cursor_take(code, decoded->insn.length);
}

static const ZydisDecodedOperand *operand_of(const struct decoded *decoded, ZydisOperandType type)
{
	for (size_t i = 0; i < decoded->insn.operand_count_visible; i++)
		if (decoded->operands[i].type == type)
			return &decoded->operands[i];
	return NULL;
}

/* Rust and Go put one string straight after another, and load the length soon after the address. */
static uint64_t string_length(const struct reading *reading)
{
	struct cursor code = reading->rest;
	struct decoded next;

	if (!reading->reader->binary->counts_strings)
		return 0;
	for (int i = 0; i < LENGTH_WITHIN && decode(&code, &next); i++) {
		const ZydisDecodedOperand *number = operand_of(&next, ZYDIS_OPERAND_TYPE_IMMEDIATE);

		if (number && next.insn.mnemonic == ZYDIS_MNEMONIC_MOV && number->imm.value.u)
			return number->imm.value.u;
	}
	return 1;
}

/* __FILE__ tells only where the program was built. The text has its quotes. */
static bool is_source_name(const char *text)
{
	static const char *const endings[] = { ".c\"",	 ".h\"",   ".cc\"", ".cpp\"",
					       ".cxx\"", ".hpp\"", ".rs\"" };
	const char *dot = strrchr(text, '.');

	for (size_t i = 0; dot && !strchr(text, '%') && i < COUNT_OF(endings); i++)
		if (!strcmp(dot, endings[i]))
			return true;
	return false;
}

static uint64_t refer(struct reading *reading, uint64_t address, uint64_t size)
{

	free(reading->referent.text);
	reading->referent = binary_referent(reading->reader->binary, address, size,
					    size ? 0 : string_length(reading));
	reading->referred = address;
	if (reading->referent.is_data) {
		reading->op->data = address;
		reading->op->data_size = (uint32_t)size;
	}
	if (is_source_name(reading->referent.text)) {
		reading->instruction->names_source = true;
		reading->referent.meaning = 1;
	}
	return reading->referent.meaning;
}

static bool is_stack(const struct reading *reading, ZydisRegister base)
{
	return base == ZYDIS_REGISTER_RSP ||
	       (base == ZYDIS_REGISTER_RBP && reading->reader->has_frame_pointer);
}

/* 0 for a slot on the stack. */
static uint64_t memory_meaning(struct reading *reading, const ZydisDecodedOperand *operand)
{
	const ZydisDecodedOperandMem *memory = &operand->mem;
	const uint64_t size = memory->type == ZYDIS_MEMOP_TYPE_AGEN ? 0 : operand->size / 8U;
	const uint64_t displacement = (uint64_t)memory->disp.value;
	const bool writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
	uint64_t where = displacement;

	if (is_stack(reading, memory->base) && !memory->index)
		return 0;
	reading->op->writes_data = writes && !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ);
	if (memory->base == ZYDIS_REGISTER_RIP)
		where = refer(reading, reading->rest.address + displacement, size);
	else if (binary_is_fixed_address(reading->reader->binary, displacement))
		where = refer(reading, displacement, memory->base || memory->index ? 0 : size);
	else if (is_stack(reading, memory->base) || memory->segment == ZYDIS_REGISTER_FS)
		where = 0;
	return mix_number(mix_number(size << 1 | writes, where),
			  memory->scale > 1 ? memory->scale : 0);
}

uint64_t meaning_of_call(const char *name)
{
	return mix_number(ZYDIS_MNEMONIC_CALL, mix_text(0, name));
}

static bool is_within(const struct machine_function *function, uint64_t address)
{
	vec_each(fragment, &function->fragments)
		if (span_holds(*fragment, address))
			return true;
	return span_holds(function->code, address);
}

/* A jump to another function is a call. A branch means the same as its opposite. */
static void read_transfer(struct reading *reading)
{
	struct machine_instruction *instruction = reading->instruction;
	const ZydisDecodedInstruction *insn = &reading->decoded.insn;
	const ZydisDecodedOperand *operand = &reading->decoded.operands[0];
	const bool is_direct = operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	const uint64_t target = reading->rest.address + operand->imm.value.u;
	uint64_t *meanings = reading->op->meanings;

	instruction->ends_block = true;
	if (insn->meta.category == ZYDIS_CATEGORY_COND_BR) {
		instruction->is_branch = true;
		instruction->is_negated = insn->opcode & 1;
		instruction->target = target;
		meanings[0] = mix_number(ZYDIS_MNEMONIC_JZ, (insn->opcode & JUMP_CONDITIONS) >> 1);
	} else if (is_direct && insn->mnemonic == ZYDIS_MNEMONIC_JMP &&
		   is_within(reading->reader->function, target)) {
		instruction->is_jump = true;
		instruction->target = target;
	} else if (is_direct) {
		meanings[0] = mix_number(ZYDIS_MNEMONIC_CALL, refer(reading, target, 0));
	} else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		const uint64_t memory = memory_meaning(reading, operand);

		meanings[0] = mix_number(ZYDIS_MNEMONIC_CALL, reading->referent.meaning);
		meanings[1] = reading->referent.text ? 0 : memory;
	} else {
		meanings[0] = mix_number(ZYDIS_MNEMONIC_CALL, 0);
	}
}

static bool is_copy(const ZydisDecodedInstruction *insn)
{
	const char *name = ZydisMnemonicGetString(insn->mnemonic);

	switch (insn->meta.category) {
	case ZYDIS_CATEGORY_DATAXFER:
		return !strstr(name, "movsx") && !strstr(name, "movbe");
	case ZYDIS_CATEGORY_PUSH:
	case ZYDIS_CATEGORY_POP:
		return true;
	default:
		return insn->mnemonic == ZYDIS_MNEMONIC_LEAVE ||
		       insn->mnemonic == ZYDIS_MNEMONIC_VZEROUPPER;
	}
}

/* An operation and its constant, with the ways to write the same one made alike. */
struct operation {
	uint64_t name; /* 0 for a plain copy */
	bool has_number;
	uint64_t number;
};

static struct operation operation_of(const struct decoded *decoded)
{
	const ZydisDecodedOperand *operands = decoded->operands;
	const ZydisDecodedOperand *constant = operand_of(decoded, ZYDIS_OPERAND_TYPE_IMMEDIATE);
	const ZydisMnemonic name = decoded->insn.mnemonic;
	const uint64_t number = constant ? constant->imm.value.u : 0;
	const bool is_on_itself = decoded->insn.operand_count_visible == 2 &&
				  operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
				  operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
				  operands[0].reg.value == operands[1].reg.value;

	if (is_copy(&decoded->insn))
		return (struct operation){ constant ? ZYDIS_MNEMONIC_MOV : 0, constant, number };
	if (is_on_itself && strstr(ZydisMnemonicGetString(name), "xor"))
		return (struct operation){ ZYDIS_MNEMONIC_MOV, true, 0 };
	if (is_on_itself && name == ZYDIS_MNEMONIC_TEST)
		return (struct operation){ ZYDIS_MNEMONIC_CMP, true, 0 };
	if (name == ZYDIS_MNEMONIC_INC || name == ZYDIS_MNEMONIC_DEC)
		return (struct operation){ ZYDIS_MNEMONIC_ADD, true,
					   name == ZYDIS_MNEMONIC_INC ? 1 : UINT64_MAX };
	if (name == ZYDIS_MNEMONIC_SUB && constant)
		return (struct operation){ ZYDIS_MNEMONIC_ADD, true, -number };
	if (decoded->insn.meta.category == ZYDIS_CATEGORY_CMOV)
		return (struct operation){ ZYDIS_MNEMONIC_CMOVZ, true, decoded->insn.opcode >> 1 };
	return (struct operation){ name, constant, number };
}

static void set_operation(struct reading *reading, struct operation operation)
{
	struct outline_op *op = reading->op;

	if (!operation.has_number) {
		op->meanings[0] = operation.name;
	} else if (binary_is_fixed_address(reading->reader->binary, operation.number)) {
		op->meanings[0] = mix_number(operation.name, refer(reading, operation.number, 0));
	} else {
		op->meanings[0] = mix_number(operation.name, operation.number);
		if (operation.name == ZYDIS_MNEMONIC_MOV)
			reading->instruction->constant = operation.number;
	}
}

/* The compiler adds with `lea` where that saves a copy. */
static void read_address(struct reading *reading)
{
	const ZydisDecodedOperand *operand = &reading->decoded.operands[1];
	const ZydisDecodedOperandMem *memory = &operand->mem;

	if (memory->base == ZYDIS_REGISTER_RIP || is_stack(reading, memory->base) ||
	    memory->scale > 1 || (memory->index && memory->disp.value))
		reading->op->meanings[0] = memory_meaning(reading, operand);
	else if (memory->index || memory->disp.value)
		set_operation(reading, (struct operation){ ZYDIS_MNEMONIC_ADD, !memory->index,
							   (uint64_t)memory->disp.value });
}

static void read_work(struct reading *reading)
{
	const struct decoded *decoded = &reading->decoded;
	const ZydisDecodedOperand *memory = operand_of(decoded, ZYDIS_OPERAND_TYPE_MEMORY);
	const ZydisDecodedOperand *operands = decoded->operands;
	const bool sets_register = decoded->insn.operand_count_visible == 2 &&
				   operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER;

	if (sets_register && operands[0].reg.value == ZYDIS_REGISTER_RSP)
		return;
	if (sets_register && operands[0].reg.value == ZYDIS_REGISTER_RBP &&
	    operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	    operands[1].reg.value == ZYDIS_REGISTER_RSP &&
	    reading->pc - reading->reader->function->code.start < PROLOGUE_BYTES)
		reading->reader->has_frame_pointer = true;
	if (decoded->insn.mnemonic == ZYDIS_MNEMONIC_LEA) {
		read_address(reading);
		return;
	}
	set_operation(reading, operation_of(decoded));
	if (memory)
		reading->op->meanings[1] = memory_meaning(reading, memory);
}

/* As other tools spell them. */
static const char *branch_name(const ZydisDecodedInstruction *insn)
{
	static const char *const names[] = { "jo", "jno", "jb", "jae", "je", "jne", "jbe", "ja",
					     "js", "jns", "jp", "jnp", "jl", "jge", "jle", "jg" };

	return insn->opcode < OPCODE_LOOPS ? names[insn->opcode & JUMP_CONDITIONS]
					   : ZydisMnemonicGetString(insn->mnemonic);
}

static char *text_of(const struct reading *reading)
{
	const struct decoded *decoded = &reading->decoded;
	ZydisFormatter formatter;
	char text[TEXT_SIZE] = "";

	if (reading->instruction->is_jump || reading->instruction->is_branch)
		return xstrdup(branch_name(&decoded->insn));
	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
	formatter.hex_uppercase = false;
	formatter.addr_padding_absolute = formatter.disp_padding = formatter.imm_padding =
		ZYDIS_PADDING_DISABLED;
	formatter.disp_base = formatter.imm_base = ZYDIS_NUMERIC_BASE_DEC;
	formatter.imm_signedness = ZYDIS_SIGNEDNESS_AUTO;
	formatter.addr_base = ZYDIS_NUMERIC_BASE_DEC;
	ZydisFormatterFormatInstruction(&formatter, &decoded->insn, decoded->operands,
					decoded->insn.operand_count_visible, text, sizeof text,
					reading->pc, NULL);

	AUTO_FREE char *address =
		reading->referent.text ? xasprintf("%" PRIu64, reading->referred) : NULL;
	const char *found = address ? strstr(text, address) : NULL;

	return found ? xasprintf("%.*s%s%s", (int)(found - text), text, reading->referent.text,
				 found + strlen(address))
		     : xstrdup(text);
}

bool instruction_read(struct instruction_reader *reader, struct cursor *code,
		      struct machine_instruction *instruction)
{
	struct reading reading = { .reader = reader,
				   .pc = code->address,
				   .instruction = instruction,
				   .op = &instruction->op };
	struct outline_op *op = &instruction->op;

	if (!decode(code, &reading.decoded))
		return false;
	reading.rest = *code;
	*instruction = (struct machine_instruction){ .op.address = reading.pc,
						     .length = reading.decoded.insn.length };
	switch (reading.decoded.insn.meta.category) {
	case ZYDIS_CATEGORY_NOP:
	case ZYDIS_CATEGORY_WIDENOP:
	case ZYDIS_CATEGORY_CET:
	case ZYDIS_CATEGORY_INTERRUPT:
		return true;
	case ZYDIS_CATEGORY_RET:
		instruction->ends_block = true;
		break;
	case ZYDIS_CATEGORY_CALL:
	case ZYDIS_CATEGORY_COND_BR:
	case ZYDIS_CATEGORY_UNCOND_BR:
		read_transfer(&reading);
		break;
	default:
		read_work(&reading);
	}
	op->text = text_of(&reading);
	/* The text of an address may differ where its meaning does not. */
	op->exact =
		reading.referent.text ? op->meanings[0] + op->meanings[1] : mix_text(0, op->text);
	free(reading.referent.text);
	return true;
}

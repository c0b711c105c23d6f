/* Stubs, known by their names or by their instructions. */
#include "common/symbols/stubs.h"

#include "common/base/macros.h"

enum {
	CALL_BYTES = 5,
	PLT_ALIGNMENT = 8,
	MAX_SHAPE = 4,
};

static const char *const section_names[] = { ".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt" };

static const char *const symbol_prefixes[] = {
	"__x86_indirect_thunk", "__x86_return_thunk",	      "__llvm_retpoline_",
	"__llvm_lvi_thunk_",	"__llvm_external_retpoline_",
};

/* A sequence of instructions, which OP_INVALID ends. */
typedef enum op_kind shape[MAX_SHAPE + 1];

/* Each may start with endbr64. */
static const shape plt_shapes[] = {
	{ OP_PUSH_SLOT, OP_JUMP_SLOT, OP_NOP },	   /* the head, which enters the loader */
	{ OP_JUMP_SLOT, OP_PUSH_NUMBER, OP_JUMP }, /* a lazy entry */
	{ OP_PUSH_NUMBER, OP_JUMP, OP_NOP }, /* its second half, where .plt.sec has the first */
	{ OP_JUMP_SLOT, OP_NOP },	     /* an entry that is bound at load */
};

/* After its call, a thunk has a loop that catches speculation, and then what the call goes to. */
static const shape thunk_trap = { OP_PAUSE, OP_FENCE, OP_JUMP };
static const shape thunk_exit = { OP_SET_RETURN, OP_RETURN };

/* These bytes only choose where to decode: "pause; lfence", and how a PLT entry can begin. */
static const uint8_t trap_bytes[] = { 0xf3, 0x90, 0x0f, 0xae, 0xe8 };
static const uint8_t plt_first_bytes[] = { 0xff, 0xf2, 0xf3 };

bool stub_is_section(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(section_names); i++)
		if (strcmp(name, section_names[i]) == 0)
			return true;
	return false;
}

bool stub_is_symbol(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(symbol_prefixes); i++)
		if (strncmp(name, symbol_prefixes[i], strlen(symbol_prefixes[i])) == 0)
			return true;
	return false;
}

/* Steps over the instructions if they have the shape. */
static bool take_shape(struct disasm *disasm, struct cursor *code, const enum op_kind *kinds)
{
	struct cursor rest = *code;

	for (; *kinds != OP_INVALID; kinds++)
		if (disasm_next(disasm, &rest).kind != *kinds)
			return false;
	*code = rest;
	return true;
}

uint64_t stub_thunk_end(struct disasm *disasm, struct cursor code)
{
	if (code.left < CALL_BYTES + sizeof trap_bytes ||
	    memcmp(code.at + CALL_BYTES, trap_bytes, sizeof trap_bytes) != 0)
		return 0;

	struct op call = disasm_next(disasm, &code);

	if (call.kind != OP_CALL || !take_shape(disasm, &code, thunk_trap))
		return 0;
	cursor_take(&code, call.target - code.address);
	return take_shape(disasm, &code, thunk_exit) ? code.address : 0;
}

static bool take_padding(struct disasm *disasm, struct cursor *code)
{
	while (code->address % PLT_ALIGNMENT)
		if (disasm_next(disasm, code).kind != OP_NOP)
			return false;
	return true;
}

static bool take_plt_entry(struct disasm *disasm, struct cursor *code)
{
	struct cursor body = *code;

	if (!code->left || !memchr(plt_first_bytes, *code->at, sizeof plt_first_bytes))
		return false;
	take_shape(disasm, &body, (shape){ OP_LANDING });
	for (size_t i = 0; i < COUNT_OF(plt_shapes); i++) {
		struct cursor rest = body;

		if (take_shape(disasm, &rest, plt_shapes[i]) && take_padding(disasm, &rest)) {
			*code = rest;
			return true;
		}
	}
	return false;
}

uint64_t stub_plt_end(struct disasm *disasm, struct cursor code)
{
	uint64_t end = 0;

	while (take_plt_entry(disasm, &code))
		end = code.address;
	return end;
}

void stub_find_thunks(struct disasm *disasm, struct cursor code, address_list *found)
{
	while (code.left > CALL_BYTES) {
		const uint8_t *trap = memmem(code.at + CALL_BYTES, code.left - CALL_BYTES,
					     trap_bytes, sizeof trap_bytes);

		if (!trap)
			return;
		cursor_take(&code, (size_t)(trap - code.at) - CALL_BYTES);

		uint64_t end = stub_thunk_end(disasm, code);

		if (end)
			address_list_add(found, code.address, end);
		cursor_take(&code, end ? end - code.address : 1);
	}
}

void stub_find_plts(struct disasm *disasm, struct cursor code, address_list *found)
{
	cursor_take(&code, ALIGN_UP(code.address, PLT_ALIGNMENT) - code.address);
	while (code.left) {
		uint64_t end = stub_plt_end(disasm, code);

		if (end)
			address_list_add(found, code.address, end);
		cursor_take(&code, end ? end - code.address : PLT_ALIGNMENT);
	}
}

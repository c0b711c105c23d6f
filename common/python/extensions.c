/* Finds the code in numpy and greenlet that the replay hooks, in stripped files too. */
#include "common/python/builtins.h"

#include "common/base/macros.h"
#include "common/symbols/loaded.h"

/* The complaint of the function through which every call of a ufunc passes. */
static const char ufunc_complaint[] = "%s() takes from %d to %d positional arguments";

/* From 3.13, a free-threaded build imports this and no other does. */
static const char free_threaded_import[] = "_Py_DecRefShared";

enum {
	UFUNC_NAME_AT = 56,
	FREE_THREADED_HEADER_EXTRA = 16,
	REX_WIDE = 0x48,
	REX_HIGH_REGISTER = 0x04,
	OPCODE_ADD = 0x01,
	OPCODE_LEA = 0x8d,
	MODRM_REGISTER = 0x38,
	MODRM_RIP = 0x05,
	MODRM_RSP = 0xc4,
	MODRM_RBP = 0xc5,
	LEA_BYTES = 7,
	ADD_BYTES = 3,
};

/* The address of some text in the file's constants, or 0. */
static uint64_t find_text(const struct loaded *loaded, const char *text)
{
	/* Backwards, since constants follow the code, which is larger. */
	for (size_t i = loaded->count; i--;) {
		const struct loaded_segment *segment = &loaded->segments[i];
		const uint8_t *found = memmem(segment->bytes, segment->size, text, strlen(text));

		if (found)
			return segment->start + (uint64_t)(found - segment->bytes);
	}
	return 0;
}

/* Whether the bytes start a 64-bit instruction of this form, with any register as the other. */
static bool has_form(const uint8_t *code, uint8_t opcode, uint8_t modrm)
{
	return code[1] == opcode && (code[0] & ~REX_HIGH_REGISTER) == REX_WIDE &&
	       (code[2] & ~MODRM_REGISTER) == modrm;
}

/*   lea REG, [rip + target] */
static bool takes_address(const uint8_t *code, uint64_t address, uint64_t target)
{
	int32_t distance;

	memcpy(&distance, code + LEA_BYTES - sizeof distance, sizeof distance);
	return address + LEA_BYTES + (uint64_t)distance == target &&
	       has_form(code, OPCODE_LEA, MODRM_RIP);
}

/*   add rsp, REG
 *   add rbp, REG */
static bool moves_stack(const uint8_t *code)
{
	return has_form(code, OPCODE_ADD, MODRM_RSP) &&
	       has_form(code + ADD_BYTES, OPCODE_ADD, MODRM_RBP);
}

/* The first instruction that takes the address `target`, or if that is 0 moves the stack. */
static uint64_t find_instruction(const struct loaded *loaded, uint64_t target)
{
	for (size_t i = 0; i < loaded->count; i++) {
		const struct loaded_segment *segment = &loaded->segments[i];

		for (uint64_t at = 0; segment->code && at + LEA_BYTES <= segment->size; at++)
			if (target ? takes_address(segment->bytes + at, segment->start + at, target)
				   : moves_stack(segment->bytes + at))
				return segment->start + at;
	}
	return 0;
}

static void find_ufunc_call(struct module *module, const struct loaded *loaded,
			    struct python_extension *extension)
{
	uint64_t complaint = find_text(loaded, ufunc_complaint);
	uint64_t use = complaint ? find_instruction(loaded, complaint) : 0;

	if (!use)
		return;

	struct code_range range = module_code_at(module, use);

	if (range.role != CODE_FUNCTION &&
	    (range.role != CODE_FRAGMENT || range.owner == range.start))
		return;
	extension->ufunc_call = range.owner;
	extension->ufunc_name_at = UFUNC_NAME_AT;
	if (find_text(loaded, free_threaded_import))
		extension->ufunc_name_at += FREE_THREADED_HEADER_EXTRA;
}

static struct code_range find_greenlet_switch(struct module *module, const struct loaded *loaded)
{
	uint64_t move = find_instruction(loaded, 0);
	struct code_range range = module_code_at(module, move);

	return move && range.role == CODE_FUNCTION ? range : (struct code_range){ 0 };
}

struct python_extension python_extension_find(struct module *module)
{
	struct python_extension extension = { 0 };
	bool numpy = module_export(module, "PyInit__multiarray_umath");
	bool greenlet = module_export(module, "PyInit__greenlet");
	struct loaded loaded;

	if (!numpy && !greenlet)
		return extension;
	module_load(module, &loaded);
	if (numpy)
		find_ufunc_call(module, &loaded, &extension);
	if (greenlet)
		extension.greenlet_switch = find_greenlet_switch(module, &loaded);
	loaded_deinit(&loaded);
	return extension;
}

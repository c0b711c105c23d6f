/* Recognising a CPython interpreter by what it exports. */
#include "common/python/interpreter.h"

#include "common/base/alloc.h"
#include "common/base/diag.h"
#include "common/base/macros.h"
#include "common/python/layouts.h"
#include "common/x86/classify.h"

#include <string.h>

static const char debug_cookie[] = "xdebugpy";

enum {
	DEBUG_FREE_THREADED_AT = 16
};

/* Before 3.11 the version shows only in the newest function. */
static const struct {
	const char *symbol;
	unsigned minor;
} early_versions[] = {
	{ "PyIter_Send", 10 },
	{ "PyCMethod_New", 9 },
	{ "PyCode_NewWithPosOnlyArgs", 8 },
};

static unsigned find_minor_version(struct module *module)
{
	uint64_t address = module_symbol(module, "Py_Version");
	const uint8_t *version = address ? module_bytes(module, address, sizeof(uint32_t)) : NULL;

	if (version)
		return version[3] == 3 ? version[2] : 0;
	for (size_t i = 0; i < COUNT_OF(early_versions); i++)
		if (module_symbol(module, early_versions[i].symbol))
			return early_versions[i].minor;
	return 0;
}

static bool is_free_threaded(struct module *module, uint64_t runtime)
{
	const uint8_t *debug = module_bytes(module, runtime, DEBUG_FREE_THREADED_AT + 1);

	return debug && !memcmp(debug, debug_cookie, sizeof debug_cookie - 1) &&
	       debug[DEBUG_FREE_THREADED_AT];
}

/* The cold part is the one other range that the function jumps into. */
static struct code_range find_cold_part(struct module *module, struct code_range function)
{
	const uint8_t *bytes = module_bytes(module, function.start, function.end - function.start);
	struct guest_insn insn = { .pc = function.start };

	for (; bytes && insn.pc < function.end; insn.pc = insn_next(&insn)) {
		insn.bytes = bytes + (insn.pc - function.start);
		if (insn_decode(insn.bytes, function.end - insn.pc, &insn.layout) != DECODE_OK)
			break;
		insn_classify(&insn);
		if (insn.class != CLASS_JUMP && insn.class != CLASS_JUMP_IF)
			continue;

		uint64_t target = insn_branch_target(&insn);

		if (target >= function.start && target < function.end)
			continue;

		struct code_range other = module_code_at(module, target);

		if (other.role == CODE_FRAGMENT ||
		    (other.role != CODE_STUB && target != other.start))
			return other;
	}
	return (struct code_range){ 0 };
}

struct python_interpreter *python_recognise(struct module *module)
{
	uint64_t evaluate = module_symbol(module, "_PyEval_EvalFrameDefault");
	uint64_t runtime = evaluate ? module_symbol(module, "_PyRuntime") : 0;
	uint64_t code_type = runtime ? module_symbol(module, "PyCode_Type") : 0;

	if (!code_type)
		return NULL;

	unsigned minor = find_minor_version(module);
	struct python_interpreter python = {
		.layout = python_layout_for(minor, is_free_threaded(module, runtime)),
		.evaluate = module_code_at(module, evaluate),
		.runtime = runtime,
		.start_up = module_symbol(module, "Py_InitializeFromConfig"),
		.shut_down = module_symbol(module, "Py_FinalizeEx"),
	};

	if (python.layout)
		python.free_code = module_pointer(module, code_type + python.layout->type_dealloc);
	if (!python.free_code || python.evaluate.start != evaluate) {
		diag_warn("%s is a Python (3.%u) whose layout is unknown: showing its C calls only",
			  module_name(module), minor);
		return NULL;
	}
	python.evaluate_cold = find_cold_part(module, python.evaluate);

	const uint64_t traceback = module_symbol(module, "PyTraceBack_Here");

	if (traceback) {
		python.traceback = module_code_at(module, traceback);
		python.traceback_cold = find_cold_part(module, python.traceback);
	}
	return xmemdup(&python, sizeof python);
}

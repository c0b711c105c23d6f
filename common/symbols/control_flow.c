/* Finds a function's calls and the targets of its jumps, in one pass over its instructions. */
#include "common/symbols/control_flow.h"

#include "common/symbols/module.h"
#include "common/x86/classify.h"

#include <string.h>

struct scan {
	address_list *marks;
	struct module *module;
	struct span code;
	const struct inlined_tree *inlined;
};

static void mark_call(const struct scan *scan, uint64_t pc, uint64_t target)
{
	const struct inlined *caller = inlined_tree_at(scan->inlined, pc);
	const bool calls_rest = caller && module_is_part(scan->module, target) &&
				strcmp(module_name_at(scan->module, target), caller->name) == 0;

	address_list_add(scan->marks, pc, FLOW_CALLS | (calls_rest ? FLOW_CALLS_REST : 0));
}

static void mark_jump(const struct scan *scan, uint64_t pc, uint64_t target)
{
	const bool crosses =
		inlined_tree_at(scan->inlined, pc) != inlined_tree_at(scan->inlined, target);

	address_list_add(scan->marks, target, FLOW_JUMPED_TO | (crosses ? FLOW_CROSSED_TO : 0));
	if (!span_holds(scan->code, target))
		mark_call(scan, pc, target);
}

/* Returns whether control can go on to the next instruction. */
static bool mark_instruction(const struct scan *scan, const struct guest_insn *insn)
{
	switch (insn->class) {
	case CLASS_JUMP:
	case CLASS_JUMP_IF:
	case CLASS_LOOP:
		mark_jump(scan, insn->pc, insn_branch_target(insn));
		return insn->class != CLASS_JUMP;
	case CLASS_CALL:
		mark_call(scan, insn->pc, insn_branch_target(insn));
		return true;
	case CLASS_CALL_INDIRECT:
	case CLASS_JUMP_INDIRECT:
	case CLASS_SYSCALL:
		address_list_add(scan->marks, insn->pc, FLOW_CALLS);
		return insn->class != CLASS_JUMP_INDIRECT;
	default:
		return insn->class != CLASS_RETURN && insn->class != CLASS_TRAP;
	}
}

void control_flow_gather(address_list *marks, struct module *module, struct span code,
			 const struct inlined_tree *inlined)
{
	const struct scan scan = { marks, module, code, inlined };
	struct guest_insn insn = {
		.pc = code.start, .bytes = module_bytes(module, code.start, code.end - code.start)
	};
	bool falls = true;

	while (insn.bytes && insn.pc < code.end &&
	       insn_decode(insn.bytes, code.end - insn.pc, &insn.layout) == DECODE_OK) {
		insn_classify(&insn);
		if (insn.class != CLASS_PADDING) {
			if (!falls)
				address_list_add(marks, insn.pc, FLOW_FOLLOWS_BREAK);
			falls = mark_instruction(&scan, &insn);
		}
		insn.bytes += insn.layout.length;
		insn.pc = insn_next(&insn);
	}
}

/* Drives libunwind with the program's registers, which are not those of the replaying process. */
#include "replayer/state/native_stack.h"

#include "common/base/diag.h"

#include <libunwind.h>
#include <string.h>
#include <sys/ucontext.h>

/* libunwind exports this for those who find the tables themselves, but no header declares it. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t pc, unw_dyn_info_t *table,
			unw_proc_info_t *info, int needs_rules, void *context);

enum {
	FRAMES_MAX = 1 << 20,
	ADDRESS_SIZE = sizeof(uint64_t),
	REGISTER_COUNT = UNW_X86_64_RIP + 1,
	TABLE_AT = ADDRESS_SIZE, /* where libunwind is shown a table; no program has memory there */
	SIGRETURN_SYSCALL_AT = 7,
};

/* What a handler returns to: mov $SYS_rt_sigreturn, %rax; syscall. */
static const uint8_t sigreturn_code[] = { 0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05 };

/* In DWARF's order: a register's number in instructions, and its place in a signal's context. */
static const struct {
	uint8_t gpr, saved;
} registers[UNW_X86_64_RIP] = {
	{ GPR_RAX, REG_RAX }, { GPR_RDX, REG_RDX }, { GPR_RCX, REG_RCX }, { GPR_RBX, REG_RBX },
	{ GPR_RSI, REG_RSI }, { GPR_RDI, REG_RDI }, { GPR_RBP, REG_RBP }, { GPR_RSP, REG_RSP },
	{ GPR_R8, REG_R8 },   { GPR_R9, REG_R9 },   { GPR_R10, REG_R10 }, { GPR_R11, REG_R11 },
	{ GPR_R12, REG_R12 }, { GPR_R13, REG_R13 }, { GPR_R14, REG_R14 }, { GPR_R15, REG_R15 },
};

struct unwinder {
	struct peek *peek;
	const struct code_space *space;
	uint64_t registers[REGISTER_COUNT];
	int32_t table[2]; /* one row of an .eh_frame_hdr */
	native_stack frames;
};

/* A static program has no .eh_frame_hdr, so the module finds the entry, and it gets a table. */
static int find_rules(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *info, int needs_rules,
		      void *context)
{
	struct unwinder *unwinder = context;
	const struct code_area *area = space_area_at(unwinder->space, GUEST(pc));
	uint64_t entry = area && area->origin
				 ? module_unwind_entry(area->origin->module, pc - area->bias)
				 : 0;

	if (!entry)
		return -UNW_ENOINFO;
	entry += area->bias;
	unwinder->table[0] = (int32_t)(pc - entry);

	unw_dyn_info_t table = {
		.start_ip = pc,
		.end_ip = pc + 1,
		.format = UNW_INFO_FORMAT_REMOTE_TABLE,
		.u.rti = { .segbase = entry, .table_len = 1, .table_data = TABLE_AT },
	};

	return search_unwind_table(space, pc, &table, info, needs_rules, context);
}

static void release_rules(unw_addr_space_t space, unw_proc_info_t *info, void *context)
{
	(void)space, (void)info, (void)context;
}

static int find_registered_code(unw_addr_space_t space, unw_word_t *list, void *context)
{
	(void)space, (void)context;
	*list = 0;
	return -UNW_ENOINFO;
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int writes,
			 void *context)
{
	struct unwinder *unwinder = context;

	(void)space;
	if (writes)
		return -UNW_EINVAL;
	if (address != TABLE_AT)
		return peek_bytes(unwinder->peek, address, value, sizeof *value) ? 0 : -UNW_EINVAL;
	memcpy(value, unwinder->table, sizeof *value);
	return 0;
}

static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
			   int writes, void *context)
{
	const struct unwinder *unwinder = context;

	(void)space;
	if (writes || number < 0 || number >= REGISTER_COUNT)
		return -UNW_EBADREG;
	*value = unwinder->registers[number];
	return 0;
}

static bool is_sigreturn(struct peek *peek, uint64_t address)
{
	uint8_t code[sizeof sigreturn_code];

	return peek_bytes(peek, address, code, sizeof code) &&
	       !memcmp(code, sigreturn_code, sizeof code);
}

static void load_interrupted(struct unwinder *unwinder, uint64_t context)
{
	gregset_t saved;

	peek_bytes(unwinder->peek, context + offsetof(ucontext_t, uc_mcontext.gregs), saved,
		   sizeof saved);
	for (size_t i = 0; i < COUNT_OF(registers); i++)
		unwinder->registers[i] = (uint64_t)saved[registers[i].saved];
	unwinder->registers[UNW_X86_64_RIP] = (uint64_t)saved[REG_RIP];
}

/* Whether the return address is likely to be on top of the stack: after a call through a bad
 * pointer, or around the C library's clone, where the unwind table has a hole. */
static bool is_bare(struct unwinder *unwinder, uint64_t pc)
{
	const struct code_area *area = space_area_at(unwinder->space, GUEST(pc));

	if (!area)
		return !peek_word(unwinder->peek, pc);
	return area->origin && module_is_c_library(area->origin->module) &&
	       !module_unwind_entry(area->origin->module, pc - area->bias);
}

/* A new thread's stack may begin with the address of its function, which is none. */
static bool is_return_address(const struct unwinder *unwinder, uint64_t address)
{
	const struct code_area *area = space_area_at(unwinder->space, GUEST(address));

	return area &&
	       (!area->origin || module_code_at(area->origin->module, address - area->bias).start !=
					 address - area->bias);
}

static void leave_bare_frame(struct unwinder *unwinder)
{
	uint64_t *pc = &unwinder->registers[UNW_X86_64_RIP];
	uint64_t *sp = &unwinder->registers[UNW_X86_64_RSP];
	const uint64_t after = peek_word(unwinder->peek, *sp);

	if (!is_bare(unwinder, *pc) || !is_return_address(unwinder, after))
		return;
	vec_push(&unwinder->frames, (struct native_frame){ *pc, *sp, *sp, after, false });
	*pc = after - 1;
	*sp += ADDRESS_SIZE;
}

/* Adds frames up to the outermost, or to a signal's; then it returns true, with new registers. */
static bool unwind_to_signal(struct unwinder *unwinder, unw_addr_space_t space)
{
	unw_cursor_t cursor;

	leave_bare_frame(unwinder);

	unw_word_t pc = unwinder->registers[UNW_X86_64_RIP];
	unw_word_t sp = unwinder->registers[UNW_X86_64_RSP];
	const bool started = !unw_init_remote(&cursor, space, unwinder);

	for (bool is_caller = false; unwinder->frames.count < FRAMES_MAX; is_caller = true) {
		vec_push(&unwinder->frames,
			 (struct native_frame){ .pc = pc - is_caller, .sp = sp });

		struct native_frame *frame = vec_last(&unwinder->frames);

		if (is_sigreturn(unwinder->peek, pc) ||
		    is_sigreturn(unwinder->peek, pc - SIGRETURN_SYSCALL_AT)) {
			*frame = (struct native_frame){ pc, sp, sp, 0, true };
			load_interrupted(unwinder, sp);
			return true;
		}
		if (!started || unw_step(&cursor) <= 0 || unw_get_reg(&cursor, UNW_REG_IP, &pc) ||
		    unw_get_reg(&cursor, UNW_REG_SP, &sp) || sp <= frame->sp ||
		    !space_area_at(unwinder->space, GUEST(pc - 1)))
			break;
		frame->slot = sp - ADDRESS_SIZE;
		frame->after = pc;
	}
	return false;
}

native_stack native_unwind(struct peek *peek, const struct code_space *space,
			   const struct guest_regs *regs)
{
	unw_accessors_t accessors = { .find_proc_info = find_rules,
				      .put_unwind_info = release_rules,
				      .get_dyn_info_list_addr = find_registered_code,
				      .access_mem = access_memory,
				      .access_reg = access_register };
	unw_addr_space_t remote = unw_create_addr_space(&accessors, 0);
	struct unwinder unwinder = { .peek = peek, .space = space };

	if (!remote)
		diag_fail("out of memory");
	for (size_t i = 0; i < COUNT_OF(registers); i++)
		unwinder.registers[i] = regs->gpr[registers[i].gpr];
	unwinder.registers[UNW_X86_64_RIP] = regs->pc;
	while (unwind_to_signal(&unwinder, remote))
		continue;
	unw_destroy_addr_space(remote);
	return unwinder.frames;
}

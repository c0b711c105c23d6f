/* What a copy that has been cut loose from its trace does in place of following it. */
#include "common/runtime/replay/replay.h"

#include <asm/errno.h>
#include <linux/mman.h>

static int64_t make_call(const struct guest_regs *regs)
{
	const uint64_t *gpr = regs->gpr, number = gpr[GPR_RAX];
	const uint64_t args[] = { gpr[GPR_RDI], gpr[GPR_RSI], gpr[GPR_RDX],
				  gpr[GPR_R10], gpr[GPR_R8],  gpr[GPR_R9] };

	if (number == __NR_write && (args[0] == 1 || args[0] == 2))
		return host_call(HOST_PRINT, args[0], args[1], args[2]);
	if (number == __NR_brk)
		return 0;
	if (number != __NR_munmap && number != __NR_mprotect && number != __NR_mremap &&
	    !(number == __NR_mmap && args[3] & MAP_ANONYMOUS))
		return -ENOSYS;

	const int64_t result =
		own_syscall(number, args[0], args[1], args[2], args[3], args[4], args[5]);

	if (!is_error(result))
		lookup_note_memory_call(number, args, result);
	return result;
}

void detached_take_entry(struct runtime_thread *thread, enum runtime_entry entry)
{
	if (entry == ENTRY_SYSCALL)
		guest_finish_syscall(thread, make_call(&thread->regs));
	else if (entry == ENTRY_INPUT)
		thread->regs.pc += control.input.length;
}

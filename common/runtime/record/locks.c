/* mlockall. The kernel's would count our region against the program's limit and fill the whole
 * cache, so each of the program's mappings is locked by itself. */
#include "common/runtime/record/record.h"

#include <asm/errno.h>
#include <linux/mman.h>

bool lock_new_mapping(uint64_t address, uint64_t size)
{
	const unsigned flags = control.recording.future_locks;

	if (LIKELY(!flags))
		return true;
	if (own_syscall(__NR_mlock2, address, size, MLOCK_ONFAULT))
		return false;
	if (!(flags & MCL_ONFAULT))
		own_syscall(__NR_mlock, address, size); /* which fails on what cannot be touched */
	return true;
}

int64_t call_mlockall(struct runtime_thread *thread, struct syscall_call *call)
{
	const unsigned flags = (unsigned)call->args[0], kinds = MCL_CURRENT | MCL_FUTURE;

	if (!(flags & kinds) || flags & ~(kinds | MCL_ONFAULT))
		return gate(thread, call);

	/* An empty range fails only for a process that may lock nothing. */
	int64_t result = own_syscall(__NR_mlock, 0, 0);

	if (!result && flags & MCL_CURRENT)
		result = host_call(HOST_LOCK_ALL, flags & MCL_ONFAULT, 0, 0);
	if (!result)
		control.recording.future_locks = flags & MCL_FUTURE ? (uint8_t)flags : 0;
	return result;
}

int64_t call_munlockall(struct runtime_thread *thread, struct syscall_call *call)
{
	const int64_t result = gate(thread, call);

	if (!result)
		control.recording.future_locks = 0;
	return result;
}

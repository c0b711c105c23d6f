/* Saves the part of a thread's state that is only in the processor, so that a checkpoint can be
 * taken while the thread waits, without interrupting it. */
#include "common/runtime/record/record.h"

#include <asm/prctl.h>

void park(struct runtime_thread *thread, enum parking how)
{
	struct recording_thread *own = &thread->recording;

	futex_guard_robust_locks(thread);
	if (control.recording.has_xsave)
		__asm__ volatile("xsave64 %0"
				 : "+m"(own->xstate)
				 : "a"(PARKED_XSTATE_PARTS), "d"(0));
	else
		__asm__ volatile("fxsave64 %0" : "+m"(own->xstate));
	if (control.recording.has_fsgsbase) {
		__asm__ volatile("rdfsbase %0; rdgsbase %1"
				 : "=r"(own->fs_base), "=r"(own->gs_base));
	} else {
		own_syscall(__NR_arch_prctl, ARCH_GET_FS, &own->fs_base);
		own_syscall(__NR_arch_prctl, ARCH_GET_GS, &own->gs_base);
	}
	own->parked = how;
}

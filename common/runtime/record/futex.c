/* Futex words that the kernel would write while another thread has the turn. The runtime writes
 * them itself, under the turn: priority-inheritance locks, and what happens at thread exit. */
#include "common/runtime/record/record.h"

#include <errno.h>
#include <linux/futex.h>

enum {
	OPERATION_LOCK_PI2 = 13,
	ROBUST_ENTRY_IS_PI = 1,
};

/* Waiters and wakers of these words always use the shared form, whatever the program asked for. */
static void wake_all(uint64_t address)
{
	own_syscall(__NR_futex, address, FUTEX_WAKE, INT32_MAX);
}

static int64_t wait_for_change(struct runtime_thread *thread, uint64_t address, unsigned flags,
			       uint32_t value, uint64_t deadline)
{
	const uint64_t args[SYSCALL_ARGS] = { address, FUTEX_WAIT_BITSET | flags, value, deadline,
					      0,       FUTEX_BITSET_MATCH_ANY };
	bool lends = turn_is_contended();

	if (lends)
		turn_lend(thread, true);

	int64_t result = gate_pass(thread, __NR_futex, args, NULL);

	if (lends)
		turn_take(thread);
	return result <= RESTART_IF_ASKED ? RESTART_ALWAYS : result;
}

static int64_t lock(struct runtime_thread *thread, uint64_t address, bool may_wait, unsigned clock,
		    uint64_t deadline)
{
	const uint32_t tid = (uint32_t)own_syscall(__NR_gettid);

	for (uint32_t word;;) {
		turn_share(thread);
		if (!access_read(address, &word, sizeof word))
			return -EFAULT;

		uint32_t owner = word & FUTEX_TID_MASK;

		if (owner == tid)
			return -EDEADLK;
		if (owner && !may_wait)
			return -EAGAIN;
		word |= owner ? FUTEX_WAITERS : tid;
		if (!log_store(address, &word, sizeof word))
			return -EFAULT;
		if (!owner)
			return 0;

		int64_t result = wait_for_change(thread, address, clock, word, deadline);

		if (result && result != -EAGAIN)
			return result;
	}
}

static int64_t unlock(uint64_t address)
{
	uint32_t word;

	if (!access_read(address, &word, sizeof word))
		return -EFAULT;
	if ((word & FUTEX_TID_MASK) != own_syscall(__NR_gettid))
		return -EPERM;
	word = 0;
	log_store(address, &word, sizeof word);
	wake_all(address);
	return 0;
}

static int64_t wait_plainly(struct runtime_thread *thread, struct syscall_call *call)
{
	const bool is_timed = call->args[3];

	control.recording.timed_waits += is_timed;

	const int64_t result = call_by_table(thread, call);

	control.recording.timed_waits -= is_timed;
	return result;
}

int64_t call_futex(struct runtime_thread *thread, struct syscall_call *call)
{
	const uint64_t *args = call->args;
	unsigned clock = args[1] & FUTEX_CLOCK_REALTIME;

	switch ((int)args[1] & FUTEX_CMD_MASK) {
	case FUTEX_LOCK_PI:
		return lock(thread, args[0], true, FUTEX_CLOCK_REALTIME, args[3]);
	case OPERATION_LOCK_PI2:
		return lock(thread, args[0], true, clock, args[3]);
	case FUTEX_TRYLOCK_PI:
		return lock(thread, args[0], false, 0, 0);
	case FUTEX_UNLOCK_PI:
		return unlock(args[0]);
	case FUTEX_WAIT_REQUEUE_PI: /* glibc has not used these since 2.25 */
	case FUTEX_CMP_REQUEUE_PI:
		return -ENOSYS;
	case FUTEX_WAIT:
	case FUTEX_WAIT_BITSET:
		return wait_plainly(thread, call);
	default:
		return call_by_table(thread, call);
	}
}

static void mark_owner_dead(uint64_t entry, const struct robust_list_head *head, uint32_t tid)
{
	uint64_t address = (entry & ~(uint64_t)ROBUST_ENTRY_IS_PI) + (uint64_t)head->futex_offset;
	uint32_t word;

	if (!access_read(address, &word, sizeof word))
		return;
	if ((word & FUTEX_TID_MASK) == tid) {
		word = (word & FUTEX_WAITERS) | FUTEX_OWNER_DIED;
		log_store(address, &word, sizeof word);
	}
	wake_all(address);
}

static void release_robust_list(uint64_t head_at)
{
	const uint32_t tid = (uint32_t)own_syscall(__NR_gettid);
	struct robust_list_head head;

	if (!access_read(head_at, &head, sizeof head))
		return;

	uint64_t entry = (uint64_t)head.list.next;

	for (unsigned seen = 0; entry != head_at && seen < ROBUST_LIST_LIMIT; seen++) {
		mark_owner_dead(entry, &head, tid);
		if (!access_read(entry & ~(uint64_t)ROBUST_ENTRY_IS_PI, &entry, sizeof entry))
			break;
	}
	if (head.list_op_pending)
		mark_owner_dead((uint64_t)head.list_op_pending, &head, tid);
}

void futex_guard_robust_locks(struct runtime_thread *thread)
{
	struct recording_thread *own = &thread->recording;
	struct robust_list_head head;

	if (!control.recording.maps_shared || own->stops_at_exit || !own->robust_list ||
	    !access_read(own->robust_list, &head, sizeof head) ||
	    ((uint64_t)head.list.next == own->robust_list && !head.list_op_pending))
		return;
	own->stops_at_exit = true;
	host_call(HOST_HOLDS_ROBUST_LOCK, 0, 0, 0);
}

void futex_release_at_exit(const struct runtime_thread *thread)
{
	const struct recording_thread *own = &thread->recording;
	const uint32_t zero = 0;

	own_syscall(__NR_set_robust_list, 0, sizeof(struct robust_list_head));
	own_syscall(__NR_set_tid_address, 0);
	if (own->robust_list)
		release_robust_list(own->robust_list);
	if (own->clear_tid_at && log_store(own->clear_tid_at, &zero, sizeof zero))
		own_syscall(__NR_futex, own->clear_tid_at, FUTEX_WAKE, 1);
}

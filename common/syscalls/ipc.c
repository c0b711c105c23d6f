/* Calls by which threads and processes meet: futex, and the controls of System V IPC. */
#include <linux/errno.h>
#include <linux/futex.h>
#include <linux/msg.h>
#include <linux/sem.h>
#include <linux/shm.h>

#include "common/syscalls/families.h"
#include "common/syscalls/rules.h"

enum {
	WAITS = SYSCALL_MAY_BLOCK | SYSCALL_SLEEPS,
	FUTEX_LOCK_PI_ANY_CLOCK = 13, /* FUTEX_LOCK_PI2 */
	/* Only the kernel knows the size of a set, but a sembuf can name no more than this. */
	MAX_SEMAPHORES = 1 << 16,
};

/* The words of priority-inheritance locks are left out: the recorder emulates those operations. */
static const struct command_row futex_operations[] = {
	COMMAND(FUTEX_WAKE),
	COMMAND_WITH(FUTEX_WAIT, WAITS),
	COMMAND(FUTEX_WAKE_BITSET),
	COMMAND_WITH(FUTEX_WAIT_BITSET, WAITS),
	COMMAND(FUTEX_REQUEUE),
	COMMAND(FUTEX_CMP_REQUEUE),
	/* It changes the word before it looks at the comparison, which may be a bad one. */
	COMMAND_OUT(FUTEX_WAKE_OP, OBJECT_WHEN(5, uint32_t, WHEN_ALWAYS)),
	COMMAND_WITH(FUTEX_LOCK_PI, WAITS),
	COMMAND_WITH(FUTEX_LOCK_PI_ANY_CLOCK, WAITS),
	COMMAND(FUTEX_TRYLOCK_PI),
	COMMAND(FUTEX_UNLOCK_PI),
	COMMAND_WITH(FUTEX_WAIT_REQUEUE_PI, WAITS),
	COMMAND(FUTEX_CMP_REQUEUE_PI),
};

void syscall_prepare_futex(struct syscall_call *call, const struct syscall_memory *memory)
{
	uint32_t modifiers = FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME;

	if (!syscall_apply_command(call, memory, futex_operations, COUNT_OF(futex_operations),
				   (uint32_t)syscall_arg(call, 2) & ~modifiers))
		call->refusal = ENOSYS;
}

static const struct command_row queue_commands[] = {
	COMMAND(IPC_RMID),
	COMMAND(IPC_SET),
	COMMAND_OUT(IPC_STAT, OBJECT(3, struct msqid64_ds)),
	COMMAND_OUT(MSG_STAT, OBJECT(3, struct msqid64_ds)),
	COMMAND_OUT(MSG_STAT_ANY, OBJECT(3, struct msqid64_ds)),
	COMMAND_OUT(IPC_INFO, OBJECT(3, struct msginfo)),
	COMMAND_OUT(MSG_INFO, OBJECT(3, struct msginfo)),
};

void syscall_prepare_msgctl(struct syscall_call *call, const struct syscall_memory *memory)
{
	if (!syscall_apply_command(call, memory, queue_commands, COUNT_OF(queue_commands),
				   (uint32_t)syscall_arg(call, 2)))
		call->refusal = EINVAL;
}

static const struct command_row semaphore_commands[] = {
	COMMAND(IPC_RMID),
	COMMAND(IPC_SET),
	COMMAND_OUT(IPC_STAT, OBJECT(4, struct semid64_ds)),
	COMMAND_OUT(SEM_STAT, OBJECT(4, struct semid64_ds)),
	COMMAND_OUT(SEM_STAT_ANY, OBJECT(4, struct semid64_ds)),
	COMMAND_OUT(IPC_INFO, OBJECT(4, struct seminfo)),
	COMMAND_OUT(SEM_INFO, OBJECT(4, struct seminfo)),
	COMMAND(GETPID),
	COMMAND(GETVAL),
	COMMAND(GETNCNT),
	COMMAND(GETZCNT),
	COMMAND(SETVAL),
	COMMAND(SETALL),
};

void syscall_prepare_semctl(struct syscall_call *call, const struct syscall_memory *memory)
{
	uint32_t command = (uint32_t)syscall_arg(call, 3);

	if (command == GETALL)
		syscall_add_buffer(call, syscall_arg(call, 4), MAX_SEMAPHORES * sizeof(uint16_t),
				   WHEN_SUCCESS);
	else if (!syscall_apply_command(call, memory, semaphore_commands,
					COUNT_OF(semaphore_commands), command))
		call->refusal = EINVAL;
}

static const struct command_row segment_commands[] = {
	COMMAND(IPC_RMID),
	COMMAND(IPC_SET),
	COMMAND_OUT(IPC_STAT, OBJECT(3, struct shmid64_ds)),
	COMMAND_OUT(SHM_STAT, OBJECT(3, struct shmid64_ds)),
	COMMAND_OUT(SHM_STAT_ANY, OBJECT(3, struct shmid64_ds)),
	COMMAND_OUT(IPC_INFO, OBJECT(3, struct shminfo64)),
	COMMAND_OUT(SHM_INFO, OBJECT(3, struct shm_info)),
	COMMAND(SHM_LOCK),
	COMMAND(SHM_UNLOCK),
};

void syscall_prepare_shmctl(struct syscall_call *call, const struct syscall_memory *memory)
{
	if (!syscall_apply_command(call, memory, segment_commands, COUNT_OF(segment_commands),
				   (uint32_t)syscall_arg(call, 2)))
		call->refusal = EINVAL;
}

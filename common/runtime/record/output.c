/* Writes that others have to know about: to standard output and error, to files that are mapped
 * somewhere, to a process's memory, and to a JIT's log. */
#include "common/runtime/record/record.h"

#include <asm/fcntl.h>
#include <asm/stat.h>
#include <errno.h>
#include <linux/fs.h>
#include <linux/futex.h>
#include <time.h>

enum lock_state {
	LOCK_FREE,
	LOCK_HELD,
	LOCK_WANTED,
};

enum {
	LOCK_WAIT_NANOSECONDS = 20 * 1000 * 1000,
	LOCK_WAITS_MAX = 50, /* the holder may be stopped, or dead */
};

static bool bypasses_memory(uint64_t number)
{
	return number == __NR_sendfile || number == __NR_splice || number == __NR_tee ||
	       number == __NR_copy_file_range;
}

static bool is_watched(const struct stat *file)
{
	uint32_t count = __atomic_load_n(&global.watched_count, __ATOMIC_ACQUIRE);

	for (uint32_t i = 0; i < count; i++)
		if (global.watched[i].inode == file->st_ino &&
		    global.watched[i].device == file->st_dev)
			return true;
	return false;
}

static void announce_write(struct runtime_thread *thread, const struct stat *file)
{
	host_call(HOST_WILL_WRITE_FILE, file->st_dev, file->st_ino, 0);
	turn_share(thread);
}

static void add_size(void *total, uint64_t address, uint64_t size, unsigned flags)
{
	(void)address, (void)flags;
	*(uint64_t *)total += size;
}

static uint64_t poked_address(const struct syscall_call *call, uint64_t fd)
{
	if (call->number == __NR_pwrite64 || call->number == __NR_pwritev ||
	    (call->number == __NR_pwritev2 && call->args[3] != UINT64_MAX))
		return call->args[3];
	return (uint64_t)own_syscall(__NR_lseek, fd, 0, SEEK_CUR);
}

/* The file may lead to a program that `exec` is still starting. By the end of the first wait the
 * supervisor knows of it, so it is told twice. */
static void announce_poke(struct runtime_thread *thread, const struct syscall_call *call,
			  uint64_t fd)
{
	struct syscall_call whole = *call;
	uint64_t size = 0;

	whole.result = INT64_MAX;
	syscall_sent(&whole, &checked_memory, add_size, &size);
	for (int round = 0; round < 2; round++) {
		host_call(HOST_WILL_WRITE_MEMORY, fd, poked_address(call, fd), size);
		turn_share(thread);
	}
}

static bool may_have_truncated(const struct syscall_call *call)
{
	return call->number == __NR_truncate || call->number == __NR_creat ||
	       call->number == __NR_openat2 ||
	       (call->number == __NR_open && call->args[1] & O_TRUNC) ||
	       (call->number == __NR_openat && call->args[2] & O_TRUNC);
}

void output_note_path_call(struct runtime_thread *thread, const struct syscall_call *call)
{
	struct stat file = { 0 };

	if (!global.watched_count || call->result < 0)
		return;
	if (call->number == __NR_truncate)
		own_syscall(__NR_stat, call->args[0], &file);
	else if (call->flags & SYSCALL_OPENS)
		own_syscall(__NR_fstat, call->result, &file);
	if (!file.st_ino || !is_watched(&file))
		return;
	host_call(HOST_OPENED_FILE, file.st_dev, file.st_ino, may_have_truncated(call));
	if (!may_have_truncated(call))
		return;
	announce_write(thread, &file);
	host_call(HOST_WROTE_FILE, 0, 0, 0);
}

int output_prepare(struct runtime_thread *thread, const struct syscall_call *call, uint64_t fd,
		   struct write_watch *watch)
{
	struct stat file = { 0 };

	watch->role = descriptor_role(thread, fd);
	if (watch->role == ROLE_STDOUT || watch->role == ROLE_STDERR) {
		/* Callers fall back to read and write, whose bytes replay can show. */
		if (bypasses_memory(call->number))
			return EINVAL;
		watch->lock = &global.output_locks[watch->role == ROLE_STDERR &&
						   !control.recording.one_output];
	}
	if (watch->role == ROLE_MEMORY)
		announce_poke(thread, call, fd);
	if (global.watched_count && call->flags & SYSCALL_WRITES_FILE &&
	    !own_syscall(__NR_fstat, fd, &file) && is_watched(&file)) {
		watch->watched = true;
		announce_write(thread, &file);
	}
	return 0;
}

/* Writers take their numbers in the order in which the kernel gets their bytes. */
bool output_lock(const struct runtime_thread *thread, struct write_watch *watch)
{
	const struct timespec limit = { 0, LOCK_WAIT_NANOSECONDS };
	uint32_t state = LOCK_FREE;
	unsigned waits = 0;

	if (!__atomic_compare_exchange_n(watch->lock, &state, LOCK_HELD, false, __ATOMIC_ACQUIRE,
					 __ATOMIC_RELAXED)) {
		while (__atomic_exchange_n(watch->lock, LOCK_WANTED, __ATOMIC_ACQUIRE) &&
		       waits < LOCK_WAITS_MAX) {
			if (__atomic_load_n(&thread->signal_pending, __ATOMIC_RELAXED))
				return false;
			waits += own_syscall(__NR_futex, watch->lock, FUTEX_WAIT, LOCK_WANTED,
					     &limit) == -ETIMEDOUT;
		}
	}
	watch->numbered = true;
	watch->sequence = __atomic_fetch_add(&global.output_sequence, 1, __ATOMIC_RELAXED);
	return true;
}

void output_unlock(const struct write_watch *watch)
{
	if (__atomic_exchange_n(watch->lock, LOCK_FREE, __ATOMIC_RELEASE) == LOCK_WANTED)
		own_syscall(__NR_futex, watch->lock, FUTEX_WAKE, 1);
}

static void log_sent(void *context, uint64_t address, uint64_t size, unsigned flags)
{
	const struct write_watch *watch = context;
	struct record_output *output = log_begin(RECORD_OUTPUT, watch->role, sizeof *output);

	(void)flags;
	output->sequence = watch->sequence;
	output->address = address;
	output->size = size;
	output->digest = guest_bytes_digest(address, size);
	log_commit(&output->head);
}

static void log_jit_text(void *context, uint64_t address, uint64_t size, unsigned flags)
{
	const struct write_watch *watch = context;
	const enum jit_log kind = watch->role == ROLE_PYPY_LOG ? JIT_LOG_PYPY : JIT_LOG_PERF_MAP;

	(void)flags;
	for (uint64_t piece; size; address += piece, size -= piece) {
		piece = MIN(size, RECORD_PAYLOAD_MAX);

		struct record_jit_log *record =
			log_begin(RECORD_JIT_LOG, kind, sizeof *record + piece);

		if (access_read(address, record->bytes, piece))
			log_commit(&record->head);
	}
}

/* Where in the file the call wrote. Returns false if that is not known. */
static bool find_written(const struct syscall_call *call, uint64_t fd, uint64_t *offset)
{
	if ((call->number == __NR_pwrite64 || call->number == __NR_pwritev) &&
	    !(own_syscall(__NR_fcntl, fd, F_GETFL) & O_APPEND))
		*offset = call->args[3];
	else if (call->number == __NR_write || call->number == __NR_writev)
		*offset = (uint64_t)(own_syscall(__NR_lseek, fd, 0, SEEK_CUR) - call->result);
	else
		return false;
	return true;
}

void output_log(struct runtime_thread *thread, const struct syscall_call *call, uint64_t fd,
		const struct write_watch *watch)
{
	uint64_t offset = 0, size = (uint64_t)call->result;

	/* Even an empty write is logged, so that replay need not wait for its number. */
	if (watch->numbered && call->result <= 0)
		log_sent((void *)watch, 0, 0, 0);
	if (call->result < 0 && watch->watched)
		host_call(HOST_WROTE_FILE, 0, 0, 0);
	/* A write that meets a bad buffer fails, but what came before that stays written. */
	if (watch->role == ROLE_MEMORY)
		host_call(HOST_WROTE_MEMORY,
			  call->result >= 0 || call->result == -EFAULT ? size : 0, 0, 0);
	if (call->result < 0)
		return;
	if (watch->numbered) {
		turn_hold_memory(thread);
		syscall_sent(call, &checked_memory, log_sent, (void *)watch);
		turn_end_hold();
	}
	if (watch->role == ROLE_PERF_MAP || watch->role == ROLE_PYPY_LOG)
		syscall_sent(call, &checked_memory, log_jit_text, (void *)watch);
	if (!watch->watched)
		return;
	if (!find_written(call, fd, &offset))
		size = call->number == __NR_ftruncate ? 0 : UINT64_MAX;
	host_call(HOST_WROTE_FILE, offset, size, 0);
}

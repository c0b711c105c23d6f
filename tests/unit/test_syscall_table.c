/* The system-call table's rows and flags, and what one thread's real calls cannot show. */
#include "tests/unit/syscall_scene.h"

#include <asm/prctl.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/if_packet.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "common/syscalls/numbers.h"

enum {
	NUMBER_LIMIT = 1024,
	X32_BIT = 0x40000000,
	RESTART_WITH_BLOCK = 516,
	WAITS = SYSCALL_MAY_BLOCK | SYSCALL_SLEEPS,
};

static void every_call_in_the_headers_has_a_row_of_its_name(void **state)
{
	static const char prefix[] = "#define __NR_";
	FILE *macros = popen("echo '#include <asm/unistd_64.h>' | cc -dM -E -", "r");
	char line[256];
	int count = 0;

	(void)state;
	assert_non_null(macros);
	while (fgets(line, sizeof(line), macros)) {
		char *rest = line + strlen(prefix);

		if (strncmp(line, prefix, strlen(prefix)) != 0)
			continue;

		const char *name = strsep(&rest, " ");
		const struct syscall_row *row = syscall_row(strtoul(rest, NULL, 10));

		assert_string_equal(row ? row->name : "no row", name);
		count++;
	}
	assert_int_equal(pclose(macros), 0);
	assert_true(count > 300);
}

static void rows_are_consistent(void **state)
{
	(void)state;
	for (uint64_t number = 0; number < NUMBER_LIMIT; number++) {
		const struct syscall_row *row = syscall_row(number);
		bool assigned = number <= NR_uprobe ||
				(number >= SYS_pidfd_send_signal && number <= NR_rseq_slice_yield);

		assert_int_equal(row != NULL, assigned);
		if (!row) {
			assert_int_equal(PREPARED(number, 0).refusal, ENOSYS);
			continue;
		}
		assert_true(!(row->flags & SYSCALL_SLEEPS) || row->flags & SYSCALL_MAY_BLOCK);
		assert_true(!(row->flags & SYSCALL_WRITES_FILE) || row->written_fd_arg);
		assert_true(MAX(MAX(row->fd_arg, row->path_arg), row->written_fd_arg) <=
			    SYSCALL_ARGS);
		assert_true(!row->path_arg || row->path_arg != row->fd_arg);
	}
	assert_null(syscall_row(X32_BIT | SYS_read));
	assert_null(syscall_row(UINT64_MAX));
}

static void what_writes_memory_unseen_is_refused(void **state)
{
	static const int absent[] = { SYS_rseq,		  SYS_io_uring_setup,	 SYS_io_setup,
				      SYS_userfaultfd,	  SYS_perf_event_open,	 SYS_vmsplice,
				      SYS_modify_ldt,	  SYS_process_vm_writev, NR_mseal,
				      NR_map_shadow_stack };
	enum {
		SHADOW_STACK_ENABLE = 0x5001,
		KVM_RUN = 0xae80
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(absent); i++)
		assert_int_equal(PREPARED((uint64_t)absent[i], 0).refusal, ENOSYS);
	assert_int_equal(PREPARED(SYS_prctl, PR_SET_TSC, PR_TSC_SIGSEGV).refusal, EINVAL);
	assert_int_equal(PREPARED(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH).refusal, EINVAL);
	assert_int_equal(PREPARED(SYS_arch_prctl, ARCH_SET_CPUID).refusal, ENODEV);
	assert_int_equal(PREPARED(SYS_arch_prctl, SHADOW_STACK_ENABLE).refusal, EINVAL);
	assert_int_equal(PREPARED(SYS_getsockopt, 3, IPPROTO_TCP, TCP_ZEROCOPY_RECEIVE).refusal,
			 ENOPROTOOPT);
	assert_int_equal(PREPARED(SYS_setsockopt, 3, SOL_PACKET, PACKET_RX_RING).refusal,
			 ENOPROTOOPT);
	assert_int_equal(PREPARED(SYS_socket, AF_XDP).refusal, EAFNOSUPPORT);
	assert_int_equal(PREPARED(SYS_ioctl, 3, KVM_RUN).refusal, ENOTTY);
	assert_int_equal(PREPARED(SYS_futex, 0, FUTEX_LOCK_PI_PRIVATE).refusal, 0);
	assert_int_equal(PREPARED(SYS_seccomp, 1).refusal, 0);
}

static void flags_follow_the_arguments(void **state)
{
	(void)state;
	assert_int_equal(PREPARED(SYS_openat, AT_FDCWD, "fifo").flags,
			 SYSCALL_MAY_BLOCK | SYSCALL_OPENS);
	assert_int_equal(PREPARED(SYS_close, 3).flags, SYSCALL_MAY_BLOCK);
	assert_int_equal(PREPARED(SYS_flock, 3, LOCK_EX).flags, SYSCALL_MAY_BLOCK);
	assert_int_equal(PREPARED(SYS_flock, 3, LOCK_EX | LOCK_NB).flags, 0);
	assert_int_equal(PREPARED(SYS_fcntl, 3, F_SETLKW).flags, SYSCALL_MAY_BLOCK);
	assert_int_equal(PREPARED(SYS_fcntl, 3, F_SETLK).flags, 0);
	assert_int_equal(PREPARED(SYS_fcntl, 3, F_DUPFD_CLOEXEC).flags, SYSCALL_OPENS);
	assert_int_equal(PREPARED(SYS_fcntl, 3, 9999).flags, SYSCALL_UNKNOWN);
	assert_int_equal(PREPARED(SYS_ioctl, 3, TCSETSW).flags, SYSCALL_MAY_BLOCK);
	assert_int_equal(PREPARED(SYS_ioctl, 3, TCGETS).flags, 0);
	assert_int_equal(PREPARED(SYS_ioctl, 3, _IOR('d', 0, long)).flags,
			 SYSCALL_UNKNOWN | SYSCALL_MAY_BLOCK);
	assert_int_equal(PREPARED(SYS_futex, 0, FUTEX_WAIT_BITSET_PRIVATE).flags, WAITS);
	assert_int_equal(PREPARED(SYS_futex, 0, FUTEX_WAKE_PRIVATE).flags, 0);
	assert_int_equal(PREPARED(SYS_wait4, -1, 0, 0).flags, WAITS);
	assert_int_equal(PREPARED(SYS_wait4, -1, 0, WNOHANG).flags, 0);
	assert_int_equal(PREPARED(SYS_poll, 0, 0, -1).flags, WAITS);
	assert_int_equal(PREPARED(SYS_poll, 0, 0, 0).flags, 0);
	assert_int_equal(PREPARED(SYS_recvmsg, 3, 0, MSG_DONTWAIT).flags, 0);
}

struct ranges {
	size_t count;
	struct {
		uint64_t address, size;
		unsigned flags;
	} list[8];
};

static void collect(void *context, uint64_t address, uint64_t size, unsigned flags)
{
	struct ranges *ranges = context;

	assert_true(ranges->count < COUNT_OF(ranges->list));
	ranges->list[ranges->count].address = address;
	ranges->list[ranges->count].size = size;
	ranges->list[ranges->count++].flags = flags;
}

static struct ranges outputs_of(const struct syscall_call *call,
				const struct syscall_memory *memory)
{
	struct ranges ranges = { 0 };

	syscall_outputs(call, memory, collect, &ranges);
	return ranges;
}

static void restart_codes_count_as_interruptions(void **state)
{
	struct timespec left;
	struct syscall_call call = PREPARED(SYS_nanosleep, &left, &left);

	(void)state;
	assert_int_equal(outputs_of(&call, &own_memory).count, 0);
	call.result = -RESTART_WITH_BLOCK;
	assert_int_equal(outputs_of(&call, &own_memory).list[0].size, sizeof(left));
}

static void common_calls_need_no_checked_access(void **state)
{
	static const struct syscall_memory none = { NULL, NULL };
	static const int numbers[] = { SYS_read,       SYS_readv,    SYS_fstat,
				       SYS_getdents64, SYS_readlink, SYS_clock_gettime,
				       SYS_epoll_wait };
	char byte = 0;
	struct iovec vector = { &byte, 1 };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		struct syscall_call call = A_CALL((uint64_t)numbers[i], 0, &vector, 1);

		syscall_prepare(&call, &none);
		call.result = 1;

		struct ranges ranges = outputs_of(&call, &none);

		assert_int_equal(ranges.count, 1);
		assert_false(ranges.list[0].flags & RANGE_UNPROVEN);
	}
}

static void assert_sent(struct syscall_call call, int64_t result, const char *expected)
{
	struct ranges ranges = { 0 };
	char text[32] = "";

	call.result = result;
	syscall_sent(&call, &own_memory, collect, &ranges);
	for (size_t i = 0; i < ranges.count; i++)
		strncat(text, (const char *)ranges.list[i].address, ranges.list[i].size);
	assert_string_equal(text, expected);
}

static void sent_bytes_stop_at_the_result(void **state)
{
	struct iovec vector[] = { { "abc", 3 }, { NULL, 0 }, { "defg", 4 } };
	struct msghdr message = { .msg_iov = vector, .msg_iovlen = COUNT_OF(vector) };
	struct mmsghdr batch[] = { { message, 7 }, { message, 2 }, { message, 7 } };

	(void)state;
	assert_sent(A_CALL(SYS_write, 1, "abcdef", 6), 4, "abcd");
	assert_sent(A_CALL(SYS_write, 1, "abcdef", 6), -EPIPE, "");
	assert_sent(A_CALL(SYS_sendto, 1, "abcdef", 6), 6, "abcdef");
	assert_sent(A_CALL(SYS_writev, 1, vector, 3), 5, "abcde");
	assert_sent(A_CALL(SYS_pwritev2, 1, vector, 3), 2, "ab");
	assert_sent(A_CALL(SYS_sendmsg, 1, &message), 7, "abcdefg");
	assert_sent(A_CALL(SYS_sendmmsg, 1, batch, 3), 2, "abcdefgab");
	assert_sent(A_CALL(SYS_read, 0, "abcdef", 6), 6, "");
}

static _Alignas(PAGE_BYTES) uint8_t scratch[4 * PAGE_BYTES];

/* Makes a read from a pipe that holds `size` bytes, up to the point of copying back. */
static void read_into_scratch(struct syscall_call *call, size_t size, size_t scratch_size)
{
	static char bytes[sizeof(scratch)] = "abcdef";
	uint64_t args[SYSCALL_ARGS];
	int ends[2];

	assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
	assert_int_equal(write(ends[1], bytes, size), size);
	call->args[0] = (uint64_t)ends[0];
	syscall_prepare(call, &own_memory);
	syscall_redirect(call, &own_memory, scratch, scratch_size, args);
	call->result = raw_call(call->number, args);
	close(ends[0]);
	close(ends[1]);
}

static void a_vector_changed_during_the_wait_faults(void **state)
{
	char buffer[8] = "";
	struct iovec vector = { buffer, sizeof(buffer) };
	struct syscall_call call = A_CALL(SYS_readv, 0, &vector, 1);

	(void)state;
	read_into_scratch(&call, 6, sizeof(scratch));
	vector = (struct iovec){ NULL, 0 };
	syscall_copy_back(&call, &own_memory, scratch);
	assert_int_equal(call.result, -EFAULT);
	assert_string_equal(buffer, "");
}

static void a_buffer_unmapped_during_the_wait_faults(void **state)
{
	void *page =
		mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct syscall_call call = A_CALL(SYS_read, 0, page, 6);

	(void)state;
	read_into_scratch(&call, 6, sizeof(scratch));
	assert_int_equal(mprotect(page, PAGE_BYTES, PROT_NONE), 0);
	syscall_copy_back(&call, &own_memory, scratch);
	assert_int_equal(call.result, -EFAULT);
	assert_true(outputs_of(&call, &own_memory).list[0].flags & RANGE_UNPROVEN);
	munmap(page, PAGE_BYTES);
}

static void too_little_scratch_shortens_a_read(void **state)
{
	static char buffer[sizeof(scratch)];
	struct syscall_call call = A_CALL(SYS_read, 0, buffer, sizeof(buffer));

	(void)state;
	read_into_scratch(&call, 2 * PAGE_BYTES, 2 * PAGE_BYTES);
	assert_string_equal(buffer, "");
	syscall_copy_back(&call, &own_memory, scratch);
	assert_in_range(call.result, 6, 2 * PAGE_BYTES - 1);
	assert_string_equal(buffer, "abcdef");
}

static void ignore_range(void *context, uint64_t address, uint64_t size, unsigned flags)
{
	(void)context;
	assert_true(address != 0 && size != 0);
	assert_true(flags & RANGE_UNPROVEN);
}

/* No call is made: this is what the table does with any arguments that the kernel would reject. */
static void wild_arguments_are_survived(void **state)
{
	static uint64_t words[64];
	const uint64_t values[] = { 0,		1,	     2,		  5,
				    1025,	INT32_MAX,   UINT32_MAX,  INT64_MAX,
				    UINT64_MAX, WORD(words), WORD(words), WORD(words + 8) };
	unsigned seed = 1;

	(void)state;
	for (unsigned round = 0; round < 40 * (NR_rseq_slice_yield + 1); round++) {
		struct syscall_call call = { .number = round % (NR_rseq_slice_yield + 1) };
		uint64_t args[SYSCALL_ARGS];

		for (size_t i = 0; i < COUNT_OF(words); i++)
			words[i] = values[(size_t)rand_r(&seed) % COUNT_OF(values)];
		memcpy(call.args, words + 32, sizeof(call.args));
		syscall_prepare(&call, &own_memory);
		call.result = -EFAULT;
		syscall_outputs(&call, &own_memory, ignore_range, NULL);
		syscall_redirect(&call, &own_memory, scratch,
				 MIN(syscall_scratch_size(&call, &own_memory), sizeof(scratch)),
				 args);
		syscall_copy_back(&call, &own_memory, scratch);
		syscall_outputs(&call, &own_memory, ignore_range, NULL);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_call_in_the_headers_has_a_row_of_its_name),
		cmocka_unit_test(rows_are_consistent),
		cmocka_unit_test(what_writes_memory_unseen_is_refused),
		cmocka_unit_test(flags_follow_the_arguments),
		cmocka_unit_test(restart_codes_count_as_interruptions),
		cmocka_unit_test(common_calls_need_no_checked_access),
		cmocka_unit_test(sent_bytes_stop_at_the_result),
		cmocka_unit_test(a_vector_changed_during_the_wait_faults),
		cmocka_unit_test(a_buffer_unmapped_during_the_wait_faults),
		cmocka_unit_test(too_little_scratch_shortens_a_read),
		cmocka_unit_test(wild_arguments_are_survived),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

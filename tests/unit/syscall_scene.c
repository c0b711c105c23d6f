/* Plays scenes of real system calls, and compares what they wrote with what the table says. */
#include "tests/unit/syscall_scene.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/uio.h>

enum {
	ARENA_BYTES = KIB(96),
	EDGE_BYTES = KIB(8), /* the end of the arena, kept for out_at_edge */
	GAP_BYTES = 32,
	MAX_CHECKS = 64,
	MAX_DESCRIPTORS = 64,
	CANARIES = 2,
	OTHER_THREADS_BYTE = 0x77,
	INTERRUPT_MICROSECONDS = 2000,
};

static const uint8_t canaries[CANARIES] = { 0xa5, 0x3c };

/* What a call did when it was made directly. */
struct outcome {
	int64_t result;
	uint8_t before[ARENA_BYTES], after[ARENA_BYTES];
};

static struct {
	uint8_t *arena; /* then an unreadable page, then a read-only one */
	size_t used;
	bool in_buffer[ARENA_BYTES], covered[ARENA_BYTES];
	uint64_t data_size;
	unsigned canary, check_count, descriptor_count;
	bool redirected;
	int descriptors[MAX_DESCRIPTORS];
	struct outcome (*direct)[CANARIES];
	const char *file;
	int line;
} play;

static bool transfer(long number, uint64_t address, const void *local, size_t size)
{
	struct iovec here = { (void *)local, size };
	struct iovec there = { (void *)address, size };

	return syscall(number, getpid(), &here, 1L, &there, 1L, 0L) == (long)size;
}

static bool read_own(uint64_t address, void *to, size_t size)
{
	return transfer(SYS_process_vm_readv, address, to, size);
}

static bool write_own(uint64_t address, const void *from, size_t size)
{
	return transfer(SYS_process_vm_writev, address, from, size);
}

const struct syscall_memory own_memory = { read_own, write_own };

int64_t raw_call(uint64_t number, const uint64_t args[SYSCALL_ARGS])
{
	long result = syscall((long)number, args[0], args[1], args[2], args[3], args[4], args[5]);

	return result == -1 ? -errno : result;
}

struct syscall_call prepared(struct syscall_call call)
{
	syscall_prepare(&call, &own_memory);
	return call;
}

static void require(bool holds, const char *complaint, int64_t number)
{
	if (!holds)
		fail_msg("%s:%d, %s: %s %lld", play.file, play.line,
			 play.redirected ? "redirected" : "direct", complaint, (long long)number);
}

static void *take(size_t offset, size_t size)
{
	memset(play.in_buffer + offset, true, size);
	return play.arena + offset;
}

void *out_aligned(size_t size, size_t alignment)
{
	size_t offset = ALIGN_UP(play.used + GAP_BYTES, alignment);

	play.used = offset + size;
	assert_true(play.used <= ARENA_BYTES - EDGE_BYTES);
	return take(offset, size);
}

void *out(size_t size)
{
	return out_aligned(size, sizeof(uint64_t));
}

void *holding(const void *value, size_t size)
{
	return memcpy(out(size), value, size);
}

void *out_at_edge(size_t size)
{
	assert_true(size <= EDGE_BYTES);
	return memset(take(ARENA_BYTES - size, size), canaries[play.canary], size);
}

void *read_only(void)
{
	return play.arena + ARENA_BYTES + PAGE_BYTES;
}

int owned(int64_t fd)
{
	assert_true(fd >= 0);
	assert_true(play.descriptor_count < MAX_DESCRIPTORS);
	play.descriptors[play.descriptor_count++] = (int)fd;
	return (int)fd;
}

int file_with(const char *name, const void *bytes, size_t size)
{
	int fd = owned(open(name, O_RDWR | O_CREAT | O_EXCL, 0600));

	assert_int_equal(pwrite(fd, bytes, size, 0), size);
	return fd;
}

int pipe_with(const char *text)
{
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	assert_int_equal(write(owned(ends[1]), text, strlen(text)), strlen(text));
	return owned(ends[0]);
}

static void ignore_signal(int number)
{
	(void)number;
}

static void set_timer(long microseconds)
{
	struct itimerval timer = { { 0, microseconds }, { 0, microseconds } };

	assert_int_equal(setitimer(ITIMER_REAL, &timer, NULL), 0);
}

void interrupt_waits(void)
{
	struct sigaction action = { .sa_handler = ignore_signal };

	assert_int_equal(sigaction(SIGALRM, &action, NULL), 0);
	set_timer(INTERRUPT_MICROSECONDS);
}

uint64_t scene_data_size(void)
{
	return play.data_size;
}

static void note_range(void *context, uint64_t address, uint64_t size, unsigned flags)
{
	uint64_t start = (uint64_t)play.arena;
	uint64_t from = MAX(address, start);
	uint64_t to = MIN(address + size, start + ARENA_BYTES);
	bool proven = !(flags & RANGE_UNPROVEN);

	(void)context;
	require(!(flags & ~(unsigned)(RANGE_DATA | RANGE_UNPROVEN)), "unknown flags", flags);
	require(!proven || (from == address && to == address + size),
		"a proven range leaves the arena; its size is", (int64_t)size);
	for (uint64_t at = from; at < to; at++) {
		require(!proven || play.in_buffer[at - start],
			"a proven range leaves its buffer after", (int64_t)(at - address));
		play.covered[at - start] = true;
	}
	if (flags & RANGE_DATA)
		play.data_size += size;
}

static void check_coverage(struct syscall_call *call, const uint8_t *before)
{
	if (syscall_may_overfill(call) && fcntl((int)call->args[0], F_GETFL) & O_DIRECT)
		call->flags |= SYSCALL_DIRECT_IO;
	memset(play.covered, false, sizeof(play.covered));
	play.data_size = 0;
	syscall_outputs(call, &own_memory, note_range, NULL);
	for (int i = 0; i < ARENA_BYTES; i++)
		require(play.arena[i] == before[i] || play.covered[i],
			"no range covers the changed byte at", i);
}

/* No direct play wrote to this byte, and it is no input. */
static bool is_spare(const struct outcome direct[CANARIES], const uint8_t *before, int i)
{
	for (int canary = 0; canary < CANARIES; canary++)
		if (direct[canary].before[i] != canaries[canary] ||
		    direct[canary].after[i] != canaries[canary])
			return false;
	return before[i] == canaries[play.canary];
}

static void copy_back_beside_a_thread(struct syscall_call *call, const void *scratch,
				      const uint8_t *before)
{
	const struct outcome *direct = play.direct[play.check_count];

	for (int i = 0; i < ARENA_BYTES; i++)
		if (is_spare(direct, before, i))
			play.arena[i] = OTHER_THREADS_BYTE;
	syscall_copy_back(call, &own_memory, scratch);
	for (int i = 0; i < ARENA_BYTES; i++) {
		if (!is_spare(direct, before, i))
			continue;
		require(play.arena[i] == OTHER_THREADS_BYTE, "another thread's byte is lost at", i);
		play.arena[i] = canaries[play.canary];
	}
}

static void compare_with_direct(const uint8_t *before)
{
	const struct outcome *direct = &play.direct[play.check_count][play.canary];

	for (int i = 0; i < ARENA_BYTES; i++)
		if (play.arena[i] != before[i] || direct->after[i] != direct->before[i])
			require(play.arena[i] == direct->after[i], "memory differs at", i);
}

static void make_redirected(struct syscall_call *call, unsigned options, const uint8_t *before)
{
	size_t size = syscall_scratch_size(call, &own_memory);
	uint64_t args[SYSCALL_ARGS];
	void *scratch = NULL;

	/* From the heap and of the exact size, so that the sanitizer sees an overrun. */
	assert_int_equal(posix_memalign(&scratch, PAGE_BYTES, MAX(size, 1UL)), 0);
	memset(scratch, 0xee, MIN(size, MIB(1)));
	syscall_redirect(call, &own_memory, scratch, size, args);
	call->result = raw_call(call->number, args);
	if (!(options & SCENE_FAULTS))
		require(memcmp(play.arena, before, ARENA_BYTES) == 0,
			"the kernel wrote to the program, and returned", call->result);
	if (options) {
		syscall_copy_back(call, &own_memory, scratch);
	} else {
		copy_back_beside_a_thread(call, scratch, before);
		compare_with_direct(before);
	}
	free(scratch);
	check_coverage(call, before);
}

static void check_result(int64_t result, int64_t expected, unsigned options)
{
	if (expected == SUCCEEDS)
		require(result >= 0, "it failed with", result);
	else if (expected != ANY_RESULT)
		require(result == expected, "the result is", result);
	if (play.redirected && !(options & SCENE_VARIES))
		require(result == play.direct[play.check_count][play.canary].result,
			"unlike the direct one, it returned", result);
}

int64_t scene_check(int64_t expected, unsigned options, struct syscall_call call, const char *file,
		    int line)
{
	static uint8_t before[ARENA_BYTES];

	play.file = file;
	play.line = line;
	require(play.check_count < MAX_CHECKS, "too many calls in one scene:", play.check_count);
	memcpy(before, play.arena, ARENA_BYTES);
	syscall_prepare(&call, &own_memory);
	require(!call.refusal, "it is refused with", call.refusal);
	require(!(call.flags & SYSCALL_UNKNOWN), "it is unknown; its flags are", call.flags);
	if (play.redirected && call.flags & SYSCALL_MAY_BLOCK) {
		make_redirected(&call, options, before);
	} else {
		call.result = raw_call(call.number, call.args);
		check_coverage(&call, before);
	}
	if (!play.redirected) {
		struct outcome *outcome = &play.direct[play.check_count][play.canary];

		outcome->result = call.result;
		memcpy(outcome->before, before, ARENA_BYTES);
		memcpy(outcome->after, play.arena, ARENA_BYTES);
	}
	check_result(call.result, expected, options);
	play.check_count++;
	return call.result;
}

static void empty_folder(void)
{
	DIR *folder = opendir(".");

	if (!folder)
		abort();
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (entry->d_name[0] != '.')
			assert_int_equal(unlink(entry->d_name), 0);
	closedir(folder);
}

static void play_once(void (*scene)(void))
{
	memset(play.arena, canaries[play.canary], ARENA_BYTES);
	memset(play.in_buffer, false, sizeof(play.in_buffer));
	play.used = 0;
	play.check_count = 0;
	scene();
	set_timer(0);
	while (play.descriptor_count > 0)
		close(play.descriptors[--play.descriptor_count]);
	empty_folder();
}

static void *map_zeroes(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_ptr_not_equal(memory, MAP_FAILED);
	return memory;
}

void scene_play(void (*scene)(void))
{
	char folder[] = P_tmpdir "/calltrace-scene-XXXXXX";
	int home = open(".", O_PATH);

	if (!play.arena) {
		play.direct = map_zeroes(MAX_CHECKS * sizeof(*play.direct));
		play.arena = map_zeroes(ARENA_BYTES + 2 * PAGE_BYTES);
		assert_int_equal(mprotect(play.arena + ARENA_BYTES, PAGE_BYTES, PROT_NONE), 0);
		assert_int_equal(mprotect(read_only(), PAGE_BYTES, PROT_READ), 0);
	}
	assert_non_null(mkdtemp(folder));
	assert_int_equal(chdir(folder), 0);
	for (unsigned round = 0; round < 2 * CANARIES; round++) {
		play.canary = round % CANARIES;
		play.redirected = round >= CANARIES;
		play_once(scene);
	}
	assert_int_equal(fchdir(home), 0);
	assert_int_equal(rmdir(folder), 0);
	close(home);
}

/* Starts the program under ptrace, changing as little of what it inherits as possible. */
#include "common/base/descriptors.h"
#include "common/base/diag.h"
#include "common/tracee/refusal.h"
#include "recorder/recorder.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	TICKS_PER_CHECKPOINT = 8,
	DESCRIPTORS_AT_START = 10, /* that stay open while one process is recorded */
};

enum launch_step {
	STEP_FILTER,
	STEP_EXEC,
};

struct launch_error {
	enum launch_step step;
	int error;
};

/* Where execvp will find it, or NULL. The caller frees the result. */
static char *find_program(const char *name)
{
	const char *folders = getenv("PATH");

	if (strchr(name, '/'))
		return xstrdup(name);
	while (folders) {
		int length = (int)strcspn(folders, ":");
		char *path = xasprintf("%.*s%s%s", length, folders, length ? "/" : "", name);
		struct stat file;

		if (!access(path, X_OK) && !stat(path, &file) && S_ISREG(file.st_mode))
			return path;
		free(path);
		folders = folders[length] ? folders + length + 1 : NULL;
	}
	return NULL;
}

/* execvp would hand a program that the kernel refuses to the shell, as if it were a script. */
static void refuse_foreign_program(const char *name)
{
	AUTO_FREE char *path = find_program(name);
	AUTO_CLOSE int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	Elf32_Ehdr header;

	if (pread(fd, &header, sizeof header, 0) != sizeof header ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    (header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_machine == EM_X86_64))
		return;
	diag_set_failure_status(STATUS_NOT_RUNNABLE);
	diag_fail("%s is %s; calltrace records 64-bit x86 programs only", name,
		  header.e_ident[EI_CLASS] == ELFCLASS32 ? "a 32-bit program"
							 : "a program for another processor");
}

/* Returns by how much the limit could be raised, for the child to inherit. */
static uint64_t make_room_for_region(size_t cache_size)
{
	const uint64_t extra = CACHE_AT + cache_size;
	struct rlimit limit;

	getrlimit(RLIMIT_AS, &limit);
	limit.rlim_cur += MIN(extra, RLIM_INFINITY - limit.rlim_cur);
	limit.rlim_max += MIN(extra, RLIM_INFINITY - limit.rlim_max);
	return setrlimit(RLIMIT_AS, &limit) ? 0 : extra;
}

bool launch_is_one_file(int a, int b)
{
	struct stat first, second;

	return !fstat(a, &first) && !fstat(b, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

static _Noreturn void run_child(const struct record_options *options, int go, int errors)
{
	struct launch_error failure = { STEP_FILTER, 0 };
	char byte;

	if (read(go, &byte, 1) != 1)
		_exit(STATUS_RECORDER_FAILED);
	failure.error = tracee_prepare_self(HOST_SYSCALL, HOST_PASSWORD);
	if (!failure.error) {
		execvp(options->command[0], options->command);
		failure = (struct launch_error){ STEP_EXEC, errno };
	}
	_exit(write(errors, &failure, sizeof failure) < 0 ? STATUS_RECORDER_FAILED
							  : STATUS_NOT_FOUND);
}

static void turn_randomisation_off(struct recorder *recorder)
{
	int current = personality(UINT32_MAX);

	if (current < 0 || personality((unsigned long)current | ADDR_NO_RANDOMIZE) < 0)
		recorder_warn(recorder,
			      "address randomisation stays on, as a seccomp filter forbids the "
			      "personality system call (%s). Allow it in the container's seccomp "
			      "profile, or pass --aslr",
			      strerror(errno));
}

static void make_global(struct recorder *recorder)
{
	shared_memory_init(&recorder->global, GLOBAL_SIZE, FAILURE_IS_FATAL);

	struct global *global = (struct global *)recorder->global.view;
	struct stat file;

	for (size_t i = 0; i < COUNT_OF(global->outputs); i++)
		if (!fstat(STDOUT_FILENO + (int)i, &file))
			global->outputs[i] = (struct file_identity){ file.st_dev, file.st_ino };
	global->schedule = recorder->options->schedule;
	global->first_nanoseconds = recorder_now();
	global->first_cycles = __builtin_ia32_rdtsc();
}

void launch_program(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;
	const size_t cache_size = cache_default_size();
	int go[2], errors[2];

	refuse_foreign_program(options->command[0]);
	refusal_check_filter(FAILURE_IS_FATAL);
	if (!options->aslr)
		turn_randomisation_off(recorder);
	recorder->address_space_extra = make_room_for_region(cache_size);
	recorder->one_output = launch_is_one_file(STDOUT_FILENO, STDERR_FILENO);
	recorder->started = recorder_now();
	if (pipe2(go, O_CLOEXEC) || pipe2(errors, O_CLOEXEC) || (recorder->root = fork()) < 0)
		diag_fail("cannot start a process: %s", strerror(errno));
	if (!recorder->root) {
		close(go[1]);
		run_child(options, go[0], errors[1]);
	}

	struct thread *root = thread_create(recorder, recorder->root, recorder->root, NULL);
	int error = tracee_seize(&root->tracee);

	if (error || write(go[1], "", 1) != 1)
		refusal_fail_to_seize(recorder->root, error ? error : errno, FAILURE_IS_FATAL);
	close(go[0]);
	close(go[1]);
	close(errors[1]);
	recorder->launch_errors = errors[0];
	relay_init(options->checkpoint_every ? options->checkpoint_every / TICKS_PER_CHECKPOINT
					     : UINT64_MAX);
	if (!descriptors_can_keep(DESCRIPTORS_AT_START))
		diag_fail("too few file descriptors are free: recording needs %d; raise ulimit -n",
			  DESCRIPTORS_AT_START + DESCRIPTORS_IN_RESERVE);
	recorder->cache = cache_create(FLAVOUR_RECORD | (options->chaos ? FLAVOUR_PAUSES : 0), NULL,
				       cache_size, FAILURE_IS_FATAL);
	make_global(recorder);
}

void launch_fail(struct recorder *recorder)
{
	const char *name = recorder->options->command[0];
	AUTO_FREE char *path = find_program(name);
	struct launch_error failure;

	if (read(recorder->launch_errors, &failure, sizeof failure) != sizeof failure)
		diag_fail("%s was killed before it could start", name);
	if (failure.step == STEP_FILTER)
		diag_fail("cannot install a seccomp filter: %s", strerror(failure.error));
	if (failure.error == ENOENT && path && !access(path, F_OK)) {
		diag_set_failure_status(STATUS_NOT_RUNNABLE);
		diag_fail("cannot run %s: the interpreter or loader that it names is missing",
			  name);
	}
	diag_set_failure_status(failure.error == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_RUNNABLE);
	diag_fail("cannot run %s: %s", name, strerror(failure.error));
}

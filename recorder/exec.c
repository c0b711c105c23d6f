/* A recorded thread has been through exec: ends its old image and sets up the new one. */
#include "common/base/cpu_features.h"
#include "common/base/diag.h"
#include "common/base/file_io.h"
#include "common/base/random.h"
#include "common/trace/folder.h"
#include "recorder/recorder.h"

#include <asm/hwcap2.h>
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

extern const uint8_t record_runtime[], record_runtime_end[];

enum {
	AUXV_RANDOM_SIZE = 16,
	START_WORDS_STEP = 512,
};

/* What a program keeps of the one that it replaces. */
struct legacy {
	struct descriptor_roles roles;
	uint64_t random;
};

/* The program cannot take a signal while it waits for a file to be stored. */
static bool gives_up_storing(void *context)
{
	struct recorder *recorder = context;

	if (!relay_is_overdue())
		return false;
	recorder_warn(recorder, "interrupted while storing a large mapped file, so the trace is "
				"partial: replay stops where the program maps it");
	recorder->incomplete = true;
	return true;
}

static void start_trace(struct recorder *recorder)
{
	struct manifest *manifest = &recorder->manifest;

	close(recorder->launch_errors);
	recorder->trace_fd = trace_folder_create(recorder->options->trace);
	recorder->files = file_store_open(recorder->trace_fd);
	file_store_set_patience(recorder->files, &(struct patience){ gives_up_storing, recorder });
	for (char **word = recorder->options->command; *word; word++)
		vec_push(&manifest->command, xstrdup(*word));
	manifest->directory = getcwd(NULL, 0);
	if (!manifest->directory)
		manifest->directory = xstrdup("");
	manifest->cpu = cpu_features();
	manifest->xsave = xsave_layout_here();
	manifest->is_chaotic = recorder->options->chaos;
	manifest->schedule = recorder->options->schedule;
	manifest->started = time(NULL);
	manifest->region = REGION_BASE;
}

static struct legacy take_legacy(const struct recorder *recorder, struct thread *thread)
{
	struct legacy legacy = {
		{ 2, { { STDOUT_FILENO, ROLE_STDOUT }, { STDERR_FILENO, ROLE_STDERR } } },
		recorder->options->seed
	};

	if (thread->image) {
		legacy.roles = thread->image->control->exec_roles;
		legacy.random = thread->image->control->exec_random;
	}
	return legacy;
}

static void log_identity(struct thread *thread)
{
	struct image *image = thread->image;
	AUTO_CLOSE int fd = tracee_open_proc(&thread->tracee, O_RDONLY, "cmdline");
	size_t size, name_size = strlen(thread->name) + 1;

	image->command = tracee_read_text(fd, &size);
	size = image->command_size = MAX(MIN(size, RECORD_PAYLOAD_MAX), 1);
	image->command[size - 1] = '\0';

	struct record_image *record =
		image_append(image, RECORD_IMAGE, 0, sizeof *record + name_size + size);

	record->serial = thread->serial;
	memcpy(mempcpy(record->strings, thread->name, name_size), image->command, size);
}

/* Where the auxiliary vector starts among the words at the top of a new stack, or 0 if they end
 * before it does. `end` is set to its end. */
static size_t find_auxv(const uint64_t *words, size_t count, size_t *end)
{
	size_t start = words[0] + 2;

	while (start < count && words[start])
		start++;
	for (*end = ++start; *end + 1 < count; *end += 2)
		if (words[*end] == AT_NULL)
			return start;
	return 0;
}

/* Hides the vDSO, so that the program asks for clocks by system calls, applies the seed, and
 * follows what had to be moved. */
static void edit_auxv(struct thread *thread, uint64_t sp, uint64_t *random)
{
	VEC(uint64_t) words = { 0 };
	size_t start = 0, end = 0;

	for (size_t wanted = START_WORDS_STEP; !start; wanted *= 2) {
		vec_reserve(&words, wanted);
		words.count = tracee_peek(&thread->tracee, GUEST(sp), words.items,
					  wanted * sizeof(uint64_t)) /
			      sizeof(uint64_t);
		start = words.count ? find_auxv(words.items, words.count, &end) : 0;
		if (words.count < wanted)
			break;
	}
	for (size_t i = start; start && random && i < end; i += 2) {
		if (words.items[i] == AT_RANDOM) {
			uint64_t bytes[AUXV_RANDOM_SIZE / sizeof(uint64_t)] = { random_next(
				random) };

			bytes[1] = random_next(random);
			tracee_write(&thread->tracee, GUEST(words.items[i + 1]), bytes,
				     sizeof bytes);
		}
	}
	for (size_t i = start; start && i < end; i += 2)
		if (words.items[i] == AT_BASE || words.items[i] == AT_PHDR ||
		    words.items[i] == AT_ENTRY)
			words.items[i + 1] = process_address_after_exec(&thread->image->process,
									words.items[i + 1]);
	if (start) {
		proc_filter_auxv(words.items + start, end - start);
		tracee_write(&thread->tracee, GUEST(sp), words.items, end * sizeof(uint64_t));
	}
	vec_free(&words);
}

/* The kernel grants no privileges to a program whose tracer lacks them. */
static void warn_of_lost_privileges(struct thread *thread)
{
	AUTO_CLOSE int fd = tracee_open_proc(&thread->tracee, O_PATH, "exe");
	struct statvfs system;
	struct stat file;

	if (!geteuid() || fstat(fd, &file) || fstatvfs(fd, &system) || system.f_flag & ST_NOSUID)
		return;
	if ((file.st_mode & S_ISUID && file.st_uid != geteuid()) ||
	    (file.st_mode & S_ISGID && file.st_gid != getegid())) {
		AUTO_FREE char *path = tracee_read_link(&thread->tracee, "exe");

		recorder_warn(thread->image->recorder,
			      "%s is setuid or setgid, but runs without those rights while it is "
			      "recorded; record it as root",
			      path ? path : "the program");
	}
}

/* PYPYLOG is CATEGORIES:FILE, FILE or +FILE. */
static void find_pypy_log(struct thread *thread, char path[PYPY_LOG_PATH_MAX])
{
	static const char prefix[] = "PYPYLOG=";
	AUTO_CLOSE int fd = tracee_open_proc(&thread->tracee, O_RDONLY, "environ");
	size_t size;
	AUTO_FREE char *variables = tracee_read_text(fd, &size);

	for (const char *at = variables; at < variables + size; at += strlen(at) + 1) {
		if (strncmp(at, prefix, strlen(prefix)) != 0)
			continue;

		const char *colon = strchr(at, ':'),
			   *file = colon ? colon + 1 : at + strlen(prefix);

		file += *file == '+';
		snprintf(path, PYPY_LOG_PATH_MAX, "%.*s", (int)strcspn(file, "%"), file);
	}
}

static void install_runtime(struct thread *thread)
{
	struct image *image = thread->image;
	struct recorder *recorder = image->recorder;
	struct process *process = &image->process;
	const struct runtime_binary runtime = { record_runtime,
						(size_t)(record_runtime_end - record_runtime) };
	const struct recording_thread own = { .tid = thread->tracee.tid,
					      .chaos_random = recorder->options->schedule +
							      thread->serial * HASH_MULTIPLIER *
								      HASH_MULTIPLIER };

	cache_renew_if_crowded(&recorder->cache, FAILURE_IS_FATAL);
	process_init(process, &thread->tracee,
		     &(struct process_plan){ runtime, RECORD_CONTROL_SIZE, recorder->cache, -1,
					     FAILURE_IS_FATAL });
	process_attach(process, &thread->tracee, &recorder->global, GLOBAL_AT,
		       PROT_READ | PROT_WRITE);
	process->control->thread = process_map_thread(process, &thread->tracee, 0).value;

	struct recording_control *control = image->control = &process->control->recording;

	control->image = image->id;
	control->last_thread = control->turn.owner = thread->serial;
	control->has_seed = recorder->options->has_seed;
	control->chaos = recorder->options->chaos;
	control->hands_over = recorder->hands_over;
	control->has_xsave = strstr(recorder->manifest.cpu, " xsave ");
	control->has_fsgsbase = getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE;
	control->one_output = recorder->one_output;
	control->address_space_extra = recorder->address_space_extra;
	find_pypy_log(thread, control->pypy_log);
	thread->slot = 0;
	tracee_write(&thread->tracee, THREAD_FIELD(thread, recording), &own, sizeof own);
	thread_join_image(thread, image, 0);
}

static void start_image(struct thread *thread, struct legacy *legacy,
			struct user_regs_struct *machine)
{
	struct recorder *recorder = thread->image->recorder;
	struct guest_regs regs;

	machine->rax = 0;
	log_identity(thread);
	install_runtime(thread);
	machine->rip = process_address_after_exec(&thread->image->process, machine->rip);
	thread->image->control->roles = first_state_log_descriptors(thread, &legacy->roles);
	first_state_log_stack_limit(thread);
	edit_auxv(thread, machine->rsp, recorder->options->has_seed ? &legacy->random : NULL);
	tracee_write(&thread->tracee, THREAD_FIELD(thread, recording.random), &legacy->random,
		     sizeof legacy->random);
	first_state_log_memory(thread);
	image_append_registers(thread, REGISTERS_SET, machine);
	checkpoint_add_to_manifest(thread, thread->image->id);
	warn_of_lost_privileges(thread);
	regs_from_machine(&regs, machine);
	process_enter_runtime(&thread->image->process, &thread->tracee, machine, &regs,
			      ENTRY_RESUME);
}

/* The thread that called exec takes over the id of its process's first thread, which vanishes. */
static struct thread *take_over_id(struct recorder *recorder, pid_t tid)
{
	struct tracee stopped = { .tid = tid, .family = &recorder->family };
	struct thread *leader = thread_find(recorder, tid);
	struct thread *thread = thread_find(recorder, (pid_t)tracee_event_message(&stopped));

	if (!thread || thread == leader)
		return leader;
	if (leader) {
		thread_leave_image(leader, 0);
		thread_destroy(recorder, leader);
	}
	map_set(&recorder->threads, (uint64_t)thread->tracee.tid, 0);
	map_set_pointer(&recorder->threads, (uint64_t)tid, thread);
	thread->tracee = stopped;
	return thread;
}

static void let_go(struct recorder *recorder, struct thread *thread, const char *reason)
{
	AUTO_FREE char *path = tracee_read_link(&thread->tracee, "exe");

	if (!thread->image) {
		diag_set_failure_status(STATUS_NOT_RUNNABLE);
		diag_fail("cannot record %s: %s", recorder->options->command[0], reason);
	}
	recorder_warn(recorder, "%s runs unrecorded, so the trace is partial: %s",
		      path ? path : "a program", reason);
	recorder->incomplete = true;
	thread_leave_image(thread, 0);
	tracee_detach(&thread->tracee);
	thread_destroy(recorder, thread);
}

/* Why the program cannot be recorded, or NULL. */
static const char *find_obstacle(struct thread *thread, const struct user_regs_struct *machine)
{
	uint64_t word;

	if (thread->tracee.dead)
		return NULL;
	if (machine->cs != CODE_SEGMENT_64)
		return "it is a 32-bit program";
	if (!tracee_read(&thread->tracee, GUEST(machine->rsp), &word, sizeof word) &&
	    tracee_event_message(&thread->tracee))
		return "its memory is closed to calltrace, as its file is not readable or its real "
		       "and "
		       "effective ids differ; record it with CAP_SYS_PTRACE";
	return NULL;
}

void exec_on_stop(struct recorder *recorder, pid_t tid)
{
	struct thread *thread = take_over_id(recorder, tid);
	struct user_regs_struct machine;

	ENSURE(thread);
	thread->tracee.proxy = NULL; /* it leads to the old memory */
	tracee_get_regs(&thread->tracee, &machine);

	const char *obstacle = find_obstacle(thread, &machine);

	if (obstacle) {
		let_go(recorder, thread, obstacle);
		return;
	}

	struct legacy legacy = take_legacy(recorder, thread);
	char *name = thread_name_child(thread);
	bool is_first = !thread->image;

	if (is_first)
		start_trace(recorder);

	struct image *image = image_create(recorder, thread->image, false);

	if (!is_first) {
		image_append_value(thread->image, RECORD_EXEC, image->id);
		thread_leave_image(thread, 0);
	}
	free(thread->name);
	thread->name = name;
	thread->children = 0;
	thread->started = STARTED_BY_EXEC;
	thread->image = image;
	start_image(thread, &legacy, &machine);
	tracee_resume(&thread->tracee, 0);
	if (is_first)
		recorder_write_manifest(recorder);
}

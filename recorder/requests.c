/* Answers the recording runtime's requests. */
#include "common/base/diag.h"
#include "common/syscalls/syscalls.h"
#include "recorder/recorder.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <sys/syscall.h>
#include <unistd.h>

static void on_notice(struct recorder *recorder, enum notice notice, uint64_t a, uint64_t b)
{
	switch (notice) {
	case NOTICE_REGION_OVERLAP:
		diag_fail("the program maps, unmaps or protects %#lx to %#lx, which overlaps "
			  "calltrace's own region at %#lx",
			  a, a + b, REGION_BASE);
	case NOTICE_TOO_MANY_COPIES:
		recorder_warn(recorder,
			      "the program has more than %d copies of standard output and "
			      "error; replay will not print what it writes to the others",
			      DESCRIPTOR_ROLES_MAX);
		break;
	case NOTICE_UNKNOWN_CALL:
		recorder_warn(recorder, "system call %lu is unknown, and was answered with ENOSYS",
			      a);
		break;
	case NOTICE_PTRACE:
		recorder_warn(recorder,
			      "the program uses ptrace, which cannot be recorded; the call "
			      "was answered with EPERM");
		break;
	case NOTICE_STRICT_SECCOMP:
		recorder_warn(recorder,
			      "the program asks for strict seccomp, which cannot be recorded; "
			      "the call was answered with EINVAL");
		break;
	}
}

static void on_snapshot(struct thread *thread, bool after, uint64_t number, uint64_t request)
{
	if (after) {
		snapshot_log_changes(thread);
		return;
	}
	recorder_warn(
		thread->image->recorder,
		"%s %#x is unknown; what it writes is found by comparing memory, which is slow",
		syscall_row(number)->name, (unsigned)request);
	snapshot_take(thread);
}

static void on_mapped(struct thread *thread, uint64_t number, uint64_t result, guest_addr args_at)
{
	uint64_t args[SYSCALL_ARGS];

	if (tracee_read(&thread->tracee, args_at, args, sizeof args))
		mapping_on_call(thread, number, result, args);
}

static int64_t leave_region(struct thread *thread, uint64_t address, uint64_t size)
{
	const int64_t moved =
		process_move_out_of_region(&thread->image->process, &thread->tracee, address, size);

	if ((moved < 0 || region_overlaps((uint64_t)moved, size)) && !thread->tracee.dead)
		on_notice(thread->image->recorder, NOTICE_REGION_OVERLAP, address, size);
	thread->image->control->region_is_plugged = true;
	return moved;
}

/* Containers refuse kcmp, and then being the same file has to do. */
static bool is_our_descriptor(struct thread *thread, int theirs, int ours)
{
	const long order = syscall(SYS_kcmp, thread->tracee.tid, getpid(), KCMP_FILE, theirs, ours);
	AUTO_CLOSE int handle = tracee_open_proc(&thread->tracee, O_PATH, "fd/%d", theirs);

	return order >= 0 ? !order : launch_is_one_file(handle, ours);
}

static enum descriptor_role find_role(struct thread *thread, int fd)
{
	if (is_our_descriptor(thread, fd, STDOUT_FILENO))
		return ROLE_STDOUT;
	if (is_our_descriptor(thread, fd, STDERR_FILENO))
		return ROLE_STDERR;
	return poke_is_memory_file(thread, fd) ? ROLE_MEMORY : ROLE_NONE;
}

static int64_t answer(struct thread *thread, enum host_request request, const uint64_t *args)
{
	switch (request) {
	case HOST_LOG:
		image_empty_log(thread->image);
		break;
	case HOST_MAPPED:
		on_mapped(thread, args[0], args[1], GUEST(args[2]));
		break;
	case HOST_LEAVE_REGION:
		return leave_region(thread, args[0], args[1]);
	case HOST_LOCK_ALL:
		return lock_all(thread, args[0]);
	case HOST_SHARED_SETTLED:
		death_allow(thread->image->recorder);
		return shared_settled(thread);
	case HOST_SHARED_TURN:
		shared_turn(thread);
		poke_log(thread);
		break;
	case HOST_HOLDS_ROBUST_LOCK:
		tracee_stop_at_exit(&thread->tracee);
		break;
	case HOST_OPENED_FILE:
		shared_opened_file(thread, args[0], args[1], args[2]);
		break;
	case HOST_WILL_WRITE_FILE:
		shared_will_write_file(thread, args[0], args[1]);
		break;
	case HOST_WROTE_FILE:
		shared_wrote_file(thread, args[0], args[1]);
		break;
	case HOST_REMOVES_PAGES:
		shared_removes_pages(thread, args[0], args[1], args[2]);
		break;
	case HOST_FIND_ROLE:
		return find_role(thread, (int)args[0]);
	case HOST_WILL_WRITE_MEMORY:
		poke_prepare(thread, (int)args[0], (struct address_range){ args[1], args[2] });
		break;
	case HOST_WROTE_MEMORY:
		poke_finish(thread, args[0]);
		break;
	case HOST_UNMUFFLE:
		storm_unmuffle(thread);
		break;
	case HOST_SNAPSHOT:
		on_snapshot(thread, args[0], args[1], args[2]);
		break;
	case HOST_FILTER_PROC:
		return proc_filter(thread, (int)args[0], (int)args[1]);
	case HOST_CHECKPOINT:
		checkpoint_take(thread);
		break;
	case HOST_NOTICE:
		on_notice(thread->image->recorder, (enum notice)args[0], args[1], args[2]);
		break;
	default:
		diag_fail("the program has overwritten calltrace's memory at %#lx", REGION_BASE);
	}
	return 0;
}

void request_on_stop(struct thread *thread)
{
	struct image *image = thread->image;
	struct control *control = image->process.control;
	const bool translates = control->request == HOST_TRANSLATE;

	if (storm_take_call(thread))
		return;
	thread->tracee.can_make_calls = true;
	if (control->request == HOST_DELIVER_SIGNAL) {
		signal_deliver(thread, control->request_args[0]);
	} else if (control->request == HOST_SIGNAL_RETURN) {
		signal_return(thread);
	} else {
		if (control->request == HOST_TRANSLATE || control->request == HOST_CODE_CHANGED)
			process_serve_code(&image->process, &thread->tracee);
		else
			control->reply = answer(thread, control->request, control->request_args);
		tracee_resume(&thread->tracee, 0);
	}
	image_flush(image, false); /* while the program runs on */
	if (translates)
		hotline_serve(&image->recorder->hotline, &image->process, &thread->tracee, NULL,
			      NULL);
}

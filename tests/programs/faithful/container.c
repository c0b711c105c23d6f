/* container COMMAND...: runs a command with a seccomp filter and capabilities like Docker's
 * default. Numbers that are unknown give ENOSYS, and calls that need a capability it lacks give
 * EPERM. */
#include <errno.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ANSWER(error) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (error))
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define SKIP_UNLESS(test, value, count) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, count)
#define REFUSE(name, error) SKIP_UNLESS(BPF_JEQ, SYS_##name, 1), ANSWER(error)
#define CAP(name) (1UL << CAP_##name)

enum {
	LAST_KNOWN_CALL = 462,
	NO_RANDOMISATION = 0x40000,
	NAMESPACES = CLONE_NEWNS | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID |
		     CLONE_NEWNET | CLONE_NEWCGROUP,
};

static struct sock_filter rules[] = {
	LOAD(nr),
	SKIP_UNLESS(BPF_JGT, LAST_KNOWN_CALL, 1),
	ANSWER(ENOSYS),
	REFUSE(clone3, ENOSYS),
	REFUSE(kcmp, EPERM),
	REFUSE(pidfd_getfd, EPERM),
	REFUSE(process_madvise, EPERM),
	REFUSE(unshare, EPERM),
	REFUSE(setns, EPERM),
	REFUSE(mount, EPERM),
	REFUSE(bpf, EPERM),
	REFUSE(perf_event_open, EPERM),
	REFUSE(userfaultfd, EPERM),
	REFUSE(keyctl, EPERM),
	REFUSE(io_uring_setup, EPERM),
	SKIP_UNLESS(BPF_JEQ, SYS_clone, 4),
	LOAD(args[0]),
	SKIP_UNLESS(BPF_JSET, NAMESPACES, 1),
	ANSWER(EPERM),
	ALLOW,
	SKIP_UNLESS(BPF_JEQ, SYS_personality, 4),
	LOAD(args[0]),
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0xffffffff, 2, 0),
	SKIP_UNLESS(BPF_JSET, NO_RANDOMISATION, 1),
	ANSWER(EPERM),
	ALLOW,
};

int main(int argc, char **argv)
{
	const unsigned long kept = CAP(CHOWN) | CAP(DAC_OVERRIDE) | CAP(FOWNER) | CAP(FSETID) |
				   CAP(KILL) | CAP(SETGID) | CAP(SETUID) | CAP(SETPCAP) |
				   CAP(NET_BIND_SERVICE) | CAP(NET_RAW) | CAP(SYS_CHROOT) |
				   CAP(MKNOD) | CAP(AUDIT_WRITE) | CAP(SETFCAP);
	const struct sock_fprog program = { sizeof rules / sizeof *rules, rules };

	for (unsigned long capability = 0; capability < 64; capability++)
		if (!(kept >> capability & 1))
			prctl(PR_CAPBSET_DROP, capability);
	if (argc > 1 && !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	    !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		execvp(argv[1], argv + 1);
	perror("container");
	return 99;
}

/* forbid CALL ANSWER COMMAND...: runs a command under a seccomp filter, as a container would.
 *
 * ANSWER is an errno's number, or "kill". The CALL "attach" stands for a security module: it is
 * ptrace, refused only when it names a process. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static unsigned number_of(const char *name)
{
	static const struct {
		const char *name;
		unsigned number;
	} calls[] = {
		{ "attach", SYS_ptrace },
		{ "ptrace", SYS_ptrace },
		{ "personality", SYS_personality },
		{ "process_vm_readv", SYS_process_vm_readv },
		{ "process_vm_writev", SYS_process_vm_writev },
		{ "reboot", SYS_reboot },
		{ "seccomp", SYS_seccomp },
	};

	for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
		if (!strcmp(name, calls[i].name))
			return calls[i].number;
	abort();
}

int main(int argc, char **argv)
{
	if (argc < 4)
		abort();

	unsigned answer = strcmp(argv[2], "kill") != 0
				  ? SECCOMP_RET_ERRNO | (unsigned)strtoul(argv[2], NULL, 10)
				  : SECCOMP_RET_KILL_PROCESS;
	unsigned least_pid = !strcmp(argv[1], "attach");
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number_of(argv[1]), 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, least_pid, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, answer),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog program = { sizeof filter / sizeof *filter, filter };

	if (!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	    !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		execvp(argv[3], argv + 3);
	perror("forbid");
	return 99;
}

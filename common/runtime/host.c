/* The runtime's side of talking to the supervisor. */
#include "common/runtime/runtime.h"

#include <asm/errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <linux/prctl.h>
#include <linux/un.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>

enum {
	HOTLINE_PATIENCE_CYCLES = 1 << 18,
	TRANSLATION_CYCLES = 1 << 21, /* after which the supervisor may be waiting for this core */
};

int64_t host_call(enum host_request request, uint64_t a, uint64_t b, uint64_t c)
{
	if (UNLIKELY(__atomic_load_n(&control.hotline, __ATOMIC_RELAXED)))
		control_change_hotline(&control, HOTLINE_OPEN, HOTLINE_CLOSED);
	control.request = request;
	control.request_args[0] = a;
	control.request_args[1] = b;
	control.request_args[2] = c;
	own_syscall(HOST_SYSCALL, 0, 0, 0, 0, 0, HOST_PASSWORD);
	return control.reply;
}

static uint64_t ask_by_hotline(uint64_t pc, enum runtime_entry entry)
{
	control.request_args[0] = pc;
	control.request_args[1] = entry;
	if (!control_change_hotline(&control, HOTLINE_OPEN, HOTLINE_ASKED))
		return 0;
	for (const uint64_t start = __builtin_ia32_rdtsc();
	     __atomic_load_n(&control.hotline, __ATOMIC_ACQUIRE) >= HOTLINE_ASKED;
	     __builtin_ia32_pause()) {
		const uint64_t waited = __builtin_ia32_rdtsc() - start;

		if (waited > HOTLINE_PATIENCE_CYCLES &&
		    control_change_hotline(&control, HOTLINE_ASKED, HOTLINE_CLOSED))
			return 0;
		if (waited > TRANSLATION_CYCLES)
			own_syscall(__NR_sched_yield);
	}
	return (uint64_t)control.reply;
}

uint64_t host_translate(uint64_t pc, enum runtime_entry entry)
{
	return ask_by_hotline(pc, entry) ?: (uint64_t)host_call(HOST_TRANSLATE, pc, entry, 0);
}

/* A message that carries one descriptor. */
struct parcel {
	struct { /* a cmsghdr, with its data */
		size_t length;
		int level, type, fd;
	} rights;
	struct iovec part;
	struct msghdr message;
};

/* Returns where its descriptor goes. */
static int *parcel_init(struct parcel *parcel, char *text, size_t size)
{
	*parcel = (struct parcel){
		.rights = { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS, 0 },
		.part = { text, size },
		.message = { .msg_iov = &parcel->part,
			     .msg_iovlen = 1,
			     .msg_control = &parcel->rights,
			     .msg_controllen = sizeof parcel->rights },
	};
	return &parcel->rights.fd;
}

static int64_t receive(int socket, char *text, size_t size)
{
	struct parcel parcel;
	const int *fd = parcel_init(&parcel, text, size);
	const int64_t got = own_syscall(__NR_recvmsg, socket, &parcel.message, MSG_DONTWAIT);

	if (got < 0)
		return got;
	return parcel.message.msg_controllen ? *fd : -EMFILE;
}

int64_t host_receive_descriptor(int socket)
{
	char byte;

	return receive(socket, &byte, sizeof byte);
}

struct attachment {
	const char *path;
	int socket, protection;
	uint64_t address, size, offset;
	int64_t result;
};

static int64_t attach(const struct attachment *what)
{
	const int access = what->protection & PROT_WRITE ? O_RDWR : O_RDONLY;
	const int64_t fd = what->path ? own_syscall(__NR_open, what->path, access)
				      : host_receive_descriptor(what->socket);

	if (fd < 0)
		return fd;

	const int type = what->offset & ATTACH_PRIVATELY ? MAP_PRIVATE : MAP_SHARED;
	const int64_t mapped =
		own_syscall(__NR_mmap, what->address, what->size, what->protection,
			    type | MAP_FIXED, fd, what->offset & ~(uint64_t)ATTACH_PRIVATELY);

	own_syscall(__NR_close, fd);
	own_syscall(__NR_madvise, what->address, what->size, MADV_DONTDUMP);
	return mapped;
}

/* In a copy of the descriptor table, closing one makes room and takes nothing from the program. */
static void attach_apart(void *argument)
{
	struct attachment *what = argument;

	own_syscall(__NR_close, 0);
	what->result = attach(what);
}

int64_t runtime_attach(const char *path, int socket, uint64_t address, uint64_t size,
		       int protection, uint64_t offset)
{
	struct attachment what = { path, socket, protection, address, size, offset, 0 };
	uint64_t mask = UINT64_MAX;

	what.result = attach(&what);
	if (what.result != -EMFILE || !path)
		return what.result;
	own_syscall(__NR_rt_sigprocmask, SIG_SETMASK, &mask, &mask, sizeof mask);
	runtime_run_apart(attach_apart, &what);
	own_syscall(__NR_rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof mask);
	return what.result;
}

int64_t runtime_change_socket(int socket)
{
	const int64_t fd = host_receive_descriptor(socket);
	const int64_t result = fd < 0 ? fd : own_syscall(__NR_dup2, fd, socket);

	own_syscall(__NR_close, fd);
	return result;
}

int64_t runtime_connect(uint64_t name, uint64_t length)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const int64_t fd =
		own_syscall(__NR_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK);

	if (fd < 0)
		return fd;
	memcpy(address.sun_path, &name, sizeof name);

	const int64_t error = own_syscall(__NR_connect, fd, &address, length);

	if (error)
		own_syscall(__NR_close, fd);
	return error ? error : fd;
}

/* The files of a process that has changed its user belong to root, until it is dumpable again. */
static int64_t open_own_file(int64_t folder, const char *name, int flags)
{
	const bool was_dumpable = own_syscall(__NR_prctl, PR_GET_DUMPABLE) == true;

	own_syscall(__NR_prctl, PR_SET_DUMPABLE, true);

	const int64_t fd = own_syscall(__NR_openat, folder, name, flags);

	own_syscall(__NR_prctl, PR_SET_DUMPABLE, was_dumpable);
	return fd;
}

int64_t runtime_lend_file(int socket, int flags)
{
	char name[PATH_MAX] = { 0 };
	const int64_t folder = receive(socket, name, sizeof name - 1);
	const int64_t fd = folder < 0 ? folder : open_own_file(folder, name, flags);
	struct parcel parcel;

	own_syscall(__NR_close, folder);
	if (fd < 0)
		return fd;
	*parcel_init(&parcel, name, 1) = (int)fd;

	const int64_t sent = own_syscall(__NR_sendmsg, socket, &parcel.message, MSG_NOSIGNAL);

	own_syscall(__NR_close, fd);
	return sent;
}

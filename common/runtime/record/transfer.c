/* Finishes a transfer that an ignored signal has cut short. If it was short for another reason,
 * the next try fails or is short too, and the total is still one that the call could have given. */
#include "common/runtime/record/record.h"

#include <asm/stat.h>
#include <sys/socket.h>
#include <sys/uio.h>

enum {
	MEMORY_DEVICES = 1, /* the major number of /dev/zero and /dev/urandom */
	MINOR_BITS = 8,
	TRANSFER_MAX = 0x7ffff000, /* what the kernel moves in one call */
};

/* The rest of a call, as calls that each move one buffer. */
struct transfer {
	struct runtime_thread *thread;
	uint64_t number; /* read, write, sendto, recvmsg or getrandom */
	uint64_t fd, flags;
	struct msghdr *header; /* of recvmsg */
	uint64_t control_size;
	uint64_t done;
};

static bool is_stream(uint64_t fd)
{
	int type = 0;
	socklen_t size = sizeof type;

	own_syscall(__NR_getsockopt, fd, SOL_SOCKET, SO_TYPE, &type, &size);
	return type == SOCK_STREAM;
}

static bool is_endless_device(uint64_t fd)
{
	struct stat file = { 0 };

	own_syscall(__NR_fstat, fd, &file);
	return file.st_rdev >> MINOR_BITS == MEMORY_DEVICES;
}

/* Descriptors that come with the bytes end the call, as they do natively. */
static int64_t receive(struct transfer *transfer, struct iovec part)
{
	struct msghdr *header = transfer->header;
	struct msghdr piece = { .msg_iov = &part,
				.msg_iovlen = 1,
				.msg_control = header ? header->msg_control : NULL,
				.msg_controllen = transfer->control_size };
	const uint64_t args[SYSCALL_ARGS] = { transfer->fd, (uint64_t)&piece, transfer->flags };

	if (header && header->msg_controllen)
		return 0;

	const int64_t result = gate_pass(transfer->thread, __NR_recvmsg, args, NULL);

	if (header && result > 0) {
		header->msg_controllen = piece.msg_controllen;
		header->msg_flags |= piece.msg_flags;
	}
	return result;
}

static int64_t move(struct transfer *transfer, uint64_t address, uint64_t size)
{
	const uint64_t args[SYSCALL_ARGS] = { transfer->fd, address, size, transfer->flags };
	const uint64_t random[SYSCALL_ARGS] = { address, size, transfer->flags };

	if (transfer->number == __NR_recvmsg)
		return receive(transfer, (struct iovec){ pointer_to(address), size });
	return gate_pass(transfer->thread, transfer->number,
			 transfer->number == __NR_getrandom ? random : args, NULL);
}

/* Returns whether all of the buffer was moved. */
static bool move_buffer(struct transfer *transfer, uint64_t address, uint64_t size)
{
	bool *interrupted = &transfer->thread->recording.ignored_signal;

	while (size && transfer->done < TRANSFER_MAX) {
		*interrupted = false;

		const int64_t moved =
			move(transfer, address, MIN(size, TRANSFER_MAX - transfer->done));

		if (moved <= 0)
			return false;
		transfer->done += (uint64_t)moved;
		address += (uint64_t)moved;
		size -= (uint64_t)moved;
		if (!*interrupted)
			break;
	}
	return !size;
}

static void move_vector(struct transfer *transfer, uint64_t vector, uint64_t count)
{
	uint64_t skip = transfer->done;
	struct iovec part;

	for (uint64_t i = 0; i < count && access_read(vector + i * sizeof part, &part, sizeof part);
	     i++) {
		const uint64_t skipped = MIN(skip, part.iov_len);

		skip -= skipped;
		if (!move_buffer(transfer, (uint64_t)part.iov_base + skipped,
				 part.iov_len - skipped))
			return;
	}
}

/* sendfile keeps its place in the file by itself. */
static int64_t finish_sendfile(struct runtime_thread *thread, const uint64_t *args, uint64_t done)
{
	const uint64_t wanted = MIN(args[3], TRANSFER_MAX);

	while (done < wanted && thread->recording.ignored_signal) {
		const uint64_t rest[SYSCALL_ARGS] = { args[0], args[1], args[2], wanted - done };

		thread->recording.ignored_signal = false;

		const int64_t moved = gate_pass(thread, __NR_sendfile, rest, NULL);

		if (moved <= 0)
			break;
		done += (uint64_t)moved;
	}
	return (int64_t)done;
}

static bool waits_for_all(uint64_t fd, uint64_t flags)
{
	return (flags & (MSG_WAITALL | MSG_PEEK | MSG_OOB)) == MSG_WAITALL && is_stream(fd);
}

/* Returns false if the call would not have gone on. */
static bool plan(struct transfer *transfer, uint64_t number, const uint64_t *args)
{
	switch (number) {
	case __NR_write:
	case __NR_writev:
		transfer->number = __NR_write;
		return true;
	case __NR_read:
	case __NR_readv:
		transfer->number = __NR_read;
		return is_endless_device(args[0]);
	case __NR_sendto:
	case __NR_sendmsg:
		transfer->number = __NR_sendto;
		transfer->flags = (args[number == __NR_sendto ? 3 : 2] | MSG_NOSIGNAL) &
				  ~(uint64_t)MSG_FASTOPEN;
		return true;
	case __NR_recvfrom:
	case __NR_recvmsg:
		transfer->number = __NR_recvmsg;
		transfer->flags = args[number == __NR_recvfrom ? 3 : 2];
		transfer->header = number == __NR_recvmsg ? pointer_to(args[1]) : NULL;
		return waits_for_all(args[0], transfer->flags);
	case __NR_getrandom:
		transfer->number = number;
		transfer->flags = args[2];
		return true;
	default:
		return false;
	}
}

int64_t transfer_finish(struct runtime_thread *thread, uint64_t number, const uint64_t *args,
			int64_t done, uint64_t control_size)
{
	struct transfer transfer = { .thread = thread,
				     .fd = args[0],
				     .control_size = control_size,
				     .done = (uint64_t)done };
	const uint64_t *buffer = number == __NR_getrandom ? args : args + 1;
	struct msghdr header;

	if (number == __NR_sendfile)
		return finish_sendfile(thread, args, transfer.done);
	if (!plan(&transfer, number, args))
		return done;
	if (number == __NR_readv || number == __NR_writev)
		move_vector(&transfer, args[1], args[2]);
	else if (number != __NR_sendmsg && number != __NR_recvmsg)
		move_buffer(&transfer, buffer[0] + transfer.done, buffer[1] - transfer.done);
	else if (access_read(args[1], &header, sizeof header))
		move_vector(&transfer, (uint64_t)header.msg_iov, header.msg_iovlen);
	return (int64_t)transfer.done;
}

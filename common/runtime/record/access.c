/* Access to the program's memory through the kernel, since a fault here could reset a handler. */
#include "common/runtime/record/record.h"

#include <sys/uio.h>

static uint64_t transfer(uint64_t number, uint64_t address, const void *buffer, uint64_t size)
{
	const struct iovec local = { (void *)buffer, size }, remote = { pointer_to(address), size };
	int64_t moved = own_syscall(number, own_syscall(__NR_gettid), &local, 1, &remote, 1);

	return moved < 0 ? 0 : (uint64_t)moved;
}

uint64_t access_read_some(uint64_t address, void *to, uint64_t size)
{
	return transfer(__NR_process_vm_readv, address, to, size);
}

/* The program's side is the local one, so that a stack grows as it would for the call itself. */
uint64_t access_write_some(uint64_t address, const void *from, uint64_t size)
{
	return transfer(__NR_process_vm_readv, (uint64_t)from, pointer_to(address), size);
}

bool access_read(uint64_t address, void *to, size_t size)
{
	return access_read_some(address, to, size) == size;
}

bool access_write(uint64_t address, const void *from, size_t size)
{
	return access_write_some(address, from, size) == size;
}

const struct syscall_memory checked_memory = { access_read, access_write };

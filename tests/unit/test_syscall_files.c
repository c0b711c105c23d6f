/* The system-call table against the kernel: files, pipes and terminals. */
#include "tests/unit/syscall_scene.h"

#include <fcntl.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/uio.h>
#include <sys/xattr.h>

/* The C library's termios is longer than the kernel's. */
#include <asm/termbits.h>

#include "common/syscalls/numbers.h"

#define TEXT "the quick brown fox jumps over the lazy dog"

enum {
	TEXT_BYTES = sizeof(TEXT) - 1,
	LONG_FILE_BYTES = 3 * PAGE_BYTES + 100,
};

static int text_file(void)
{
	return file_with("text", TEXT, TEXT_BYTES);
}

static int long_file(void)
{
	static char bytes[LONG_FILE_BYTES];

	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = TEXT[i % TEXT_BYTES];
	return file_with("long", bytes, sizeof(bytes));
}

static struct iovec *three_buffers(void)
{
	return *IN(struct iovec[3], { out(5), 5 }, { NULL, 0 }, { out(100), 100 });
}

SCENE(reads)
{
	int fd = text_file();

	CHECK(10, SYS_read, fd, out(10), 10);
	CHECK(TEXT_BYTES - 10, SYS_read, fd, out(100), 100);
	assert_int_equal(scene_data_size(), TEXT_BYTES - 10);
	CHECK(0, SYS_read, fd, out(100), 100);
	CHECK(0, SYS_read, fd, out(1), 0);
	CHECK(TEXT_BYTES - 4, SYS_pread64, fd, out(100), 100, 4);
	CHECK(TEXT_BYTES, SYS_pread64, fd, out_aligned(KIB(8), PAGE_BYTES), KIB(8), 0);
	assert_int_equal(scene_data_size(), TEXT_BYTES);
	CHECK(TEXT_BYTES, SYS_read, pipe_with(TEXT), out(100), 100);
	CHECK(-EBADF, SYS_read, -1, out(100), 100);
}

SCENE(vector_reads)
{
	enum {
		MANY = 40
	};
	int fd = text_file();
	struct iovec *many = out(MANY * sizeof(*many));

	CHECK(TEXT_BYTES, SYS_readv, fd, three_buffers(), 3);
	assert_int_equal(scene_data_size(), TEXT_BYTES);
	CHECK(3, SYS_preadv, fd, three_buffers(), 3, TEXT_BYTES - 3);
	CHECK(TEXT_BYTES, SYS_preadv2, fd, three_buffers(), 3, 0, 0, 0);
	for (int i = 0; i < MANY; i++)
		many[i] = (struct iovec){ out(1), 1 };
	CHECK(MANY, SYS_preadv, fd, many, MANY, 0);
	CHECK(0, SYS_preadv, fd, many, 0, 0);
	CHECK(-EINVAL, SYS_preadv, fd, many, 1025, 0);
	CHECK(-EINVAL, SYS_preadv, fd, IN(struct iovec, out(8), SIZE_MAX), 1, 0);
	CHECK(TEXT_BYTES, SYS_process_vm_readv, getpid(), three_buffers(), 3,
	      IN(struct iovec, TEXT, TEXT_BYTES), 1, 0);
}

SCENE(bad_buffers_lose_no_data)
{
	int fd = pipe_with(TEXT);

	CHECK(-EFAULT, SYS_read, fd, NULL, 10);
	CHECK(-EFAULT, SYS_read, fd, out_at_edge(0), 10);
	CHECK(-EFAULT, SYS_read, fd, read_only(), 10);
	CHECK(-EFAULT, SYS_read, fd, -PAGE_BYTES, 10);
	CHECK(-EFAULT, SYS_readv, fd, out_at_edge(0), 1);
	CHECK(-EFAULT, SYS_readv, fd, IN(struct iovec, read_only(), 10), 1);
	CHECK(TEXT_BYTES, SYS_read, fd, out(100), 100);
	CHECK(0, SYS_pread64, text_file(), read_only(), 10, TEXT_BYTES);
}

SCENE(buffers_that_end_early)
{
	int fd = long_file();

	CHECK(TEXT_BYTES, SYS_read, pipe_with(TEXT), out_at_edge(TEXT_BYTES), 1000);
	CHECK(PAGE_BYTES, SYS_pread64, fd, out_at_edge(PAGE_BYTES), 2 * PAGE_BYTES, 0);
	CHECK(5 + 64, SYS_preadv, fd,
	      IN(struct iovec[3], { out(5), 5 }, { out_at_edge(64), 100 }, { out(9), 9 }), 3, 0);
	CHECK(5, SYS_preadv, fd, IN(struct iovec[2], { out(5), 5 }, { read_only(), 9 }), 2, 0);
	CHECK_FAULTING(-EFAULT, SYS_readv, pipe_with(TEXT),
		       IN(struct iovec[2], { out(5), 5 }, { read_only(), 90 }), 2);
	CHECK_VARYING(-EFAULT, SYS_fstat, fd, out_at_edge(64));
}

SCENE(direct_reads_keep_their_alignment)
{
	long_file();

	int fd = open("long", O_RDONLY | O_DIRECT);

	if (fd < 0)
		skip();
	owned(fd);
	CHECK(PAGE_BYTES, SYS_pread64, fd, out_aligned(PAGE_BYTES, PAGE_BYTES), PAGE_BYTES, 0);
	CHECK(PAGE_BYTES, SYS_preadv, fd,
	      IN(struct iovec, out_aligned(PAGE_BYTES, PAGE_BYTES), PAGE_BYTES), 1, 0);
	CHECK(ANY_RESULT, SYS_pread64, fd, (char *)out_aligned(KIB(8), PAGE_BYTES) + 1, PAGE_BYTES,
	      0);
	/* The device writes past the result, and those bytes are not copied back. */
	CHECK_VARYING(100, SYS_pread64, fd, out_aligned(KIB(8), PAGE_BYTES), KIB(8),
		      3 * PAGE_BYTES);
	CHECK_VARYING(100, SYS_preadv, fd,
		      IN(struct iovec[2], { out_aligned(PAGE_BYTES, PAGE_BYTES), PAGE_BYTES },
			 { out_aligned(PAGE_BYTES, PAGE_BYTES), PAGE_BYTES }),
		      2, 3 * PAGE_BYTES);
}

SCENE(metadata)
{
	int fd = text_file();
	struct file_handle *handle = out(sizeof(*handle) + MAX_HANDLE_SZ);

	assert_int_equal(symlink(TEXT, "link"), 0);
	CHECK(0, SYS_stat, "text", OUT(struct stat));
	CHECK(0, SYS_lstat, "link", OUT(struct stat));
	CHECK(0, SYS_fstat, fd, OUT(struct stat));
	CHECK(0, SYS_newfstatat, AT_FDCWD, "text", OUT(struct stat), 0);
	CHECK(0, SYS_statx, AT_FDCWD, "text", 0, STATX_ALL, OUT(struct statx));
	CHECK(-ENOENT, SYS_stat, "absent", OUT(struct stat));
	CHECK(0, SYS_statfs, ".", OUT(struct statfs));
	CHECK(0, SYS_fstatfs, fd, OUT(struct statfs));
	CHECK(TEXT_BYTES, SYS_readlink, "link", out(100), 100);
	CHECK(7, SYS_readlinkat, AT_FDCWD, "link", out(7), 7);
	CHECK(SUCCEEDS, SYS_getcwd, out(200), 200);
	CHECK(-ERANGE, SYS_getcwd, out(2), 2);
	CHECK(SUCCEEDS, SYS_getdents64, owned(open(".", O_RDONLY)), out(500), 500);
	CHECK(SUCCEEDS, SYS_getdents, owned(open(".", O_RDONLY)), out(500), 500);
	CHECK(ANY_RESULT, NR_cachestat, fd, IN(uint64_t[2], 0, 0), OUT(uint64_t[5]), 0);
	CHECK(ANY_RESULT, NR_file_getattr, AT_FDCWD, "text", out(40), 40, 0);
	handle->handle_bytes = 0;
	CHECK(ANY_RESULT, SYS_name_to_handle_at, AT_FDCWD, "text", handle, OUT(int), 0);
	CHECK(ANY_RESULT, SYS_name_to_handle_at, AT_FDCWD, "text", handle, OUT(int), 0);
}

SCENE(mounts)
{
	struct request {
		uint32_t size, spare;
		uint64_t mount, mask;
	};
	uint64_t *mounts = out(4 * sizeof(*mounts));

	if (CHECK(ANY_RESULT, NR_listmount,
		  IN(struct request, sizeof(struct request), 0, UINT64_MAX, 0), mounts, 4, 0) <= 0)
		skip();
	CHECK(0, NR_statmount, IN(struct request, sizeof(struct request), 0, mounts[0], 0x3f),
	      out(KIB(8)), KIB(8), 0);
}

SCENE(extended_attributes)
{
	int fd = text_file();
	struct request {
		void *value;
		uint32_t size, flags;
	};

	if (fsetxattr(fd, "user.note", TEXT, TEXT_BYTES, 0) != 0)
		skip();
	CHECK(TEXT_BYTES, SYS_getxattr, "text", "user.note", out(100), 100);
	CHECK(TEXT_BYTES, SYS_lgetxattr, "text", "user.note", out(100), 100);
	CHECK(TEXT_BYTES, SYS_fgetxattr, fd, "user.note", out(100), 100);
	CHECK(TEXT_BYTES, SYS_fgetxattr, fd, "user.note", out_at_edge(0), 0);
	CHECK(-ERANGE, SYS_fgetxattr, fd, "user.note", out(3), 3);
	CHECK(SUCCEEDS, SYS_listxattr, "text", out(200), 200);
	CHECK(SUCCEEDS, SYS_llistxattr, "text", out(200), 200);
	CHECK(SUCCEEDS, SYS_flistxattr, fd, out(200), 200);
	CHECK(SUCCEEDS, SYS_flistxattr, fd, out_at_edge(0), 0);
	CHECK(ANY_RESULT, NR_listxattrat, AT_FDCWD, "text", 0, out(200), 200);
	CHECK(ANY_RESULT, NR_getxattrat, AT_FDCWD, "text", 0, "user.note",
	      IN(struct request, out(100), 100, 0), sizeof(struct request));
}

SCENE(copies_between_descriptors)
{
	int from = text_file();
	int to = file_with("copy", "", 0);
	int *ends = *OUT(int[2]);

	CHECK(0, SYS_pipe2, ends, O_CLOEXEC);
	owned(ends[0]);
	owned(ends[1]);
	CHECK(9, SYS_sendfile, to, from, IN(int64_t, 3), 9);
	CHECK(9, SYS_sendfile, to, from, NULL, 9);
	CHECK(9, SYS_copy_file_range, from, IN(int64_t, 1), to, IN(int64_t, 20), 9, 0);
	CHECK(9, SYS_splice, from, IN(int64_t, 2), ends[1], NULL, 9, 0);
	CHECK(9, SYS_splice, ends[0], NULL, to, IN(int64_t, 40), 9, 0);
	CHECK(-EFAULT, SYS_sendfile, to, from, read_only(), 9);
}

SCENE(file_controls)
{
	int fd = text_file();
	int other = owned(open("text", O_RDWR));

	CHECK(0, SYS_fcntl, other, F_OFD_SETLKW, IN(struct flock, .l_type = F_WRLCK, .l_len = 9));
	CHECK(0, SYS_fcntl, fd, F_GETLK, IN(struct flock, .l_type = F_RDLCK));
	CHECK(0, SYS_fcntl, fd, F_OFD_GETLK, IN(struct flock, .l_type = F_RDLCK));
	CHECK(0, SYS_fcntl, fd, F_GETOWN_EX, OUT(struct f_owner_ex));
	CHECK(0, SYS_fcntl, fd, F_GET_RW_HINT, OUT(uint64_t));
	CHECK(SUCCEEDS, SYS_fcntl, fd, F_GETFL, out(64));
}

SCENE(file_ioctls)
{
	int fd = long_file();
	struct fiemap *map = out(sizeof(*map) + 4 * sizeof(struct fiemap_extent));

	CHECK(0, SYS_ioctl, fd, FIONREAD, OUT(int));
	CHECK(0, SYS_ioctl, fd, FIOQSIZE, OUT(int64_t));
	CHECK(0, SYS_ioctl, fd, FIGETBSZ, OUT(int));
	CHECK(-ENOTTY, SYS_ioctl, fd, TCGETS, OUT(struct termios));
	CHECK(ANY_RESULT, SYS_ioctl, fd, FS_IOC_GETFLAGS, out_at_edge(sizeof(int)));
	CHECK(ANY_RESULT, SYS_ioctl, fd, FS_IOC_GETVERSION, OUT(int));
	CHECK(ANY_RESULT, SYS_ioctl, fd, FS_IOC_FSGETXATTR, OUT(struct fsxattr));
	CHECK(ANY_RESULT, SYS_ioctl, fd, FS_IOC_GETFSLABEL, out(FSLABEL_MAX));
	*map = (struct fiemap){ .fm_length = FIEMAP_MAX_OFFSET, .fm_extent_count = 4 };
	CHECK(ANY_RESULT, SYS_ioctl, fd, FS_IOC_FIEMAP, map);
	/* It fails, and writes back the flags that it does not know. */
	map->fm_flags = UINT32_MAX;
	CHECK(ANY_RESULT, SYS_ioctl, fd, FS_IOC_FIEMAP, map);
}

SCENE(terminals)
{
	int master = owned(open("/dev/ptmx", O_RDWR | O_NOCTTY));
	struct termios *modes = OUT(struct termios);
	static const unsigned integers[] = { TIOCGPTN, TIOCGPTLCK, TIOCGPKT, TIOCGEXCL,
					     TIOCGETD, TIOCOUTQ,   FIONREAD, TIOCGSOFTCAR,
					     TIOCGDEV, TIOCGPGRP };

	CHECK(0, SYS_ioctl, master, TIOCSPTLCK, IN(int, 0));

	int peer = owned(CHECK(SUCCEEDS, SYS_ioctl, master, TIOCGPTPEER, O_RDWR | O_NOCTTY));

	CHECK(0, SYS_ioctl, peer, TCGETS, modes);
	CHECK(0, SYS_ioctl, peer, TCSETSW, modes);
	CHECK(0, SYS_ioctl, peer, TCGETS2, OUT(struct termios2));
	CHECK(0, SYS_ioctl, peer, TCGETA, OUT(struct termio));
	CHECK(0, SYS_ioctl, peer, TIOCGLCKTRMIOS, OUT(struct termios));
	CHECK(0, SYS_ioctl, peer, TIOCSWINSZ, IN(struct winsize, 24, 80, 0, 0));
	CHECK(0, SYS_ioctl, peer, TIOCGWINSZ, OUT(struct winsize));
	for (size_t i = 0; i < COUNT_OF(integers); i++)
		CHECK(0, SYS_ioctl, master, integers[i], OUT(int));
	/* musl passes the request as an int, so its upper half is all ones. */
	CHECK(0, SYS_ioctl, master, (int)TIOCGPTN, OUT(int));
	CHECK(3, SYS_write, master, "hi\n", 3);
	CHECK(3, SYS_read, peer, out(100), 100);
}

SCENE(notifications)
{
	int fd = owned(inotify_init1(0));

	assert_true(inotify_add_watch(fd, ".", IN_CREATE) >= 0);
	text_file();
	CHECK(0, SYS_ioctl, fd, FIONREAD, OUT(int));
	CHECK(SUCCEEDS, SYS_read, fd, out(300), 300);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads),
		cmocka_unit_test(vector_reads),
		cmocka_unit_test(bad_buffers_lose_no_data),
		cmocka_unit_test(buffers_that_end_early),
		cmocka_unit_test(direct_reads_keep_their_alignment),
		cmocka_unit_test(metadata),
		cmocka_unit_test(mounts),
		cmocka_unit_test(extended_attributes),
		cmocka_unit_test(copies_between_descriptors),
		cmocka_unit_test(file_controls),
		cmocka_unit_test(file_ioctls),
		cmocka_unit_test(terminals),
		cmocka_unit_test(notifications),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

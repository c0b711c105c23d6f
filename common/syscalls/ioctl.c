/* What each ioctl writes.
 *
 * The size and direction in a request's number are believed only for the requests listed here.
 * Elsewhere they mislead: structures hold pointers or end in arrays, and some that are marked as
 * inputs are written back. */
#include <asm/ioctls.h>
#include <asm/sockios.h>
#include <asm/termbits.h>
#include <asm/termios.h>
#include <linux/blkpg.h>
#include <linux/errno.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/fsmap.h>
#include <linux/kd.h>
#include <linux/loop.h>
#include <linux/nsfs.h>
#include <linux/random.h>
#include <linux/seccomp.h>
#include <linux/serial.h>
#include <linux/sockios.h>
#include <linux/vt.h>

#include "common/syscalls/families.h"
#include "common/syscalls/rules.h"

/* The headers for these need the C library's, or are newer than the oldest that we build with. */
enum {
	IFREQ_BYTES = 40,
	IFREQ_DATA_OFFSET = 16,
	ARPREQ_BYTES = 68,
	TIMESTAMP_BYTES = 16,
	RTC_TIME_BYTES = 36,
	GEOMETRY_BYTES = 16,
	PIDFD_TYPE = 0xff,
	PIDFD_LAST_NAMESPACE = 10,
	PIDFD_INFO = 11,
	EVDEV_TYPE = 'E',
	EVDEV_LAST_FLAT_QUERY = 0x84,
};

#define REQUEST_GET_GEOMETRY 0x0301
#define REQUEST_RTC_READ_TIME _IOR('p', 0x09, char[RTC_TIME_BYTES])
#define REQUEST_TUN_SET_INTERFACE _IOW('T', 202, int)
#define REQUEST_TUN_SET_PERSIST _IOW('T', 203, int)
#define REQUEST_TUN_GET_FEATURES _IOR('T', 207, int)
#define REQUEST_TUN_GET_INTERFACE _IOR('T', 210, int)
#define REQUEST_DISK_SEQUENCE _IOR(0x12, 128, uint64_t)
#define REQUEST_FS_UUID _IOR(0x15, 0, char[17])
#define REQUEST_FS_SYSFS_PATH _IOR(0x15, 1, char[129])
#define REQUEST_EPOLL_SET_PARAMS _IOW(0x8a, 1, uint64_t)
#define REQUEST_EPOLL_GET_PARAMS _IOR(0x8a, 2, uint64_t)
#define REQUEST_TIMERFD_SET_TICKS _IOW('T', 0, uint64_t)
#define REQUEST_MOUNT_NAMESPACE_ID _IOR(NSIO, 5, uint64_t)
#define REQUEST_WIRELESS_NAME 0x8b01
#define REQUEST_F2FS_FEATURES _IOR(0xf5, 12, uint32_t)
#define REQUEST_MAPS_QUERY _IOWR('f', 17, char[104])

#define GETS(request, type) COMMAND_OUT(request, OBJECT(3, type))
#define GETS_AT_MOST(request, size) COMMAND_OUT(request, AT_MOST(3, size, WHEN_SUCCESS))
#define GETS_ENCODED(request) GETS_AT_MOST(request, _IOC_SIZE(request))
#define GETS_IFREQ(request) GETS_AT_MOST(request, IFREQ_BYTES)
#define WAITS(request) COMMAND_WITH(request, SYSCALL_MAY_BLOCK)

static const struct command_row requests[] = {
	/* Any descriptor. */
	GETS(FIONREAD, int),
	COMMAND(FIONBIO),
	COMMAND(FIOCLEX),
	COMMAND(FIONCLEX),
	COMMAND(FIOASYNC),
	GETS(FIOQSIZE, int64_t),

	/* Terminals. A change from the background stops the whole process, which is no deadlock. */
	GETS(TCGETS, struct termios),
	COMMAND(TCSETS),
	WAITS(TCSETSW),
	WAITS(TCSETSF),
	GETS(TCGETS2, struct termios2),
	COMMAND(TCSETS2),
	WAITS(TCSETSW2),
	WAITS(TCSETSF2),
	GETS(TCGETA, struct termio),
	COMMAND(TCSETA),
	WAITS(TCSETAW),
	WAITS(TCSETAF),
	GETS(TIOCGWINSZ, struct winsize),
	COMMAND(TIOCSWINSZ),
	GETS(TIOCGPGRP, int),
	COMMAND(TIOCSPGRP),
	GETS(TIOCGSID, int),
	COMMAND(TIOCSCTTY),
	COMMAND(TIOCNOTTY),
	WAITS(TCSBRK),
	WAITS(TCSBRKP),
	WAITS(TIOCSBRK),
	COMMAND(TIOCCBRK),
	WAITS(TCXONC),
	COMMAND(TCFLSH),
	GETS(TIOCOUTQ, int),
	COMMAND(TIOCSTI),
	COMMAND(TIOCEXCL),
	COMMAND(TIOCNXCL),
	GETS(TIOCGEXCL, int),
	GETS(TIOCGETD, int),
	WAITS(TIOCSETD),
	GETS(TIOCGSOFTCAR, int),
	COMMAND(TIOCSSOFTCAR),
	GETS(TIOCGLCKTRMIOS, struct termios),
	COMMAND(TIOCSLCKTRMIOS),
	GETS(TIOCGDEV, unsigned),
	COMMAND(TIOCCONS),
	WAITS(TIOCVHANGUP),

	/* Pseudo-terminals. */
	GETS(TIOCGPTN, unsigned),
	GETS(TIOCGPTLCK, int),
	COMMAND(TIOCSPTLCK),
	GETS(TIOCGPKT, int),
	COMMAND(TIOCPKT),
	COMMAND(TIOCSIG),
	COMMAND_WITH(TIOCGPTPEER, SYSCALL_OPENS),

	/* Serial lines and consoles. */
	GETS(TIOCMGET, int),
	COMMAND(TIOCMSET),
	COMMAND(TIOCMBIS),
	COMMAND(TIOCMBIC),
	WAITS(TIOCMIWAIT),
	GETS(TIOCGICOUNT, struct serial_icounter_struct),
	GETS(TIOCGSERIAL, struct serial_struct),
	WAITS(TIOCSSERIAL),
	GETS(TIOCSERGETLSR, unsigned),
	GETS(TIOCGRS485, struct serial_rs485),
	GETS(TIOCSRS485, struct serial_rs485),
	GETS(KDGKBTYPE, char),
	GETS(KDGKBMODE, int),
	GETS(KDGETMODE, int),
	GETS(KDGETLED, char),
	GETS(VT_GETMODE, struct vt_mode),
	GETS_AT_MOST(VT_GETSTATE, sizeof(struct vt_stat)),
	GETS(VT_OPENQRY, int),
	WAITS(VT_WAITACTIVE),

	/* Sockets and network interfaces. */
	GETS(FIOGETOWN, int),
	COMMAND(FIOSETOWN),
	GETS(SIOCGPGRP, int),
	COMMAND(SIOCSPGRP),
	GETS(SIOCATMARK, int),
	GETS(SIOCOUTQNSD, int),
	GETS_AT_MOST(SIOCGSTAMP_OLD, TIMESTAMP_BYTES),
	GETS_AT_MOST(SIOCGSTAMPNS_OLD, TIMESTAMP_BYTES),
	GETS_ENCODED(SIOCGSTAMP_NEW),
	GETS_ENCODED(SIOCGSTAMPNS_NEW),
	COMMAND_WITH(SIOCGSKNS, SYSCALL_OPENS),
	GETS_IFREQ(SIOCGIFNAME),
	GETS_IFREQ(SIOCGIFINDEX),
	GETS_IFREQ(REQUEST_WIRELESS_NAME),
	GETS_IFREQ(SIOCGIFFLAGS),
	GETS_IFREQ(SIOCGIFPFLAGS),
	GETS_IFREQ(SIOCGIFADDR),
	GETS_IFREQ(SIOCGIFDSTADDR),
	GETS_IFREQ(SIOCGIFBRDADDR),
	GETS_IFREQ(SIOCGIFNETMASK),
	GETS_IFREQ(SIOCGIFHWADDR),
	GETS_IFREQ(SIOCGIFMETRIC),
	GETS_IFREQ(SIOCGIFMTU),
	GETS_IFREQ(SIOCGIFMAP),
	GETS_IFREQ(SIOCGIFTXQLEN),
	GETS_IFREQ(SIOCGMIIPHY),
	GETS_IFREQ(SIOCGMIIREG),
	GETS_IFREQ(SIOCSIFNAME),
	COMMAND(SIOCSIFFLAGS),
	COMMAND(SIOCSIFADDR),
	COMMAND(SIOCSIFDSTADDR),
	COMMAND(SIOCSIFBRDADDR),
	COMMAND(SIOCSIFNETMASK),
	COMMAND(SIOCSIFHWADDR),
	COMMAND(SIOCSIFMTU),
	COMMAND(SIOCSIFTXQLEN),
	COMMAND(SIOCADDMULTI),
	COMMAND(SIOCDELMULTI),
	COMMAND(SIOCADDRT),
	COMMAND(SIOCDELRT),
	GETS_AT_MOST(SIOCGARP, ARPREQ_BYTES),
	COMMAND(SIOCSARP),
	COMMAND(SIOCDARP),
	GETS_IFREQ(REQUEST_TUN_SET_INTERFACE),
	GETS_IFREQ(REQUEST_TUN_GET_INTERFACE),
	GETS_ENCODED(REQUEST_TUN_GET_FEATURES),
	COMMAND(REQUEST_TUN_SET_PERSIST),

	/* Files and file systems. */
	COMMAND_WITH(FICLONE, SYSCALL_WRITES_FILE),
	COMMAND_WITH(FICLONERANGE, SYSCALL_WRITES_FILE),
	GETS(FIGETBSZ, int),
	COMMAND_OUT(FIBMAP, OBJECT_WHEN(3, int, WHEN_ALWAYS)),
	GETS_ENCODED(FS_IOC_GETFLAGS),
	GETS_ENCODED(REQUEST_F2FS_FEATURES),
	COMMAND(FS_IOC_SETFLAGS),
	GETS_ENCODED(FS_IOC_GETVERSION),
	COMMAND(FS_IOC_SETVERSION),
	GETS_ENCODED(FS_IOC_FSGETXATTR),
	COMMAND(FS_IOC_FSSETXATTR),
	GETS_ENCODED(FS_IOC_GETFSLABEL),
	COMMAND(FS_IOC_SETFSLABEL),
	GETS_ENCODED(REQUEST_FS_UUID),
	GETS_ENCODED(REQUEST_FS_SYSFS_PATH),
	GETS_ENCODED(FITRIM),
	WAITS(FIFREEZE),
	COMMAND(FITHAW),

	/* Block devices. */
	GETS(BLKGETSIZE, unsigned long),
	GETS(BLKGETSIZE64, uint64_t),
	GETS(BLKSSZGET, int),
	GETS(BLKPBSZGET, unsigned),
	GETS(BLKBSZGET, int),
	GETS(BLKIOMIN, unsigned),
	GETS(BLKIOOPT, unsigned),
	GETS(BLKALIGNOFF, int),
	GETS(BLKROGET, int),
	GETS(BLKRAGET, long),
	GETS(BLKFRAGET, long),
	GETS(BLKSECTGET, unsigned short),
	GETS(BLKROTATIONAL, unsigned short),
	GETS(BLKDISCARDZEROES, unsigned),
	GETS_ENCODED(REQUEST_DISK_SEQUENCE),
	GETS_AT_MOST(REQUEST_GET_GEOMETRY, GEOMETRY_BYTES),
	COMMAND(BLKROSET),
	COMMAND(BLKRASET),
	COMMAND(BLKBSZSET),
	WAITS(BLKFLSBUF),
	WAITS(BLKRRPART),
	WAITS(BLKPG),
	COMMAND_WITH(BLKDISCARD, SYSCALL_MAY_BLOCK | SYSCALL_WRITES_FILE),
	COMMAND_WITH(BLKZEROOUT, SYSCALL_MAY_BLOCK | SYSCALL_WRITES_FILE),
	GETS(LOOP_GET_STATUS64, struct loop_info64),
	COMMAND(LOOP_SET_STATUS64),
	COMMAND(LOOP_SET_FD),
	COMMAND(LOOP_CLR_FD),
	COMMAND(LOOP_CONFIGURE),
	COMMAND(LOOP_CTL_GET_FREE),

	/* Other kinds of descriptor. */
	GETS(RNDGETENTCNT, int),
	COMMAND(RNDADDENTROPY),
	GETS_ENCODED(REQUEST_RTC_READ_TIME),
	GETS_ENCODED(REQUEST_EPOLL_GET_PARAMS),
	COMMAND(REQUEST_EPOLL_SET_PARAMS),
	COMMAND(REQUEST_TIMERFD_SET_TICKS),
	COMMAND_WITH(NS_GET_USERNS, SYSCALL_OPENS),
	COMMAND_WITH(NS_GET_PARENT, SYSCALL_OPENS),
	COMMAND(NS_GET_NSTYPE),
	GETS(NS_GET_OWNER_UID, uint32_t),
	GETS_ENCODED(REQUEST_MOUNT_NAMESPACE_ID),
	COMMAND_WAITS_OUT(SECCOMP_IOCTL_NOTIF_RECV, OBJECT(3, struct seccomp_notif)),
	COMMAND(SECCOMP_IOCTL_NOTIF_SEND),
	COMMAND(SECCOMP_IOCTL_NOTIF_ID_VALID),
	/* It would show the runtime's mappings. Callers go back to reading /proc/self/maps. */
	COMMAND_REFUSED(REQUEST_MAPS_QUERY, ENOTTY),
};

/* Drivers that go on writing to the program's memory after the call, by their requests' type. */
static const struct command_row refused_types[] = {
	COMMAND_REFUSED(0xaa, ENOTTY), /* userfaultfd */
	COMMAND_REFUSED(0xae, ENOTTY), /* KVM */
	COMMAND_REFUSED(0xaf, ENOTTY), /* vhost */
	COMMAND_REFUSED(';', ENOTTY),  /* VFIO and iommufd */
};

/* A structure that ends in an array, whose length is one of its fields. */
static const struct array_request {
	uint32_t request;
	uint16_t header_size, entry_size;
	uint8_t count_offset, count_size;
} array_requests[] = {
	{ FS_IOC_FIEMAP, sizeof(struct fiemap), sizeof(struct fiemap_extent),
	  offsetof(struct fiemap, fm_extent_count), sizeof(uint32_t) },
	{ FS_IOC_GETFSMAP, sizeof(struct fsmap_head), sizeof(struct fsmap),
	  offsetof(struct fsmap_head, fmh_count), sizeof(uint32_t) },
	{ FIDEDUPERANGE, sizeof(struct file_dedupe_range), sizeof(struct file_dedupe_range_info),
	  offsetof(struct file_dedupe_range, dest_count), sizeof(uint16_t) },
};

/* The queries of SIOCETHTOOL that programs other than ethtool make. */
static const struct {
	uint32_t command;
	uint32_t size;
} ethtool_queries[] = {
	{ 0x01, 44 },		    /* ETHTOOL_GSET */
	{ 0x03, 196 },		    /* ETHTOOL_GDRVINFO */
	{ 0x0a, 8 },		    /* ETHTOOL_GLINK */
	{ 0x41, 44 },		    /* ETHTOOL_GET_TS_INFO */
	{ 0x4c, 48 + 3 * 127 * 4 }, /* ETHTOOL_GLINKSETTINGS, with its longest three masks */
};

static bool prepare_array(struct syscall_call *call, const struct syscall_memory *memory,
			  uint32_t request)
{
	uint64_t address = syscall_arg(call, 3);

	for (size_t i = 0; i < COUNT_OF(array_requests); i++) {
		const struct array_request *row = &array_requests[i];
		uint64_t count = 0;

		if (row->request != request)
			continue;
		if (memory->read(address + row->count_offset, &count, row->count_size))
			syscall_add_buffer(call, address,
					   row->header_size + count * row->entry_size, WHEN_ALWAYS);
		return true;
	}
	return false;
}

static void prepare_interface_list(struct syscall_call *call, const struct syscall_memory *memory)
{
	struct {
		int32_t size;
		uint64_t buffer;
	} list;

	if (!memory->read(syscall_arg(call, 3), &list, sizeof(list)))
		return;
	syscall_add_buffer(call, syscall_arg(call, 3), sizeof(list), WHEN_SUCCESS);
	if (list.size > 0)
		syscall_add_buffer(call, list.buffer, (uint64_t)list.size, WHEN_SUCCESS);
}

static bool prepare_ethtool(struct syscall_call *call, const struct syscall_memory *memory)
{
	uint64_t data = 0;
	uint32_t command = 0;

	/* What we cannot read, the kernel cannot either, and it fails before writing. */
	if (!memory->read(syscall_arg(call, 3) + IFREQ_DATA_OFFSET, &data, sizeof(data)) ||
	    !memory->read(data, &command, sizeof(command)))
		return true;
	for (size_t i = 0; i < COUNT_OF(ethtool_queries); i++) {
		if (ethtool_queries[i].command != command)
			continue;
		syscall_add_buffer(call, syscall_arg(call, 3), IFREQ_BYTES, WHEN_SUCCESS);
		syscall_add_buffer(call, data, ethtool_queries[i].size, WHEN_SUCCESS);
		return true;
	}
	return false;
}

/* Requests in which the caller encodes the size of a buffer that holds no pointer. */
static bool has_callers_size(uint32_t request)
{
	if (_IOC_TYPE(request) == PIDFD_TYPE)
		return _IOC_NR(request) == PIDFD_INFO;
	return _IOC_TYPE(request) == EVDEV_TYPE && _IOC_DIR(request) == _IOC_READ &&
	       _IOC_NR(request) <= EVDEV_LAST_FLAT_QUERY;
}

static bool prepare_irregular(struct syscall_call *call, const struct syscall_memory *memory,
			      uint32_t request)
{
	if (request == SIOCETHTOOL)
		return prepare_ethtool(call, memory);
	if (request == SIOCGIFCONF)
		prepare_interface_list(call, memory);
	else if (has_callers_size(request))
		syscall_add_buffer(call, syscall_arg(call, 3), _IOC_SIZE(request), WHEN_SUCCESS);
	else if (request > _IO(PIDFD_TYPE, 0) && request <= _IO(PIDFD_TYPE, PIDFD_LAST_NAMESPACE))
		call->flags |= SYSCALL_OPENS;
	else
		return prepare_array(call, memory, request);
	return true;
}

void syscall_prepare_ioctl(struct syscall_call *call, const struct syscall_memory *memory)
{
	uint32_t request = (uint32_t)syscall_arg(call, 2);

	if (!syscall_apply_command(call, memory, requests, COUNT_OF(requests), request) &&
	    !prepare_irregular(call, memory, request) &&
	    !syscall_apply_command(call, memory, refused_types, COUNT_OF(refused_types),
				   _IOC_TYPE(request)))
		call->flags |= SYSCALL_UNKNOWN | SYSCALL_MAY_BLOCK;
}

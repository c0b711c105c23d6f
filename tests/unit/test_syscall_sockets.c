/* The system-call table against the kernel: Unix and loopback sockets. */
#include "tests/unit/syscall_scene.h"

#include <linux/ethtool.h>
#include <linux/filter.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>

/* After the C library's headers, it leaves out what they define. */
#include <linux/in6.h>

#define TEXT "a datagram of some length"

enum {
	TEXT_BYTES = sizeof(TEXT) - 1
};

struct pair {
	int sender, receiver;
};

static int named_socket(int type, const char *name)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = owned(socket(AF_UNIX, type, 0));

	memcpy(address.sun_path, name, strlen(name));
	assert_int_equal(bind(fd, (struct sockaddr *)&address, sizeof(address)), 0);
	return fd;
}

static void connect_to(int fd, int other)
{
	struct sockaddr_storage address;
	socklen_t size = sizeof(address);

	assert_int_equal(getsockname(other, (struct sockaddr *)&address, &size), 0);
	assert_int_equal(connect(fd, (struct sockaddr *)&address, size), 0);
}

static void send_texts(int fd, int count)
{
	while (count-- > 0)
		assert_int_equal(send(fd, TEXT, TEXT_BYTES, 0), TEXT_BYTES);
}

/* With `count` datagrams waiting. */
static struct pair datagram_pair(int count)
{
	struct pair pair;

	pair.sender = named_socket(SOCK_DGRAM, "the-sender");
	pair.receiver = named_socket(SOCK_DGRAM, "the-receiver");
	connect_to(pair.sender, pair.receiver);
	send_texts(pair.sender, count);
	return pair;
}

static struct pair tcp_pair(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int listener = owned(socket(AF_INET, SOCK_STREAM, 0));
	struct pair pair = { .sender = owned(socket(AF_INET, SOCK_STREAM, 0)) };

	assert_int_equal(bind(listener, (struct sockaddr *)&address, sizeof(address)), 0);
	assert_int_equal(listen(listener, 1), 0);
	connect_to(pair.sender, listener);
	pair.receiver = owned(CHECK_VARYING(SUCCEEDS, SYS_accept, listener, OUT(struct sockaddr_in),
					    IN(socklen_t, sizeof(address))));
	return pair;
}

/* Sets the fields one by one, so that the padding and the outputs keep their canaries. */
static struct msghdr *fill_message(struct msghdr *message, socklen_t name_size, size_t data_size,
				   size_t control_size)
{
	message->msg_name = name_size ? out(name_size) : NULL;
	message->msg_namelen = name_size;
	message->msg_iov =
		*IN(struct iovec[2], { out(3), 3 }, { out(data_size - 3), data_size - 3 });
	message->msg_iovlen = 2;
	message->msg_control = control_size ? out(control_size) : NULL;
	message->msg_controllen = control_size;
	return message;
}

static struct msghdr *message_of(socklen_t name_size, size_t data_size, size_t control_size)
{
	return fill_message(OUT(struct msghdr), name_size, data_size, control_size);
}

SCENE(addresses)
{
	int listener = named_socket(SOCK_STREAM, "listener");
	int *ends = *OUT(int[2]);

	assert_int_equal(listen(listener, 4), 0);
	connect_to(named_socket(SOCK_STREAM, "first-client"), listener);
	connect_to(named_socket(SOCK_STREAM, "second-client"), listener);
	connect_to(named_socket(SOCK_STREAM, "third-client"), listener);

	int fd = owned(CHECK(SUCCEEDS, SYS_accept, listener, out(110), IN(socklen_t, 110)));

	owned(CHECK(SUCCEEDS, SYS_accept4, listener, out_at_edge(6), IN(socklen_t, 6), 0));
	owned(CHECK(SUCCEEDS, SYS_accept, listener, NULL, out_at_edge(0)));
	CHECK(0, SYS_getsockname, fd, out(110), IN(socklen_t, 110));
	CHECK(0, SYS_getpeername, fd, out_at_edge(4), IN(socklen_t, 4));
	CHECK(0, SYS_getpeername, fd, out_at_edge(0), IN(socklen_t, 0));
	CHECK(0, SYS_getsockname, fd, NULL, IN(socklen_t, 0));
	CHECK(0, SYS_getpeername, fd, NULL, IN(socklen_t, 0));
	CHECK(0, SYS_socketpair, AF_UNIX, SOCK_STREAM, 0, ends);
	owned(ends[0]);
	owned(ends[1]);
	/* The descriptors' numbers are stored before the family is looked at. */
	CHECK(-EAFNOSUPPORT, SYS_socketpair, AF_MAX + 100, SOCK_STREAM, 0, OUT(int[2]));
}

SCENE(datagrams)
{
	int fd = datagram_pair(8).receiver;

	CHECK(TEXT_BYTES, SYS_recvfrom, fd, out(100), 100, 0, out(110), IN(socklen_t, 110));
	assert_int_equal(scene_data_size(), TEXT_BYTES);
	CHECK(TEXT_BYTES, SYS_recvfrom, fd, NULL, 0, MSG_PEEK | MSG_TRUNC, NULL, NULL);
	CHECK(TEXT_BYTES, SYS_recvfrom, fd, out_at_edge(4), 4, MSG_TRUNC, out(5), IN(socklen_t, 5));
	assert_int_equal(scene_data_size(), 4);
	CHECK(0, SYS_recvfrom, fd, NULL, 0, 0, out(110), IN(socklen_t, 110));
	CHECK(TEXT_BYTES, SYS_recvfrom, fd, out(100), 100, MSG_DONTWAIT, NULL, NULL);
	CHECK_FAULTING(-EFAULT, SYS_recvfrom, fd, out(100), 100, 0, read_only(),
		       IN(socklen_t, 110));
	CHECK_FAULTING(-EFAULT, SYS_recvfrom, fd, out(100), 100, 0, out(110), NULL);
	CHECK_FAULTING(-EINVAL, SYS_recvfrom, fd, out(100), 100, 0, out(110), IN(int, -1));
}

SCENE(messages)
{
	int fd = datagram_pair(5).receiver;
	struct msghdr *bad_name = message_of(110, 100, 0);

	CHECK(TEXT_BYTES, SYS_recvmsg, fd, message_of(110, 100, 64), 0);
	assert_int_equal(scene_data_size(), TEXT_BYTES);
	CHECK(TEXT_BYTES, SYS_recvmsg, fd, message_of(0, 100, 0), 0);
	CHECK(8, SYS_recvmsg, fd, message_of(5, 8, 0), 0);
	CHECK(TEXT_BYTES, SYS_recvmsg, fd, message_of(5, 8, 0), MSG_TRUNC);
	CHECK(-EFAULT, SYS_recvmsg, fd, out_at_edge(0), 0);
	bad_name->msg_name = read_only();
	CHECK_FAULTING(-EFAULT, SYS_recvmsg, fd, bad_name, 0);
	CHECK(-EAGAIN, SYS_recvmsg, fd, message_of(110, 100, 64), MSG_DONTWAIT);
}

static void send_descriptor(int fd, int passed)
{
	struct msghdr *message = message_of(0, 8, CMSG_SPACE(sizeof(int)));
	struct cmsghdr *header = message->msg_control;

	*header = (struct cmsghdr){ CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(header), &passed, sizeof(passed));
	message->msg_iov[0].iov_base = TEXT;
	message->msg_iov[1].iov_base = TEXT;
	CHECK(8, SYS_sendmsg, fd, message, 0);
}

SCENE(ancillary_data)
{
	struct pair pair = datagram_pair(0);
	struct msghdr *roomy = message_of(0, 100, 200);
	int passed = pipe_with("");
	int on = 1;

	assert_int_equal(setsockopt(pair.receiver, SOL_SOCKET, SO_PASSCRED, &on, sizeof(on)), 0);
	send_descriptor(pair.sender, passed);
	send_descriptor(pair.sender, passed);
	CHECK(8, SYS_recvmsg, pair.receiver, roomy, 0);
	assert_int_equal(roomy->msg_controllen,
			 CMSG_SPACE(sizeof(struct ucred)) + CMSG_SPACE(sizeof(int)));
	memcpy(&passed, (char *)roomy->msg_control + CMSG_SPACE(sizeof(struct ucred)) + CMSG_LEN(0),
	       sizeof(passed));
	owned(passed);
	CHECK(8, SYS_recvmsg, pair.receiver, message_of(0, 100, CMSG_LEN(3)), 0);
}

static struct mmsghdr *batch_of(int count)
{
	struct mmsghdr *batch = out((size_t)count * sizeof(*batch));

	for (int i = 0; i < count; i++)
		fill_message(&batch[i].msg_hdr, i % 2 ? 5 : 110, i == 1 ? 8 : 100, 64);
	return batch;
}

SCENE(batches)
{
	struct pair pair = datagram_pair(3);
	struct mmsghdr *sent = out(2 * sizeof(*sent));

	CHECK(3, SYS_recvmmsg, pair.receiver, batch_of(5), 5, MSG_WAITFORONE, NULL);
	assert_int_equal(scene_data_size(), 2 * TEXT_BYTES + 8);
	for (int i = 0; i < 2; i++)
		sent[i].msg_hdr = (struct msghdr){ .msg_iov = IN(struct iovec, TEXT, TEXT_BYTES),
						   .msg_iovlen = 1 };
	CHECK(2, SYS_sendmmsg, pair.sender, sent, 2, 0);
	CHECK(2, SYS_recvmmsg, pair.receiver, batch_of(2), 2, MSG_TRUNC, NULL);
	send_texts(pair.sender, 1);
	CHECK_VARYING(1, SYS_recvmmsg, pair.receiver, batch_of(1), 1, 0,
		      IN(struct timespec, 100, 0));
	CHECK(-EFAULT, SYS_recvmmsg, pair.receiver, out_at_edge(0), 2, 0, NULL);
	CHECK(0, SYS_recvmmsg, pair.receiver, batch_of(1), 0, 0, NULL);
}

SCENE(credentials_without_data)
{
	int ends[2];
	int on = 1;

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
	assert_int_equal(setsockopt(owned(ends[0]), SOL_SOCKET, SO_PASSCRED, &on, sizeof(on)), 0);
	CHECK(-EAGAIN, SYS_recvmsg, ends[0], message_of(0, 100, 64), 0);
	CHECK(-EAGAIN, SYS_recvmmsg, ends[0], batch_of(2), 2, 0, NULL);
	send_texts(owned(ends[1]), 1);
	CHECK(1, SYS_recvmmsg, ends[0], batch_of(2), 2, 0, NULL);
}

SCENE(streams)
{
	struct pair pair = tcp_pair();

	send_texts(pair.sender, 1);
	CHECK(5, SYS_recvfrom, pair.receiver, out(5), 5, MSG_WAITALL, out(16), IN(socklen_t, 16));
	/* TCP drops these bytes, and never looks at the buffer. */
	CHECK(5, SYS_recvfrom, pair.receiver, out(5), 5, MSG_TRUNC, NULL, NULL);
	CHECK(5, SYS_recvfrom, pair.receiver, out_at_edge(0), 5, MSG_TRUNC, NULL, NULL);
	CHECK(5, SYS_recvmsg, pair.receiver, message_of(16, 5, 0), MSG_TRUNC);
	CHECK(0, SYS_ioctl, pair.receiver, SIOCATMARK, OUT(int));
	CHECK(0, SYS_ioctl, pair.receiver, SIOCOUTQNSD, OUT(int));
	CHECK(0, SYS_getsockopt, pair.receiver, IPPROTO_TCP, TCP_INFO, out(400),
	      IN(socklen_t, 400));
	CHECK(0, SYS_shutdown, pair.sender, SHUT_WR);
	CHECK(TEXT_BYTES - 20, SYS_recvfrom, pair.receiver, out(100), 100, MSG_WAITALL, NULL, NULL);
	CHECK(0, SYS_recvmsg, pair.receiver, message_of(16, 100, 64), 0);
}

SCENE(options)
{
	struct sock_filter code[] = { BPF_STMT(BPF_LD | BPF_IMM, 1), BPF_STMT(BPF_RET | BPF_K, 9) };
	struct sock_fprog program = { COUNT_OF(code), code };
	int fd = datagram_pair(0).sender;

	CHECK(0, SYS_getsockopt, fd, SOL_SOCKET, SO_TYPE, OUT(int), IN(socklen_t, sizeof(int)));
	CHECK(0, SYS_getsockopt, fd, SOL_SOCKET, SO_TYPE, out_at_edge(4), IN(socklen_t, 100));
	CHECK(0, SYS_getsockopt, fd, SOL_SOCKET, SO_PEERCRED, out(100), IN(socklen_t, 100));
	CHECK(-EINVAL, SYS_getsockopt, fd, SOL_SOCKET, SO_TYPE, OUT(int), IN(int, -1));
	CHECK(-EFAULT, SYS_getsockopt, fd, SOL_SOCKET, SO_TYPE, OUT(int), NULL);
	CHECK(0, SYS_setsockopt, fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program));
	CHECK(0, SYS_getsockopt, fd, SOL_SOCKET, SO_GET_FILTER, NULL, IN(socklen_t, 0));
	CHECK(0, SYS_getsockopt, fd, SOL_SOCKET, SO_GET_FILTER, out(sizeof(code)),
	      IN(socklen_t, COUNT_OF(code)));
}

/* A kernel may lack the protocol. Calls on the result then fail, and must write nothing. */
static int optional_socket(int family, int type, int protocol)
{
	int fd = socket(family, type, protocol);

	return fd < 0 ? fd : owned(fd);
}

SCENE(options_of_ipv6)
{
	int fd = optional_socket(AF_INET6, SOCK_DGRAM, 0);

	CHECK(ANY_RESULT, SYS_getsockopt, fd, IPPROTO_IPV6, IPV6_V6ONLY, OUT(int), IN(int, -1));
	CHECK_VARYING(ANY_RESULT, SYS_setsockopt, fd, IPPROTO_IPV6, IPV6_FLOWLABEL_MGR,
		      IN(struct in6_flowlabel_req, .flr_dst = IN6ADDR_LOOPBACK_INIT,
			 .flr_action = IPV6_FL_A_GET, .flr_share = IPV6_FL_S_EXCL,
			 .flr_flags = IPV6_FL_F_CREATE),
		      sizeof(struct in6_flowlabel_req));
}

SCENE(an_option_that_fills_arrays)
{
	enum {
		LEVEL_MPTCP = 284,
		FULL_INFO = 4,
		ENTRY_BYTES = 200
	};
	struct full_info {
		uint32_t kernels_tcp_size, tcp_size, kernels_subflow_size, subflow_size;
		uint32_t subflows, count;
		void *subflow_array, *tcp_array;
	};
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int fd = optional_socket(AF_INET, SOCK_STREAM, IPPROTO_MPTCP);

	/* Binding makes the first subflow. */
	assert_true(fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0);
	CHECK_VARYING(ANY_RESULT, SYS_getsockopt, fd, LEVEL_MPTCP, FULL_INFO,
		      IN(struct full_info, .tcp_size = ENTRY_BYTES, .subflow_size = ENTRY_BYTES,
			 .count = 1, .subflow_array = out(ENTRY_BYTES),
			 .tcp_array = out(ENTRY_BYTES)),
		      IN(socklen_t, sizeof(struct full_info)));
}

SCENE(the_loopback_interface)
{
	static const unsigned queries[] = { SIOCGIFINDEX,   SIOCGIFFLAGS,   SIOCGIFADDR,
					    SIOCGIFNETMASK, SIOCGIFBRDADDR, SIOCGIFDSTADDR,
					    SIOCGIFHWADDR,  SIOCGIFMTU,	    SIOCGIFMETRIC,
					    SIOCGIFMAP,	    SIOCGIFTXQLEN };
	static const uint32_t ethtool_queries[] = { ETHTOOL_GLINK, ETHTOOL_GET_TS_INFO };
	int fd = owned(socket(AF_INET, SOCK_DGRAM, 0));

	for (size_t i = 0; i < COUNT_OF(queries); i++)
		CHECK(0, SYS_ioctl, fd, queries[i], IN(struct ifreq, .ifr_name = "lo"));
	CHECK(0, SYS_ioctl, fd, SIOCGIFNAME, IN(struct ifreq, .ifr_ifindex = 1));
	CHECK(0, SYS_ioctl, fd, SIOCGIFCONF,
	      IN(struct ifconf, .ifc_len = 400, .ifc_buf = out(400)));
	CHECK(0, SYS_ioctl, fd, SIOCGIFCONF, IN(struct ifconf, .ifc_len = 0));
	for (size_t i = 0; i < COUNT_OF(ethtool_queries); i++) {
		uint32_t *query = out(sizeof(struct ethtool_ts_info));

		*query = ethtool_queries[i];
		CHECK(0, SYS_ioctl, fd, SIOCETHTOOL,
		      IN(struct ifreq, .ifr_name = "lo", .ifr_data = (char *)query));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(addresses),
		cmocka_unit_test(datagrams),
		cmocka_unit_test(messages),
		cmocka_unit_test(ancillary_data),
		cmocka_unit_test(batches),
		cmocka_unit_test(streams),
		cmocka_unit_test(options),
		cmocka_unit_test(the_loopback_interface),
		cmocka_unit_test(credentials_without_data),
		cmocka_unit_test(options_of_ipv6),
		cmocka_unit_test(an_option_that_fills_arrays),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

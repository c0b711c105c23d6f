/* The irregular calls on sockets: address families, options, and flags of receives. */
#include <asm/socket.h>
#include <asm/unistd.h>
#include <linux/errno.h>
#include <linux/filter.h>

#include "common/syscalls/families.h"
#include "common/syscalls/messages.h"
#include "common/syscalls/rules.h"

/* The kernel's headers leave these to the C library, or clash with one another over them. */
enum {
	FAMILY_RDS = 21,
	FAMILY_XDP = 44,

	LEVEL_IP = 0,
	LEVEL_TCP = 6,
	LEVEL_IPV6 = 41,
	LEVEL_SCTP = 132,
	LEVEL_PACKET = 263,
	LEVEL_MPTCP = 284,

	IP_SOURCE_FILTER = 41,
	MULTICAST_SOURCE_FILTER = 48,
	IPTABLES_REPLACE = 64,
	ARPTABLES_REPLACE = 96,
	EBTABLES_REPLACE = 128,
	EBTABLES_GET_ENTRIES = 129,
	EBTABLES_GET_INITIAL_ENTRIES = 131,
	IPV6_FLOW_LABELS = 32,
	TCP_RECEIVE_BY_MAPPING = 35,
	TCP_AUTHENTICATION_KEYS = 41,
	MPTCP_ALL_INFO = 4,
	SCTP_CONNECT_OLD = 107,
	SCTP_CONNECT = 110,
	SCTP_CONNECT_WITH_ID = 111,
	PACKET_RECEIVE_RING = 5,
	PACKET_TRANSMIT_RING = 13,

	FLOW_LABEL_REQUEST_BYTES = 32,
};

#define OPTION(level, name) ((uint32_t)(level) << 16 | (uint32_t)(name))
#define NO_OPTION UINT32_MAX

/* Its length counts instructions, not bytes. */
#define FILTER_PROGRAM OFFERED(4, 5, sizeof(struct sock_filter))
/* Its own count of sources bounds it, and the length given does not. */
#define SOURCE_LIST RULE(SHAPE_MEASURED, 4, 5, UINT16_MAX, WHEN_SUCCESS, TRAIT_UNPROVEN)

static const struct command_row options_to_get[] = {
	COMMAND_OUT(OPTION(SOL_SOCKET, SO_GET_FILTER), FILTER_PROGRAM),
	COMMAND_OUT(OPTION(LEVEL_IP, IP_SOURCE_FILTER), SOURCE_LIST),
	COMMAND_OUT(OPTION(LEVEL_IP, MULTICAST_SOURCE_FILTER), SOURCE_LIST),
	COMMAND_OUT(OPTION(LEVEL_IPV6, MULTICAST_SOURCE_FILTER), SOURCE_LIST),
	COMMAND_WITH(OPTION(LEVEL_IP, EBTABLES_GET_ENTRIES), SYSCALL_UNKNOWN),
	COMMAND_WITH(OPTION(LEVEL_IP, EBTABLES_GET_INITIAL_ENTRIES), SYSCALL_UNKNOWN),
	/* Its length is that of one key, and it fills an array. */
	COMMAND_WITH(OPTION(LEVEL_TCP, TCP_AUTHENTICATION_KEYS), SYSCALL_UNKNOWN),
	COMMAND_REFUSED(OPTION(LEVEL_TCP, TCP_RECEIVE_BY_MAPPING), ENOPROTOOPT),
	COMMAND_WAITS_OUT(OPTION(LEVEL_SCTP, SCTP_CONNECT_WITH_ID), OFFERED(4, 5, 1)),
};

static const struct command_row options_to_set[] = {
	/* These hand back the old table's counters, through a pointer in the new table. */
	COMMAND_WITH(OPTION(LEVEL_IP, IPTABLES_REPLACE), SYSCALL_UNKNOWN),
	COMMAND_WITH(OPTION(LEVEL_IPV6, IPTABLES_REPLACE), SYSCALL_UNKNOWN),
	COMMAND_WITH(OPTION(LEVEL_IP, ARPTABLES_REPLACE), SYSCALL_UNKNOWN),
	COMMAND_WITH(OPTION(LEVEL_IP, EBTABLES_REPLACE), SYSCALL_UNKNOWN),
	/* A label that the kernel chooses comes back in the request. */
	COMMAND_OUT(OPTION(LEVEL_IPV6, IPV6_FLOW_LABELS),
		    AT_MOST(4, FLOW_LABEL_REQUEST_BYTES, WHEN_SUCCESS)),
	COMMAND_WITH(OPTION(LEVEL_SCTP, SCTP_CONNECT_OLD), SYSCALL_MAY_BLOCK),
	COMMAND_WITH(OPTION(LEVEL_SCTP, SCTP_CONNECT), SYSCALL_MAY_BLOCK),
	COMMAND_REFUSED(OPTION(LEVEL_PACKET, PACKET_RECEIVE_RING), ENOPROTOOPT),
	COMMAND_REFUSED(OPTION(LEVEL_PACKET, PACKET_TRANSMIT_RING), ENOPROTOOPT),
};

/* Both let a device write to the program's memory. */
static const struct command_row address_families[] = {
	COMMAND_REFUSED(FAMILY_RDS, EAFNOSUPPORT),
	COMMAND_REFUSED(FAMILY_XDP, EAFNOSUPPORT),
};

static uint32_t option_of(const struct syscall_call *call)
{
	uint32_t level = (uint32_t)syscall_arg(call, 2);
	uint32_t name = (uint32_t)syscall_arg(call, 3);

	return level <= UINT16_MAX && name <= UINT16_MAX ? OPTION(level, name) : NO_OPTION;
}

/* MPTCP_FULL_INFO also fills two arrays, which the start of its value points to. */
static void add_subflow_arrays(struct syscall_call *call, const struct syscall_memory *memory)
{
	struct {
		uint32_t kernels_tcp_size, tcp_size, kernels_subflow_size, subflow_size;
		uint32_t subflows, count;
		uint64_t subflow_array, tcp_array;
	} request;

	if (!memory->read(syscall_arg(call, 4), &request, sizeof(request)))
		return;
	syscall_add_buffer(call, request.subflow_array,
			   (uint64_t)request.count * request.subflow_size, WHEN_SUCCESS);
	syscall_add_buffer(call, request.tcp_array, (uint64_t)request.count * request.tcp_size,
			   WHEN_SUCCESS);
}

void syscall_prepare_getsockopt(struct syscall_call *call, const struct syscall_memory *memory)
{
	static const struct output_rule value = OFFERED(4, 5, 1);

	if (!syscall_apply_command(call, memory, options_to_get, COUNT_OF(options_to_get),
				   option_of(call)))
		syscall_apply_rule(call, memory, &value);
	if (option_of(call) == OPTION(LEVEL_MPTCP, MPTCP_ALL_INFO))
		add_subflow_arrays(call, memory);
}

void syscall_prepare_setsockopt(struct syscall_call *call, const struct syscall_memory *memory)
{
	syscall_apply_command(call, memory, options_to_set, COUNT_OF(options_to_set),
			      option_of(call));
}

void syscall_prepare_socket(struct syscall_call *call, const struct syscall_memory *memory)
{
	syscall_apply_command(call, memory, address_families, COUNT_OF(address_families),
			      (uint32_t)syscall_arg(call, 1));
}

/* With MSG_TRUNC, TCP counts the bytes and drops them, and the buffer need not exist. */
void syscall_prepare_receive(struct syscall_call *call, const struct syscall_memory *memory)
{
	(void)memory;
	if (!(syscall_arg(call, call->number == __NR_recvmsg ? 3 : 4) & MESSAGE_TRUNC))
		return;
	for (unsigned i = 0; i < call->output_count; i++)
		if (call->outputs[i].traits & TRAIT_DATA)
			call->outputs[i].traits |= TRAIT_UNPROVEN;
}

void syscall_prepare_sendmmsg(struct syscall_call *call, const struct syscall_memory *memory)
{
	uint32_t count = MIN((uint32_t)syscall_arg(call, 3), (uint32_t)MAX_SPANS);

	(void)memory;
	if (call->output_count > 0)
		call->outputs[0].capacity = count * (uint32_t)sizeof(struct message_slot);
}

/* Turns a call's row and arguments into its flags and its list of outputs. */
#include <linux/errno.h>

#include "common/syscalls/families.h"
#include "common/syscalls/messages.h"
#include "common/syscalls/numbers.h"
#include "common/syscalls/rules.h"

static void add_output(struct syscall_call *call, const struct syscall_output *output)
{
	if (output->address == 0 || output->capacity == 0)
		return;
	if (call->output_count == SYSCALL_MAX_OUTPUTS)
		__builtin_trap();
	call->outputs[call->output_count++] = *output;
}

static uint32_t bytes_in(uint64_t count, uint16_t unit)
{
	return (uint32_t)MIN(MIN(count, (uint64_t)MAX_TRANSFER) * unit, (uint64_t)MAX_TRANSFER);
}

static uint64_t rule_count(const struct syscall_call *call, const struct output_rule *rule)
{
	if (!rule->count_arg)
		return 1;

	uint64_t count = syscall_arg(call, rule->count_arg);
	uint64_t remainder_mask = (1UL << rule->count_shift) - 1;

	if (rule->traits & TRAIT_INT_COUNT)
		count = (int32_t)count < 0 ? 0 : (uint32_t)count;
	return (count >> rule->count_shift) + ((count & remainder_mask) != 0);
}

static void add_length_word(struct syscall_call *call, const struct output_rule *rule,
			    uint8_t traits)
{
	const struct syscall_output word = {
		.address = syscall_arg(call, rule->count_arg),
		.capacity = sizeof(uint32_t),
		.shape = SHAPE_WHOLE,
		.when = rule->when,
		.traits = traits,
		.arg = rule->count_arg,
	};

	add_output(call, &word);
}

/* Some socket options take a negative length for a huge one. None of those fills a page. */
static uint32_t offered_count(const struct syscall_memory *memory, uint64_t address)
{
	int32_t count = 0;

	if (!memory->read(address, &count, sizeof(count)))
		return 0;
	return count < 0 ? (uint32_t)PAGE_BYTES : (uint32_t)count;
}

void syscall_apply_rule(struct syscall_call *call, const struct syscall_memory *memory,
			const struct output_rule *rule)
{
	struct syscall_output output = {
		.address = syscall_arg(call, rule->arg),
		.unit = rule->unit,
		.shape = rule->shape,
		.when = rule->when,
		.traits = rule->traits,
		.arg = rule->arg,
		.count_arg = rule->count_arg,
	};

	switch (rule->shape) {
	case SHAPE_MEASURED:
		output.capacity = rule->unit;
		/* With no buffer, getsockname still stores the length, and accept ignores it. */
		add_length_word(call, rule, output.address ? 0 : TRAIT_UNPROVEN);
		break;
	case SHAPE_OFFERED:
		output.shape = SHAPE_WHOLE;
		output.capacity = bytes_in(
			offered_count(memory, syscall_arg(call, rule->count_arg)), rule->unit);
		add_length_word(call, rule, TRAIT_UNPROVEN);
		break;
	case SHAPE_TYPED:
		output.capacity = (uint32_t)sizeof(long) + bytes_in(rule_count(call, rule), 1);
		break;
	case SHAPE_VECTOR:
	case SHAPE_MESSAGES:
		output.capacity = (uint32_t)rule_count(call, rule);
		break;
	default:
		output.capacity = bytes_in(rule_count(call, rule), rule->unit);
		break;
	}
	add_output(call, &output);
}

bool syscall_apply_command(struct syscall_call *call, const struct syscall_memory *memory,
			   const struct command_row *rows, size_t count, uint32_t command)
{
	for (size_t i = 0; i < count; i++) {
		if (rows[i].command != command)
			continue;
		call->flags |= rows[i].flags;
		call->refusal = rows[i].refusal;
		if (rows[i].output.shape)
			syscall_apply_rule(call, memory, &rows[i].output);
		return true;
	}
	return false;
}

void syscall_add_buffer(struct syscall_call *call, uint64_t address, uint64_t size,
			enum output_when when)
{
	const struct syscall_output output = {
		.address = address,
		.capacity = bytes_in(size, 1),
		.shape = SHAPE_WHOLE,
		.when = (uint8_t)when,
		.traits = TRAIT_UNPROVEN,
	};

	add_output(call, &output);
}

static bool asks_not_to_wait(const struct syscall_call *call, const struct table_entry *entry)
{
	if (!entry->no_wait_arg)
		return false;

	uint32_t value = (uint32_t)syscall_arg(call, entry->no_wait_arg);

	return entry->no_wait_mask ? (value & entry->no_wait_mask) != 0 : value == 0;
}

static syscall_family_fn *family_of(uint64_t number)
{
	switch (number) {
	case __NR_ioctl:
		return syscall_prepare_ioctl;
	case __NR_fcntl:
		return syscall_prepare_fcntl;
	case __NR_futex:
		return syscall_prepare_futex;
	case __NR_prctl:
		return syscall_prepare_prctl;
	case __NR_arch_prctl:
		return syscall_prepare_arch_prctl;
	case __NR_seccomp:
		return syscall_prepare_seccomp;
	case __NR_socket:
		return syscall_prepare_socket;
	case __NR_getsockopt:
		return syscall_prepare_getsockopt;
	case __NR_setsockopt:
		return syscall_prepare_setsockopt;
	case __NR_recvfrom:
	case __NR_recvmsg:
	case __NR_recvmmsg:
		return syscall_prepare_receive;
	case __NR_sendmmsg:
		return syscall_prepare_sendmmsg;
	case __NR_msgctl:
		return syscall_prepare_msgctl;
	case __NR_semctl:
		return syscall_prepare_semctl;
	case __NR_shmctl:
		return syscall_prepare_shmctl;
	case __NR_keyctl:
		return syscall_prepare_keyctl;
	case __NR_syslog:
		return syscall_prepare_syslog;
	case __NR_quotactl:
	case NR_quotactl_fd:
		return syscall_prepare_quotactl;
	case NR_getxattrat:
		return syscall_prepare_getxattrat;
	default:
		return NULL;
	}
}

void syscall_prepare(struct syscall_call *call, const struct syscall_memory *memory)
{
	const struct table_entry *entry = syscall_entry(call->number);
	syscall_family_fn *family = family_of(call->number);

	call->result = 0;
	call->flags = entry ? entry->row.flags : 0;
	call->refusal = entry ? entry->row.refusal : ENOSYS;
	call->output_count = 0;
	call->copied_back = false;
	if (!entry || call->refusal)
		return;
	if (asks_not_to_wait(call, entry))
		call->flags &= ~(unsigned)(SYSCALL_MAY_BLOCK | SYSCALL_SLEEPS);
	for (size_t i = 0; i < SYSCALL_MAX_OUTPUTS && entry->outputs[i].shape; i++)
		syscall_apply_rule(call, memory, &entry->outputs[i]);
	if (family)
		family(call, memory);
}

/* The commands of the kernel's key store and of its log. */
#include <linux/errno.h>
#include <linux/keyctl.h>

#include "common/syscalls/families.h"
#include "common/syscalls/rules.h"

/* The result is the full size, and a buffer that is too small may get a part or nothing. */
#define KEY_TEXT FILLED(3, 4, 1, TRAIT_UNPROVEN)
/* The buffer's size is in a structure, and is no more than a 16-bit field of the key allows. */
#define KEY_OPERATION_OUTPUT RULE(SHAPE_WHOLE, 5, 0, UINT16_MAX, WHEN_POSITIVE, TRAIT_UNPROVEN)

/* The commands that are left out, up to the last known one, write nothing. */
static const struct command_row key_commands[] = {
	COMMAND_OUT(KEYCTL_DESCRIBE, KEY_TEXT),
	COMMAND_OUT(KEYCTL_READ, KEY_TEXT),
	COMMAND_OUT(KEYCTL_GET_SECURITY, KEY_TEXT),
	COMMAND_OUT(KEYCTL_DH_COMPUTE, KEY_TEXT),
	COMMAND_OUT(KEYCTL_PKEY_QUERY, OBJECT(5, struct keyctl_pkey_query)),
	COMMAND_OUT(KEYCTL_PKEY_ENCRYPT, KEY_OPERATION_OUTPUT),
	COMMAND_OUT(KEYCTL_PKEY_DECRYPT, KEY_OPERATION_OUTPUT),
	COMMAND_OUT(KEYCTL_PKEY_SIGN, KEY_OPERATION_OUTPUT),
	COMMAND_OUT(KEYCTL_CAPABILITIES, AT_MOST_COUNT(2, 3, 1, WHEN_SUCCESS)),
};

void syscall_prepare_keyctl(struct syscall_call *call, const struct syscall_memory *memory)
{
	uint32_t command = (uint32_t)syscall_arg(call, 1);

	if (command > KEYCTL_WATCH_KEY)
		call->refusal = EOPNOTSUPP;
	else
		syscall_apply_command(call, memory, key_commands, COUNT_OF(key_commands), command);
}

enum {
	LOG_READ = 2,
	LOG_READ_ALL = 3,
	LOG_READ_AND_CLEAR = 4,
};

#define LOG_TEXT FILLED(2, 3, 1, TRAIT_DATA | TRAIT_INT_COUNT)

/* The other actions write nothing. */
static const struct command_row log_actions[] = {
	COMMAND_WAITS_OUT(LOG_READ, LOG_TEXT),
	COMMAND_OUT(LOG_READ_ALL, LOG_TEXT),
	COMMAND_OUT(LOG_READ_AND_CLEAR, LOG_TEXT),
};

void syscall_prepare_syslog(struct syscall_call *call, const struct syscall_memory *memory)
{
	syscall_apply_command(call, memory, log_actions, COUNT_OF(log_actions),
			      (uint32_t)syscall_arg(call, 1));
}

/* opcodes MINOR: prints the opcodes that calltrace knows, in the form of opcodes.py. */
#include "common/python/bytecode.h"

#include <stdio.h>
#include <stdlib.h>

#define NAME(operation) [PYTHON_OP_##operation] = #operation

static const char *const names[] = {
	NAME(EXTENDED_ARG),   NAME(RESUME),
	NAME(RETURN_VALUE),   NAME(RETURN_CONST),
	NAME(JUMP),	      NAME(END),
	NAME(SEND),	      NAME(POP_ITER),
	NAME(EXECUTOR),	      NAME(BRANCH_TO),
	NAME(BRANCH_BY),      NAME(RAISE),
	NAME(YIELD_FROM),     NAME(RERAISE),
	NAME(CALL),	      NAME(FOR_ITER),
	NAME(FUSED),	      NAME(COMPARE_AND_JUMP),
	NAME(MONITORED_LINE), NAME(MONITORED_INSTRUCTION),
};

int main(int count, char **words)
{
	for (unsigned opcode = 0; count > 1 && opcode <= UINT8_MAX; opcode++) {
		const struct python_instruction meaning =
			python_opcode_meaning(strtoul(words[1], NULL, 0), opcode);

		if (meaning.operation != PYTHON_OP_OTHER)
			printf("%u %s %u\n", opcode, names[meaning.operation], meaning.length);
	}
	return 0;
}

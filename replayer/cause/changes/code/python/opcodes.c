/* Turns a version's list of instructions into a table. */
#include "replayer/cause/changes/code/python/opcodes.h"

#include <stdlib.h>
#include <string.h>

static void load_words(struct opcode opcodes[OPCODE_COUNT], const char *word)
{
	while (*word) {
		const size_t length = strcspn(word, ":");
		struct opcode opcode = { .kind = word[length + 1] };
		char *end;

		memcpy(opcode.name, word, length);
		opcode.caches = (uint8_t)strtoul(word + length + 2, &end, 10);
		while (*end == ',')
			opcodes[(uint8_t)strtoul(end + 1, &end, 10)] = opcode;
		word = end + 1;
	}
}

void opcodes_load(struct opcode opcodes[OPCODE_COUNT], unsigned minor)
{
	for (const struct opcode_list *list = python_opcode_lists; list->minor; list++)
		if (list->minor == minor)
			load_words(opcodes, list->words);
}

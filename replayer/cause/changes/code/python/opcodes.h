/* The names and arguments of each version's instructions, in all their specialised forms. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	OPCODE_NAME_SIZE = 40,
	OPCODE_COUNT = 256
};

/* What an argument stands for, as the lists spell it. */
enum argument_kind {
	ARGUMENT_NONE = '-',
	ARGUMENT_NUMBER = 'i',
	ARGUMENT_CONSTANT = 'c',
	ARGUMENT_NAME = 'n',
	ARGUMENT_LOCAL = 'l',
	ARGUMENT_CELL = 'f',
	ARGUMENT_DISTANCE = 'r',
	ARGUMENT_PLACE = 'a',
};

/* Each word is NAME:KIND, the number of caches, and then a comma before each opcode. */
struct opcode_list {
	unsigned minor; /* 0 after the last */
	const char *words;
};

extern const struct opcode_list python_opcode_lists[];

struct opcode {
	char name[OPCODE_NAME_SIZE]; /* of its plain form; "" if there is no such opcode */
	char kind;
	uint8_t caches;
};

/* Fills a table that is all zeros. It stays so for a version that has no list. */
void opcodes_load(struct opcode opcodes[OPCODE_COUNT], unsigned minor);

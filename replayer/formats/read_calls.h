/* Reads the calls of a tree file into the node store, at any depth and in any order of keys. */
#pragma once

#include "replayer/calls/tree.h"
#include "replayer/formats/lexer.h"

/* read_keys.c parses the keys of one call. */

/* What the keys of a call have said so far. More may come after its "calls". */
struct call_keys {
	struct call call;
	uint64_t repeat;
	bool has_name, has_whole_name;
	bool at_calls; /* reading stopped at the start of its children, not at its end */
};

struct text_value {
	VEC(char) bytes;
	const char *text; /* or NULL */
};

/* A new one is all zeros but for the lexer and the table, which it borrows. */
struct key_reader {
	struct lexer *lexer;
	struct function_table *functions;
	struct call_keys keys;
	struct text_value name, in, src, also, path;
	enum call_kind kind;
	struct call_detail detail;
};

void key_reader_deinit(struct key_reader *reader);

/* Reads up to a call's children or its end. It goes on from the keys `before` the children, or from
 * the opening brace if that is NULL. The result lasts until the next call. */
const struct call_keys *key_reader_read(struct key_reader *reader, const struct call_keys *before);

/* read_calls.c puts the calls together. */

struct call_reader;

/* It borrows the lexer, and the tree's store and table. */
struct call_reader *call_reader_create(struct lexer *lexer, const struct tree *tree);
void call_reader_destroy(struct call_reader *reader);

/* Reads an array of calls, and returns it as a list. Errors are left in the lexer. */
node_id call_reader_read(struct call_reader *reader);

/* Reads the calls of a tree file into the node store, at any depth and in any order of keys. */
#pragma once

#include "replayer/calls/tree.h"
#include "replayer/formats/lexer.h"

struct call_reader;

/* It borrows the lexer, and the tree's store and table. */
struct call_reader *call_reader_create(struct lexer *lexer, const struct tree *tree);
void call_reader_destroy(struct call_reader *reader);

/* Reads an array of calls, and returns it as a list. Errors are left in the lexer. */
node_id call_reader_read(struct call_reader *reader);

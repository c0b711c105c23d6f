/* Reads a tree file: all that surrounds the calls. */
#include "replayer/formats/read_tree.h"

#include "common/base/names.h"
#include "replayer/formats/read_calls.h"

#include <json-c/json.h>
#include <string.h>

struct tree_reader {
	struct lexer lexer;
	struct call_reader *calls;
	struct tree *tree;
	bool has_format, has_threads;
};

static bool is_key(const char *key, const char *wanted)
{
	return strcmp(key, wanted) == 0;
}

static void read_string(struct lexer *lexer, char **to)
{
	free(*to);
	*to = lexer_null(lexer) ? NULL : xstrdup(lexer_string(lexer));
}

/* Opens an array, and tells whether it has an item. `null` is an empty one. */
static bool first_item(struct lexer *lexer)
{
	return !lexer_null(lexer) && lexer_expect(lexer, '[', "an array") &&
	       lexer_next_item(lexer, true);
}

static const char *first_key(struct lexer *lexer, const char *what)
{
	return lexer_expect(lexer, '{', what) ? lexer_next_key(lexer, true) : NULL;
}

static void read_thread(struct tree_reader *reader, struct tree_thread *thread)
{
	struct lexer *lexer = &reader->lexer;

	for (const char *key = first_key(lexer, "a thread"); key;
	     key = lexer_next_key(lexer, false)) {
		if (is_key(key, "thread")) {
			read_string(lexer, &thread->id);
		} else if (is_key(key, "started")) {
			read_string(lexer, &thread->started);
		} else if (is_key(key, "calls")) {
			thread->calls = lexer_null(lexer) ? 0 : call_reader_read(reader->calls);
		} else if (is_key(key, "omitted")) {
			thread->omitted = lexer_null(lexer) ? 0 : lexer_count(lexer, "omitted", 0);
		} else if (is_key(key, "command")) {
			for (bool more = first_item(lexer); more;
			     more = lexer_next_item(lexer, false))
				vec_push(&thread->command, xstrdup(lexer_string(lexer)));
		} else {
			lexer_skip_value(lexer);
		}
	}
	if (!thread->id)
		lexer_fail(lexer, "a thread has no \"thread\"");
}

static void read_module(struct lexer *lexer, struct tree_module *module)
{
	for (const char *key = first_key(lexer, "a module"); key;
	     key = lexer_next_key(lexer, false)) {
		if (is_key(key, "name"))
			read_string(lexer, &module->name);
		else if (is_key(key, "path"))
			read_string(lexer, &module->path);
		else if (is_key(key, "hash"))
			read_string(lexer, &module->hash);
		else if (is_key(key, "names"))
			read_string(lexer, &module->names);
		else if (is_key(key, "main"))
			module->main = !lexer_null(lexer) && lexer_boolean(lexer);
		else
			lexer_skip_value(lexer);
	}
	if (!module->name)
		lexer_fail(lexer, "a module has no \"name\"");
}

static void read_format(struct tree_reader *reader)
{
	bool negative;
	uint64_t format;

	if (!lexer_integer(&reader->lexer, &negative, &format) || negative || !format)
		lexer_fail(&reader->lexer,
			   "not a tree: \"calltrace\" is not the number of a format");
	else if (format > TREE_FORMAT)
		lexer_fail(&reader->lexer, "the tree has format %lu, which needs a newer calltrace",
			   format);
	reader->has_format = true;
}

static void read_threads(struct tree_reader *reader)
{
	struct lexer *lexer = &reader->lexer;

	for (bool more = first_item(lexer); more; more = lexer_next_item(lexer, false)) {
		vec_push(&reader->tree->threads, (struct tree_thread){ 0 });
		read_thread(reader, vec_last(&reader->tree->threads));
	}
	reader->has_threads = true;
}

static void read_modules(struct tree_reader *reader)
{
	struct lexer *lexer = &reader->lexer;

	for (bool more = first_item(lexer); more; more = lexer_next_item(lexer, false)) {
		vec_push(&reader->tree->modules, (struct tree_module){ 0 });
		read_module(lexer, vec_last(&reader->tree->modules));
	}
}

static void read_command(struct tree_reader *reader)
{
	struct lexer *lexer = &reader->lexer;

	for (bool more = first_item(lexer); more; more = lexer_next_item(lexer, false))
		vec_push(&reader->tree->command, xstrdup(lexer_string(lexer)));
}

static void read_folded(struct tree_reader *reader)
{
	struct lexer *lexer = &reader->lexer;

	for (bool more = first_item(lexer); more; more = lexer_next_item(lexer, false))
		vec_push(&reader->tree->folded, xstrdup(lexer_string(lexer)));
}

/* A tool that has only one kind of number saves 40 as 40.0. */
static void restore_integers(struct json_object *object)
{
	struct json_object_iter member;

	json_object_object_foreachC(object, member)
	{
		if (!json_object_is_type(member.val, json_type_double))
			continue;

		const int64_t whole = json_object_get_int64(member.val);

		if ((double)whole == json_object_get_double(member.val))
			json_object_object_add(object, member.key, json_object_new_int64(whole));
	}
}

static void read_select(struct tree_reader *reader)
{
	struct json_object *select = lexer_document(&reader->lexer);

	if (select && !json_object_is_type(select, json_type_object)) {
		lexer_fail(&reader->lexer, "\"select\" must be an object");
	} else if (select && json_object_object_length(select)) {
		restore_integers(select);
		json_object_put(reader->tree->select);
		reader->tree->select = json_object_get(select);
	}
	json_object_put(select);
}

static void read_exit(struct tree_reader *reader)
{
	struct json_object *exit = lexer_document(&reader->lexer);
	struct json_object *status = json_object_object_get(exit, "status");
	struct json_object *signal = json_object_object_get(exit, "signal");
	int number = signal ? signal_number(json_object_get_string(signal)) : 0;

	if (json_object_is_type(status, json_type_int) ||
	    json_object_is_type(status, json_type_double))
		reader->tree->exit =
			(struct program_exit){ EXIT_STATUS, json_object_get_int(status) };
	else if (number)
		reader->tree->exit = (struct program_exit){ EXIT_SIGNAL, number };
	else if (exit)
		lexer_fail(&reader->lexer, "\"exit\" has neither a status nor a known signal");
	json_object_put(exit);
}

static void read_complete(struct tree_reader *reader)
{
	reader->tree->complete = lexer_boolean(&reader->lexer);
}

static void read_trace(struct tree_reader *reader)
{
	read_string(&reader->lexer, &reader->tree->trace);
}

static void read_directory(struct tree_reader *reader)
{
	read_string(&reader->lexer, &reader->tree->directory);
}

static const struct {
	const char *key;
	void (*read)(struct tree_reader *reader);
} key_readers[] = {
	{ "calltrace", read_format },	 { "command", read_command },	{ "threads", read_threads },
	{ "modules", read_modules },	 { "select", read_select },	{ "folded", read_folded },
	{ "exit", read_exit },		 { "complete", read_complete }, { "trace", read_trace },
	{ "directory", read_directory },
};

/* A key of a later release is passed over. */
static void read_value(struct tree_reader *reader, const char *key)
{
	for (size_t row = 0; row < COUNT_OF(key_readers); row++) {
		if (is_key(key, key_readers[row].key)) {
			key_readers[row].read(reader);
			return;
		}
	}
	lexer_skip_value(&reader->lexer);
}

static void read_document(struct tree_reader *reader)
{
	struct lexer *lexer = &reader->lexer;

	if (lexer_peek(lexer) == LEXER_END)
		lexer_fail(lexer, "not a tree: the file is empty");
	else if (lexer->source.compressor)
		lexer_fail(lexer,
			   "the file is compressed with %s; unpack it first, or through a pipe",
			   lexer->source.compressor);
	else if (lexer_peek(lexer) != '{')
		lexer_fail(lexer, "not a tree: it does not start with '{'");
	for (const char *key = first_key(lexer, "a tree"); key; key = lexer_next_key(lexer, false))
		read_value(reader, key);
	if (!reader->has_format || !reader->has_threads)
		lexer_fail(lexer, "not a tree: it has no \"%s\"",
			   reader->has_format ? "threads" : "calltrace");
	if (lexer_peek(lexer) != LEXER_END)
		lexer_fail(lexer, "there is more after the end of the tree");
}

char *tree_read_json(struct tree *tree, int fd)
{
	struct tree_reader reader = { .tree = tree };

	lexer_init(&reader.lexer, fd);
	reader.calls = call_reader_create(&reader.lexer, tree);
	tree->complete = true;
	read_document(&reader);

	char *error = reader.lexer.error ? xstrdup(reader.lexer.error) : NULL;

	call_reader_destroy(reader.calls);
	lexer_deinit(&reader.lexer);
	return error;
}

/* The reader of tree files loses nothing, and survives any damage. */
#include "replayer/formats/read_tree.h"
#include "replayer/formats/scan.h"
#include "replayer/formats/write_tree.h"
#include "tests/unit/tree_reports.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#define READ_SIZE KIB(128) /* what the reader takes from a file at a time */

static const char sample[] =
	"{\"calltrace\":1,\n\"command\":[\"./prog\",\"größe 𝒻\"],\n\"threads\":[\n"
	"{\"thread\":\"1\",\"started\":\"exec\",\"command\":[\"./prog\"],\"calls\":[\n"
	"{\"fn\":\"main\",\"in\":\"prog\",\"end\":\"open\",\"inherited\":true,\"omitted\":3,"
	"\"calls\":[\n"
	"{\"fn\":\"fopen\",\"in\":\"libc.so.6\",\"calls\":[\n"
	"{\"fn\":\"openat\",\"kind\":\"syscall\",\"path\":\"a\\\"\\u0001\",\"ret\":-2,\"error\":"
	"\"ENOENT\"}]},\n"
	"{\"fn\":\"f\",\"repeat\":3,\"tail\":true},\n"
	"{\"fn\":\"read\",\"kind\":\"syscall\",\"path\":\"b\",\"ret\":1,\"data\":"
	"\"00000000000000ab\"},\n"
	"{\"fn\":\"f\",\"repeat\":3,\"tail\":true},\n"
	"{\"fn\":\"…::inner_space::Class::function\","
	"\"sym\":\"outer_space::inner_space::Class::function\",\"src\":\"a.cc:1\"}]}]}],\n"
	"\"modules\":[{\"name\":\"prog\",\"path\":\"/"
	"prog\",\"hash\":\"9f\",\"names\":\"dwarf\",\"main\":true}],\n"
	"\"select\":{\"root\":[\"m*\"]},\n\"folded\":[\"python3\"],\n"
	"\"exit\":{\"signal\":\"SIGSEGV\"},\n\"complete\":false}\n";

enum {
	SAMPLE_SIZE = sizeof sample - 1
};

/* Returns whether the text is a tree. Either way it needs `unload`. */
static bool load(struct tree *tree, const char *text, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("tree", 0);

	assert_int_equal(pwrite(fd, text, size, 0), size);
	*tree = (struct tree){ .functions = functions_create() };
	tree->store = store_create(1);

	AUTO_FREE char *error = tree_read_json(tree, fd);

	assert_true(!error || strncmp(error, "offset ", strlen("offset ")) == 0);
	return !error;
}

static void unload(struct tree *tree)
{
	store_destroy(tree->store);
	functions_destroy(tree->functions);
	tree_deinit(tree);
}

static void assert_reads_as(const char *text, size_t size, const char *wanted)
{
	AUTO_CLOSE int fd = memfd_create("written", 0);
	AUTO_FREE char *written = xcalloc(2, strlen(wanted));
	struct tree tree;

	assert_true(load(&tree, text, size));
	assert_int_equal(tree_write_json(&tree, fd), 0);
	assert_true(pread(fd, written, 2 * strlen(wanted) - 1, 0) > 0);
	assert_string_equal(written, wanted);
	unload(&tree);
}

static void a_tree_comes_back_wherever_a_read_ends(void **state)
{
	AUTO_FREE char *text = xmalloc(READ_SIZE + SAMPLE_SIZE);

	(void)state;
	for (size_t padding = READ_SIZE - SAMPLE_SIZE; padding <= READ_SIZE; padding++) {
		memset(text, ' ', padding);
		memcpy(text + padding, sample, SAMPLE_SIZE);
		assert_reads_as(text, padding + SAMPLE_SIZE, sample);
	}
}

/* Pairs of a call and how it is written. The first few end in the same text, which means something
 * else after each beginning; the rest mislead the search for the end of the keys. */
static const char *const spellings[][2] = {
	{ "{'fn':'f','calls':[],'in':'m'}", "{'fn':'f','in':'m'}" },
	{ "{'fn':'g','calls':[],'in':'m'}", "{'fn':'g','in':'m'}" },
	{ "{'fn':'f','repeat':2,'calls':[],'in':'m'}", "{'fn':'f','in':'m','repeat':2}" },
	{ "{'fn':'f','tail':true,'calls':[],'in':'m'}", "{'fn':'f','in':'m','tail':true}" },
	{ "{'fn':'f','repeat':65537,'calls':[],'in':'m'}", "{'fn':'f','in':'m','repeat':65537}" },
	{ "{'fn':'f','end':'open','calls':[],'in':'m'}", "{'fn':'f','in':'m','end':'open'}" },
	{ "{'fn':'f','omitted':1,'calls':[],'in':'m'}", "{'fn':'f','in':'m','omitted':1}" },
	{ "{'fn':'f','inherited':true,'calls':[],'in':'m'}",
	  "{'fn':'f','in':'m','inherited':true}" },
	{ "{'also':['a','b]'],'fn':'f','calls':[],'in':'m'}",
	  "{'fn':'f','in':'m','also':['a','b]']}" },
	{ "{'fn':'f','also':[],'calls':[],'in':'m'}", "{'fn':'f','in':'m'}" },
	{ "{'sym':'s','calls':[],'fn':'h'}", "{'fn':'s'}" },
	{ "{'fn':'s','calls':[],'fn':'h'}", "{'fn':'h'}" },
	{ "{'fn':'a\\'}','in':'m'}", "{'fn':'a\\'}','in':'m'}" },
	{ "{'fn':'a\\'}','in':'n'}", "{'fn':'a\\'}','in':'n'}" },
	{ "{'x':{'calls':[]},'fn':'[]'}", "{'fn':'[]'}" },
	{ "{'x':{'calls':[]},'fn':'{}'}", "{'fn':'{}'}" },
	{ "{'fn':'p','calls'\t:\n[{'fn':'q'}]}", "{'fn':'p','calls':[\n{'fn':'q'}]}" },
	{ "{'fn':'p','calls'\t:\n[{'fn':'r'}]}", "{'fn':'p','calls':[\n{'fn':'r'}]}" },
	{ "{'fn':'n','repeat':9999999999999999999}", "{'fn':'n','repeat':9999999999999999999}" },
	{ "{'fn':'o','repeat':18446744073709551615}", "{'fn':'o','repeat':18446744073709551615}" },
};

/* A tree with one column of `spellings`, three times over. */
static char *spelled(size_t column)
{
	char *text = NULL;
	size_t size;
	FILE *file = open_memstream(&text, &size);

	fputs("{'calltrace':1,\n'command':[],\n'threads':[\n"
	      "{'thread':'1','started':null,'command':[],'calls':[",
	      file);
	for (size_t i = 0; i < 3 * COUNT_OF(spellings); i++)
		fprintf(file, "%s\n%s", i ? "," : "", spellings[i % COUNT_OF(spellings)][column]);
	fputs("]}],\n'modules':[],\n'select':{},\n'folded':[],\n'exit':null,\n'complete':true}\n",
	      file);
	assert_int_equal(fclose(file), 0);
	for (char *at = strchr(text, '\''); at; at = strchr(at, '\''))
		*at = '"';
	return text;
}

static void remembered_keys_mean_what_parsed_ones_do(void **state)
{
	AUTO_FREE char *given = spelled(0);
	AUTO_FREE char *wanted = spelled(1);

	(void)state;
	assert_reads_as(given, strlen(given), wanted);
}

static void the_keys_end_at_their_own_bracket(void **state)
{
	static const char *const runs[] = {
		"\"fn\":\"f\"}",
		"\"fn\":\"f\",\"calls\":[",
		"\n  \"calls\": [",
		"\"fn\":\"{lambda()#1}::operator[]\",\"calls\":[",
		"\"fn\":\"f\",\"args\":[1,{\"calls\":[]}],\"ret\":{}}",
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(runs); i++) {
		AUTO_FREE char *text = xasprintf("%s]}]}]}]}]}]}]}]}", runs[i]);

		assert_int_equal(scan_keys(text, text + strlen(text)), strlen(runs[i]));
		assert_int_equal(scan_keys(text, text + strlen(runs[i]) - 1), 0);
	}
}

static void every_cut_is_refused(void **state)
{
	struct tree tree;

	(void)state;
	for (size_t size = 0; size < SAMPLE_SIZE - strlen("\n"); size++) {
		assert_false(load(&tree, sample, size));
		unload(&tree);
	}
}

static void a_changed_byte_is_refused_or_compared(void **state)
{
	static const char bytes[] = "{}[]\",:\\u09-.ne \n\x80\xff";
	const size_t step = 4;
	size_t refused = 0;
	size_t different = 0;

	(void)state;
	for (size_t at = 0; at < SAMPLE_SIZE; at += step) {
		char text[sizeof sample];
		struct tree trees[SIDES];

		memcpy(text, sample, sizeof sample);
		text[at] = bytes[at / step % sizeof bytes];
		if (load(&trees[SIDE_B], text, SAMPLE_SIZE)) {
			assert_true(load(&trees[SIDE_A], sample, SAMPLE_SIZE));
			different += report_both_ways(trees);
			unload(&trees[SIDE_A]);
		} else {
			refused++;
		}
		unload(&trees[SIDE_B]);
	}
	assert_true(refused > SAMPLE_SIZE / step / 4);
	assert_true(different > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_tree_comes_back_wherever_a_read_ends),
		cmocka_unit_test(remembered_keys_mean_what_parsed_ones_do),
		cmocka_unit_test(the_keys_end_at_their_own_bracket),
		cmocka_unit_test(every_cut_is_refused),
		cmocka_unit_test(a_changed_byte_is_refused_or_compared),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

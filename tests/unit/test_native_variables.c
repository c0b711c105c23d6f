/* Arguments, expressions and names for memory, on recordings of tests/programs/locals/bank.cc. */
#include "tests/unit/trace_fixture.h"

#include "common/base/text.h"
#include "common/symbols/elf_file.h"
#include "common/symbols/module.h"
#include "replayer/moments/where.h"
#include "replayer/state/native/variables.h"

#include <inttypes.h>
#include <json-c/json.h>
#include <string.h>

enum {
	STEPS_TO_LAST_CALL = 300, /* from the first */
	DAMAGE_ROUNDS = 12,
	BYTES_PER_DAMAGE = 400,
};

static const char *const builds[] = { "g++ -O0", "clang++ -O0", "g++ -O2" };
static char folder[] = "/tmp/test-variables-XXXXXX";

static int run_shell(char *command)
{
	int status = system(command); // NOLINT(cert-env33-c)

	free(command);
	return status;
}

static int record_program(const char *name)
{
	return run_shell(xasprintf("p=%s/%s && rm -rf $p.dir && { ${CALLTRACE:-build/calltrace} "
				   "record -o $p.dir -- $p; test $? = 139; } 2>/dev/null",
				   folder, name));
}

static int record_runs(void **state)
{
	(void)state;
	if (!mkdtemp(folder))
		return -1;
	for (size_t i = 0; i < COUNT_OF(builds); i++) {
		AUTO_FREE char *name = xasprintf("%zu", i);

		if (run_shell(xasprintf("%s -g -std=c++17 tests/programs/locals/bank.cc -o %s/%s",
					builds[i], folder, name)) ||
		    record_program(name))
			return -1;
	}
	return 0;
}

static int remove_runs(void **state)
{
	(void)state;
	return run_shell(xasprintf("rm -r %s", folder));
}

struct stop_scene {
	struct replay *replay;
	struct peek peek;
	struct native_scope scope;
	struct module *module;
	uint64_t bias;
};

static void look_again(struct stop_scene *scene)
{
	struct replay_view *view = replay_view(scene->replay);
	const struct guest_regs regs = replay_regs(scene->replay);

	peek_deinit(&scene->peek);
	scene->peek.tracee = view->tracee;
	scene->scope = native_scope_innermost(view, &scene->peek, &regs, replay_view_fs_base(view));
}

static void open_named(struct stop_scene *scene, const char *name, const char *where)
{
	static const struct replay_observer observer = { .reads_modules = true };
	AUTO_FREE char *trace = xasprintf("%s/%s.dir", folder, name);
	struct destination found = { 0 };

	*scene = (struct stop_scene){ .replay = replay_open(trace, FAILURE_IS_FATAL) };
	assert_true(where_find(scene->replay, where, NULL, &found, FAILURE_IS_FATAL));
	replay_observe(scene->replay, &observer);
	assert_int_not_equal(replay_go_to(scene->replay, found.moment), ARRIVAL_FAILED);
	destination_deinit(&found);
	look_again(scene);

	const struct code_area *area =
		space_area_at(scene->scope.view->space, GUEST(scene->scope.pc));

	scene->module = area->origin->module;
	scene->bias = area->bias;
}

static void open_scene(struct stop_scene *scene, size_t build, const char *where)
{
	AUTO_FREE char *name = xasprintf("%zu", build);

	open_named(scene, name, where);
}

static void close_scene(struct stop_scene *scene)
{
	peek_deinit(&scene->peek);
	replay_close(scene->replay);
}

/* Puts the value. `wanted` has single quotes, and a * for each address. */
static void assert_json(struct json_object *value, const char *wanted)
{
	AUTO_FREE char *text = text_of_json(value);
	char *to = text;

	for (const char *from = text; *from; from++) {
		const bool is_address = strncmp(from, "\"0x", strlen("\"0x")) == 0;

		if (is_address)
			from = strchr(from + 1, '"');
		*to++ = (char)(is_address ? '*' : *from == '"' ? '\'' : *from);
	}
	*to = '\0';
	assert_string_equal(text, wanted);
	json_object_put(value);
}

/* Steps through the calls of `main`, and checks the arguments each time that it is at the
 * function's body. */
static void assert_arguments(size_t build, const char *function, const char *shallow,
			     const char *detail)
{
	struct stop_scene scene;
	unsigned arrivals = 0, steps = 0;

	open_scene(&scene, build, "plain");

	const uint64_t start = module_symbol(scene.module, function);
	const uint64_t body = native_body_start(scene.module, start) + scene.bias;

	assert_int_equal(native_wants_detail(scene.module, start), strcmp(shallow, detail) != 0);
	do {
		if (replay_regs(scene.replay).pc != body)
			continue;
		arrivals++;
		look_again(&scene);
		assert_json(native_arguments(&scene.scope, NULL, NATIVE_SHALLOW), shallow);
		assert_json(native_arguments(&scene.scope, NULL, NATIVE_DETAIL), detail);
	} while (replay_step(scene.replay) == ARRIVED && ++steps < STEPS_TO_LAST_CALL);
	assert_int_equal(arrivals, 1);
	close_scene(&scene);
}

static void arguments_are_read_once_a_call(void **state)
{
	(void)state;
	for (size_t build = 0; build < COUNT_OF(builds); build++) {
		assert_arguments(build, "count_down", "{'left':3,'step':1}", "{'left':3,'step':1}");
		assert_arguments(
			build, "ship", "{'account':*,'mode':1,'#3':3,'d':4,'e':5,'f':6,'last':77}",
			"{'account':{'id':1,'balance':10,'next':0,'is_open':0,'is_frozen':0,"
			"'code':''},'mode':'EXPRESS','#3':3,'d':4,'e':5,'f':6,'last':77}");
	}
}

static void numbers_and_strings_need_no_detail(void **state)
{
	struct stop_scene scene;

	(void)state;
	open_scene(&scene, 0, "failure");
	assert_false(native_wants_detail(scene.module, module_symbol(scene.module, "plain")));
	assert_false(native_wants_detail(scene.module, module_symbol(scene.module, "_start")));
	close_scene(&scene);
}

/* The expression's one piece. */
static struct native_piece assert_found(struct stop_scene *scene, const char *expression,
					const char *value, uint64_t size)
{
	struct native_place place;

	assert_true(native_find(&scene->scope, expression, &place, FAILURE_IS_FATAL));
	assert_json(json_object_get(place.value), value);
	assert_int_equal(place.pieces.count, 1);

	const struct native_piece piece = *place.pieces.items;

	assert_int_equal(piece.size, size);
	native_place_deinit(&place);
	return piece;
}

/* `name` is what the memory is called in turn; NULL if that is the expression itself. */
static const struct {
	const char *expression, *value;
	uint64_t size;
	const char *name;
} found[] = {
	{ "shadowed", "2", 4, NULL },
	{ "::shadowed", "6", 4, NULL },
	{ "counter", "9", 4, NULL },
	{ "single", "9", 4, NULL },
	{ "south::twin", "8", 4, NULL },
	{ "table[2].id", "3", 4, NULL },
	{ " table [ shadowed ] . balance ", "30", 8, "table[2].balance" },
	{ "local.code", "'abc'", 4, NULL },
	{ "local.code[1]", "98", 1, NULL },
	{ "local.is_open", "1", 1, "local" },
	{ "grid[1][2]", "6", 4, NULL },
	{ "grid[1]", "[4,5,6]", 12, NULL },
	{ "**grid", "1", 4, "grid[0][0]" },
	{ "account->balance", "70", 8, NULL },
	{ "account->next->id", "2", 4, "table[1].id" },
	{ "account.next[-1].id", "1", 4, "table[0].id" },
	{ "*number", "4", 4, NULL },
	{ "note[2]", "116", 1, NULL },
	{ "marks[1]", "5", 4, NULL },
	{ "marks", "[4,5,6]", 24, NULL },
	{ "accounts[1].balance", "60", 8, "this->accounts[1].balance" },
	{ "this->name[1]", "105", 1, NULL },
	{ "owned->balance", "80", 8, NULL },
	{ "maybe->balance", "90", 8, "maybe.balance" },
};

static void expressions_lead_to_memory_and_back(void **state)
{
	struct stop_scene scene;

	(void)state;
	for (size_t build = 0; build < 2; build++) {
		open_scene(&scene, build, "failure");
		for (size_t i = 0; i < COUNT_OF(found); i++) {
			const struct native_piece piece = assert_found(
				&scene, found[i].expression, found[i].value, found[i].size);
			AUTO_FREE char *name =
				native_name_of(&scene.scope, piece.address, piece.size);

			assert_int_equal(piece.home, NATIVE_IN_MEMORY);
			assert_string_equal(name ? name : "nothing",
					    found[i].name ? found[i].name : found[i].expression);
		}
		assert_null(native_name_of(&scene.scope, 0, 1));
		assert_null(native_name_of(&scene.scope, scene.scope.pc, 1));
		close_scene(&scene);
	}
}

static void registers_and_addresses_are_places_too(void **state)
{
	struct stop_scene scene;

	(void)state;
	open_scene(&scene, 2, "plain");

	const struct native_piece number = assert_found(&scene, "number", "1", sizeof(int));
	const struct native_piece real = assert_found(&scene, "real", "0.5", sizeof(double));
	const struct native_piece balance = assert_found(&scene, "table[0].balance", "10", 8);
	AUTO_FREE char *address = xasprintf("*0x%" PRIx64, balance.address);

	assert_true(number.home == NATIVE_IN_REGISTER && number.number == GPR_RDI);
	assert_true(real.home == NATIVE_IN_VECTOR && real.number == 0);
	assert_int_equal(assert_found(&scene, "$edi", "1", sizeof(int)).number, GPR_RDI);
	assert_int_equal(assert_found(&scene, "$rsi", "*", sizeof(long)).number, GPR_RSI);
	assert_int_equal(assert_found(&scene, address, "10", sizeof(long)).address,
			 balance.address);
	close_scene(&scene);
}

static void mistakes_are_explained(void **state)
{
	static const char *const mistakes[][2] = {
		{ "acount", "there is no variable 'acount' here; the locals are this, account, " },
		{ "twin", "several variables are called 'twin'" },
		{ "account->balence",
		  "'account' has no field 'balence'; it has id, balance, next" },
		{ "none->id", "'none' is a null pointer" },
		{ "empty->id", "'empty' is empty" },
		{ "marks[3]", "'marks' has no element 3: its length is 3" },
		{ "grid[0][-1]", "'grid[0]' has no element -1" },
		{ "local.id[0]", "'local.id' has no elements" },
		{ "grid[local]", "'local' is not an integer" },
		{ "**number", "'*number' is not a pointer" },
		{ "*name[0]", "'name[0]' is" },
		{ "$rzx", "there is no register $rzx" },
		{ "*0x10", "there is no memory at 0x10" },
		{ "", "ends where a variable" },
		{ "0x10", "has '0x10' where a variable" },
		{ "local.", "ends where the name of a field should be" },
		{ "grid[1", "ends where ']' should be" },
		{ "local + 1", "has '+ 1' where" },
		{ "$rax.id", "has '.id' where the end should be" },
		{ "*0x11112222333344445", "a smaller number" },
	};
	struct stop_scene scene;

	(void)state;
	open_scene(&scene, 0, "failure");
	for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
		struct failure failure = { 0 };
		struct native_place place;

		assert_false(native_find(&scene.scope, mistakes[i][0], &place, &failure));
		assert_mentions(failure.message, mistakes[i][1]);
		failure_deinit(&failure);
	}
	close_scene(&scene);
}

static void write_damaged(const char *from, const char *to, uint64_t seed)
{
	static const char *const sections[] = { ".debug_info", ".debug_loclists" };
	size_t size;
	AUTO_FREE char *bytes = get_bytes(from, &size);
	struct section section;
	struct elf_file elf;

	elf_file_init(&elf, bytes, size);
	for (size_t i = 0; i < COUNT_OF(sections); i++) {
		if (!elf_file_find_section(&elf, sections[i], &section))
			continue;

		const size_t count =
			section.header.sh_size / BYTES_PER_DAMAGE / (1 + seed % 16) + 1;
		AUTO_FREE uint32_t *random = (uint32_t *)noise(count * sizeof *random, seed);

		for (size_t j = 0; j < count; j++)
			bytes[section.header.sh_offset + random[j] / 8 % section.header.sh_size] ^=
				(char)(1 << random[j] % 8);
	}
	elf_file_deinit(&elf);
	put_bytes(to, bytes, size);
	assert_int_equal(chmod(to, S_IRWXU), 0);
}

/* Under the sanitizers, it is enough that each question gets an answer. */
static void damaged_dwarf_is_survived(void **state)
{
	AUTO_FREE char *damaged = xasprintf("%s/damaged", folder);
	unsigned answers = 0;
	struct stop_scene scene;

	(void)state;
	for (uint64_t seed = 1; seed <= DAMAGE_ROUNDS; seed++) {
		AUTO_FREE char *whole =
			xasprintf("%s/%zu", folder, (size_t)seed % COUNT_OF(builds));

		write_damaged(whole, damaged, seed);
		assert_int_equal(record_program("damaged"), 0);
		open_named(&scene, "damaged", "failure");
		json_object_put(native_locals(&scene.scope, NULL));
		for (size_t i = 0; i < COUNT_OF(found); i++) {
			struct failure failure = { 0 };
			struct native_place place;
			const bool is_found =
				native_find(&scene.scope, found[i].expression, &place, &failure);

			assert_true(is_found != failure_is_set(&failure));
			answers += is_found;
			vec_each(piece, &place.pieces)
				free(native_name_of(&scene.scope, piece->address, piece->size));
			native_place_deinit(&place);
			failure_deinit(&failure);
		}
		close_scene(&scene);
	}
	assert_true(answers > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(arguments_are_read_once_a_call),
		cmocka_unit_test(numbers_and_strings_need_no_detail),
		cmocka_unit_test(expressions_lead_to_memory_and_back),
		cmocka_unit_test(registers_and_addresses_are_places_too),
		cmocka_unit_test(mistakes_are_explained),
		cmocka_unit_test(damaged_dwarf_is_survived),
	};

	return cmocka_run_group_tests(tests, record_runs, remove_runs);
}

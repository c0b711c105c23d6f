/* Chooses which of the functions that a file gives to Python are named, and by which name. */
#include "common/python/builtins.h"

#include "common/base/macros.h"
#include "common/base/map.h"
#include "common/python/definitions.h"
#include "common/x86/classify.h"

enum {
	OPCODE_LEA = 0x8d,
	OPCODE_MOVE_TO_REGISTER = 0xb8, /* plus the register */
	OPCODE_MOVE_TO_MEMORY = 0xc7,
	MODRM_FORM = 0xc7, /* all but the register */
	MODRM_RIP = 0x05,
	MAKER_BYTES_MAX = 8192,
	MAKERS_MAX = 256,
	OWNERS_MAX = 256,
	OWNERS_SPELLED = 3,
};

static const char *const entry_prefixes[] = { "PyInit_", "PyModExport_" };

/* Calling one of these only passes the call on, to something that has a better name. */
static const char *const generic_callers[] = {
	"builtin_function_or_method",
	"builtin_method",
	"classmethod_descriptor",
	"cython_function_or_method",
	"function",
	"fused_cython_function",
	"instancemethod",
	"method",
	"method-wrapper",
	"method_descriptor",
	"staticmethod",
	"type",
	"wrapper_descriptor",
};

struct python_builtins {
	struct module *module;
	const char *extension; /* the name that it is imported by; NULL for the interpreter */
	struct loaded loaded;
	definition_list definitions;
	struct map best;   /* from a function to its definition */
	struct map others; /* from that to the best one of another owner, and so on */
	struct map names;  /* by definition, once they have been asked for */
	struct map joined; /* likewise by function, for the shared ones */
	VEC(char *) strings;
};

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const char *find_extension_name(struct module *module)
{
	uint64_t position = 0;
	uint64_t address;

	for (const char *name; (name = module_next_export(module, &position, &address));)
		for (size_t i = 0; i < COUNT_OF(entry_prefixes); i++)
			if (starts_with(name, entry_prefixes[i]))
				return name + strlen(entry_prefixes[i]);
	return NULL;
}

static bool is_generic_caller(const char *type)
{
	const char *dot = strrchr(type, '.');

	/* Cython puts its types in a module that is named for its version. */
	if (dot && starts_with(type, "_cython_"))
		type = dot + 1;
	for (size_t i = 0; i < COUNT_OF(generic_callers); i++)
		if (strcmp(type, generic_callers[i]) == 0)
			return true;
	return false;
}

static bool is_shown(const struct python_builtins *builtins, const struct definition *definition)
{
	switch (definition->kind) {
	case DEFINED_METHOD:
	case DEFINED_ALONE:
		return true;
	case DEFINED_CALL:
		return !is_generic_caller(definition->owner);
	case DEFINED_MAKER:
		return false;
	default:
		return builtins->extension;
	}
}

/* Prefers `acquire` to `__enter__` and `acquire_lock`, and puts `set.union` before
 * `frozenset.union`. */
static bool is_better(const struct definition *a, const struct definition *b)
{
	const char *a_owner = a->owner ? a->owner : "";
	const char *b_owner = b->owner ? b->owner : "";
	const size_t ranks[][2] = {
		{ a->kind, b->kind },
		{ strspn(a->member, "_"), strspn(b->member, "_") },
		{ strlen(a_owner), strlen(b_owner) },
		{ strlen(a->member), strlen(b->member) },
	};

	for (size_t i = 0; i < COUNT_OF(ranks); i++)
		if (ranks[i][0] != ranks[i][1])
			return ranks[i][0] < ranks[i][1];

	int order = strcmp(a_owner, b_owner);

	return (order ? order : strcmp(a->member, b->member)) < 0;
}

/* The address that an instruction takes as a value, or 0. */
static uint64_t address_taken(const struct guest_insn *insn)
{
	const struct insn *layout = &insn->layout;
	uint32_t immediate = 0;

	if (layout->map != MAP_ONE_BYTE)
		return 0;
	if (layout->opcode == OPCODE_LEA && layout->rip_relative)
		return insn_operand_address(insn);
	if ((layout->opcode == OPCODE_MOVE_TO_MEMORY ||
	     (layout->opcode & ~7) == OPCODE_MOVE_TO_REGISTER) &&
	    layout->length == layout->imm_at + sizeof immediate)
		memcpy(&immediate, insn->bytes + layout->imm_at, sizeof immediate);
	return immediate;
}

/* No table holds the vectorcall function of an instance: tp_new takes its address and stores it. */
static void define_vectorcalls(struct python_builtins *builtins, struct definition maker)
{
	struct code_range range = module_code_at(builtins->module, maker.function);
	struct cursor code = loaded_at(&builtins->loaded, maker.function);
	struct guest_insn insn;

	code.left = MIN(code.left, MIN(range.end - maker.function, MAKER_BYTES_MAX));
	while (code.left && insn_decode(code.at, code.left, &insn.layout) == DECODE_OK) {
		insn.pc = code.address;
		insn.bytes = cursor_take(&code, insn.layout.length);

		uint64_t taken = address_taken(&insn);

		if (!loaded_is_code(&builtins->loaded, taken))
			continue;
		range = module_code_at(builtins->module, taken);
		if (range.role == CODE_FUNCTION && range.start == taken)
			vec_push(&builtins->definitions,
				 (struct definition){ taken, maker.owner, maker.member,
						      DEFINED_CALL });
	}
}

static void follow_makers(struct python_builtins *builtins)
{
	size_t followed = 0;

	for (size_t i = 0; i < builtins->definitions.count && followed < MAKERS_MAX; i++) {
		struct definition maker = builtins->definitions.items[i];

		if (maker.kind == DEFINED_MAKER && !is_generic_caller(maker.owner)) {
			define_vectorcalls(builtins, maker);
			followed++;
		}
	}
}

static const struct definition *next_owner(const struct python_builtins *builtins,
					   const struct definition *definition)
{
	return map_get_pointer(&builtins->others, (uintptr_t)definition);
}

static int compare_definitions(const void *a, const void *b)
{
	const struct definition *first = a, *second = b;

	if (first->function != second->function)
		return first->function < second->function ? -1 : 1;
	return is_better(second, first) - is_better(first, second);
}

/* Adds it to its function's list, unless a better one has the same owner. */
static void add_definition(struct python_builtins *builtins, const struct definition *definition)
{
	const struct definition *known = map_get_pointer(&builtins->best, definition->function);

	if (!known) {
		map_set_pointer(&builtins->best, definition->function, definition);
		return;
	}
	if (!known->owner || !definition->owner)
		return;
	for (size_t i = 0; i < OWNERS_MAX && strcmp(known->owner, definition->owner) != 0; i++) {
		if (!next_owner(builtins, known))
			map_set_pointer(&builtins->others, (uintptr_t)known, definition);
		known = next_owner(builtins, known);
	}
}

static void choose_definitions(struct python_builtins *builtins)
{
	definition_list *definitions = &builtins->definitions;
	size_t shown = 0;

	vec_each(definition, definitions)
		if (is_shown(builtins, definition))
			definitions->items[shown++] = *definition;
	definitions->count = shown;
	if (shown)
		qsort(definitions->items, shown, sizeof *definitions->items, compare_definitions);
	vec_each(definition, definitions)
		add_definition(builtins, definition);
}

/* A function of the C API may double as a method, but most calls of it do not come from Python. */
static void drop_c_api(struct python_builtins *builtins)
{
	uint64_t position = 0;
	uint64_t address;

	for (const char *name; (name = module_next_export(builtins->module, &position, &address));)
		if (map_get(&builtins->best, address) &&
		    (starts_with(name, "Py") || starts_with(name, "_Py")))
			map_set(&builtins->best, address, 0);
}

static struct python_builtins *scan(struct module *module, const struct python_layout *layout,
				    const char *extension)
{
	struct python_builtins *builtins = xcalloc(1, sizeof *builtins);

	builtins->module = module;
	builtins->extension = extension;
	module_load(module, &builtins->loaded);
	builtins->definitions = definitions_find(&builtins->loaded, layout);
	follow_makers(builtins);
	choose_definitions(builtins);
	drop_c_api(builtins);
	return builtins;
}

struct python_builtins *python_builtins_open(struct module *module,
					     const struct python_layout *layout)
{
	bool interpreter = module_export(module, "PyCode_Type") &&
			   module_export(module, "_PyEval_EvalFrameDefault");
	const char *extension = interpreter ? NULL : find_extension_name(module);

	return interpreter || extension ? scan(module, layout, extension) : NULL;
}

struct python_builtins *python_builtins_open_host(struct module *module,
						  const struct python_layout *layout)
{
	return scan(module, layout, module_name(module));
}

void python_builtins_close(struct python_builtins *builtins)
{
	if (!builtins)
		return;
	vec_each(string, &builtins->strings)
		free(*string);
	vec_free(&builtins->strings);
	map_deinit(&builtins->names);
	map_deinit(&builtins->joined);
	map_deinit(&builtins->others);
	map_deinit(&builtins->best);
	vec_free(&builtins->definitions);
	loaded_deinit(&builtins->loaded);
	free(builtins);
}

static char *spell(const struct python_builtins *builtins, const struct definition *definition)
{
	const char *owner = definition->owner ? definition->owner : builtins->extension;

	if (!owner || strcmp(owner, "builtins") == 0)
		return xstrdup(definition->member);
	return xasprintf("%s.%s%s", owner, definition->member,
			 definition->kind == DEFINED_SETTER ? ".__set__" : "");
}

static const char *keep(struct python_builtins *builtins, struct map *map, uint64_t key, char *name)
{
	vec_push(&builtins->strings, name);
	map_set_pointer(map, key, name);
	return name;
}

static const char *name_of(struct python_builtins *builtins, const struct definition *definition)
{
	const char *name = map_get_pointer(&builtins->names, (uintptr_t)definition);

	return name ? name
		    : keep(builtins, &builtins->names, (uintptr_t)definition,
			   spell(builtins, definition));
}

static char *join_names(struct python_builtins *builtins, const struct definition *definition)
{
	char *joined = xstrdup(name_of(builtins, definition));

	for (size_t i = 1; i <= OWNERS_SPELLED && (definition = next_owner(builtins, definition));
	     i++) {
		AUTO_FREE char *before = joined;

		joined = xasprintf("%s|%s", before,
				   i < OWNERS_SPELLED ? name_of(builtins, definition) : "...");
	}
	return joined;
}

const char *python_builtin_at(struct python_builtins *builtins, uint64_t address)
{
	const struct definition *definition = map_get_pointer(&builtins->best, address);

	if (!definition || !next_owner(builtins, definition))
		return definition ? name_of(builtins, definition) : NULL;

	const char *joined = map_get_pointer(&builtins->joined, address);

	return joined ? joined
		      : keep(builtins, &builtins->joined, address,
			     join_names(builtins, definition));
}

bool python_builtin_is_shared(const struct python_builtins *builtins, uint64_t address)
{
	const struct definition *definition = map_get_pointer(&builtins->best, address);

	return definition && next_owner(builtins, definition);
}

const char *python_builtin_of(struct python_builtins *builtins, uint64_t address, const char *type)
{
	for (const struct definition *definition = map_get_pointer(&builtins->best, address);
	     definition; definition = next_owner(builtins, definition))
		if (definition->owner && !strcmp(definition->owner, type))
			return name_of(builtins, definition);
	return NULL;
}

/* Whether the code has the address as a constant, or as an operand relative to rip. */
static bool mentions(const struct python_builtins *builtins, struct code_range range,
		     uint64_t address)
{
	const struct cursor code = loaded_at(&builtins->loaded, range.start);
	const size_t size = MIN(code.left, range.end - range.start);
	int32_t operand;

	for (size_t at = 1; at + sizeof operand <= size; at++) {
		memcpy(&operand, code.at + at, sizeof operand);
		if ((uint64_t)operand == address ||
		    ((code.at[at - 1] & MODRM_FORM) == MODRM_RIP &&
		     range.start + at + sizeof operand + (uint64_t)operand == address))
			return true;
	}
	return false;
}

/* Python calls a method through a pointer. A compiler that has a profile may make that a direct
 * call, but only after it has compared the pointer with the function's address. */
bool python_builtin_may_be_meant(const struct python_builtins *builtins, uint64_t address,
				 uint64_t caller)
{
	const struct definition *definition = map_get_pointer(&builtins->best, address);

	if (builtins->extension || !definition || definition->kind > DEFINED_ALONE)
		return true;
	if (!caller)
		return false;

	const struct code_range part = module_code_at(builtins->module, caller);

	return mentions(builtins, part, address) ||
	       (part.owner != part.start &&
		mentions(builtins, module_code_at(builtins->module, part.owner), address));
}

/* Chooses the seeds of a question: a variable, a line's operands, or the cause of a signal. */
#include "replayer/flow/seeds/seeds.h"

#include "common/base/names.h"
#include "common/base/text.h"
#include "common/x86/decode.h"
#include "replayer/flow/seeds/seeding.h"

#include <inttypes.h>
#include <json-c/json.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

enum {
	PIECE_MAX = 4096, /* bytes that are followed of one large value */
	FRAMES_SEARCHED = 256,

	OPCODE_RETURN = 0xc3,
	OPCODE_INDIRECT = 0xff,
	INDIRECT_CALL = 2,
	INDIRECT_JUMP = 4,
	MOD_REGISTER = 3,

	REPORTING_FRAMES = 2, /* between a check of glibc's allocator and abort */
};

/* A call of one of these has failed already, so the decision was its caller's. */
static const char *const reporters[] = { "*abort",
					 "*raise",
					 "__assert*",
					 "__stack_chk_fail*",
					 "__chk_fail",
					 "__cxa_throw",
					 "*__throw_*",
					 "*__glibcxx_assert_fail*",
					 "core::panicking::*",
					 "std::panicking::*",
					 "*_failed*",
					 "*_fail",
					 "*rust_begin_unwind",
					 NULL };

static const char *const aborts[] = { "*abort", NULL };

void label_deinit(struct label *label)
{
	free(label->name);
	free(label->value);
	*label = (struct label){ 0 };
}

char *label_text(struct json_object *value)
{
	const char *text = json_object_get_string(value);

	if (!value)
		return NULL;
	if (json_object_is_type(value, json_type_string) && !strncmp(text, "0x", 2) &&
	    !text[2 + strspn(text + 2, "0123456789abcdef")])
		return xstrdup(strcmp(text, "0x0") == 0 ? "0" : text);
	return text_of_json(value);
}

void seeding_add(struct seeding *seeding, struct seed seed, const char *name, const char *value)
{
	struct subject *subject = seeding->subject;

	if (!seed.moment.pc)
		seed.moment = subject->moment;
	vec_push(&subject->seeds, seed);
	vec_push(&subject->labels,
		 (struct label){ name ? xstrdup(name) : NULL, value ? xstrdup(value) : NULL });
}

void seeding_entitle(struct seeding *seeding, const char *title)
{
	free(seeding->subject->title);
	seeding->subject->title = xstrdup(title);
}

/* A caller's register is followed from its call, since the callees may have moved it. */
static bool seed_piece(const struct seeding *seeding, size_t frame,
		       const struct native_piece *piece, struct seed *seed)
{
	static const enum seed_kind kinds[] = { [NATIVE_IN_MEMORY] = SEED_MEMORY,
						[NATIVE_IN_REGISTER] = SEED_REGISTER,
						[NATIVE_IN_VECTOR] = SEED_VECTOR };

	if (piece->home == NATIVE_NOWHERE || !piece->size)
		return false;
	*seed = (struct seed){ .kind = kinds[piece->home],
			       .number = piece->number,
			       .address = piece->address,
			       .size = MIN(piece->size, PIECE_MAX) };
	return piece->home == NATIVE_IN_MEMORY || !frame ||
	       flow_find_call(seeding->run, seeding->subject->moment,
			      seeding->scene->stack.native.frames.items[frame - 1].slot,
			      &seed->moment);
}

/* Where a pointer or a container that is shown as text has its characters. */
static bool seed_text(const struct native_scope *scope, const char *expression,
		      struct json_object *value, struct seed *seed)
{
	AUTO_FREE char *first = xasprintf("%s[0]", expression);
	AUTO_FREE char *shown = label_text(value);
	struct failure ignored = { 0 };
	struct native_place place = { 0 };
	const bool is_text = shown && *shown == '"' && *expression != '*' &&
			     native_find(scope, first, &place, &ignored) && place.pieces.count &&
			     place.pieces.items->home == NATIVE_IN_MEMORY;

	if (is_text)
		*seed = (struct seed){ .kind = SEED_MEMORY,
				       .address = place.pieces.items->address };
	for (; is_text && seed->size < (size_t)json_object_get_string_len(value); seed->size++)
		if (!peek_number(scope->peek, seed->address + seed->size, 1))
			break;
	native_place_deinit(&place);
	failure_deinit(&ignored);
	return is_text && seed->size;
}

static bool add_native(struct seeding *seeding, size_t frame, const char *expression,
		       struct failure *failure)
{
	const struct native_scope scope = scene_scope(seeding->scene, frame);
	const size_t before = seeding->subject->seeds.count;
	struct native_place place = { 0 };
	struct seed seed, text = { 0 };

	if (native_find(&scope, expression, &place, failure)) {
		AUTO_FREE char *value = label_text(place.value);

		if (seed_text(&scope, expression, place.value, &text))
			seeding_add(seeding, text, expression, value);
		vec_each(piece, &place.pieces)
			if (seed_piece(seeding, frame, piece, &seed) &&
			    !(seed.kind == SEED_MEMORY && seed.address == text.address))
				seeding_add(seeding, seed, expression, value);
		if (seeding->subject->seeds.count == before)
			failure_set(
				failure,
				"the compiler keeps '%s' in no register or memory here%s%s; try "
				"an earlier line, or build with -O0",
				expression, value ? ", where it is " : "", value ? value : "");
	}
	native_place_deinit(&place);
	return seeding->subject->seeds.count > before;
}

static bool try_native(struct seeding *seeding, size_t frame, const char *expression)
{
	struct failure ignored = { 0 };
	const bool is_added = add_native(seeding, frame, expression, &ignored);

	failure_deinit(&ignored);
	return is_added;
}

/* Registers and addresses are the moment's own. A name that the site lacks may be a caller's. */
static bool add_expression(struct seeding *seeding, const char *expression, struct failure *failure)
{
	const struct scene *scene = seeding->scene;
	const bool is_raw = strchr(expression, '$') || !strncmp(expression, "*0", 2);
	struct failure first = { 0 };

	seeding_entitle(seeding, expression);
	if (is_raw)
		return add_native(seeding, 0, expression, failure);
	if (scene->python || (!scene->site.src && scene->reader->python.interpreter))
		return seeding_add_python_expression(seeding, expression, failure);

	bool is_added = add_native(seeding, scene->native, expression, &first);
	const size_t frames = MIN(scene->stack.native.frames.count, FRAMES_SEARCHED);

	for (size_t i = scene->native + 1; !is_added && i < frames; i++)
		is_added = (!scene->site.src || strstr(first.message, "no variable")) &&
			   try_native(seeding, i, expression);
	if (!is_added)
		failure_set(failure, "%s", first.message);
	failure_deinit(&first);
	return is_added;
}

/* Takes over `variables`. */
static void add_native_keys(struct seeding *seeding, struct json_object *variables)
{
	if (!variables)
		return;
	json_object_object_foreach(variables, name, value)
	{
		if (value && seeding->subject->seeds.count < SEEDS_MAX)
			try_native(seeding, seeding->scene->native, name);
	}
	json_object_put(variables);
}

static void add_native_line(struct seeding *seeding)
{
	const struct scene *scene = seeding->scene;
	const struct native_scope scope = scene_scope(scene, scene->native);
	operand_list operands = operands_of_line(scene->site.text ? scene->site.text : "", false);

	seeding_entitle(seeding, "the values that the line names");
	vec_each(operand, &operands)
		if (seeding->subject->seeds.count < SEEDS_MAX)
			try_native(seeding, scene->native, operand->text);
	operands_free(&operands);
	if (seeding->subject->seeds.count)
		return;
	seeding_entitle(seeding, "the function's variables");
	add_native_keys(seeding, scene->site.text ? NULL : native_locals(&scope, NULL));
	if (seeding->subject->seeds.count)
		return;
	seeding_entitle(seeding, "what the instruction reads");
	seeding_add(seeding, (struct seed){ .kind = SEED_OPERANDS }, NULL, NULL);
}

static void add_native_arguments(struct seeding *seeding)
{
	const struct scene *scene = seeding->scene;
	const struct native_scope scope = scene_scope(scene, 0);
	struct json_object *arguments = native_arguments(&scope, NULL, NATIVE_DETAIL);

	seeding_entitle(seeding, arguments ? "the arguments" : "the first argument");
	if (!arguments) {
		try_native(seeding, 0, "$rdi");
		return;
	}
	json_object_object_foreach(arguments, name, value)
	{
		if (value)
			try_native(seeding, 0, name);
	}
	json_object_put(arguments);
}

/* The frame whose call was made once the program had decided to fail; SIZE_MAX if none is known. */
static size_t find_reporter(const struct scene *scene)
{
	const size_t allocator = scene_find_allocator(scene);
	const size_t abort = scene_find_callee(scene, aborts);
	const size_t reporter = scene_find_callee(scene, reporters);

	if (allocator != SIZE_MAX && abort != SIZE_MAX && abort + REPORTING_FRAMES < allocator)
		return abort + REPORTING_FRAMES;
	return reporter != SIZE_MAX ? reporter : scene->native - 1;
}

static void add_decision(struct seeding *seeding, size_t callee)
{
	const struct native_stack *stack = &seeding->scene->stack.native;

	seeding_entitle(seeding, "what the last test looked at");
	seeding_add(seeding,
		    (struct seed){ .kind = SEED_BRANCH,
				   .address = callee < stack->frames.count
						      ? stack->frames.items[callee].slot
						      : 0 },
		    NULL, NULL);
}

static void add_pointer(struct seeding *seeding, const char *title, struct seed seed,
			const uint64_t *pointer)
{
	AUTO_FREE char *value = pointer ? xasprintf("%#" PRIx64, *pointer) : NULL;

	seeding_entitle(seeding, title);
	seeding_add(seeding, seed, NULL, value);
}

/* What matters here of an instruction. */
struct access_form {
	bool returns, is_indirect; /* the second for a call or a jump */
	enum gpr base;		   /* of its memory operand, or GPR_COUNT */
	bool has_index;
};

static struct access_form form_at(struct peek *peek, uint64_t pc)
{
	struct access_form form = { .base = GPR_COUNT };
	uint8_t bytes[INSN_MAX_LENGTH + 1];
	struct insn insn;

	peek_bytes(peek, pc, bytes, sizeof bytes);
	if (insn_decode(bytes, INSN_MAX_LENGTH, &insn) != DECODE_OK)
		return form;

	const bool is_plain = insn.encoding == ENCODING_LEGACY && insn.map == MAP_ONE_BYTE;
	const unsigned mod = insn.modrm >> 6, operation = insn.modrm >> 3 & 7, rm = insn.modrm & 7;
	const unsigned base = rm == GPR_RSP ? bytes[insn.modrm_at + 1] & 7 : rm;

	form.returns = is_plain && insn.opcode == OPCODE_RETURN;
	form.is_indirect = is_plain && insn.opcode == OPCODE_INDIRECT &&
			   (operation == INDIRECT_CALL || operation == INDIRECT_JUMP);
	form.has_index = rm == GPR_RSP;
	if (insn.modrm_at && mod != MOD_REGISTER && (mod || base != GPR_RBP))
		form.base = base + (insn.rex & REX_B ? GPR_R8 : 0);
	return form;
}

static void add_bad_access(struct seeding *seeding, uint64_t fault_pc)
{
	const struct guest_regs *regs = &seeding->scene->regs;
	struct peek *peek = &seeding->scene->reader->peek;
	const uint64_t sp = regs->gpr[GPR_RSP], returns_to = peek_word(peek, sp);
	const struct access_form form = form_at(peek, regs->pc);
	const bool has_jumped = fault_pc != regs->pc, has_base = form.base != GPR_COUNT;
	uint8_t byte;

	if (form.returns)
		add_pointer(seeding, "the return address",
			    (struct seed){ .kind = SEED_MEMORY, .address = sp, .size = sizeof sp },
			    &returns_to);
	else if (!peek_bytes(peek, sp - sizeof sp, &byte, 1) ||
		 (form.base == GPR_RSP && !form.is_indirect))
		add_decision(seeding, SIZE_MAX);
	else if (form.is_indirect &&
		 (has_jumped || !has_base || peek_bytes(peek, regs->gpr[form.base], &byte, 1)))
		add_pointer(seeding, "the bad function pointer",
			    (struct seed){ .kind = SEED_OPERANDS }, has_jumped ? &fault_pc : NULL);
	else if (!space_area_at(seeding->scene->view->space, GUEST(regs->pc)))
		add_pointer(seeding, "the address that it jumped to",
			    (struct seed){ .kind = SEED_TARGET }, &regs->pc);
	else
		add_pointer(seeding, "the bad pointer", (struct seed){ .kind = SEED_ADDRESS },
			    has_base && !form.has_index ? &regs->gpr[form.base] : NULL);
}

static void add_signal(struct seeding *seeding, const struct destination *at)
{
	const int signal = signal_number(at->failure);
	const struct census_image *image =
		census_image(inputs_census(seeding->run->inputs), at->moment.image);
	const bool is_fault = image && image->has_faulted;

	if (is_fault && (signal == SIGSEGV || signal == SIGBUS))
		add_bad_access(seeding, image->fault.pc);
	else if (is_fault && signal == SIGFPE)
		add_pointer(seeding, "the operands", (struct seed){ .kind = SEED_DIVISOR }, NULL);
	else
		add_decision(seeding, is_fault ? SIZE_MAX : find_reporter(seeding->scene));
}

static void add_output(struct seeding *seeding, const struct destination *at)
{
	AUTO_FREE char *text = xcalloc(at->size + 1, 1);

	peek_bytes(&seeding->scene->reader->peek, at->address, text, at->size);

	AUTO_FREE char *quoted = text_quoted(text);

	seeding_entitle(seeding, "the printed text");
	seeding_add(seeding,
		    (struct seed){ .kind = SEED_MEMORY, .address = at->address, .size = at->size },
		    NULL, quoted);
}

static bool add_status(struct seeding *seeding, const struct destination *at,
		       struct failure *failure)
{
	const struct census_image *image =
		census_image(inputs_census(seeding->run->inputs), at->moment.image);

	if (!image || image->exit.kind != EXIT_STATUS)
		return failure_set(failure, "the trace has no exit status there; choose a value "
					    "with --value, or a moment with --at");

	AUTO_FREE char *status = xasprintf("%d", image->exit.code);

	seeding_entitle(seeding, "the exit status");
	seeding_add(seeding, (struct seed){ .kind = SEED_REGISTER, .number = GPR_RDI, .size = 1 },
		    NULL, status);
	return true;
}

static bool add_implied(struct seeding *seeding, const struct destination *at,
			struct failure *failure)
{
	const struct scene *scene = seeding->scene;

	if (at->kind == WHERE_SIGNAL)
		add_signal(seeding, at);
	else if (at->kind == WHERE_OUTPUT && at->failure)
		add_decision(seeding, find_reporter(scene));
	else if (at->kind == WHERE_OUTPUT)
		add_output(seeding, at);
	else if (at->moment.ticks == UINT64_MAX)
		return add_status(seeding, at, failure);
	else if (at->kind == WHERE_CALL && (!scene->python || scene->native > 1))
		add_native_arguments(seeding);
	else if (scene->python || at->kind == WHERE_EXCEPTION)
		seeding_add_python(seeding, at);
	else
		add_native_line(seeding);
	return true;
}

/* Where a line has been fused with the one before, its frame is on another. */
static void correct_line(struct flow_site *site, const struct flow_run *run, uint32_t line)
{
	char *src =
		xasprintf("%.*s:%u", (int)(strrchr(site->src, ':') - site->src), site->src, line);

	free(site->src);
	site->src = src;
	site->text = run->texts ? source_text_of_python(run->texts, src) : NULL;
}

bool subject_find(const struct flow_run *run, const struct destination *at, const char *expression,
		  struct subject *subject, struct failure *failure)
{
	struct replay *replay = timeline_visit(run->timeline, at->moment);
	struct scene scene;
	struct seeding seeding = { run, &scene, subject };

	*subject = (struct subject){ 0 };
	if (!replay)
		return failure_set(failure, "cannot replay to %s", moment_text(at->moment).text);
	scene_init(&scene, run, replay);
	if (at->python_line && scene.python && scene.site.is_direct)
		correct_line(&scene.site, run, at->python_line);
	subject->site = site_copy(&scene.site);
	subject->moment = replay_now(replay);
	subject->has_interpreter = scene.reader->python.interpreter;

	const bool is_found = expression ? add_expression(&seeding, expression, failure)
					 : add_implied(&seeding, at, failure);

	scene_deinit(&scene);
	replay_close(replay);
	return is_found;
}

void subject_deinit(struct subject *subject)
{
	vec_each(label, &subject->labels)
		label_deinit(label);
	vec_free(&subject->labels);
	vec_free(&subject->seeds);
	site_deinit(&subject->site);
	free(subject->title);
	free(subject->missing_variable);
}

/* Keeps the code objects that each run has shown, and finds their twins. */
#include "common/python/objects.h"
#include "replayer/cause/changes/code/private.h"
#include "replayer/cause/changes/code/python/read_code.h"

#include <stdlib.h>

enum {
	LIKE_ENOUGH = 50,
	NAMESAKES_MAX = 256, /* that are tried */
	SCORE_FOR_SAME_PATH = 2 * LIKENESS_MAX,
	SCORE_FOR_SAME_LINE = LIKENESS_MAX / 4,
};

struct python_code {
	struct outline outline;
	enum side side;
	uint64_t key;
	bool has_own_name;	     /* no other function of its file is likely to have it */
	struct python_code *earlier; /* of that run, with the same key */
};

struct pythons {
	struct map by_content[SIDES], latest[SIDES];
	struct map tables; /* of opcodes, by the minor version */
	VEC(struct python_code *) all;
};

void pythons_free(struct pythons *pythons)
{
	if (!pythons)
		return;
	vec_each(code, &pythons->all) {
		outline_deinit(&(*code)->outline);
		free(*code);
	}
	for (enum side side = 0; side < SIDES; side++) {
		map_deinit(&pythons->by_content[side]);
		map_deinit(&pythons->latest[side]);
	}
	vec_free(&pythons->all);
	map_deinit_with_values(&pythons->tables);
	free(pythons);
}

static const struct opcode *opcodes_of(struct pythons *pythons, unsigned minor)
{
	struct opcode *opcodes = map_get_pointer(&pythons->tables, minor);

	if (!opcodes) {
		opcodes = xcalloc(OPCODE_COUNT, sizeof *opcodes);
		opcodes_load(opcodes, minor);
		map_set_pointer(&pythons->tables, minor, opcodes);
	}
	return opcodes;
}

static bool has_read(const struct run *run, const char *name)
{
	size_t count;
	const struct input_file *files = inputs_files(run->inputs, &count);

	for (size_t i = 0; i < count; i++)
		if (!strcmp(base_name(files[i].path), name))
			return true;
	return false;
}

/* A script that B was given in place of another goes by the name of A's. */
static const char *name_in_a(const struct pair *pair, uint32_t image, const char *name)
{
	const struct census_image *own = census_image(&pair->runs[SIDE_B].images, image);
	const struct census_image *twin = pair_twin(pair, SIDE_B, image);

	for (size_t i = 0; own && twin && i < twin->command.count; i++)
		if (!strcmp(base_name(twin->command.items[i]), name))
			return name;
	for (size_t i = 1;
	     own && twin && own->command.count == twin->command.count && i < own->command.count;
	     i++)
		if (!strcmp(base_name(own->command.items[i]), name) &&
		    has_read(&pair->runs[SIDE_A], base_name(twin->command.items[i])))
			return base_name(twin->command.items[i]);
	return name;
}

static uint64_t key_of_file(const struct pair *pair, enum side side, uint32_t image,
			    const char *path)
{
	const char *name = base_name(path);

	if (strcmp(name, "__init__.py") != 0)
		return mix_text(0, side == SIDE_B ? name_in_a(pair, image, name) : name);
	for (name -= name > path; name > path && name[-1] != '/';)
		name--;
	return mix_text(0, name);
}

static uint64_t hash_content(const struct outline *outline)
{
	uint64_t hash = mix_text(mix_text(outline->first_line, outline->function), outline->path);

	vec_each(line, &outline->lines) {
		hash = mix_number(hash, line->number);
		vec_each(op, &line->ops)
			hash = hash_64(op->targets, sizeof op->targets, hash ^ op->meanings[0]);
	}
	return mix_number(hash, outline->build);
}

static struct python_code *add_code(struct code_changes *changes, struct python_code *read,
				    uint32_t image)
{
	struct pythons *pythons = changes->pythons;
	struct python_code *code = xmemdup(read, sizeof *read);
	struct outline *outline = &code->outline;

	code->key = mix_text(key_of_file(changes->contrasts.pair, code->side, image, outline->path),
			     outline->function);
	code->earlier = map_get_pointer(&pythons->latest[code->side], code->key);
	outline_finish(outline);
	map_set_pointer(&pythons->latest[code->side], code->key, code);
	vec_push(&pythons->all, code);
	return code;
}

static const struct python_code *note(struct code_changes *changes, enum side side,
				      const struct python_process *python, uint64_t address,
				      uint32_t image)
{
	const struct python_reader *reader = &python->reader;
	struct pythons *pythons = changes->pythons;
	char *name = python_process_text(python, python_code_name(reader, address));
	char *path = python_process_text(python, python_code_file(reader, address));
	struct python_code read = {
		.outline = { .function = name,
			     .path = path,
			     .first_line = python_code_first_line(reader, address),
			     .build = reader->layout->minor,
			     .is_literal = true },
		.side = side,
		.has_own_name = !strcmp(name, "<module>") ||
				(!reader->layout->code_constants && !strstr(name, "<lambda>") &&
				 !strstr(name, "<genexpr>") && !strstr(name, "comp>")),
	};
	const bool is_read = python_read_outline(python, opcodes_of(pythons, reader->layout->minor),
						 address, &read.outline);
	const uint64_t content = hash_content(&read.outline);

	if (is_read && !map_get(&pythons->by_content[side], content)) {
		contrasts_keep(&changes->contrasts, name);
		contrasts_keep(&changes->contrasts, path);
		map_set_pointer(&pythons->by_content[side], content,
				add_code(changes, &read, image));
	} else {
		outline_deinit(&read.outline);
		free(name);
		free(path);
	}
	return is_read ? map_get_pointer(&pythons->by_content[side], content) : NULL;
}

const struct python_code *code_note_python(struct code_changes *changes, enum side side,
					   struct replay_view *view, uint64_t address)
{
	struct peek peek = { .tracee = view->tracee };
	const struct python_code *code = NULL;
	struct python_process python;

	if (!changes->pythons)
		changes->pythons = xcalloc(1, sizeof *changes->pythons);
	if (python_process_find(&python, &peek, view->space) && python_is_code(&python, address))
		code = note(changes, side, &python, address, replay_view_image(view));
	peek_deinit(&peek);
	return code;
}

uint64_t code_key_of_python(const struct python_code *code)
{
	return code->key;
}

/* How surely a namesake is the same function; 0 if it is another. */
static unsigned twin_score(const struct python_code *code, const struct python_code *other)
{
	const struct outline *own = &code->outline, *theirs = &other->outline;
	const unsigned likeness = sketch_likeness(&own->sketch, &theirs->sketch);
	const bool has_same_path = !strcmp(own->path, theirs->path);
	const bool has_same_line = own->first_line == theirs->first_line;
	const bool is_module = !strcmp(own->function, "<module>");

	if (likeness < LIKE_ENOUGH && !(has_same_path && code->has_own_name) &&
	    !(has_same_line && (has_same_path || !is_module)))
		return 0;
	return 1 + likeness + (own->sketch.hash == theirs->sketch.hash ? LIKENESS_MAX : 0) +
	       (has_same_path ? SCORE_FOR_SAME_PATH : 0) +
	       (has_same_line ? SCORE_FOR_SAME_LINE : 0);
}

static const struct python_code *best_namesake(const struct pythons *pythons,
					       const struct python_code *code)
{
	const struct python_code *other =
		map_get_pointer(&pythons->latest[other_side(code->side)], code->key);
	const struct python_code *best = NULL;
	unsigned best_score = 0;

	for (unsigned i = 0; other && i < NAMESAKES_MAX; i++, other = other->earlier) {
		const unsigned score = twin_score(code, other);

		if (score > best_score) {
			best = other;
			best_score = score;
		}
	}
	return best;
}

/* A namesake that is still more like another function of this run is that one's twin. */
static const struct python_code *twin_of(struct pythons *pythons, const struct python_code *code)
{
	const struct python_code *twin = best_namesake(pythons, code);
	const struct python_code *back = twin ? best_namesake(pythons, twin) : NULL;

	return back && twin_score(twin, back) > twin_score(twin, code) ? NULL : twin;
}

uint64_t code_key_of_python_line(struct code_changes *changes, const struct python_code *code,
				 uint32_t line)
{
	const struct python_code *twin =
		code->side == SIDE_B ? twin_of(changes->pythons, code) : NULL;
	const uint32_t index = outline_find(&code->outline, line);

	if (!twin || index == NO_PARTNER)
		return mix_number(code->key, (uint32_t)(line - code->outline.first_line));

	const struct outline_line *partner = contrast_partner(
		contrast_of(&changes->contrasts, SIDE_B, &code->outline, &twin->outline), SIDE_B,
		index);

	return partner ? mix_number(code->key, (uint32_t)partner->number - twin->outline.first_line)
		       : mix_number(~code->key, line);
}

const struct code_change *code_change_of_python(struct code_changes *changes,
						const struct python_code *code, uint32_t line)
{
	const uint32_t index = outline_find(&code->outline, line);
	const struct python_code *twin =
		index == NO_PARTNER ? NULL : twin_of(changes->pythons, code);

	if (!twin)
		return NULL;

	const struct code_change *change = contrast_change(
		contrast_of(&changes->contrasts, code->side, &code->outline, &twin->outline),
		code->side, index);

	/* Two versions of Python give almost every line other instructions. */
	return change && (change->is_plain || code->outline.build == twin->outline.build) ? change
											  : NULL;
}

/* Lists each run's files of machine code, and pairs those that stand in each other's place. */
#include "replayer/cause/changes/code/native/binary.h"

#include "common/symbols/dwarf_units.h"

#include <ctype.h>
#include <stdlib.h>

struct code_file {
	struct input_module mapped;
	uint32_t image;	       /* the first that mapped it */
	bool is_sought;	       /* its twin */
	struct module *module; /* NULL until it is needed */
	struct binary *binary;
	struct code_file *earlier; /* with the same path */
};

struct natives {
	VEC(struct code_file *) files[SIDES];
	struct map by_path[SIDES], hashes[SIDES];
	VEC(struct binary *) binaries;
};

static uint64_t key_of_hash(struct file_hash hash)
{
	return hash_64(&hash, sizeof hash, 0);
}

static void add_file(struct natives *natives, enum side side, struct code_file file)
{
	const uint64_t key = mix_text(0, file.mapped.path);

	file.earlier = map_get_pointer(&natives->by_path[side], key);
	if (file.earlier && file.earlier->mapped.number == file.mapped.number)
		return;
	vec_push(&natives->files[side], xmemdup(&file, sizeof file));
	map_set_pointer(&natives->by_path[side], key, *vec_last(&natives->files[side]));
	map_set(&natives->hashes[side], key_of_hash(file.mapped.hash), 1);
}

static struct natives *natives_of(struct code_changes *changes)
{
	if (changes->natives)
		return changes->natives;
	changes->natives = xcalloc(1, sizeof *changes->natives);
	for (enum side side = 0; side < SIDES; side++) {
		const struct run *run = &changes->contrasts.pair->runs[side];

		vec_each(image, &run->images) {
			struct code_file file = { .image = image->number };

			for (size_t i = 0;
			     inputs_next_module(run->inputs, image->number, &i, &file.mapped);)
				add_file(changes->natives, side, file);
		}
	}
	return changes->natives;
}

void natives_free(struct natives *natives)
{
	if (!natives)
		return;
	vec_each(each, &natives->binaries) {
		struct binary *binary = *each;

		binary_free_functions(binary);
		vec_free(&binary->objects);
		map_deinit(&binary->object_by_name);
		map_deinit(&binary->imports);
		map_deinit(&binary->object_keys);
		map_deinit(&binary->constants);
		free(binary);
	}
	for (enum side side = 0; side < SIDES; side++) {
		vec_each(file, &natives->files[side]) {
			module_close((*file)->module);
			free(*file);
		}
		vec_free(&natives->files[side]);
		map_deinit(&natives->by_path[side]);
		map_deinit(&natives->hashes[side]);
	}
	vec_free(&natives->binaries);
	free(natives);
}

static struct module *module_of(struct code_changes *changes, enum side side,
				struct code_file *file)
{
	uint64_t size;

	if (!file->module) {
		const uint8_t *bytes = inputs_module_bytes(
			changes->contrasts.pair->runs[side].inputs, &file->mapped, &size);

		file->module = module_open(bytes ?: (const uint8_t *)"", size, file->mapped.path);
	}
	return file->module;
}

/* How much of a library's name comes before its version, as in libz.so.1 and libssl-3f2a.so. */
static size_t stem_length(const char *name)
{
	size_t length = 0;

	while (name[length] && name[length] != '.' &&
	       !(name[length] == '-' && isdigit((unsigned char)name[length + 1])))
		length++;
	return length;
}

/* How surely a file of the other run stands in this one's place; 0 if it does not. */
static unsigned twin_rank(struct code_changes *changes, enum side side, struct code_file *file,
			  struct code_file *other)
{
	const char *name = base_name(file->mapped.path), *theirs = base_name(other->mapped.path);
	const struct census_image *image = pair_twin(changes->contrasts.pair, side, file->image);
	const bool is_beside = image && image->number == other->image;
	const size_t stem = stem_length(name);

	if (!strcmp(file->mapped.path, other->mapped.path))
		return 7U + is_beside;
	if (!strcmp(name, theirs))
		return 5U + is_beside;
	if (stem == stem_length(theirs) && !strncmp(name, theirs, stem))
		return 3U + is_beside;

	struct module *own = is_beside ? module_of(changes, side, file) : NULL;
	struct module *twin = is_beside ? module_of(changes, other_side(side), other) : NULL;

	if (is_beside && !strcmp(module_name(own), module_name(twin)))
		return 2;
	return is_beside && module_is_program(own) && module_is_program(twin);
}

static bool is_in_run(const struct natives *natives, enum side side, const struct code_file *file)
{
	return map_get(&natives->hashes[side], key_of_hash(file->mapped.hash));
}

static bool counts_strings(const struct module *module)
{
	struct section comment;
	struct cursor text = { 0 };

	if (elf_file_find_section(module_file(module), ".comment", &comment))
		text = elf_file_section_bytes(module_file(module), &comment);
	return module_is_go(module) ||
	       (text.left && memmem(text.at, text.left, "rustc", strlen("rustc")));
}

static void make_binaries(struct code_changes *changes, struct code_file *files[SIDES])
{
	bool has_names = true, has_lines = true;

	for (enum side side = 0; side < SIDES; side++) {
		struct module *module = module_of(changes, side, files[side]);

		files[side]->binary = xcalloc(1, sizeof(struct binary));
		vec_push(&changes->natives->binaries, files[side]->binary);
		has_names &= !module_lacks_names(module);
		has_lines &= dwarf_units_present(module_dwarf(module)->elf);
	}
	for (enum side side = 0; side < SIDES; side++)
		*files[side]->binary =
			(struct binary){ .side = side,
					 .module = files[side]->module,
					 .twin = files[other_side(side)]->binary,
					 .contrasts = &changes->contrasts,
					 .has_names = has_names,
					 .has_lines = has_lines,
					 .counts_strings = counts_strings(files[side]->module) };
}

static void seek_twin(struct code_changes *changes, enum side side, struct code_file *file)
{
	const struct natives *natives = changes->natives;
	struct code_file *files[SIDES] = { NULL };
	unsigned best = 0;

	file->is_sought = true;
	if (file->binary || is_in_run(natives, other_side(side), file))
		return;
	vec_each(other, &natives->files[other_side(side)]) {
		const unsigned rank = (*other)->binary || is_in_run(natives, side, *other)
					      ? 0
					      : twin_rank(changes, side, file, *other);

		if (rank > best) {
			best = rank;
			files[other_side(side)] = *other;
		}
	}
	files[side] = file;
	if (best)
		make_binaries(changes, files);
}

struct binary *binary_find(struct code_changes *changes, enum side side, const char *path,
			   uint64_t size)
{
	struct code_file *file =
		map_get_pointer(&natives_of(changes)->by_path[side], mix_text(0, path));

	while (file && file->earlier && size &&
	       module_file(module_of(changes, side, file))->size != size)
		file = file->earlier;
	if (file && !file->is_sought)
		seek_twin(changes, side, file);
	return file ? file->binary : NULL;
}

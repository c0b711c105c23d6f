/* Compares the data of two binaries: a variable or a table with its namesake, and what has no name
 * with what lies in its place. */
#include "replayer/cause/changes/code/native/binary.h"

#include "common/base/macros.h"
#include "common/base/text.h"
#include "common/symbols/variables/catalog.h"
#include "common/symbols/variables/globals.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
	WORD = sizeof(uint64_t),
	COMPARED_MAX = 1 << 22,
	CONTEXT = 16, /* bytes before what has no name */
	STRING_MAX = 4096,
	TABLE_BYTES = 64,
};

/* The same data in both binaries. */
struct stretch {
	struct binary *binaries[SIDES];
	struct span spans[SIDES];
	const char *name; /* or NULL */
};

/* The file has no bytes for what starts as zeros. */
static uint64_t number_at(const struct binary *binary, uint64_t address, size_t size)
{
	struct cursor bytes = elf_file_at(module_file(binary->module), address);

	return bytes.left < size ? 0 : cursor_signed(&bytes, size);
}

static bool holds_pointer(const struct binary *binary, uint64_t address)
{
	return address % WORD == 0 &&
	       binary_is_pointer(binary, address, module_pointer(binary->module, address));
}

/* The text is NULL unless the word is a pointer. */
static struct referent pointer_at(struct binary *binary, uint64_t address)
{
	if (!holds_pointer(binary, address))
		return (struct referent){ 0 };
	return binary_referent(binary, module_pointer(binary->module, address), 0,
			       binary->counts_strings ? number_at(binary, address + WORD, WORD) ?: 1
						      : 0);
}

static void describe(const struct stretch *stretch, enum side side, uint64_t offset, char *value,
		     struct code_change *change)
{
	struct binary *binary = stretch->binaries[side];
	struct contrasts *contrasts = binary->contrasts;
	const uint64_t start = stretch->spans[side].start;
	struct top_entry *global = stretch->name && binary->has_lines
					   ? globals_before(module_catalog(binary->module), start)
					   : NULL;
	char *src = global && strstr(stretch->name, global->name)
			    ? position_text(source_names_definition(
				      &module_spot_cache(binary->module)->names, global->unit,
				      &global->die))
			    : NULL;

	change->paths[side] = module_path(binary->module);
	change->src[side] = contrasts_keep(
		contrasts,
		src
			?: xasprintf("%s+0x%" PRIx64, stretch->name ?: module_name(binary->module),
				     stretch->name ? offset
						   : elf_file_offset_of(module_file(binary->module),
									start + offset)));
	change->texts[side] = change->details[side] = contrasts_keep(
		contrasts, !stretch->name ? xstrdup(value)
			   : offset ? xasprintf("%s+%" PRIu64 ": %s", stretch->name, offset, value)
				    : xasprintf("%s: %s", stretch->name, value));
	free(value);
}

/* Takes the values. The result is the same from whichever side it was asked for. */
static struct code_change *make_change(const struct stretch *stretch, uint64_t offset,
				       char *values[SIDES])
{
	struct binary *in_a = stretch->binaries[SIDE_A];
	const uint64_t key = mix_number(stretch->spans[SIDE_A].start + offset,
					~(stretch->spans[SIDE_B].start + offset));
	struct code_change *change = map_get_pointer(&in_a->constants, key);

	if (change) {
		free(values[SIDE_A]);
		free(values[SIDE_B]);
		return change;
	}
	change = contrasts_keep(in_a->contrasts, xcalloc(1, sizeof *change));
	map_set_pointer(&in_a->constants, key, change);
	change->function = stretch->name ?: module_name(stretch->binaries[SIDE_B]->module);
	change->is_plain = true;
	for (enum side side = 0; side < SIDES; side++)
		if (values[side])
			describe(stretch, side, offset, values[side], change);
	return change;
}

/* With no type to go by, it is a text, a fraction or an integer by its looks. */
static char *value_text(const struct stretch *stretch, enum side side, uint64_t offset, size_t size)
{
	const struct binary *binary = stretch->binaries[side];
	const struct span span = stretch->spans[side];
	AUTO_FREE char *text = binary_string_at(binary, span.start, span.end - span.start);
	const uint64_t word = number_at(binary, span.start + ALIGN_DOWN(offset, WORD), WORD);
	double fraction;

	memcpy(&fraction, &word, sizeof fraction);
	if (text && strlen(text) > 1 && strlen(text) >= offset)
		return text_quoted(text);
	if ((span.end - span.start) % WORD == 0 && __builtin_fabs(fraction) > 1e-9 &&
	    __builtin_fabs(fraction) < 1e12)
		return xasprintf("%.15g", fraction);
	return xasprintf("%" PRId64, (int64_t)number_at(binary, span.start + offset, size));
}

/* Where a program is not moved, a number may only look like an address. */
static bool is_same_number(const struct stretch *stretch, uint64_t offset, const char *a,
			   const char *b)
{
	const uint64_t word =
		number_at(stretch->binaries[SIDE_A], stretch->spans[SIDE_A].start + offset, WORD);
	const bool are_strings = a && b && *a == '"' && *b == '"' &&
				 !number_at(stretch->binaries[SIDE_A], word - 1, 1);

	return !are_strings &&
	       module_file(stretch->binaries[SIDE_A]->module)->header.e_type == ET_EXEC &&
	       word == number_at(stretch->binaries[SIDE_B], stretch->spans[SIDE_B].start + offset,
				 WORD);
}

/* Compares the pointer that a word holds. False if it is none in either binary. */
static bool compare_pointers(const struct stretch *stretch, uint64_t offset,
			     struct code_change **change)
{
	struct referent a =
		pointer_at(stretch->binaries[SIDE_A], stretch->spans[SIDE_A].start + offset);
	struct referent b =
		pointer_at(stretch->binaries[SIDE_B], stretch->spans[SIDE_B].start + offset);
	const bool is_pointer = a.text || b.text;

	if (a.meaning != b.meaning && !is_same_number(stretch, offset, a.text, b.text)) {
		*change = make_change(stretch, offset,
				      (char *[]){ a.text ?: xstrdup("0"), b.text ?: xstrdup("0") });
	} else {
		free(a.text);
		free(b.text);
	}
	return is_pointer;
}

/* The first difference among some bytes, which are counted from the start of the stretch. */
static struct code_change *compare(const struct stretch *stretch, uint64_t from, uint64_t to)
{
	const struct span a = stretch->spans[SIDE_A], b = stretch->spans[SIDE_B];
	const uint64_t shared = MIN(a.end - a.start, b.end - b.start);
	const size_t unit = shared % sizeof(int32_t) ? 1 : sizeof(int32_t);
	struct code_change *change = NULL;

	to = MIN(MIN(to, shared), from + COMPARED_MAX);
	for (uint64_t at = ALIGN_DOWN(from, WORD); at < to && !change; at++) {
		const uint64_t start = ALIGN_DOWN(at, unit);

		if (at % WORD == 0 && at + WORD <= shared && compare_pointers(stretch, at, &change))
			at += WORD - 1;
		else if (at >= from &&
			 number_at(stretch->binaries[SIDE_A], a.start + at, 1) !=
				 number_at(stretch->binaries[SIDE_B], b.start + at, 1))
			change =
				make_change(stretch, start,
					    (char *[]){ value_text(stretch, SIDE_A, start, unit),
							value_text(stretch, SIDE_B, start, unit) });
	}
	return change;
}

static struct stretch stretch_of(struct binary *binary, struct span own, struct span other)
{
	struct stretch stretch = { 0 };

	stretch.binaries[binary->side] = binary;
	stretch.binaries[binary->twin->side] = binary->twin;
	stretch.spans[binary->side] = own;
	stretch.spans[binary->twin->side] = other;
	return stretch;
}

static struct code_change *compare_object(struct binary *binary, const struct symbol *object,
					  uint64_t address, uint64_t size)
{
	const uint64_t from = size ? address - object->address : 0;
	struct symbol twin;

	if (!binary_twin_object(binary, object, &twin))
		return NULL;

	struct stretch stretch =
		stretch_of(binary, (struct span){ object->address, object->address + object->size },
			   (struct span){ twin.address, twin.address + twin.size });

	stretch.name = contrasts_keep(binary->contrasts, binary_object_name(object));
	return compare(&stretch, from, size ? from + size : UINT64_MAX);
}

/* The bytes of the section that has the address, and of its namesake. */
static bool find_sections(const struct binary *binary, uint64_t address, struct cursor *own,
			  struct cursor *other)
{
	const struct elf_file *elf = module_file(binary->module);
	const struct elf_file *twin = module_file(binary->twin->module);
	struct section section, namesake;

	for (size_t i = 1; elf_file_section(elf, i, &section); i++)
		if (section.header.sh_flags & SHF_ALLOC && section.header.sh_type == SHT_PROGBITS &&
		    !(section.header.sh_flags & SHF_EXECINSTR) &&
		    address - section.header.sh_addr < section.header.sh_size &&
		    elf_file_find_section(twin, section.name, &namesake)) {
			*own = elf_file_section_bytes(elf, &section);
			*other = elf_file_section_bytes(twin, &namesake);
			own->address = section.header.sh_addr;
			other->address = namesake.header.sh_addr;
			return own->left && other->left;
		}
	return false;
}

/* Where the other section has what comes before an offset of this one, or else the same offset if
 * nothing has changed its size. Returns an address, or 0. */
static uint64_t place_in(struct cursor own, struct cursor other, uint64_t offset)
{
	const size_t size = MIN(offset, CONTEXT);
	const uint8_t *before = own.at + offset - size;
	const uint8_t *found = size ? memmem(other.at, other.left, before, size) : NULL;
	const size_t at = found ? (size_t)(found - other.at) : 0;

	if (offset < other.left && (own.left == other.left || !offset) &&
	    !memcmp(before, other.at + offset - size, size))
		return other.address + offset;
	if (!found || memmem(found + 1, other.left - at - 1, before, size))
		return 0;
	return other.address + at + size;
}

static struct code_change *compare_string(struct binary *binary, struct cursor own,
					  struct cursor other, uint64_t offset, const char *text)
{
	if (memmem(other.at, other.left, text, strlen(text) + !binary->counts_strings))
		return NULL;

	const uint64_t place = place_in(own, other, offset);
	const struct stretch stretch = stretch_of(binary, (struct span){ own.address + offset, 0 },
						  (struct span){ place, 0 });
	AUTO_FREE char *theirs = place ? binary_string_at(binary->twin, place,
							  binary->counts_strings ? strlen(text) : 0)
				       : NULL;
	char *values[SIDES];

	values[binary->side] = text_quoted(text);
	values[binary->twin->side] = theirs ? text_quoted(theirs) : NULL;
	return make_change(&stretch, 0, values);
}

static struct code_change *compare_unnamed(struct binary *binary, uint64_t address, uint64_t size)
{
	struct cursor own, other;

	if (!find_sections(binary, address, &own, &other))
		return NULL;

	const uint64_t offset = address - own.address;
	uint64_t start = offset;

	while (!binary->counts_strings && start && offset - start < STRING_MAX &&
	       own.at[start - 1] >= ' ' && own.at[start - 1] <= '~')
		start--;

	AUTO_FREE char *text =
		binary_string_at(binary, own.address + start, binary->counts_strings ? size : 0);

	if (text && strlen(text) > 2 && strlen(text) >= offset - start &&
	    !holds_pointer(binary, ALIGN_DOWN(address, WORD)))
		return compare_string(binary, own, other, start, text);
	start = ALIGN_DOWN(offset, WORD);

	const uint64_t place = place_in(own, other, start),
		       end = MIN(ALIGN_UP(offset + size, WORD), own.left);
	const struct stretch stretch =
		stretch_of(binary, (struct span){ own.address + start, own.address + end },
			   (struct span){ place, place + end - start });

	return place ? compare(&stretch, offset - start, offset - start + size) : NULL;
}

/* Nothing tells where such a table ends, so a change may be in what follows it. */
static struct code_change *compare_unnamed_table(struct binary *binary, uint64_t address)
{
	uint64_t size = 0;

	while (size < TABLE_BYTES && !binary_has_jumps_at(binary, address + size))
		size += sizeof(int32_t);

	const struct code_change *found =
		size && !binary->counts_strings ? compare_unnamed(binary, address, size) : NULL;
	struct code_change *change =
		found ? contrasts_keep(binary->contrasts, xmemdup(found, sizeof *found)) : NULL;

	if (change)
		change->is_plain = false;
	return change;
}

const struct code_change *binary_constant_change(struct binary *binary, uint64_t address,
						 uint64_t size)
{
	static const struct code_change none;
	const uint64_t key = mix_number(address, size);
	const struct code_change *change = map_get_pointer(&binary->constants, key);
	struct symbol object;

	if (!change) {
		if (binary_object_at(binary, address, &object))
			change = compare_object(binary, &object, address, size);
		else
			change = size ? compare_unnamed(binary, address, size)
				      : compare_unnamed_table(binary, address);
		map_set_pointer(&binary->constants, key, change ?: &none);
	}
	return change == &none ? NULL : change;
}

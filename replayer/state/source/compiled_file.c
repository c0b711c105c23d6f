/* Finds a source file in the units' lists. libdw does not give the MD5 that DWARF 5 has there. */
#include "replayer/state/source/compiled_file.h"

#include <dwarf.h>

enum {
	VERSION_WITH_CHECKSUMS = 5,
	UNITS_SEARCHED = 1000, /* besides those that have the file as their main one */
};

/* libiberty has this, but its header is not installed. */
void *md5_buffer(const char *bytes, size_t size, void *result);

static void skip_value(struct cursor *bytes, uint64_t form, size_t offset_size)
{
	switch (form) {
	case DW_FORM_string:
		while (cursor_unsigned(bytes, 1))
			continue;
		break;
	case DW_FORM_strp:
	case DW_FORM_line_strp:
		cursor_take(bytes, offset_size);
		break;
	case DW_FORM_udata:
		cursor_leb(bytes);
		break;
	case DW_FORM_data1:
		cursor_take(bytes, sizeof(uint8_t));
		break;
	case DW_FORM_data2:
		cursor_take(bytes, sizeof(uint16_t));
		break;
	case DW_FORM_data16:
		cursor_take(bytes, MD5_BYTES);
		break;
	default:
		cursor_take(bytes, SIZE_MAX);
	}
}

/* Steps over a list of folders or of files, and returns the checksum of one entry, or NULL. */
static const uint8_t *take_list(struct cursor *bytes, size_t offset_size, uint64_t wanted)
{
	const uint64_t field_count = cursor_unsigned(bytes, 1);
	const struct cursor format = *bytes;
	const uint8_t *md5 = NULL;

	for (uint64_t i = 0; i < 2 * field_count; i++)
		cursor_leb(bytes);
	for (uint64_t i = 0, count = cursor_leb(bytes); i < count && field_count && bytes->left;
	     i++) {
		struct cursor fields = format;

		for (uint64_t field = 0; field < field_count; field++) {
			const uint64_t content = cursor_leb(&fields), form = cursor_leb(&fields);

			if (i == wanted && content == DW_LNCT_MD5 && form == DW_FORM_data16)
				md5 = bytes->at;
			skip_value(bytes, form, offset_size);
		}
	}
	return bytes->failed ? NULL : md5;
}

static const uint8_t *checksum_of(struct dwarf_unit *unit, uint64_t number)
{
	enum {
		SIZES_BYTES = 2,   /* of an address and of a segment selector */
		MACHINE_BYTES = 5, /* what comes before the number of opcodes */
	};
	static const uint8_t none[MD5_BYTES];
	struct cursor bytes = dwarf_file_lines(&unit->units->own);
	Dwarf_Attribute attribute;
	Dwarf_Word offset;
	size_t offset_size = sizeof(uint32_t);

	if (dwarf_formudata(dwarf_attr(&unit->linked, DW_AT_stmt_list, &attribute), &offset) != 0)
		return NULL;
	cursor_take(&bytes, offset);
	if (cursor_unsigned(&bytes, offset_size) == DWARF3_LENGTH_64_BIT) {
		offset_size = sizeof(uint64_t);
		cursor_take(&bytes, offset_size);
	}
	if (cursor_unsigned(&bytes, sizeof(uint16_t)) != VERSION_WITH_CHECKSUMS)
		return NULL;
	cursor_take(&bytes, SIZES_BYTES + offset_size + MACHINE_BYTES);
	cursor_take(&bytes, cursor_unsigned(&bytes, 1) - 1);
	take_list(&bytes, offset_size, UINT64_MAX);

	const uint8_t *md5 = take_list(&bytes, offset_size, number);

	return md5 && memcmp(md5, none, sizeof none) != 0 ? md5 : NULL;
}

static const char *unit_string(struct dwarf_unit *unit, unsigned name)
{
	Dwarf_Attribute attribute;
	const char *string = dwarf_formstring(dwarf_attr(&unit->linked, name, &attribute));

	return string ? string : "";
}

static void look_in(struct dwarf_unit *unit, const char *name, struct compiled_file *found)
{
	const char *folder = *name == '/' ? "" : unit_string(unit, DW_AT_comp_dir);
	const char *listed;

	for (uint64_t number = 0; (listed = dwarf_unit_file(unit, number)); number++) {
		if (strcmp(listed, name) != 0)
			continue;

		const uint8_t *md5 = checksum_of(unit, number);

		found->is_ambiguous |=
			(found->folder && strcmp(found->folder, folder) != 0) ||
			(found->md5 && md5 && memcmp(found->md5, md5, MD5_BYTES) != 0);
		found->folder = folder;
		found->md5 = md5 ? md5 : found->md5;
	}
}

static bool has_main_file(struct dwarf_unit *unit, const char *name)
{
	return strcmp(basename(unit_string(unit, DW_AT_name)), basename(name)) == 0;
}

struct compiled_file compiled_file_find(struct dwarf_units *units, struct dwarf_unit *unit,
					const char *name)
{
	struct compiled_file found = { 0 };

	if (unit)
		look_in(unit, name, &found);
	if (!found.folder)
		for (size_t i = 0; (unit = dwarf_units_get(units, i)); i++)
			if (has_main_file(unit, name))
				look_in(unit, name, &found);
	if (!found.folder)
		for (size_t i = 0; i < UNITS_SEARCHED && (unit = dwarf_units_get(units, i)); i++)
			look_in(unit, name, &found);
	found.folder = found.folder ? found.folder : "";
	return found;
}

bool compiled_file_matches(const struct compiled_file *file, const void *bytes, size_t size)
{
	uint32_t md5[MD5_BYTES / sizeof(uint32_t)];

	md5_buffer(bytes, size, md5);
	return memcmp(md5, file->md5, sizeof md5) == 0;
}

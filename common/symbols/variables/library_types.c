/* The libraries' types, known by their names and those of their members. A type whose members are
 * not as a row expects stays an ordinary record. */
#include "common/symbols/variables/library_types.h"

#include <fnmatch.h>
#include <limits.h>

#include "common/base/macros.h"
#include "common/symbols/source_names.h"

enum {
	SEARCH_DEPTH_MAX = 10,
	SEARCH_STEPS_MAX = 4096,
	WRAPPERS_MAX = 64,
	WORD = 8,
	GNU_STRING_SIZE = 32,
	LLVM_STRING_SIZE = 24,
};

enum trait {
	TEXT = 1 << 0,
	BITS = 1 << 1,
	BY_ARGUMENT = 1 << 2, /* its pointer is untyped, and the template names the element */
	SHARED_BOX = 1 << 3,  /* the element is the last member of what it points to */
};

#define GNU_STRING "basic_string<char, std::char_traits<char>, std::allocator<char>*"
#define LLVM_STRING "basic_string<char, *, std::*allocator<char>*"

/* A name is a pattern. A member's name may have a further underscore at its end. */
static const struct library_row {
	const char *scopes, *name;
	enum library_form form;
	const char *first, *second;
	unsigned traits;
	unsigned size; /* if its ABI is fixed: clang leaves out the members of strings */
} rows[] = {
	{ "std::__cxx11", GNU_STRING, LIBRARY_COUNTED, NULL, NULL, TEXT, GNU_STRING_SIZE },
	{ "std", GNU_STRING, LIBRARY_SHARED_TEXT, NULL, NULL, TEXT, WORD },
	{ "std::__1", LLVM_STRING, LIBRARY_SHORT_TEXT, NULL, NULL, TEXT, LLVM_STRING_SIZE },
	{ "std::__cxx11", "basic_string<char,*", LIBRARY_COUNTED, "_M_p", "_M_string_length", TEXT,
	  0 },
	{ "std", "basic_string_view<char,*", LIBRARY_COUNTED, "_M_str", "_M_len", TEXT, 0 },
	{ "std", "vector<bool,*", LIBRARY_BOUNDED, "_M_start", "_M_finish", BITS, 0 },
	{ "std", "vector<*", LIBRARY_BOUNDED, "_M_start", "_M_finish", 0, 0 },
	{ "std", "initializer_list<*", LIBRARY_COUNTED, "_M_array", "_M_len", 0, 0 },
	{ "std", "array<*", LIBRARY_WRAPPER, "_M_elems", NULL, 0, 0 },
	{ "std", "optional<*", LIBRARY_OPTIONAL, "_M_value", "_M_engaged", 0, 0 },
	{ "std", "unique_ptr<*\\[],*", LIBRARY_WRAPPER, "_M_head_impl", NULL, 0, 0 },
	{ "std", "unique_ptr<*", LIBRARY_OWNER, "_M_head_impl", NULL, 0, 0 },
	{ "std", "shared_ptr<*\\[]>", LIBRARY_WRAPPER, "_M_ptr", NULL, 0, 0 },
	{ "std", "shared_ptr<*", LIBRARY_OWNER, "_M_ptr", NULL, 0, 0 },

	{ "std::__1", "basic_string_view<char,*", LIBRARY_COUNTED, "__data", "__size", TEXT, 0 },
	{ "std::__1", "vector<bool,*", LIBRARY_COUNTED, "__begin", "__size", BITS, 0 },
	{ "std::__1", "vector<*", LIBRARY_BOUNDED, "__begin", "__end", 0, 0 },
	{ "std", "initializer_list<*", LIBRARY_COUNTED, "__begin", "__size", 0, 0 },
	{ "std::__1", "array<*", LIBRARY_WRAPPER, "__elems", NULL, 0, 0 },
	{ "std::__1", "optional<*", LIBRARY_OPTIONAL, "__val", "__engaged", 0, 0 },
	{ "std::__1", "unique_ptr<*\\[],*", LIBRARY_WRAPPER, "__ptr", NULL, 0, 0 },
	{ "std::__1", "unique_ptr<*", LIBRARY_OWNER, "__ptr", NULL, 0, 0 },
	{ "std::__1", "shared_ptr<*\\[]>", LIBRARY_WRAPPER, "__ptr", NULL, 0, 0 },
	{ "std::__1", "shared_ptr<*", LIBRARY_OWNER, "__ptr", NULL, 0, 0 },

	{ "", "&str", LIBRARY_COUNTED, "data_ptr", "length", TEXT, 0 },
	{ "", "&mut str", LIBRARY_COUNTED, "data_ptr", "length", TEXT, 0 },
	{ "", "&std::path::Path", LIBRARY_COUNTED, "data_ptr", "length", TEXT, 0 },
	{ "", "&std::ffi::os_str::OsStr", LIBRARY_COUNTED, "data_ptr", "length", TEXT, 0 },
	{ "", "alloc::boxed::Box<str,*", LIBRARY_COUNTED, "data_ptr", "length", TEXT, 0 },
	{ "", "&\\[*", LIBRARY_COUNTED, "data_ptr", "length", 0, 0 },
	{ "", "&mut \\[*", LIBRARY_COUNTED, "data_ptr", "length", 0, 0 },
	{ "", "alloc::boxed::Box<\\[*", LIBRARY_COUNTED, "data_ptr", "length", 0, 0 },
	{ "alloc::string", "String", LIBRARY_COUNTED, "pointer", "len", TEXT, 0 },
	{ "std::path", "PathBuf", LIBRARY_COUNTED, "pointer", "len", TEXT, 0 },
	{ "std::ffi::os_str", "OsString", LIBRARY_COUNTED, "pointer", "len", TEXT, 0 },
	{ "alloc::vec", "Vec<*", LIBRARY_COUNTED, "pointer", "len", BY_ARGUMENT, 0 },
	{ "alloc::rc", "Rc<*", LIBRARY_OWNER, "pointer", NULL, SHARED_BOX, 0 },
	{ "alloc::sync", "Arc<*", LIBRARY_OWNER, "pointer", NULL, SHARED_BOX, 0 },
};

struct search {
	const char *name;
	unsigned steps;
	uint64_t offset;
	struct type *type;
};

static bool is_named(const struct member *member, const char *name)
{
	const size_t length = strlen(name);

	return member->name && strncmp(member->name, name, length) == 0 &&
	       (!member->name[length] || strcmp(member->name + length, "_") == 0);
}

/* NOLINTNEXTLINE(misc-no-recursion): `depth` falls */
static bool search_at_depth(struct search *search, struct type *type, uint64_t offset,
			    unsigned depth)
{
	if (type->kind != KIND_RECORD)
		return false;
	vec_each(member, type_members(type)) {
		const uint64_t at = offset + member->bit_offset / CHAR_BIT;

		if (++search->steps > SEARCH_STEPS_MAX)
			return false;
		if (depth && search_at_depth(search, member->type, at, depth - 1))
			return true;
		if (!depth && is_named(member, search->name)) {
			search->offset = at;
			search->type = member->type;
			return true;
		}
	}
	return false;
}

/* The least deep of that name, since an element may have the same members as its container. */
static struct type *find_member(struct type *type, const char *name, uint64_t *offset)
{
	struct search search = { .name = name };

	for (unsigned depth = 0; depth < SEARCH_DEPTH_MAX; depth++)
		if (search_at_depth(&search, type, 0, depth))
			break;
	*offset = search.offset;
	return search.type;
}

/* The pointer that a type begins with, inside any wrappers and after any empty bases; or NULL.
 * NOLINTNEXTLINE(misc-no-recursion): the steps are counted */
static struct type *search_pointer(struct type *type, unsigned *steps)
{
	if (type->kind != KIND_RECORD)
		return type->kind == KIND_POINTER ? type : NULL;
	vec_each(member, type_members(type)) {
		struct type *found = !member->bit_offset && ++*steps < WRAPPERS_MAX
					     ? search_pointer(member->type, steps)
					     : NULL;

		if (found)
			return found;
	}
	return NULL;
}

static struct type *leading_pointer(struct type *type)
{
	return search_pointer(type, &(unsigned){ 0 });
}

static bool open_shared_box(struct library_layout *layout)
{
	const struct members *members = type_members(layout->element);

	if (layout->element->kind != KIND_RECORD || !members->count)
		return false;
	layout->skipped = vec_last(members)->bit_offset / CHAR_BIT;
	layout->element = vec_last(members)->type;
	return true;
}

static bool find_element(struct library_layout *layout, struct type *type, unsigned traits)
{
	struct type *pointer = leading_pointer(layout->first_type);

	/* A pointer to something of no fixed size has two words. */
	if (!pointer || (traits & SHARED_BOX && layout->first_type->size != WORD))
		return false;
	layout->first_type = pointer;
	layout->element = traits & BY_ARGUMENT ? type_argument(type) : type_target(pointer);
	return !(traits & SHARED_BOX) || open_shared_box(layout);
}

static bool apply_row(struct library_layout *layout, struct type *type,
		      const struct library_row *row)
{
	*layout = (struct library_layout){ .form = row->form,
					   .second = WORD,
					   .is_text = row->traits & TEXT,
					   .is_bits = row->traits & BITS };
	if (row->size) {
		if (type->is_incomplete)
			type->size = row->size;
		return type->size == row->size;
	}
	layout->first_type = find_member(type, row->first, &layout->first);
	if (!layout->first_type ||
	    (row->second && !find_member(type, row->second, &layout->second)))
		return false;
	if (row->form == LIBRARY_WRAPPER && layout->first_type->kind == KIND_RECORD) {
		layout->first_type = leading_pointer(layout->first_type);
		return layout->first_type != NULL;
	}
	return row->form == LIBRARY_WRAPPER || row->form == LIBRARY_OPTIONAL ||
	       find_element(layout, type, row->traits);
}

/* Finding a type's scopes is slow, so its name is tried first. */
static struct library_layout find_layout(struct type *type)
{
	AUTO_FREE char *scopes = NULL;
	struct library_layout layout;

	for (const struct library_row *row = rows; row < rows + COUNT_OF(rows); row++) {
		if (fnmatch(row->name, type->name, 0) != 0)
			continue;
		if (!scopes)
			scopes = source_names_scopes(&type->die);
		if (strcmp(row->scopes, scopes ? scopes : "") == 0 && apply_row(&layout, type, row))
			return layout;
	}
	return (struct library_layout){ .form = LIBRARY_NONE };
}

const struct library_layout *library_layout(struct type *type)
{
	if (!type->layout) {
		type->layout = catalog_allocate(type->catalog, sizeof *type->layout);
		if (type->kind == KIND_RECORD)
			*type->layout = find_layout(type);
	}
	return type->layout;
}

/* Finds a stripped file's debug file. The stripped file may be a stranger's, so only regular files
 * are opened, and one is used only if it has the build id or the checksum that was asked for. */
#include "common/symbols/debug_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <lzma.h>
#include <stdio.h>
#include <sys/mman.h>

#include "common/base/diag.h"
#include "common/base/file_io.h"
#include "common/base/macros.h"
#include "common/symbols/debug_folders.h"
#include "common/symbols/debuginfod.h"

#define SHARED_LINK ".gnu_debugaltlink"
#define SHARED_FOLDER ".dwz/"

enum {
	BUILD_ID_MIN = 2,
	BUILD_ID_MAX = 64,
	UNPACK_STEP = 64 << 10,
	UNPACK_MAX = 256 << 20, /* for the result, and for the decoder's own memory */
};

/* What tells the right file: a build id, or if that has no bytes, the CRC of the whole file. */
struct identity {
	const void *id;
	size_t id_size;
	uint32_t crc;
};

static struct identity read_build_id(const struct elf_file *elf)
{
	const void *id = NULL;
	ssize_t size = elf->libelf ? dwelf_elf_gnu_build_id(elf->libelf, &id) : 0;

	if (size < BUILD_ID_MIN || size > BUILD_ID_MAX)
		return (struct identity){ 0 };
	return (struct identity){ .id = id, .id_size = (size_t)size };
}

static bool has_identity(const struct elf_file *elf, const struct identity *wanted)
{
	if (!wanted->id_size)
		return lzma_crc32(elf->bytes, elf->size, 0) == wanted->crc;

	struct identity own = read_build_id(elf);

	return own.id_size == wanted->id_size && memcmp(own.id, wanted->id, own.id_size) == 0;
}

static void adopt(struct debug_file *file, enum debug_origin origin, const void *bytes, size_t size)
{
	file->origin = origin;
	elf_file_init(&file->elf, bytes, size);
	/* Some tools keep the headers of the segments whose bytes they leave out. */
	file->elf.dynamic = (struct cursor){ 0 };
}

void debug_file_deinit(struct debug_file *file)
{
	elf_file_deinit(&file->elf);
	if (file->origin == DEBUG_SEPARATE)
		munmap((void *)file->elf.bytes, file->elf.size);
	else
		free((void *)file->elf.bytes);
	free(file->path);
	*file = (struct debug_file){ 0 };
}

struct search {
	struct debug_file *file;
	const char *stripped_path;
	struct identity wanted;
};

/* It takes over the path, which may be NULL. */
static bool try_path(const struct search *search, char *candidate)
{
	AUTO_FREE char *path = candidate;
	struct stat status;

	/* A link may bear the name of the stripped file itself. */
	if (!path || strcmp(path, search->stripped_path) == 0)
		return false;

	AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, &status);

	if (fd < 0)
		return false;

	/* Writable, since libelf may write to the memory that it is given. */
	const size_t size = (size_t)status.st_size;
	void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);

	if (bytes == MAP_FAILED)
		return false;
	adopt(search->file, DEBUG_SEPARATE, bytes, size);
	search->file->path = xstrdup(path);
	if (elf_file_has_sections(&search->file->elf) &&
	    has_identity(&search->file->elf, &search->wanted))
		return true;
	diag_warn("ignoring %s: it is damaged, or belongs to another build of %s", path,
		  search->stripped_path);
	debug_file_deinit(search->file);
	return false;
}

static bool find_by_build_id(const struct search *search)
{
	const uint8_t *id = search->wanted.id;
	char hex[2 * BUILD_ID_MAX + 1];
	const char *folder;

	if (!search->wanted.id_size)
		return false;
	for (size_t i = 0; i < search->wanted.id_size; i++)
		snprintf(hex + 2 * i, sizeof hex - 2 * i, "%02x", id[i]);
	for (size_t i = 0; (folder = debug_folders_get(i)); i++)
		if (try_path(search, xasprintf("%s/.build-id/%.2s/%s.debug", folder, hex, hex + 2)))
			return true;
	return false;
}

static struct cursor section_named(const struct elf_file *elf, const char *name)
{
	struct section section;

	return elf_file_find_section(elf, name, &section) ? elf_file_section_bytes(elf, &section)
							  : (struct cursor){ 0 };
}

/* The section holds a file's name, padding, and the CRC. NULL if there is no such link. */
static const char *read_link(const struct elf_file *stripped, uint32_t *crc)
{
	struct cursor link = section_named(stripped, ".gnu_debuglink");
	const char *name = strings_get(strings_from(link), 0);

	cursor_take(&link, ALIGN_UP(strlen(name) + 1, sizeof *crc));
	*crc = (uint32_t)cursor_unsigned(&link, sizeof *crc);
	return link.failed || !*name || strchr(name, '/') ? NULL : name;
}

static bool find_by_link(struct debug_file *file, const struct elf_file *stripped, const char *path)
{
	struct search search = { .file = file, .stripped_path = path };
	const char *name = read_link(stripped, &search.wanted.crc);
	const char *slash = strrchr(path, '/');
	const int home = slash ? (int)(slash + 1 - path) : 0;
	const char *folder;

	if (!name)
		return false;
	if (try_path(&search, xasprintf("%.*s%s", home, path, name)) ||
	    try_path(&search, xasprintf("%.*s.debug/%s", home, path, name)))
		return true;
	for (size_t i = 0; (folder = debug_folders_get(i)); i++)
		if (try_path(&search, xasprintf("%s/%.*s%s", folder, home, path, name)) ||
		    try_path(&search, xasprintf("%s/%s", folder, name)))
			return true;
	return false;
}

static void unpack_embedded(struct debug_file *file, const struct elf_file *stripped)
{
	struct cursor packed = section_named(stripped, ".gnu_debugdata");
	lzma_stream stream = { .next_in = packed.at, .avail_in = packed.left };
	VEC(uint8_t) bytes = { 0 };

	if (!packed.left)
		return;

	lzma_ret status = lzma_stream_decoder(&stream, UNPACK_MAX, 0);

	while (status == LZMA_OK && bytes.count < UNPACK_MAX) {
		vec_reserve(&bytes, bytes.count + UNPACK_STEP);
		stream.next_out = bytes.items + bytes.count;
		stream.avail_out = UNPACK_STEP;
		status = lzma_code(&stream, LZMA_FINISH);
		bytes.count = stream.total_out;
	}
	lzma_end(&stream);
	if (status == LZMA_STREAM_END)
		adopt(file, DEBUG_EMBEDDED, bytes.items, bytes.count);
	else
		vec_free(&bytes);
}

static bool find_by_server(const struct search *search)
{
	return search->wanted.id_size &&
	       try_path(search, debuginfod_fetch(search->wanted.id, search->wanted.id_size));
}

/* What is embedded comes last, as it has symbols alone. */
void debug_file_find(struct debug_file *file, const struct elf_file *stripped, const char *path)
{
	const struct search by_id = { file, path, read_build_id(stripped) };

	if (!find_by_build_id(&by_id) && !find_by_link(file, stripped, path) &&
	    !find_by_server(&by_id))
		unpack_embedded(file, stripped);
}

bool debug_file_has_shared(const struct elf_file *elf)
{
	struct section section;

	return elf_file_find_section(elf, SHARED_LINK, &section);
}

/* A relative name counts from the real file, since .build-id often holds symbolic links. */
static bool find_shared_by_path(const struct search *search, const char *name)
{
	AUTO_FREE char *real = realpath(search->stripped_path, NULL);
	const char *from = real ? real : search->stripped_path;
	const char *slash = strrchr(from, '/');
	const int home = slash && *name != '/' ? (int)(slash + 1 - from) : 0;

	return try_path(search, xasprintf("%.*s%s", home, from, name));
}

/* Distributions keep these files under .dwz, and a package may be unpacked anywhere. */
static bool find_shared_in_folders(const struct search *search, const char *name)
{
	const char *below = strstr(name, SHARED_FOLDER);
	const char *slash = strrchr(name, '/');
	const char *folder;

	for (size_t i = 0; (folder = debug_folders_get(i)); i++)
		if ((below && try_path(search, xasprintf("%s/%s", folder, below))) ||
		    try_path(search, xasprintf("%s/%s", folder, slash ? slash + 1 : name)))
			return true;
	return false;
}

/* The section holds the other file's path, and then its build id. */
void debug_file_find_shared(struct debug_file *file, const struct elf_file *elf, const char *path)
{
	struct cursor link = section_named(elf, SHARED_LINK);
	const char *name = strings_get(strings_from(link), 0);

	cursor_take(&link, strlen(name) + 1);
	if (link.left < BUILD_ID_MIN || link.left > BUILD_ID_MAX) {
		diag_warn("ignoring the DWARF of %s: its " SHARED_LINK " is damaged", path);
		return;
	}

	const struct search search = { file, path, { .id = link.at, .id_size = link.left } };

	if (!find_by_build_id(&search) && !find_shared_by_path(&search, name) &&
	    !find_shared_in_folders(&search, name) && !find_by_server(&search))
		diag_warn("ignoring the DWARF of %s: a part of it is in %s, which was not found",
			  path, name);
}

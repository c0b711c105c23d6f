/* The file of a saved unit: a header, then its code and tables as they are in memory.
 *
 * Its name is a hash of all that the translation depends on. It gets that name once it is whole
 * and never changes, so runs need no lock: of two that save at once, one loses its additions. */
#include "common/translate/saved.h"

#include "common/base/build_id.h"
#include "common/base/cache_dir.h"
#include "common/base/file_io.h"
#include "common/base/hash.h"
#include "common/translate/manner.h"
#include "common/translate/translate.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define FOLDER_LIMIT MIB(1024)
#define FILE_MAX (FOLDER_LIMIT / 4)

enum section {
	SECTION_CODE,
	SECTION_INDEX,
	SECTION_LABELS,
	SECTION_LINKS,
	SECTION_RELOCATIONS,
	SECTION_MARKS,
	SECTION_SITES,
	SECTIONS
};

enum {
	SECTION_ALIGNMENT = 16
};

struct header {
	uint64_t checksum; /* of the rest of the header, and of every section */
	struct file_hash key;
	uint64_t base, label_count;
	uint32_t code_at, first_site, index_bits, index_count;
	uint64_t sizes[SECTIONS];
};

/* -1 if there is none. */
static int folder(void)
{
	static int fd;
	static bool opened;

	if (!opened)
		fd = build_id() ? cache_dir_open("translations") : -1;
	opened = true;
	return fd;
}

bool saved_units_are_kept(void)
{
	return folder() >= 0;
}

static struct file_hash key_of(const struct unit_mapping *mapping)
{
	const struct {
		struct file_hash file;
		uint64_t build, flavour, manners, offset, size, fixed_base;
	} facts = { mapping->origin->file->hash,
		    build_id(),
		    mapping->flavour,
		    translation_manners(),
		    mapping->offset,
		    mapping->size,
		    mapping_is_low(mapping) ? mapping->base : UINT64_MAX };
	struct file_hash key;

	hash_128(&facts, sizeof facts, key.bytes);
	return key;
}

static uint64_t checksum_of(const struct header *header, void *const sections[SECTIONS])
{
	uint64_t sums[SECTIONS];

	for (size_t i = 0; i < SECTIONS; i++)
		sums[i] = hash_64(sections[i], header->sizes[i], 0);
	return hash_64(&header->key, sizeof *header - offsetof(struct header, key),
		       hash_64(sums, sizeof sums, 0));
}

/* Fills in where each section starts, and returns the size of the file. */
static uint64_t lay_out(const struct header *header, uint64_t starts[SECTIONS])
{
	uint64_t end = sizeof *header;

	for (size_t i = 0; i < SECTIONS; i++) {
		starts[i] = ALIGN_UP(end, SECTION_ALIGNMENT);
		end = starts[i] + MIN(header->sizes[i], FILE_MAX);
	}
	return end;
}

#define SECTION_AS_VEC(section)                                                                    \
	{                                                                                          \
		sections[section], header->sizes[section] / item_sizes[section], 0                 \
	}

static const size_t item_sizes[SECTIONS] = {
	[SECTION_CODE] = 1,
	[SECTION_INDEX] = sizeof(struct index_slot),
	[SECTION_LABELS] = sizeof(struct map_slot),
	[SECTION_LINKS] = sizeof(struct link),
	[SECTION_RELOCATIONS] = sizeof(uint32_t),
	[SECTION_MARKS] = sizeof(struct mark),
	[SECTION_SITES] = sizeof(struct site),
};

static struct unit unit_from(const struct header *header, void *const sections[SECTIONS])
{
	return (struct unit){
		.of_file = true,
		.mapping.base = header->base,
		.placement = { .code_at = header->code_at, .first_site = header->first_site },
		.code = sections[SECTION_CODE],
		.size = (uint32_t)header->sizes[SECTION_CODE],
		.index = sections[SECTION_INDEX],
		.index_bits = header->index_bits,
		.index_count = header->index_count,
		.labels = { sections[SECTION_LABELS], header->label_count,
			    header->sizes[SECTION_LABELS] / item_sizes[SECTION_LABELS] },
		.links = SECTION_AS_VEC(SECTION_LINKS),
		.relocations = SECTION_AS_VEC(SECTION_RELOCATIONS),
		.marks = SECTION_AS_VEC(SECTION_MARKS),
		.sites = SECTION_AS_VEC(SECTION_SITES),
		.borrows = true,
	};
}

/* Returns false if the file is not the one for that key, whole. */
static bool read_unit(struct saved_unit *saved, struct file_hash key)
{
	const struct header *header = saved->bytes;
	uint64_t starts[SECTIONS];
	void *sections[SECTIONS];

	if (memcmp(&header->key, &key, sizeof key) != 0 || lay_out(header, starts) != saved->size)
		return false;
	for (size_t i = 0; i < SECTIONS; i++)
		sections[i] = (uint8_t *)saved->bytes + starts[i];
	saved->unit = unit_from(header, sections);
	return header->checksum == checksum_of(header, sections);
}

struct saved_unit *saved_unit_open(const struct unit_mapping *mapping)
{
	if (mapping->spots || !saved_units_are_kept())
		return NULL;

	const struct file_hash key = key_of(mapping);
	struct stat status;
	AUTO_CLOSE int fd = file_open_regular(folder(), file_hash_text(key).text, &status);
	const size_t size = fd < 0 ? 0 : (size_t)status.st_size;

	if (size < sizeof(struct header) || size >= FILE_MAX)
		return NULL;

	void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	struct saved_unit saved = { .bytes = bytes, .size = size };

	if (bytes == MAP_FAILED)
		return NULL;
	madvise(bytes, size, MADV_POPULATE_READ);
	if (read_unit(&saved, key))
		return xmemdup(&saved, sizeof saved);
	munmap(bytes, size);
	return NULL;
}

void saved_unit_close(struct saved_unit *saved)
{
	munmap(saved->bytes, saved->size);
	free(saved);
}

static bool write_file(const char *name, const struct header *header,
		       void *const sections[SECTIONS])
{
	const int fd =
		openat(folder(), name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
	uint64_t starts[SECTIONS];

	if (fd < 0)
		return false;

	bool failed = ftruncate(fd, (off_t)lay_out(header, starts)) ||
		      file_write_at(fd, header, sizeof *header, 0);

	for (size_t i = 0; i < SECTIONS && !failed; i++)
		failed = file_write_at(fd, sections[i], header->sizes[i], starts[i]);
	return !close(fd) && !failed;
}

/* A write past the limit on files would end the process. */
static bool may_write(uint64_t size)
{
	struct rlimit limit;

	return size < FILE_MAX && !getrlimit(RLIMIT_FSIZE, &limit) && size <= limit.rlim_cur;
}

void saved_units_trim(void)
{
	cache_dir_trim(folder(), FOLDER_LIMIT);
}

void saved_unit_write(const struct unit *unit)
{
	void *const sections[SECTIONS] = { unit->code,
					   unit->index,
					   unit->labels.slots,
					   unit->links.items,
					   unit->relocations.items,
					   unit->marks.items,
					   unit->sites.items };
	struct header header = {
		.key = key_of(&unit->mapping),
		.base = unit->mapping.base,
		.label_count = unit->labels.count,
		.code_at = unit->placement.code_at,
		.first_site = unit->placement.first_site,
		.index_bits = unit->index_bits,
		.index_count = unit->index_count,
		.sizes = { unit->size, 1UL << unit->index_bits, unit->labels.capacity,
			   unit->links.count, unit->relocations.count, unit->marks.count,
			   unit->sites.count },
	};
	uint64_t starts[SECTIONS];

	for (size_t i = 0; i < SECTIONS; i++)
		header.sizes[i] *= item_sizes[i];

	const uint64_t size = lay_out(&header, starts);
	const struct file_hash_text name = file_hash_text(header.key);
	AUTO_FREE char *draft = xasprintf("%s.%d", name.text, getpid());

	if (!saved_units_are_kept() || !may_write(size))
		return;
	header.checksum = checksum_of(&header, sections);
	if (write_file(draft, &header, sections)) {
		/* Renaming over a file would make some file systems write ours out at once. */
		unlinkat(folder(), name.text, 0);
		renameat(folder(), draft, folder(), name.text);
	}
	unlinkat(folder(), draft, 0);
}

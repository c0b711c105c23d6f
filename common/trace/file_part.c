/* Hashing and comparing the bytes of files, in a time that depends on their data and not on their
 * holes. */
#include "common/trace/file_part.h"

#include "common/base/alloc.h"
#include "common/base/hash.h"
#include "common/base/macros.h"

#include <errno.h>
#include <string.h>

enum {
	BLOCK_BYTES = KIB(64),
	SPARSE_HOLES_MIN = MIB(16), /* fewer are hashed in about a millisecond */
};

/* The last bytes of a name that covers only the pages that are not all zeros. */
static const uint8_t sparse_mark[] = { 0, 0, 0, 0 };

/* Not const, which would put it in the executable. */
static uint8_t zeros[BLOCK_BYTES];

/* Is given `size` bytes at an offset in the part. They are NULL for a hole, and otherwise at most
 * BLOCK_BYTES. Returns 0 to go on. */
typedef int block_visitor(void *context, uint64_t at, const uint8_t *bytes, uint64_t size);

struct reading {
	const struct file_part *part;
	block_visitor *visit;
	void *context;
	uint8_t *buffer;
};

static int read_piece(void *context, struct file_piece piece)
{
	const struct reading *reading = context;
	const struct file_part *part = reading->part;
	const uint64_t start = piece.start - part->start, end = start + piece.size;
	int error = 0;

	if (piece.is_hole)
		return reading->visit(reading->context, start, NULL, piece.size);
	for (uint64_t at = start; at < end && !error; at += BLOCK_BYTES) {
		const size_t size = MIN(end - at, BLOCK_BYTES);
		const ssize_t count = part->bytes ? (ssize_t)size
						  : file_read_at(part->fd, reading->buffer, size,
								 part->start + at);

		if (count != (ssize_t)size)
			return count < 0 ? (int)count : -EBADMSG;
		error = reading->visit(reading->context, at,
				       part->bytes ? part->bytes + at : reading->buffer, size);
	}
	return error;
}

static int visit_blocks(const struct file_part *part, const struct patience *patience,
			block_visitor *visit, void *context)
{
	AUTO_FREE uint8_t *buffer = part->bytes ? NULL : xmalloc(BLOCK_BYTES);

	return file_visit_pieces(part->fd, part->start, part->size, patience, read_piece,
				 &(struct reading){ part, visit, context, buffer });
}

static int count_hole(void *total, struct file_piece piece)
{
	*(uint64_t *)total += piece.is_hole ? piece.size : 0;
	return 0;
}

static bool is_mostly_holes(const struct file_part *part)
{
	uint64_t holes = 0;

	if (part->size >= SPARSE_HOLES_MIN)
		file_visit_pieces(part->fd, part->start, part->size, NULL, count_hole, &holes);
	return holes >= SPARSE_HOLES_MIN && holes > part->size / 2;
}

static int hash_every_byte(void *stream, uint64_t at, const uint8_t *bytes, uint64_t size)
{
	(void)at;
	for (uint64_t done = 0; done < size; done += BLOCK_BYTES)
		hash_stream_add(stream, bytes ? bytes : zeros, MIN(size - done, BLOCK_BYTES));
	return 0;
}

static int hash_used_pages(void *stream, uint64_t at, const uint8_t *bytes, uint64_t size)
{
	for (uint64_t done = 0; bytes && done < size; done += PAGE_BYTES) {
		const uint64_t offset = at + done, length = MIN(size - done, PAGE_BYTES);

		if (memcmp(bytes + done, zeros, length) == 0)
			continue;
		hash_stream_add(stream, &offset, sizeof offset);
		hash_stream_add(stream, bytes + done, length);
	}
	return 0;
}

static uint8_t *mark_of(struct file_hash *name)
{
	return name->bytes + sizeof name->bytes - sizeof sparse_mark;
}

static int hash_part(const struct file_part *part, const struct patience *patience, bool is_sparse,
		     struct file_hash *name)
{
	struct hash_stream *stream = hash_stream_open();

	if (is_sparse)
		hash_stream_add(stream, &part->size, sizeof part->size);

	const int error =
		visit_blocks(part, patience, is_sparse ? hash_used_pages : hash_every_byte, stream);

	hash_stream_close(stream, name->bytes);
	if (is_sparse)
		memcpy(mark_of(name), sparse_mark, sizeof sparse_mark);
	return error;
}

int file_part_name(const struct file_part *part, const struct patience *patience,
		   struct file_hash *name)
{
	return hash_part(part, patience, is_mostly_holes(part), name);
}

bool file_name_is_sparse(struct file_hash name)
{
	return memcmp(mark_of(&name), sparse_mark, sizeof sparse_mark) == 0;
}

static int check_as(const struct file_part *part, const struct patience *patience, bool is_sparse,
		    struct file_hash name)
{
	struct file_hash found;
	const int error = hash_part(part, patience, is_sparse, &found);

	return error ? error : memcmp(&found, &name, sizeof name) == 0 ? 0 : -EBADMSG;
}

int file_part_check(const struct file_part *part, const struct patience *patience,
		    struct file_hash name)
{
	const bool is_marked = file_name_is_sparse(name);
	const int error = check_as(part, patience, is_marked, name);

	/* One plain hash in four billion ends as the mark does. */
	if (error == -EBADMSG && is_marked && !is_mostly_holes(part))
		return check_as(part, patience, false, name);
	return error;
}

static int expect_zeros(void *context, uint64_t at, const uint8_t *bytes, uint64_t size)
{
	(void)context;
	(void)at;
	return !bytes || memcmp(bytes, zeros, size) == 0 ? 0 : -EBADMSG;
}

static int compare_block(void *context, uint64_t at, const uint8_t *bytes, uint64_t size)
{
	const struct file_part *mapped = context;
	const struct file_part same = { mapped->fd, mapped->start + at, size, mapped->bytes + at };

	if (!bytes)
		return visit_blocks(&same, NULL, expect_zeros, NULL);
	return memcmp(bytes, same.bytes, size) == 0 ? 0 : -EBADMSG;
}

int file_part_compare(const struct file_part *part, const struct file_part *mapped,
		      const struct patience *patience)
{
	return visit_blocks(part, patience, compare_block, (void *)mapped);
}

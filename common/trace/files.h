/* The mapped files of a trace, stored by the hash of their content. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define STORED_FILE_MAX (64ULL << 30)

struct file_hash {
	uint8_t bytes[16];
};

struct file_hash_text {
	char text[2 * sizeof(struct file_hash) + 1];
};

struct file_hash_text file_hash_text(struct file_hash hash);

/* The inverse of file_hash_text. Returns false if the text is no hash. */
bool file_hash_parse(const char *text, struct file_hash *hash);

/* A stored file, open and mapped read-only. It belongs to the store and lives as long. */
struct stored_file {
	struct file_hash hash;
	const uint8_t *bytes; /* NULL if the size is 0 */
	uint64_t size;
};

struct file_store;
struct patience;

/* The store of a trace folder, for recording or for reading. It borrows the descriptor. */
struct file_store *file_store_open(int trace_fd);
void file_store_close(struct file_store *store);

/* If this runs out while a large file is being added, the result is an empty stand-in whose name
 * the trace lacks. A replay then gets as far as that mapping. */
void file_store_set_patience(struct file_store *store, const struct patience *patience);

/* Stores the regular file open at `fd`, of which `length` bytes at `offset` are being mapped. They
 * are at `*stored_offset` in the result. An ELF file or a small one is stored whole. Of a large
 * data file the result may hold only that range, or a wider one. Returns NULL and sets errno on
 * failure: EFBIG past STORED_FILE_MAX. A file that has not changed since it was last stored is not
 * copied again. The position of `fd` is left alone. */
const struct stored_file *file_store_add(struct file_store *store, int fd, uint64_t offset,
					 uint64_t length, uint64_t *stored_offset);

/* Finds a stored file and, the first time, checks its content against the hash. Returns NULL and
 * sets errno: EBADMSG if it is damaged. */
const struct stored_file *file_store_get(struct file_store *store, struct file_hash hash);

/* How many different files have been added or found so far. */
uint32_t file_store_count(const struct file_store *store);

/* A new read-only descriptor for a stored file, or -1 with errno set. */
int file_store_descriptor(const struct file_store *store, struct file_hash hash);

/* A stored file's path within the trace folder, for messages. The caller frees it. */
char *file_store_name(struct file_hash hash);

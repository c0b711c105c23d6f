/* .dynsym, found as the loader finds it: through its hash table, with no section headers. */
#include "common/symbols/dynsym.h"

#include "common/base/macros.h"

/* Symbols stand in chains by bucket. Each has a word in `hashes`, which is odd at a chain's end. */
struct gnu_hash {
	struct cursor buckets, hashes;
	uint64_t bucket_count; /* 0 if the file has no such table */
	uint64_t first_hashed;
};

static struct gnu_hash read_gnu_hash(const struct elf_file *elf)
{
	uint64_t address = elf_file_dynamic(elf, DT_GNU_HASH);
	struct cursor bytes = elf_file_at(elf, address);
	struct gnu_hash table;

	table.bucket_count = cursor_unsigned(&bytes, sizeof(Elf64_Word));
	table.first_hashed = cursor_unsigned(&bytes, sizeof(Elf64_Word));

	uint64_t filter_words = cursor_unsigned(&bytes, sizeof(Elf64_Word));

	cursor_take(&bytes, sizeof(Elf64_Word) + filter_words * sizeof(Elf64_Xword));
	table.buckets = bytes;
	cursor_take(&bytes, table.bucket_count * sizeof(Elf64_Word));
	table.hashes = bytes;
	return address && !bytes.failed ? table : (struct gnu_hash){ 0 };
}

/* The ids of the symbols in the chain that starts with `first`. */
static struct span chain_from(struct gnu_hash table, uint64_t first)
{
	struct span ids = { first, first };

	if (!first || first < table.first_hashed)
		return ids;
	cursor_take(&table.hashes, (first - table.first_hashed) * sizeof(Elf64_Word));
	for (uint64_t hash = 0; hash % 2 == 0 && table.hashes.left; ids.end++)
		hash = cursor_unsigned(&table.hashes, sizeof(Elf64_Word));
	return ids;
}

/* The table does not state the count. The last symbol ends the chain that starts last. */
static size_t count_by_gnu_hash(struct gnu_hash table)
{
	uint64_t last = 0;

	for (uint64_t i = 0; i < table.bucket_count; i++) {
		uint64_t first = cursor_unsigned(&table.buckets, sizeof(Elf64_Word));

		last = MAX(last, first);
	}
	return last ? chain_from(table, last).end : table.first_hashed;
}

static size_t count_dynamic_symbols(const struct elf_file *elf)
{
	uint64_t hash = elf_file_dynamic(elf, DT_HASH);

	if (hash) {
		struct cursor chain_count = elf_file_at(elf, hash + sizeof(Elf64_Word));

		return cursor_unsigned(&chain_count, sizeof(Elf64_Word));
	}
	return count_by_gnu_hash(read_gnu_hash(elf));
}

struct symbol_table dynsym_locate(const struct elf_file *elf)
{
	uint64_t address = elf_file_dynamic(elf, DT_SYMTAB);
	struct cursor entries = elf_file_at(elf, address);
	size_t count = address ? count_dynamic_symbols(elf) : 0;

	return (struct symbol_table){
		.entries = entries.at,
		.count = MIN(count, entries.left / sizeof(Elf64_Sym)),
		.names = strings_from(elf_file_dynamic_table(elf, DT_STRTAB, DT_STRSZ)),
	};
}

struct span dynsym_candidates(const struct elf_file *elf, size_t count, const char *name)
{
	struct gnu_hash table = read_gnu_hash(elf);

	if (!table.bucket_count)
		return (struct span){ 0, count };
	cursor_take(&table.buckets, elf_gnu_hash(name) % table.bucket_count * sizeof(Elf64_Word));

	const uint64_t first = cursor_unsigned(&table.buckets, sizeof(Elf64_Word));

	return chain_from(table, first);
}

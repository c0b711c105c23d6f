/* Paths without the parts that change from run to run. */
#include "replayer/diff/paths.h"

#include "common/base/alloc.h"
#include "common/base/diag.h"
#include "common/base/macros.h"

#include <ctype.h>
#include <string.h>
#include <xxhash.h>

#define TEMPORARY_FOLDER "^(/tmp|/var/tmp|/dev/shm|/run/user/[0-9]+)/"
#define PART_END "([^A-Za-z0-9_]|$)"

enum {
	MASK = '*',
	GROUPS = 4,
	KNOWN_MAX = 1 << 16,
	RANDOM_LEAST = 6, /* the letters that mkstemp fills in */
	RANDOM_MOST = 12,
	RANDOM_CHANGES = 3, /* between capitals, small letters and digits: more than a word has */
	RANDOM_UNLIKE = 4,  /* characters in which two random names differ */
};

/* In each, the group numbered `varying` becomes the mask. */
static const struct {
	const char *pattern;
	int varying;
} shapes[] = {
	{ "^[a-z_]+:\\[([0-9]+)\\]", 1 },				 /* pipe:[4711] */
	{ "^/proc/([0-9]+)(/|$)", 1 },					 /* a pid */
	{ "^/proc/[^/]+/task/([0-9]+)(/|$)", 1 },			 /* a thread's id */
	{ "^/dev/pts/([0-9]+)$", 1 },					 /* a terminal */
	{ "(^|/)tmp([a-z0-9_]{8})" PART_END, 2 },			 /* Python's tempfile */
	{ "(^|/)(tmp\\.|\\.tmp|tmp_[a-z]+_)([A-Za-z0-9]{6,})(/|$)", 3 }, /* mktemp, Rust, git */
	{ "^/tmp/cc([A-Za-z0-9]{6})\\.", 1 },				 /* gcc */
	{ "\\.(pyc|tmp)\\.([0-9]+)$", 2 },				 /* about to be renamed */
	{ TEMPORARY_FOLDER ".*[._-]([0-9]{4,})" PART_END, 2 },		 /* a pid in a name */
};

/* The paths in which a word that looks random is masked. It is compiled after the shapes. */
static const char temporary_path[] = TEMPORARY_FOLDER "|(^|[/._-])te?mp[/._-]";

void path_rules_init(struct path_rules *rules)
{
	*rules = (struct path_rules){ .patterns = xcalloc(COUNT_OF(shapes) + 1, sizeof(regex_t)) };
	for (size_t i = 0; i <= COUNT_OF(shapes); i++)
		ENSURE(regcomp(&rules->patterns[i],
			       i < COUNT_OF(shapes) ? shapes[i].pattern : temporary_path,
			       REG_EXTENDED) == 0);
}

void path_rules_deinit(struct path_rules *rules)
{
	for (size_t i = 0; i <= COUNT_OF(shapes); i++)
		regfree(&rules->patterns[i]);
	free(rules->patterns);
	map_deinit(&rules->known);
}

static bool is_temporary(const struct path_rules *rules, const char *path)
{
	return regexec(&rules->patterns[COUNT_OF(shapes)], path, 0, NULL, 0) == 0;
}

static void mask(char *start, size_t length)
{
	*start = MASK;
	memmove(start + 1, start + length, strlen(start + length) + 1);
}

static int class_of(char letter)
{
	unsigned char byte = (unsigned char)letter;

	return isdigit(byte) ? 1 : isupper(byte) ? 2 : islower(byte) ? 3 : 0;
}

static size_t class_changes(const char *word, size_t length)
{
	size_t changes = 0;

	for (size_t i = 1; i < length; i++)
		changes += class_of(word[i - 1]) && class_of(word[i]) &&
			   class_of(word[i - 1]) != class_of(word[i]);
	return changes;
}

static void mask_random_words(char *path)
{
	for (char *word = path; *word; word++) {
		size_t length = 0;

		while (class_of(word[length]))
			length++;
		if (length >= RANDOM_LEAST &&
		    class_changes(word + length - RANDOM_LEAST, RANDOM_LEAST) >= RANDOM_CHANGES)
			mask(word + length - RANDOM_LEAST, RANDOM_LEAST);
		while (class_of(word[0]) && class_of(word[1]))
			word++;
	}
}

/* A copy, which the caller frees, with `*` for each part that plainly varies. */
static char *path_masked(const struct path_rules *rules, const char *path)
{
	char *copy = xstrdup(path);
	regmatch_t groups[GROUPS];

	for (size_t i = 0; i < COUNT_OF(shapes); i++) {
		const regmatch_t *varying = &groups[shapes[i].varying];

		while (regexec(&rules->patterns[i], copy, GROUPS, groups, 0) == 0)
			mask(copy + varying->rm_so, (size_t)(varying->rm_eo - varying->rm_so));
	}
	if (is_temporary(rules, path))
		mask_random_words(copy);
	return copy;
}

uint64_t path_hash(struct path_rules *rules, const char *path)
{
	if (!path)
		return 0;

	uint64_t key = XXH3_64bits(path, strlen(path));
	uint64_t hash = map_get(&rules->known, key);

	if (!hash) {
		AUTO_FREE char *masked = path_masked(rules, path);

		hash = XXH3_64bits(masked, strlen(masked)) | 1;
		if (rules->known.count == KNOWN_MAX)
			map_deinit(&rules->known);
		map_set(&rules->known, key, hash);
	}
	return hash;
}

static bool is_name_letter(char letter)
{
	return class_of(letter) || letter == '_';
}

/* Whether two file names are one template, filled in twice. */
static bool are_random_twins(const char *a, const char *b)
{
	size_t start = 0;
	size_t end = strlen(a);
	size_t unlike = 0;

	if (strlen(b) != end)
		return false;
	while (start < end && a[start] == b[start])
		start++;
	while (end > start && a[end - 1] == b[end - 1])
		end--;
	for (size_t i = start; i < end; i++) {
		if (!is_name_letter(a[i]) || !is_name_letter(b[i]))
			return false;
		unlike += a[i] != b[i];
	}
	return unlike >= RANDOM_UNLIKE && end - start <= RANDOM_MOST &&
	       class_changes(a + start, end - start) + class_changes(b + start, end - start) > 0;
}

static bool masks_match(const struct path_rules *rules, const char *a, const char *b)
{
	AUTO_FREE char *masked_a = path_masked(rules, a);
	AUTO_FREE char *masked_b = path_masked(rules, b);

	return strcmp(masked_a, masked_b) == 0;
}

/* Gives `b` each of `a`'s names that is a twin of its own. */
static void copy_twins(const char *a, char *b)
{
	for (;; a++, b++) {
		size_t length_a = strcspn(a, "/");
		size_t length_b = strcspn(b, "/");
		AUTO_FREE char *name_a = xasprintf("%.*s", (int)length_a, a);
		AUTO_FREE char *name_b = xasprintf("%.*s", (int)length_b, b);

		if (are_random_twins(name_a, name_b))
			memcpy(b, a, length_a);
		a += length_a;
		b += length_b;
		if (!*a || !*b)
			return;
	}
}

bool paths_match(const struct path_rules *rules, const char *a, const char *b)
{
	if (!a || !b)
		return a == b;
	if (strcmp(a, b) == 0 || masks_match(rules, a, b))
		return true;
	if (!is_temporary(rules, a))
		return false;

	AUTO_FREE char *renamed = xstrdup(b);

	copy_twins(a, renamed);
	return masks_match(rules, a, renamed);
}

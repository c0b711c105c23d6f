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
	FRESH_MOST = 36,    /* in a name that was made as mkstemp does: a UUID */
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
	map_deinit(&rules->fresh);
	free(rules->folders[0]);
	free(rules->folders[1]);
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

/* What follows a folder in a path that is that folder or lies in it, or else NULL. */
static const char *below(const char *folder, const char *path)
{
	const size_t length = folder ? strlen(folder) : 0;

	if (!length || strncmp(path, folder, length) != 0)
		return NULL;
	return path[length] == '/' || !path[length] ? path + length : NULL;
}

void path_rules_pair(struct path_rules rules[2], const struct tree trees[2])
{
	const char *a = trees[0].directory, *b = trees[1].directory;

	for (size_t i = 0; i < 2; i++) {
		rules[i].tree = &trees[i];
		rules[i].other = &rules[!i];
		if (!a || !b || strcmp(a, b) == 0)
			continue;
		rules[i].folders[strlen(a) < strlen(b)] = path_masked(rules, a);
		rules[i].folders[strlen(a) >= strlen(b)] = path_masked(rules, b);
	}
}

bool path_is_above_folder(const struct path_rules *rules, const char *path)
{
	return path && rules->folders[0] && below(path, rules->tree->directory);
}

/* Both folders count in both runs, since each may use the same file in one of them. */
static uint64_t hash_masked(const struct path_rules *rules, const char *masked)
{
	for (size_t i = 0; i < COUNT_OF(rules->folders); i++) {
		const char *rest = below(rules->folders[i], masked);

		if (rest)
			return XXH3_64bits_withSeed(rest, strlen(rest), 1);
	}
	return XXH3_64bits(masked, strlen(masked));
}

uint64_t path_hash(struct path_rules *rules, const char *path)
{
	if (!path)
		return 0;

	uint64_t key = XXH3_64bits(path, strlen(path));
	uint64_t hash = map_get(&rules->known, key);

	if (!hash) {
		AUTO_FREE char *masked = path_masked(rules, path);

		hash = hash_masked(rules, masked) | 1;
		if (rules->known.count == KNOWN_MAX)
			map_deinit(&rules->known);
		map_set(&rules->known, key, hash);
	}
	return hash;
}

void path_note_fresh(struct path_rules *rules, const char *path)
{
	const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;

	map_set(&rules->fresh, XXH3_64bits(name, strlen(name)), 1);
}

/* Two file names, and the part of each that differs. */
struct name_pair {
	const char *a, *b;
	size_t start, end_a, end_b;
};

static struct name_pair name_pair_of(const char *a, const char *b)
{
	struct name_pair pair = { a, b, 0, strlen(a), strlen(b) };

	while (a[pair.start] && a[pair.start] == b[pair.start])
		pair.start++;
	while (MIN(pair.end_a, pair.end_b) > pair.start && a[pair.end_a - 1] == b[pair.end_b - 1]) {
		pair.end_a--;
		pair.end_b--;
	}
	return pair;
}

static bool is_name_letter(char letter)
{
	return class_of(letter) || letter == '_' || letter == '-';
}

/* In how many places they differ, or 0 unless they are one template, filled in twice. */
static size_t count_unlike(const struct name_pair *pair)
{
	static const char digits[] = "0123456789";
	size_t unlike = 0;

	/* A random number need not be padded. */
	if (pair->end_a != pair->end_b)
		return pair->start + strspn(pair->a + pair->start, digits) >= pair->end_a &&
				       pair->start + strspn(pair->b + pair->start, digits) >=
					       pair->end_b
			       ? MIN(pair->end_a, pair->end_b) - pair->start
			       : 0;
	for (size_t i = pair->start; i < pair->end_a; i++) {
		if (!is_name_letter(pair->a[i]) || !is_name_letter(pair->b[i]))
			return 0;
		unlike += pair->a[i] != pair->b[i];
	}
	return unlike;
}

static bool mixes_classes(const struct name_pair *pair)
{
	return class_changes(pair->a + pair->start, pair->end_a - pair->start) ||
	       class_changes(pair->b + pair->start, pair->end_b - pair->start);
}

/* Among many random names, some pairs agree in most places. What surrounds the rest still shows
 * them to be random. */
static bool lies_in_random_words(const struct name_pair *pair)
{
	const size_t around = RANDOM_LEAST / 2, start = pair->start - MIN(pair->start, around);

	return class_changes(pair->a + start, MIN(strlen(pair->a), pair->end_a + around) - start) +
		       class_changes(pair->b + start,
				     MIN(strlen(pair->b), pair->end_b + around) - start) >
	       RANDOM_CHANGES;
}

/* Whether this run alone made the name, and was not told to. */
static bool is_fresh(const struct path_rules *rules, const char *name, size_t length)
{
	const uint64_t hash = XXH3_64bits(name, length);

	if (!map_get(&rules->fresh, hash) || map_get(&rules->other->fresh, hash))
		return false;
	for (size_t i = 0; i < rules->tree->command.count; i++)
		if (memmem(rules->tree->command.items[i], strlen(rules->tree->command.items[i]),
			   name, length))
			return false;
	return true;
}

/* A program may add an ending to the name that it got. */
static bool are_fresh(const struct path_rules *rules, const struct name_pair *pair)
{
	for (size_t more = 0; rules->other && pair->end_a + more <= strlen(pair->a); more++)
		if (is_fresh(rules, pair->a, pair->end_a + more) &&
		    is_fresh(rules->other, pair->b, pair->end_b + more))
			return true;
	return false;
}

static bool are_twins(const struct path_rules *rules, const char *a, const char *b, bool temporary)
{
	const struct name_pair pair = name_pair_of(a, b);
	const size_t unlike = count_unlike(&pair), length = pair.end_a - pair.start;
	const bool is_mixed = unlike >= RANDOM_UNLIKE && mixes_classes(&pair);

	if (temporary && length <= RANDOM_MOST && is_mixed)
		return true;
	return length <= FRESH_MOST &&
	       (is_mixed || unlike >= RANDOM_LEAST ||
		(unlike > 1 && lies_in_random_words(&pair))) &&
	       are_fresh(rules, &pair);
}

/* A copy of `b`, which the caller frees, that has each of `a`'s names that is a twin of its own. */
static char *with_twins(const struct path_rules *rules, const char *a, const char *b,
			bool temporary)
{
	char *copy = xmalloc(strlen(a) + strlen(b) + 1), *end = copy;

	for (;; a++, b++, *end++ = '/') {
		AUTO_FREE char *name_a = xasprintf("%.*s", (int)strcspn(a, "/"), a);
		AUTO_FREE char *name_b = xasprintf("%.*s", (int)strcspn(b, "/"), b);

		end = stpcpy(end, are_twins(rules, name_a, name_b, temporary) ? name_a : name_b);
		a += strlen(name_a);
		b += strlen(name_b);
		if (!*a || !*b)
			break;
	}
	memcpy(end, b, strlen(b) + 1);
	return copy;
}

static bool match_as_twins(struct path_rules *rules, const char *a, const char *b, bool temporary)
{
	AUTO_FREE char *renamed = with_twins(rules, a, b, temporary);

	return path_hash(rules, a) == path_hash(rules, renamed);
}

bool paths_match(struct path_rules *rules, const char *a, const char *b)
{
	if (!a || !b)
		return a == b;
	if (path_hash(rules, a) == path_hash(rules, b))
		return true;

	const bool temporary = is_temporary(rules, a);
	const char *rest_a = rules->folders[0] ? below(rules->tree->directory, a) : NULL;
	const char *rest_b = rest_a ? below(rules->other->tree->directory, b) : NULL;
	AUTO_FREE char *moved = rest_b ? xasprintf("%s%s", rules->tree->directory, rest_b) : NULL;

	return match_as_twins(rules, a, b, temporary) ||
	       (moved && match_as_twins(rules, a, moved, temporary));
}
